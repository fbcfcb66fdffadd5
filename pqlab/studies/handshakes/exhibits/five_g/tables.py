"""The 5G user plane's tables."""

from collections.abc import Iterable

from pqlab.exhibits import footnotes
from pqlab.exhibits.table import Table
from pqlab.results import host_words
from pqlab.results.comparison import compare
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.exhibits.statistics_tables import comparison_table
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import exhibit
from pqlab.text.formatting import capitalised, estimate, number, suite_name
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.exhibits import labels


@exhibit
def forwarders_table(run: HandshakeRun) -> Table:
    """Each 5G program's CPU use, and the packets that its host dropped."""
    what = "The programs through which every packet passes, in user space."
    if run.five_g is None:
        return Table.absent("forwarders", what, common.NOT_5G)
    load = run.table("forwarders")
    columns = [
        ("", "Host"),
        ("", "Program"),
        *(("CPU (% of a core)", it) for it in ("Mean", "Highest", "One thread")),
    ]
    columns += [("", "Trials saturated"), ("Drops on the host", "UDP"), ("Drops on the host", "Tunnel")]
    rows = []
    for row in load.itertuples():
        cpu = map(number, (row.cpu_percent, row.peak_cpu_percent, row.peak_thread_percent))
        drops = (number(count, 1) for count in (row.udp_drops, row.tunnel_drops))
        rows.append([row.host, row.program, *cpu, f"{row.saturated_trials} of {row.trials}", *drops])
    what += " CPU use is taken over each trial; the table gives its mean, and its highest in any trial."
    return Table("forwarders", labels.caption(run, what, marks=""), columns, rows, load, text_columns=2)


@exhibit
def paths_table(run: HandshakeRun, lan: HandshakeRun | None) -> Table:
    """The same suites with and without the tunnels."""
    if run.five_g is None or lan is None:
        why = common.NO_LAN_RUN if run.five_g else common.NOT_5G
        return Table.absent("runs-latency", "Latency with and without the 5G user plane.", why)
    return comparison_table(compare(run, lan))


@exhibit
def added_time_table(
    run: HandshakeRun, lan: HandshakeRun | None, concurrency: Iterable[int] | None = None
) -> Table:
    """The time that 5G adds over the same hosts' LAN, split into its parts.

    It shows the loads in `concurrency`, or else the lightest and the heaviest. Its `data` has them all.
    """
    key = "five-g-added"
    what = "The time that the 5G user plane adds to a handshake, in ms, and its parts."
    if reason := common.why_no_added_time(run, lan):
        return Table.absent(key, what, reason)
    assert lan is not None
    cells = run.added_time(lan)
    levels = cells["concurrency"].agg(["min", "max"]) if concurrency is None else list(concurrency)
    shown = cells[cells["concurrency"].isin(levels)].sort_values("concurrency", kind="stable")
    parts = common.measured_parts(cells)
    columns = [("", "Suite"), ("", "C"), ("", "Added")]
    columns += [("Of which", _heading(part)) for part in parts]
    rows = []
    for cell in shown.to_dict("records"):
        suite = (cell["kem"], cell["signature"])
        added = estimate(cell, "added_ms", decimals=2) + labels.flags(run, suite, cell["concurrency"])
        of_which = [estimate(cell, part, decimals=2) for part in parts]
        rows.append([suite_name(*suite), str(cell["concurrency"]), added, *of_which])
    sentences = (
        what,
        common.PARTS_EXPLAINED,
        "The rest is the change in the two ends' own time, with any drift between the runs.",
        common.missing_parts_note(cells),
        run.provenance(),
        f"Subtracted is a run over {host_words.describe_path(lan.record)}.",
        "Intervals are Welch's 95% intervals over the trials.",
    )
    caption = footnotes.with_footnotes(" ".join(filter(None, sentences)), map("".join, rows))
    return Table(key, caption, columns, rows, cells)


@exhibit
def drops_table(run: HandshakeRun) -> Table:
    """Each cell in which the user plane dropped packets: where, how many, and the latencies beside them."""
    key = "five-g-drops"
    what = (
        "Where the user plane dropped packets, by the kernel's counters, with the latencies of those cells."
    )
    if run.five_g is None:
        return Table.absent(key, what, common.NOT_5G)
    summary = run.table("summary")
    affected = summary[summary["dropped_packets"] > 0]
    if affected.empty:
        caption = labels.caption(run, what, marks="")
        return Table(key, caption, [("", "Packets dropped")], [[common.NO_DROPS]], run.table("drops"))
    latencies = {"latency_ms": "Mean", "latency_median_ms": "Median", "latency_p99_ms": "p99"}
    columns = [("", "Suite"), ("", "Packets dropped, in all trials"), ("", "C")]
    columns += [("Latency (ms)", heading) for heading in latencies.values()]
    rows = []
    for cell in affected.to_dict("records"):
        place = [suite_name(cell["kem"], cell["signature"]), cell["dropped_at"]]
        rows.append([*place, str(cell["concurrency"]), *(estimate(cell, metric) for metric in latencies)])
    data = run.table("drops").merge(summary[[*CELL, *latencies]], on=CELL)
    return Table(key, labels.caption(run, what, ["latency_ms"]), columns, rows, data, text_columns=2)


def _heading(part: str) -> str:
    name = common.PART_NAMES[part]
    return name if name.startswith("nr-") else capitalised(name)
