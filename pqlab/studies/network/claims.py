"""The number that decides each claim about handshakes over a poor link."""

import math

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.studies.network.analysis.trials import CELL, is_plain, loss_sweep
from pqlab.study import claim
from pqlab.tls.analysis.summary import SUITE

_LATTICE, _BIKE = ["Kyber768", "NTRU-HPS-2048-677"], ["BIKE-L3"]
_OF_ABBASIS_KIND = "ML-?KEM|Kyber|NTRU|BIKE"


@claim(
    "At round trips of 20 to 60 ms, a post-quantum key exchange is under 2.5% of the handshake",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    at_most=2.5,
    remark="Abbasi's latencies against delay are printed as a figure only, so no table of theirs decides that claim.",
)
def post_quantum_share_is_small(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest share (%), of ML-KEM, Kyber, NTRU, BIKE and their hybrids."""
    return _largest_share_at_internet_delays(cells, metric)


@claim(
    "Without delay, handshakes with Kyber, NTRU or BIKE are about 22 to 55% slower than with P-256",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    scale="ratio",
    at_least=1.2,
    at_most=1.6,
)
def post_quantum_handshakes_are_slower(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean latency ratio."""
    return _mean_over_p256(cells, metric)


@claim(
    "A hybrid key exchange adds little to the pure one",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    scale="ratio",
    at_most=1.25,
)
def hybrids_add_little(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean latency ratio, without delay."""
    return _hybrid_over_pure(cells, metric)


@claim(
    "Kyber and NTRU need hardly more packets than P-256",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="data_packets",
    at_most=2,
)
def lattice_kems_add_few_packets(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The most packets added at MTU 1500 (1400 in a 5G tunnel)."""
    return _lattice_less_p256(cells, metric)


@claim(
    "At a small MTU, BIKE needs far more packets than Kyber or NTRU",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="data_packets",
    scale="ratio",
    at_least=1.25,
)
def bike_needs_many_packets(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The ratio to their mean, at the smallest MTU up to 512."""
    return _bike_over_lattice(cells, metric)


@claim(
    "Larger handshakes are less reliable on a poor link",
    paper="kudaloor2026",
    metric="on_time_percent",
    at_least=5,
    remark="Kudaloor and Aijaz infer the cost in reliability from sizes, and report no experiment with loss. Our verdict holds for the deadline that the run was given.",
)
def size_hurts_reliability(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean gap in the share on time between the smallest and the largest suite, under loss (points)."""
    return _smallest_less_largest(cells, metric)


@claim(
    "ML-KEM with ML-DSA takes much more bandwidth than a classical handshake",
    paper="kudaloor2026",
    metric="handshake_bytes",
    scale="ratio",
    at_least=2,
)
def size_costs_bandwidth(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The ratio of their mean sizes."""
    return _standardised_over_classical(cells, metric)


def _largest_share_at_internet_delays(cells: pd.DataFrame, metric: str) -> pd.Series:
    cells = _at_full_size(_of_key_exchanges(cells, metric)).query("10 <= delay_ms <= 30")
    pairs = _paired(
        cells[cells["kem"].str.contains(_OF_ABBASIS_KIND)], cells[cells["kem"].isin(["P-256", "X25519"])]
    )
    return 100 * (1 - pairs[f"{metric}_other"] / pairs[metric])


def _mean_over_p256(cells: pd.DataFrame, metric: str) -> float:
    cells = _at_full_size(_of_key_exchanges(cells, metric)).query("delay_ms == 0")
    pairs = _paired(cells[cells["kem"].isin(_LATTICE + _BIKE)], cells[cells["kem"] == "P-256"])
    return _mean_ratio(pairs, metric) if pairs.index.get_level_values("kem").nunique() == 3 else math.nan


def _hybrid_over_pure(cells: pd.DataFrame, metric: str) -> float:
    cells = _at_full_size(_of_key_exchanges(cells, metric)).query("delay_ms == 0")
    pure_part = {it.name: it.parts[1] for it in algorithms.CATALOGUE if it.parts}
    pairs = _paired(cells[cells["kem"].isin(pure_part)], cells).reset_index()
    return _mean_ratio(pairs[pairs["kem"].map(pure_part) == pairs["kem_other"]], metric)


def _lattice_less_p256(cells: pd.DataFrame, metric: str) -> pd.Series:
    cells = _at_full_size(_of_key_exchanges(cells, metric))
    pairs = _paired(cells[cells["kem"].isin(_LATTICE)], cells[cells["kem"] == "P-256"])
    return pairs[metric] - pairs[f"{metric}_other"]


def _bike_over_lattice(cells: pd.DataFrame, metric: str) -> float:
    cells = _of_key_exchanges(cells, metric).query("mtu <= 512 and mtu == mtu.min()")
    return _mean_ratio(_paired(cells[cells["kem"].isin(_BIKE)], cells[cells["kem"].isin(_LATTICE)]), metric)


def _smallest_less_largest(cells: pd.DataFrame, metric: str) -> float:
    swept = loss_sweep(cells)
    sizes = swept.groupby(SUITE)["handshake_bytes"].mean().dropna()
    # Where every attempt was on time, or none was, the deadline could not tell suites apart.
    is_telling = swept.groupby("loss_percent")[metric].transform("mean").between(0, 100, inclusive="neither")
    if len(sizes) < 2 or (swept := swept[is_telling & (swept["loss_percent"] > 0)]).empty:
        return math.nan
    by_suite = swept.pivot_table(metric, "loss_percent", SUITE)
    smallest, largest = (by_suite.get(suite, math.nan) for suite in (sizes.idxmin(), sizes.idxmax()))
    return float(pd.Series(smallest - largest).mean())


def _standardised_over_classical(cells: pd.DataFrame, metric: str) -> float:
    sizes = cells[is_plain(cells)].groupby(SUITE, as_index=False)[metric].mean()
    is_standardised = sizes["kem"].str.startswith("ML-KEM") & sizes["signature"].str.startswith("ML-DSA")
    is_classical = sizes["kem"].isin(["P-256", "X25519"]) & (sizes["signature"] == "ECDSA-P-256")
    return float(sizes.loc[is_standardised, metric].mean() / sizes.loc[is_classical, metric].mean())


def _of_key_exchanges(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Plain handshakes, held up by nothing but delay, whose signature is not post-quantum."""
    quantum_safe = [
        it.name for it in algorithms.CATALOGUE if it.kind == "signature" and it.family != "classical"
    ]
    obstacles = [key for key in ("loss_percent", "jitter_ms", "rate_kbit_s", "uplink_kbit_s") if key in cells]
    is_alone = cells.get("concurrency", 1) == 1
    is_wanted = is_plain(cells) & (cells[obstacles] == 0).all(axis=1) & ~cells["signature"].isin(quantum_safe)
    return cells.loc[is_wanted & is_alone, [*(key for key in CELL if key in cells), metric]]


def _at_full_size(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells at Ethernet's MTU of 1500. A 5G tunnel allows only 1400, which then stands in for it."""
    full_size = cells[cells["mtu"].between(1400, 1500)]
    return full_size[full_size["mtu"] == full_size["mtu"].max()]


def _paired(cells: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Each cell with each other that differs from it in the key exchange only."""
    alike = [key for key in CELL if key in cells and key != "kem"]
    return cells.merge(others, on=alike, suffixes=("", "_other")).set_index(["kem", "kem_other", *alike])


def _mean_ratio(pairs: pd.DataFrame, metric: str) -> float:
    return float(np.exp(np.log(pairs[metric] / pairs[f"{metric}_other"]).mean()))
