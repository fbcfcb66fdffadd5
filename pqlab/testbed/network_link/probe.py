"""Examining the link between a client and the server: a short probe, and the interfaces that carried it."""

import statistics
from dataclasses import dataclass

from pqlab.link_records import LinkRecord, ProbeRecord
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew
from pqlab.testbed.lab import Lab
from pqlab.testbed.network_link.carriers import describe_end
from pqlab.testbed.network_link.interfaces import ask_kernel
from pqlab.testbed.network_link.messages import (
    Answering,
    AnswerProbeJob,
    Destination,
    Listed,
    Probed,
    ProbeEnd,
    ProbePlan,
    SendProbeJob,
)

_EXCHANGES = 200
# It fits one segment even in a tunnel, and is long enough to stand out in an interface's counters.
_MESSAGE_BYTES = 1000
_BUDGET_S = 2
_TIMEOUT_S = 2
# Half of the 200 ms that Linux waits, at least, before it sends a lone segment again.
_LATE_ECHO_MS = 100
# A real link gets time to fall idle between exchanges, as it does while a host signs or verifies.
_GAP_BETWEEN_MACHINES_S = 0.002


@dataclass(frozen=True)
class _Reports:
    """What both ends saw of a probe."""

    client: ProbeEnd
    server: ProbeEnd


class _NoProbeError(Exception):
    """The probe could not be made. That stops nothing, since a study may need no port."""


def examine_link(lab: Lab, client: Host) -> LinkRecord:
    """Probe the link from `client` to the server, with sockets that are bound as those of the handshakes."""
    tunnel = lab.tunnels.get(client.name)
    to_server = Destination(
        address=lab.server_address,
        source=tunnel.address if tunnel else None,
        interface=lab.interface_to_bind(client),
    )
    try:
        reports = _probe(lab, client, to_server)
    except _NoProbeError as error:
        return _by_routes_alone(lab, client, to_server, why_no_probe=str(error))

    at_client = ask_kernel(client, to_server)
    at_server = _ask_server(lab, reports.server.peer)
    answered = sum(round_trip_ms is not None for round_trip_ms in reports.client.round_trips_ms)
    probe_bytes = answered * _MESSAGE_BYTES
    return LinkRecord(
        client=describe_end(client.name, at_client, reports.client.traffic, probe_bytes),
        server=describe_end(lab.server.name, at_server, reports.server.traffic, probe_bytes),
        probe=summarise(reports.client, reports.server),
    )


def examine_way_out(client: Host, address: str) -> LinkRecord:
    """Describe the route from `client` to a server that pqlab did not start, which is sent nothing."""
    listed = ask_kernel(client, Destination(address=address))
    return LinkRecord(
        client=describe_end(client.name, listed, {}, 0), why_no_probe="pqlab did not run the server"
    )


def summarise(client: ProbeEnd, server: ProbeEnd) -> ProbeRecord:
    """Count the exchanges that met loss, and describe the round trips of the others."""
    clean_ms = _round_trips_without_loss_ms(client, server)
    exchanges = len(client.round_trips_ms)
    counts = ProbeRecord(
        exchanges=exchanges, with_loss=exchanges - len(clean_ms), message_bytes=_MESSAGE_BYTES
    )
    if len(clean_ms) < 2:
        return counts
    times = {
        "min_rtt_ms": min(clean_ms),
        "median_rtt_ms": statistics.median(clean_ms),
        "p95_rtt_ms": statistics.quantiles(clean_ms, n=20, method="inclusive")[-1],
        "max_rtt_ms": max(clean_ms),
    }
    return counts.model_copy(update=times)


def _round_trips_without_loss_ms(client: ProbeEnd, server: ProbeEnd) -> list[float]:
    """One lost packet can make both ends send again, so exchanges are counted and not retransmissions."""
    answered_ms = [round_trip_ms for round_trip_ms in client.round_trips_ms if round_trip_ms is not None]
    fastest_ms = min(answered_ms, default=0)
    resent_echoes = {number for number, resent in enumerate(server.resent) if resent}
    clean_ms = []
    for number, round_trip_ms in enumerate(answered_ms):
        # The next message acknowledges an echo. If that is lost, the server repeats an echo that came in time.
        is_echo_lost = number in resent_echoes and round_trip_ms > fastest_ms + _LATE_ECHO_MS
        if not (client.resent[number] or is_echo_lost):
            clean_ms.append(round_trip_ms)
    return clean_ms


def _probe(lab: Lab, client: Host, to_server: Destination) -> _Reports:
    is_one_machine = lab.facts[client.name].shares_machine_with(lab.facts[lab.server.name])
    plan = ProbePlan(
        exchanges=_EXCHANGES,
        message_bytes=_MESSAGE_BYTES,
        gap_s=0 if is_one_machine else _GAP_BETWEEN_MACHINES_S,
        budget_s=_BUDGET_S,
        timeout_s=_TIMEOUT_S,
    )
    answer = AnswerProbeJob(
        address=lab.server_address,
        port=lab.server.spec.port,
        interface=lab.interface_to_bind(lab.server),
        plan=plan,
    )
    with Crew() as crew:
        answering = crew.start(lab.server, answer)
        port = answering.expect(Answering).port
        if port.value is not None:
            sending = crew.start(client, SendProbeJob(server=to_server, port=port.value, plan=plan))
            at_client = sending.expect(Probed).end
            answering.send("stop")
            at_server = answering.expect(Probed).end
    # These are raised outside the crew, which would otherwise discard its agents.
    if port.value is None:
        raise _NoProbeError(port.why_missing)
    if at_client.value is None or at_server.value is None:
        raise _NoProbeError(at_client.why_missing or at_server.why_missing)
    return _Reports(at_client.value, at_server.value)


def _by_routes_alone(lab: Lab, client: Host, to_server: Destination, why_no_probe: str) -> LinkRecord:
    at_client = ask_kernel(client, to_server)
    route = at_client.route.value if at_client.route else None
    at_server = _ask_server(lab, route.source if route else None)
    return LinkRecord(
        client=describe_end(client.name, at_client, {}, 0),
        server=describe_end(lab.server.name, at_server, {}, 0),
        why_no_probe=why_no_probe,
    )


def _ask_server(lab: Lab, client_address: str | None) -> Listed:
    if client_address is None:
        return ask_kernel(lab.server)
    to_client = Destination(
        address=client_address, source=lab.server_address, interface=lab.interface_to_bind(lab.server)
    )
    return ask_kernel(lab.server, to_client)
