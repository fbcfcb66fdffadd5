"""The tests of the claims about primitives. Abbasi's are judged on Abbasi's five schemes, not on the standards."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pqlab.studies.primitives.analysis.trials import CELL, fastest_host
from pqlab.study import claim

_CELL = [*CELL, "experiment", "threads", "batch_size"]
_KYBER = ("Kyber512", "Kyber768", "Kyber1024")
_NTRU = ("NTRU-HPS-2048-509", "NTRU-HPS-2048-677", "NTRU-HPS-4096-821")
_BIKE = ("BIKE-L1", "BIKE-L3", "BIKE-L5")
_DILITHIUM = ("Dilithium2", "Dilithium3", "Dilithium5")
_FALCON = ("Falcon-512", "", "Falcon-1024")
_SCHEMES = (_KYBER, _NTRU, _BIKE, _DILITHIUM, _FALCON)
_PUBLISHED_FALCON = "Falcon (level 3)"
_STANDARDISED = ("ML-KEM", "ML-DSA", "Falcon")


@claim(
    "Kyber is faster than NTRU and BIKE in every operation, at every level",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=1,
)
def kyber_is_fastest(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of Kyber's time to another's."""
    return _kyber_over_other_kems(cells, metric)


@claim(
    "On a server, every operation at level 3 takes under a millisecond",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=1000,
    remark="The fastest host of a run stands in for the server of the primitives' paper, and may be no server. Falcon has no level 3 today, so only the published figure includes it.",
)
def server_under_a_millisecond(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The slowest operation on the fastest host, in µs."""
    return _slowest_at_level_3_on_fastest_host(cells, metric)


@claim(
    "Falcon verifies markedly faster than Dilithium",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=0.75,
)
def falcon_verifies_faster(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of Falcon's time to Dilithium's."""
    return _falcon_over_dilithium_verifying(cells, metric)


@claim(
    "Falcon signs and generates keys more slowly than Dilithium",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=1,
)
def falcon_signs_slower(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of Dilithium's time to Falcon's."""
    return _dilithium_over_falcon_signing(cells, metric)


@claim(
    "Kyber generates keys over 1,000 times faster than RSA-3072",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_least=1000,
)
def kyber_keygen_beats_rsa(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The ratio of the times, at level 3."""
    return _rsa_over_kyber_keygen(cells, metric)


@claim(
    "Level 5 costs a lattice scheme 20 to 50% more time than level 1",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_least=1.2,
    at_most=1.5,
    remark="Abbasi et al. give 20 to 40% for the higher levels in one place and 30 to 50% in another, and we test the span of both.",
)
def level_5_costs_little(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The geometric mean of the ratios."""
    return _level_5_over_level_1(cells, metric)


@claim(
    "At one level, the algorithms' times differ by up to 12 times",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=12,
)
def twelvefold_spread(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of two operations' times."""
    return _slowest_over_fastest(cells, metric)


@claim(
    "Falcon's signatures are a half to three quarters smaller than Dilithium's",
    paper="abbasi2025",
    metric="ciphertext_or_signature_bytes",
    scale="observed",
    at_least=0.25,
    at_most=0.5,
    remark="Abbasi et al. find Falcon's signatures about 63% smaller at level 3, which Falcon lacks today, so it is compared with Dilithium at levels 1 and 5.",
)
def falcon_signatures_are_small(trials: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of the sizes."""
    return _falcon_over_dilithium_size(trials, metric)


@claim(
    "BIKE needs more memory than Kyber",
    paper="abbasi2025",
    metric="memory_kb",
    scale="ratio",
    at_most=1,
    remark="The published memory is peak RSS. A run's is working memory, since its peak RSS is mostly the measuring program's code.",
)
def bike_needs_more_memory(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of Kyber's memory to BIKE's."""
    return _kyber_over_bike_at_level_3(cells, metric)


@claim(
    "Throughput grows nearly in step with the threads, up to the physical cores",
    paper="abbasi2025",
    metric="relative_throughput",
    scale="ratio",
    at_least=0.8,
    remark="An x86 host is taken to have half as many physical cores as logical ones, so it needs four to decide how threads scale.",
)
def threads_scale(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean speed-up per thread."""
    return _scaling_efficiency(cells, metric)


@claim(
    "Batches raise Kyber's throughput only a little",
    paper="abbasi2025",
    metric="relative_throughput",
    scale="ratio",
    at_most=1.1,
)
def batches_gain_little(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest throughput over that of single operations."""
    return _largest_batch_gain(cells, metric)


@claim(
    "Kyber uses less energy than NTRU and BIKE in every operation",
    paper="abbasi2025",
    metric="energy_uj_per_op",
    scale="ratio",
    at_most=1,
)
def kyber_uses_least_energy(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of Kyber's energy to another's."""
    return _kyber_over_other_kems(cells, metric)


@claim(
    "ML-KEM, ML-DSA and Falcon compute fast enough for a handshake",
    paper="kudaloor2026",
    metric="mean_us",
    scale="ratio",
    at_most=10000,
    remark="Kudaloor and Aijaz's paper is known to us only through a summary with no figures, so 10 ms and five times are our own readings of it.",
)
def computation_is_acceptable(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The slowest operation of a handshake on any host, in µs."""
    return _slowest_in_a_handshake(cells, metric)


@claim(
    "Their ciphertexts and signatures are much larger than the elliptic curves'",
    paper="kudaloor2026",
    metric="ciphertext_or_signature_bytes",
    scale="observed",
    at_least=5,
)
def sizes_expand(trials: pd.DataFrame, metric: str) -> float | pd.Series:
    """The smallest ratio to X25519's share or ECDSA P-256's signature."""
    return _smallest_expansion(trials, metric)


def _ratios(
    cells: pd.DataFrame, metric: str, pairs: Iterable[tuple[str, str]], operations: Sequence[str] = ()
) -> pd.Series:
    """For each pair, host and operation, the first algorithm's value over the second's."""
    cells = cells[cells[metric].notna() & (cells["operation"].isin(operations) | (not operations))]
    places = cells[["host", "operation"]].fillna("").agg(" ".join, axis=1) if len(cells) else []
    values = dict(zip(zip(cells["algorithm"], places, strict=True), cells[metric], strict=True))
    return pd.Series(
        {
            f"{first} {second} {place}": values[first, place] / values[second, place]
            for first, second in pairs
            for place in dict.fromkeys(places)
            if (first, place) in values and (second, place) in values
        },
        dtype=float,
    )


def _by_name(cells: pd.DataFrame, metric: str) -> pd.Series:
    return cells.set_index(CELL)[metric].dropna()


def _kyber_over_other_kems(cells: pd.DataFrame, metric: str) -> pd.Series:
    ratios = _ratios(cells, metric, [*zip(_KYBER, _NTRU, strict=True), *zip(_KYBER, _BIKE, strict=True)])
    return (
        ratios
        if all(any(rival in pair for pair in ratios.index) for rival in ("NTRU", "BIKE"))
        else ratios[:0]
    )


def _slowest_at_level_3_on_fastest_host(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    cells = cells[
        cells[metric].notna()
        & cells["algorithm"].isin([*(scheme[1] for scheme in _SCHEMES), _PUBLISHED_FALCON])
    ]
    # A run that left out the slower schemes cannot speak for all of them.
    if not set(cells["algorithm"]) >= {_KYBER[1], _NTRU[1], _BIKE[1], _DILITHIUM[1]}:
        return math.nan
    return cells[cells["host"] == fastest_host(cells)].set_index(["algorithm", "operation"])[metric]


def _falcon_over_dilithium_verifying(cells: pd.DataFrame, metric: str) -> pd.Series:
    return _ratios(cells, metric, zip(_FALCON, _DILITHIUM, strict=True), ["verify"])


def _dilithium_over_falcon_signing(cells: pd.DataFrame, metric: str) -> pd.Series:
    return _ratios(cells, metric, zip(_DILITHIUM, _FALCON, strict=True), ["keygen", "sign"])


def _rsa_over_kyber_keygen(cells: pd.DataFrame, metric: str) -> float:
    return _geometric_mean(_ratios(cells, metric, [("RSA-3072", _KYBER[1])], ["keygen"]))


def _level_5_over_level_1(cells: pd.DataFrame, metric: str) -> float:
    return _geometric_mean(_ratios(cells, metric, [(it[2], it[0]) for it in _SCHEMES if it != _BIKE]))


def _slowest_over_fastest(cells: pd.DataFrame, metric: str) -> pd.Series:
    """Like with like: key generation with key generation, and so on."""
    timed = set(cells.loc[cells[metric].notna(), "algorithm"])
    if not all(timed & set(scheme) for scheme in (_KYBER, _NTRU, _BIKE)):
        return pd.Series(dtype=float)
    levels = zip(*_SCHEMES, strict=True)
    return _ratios(cells, metric, [(a, b) for level in levels for a in level for b in level if a != b])


def _falcon_over_dilithium_size(cells: pd.DataFrame, metric: str) -> float:
    sizes = cells.groupby("algorithm")[metric].mean()
    return float(
        pd.Series(sizes.reindex(_FALCON).to_numpy(float) / sizes.reindex(_DILITHIUM).to_numpy(float)).max()
    )


def _kyber_over_bike_at_level_3(cells: pd.DataFrame, metric: str) -> pd.Series:
    return _ratios(cells, metric, [(_KYBER[1], _BIKE[1])])


def _scaling_efficiency(cells: pd.DataFrame, metric: str) -> float:
    if "physical_cores" not in cells:
        return math.nan
    cells = cells[cells["threads"] <= cells["physical_cores"]]
    counts = cells.groupby(CELL)["threads"]
    fewest, most = counts.transform("min"), counts.transform("max")
    return _geometric_mean((cells[metric] * fewest / most)[(cells["threads"] == most) & (most > fewest)])


def _largest_batch_gain(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    cells = cells[cells["batch_size"].notna() & cells["algorithm"].isin(_KYBER)]
    if cells["batch_size"].min() != 1:
        return math.nan
    return cells[cells["batch_size"] > 1].set_index([*CELL, "batch_size"])[metric]


def _slowest_in_a_handshake(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """A signature's key is made long before the handshake."""
    cells = cells[cells[metric].notna()]
    if not all(cells["algorithm"].str.startswith(scheme).any() for scheme in _STANDARDISED):
        return math.nan
    is_used = (cells["operation"] != "keygen") | cells["algorithm"].str.startswith("ML-KEM")
    return _by_name(cells[is_used & cells["algorithm"].str.startswith(_STANDARDISED)], metric)


def _smallest_expansion(cells: pd.DataFrame, metric: str) -> float:
    sizes = cells.groupby("algorithm")[metric].mean()
    if not {"X25519", "ECDSA-P-256"} <= set(sizes.index) or not all(
        any(name.startswith(it) for name in sizes.index) for it in _STANDARDISED
    ):
        return math.nan
    ratios = [
        sizes[name] / sizes.get("X25519" if name.startswith("ML-KEM") else "ECDSA-P-256", math.nan)
        for name in sizes.index
        if name.startswith(_STANDARDISED)
    ]
    return float(pd.Series(ratios, dtype=float).min())


def _geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))
