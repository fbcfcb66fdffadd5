"""Hoque's Tables I–III, and the energy table: a row a suite, a column for each concurrency."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import source_column
from pqlab.exhibits import footnotes
from pqlab.exhibits.table import Table
from pqlab.results.base import Results
from pqlab.study import exhibit
from pqlab.text.formatting import MISSING, as_printed, estimate, suite_name
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.suites import suites_of

_PEAKS = "A peak is the mean of the trials' highest readings."


@exhibit
def end_to_end_table(results: Results) -> Table:
    """Hoque's Table I."""
    what = "Latency, throughput and energy per handshake with C clients at once."
    return grid_table(results, "end-to-end", what, ["latency_ms", "throughput_kb_s", "energy_mj_per_conn"])


@exhibit
def resources_table(results: Results) -> Table:
    """Hoque's Table II."""
    metrics = ["server_cpu_percent", "server_mean_power_mw", "server_peak_temp_c"]
    return grid_table(
        results, "resources", "CPU use, power and temperature of the server's machine.", metrics
    )


@exhibit
def network_table(results: Results) -> Table:
    """Hoque's Table III."""
    what = "The server's retransmissions per attempts × C handshakes, its RTT, and the client's peak power."
    return grid_table(results, "network", what, ["retransmissions", "rtt_ms", "client_peak_power_mw"])


@exhibit
def energy_table(results: Results, side: str = "server") -> Table:
    """One side's CPU time and energy per handshake, in all and above idle."""
    prefix = "" if side == "server" else "client_"
    metrics = [
        f"{side}_cpu_ms_per_conn",
        f"{prefix}energy_mj_per_conn",
        f"{prefix}energy_above_idle_mj_per_conn",
    ]
    what = f"The {side}'s own CPU time per handshake, and its machine's energy in all and above the idle baseline."
    return grid_table(results, f"energy-{side}", what, metrics)


def grid_table(results: Results, key: str, what: str, metrics: Sequence[str]) -> Table:
    summary = results.table("summary")
    levels = sorted(summary["concurrency"].unique())
    cells = {tuple(row[name] for name in CELL): row for row in summary.to_dict("records")}
    suites = suites_of(summary)
    columns, rows = [("", "Suite")], [[suite_name(*suite)] for suite in suites]
    for position, metric in enumerate(metrics):
        is_known = labels.source_of(results, metric) != NOT_MEASURED
        columns += [
            (labels.heading(results, metric), f"C={level}" if is_known else "")
            for level in levels[: None if is_known else 1]
        ]
        for suite, row in zip(suites, rows, strict=True):
            found = [cells.get((*suite, level)) for level in levels]
            row += (
                [_cell(it, metric, results, flagged=position == 0) for it in found]
                if is_known
                else [NOT_MEASURED]
            )
    has_peak = any(
        "peak" in it and labels.source_of(results, it) not in (NOT_MEASURED, "published") for it in metrics
    )
    caption = labels.caption(results, f"{what} {_PEAKS}" if has_peak else what, metrics)
    caption = footnotes.with_footnotes(caption, map("".join, rows))
    return Table(labels.keyed(results, key), caption, columns, rows, with_provenance(summary, metrics))


def with_provenance(summary: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """`metrics` with their intervals, and the columns that a reader of the bare CSV file needs."""
    wanted = [*CELL, "trials", "attempted", "completed", "throttled_trials"]
    wanted += [metric + end for metric in metrics for end in ("", "_ci_low", "_ci_high")]
    sources = list(dict.fromkeys(["source", *map(source_column, metrics)]))
    wanted += [*sources, "path"]
    wanted += [it.replace("source", end) for it in sources[1:] for end in ("method", "covers", "trials")]
    return summary[[name for name in wanted if name in summary]]


def _cell(row: Mapping[str, Any] | None, metric: str, results: Results, *, flagged: bool) -> str:
    if row is None:
        return MISSING
    if results.is_published:
        return as_printed(row[metric])
    flags = labels.flags(results, (row["kem"], row["signature"]), row["concurrency"]) if flagged else ""
    return estimate(row, metric) + flags
