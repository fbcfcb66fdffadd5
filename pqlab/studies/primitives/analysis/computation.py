"""The computation that one use of an algorithm needs, and ratios of it within each block.

A key exchange is a key generation, an encapsulation and a decapsulation. A signature is signed and verified, since
its key is made long before a handshake.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pqlab.algorithms import CATALOGUE
from pqlab.analysis.estimates import Sample, typical_effect

USE = ["host", "algorithm", "requested_implementation"]

_BLOCK = ["replicate", "repetition"]
_IN_TLS = [entry.name for entry in CATALOGUE if entry.codepoint is not None]
_KEMS = [entry.name for entry in CATALOGUE if entry.kind == "kem"]


@dataclass(frozen=True)
class Variant:
    """An algorithm, with the best or with portable code."""

    algorithm: str
    implementation: str


@dataclass(frozen=True)
class Pair:
    """The two sides of a ratio."""

    numerator: Variant
    denominator: Variant


def time_per_use(timed_calls: pd.DataFrame) -> pd.DataFrame:
    """Add up the mean times of one use's operations, for each trial and host. Only what TLS can carry is kept."""
    calls = timed_calls[timed_calls["algorithm"].isin(_IN_TLS)]
    calls = calls[calls["algorithm"].isin(_KEMS) | (calls["operation"] != "keygen")]
    trial = ["host", "algorithm", *_BLOCK, "trial"]
    means_us = calls.groupby([*trial, "operation"], observed=True)["duration_ns"].mean() / 1e3
    return means_us.groupby(trial, observed=True).sum().rename("time_us").reset_index()


def typical_ratio(trials: pd.DataFrame, pairs: Sequence[Pair], metric: str = "time_us") -> dict[str, Any]:
    """Estimate the geometric mean of some pairs' ratios, from the blocks that have them all.

    Args:
        trials: One host's rows, with one for each block and variant.
        pairs: The variants to divide.
        metric: The column to divide.

    Returns:
        A row with `ratio`, the ends of its interval, and the number of `blocks`.
    """
    values = trials.pivot_table(metric, _BLOCK, ["algorithm", "requested_implementation"])
    numerators = _geometric_means(values, [pair.numerator for pair in pairs])
    denominators = _geometric_means(values, [pair.denominator for pair in pairs])
    log_ratios = Sample.of_log_ratios(numerators, denominators, values.index.get_level_values("replicate"))
    return typical_effect(log_ratios).as_ratio().estimate.columns("ratio") | {
        "blocks": len(log_ratios.values)
    }


def _geometric_means(values: pd.DataFrame, variants: Sequence[Variant]) -> pd.Series:
    columns = [(variant.algorithm, variant.implementation) for variant in variants]
    return np.exp(np.log(values.reindex(columns=columns)).mean(axis="columns", skipna=False))


def portable_over_best(algorithm: str) -> Pair:
    """Set an algorithm's portable code against its best."""
    return Pair(Variant(algorithm, "portable"), Variant(algorithm, "best"))
