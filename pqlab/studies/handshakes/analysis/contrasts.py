"""The ratios of each suite to a baseline."""

from typing import Any

import pandas as pd

from pqlab.analysis import estimates, pairing
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import Pairs
from pqlab.analysis.summary import source_column
from pqlab.tls.analysis.summary import CELL, SUITE, is_of_suite
from pqlab.tls.grid import BASELINES

RATIO_METRICS = ("latency_ms", "handshakes_per_s", "server_cpu_ms_per_conn", "energy_mj_per_conn")

_RATIO_COLUMNS = (
    *CELL,
    "metric",
    *Estimate().columns("ratio"),
    "p_value",
    "p_holm",
    *Estimate().columns("typical_ratio"),
    "typical_p_value",
    "typical_p_holm",
    *Estimate().columns("undisturbed_ratio"),
    "ratio_method",
    "interval_scope",
    "source",
)


def find_baseline(cells: pd.DataFrame, chosen: pairing.Labels | None = None) -> tuple[str, str] | None:
    """Find the suite to divide by: the `chosen` one, or else the first of `BASELINES` that `cells` has."""
    if chosen:
        return chosen["kem"], chosen["signature"]
    suites = set(cells[SUITE].itertuples(index=False, name=None))
    return next((suite for suite in BASELINES if suite in suites), None)


def ratios_to_baseline(trials: pd.DataFrame, baseline: tuple[str, str]) -> pd.DataFrame:
    """Divide each cell's metrics by the baseline's, and make a row for each cell and metric.

    Each trial is paired with the baseline's trial at the same concurrency in the same block. Holm's correction
    covers all the comparisons of one metric.
    """
    is_baseline = is_of_suite(trials, baseline)
    cells = pairing.split_into_cells(trials[~is_baseline], CELL)
    baseline_cells = pairing.split_into_cells(trials[is_baseline], CELL)
    matches = pairing.match_cells(cells, baseline_cells, ["concurrency"])
    metrics = [metric for metric in RATIO_METRICS if metric in trials and trials[metric].notna().any()]
    rows = []
    for metric in metrics:
        for cell, baseline_cell in matches:
            pairs = Pairs.of(cell.rows, baseline_cell.rows, metric)
            source = cell.rows[source_column(metric)].iloc[0]
            rows.append({**cell.labels, "metric": metric, "source": source, **_ratio_columns(pairs)})

    ratios = pd.DataFrame(rows, columns=_RATIO_COLUMNS)
    by_metric = ratios.groupby("metric")
    ratios["p_holm"] = by_metric["p_value"].transform(pairing.holm).astype(float)
    ratios["typical_p_holm"] = by_metric["typical_p_value"].transform(pairing.holm).astype(float)
    if (trials["source"] != "measured").all():  # Printed figures have no intervals.
        ratios = ratios.drop(columns="interval_scope")
    return ratios.assign(baseline=" + ".join(baseline))


def _ratio_columns(pairs: Pairs) -> dict[str, Any]:
    log_ratios = pairs.log_ratios()
    mean = estimates.mean_effect(log_ratios).as_ratio()
    typical = pairs.typical_ratio()
    return {
        **mean.estimate.columns("ratio"),
        "p_value": mean.p_value,
        **typical.estimate.columns("typical_ratio"),
        "typical_p_value": typical.p_value,
        **pairs.undisturbed_ratio().columns("undisturbed_ratio"),
        "ratio_method": estimates.typical_method(log_ratios),
        "interval_scope": estimates.scope(log_ratios.replicate_count),
    }
