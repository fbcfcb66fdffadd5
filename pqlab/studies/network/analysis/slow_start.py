"""The round trips that a handshake should take, from the size of its flights.

Over TCP, a flight waits for the congestion window, which doubles with each round trip. Over QUIC it also waits
for the amplification limit: until the client has answered, a server may send only three times what it received.
"""

import math
from dataclasses import dataclass

from pqlab.studies.network.columns import INITIAL_WINDOW_SEGMENTS
from pqlab.tls.options import QUIC

CLIENTS_LAST_FLIGHT_BYTES = 64
"""ChangeCipherSpec and Finished, which a TCP client sends after its latency has been taken."""
QUIC_PACKET_TLS_BYTES = 1150
"""What a datagram of 1,200 bytes has left for TLS, after a long header, the frame's header and the tag."""

_AMPLIFICATION_FACTOR = 3


@dataclass(frozen=True)
class Flights:
    """What a handshake has to move until the client has verified the server."""

    client_packets: int
    """Of the ClientHello. After a retry, of the second one."""
    server_packets: int
    server_window: int = INITIAL_WINDOW_SEGMENTS
    """The server's initial window, in packets. The client's is always the usual one."""
    has_retry: bool = False


@dataclass(frozen=True)
class Prediction:
    """A handshake's round trips, by their cause."""

    least: int
    """Two over TCP, which has a handshake of its own, and one over QUIC. A retry adds one."""
    for_window: int
    """Those that the flights wait for the congestion window."""
    for_amplification: int = 0
    """Those that QUIC's amplification limit adds to all the others."""

    @property
    def total(self) -> int:
        return self.least + self.for_window + self.for_amplification


def windows_for(segments: int, initial_window: int = INITIAL_WINDOW_SEGMENTS) -> int:
    """Count the congestion windows that a flight needs. Slow start doubles the window with each round trip."""
    return math.ceil(math.log2(segments / initial_window + 1))


def least_round_trips(transport: str, *, has_retry: bool) -> int:
    """Count the round trips that a handshake needs, however small its flights."""
    without_retry = 1 if transport == QUIC else 2
    return without_retry + 1 if has_retry else without_retry


def predict(transport: str, flights: Flights) -> Prediction:
    """Predict the round trips of a handshake over either transport."""
    return predict_quic(flights) if transport == QUIC else predict_tcp(flights)


def predict_tcp(flights: Flights) -> Prediction:
    """Predict the round trips of a handshake over TCP."""
    for_client = windows_for(flights.client_packets) - 1
    for_server = windows_for(flights.server_packets, flights.server_window) - 1
    least = least_round_trips("tcp", has_retry=flights.has_retry)
    return Prediction(least, for_window=for_client + for_server)


def predict_quic(flights: Flights) -> Prediction:
    """Predict the round trips of a handshake over quinn's QUIC. Its pacing adds a fraction to a long flight."""
    for_client = windows_for(flights.client_packets, _usable(INITIAL_WINDOW_SEGMENTS)) - 1
    window = _usable(flights.server_window)
    windows_without_limit = windows_for(flights.server_packets, window)

    allowance = _AMPLIFICATION_FACTOR * flights.client_packets
    if flights.has_retry:
        # The first ClientHello allowed three more datagrams, and the HelloRetryRequest used one of them.
        allowance += _AMPLIFICATION_FACTOR - 1
    if allowance >= min(window, flights.server_packets):
        windows = windows_without_limit
    else:
        # The window was not what held the server back, so it has not grown when the rest may be sent.
        windows = 1 + windows_for(flights.server_packets - allowance, window)
    return Prediction(
        least=least_round_trips(QUIC, has_retry=flights.has_retry),
        for_window=for_client + windows_without_limit - 1,
        for_amplification=windows - windows_without_limit,
    )


def _usable(window: int) -> int:
    """quinn sends a packet only if that leaves room in the window. It never has fewer than two packets in it."""
    return max(window - 1, 1)
