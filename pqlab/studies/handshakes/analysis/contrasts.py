"""Ratios: of each suite to the classical baseline, and of one set of results to another."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pqlab.analysis.intervals import paired_ratio, t_interval, unpaired_ratio
from pqlab.analysis.summary import source_column
from pqlab.tls.analysis.summary import CELL, SUITE, is_of_suite

BASELINES = (("P-256", "ECDSA-P-256"), ("X25519", "ECDSA-P-256"))
"""The classical suites that others are divided by, in order of preference."""
RATIO_METRICS = ("latency_ms", "handshakes_per_s", "server_cpu_ms_per_conn", "energy_mj_per_conn")

_RATIO_COLUMNS = (*CELL, "metric", "ratio", "ratio_ci_low", "ratio_ci_high", "p_value", "source")


def find_baseline(cells: pd.DataFrame) -> tuple[str, str] | None:
    """Find the first of `BASELINES` that `cells` has."""
    suites = set(cells[SUITE].itertuples(index=False, name=None))
    return next((suite for suite in BASELINES if suite in suites), None)


def ratios_to_baseline(trials: pd.DataFrame, baseline: tuple[str, str]) -> pd.DataFrame:
    """Divide each cell's metrics by the baseline's, and make a row for each cell and metric.

    Each trial is paired with the baseline's trial at the same concurrency in the same block. Holm's correction
    covers all the comparisons of one metric.
    """
    is_baseline = is_of_suite(trials, baseline)
    pairs = trials[~is_baseline].merge(
        trials[is_baseline], on=["concurrency", "repetition"], suffixes=("", "_baseline")
    )
    metrics = [metric for metric in RATIO_METRICS if metric in trials and trials[metric].notna().any()]
    rows = []
    for metric in metrics:
        for cell, of_cell in pairs.groupby(CELL, observed=True):
            ratio, p_value = paired_ratio(of_cell[metric], of_cell[f"{metric}_baseline"])
            row = dict(zip(CELL, cell, strict=True)) | ratio.columns("ratio")
            source = of_cell[source_column(metric)].iloc[0]
            rows.append(row | {"metric": metric, "p_value": p_value, "source": source})
    ratios = pd.DataFrame(rows, columns=_RATIO_COLUMNS)
    ratios.insert(ratios.columns.get_loc("source"), "p_holm", _holm_p_values(ratios))
    return ratios.assign(baseline=" + ".join(baseline))


def _holm_p_values(ratios: pd.DataFrame) -> pd.Series:
    from statsmodels.stats.multitest import multipletests  # Slow to import, and seldom needed.

    def corrected(p_values: pd.Series) -> Any:
        _, corrected_p_values, *_ = multipletests(p_values, method="holm")
        return corrected_p_values

    tested = ratios.dropna(subset="p_value")
    return tested.groupby("metric")["p_value"].transform(corrected).astype(float)


def side_by_side(a: pd.DataFrame, b: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Make a row for each cell and metric that two tables of trials both have. `ratio` is `a` ÷ `b`."""
    cells_of_b = dict(list(b.groupby(CELL, observed=True)))
    rows = []
    for cell, of_a in a.groupby(CELL, observed=True):
        if cell not in cells_of_b:
            continue
        of_b = cells_of_b[cell]
        for metric in metrics:
            if of_a[metric].notna().any() and of_b[metric].notna().any():
                rows.append(dict(zip(CELL, cell, strict=True)) | _compare_cell(of_a, of_b, metric))
    if not rows:
        return pd.DataFrame(columns=[*CELL, "metric"])
    return pd.DataFrame(rows)


def _compare_cell(of_a: pd.DataFrame, of_b: pd.DataFrame, metric: str) -> dict[str, Any]:
    ratio = unpaired_ratio(of_a[metric], of_b[metric], exact=(_is_exact(of_a), _is_exact(of_b)))
    return {
        "metric": metric,
        **t_interval(of_a[metric]).columns("a"),
        **t_interval(of_b[metric]).columns("b"),
        **ratio.columns("ratio"),
        "a_source": of_a[source_column(metric)].iloc[0],
        "b_source": of_b[source_column(metric)].iloc[0],
    }


def _is_exact(trials: pd.DataFrame) -> bool:
    """Whether figures count as exact. Published and imported ones do, since their uncertainty is unknown."""
    return bool(trials["source"].iloc[0] != "measured")
