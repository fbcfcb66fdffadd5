"""Which harnesses the paper's main text shows, and their names for a reader outside the project."""

from dataclasses import dataclass
from typing import Any

from pqlab.studies.harness.analysis import UNCLEAR, YES
from pqlab.studies.harness.harnesses import BASELINE
from pqlab.studies.harness.run import HarnessRun

Shape = dict[Any, Any]
"""A row of the table `shape`."""


@dataclass(frozen=True)
class _Way:
    """A harness in plain words."""

    label: str
    clause: str
    """Words that follow "when"."""


_IN_PARALLEL = "the server answers in parallel"
_ONE_AT_A_TIME = "the server takes one connection at a time"
_SMALL_WRITES = "Nagle's algorithm is left on and each TLS record is written by itself"
_WAYS = {
    "one_worker_round_trip": _Way(
        "One at a time, {added}", _ONE_AT_A_TIME + " and each round trip is {longer}"
    ),
    "one_worker": _Way("One at a time", _ONE_AT_A_TIME),
    "process": _Way("A process per handshake", "each handshake starts a new client process"),
    "one_worker_nagle_records": _Way(
        "One at a time, Nagle, small writes", f"{_ONE_AT_A_TIME}, {_SMALL_WRITES}"
    ),
    "nagle_records": _Way("Nagle, small writes", _SMALL_WRITES),
    "nagle": _Way("Nagle", "Nagle's algorithm is left on"),
    "round_trip": _Way("In parallel, {added}", _IN_PARALLEL + " and each round trip is {longer}"),
    "bssl": _Way("BoringSSL's tools", "BoringSSL's command-line tools are the client and the server"),
    "openssl": _Way("OpenSSL's tools", "OpenSSL's command-line tools are the client and the server"),
    BASELINE: _Way("In parallel", _IN_PARALLEL),
}
"""In order of preference. The order is fixed, so that no harness is shown for the size of its effect."""


@dataclass(frozen=True)
class Featured:
    """The harness that the main text is about, and the one that it is set against."""

    shape: Shape
    control: Shape | None
    """The harness without its switch. The baseline has none."""


def featured_harness(run: HarnessRun) -> Featured | None:
    """Choose a harness with the published shape, or else an undecided one, or else any.

    There is none if the run has too few loads to tell how latency grows.
    """
    if run.of_switched_suite(run.table("summary")).empty:
        return None
    fitted = run.table("shape").dropna(subset="exponent")
    shapes = {shape["harness"]: shape for shape in fitted.to_dict("records")}
    if not shapes:
        return None
    # If the baseline has the shape already, no switch can be said to cause it.
    if BASELINE in shapes and shapes[BASELINE]["published_shape"] == YES:
        return Featured(shapes[BASELINE], control=None)

    candidates = [shapes[harness] for harness in _WAYS if harness in shapes]
    with_shape = [shape for shape in candidates if shape["published_shape"] == YES]
    undecided = [shape for shape in candidates if shape["published_shape"] == UNCLEAR]
    chosen = (with_shape or undecided or candidates)[0]
    if chosen["harness"] == BASELINE:
        return Featured(chosen, control=None)
    if chosen["harness"] == "one_worker_round_trip" and "round_trip" in shapes:
        return Featured(chosen, control=shapes["round_trip"])
    return Featured(chosen, control=shapes.get(BASELINE))


def plain_label(run: HarnessRun, harness: str) -> str:
    """Name a harness for a legend, such as "One at a time, +5 ms"."""
    return _WAYS[harness].label.format(added=f"+{run.added_ms(harness):g} ms")


def plain_clause(run: HarnessRun, harness: str) -> str:
    """Describe a harness in words that follow "when"."""
    return _WAYS[harness].clause.format(longer=f"lengthened by {run.added_ms(harness):g} ms")
