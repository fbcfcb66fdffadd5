"""Three parts of Abbasi's method: performance counters, screened means, and Table 14's benchmarks."""

import pandas as pd

from pqlab.studies.primitives.analysis.counters import HARDWARE_EVENTS
from pqlab.studies.primitives.analysis.trials import CELL, OPERATION
from pqlab.studies.primitives.exhibits import selection, words
from pqlab.studies.primitives.exhibits.selection import RowLookup, RunOrImport
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import estimate, number, paragraph

_COUNTER_HEADINGS = {
    "instructions": "Instructions",
    "instructions_per_cycle": "Instructions a cycle",
    "cache_misses": "Cache misses",
    "cache_miss_percent": "Misses (% of references)",
}


@exhibit
def counters_table(results: RunOrImport) -> Table:
    """Tabulate the instructions and cache misses of one call, which Abbasi's Section 3.4.2 describes.

    Args:
        results: A primitives run. An import has no such figures, and its table says so.
    """
    key = "primitives-counters"
    what = "Instructions and cache misses of one call, in user mode, from the CPU's counters."
    cells = selection.table_of(results, "counters")
    if cells.empty:
        return Table.absent(key, what, words.not_measured("counters"))
    missing = words.missing_counters_note(cells)
    counted = cells.dropna(subset=list(HARDWARE_EVENTS), how="all")
    if counted.empty:
        return Table.absent(key, what, missing)

    columns = words.columns("Algorithm", "Implementation", "Operation", "Host", *_COUNTER_HEADINGS.values())
    rows = []
    for cell in counted.to_dict("records"):
        names = [words.label(cell["algorithm"]), cell["implementation"], cell["operation"], cell["host"]]
        rows.append(names + [estimate(cell, metric) for metric in _COUNTER_HEADINGS])
    what = paragraph(what, "Each CPU decides which of its caches is meant.", missing)
    return Table(
        key, words.caption_with_intervals(results, what, counted), columns, rows, cells, text_columns=4
    )


@exhibit
def screened_table(results: RunOrImport) -> Table:
    """Tabulate each level-3 operation's mean time beside the mean after Abbasi's screening of outliers.

    Args:
        results: A primitives run. An import has no samples to screen, and its table says so.
    """
    key = "primitives-screened"
    what = "Mean time per operation at NIST level 3, of every sample and after screening."
    if not isinstance(results, PrimitiveRun):
        return Table.absent(key, what, "An import has no samples to screen.")
    cells = selection.at_level(results.table("summary"), 3)
    if cells.empty:
        return Table.absent(key, what, "These results time no algorithm at this level.")

    hosts = selection.hosts_in(cells)
    columns = words.columns("Algorithm", "Operation")
    for heading in ("Every sample (ms)", "Screened (ms)", "Samples dropped (%)"):
        columns += words.columns(*hosts, group=heading)
    found = RowLookup(cells.assign(percent=100 * cells["screened_out"] / cells["samples"]), CELL)
    rows = []
    for algorithm, operation in cells[OPERATION].drop_duplicates().itertuples(index=False):
        on_each_host = [found.at(host, algorithm, operation) for host in hosts]
        row = [words.label(algorithm), operation]
        row += [words.in_ms(cell) for cell in on_each_host]
        row += [
            estimate(words.times_in_ms(cell, "screened_mean_us"), "screened_mean_us") for cell in on_each_host
        ]
        row += [number(cell.get("percent"), digits=2) for cell in on_each_host]
        rows.append(row)
    what += (
        " Screening drops throttled trials, and the samples that the modified Z-score or Chauvenet's criterion"
        " rejects. It also drops calls that are slow by design, such as a signature with many rejections."
    )
    caption = words.with_footnotes(words.caption_with_intervals(results, what, cells), rows)
    return Table(key, caption, columns, rows, cells, text_columns=2)


@exhibit
def nist_table(results: RunOrImport) -> Table:
    """Tabulate the times at level 3 beside those that Abbasi's Table 14 attributes to NIST.

    Args:
        results: A primitives run, or an import of timings.
    """
    key = "primitives-nist"
    what = (
        "Time per operation at NIST level 3, beside the benchmarks that Abbasi and others attribute to NIST."
    )
    published = selection.published()
    theirs = published.under_our_names("nist")
    ours = selection.summary_of(results).merge(theirs[[*OPERATION, "nist_us"]], on=OPERATION)
    if ours.empty:
        return Table.absent(key, what, "These results time none of its algorithms.")

    for end in ("", "_ci_low", "_ci_high"):
        if f"mean_us{end}" in ours:
            ours[f"over_nist{end}"] = ours[f"mean_us{end}"] / ours["nist_us"]
    hosts = selection.hosts_in(ours)
    columns = words.columns("Algorithm", "Implementation", "Operation")
    columns += words.columns(*hosts, words.PUBLISHED_SERVER, "NIST, as quoted", group="Mean (ms)")
    columns += words.columns(*hosts, words.PUBLISHED_SERVER, group="Over NIST's")
    found = RowLookup(ours, CELL)
    rows = []
    for printed in theirs.to_dict("records"):
        algorithm = printed["algorithm"]
        on_each_host = [found.at(host, algorithm, printed["operation"]) for host in hosts]
        row = [words.label(algorithm), words.implementations(ours, algorithm), printed["operation"]]
        row += [words.in_ms(cell) for cell in on_each_host]
        row += [words.printed_ms(printed, "mean_us"), words.printed_ms(printed, "nist_us")]
        row += [estimate(cell, "over_nist") for cell in on_each_host]
        row.append(number(printed["mean_us"] / printed["nist_us"], digits=2))
        rows.append(row)
    what += (
        " They name neither the machine nor the code behind those benchmarks, and we have not checked them against"
        " NIST's report. A ratio therefore validates neither side."
    )
    caption = f"{words.caption_with_intervals(results, what, ours)} {published.provenance()}"
    data = pd.concat([ours, theirs], ignore_index=True)
    return Table(key, words.with_footnotes(caption, rows), columns, rows, data, text_columns=3)
