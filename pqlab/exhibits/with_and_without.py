"""The table of a disturbed run's main result, with and without its disturbed blocks."""

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.exhibits import footnotes
from pqlab.exhibits.basis import Basis, method_of_means
from pqlab.exhibits.definition import exhibit
from pqlab.exhibits.table import Table
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.results.run import Run
from pqlab.text.formatting import (
    MISSING,
    capitalised,
    counted,
    estimate,
    formatted_column,
    number,
    paragraph,
)

_MOST_ROWS = 16
_FIGURE_COLUMNS = (
    ("All blocks", "Mean"),
    ("All blocks", "Trials"),
    ("Undisturbed blocks", "Mean"),
    ("Undisturbed blocks", "Trials"),
    ("", "Change (%)"),
)


@exhibit
def with_and_without_table(run: Run) -> Table:
    """Tabulate the study's main result from all blocks, beside that from the undisturbed ones.

    Of many cells, the table shows those that change most. Its `data` has them all.

    Args:
        run: A measured run of any study.
    """
    key = f"{run.study}-with-and-without"
    title = f"The {run.study} run with and without its disturbed blocks."
    opening = paragraph(title, capitalised(run.disturbance.statement()))
    reason = _why_absent(run)
    if reason:
        return Table.absent(key, opening, reason)
    try:
        cells = run.table("with_and_without").dropna(subset="all_blocks")
    except PqlabError:
        return Table.absent(key, opening, "The summary has no single figure for each cell.")
    if cells.empty:
        return Table.absent(key, opening, "No cell has a result.")

    names = _cell_names(run, cells)
    largest_changes = cells["change_percent"].abs().fillna(0).nlargest(_MOST_ROWS)
    shown = cells.loc[largest_changes.index].sort_index()
    marks = _failure_marks(run, shown)
    rows = []
    for index, cell in shown.iterrows():
        figures = [estimate(cell, "all_blocks") + marks[index], number(cell["trials"], 1)]
        figures += [estimate(cell, "undisturbed"), number(cell["undisturbed_trials"], 1)]
        rows.append([*names.loc[index], *figures, _change(cell["change_percent"])])

    what = f"The figures are those of {cells['metric'].iloc[0]} in the run's summary."
    if len(shown) < len(cells):
        what += f" These are the {len(shown)} of {counted(len(cells), 'cell')} that change most."
    caption = paragraph(opening, what, run.provenance(), unlike_code_note(run, shown), _intervals(run, cells))
    caption = footnotes.with_footnotes(caption, marks)
    columns = [("", "KEM" if name == "kem" else capitalised(name.replace("_", " "))) for name in names]
    return Table(key, caption, [*columns, *_FIGURE_COLUMNS], rows, cells, text_columns=len(columns))


def _failure_marks(run: Run, cells: pd.DataFrame) -> pd.Series:
    """Mark each cell whose latency leaves out failed attempts."""
    summary = run.table("summary")
    keys = [name for name in run.cell_columns if name in cells]
    if not keys or cells["metric"].iloc[0] != "latency_ms" or not {"attempted", "completed"} <= set(summary):
        return pd.Series("", index=cells.index)
    counts = cells[keys].merge(summary, on=keys, how="left").set_index(cells.index)
    has_failures = counts["completed"] < counts["attempted"]
    return has_failures.map({True: footnotes.FAILED, False: ""})


def _why_absent(run: Run) -> str:
    if not run.disturbance.is_recorded:
        return "The run did not record whether it was disturbed."
    if not run.disturbance.blocks:
        return "No block was disturbed."
    if run.disturbance.covers_every_block:
        return f"Every {run.disturbance.covered_noun} was disturbed, so there are no results without them."
    return ""


def _cell_names(run: Run, cells: pd.DataFrame) -> pd.DataFrame:
    """Write the columns that tell the cells apart. A study with many has summary columns, its `headings`."""
    keys = [name for name in run.cell_columns if name in cells]
    described = cells[keys]
    rules = run.comparison_rules
    if rules.headings:
        summary = run.table("summary")[list(dict.fromkeys([*keys, *rules.headings]))]
        described = described.merge(summary, on=keys, how="left").set_index(cells.index)
        names = [*rules.baselines[0], *rules.headings]
        for key in keys:
            if key not in names and _tells_more_apart(described, key, names):
                names.append(key)
        keys = names
    varying = [name for name in keys if described[name].nunique(dropna=False) > 1] or keys
    texts = {name: formatted_column(described, name, exact=True) for name in varying}
    return pd.DataFrame(texts, cells.index)


def _tells_more_apart(rows: pd.DataFrame, column: str, others: list[str]) -> bool:
    """Whether `column` differs between any rows that agree in the `others`."""
    return len(rows.drop_duplicates([*others, column])) > len(rows.drop_duplicates(others))


def _change(percent: float) -> str:
    return MISSING if pd.isna(percent) else f"{percent:+z,.1f}".replace("-", "−")


def _intervals(run: Run, cells: pd.DataFrame) -> str:
    if cells["all_blocks_ci_low"].isna().all():
        return ""
    if cells["trials"].isna().all():  # A study's own summary, whose method pqlab does not know.
        return "The intervals are those of the study's own summary."
    of_all = Basis.of(run, cells["trials"])
    undisturbed = Basis.of(run.without_disturbed(), cells["undisturbed_trials"])
    text = of_all.sentence(f"Intervals are {method_of_means(run)}")
    if undisturbed.most > 1:
        text += f" Without the disturbed blocks they hold {undisturbed.scope}."
    return text
