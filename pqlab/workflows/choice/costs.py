"""A run's suites, judged against a budget."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.display import ShownAsTable
from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.studies.network.analysis.trials import is_plain
from pqlab.studies.network.run import NetworkRun, describe_link
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.run import LoopingRun
from pqlab.workflows.choice import selection

_ENDS = ("", "_ci_low", "_ci_high")
_NO_LINK = dict.fromkeys(
    ("delay_ms", "jitter_ms", "loss_percent", "burst_packets", "rate_kbit_s", "uplink_kbit_s"), 0
)


@dataclass(frozen=True, repr=False)
class Choice(ShownAsTable):
    run: LoopingRun
    budget: Mapping[str, Any]
    suites: pd.DataFrame
    """A row a suite: its costs and their sources, `fits`, `on_front`, `why_not` and `warning`."""
    notes: tuple[str, ...]
    """What the costs stand for, and what they leave out."""

    def overview(self) -> pd.DataFrame:
        verdicts = (
            self.suites["why_not"]
            .where(~self.suites["fits"], "fits")
            .mask(self.suites["on_front"], "fits, on the front")
        )
        link = self.budget["link"]
        if link and link["loss_percent"] and not isinstance(self.run, NetworkRun):
            verdicts = verdicts.mask(self.suites["fits"], verdicts + ", if no packet is lost")
        return self.suites[SUITE].assign(verdict=verdicts, warning=self.suites["warning"])


def choose_from(run: Results, budget: Mapping[str, Any]) -> Choice:
    if not isinstance(run, LoopingRun):
        raise PqlabError(
            f"{run.name} is no measured run of handshakes. Give a run of the handshakes or the network study."
        )
    everything, link = run.table("summary"), budget["link"]
    cells = _over(run, link) if isinstance(run, NetworkRun) else everything
    # The lightest load that is at least the one asked for, since a lighter one would flatter.
    loaded = cells[cells["concurrency"] >= budget["clients"]].sort_values(
        ["concurrency", "attempted"], ascending=[True, False]
    )
    suites = everything[SUITE].drop_duplicates().merge(loaded.drop_duplicates(SUITE), how="left")
    energy = "client_energy" if budget["energy_of"] == "client" else "energy"
    costs = suites[
        [*SUITE, "concurrency", *(name + end for name in ("latency_ms", "handshakes_per_s") for end in _ENDS)]
    ].assign(
        **{f"energy_mj{end}": suites[f"{energy}_mj_per_conn{end}"] for end in _ENDS},
        handshake_bytes=suites["bytes_sent"] + suites["bytes_received"],
        failed=(suites["attempted"] - suites["completed"]).fillna(0).astype(int),
        latency_source="measured",
        energy_source=suites[f"{energy}_source"].fillna(NOT_MEASURED),
        unmeasured=suites["concurrency"].isna().map({True: _unmeasured(run, budget), False: ""}),
    )
    notes = [f"Energy is that of the {budget['energy_of']}'s machine, for one handshake."]
    if link and not isinstance(run, NetworkRun):
        added_ms = [
            selection.link_ms(sent, received, link)
            for sent, received in suites[["bytes_sent", "bytes_received"]].to_numpy(float)
        ]
        costs = costs.assign(
            **{f"latency_ms{end}": costs[f"latency_ms{end}"] + added_ms for end in _ENDS},
            latency_source="estimated",
        )
        notes.append(
            "Latency is an estimate: the measured one plus what the link adds by arithmetic, in slow start's round "
            "trips and the time to send both flights, if each client has the link to itself."
            + " It leaves out the loss, which only adds to it." * bool(link["loss_percent"])
            + " Energy was measured without the link. To measure over it, run the network study."
        )
    # The cell may have had more clients, or a shorter link, than those of the budget.
    for end, other_end in zip(_ENDS, ("", "_ci_high", "_ci_low"), strict=True):
        most = 1e3 * budget["clients"] / costs[f"latency_ms{other_end}"].clip(lower=0)
        costs[f"handshakes_per_s{end}"] = costs[f"handshakes_per_s{end}"].clip(upper=most)
    return Choice(run, budget, selection.judge_suites(costs, budget).drop(columns="unmeasured"), tuple(notes))


def _over(run: NetworkRun, link: Mapping[str, Any] | None) -> pd.DataFrame:
    cells = run.table("summary")
    wanted = dict(link or _NO_LINK | {"mtu": 1500})
    if "tunnel_mtu" in run.manifest:
        wanted["mtu"] = min(wanted["mtu"], run.manifest["tunnel_mtu"])
    matching = cells[is_plain(cells) & (cells[list(wanted)] == pd.Series(wanted)).all(axis=1)]
    if matching.empty:
        raise PqlabError(
            f"{run.name} has no cell over that link ({describe_link({**wanted, 'preset': 'none'})}). Measure it with "
            "`pqlab run network`, or give a run of the handshake study for an estimate."
        )
    return matching


def _unmeasured(run: Results, budget: Mapping[str, Any]) -> str:
    load = f"with {budget['clients']:,} or more clients" if budget["clients"] > 1 else ""
    return " ".join(
        filter(None, ("it was not measured", "over this link" * isinstance(run, NetworkRun), load))
    )
