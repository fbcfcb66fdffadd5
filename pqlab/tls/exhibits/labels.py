"""The words that say where a number came from. Every heading, axis and caption takes them from here."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import source_column
from pqlab.exhibits.footnotes import DROPPED, FAILED, THROTTLED
from pqlab.results import host_words
from pqlab.results.base import Results
from pqlab.text.formatting import capitalised, counted, listed
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.exhibits.quantities import quantity_name, quantity_unit
from pqlab.tls.run import LoopingRun


def keyed(results: Results, name: str) -> str:
    """The name of an exhibit's files."""
    return f"{name}-{results.name}" if results.is_published else name


def source_of(results: Results, metric: str) -> str:
    trials = results.trials()
    if metric not in trials or trials[metric].isna().all():
        return NOT_MEASURED
    return str(trials[source_column(metric)].iloc[0])


def heading(results: Results, metric: str, separator: str = " ") -> str:
    name, source = quantity_name(metric), source_of(results, metric)
    if _covers_both(results) and (source_column(metric) != "source" or metric == "server_cpu_percent"):
        name = name.replace("Server", "Machine").replace("Client", "Machine")
    marked = "" if source in ("measured", "published", NOT_MEASURED) else f", {source}"
    return f"{name}{separator}({quantity_unit(metric)}{marked})"


def flags(results: Results, suite: tuple[str, str], level: int | None = None) -> str:
    """The marks of one cell; with no `level`, of any cell of the suite."""
    if results.is_published:
        return ""
    cells = results.table("summary").filter(
        [*CELL, "throttled_trials", "attempted", "completed", "dropped_packets"]
    )
    cells = cells[(cells["kem"] == suite[0]) & (cells["signature"] == suite[1])]
    cells = cells if level is None else cells[cells["concurrency"] == level]
    marks = ""
    if cells["throttled_trials"].sum() > 0:
        marks += THROTTLED
    if (cells["completed"] < cells["attempted"]).any():
        marks += FAILED
    if "dropped_packets" in cells and cells["dropped_packets"].any():
        marks += DROPPED
    return marks


def drops_note(cells: pd.DataFrame, kind: str = "cell") -> str:
    """A caption's sentence on the packets that a 5G user plane dropped in these rows of a table, if it did."""
    if "dropped_packets" not in cells or not cells["dropped_packets"].any():
        return ""
    packets = counted(cells["dropped_packets"].sum(), "packet")
    affected = (cells["dropped_packets"] > 0).sum()
    return (
        f"The 5G user plane itself dropped {packets}, in {affected} of the {counted(len(cells), kind)}; "
        "the run's table of drops says where."
    )


def intervals_note(results: Results, metrics: Sequence[str], marks: str) -> str:
    """With no `metrics` from the summary, the intervals are t intervals whatever the run was loaded with."""
    if not isinstance(results, LoopingRun) or not marks:
        return ""
    # A trial may lack one metric, such as its energy, and have the others.
    counts = results.trials().groupby(CELL)[list(metrics) or ["attempted"]].count()
    fewest, most = counts[counts > 0].min(axis=None), counts.max(axis=None)
    if most <= 1:
        return "No cell has a second trial, so there are no intervals."
    trials = counted(int(most), "trial") if fewest == most else f"{fewest:.0f} to {most} trials"
    is_bootstrap = results.intervals == "bootstrap" and metrics
    kind = "bootstrap intervals (t where trials are few)" if is_bootstrap else "t intervals"
    return f"{marks} 95% {kind} over {trials}."


def power_note(results: Results, metrics: Iterable[str]) -> str:
    """For those of `metrics` that are power or energy: the sensor, or the model with its coefficients."""
    if not isinstance(results, LoopingRun):
        return ""
    columns = set(map(source_column, metrics))
    hosts = [results.server] * ("energy_source" in columns) + results.clients * (
        "client_energy_source" in columns
    )
    by_description: dict[str, list[str]] = {}
    for host in hosts:
        by_description.setdefault(host_words.describe_power(results.power_sources[host]), []).append(host)
    notes = [
        f"Power on {listed(map(host_words.host_in_words, names))} is {description}."
        for description, names in by_description.items()
    ]
    if any(results.power_sources[host].label != NOT_MEASURED for host in hosts):
        if _covers_both(results):
            notes.append("Client and server share a machine, so power and energy cover both.")
        elif "client_energy_source" in columns and len(results.clients) > 1:
            notes.append("Energy adds up over the client machines in use; power is that of one.")
        if results.five_g:
            notes.append(results.five_g.power_note())
    return " ".join(notes)


def caption(results: Results, what: str, metrics: Sequence[str] = (), marks: str = "Intervals are") -> str:
    parts = (
        capitalised(what),
        results.provenance(),
        power_note(results, metrics),
        intervals_note(results, metrics, marks),
    )
    return " ".join(filter(None, parts))


def _covers_both(results: Results) -> bool:
    return isinstance(results, LoopingRun) and results.record.ends_share_a_machine
