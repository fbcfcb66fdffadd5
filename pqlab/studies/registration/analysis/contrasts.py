"""Differences between cells, paired within repetitions so that a slow drift of the machine cancels."""

from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope, signed_mean
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import Pairs
from pqlab.studies.registration.analysis.cells import CELL, blank_failing_cells, groups, matching
from pqlab.studies.registration.deployments import DEPLOYMENTS

_COMPARED = ("latency_ms", "n2_transit_ms")
_ADDED_MS = list(Estimate().columns("added_ms"))
_N2_ESTIMATES = ("direct_transit_ms", "sidecar_transit_ms", "added_transit_ms")


def overheads(trials: pd.DataFrame) -> pd.DataFrame:
    """Subtract from each cell's latency that of each earlier deployment, with N2 direct and all else alike."""
    whole = blank_failing_cells(trials, _COMPARED)
    rows = []
    for labels, cell in groups(whole, CELL):
        alike = {name: labels[name] for name in ("connection", "delay_ms", "burst")} | {"n2": "direct"}
        for baseline in DEPLOYMENTS[: DEPLOYMENTS.index(labels["deployment"])]:
            baseline_cell = matching(whole, alike | {"deployment": baseline})
            latencies = Pairs.of(cell, baseline_cell, "latency_ms")
            if len(latencies):
                rows.append(labels | {"over": baseline} | _added_latency(latencies))
    return pd.DataFrame(rows, columns=[*CELL, "over", "repetitions", *_ADDED_MS, "interval_scope"])


def n2_costs(trials: pd.DataFrame) -> pd.DataFrame:
    """Set each cell whose N2 passes sidecars against the same cell with N2 direct."""
    keys = [name for name in CELL if name != "n2"]
    rows = []
    for labels, alike in groups(blank_failing_cells(trials, _COMPARED), keys):
        direct = alike[alike["n2"] == "direct"]
        through_sidecars = alike[alike["n2"] == "sidecar"]
        latencies = Pairs.of(through_sidecars, direct, "latency_ms")
        if not len(latencies):
            continue
        transits = Pairs.of(through_sidecars, direct, "n2_transit_ms")
        rows.append(
            {
                **labels,
                **mean_of(direct, "n2_transit_ms").columns("direct_transit_ms"),
                **mean_of(through_sidecars, "n2_transit_ms").columns("sidecar_transit_ms"),
                **signed_mean(transits.differences()).columns("added_transit_ms"),
                **_added_latency(latencies),
            }
        )
    estimates = [column for name in _N2_ESTIMATES for column in Estimate().columns(name)]
    return pd.DataFrame(rows, columns=[*keys, "repetitions", *estimates, *_ADDED_MS, "interval_scope"])


def _added_latency(latencies: Pairs) -> dict[str, Any]:
    return {
        "repetitions": len(latencies),
        **signed_mean(latencies.differences()).columns("added_ms"),
        "interval_scope": scope(latencies.replicate_count),
    }
