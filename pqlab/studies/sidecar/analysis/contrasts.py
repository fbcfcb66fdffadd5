"""Differences between cells, paired within repetitions so that a slow drift of the machine cancels."""

import pandas as pd

from pqlab.analysis.intervals import Estimate, t_interval
from pqlab.studies.sidecar.analysis.cells import CELL, DEPLOYMENTS


def overheads(trials: pd.DataFrame) -> pd.DataFrame:
    """Subtract from each sidecar cell's median that of each deployment before it in `DEPLOYMENTS`."""
    rows = []
    for labels, cell in trials.groupby(CELL, observed=True, sort=False):
        row = dict(zip(CELL, labels, strict=True))
        same_connection = trials[trials["connection"] == row["connection"]]
        earlier_deployments = DEPLOYMENTS[: DEPLOYMENTS.index(row["deployment"])]
        for baseline in earlier_deployments:
            baseline_cell = same_connection[same_connection["deployment"] == baseline]
            added_ms = _paired_differences(cell, baseline_cell)
            if not added_ms.empty:
                interval = t_interval(added_ms).columns("added_ms")
                rows.append({**row, "over": baseline, "repetitions": len(added_ms), **interval})
    return pd.DataFrame(rows, columns=[*CELL, "over", "repetitions", *Estimate().columns("added_ms")])


def by_ca(trials: pd.DataFrame) -> pd.DataFrame:
    """Make Faval's Table III: each CA of the PQC sidecar, against the first CA with the same other algorithms."""
    keys = ["connection", "kem", "signature"]
    post_quantum = trials[trials["deployment"] == "pqc_sidecar"]
    rows = []
    for labels, alike in post_quantum.groupby(keys, observed=True, sort=False):
        first_ca = alike["ca"].iloc[0]
        baseline = alike[alike["ca"] == first_ca]
        for ca, cell in alike.groupby("ca", observed=True, sort=False):
            added_ms = Estimate() if ca == first_ca else t_interval(_paired_differences(cell, baseline))
            rows.append(
                {
                    **dict(zip(keys, labels, strict=True)),
                    "ca": ca,
                    "against": first_ca,
                    "median_ms": cell["median_ms"].median(),
                    **t_interval(cell["server_proxy_ms"]).columns("server_proxy_ms"),
                    **added_ms.columns("added_ms"),
                }
            )
    estimates = [*Estimate().columns("server_proxy_ms"), *Estimate().columns("added_ms")]
    return pd.DataFrame(rows, columns=[*keys, "ca", "against", "median_ms", *estimates])


def _paired_differences(cell: pd.DataFrame, baseline: pd.DataFrame) -> pd.Series:
    """Subtract the baseline's median from the cell's, in each repetition that has both."""
    medians_ms = cell.set_index("repetition")["median_ms"]
    baseline_ms = baseline.set_index("repetition")["median_ms"]
    return (medians_ms - baseline_ms).dropna()
