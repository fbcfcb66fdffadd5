"""Measure one trial: start the server and its clients, time them, and fetch their rows."""

from dataclasses import replace
from typing import Protocol

import pyarrow as pa

from pqlab.errors import PqlabError
from pqlab.records import Window
from pqlab.store.format import Measurement
from pqlab.study.recording import collect
from pqlab.testbed.five_g import proof
from pqlab.testbed.impairment.initial_window import InitialWindow
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Done, IdleJob, Ready, Started
from pqlab.tls import five_g_trial
from pqlab.tls.handshake_trial import ends
from pqlab.tls.handshake_trial.credentials import Credentials
from pqlab.tls.handshake_trial.workload import Load
from pqlab.tls.jobs import Listening
from pqlab.tls.schema import KEY_LOG, TABLES

# Besides its warm-up, a client may wake its radio and fetch a ticket. The third is a margin.
_MOST_SETUP_ATTEMPTS = 3
# Poisson arrivals may take several times their mean to come.
_ARRIVALS_MARGIN = 10
# Python cannot wait for an arbitrarily long time.
_LONGEST_WAIT_S = 1e8


class Shaping(Protocol):
    """An impairment of the link, which lasts for the timed window of one trial."""

    def prepare(self, crew: Crew, port: int) -> None:
        """Get ready to impair the traffic of the server's `port`."""

    def start(self) -> None:
        """Begin to impair it."""

    def stop(self) -> dict[str, pa.Table]:
        """Restore the link, and return the raw tables of what was done to it."""


def measure_handshakes(
    lab: Lab, load: Load, credentials: Credentials, shaping: Shaping | None = None
) -> Measurement:
    """Run one trial. On a 5G path, prove that its traffic crossed the user plane.

    Args:
        lab: The prepared testbed.
        load: The suite, and what the clients do with it.
        credentials: Certificates for the load's signature.
        shaping: An impairment of the link. It does not apply to the warm-up.
    """
    options = credentials.options
    with Crew() as crew:
        servers = _start_server(crew, lab, load, credentials)
        watchers = _watch_network_hosts(crew, lab)
        timed_hosts = five_g_trial.hosts_to_time(lab) if load.times_forwarding else []
        timers = five_g_trial.ForwardingTimers(crew, timed_hosts)

        port = _await_port(servers, load)
        if shaping:
            shaping.prepare(crew, port)
        # The window's route copies the one in force, so it comes after the shaper's and goes before it.
        initial_window = InitialWindow(crew, lab, options.initcwnd) if options.sets_tcp_window else None
        clients = _warm_up_clients(crew, lab, load, credentials, port)

        # Everything else starts before the clients and stops after them, so that it covers their whole window.
        if shaping:
            shaping.start()
        timers.start()
        _open_windows([*watchers, *servers])
        windows = _run_clients(clients, load)
        windows |= _close_windows([*servers, *watchers], load.timeout_s)
        if initial_window:
            initial_window.restore()
        link_tables = shaping.stop() if shaping else {}
        timers.stop()

        measurement = _with_key_log_apart(collect(lab, windows, {**TABLES, **KEY_LOG}, ends_jobs=True))
        measurement.tables.update(timers.fetch())
    measurement.tables.update(link_tables)
    if options.initcwnd:
        _require_window(lab, measurement.tables["connections"], options.initcwnd)
    if lab.network:
        least_bytes = proof.least_bytes(load.kem, load.signature)
        proof.require_crossing(lab.network, measurement.tables, least_bytes, lab.server_address)
        measurement.tables.update(five_g_trial.read_signals(lab))
    return measurement


def measure_alive(
    lab: Lab, load: Load, credentials: Credentials, shaping: Shaping | None = None
) -> Measurement:
    """Run a trial as `measure_handshakes` does, and refuse it if the 5G network failed while it ran."""
    measurement = measure_handshakes(lab, load, credentials, shaping)
    if lab.network:
        proof.require_alive(lab.network, measurement.tables)
    return measurement


def _start_server(crew: Crew, lab: Lab, load: Load, credentials: Credentials) -> list[Job]:
    """Start the testbed's server, and list its job. The list is empty if the user runs the server."""
    if load.rig.users_server:
        return []
    return [crew.start(lab.server, ends.server_job(lab, load, credentials))]


def _watch_network_hosts(crew: Crew, lab: Lab) -> list[Job]:
    """Record the user plane's counters on the hosts of the core and the gNB, but not their sensors."""
    return [
        crew.start(host, IdleJob(duration_s=None, recording=lab.recording(host, telemetry=False)))
        for host in lab.network_hosts
    ]


def _await_port(servers: list[Job], load: Load) -> int:
    if load.rig.users_server:
        return load.rig.users_server.port
    return servers[0].expect(Listening).port


def _warm_up_clients(crew: Crew, lab: Lab, load: Load, credentials: Credentials, port: int) -> list[Job]:
    clients = [crew.start(host, job) for host, job in ends.client_jobs(lab, load, credentials, port)]
    longest_s = load.warmup_s + (load.warmup_attempts + _MOST_SETUP_ATTEMPTS) * load.timeout_s
    for client in clients:
        client.expect(Ready, longest_s)
    return clients


def _open_windows(jobs: list[Job]) -> None:
    for job in jobs:
        job.send("start")
        job.expect(Started)


def _run_clients(clients: list[Job], load: Load) -> dict[Job, Window]:
    patience_s = _longest_window_s(load, len(clients))
    for client in clients:
        client.send("start")
    return {client: client.expect(Done, patience_s) for client in clients}


def _close_windows(jobs: list[Job], timeout_s: float) -> dict[Job, Window]:
    for job in jobs:
        job.send("stop")
    return {job: job.expect(Done, timeout_s) for job in jobs}


def _with_key_log_apart(measurement: Measurement) -> Measurement:
    """Take the clients' secrets out of the tables, which users share."""
    tables = dict(measurement.tables)
    secrets = tables.pop("key_log", None)
    if secrets is None:
        return measurement
    return replace(measurement, tables=tables, key_log=secrets["line"].to_pylist())


def _require_window(lab: Lab, connections: pa.Table, wanted_packets: int) -> None:
    """Refuse a trial whose connections began with another window, since its label would be wrong."""
    # TCP begins with one segment if it had to repeat its SYN-ACK, whatever the route says.
    windows = set(connections["initial_window_packets"].to_pylist()) - {None, 1}
    other_windows = windows - {wanted_packets}
    if other_windows:
        raise PqlabError(
            f"{lab.server.name}: connections began with a window of {max(other_windows)} packets, not "
            f"{wanted_packets}, so this trial is not saved. Check for NAT, or a second route between the hosts."
        )


def _longest_window_s(load: Load, client_hosts: int) -> float:
    """How long the clients would take if every attempt timed out."""
    longest_s = load.ramp_s + load.min_duration_s + (load.attempts + 1) * load.timeout_s
    if load.arrivals:
        longest_s += _ARRIVALS_MARGIN * (load.attempts + client_hosts) / load.arrivals.rate_per_s
    return min(longest_s, _LONGEST_WAIT_S)
