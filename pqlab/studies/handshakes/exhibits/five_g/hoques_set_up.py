"""Hoque and Aydeger's own set-up, bssl from UE to UE, and how much of their latencies its 5G path explains."""

from typing import Any

import pandas as pd

from pqlab.exhibits import footnotes
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.results import host_words
from pqlab.results.base import Results
from pqlab.studies.handshakes import twins
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.hoques_set_up import explained_shares
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import exhibit
from pqlab.text.formatting import as_printed, counted, estimate, number, suite_name
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.exhibits import labels

_KEY = "five-g-hoque"
_NOT_RUN = (
    "The original's own set-up, with bssl on two UERANSIM UEs, was not measured. To measure it, run the "
    "handshake study on such UEs with stack=bssl, and again without the tunnels."
)
_NOT_THEIR_GRID = "The run with bssl has none of the original's suites and loads."


@exhibit
def hoques_set_up_table(bssl: HandshakeRun | None, published: Results) -> Table:
    """`bssl` is a 5G run with `stack=bssl`. Its LAN twin is looked for beside it."""
    what = "The original's set-up on our hosts: latency in ms, and the share of theirs that our 5G path would explain."
    if reason := _why_absent(bssl, published):
        return Table.absent(_KEY, what, reason)
    assert bssl is not None
    cells = _cells(bssl, published)
    columns = [("", "Suite"), ("", "C"), ("", "Published")]
    columns += [("Measured", heading) for heading in ("5G", "No tunnels", "Added", "Completed")]
    columns.append(("", "Added ÷ published (%)"))
    rows = []
    for cell in cells.sort_values("concurrency", kind="stable").to_dict("records"):
        suite = (cell["kem"], cell["signature"])
        rows.append(
            [
                suite_name(*suite),
                str(cell["concurrency"]),
                as_printed(cell["published_latency_ms"]),
                estimate(cell, "latency_ms") + labels.flags(bssl, suite, cell["concurrency"]),
                estimate(cell, "lan_latency_ms"),
                estimate(cell, "added_ms"),
                f"{cell['completed']:,} of {cell['attempted']:,}",
                estimate(cell, "explained_percent", decimals=1),
            ]
        )
    caption = (
        f"{what} {bssl.provenance()} {published.provenance()} To match the rows, {published.setup()['assumptions']}. "
        "Intervals are 95% t intervals over the trials, and Welch's for a difference."
    )
    return Table(_KEY, footnotes.with_footnotes(caption, map("".join, rows)), columns, rows, cells)


@exhibit
def hoques_set_up_text(bssl: HandshakeRun | None, published: Results) -> Text:
    """How much of the published latency with one client, and with many, the 5G path explains."""
    if reason := _why_absent(bssl, published):
        return Text(_KEY, {"absent": reason})
    assert bssl is not None
    cells = _cells(bssl, published)
    n = Numbers()
    kem, signature = find_baseline(cells) or tuple(cells.iloc[0][["kem", "signature"]])
    of_suite = cells[(cells["kem"] == kem) & (cells["signature"] == signature)]
    by_load = of_suite.sort_values("concurrency").to_dict("records")
    path = host_words.describe_path(bssl.record)
    parameters = bssl.record["parameters"]
    at_least = " at least" if parameters["min_duration_s"] else ""
    paragraphs = {
        "absent": "",
        "set-up": (
            f"We also ran the original's own programs, bssl at both ends, over {path}. Each client made "
            f"{counted(parameters['attempts'], 'attempt')}{at_least}. Our hosts are not theirs, so the shares below "
            "hold for a path as fast as ours."
        ),
        "floor": _floor(n, by_load[0]),
        "collapse": _collapse(n, by_load[-1], cells) if len(by_load) > 1 else "",
    }
    return Text(_KEY, paragraphs, n)


def _why_absent(bssl: HandshakeRun | None, published: Results) -> str:
    if bssl is None or not twins.is_hoques_set_up(bssl.record):
        return _NOT_RUN
    if reason := common.why_no_added_time(bssl, bssl.lan_twin()):
        return reason
    if _cells(bssl, published).empty:
        return _NOT_THEIR_GRID
    return ""


def _cells(bssl: HandshakeRun, published: Results) -> pd.DataFrame:
    added = bssl.added_time(bssl.lan_twin())
    counts = bssl.table("summary")[[*CELL, "attempted", "completed"]]
    return explained_shares(added.merge(counts, on=CELL), published.trials())


def _floor(n: Numbers, cell: dict[Any, Any]) -> str:
    return (
        f"{_comparison(n, 'floor', cell)} Their path differed from ours. Two of its published round trips, of "
        f"{as_printed(cell['published_rtt_ms'])} ms each, would be "
        f"{n('floor own round trips', number(cell['published_round_trips_percent'], 2))}% of their figure."
    )


def _collapse(n: Numbers, cell: dict[Any, Any], cells: pd.DataFrame) -> str:
    heaviest = cells[cells["concurrency"] == cell["concurrency"]]
    completed = n("collapse completed", f"{heaviest['completed'].sum():,}")
    return (
        f"{_comparison(n, 'collapse', cell)} At that load, {completed} of our {heaviest['attempted'].sum():,} "
        "attempts completed over 5G. bssl's server takes its clients in turn, and waits a round trip for each one's "
        f"Finished. If their server did the same, each client held it for "
        f"{n('collapse turn', number(cell['turn_ms']))} ms, of which their published round trip would be "
        f"{as_printed(cell['published_rtt_ms'])} ms."
    )


def _comparison(n: Numbers, name: str, cell: dict[Any, Any]) -> str:
    latency = n(f"{name} latency", estimate(cell, "latency_ms"))
    added = n(f"{name} added", estimate(cell, "added_ms"))
    share = n(f"{name} share", estimate(cell, "explained_percent", decimals=1))
    return (
        f"With {counted(cell['concurrency'], 'client')}, {suite_name(cell['kem'], cell['signature'])} took "
        f"{latency} ms here, against their {as_printed(cell['published_latency_ms'])} ms. The 5G path added "
        f"{added} ms of ours, which is {share}% of theirs."
    )
