"""The size of the two flights that a client's latency waits for, from what a run recorded of its handshakes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab.studies.network.analysis.slow_start import (
    CLIENTS_LAST_FLIGHT_BYTES,
    QUIC_PACKET_TLS_BYTES,
    Flights,
)
from pqlab.tls.analysis.message_sizes import CLIENT, DECLINED_HELLO, FRAMING, RETRY_REQUEST, SERVER
from pqlab.tls.options import QUIC

Sizes = Mapping[tuple[str, str], float]
"""One cell's mean bytes, by sender and message."""

_RECORD_HEADER_BYTES = 5


@dataclass(frozen=True)
class Exchange:
    """The TLS bytes of a client's flight, and of the server's answer. Over TCP they include the records' framing."""

    client_bytes: float
    server_bytes: float


def sizes_by_cell(message_sizes: pd.DataFrame, cell_columns: Sequence[str]) -> dict[Any, Sizes]:
    """Index the table `message_sizes` by the values of each cell's columns."""
    return {
        cell: rows.set_index(["sender", "message"])["bytes"].to_dict()
        for cell, rows in message_sizes.groupby(list(cell_columns), observed=True)
    }


def exchanges_of(cell: Mapping[str, Any], sizes: Sizes) -> list[Exchange]:
    """List what is sent until the client has verified the server: a retry, if any, and the main exchange.

    Args:
        cell: A cell's options, with its mean `bytes_sent` and `bytes_received`.
        sizes: Its messages. QUIC and a retry need them, so the list is empty if a damaged file has lost them.
    """
    is_quic = cell["transport"] == QUIC
    if not sizes and (is_quic or cell["hello_retry"]):
        return []

    header_bytes = 0 if is_quic else _RECORD_HEADER_BYTES
    retry = Exchange(0, 0)
    if cell["hello_retry"]:
        retry = Exchange(
            sizes[CLIENT, DECLINED_HELLO] + header_bytes, sizes[SERVER, RETRY_REQUEST] + header_bytes
        )

    # A client sends its own certificates after its latency has been taken.
    if is_quic or (cell["mutual_tls"] and sizes):
        client_bytes = sizes[CLIENT, "ClientHello"] + header_bytes
    else:
        client_bytes = cell["bytes_sent"] - CLIENTS_LAST_FLIGHT_BYTES - retry.client_bytes
    server_bytes = _servers_tls_bytes(sizes) if is_quic else cell["bytes_received"] - retry.server_bytes

    main = Exchange(client_bytes, server_bytes)
    return [retry, main] if cell["hello_retry"] else [main]


def in_packets(
    cell: Mapping[str, Any], exchange: Exchange, segment_bytes: float, server_window: int
) -> Flights:
    """Cut a handshake's main exchange into packets. `segment_bytes` is what one holds over TCP."""
    packet_bytes = QUIC_PACKET_TLS_BYTES if cell["transport"] == QUIC else segment_bytes
    return Flights(
        client_packets=math.ceil(exchange.client_bytes / packet_bytes),
        server_packets=math.ceil(exchange.server_bytes / packet_bytes),
        server_window=server_window,
        has_retry=cell["hello_retry"],
    )


def _servers_tls_bytes(sizes: Sizes) -> float:
    """Add up the server's flight, from its ServerHello to its Finished."""
    left_out = (RETRY_REQUEST, FRAMING)
    return sum(
        size for (sender, message), size in sizes.items() if sender == SERVER and message not in left_out
    )
