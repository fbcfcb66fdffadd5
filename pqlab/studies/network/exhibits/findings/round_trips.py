"""The finding on whether a reply that outgrows TCP's initial window costs a round trip."""

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.findings import Finding, Side, side_of
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.columns import INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.exhibits.tables.parts import Row, option_text
from pqlab.studies.network.run import NetworkRun
from pqlab.text.formatting import counted, estimate, paragraph, suite_name
from pqlab.tls.exhibits.prose import failed_attempts_note

# TCP and TLS need two round trips, and a count above this is nearer to three.
_EXTRA_FROM_ROUND_TRIPS = 2.5
_WINDOW = f"the {INITIAL_WINDOW_SEGMENTS} packets that a new TCP connection may send at once"


def round_trips_finding(numbers: Numbers, run: NetworkRun) -> Finding | None:
    """Compare the largest server reply that fits the window with the smallest that does not.

    Size alone chooses the two, so noise cannot. `None` means that the run lacks one of them.
    """
    fitting_rows, oversized_rows = views.split_at_window(views.with_usual_window(run))
    if fitting_rows.empty or oversized_rows.empty:
        return None
    fitting = fitting_rows.to_dict("records")
    oversized = oversized_rows.to_dict("records")
    within = fitting[-1]
    beyond = oversized[0]

    within_count = numbers.note("round trips within window", estimate(within, "round_trips", decimals=2))
    beyond_count = numbers.note("round trips beyond window", estimate(beyond, "round_trips", decimals=2))
    summary = (
        f"With emulated delay, a handshake took {beyond_count} round trips when the server sent "
        f"{_kilobytes(beyond)}, more than TCP sends at once, and {within_count} when it sent {_kilobytes(within)}."
    )
    headline, meaning = _conclusion(fitting, oversized)

    cells = views.cells_behind(run, pd.concat([fitting_rows, oversized_rows]))
    counts = (
        f"A new TCP connection may send {INITIAL_WINDOW_SEGMENTS} segments, its initial window, before it waits "
        f"for an acknowledgement. The largest server reply that fitted had {_described(within)}, and its "
        f"handshake took {within_count} round trips, TCP's own included. The smallest that did not had "
        f"{_described(beyond)}, and took {beyond_count}."
    )
    evidence = paragraph(
        Basis.of(run, cells["trials"]).added_to(counts),
        _tally(fitting, oversized),
        failed_attempts_note(cells),
    )
    return Finding(headline, summary, meaning, evidence)


def _side(handshake: Row) -> Side:
    return side_of(handshake, "round_trips", _EXTRA_FROM_ROUND_TRIPS)


def _count_on(side: Side, handshakes: list[Row]) -> int:
    return sum(_side(handshake) is side for handshake in handshakes)


def _conclusion(fitting: list[Row], oversized: list[Row]) -> tuple[str, str]:
    """Choose the headline and the meaning. Both lists start with the smallest reply."""
    if _count_on(Side.BELOW, oversized) == len(oversized):
        return (
            "A large server reply cost no extra round trip",
            f"A server's reply that exceeds {_WINDOW} should wait for one more round trip, but here none did.",
        )
    if _count_on(Side.BELOW, oversized) or _count_on(Side.ABOVE, fitting):
        return (
            "Size alone does not explain the round trips",
            f"A handshake should need an extra round trip only if the server's reply exceeds {_WINDOW}, but "
            "some handshakes broke that rule.",
        )
    if _side(fitting[-1]) is Side.BELOW and _side(oversized[0]) is Side.ABOVE:
        return (
            "A large server reply costs an extra round trip",
            f"Keys and signatures can push the server's reply past {_WINDOW}. The wait that follows grows with "
            "the network's delay, and no faster processor removes it.",
        )
    return (
        "Whether size costs a round trip is undecided",
        f"A server's reply that exceeds {_WINDOW} should wait for one more round trip. Our measurements are too "
        "few or too noisy to confirm that.",
    )


def _tally(fitting: list[Row], oversized: list[Row]) -> str:
    """Count all the handshakes by their intervals, if there are more than the two that were compared."""
    everything = fitting + oversized
    if len(everything) == 2:
        return ""
    tally = (
        f"We compared {len(everything)} kinds of handshake in which the client's messages were small. An extra round "
        f"trip showed in {_count_on(Side.ABOVE, oversized)} of the {len(oversized)} whose reply went beyond the "
        f"window, and in {_count_on(Side.ABOVE, fitting)} of the {len(fitting)} whose reply fitted."
    )
    undecided = _count_on(Side.UNDECIDED, everything)
    if undecided:
        tally += f" The intervals leave {undecided} undecided."
    return tally


def _kilobytes(handshake: Row) -> str:
    return f"{handshake['server_flight_bytes'] / 1e3:.1f} kB"


def _described(handshake: Row) -> str:
    """Such as "12.3 kB in 9 segments (X25519 + ML-DSA-87)"."""
    name = suite_name(handshake["kem"], handshake["signature"])
    options = option_text(handshake)
    if options != "plain":
        name += f" with {options}"
    return (
        f"{_kilobytes(handshake)} in {counted(int(handshake['server_flight_segments']), 'segment')} ({name})"
    )
