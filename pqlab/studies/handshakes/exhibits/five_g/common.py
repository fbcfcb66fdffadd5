"""What the exhibits of the 5G user plane have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.footnotes import UNDERLOADED
from pqlab.results.link_words import describe_wifi
from pqlab.studies.handshakes.analysis import path_parts
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.five_g import NOT_5G

Cell = Mapping[Any, Any]

NO_LAN_RUN = "The same hosts were not measured without the tunnels, so what the user plane adds is not known."
NO_SHARED_CELL = "No suite completed a handshake at the same load both with and without the tunnels."
NO_DROPS = "No host that pqlab watched dropped a packet."

PART_NAMES = {
    "round_trips_ms": "round trips",
    "ue_ms": "nr-ue",
    "gnb_ms": "nr-gnb",
    "upf_ms": "UPF",
    "loss_ms": "loss",
    "rest_ms": "rest",
}
PARTS_EXPLAINED = (
    "A program's part is the time that the packets which the client waits for spent inside it, queues included. "
    "Round trips are the packets' other time under way, with any further round trip that a large reply needs. "
    "Loss is what the handshakes with a retransmission add to the mean."
)


def why_no_added_time(run: HandshakeRun, lan: HandshakeRun | None) -> str:
    """Say why `run.added_time(lan)` has no rows. Empty if it has some."""
    if run.five_g is None:
        return NOT_5G
    if lan is None:
        return NO_LAN_RUN
    if run.added_time(lan).empty:
        return NO_SHARED_CELL
    return ""


def flags_of_difference(run: HandshakeRun, lan: HandshakeRun, suite: tuple[str, str], level: int) -> str:
    """Get the footnote marks of a cell's added time. A light load in either run biases the difference."""
    marks = labels.flags(run, suite, level)
    if UNDERLOADED not in marks:
        marks += labels.underload_flag(_subtracted_part(run, lan), suite, level)
    return marks


def heaviest_steady_cell(run: HandshakeRun, lan: HandshakeRun, by_load: Sequence[Cell]) -> Cell | None:
    """Find the last of one suite's cells in which neither run was underloaded."""
    underloaded = run.underloaded_cells | _subtracted_part(run, lan).underloaded_cells
    for cell in reversed(by_load):
        if (cell["kem"], cell["signature"], cell["concurrency"]) not in underloaded:
            return cell
    return None


def _subtracted_part(run: HandshakeRun, lan: HandshakeRun) -> HandshakeRun:
    """Get the part of the run without the tunnels that has the same code as `run`."""
    return lan.with_implementation(run.implementations[0])


def wifi_of_twin(lan: HandshakeRun | None) -> list[str]:
    """Make a caption's sentence on the run that is subtracted, if that crossed Wi-Fi."""
    wifi = describe_wifi(lan.record.link_checks) if lan else ""
    return [f"The run without the tunnels had {wifi}."] if wifi else []


def basis_of_difference(run: HandshakeRun, lan: HandshakeRun) -> Basis:
    """Count the trials behind a difference of two runs. It holds across replicates only if both have several."""
    with_tunnels = labels.basis_of(run)
    without = labels.basis_of(lan)
    return Basis(
        replicates=min(run.replicate_count, lan.replicate_count),
        fewest=min(with_tunnels.fewest, without.fewest),
        most=max(with_tunnels.most, without.most),
    )


def measured_parts(cells: pd.DataFrame) -> list[str]:
    """List the parts of the added time that at least one cell has."""
    return [part for part in path_parts.PARTS if cells[part].notna().any()]


def missing_parts_note(cells: pd.DataFrame) -> str:
    """Say where the time of a part that some cell lacks is counted. Empty if no part is missing."""
    notes = []
    if cells[list(path_parts.FORWARDING)].isna().any(axis=None):
        notes.append(
            "The time in a program that was not timed counts as round trips. Timing needs UERANSIM, a listed "
            "host, and a whole packet capture of each trial."
        )
    if cells["round_trips_ms"].isna().any() or cells["loss_ms"].isna().any():
        notes.append(
            "Round trips and loss count as the rest where they are missing. They need pqlab's own client and "
            "server, and a handshake without retransmission in each trial."
        )
    return " ".join(notes)
