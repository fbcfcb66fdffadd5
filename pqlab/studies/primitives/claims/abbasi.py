"""Abbasi et al.'s claims about primitives.

They are judged on Abbasi's five schemes, and not on the standards that were made from them. A comparison is
made within each host, and the worst case over hosts, levels and operations decides. "Up to X" and "about X"
mean within a quarter of X.
"""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from pqlab.studies.primitives.analysis.ratios import fastest_host
from pqlab.studies.primitives.analysis.trials import CELL, OPERATION
from pqlab.study import Needs, claim


class _Scheme(NamedTuple):
    """A scheme's parameter sets, in the columns in which Abbasi's tables have them."""

    level_1: str
    level_3: str
    level_5: str


_KYBER = _Scheme("Kyber512", "Kyber768", "Kyber1024")
_NTRU = _Scheme("NTRU-HPS-2048-509", "NTRU-HPS-2048-677", "NTRU-HPS-4096-821")
_BIKE = _Scheme("BIKE-L1", "BIKE-L3", "BIKE-L5")
_DILITHIUM = _Scheme("Dilithium2", "Dilithium3", "Dilithium5")
_FALCON = _Scheme("Falcon-512", "", "Falcon-1024")  # It has no level 3 today.
_PUBLISHED_FALCON = "Falcon (level 3)"

_THREE_KEMS = (_KYBER.level_3, _NTRU.level_3, _BIKE.level_3)
_SIGNATURE_SETS = (*_DILITHIUM, _FALCON.level_1, _FALCON.level_5)
# The paper's Dilithium has other sizes than today's, so its times are those of other parameters and other code.
_THEIR_LIBRARY = Needs(implementation="liboqs 0.7")
_FEWEST_RSA_KEYS = 30
# What we take the paper's "high thread counts" to need. Its server ran up to 16 threads on 8 physical cores.
_MANY_THREADS = 8
_MANY_CORES = 4


def _too_few_rsa_keys(trials: pd.DataFrame) -> str:
    """The search for primes takes a random time, so the mean of a few keys says little."""
    if "samples" not in trials:  # The paper made 1,000.
        return ""
    is_rsa_keygen = (trials["algorithm"] == "RSA-3072") & (trials["operation"] == "keygen")
    keys = int(trials[is_rsa_keygen].groupby("host")["samples"].sum().min())
    if keys >= _FEWEST_RSA_KEYS:
        return ""
    return f"it takes {_FEWEST_RSA_KEYS} RSA keys, and the run made {keys}"


def _too_few_cores(trials: pd.DataFrame) -> str:
    """Threads that take turns on a core or two do not compete for caches and memory, as the paper's did."""
    if trials["physical_cores"].min() >= _MANY_CORES:
        return ""
    return f"it takes hosts with at least {_MANY_CORES} physical cores"


@claim(
    "Kyber is faster than NTRU and BIKE in every operation, at every level",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=1,
    section="4.1.3",
    threshold_from="paper",
    needs=Needs(algorithms=(*_KYBER, *_NTRU, *_BIKE)),
    compares=(*_KYBER, *_NTRU, *_BIKE),
)
def kyber_is_fastest(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest ratio of Kyber's time to another's."""
    return _kyber_over_other_kems(cells, metric)


@claim(
    "On a server, every operation at level 3 takes under a millisecond",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=1000,
    section="5.1",
    threshold_from="paper",
    needs=Needs(host="server", algorithms=(*_THREE_KEMS, _DILITHIUM.level_3)),
    primary=True,
    remark=(
        "A run's fastest host stands in for the server of the primitives' paper, and may be a PC. "
        "Falcon has no level 3 today, so only the published figure includes it."
    ),
)
def server_under_a_millisecond(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The slowest operation on the fastest host, in µs."""
    needed = [scheme.level_3 for scheme in (_KYBER, _NTRU, _BIKE, _DILITHIUM)]
    timed = cells.dropna(subset=metric)
    level_3 = timed[timed["algorithm"].isin([*needed, _PUBLISHED_FALCON])]
    # A run that left out the slower schemes cannot speak for all of them.
    if not set(level_3["algorithm"]).issuperset(needed):
        return math.nan
    on_fastest = level_3[level_3["host"] == fastest_host(level_3)]
    return on_fastest.set_index(OPERATION)[metric]


@claim(
    "Falcon verifies markedly faster than Dilithium",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=0.75,
    section="4.1.3",
    needs=_THEIR_LIBRARY,
    compares=_SIGNATURE_SETS,
)
def falcon_verifies_faster(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest ratio of Falcon's time to Dilithium's."""
    verifying = cells[cells["operation"] == "verify"]
    return _ratios(verifying, metric, zip(_FALCON, _DILITHIUM, strict=True))


@claim(
    "Falcon signs and generates keys more slowly than Dilithium",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_most=1,
    section="4.1.3",
    threshold_from="paper",
    needs=_THEIR_LIBRARY,
    compares=_SIGNATURE_SETS,
)
def falcon_signs_slower(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest ratio of Dilithium's time to Falcon's."""
    signing = cells[cells["operation"].isin(["keygen", "sign"])]
    return _ratios(signing, metric, zip(_DILITHIUM, _FALCON, strict=True))


@claim(
    "Kyber generates keys over 1,000 times faster than RSA-3072",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_least=1000,
    section="4.3",
    threshold_from="paper",
    needs=Needs(host="server", algorithms=["RSA-3072", _KYBER.level_3]),
    objection=_too_few_rsa_keys,
    compares=("RSA-3072", _KYBER.level_3),
)
def kyber_keygen_beats_rsa(cells: pd.DataFrame, metric: str) -> float:
    """The ratio of the times, at level 3."""
    generating = cells[cells["operation"] == "keygen"]
    return _geometric_mean(_ratios(generating, metric, [("RSA-3072", _KYBER.level_3)]))


@claim(
    "Level 5 costs a lattice scheme 20 to 50% more time than level 1",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_least=1.2,
    at_most=1.5,
    section="4.9 and 5.3",
    threshold_from="paper",
    needs=_THEIR_LIBRARY,
    remark=(
        "Abbasi et al. give 20 to 40% for the higher levels in one place and 30 to 50% in another, and we "
        "test the span of both."
    ),
)
def level_5_costs_little(cells: pd.DataFrame, metric: str) -> float:
    """The geometric mean of the ratios."""
    pairs = [(scheme.level_5, scheme.level_1) for scheme in (_KYBER, _NTRU, _DILITHIUM, _FALCON)]
    return _geometric_mean(_ratios(cells, metric, pairs))


@claim(
    "On a small device, the algorithms' times at one level differ by up to 12 times",
    paper="abbasi2025",
    metric="mean_us",
    scale="ratio",
    at_least=9,
    at_most=15,
    section="Abstract",
    needs=Needs(host="small"),
    primary=True,
    compares=(*_KYBER, *_NTRU, *_BIKE, *_SIGNATURE_SETS),
)
def twelvefold_spread(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of two operations' times."""
    timed = set(cells.dropna(subset=metric)["algorithm"])
    if any(timed.isdisjoint(scheme) for scheme in (_KYBER, _NTRU, _BIKE)):
        return math.nan
    pairs: list[tuple[str, str]] = []
    for of_one_level in zip(_KYBER, _NTRU, _BIKE, _DILITHIUM, _FALCON, strict=True):
        pairs += itertools.permutations(of_one_level, 2)
    return _ratios(cells, metric, pairs)


@claim(
    "Falcon's signatures are a half to three quarters smaller than Dilithium's",
    paper="abbasi2025",
    metric="ciphertext_or_signature_bytes",
    scale="observed",
    at_least=0.25,
    at_most=0.5,
    section="4.2",
    remark=(
        "Abbasi et al. find Falcon's signatures about 63% smaller at level 3, which Falcon lacks today, so "
        "it is compared with Dilithium at levels 1 and 5."
    ),
)
def falcon_signatures_are_small(trials: pd.DataFrame, metric: str) -> float:
    """The largest ratio of the sizes."""
    sizes = trials.groupby("algorithm")[metric].mean()
    falcon = sizes.reindex(_FALCON).to_numpy(float)
    dilithium = sizes.reindex(_DILITHIUM).to_numpy(float)
    return float(pd.Series(falcon / dilithium).max())


@claim(
    "BIKE needs more memory than Kyber",
    paper="abbasi2025",
    metric="memory_kb",
    scale="ratio",
    at_most=1,
    section="4.4",
    threshold_from="paper",
    remark=(
        "The published memory is peak RSS. A run's is working memory, since its peak RSS is mostly the "
        "measuring program's code."
    ),
)
def bike_needs_more_memory(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest ratio of Kyber's memory to BIKE's, at level 3."""
    return _ratios(cells, metric, [(_KYBER.level_3, _BIKE.level_3)])


@claim(
    "Throughput grows nearly in step with the threads, up to the physical cores",
    paper="abbasi2025",
    metric="relative_throughput",
    scale="ratio",
    at_least=0.8,
    section="4.6",
    needs=Needs(host="server"),
    remark=(
        "An x86 host is taken to have half as many physical cores as logical ones, so it needs four to "
        "decide how threads scale."
    ),
)
def threads_scale(cells: pd.DataFrame, metric: str) -> float:
    """The mean speed-up per thread."""
    if "physical_cores" not in cells:
        return math.nan
    within_cores = cells[cells["threads"] <= cells["physical_cores"]]
    thread_counts = within_cores.groupby(CELL)["threads"]
    fewest = thread_counts.transform("min")
    most = thread_counts.transform("max")
    # The throughput is relative to that with the fewest threads, which need not be one.
    per_thread = within_cores[metric] * fewest / most
    has_most_threads = (within_cores["threads"] == most) & (most > fewest)
    return _geometric_mean(per_thread[has_most_threads])


@claim(
    "BIKE gains less from many threads than Kyber, NTRU, Dilithium and Falcon",
    paper="abbasi2025",
    metric="relative_throughput",
    scale="ratio",
    at_most=1,
    section="4.6",
    threshold_from="paper",
    needs=Needs(host="server", algorithms=(*_THREE_KEMS, _DILITHIUM.level_3, _FALCON.level_5)),
    objection=_too_few_cores,
)
def bike_scales_worst(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio of BIKE's speed-up to another's, with the most threads."""
    loops = _with_most_threads(cells)
    # The paper compares a KEM's speed-up with that of a signature's verification.
    loops = loops[loops["operation"].isin(["encaps", "verify"])].assign(operation="either")
    others = (_KYBER.level_3, _NTRU.level_3, _DILITHIUM.level_3, _FALCON.level_5)
    if not set(loops["algorithm"]).issuperset(others):
        return math.nan
    return _ratios(loops, metric, [(_BIKE.level_3, other) for other in others])


@claim(
    "With many threads, BIKE reaches about 70% of Kyber's throughput",
    paper="abbasi2025",
    metric="operations_per_s",
    scale="ratio",
    at_least=0.525,
    at_most=0.875,
    section="4.6",
    needs=Needs(host="server", implementation="liboqs 0.7"),
    compares=(_KYBER.level_3, _BIKE.level_3),
)
def bike_throughput_trails_kyber(cells: pd.DataFrame, metric: str) -> float:
    """The ratio of the encapsulations a second, with the most threads."""
    loops = _with_most_threads(cells)
    encapsulating = loops[loops["operation"] == "encaps"]
    return _geometric_mean(_ratios(encapsulating, metric, [(_BIKE.level_3, _KYBER.level_3)]))


@claim(
    "Batches raise Kyber's throughput only a little",
    paper="abbasi2025",
    metric="relative_throughput",
    scale="ratio",
    at_most=1.1,
    section="4.6",
    needs=Needs(host="server"),
)
def batches_gain_little(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest throughput over that of single operations (in the paper, its efficiency per item)."""
    batches = cells[cells["batch_size"].notna() & cells["algorithm"].isin(_KYBER)]
    # The throughput is relative to that of the smallest batch.
    if batches["batch_size"].min() != 1:
        return math.nan
    return batches[batches["batch_size"] > 1].set_index([*CELL, "batch_size"])[metric]


@claim(
    "Kyber uses less energy than NTRU and BIKE in every operation",
    paper="abbasi2025",
    metric="energy_uj_per_op",
    scale="ratio",
    at_most=1,
    section="4.7",
    threshold_from="paper",
    needs=Needs(host="small", algorithms=_THREE_KEMS),
    compares=(*_KYBER, *_NTRU, *_BIKE),
)
def kyber_uses_least_energy(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest ratio of Kyber's energy to another's."""
    return _kyber_over_other_kems(cells, metric)


def _ratios(cells: pd.DataFrame, metric: str, pairs: Iterable[tuple[str, str]]) -> pd.Series:
    """Divide each pair's first algorithm by its second, for every host and operation that both have."""
    values: dict[str, dict[str, float]] = {}
    for cell in cells.dropna(subset=metric)[[*CELL, metric]].itertuples(index=False):
        place = f"{cell.host} {cell.operation}"
        values.setdefault(cell.algorithm, {})[place] = getattr(cell, metric)

    ratios = {}
    for first, second in pairs:
        denominators = values.get(second, {})
        for place, numerator in values.get(first, {}).items():
            if place in denominators:
                ratios[f"{first} {second} {place}"] = np.divide(numerator, denominators[place])
    return pd.Series(ratios, dtype=float)


def _with_most_threads(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the loops with the run's most threads, or none unless those are many."""
    if "threads" not in cells:
        return cells.iloc[:0]
    return cells[(cells["threads"] == cells["threads"].max()) & (cells["threads"] >= _MANY_THREADS)]


def _kyber_over_other_kems(cells: pd.DataFrame, metric: str) -> pd.Series:
    """Divide Kyber by NTRU and by BIKE at each level. The result is empty unless both can be compared."""
    over_ntru = _ratios(cells, metric, zip(_KYBER, _NTRU, strict=True))
    over_bike = _ratios(cells, metric, zip(_KYBER, _BIKE, strict=True))
    if over_ntru.empty or over_bike.empty:
        return pd.Series(dtype=float)
    return pd.concat([over_ntru, over_bike])


def _geometric_mean(ratios: pd.Series) -> float:
    """The geometric mean, which is NaN if there are no ratios."""
    return float(np.exp(np.log(ratios).mean()))
