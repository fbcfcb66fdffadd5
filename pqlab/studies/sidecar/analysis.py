"""The sidecar study's statistics. As in Faval et al., each repetition gives one median, and those are the sample."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pqlab.analysis.intervals import present, t_interval

VARIANT = ["deployment", "kem", "signature", "ca"]
CELL = [*VARIANT, "connection"]
TRIAL = [*CELL, "repetition", "trial"]
DEPLOYMENTS = ("native", "tls_sidecar", "pqc_sidecar")
CONNECTIONS = ("pooled", "fresh")
OPERATIONS = ("register", "discover", "heartbeat")
PARTS = ("client_sidecar", "server_sidecar", "nrf", "mongodb", "driver")
PAPERS_SUITE = {"kem": "ML-KEM-768", "signature": "ML-DSA-65", "ca": "ML-DSA-65"}
PROXY_METRICS = ("client_proxy_ms", "server_proxy_ms", "handshakes_per_request", "tls_bytes_per_request")

_WIDEST_MARGIN = 0.1
_MOST_RECONNECTED = 0.02
_ORDERS = {"deployment": DEPLOYMENTS, "connection": CONNECTIONS, "operation": OPERATIONS, "part": PARTS}


def in_order(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    def rank(column: pd.Series) -> pd.Series:
        return column.map(_ORDERS[column.name].index) if column.name in _ORDERS else column

    texts = {key: str for key in keys if not pd.api.types.is_numeric_dtype(table[key])}
    return table.astype(texts).sort_values(list(keys), key=rank, ignore_index=True)


def describe_medians(medians_ms: ArrayLike) -> dict[str, float]:
    """The t interval is that of the medians' mean, which therefore has a column of its own."""
    values = present(medians_ms)
    q1, median, q3 = np.percentile(values, [25, 50, 75]) if len(values) else [math.nan] * 3
    has_spread = len(values) > 1
    return {
        "repetitions": len(values),
        "median_ms": median,
        "q1_ms": q1 if has_spread else math.nan,
        "q3_ms": q3 if has_spread else math.nan,
        "iqr_ms": q3 - q1 if has_spread else math.nan,
        "cv_percent": 100 * values.std(ddof=1) / values.mean() if has_spread else math.nan,
        **t_interval(values).columns("mean_of_medians_ms"),
    }


def trial_rows(requests: pd.DataFrame, processes: pd.DataFrame) -> pd.DataFrame:
    """A row a trial. A failed request has no latency, and counts only as attempted."""
    latencies = requests.groupby(TRIAL, observed=True)["latency_ms"]
    trials = latencies.agg(attempted="size", completed="count", median_ms="median", mean_ms="mean")
    is_unplanned = requests["connects"] != (requests["connection"] == "fresh").astype(int)
    reconnected = is_unplanned.groupby([requests[key] for key in TRIAL], observed=True).sum()
    trials = trials.assign(p95_ms=latencies.quantile(0.95), reconnected=reconnected).reset_index()
    from_amf = balanced_medians(requests[requests["caller"] == "amf"]).set_index("trial")["median_ms"]
    used = _on_the_path(processes)

    def per_request(part: str, column: str) -> pd.Series:
        sums = used[used["part"] == part].groupby("trial")[column].sum(min_count=1)
        return trials["trial"].map(sums).astype(float) / trials["attempted"]

    return in_order(
        trials.assign(
            amf_nrf_ms=trials["trial"].map(from_amf),
            client_proxy_ms=per_request("client_sidecar", "processing_ms"),
            server_proxy_ms=per_request("server_sidecar", "processing_ms"),
            handshakes_per_request=per_request("server_sidecar", "handshakes"),
            tls_bytes_per_request=per_request("server_sidecar", "tls_bytes"),
        ),
        TRIAL,
    )


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, cell in trials.groupby(CELL, observed=True):
        row = dict(zip(CELL, key, strict=True)) | describe_medians(cell["median_ms"])
        row |= {count: cell[count].sum() for count in ("attempted", "completed", "reconnected")}
        for metric in ("p95_ms", "amf_nrf_ms", *PROXY_METRICS):
            row |= t_interval(cell[metric]).columns(metric)
        rows.append(row)
    return in_order(pd.DataFrame(rows), CELL)


def by_operation(requests: pd.DataFrame) -> pd.DataFrame:
    medians = requests.groupby([*TRIAL, "operation"], observed=True)["latency_ms"].median()
    return _over_repetitions(medians.rename("median_ms").reset_index(), [*CELL, "operation"])


def balanced_medians(exchanges: pd.DataFrame) -> pd.DataFrame:
    """For each trial and pair, the mean of its operations' medians.

    A pair has a few requests of each operation, and one median over them all would jump with the mix.
    """
    pair = [*TRIAL, "caller", "callee"]
    medians = exchanges.groupby([*pair, "operation"], observed=True)["latency_ms"].median()
    by_pair = medians.groupby(pair, observed=True)
    # With few requests a caller may have missed an operation, and its mean would not compare with the others'.
    operations = by_pair.count()
    offered = exchanges.groupby("callee", observed=True)["operation"].nunique()
    is_whole = operations == offered.reindex(operations.index.get_level_values("callee")).to_numpy()
    return by_pair.mean().where(is_whole).rename("median_ms").reset_index()


def by_pair(exchanges: pd.DataFrame) -> pd.DataFrame:
    return _over_repetitions(balanced_medians(exchanges), [*CELL, "caller", "callee"])


def overheads(trials: pd.DataFrame) -> pd.DataFrame:
    """Each sidecar cell's median less that of a classical deployment, paired within repetitions."""
    rows = []
    for key, cell in trials.groupby(CELL, observed=True, sort=False):
        labels = dict(zip(CELL, key, strict=True))
        alike = trials[trials["connection"] == labels["connection"]]
        for baseline in DEPLOYMENTS[: DEPLOYMENTS.index(labels["deployment"])]:
            base = _by_repetition(alike[alike["deployment"] == baseline], "median_ms")
            if len(added := (_by_repetition(cell, "median_ms") - base).dropna()):
                rows.append(
                    labels | {"over": baseline, "repetitions": len(added)} | _columns(added, "added_ms")
                )
    return pd.DataFrame(rows, columns=[*CELL, "over", "repetitions", *_columns([], "added_ms")])


def ca_levels(trials: pd.DataFrame) -> pd.DataFrame:
    """Faval's Table III: each CA against the suite's first, paired within repetitions."""
    rows, keys = [], ["connection", "kem", "signature"]
    for key, suite in trials[trials["deployment"] == "pqc_sidecar"].groupby(keys, observed=True, sort=False):
        first = suite["ca"].iloc[0]
        for ca, cell in suite.groupby("ca", observed=True, sort=False):
            added = _by_repetition(cell, "median_ms") - _by_repetition(
                suite[suite["ca"] == first], "median_ms"
            )
            row = dict(zip(keys, key, strict=True)) | {"ca": ca, "against": first}
            row |= {"median_ms": cell["median_ms"].median()} | _columns(
                cell["server_proxy_ms"], "server_proxy_ms"
            )
            rows.append(row | _columns([] if ca == first else added, "added_ms"))
    metrics = [*_columns([], "server_proxy_ms"), *_columns([], "added_ms")]
    return pd.DataFrame(rows, columns=[*keys, "ca", "against", "median_ms", *metrics])


def resources(processes: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """CPU time is that of all a part's processes, and memory that of one. `trials` needs `window_ms`."""
    used = _on_the_path(processes).groupby(["trial", "part"], observed=True)
    parts = used.agg(processes=("cpu_ms", "size"), cpu_ms=("cpu_ms", "sum"), kb=("peak_memory_kb", "mean"))
    parts = parts.reset_index().merge(trials, on="trial")
    metrics = {
        "cpu_ms_per_request": parts["cpu_ms"] / parts["attempted"],
        "cpu_percent": 100 * parts["cpu_ms"] / parts["window_ms"],
        "peak_memory_mb": parts["kb"] * 1024 / 1e6,
    }
    rows = []
    for key, part in parts.assign(**metrics).groupby([*CELL, "part"], observed=True):
        row = dict(zip([*CELL, "part"], key, strict=True)) | {"processes": part["processes"].max()}
        rows.append(
            row | {name: it for metric in metrics for name, it in _columns(part[metric], metric).items()}
        )
    columns = [*CELL, "part", "processes", *(name for metric in metrics for name in _columns([], metric))]
    return in_order(pd.DataFrame(rows, columns=columns), [*CELL, "part"])


def main_variants(summary: pd.DataFrame) -> pd.DataFrame:
    """One variant of each deployment: the paper's suite, or else the one that has most of it."""
    variants = summary[VARIANT].drop_duplicates()
    likeness = sum((variants[key] == name).astype(int) for key, name in PAPERS_SUITE.items())
    best = variants.assign(likeness=likeness).groupby("deployment", sort=False)["likeness"].idxmax()
    return variants.loc[best].reset_index(drop=True)


def warnings(summary: pd.DataFrame, queries: pd.DataFrame) -> list[str]:
    found = []
    if failed := int(
        (summary["attempted"] - summary["completed"]).sum() + queries["latency_ms"].isna().sum()
    ):
        found.append(
            f"{failed:,} of the requests failed, and only the others have a latency. "
            "The tables `requests` and `queries` give each one's outcome."
        )
    if (shares := summary["reconnected"] / summary["attempted"]).max() > _MOST_RECONNECTED:
        found.append(
            f"up to {shares.max():.0%} of a cell's requests had to connect again, because the connection had "
            "been closed, and their latency includes that. Check the core's idle timeout and the hosts' load."
        )
    margins = summary["mean_of_medians_ms_ci_high"] / summary["mean_of_medians_ms"] - 1
    if (summary["repetitions"] < 2).any():
        found.append("a cell with one repetition has no interval, IQR or CV. Raise `repetitions`.")
    elif wide := int((margins > _WIDEST_MARGIN).sum()):
        found.append(
            f"in {wide} of {len(summary)} cells the latency's interval is wider than ±{_WIDEST_MARGIN:.0%}. "
            "Raise `repetitions`, and keep the hosts otherwise idle."
        )
    return found


def _on_the_path(processes: pd.DataFrame) -> pd.DataFrame:
    """The processes that the timed requests pass through, each under one of `PARTS`."""
    part, function = processes["part"].astype(str), processes["function"].astype(str)
    named = processes.assign(part=part.where(part != "core", function))
    return named[named["part"].isin(PARTS) & ((part != "server_sidecar") | (function == "nrf"))]


def _over_repetitions(medians: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    rows = [
        dict(zip(keys, key, strict=True)) | describe_medians(group["median_ms"])
        for key, group in medians.groupby(keys, observed=True)
    ]
    return in_order(pd.DataFrame(rows, columns=[*keys, *describe_medians([])]), keys)


def _by_repetition(cell: pd.DataFrame, metric: str) -> pd.Series:
    return cell.set_index("repetition")[metric]


def _columns(values: ArrayLike, name: str) -> dict[str, float]:
    return t_interval(values).columns(name)
