"""Each cell's lead metric from all of a run's blocks, beside that from the undisturbed ones."""

from collections.abc import Sequence

import pandas as pd

from pqlab.analysis.intervals import Estimate
from pqlab.errors import PqlabError

_LABELS = ("source", "path")


def side_by_side(
    of_all: pd.DataFrame, of_undisturbed: pd.DataFrame, cell_columns: Sequence[str], lead_metric: str
) -> pd.DataFrame:
    """Make the table `with_and_without`. A cell that has no undisturbed trial lacks those figures.

    Args:
        of_all: The summary of all blocks.
        of_undisturbed: The summary of the undisturbed blocks.
        cell_columns: The columns that tell the study's cells apart.
        lead_metric: The summary's column to show. If it has none of that name, its first metric is shown.
    """
    keys = [name for name in cell_columns if name in of_all]
    has_one_row_per_cell = not of_all.duplicated(keys).any() if keys else len(of_all) <= 1
    if not has_one_row_per_cell:
        raise PqlabError(
            "the table `with_and_without` needs a `summary` with one row for each cell. Set the summary beside "
            "that of `pqlab show --without-disturbed` instead."
        )
    metric = lead_metric if lead_metric in of_all else _first_metric(of_all.drop(columns=keys))

    whole = of_all[keys].assign(metric=metric).join(_figures(of_all, metric, "all_blocks", prefix=""))
    undisturbed = _figures(of_undisturbed, metric, "undisturbed", prefix="undisturbed_")
    if keys:
        table = whole.merge(of_undisturbed[keys].join(undisturbed), on=keys, how="left")
    else:
        table = whole.join(undisturbed)
    table["change_percent"] = 100 * (table["undisturbed"] / table["all_blocks"] - 1)
    return table.assign(**{label: of_all[label].to_numpy() for label in _LABELS if label in of_all})


def _first_metric(cells: pd.DataFrame) -> str:
    """The first column that has an interval, or else the first that holds numbers."""
    numeric = [str(name) for name in cells.select_dtypes("number")]
    with_interval = [name for name in numeric if f"{name}_ci_low" in cells]
    if not numeric:
        raise PqlabError("the table `with_and_without` needs a `summary` with a column of numbers. Add one.")
    return (with_interval or numeric)[0]


def _figures(cells: pd.DataFrame, metric: str, name: str, prefix: str) -> pd.DataFrame:
    """Take a metric and its interval under another `name`, with the trials and the scope behind them."""
    if "trials" not in cells:  # The sidecar study counts a cell's trials under its paper's word.
        cells = cells.rename(columns={"repetitions": "trials"})
    new_names = dict(zip(Estimate().columns(metric), Estimate().columns(name), strict=True))
    new_names["trials"] = f"{prefix}trials"
    new_names["interval_scope"] = f"{prefix}interval_scope"
    return cells.reindex(columns=list(new_names)).rename(columns=new_names)
