"""Telling a copy of a timing from a repetition of it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

_FIGURES = ("iterations", "mean_us", "sd_us", "mean_cycles")


@dataclass(frozen=True)
class _Fingerprint:
    """What a timing shares with its copies. A copy may have lost its `setup` or its `started`, which is then empty."""

    subject: tuple[str, ...]
    figures: str
    setup: tuple[str, ...]
    started: str

    @classmethod
    def of(cls, row: dict[str, Any]) -> "_Fingerprint":
        return cls(
            subject=(row["algorithm"].casefold(), row["kind"], row["operation"]),
            # As text, a missing figure equals another.
            figures=" ".join(f"{row[name]:.12g}" for name in _FIGURES),
            setup=() if row["is_second_hand"] else (row["host"], row["implementation"], row["build"]),
            started=row["started"],
        )

    def possible_copies(self) -> set["_Fingerprint"]:
        """List the fingerprints that a copy of this timing could have."""
        without_setup = replace(self, setup=())
        return {self, without_setup, replace(self, started=""), replace(without_setup, started="")}


def without_copies(timings: pd.DataFrame) -> pd.DataFrame:
    """Leave out each timing that repeats another's figures, unless its build or its start shows another run.

    liboqs's count, mean and spread do not recur by chance, but one of OpenSSL's rates may. So a reader can give rows
    a `block`, such as their run, and a block is left out only if all of its rows are repeats.
    """
    seen: set[_Fingerprint] = set()
    kept = []
    for block in sorted(_blocks(timings), key=_originals_first):
        if not seen.issuperset(block.values()):
            kept += list(block)
            for fingerprint in block.values():
                seen |= fingerprint.possible_copies()
    return timings.loc[sorted(kept)]


def _blocks(timings: pd.DataFrame) -> list[dict[int, _Fingerprint]]:
    """Group the rows' fingerprints, each under its row's number."""
    blocks: dict[object, dict[int, _Fingerprint]] = defaultdict(dict)
    for number, row in timings.to_dict("index").items():
        key = number if pd.isna(row["block"]) else (row["reading"], row["block"])
        blocks[key][number] = _Fingerprint.of(row)
    return list(blocks.values())


def _originals_first(block: dict[int, _Fingerprint]) -> tuple[bool, bool, int]:
    """Sort first the blocks that state their set-up, then those that state their start, and then the longer ones."""
    first = next(iter(block.values()))
    return not first.setup, not first.started, -len(block)
