"""Hoque and Aydeger's set-up, rebuilt with bssl from UE to UE, and how much of their latencies its path explains."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.text import Numbers
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.results import host_words
from pqlab.studies.handshakes import twins
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.hoques_set_up import explained_shares
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.exhibits.tables.common import grouped, ungrouped, with_footnotes
from pqlab.studies.handshakes.imported import ImportedHandshakes
from pqlab.studies.handshakes.published import PublishedHandshakes, require_hoques_figures
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Table, Text, exhibit
from pqlab.text.formatting import as_printed, counted, estimate, number, paragraph, suite_name
from pqlab.tls.analysis.summary import CELL, is_of_suite
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.suites import suites_of

_KEY = "five-g-hoque"
_NOT_RUN = (
    "The original's set-up, with BoringSSL on two UERANSIM UEs, was not measured. To measure it, run the "
    "handshake study on such UEs with stack=bssl, and again without the tunnels."
)
_NOT_THEIR_GRID = "The run with bssl has none of the original's suites and loads."


@exhibit
def hoques_set_up_table(
    bssl: HandshakeRun | None, published: PublishedHandshakes | ImportedHandshakes
) -> Table:
    """Tabulate the latency (ms) of Hoque's set-up on our hosts, and the share (%) of theirs that 5G explains.

    Args:
        bssl: A 5G run with `stack=bssl`, as from `run.bssl_twin()`. Its LAN twin is looked for beside it.
            With `None`, the table says how to measure one.
        published: `pqlab.load("hoque2026")`, or an import of the same table.
    """
    require_hoques_figures(published, "hoques_set_up_table")
    what = "BoringSSL's bssl on our hosts: latency in ms, and the share of the original's that our path would explain."
    reason = _why_absent(bssl, published)
    if reason or bssl is None:
        return Table.absent(_KEY, what, reason)

    cells = _cells(bssl, published)
    lan = _lan_twin(bssl)
    columns = [
        *ungrouped("Suite", "C", "Published"),
        *grouped("Measured", "5G", "No tunnels", "Added", "Completed"),
        *ungrouped("Added ÷ published (%)"),
    ]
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
                estimate(cell, "added_ms") + labels.underload_flag(lan, suite, cell["concurrency"]),
                f"{cell['completed']:,} of {cell['attempted']:,}",
                estimate(cell, "explained_percent", decimals=1),
            ]
        )
    sentences = [what, bssl.provenance(), *common.wifi_of_twin(lan), published.provenance()]
    sentences.append(unlike_code_note(bssl, cells))
    assumptions = published.setup().get("assumptions")
    if assumptions:
        sentences.append(f"To match the rows, {assumptions}.")
    intervals = "Intervals are 95% t intervals (log-scale for a latency, Welch's for a difference)"
    sentences.append(_basis(bssl).sentence(intervals))
    return with_footnotes(Table(_KEY, paragraph(*sentences), columns, rows, cells))


@exhibit
def hoques_set_up_text(
    bssl: HandshakeRun | None, published: PublishedHandshakes | ImportedHandshakes
) -> Text:
    """Describe how much (%) of Hoque's latency the 5G path explains, at the lowest load and at the highest.

    Args:
        bssl: A 5G run with `stack=bssl`, as from `run.bssl_twin()`. Its LAN twin is looked for beside it.
            With `None`, the text says how to measure one.
        published: `pqlab.load("hoque2026")`, or an import of the same table.
    """
    require_hoques_figures(published, "hoques_set_up_text")
    reason = _why_absent(bssl, published)
    if reason or bssl is None:
        return Text(_KEY, {"absent": reason})

    cells = _cells(bssl, published)
    suite = find_baseline(cells) or suites_of(cells)[0]
    by_load = cells[is_of_suite(cells, suite)].sort_values("concurrency").to_dict("records")
    loaded = common.heaviest_steady_cell(bssl, _lan_twin(bssl), by_load[1:])
    numbers = Numbers()
    paragraphs = {
        "absent": "",
        "set-up": _set_up(bssl),
        "floor": _at_lowest_load(numbers, by_load[0]),
        "collapse": _at_highest_load(numbers, loaded, cells) if loaded else "",
    }
    return Text(_KEY, _basis(bssl).added_to_each(paragraphs), numbers)


def _why_absent(bssl: HandshakeRun | None, published: HandshakeResults) -> str:
    """Say why there is nothing to show. Empty if there is something."""
    if bssl is None or not twins.is_hoques_set_up(bssl.record):
        return _NOT_RUN
    reason = common.why_no_added_time(bssl, bssl.lan_twin())
    if reason:
        return reason
    if _cells(bssl, published).empty:
        return _NOT_THEIR_GRID
    return ""


def _cells(bssl: HandshakeRun, published: HandshakeResults) -> pd.DataFrame:
    added = bssl.added_time(bssl.lan_twin())
    counts = bssl.table("summary")[[*CELL, "attempted", "completed"]]
    return explained_shares(added.merge(counts, on=CELL), published.trials())


def _lan_twin(bssl: HandshakeRun) -> HandshakeRun:
    lan = bssl.lan_twin()
    assert lan is not None  # `_why_absent` has checked.
    return lan


def _basis(bssl: HandshakeRun) -> Basis:
    return common.basis_of_difference(bssl, _lan_twin(bssl))


def _set_up(bssl: HandshakeRun) -> str:
    parameters = bssl.record.parameters
    attempts = counted(parameters["attempts"], "attempt")
    if parameters["min_duration_s"]:
        attempts += " at least"
    return (
        f"We also ran BoringSSL's program bssl over {host_words.describe_path(bssl.record)}. "
        "The original names only the library, so the program and its settings are our assumption. "
        f"Each client made {attempts}. Our hosts are not theirs, so the shares below hold for a path as fast as ours."
    )


def _at_lowest_load(numbers: Numbers, cell: Mapping[str, Any]) -> str:
    comparison = _ours_against_theirs(numbers, "floor", cell)
    share = numbers.note("floor own round trips", number(cell["published_round_trips_percent"], 2))
    return (
        f"{comparison} On their own path a round trip took {as_printed(cell['published_rtt_ms'])} ms, so a "
        f"handshake's two would be {share}% of their latency."
    )


def _at_highest_load(numbers: Numbers, cell: Mapping[str, Any], cells: pd.DataFrame) -> str:
    heaviest = cells[cells["concurrency"] == cell["concurrency"]]
    completed = numbers.note("collapse completed", f"{heaviest['completed'].sum():,}")
    comparison = _ours_against_theirs(numbers, "collapse", cell)
    turn_ms = numbers.note("collapse turn", number(cell["turn_ms"]))
    return (
        f"{comparison} At that load, {completed} of our {heaviest['attempted'].sum():,} "
        "attempts completed over 5G. bssl's server takes its clients in turn, and waits a round trip for each one's "
        f"Finished. If their server did the same, each client held it for {turn_ms} ms, of which their published "
        f"round trip would be {as_printed(cell['published_rtt_ms'])} ms."
    )


def _ours_against_theirs(numbers: Numbers, name: str, cell: Mapping[str, Any]) -> str:
    latency_ms = numbers.note(f"{name} latency", estimate(cell, "latency_ms"))
    added_ms = numbers.note(f"{name} added", estimate(cell, "added_ms"))
    share = numbers.note(f"{name} share", estimate(cell, "explained_percent", decimals=1))
    return (
        f"With {counted(cell['concurrency'], 'client')}, {suite_name(cell['kem'], cell['signature'])} took "
        f"{latency_ms} ms here, against their {as_printed(cell['published_latency_ms'])} ms. Our 5G path accounts for "
        f"{added_ms} ms, which would be {share}% of their latency."
    )
