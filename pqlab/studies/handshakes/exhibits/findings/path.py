"""The finding on what the 5G user plane adds to a handshake."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits.findings import Finding, Side, side_of
from pqlab.exhibits.text import Numbers
from pqlab.results import host_words
from pqlab.studies.handshakes.analysis.featured_suites import Featured, PairedCells, trials_of
from pqlab.studies.handshakes.exhibits.findings import wording
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.text.formatting import counted, estimate, listed, paragraph, suite_name
from pqlab.tls.analysis.summary import is_of_suite

_HEADLINES = {
    Side.ABOVE: "The 5G path lengthens a handshake",
    Side.BELOW: "Handshakes were faster with the 5G path than without",
    Side.UNDECIDED: "What the 5G path adds is uncertain",
}
_MEANINGS = {
    Side.ABOVE: "A test without the mobile network therefore understates the latency.",
    Side.BELOW: "A longer path cannot save time by itself, so the two runs must have differed in something else.",
    Side.UNDECIDED: "This run cannot tell whether a test without the mobile network gives the same latency.",
}
_NO_RADIO = "A real radio's delay is not included."
_PROGRAMS = {
    "ue_ms": "the devices' 5G software",
    "gnb_ms": "the base station",
    "upf_ms": "the core's gateway",
}


def path_finding(numbers: Numbers, run: HandshakeRun, lan: HandshakeRun | None) -> Finding | None:
    """Say what the 5G path adds to the plainest suite at the lightest load."""
    if lan is None or run.five_g is None:
        return None
    suite = wording.plainest_suite(run)
    added = run.added_time(lan).dropna(subset="added_ms")
    by_load = added[is_of_suite(added, suite)].sort_values("concurrency").to_dict("records")
    if not by_load:
        return None
    cell = by_load[0]
    clients = cell["concurrency"]
    without_tunnels = lan.with_implementation(run.implementations[0])
    cells = PairedCells(
        trials_of(run.trials(), suite, clients), trials_of(without_tunnels.trials(), suite, clients)
    )
    side = Side.UNDECIDED if wording.has_many_failures(cells) else side_of(cell, "added_ms", 0)
    added_ms = numbers.note("path added", estimate(cell, "added_ms"))
    lan_ms = numbers.note("latency without 5g", estimate(cell, "lan_latency_ms"))
    kind = (
        "a classical handshake"
        if wording.classical_baseline(run)
        else f"a handshake with {suite_name(*suite)}"
    )
    against_lattice = _against_lattice(run, cell) if side is Side.ABOVE else ""
    loaded = common.heaviest_steady_cell(run, without_tunnels, by_load[1:])
    evidence = paragraph(
        f"We measured the same hosts without the 5G path too, over {host_words.describe_path(lan.record)}.",
        f"With {counted(clients, 'client')}, {suite_name(*suite)} took {lan_ms} ms there, and the 5G path added "
        f"{added_ms} ms.",
        _in_programs(cell),
        _under_load(loaded) if loaded else "",
        wording.cautions(cells, "the two paths"),
        run.five_g.ran_limit(),
    )
    return Finding(
        headline=_HEADLINES[side],
        summary=(
            f"Sending {kind} {wording.conditions(run, clients)} added {added_ms} ms to the {lan_ms} ms that it took "
            f"without 5G{wording.if_completed(cells)}."
        ),
        meaning=paragraph(
            _MEANINGS[side], against_lattice, _NO_RADIO if run.five_g.ran == "emulated" else ""
        ),
        evidence=common.basis_of_difference(run, lan).added_to(evidence),
    )


def _in_programs(cell: Mapping[str, Any]) -> str:
    parts = [
        f"{estimate(cell, part)} ms in {name}" for part, name in _PROGRAMS.items() if pd.notna(cell[part])
    ]
    return f"Its packets spent {listed(parts)}." if parts else ""


def _under_load(cell: Mapping[str, Any]) -> str:
    return f"With {counted(cell['concurrency'], 'client')}, the path added {estimate(cell, 'added_ms')} ms."


def _against_lattice(run: HandshakeRun, cell: Mapping[str, Any]) -> str:
    """Say whether the path or the lattice suite adds more, if the two intervals do not overlap."""
    cost = wording.featured_costs(run, "latency_ms").get(Featured.LATTICE)
    if cost is None or cost.clients != cell["concurrency"] or wording.has_many_failures(cost.cells):
        return ""
    lattice_ms = cost.added_ms
    if side_of(cell, "added_ms", lattice_ms.high) is Side.ABOVE:
        return "Here the path adds more than the move to lattice cryptography does."
    if side_of(cell, "added_ms", lattice_ms.low) is Side.BELOW:
        return "Here the path adds less than the move to lattice cryptography does."
    return ""
