"""The metrics that can be explored in each study, and the words that label them."""

from dataclasses import dataclass, replace

import pandas as pd

from pqlab.analysis import attempts
from pqlab.exhibits import defaults
from pqlab.exhibits.basis import INTERVALS_OF_SHARES, Basis, method_of_means
from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.results.published import Published
from pqlab.results.run import Run
from pqlab.text.formatting import capitalised, is_interval_end, metric_words, paragraph
from pqlab.tls.analysis.summary import has_reply_times
from pqlab.tls.exhibits import labels, stated
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name, quantity_unit
from pqlab.tls.options import QUIC
from pqlab.tls.run import LoopingRun
from pqlab.workflows.exploring.cells import Cells


@dataclass(frozen=True)
class Metric:
    """A column of a summary, in words."""

    name: str
    unit: str
    remark: str = ""
    """What a caption has to add, so that the metric is not misread."""
    intervals: str = ""
    """The kind of a run's intervals, if they are not those of a mean."""
    counts_failures: bool = False
    """Whether failed attempts are part of it. Most metrics cover the completed ones only."""


_QUANTILE_INTERVALS = "Woodruff's 95% intervals"
_OF_ALL = "A failed attempt counts as infinitely slow."
_PROXY_TIME = "A run gives a proxy's CPU time, and Faval et al. its wall time."
_OF_ONE_MACHINE = "The core shares its machine's cores with the gNB, the UEs and pqlab's switch."
_HANDSHAKES = {column: Metric(quantity_name(column), quantity_unit(column)) for column in PLOTTABLE}
# Each study's first metric is the one that is shown first.
_BY_STUDY = {
    "handshakes": _HANDSHAKES,
    "network": {
        **_HANDSHAKES,
        "median_of_all_ms": Metric("Median of all attempts", "ms", _OF_ALL, _QUANTILE_INTERVALS, True),
        "p95_of_all_ms": Metric("p95 of all attempts", "ms", _OF_ALL, _QUANTILE_INTERVALS, True),
        "on_time_percent": Metric(
            "On time", "%", "Each link has its own deadline.", INTERVALS_OF_SHARES, True
        ),
        "handshake_bytes": Metric("Size", "TLS bytes"),
        "data_packets": Metric("Packets with TLS data", "packets"),
        "achieved_rtt_ms": Metric("Achieved RTT", "ms"),
    },
    "primitives": {
        "mean_us": Metric("Mean time", "μs"),
        "median_us": Metric("Median time", "μs"),
        "p95_us": Metric("p95 time", "μs"),
        "sd_us": Metric("Standard deviation", "μs"),
        "mean_cycles": Metric("Mean cycles", "cycles"),
    },
    "sidecar": {
        "mean_of_medians_ms": Metric("Mean of the median latencies", "ms"),
        "median_ms": Metric("Median latency", "ms", "A run gives the median of its repetitions' medians."),
        "p95_ms": Metric("p95 latency", "ms"),
        "amf_nrf_ms": Metric("Latency from AMF to NRF", "ms"),
        "client_proxy_ms": Metric("Client proxy's time", "ms", _PROXY_TIME),
        "server_proxy_ms": Metric("Server proxy's time", "ms", _PROXY_TIME),
        "tls_bytes_per_request": Metric("TLS traffic", "bytes/request"),
    },
    "registration": {
        "latency_ms": Metric("Wait until the session is open", "ms"),
        "registration_ms": Metric("Wait for the registration", "ms"),
        "session_ms": Metric("Wait for the session", "ms"),
        "registrations_per_s": Metric("Registrations in a burst", "1/s", _OF_ONE_MACHINE),
        "requests_per_registration": Metric("SBI requests", "per registration"),
        "connections_per_registration": Metric("SBI connections", "per registration"),
        "sbi_bytes_per_registration": Metric("SBI traffic", "bytes/registration"),
        "function_cpu_ms_per_registration": Metric("Functions' CPU time", "ms/registration"),
        "sidecar_cpu_ms_per_registration": Metric("Sidecars' CPU time", "ms/registration"),
    },
    "harness": {
        "latency_ms": _HANDSHAKES["latency_ms"],
        "handshakes_per_s": _HANDSHAKES["handshakes_per_s"],
        "server_own_cpu_percent": Metric("Server's own CPU", "%"),
        "client_own_cpu_percent": Metric("Client's own CPU", "%"),
    },
    "load": {
        "highest_per_s": Metric("Highest rate that keeps the limit", "1/s", counts_failures=True),
        "handshakes_per_s": Metric("Looping clients' rate", "1/s", counts_failures=True),
        "highest_share_percent": Metric("Highest rate over looping clients'", "%", counts_failures=True),
    },
}
_SIZE_WITH_QUIC = Metric("Size", "bytes", "It is the payload of TCP, or over QUIC that of UDP.")
_WITH_DATA = ("handshakes_per_s", "retransmissions", "data_packets")
_WITHOUT_DATA = ("latency_ms", "throughput_kb_s", "bytes_received", "handshake_bytes")
_INCLUDES_DATA = "This covers the whole connection, with any request and reply."
_EXCLUDES_DATA = "This covers the handshake alone, without any request or reply."


def metrics_of(cells: Cells) -> dict[str, Metric]:
    """Find the metrics that have a value in some cell, by their column. The study's main one comes first."""
    known = _BY_STUDY.get(cells.study) or _of_own_study(cells)
    if cells.study == "network":
        known = _for_connections(known, cells.rows)
    return {column: metric for column, metric in known.items() if cells.has_values(column)}


def _for_connections(metrics: dict[str, Metric], rows: pd.DataFrame) -> dict[str, Metric]:
    """Reword the network study's metrics that mean something else over QUIC, or with data, if a row has those."""
    reworded = dict(metrics)
    if "transport" in rows and (rows["transport"] == QUIC).any():
        reworded["handshake_bytes"] = _SIZE_WITH_QUIC
    if has_reply_times(rows):
        for column, metric in reworded.items():
            if column.endswith("_per_conn") or column in _WITH_DATA:
                reworded[column] = replace(metric, remark=paragraph(metric.remark, _INCLUDES_DATA))
            elif column in _WITHOUT_DATA:
                reworded[column] = replace(metric, remark=paragraph(metric.remark, _EXCLUDES_DATA))
    return reworded


def _of_own_study(cells: Cells) -> dict[str, Metric]:
    numbers = [name for name in attempts.metrics_of(cells.rows, cells.factors) if not is_interval_end(name)]
    # The default summary's other numbers are counts of trials and replicates.
    columns = [name for name in numbers if f"{name}_ci_low" in cells.rows] or numbers
    columns.sort(key=lambda column: column != "latency_ms")
    metrics = {}
    for column in columns:
        words = metric_words(column)
        metrics[column] = Metric(words.name, words.unit, counts_failures=column == "completion_rate")
    return metrics


def heading(results: Results, column: str, metric: Metric) -> str:
    """Name a metric with its unit, and with its source unless it was measured."""
    if isinstance(results, Run) and results.study not in _BY_STUDY:
        return defaults.metric_heading(results, column)
    has_the_usual_words = (
        results.study in _BY_STUDY and column in _HANDSHAKES and metric.name == _HANDSHAKES[column].name
    )
    if has_the_usual_words and labels.source_of(results, column) != "published":
        return labels.heading(results, column)
    source = ""
    if not isinstance(results, Run):
        source = "imported" if isinstance(results, Imported) else "published"
    in_brackets = ", ".join(filter(None, [metric.unit, source]))
    return f"{metric.name} ({in_brackets})" if in_brackets else metric.name


def origin(results: Results, column: str, metric: Metric, marks: str) -> str:
    """Say in a caption where a metric came from, and what its intervals are. `marks` is such as "Bars are"."""
    if isinstance(results, Run) and results.study not in _BY_STUDY:
        return defaults.caption_of(results, "", [column], marks)
    power = labels.power_note(results, [column])
    intervals = _intervals_note(results, column, metric, marks)
    return paragraph(results.provenance(), _assumed_names(results), power, intervals)


def _assumed_names(results: Results) -> str:
    """A paper's cells are shown under the catalogue's names, and some of those are assumptions."""
    if not isinstance(results, Published) or "assumptions" not in results.setup():
        return ""
    return f"{capitalised(results.setup()['assumptions'])}."


def _intervals_note(results: Results, column: str, metric: Metric, marks: str) -> str:
    summary = results.table("summary")
    if f"{column}_ci_low" not in summary or summary[column].isna().all():
        return ""
    if not isinstance(results, Run):
        return _stated_intervals_note(results, column, marks)
    if isinstance(results, LoopingRun) and not metric.intervals:
        return labels.intervals_note(results, [column], marks)
    method = metric.intervals or method_of_means(results)
    return _basis(results, column).sentence(f"{marks} {method}")


def _stated_intervals_note(results: Results, column: str, marks: str) -> str:
    summary = results.table("summary")
    if summary[f"{column}_ci_low"].isna().all():
        return ""
    if not isinstance(results, Imported):
        return f"{marks} those that the paper prints."
    if results.is_published:
        return stated.intervals_note(summary, [column], marks)
    return f"{marks} 95% intervals, which the file states or which are taken over its repeated timings."


def _basis(run: Run, column: str) -> Basis:
    summary = run.table("summary")
    if run.study == "sidecar":
        return Basis.of(run, summary["repetitions"], "repetition")
    if run.study == "load":
        counted_in = "trials" if column == "handshakes_per_s" else "trials_with_a_rate"
        return Basis.of(run, summary[counted_in], "search")
    return Basis.of(run, summary["trials"])
