"""Differences between cells, paired within repetitions so that a slow drift of the machine cancels."""

from typing import Any

import pandas as pd

from pqlab.analysis.estimates import count_replicates, mean_of, scope, signed_mean
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import Pairs
from pqlab.studies.sidecar.analysis.cells import CELL, SUITE
from pqlab.studies.sidecar.deployment_names import DEPLOYMENTS, POST_QUANTUM_DEPLOYMENTS

_ADDED_COLUMNS = (*Estimate().columns("added_ms"), "interval_scope")


def overheads(trials: pd.DataFrame) -> pd.DataFrame:
    """Subtract from each sidecar cell's median that of each deployment before it in `DEPLOYMENTS`.

    The wrappers are set against the PQC sidecar that has their own suite.
    """
    rows = []
    for labels, cell in trials.groupby(CELL, observed=True, sort=False):
        row = dict(zip(CELL, labels, strict=True))
        same_connection = trials[trials["connection"] == row["connection"]]
        earlier_deployments = DEPLOYMENTS[: DEPLOYMENTS.index(row["deployment"])]
        for baseline in earlier_deployments:
            baseline_cell = same_connection[same_connection["deployment"] == baseline]
            if baseline in POST_QUANTUM_DEPLOYMENTS:
                suite = [row[column] for column in SUITE]
                has_same_suite = baseline_cell[SUITE].eq(suite).all(axis="columns")
                baseline_cell = baseline_cell[has_same_suite]
            medians = Pairs.of(cell, baseline_cell, "median_ms")
            if len(medians):
                rows.append({**row, "over": baseline, "repetitions": len(medians), **_added(medians)})
    return pd.DataFrame(rows, columns=[*CELL, "over", "repetitions", *_ADDED_COLUMNS])


def by_ca(trials: pd.DataFrame, deployment: str = "pqc_sidecar") -> pd.DataFrame:
    """Make Faval's Table III: each CA of one deployment, against the first CA with the same other algorithms."""
    keys = ["connection", "kem", "signature"]
    post_quantum = trials[trials["deployment"] == deployment]
    rows = []
    for labels, alike in post_quantum.groupby(keys, observed=True, sort=False):
        first_ca = alike["ca"].iloc[0]
        baseline = alike[alike["ca"] == first_ca]
        for ca, cell in alike.groupby("ca", observed=True, sort=False):
            added: dict[str, Any] = {"interval_scope": scope(count_replicates(cell))}
            if ca != first_ca:
                added = added_to_median(cell, baseline)
            rows.append(
                {
                    **dict(zip(keys, labels, strict=True)),
                    "ca": ca,
                    "against": first_ca,
                    "median_ms": cell["median_ms"].median(),
                    **mean_of(cell, "server_proxy_ms").columns("server_proxy_ms"),
                    **mean_of(cell, "server_clock_ms").columns("server_clock_ms"),
                    **added,
                }
            )
    estimates = [
        *Estimate().columns("server_proxy_ms"),
        *_ADDED_COLUMNS,
        *Estimate().columns("server_clock_ms"),
    ]
    return pd.DataFrame(rows, columns=[*keys, "ca", "against", "median_ms", *estimates])


def added_to_median(cell: pd.DataFrame, baseline: pd.DataFrame) -> dict[str, Any]:
    """Estimate `added_ms` between the trials of any two cells, even with unlike connections."""
    return _added(Pairs.of(cell, baseline, "median_ms"))


def without_failing_cells(trials: pd.DataFrame) -> pd.DataFrame:
    """Drop every trial of a cell in which a request failed, since the other requests' latency is biased."""
    failed = trials["attempted"] - trials["completed"]
    failed_in_cell = failed.groupby([trials[name] for name in CELL], observed=True).transform("sum")
    return trials[failed_in_cell == 0]


def _added(medians: Pairs) -> dict[str, Any]:
    added_ms = signed_mean(medians.differences())
    return {**added_ms.columns("added_ms"), "interval_scope": scope(medians.replicate_count)}
