"""What each suite of a run costs under a budget's load and over its link."""

import math

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.studies.network.analysis.cells import interval_columns
from pqlab.studies.network.analysis.flights import sizes_by_cell
from pqlab.studies.network.columns import PLAIN
from pqlab.studies.network.run import NetworkRun
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.text.formatting import listed
from pqlab.tls.analysis.summary import CELL, SUITE
from pqlab.tls.options import SMALLEST_QUIC_MTU, TlsOptions
from pqlab.tls.run import LoopingRun
from pqlab.tls.run_setup import describe_options
from pqlab.workflows.choice.budget import Budget
from pqlab.workflows.choice.link_time import link_ms


def costs_of(run: LoopingRun, budget: Budget, candidates: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each suite with its times, rate, energy and size, and where they came from.

    A suite that was not measured as the budget asks has no costs, and says so in the column `unmeasured`.

    Args:
        run: The run.
        budget: The budget. Only one that is about data gets the column `ttlb_ms`.
        candidates: The rows of `cells_for`.
    """
    options = options_of(candidates)
    cells = _cell_of_each_suite(run, candidates, budget.clients)
    times = ["latency_ms", "ttlb_ms"] if budget.is_about_data and options.has_data else ["latency_ms"]
    costs = cells[[*SUITE, "concurrency", *interval_columns(*times, "handshakes_per_s")]].copy()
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
        _refuse_what_cannot_be_estimated(budget, options, link)
        added_ms = _added_ms(run, cells, options, link)
        for column in interval_columns("latency_ms"):
            costs[column] += added_ms
        costs["latency_source"] = "estimated"

    if not options.has_data:
        return _with_attainable_rate(costs, budget.clients, costs[interval_columns("latency_ms")])
    if link is None:
        return _with_attainable_rate(costs, budget.clients, cells[interval_columns("ttlb_ms")])
    costs[interval_columns("handshakes_per_s")] = math.nan  # It depends on the data's time over the link.
    return costs


def options_of(candidates: pd.DataFrame) -> TlsOptions:
    """Read the options that the rows of `cells_for` share."""
    (options,) = candidates[list(PLAIN)].drop_duplicates().to_dict("records")
    return TlsOptions(**options)


def notes_on(run: LoopingRun, budget: Budget, options: TlsOptions) -> tuple[str, ...]:
    """Say, for captions, what the figures of `costs_of` stand for and what they leave out."""
    notes = []
    phrases = describe_options(options.model_dump())
    # A handshake run has one set of options, which its provenance names.
    if phrases and isinstance(run, NetworkRun):
        notes.append(f"Every suite is judged on its connections with {listed(phrases)}.")
    if options.has_data:
        notes.append(
            f"Energy is that of the {budget.energy_of}'s machine, for one whole connection with its data. "
            "Rates are of whole connections too. Latency and size are those of the handshake alone."
        )
    else:
        notes.append(f"Energy is that of the {budget.energy_of}'s machine, for one handshake.")
    if options.is_quic:
        notes.append(
            "Over QUIC, size is the UDP payload of the handshake's datagrams, with padding and ACKs."
        )
    if _estimated_link(run, budget) is not None:
        notes.append(_estimate_note(run, budget, options))
    return tuple(notes)


def _estimate_note(run: LoopingRun, budget: Budget, options: TlsOptions) -> str:
    sentences = [
        "Latency is an estimate: the measured one plus what the link adds by arithmetic, in slow start's round "
        "trips and the time to send both flights, if each client has the link to itself."
    ]
    if options.is_quic:
        sentences.append("The round trips include those of QUIC's amplification limit.")
    if leaves_out_loss(run, budget):
        sentences.append("It leaves out the loss, which only adds to it.")
    sentences.append("Energy was measured without the link. To measure over it, run the network study.")
    return " ".join(sentences)


def leaves_out_loss(run: LoopingRun, budget: Budget) -> bool:
    """Whether the budget's link loses packets, and the latency is an estimate that assumes it loses none."""
    link = _estimated_link(run, budget)
    return link is not None and link.loss_percent > 0


def _refuse_what_cannot_be_estimated(budget: Budget, options: TlsOptions, link: Conditions) -> None:
    if link.mtu < SMALLEST_QUIC_MTU and options.is_quic:
        raise PqlabError(
            f"the run used QUIC, which needs an `mtu` of {SMALLEST_QUIC_MTU:,} at least. Raise the link's, "
            "or give a run over TCP."
        )
    if not options.has_data:
        return
    if budget.is_about_data or budget.handshakes_per_s is not None:
        what = "time to last byte" if budget.is_about_data else "rate of connections with data"
        raise PqlabError(
            f"the {what} cannot be estimated over a link that was not measured. Leave out `link`, or measure "
            f"over it with `pqlab run network` and `response_bytes={options.response_bytes}`, and give that run."
        )


def _added_ms(run: LoopingRun, cells: pd.DataFrame, options: TlsOptions, link: Conditions) -> list[float]:
    sizes = sizes_by_cell(run.table("message_sizes"), CELL)
    added_ms = []
    for cell in cells[[*CELL, "bytes_sent", "bytes_received"]].to_dict("records"):
        key = tuple(cell[column] for column in CELL)
        added_ms.append(link_ms(cell | options.model_dump(), sizes.get(key, {}), link))
    return added_ms


def _estimated_link(run: LoopingRun, budget: Budget) -> Conditions | None:
    """The budget's link, if its time has to be estimated. A network run has measured it instead."""
    return None if isinstance(run, NetworkRun) else budget.conditions


def _cell_of_each_suite(run: LoopingRun, candidates: pd.DataFrame, clients: int) -> pd.DataFrame:
    """Pick each suite's row of the candidates. A suite without a fitting cell gets an empty row."""
    suites = run.table("summary")[SUITE].drop_duplicates()
    # Take the lightest load with at least the budget's clients. Fewer clients would understate the latency.
    loaded = candidates[candidates["concurrency"] >= clients]
    lightest_first = loaded.sort_values(["concurrency", "attempted"], ascending=[True, False])
    return suites.merge(lightest_first.drop_duplicates(SUITE), how="left")


def _why_unmeasured(run: LoopingRun, budget: Budget) -> str:
    reason = "it was not measured"
    if isinstance(run, NetworkRun):
        reason += " over this link"
        if budget.is_about_data:
            reason += " with this data and these options"
    if budget.clients > 1:
        reason += f" with {budget.clients:,} or more clients"
    return reason


def _with_attainable_rate(costs: pd.DataFrame, clients: int, waits_ms: pd.DataFrame) -> pd.DataFrame:
    """Lower each rate to what this many clients can make, if each waits for its last connection.

    The cell may have had more clients than the budget, or a shorter link. `waits_ms` has three columns: the mean
    time of a connection, and the ends of its interval.
    """
    mean, shortest, longest = waits_ms.columns
    # The longest wait gives the lowest rate, so the ends of the interval change places.
    wait_for_rate = {
        "handshakes_per_s": mean,
        "handshakes_per_s_ci_low": longest,
        "handshakes_per_s_ci_high": shortest,
    }
    lowered = costs.copy()
    for rate, wait in wait_for_rate.items():
        attainable = 1e3 * clients / waits_ms[wait]
        lowered[rate] = costs[rate].clip(upper=attainable)
    return lowered
