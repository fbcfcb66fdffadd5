"""What each suite of a run costs under a budget's load and over its link."""

import math
from dataclasses import asdict, replace

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.studies.network.analysis.cells import interval_columns, is_plain
from pqlab.studies.network.analysis.slow_start import CLIENTS_LAST_FLIGHT_BYTES, Flights, predict_tcp
from pqlab.studies.network.link import describe_link
from pqlab.studies.network.run import NetworkRun
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.run import LoopingRun
from pqlab.workflows.choice.budget import Budget

_HEADER_BYTES = 52  # IPv4, TCP and its timestamps


def costs_of(run: LoopingRun, budget: Budget) -> pd.DataFrame:
    """Make a row for each suite with its latency, rate, energy and size, and where they came from.

    A suite that was not measured as the budget asks has no costs, and says so in the column `unmeasured`.
    """
    cells = _cell_of_each_suite(run, budget)
    costs = cells[[*SUITE, "concurrency", *interval_columns("latency_ms", "handshakes_per_s")]].copy()
    costs[interval_columns("energy_mj")] = cells[interval_columns(f"{budget.energy_prefix}_mj_per_conn")]
    costs["handshake_bytes"] = cells["bytes_sent"] + cells["bytes_received"]
    costs["failed"] = (cells["attempted"] - cells["completed"]).fillna(0).astype(int)
    costs["interval_scope"] = cells["interval_scope"]
    costs["latency_source"] = "measured"
    costs["energy_source"] = cells[f"{budget.energy_prefix}_source"].fillna(NOT_MEASURED)
    costs["unmeasured"] = ""
    costs.loc[cells["concurrency"].isna(), "unmeasured"] = _why_unmeasured(run, budget)

    link = _estimated_link(run, budget)
    if link is not None:
        added_ms = [link_ms(cell.bytes_sent, cell.bytes_received, link) for cell in cells.itertuples()]
        for column in interval_columns("latency_ms"):
            costs[column] += added_ms
        costs["latency_source"] = "estimated"
    return _with_attainable_rate(costs, budget.clients)


def notes_on(run: LoopingRun, budget: Budget) -> tuple[str, ...]:
    """Say, for captions, what the figures of `costs_of` stand for and what they leave out."""
    energy_note = f"Energy is that of the {budget.energy_of}'s machine, for one handshake."
    if _estimated_link(run, budget) is None:
        return (energy_note,)

    sentences = [
        "Latency is an estimate: the measured one plus what the link adds by arithmetic, in slow start's round "
        "trips and the time to send both flights, if each client has the link to itself."
    ]
    if leaves_out_loss(run, budget):
        sentences.append("It leaves out the loss, which only adds to it.")
    sentences.append("Energy was measured without the link. To measure over it, run the network study.")
    return energy_note, " ".join(sentences)


def leaves_out_loss(run: LoopingRun, budget: Budget) -> bool:
    """Whether the budget's link loses packets, and the latency is an estimate that assumes it loses none."""
    link = _estimated_link(run, budget)
    return link is not None and link.loss_percent > 0


def link_ms(bytes_sent: float, bytes_received: float, link: Conditions) -> float:
    """Estimate the time that a link adds to a handshake if no packet is lost.

    That is slow start's round trips, and the time to send both flights.

    Args:
        bytes_sent: The client's TLS bytes. NaN if the suite was not measured, which gives NaN.
        bytes_received: The server's TLS bytes.
        link: The link.
    """
    if math.isnan(bytes_sent) or math.isnan(bytes_received):
        return math.nan
    client_bytes = bytes_sent - CLIENTS_LAST_FLIGHT_BYTES
    round_trips = predict_tcp(Flights(_segments(client_bytes, link), _segments(bytes_received, link))).total
    sending_ms = _sending_ms(client_bytes, link, "client") + _sending_ms(bytes_received, link, "server")
    return 2 * link.delay_ms * round_trips + sending_ms


def _segments(flight_bytes: float, link: Conditions) -> int:
    return math.ceil(flight_bytes / (link.mtu - _HEADER_BYTES))


def _sending_ms(flight_bytes: float, link: Conditions, sender: str) -> float:
    rate_kbit_s = link.rate_from(sender)
    if not rate_kbit_s:
        return 0
    packet_bytes = flight_bytes + _segments(flight_bytes, link) * _HEADER_BYTES
    return 8 * packet_bytes / rate_kbit_s


def _estimated_link(run: LoopingRun, budget: Budget) -> Conditions | None:
    """The budget's link, if its time has to be estimated. A network run has measured it instead."""
    return None if isinstance(run, NetworkRun) else budget.conditions


def _cell_of_each_suite(run: LoopingRun, budget: Budget) -> pd.DataFrame:
    """Pick each suite's row of the summary. A suite without a fitting cell gets an empty row."""
    cells = run.table("summary")
    suites = cells[SUITE].drop_duplicates()
    if isinstance(run, NetworkRun):
        cells = _cells_over(run, budget.conditions or Conditions())
    # Take the lightest load with at least the budget's clients. Fewer clients would understate the latency.
    loaded = cells[cells["concurrency"] >= budget.clients]
    lightest_first = loaded.sort_values(["concurrency", "attempted"], ascending=[True, False])
    return suites.merge(lightest_first.drop_duplicates(SUITE), how="left")


def _cells_over(run: NetworkRun, link: Conditions) -> pd.DataFrame:
    """Pick the cells of plain handshakes over exactly this link."""
    tunnel_mtu = run.entries.tunnel_mtu
    if tunnel_mtu is not None:
        link = replace(link, mtu=min(link.mtu, tunnel_mtu))
    cells = run.table("summary")
    factors = pd.Series(asdict(link))
    is_over_link = (cells[factors.index] == factors).all(axis=1)
    matching = cells[is_plain(cells) & is_over_link]
    if matching.empty:
        raise PqlabError(
            f"{run.name} has no cell over that link ({describe_link(link)}). Measure it with "
            "`pqlab run network`, or give a run of the handshake study for an estimate."
        )
    return matching


def _why_unmeasured(run: LoopingRun, budget: Budget) -> str:
    reason = "it was not measured"
    if isinstance(run, NetworkRun):
        reason += " over this link"
    if budget.clients > 1:
        reason += f" with {budget.clients:,} or more clients"
    return reason


def _with_attainable_rate(costs: pd.DataFrame, clients: int) -> pd.DataFrame:
    """Lower each rate to what this many clients can make, if each waits for its last handshake.

    The cell may have had more clients than the budget, or a shorter link.
    """
    # The longest latency gives the lowest rate, so the ends of the interval change places.
    latency_for_rate = {
        "handshakes_per_s": "latency_ms",
        "handshakes_per_s_ci_low": "latency_ms_ci_high",
        "handshakes_per_s_ci_high": "latency_ms_ci_low",
    }
    lowered = costs.copy()
    for rate, latency in latency_for_rate.items():
        attainable = 1e3 * clients / costs[latency]
        lowered[rate] = costs[rate].clip(upper=attainable)
    return lowered
