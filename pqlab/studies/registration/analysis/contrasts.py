"""Differences between cells, paired within repetitions so that a slow drift of the machine cancels."""

from typing import Any

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope, signed_mean
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import Pairs
from pqlab.studies.registration.analysis.cells import CELL, groups, matching
from pqlab.studies.registration.deployments import DEPLOYMENTS

_ADDED_MS = list(Estimate().columns("added_ms"))
_N2_ESTIMATES = ("direct_transit_ms", "sidecar_transit_ms", "added_transit_ms")


def overheads(trials: pd.DataFrame) -> pd.DataFrame:
    """Subtract from each cell's latency that of each earlier deployment, with N2 direct and all else alike."""
    whole = _without_failures(trials)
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
    for labels, alike in groups(_without_failures(trials), keys):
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


def _without_failures(trials: pd.DataFrame) -> pd.DataFrame:
    """Blank the times of a trial in which a UE failed. They are the lucky UEs', and compare with nothing."""
    is_whole = trials["completed"] == trials["attempted"]
    return trials.assign(
        latency_ms=trials["latency_ms"].where(is_whole), n2_transit_ms=trials["n2_transit_ms"].where(is_whole)
    )


def _added_latency(latencies: Pairs) -> dict[str, Any]:
    return {
        "repetitions": len(latencies),
        **signed_mean(latencies.differences()).columns("added_ms"),
        "interval_scope": scope(latencies.replicate_count),
    }
