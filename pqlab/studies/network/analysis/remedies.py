"""What each remedy for a large handshake saves of the time to the last byte. Cells are compared within blocks."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope, signed_mean
from pqlab.analysis.pairing import Labels, Pairs
from pqlab.studies.network.analysis.cells import CELL, interval_columns
from pqlab.studies.network.analysis.effects import against_baselines, share_percent
from pqlab.studies.network.analysis.replies import count_failed, with_data
from pqlab.studies.network.columns import INITIAL_WINDOW_SEGMENTS, PLAIN

REMEDIES = {
    "window": ("initcwnd",),
    "compression": ("certificate_compression",),
    "resumption": ("resumption",),
    "mixed chain": ("ca_signature", "root_signature"),
    "QUIC": ("transport",),
}
"""Each remedy, with the columns that it changes."""
NO_REMEDY = "none"

_CHANGED = [column for columns in REMEDIES.values() for column in columns]
CASE = [column for column in CELL if column not in _CHANGED]
"""The columns that a remedy leaves as they are: the suite, the link, the data, the load and the other options."""

_FIGURES = interval_columns("ttlb_ms", "saved_ms", "saved_percent", "over_baseline_percent")
_USUAL_WINDOWS = (0, INITIAL_WINDOW_SEGMENTS)


def remedies_in(cell: Mapping[str, Any]) -> list[str]:
    """Name the remedies that a cell uses. A column that the cell lacks counts as unchanged."""
    usual: dict[str, tuple[object, ...]] = {column: (PLAIN[column],) for column in _CHANGED}
    usual["initcwnd"] = _USUAL_WINDOWS
    return [
        remedy
        for remedy, columns in REMEDIES.items()
        if any(cell[column] not in usual[column] for column in columns if column in cell)
    ]


def held_settings(rows: pd.DataFrame) -> list[str]:
    """List those of the remedies' columns that have the same value in every row."""
    return [column for column in _CHANGED if rows[column].nunique() == 1]


def remedy_savings(trials: pd.DataFrame, chosen: Labels | None = None) -> pd.DataFrame:
    """Set each cell that has data and a remedy against the same case without any remedy.

    That case has a row too, with the `remedy` "none". `over_baseline_percent` is how much longer a row's
    connections take than those of a classical suite, or the `chosen` one, without any remedy.
    A setting that every cell has, such as QUIC in a run without TCP, is no remedy.
    """
    trials = with_data(trials)
    held = held_settings(trials)
    cells = trials[CELL].drop(columns=held).to_dict("records")
    trials = trials.assign(remedy=[" + ".join(remedies_in(cell)) or NO_REMEDY for cell in cells])
    untreated = _without_remedy(trials)
    baselines = {
        tuple(comparison.cell[column] for column in CASE): comparison
        for comparison in against_baselines(untreated, chosen)
    }

    rows = []
    treated_by_case = dict(list(trials[trials["remedy"] != NO_REMEDY].groupby(CASE, observed=True)))
    for case, before in untreated.groupby(CASE, observed=True):
        if case not in treated_by_case:
            continue
        treated = [group for _, group in treated_by_case[case].groupby(CELL, observed=True)]
        for after in (before, *treated):
            row = _savings(before, after)
            if case in baselines:
                row["baseline"] = baselines[case].baseline_name
                times = Pairs.of(after, baselines[case].baseline_trials, "ttlb_ms")
                over_baseline = signed_mean(times.log_ratios()).map(_percent_more)
                row |= over_baseline.columns("over_baseline_percent")
            rows.append(row)
    return pd.DataFrame(rows, columns=[*CELL, "remedy", "baseline", *_FIGURES, "failed", "interval_scope"])


def best_remedies(savings: pd.DataFrame) -> pd.DataFrame:
    """Keep the remedy that saves most, and those whose intervals overlap its own, with the largest saving first.

    The result is empty unless some remedy's whole interval is above zero. A saving without an interval is then
    kept too, since it is not known to be smaller.

    Args:
        savings: The rows of `remedy_savings` for one case.
    """
    saving = savings[savings["saved_ms"] > 0].sort_values("saved_ms", ascending=False, kind="stable")
    sure = saving[saving["saved_ms_ci_low"] > 0]
    if sure.empty:
        return sure
    is_surely_less = saving["saved_ms_ci_high"] < sure["saved_ms_ci_low"].iloc[0]
    return saving[~is_surely_less]


def _without_remedy(trials: pd.DataFrame) -> pd.DataFrame:
    """Keep one cell without a remedy for each case. A grid may have the usual window both as 0 and as 10."""
    untreated = trials[trials["remedy"] == NO_REMEDY]
    smallest_window = untreated.groupby(CASE, observed=True)["initcwnd"].transform("min")
    return untreated[untreated["initcwnd"] == smallest_window]


def _savings(before: pd.DataFrame, after: pd.DataFrame) -> dict[str, Any]:
    """Make the row of the cell `after`. If that is `before` itself, it has no remedy, and its savings stay empty."""
    row: dict[str, Any] = {column: after[column].iloc[0] for column in (*CELL, "remedy")}
    row |= mean_of(after, "ttlb_ms").columns("ttlb_ms")
    times = Pairs.of(before, after, "ttlb_ms")
    row["interval_scope"] = scope(times.replicate_count)
    if after is before:
        return row | {"failed": count_failed(before)}
    row |= signed_mean(times.differences()).columns("saved_ms")
    row |= share_percent(times).columns("saved_percent")
    return row | {"failed": count_failed(before, after)}


def _percent_more(log_ratio: float) -> float:
    return 100 * (math.exp(log_ratio) - 1)
