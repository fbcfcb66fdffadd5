"""Bytes, memory, batches and energy: Abbasi's Tables 6 to 8, 10 and 13, and the numbers of Figure 6."""

import pandas as pd

from pqlab.errors import choose
from pqlab.exhibits.table import Table
from pqlab.results.base import Results
from pqlab.studies.primitives.analysis.standard_sizes import SIZES
from pqlab.studies.primitives.analysis.trials import CELL
from pqlab.studies.primitives.exhibits import words
from pqlab.study import exhibit
from pqlab.text.formatting import MISSING, as_printed, estimate

_SIZE_HEADINGS = ("Public key", "Secret key", "Ciphertext or signature")


@exhibit
def sizes_table(results: Results, level: int | None = None) -> Table:
    """Abbasi's Tables 6 to 8 in one, or one of them."""
    key, what = (
        "primitives-sizes" + (f"-{level}" if level else ""),
        "Sizes of keys, ciphertexts and signatures.",
    )
    ours, published = words.table_of(results, "sizes"), words.published()
    if ours.empty:
        return words.absent(key, what, "timing")
    theirs = published.under_our_names("sizes")
    if level:
        level = int(choose("level", level, map(str, words.LEVELS)))
        ours, theirs = words.at_level(ours, level), words.at_level(theirs, level)
    cells, printed = words.records(ours, "algorithm"), words.records(theirs, "algorithm")
    both = pd.concat([ours, words.without_counterpart(theirs)]).sort_values(
        "nist_level", kind="stable", na_position="first"
    )
    groups = (
        f"{str(ours['source'].iloc[0]).capitalize() if len(ours) else 'Measured'} (bytes)",
        "Published (bytes)",
    )
    columns = [("", "Algorithm"), ("", "Level"), *((group, it) for group in groups for it in _SIZE_HEADINGS)]
    rows = [
        [words.label(name), as_printed(nist_level)]
        + [_whole(side.get((name,), {}).get(size)) for side in (cells, printed) for size in SIZES]
        for name, nist_level in zip(both["algorithm"], both["nist_level"], strict=True)
    ]
    if "longest_signature_bytes" in ours:
        what += (
            " Falcon's and ECDSA's signatures vary in length, and their mean is shown. aws-lc does not show its "
            "secret keys."
        )
    caption = f"{words.caption(results, what)} {published.provenance()}"
    return Table(key, caption, columns, rows, pd.concat([ours, theirs], ignore_index=True))


@exhibit
def memory_table(results: Results) -> Table:
    """Abbasi's Table 10, for every level."""
    key, what = (
        "primitives-memory",
        "Memory for one round of an algorithm's operations, in a process of its own.",
    )
    ours, published = words.table_of(results, "memory"), words.published()
    if ours.empty:
        return words.absent(key, what, "timing")
    theirs = published.under_our_names("memory")
    hosts, their_hosts = list(ours["host"].unique()), list(theirs["host"].unique())
    cells, printed = (words.records(it, "host", "algorithm") for it in (ours, theirs))
    metrics = {"peak_rss_kb": "Peak RSS (KiB)", "working_memory_kb": "Working memory (KiB)"}
    columns = [
        ("", "Algorithm"),
        ("", "Implementation"),
        *((it, host) for it in metrics.values() for host in hosts),
    ]
    columns += [("Published peak RSS (KB)", host) for host in their_hosts]
    rows = [
        [words.label(name), words.implementations(ours[ours["algorithm"] == name])]
        + [estimate(cells.get((host, name), {}), metric, decimals=0) for metric in metrics for host in hosts]
        + [as_printed(printed.get((host, name), {}).get("peak_rss_kb")) for host in their_hosts]
        for name in pd.concat([ours, words.without_counterpart(theirs)])["algorithm"].unique()
    ]
    what += (
        " Peak RSS is the whole process, and mostly the measuring program's own code. Working memory is the stack "
        "and heap that the round added, and is the figure to compare."
    )
    caption = f"{words.caption(results, what, ours)} {published.provenance()}"
    return Table(key, caption, columns, rows, pd.concat([ours, theirs], ignore_index=True), text_columns=2)


@exhibit
def batches_table(results: Results) -> Table:
    """Abbasi's Table 13."""
    key, what = "primitives-batches", "Throughput on one thread when operations follow each other in batches."
    ours, published = words.table_of(results, "batches"), words.published()
    if ours.empty:
        return words.absent(key, what, "batches")
    theirs, hosts, place = (
        published.under_our_names("batches"),
        list(ours["host"].unique()),
        ["algorithm", "operation", "batch_size"],
    )
    cells, printed = words.records(ours, "host", *place), words.records(theirs, *place)
    metrics = {"operations_per_s": "Operations a second", "relative_throughput": "Over the smallest batch"}
    columns = [("", heading) for heading in ("Algorithm", "Implementation", "Operation", "Batch")]
    columns += [(group, host) for group in metrics.values() for host in (*hosts, "Published, E1")]
    rows = []
    for name, operation, size in ours[place].drop_duplicates().itertuples(index=False):
        row = [
            words.label(name),
            words.implementations(ours[ours["algorithm"] == name]),
            operation,
            f"{size:,}",
        ]
        for metric in metrics:
            row += [estimate(cells.get((host, name, operation, size), {}), metric) for host in hosts]
            stated = printed.get((name, operation, size), {}).get(metric)
            row += [_whole(stated) if metric == "operations_per_s" else as_printed(stated)]
        rows.append(row)
    caption = (
        f"{words.caption(results, what, ours)} {published.provenance()} The published rate grows with the batch, "
        "and its published efficiency is that rate per item of the batch."
    )
    return Table(key, caption, columns, rows, pd.concat([ours, theirs], ignore_index=True), text_columns=3)


@exhibit
def energy_table(results: Results) -> Table:
    key, what = "primitives-energy", "The whole machine's energy per operation, with one thread repeating it."
    ours = words.table_of(results, "energy")
    if ours.empty:
        return words.absent(key, what, "energy")
    hosts, cells = list(ours["host"].unique()), words.records(ours, *CELL)
    metrics = {"energy_uj_per_op": "In all", "energy_above_idle_uj_per_op": "Above idle"}
    # A cell without a reading says nothing about where its host's other cells came from.
    by_reading = ours.sort_values("energy_uj_per_op", na_position="first")
    sources = dict(zip(by_reading["host"], by_reading["energy_source"], strict=True))
    columns = [("", heading) for heading in ("Algorithm", "Implementation", "Operation")]
    columns += [(f"{group} (µJ)", f"{host}, {sources[host]}") for group in metrics.values() for host in hosts]
    rows = [
        [words.label(name), words.implementations(ours[ours["algorithm"] == name]), operation]
        + [
            estimate(cell := cells.get((host, name, operation), {}), metric) + words.flags(cell)
            for metric in metrics
            for host in hosts
        ]
        for name, operation in ours[["algorithm", "operation"]].drop_duplicates().itertuples(index=False)
    ]
    caption = words.with_flags(f"{words.caption(results, what, ours)} {words.power_note(results)}", rows)
    return Table(key, caption, columns, rows, ours, text_columns=3)


def _whole(value: float | None) -> str:
    return MISSING if value is None or pd.isna(value) else f"{value:,.0f}"
