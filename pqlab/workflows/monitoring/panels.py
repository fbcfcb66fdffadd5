"""What the dashboard shows: each panel's title, PromQL query and unit.

No query adds sidecars together, because both ends of a connection count its handshake and its bytes.
"""

from dataclasses import dataclass
from typing import Literal

JOB = "pqlab-sidecars"
"""The name of Prometheus's scrape job."""

Unit = Literal["suffix:/s", "s", "Bps", "decbytes", "percentunit", "short"]
"""Grafana's names. `Bps` is bytes a second, and `percentunit` shows 1 as 100%."""

_CHOSEN = f'job="{JOB}", function=~"$function"'
# Other programs export `up` and `process_*` too, and a mistyped port must not pass one off as a sidecar.
_IF_A_SIDECAR = f"and on (job, instance) pqlab_sidecar_open_connections{{{_CHOSEN}}}"
_PROCESS_LEGEND = "{{function}} ({{instance}})"
_SIDE_LEGEND = "{{function}} {{side}} ({{instance}})"
_LATENCY = (
    "The TLS handshake by the sidecar's clock, from the open TCP connection until its side has finished. "
    "It is not a request's latency. A server also waits for the client's certificate, and checks it."
)


@dataclass(frozen=True)
class Panel:
    """One query, and the words that Grafana shows with its result."""

    title: str
    description: str
    query: str
    unit: Unit
    legend: str = _SIDE_LEGEND


def _rate(counter: str, *matchers: str) -> str:
    selector = ", ".join([_CHOSEN, *matchers])
    return f"rate({counter}{{{selector}}}[$__rate_interval])"


def _latency_quantile(name: str, quantile: float) -> Panel:
    return Panel(
        title=f"Handshake latency, estimated {name}",
        description=f"{_LATENCY} Prometheus interpolates within a bucket, such as 2 to 5 ms, "
        "so only the bucket is certain. Anything over 5 s shows as 5 s.",
        query=f"histogram_quantile({quantile}, {_rate('pqlab_sidecar_handshake_seconds_bucket')})",
        unit="s",
    )


def _tls_bytes(direction: str) -> Panel:
    return Panel(
        title=f"TLS bytes {direction} per second",
        description="Handshakes and encrypted records between sidecars, without TCP and IP headers. "
        "What one sidecar sends, its peer counts as received.",
        query=_rate("pqlab_sidecar_bytes_total", f'direction="{direction}"'),
        unit="Bps",
    )


STATUS = Panel(
    title="Sidecars",
    description="Up if a sidecar answered the last scrape. Down if nothing did, or another program.",
    query=f"(up{{{_CHOSEN}}} {_IF_A_SIDECAR}) or (0 * up{{{_CHOSEN}}})",
    unit="short",
    legend=_PROCESS_LEGEND,
)

GRAPHS = (
    Panel(
        title="Handshakes per second, on each side",
        description="Completed TLS handshakes. The client and the server each count the same one, so do not "
        "add them. A client finishes first, so it also counts those that the server then refuses.",
        query=_rate("pqlab_sidecar_handshakes_total"),
        unit="suffix:/s",
    ),
    Panel(
        title="Failed connections per second",
        description="Connections that were refused or broke. Both sides may count the same one.",
        query=f"sum without (reason) ({_rate('pqlab_sidecar_failures_total')})",
        unit="suffix:/s",
    ),
    Panel(
        title="Failed connections per second, by reason",
        description="Only the reasons that occurred, so this is empty while nothing fails.",
        query=f"{_rate('pqlab_sidecar_failures_total')} > 0",
        unit="suffix:/s",
        legend="{{reason}}: " + _SIDE_LEGEND,
    ),
    Panel(
        title="Handshake latency, mean",
        description=f"{_LATENCY} The line has a gap where no handshake completed.",
        query=f"{_rate('pqlab_sidecar_handshake_seconds_sum')} / "
        f"{_rate('pqlab_sidecar_handshake_seconds_count')}",
        unit="s",
    ),
    _latency_quantile("median", 0.5),
    _latency_quantile("95th percentile", 0.95),
    _tls_bytes("sent"),
    _tls_bytes("received"),
    Panel(
        title="Open connections",
        description="At the moment of each scrape, with those still in their handshake.",
        query=f"pqlab_sidecar_open_connections{{{_CHOSEN}}}",
        unit="short",
    ),
    Panel(
        title="CPU of the process, as a share of one core",
        description="The sidecar's user and system time, with that of answering Prometheus.",
        query=f"{_rate('process_cpu_seconds_total')} {_IF_A_SIDECAR}",
        unit="percentunit",
        legend=_PROCESS_LEGEND,
    ),
    Panel(
        title="CPU in handshakes and relaying, as a share of one core",
        description="The part of the process's CPU time that it spent on its connections.",
        query=_rate("pqlab_sidecar_processing_seconds_total"),
        unit="percentunit",
    ),
    Panel(
        title="Resident memory",
        description="That of the sidecar's process, without the kernel's socket buffers.",
        query=f"process_resident_memory_bytes{{{_CHOSEN}}} {_IF_A_SIDECAR}",
        unit="decbytes",
        legend=_PROCESS_LEGEND,
    ),
)
"""In reading order, three to a row."""
