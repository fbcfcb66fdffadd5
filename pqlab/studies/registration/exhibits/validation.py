"""The requests of one registration in a run, beside those in Pantani's packet captures."""

from pqlab.exhibits.outside_checks import OutsideCheck
from pqlab.results.catalogue import open_published
from pqlab.results.run import Run
from pqlab.studies.registration.published import PANTANI
from pqlab.text.formatting import number

# A heartbeat that falls into a registration adds a request to it.
_TOLERANCE_REQUESTS = 1


def outside_checks(run: Run) -> list[OutsideCheck]:
    """Compare the median number of requests, over the cells in which UEs registered one at a time."""
    column = "requests_per_registration"
    ours = run.table("summary").query("burst == 1")[column].dropna()
    if ours.empty:
        return []
    theirs = open_published(PANTANI).table("summary")[column].median()
    check = OutsideCheck(
        quantity="Requests within the core for one registration and session",
        source="Pantani's captures",
        theirs=number(theirs, 2),
        ours=number(ours.median()),
        tolerance=str(_TOLERANCE_REQUESTS),
        agrees=bool(abs(ours.median() - theirs) <= _TOLERANCE_REQUESTS),
    )
    return [check]
