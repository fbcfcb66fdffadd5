"""The registration study's tables: the wait, the costs, the burst, N2, and the processes."""

import pandas as pd

from pqlab.exhibits import footnotes
from pqlab.results.catalogue import open_published
from pqlab.studies.registration.analysis.cells import CELL, VARIANT, in_order
from pqlab.studies.registration.analysis.outcomes import T3510_MS, T3580_MS
from pqlab.studies.registration.exhibits import choices, words
from pqlab.studies.registration.published import PANTANI
from pqlab.studies.registration.run import RegistrationRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import MISSING, capitalised, estimate, number, paragraph

_NAME_COLUMNS = [("", "Connections"), ("", "Deployment")]
_WAITS = {"registration_ms": "Registration", "session_ms": "Session", "latency_ms": "In all"}
_LABELS = ["source", "path", "core"]
_MS_PER_S = 1000
_PROCESSES = {"database": "MongoDB", "gnb": "gNB", "ues": "UEs", "switch": "pqlab's switch"}
_SIDECARS = {"sidecar": "sidecar", "n2_sidecar": "N2 sidecar"}


@exhibit
def wait_table(run: RegistrationRun, delay_ms: float | None = None) -> Table:
    """Tabulate a UE's mean wait in ms for its registration, for its session and in all, in each burst.

    Args:
        run: A measured run of the registration study.
        delay_ms: The delay between functions to show. By default it is the shortest.
    """
    cells = choices.at_delay(choices.with_usual_n2(run.table("summary")), delay_ms)
    bursts = sorted(cells["burst"].unique())
    columns = list(_NAME_COLUMNS)
    for burst in bursts:
        columns += [(capitalised(words.describe_burst(burst)), part) for part in _WAITS.values()]

    rows = []
    for _, of_row in _named(cells).groupby(["connection", *VARIANT], sort=False):
        cell_by_burst = {cell["burst"]: cell for cell in of_row.to_dict("records")}
        row = _names(of_row.iloc[0].to_dict())
        for burst in bursts:
            row += _waits(cell_by_burst.get(burst))
        rows.append(row)

    what = (
        f"A UE's mean wait in ms, with {words.describe_conditions(cells)}. The wait in all runs from the request "
        "for registration until the PDU session is open."
    )
    caption = paragraph(words.caption(run, what, cells, intervals="Intervals"), words.marks_note(cells))
    return Table("registration-wait", caption, columns, rows, cells, text_columns=2)


def _waits(cell: words.Row | None) -> list[str]:
    if cell is None:
        return [MISSING] * len(_WAITS)
    texts = [number(cell["registration_ms"]), number(cell["session_ms"]), estimate(cell, "latency_ms")]
    return [text + words.mark_of(cell) for text in texts]


@exhibit
def costs_table(run: RegistrationRun) -> Table:
    """Tabulate a registration's requests, handshakes, bytes and CPU time, beside the counts in Pantani's captures.

    Args:
        run: A measured run of the registration study.
    """
    published = run.table("against_pantani").filter(regex=f"^({'|'.join(CELL)}|published_.*)$")
    cells = run.table("summary").merge(published, on=CELL)
    columns = [
        *_NAME_COLUMNS,
        *(("Measured on the SBI", name) for name in ("Requests", "Handshakes", "kB")),
        *(("Measured CPU time (ms)", name) for name in ("Functions", "Sidecars")),
        *(("Published by Pantani", name) for name in ("Requests", "Connections", "kB")),
    ]
    rows = [_costs_row(cell) for cell in _named(cells).to_dict("records")]
    what = (
        f"What one registration with its PDU session costs, with {words.describe_conditions(cells)}. The bytes are "
        "TCP's payload in both directions. The functions' CPU time is without MongoDB's."
    )
    theirs = paragraph(
        "The last three columns are published, for the same algorithms and connections.",
        open_published(PANTANI).provenance(),
    )
    caption = paragraph(words.caption(run, what, cells, intervals="Intervals"), theirs)
    if (cells["completed"] < cells["attempted"]).any():
        caption += f" {footnotes.FAILED}: UEs failed, so the totals cannot be divided among registrations."
    return Table("registration-costs", caption, columns, rows, cells, text_columns=2)


def _costs_row(cell: words.Row) -> list[str]:
    connection, variant = _names(cell)
    if words.has_failures(cell):
        variant += footnotes.FAILED
    return [
        connection,
        variant,
        _count(cell["requests_per_registration"]),
        _count(cell["handshakes_per_registration"]),
        number(cell["sbi_bytes_per_registration"] / words.BYTES_PER_KB),
        estimate(cell, "function_cpu_ms_per_registration"),
        estimate(cell, "sidecar_cpu_ms_per_registration"),
        _count(cell["published_requests_per_registration"]),
        _count(cell["published_connections_per_registration"]),
        number(cell["published_sbi_bytes_per_registration"] / words.BYTES_PER_KB),
    ]


@exhibit
def burst_table(run: RegistrationRun, burst: int | None = None, delay_ms: float | None = None) -> Table:
    """Tabulate the registrations a second, the failed UEs, and the margins in s to the NAS timers.

    Args:
        run: A measured run of the registration study.
        burst: The burst to show. By default it is the largest.
        delay_ms: The delay between functions to show. By default it is the shortest.
    """
    cells = choices.at_burst(choices.with_usual_n2(run.table("summary")), burst, largest=True)
    timers = run.table("timers").drop(columns=["attempted", "completed", *_LABELS])
    cells = choices.at_delay(cells, delay_ms).merge(timers, on=CELL)
    columns = [
        *_NAME_COLUMNS,
        ("", "Registrations a second"),
        ("", "Overflows"),
        ("", "Failed UEs"),
        ("Least margin (s)", f"T3510 ({T3510_MS / _MS_PER_S:g} s)"),
        ("Least margin (s)", f"T3580 ({T3580_MS / _MS_PER_S:g} s)"),
    ]
    rows = [_burst_row(cell) for cell in _named(cells).to_dict("records")]

    failures = run.table("failures").merge(cells[CELL], on=CELL) if _any_failed(cells) else None
    what = paragraph(
        f"The core's rate and the UEs' timers, with {words.describe_conditions(cells)}.",
        words.RATE_NOTE if cells["burst"].iloc[0] > 1 else "One UE at a time gives no rate.",
        "A margin is what the timer had left at the slowest acceptance in any trial, or zero if it expired. "
        "Overflows are those of the queues of new connections, in all trials.",
        "" if failures is None else f"The failures were: {words.describe_causes(failures)}.",
    )
    caption = paragraph(words.caption(run, what, cells, intervals="Intervals"), words.marks_note(cells))
    return Table("registration-burst", caption, columns, rows, cells, text_columns=2)


def _burst_row(cell: words.Row) -> list[str]:
    mark = words.mark_of(cell)
    margins = []
    for timer in ("t3510", "t3580"):
        margin_ms = cell[f"{timer}_margin_ms"]
        margins.append(MISSING if pd.isna(margin_ms) else f"{margin_ms / _MS_PER_S:.3f}{mark}")
    return [
        *_names(cell),
        estimate(cell, "registrations_per_s") + mark,
        _count(cell["listen_overflows"]),
        f"{cell['attempted'] - cell['completed']:,} of {cell['attempted']:,}",
        *margins,
    ]


@exhibit
def n2_table(run: RegistrationRun, delay_ms: float | None = None) -> Table:
    """Tabulate what a pair of sidecars on N2 adds, in ms, to one of its messages and to a UE's wait.

    Args:
        run: A measured run of the registration study.
        delay_ms: The delay between functions to show. By default it is the shortest.
    """
    key = "registration-n2"
    what = "N2, between the gNB and the AMF, with and without a pair of sidecars"
    cells = run.table("n2")
    if cells.empty:
        return Table.absent(key, f"{what}.", "No cell was measured both ways without a failed UE.")

    cells = choices.at_delay(cells, delay_ms)
    transit = "A message's transit (ms)"
    columns = [*_NAME_COLUMNS, ("", "Burst"), (transit, "Direct"), (transit, "Sidecars"), (transit, "Added")]
    columns.append(("", "Added to a UE's wait (ms)"))
    compared = choices.behind_n2_rows(run.table("summary"), cells)
    rows = [_n2_row(cell, compared) for cell in _named(cells).to_dict("records")]
    what = paragraph(
        f"{what}, with {words.describe_conditions(cells)}. A transit is the mean of the trials' medians, from "
        "sending until the other program has read the message. Differences are paired within blocks, and cells in "
        "which UEs failed are left out.",
        words.n2_transport_note(run),
    )
    caption = paragraph(words.caption(run, what, cells, intervals="Intervals"), words.marks_note(compared))
    return Table(key, caption, columns, rows, cells, text_columns=2)


def _n2_row(cell: words.Row, summary: pd.DataFrame) -> list[str]:
    both_ways = choices.behind_n2_rows(summary, pd.DataFrame([cell]))
    mark = words.OVERFLOWED if (both_ways["listen_overflows"] > 0).any() else ""
    transits = [estimate(cell, f"{name}_transit_ms") for name in ("direct", "sidecar", "added")]
    return [*_names(cell), str(cell["burst"]), *transits, estimate(cell, "added_ms") + mark]


@exhibit
def resources_table(
    run: RegistrationRun,
    deployment: str | None = None,
    burst: int | None = None,
    delay_ms: float | None = None,
) -> Table:
    """Tabulate each process's CPU time in ms for a registration, and its peak memory, in one deployment.

    Args:
        run: A measured run of the registration study.
        deployment: The deployment to show. By default it is the last of the run's, such as `pqc_sidecar`.
        burst: The burst to show. By default it is the smallest.
        delay_ms: The delay between functions to show. By default it is the shortest.
    """
    cells = choices.of_one_variant(choices.with_usual_n2(run.table("summary")), deployment)
    cells = choices.at_delay(choices.at_burst(cells, burst), delay_ms)
    processes = run.table("resources").merge(cells[CELL], on=CELL)
    connections = list(cells["connection"])
    columns = [("", "Process")]
    for quantity in ("CPU time for a registration (ms)", "Peak memory (MB)"):
        columns += [(quantity, capitalised(connection)) for connection in connections]

    rows = []
    for (part, function), of_process in processes.groupby(["part", "function"], sort=False, observed=True):
        by_connection = of_process.set_index("connection").reindex(connections).to_dict("records")
        cpu_times = [estimate(process, "cpu_ms_per_registration", decimals=2) for process in by_connection]
        memories = [number(process["peak_memory_mb"]) for process in by_connection]
        rows.append([_process_name(str(part), str(function)), *cpu_times, *memories])
    what = paragraph(
        f"Each process with {words.IN_A_SENTENCE[cells['deployment'].iloc[0]]}, "
        f"{words.describe_conditions(cells)}. Memory is the most in any trial; for the UEs it is that of their "
        "largest process, and for MongoDB the most since its own start. The gNB, the UEs and the switch are no part "
        "of the core.",
        "Where UEs failed, there is no CPU time for a registration." if _any_failed(cells) else "",
    )
    caption = words.caption(run, what, cells, intervals="Intervals")
    return Table("registration-resources", caption, columns, rows, processes)


def _process_name(part: str, function: str) -> str:
    if part in _PROCESSES:
        return _PROCESSES[part]
    name = _PROCESSES.get(function, function.upper())
    return f"{name}'s {_SIDECARS[part]}" if part in _SIDECARS else name


def _named(cells: pd.DataFrame) -> pd.DataFrame:
    """Name the cells, and put those with one kind of connection together."""
    return in_order(words.with_names(cells), ["connection", *VARIANT, "burst"])


def _names(cell: words.Row) -> list[str]:
    return [capitalised(cell["connection"]), cell["variant"]]


def _any_failed(cells: pd.DataFrame) -> bool:
    return bool((cells["completed"] < cells["attempted"]).any())


def _count(value: float) -> str:
    """Write a count, or a mean of counts, without decimals that it does not need."""
    return number(value) if pd.isna(value) or value % 1 else f"{value:,.0f}"
