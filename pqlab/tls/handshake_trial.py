"""One trial of TLS handshakes: a server and its clients, from start to fetched rows."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import pyarrow as pa
import pyarrow.compute as pc

from pqlab.errors import PqlabError
from pqlab.store.format import Measurement
from pqlab.study.recording import collect
from pqlab.testbed.five_g import proof
from pqlab.testbed.jobs import Crew, Fields, Job
from pqlab.testbed.lab import Lab
from pqlab.tls import five_g_trial
from pqlab.tls.options import TlsOptions
from pqlab.tls.rig import Rig
from pqlab.tls.schema import TABLES

SERVER_NAME, CLIENT_NAME = "server.pqlab.test", "client.pqlab.test"

_SHORTEST_REHEARSAL_TIMEOUT_S = 5.0
_MOST_SETUP_ATTEMPTS = 3
"""Besides its warm-up, a client may wake its radio and fetch a ticket. The third is a margin."""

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


@dataclass(frozen=True)
class Credentials:
    """Throwaway certificates, and the options that they were made for. The keys live in memory only."""

    options: TlsOptions
    ca_pem: str
    certificate_pem: str
    key_pem: str
    client_certificate_pem: str | None = None
    client_key_pem: str | None = None


@dataclass(frozen=True)
class Arrivals:
    """Open-loop load: attempts start at this rate, whatever becomes of those before them."""

    rate_per_s: float
    poisson: bool
    seed: int


@dataclass(frozen=True)
class Load:
    kem: str
    signature: str
    concurrency: int
    attempts: int
    timeout_s: float
    min_duration_s: float = 0
    warmup_attempts: int = 1
    telemetry: bool = True
    mtu: int | None = None
    ramp_s: float = 0
    """The clients' first attempts are spread evenly over this time."""
    congestion_control: str | None = None
    """Of the agent's sockets; by default, each host's own."""
    arrivals: Arrivals | None = None
    """With these, `concurrency` is the most attempts under way at once, and `attempts` counts them all."""
    times_forwarding: bool = False
    """On a 5G path, also measure how long the packets spend in each of its programs."""
    rig: Rig = field(default_factory=Rig)


class Shaping(Protocol):
    """An impairment of the link, which lasts for the timed window of one trial."""

    def prepare(self, crew: Crew, port: int) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> dict[str, pa.Table]: ...


def issue_credentials(lab: Lab, signature: str, options: TlsOptions | None = None) -> Credentials:
    options = options or TlsOptions()
    with Crew() as crew:
        job = crew.start(
            lab.server,
            "issue",
            signature=signature,
            ca_signature=options.ca_for(signature),
            intermediates=options.intermediates,
            server_name=SERVER_NAME,
            client_name=CLIENT_NAME if options.mutual_tls else None,
        )
        return Credentials(options, **job.expect("issued"))


def share_out(clients: int, hosts: int) -> list[int]:
    return [len(range(index, clients, hosts)) for index in range(hosts)]


def measure_handshakes(
    lab: Lab, load: Load, credentials: Credentials, shaping: Shaping | None = None
) -> Measurement:
    common: Fields = {"address": lab.server_address, "kem": load.kem, "signature": load.signature}
    common |= credentials.options.job_fields(load.signature)
    common |= {"timeout_s": load.timeout_s, "congestion_control": load.congestion_control}
    with Crew() as crew:
        servers = [] if load.rig.users_server else [_start_server(crew, lab, load, credentials, common)]
        watchers = [
            crew.start(host, "idle", duration_s=None, recording=lab.recording(host, telemetry=False))
            for host in lab.network_hosts
        ]
        timed_hosts = five_g_trial.hosts_to_time(lab) if load.times_forwarding else []
        timers = five_g_trial.ForwardingTimers(crew, timed_hosts)
        for server in servers:
            common["port"] = server.expect("ready")["port"]
        if shaping:
            shaping.prepare(crew, common["port"])
        clients = _start_clients(crew, lab, load, credentials, common)
        for client in clients:
            client.expect("ready", (load.warmup_attempts + _MOST_SETUP_ATTEMPTS) * load.timeout_s)
        if shaping:
            shaping.start()
        timers.start()
        for bystander in (*watchers, *servers):
            bystander.send("start")
            bystander.expect("started")
        for client in clients:
            client.send("start")
        # Poisson arrivals may take several times their mean to come.
        arriving_s = 10 * (load.attempts + len(clients)) / load.arrivals.rate_per_s if load.arrivals else 0
        longest_s = load.ramp_s + load.min_duration_s + arriving_s + (load.attempts + 1) * load.timeout_s
        windows = {client: client.expect("done", min(longest_s, 1e8)) for client in clients}
        for bystander in (*servers, *watchers):
            bystander.send("stop")
        windows |= {it: it.expect("done", load.timeout_s) for it in (*servers, *watchers)}
        of_the_link = shaping.stop() if shaping else {}
        timers.stop()
        measurement = collect(lab, windows, TABLES)
        measurement.tables.update(timers.fetch())
    measurement.tables.update(of_the_link)
    if lab.network:
        least = proof.least_bytes(load.kem, load.signature)
        proof.require_crossing(lab.network, measurement.tables, least, lab.server_address)
        measurement.tables.update(five_g_trial.read_signals(lab))
    return measurement


def measure_alive(
    lab: Lab, load: Load, credentials: Credentials, shaping: Shaping | None = None
) -> Measurement:
    """For a trial that is to be saved, which on a 5G path also needs the network to have lasted."""
    measurement = measure_handshakes(lab, load, credentials, shaping)
    if lab.network:
        proof.require_alive(lab.network, measurement.tables)
    return measurement


def _start_server(crew: Crew, lab: Lab, load: Load, credentials: Credentials, common: Fields) -> Job:
    job = common | {
        "port": lab.server.spec.port,
        "interface": lab.interface_to_bind(lab.server),
        "certificate_pem": credentials.certificate_pem,
        "key_pem": credentials.key_pem,
        "ca_pem": credentials.ca_pem if credentials.options.mutual_tls else None,
        "recording": lab.recording(lab.server, telemetry=load.telemetry),
    }
    return crew.start(lab.server, "serve", **load.rig.server_job(lab.server, job))


def _start_clients(crew: Crew, lab: Lab, load: Load, credentials: Credentials, common: Fields) -> list[Job]:
    hosts, clients = lab.clients[: load.concurrency], []
    for index, (host, share) in enumerate(zip(hosts, share_out(load.concurrency, len(hosts)), strict=True)):
        job = common | {
            "source": lab.tunnels.get(host.name, {}).get("address"),
            "interface": lab.interface_to_bind(host),
            "wakes_radio": lab.has_idling_radio,
            "ca_pem": credentials.ca_pem,
            "certificate_pem": credentials.client_certificate_pem,
            "key_pem": credentials.client_key_pem,
            "server_name": SERVER_NAME,
            "mtu": load.mtu,
            "ramp_s": load.ramp_s,
            "clients": share,
            "warmup_attempts": load.warmup_attempts,
            "attempts": load.attempts,
            "min_duration_s": load.min_duration_s,
            "recording": lab.recording(host, telemetry=load.telemetry),
        }
        if arrivals := load.arrivals:
            job["attempts"] = share_out(load.attempts, len(hosts))[index]
            job["arrivals"] = {
                "rate_per_s": arrivals.rate_per_s / len(hosts),
                "poisson": arrivals.poisson,
                "seed": (arrivals.seed + index) % 2**64,
                "phase": index / len(hosts),
            }
        clients.append(crew.start(host, "dial", **load.rig.client_job(host, job)))
    return clients


def try_suite(
    lab: Lab, kem: str, signature: str, credentials: Credentials, timeout_s: float, rig: Rig | None = None
) -> float:
    """Shake hands from every client host. Returns the seconds that one loop took."""
    rig = rig or Rig()
    load = Load(kem, signature, len(lab.clients), attempts=1, timeout_s=timeout_s, telemetry=False, rig=rig)
    attempts = measure_handshakes(lab, load, credentials).tables["attempts"]
    for attempt in attempts.to_pylist():
        if attempt["outcome"] != "ok":
            server = rig.users_server
            whom = (
                f"your server at {server.address}" if server else f"{lab.server.name} at {lab.server_address}"
            )
            remedy = rig.remedy(attempt["outcome"]) or _remedy(lab, attempt)
            raise PqlabError(
                f"{attempt['host']}: cannot complete a {kem} + {signature} handshake with {whom} "
                f"({attempt['outcome']}: {attempt['detail']}). {remedy}"
            )
    return float(pc.mean(attempts["elapsed_ms"]).as_py()) / 1e3


class Rehearsal:
    """Certificates for each signature, and proof that each suite works, with how long it took."""

    def __init__(self) -> None:
        self.credentials: dict[str, Credentials] = {}
        self.loop_s: dict[tuple[str, str], float] = {}
        self.overhead_s = 0.0
        """What a trial takes besides its handshakes."""

    def run(
        self,
        lab: Lab,
        suites: Iterable[tuple[str, str]],
        timeout_s: float,
        rig: Rig,
        options: TlsOptions | None = None,
    ) -> Self:
        # A tight deadline is something to measure, and no sign of a broken testbed.
        timeout_s, besides_s = max(timeout_s, _SHORTEST_REHEARSAL_TIMEOUT_S), []
        for kem, signature in suites:
            if server := rig.users_server:
                self.credentials[signature] = Credentials(TlsOptions(), server.ca_pem, "", "")
            elif signature not in self.credentials:
                self.credentials[signature] = issue_credentials(lab, signature, options)
            started = time.monotonic()
            loop_s = try_suite(lab, kem, signature, self.credentials[signature], timeout_s, rig)
            self.loop_s[kem, signature] = loop_s
            # Each try made two handshakes, of which only the second was timed.
            besides_s.append(time.monotonic() - started - 2 * loop_s)
        self.overhead_s = max(sum(besides_s), 0) / len(besides_s)
        return self

    def loop_under(self, lab: Lab, load: Load) -> float:
        """About how many seconds one client's loop will take."""
        cores = lab.facts[lab.server.name].identity["usable_cores"] or 1
        at_once = 1 if load.rig.harness.server_workers == "one" else cores
        return float(self.loop_s[load.kem, load.signature] * max(load.concurrency / at_once, 1))

    def expected_s(self, lab: Lab, load: Load) -> float:
        loop_s = self.loop_under(lab, load)
        window_s = max(load.attempts * loop_s, load.min_duration_s)
        return float(self.overhead_s + load.warmup_attempts * loop_s + window_s)


def _remedy(lab: Lab, attempt: dict[str, Any]) -> str:
    if attempt["connect_ms"] is None:
        if lab.network and lab.testbed.built_in:
            return _OLD_PROGRAMS
        if lab.network and lab.network.n6_server:
            return _NO_WAY_BEHIND_UPF.format(subnet=lab.network.spec.subnet)
        return _NO_WAY_THROUGH_UPF if lab.network else _FIREWALL
    if attempt["outcome"] == "timeout":
        tunnel = lab.tunnels.get(lab.server.name)
        return _MTU.format(
            interface="tunnel" if tunnel else "interface", name=tunnel["name"] if tunnel else "eth0"
        )
    if attempt["outcome"] == "bad_certificate":
        return "Check that the client's date is between 1970 and 2049."
    return "Check that nothing between the two alters TLS."
