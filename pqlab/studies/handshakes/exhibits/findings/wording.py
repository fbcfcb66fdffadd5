"""How the findings judge a ratio to the baseline, and the phrases that they share."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab.analysis import estimates
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import Pairs
from pqlab.exhibits.findings import Side, side_of
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.featured_suites import (
    Featured,
    PairedCells,
    Suite,
    featured_suites,
    trials_of,
)
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.text.formatting import counted, estimate, listed, rounded_outwards
from pqlab.tls import run_setup
from pqlab.tls.analysis.summary import is_of_suite
from pqlab.tls.exhibits.prose import completed_only_remark, value_range
from pqlab.tls.exhibits.suites import suites_of
from pqlab.tls.grid import BASELINES
from pqlab.tls.harness import USERS_OWN

NEAR = 1.25
"""A ratio below this counts as a small cost, as it does in the claim that lattice suites stay near classical ones."""

_DOUBLE = 2
# The slowest attempts are those that time out, so beyond this share the others' mean flatters a suite.
_MOST_FAILED_SHARE = 0.01
_PATHS = {
    "loopback": "over loopback",
    "emulated": "over an emulated link",
    "lan": "over a LAN",
    "external": "to an outside server",
}
_RADIOS = {"emulated": " with an emulated radio", "simulated": " with a simulated radio", "real": ""}


class Effect(enum.Enum):
    """What a ratio's whole interval shows. The value is the verb that says so."""

    LOWER = "lowers"
    SMALL = "adds at most a quarter to"
    UNDER_DOUBLE = "less than doubles"
    OVER_DOUBLE = "more than doubles"
    HIGHER = "raises"
    UNDECIDED = "has an uncertain effect on"


@dataclass(frozen=True)
class Cost:
    """One suite's metric as a multiple of the classical baseline's, at the run's lightest load."""

    suite: Suite
    baseline: Suite
    clients: int
    cells: PairedCells
    ratio: Mapping[str, Any]

    @property
    def factor(self) -> str:
        return estimate(self.ratio, "ratio")

    @property
    def added_ms(self) -> Estimate:
        """The mean difference of the two suites' latencies within a block."""
        differences = Pairs.of(self.cells.above, self.cells.below, "latency_ms").differences()
        return estimates.mean_effect(differences).estimate

    @property
    def effect(self) -> Effect:
        if has_many_failures(self.cells):
            return Effect.UNDECIDED
        for limit, effect in ((1, Effect.LOWER), (NEAR, Effect.SMALL), (_DOUBLE, Effect.UNDER_DOUBLE)):
            if side_of(self.ratio, "ratio", limit) is Side.BELOW:
                return effect
        for limit, effect in ((_DOUBLE, Effect.OVER_DOUBLE), (1, Effect.HIGHER)):
            if side_of(self.ratio, "ratio", limit) is Side.ABOVE:
                return effect
        return Effect.UNDECIDED

    def effect_on(self, quantity: str) -> str:
        """Say what the suite does to a quantity, as in "lowers the latency". A large effect gets its interval."""
        if self.effect is not Effect.OVER_DOUBLE:
            return f"{self.effect.value} {quantity}"
        ends = rounded_outwards(self.ratio["ratio_ci_low"], self.ratio["ratio_ci_high"])
        return f"multiplies {quantity} by {value_range(*ends)}"


def classical_baseline(run: HandshakeRun) -> Suite | None:
    """Find the run's baseline, unless it has none or the user chose one that is not classical."""
    baseline = find_baseline(run.trials(), run.chosen_baseline)
    return baseline if baseline in BASELINES else None


def plainest_suite(run: HandshakeRun) -> Suite:
    """Choose the suite for a finding that compares no suites: the classical baseline, or else the first."""
    return classical_baseline(run) or suites_of(run.table("summary"))[0]


def cost_of(run: HandshakeRun, suite: Suite, metric: str) -> Cost | None:
    """Set a suite against the classical baseline. `None` if no block has the metric for both."""
    baseline = classical_baseline(run)
    if baseline is None:
        return None
    trials = run.trials()
    clients = int(trials["concurrency"].min())
    cells = PairedCells(trials_of(trials, suite, clients), trials_of(trials, baseline, clients))
    ratio = cells.ratio(metric)
    if pd.isna(ratio["ratio"]):
        return None
    return Cost(suite, baseline, clients, cells, ratio)


def featured_costs(run: HandshakeRun, metric: str) -> dict[Featured, Cost]:
    """Set each featured suite that has the metric against the classical baseline."""
    baseline = classical_baseline(run)
    if baseline is None:
        return {}
    costs = {}
    for change, suite in featured_suites(suites_of(run.trials()), baseline).items():
        cost = cost_of(run, suite, metric)
        if cost:
            costs[change] = cost
    return costs


def summary_row(run: HandshakeRun, suite: Suite, clients: int) -> Mapping[str, Any]:
    """Get one cell of the summary. It is empty if an unfinished run lacks the cell."""
    summary = run.table("summary")
    rows = summary[is_of_suite(summary, suite) & (summary["concurrency"] == clients)].to_dict("records")
    return rows[0] if rows else {}


def conditions(run: HandshakeRun, clients: int = 1) -> str:
    """Name the path, and whatever made the handshakes other than plain ones, as in "over a LAN, on portable code".

    Args:
        run: A measured run of the handshake study.
        clients: The load, for a sentence that does not name it otherwise. A lone client goes without saying.
    """
    if run.five_g:
        phrases = [f"over 5G{_RADIOS[run.five_g.ran]}"]
    else:
        phrases = [_PATHS.get(run.record.path, "over several paths")]
    if run.implementations == ["portable"]:
        phrases.append("on portable code")
    programs = sorted({run.harness.client_stack, run.harness.server_stack} - {"agent", USERS_OWN})
    unusual = [*programs, *run_setup.describe_options(run.record.parameters)]
    if clients > 1:
        unusual.append(f"{clients} clients at once")
    if unusual:
        phrases.append(f"with {listed(unusual)}")
    return ", ".join(phrases)


def has_many_failures(cells: PairedCells) -> bool:
    """Whether so many attempts failed that the others decide nothing."""
    return cells.failed > _MOST_FAILED_SHARE * cells.attempted


def if_completed(*compared: PairedCells) -> str:
    """Make the clause with which a summary admits the failed attempts of its comparisons, if there were any."""
    return completed_only_remark(has_failures=any(cells.failed for cells in compared))


def cautions(cells: PairedCells, subject: str) -> str:
    """Make the sentences on failed attempts and throttling in a comparison, which `subject` names."""
    sentences = []
    if cells.failed:
        attempts = counted(cells.attempted, "attempt")
        sentences.append(
            f"In the comparison of {subject}, {cells.failed:,} of {attempts} failed and are left out."
        )
    if cells.was_throttled:
        sentences.append(f"In the comparison of {subject}, a host was throttled.")
    return " ".join(sentences)
