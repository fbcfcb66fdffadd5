"""The numbers that decide Faval et al.'s claims. Each is taken for their suite only."""

import math
from itertools import permutations

import pandas as pd

from pqlab.studies.sidecar.analysis import CELL, PAPERS_SUITE, describe_medians
from pqlab.study import claim

_CELL = [*CELL, "source"]
_FEWEST_FOR_SPREAD = 5


@claim(
    "The PQC sidecar adds 48–49 ms to a request, over classical TLS",
    paper="faval2026",
    metric="median_ms",
    at_least=47.5,
    at_most=49.5,
    remark="Faval et al.'s 48–49 ms agrees with their AMF-to-NRF breakdown, not with their headline medians; and it measures their REST wrappers, which our sidecar replaces by TLS.",
    cell=_CELL,
)
def sidecar_overhead(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The PQC less TLS sidecar, pooled (ms)."""
    return _added_when_pooled(cells, metric)


@claim(
    "It adds 48–49 ms between the AMF and the NRF",
    paper="faval2026",
    metric="amf_nrf_ms",
    at_least=47.5,
    at_most=49.5,
    cell=_CELL,
)
def sidecar_overhead_amf_nrf(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The PQC less TLS sidecar, pooled (ms)."""
    return _added_when_pooled(cells, metric)


@claim(
    "That overhead is mostly ML-KEM and ML-DSA, so a handshake costs at least half of it",
    paper="faval2026",
    metric="median_ms",
    at_least=24,
    cell=_CELL,
)
def sidecar_overhead_is_cryptography(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The PQC less TLS sidecar, fresh (ms)."""
    return _added_when_fresh(cells, metric)


@claim(
    "A classical sidecar is faster than native HTTPS",
    paper="faval2026",
    metric="median_ms",
    scale="ratio",
    at_most=1,
    cell=_CELL,
)
def tls_sidecar_beats_native(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The latency ratio, pooled."""
    return _tls_sidecar_over_native(cells, metric)


@claim(
    "The PQC sidecar's medians have an IQR of at most 0.2 ms",
    paper="faval2026",
    metric="median_ms",
    scale="observed",
    at_most=0.2,
    cell=_CELL,
)
def sidecar_iqr(trials: pd.DataFrame, metric: str) -> float | pd.Series:
    """The IQR over 5 or more repetitions, pooled (ms)."""
    return _iqr_of_medians(trials, metric)


@claim(
    "They vary by less than 0.4%",
    paper="faval2026",
    metric="median_ms",
    scale="observed",
    at_most=0.4,
    cell=_CELL,
)
def sidecar_cv(trials: pd.DataFrame, metric: str) -> float | pd.Series:
    """The CV over 5 or more repetitions, pooled (%)."""
    return _cv_of_medians(trials, metric)


@claim(
    "A stronger CA costs the server's proxy more time",
    paper="faval2026",
    metric="server_proxy_ms",
    at_least=0,
    remark="The claims on the CA, the two proxies, the pairs and the timers are judged on fresh connections, since a pooled request checks no certificate.",
    cell=_CELL,
)
def ca_level_costs_time(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The ML-DSA-87 less ML-DSA-44 (ms)."""
    return _highest_ca_less_lowest(cells, metric)


@claim(
    "The two PQC proxies take about the same time",
    paper="faval2026",
    metric="server_proxy_ms",
    scale="ratio",
    at_least=0.8,
    at_most=1.25,
    cell=_CELL,
)
def proxies_are_symmetric(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The server over client."""
    return _server_over_client_proxy(cells, metric)


@claim(
    "Latency hardly depends on the pair of functions",
    paper="faval2026",
    metric="median_ms",
    scale="ratio",
    at_most=1.1,
    cell=_CELL,
)
def pairs_are_alike(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The slowest over fastest pair (in a run, of those with the NRF)."""
    return _slowest_over_fastest_pair(cells, metric)


@claim(
    "A request stays well within the control plane's timers, which run for seconds",
    paper="faval2026",
    metric="median_ms",
    at_most=200,
    cell=_CELL,
)
def within_nas_timers(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The latency (ms)."""
    return _cryptography_time(cells, metric)


def _added_when_pooled(cells: pd.DataFrame, metric: str) -> float:
    return _added(cells[cells["connection"] == "pooled"], metric)


def _added_when_fresh(cells: pd.DataFrame, metric: str) -> float:
    return _added(cells[cells["connection"] == "fresh"], metric)


def _tls_sidecar_over_native(cells: pd.DataFrame, metric: str) -> float:
    pooled = cells[cells["connection"] == "pooled"]
    return _of(pooled, "tls_sidecar", metric) / _of(pooled, "native", metric)


def _iqr_of_medians(trials: pd.DataFrame, metric: str) -> float:
    return _spread(trials, metric, "iqr_ms")


def _cv_of_medians(trials: pd.DataFrame, metric: str) -> float:
    return _spread(trials, metric, "cv_percent")


def _highest_ca_less_lowest(cells: pd.DataFrame, metric: str) -> float:
    highest, lowest = (
        _pqc(_with_cryptography(cells), ca)[metric].mean() for ca in ("ML-DSA-87", "ML-DSA-44")
    )
    return float(highest - lowest)


def _server_over_client_proxy(cells: pd.DataFrame, metric: str) -> float:
    cell = _pqc(_with_cryptography(cells))
    return float(cell[metric].mean() / cell["client_proxy_ms"].mean())


def _slowest_over_fastest_pair(cells: pd.DataFrame, metric: str) -> pd.Series:
    pairs = _pqc(_with_cryptography(cells)).filter(like="pair_").mean().dropna()
    return pd.Series({f"{a}/{b}": pairs[a] / pairs[b] for a, b in permutations(pairs.index, 2)}, dtype=float)


def _cryptography_time(cells: pd.DataFrame, metric: str) -> float:
    return float(_pqc(_with_cryptography(cells))[metric].mean())


def _pqc(cells: pd.DataFrame, ca: str = PAPERS_SUITE["ca"]) -> pd.DataFrame:
    wanted = PAPERS_SUITE | {"deployment": "pqc_sidecar", "ca": ca}
    return cells[(cells[list(wanted)] == pd.Series(wanted)).all(axis="columns")]


def _with_cryptography(cells: pd.DataFrame) -> pd.DataFrame:
    """The paper's proxies do public-key work for every request, as ours do only on fresh connections."""
    return cells[(cells["source"] == "published") | (cells["connection"] == "fresh")]


def _of(cells: pd.DataFrame, deployment: str, metric: str) -> float:
    return float(cells[cells["deployment"] == deployment][metric].mean())


def _added(cells: pd.DataFrame, metric: str) -> float:
    return float(_pqc(cells)[metric].mean()) - _of(cells, "tls_sidecar", metric)


def _spread(trials: pd.DataFrame, metric: str, name: str) -> float:
    cell = _pqc(trials[trials["connection"] == "pooled"])
    if name in cell:  # The paper gives it ready-made.
        return float(cell[name].mean())
    return describe_medians(cell[metric])[name] if cell[metric].count() >= _FEWEST_FOR_SPREAD else math.nan
