"""A rough estimate of the time that a connection's data takes over a link, for forecasts and timeouts."""

import math

from pqlab.studies.network.analysis.slow_start import windows_for
from pqlab.testbed.impairment.conditions import Conditions

TCP_HEADER_BYTES = 52
"""Those of IPv4, and of TCP with its timestamps."""

# Of Mathis et al.'s formula for the rate that TCP keeps up under random loss.
_MATHIS_CONSTANT = 1.22


def transfer_s(link: Conditions, request_bytes: int, response_bytes: int, clients: int) -> float:
    """Estimate the seconds from a request's first byte to its reply's last, when `clients` share the link."""
    if not request_bytes and not response_bytes:
        return 0
    request_s = _one_way_s(link, request_bytes, clients, "client")
    reply_s = _one_way_s(link, response_bytes, clients, "server")
    return round_trip_s(link) + request_s + reply_s


def slow_start_round_trips(flight_bytes: int, mtu: int) -> int:
    """Count the round trips that a flight waits for TCP's window, which doubles in each."""
    segments = math.ceil(flight_bytes / (mtu - TCP_HEADER_BYTES))
    return max(windows_for(segments) - 1, 0)


def round_trip_s(link: Conditions) -> float:
    return 2 * link.delay_ms / 1e3


def _one_way_s(link: Conditions, size_bytes: int, clients: int, sender: str) -> float:
    """Take the longest of three times: that of slow start, that under loss, and that at the rate limit."""
    segments = size_bytes / (link.mtu - TCP_HEADER_BYTES)
    slow_start_s = slow_start_round_trips(size_bytes, link.mtu) * round_trip_s(link)
    under_loss_s = segments * math.sqrt(link.loss_percent / 100) / _MATHIS_CONSTANT * round_trip_s(link)
    rate_kbit_s = link.rate_from(sender)
    at_rate_s = clients * segments * link.mtu * 8 / (rate_kbit_s * 1e3) if rate_kbit_s else 0
    return max(slow_start_s, under_loss_s, at_rate_s)
