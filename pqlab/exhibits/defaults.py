"""The exhibits that a project's own study gets without writing any: its description, a table and a figure."""

import pandas as pd

from pqlab import discovery
from pqlab.analysis.attempts import ATTEMPT, is_detail
from pqlab.analysis.energy import PREFIXES
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import source_column
from pqlab.errors import PqlabError, choose
from pqlab.exhibits import footnotes
from pqlab.exhibits import old_style as style
from pqlab.exhibits.basis import Basis, method_of_means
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
    caption = _caption(run, "The mean of each metric over a cell's trials.", metrics, "Intervals are")
    caption = footnotes.with_footnotes(caption, map("".join, rows))
    return Table(key, caption, columns, rows, cells, text_columns=len(run.cell_columns))


@exhibit
def summary_figure(run: Run, metric: str | None = None) -> Figure:
    """Plot one metric of a study of your own: each cell's mean and 95% interval, and its trials.

    Args:
        run: A run of a study from a project's `studies/` folder.
        metric: A column of the summary. By default it is `latency_ms`, or else the first metric.
    """
    _require_own_study(run)
    cells = run.table("summary")
    metrics = _metrics(cells)
    key = f"{run.study}-means" if metric is None else safe_key(f"{run.study}-means-{metric}")
    if not metrics or not set(run.cell_columns) <= set(cells):
        return Figure.absent(key, run.provenance(), "The summary has no metric with an interval.")
    if len(cells) > _MOST_PLOTTED_CELLS:
        return Figure.absent(key, run.provenance(), f"{len(cells):,} cells are too many for one figure.")
    if metric is None:
        metric = "latency_ms" if "latency_ms" in metrics else metrics[0]
    metric = choose("metric", metric, metrics)

    with style.applied():
        figure, (axes,) = style.new_figure(style.PAGE_IN, 0.6 + 0.22 * len(cells), 1, 1)
        positions = range(len(cells))
        for position, (_, cell) in enumerate(cells.iterrows()):
            values = _values_of_trials(run, cell, metric)
            axes.plot(values, [position] * len(values), ls="", marker="|", ms=7, color="0.55")
        bars = style.error_bars(cells, metric)
        axes.errorbar(cells[metric], positions, xerr=bars, ls="", marker="o", color=style.PALETTE[5])
        axes.set_yticks(positions, _cell_names(run, cells))
        axes.set_ylim(len(cells) - 0.5, -0.5)
        axes.set_xlabel(one_line(_full_name(run, metric)))
        style.fit_scale(axes, "x", cells[metric])
    what = f"{metric_words(metric).name} in each cell. A dot is the mean, and each grey tick is one trial."
    return Figure(key, _caption(run, what, [metric], "Bars are"), figure)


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
        return _full_name(run, "latency_ms"), _GROUPED_LATENCIES[metric]
    for role in PREFIXES:
        if metric == ATTEMPT.energy_column(role):
            return _full_name(run, metric), "In all"
        if metric == ATTEMPT.above_idle_column(role):
            return _full_name(run, ATTEMPT.energy_column(role)), "Above idle"
    return "", _full_name(run, metric)


def _full_name(run: Run, metric: str) -> str:
    """A metric's name with its unit, and with its source unless it was measured."""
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


def _values_of_trials(run: Run, cell: pd.Series, metric: str) -> list[float]:
    trials = run.trials()
    if not {metric, *run.cell_columns} <= set(trials):
        return []
    for column in run.cell_columns:
        trials = trials[trials[column] == cell[column]]
    return list(trials[metric])


def _completed_with_flags(cell: pd.Series) -> str:
    text = f"{cell['completed']:,.0f} of {cell['attempted']:,.0f}"
    throttled_trials = cell.get("throttled_trials")
    if pd.notna(throttled_trials) and throttled_trials > 0:
        text += footnotes.THROTTLED
    if cell["completed"] < cell["attempted"]:
        text += footnotes.FAILED
    return text


def _caption(run: Run, what: str, metrics: list[str], intervals_are: str) -> str:
    sentences = [what, run.provenance()]
    if any(source_column(metric) != "source" for metric in metrics):
        sentences += power_sentences(run)
    sentences.append(_intervals_sentence(run, intervals_are))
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


def _intervals_sentence(run: Run, intervals_are: str) -> str:
    cells = run.table("summary")
    if "trials" not in cells:
        return ""
    return Basis.of(run, cells["trials"]).sentence(f"{intervals_are} {method_of_means(run)}")
