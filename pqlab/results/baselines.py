"""Choosing the cells that others are divided by."""

import copy
from collections.abc import Iterable, Sequence

import pandas as pd

from pqlab.analysis.pairing import Labels, split_into_cells
from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.results.published import Published
from pqlab.results.sides import SideReader
from pqlab.store.reader import StoredRun


def with_baseline(results: Results, typed: object) -> Results:
    """Make a view of `results` whose tables divide by the suite that the user typed."""
    if not results.comparison_rules.offers_baseline_choice:
        raise PqlabError(
            f"{results.name} ({results.study}) has no table that divides by a baseline suite, so there is none to "
            "choose. Only results of the handshakes study and runs of the network study have one. For any two "
            "cells of a run, use `pqlab contrast`."
        )
    printed_names = results.published.assumed_names if isinstance(results, Published) else {}
    suite = SideReader(results.trials(), ["kem", "signature"], results.name, printed_names).suite(typed)
    view = copy.copy(results)
    view.forget_tables()
    view.chosen_baseline = suite
    return view


def first_in_both(candidates: Iterable[Labels | None], a: pd.DataFrame, b: pd.DataFrame) -> Labels | None:
    """Find the first of some baselines that two tables of trials both have."""
    for baseline in candidates:
        if baseline and _has(a, baseline) and _has(b, baseline):
            return baseline
    return None


def of_controls(stored: StoredRun, cell_columns: Sequence[str]) -> Labels:
    """Work out a run's baseline from its control cells: the values that they share, in columns that vary."""
    controls = pd.DataFrame([trial.cell for trial in stored.all_trials if trial.purpose == "control"])
    cells = pd.DataFrame([trial.cell for trial in stored.all_trials])
    shared = [name for name in cell_columns if name in controls and controls[name].nunique() == 1]
    return {name: controls[name].iloc[0] for name in shared if cells[name].nunique() > 1}


def _has(trials: pd.DataFrame, labels: Labels) -> bool:
    if not all(column in trials for column in labels):
        return False
    return any(cell.matches(labels) for cell in split_into_cells(trials, list(labels)))
