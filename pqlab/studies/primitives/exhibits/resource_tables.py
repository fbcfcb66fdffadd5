"""Bytes, memory, batches and energy: Abbasi's Tables 6 to 8, 10 and 13, and the numbers of Figure 6."""

import pandas as pd

from pqlab.studies.primitives.analysis.standard_sizes import SIZES
from pqlab.studies.primitives.analysis.trials import CELL, OPERATION
from pqlab.studies.primitives.exhibits import selection, words
from pqlab.studies.primitives.exhibits.selection import RowLookup, RunOrImport
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import as_printed, estimate, paragraph

_MEMORY_HEADINGS = {"peak_rss_kb": "Peak RSS (KiB)", "working_memory_kb": "Working memory (KiB)"}
_ENERGY_HEADINGS = {"energy_uj_per_op": "In all (µJ)", "energy_above_idle_uj_per_op": "Above idle (µJ)"}
_BATCH = [*OPERATION, "batch_size"]


@exhibit
def sizes_table(results: RunOrImport, level: int | None = None) -> Table:
    """Tabulate the sizes of keys, ciphertexts and signatures in bytes, beside Abbasi's Tables 6 to 8.

    Args:
        results: A primitives run, or an import of timings.
        level: 1, 3 or 5, to keep to that NIST level. By default every algorithm is listed.
    """
    published = selection.published()
    ours = results.table("sizes")
    theirs = published.under_our_names("sizes")
    key = "primitives-sizes"
    why_absent = words.not_measured("timing")
    if level is not None:
        level = selection.checked_level(level)
        key = f"primitives-sizes-{level}"
        if not ours.empty:
            why_absent = "These results have the sizes of no algorithm at this level."
        ours = selection.at_level(ours, level)
        theirs = selection.at_level(theirs, level)
    what = "Sizes of keys, ciphertexts and signatures."
    if ours.empty:
        return Table.absent(key, what, why_absent)

    columns = words.columns("Algorithm", "Level")
    columns += words.columns(*words.SIZE_HEADINGS, group=f"{words.source_of(results).capitalize()} (bytes)")
    columns += words.columns(*words.SIZE_HEADINGS, group="Published (bytes)")
    if isinstance(results, PrimitiveRun):
        what += (
            " Falcon's and ECDSA's signatures vary in length, and their mean is shown."
            " The library does not show the secret keys of classical algorithms and of hybrids."
        )
    what = paragraph(what, words.names_note(ours["algorithm"]))
    caption = f"{words.caption(results, what)} {published.provenance()}"
    data = pd.concat([ours, theirs], ignore_index=True)
    return Table(key, caption, columns, _size_rows(ours, theirs), data)


@exhibit
def memory_table(results: RunOrImport) -> Table:
    """Tabulate each algorithm's peak RSS and working memory in KiB, beside Abbasi's Table 10.

    Args:
        results: A primitives run. An import has no such figures, and its table says so.
    """
    key = "primitives-memory"
    what = "Memory for one round of an algorithm's operations, in a process of its own."
    ours = selection.table_of(results, "memory")
    if ours.empty:
        return Table.absent(key, what, words.not_measured("timing"))

    published = selection.published()
    theirs = published.under_our_names("memory")
    hosts = selection.hosts_in(ours)
    their_hosts = selection.hosts_in(theirs)
    columns = words.columns("Algorithm", "Implementation")
    for heading in _MEMORY_HEADINGS.values():
        columns += words.columns(*hosts, group=heading)
    columns += words.columns(*their_hosts, group="Published peak RSS (KB)")

    found = RowLookup(ours, ["host", "algorithm"])
    printed = RowLookup(theirs, ["host", "algorithm"])
    rows = []
    for algorithm in selection.with_published_only(ours, theirs)["algorithm"].unique():
        row = [words.label(algorithm), words.implementations(ours, algorithm)]
        for metric in _MEMORY_HEADINGS:
            row += [estimate(found.at(host, algorithm), metric, decimals=0) for host in hosts]
        row += [as_printed(printed.at(host, algorithm).get("peak_rss_kb")) for host in their_hosts]
        rows.append(row)

    what += (
        " Peak RSS is the whole process, and mostly the measuring program's own code."
        " Working memory is the stack and heap that the round added, and is the figure to compare."
    )
    what = paragraph(what, words.names_note(ours["algorithm"]))
    caption = f"{words.caption_with_intervals(results, what, ours)} {published.provenance()}"
    return Table(key, caption, columns, rows, pd.concat([ours, theirs], ignore_index=True), text_columns=2)


@exhibit
def batches_table(results: RunOrImport) -> Table:
    """Tabulate the operations a second with each batch size, beside Abbasi's Table 13.

    Args:
        results: A primitives run. An import has no such figures, and its table says so.
    """
    key = "primitives-batches"
    what = "Throughput on one thread when operations follow each other in batches."
    ours = selection.table_of(results, "batches")
    if ours.empty:
        return Table.absent(key, what, words.not_measured("batches"))

    published = selection.published()
    theirs = published.under_our_names("batches")
    hosts = selection.hosts_in(ours)
    columns = words.columns("Algorithm", "Implementation", "Operation", "Batch")
    columns += words.columns(*hosts, words.PUBLISHED_SERVER, group="Operations a second")
    columns += words.columns(*hosts, words.PUBLISHED_SERVER, group="Over the smallest batch")

    found = RowLookup(ours, ["host", *_BATCH])
    printed = RowLookup(theirs, _BATCH)
    rows = []
    for algorithm, operation, size in ours[_BATCH].drop_duplicates().itertuples(index=False):
        our_cells = [found.at(host, algorithm, operation, size) for host in hosts]
        their_cell = printed.at(algorithm, operation, size)
        row = [words.label(algorithm), words.implementations(ours, algorithm), operation, f"{size:,}"]
        row += [estimate(cell, "operations_per_s") for cell in our_cells]
        row.append(words.whole(their_cell.get("operations_per_s")))
        row += [estimate(cell, "relative_throughput") for cell in our_cells]
        row.append(as_printed(their_cell.get("relative_throughput")))
        rows.append(row)

    caption = (
        f"{words.caption_with_intervals(results, what, ours)} {published.provenance()} "
        "The published rate grows with the batch, and its published efficiency is that rate per item of the batch."
    )
    return Table(key, caption, columns, rows, pd.concat([ours, theirs], ignore_index=True), text_columns=3)


@exhibit
def energy_table(results: RunOrImport) -> Table:
    """Tabulate the energy per operation in µJ, in all and above idle.

    Args:
        results: A primitives run. An import has no such figures, and its table says so.
    """
    key = "primitives-energy"
    what = "Energy per operation, with one thread repeating it."
    if not isinstance(results, PrimitiveRun) or results.table("energy").empty:
        return Table.absent(key, what, words.not_measured("energy"))

    cells = results.table("energy")
    hosts = selection.hosts_in(cells)
    host_headings = [f"{host}, {_energy_source(cells, host)}" for host in hosts]
    columns = words.columns("Algorithm", "Implementation", "Operation")
    for heading in _ENERGY_HEADINGS.values():
        columns += words.columns(*host_headings, group=heading)

    found = RowLookup(cells, CELL)
    rows = []
    for algorithm, operation in cells[OPERATION].drop_duplicates().itertuples(index=False):
        on_each_host = [found.at(host, algorithm, operation) for host in hosts]
        row = [words.label(algorithm), words.implementations(cells, algorithm), operation]
        for metric in _ENERGY_HEADINGS:
            row += [estimate(cell, metric) + words.throttling_mark(cell) for cell in on_each_host]
        rows.append(row)

    caption = f"{words.caption_with_intervals(results, what, cells)} {words.power_note(results)}"
    return Table(key, words.with_footnotes(caption, rows), columns, rows, cells, text_columns=3)


def _size_rows(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[list[str]]:
    found = RowLookup(ours, ["algorithm"])
    printed = RowLookup(theirs, ["algorithm"])
    listed = selection.with_published_only(ours, theirs)
    by_level = listed.sort_values("nist_level", kind="stable", na_position="first")
    rows = []
    for algorithm, level in zip(by_level["algorithm"], by_level["nist_level"], strict=True):
        row = [words.label(algorithm), as_printed(level)]
        row += [words.whole(found.at(algorithm).get(size)) for size in SIZES]
        row += [words.whole(printed.at(algorithm).get(size)) for size in SIZES]
        rows.append(row)
    return rows


def _energy_source(cells: pd.DataFrame, host: str) -> str:
    """Say where a host's energy came from. Cells without a reading are used only if the host has no other."""
    of_host = cells[cells["host"] == host]
    with_reading = of_host.dropna(subset="energy_uj_per_op")
    if with_reading.empty:
        return str(of_host["energy_source"].iloc[0])
    return str(with_reading["energy_source"].iloc[0])
