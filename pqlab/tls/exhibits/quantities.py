"""The name and unit under which each handshake metric is shown."""

_QUANTITIES = {
    "latency_ms": ("Latency", "ms"),
    "latency_median_ms": ("Median latency", "ms"),
    "latency_p95_ms": ("p95 latency", "ms"),
    "latency_p99_ms": ("p99 latency", "ms"),
    "latency_iqr_ms": ("Latency IQR", "ms"),
    "latency_cv_percent": ("Latency CV", "%"),
    "throughput_kb_s": ("Throughput", "kB/s"),
    "handshakes_per_s": ("Handshake rate", "1/s"),
    "energy_mj_per_conn": ("Server energy", "mJ/conn"),
    "energy_above_idle_mj_per_conn": ("Server energy above idle", "mJ/conn"),
    "client_energy_mj_per_conn": ("Client energy", "mJ/conn"),
    "client_energy_above_idle_mj_per_conn": ("Client energy above idle", "mJ/conn"),
    "server_cpu_ms_per_conn": ("Server CPU time", "ms/conn"),
    "client_cpu_ms_per_conn": ("Client CPU time", "ms/conn"),
    "server_cpu_percent": ("Server CPU", "%"),
    "server_mean_power_mw": ("Server mean power", "mW"),
    "server_peak_power_mw": ("Server peak power", "mW"),
    "client_peak_power_mw": ("Client peak power", "mW"),
    "server_peak_temp_c": ("Server peak temperature", "°C"),
    "client_peak_temp_c": ("Client peak temperature", "°C"),
    "server_peak_memory_kb": ("Server peak memory", "kB"),
    "retransmissions": ("Retransmissions", "segments"),
    "rtt_ms": ("Smoothed RTT", "ms"),
    "min_rtt_ms": ("Minimum RTT", "ms"),
    "bytes_received": ("Server's flight", "bytes"),
    "ttfb_ms": ("Time to first byte", "ms"),
    "ttlb_ms": ("Time to last byte", "ms"),
    "goodput_kb_s": ("Goodput", "kB/s"),
}
PLOTTABLE = tuple(_QUANTITIES)
WHAT_COVERS_DATA = (
    "Latency and throughput leave the data out. "
    "Rates of handshakes, CPU time and energy cover the whole connection."
)
"""A caption's sentences on results in which data followed the handshake."""


def quantity_name(metric: str) -> str:
    """Get the name of one of `PLOTTABLE`, for a heading."""
    name, _ = _QUANTITIES[metric]
    return name


def quantity_unit(metric: str) -> str:
    """Get the unit of one of `PLOTTABLE`."""
    _, unit = _QUANTITIES[metric]
    return unit
