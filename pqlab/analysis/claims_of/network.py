"""The number that decides each claim about handshakes over a poor link."""

import math
from functools import partial

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.analysis.claims_of import claim_test
from pqlab.analysis.network_trials import CELL, is_plain, loss_sweep
from pqlab.analysis.summary import SUITE

_test = partial(claim_test, cell=CELL)

_LATTICE, _BIKE = ["Kyber768", "NTRU-HPS-2048-677"], ["BIKE-L3"]
_OF_ABBASIS_KIND = "ML-?KEM|Kyber|NTRU|BIKE"


@_test("linear")
def largest_share_at_internet_delays(cells: pd.DataFrame, metric: str) -> pd.Series:
    cells = _at_full_size(_of_key_exchanges(cells, metric)).query("10 <= delay_ms <= 30")
    pairs = _paired(
        cells[cells["kem"].str.contains(_OF_ABBASIS_KIND)], cells[cells["kem"].isin(["P-256", "X25519"])]
    )
    return 100 * (1 - pairs[f"{metric}_other"] / pairs[metric])


@_test("ratio")
def mean_over_p256(cells: pd.DataFrame, metric: str) -> float:
    cells = _at_full_size(_of_key_exchanges(cells, metric)).query("delay_ms == 0")
    pairs = _paired(cells[cells["kem"].isin(_LATTICE + _BIKE)], cells[cells["kem"] == "P-256"])
    return _mean_ratio(pairs, metric) if pairs.index.get_level_values("kem").nunique() == 3 else math.nan


@_test("ratio")
def hybrid_over_pure(cells: pd.DataFrame, metric: str) -> float:
    cells = _at_full_size(_of_key_exchanges(cells, metric)).query("delay_ms == 0")
    pure_part = {it.name: it.parts[1] for it in algorithms.CATALOGUE if it.parts}
    pairs = _paired(cells[cells["kem"].isin(pure_part)], cells).reset_index()
    return _mean_ratio(pairs[pairs["kem"].map(pure_part) == pairs["kem_other"]], metric)


@_test("linear")
def lattice_less_p256(cells: pd.DataFrame, metric: str) -> pd.Series:
    cells = _at_full_size(_of_key_exchanges(cells, metric))
    pairs = _paired(cells[cells["kem"].isin(_LATTICE)], cells[cells["kem"] == "P-256"])
    return pairs[metric] - pairs[f"{metric}_other"]


@_test("ratio")
def bike_over_lattice(cells: pd.DataFrame, metric: str) -> float:
    cells = _of_key_exchanges(cells, metric).query("mtu <= 512 and mtu == mtu.min()")
    return _mean_ratio(_paired(cells[cells["kem"].isin(_BIKE)], cells[cells["kem"].isin(_LATTICE)]), metric)


@_test("linear")
def smallest_less_largest(cells: pd.DataFrame, metric: str) -> float:
    swept = loss_sweep(cells)
    sizes = swept.groupby(SUITE)["handshake_bytes"].mean().dropna()
    # Where every attempt was on time, or none was, the deadline could not tell suites apart.
    is_telling = swept.groupby("loss_percent")[metric].transform("mean").between(0, 100, inclusive="neither")
    if len(sizes) < 2 or (swept := swept[is_telling & (swept["loss_percent"] > 0)]).empty:
        return math.nan
    by_suite = swept.pivot_table(metric, "loss_percent", SUITE)
    smallest, largest = (by_suite.get(suite, math.nan) for suite in (sizes.idxmin(), sizes.idxmax()))
    return float(pd.Series(smallest - largest).mean())


@_test("ratio")
def standardised_over_classical(cells: pd.DataFrame, metric: str) -> float:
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
