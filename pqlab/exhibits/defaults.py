"""The exhibits that a project's own study gets without writing any: its description, a table and a figure."""

import pandas as pd
import seaborn as sns
from matplotlib import pyplot

from pqlab import discovery
from pqlab.analysis.attempts import ATTEMPT, is_detail
from pqlab.analysis.energy import PREFIXES
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import source_column
from pqlab.errors import PqlabError, choose
from pqlab.exhibits import cell_rows, colours, footnotes, plots
from pqlab.exhibits.basis import INTERVALS_OF_SHARES, Basis, method_of_means
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.cell_rows import Where
from pqlab.exhibits.definition import exhibit
from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.keys import safe_key
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.printable import one_line
from pqlab.results import host_words
from pqlab.results.run import Run
from pqlab.text.formatting import (
    as_typed,
    counted,
    formatted_column,
    is_interval_end,
    listed,
    metric_words,
    paragraph,
)

_MOST_PLOTTED_CELLS = 50
_GROUPED_LATENCIES = {"latency_ms": "Mean", "latency_median_ms": "Median", "latency_p95_ms": "p95"}


@exhibit
def study_text(run: Run) -> Text:
    """Describe a study of your own: its docstring, its hosts and parameters, and the run's warnings.

    Args:
        run: A run of a study from a project's `studies/` folder.
    """
    _require_own_study(run)
    numbers = Numbers()
    setup = run.setup()
    cells = counted(len(run.table("summary")), "cell")
    numbers.note("repetitions", counted(run.record.parameters["repetitions"], "time"))
    testbed = (
        f"The server ran on {host_words.describe_role(run.record, 'server')}, and the clients on "
        f"{host_words.describe_role(run.record, 'client')}. Between them was "
        f"{numbers.note('path', host_words.describe_path(run.record))}. We measured {numbers.note('cells', cells)}, "
        f"starting at {run.progress()['started']}. The plan had {numbers.note('blocks', describe_blocks(run))}."
    )
    if setup.get("parameters"):
        testbed += f" The other parameters were {setup['parameters']}."
    paragraphs = {
        "about": run.record.description.about,
        "testbed": f"{testbed} {run.record.description.caveat}".strip(),
        **limits_and_advice(run),
    }
    return Text(f"{run.study}-about", paragraphs, numbers, paper_only=["limits"])


@exhibit
def summary_table(run: Run) -> Table:
    """Tabulate a study of your own: a row for each cell, with the main metrics and their 95% intervals.

    Args:
        run: A run of a study from a project's `studies/` folder.
    """
    _require_own_study(run)
    cells = run.table("summary")
    key = f"{run.study}-summary"
    if not set(run.cell_columns) <= set(cells) or not _metrics(cells):  # The study has a summary of its own.
        return Table.from_frame(key, f"The summary of the run. {run.provenance()}", run.headline())

    metrics = [name for name in _metrics(cells) if not is_detail(name) and not _repeats_the_server(run, name)]
    columns = [("", name) for name in run.cell_columns]
    cells_by_column = [_cell_values(cells, name) for name in run.cell_columns]
    if "attempted" in cells and "completed" in cells:
        columns.append(("", "Completed"))
        cells_by_column.append([_completed_with_flags(cell) for _, cell in cells.iterrows()])
    for metric in metrics:
        columns.append(_column_heading(run, metric))
        cells_by_column.append(formatted_column(cells, metric))
    rows = [list(row) for row in zip(*cells_by_column, strict=True)]
    caption = caption_of(run, "The mean of each metric over a cell's trials.", metrics, "Intervals are")
    caption = footnotes.with_footnotes(caption, map("".join, rows))
    return Table(key, caption, columns, rows, cells, text_columns=len(run.cell_columns))


@figure_exhibit(suites=False)
def summary_figure(run: Run, metric: str | None = None, *, where: Where | None = None) -> Figure:
    """Plot one metric of a study of your own: each cell's mean and 95% interval, and its trials.

    Args:
        run: A run of a study from a project's `studies/` folder.
        metric: A column of the summary. By default it is `latency_ms`, or else the first metric.
        where: Show only the cells that have these values of the study's parameters, as in `{"size": [1, 8]}`.
    """
    _require_own_study(run)
    all_cells = run.table("summary")
    metrics = _metrics(all_cells)
    key = f"{run.study}-means" if metric is None else safe_key(f"{run.study}-means-{metric}")
    if not metrics or not set(run.cell_columns) <= set(all_cells):
        return Figure.absent(key, run.provenance(), "The summary has no metric with an interval.")
    cells = cell_rows.cells_where(all_cells, where, run.cell_columns)
    if len(cells) > _MOST_PLOTTED_CELLS:
        why = f"{len(cells):,} cells are too many for one figure. Choose some with `where`."
        return Figure.absent(key, run.provenance(), why)
    if metric is None:
        metric = "latency_ms" if "latency_ms" in metrics else metrics[0]
    metric = choose("metric", metric, metrics)
    if cells[metric].isna().all():
        return Figure.absent(key, run.provenance(), "None of the chosen cells has a value.")

    # The plotted tables get columns of their own, since a study's may have any name.
    ends = {f"value_{end}": cells.get(f"{metric}_{end}") for end in ("ci_low", "ci_high")}
    means = pd.DataFrame({"value": cells[metric], **ends}).astype(float).assign(row=range(len(cells)))
    trials = _trials_by_row(run, cells, metric)
    figure, axes = pyplot.subplots()
    sns.scatterplot(trials, x="value", y="row", marker="|", s=50, color="0.55", linewidth=1, ax=axes)
    sns.scatterplot(means, x="value", y="row", s=22, color=colours.BLUE, linewidth=0, ax=axes)
    plots.add_interval_bars(axes, means, "value", "row", [colours.BLUE])
    names = cell_rows.fitting_names(_cell_names(run, cells))
    cell_rows.name_rows(axes, names)
    axes.set_xlabel(one_line(metric_heading(run, metric)))
    plots.fit_scale(axes, "x", means["value"])

    marks = "A dot is the mean." if trials.empty else "A dot is the mean, and each grey tick is one trial."
    what = f"{metric_words(metric).name} in each cell. {marks}"
    caption = paragraph(
        caption_of(run, what, [metric], "Bars are"), cell_rows.limits_sentence(all_cells, cells, where)
    )
    height_in = 0.6 + max(0.22 * len(cells), cell_rows.height_of_rows_in(names))
    return Figure(key, caption, plots.finish(figure, height_in))


def _require_own_study(run: Run) -> None:
    if run.study in discovery.built_in_names():
        raise PqlabError(
            f"this exhibit needs a run of a study of your own, and {run.name} is a {run.study} run. "
            "Use that study's own exhibits, which its notebook shows."
        )


def _metrics(cells: pd.DataFrame) -> list[str]:
    """The columns that have an interval, and a value in some cell."""
    with_interval = [name for name in cells if not is_interval_end(name) and f"{name}_ci_low" in cells]
    return [name for name in with_interval if cells[name].notna().any()]


def _repeats_the_server(run: Run, metric: str) -> bool:
    """Where every client is on the server's machine, the clients' energy is the server's again."""
    return source_column(metric) == "client_energy_source" and _is_one_machine(run)


def _is_one_machine(run: Run) -> bool:
    return set(run.clients) <= set(run.record.hosts[run.server].shares_machine_with)


def _column_heading(run: Run, metric: str) -> tuple[str, str]:
    """A metric's group and heading in the table. A metric that stands alone has no group."""
    if metric in _GROUPED_LATENCIES:
        return metric_heading(run, "latency_ms"), _GROUPED_LATENCIES[metric]
    for role in PREFIXES:
        if metric == ATTEMPT.energy_column(role):
            return metric_heading(run, metric), "In all"
        if metric == ATTEMPT.above_idle_column(role):
            return metric_heading(run, ATTEMPT.energy_column(role)), "Above idle"
    return "", metric_heading(run, metric)


def metric_heading(run: Run, metric: str) -> str:
    """Name a metric of a user's study, with its unit, and with its source unless it was measured."""
    words = metric_words(metric)
    name = words.name
    column = source_column(metric)
    if column != "source":
        side = "client" if column == "client_energy_source" else "server"
        owner = "Machine" if _is_one_machine(run) else side.capitalize()
        name = f"{owner} {name.lower().removeprefix(f'{side} ')}"
    sources = set(run.table("summary").get(column, ())) - {"measured", NOT_MEASURED}
    in_brackets = ", ".join(filter(None, [words.unit, *sorted(sources)]))
    return f"{name} ({in_brackets})" if in_brackets else name


def _cell_values(cells: pd.DataFrame, column: str) -> list[str]:
    return [as_typed(value) for value in cells[column].tolist()]


def _cell_names(run: Run, cells: pd.DataFrame) -> list[str]:
    if not run.cell_columns:
        return [run.study for _ in range(len(cells))]
    parts_by_column = []
    for column in run.cell_columns:
        values = _cell_values(cells, column)
        if pd.api.types.is_numeric_dtype(cells[column]):
            values = [f"{column} = {value}" for value in values]
        parts_by_column.append(values)
    return [one_line(", ".join(parts)) for parts in zip(*parts_by_column, strict=True)]


def _trials_by_row(run: Run, cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """List each trial's `value`, and the `row` of its cell in the figure."""
    trials = run.trials()
    if not {metric, *run.cell_columns} <= set(trials):
        return pd.DataFrame(columns=["value", "row"], dtype=float)
    row_of_cell = {name: row for row, name in enumerate(_cell_names(run, cells))}
    rows = [row_of_cell.get(name) for name in _cell_names(run, trials)]
    return pd.DataFrame({"value": trials[metric], "row": rows}).astype(float).dropna()


def _completed_with_flags(cell: pd.Series) -> str:
    text = f"{cell['completed']:,.0f} of {cell['attempted']:,.0f}"
    throttled_trials = cell.get("throttled_trials")
    if pd.notna(throttled_trials) and throttled_trials > 0:
        text += footnotes.THROTTLED
    if cell["completed"] < cell["attempted"]:
        text += footnotes.FAILED
    return text


def caption_of(run: Run, what: str, metrics: list[str], intervals_are: str) -> str:
    """Make a caption for `metrics` of a user's study: `what` is shown, where it came from, and its intervals."""
    sentences = [what, run.provenance()]
    if any(source_column(metric) != "source" for metric in metrics):
        sentences += power_sentences(run)
    sentences.append(_intervals_sentence(run, metrics, intervals_are))
    return " ".join(filter(None, sentences))


def power_sentences(run: Run) -> list[str]:
    """Name the sensor or the model behind the energy of a study of the user's own."""
    hosts_by_method: dict[str, list[str]] = {}
    for host, source in run.power_sources.items():
        hosts_by_method.setdefault(host_words.describe_power(source), []).append(
            host_words.host_in_words(host)
        )
    sentences = [f"Power on {listed(hosts)} is {method}." for method, hosts in hosts_by_method.items()]
    sentences.append(f"Energy is that of a whole machine, for one completed {ATTEMPT.noun}.")
    if run.record.ends_share_a_machine:
        sentences.append("Client and server share a machine, so power and energy cover both.")
    return sentences


def _intervals_sentence(run: Run, metrics: list[str], intervals_are: str) -> str:
    cells = run.table("summary")
    if "trials" not in cells:
        return ""
    method = INTERVALS_OF_SHARES if metrics == ["completion_rate"] else method_of_means(run)
    trial_counts = cells["trials"]
    trials = run.trials()
    if len(metrics) == 1 and run.cell_columns and {*metrics, *run.cell_columns} <= set(trials):
        # A trial may lack this metric, and energy may have a pass of its own.
        trial_counts = trials[metrics[0]].groupby(pd.Index(_cell_names(run, trials))).count()
    return Basis.of(run, trial_counts).sentence(f"{intervals_are} {method}")
