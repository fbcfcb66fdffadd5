"""The latency of requests: by trial, by cell, by operation and by pair of functions."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.analysis.intervals import present
from pqlab.analysis.summary import design_columns
from pqlab.studies.sidecar.analysis.cells import CELL, TRIAL, in_order
from pqlab.studies.sidecar.analysis.processes import sum_by_trial

_COUNTS = ("attempted", "completed", "reconnected")
_AVERAGED = (
    "p95_ms",
    "amf_nrf_ms",
    "client_proxy_ms",
    "server_proxy_ms",
    "handshakes_per_request",
    "tls_bytes_per_request",
    "client_clock_ms",
    "server_clock_ms",
    "cryptography_ms",
    "wrapper_calls_ms",
    "proxying_ms",
    "wrapper_calls_per_request",
)


def describe_medians(medians_ms: ArrayLike) -> dict[str, float]:
    """Give the median and the spread of the repetitions' medians."""
    values = present(medians_ms)
    median = math.nan
    q1 = math.nan
    q3 = math.nan
    cv_percent = math.nan
    if len(values) == 1:
        median = values[0]
    elif len(values) > 1:
        q1, median, q3 = np.percentile(values, [25, 50, 75])
        cv_percent = 100 * values.std(ddof=1) / values.mean()
    return {
        "repetitions": len(values),
        "median_ms": median,
        "q1_ms": q1,
        "q3_ms": q3,
        "iqr_ms": q3 - q1,
        "cv_percent": cv_percent,
    }


def trial_rows(requests: pd.DataFrame, processes: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each trial. A failed request has no latency, and counts only as attempted."""
    planned_connects = np.where(requests["connection"] == "fresh", 1, 0)
    reconnected = requests["connects"] != planned_connects
    by_trial = requests.assign(reconnected=reconnected).groupby(TRIAL, observed=True)
    trials = by_trial["latency_ms"].agg(
        attempted="size", completed="count", median_ms="median", mean_ms="mean"
    )
    trials["p95_ms"] = by_trial["latency_ms"].quantile(0.95)
    trials["reconnected"] = by_trial["reconnected"].sum()
    trials = trials.reset_index()

    from_amf = balanced_medians(requests[requests["caller"] == "amf"])
    trials["amf_nrf_ms"] = trials["trial"].map(from_amf.set_index("trial")["median_ms"])

    def per_request(part: str, column: str) -> pd.Series:
        totals = trials["trial"].map(sum_by_trial(processes, part, column))
        return totals.astype(float) / trials["attempted"]

    trials["client_proxy_ms"] = per_request("client_sidecar", "processing_ms")
    trials["server_proxy_ms"] = per_request("server_sidecar", "processing_ms")
    trials["handshakes_per_request"] = per_request("server_sidecar", "handshakes")
    trials["tls_bytes_per_request"] = per_request("server_sidecar", "tls_bytes")

    def of_both_sidecars(column: str) -> pd.Series:
        return per_request("client_sidecar", column) + per_request("server_sidecar", column)

    trials["client_clock_ms"] = per_request("client_sidecar", "clock_ms")
    trials["server_clock_ms"] = per_request("server_sidecar", "clock_ms")
    trials["cryptography_ms"] = of_both_sidecars("cryptography_ms")
    trials["wrapper_calls_ms"] = of_both_sidecars("wrapper_calls_ms")
    public_key_ms = trials["cryptography_ms"] + trials["wrapper_calls_ms"]
    trials["proxying_ms"] = of_both_sidecars("clock_ms") - public_key_ms
    trials["wrapper_calls_per_request"] = of_both_sidecars("wrapper_calls")
    return in_order(trials, TRIAL)


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell, with the means of its repetitions and their intervals."""
    rows = []
    for labels, cell in trials.groupby(CELL, observed=True):
        row = dict(zip(CELL, labels, strict=True)) | _describe_cell(cell)
        for count in _COUNTS:
            row[count] = cell[count].sum()
        for metric in _AVERAGED:
            row |= mean_of(cell, metric).columns(metric)
        rows.append(row | design_columns(cell))
    return in_order(pd.DataFrame(rows), CELL)


def by_operation(requests: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell and operation."""
    medians = requests.groupby([*TRIAL, "operation"], observed=True)["latency_ms"].median()
    return _over_repetitions(medians.reset_index(name="median_ms"), [*CELL, "operation"])


def by_pair(requests: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell, caller and callee."""
    return _over_repetitions(balanced_medians(requests), [*CELL, "caller", "callee"])


def balanced_medians(requests: pd.DataFrame) -> pd.DataFrame:
    """For each trial and pair, give the mean of its operations' medians as `median_ms`.

    A pair has a few requests of each operation, and one median over them all would jump with the mix.
    """
    pair = [*TRIAL, "caller", "callee"]
    medians = requests.groupby([*pair, "operation"], observed=True)["latency_ms"].median()
    medians_by_pair = medians.groupby(pair, observed=True)

    # With few requests a caller may have missed an operation, and its mean would not compare with the others'.
    timed_operations = medians_by_pair.count()
    callees = timed_operations.index.get_level_values("callee")
    operations_of_callee = requests.groupby("callee", observed=True)["operation"].nunique()
    has_all_operations = timed_operations == operations_of_callee.reindex(callees).to_numpy()
    return medians_by_pair.mean().where(has_all_operations).reset_index(name="median_ms")


def _over_repetitions(medians: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    rows = []
    for labels, group in medians.groupby(keys, observed=True):
        rows.append(dict(zip(keys, labels, strict=True)) | _describe_cell(group) | scope_of(group))
    columns = [*keys, *_describe_cell(medians.iloc[:0]), "interval_scope"]
    return in_order(pd.DataFrame(rows, columns=columns), keys)


def _describe_cell(medians: pd.DataFrame) -> dict[str, float]:
    """Describe one cell's medians. Only their mean has an interval."""
    mean = mean_of(medians, "median_ms")
    return describe_medians(medians["median_ms"]) | mean.columns("mean_of_medians_ms")
