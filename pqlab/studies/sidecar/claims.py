"""Faval et al.'s testable claims, in our own words. Each is judged on their suite only.

A cell's latency here is the mean of its repetitions' medians. The primary claims are those of the paper's abstract.

The paper says that its connections are pooled, and yet charges every request with public-key work. In TLS only a
fresh connection has any. So a run's `pqc_wrappers` on fresh connections stands for their PQC proxy, and its pooled
`tls_sidecar` for their TLS proxy. Of the possible readings, that gives their overhead its best chance.
A run without that cell gives the numbers of `pqc_sidecar`, which replicate nothing.
"""

import math
from itertools import permutations

import pandas as pd

from pqlab.studies.sidecar.analysis.cells import CELL, PAPERS_SUITE, papers_wrappers, with_papers_suite
from pqlab.studies.sidecar.analysis.latency import describe_medians
from pqlab.studies.sidecar.published import OVERHEAD_HIGH_MS, OVERHEAD_LOW_MS
from pqlab.studies.sidecar.run import WRAPPERS
from pqlab.study import Needs, claim

_CELL = [*CELL, "source"]
"""With `source`, the cells tell a claim whether they are a paper's or a run's."""
_FEWEST_FOR_SPREAD = 5

# The paper measured "without hardware acceleration" (Section VI-B).
_THEIR_PROXIES = Needs(implementation=WRAPPERS, portable=True)
_THE_WRAPPERS_THEMSELVES = Needs(implementation=WRAPPERS, portable=True, essential="implementation")


@claim(
    "The PQC sidecar adds 48–49 ms to a request, over classical TLS",
    paper="faval2026",
    metric="median_ms",
    at_least=OVERHEAD_LOW_MS,
    at_most=OVERHEAD_HIGH_MS,
    section="VII",
    threshold_from="paper",
    needs=_THE_WRAPPERS_THEMSELVES,
    primary=True,
    remark=(
        "Faval et al.'s 48–49 ms agrees with their AMF-to-NRF breakdown, not with their headline medians. "
        "They call their connections pooled, yet charge every request with public-key work. So a run sets its "
        "wrappers, with a handshake for each request, against its pooled TLS sidecar. Without wrappers it gives "
        "the pooled difference, which replicates nothing."
    ),
    cell=_CELL,
)
def sidecar_overhead(cells: pd.DataFrame, metric: str) -> float:
    """PQC less pooled TLS sidecar (ms)."""
    return _added_to_pooled_tls(_pqc_proxy(cells, otherwise="pooled"), cells, metric)


@claim(
    "It adds 48–49 ms between the AMF and the NRF",
    paper="faval2026",
    metric="amf_nrf_ms",
    at_least=OVERHEAD_LOW_MS,
    at_most=OVERHEAD_HIGH_MS,
    cell=_CELL,
    section="VII",
    threshold_from="paper",
    needs=_THE_WRAPPERS_THEMSELVES,
)
def sidecar_overhead_amf_nrf(cells: pd.DataFrame, metric: str) -> float:
    """PQC less pooled TLS sidecar (ms)."""
    return _added_to_pooled_tls(_pqc_proxy(cells, otherwise="pooled"), cells, metric)


@claim(
    "That overhead is mostly ML-KEM and ML-DSA",
    paper="faval2026",
    metric="median_ms",
    scale="ratio",
    at_least=50,
    section="VII",
    needs=_THE_WRAPPERS_THEMSELVES,
    remark=(
        "Cryptography's share is at most the time that the two proxies add, which includes their calls to the "
        "wrappers. We take that from Faval et al.'s Figure 13. Their Figure 10 estimates a far longer time, "
        "which no figure divides between the wrappers and the algorithms. A run with wrappers times the "
        "algorithms themselves."
    ),
    cell=_CELL,
)
def sidecar_overhead_is_cryptography(cells: pd.DataFrame, metric: str) -> float:
    """Cryptography's share (%) of the added time; without wrappers, the two proxies' share."""
    post_quantum = _pqc_proxy(cells, otherwise="fresh")
    if _is_wrapped(post_quantum):
        parts = ["cryptography_ms"]
        whole = "mean_ms"  # The part is a mean too.
    else:
        parts = ["client_proxy_ms", "server_proxy_ms"]
        whole = metric
    classical = cells[(cells["deployment"] == "tls_sidecar") & (cells["connection"] == "pooled")]
    columns = [whole, *parts]
    added_ms = post_quantum[columns].mean() - classical[columns].mean()
    return float(100 * added_ms[parts].sum(skipna=False) / added_ms[whole])


@claim(
    "A classical sidecar is faster than native HTTPS",
    paper="faval2026",
    metric="median_ms",
    scale="ratio",
    at_most=1,
    cell=_CELL,
    section="VII",
    threshold_from="paper",
    remark=(
        "Faval et al. measured without hardware acceleration, which we take to mean portable code; they do not "
        "say how they built liboqs. Only the comparison with native HTTPS needs the best code, since pqlab cannot "
        "make the core's own TLS portable."
    ),
)
def tls_sidecar_beats_native(cells: pd.DataFrame, metric: str) -> float:
    """The latency ratio, pooled."""
    pooled = cells[cells["connection"] == "pooled"]
    return _mean_of(pooled, "tls_sidecar", metric) / _mean_of(pooled, "native", metric)


@claim(
    "The PQC sidecar's medians have an IQR of at most 0.2 ms",
    paper="faval2026",
    metric="median_ms",
    scale="observed",
    at_most=0.2,
    cell=_CELL,
    section="VII",
    threshold_from="paper",
    needs=_THEIR_PROXIES,
    primary=True,
    checkable=False,
)
def sidecar_iqr(trials: pd.DataFrame, metric: str) -> float:
    """The IQR over 5 or more repetitions (ms)."""
    return _spread(trials, metric, "iqr_ms")


@claim(
    "They vary by less than 0.4%",
    paper="faval2026",
    metric="median_ms",
    scale="observed",
    at_most=0.4,
    cell=_CELL,
    section="VII",
    threshold_from="paper",
    needs=_THEIR_PROXIES,
    primary=True,
    checkable=False,
)
def sidecar_cv(trials: pd.DataFrame, metric: str) -> float:
    """The CV over 5 or more repetitions (%)."""
    return _spread(trials, metric, "cv_percent")


@claim(
    "A stronger CA costs the server's proxy more time",
    paper="faval2026",
    metric="server_proxy_ms",
    at_least=0,
    section="VII",
    threshold_from="paper",
    needs=Needs(algorithms=["ML-DSA-44", "ML-DSA-87"], portable=True),
    primary=True,
    remark=(
        "The claims on the CA, the two proxies, the pairs and the timers are judged on fresh connections, "
        "since a pooled request checks no certificate. The CA's is judged on the wrappers, by the clock, if they "
        "ran under both CAs, and otherwise on the PQC sidecar's CPU time."
    ),
    cell=_CELL,
)
def ca_level_costs_time(cells: pd.DataFrame, metric: str) -> float:
    """ML-DSA-87 less ML-DSA-44 (ms)."""
    strongest = papers_wrappers(cells, ca="ML-DSA-87")
    weakest = papers_wrappers(cells, ca="ML-DSA-44")
    if not strongest.empty and not weakest.empty:
        return float(strongest["server_clock_ms"].mean() - weakest["server_clock_ms"].mean())
    strongest = _papers_sidecar(cells, "fresh", ca="ML-DSA-87")
    weakest = _papers_sidecar(cells, "fresh", ca="ML-DSA-44")
    return float(strongest[metric].mean() - weakest[metric].mean())


@claim(
    "The two PQC proxies take about the same time",
    paper="faval2026",
    metric="server_proxy_ms",
    scale="ratio",
    at_least=0.8,
    at_most=1.25,
    section="VII",
    needs=_THEIR_PROXIES,
    remark="The paper gives each proxy's time by the clock. So does a run with wrappers, and any other its CPU time.",
    cell=_CELL,
)
def proxies_are_symmetric(cells: pd.DataFrame, metric: str) -> float:
    """The server over client."""
    cell = _pqc_proxy(cells, otherwise="fresh")
    if _is_wrapped(cell):
        return float(cell["server_clock_ms"].mean() / cell["client_clock_ms"].mean())
    return float(cell[metric].mean() / cell["client_proxy_ms"].mean())


@claim(
    "Latency hardly depends on the pair of functions",
    paper="faval2026",
    metric="median_ms",
    scale="ratio",
    at_most=1.1,
    cell=_CELL,
    section="VII",
    needs=_THEIR_PROXIES,
)
def pairs_are_alike(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The slowest over fastest pair (in a run, of those with the NRF)."""
    cell = _pqc_proxy(cells, otherwise="fresh")
    latencies_ms = cell.filter(like="pair_").mean().dropna()
    # The largest ratio decides. All are returned, since a jackknife of the largest alone would be wrong.
    ratios = {}
    for one, other in permutations(latencies_ms.index, 2):
        ratios[f"{one}/{other}"] = latencies_ms[one] / latencies_ms[other]
    return pd.Series(ratios, dtype=float)


@claim(
    "A request stays well within the control plane's timers, which run for seconds",
    paper="faval2026",
    metric="median_ms",
    scale="ratio",
    at_most=200,
    cell=_CELL,
    section="VII",
    needs=_THEIR_PROXIES,
)
def within_nas_timers(cells: pd.DataFrame, metric: str) -> float:
    """The latency (ms)."""
    return float(_pqc_proxy(cells, otherwise="fresh")[metric].mean())


def _pqc_proxy(cells: pd.DataFrame, otherwise: str) -> pd.DataFrame:
    """Keep the cell that stands for the paper's PQC proxy: the wrappers, or else the PQC sidecar.

    Args:
        cells: A run's rows, or the paper's.
        otherwise: The PQC sidecar's kind of connection.
    """
    wrappers = papers_wrappers(cells)
    return _papers_sidecar(cells, otherwise) if wrappers.empty else wrappers


def _is_wrapped(cell: pd.DataFrame) -> bool:
    return bool((cell["deployment"] == "pqc_wrappers").any())


def _papers_sidecar(cells: pd.DataFrame, connection: str, ca: str = PAPERS_SUITE["ca"]) -> pd.DataFrame:
    """Keep the PQC sidecar with the paper's suite. The paper's own cells count as either kind of connection."""
    of_connection = cells[(cells["source"] == "published") | (cells["connection"] == connection)]
    return with_papers_suite(of_connection, "pqc_sidecar", ca)


def _mean_of(cells: pd.DataFrame, deployment: str, metric: str) -> float:
    """Average a metric over one deployment's cells."""
    return float(cells.loc[cells["deployment"] == deployment, metric].mean())


def _added_to_pooled_tls(cell: pd.DataFrame, cells: pd.DataFrame, metric: str) -> float:
    """Subtract the pooled TLS sidecar's mean from that of `cell`."""
    pooled = cells[cells["connection"] == "pooled"]
    return float(cell[metric].mean()) - _mean_of(pooled, "tls_sidecar", metric)


def _spread(trials: pd.DataFrame, metric: str, spread: str) -> float:
    """Give `iqr_ms` or `cv_percent` over the repetitions of the cell that stands for the paper's PQC proxy."""
    cell = _pqc_proxy(trials, otherwise="pooled")
    if spread in cell:  # The paper prints it.
        return float(cell[spread].mean())
    if cell[metric].count() < _FEWEST_FOR_SPREAD:
        return math.nan
    return describe_medians(cell[metric])[spread]
