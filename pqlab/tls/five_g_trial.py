"""What a trial records only on a 5G path: its packets' time in each program, and each modem's signal."""

from dataclasses import asdict

import pyarrow as pa

from pqlab.errors import warn
from pqlab.store.format import labelled
from pqlab.study.recording import fetch_tables
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Ready, Started
from pqlab.tls.jobs import CaptureDone, TimeForwardingJob
from pqlab.tls.options import TlsOptions
from pqlab.tls.schema import TABLES


class ForwardingTimers:
    """A packet capture on each of some hosts, which times the packets through the 5G programs there."""

    def __init__(self, crew: Crew, hosts: list[Host]) -> None:
        self._jobs = [crew.start(host, TimeForwardingJob(folder=host.workdir)) for host in hosts]
        self._missed_packets = 0

    def start(self) -> None:
        """Start every capture."""
        for job in self._jobs:
            job.expect(Ready)
            job.send("start")
        for job in self._jobs:
            job.expect(Started)

    def stop(self) -> None:
        """Stop every capture."""
        for job in self._jobs:
            job.send("stop")
        self._missed_packets = sum(job.expect(CaptureDone).missed_packets for job in self._jobs)

    def fetch(self) -> dict[str, pa.Table]:
        """Fetch the table `forwarding`. There is none if a packet was missed, since its time would count as zero."""
        if self._missed_packets:
            warn(
                f"the capture missed {self._missed_packets:,} packets, so this trial has no forwarding times."
            )
            return {}
        return fetch_tables(self._jobs, TABLES)


def can_time_forwarding(options: TlsOptions) -> bool:
    """Whether the capture can follow these handshakes. It knows those over TCP that have one ClientHello."""
    return not options.is_quic and not options.hello_retry


def hosts_to_time(lab: Lab) -> list[Host]:
    """Choose one host in each network stack. If any cannot capture, choose none: a partial sum would be too low."""
    if lab.network is None:
        return []
    if len(lab.network.ueransim_ues) < len(lab.network.ues):  # A modem's packets cannot be timed.
        return []
    hosts: list[Host] = []
    for host in (*lab.network.ues, *lab.network_hosts):
        facts = lab.facts[host.name]
        if not facts.state.may_capture_packets:
            return []
        if not any(facts.shares_network_with(lab.facts[other.name]) for other in hosts):
            hosts.append(host)
    return hosts


def read_signals(lab: Lab) -> dict[str, pa.Table]:
    """Read each modem's signal into the table `signal`. Without a modem, there is no table."""
    tables = []
    for name, modem in lab.modems.items():
        rows = [asdict(signal) for signal in modem.read_signal()]
        tables.append(labelled(pa.Table.from_pylist(rows, TABLES["signal"]), {"host": name}))
    return {"signal": pa.concat_tables(tables)} if tables else {}
