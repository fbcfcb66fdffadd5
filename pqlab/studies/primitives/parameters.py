"""The primitives study's parameters and profiles."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, WrapValidator

from pqlab import algorithms
from pqlab.studies.primitives.schema import OPERATIONS
from pqlab.study import Grid
from pqlab.study.implementations import ImplementationParameters
from pqlab.study.parameters import Count, Kems, Seconds, Signatures
from pqlab.typed_input import as_list, one_of

EXPERIMENTS = ("timing", "threads", "batches", "energy", "cross_check", "counters")
MOST_ITERATIONS = 1_000_000
MOST_THREADS = 256
LARGEST_BATCH = 100_000
LONGEST_LOOP_S = 60


def _allow_none(typed: Any, check: Callable[[Any], list[str]]) -> list[str]:
    """Accept the word "none" or an empty list, which `check` would refuse."""
    words = [str(name).casefold() for name in as_list(typed)]
    if words in ([], ["none"]):
        return []
    return check(typed)


def _as_names(typed: Any) -> list[str]:
    return [str(name) for name in as_list(typed)]


def _in_study_order(chosen: list[str]) -> list[str]:
    return [name for name in EXPERIMENTS if name in chosen]


Names = Annotated[list[str], BeforeValidator(_as_names)]
Experiment = Annotated[str, one_of("experiment", *EXPERIMENTS)]
Operation = Annotated[str, one_of("operation", *OPERATIONS)]
ThreadCount = Annotated[Count, Field(ge=1, le=MOST_THREADS)]
BatchSize = Annotated[Count, Field(ge=1, le=LARGEST_BATCH)]


class PrimitiveParameters(ImplementationParameters):
    """What to time, on which hosts, and for how long."""

    kems: Annotated[Kems, WrapValidator(_allow_none)]
    signatures: Annotated[Signatures, WrapValidator(_allow_none)] = algorithms.names("signature")
    hosts: Names = []
    """The hosts to time. By default all are timed, or on a built-in testbed only the first."""
    experiments: Annotated[Grid[Experiment], AfterValidator(_in_study_order)] = list(EXPERIMENTS)
    iterations: Count = Field(ge=1, le=MOST_ITERATIONS)
    """How many samples of each operation a `timing` trial takes, and how many calls `counters` counts."""
    time_cap_s: Seconds = Field(gt=0)
    """The time after which a slow operation gets no further samples."""
    load_algorithms: Names
    """The algorithms of the experiments `threads`, `energy` and `counters`: names, `all` or `none`."""
    load_operations: Grid[Operation] = ["encaps", "verify"]
    """The operations of the experiments `threads` and `batches`."""
    threads: Grid[ThreadCount] = [1, 2, 4, 8, 16]
    batch_algorithms: Names
    """The algorithms of the experiment `batches`: names, `all` or `none`."""
    batch_sizes: Grid[BatchSize] = [1, 10, 100, 1000, 10_000]
    loop_s: Seconds = Field(le=LONGEST_LOOP_S)
    """How long each number of threads, and each batch size, is run."""
    min_duration_s: Seconds = Field(le=LONGEST_LOOP_S)
    """How long a window of the experiment `energy` lasts, and each idle window between them."""


# Abbasi's five schemes at level 3. Falcon has no such level, and is taken at the next.
_ABBASIS_FIVE = ["Kyber768", "NTRU-HPS-2048-677", "BIKE-L3", "Dilithium3", "Falcon-1024"]

_SLOWER_SLH_DSA = [
    name for name in algorithms.names("signature") if name.startswith("SLH") and name != "SLH-DSA-SHA2-128f"
]
_LEFT_OUT_OF_QUICK = (
    # Each of these hybrids only runs P-256 and then a KEM, and both are timed by themselves.
    *(name for name in algorithms.names("kem") if name.startswith("P256-")),
    # The higher levels of the schemes that are neither Abbasi's nor chosen by NIST, or that have been superseded.
    *("HQC-192", "HQC-256", "FrodoKEM-976-AES", "FrodoKEM-1344-AES"),
    *("SPHINCS+-SHA2-192f-simple", "SPHINCS+-SHA2-256f-simple"),
    *("MAYO-2", "MAYO-3", "MAYO-5", "CROSS-RSDP-192-balanced", "CROSS-RSDP-256-small"),
    *("UOV-III-pkc", "UOV-V-pkc"),
    # The slow ones. SLH-DSA keeps its fastest set, and RSA the signature of Abbasi's Table 9.
    *(name for name in algorithms.names("kem") if name.startswith("Classic-McEliece")),
    *_SLOWER_SLH_DSA,
    *("RSA-2048", "RSA-OAEP-3072"),
)

# Threads and energy take longer than the timing itself, so `full` has them for all of Abbasi's sets and of the two
# main standards, and for one set of some other schemes.
_ABBASIS_SCHEMES_AND_THEIR_STANDARDS = ("Kyber", "NTRU", "BIKE", "Dilithium", "Falcon", "ML-KEM", "ML-DSA")
_LOADED_IN_FULL = [
    *(
        entry.name
        for entry in algorithms.CATALOGUE
        if entry.name.startswith(_ABBASIS_SCHEMES_AND_THEIR_STANDARDS)
    ),
    *("X25519", "X25519MLKEM768", "HQC-1"),
    *("ECDSA-P-256", "SLH-DSA-SHA2-128f", "MAYO-1", "CROSS-RSDP-128-balanced", "UOV-Ip-pkc"),
]

PROFILES: Mapping[str, Mapping[str, Any]] = {
    "quick": {
        "kems": [name for name in algorithms.names("kem") if name not in _LEFT_OUT_OF_QUICK],
        "signatures": [name for name in algorithms.names("signature") if name not in _LEFT_OUT_OF_QUICK],
        "experiments": [name for name in EXPERIMENTS if name != "counters"],
        "repetitions": 6,
        "iterations": 100,
        "time_cap_s": 0.005,
        "loop_s": 0.01,
        "min_duration_s": 0.11,
        "load_algorithms": _ABBASIS_FIVE,
        "batch_algorithms": ["Kyber768"],
    },
    "full": {
        "kems": algorithms.names("kem"),
        "repetitions": 6,
        "iterations": 1000,
        "time_cap_s": 0.25,
        "loop_s": 0.1,
        "min_duration_s": 2,
        "load_algorithms": _LOADED_IN_FULL,
        "batch_algorithms": ["ML-KEM-768", "Kyber768"],
    },
}
