"""Ratios: of each suite to the classical baseline, and of one set of results to another."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pqlab.analysis.intervals import paired_ratio, t_interval, unpaired_ratio
from pqlab.analysis.summary import source_column
from pqlab.tls.analysis.summary import CELL, SUITE

BASELINES = (("P-256", "ECDSA-P-256"), ("X25519", "ECDSA-P-256"))
RATIO_METRICS = ("latency_ms", "handshakes_per_s", "server_cpu_ms_per_conn", "energy_mj_per_conn")


def find_baseline(cells: pd.DataFrame) -> tuple[str, str] | None:
    suites = set(cells[SUITE].itertuples(index=False, name=None))
    return next((suite for suite in BASELINES if suite in suites), None)


def ratios_to_baseline(trials: pd.DataFrame, baseline: tuple[str, str]) -> pd.DataFrame:
    """Each trial is paired with the baseline's at the same concurrency in the same block.

    Holm's correction covers all the comparisons of one metric.
    """
    from statsmodels.stats.multitest import multipletests  # Slow to import, and seldom needed.

    is_baseline = (trials["kem"] == baseline[0]) & (trials["signature"] == baseline[1])
    block = ["concurrency", "repetition"]
    paired = trials[~is_baseline].merge(trials[is_baseline], on=block, suffixes=("", "_baseline"))
    rows = []
    for metric in (name for name in RATIO_METRICS if name in trials and trials[name].notna().any()):
        for cell, group in paired.groupby(CELL, observed=True):
            ratio, p_value = paired_ratio(group[metric], group[f"{metric}_baseline"])
            source = group[source_column(metric)].iloc[0]
            row = {"metric": metric, **ratio.columns("ratio"), "p_value": p_value, "source": source}
            rows.append(dict(zip(CELL, cell, strict=True)) | row)
    ratios = pd.DataFrame(
        rows, columns=[*CELL, "metric", "ratio", "ratio_ci_low", "ratio_ci_high", "p_value", "source"]
    )
    tested = ratios.dropna(subset="p_value").groupby("metric")["p_value"]
    p_holm = tested.transform(lambda family: multipletests(family, method="holm")[1])
    ratios.insert(len(ratios.columns) - 1, "p_holm", p_holm.astype(float))
    return ratios.assign(baseline=" + ".join(baseline))


def side_by_side(a: pd.DataFrame, b: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each cell and metric that both have; `ratio` is a ÷ b. The frames hold a row a trial."""
    cells_of_b = dict(list(b.groupby(CELL, observed=True)))
    rows = []
    for cell, of_a in a.groupby(CELL, observed=True):
        of_b = cells_of_b.get(cell, b.iloc[:0])
        for metric in metrics:
            if of_a[metric].isna().all() or of_b[metric].isna().all():
                continue
            row: dict[str, Any] = dict(zip(CELL, cell, strict=True)) | {"metric": metric}
            row |= t_interval(of_a[metric]).columns("a") | t_interval(of_b[metric]).columns("b")
            sources = [side[source_column(metric)].iloc[0] for side in (of_a, of_b)]
            # A published or an imported table has one figure a cell, and no trials.
            exact = (of_a["source"].iloc[0] != "measured", of_b["source"].iloc[0] != "measured")
            row |= unpaired_ratio(of_a[metric], of_b[metric], exact=exact).columns("ratio")
            rows.append(row | {"a_source": sources[0], "b_source": sources[1]})
    return pd.DataFrame(rows, columns=None if rows else [*CELL, "metric"])
