"""What a trial records only on a 5G path: its packets' time in each program, and each modem's signal."""

from dataclasses import asdict

import pyarrow as pa

from pqlab.errors import warn
from pqlab.store.format import labelled
from pqlab.study.recording import fetch_tables
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.tls.schema import TABLES


class ForwardingTimers:
    """A `time_forwarding` job in each network stack of the user plane."""

    def __init__(self, crew: Crew, hosts: list[Host]) -> None:
        self._jobs: list[Job] = [crew.start(host, "time_forwarding", folder=host.workdir) for host in hosts]
        self._missed_packets = 0

    def start(self) -> None:
        for job in self._jobs:
            job.expect("ready")
            job.send("start")
        for job in self._jobs:
            job.expect("started")

    def stop(self) -> None:
        for job in self._jobs:
            job.send("stop")
        self._missed_packets = sum(job.expect("done")["missed_packets"] for job in self._jobs)

    def fetch(self) -> dict[str, pa.Table]:
        """Nothing if a capture fell behind, since a passage that it missed would count as no time."""
        if self._missed_packets:
            warn(
                f"the capture missed {self._missed_packets:,} packets, so this trial has no forwarding times."
            )
            return {}
        return fetch_tables(self._jobs, TABLES)


def hosts_to_time(lab: Lab) -> list[Host]:
    """Choose one host in each network stack. If any cannot capture, choose none: a partial sum would be too low."""
    if lab.network is None or len(lab.network.ueransim_ues) < len(lab.network.ues):
        return []
    hosts: list[Host] = []
    for host in (*lab.network.ues, *lab.network_hosts):
        facts = lab.facts[host.name]
        if not facts.state["may_capture_packets"]:
            return []
        if not any(facts.shares_network_with(lab.facts[other.name]) for other in hosts):
            hosts.append(host)
    return hosts


def read_signals(lab: Lab) -> dict[str, pa.Table]:
    tables = []
    for name, modem in lab.modems.items():
        rows = [asdict(signal) for signal in modem.read_signal()]
        tables.append(labelled(pa.Table.from_pylist(rows, TABLES["signal"]), {"host": name}))
    return {"signal": pa.concat_tables(tables)} if tables else {}
