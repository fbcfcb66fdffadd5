"""A run's checks against the specifications and against independent programs, as rows of the paper's validation."""

import pandas as pd

from pqlab.exhibits.outside_checks import OutsideCheck
from pqlab.results.run import Run


def outside_checks(run: Run) -> list[OutsideCheck]:
    """Count the algorithms whose sizes are the specified ones, and those that work with an independent program."""
    checks = []
    standards = run.table("standards")
    if not standards.empty:
        quantity = "Algorithms whose keys and outputs have the specified sizes"
        checks.append(_all_must_agree(quantity, "The specifications", standards))
    cross_checks = run.table("cross_checks")
    if not cross_checks.empty and cross_checks["independent"].any():
        independent = cross_checks[cross_checks["independent"]]
        quantity = "Algorithms that work, both ways, with an independent program"
        checks.append(_all_must_agree(quantity, ", ".join(independent["peer"].unique()), independent))
    return checks


def _all_must_agree(quantity: str, source: str, rows: pd.DataFrame) -> OutsideCheck:
    agrees = rows.groupby("algorithm")["agrees"].all()
    return OutsideCheck(quantity, source, str(len(agrees)), str(agrees.sum()), "0", bool(agrees.all()))
