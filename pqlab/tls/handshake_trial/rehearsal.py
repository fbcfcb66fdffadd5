"""Try each suite once before anything is measured, to find faults early and to estimate the run's length."""

import itertools
import time
from collections.abc import Iterable, Sequence
from typing import Any, Self

import pyarrow.compute as pc

from pqlab import algorithms
from pqlab.algorithms import Implementation
from pqlab.errors import PqlabError
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial.credentials import Credentials, issue_credentials
from pqlab.tls.handshake_trial.measuring import measure_handshakes
from pqlab.tls.handshake_trial.timeouts import HandshakeCost
from pqlab.tls.handshake_trial.workload import Load
from pqlab.tls.options import SMALLEST_QUIC_MTU, TlsOptions
from pqlab.tls.rig import NO_ANSWER, Rig

_SHORTEST_TIMEOUT_S = 5.0
_HANDSHAKES_PER_TRY = 2  # One warms up, and one is timed.

_FIREWALL = "Open a port in the server's firewall and name it under `port`, or set another `address`."
_NO_WAY_THROUGH_UPF = (
    "Check both UEs' firewalls, and that the UPF passes packets from UE to UE: before Open5GS 2.7.7 its host "
    "needs `sudo sysctl net.ipv4.ip_forward=1`. If the core was restarted, restart the gNB and the UEs."
)
_NO_WAY_BEHIND_UPF = (
    "Check the server's firewall, that the core's host forwards packets (`sudo sysctl net.ipv4.ip_forward=1`), and "
    "that the server's answers return through it (`sudo ip route add {subnet} via CORE` on the server, or NAT)."
)
_OLD_PROGRAMS = "This testbed needs Open5GS 2.7.7 and UERANSIM 3.3.0. Check the versions that are installed."
_MTU = (
    "TCP connects, and then the handshake stalls, which is what happens when the path drops full-size packets. "
    "Lower the MTU of the server's {interface} (`sudo ip link set {name} mtu 1200`), or let IP fragments through."
)


class Rehearsal:
    """Certificates for each signature, and how long a handshake of each suite took."""

    def __init__(self) -> None:
        self.credentials: dict[str, Credentials] = {}
        self._costs: dict[tuple[str, str, Implementation], HandshakeCost] = {}
        self.overhead_s = 0.0
        """What a trial takes besides its handshakes."""

    def run(
        self,
        lab: Lab,
        suites: Iterable[tuple[str, str]],
        timeout_s: float,
        rig: Rig,
        options: TlsOptions | None = None,
        implementations: Sequence[Implementation] = ("best",),
    ) -> Self:
        """Issue the certificates and try each suite. Raise a `PqlabError` with a remedy if one fails.

        Args:
            lab: The prepared testbed.
            suites: Pairs of a KEM and a signature.
            timeout_s: The study's limit for one attempt, in seconds.
            rig: The programs at both ends.
            options: What the handshakes do besides the plain one.
            implementations: Each suite is tried with each, since portable code may be 50 times slower.
        """
        # A study may set a tight timeout on purpose, and missing it is no sign of a broken testbed.
        timeout_s = max(timeout_s, _SHORTEST_TIMEOUT_S)
        overheads_s = []
        for (kem, signature), implementation in itertools.product(suites, implementations):
            if rig.users_server:
                self.credentials[signature] = Credentials(
                    TlsOptions(), rig.users_server.ca_pem, certificate_pem="", key_pem=""
                )
            elif signature not in self.credentials:
                self.credentials[signature] = issue_credentials(lab, signature, options)
            started = time.monotonic()
            cost = try_suite(lab, kem, signature, self.credentials[signature], timeout_s, rig, implementation)
            overheads_s.append(time.monotonic() - started - _HANDSHAKES_PER_TRY * cost.loop_s)
            self._costs[kem, signature, implementation] = cost
        self.overhead_s = max(sum(overheads_s), 0) / len(overheads_s)
        return self

    def cost_of(self, load: Load) -> HandshakeCost:
        """Get what one handshake of the load's suite and implementation took."""
        return self._costs[load.kem, load.signature, load.implementation]

    def loop_under(self, lab: Lab, load: Load) -> float:
        """Estimate the seconds that one client's loop will take, when it queues behind the others of `load`."""
        cores = lab.facts[lab.server.name].identity.usable_cores or 1
        served_at_once = 1 if load.rig.harness.server_workers == "one" else cores
        slowdown = max(load.concurrency / served_at_once, 1)
        return self.cost_of(load).loop_s * slowdown

    def expected_s(self, lab: Lab, load: Load) -> float:
        """Estimate the seconds that a whole trial of `load` will take."""
        loop_s = self.loop_under(lab, load)
        window_s = max(load.attempts * loop_s, load.min_duration_s)
        warmup_s = max(load.warmup_attempts * loop_s, load.warmup_s)
        return self.overhead_s + warmup_s + window_s

    def expected_attempts(self, lab: Lab, load: Load) -> float:
        """Estimate the attempts that all clients will make in a trial of `load`."""
        return load.concurrency * max(load.attempts, load.min_duration_s / self.loop_under(lab, load))


def rows_of(lab: Lab, attempts: float, *, times_forwarding: bool = False) -> dict[str, float]:
    """Estimate the rows of each raw table in a trial with that many `attempts`."""
    rows = {"attempts": attempts, "connections": attempts}
    if lab.network and times_forwarding:
        rows["forwarding"] = attempts * len(lab.network.forwarders)
    return rows


def try_suite(
    lab: Lab,
    kem: str,
    signature: str,
    credentials: Credentials,
    timeout_s: float,
    rig: Rig | None = None,
    implementation: Implementation = "best",
) -> HandshakeCost:
    """Make a handshake from every client host, and return what one took on average.

    Raises a `PqlabError` with a remedy if any of them fails.
    """
    rig = rig or Rig()
    load = Load(
        kem,
        signature,
        len(lab.clients),
        attempts=1,
        timeout_s=timeout_s,
        telemetry=False,
        implementation=implementation,
        rig=rig,
    )
    measurement = measure_handshakes(lab, load, credentials)
    attempts = measurement.tables["attempts"]
    for attempt in attempts.to_pylist():
        if attempt["outcome"] != "ok":
            raise _failure(lab, load, credentials.options, attempt)
    cpu_s = {host: window.work_cpu_ns / 1e9 for host, window in measurement.windows.items()}
    return HandshakeCost(
        loop_s=float(pc.mean(attempts["elapsed_ms"]).as_py()) / 1e3,
        server_cpu_s=cpu_s.get(lab.server.name, 0) / len(attempts),  # The user's own server has no window.
        client_cpu_s=sum(cpu_s[client.name] for client in lab.clients) / len(attempts),
    )


def signs_slowly(signature: str) -> bool:
    """Whether one signature may take seconds, as a hash-based one does on a small host or on portable code."""
    return algorithms.find(signature, "signature").family == "hash"


def _failure(lab: Lab, load: Load, options: TlsOptions, attempt: dict[str, Any]) -> PqlabError:
    if load.rig.users_server:
        server = f"your server at {load.rig.users_server.address}"
    else:
        server = f"{lab.server.name} at {lab.server_address}"
    remedy = load.rig.remedy(attempt["outcome"]) or _remedy_for_path(lab, options, attempt)
    has_stalled = attempt["outcome"] == "timeout" and (options.is_quic or attempt["connect_ms"] is not None)
    if has_stalled and signs_slowly(load.signature):
        remedy = f"{load.signature} can take seconds to sign, so first raise `timeout_s`. Otherwise: {remedy}"
    return PqlabError(
        f"{attempt['host']}: cannot complete a {load.kem} + {load.signature} handshake with {server} "
        f"({attempt['outcome']}: {attempt['detail']}). {remedy}"
    )


def _remedy_for_path(lab: Lab, options: TlsOptions, attempt: dict[str, Any]) -> str:
    if attempt["outcome"] == "timeout" and attempt["payload_bytes_sent"] is not None:
        return "The handshake was done, but its data was not. Raise `timeout_s`, or send fewer bytes."
    if options.is_quic and attempt["outcome"] in NO_ANSWER:
        return f"QUIC needs UDP, in packets of {SMALLEST_QUIC_MTU:,} bytes. {_remedy_for_no_connection(lab)}"
    if attempt["connect_ms"] is None and not options.is_quic:
        return _remedy_for_no_connection(lab)
    if attempt["outcome"] == "timeout":
        tunnel = lab.tunnels.get(lab.server.name)
        if tunnel:
            return _MTU.format(interface="tunnel", name=tunnel.name)
        return _MTU.format(interface="interface", name="eth0")
    if attempt["outcome"] == "bad_certificate":
        return "Check that the client's date is between 1970 and 2049."
    return "Check that nothing between the two alters TLS."


def _remedy_for_no_connection(lab: Lab) -> str:
    if lab.network is None:
        return _FIREWALL
    if lab.testbed.built_in:
        return _OLD_PROGRAMS
    if lab.network.n6_server:
        return _NO_WAY_BEHIND_UPF.format(subnet=lab.network.spec.subnet)
    return _NO_WAY_THROUGH_UPF
