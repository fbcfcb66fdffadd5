"""The papers' claims about handshakes over a poor link, each with the number that decides it."""

import math

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.studies.network.analysis.cells import CELL, has_only_delay, is_plain, loss_sweep
from pqlab.studies.network.columns import ETHERNET_MTU
from pqlab.study import claim
from pqlab.tls.analysis.summary import SUITE

_CLASSICAL_KEMS = ["P-256", "X25519"]
_LATTICE_KEMS = ["Kyber768", "NTRU-HPS-2048-677"]
_BIKE = "BIKE-L3"
_ABBASIS_SCHEMES = "ML-?KEM|Kyber|NTRU|BIKE"
"""A pattern for the schemes that Abbasi et al. measured, at any level and in any hybrid."""
_TUNNEL_MTU = 1400


@claim(
    "At round trips of 20 to 60 ms, a post-quantum key exchange is under 2.5% of the handshake",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    at_most=2.5,
    remark=(
        "Abbasi's latencies against delay are printed as a figure only, so no table of theirs decides that claim."
    ),
)
def post_quantum_share_is_small(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest share (%), of ML-KEM, Kyber, NTRU, BIKE and their hybrids."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric))
    round_trip_ms = 2 * cells["delay_ms"]
    cells = cells[round_trip_ms.between(20, 60)]
    post_quantum = cells[cells["kem"].str.contains(_ABBASIS_SCHEMES)]
    classical = cells[cells["kem"].isin(_CLASSICAL_KEMS)]
    pairs = _paired(post_quantum, classical)
    return 100 * (1 - pairs[f"{metric}_other"] / pairs[metric])


@claim(
    "Without delay, handshakes with Kyber, NTRU or BIKE are about 22 to 55% slower than with P-256",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    scale="ratio",
    at_least=1.2,
    at_most=1.6,
)
def post_quantum_handshakes_are_slower(cells: pd.DataFrame, metric: str) -> float:
    """The mean latency ratio."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric)).query("delay_ms == 0")
    kems = {*_LATTICE_KEMS, _BIKE}
    pairs = _paired(cells[cells["kem"].isin(kems)], cells[cells["kem"] == "P-256"])
    if set(pairs.index.get_level_values("kem")) != kems:
        return math.nan
    return _mean_ratio(pairs, metric)


@claim(
    "A hybrid key exchange adds little to the pure one",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    scale="ratio",
    at_most=1.25,
)
def hybrids_add_little(cells: pd.DataFrame, metric: str) -> float:
    """The mean latency ratio, without delay."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric)).query("delay_ms == 0")
    post_quantum_part = {entry.name: entry.parts[1] for entry in algorithms.CATALOGUE if entry.parts}
    hybrids = cells[cells["kem"].isin(post_quantum_part)]
    pairs = _paired(hybrids, cells).reset_index()
    is_with_own_part = pairs["kem"].map(post_quantum_part) == pairs["kem_other"]
    return _mean_ratio(pairs[is_with_own_part], metric)


@claim(
    "Kyber and NTRU need hardly more packets than P-256",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="data_packets",
    at_most=2,
)
def lattice_kems_add_few_packets(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The most packets added at MTU 1500 (1400 in a 5G tunnel)."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric))
    pairs = _paired(cells[cells["kem"].isin(_LATTICE_KEMS)], cells[cells["kem"] == "P-256"])
    return pairs[metric] - pairs[f"{metric}_other"]


@claim(
    "At a small MTU, BIKE needs far more packets than Kyber or NTRU",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="data_packets",
    scale="ratio",
    at_least=1.25,
)
def bike_needs_many_packets(cells: pd.DataFrame, metric: str) -> float:
    """The ratio to their mean, at the smallest MTU up to 512."""
    cells = _key_exchange_cells(cells, metric).query("mtu <= 512 and mtu == mtu.min()")
    pairs = _paired(cells[cells["kem"] == _BIKE], cells[cells["kem"].isin(_LATTICE_KEMS)])
    return _mean_ratio(pairs, metric)


@claim(
    "Larger handshakes are less reliable on a poor link",
    paper="kudaloor2026",
    metric="on_time_percent",
    at_least=5,
    remark=(
        "Kudaloor and Aijaz infer the cost in reliability from sizes, and report no experiment with loss. "
        "Our verdict holds for the deadline that the run was given."
    ),
)
def size_hurts_reliability(cells: pd.DataFrame, metric: str) -> float:
    """The mean gap in the share on time between the smallest and the largest suite, under loss (points)."""
    swept = loss_sweep(cells)
    sizes = swept.groupby(SUITE)["handshake_bytes"].mean().dropna()
    # Where every attempt was on time, or none was, the deadline could not tell suites apart.
    mean_at_loss = swept.groupby("loss_percent")[metric].transform("mean")
    has_both_outcomes = mean_at_loss.between(0, 100, inclusive="neither")
    informative = swept[has_both_outcomes & (swept["loss_percent"] > 0)]
    if len(sizes) < 2 or informative.empty:
        return math.nan

    by_suite = informative.pivot_table(metric, index="loss_percent", columns=SUITE)
    smallest = sizes.idxmin()
    largest = sizes.idxmax()
    if smallest not in by_suite or largest not in by_suite:
        return math.nan
    return float((by_suite[smallest] - by_suite[largest]).mean())


@claim(
    "ML-KEM with ML-DSA takes much more bandwidth than a classical handshake",
    paper="kudaloor2026",
    metric="handshake_bytes",
    scale="ratio",
    at_least=2,
)
def size_costs_bandwidth(cells: pd.DataFrame, metric: str) -> float:
    """The ratio of their mean sizes."""
    sizes = cells[is_plain(cells)].groupby(SUITE, as_index=False)[metric].mean()
    is_standardised = sizes["kem"].str.startswith("ML-KEM") & sizes["signature"].str.startswith("ML-DSA")
    is_classical = sizes["kem"].isin(_CLASSICAL_KEMS) & (sizes["signature"] == "ECDSA-P-256")
    return float(sizes.loc[is_standardised, metric].mean() / sizes.loc[is_classical, metric].mean())


def _key_exchange_cells(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Keep the cells that isolate the key exchange: one client, no option, only delay, no post-quantum signature."""
    # A published set's signature may be "not stated", and is kept. So the unwanted ones are listed.
    post_quantum_signatures = [
        entry.name
        for entry in algorithms.CATALOGUE
        if entry.kind == "signature" and entry.family != "classical"
    ]
    is_wanted = is_plain(cells) & has_only_delay(cells) & ~cells["signature"].isin(post_quantum_signatures)
    if "concurrency" in cells:
        is_wanted &= cells["concurrency"] == 1
    cell_columns = [column for column in CELL if column in cells]
    return cells.loc[is_wanted, [*cell_columns, metric]]


def _at_full_mtu(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the cells at Ethernet's MTU. A 5G tunnel allows only a smaller one, which then stands in for it."""
    candidates = cells[cells["mtu"].between(_TUNNEL_MTU, ETHERNET_MTU)]
    return candidates[candidates["mtu"] == candidates["mtu"].max()]


def _paired(cells: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Join each cell to each of `others` that differs only in its KEM. Their columns end in `_other`."""
    all_but_kem = [column for column in CELL if column in cells and column != "kem"]
    pairs = cells.merge(others, on=all_but_kem, suffixes=("", "_other"))
    return pairs.set_index(["kem", "kem_other", *all_but_kem])


def _mean_ratio(pairs: pd.DataFrame, metric: str) -> float:
    """Take the geometric mean of the ratios within the rows of `_paired`."""
    ratios = pairs[metric] / pairs[f"{metric}_other"]
    return float(np.exp(np.log(ratios).mean()))
