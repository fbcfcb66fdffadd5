"""Tables of the sidecar study."""

import math
from dataclasses import dataclass

import pandas as pd

from pqlab.studies.sidecar.analysis.cells import CELL, CONNECTIONS
from pqlab.studies.sidecar.analysis.contrasts import by_ca
from pqlab.studies.sidecar.deployment_names import POST_QUANTUM_DEPLOYMENTS
from pqlab.studies.sidecar.exhibits import words
from pqlab.studies.sidecar.exhibits.words import Row
from pqlab.studies.sidecar.published import BY_THE_CLOCK, PublishedSidecar
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import MISSING, estimate, number

_LEADING = [("", "Connection"), ("", "Deployment")]
_PARTS = {
    "client_sidecar": "Client sidecars",
    "server_sidecar": "NRF's sidecar",
    "wrapper_kem": "KEM wrappers",
    "wrapper_sign": "Sign wrappers",
    "nrf": "NRF",
    "mongodb": "MongoDB",
}
_RESOURCE_UNITS = {"cpu_ms_per_request": "ms", "cpu_percent": "%", "peak_memory_mb": "MB"}
_PUBLISHED_METRICS = {
    "median_ms": "Median request",
    "amf_nrf_ms": "AMF to NRF",
    "client_proxy_ms": "Client proxy",
    "server_proxy_ms": "Server proxy",
}


@dataclass(frozen=True)
class _NamedCell:
    """A cell, and the text that names it in a table's `_LEADING` columns."""

    cell: Row
    names: tuple[str, str]


@exhibit
def latency_table(run: SidecarRun) -> Table:
    """Tabulate each cell's latency and proxy time in ms, its bytes for each request, and its failures.

    Args:
        run: A measured run of the sidecar study.
    """
    cells = _pooled_first(run.table("summary"))
    over_medians = "Over the repetitions' medians"
    columns = [
        *_LEADING,
        (over_medians, "Median (ms)"),
        (over_medians, "IQR (ms)"),
        (over_medians, "CV (%)"),
        (over_medians, "Mean (ms)"),
        ("Proxy time (ms)", "Client"),
        ("Proxy time (ms)", "Server"),
        ("", "TLS bytes"),
        ("", "Failed"),
    ]
    rows = [[*named.names, *_latency_figures(named.cell)] for named in _name_cells(cells)]
    what = (
        "Latency of register, discover and heartbeat requests to the NRF. "
        f"{words.proxy_time(cells)} TLS bytes are those between the sidecars, both ways, per request."
    )
    caption = words.caption(run, what, cells, intervals="Intervals")
    return Table("sidecar-latency", caption, columns, rows, cells, len(_LEADING))


@exhibit
def overhead_table(run: SidecarRun) -> Table:
    """Tabulate what each sidecar adds to the median request, in ms, over each simpler deployment.

    Args:
        run: A measured run of the sidecar study.
    """
    key = "sidecar-overhead"
    added = run.table("overhead")
    what = "What the sidecars add to the median request (ms): the mean of the differences within repetitions."
    if added.empty:
        caption = words.caption(run, what, added, intervals=None)
        return Table.absent(key, caption, "The run has no two deployments to compare.")

    baselines = list(added["over"].unique())
    columns = list(_LEADING)
    columns += [("", f"Over {words.IN_A_SENTENCE[baseline]}") for baseline in baselines]
    rows = []
    for named in _distinct_cells(added):
        by_baseline = _rows_of_cell(added, named.cell, by="over")
        estimates = [estimate(by_baseline.get(baseline, {}), "added_ms") for baseline in baselines]
        rows.append([*named.names, *estimates])
    caption = words.caption(run, what, added, intervals="Intervals")
    return Table(key, caption, columns, rows, added, len(_LEADING))


@exhibit
def ca_table(run: SidecarRun, published: PublishedSidecar) -> Table:
    """Tabulate the PQC sidecar's times under each CA, without and with wrappers, in ms, above Faval's Table III.

    Args:
        run: A measured run of the sidecar study.
        published: A paper's figures, such as `pqlab.load("faval2026")`.
    """
    key = "sidecar-ca"
    levels = _pooled_first(_ca_levels_of_each_deployment(run))
    what = (
        "The PQC sidecar under each CA (ms). “Added” is the mean change in the median request from the first CA, "
        "within repetitions."
    )
    if levels.empty:
        caption = words.caption(run, what, levels, intervals=None)
        return Table.absent(key, caption, "The run has no PQC sidecar.")

    has_clock = _has_clock(levels)
    server_metric = "server_clock_ms" if has_clock else "server_proxy_ms"
    columns = [*_LEADING, ("", "Server proxy time"), ("", "Median request"), ("", "Added")]
    rows = []
    for named in _name_cells(levels):
        cell = named.cell
        times = [estimate(cell, server_metric), number(cell["median_ms"]), estimate(cell, "added_ms")]
        rows.append([*named.names, *times])
    theirs = published.table("summary").query("deployment == 'pqc_sidecar'")
    first_median_ms = theirs["median_ms"].iloc[0]
    for cell in theirs.to_dict("records"):
        added_ms = cell["median_ms"] - first_median_ms
        times = [words.printed(cell["server_clock_ms"]), words.printed(cell["median_ms"])]
        times.append(words.printed(added_ms) if added_ms else MISSING)
        rows.append(["Published", f"PQC sidecar, CA {cell['ca']}", *times])

    caption = words.caption(run, what, levels, intervals="Intervals")
    caption += (
        f" The last rows: {published.provenance()} {_how_timed(has_clock)} {words.beside_published(run)}"
    )
    shared_columns = theirs.columns.intersection(levels.columns)
    data = pd.concat([levels, theirs[shared_columns]], ignore_index=True)
    return Table(key, caption, columns, rows, data, len(_LEADING))


@exhibit
def resources_table(run: SidecarRun) -> Table:
    """Tabulate the CPU time (ms), CPU use (%) and memory (MB) of the sidecars, the wrappers, the NRF and MongoDB.

    Args:
        run: A measured run of the sidecar study.
    """
    key = "sidecar-resources"
    used = words.of_main_variants(run, "resources")
    what = (
        "Each whole process's CPU time per request, CPU use as a share of one core, and peak resident memory. The "
        "client sidecars' CPU is that of all together, and their memory that of one. The intervals are not shown."
    )
    if (used["deployment"] == "pqc_wrappers").any():
        what += " The wrappers of the two hosts are counted as the client sidecars are."
    caption = words.caption(run, what, used, intervals=None)
    parts = [part for part in _PARTS if part in set(used["part"])]
    if not parts:
        return Table.absent(key, caption, "The run has no sidecar, and pqlab did not start the core.")

    columns = list(_LEADING)
    for part in parts:
        columns += [(_PARTS[part], unit) for unit in _RESOURCE_UNITS.values()]
    rows = []
    for named in _distinct_cells(used):
        by_part = _rows_of_cell(used, named.cell, by="part")
        row = list(named.names)
        for part in parts:
            readings = by_part.get(part, {})
            row += [number(readings.get(metric)) for metric in _RESOURCE_UNITS]
        rows.append(row)
    return Table(key, caption, columns, rows, used, len(_LEADING))


@exhibit
def published_table(run: SidecarRun, published: PublishedSidecar) -> Table:
    """Set a paper's latencies and proxy times beside the run's, in ms.

    Args:
        run: A measured run of the sidecar study.
        published: A paper's figures, such as `pqlab.load("faval2026")`.
    """
    ours = words.of_main_variants(run, "summary")
    theirs = words.of_main_variants(published, "summary")
    has_clock = _has_clock(ours)
    our_metrics = BY_THE_CLOCK if has_clock else {}
    connections = [connection for connection in CONNECTIONS if connection in set(ours["connection"])]
    columns = [("", "Deployment"), ("", "Measure (ms)"), ("", "Published")]
    columns += [("This run", connection.capitalize()) for connection in connections]

    their_cells = {cell["deployment"]: cell for cell in theirs.to_dict("records")}
    if (ours["deployment"] == "pqc_wrappers").any():
        their_cells["pqc_wrappers"] = their_cells["pqc_sidecar"]
    rows = []
    for deployment, their_cell in their_cells.items():
        our_cells = ours[ours["deployment"] == deployment].set_index("connection")
        for metric, name in _PUBLISHED_METRICS.items():
            if pd.isna(their_cell[metric]):
                continue
            our_values = our_cells[our_metrics.get(metric, metric)]
            measured = [number(our_values.get(connection, math.nan)) for connection in connections]
            rows.append([words.DEPLOYMENTS[deployment], name, words.printed(their_cell[metric]), *measured])

    what = f"The published figures beside this run's. {published.provenance()} "
    if "pqc_wrappers" in their_cells:
        what += "Their PQC proxy calls REST wrappers, and stands beside ours both without and with wrappers. "
    else:
        what += "Their PQC proxy calls REST wrappers, and ours does not. "
    what += f"{_how_timed(has_clock)} {words.beside_published(run)}"
    caption = words.caption(run, what, ours, intervals=None)
    shown = [*CELL, *_PUBLISHED_METRICS, *our_metrics.values(), "source", "path"]
    data = pd.concat([theirs, ours], ignore_index=True)[shown]
    return Table("sidecar-published", caption, columns, rows, data, text_columns=2)


def _ca_levels_of_each_deployment(run: SidecarRun) -> pd.DataFrame:
    """Make the table `ca_levels` for the wrappers too, with a column that names the deployment."""
    tables = []
    for deployment in POST_QUANTUM_DEPLOYMENTS:
        levels = by_ca(run.trials(), deployment)
        if not levels.empty:
            tables.append(levels.assign(deployment=deployment, **run.labels()))
    return pd.concat(tables, ignore_index=True) if tables else run.table("ca_levels")


def _has_clock(cells: pd.DataFrame) -> bool:
    """Say whether the sidecars were timed by the clock, as the paper's were. Older runs have only CPU time."""
    return bool(cells["server_clock_ms"].notna().any())


def _how_timed(has_clock: bool) -> str:
    if has_clock:
        return "All proxies here are timed by the clock."
    return "Their proxies are timed by the clock, and ours by their CPU use."


def _latency_figures(cell: Row) -> list[str]:
    failed = cell["attempted"] - cell["completed"]
    return [
        number(cell["median_ms"]),
        number(cell["iqr_ms"]),
        number(cell["cv_percent"]),
        estimate(cell, "mean_of_medians_ms"),
        estimate(cell, "client_proxy_ms"),
        estimate(cell, "server_proxy_ms"),
        number(cell["tls_bytes_per_request"]),
        f"{failed:,}",
    ]


def _pooled_first(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.sort_values("connection", ascending=False, kind="stable", ignore_index=True)


def _name_cells(cells: pd.DataFrame) -> list[_NamedCell]:
    """Name each cell by its kind of connection and its variant."""
    return [
        _NamedCell(cell, (cell["connection"].capitalize(), variant))
        for cell, variant in zip(cells.to_dict("records"), words.variant_names(cells), strict=True)
    ]


def _distinct_cells(table: pd.DataFrame) -> list[_NamedCell]:
    """List each cell once, from a table that has several rows for each."""
    return _name_cells(_pooled_first(table[CELL].drop_duplicates()))


def _rows_of_cell(table: pd.DataFrame, cell: Row, by: str) -> dict[str, Row]:
    """Find one cell's rows, each under its value in the column `by`."""
    is_of_cell = table[CELL].eq([cell[column] for column in CELL]).all(axis="columns")
    return {row[by]: row for row in table[is_of_cell].to_dict("records")}
