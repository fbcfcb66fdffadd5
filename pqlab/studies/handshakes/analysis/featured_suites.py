"""The suite that stands for each family of algorithms in the findings, and what it costs against the baseline.

The suites are chosen by their algorithms alone. Choosing by result would pick the luckiest of many noisy numbers.
"""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.analysis.pairing import Pairs
from pqlab.tls.analysis.summary import is_of_suite

Suite = tuple[str, str]

_STANDARDS = ("ML-KEM", "ML-DSA")


class Featured(enum.Enum):
    """A change to the classical suite that the findings speak of. Its value names it as a sentence's subject."""

    LATTICE = "lattice cryptography"
    HASH = "a hash-based signature"
    CODE = "a code-based key exchange"


@dataclass(frozen=True)
class PairedCells:
    """Two cells' trials, of which the first are divided by the second's in the same block."""

    above: pd.DataFrame
    below: pd.DataFrame

    def ratio(self, metric: str) -> Mapping[str, Any]:
        """Estimate the typical ratio, as the columns `ratio`, `ratio_ci_low` and `ratio_ci_high`."""
        return Pairs.of(self.above, self.below, metric).typical_ratio().estimate.columns("ratio")

    @property
    def attempted(self) -> int:
        return int(self.above["attempted"].sum() + self.below["attempted"].sum())

    @property
    def failed(self) -> int:
        return self.attempted - int(self.above["completed"].sum() + self.below["completed"].sum())

    @property
    def was_throttled(self) -> bool:
        return bool(self.above["throttled"].any() or self.below["throttled"].any())


def trials_of(trials: pd.DataFrame, suite: Suite, clients: int) -> pd.DataFrame:
    """Keep the trials of one suite at one concurrency."""
    return trials[is_of_suite(trials, suite) & (trials["concurrency"] == clients)]


def featured_suites(suites: Sequence[Suite], baseline: Suite) -> dict[Featured, Suite]:
    """Choose a suite for each change that the grid has.

    A hash-based signature or a code-based key exchange replaces only its own half of the baseline. Lattice
    cryptography replaces both halves if the grid allows, and otherwise one.
    """
    baseline_kem, baseline_signature = baseline
    kems = [kem for kem, _ in suites]
    signatures = [signature for _, signature in suites]
    candidates = {
        Featured.LATTICE: (
            _first_of_family(kems, "kem", "lattice") or baseline_kem,
            _first_of_family(signatures, "signature", "lattice") or baseline_signature,
        ),
        Featured.HASH: (
            baseline_kem,
            _first_of_family(signatures, "signature", "hash") or baseline_signature,
        ),
        Featured.CODE: (_first_of_family(kems, "kem", "code") or baseline_kem, baseline_signature),
    }
    return {change: suite for change, suite in candidates.items() if suite != baseline and suite in suites}


def _first_of_family(names: Sequence[str], kind: algorithms.Kind, family: algorithms.Family) -> str | None:
    """Prefer NIST's lattice standards, and then the catalogue's order, which starts with Hoque's algorithms."""
    of_family = [
        algorithm.name
        for algorithm in algorithms.CATALOGUE
        if algorithm.kind == kind and algorithm.family == family and algorithm.name in names
    ]
    standards = [name for name in of_family if name.startswith(_STANDARDS)]
    return next(iter(standards or of_family), None)
