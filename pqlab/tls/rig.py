"""A rig: a harness, with the tools that were found for it on the hosts, or with the server that the user runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import pyarrow.compute as pc

from pqlab.errors import PqlabError, warn
from pqlab.records import HostRecord, PowerRecord
from pqlab.store.format import Measurement
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.tls.harness import Harness
from pqlab.tls.jobs import ClientProgram, DialJob, Recipe, ServerProgram, TlsSettings, Writing
from pqlab.tls.tools import TOOLS, Call, Tool
from pqlab.tls.users_server import UsersServer

__all__ = ["NO_ANSWER", "Rig", "UsersServer", "assemble"]

NO_ANSWER = ("refused", "unreachable", "timeout")
"""The outcomes of an attempt whose server may never have heard of it."""
# An agent ends when its controller falls silent. One that is started for a single attempt hears nothing after
# its job, so it must bear a silence that is longer than the attempt.
_SILENCE_BEYOND_TIMEOUT_S = 60


@dataclass(frozen=True)
class Rig:
    """The programs at both ends of a trial. By default, both are the agent."""

    harness: Harness = field(default_factory=Harness)
    tools: Mapping[str, Tool] = field(default_factory=dict)
    """The tool of each host whose stack is not the agent."""
    users_server: UsersServer | None = None

    @property
    def writing(self) -> Writing:
        return Writing(nagle=self.harness.nagle, write_per_record=self.harness.write_per_record)

    @property
    def has_users_server_beside_clients(self) -> bool:
        """Whether a server that pqlab did not start uses the CPU of the clients' machine."""
        return self.users_server is not None and self.users_server.is_on_clients_machine

    def server_program(self, host: Host, address: str, tls: TlsSettings) -> ServerProgram | None:
        """Get the program that serves at `address` on `host`, or `None` if the agent does so itself."""
        tool = self.tools.get(host.name)
        if tool is None:
            return None
        assert tls.certificate_pem is not None and tls.key_pem is not None
        pems = {"certificate": tls.certificate_pem, "key": tls.key_pem}
        return tool.server(Call(tls.kem, tls.signature, address, pems))

    def client_program(self, host: Host, job: DialJob) -> ClientProgram | None:
        """Get the program that makes the handshakes of `job` on `host`, or `None` if the agent's threads do."""
        tool = self.tools.get(host.name)
        if tool is None:
            return _new_agent(job) if self.harness.spawns_clients else None
        assert job.tls.ca_pem is not None
        pems = {"ca": job.tls.ca_pem}
        call = Call(job.tls.kem, job.tls.signature, job.address, pems, job.server_name, job.source)
        return tool.client(call, persistent=not self.harness.spawns_clients)

    def setup(self, lab: Lab, algorithms: Sequence[str]) -> dict[str, Any]:
        """Make the manifest's entries. Each host's record names the code that really runs `algorithms` there."""
        hosts = lab.host_records()
        for name, tool in self.tools.items():
            implementations = {algorithm: tool.implementation(algorithm) for algorithm in algorithms}
            hosts[name] = hosts[name].model_copy(
                update={
                    "tls_stack": tool.version,
                    "implementations": implementations,
                    "portable_implementations": None,
                }
            )
        entries: dict[str, Any] = {"harness": asdict(self.harness)}
        if self.users_server:
            hosts = _with_users_server(hosts, lab, self.users_server, algorithms)
            entries["path"] = "loopback" if self.users_server.is_on_clients_machine else "external"
        entries["hosts"] = {
            name: host.model_dump(mode="json", exclude_unset=True) for name, host in hosts.items()
        }
        return entries

    def without_absent_server(self, lab: Lab, baseline: Measurement) -> Measurement:
        """Remove the testbed's server from an idle baseline, if the user's server is measured in its place."""
        if not self.users_server:
            return baseline
        absent = lab.server.name
        windows = {host: window for host, window in baseline.windows.items() if host != absent}
        tables = {name: rows.filter(pc.field("host") != absent) for name, rows in baseline.tables.items()}
        return Measurement(windows, tables)

    def remedy(self, outcome: str) -> str:
        """Advise on a rehearsal that ended with `outcome`. It is empty if the path is the likelier cause."""
        if self.users_server:
            return _remedy_for_users_server(outcome)
        if self.tools and outcome not in NO_ANSWER:
            versions = " and ".join(sorted({tool.version for tool in self.tools.values()}))
            return (
                f"Check that {versions} was built with these algorithms, in the versions that the agent has."
            )
        return ""


def assemble(lab: Lab, harness: Harness, algorithms: Sequence[str], server: UsersServer | None = None) -> Rig:
    """Find the harness's tools on each host. Refuse, before anything is measured, an algorithm that one lacks.

    Args:
        lab: The prepared testbed.
        harness: The stack at each end, and how it is run.
        algorithms: Every KEM and signature that will be measured.
        server: The user's own server, if it replaces the testbed's.
    """
    if lab.network and server:
        raise PqlabError(
            "pqlab cannot prove that `server_address` lies across the 5G user plane. Add `--path lan`."
        )
    tools: dict[str, Tool] = {}
    for host in lab.hosts:
        stack = harness.stack_of(host.spec.role)
        if stack in TOOLS:
            tool = TOOLS[stack](host)
            tool.require(host, algorithms)
            tools[host.name] = tool
    if harness.server_stack == "bssl":
        warn(f"{lab.server.name}: `bssl server` listens on every interface while a trial runs.")
    return Rig(harness, tools, server)


def _new_agent(job: DialJob) -> ClientProgram:
    """The agent's own binary, started afresh for each attempt of `job`."""
    single_attempt = job.model_copy(update={"once": True})
    message = {
        "job": DialJob.job,
        "silence_s": job.timeout_s + _SILENCE_BEYOND_TIMEOUT_S,
        **single_attempt.model_dump(mode="json"),
    }
    return ClientProgram(dialect="agent", recipe=Recipe(path="/proc/self/exe"), input=json.dumps(message))


def _remedy_for_users_server(outcome: str) -> str:
    if outcome in NO_ANSWER:
        return "Check `server_address`, and that the server runs."
    if outcome == "bad_certificate":
        return "Check `server_ca`, and give the name in the server's certificate under `server_name`."
    return "Name only suites that it has, with `kems` and `signatures`; it must offer TLS 1.3."


def _with_users_server(
    hosts: Mapping[str, HostRecord], lab: Lab, server: UsersServer, algorithms: Sequence[str]
) -> dict[str, HostRecord]:
    """Blank the record of the testbed's server. It takes no part, so its facts must not describe the user's."""
    records = {}
    for name, host in hosts.items():
        neighbours = tuple(other for other in host.shares_machine_with if other != lab.server.name)
        records[name] = host.model_copy(update={"shares_machine_with": neighbours})

    unused = hosts[lab.server.name]
    clients = tuple(client.name for client in lab.clients)
    known = {
        "role": "server",
        "shares_machine_with": clients if server.is_on_clients_machine else (),
        "implementations": dict.fromkeys(algorithms, "unknown code"),
        "power": PowerRecord(why_no_sensor="pqlab did not run the server"),
    }
    blanks = dict.fromkeys(unused.model_fields_set, None)
    records[lab.server.name] = unused.model_copy(update=blanks | known)
    return records
