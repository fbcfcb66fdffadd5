"""The finding on how latency and the rate of handshakes go with the number of clients."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab.exhibits.findings import Finding, Side, side_of
from pqlab.exhibits.text import Numbers
from pqlab.studies.handshakes.analysis.featured_suites import Featured, PairedCells, trials_of
from pqlab.studies.handshakes.exhibits.findings import wording
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.text.formatting import estimate, listed, paragraph, suite_name

_RATE = "handshakes_per_s"
_MS_PER_S = 1000
_UNDERLOADED = (
    "Some of these trials kept fewer than half of their clients busy, so the loads were not steady."
)


@dataclass(frozen=True)
class _Outcome:
    """The words for one way in which the rate can answer more clients."""

    headline: str
    meaning: str


_FALLS = _Outcome(
    "Under the heaviest load, throughput falls",
    "Past some load, more clients get fewer handshakes done, so a server must limit how many it admits.",
)
_LEVELS_OFF = _Outcome(
    "Under load, more clients add little throughput",
    "Once the system is busy, further clients mostly wait in a queue.",
)
# The rate may level off anywhere between the two loads, so this says nothing of its slope at the heavier one.
_GROWS = _Outcome(
    "More clients still raise throughput",
    "The lighter of these two loads did not fill the system. This run cannot tell whether the heavier one did.",
)
_UNDECIDED = _Outcome(
    "Whether throughput levels off is uncertain",
    "This run cannot tell whether the system had reached its limit.",
)


def load_finding(numbers: Numbers, run: HandshakeRun) -> Finding | None:
    """Say what the last step of load, of at least a doubling, does to the plainest suite's rate and latency."""
    trials = run.trials()
    most = int(trials["concurrency"].max())
    lighter_loads = trials.loc[trials["concurrency"] <= most / 2, "concurrency"]
    if lighter_loads.empty:
        return None
    fewer = int(lighter_loads.max())
    suite = wording.plainest_suite(run)
    cells = PairedCells(trials_of(trials, suite, most), trials_of(trials, suite, fewer))
    rate_ratio = cells.ratio(_RATE)
    if pd.isna(rate_ratio["ratio"]):
        return None

    is_underloaded = not run.underloaded_cells.isdisjoint({(*suite, fewer), (*suite, most)})
    outcome = _UNDECIDED if is_underloaded else _outcome_of(rate_ratio, cells)
    rate_factor = numbers.note("load rate ratio", estimate(rate_ratio, "ratio"))
    latency_factor = numbers.note("load latency ratio", estimate(cells.ratio("latency_ms"), "ratio"))
    heaviest = wording.summary_row(run, suite, most)
    step = f"Going from {fewer} to {most} clients at once"
    kind = (
        "classical handshakes" if wording.classical_baseline(run) else f"handshakes with {suite_name(*suite)}"
    )
    caveat = ", although some trials kept fewer than half of their clients busy" if is_underloaded else ""
    evidence = paragraph(
        f"{step} multiplied the rate of {suite_name(*suite)} by {rate_factor}, and its latency by {latency_factor}.",
        "" if (*suite, most) in run.underloaded_cells else _rate_at(run, heaviest),
        _UNDERLOADED if is_underloaded else "",
        _other_rates(run, most),
        wording.cautions(cells, "the two loads"),
        _whose_limit(run, heaviest),
    )
    return Finding(
        headline=outcome.headline,
        summary=(
            f"{step} {wording.conditions(run)} multiplied the rate of {kind} by {rate_factor}, and their latency by "
            f"{latency_factor}{wording.if_completed(cells)}{caveat}."
        ),
        meaning=outcome.meaning,
        evidence=evidence,
    )


def _rate_at(run: HandshakeRun, cell: Mapping[str, Any]) -> str:
    """Give a cell's rate and latency, and the number of busy clients that follows from them by Little's law."""
    rate = f"It then completed {estimate(cell, _RATE)} handshakes a second, each in {estimate(cell, 'latency_ms')} ms"
    # With failures or over QUIC, the latencies leave out much of the clients' wait.
    if run.is_quic or cell["completed"] < cell["attempted"]:
        return f"{rate}."
    under_way = cell[_RATE] * cell["latency_ms"] / _MS_PER_S
    clients = cell["concurrency"]
    return f"{rate}, so on average about {under_way:.0f} of the {clients} clients had a handshake under way."


def _outcome_of(rate_ratio: Mapping[str, Any], cells: PairedCells) -> _Outcome:
    if side_of(rate_ratio, "ratio", 1 / wording.NEAR) is Side.BELOW:
        return _FALLS
    # A block with a rate of zero has no ratio, so the other blocks flatter the heavier load.
    if (cells.above["completed"] == 0).any():
        return _UNDECIDED
    by_side = {Side.BELOW: _LEVELS_OFF, Side.ABOVE: _GROWS, Side.UNDECIDED: _UNDECIDED}
    return by_side[side_of(rate_ratio, "ratio", wording.NEAR)]


def _other_rates(run: HandshakeRun, clients: int) -> str:
    costs = wording.featured_costs(run, "latency_ms")
    clauses = []
    left_out = []
    for change in Featured:
        if change not in costs:
            continue
        suite = costs[change].suite
        cell = wording.summary_row(run, suite, clients)
        if (*suite, clients) in run.underloaded_cells:
            left_out.append(suite_name(*suite))
        elif cell:
            clauses.append(f"{estimate(cell, _RATE)} with {change.value}")
    sentences = []
    if clauses:
        sentences.append(f"The rate was {listed(clauses)}.")
    if left_out:
        sentences.append(
            f"With {listed(left_out)}, some trial kept fewer than half of its clients busy, so we give no rate."
        )
    return paragraph(*sentences)


def _whose_limit(run: HandshakeRun, heaviest: Mapping[str, Any]) -> str:
    if run.five_g and run.five_g.one_machine:
        return "One machine ran both ends and the 5G network, so these rates are not the server's own limit."
    if run.record.ends_share_a_machine:
        return "One machine ran both ends, so these rates are not the server's own limit."
    if heaviest["client_bound_trials"]:
        return (
            "The clients were the bottleneck in some trials, so these rates are not the server's own limit."
        )
    return ""
