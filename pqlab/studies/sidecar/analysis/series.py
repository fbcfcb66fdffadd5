"""The three series of Faval's Figure 5, and the times for each caller of their Figures 10 to 12."""

import pandas as pd

from pqlab.analysis.estimates import mean_of, scope_of
from pqlab.studies.sidecar.analysis.cells import CELL, TRIAL, in_order
from pqlab.studies.sidecar.analysis.latency import balanced_medians, describe_medians

SERIES = ("request", "proxies", "overall")
"""Our readings of their "SBI Communication", "Container Metrics" and "Overall Statistics"."""
_CALLER_METRICS = ("request_ms", "client_clock_ms", "proxies_clock_ms")


def by_series(trials: pd.DataFrame, all_requests: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell and series, with the median and the quartiles of its trials' values.

    Args:
        trials: The table `trials`.
        all_requests: The timed requests to every function, and not only to the NRF.
    """
    overall_ms = all_requests.groupby("trial")["latency_ms"].median()
    values = trials.assign(
        request=trials["median_ms"],
        proxies=trials["client_clock_ms"] + trials["server_clock_ms"],
        overall=trials["trial"].map(overall_ms),
    )
    rows = []
    for labels, cell in values.groupby(CELL, observed=True, sort=False):
        for series in SERIES:
            row = dict(zip(CELL, labels, strict=True))
            rows.append(row | {"series": series} | describe_medians(cell[series]))
    return pd.DataFrame(rows)


def by_caller(trials: pd.DataFrame, requests: pd.DataFrame, processes: pd.DataFrame) -> pd.DataFrame:
    """Make a row for each cell and caller of the NRF, with its latency and its time in the sidecars.

    Each caller has a sidecar of its own. The NRF's serves them all, so its time is the mean over all callers.
    """
    own_sidecars = processes[processes["part"] == "client_sidecar"].astype({"function": str})
    own_sidecars = own_sidecars.rename(columns={"function": "caller"})
    requests = requests.astype({"caller": str})
    attempted = requests.groupby(["trial", "caller"]).size().reset_index(name="attempted")

    times = balanced_medians(requests).rename(columns={"median_ms": "request_ms"})
    times = times[[*TRIAL, "caller", "request_ms"]].merge(attempted, on=["trial", "caller"])
    times = times.merge(own_sidecars[["trial", "caller", "clock_ms"]], on=["trial", "caller"], how="left")
    times = times.merge(trials[["trial", "server_clock_ms"]], on="trial")
    times["client_clock_ms"] = times["clock_ms"].astype(float) / times["attempted"]
    times["proxies_clock_ms"] = times["client_clock_ms"] + times["server_clock_ms"]

    keys = [*CELL, "caller"]
    rows = []
    for labels, of_caller in times.groupby(keys, observed=True):
        row = dict(zip(keys, labels, strict=True))
        for metric in _CALLER_METRICS:
            row |= mean_of(of_caller, metric).columns(metric)
        rows.append(row | scope_of(of_caller))
    return in_order(pd.DataFrame(rows), keys)
