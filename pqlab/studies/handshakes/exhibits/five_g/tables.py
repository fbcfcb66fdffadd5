"""The 5G user plane's tables."""

from collections.abc import Iterable

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.exhibits.unlike_code import NO_SUITES, unlike_code_note
from pqlab.results import host_words
from pqlab.results.comparison import compare
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.exhibits.tables.common import grouped, ungrouped, with_footnotes
from pqlab.studies.handshakes.exhibits.tables.comparisons import comparison_table
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import capitalised, estimate, listed, paragraph, suite_name
from pqlab.tls.analysis.summary import CELL, extreme_levels
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.five_g import NOT_5G

_INTERVALS_OF_PARTS = (
    "Intervals are Welch's 95% intervals (for a program's part, t intervals on the log scale)"
)
_LATENCY_HEADINGS = {"latency_ms": "Mean", "latency_median_ms": "Median", "latency_p99_ms": "p99"}


@exhibit
def paths_table(run: HandshakeRun, lan: HandshakeRun | None) -> Table:
    """Tabulate each suite's latency (ms) with and without the 5G tunnels.

    Args:
        run: A measured run of the handshake study. Off a 5G path, the table says so.
        lan: The same hosts without the tunnels, as from `run.lan_twin()`. With `None`, the table says so.
    """
    if run.five_g is None or lan is None:
        reason = common.why_no_added_time(run, lan)
        return Table.absent("runs-latency", "Latency with and without the 5G user plane.", reason)
    return comparison_table(compare(run, lan))


@exhibit
def added_time_table(
    run: HandshakeRun, lan: HandshakeRun | None, concurrency: Iterable[int] | None = None
) -> Table:
    """Tabulate the time (ms) that the 5G user plane adds to a handshake, split into its parts.

    Args:
        run: A measured run of the handshake study. Off a 5G path, the table says so.
        lan: The same hosts without the tunnels, as from `run.lan_twin()`. With `None`, the table says so.
        concurrency: The numbers of clients to show, which then end the table's key. By default they are the
            lowest and the highest. The table's `data` has them all.
    """
    key = "five-g-added"
    what = "The time that the 5G user plane adds to a handshake, in ms, and its parts."
    reason = common.why_no_added_time(run, lan)
    if reason or lan is None:
        return Table.absent(key, what, reason)

    cells = run.added_time(lan)
    if concurrency is None:
        levels = extreme_levels(cells)
    else:
        levels = _measured_levels(cells, concurrency)
        key += "".join(f"-c{level}" for level in levels)
    shown = cells[cells["concurrency"].isin(levels)].sort_values("concurrency", kind="stable")
    parts = common.measured_parts(cells)
    columns = ungrouped("Suite", "C", "Added") + grouped("Of which", *map(_heading, parts))
    rows = []
    for cell in shown.to_dict("records"):
        suite = (cell["kem"], cell["signature"])
        marks = common.flags_of_difference(run, lan, suite, cell["concurrency"])
        added = estimate(cell, "added_ms", decimals=2) + marks
        of_which = [estimate(cell, part, decimals=2) for part in parts]
        rows.append([suite_name(*suite), str(cell["concurrency"]), added, *of_which])
    caption = paragraph(
        what,
        common.PARTS_EXPLAINED,
        "The rest is the change in the two ends' own time, with any drift between the runs.",
        common.missing_parts_note(cells),
        run.provenance(),
        f"Subtracted is a run over {host_words.describe_path(lan.record)}.",
        unlike_code_note(run, shown),
        common.basis_of_difference(run, lan).sentence(_INTERVALS_OF_PARTS),
    )
    return with_footnotes(Table(key, caption, columns, rows, cells))


def _measured_levels(cells: pd.DataFrame, concurrency: Iterable[int]) -> list[int]:
    """Keep those of the chosen levels that `cells` has, and refuse a choice of none."""
    # A user may give one number in place of a list.
    chosen = list(concurrency) if isinstance(concurrency, Iterable) else [concurrency]
    measured = sorted(set(cells["concurrency"]))
    levels = [level for level in measured if level in chosen]
    if not levels:
        raise PqlabError(f"the two runs share no concurrency in {chosen}. Choose among {listed(measured)}.")
    return levels


def _heading(part: str) -> str:
    name = common.PART_NAMES[part]
    is_program = name.startswith("nr-")
    return name if is_program else capitalised(name)


@exhibit
def drops_table(run: HandshakeRun) -> Table:
    """Tabulate each cell in which the 5G user plane dropped packets: where, how many, and its latency (ms).

    Args:
        run: A measured run of the handshake study. Off a 5G path, the table says so.
    """
    key = "five-g-drops"
    what = (
        "Where the user plane dropped packets, by the kernel's counters, with the latencies of those cells."
    )
    if run.five_g is None:
        return Table.absent(key, what, NOT_5G)
    drops = run.table("drops")
    summary = run.table("summary")
    affected = summary[summary["dropped_packets"] > 0]
    if affected.empty:
        caption = labels.caption(run, what, marks="", shown=NO_SUITES)
        return Table(key, caption, ungrouped("Packets dropped"), [[common.NO_DROPS]], drops)

    columns = ungrouped("Suite", "Packets dropped, in all trials", "C")
    columns += grouped("Latency (ms)", *_LATENCY_HEADINGS.values())
    rows = []
    for cell in affected.to_dict("records"):
        suite = suite_name(cell["kem"], cell["signature"])
        latencies = [estimate(cell, metric) for metric in _LATENCY_HEADINGS]
        rows.append([suite, cell["dropped_at"], str(cell["concurrency"]), *latencies])
    data = drops.merge(summary[[*CELL, *_LATENCY_HEADINGS]], on=CELL)
    return Table(
        key, labels.caption(run, what, ["latency_ms"], shown=affected), columns, rows, data, text_columns=2
    )
