"""The names, marks and captions that the registration study's exhibits share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits import footnotes
from pqlab.exhibits.basis import Basis, method_of_means
from pqlab.exhibits.text import Numbers
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.studies.registration.analysis.cells import SUITE, lost_a_ue
from pqlab.studies.registration.deployments import WITH_SIDECARS
from pqlab.studies.registration.run import RegistrationRun
from pqlab.text.formatting import counted, listed, paragraph, short_name

Row = Mapping[Any, Any]

DEPLOYMENTS = {
    "plain": "No TLS",
    "native": "Native TLS",
    "tls_sidecar": "TLS sidecars",
    "pqc_sidecar": "PQC sidecars",
}
IN_A_SENTENCE = {
    "plain": "no TLS",
    "native": "native TLS",
    "tls_sidecar": "TLS sidecars",
    "pqc_sidecar": "PQC sidecars",
}
BYTES_PER_KB = 1000
OVERFLOWED = "*"
"""The mark of a cell in which a queue of new connections overflowed."""
OVERFLOW_NOTE = (
    f"{OVERFLOWED}: a queue of new connections overflowed and callers tried again after a second, "
    "which is no cost of cryptography."
)
SURVIVORS_NOTE = (
    f"{footnotes.FAILED}: UEs failed, so any times are the other UEs' only, and compare with nothing."
)
RATE_NOTE = (
    "The rate is the UEs of a burst divided by the time during which any was waiting. It is this machine's, whose "
    "cores the core and any sidecars share with the gNB, the UEs and pqlab's switch."
)

_ROLES = {"kem": "key exchange", "signature": "signature", "ca": "CA"}
_CAUSES = {
    "registration_rejected": "registration rejected",
    "registration_timeout": "T3510 expired",
    "session_rejected": "session rejected",
    "session_timeout": "T3580 expired",
    "radio_failure": "radio link failed",
    "unfinished": "still waiting at the end",
}


def has_failures(cell: Row) -> bool:
    """Whether a UE of a summary's cell got no session."""
    return bool(cell["completed"] < cell["attempted"])


def mark_of(cell: Row) -> str:
    """Give the mark that the times of a summary's cell need, if any."""
    if has_failures(cell):
        return footnotes.FAILED
    return OVERFLOWED if cell["listen_overflows"] > 0 else ""


def marks_note(cells: pd.DataFrame) -> str:
    """Explain the marks that some cells of a summary get."""
    marks = {mark_of(cell) for cell in cells.to_dict("records")}
    notes = {footnotes.FAILED: SURVIVORS_NOTE, OVERFLOWED: OVERFLOW_NOTE}
    return paragraph(*(note for mark, note in notes.items() if mark in marks))


def with_names(cells: pd.DataFrame) -> pd.DataFrame:
    """Add the column `variant`: the deployment, with the algorithms in which PQC sidecars differ from each other."""
    post_quantum = cells[cells["deployment"] == "pqc_sidecar"]
    varying = [column for column in SUITE if post_quantum[column].nunique() > 1]
    names = []
    for cell in cells.to_dict("records"):
        parts = [DEPLOYMENTS[cell["deployment"]]]
        if cell["deployment"] == "pqc_sidecar":
            for column in varying:
                algorithm = _algorithm(cell[column], column)
                parts.append(f"CA {algorithm}" if column == "ca" else algorithm)
        names.append(", ".join(parts))
    return cells.assign(variant=names)


def describe_burst(burst: int) -> str:
    """Such as "one UE at a time" or "bursts of 100 UEs"."""
    return "one UE at a time" if burst == 1 else f"bursts of {burst} UEs"


def describe_delay(delay_ms: float) -> str:
    """Such as "no added delay" or "a one-way delay of 2 ms"."""
    return f"a one-way delay of {delay_ms:g} ms" if delay_ms else "no added delay"


def describe_conditions(cells: pd.DataFrame) -> str:
    """Name the burst, the delay and any sidecars on N2, as far as all of some cells share them."""
    shared = []
    if cells["burst"].nunique() == 1:
        shared.append(describe_burst(cells["burst"].iloc[0]))
    if cells["delay_ms"].nunique() == 1:
        shared.append(f"{describe_delay(cells['delay_ms'].iloc[0])} between functions")
    if "n2" in cells and (cells["n2"] == "sidecar").all():
        shared.append("sidecars on N2")
    return listed(shared)


def describe_causes(failures: pd.DataFrame) -> str:
    """Count some rows of the table `failures` by outcome, such as "T3510 expired (5 UEs)"."""
    counts = (
        failures.groupby("outcome", observed=True)["ues"].sum().sort_values(ascending=False, kind="stable")
    )
    causes = []
    for outcome, ues in counts.items():
        cause = _CAUSES.get(str(outcome), str(outcome).replace("_", " "))
        causes.append(f"{cause} ({counted(ues, 'UE')})")
    return listed(causes)


def describe_failures(numbers: Numbers, run: RegistrationRun) -> str:
    """Count the whole run's failed attempts, and say where they were and how they ended."""
    summary = run.table("summary")
    attempted = numbers.note("attempted", f"{summary['attempted'].sum():,}")
    failing = summary[lost_a_ue(summary)]
    if failing.empty:
        return f"Of {attempted} attempts to register and open a session, none failed."
    failures = run.table("failures")
    failed = numbers.note("failed", f"{failures['ues'].sum():,}")
    sentence = (
        f"Over all the run's cases, {failed} of {attempted} attempts to register and open a session failed: "
        f"{describe_causes(failures)}. That was with {describe_places(failing)}."
    )
    may_be_deadlock = not failing.query(
        "deployment == 'native' and connection == 'fresh' and burst > 1"
    ).empty
    if not may_be_deadlock or run.network.core != "Open5GS 2.7.7":
        return sentence
    return (
        f"{sentence} The TLS of Open5GS 2.7.7 is known to accept a connection in a blocking call, so that two "
        "functions that dial each other can deadlock. The run records the failures, and does not prove that cause."
    )


def describe_places(cells: pd.DataFrame) -> str:
    """Name some cells' deployments, by their kind of connection."""
    places = []
    for connection, of_connection in cells.groupby("connection", sort=False):
        names = [IN_A_SENTENCE[deployment] for deployment in of_connection["deployment"].unique()]
        places.append(f"{listed(names)} on {connection} connections")
    return ", and ".join(places)


def shared_algorithms(cells: pd.DataFrame, subject: str = "The PQC sidecars") -> str:
    """Name the algorithms that all the PQC sidecars among some cells share, if there are any."""
    post_quantum = cells[cells["deployment"] == "pqc_sidecar"]
    shared = []
    for column, role in _ROLES.items():
        if post_quantum[column].nunique() == 1:
            shared.append(f"{_algorithm(post_quantum[column].iloc[0], column)} as their {role}")
    return f"{subject} use {listed(shared)}." if shared else ""


def n2_transport_note(run: RegistrationRun) -> str:
    """Say that N2's times are not SCTP's, if they are not."""
    if not run.network.n2_over_tcp:
        return ""
    return (
        "The kernel had no SCTP, so a preloaded library carried N2's messages over TCP, and any sidecars passed "
        "its frames on. N2's times are therefore not SCTP's."
    )


def basis_of(run: RegistrationRun) -> Basis:
    """Count the trials behind a run's intervals."""
    return Basis.of(run, run.table("summary")["trials"])


def caption(run: RegistrationRun, what: str, cells: pd.DataFrame, *, intervals: str | None) -> str:
    """Complete a caption with the PQC suite, where the numbers came from, and the number of trials.

    Args:
        run: The run that the exhibit shows.
        what: The caption's first sentences.
        cells: The exhibit's rows.
        intervals: What the exhibit's intervals are called, such as "Bars". `None` if it shows none.
    """
    basis = basis_of(run)
    trials = f"Each cell has {basis.trials}."
    if intervals:
        trials = basis.sentence(f"{intervals} are {method_of_means(run)}")
    # Only the sidecars run pqlab's code.
    with_sidecars = cells[cells["deployment"].isin(WITH_SIDECARS)]
    unlike_code = unlike_code_note(run, with_sidecars.assign(host=run.server))
    return paragraph(what, shared_algorithms(cells), run.provenance(), unlike_code, trials)


def _algorithm(name: str, column: str) -> str:
    return short_name(name, "kem" if column == "kem" else "signature")
