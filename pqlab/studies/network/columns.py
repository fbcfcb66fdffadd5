"""The columns that describe a network cell, and their plain values.

They are apart from the analysis, so that checking parameters loads no pandas.
"""

LINK = [
    "preset",
    "delay_ms",
    "jitter_ms",
    "loss_percent",
    "burst_packets",
    "rate_kbit_s",
    "uplink_kbit_s",
    "mtu",
]
PLAIN = {
    "certificate_compression": "none",
    "resumption": False,
    "ca_signature": "same",
    "intermediates": 0,
    "mutual_tls": False,
    "chain": "plain",
    "root_signature": "same",
    "hello_retry": False,
    "initcwnd": 0,
    "transport": "tcp",
    "request_bytes": 0,
    "response_bytes": 0,
}
"""The column of each option, with the value that it has in a plain handshake."""
DATA = ["request_bytes", "response_bytes"]
"""The options that add to a connection after its handshake. The others change the handshake itself."""
HANDSHAKE_OPTIONS = [option for option in PLAIN if option not in DATA]
LOAD = ["concurrency", "attempts", "timeout_s"]
NO_PRESET = "none"
"""The `preset` of a link that is none of the named ones."""
ETHERNET_MTU = 1500
INITIAL_WINDOW_SEGMENTS = 10
"""Linux's initial congestion window, from RFC 6928."""
