"""The load study's tables: the highest rates, and the connections a second between pairs of hosts."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.exhibits import footnotes
from pqlab.exhibits.basis import method_of_means
from pqlab.exhibits.unlike_code import between_sets_note, unlike_code_note
from pqlab.results.names import distinct_name
from pqlab.studies.load.exhibits.words import (
    basis_of,
    describe_arrivals,
    describe_looping_clients,
    describe_pair,
    featured_suites,
)
from pqlab.studies.load.run import LoadRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import counted, estimate, paragraph, short_name, suite_name
from pqlab.tls.analysis.summary import SUITE

_HOSTS_DATA = [
    *SUITE,
    "handshakes_per_s",
    "handshakes_per_s_ci_low",
    "handshakes_per_s_ci_high",
    "source",
    "path",
    "harness",
    "run",
    "hosts",
]


@exhibit
def rates_table(run: LoadRun) -> Table:
    """Tabulate each suite's rate with looping clients, and its highest offered rate that kept the limit.

    Args:
        run: A run of the load study.
    """
    summary = run.table("summary")
    highest_rate = f"Highest rate with p99 ≤ {run.limit_ms:g} ms"
    columns = [
        ("", "Suite"),
        ("", "Looping clients (1/s)"),
        (highest_rate, "1/s"),
        (highest_rate, "% of looping"),
        ("Searches", "With a rate"),
        ("Searches", "Lower bound only"),
    ]
    rows = [_rates_row(suite) for suite in summary.to_dict("records")]
    caption = (
        f"The rate of {describe_looping_clients(run)}, and the highest rate of {describe_arrivals(run)} "
        f"that kept the limit. {_origin(run)}"
    )
    caption = footnotes.with_footnotes(caption, [row[0] for row in rows])
    return Table("load-rates", caption, columns, rows, summary)


def _rates_row(suite: dict[str, Any]) -> list[str]:
    name = suite_name(suite["kem"], suite["signature"])
    if suite.get("dropped_packets"):
        name += footnotes.DROPPED
    return [
        name,
        estimate(suite, "handshakes_per_s"),
        estimate(suite, "highest_per_s"),
        estimate(suite, "highest_share_percent"),
        f"{suite['trials_with_a_rate']} of {suite['trials']}",
        str(suite["trials_never_broken"]),
    ]


@exhibit
def key_exchanges_table(run: LoadRun) -> Table:
    """Tabulate each key exchange's two rates under one signature, in a table that fits one column.

    Args:
        run: A run of the load study.
    """
    suites = featured_suites(run)
    rate = "Handshakes a second"
    columns = [("", "Key exchange"), (rate, "Looping clients"), (rate, f"With p99 ≤ {run.limit_ms:g} ms")]
    rows = [_key_exchange_row(suite) for suite in suites.to_dict("records")]
    caption = paragraph(
        f"The rate of {describe_looping_clients(run)}, and the highest rate of {describe_arrivals(run)} that kept "
        f"the limit, with {short_name(suites['signature'].iloc[0], 'signature')}.",
        run.provenance(),
        unlike_code_note(run, suites),
        basis_of(run, "trials").sentence("Brackets are 95% intervals"),
    )
    caption = footnotes.with_footnotes(caption, [row[0] for row in rows])
    return Table("load-key-exchanges", caption, columns, rows, suites, one_column=True)


def _key_exchange_row(suite: dict[str, Any]) -> list[str]:
    name = short_name(suite["kem"], "kem")
    if suite.get("dropped_packets"):
        name += footnotes.DROPPED
    highest = estimate(suite, "highest_per_s")
    if suite["trials_never_broken"]:
        highest = f"≥ {highest}"
    if suite["trials_with_a_rate"] < suite["trials"]:
        highest += f" (in {suite['trials_with_a_rate']} of {counted(suite['trials'], 'search')})"
    return [name, estimate(suite, "handshakes_per_s"), highest]


@exhibit
def hosts_table(*runs: LoadRun) -> Table:
    """Tabulate the looping clients' connections a second, with a column for each pair of hosts.

    Args:
        *runs: Runs of the load study, one for each column.
    """
    if not runs:
        raise PqlabError("hosts_table: this exhibit needs at least one load run. Get one from `pqlab.load`.")
    summaries = [
        run.table("summary").assign(run=distinct_name(run, runs), hosts=describe_pair(run)) for run in runs
    ]
    data = pd.concat(summaries, ignore_index=True)[_HOSTS_DATA]
    cells_by_run = [summary.set_index(SUITE).to_dict("index") for summary in summaries]
    rows = []
    for suite in data[SUITE].drop_duplicates().itertuples(index=False, name=None):
        rates = [estimate(cells.get(suite, {}), "handshakes_per_s") for cells in cells_by_run]
        rows.append([suite_name(*suite), *rates])
    columns = [("", "Suite")]
    columns += [("Connections a second, client → server", _hosts_heading(run, runs)) for run in runs]
    caption = paragraph(_hosts_caption(runs), between_sets_note(runs, data))
    return Table("load-hosts", caption, columns, rows, data)


def _hosts_heading(run: LoadRun, runs: Sequence[LoadRun]) -> str:
    pair = describe_pair(run)
    is_shared = sum(describe_pair(other) == pair for other in runs) > 1
    return f"{pair} ({distinct_name(run, runs)})" if is_shared else pair


def _hosts_caption(runs: Sequence[LoadRun]) -> str:
    sentences = ["Connections a second between each pair of hosts."]
    for column, run in enumerate(runs, 1):
        origin = f"{describe_looping_clients(run)}. {_origin(run)}"
        sentences.append(f"Column {column}: {origin}" if len(runs) > 1 else origin)
    return " ".join(sentences)


def _origin(run: LoadRun) -> str:
    """Say where a run was measured, any unlike code, and what its intervals are."""
    intervals = basis_of(run, "trials").sentence(f"Intervals are {method_of_means(run)}")
    return paragraph(run.provenance(), unlike_code_note(run), intervals)
