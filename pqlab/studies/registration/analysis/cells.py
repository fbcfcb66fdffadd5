"""The columns that tell the registration study's cells apart, and the order in which tables list them."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from pqlab.analysis.ordering import sorted_by
from pqlab.studies.registration.deployments import DEPLOYMENTS

SUITE = ["kem", "signature", "ca"]
VARIANT = ["deployment", *SUITE]
CONDITIONS = ["connection", "n2", "delay_ms", "burst"]
CELL = [*VARIANT, *CONDITIONS]
TRIAL = [*CELL, "replicate", "repetition", "trial"]

CONNECTIONS = ("pooled", "fresh")
PARTS = ("function", "sidecar", "n2_sidecar", "database", "gnb", "ues", "switch")
"""The kinds of process. The last three are the RAN's and pqlab's, and no part of the core."""

_ORDERS = {"deployment": DEPLOYMENTS, "connection": CONNECTIONS, "part": PARTS}


def in_order(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Sort by `keys`, with the deployments, the connections and the parts in the orders above."""
    return sorted_by(table, keys, _ORDERS)


def groups(rows: pd.DataFrame, keys: Sequence[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Split `rows` by `keys`, in the order of the tables, and give each group's labels beside it."""
    for values, group in in_order(rows, keys).groupby(list(keys), sort=False):
        yield dict(zip(keys, values, strict=True)), group


def lost_a_ue(rows: pd.DataFrame) -> pd.Series:
    """Tell, for each trial or cell, whether a UE failed in any trial of its cell."""
    failed = rows["attempted"] - rows["completed"]
    return failed.groupby([rows[name] for name in CELL]).transform("sum") > 0


def blank_failing_cells(trials: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Blank `metrics` in every trial of a cell in which a UE failed, since the survivors' numbers are biased."""
    is_failing = lost_a_ue(trials)
    return trials.assign(**{metric: trials[metric].mask(is_failing) for metric in metrics})


def matching(rows: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    """Keep the rows that have all of these values."""
    return rows[rows[list(labels)].eq(pd.Series(labels)).all(axis="columns")]
