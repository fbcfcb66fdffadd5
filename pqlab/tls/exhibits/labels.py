"""The words that say where a number came from. Every heading, axis and caption takes them from here."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pqlab.analysis.energy_pass import is_energy_window
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import source_column
from pqlab.exhibits.basis import INTERVALS_OF_MEANS, Basis, method_of_means
from pqlab.exhibits.footnotes import DROPPED, FAILED, THROTTLED, UNDERLOADED
from pqlab.exhibits.keys import safe_key
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.results import host_words
from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.results.published import Published
from pqlab.text.formatting import capitalised, counted, listed, paragraph
from pqlab.tls.analysis.summary import is_of_suite
from pqlab.tls.exhibits import stated
from pqlab.tls.exhibits.quantities import quantity_name, quantity_unit
from pqlab.tls.run import LoopingRun


def keyed(results: Results, name: str) -> str:
    """Name an exhibit's files. Those of a published set carry its name, so that they never replace a run's."""
    return safe_key(f"{name}-{results.name}") if results.is_published else name


def source_of(results: Results, metric: str) -> str:
    """Say where a metric came from, such as `measured`, `estimated` or `published`."""
    trials = results.trials()
    if metric not in trials or trials[metric].isna().all():
        return NOT_MEASURED
    return str(trials[source_column(metric)].iloc[0])


def name_of(results: Results, metric: str) -> str:
    """Name a metric. Where client and server shared a machine, its power and CPU use are not those of either."""
    name = quantity_name(metric)
    is_power_or_energy = source_column(metric) != "source"
    is_of_whole_machine = is_power_or_energy or metric == "server_cpu_percent"
    if is_of_whole_machine and _ends_share_a_machine(results):
        return name.replace("Server", "Machine").replace("Client", "Machine")
    return name


def heading(results: Results, metric: str, separator: str = " ") -> str:
    """Make the heading of a column or an axis: the metric's name, the `separator`, and its unit and source."""
    unit = quantity_unit(metric)
    source = source_of(results, metric)
    if source not in ("measured", "published", NOT_MEASURED):
        unit += f", {source}"
    return f"{name_of(results, metric)}{separator}({unit})"


def flags(results: Results, suite: tuple[str, str], level: int | None = None) -> str:
    """Get the footnote marks of a suite at the concurrency `level`, or at any concurrency by default."""
    if isinstance(results, Published):
        return ""
    summary = results.table("summary")
    is_wanted = is_of_suite(summary, suite)
    if level is not None:
        is_wanted &= summary["concurrency"] == level
    # Dropping the other columns first saves time, since this runs for every cell of a table.
    cells = summary.filter(["throttled_trials", "attempted", "completed", "dropped_packets"])[is_wanted]

    marks = ""
    if "throttled_trials" in cells and cells["throttled_trials"].sum() > 0:
        marks += THROTTLED
    if (cells["completed"] < cells["attempted"]).any():
        marks += FAILED
    if _has_drops(cells):
        marks += DROPPED
    return marks + underload_flag(results, suite, level)


def underload_flag(results: Results, suite: tuple[str, str], level: int | None = None) -> str:
    """Get the mark of a suite whose clients were not kept busy at the concurrency `level`, or at any by default."""
    if not isinstance(results, LoopingRun):
        return ""
    levels = {clients for kem, signature, clients in results.underloaded_cells if (kem, signature) == suite}
    is_underloaded = bool(levels) if level is None else level in levels
    return UNDERLOADED if is_underloaded else ""


def drops_note(cells: pd.DataFrame, kind: str = "cell") -> str:
    """Make a caption's sentence on the packets that a 5G user plane dropped, if any. `kind` is the noun for a row."""
    if not _has_drops(cells):
        return ""
    packets = counted(cells["dropped_packets"].sum(), "packet")
    affected = (cells["dropped_packets"] > 0).sum()
    return (
        f"The 5G user plane itself dropped {packets}, in {affected} of the {counted(len(cells), kind)}; "
        "the run's table of drops says where."
    )


def basis_of(results: Results, metrics: Sequence[str] = ("latency_ms",)) -> Basis:
    """Count the trials behind the intervals of `metrics`. A trial may lack one, such as its energy."""
    trials = results.trials()
    measured = [metric for metric in metrics if metric in trials and trials[metric].notna().any()]
    counts = trials.groupby(list(results.cell_columns), dropna=False)[measured].count()
    are_windows = bool(measured) and measured == _of_energy_pass(results, measured)
    return Basis.of(results, counts.to_numpy().ravel(), "energy window" if are_windows else "trial")


def intervals_note(results: Results, metrics: Sequence[str], marks: str) -> str:
    """Make a caption's sentence on the kind of interval, and on what it holds for.

    Args:
        results: Only a run of looping clients, or an import that has intervals, gets a sentence.
        metrics: The columns of the summary that are shown. With none, the exhibit has its own t intervals.
        marks: The start of the sentence, such as "Bars are". If it is empty, so is the sentence.
    """
    if isinstance(results, Imported) and marks:
        return stated.intervals_note(results.trials(), metrics, marks)
    if not isinstance(results, LoopingRun) or not marks:
        return ""
    if not metrics:
        return basis_of(results).sentence(f"{marks} {INTERVALS_OF_MEANS}")
    if all(source_of(results, metric) == NOT_MEASURED for metric in metrics):
        return ""
    intervals = f"{marks} {method_of_means(results)}"
    of_energy = _of_energy_pass(results, metrics)
    of_timing = [metric for metric in metrics if metric not in of_energy]
    if not of_energy or not of_timing:
        return basis_of(results, metrics).sentence(intervals)
    windows = basis_of(results, of_energy)
    ending = f", and hold {windows.scope}" if windows.most > 1 else ", whose one window gives no interval"
    on_timing = basis_of(results, of_timing).sentence(intervals)
    return f"{on_timing} Power and energy come from the energy pass{ending}."


def power_note(results: Results, metrics: Iterable[str]) -> str:
    """Make a caption's sentences on the sensor or the model behind those `metrics` that are power or energy."""
    if isinstance(results, Imported):
        return stated.power_note(results.trials(), metrics)
    if not isinstance(results, LoopingRun):
        return ""
    source_columns = {source_column(metric) for metric in metrics}
    shows_clients = "client_energy_source" in source_columns
    hosts = []
    if "energy_source" in source_columns:
        hosts.append(results.server)
    if shows_clients:
        hosts.extend(results.clients)

    notes = _describe_power_sources(results, hosts)
    if any(results.power_sources[host].label != NOT_MEASURED for host in hosts):
        if _ends_share_a_machine(results):
            notes.append("Client and server share a machine, so power and energy cover both.")
        elif shows_clients and len(results.clients) > 1:
            notes.append("Energy adds up over the client machines in use; power is that of one.")
        if results.five_g:
            notes.append(results.five_g.power_note())
    return " ".join(notes)


def caption(
    results: Results,
    what: str,
    metrics: Sequence[str] = (),
    marks: str = "Intervals are",
    shown: pd.DataFrame | None = None,
) -> str:
    """Make a whole caption: what is shown, where it came from, and what its code, power and intervals are.

    Args:
        results: A run, an import or a published set, of any study.
        what: The sentences that say what the exhibit shows.
        metrics: The columns of the summary that it shows.
        marks: The start of the sentence on intervals. Leave it empty if the exhibit has none.
        shown: The rows whose suites the exhibit compares. By default it compares all.
    """
    return paragraph(
        capitalised(what),
        results.provenance(),
        unlike_code_note(results, shown),
        power_note(results, metrics),
        intervals_note(results, metrics, marks),
    )


def _of_energy_pass(results: Results, metrics: Sequence[str]) -> list[str]:
    """List those `metrics` that have values, and have them from the windows of an energy pass."""
    trials = results.trials()
    windows = trials[is_energy_window(trials)]
    return [metric for metric in metrics if metric in windows and windows[metric].notna().any()]


def _describe_power_sources(run: LoopingRun, hosts: list[str]) -> list[str]:
    """Make one sentence for each group of hosts with the same source."""
    hosts_by_description: dict[str, list[str]] = {}
    for host in hosts:
        description = host_words.describe_power(run.power_sources[host])
        hosts_by_description.setdefault(description, []).append(host_words.host_in_words(host))
    return [
        f"Power on {listed(names)} is {description}." for description, names in hosts_by_description.items()
    ]


def _has_drops(cells: pd.DataFrame) -> bool:
    return "dropped_packets" in cells and bool(cells["dropped_packets"].any())


def _ends_share_a_machine(results: Results) -> bool:
    if isinstance(results, Imported):
        return stated.ends_share_a_machine(results.trials())
    return isinstance(results, LoopingRun) and results.record.ends_share_a_machine
