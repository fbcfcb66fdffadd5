"""The time that a link adds to a handshake which was measured without it."""

import math
from collections.abc import Mapping
from typing import Any

from pqlab.studies.network.analysis import slow_start
from pqlab.studies.network.analysis.flights import Sizes, exchanges_of, in_packets
from pqlab.studies.network.columns import INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.transfer_time import TCP_HEADER_BYTES
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.tls.analysis.message_sizes import CLIENT, SERVER
from pqlab.tls.options import QUIC

_QUIC_DATAGRAM_BYTES = 1200
_UDP_HEADER_BYTES = 28  # With IPv4's


def link_ms(cell: Mapping[str, Any], sizes: Sizes, link: Conditions) -> float:
    """Estimate the time that a link adds to a handshake if no packet is lost.

    That is its round trips, and the time to send its flights. It is NaN if their size is not known.

    Args:
        cell: A cell's options, with its mean `bytes_sent` and `bytes_received`.
        sizes: The mean bytes of its messages.
        link: The link.
    """
    exchanges = exchanges_of(cell, sizes)
    if not exchanges or math.isnan(cell["bytes_sent"]) or math.isnan(cell["bytes_received"]):
        return math.nan

    server_window = cell["initcwnd"] or INITIAL_WINDOW_SEGMENTS
    flights = in_packets(cell, exchanges[-1], link.mtu - TCP_HEADER_BYTES, server_window)
    prediction = slow_start.predict(cell["transport"], flights)

    is_quic = cell["transport"] == QUIC
    added_ms = 2 * link.delay_ms * prediction.total
    for exchange in exchanges:
        for sender, tls_bytes in ((CLIENT, exchange.client_bytes), (SERVER, exchange.server_bytes)):
            wire_bytes = _quic_wire_bytes(tls_bytes, sender) if is_quic else _tcp_wire_bytes(tls_bytes, link)
            rate_kbit_s = link.rate_from(sender)
            if rate_kbit_s:
                added_ms += 8 * wire_bytes / rate_kbit_s
    return added_ms


def _tcp_wire_bytes(tls_bytes: float, link: Conditions) -> float:
    segments = math.ceil(tls_bytes / (link.mtu - TCP_HEADER_BYTES))
    return tls_bytes + segments * TCP_HEADER_BYTES


def _quic_wire_bytes(tls_bytes: float, sender: str) -> float:
    """A datagram with an Initial packet is padded. That is each of a ClientHello's, and the server's first."""
    datagrams = math.ceil(tls_bytes / slow_start.QUIC_PACKET_TLS_BYTES)
    if sender == CLIENT or datagrams == 1:
        return datagrams * (_QUIC_DATAGRAM_BYTES + _UDP_HEADER_BYTES)
    framing_bytes = _QUIC_DATAGRAM_BYTES - slow_start.QUIC_PACKET_TLS_BYTES
    return tls_bytes + datagrams * (framing_bytes + _UDP_HEADER_BYTES)
