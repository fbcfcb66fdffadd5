"""What the primitives' results have in common, whether measured, imported or published."""

import re

import pandas as pd

from pqlab.algorithms import CATALOGUE
from pqlab.results.base import Results
from pqlab.studies.primitives.analysis.trials import CELL, side_by_side

SCHEMES: tuple[str, ...] = ("ML-KEM", "Kyber", "HQC", "BIKE", "NTRU", "FrodoKEM")
SCHEMES += ("ML-DSA", "Dilithium", "Falcon", "SLH-DSA", "SPHINCS+")
"""In the order of every table, in which a standard stands beside its submission."""

_OPERATIONS = ("keygen", "encaps", "decaps", "sign", "verify")
_ORDERED = sorted(
    CATALOGUE,
    key=lambda it: (
        it.kind,
        (it.family != "classical") + (it.family == "hybrid"),
        next((index for index, scheme in enumerate(SCHEMES) if scheme in it.name), len(SCHEMES)),
        it.nist_level or 0,
    ),
)
_TRAITS = pd.DataFrame(
    [(it.name, it.kind, it.family, it.nist_level) for it in _ORDERED],
    columns=["algorithm", "kind", "family", "nist_level"],
).astype({"nist_level": float})


class PrimitiveTables(Results):
    cell_columns = (*CELL, "experiment", "threads", "batch_size")

    def ratios_to(self, other: Results) -> pd.DataFrame:
        return side_by_side(self.trials(), other.trials())

    def headline(self) -> pd.DataFrame:
        summary = self.table("summary")
        main = {
            "host",
            "machine",
            "algorithm",
            "operation",
            "implementation",
            "mean_us",
            "mean_cycles",
            "samples",
        }
        main |= {"source", "origin_note"} | ({"nist_level"} if self.is_published else set())
        return summary[[name for name in summary if re.sub("_ci_(low|high)$", "", name) in main]]


def described(cells: pd.DataFrame, hosts: list[str]) -> pd.DataFrame:
    """With what the catalogue says of each algorithm, in one order: a scheme's levels together, unknown names last."""
    traits = _TRAITS.drop(columns=[name for name in ("kind",) if name in cells])
    orders = {"algorithm": list(_TRAITS["algorithm"]), "operation": _OPERATIONS, "host": hosts}

    def position(column: pd.Series) -> pd.Series:
        names = dict.fromkeys([*orders[column.name], *column])
        return column.map({name: index for index, name in enumerate(names)}).astype(int)

    texts = dict.fromkeys((key for key in orders if key in cells), str)
    cells = cells.astype(texts).merge(traits, on="algorithm", how="left")
    return cells.sort_values(list(texts), key=position, kind="stable", ignore_index=True)
