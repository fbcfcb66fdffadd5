"""Rough estimates of a trial's length and of its attempts, for the forecast that precedes a campaign.

Each takes `unimpaired_attempt_s`: how long one of the cell's attempts would take without the impairment.
"""

from pqlab.store.format import Cell
from pqlab.studies.network.link import link_of
from pqlab.studies.network.parameters import NetworkParameters
from pqlab.studies.network.transfer_time import round_trip_s, slow_start_round_trips, transfer_s
from pqlab.studies.network.trial import ramp_s
from pqlab.testbed.five_g.proof import least_bytes

_SYN_RETRY_S = 1.0
# One for TCP's handshake, and one for that of TLS.
_LEAST_ROUND_TRIPS = 2
# What each end sends besides keys and signatures: the rest of the TLS messages, and the packets' headers.
_OTHER_BYTES = 700


def expected_trial_s(cell: Cell, parameters: NetworkParameters, unimpaired_attempt_s: float) -> float:
    """Estimate how long a trial's clients will run."""
    attempts_s = cell["attempts"] * _slowest_attempt_s(cell, unimpaired_attempt_s)
    window_s = max(attempts_s + round_trip_s(link_of(cell)), parameters.shortest_trial_s)
    return float(ramp_s(cell, parameters) + window_s)


def expected_attempts(cell: Cell, parameters: NetworkParameters, unimpaired_attempt_s: float) -> float:
    """Estimate the attempts that a trial's clients will make together."""
    within_shortest_trial = parameters.shortest_trial_s / _usual_attempt_s(cell, unimpaired_attempt_s)
    return float(cell["concurrency"] * max(cell["attempts"], within_shortest_trial))


def _usual_attempt_s(cell: Cell, unimpaired_attempt_s: float) -> float:
    """The time of an attempt that loses no packet, if there can be one."""
    if cell["loss_percent"] == 100:
        return float(cell["timeout_s"])
    link = link_of(cell)
    least = least_bytes(cell["kem"], cell["signature"])
    attempt_s = unimpaired_attempt_s + _LEAST_ROUND_TRIPS * round_trip_s(link)
    for role, flight_bytes in (("client", least.sent), ("server", least.received)):
        attempt_s += slow_start_round_trips(flight_bytes, link.mtu) * round_trip_s(link)
        rate_kbit_s = link.rate_from(role)
        if rate_kbit_s:
            # All the clients share the rate.
            attempt_s += cell["concurrency"] * (flight_bytes + _OTHER_BYTES) * 8 / (rate_kbit_s * 1e3)
    attempt_s += transfer_s(link, cell["request_bytes"], cell["response_bytes"], cell["concurrency"])
    return float(min(attempt_s, cell["timeout_s"]))


def _slowest_attempt_s(cell: Cell, unimpaired_attempt_s: float) -> float:
    # A trial lasts as long as its unluckiest client. This is a rough guess at the SYNs that it loses.
    lost_syns = min(cell["loss_percent"] / 100 * cell["concurrency"], 1 + cell["loss_percent"] / 10)
    attempt_s = _usual_attempt_s(cell, unimpaired_attempt_s) + lost_syns * _SYN_RETRY_S
    return float(min(attempt_s, cell["timeout_s"]))
