"""The columns that tell the sidecar study's cells apart, and the order in which tables list them."""

from collections.abc import Sequence

import pandas as pd

from pqlab.analysis.ordering import sorted_by
from pqlab.studies.sidecar.deployment_names import DEPLOYMENTS

SUITE = ["kem", "signature", "ca"]
VARIANT = ["deployment", *SUITE]
CELL = [*VARIANT, "connection"]
TRIAL = [*CELL, "replicate", "repetition", "trial"]

CONNECTIONS = ("pooled", "fresh")
OPERATIONS = ("register", "discover", "heartbeat")
PARTS = ("client_sidecar", "server_sidecar", "wrapper_kem", "wrapper_sign", "nrf", "mongodb", "driver")
"""The kinds of process that a timed request passes through."""
PAPERS_SUITE = {"kem": "ML-KEM-768", "signature": "ML-DSA-65", "ca": "ML-DSA-65"}
"""The suite of Faval et al.'s main results."""

_ORDERS = {"deployment": DEPLOYMENTS, "connection": CONNECTIONS, "operation": OPERATIONS, "part": PARTS}


def in_order(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Sort by `keys`: in the orders above where there is one, and otherwise alphabetically or by number."""
    return sorted_by(table, keys, _ORDERS)


def main_variants(summary: pd.DataFrame) -> pd.DataFrame:
    """Choose one variant of each deployment: the one that shares the most algorithms with the paper's suite."""
    variants = summary[VARIANT].drop_duplicates()
    shared_count = variants[SUITE].eq(pd.Series(PAPERS_SUITE)).sum(axis="columns")
    closest = shared_count.groupby(variants["deployment"], sort=False).idxmax()
    return variants.loc[closest].reset_index(drop=True)


def with_papers_suite(cells: pd.DataFrame, deployment: str, ca: str = PAPERS_SUITE["ca"]) -> pd.DataFrame:
    """Keep one deployment's rows that have the paper's key exchange and signature, under one CA."""
    wanted = pd.Series(PAPERS_SUITE | {"deployment": deployment, "ca": ca})
    return cells[cells[wanted.index].eq(wanted).all(axis="columns")]


def papers_wrappers(cells: pd.DataFrame, ca: str = PAPERS_SUITE["ca"]) -> pd.DataFrame:
    """Keep the rows in which, as in the paper, every request goes through the wrappers with the paper's suite."""
    return with_papers_suite(cells[cells["connection"] == "fresh"], "pqc_wrappers", ca)
