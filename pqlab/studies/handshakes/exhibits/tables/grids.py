"""Hoque's Tables I–III and the tables of peaks, energy and replies, which give every suite at every concurrency."""

from collections.abc import Sequence

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import choose
from pqlab.studies.handshakes.exhibits.tables.common import (
    figure_text,
    grouped,
    ungrouped,
    with_footnotes,
    with_provenance,
)
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import MISSING, suite_name
from pqlab.tls.analysis.summary import CELL, DATA_METRICS
from pqlab.tls.entries import nominal_attempts
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.suites import suites_of
from pqlab.tls.run import LoopingRun

_NO_DATA = "These results time no reply. Measure a run with one, such as response_bytes=100kB."
_ENERGY_METRICS = {
    "server": ("server_cpu_ms_per_conn", "energy_mj_per_conn", "energy_above_idle_mj_per_conn"),
    "client": ("client_cpu_ms_per_conn", "client_energy_mj_per_conn", "client_energy_above_idle_mj_per_conn"),
}


@exhibit
def end_to_end_table(results: HandshakeResults) -> Table:
    """Tabulate latency (ms), throughput (kB/s) and energy per handshake (mJ), as in Hoque's Table I.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    what = f"Latency, throughput and energy per {results.unit_of_work} with C clients at once."
    return _grid_table(results, "end-to-end", what, ["latency_ms", "throughput_kb_s", "energy_mj_per_conn"])


@exhibit
def resources_table(results: HandshakeResults) -> Table:
    """Tabulate the server's CPU use (%), power (mW) and temperature (°C), as in Hoque's Table II.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    what = "CPU use, power and temperature of the server's machine."
    metrics = ["server_cpu_percent", "server_mean_power_mw", "server_peak_temp_c"]
    return _grid_table(results, "resources", what, metrics)


@exhibit
def network_table(results: HandshakeResults) -> Table:
    """Tabulate retransmissions, the RTT (ms) and the client's peak power (mW), as in Hoque's Table III.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    counted_over = "trial"
    if isinstance(results, LoopingRun):
        counted_over = f"{nominal_attempts(results.record)} × C {results.unit_of_work}s"
    what = f"The server's retransmissions per {counted_over}, its RTT, and the client's peak power."
    if isinstance(results, HandshakeRun) and results.is_quic:
        what += " Retransmissions are TCP's, so a run over QUIC has none to count. The RTT is QUIC's own estimate."
    return _grid_table(results, "network", what, ["retransmissions", "rtt_ms", "client_peak_power_mw"])


@exhibit
def peaks_table(results: HandshakeResults) -> Table:
    """Tabulate the server's peak memory (kB) and power (mW), and the client's peak temperature (°C).

    Hoque and Aydeger give these in their text, and in no table.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    what = "The server program's resident memory, its machine's power, and the client's temperature."
    metrics = ["server_peak_memory_kb", "server_peak_power_mw", "client_peak_temp_c"]
    return _grid_table(results, "handshakes-peaks", what, metrics)


@exhibit
def energy_table(results: HandshakeResults, side: str = "server") -> Table:
    """Tabulate one side's CPU time (ms) and energy (mJ) per handshake, in all and above idle.

    Args:
        results: A run, an import or a published set of the handshake study.
        side: `server` or `client`.
    """
    side = choose("side", side, _ENERGY_METRICS)
    what = (
        f"The {side}'s own CPU time per {results.unit_of_work}, and its machine's energy in all and above the "
        "idle baseline."
    )
    return _grid_table(results, f"energy-{side}", what, _ENERGY_METRICS[side])


@exhibit
def replies_table(results: HandshakeResults) -> Table:
    """Tabulate the time to the first and the last byte (ms), goodput (kB/s) and energy per connection (mJ).

    Args:
        results: A run or an import of the handshake study. Without data after the handshake, the table says so.
    """
    key = labels.keyed(results, "replies")
    what = "The data that follows the handshake, with C clients at once."
    if not results.has_data:
        return Table.absent(key, what, _NO_DATA)

    summary = results.table("summary")
    metrics = ["latency_ms", *DATA_METRICS, "energy_mj_per_conn"]
    sources = {metric: labels.source_of(results, metric) for metric in metrics}
    rows = []
    for cell in summary.to_dict("records"):
        suite = (cell["kem"], cell["signature"])
        row = [
            suite_name(*suite),
            str(cell["concurrency"]) + labels.flags(results, suite, cell["concurrency"]),
        ]
        for metric in metrics:
            row.append(
                NOT_MEASURED if sources[metric] == NOT_MEASURED else figure_text(results, cell, metric)
            )
        rows.append(row)

    what += (
        " The times of the reply's first and last byte run from the same start as latency. Goodput is one "
        "connection's request and reply over its time to the last byte."
    )
    columns = ungrouped("Suite", "C", *(labels.heading(results, metric) for metric in metrics))
    caption = labels.caption(results, what, metrics)
    return with_footnotes(Table(key, caption, columns, rows, with_provenance(summary, metrics)))


def _grid_table(results: HandshakeResults, name: str, what: str, metrics: Sequence[str]) -> Table:
    """Make a group of columns for each metric. One that was not measured gets a single column that says so."""
    summary = results.table("summary")
    levels = sorted(summary["concurrency"].unique())
    cells = summary.set_index(CELL).to_dict("index")
    sources = {metric: labels.source_of(results, metric) for metric in metrics}

    def text_of(suite: tuple[str, str], level: int, metric: str) -> str:
        cell = cells.get((*suite, level))
        if cell is None:
            return MISSING
        if metric == metrics[0]:  # A cell's marks are shown only once in its row.
            return figure_text(results, cell, metric) + labels.flags(results, suite, level)
        return figure_text(results, cell, metric)

    columns = ungrouped("Suite")
    rows = {suite: [suite_name(*suite)] for suite in suites_of(summary)}
    for metric in metrics:
        heading = labels.heading(results, metric)
        if sources[metric] == NOT_MEASURED:
            columns += grouped(heading, "")
            for row in rows.values():
                row.append(NOT_MEASURED)
        else:
            columns += [(heading, f"C={level}") for level in levels]
            for suite, row in rows.items():
                row.extend(text_of(suite, level, metric) for level in levels)

    shows_peak = any("peak" in metric and sources[metric] != NOT_MEASURED for metric in metrics)
    if shows_peak and not results.is_published:
        what += " A peak is the mean of the trials' highest readings."
    key = labels.keyed(results, name)
    caption = labels.caption(results, what, metrics)
    return with_footnotes(
        Table(key, caption, columns, list(rows.values()), with_provenance(summary, metrics))
    )
