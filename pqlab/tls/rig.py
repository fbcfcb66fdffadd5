"""A harness on real hosts: the tools that it found there, or the server that the user runs."""

import json
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from pydantic_core import to_jsonable_python

from pqlab.errors import PqlabError, warn
from pqlab.records import HostRecord, PowerRecord
from pqlab.store.format import Measurement
from pqlab.testbed.facts import PowerPlan
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Fields
from pqlab.testbed.lab import Lab
from pqlab.tls.harness import Harness
from pqlab.tls.harness_settings import HarnessParameters, split_address
from pqlab.tls.tools import TOOLS, Call, Tool

_USERS_REMEDIES = dict.fromkeys(
    ("refused", "unreachable", "timeout"), "Check `server_address`, and that the server runs."
) | {
    "bad_certificate": "Check `server_ca`, and give the name in the server's certificate under `server_name`.",
    "alert": "Name only suites that it has, with `kems` and `signatures`; it must offer TLS 1.3.",
}
_LARGEST_CA_BYTES = 1 << 20
# How long a process of the agent waits to hear from the agent that started it, which never speaks.
_SILENCE_BEYOND_TIMEOUT_S = 60


@dataclass(frozen=True)
class UsersServer:
    address: str
    port: int
    name: str
    ca_pem: str

    @classmethod
    def described_by(cls, parameters: HarnessParameters) -> "UsersServer | None":
        if not (parameters.server_address and parameters.server_ca):
            return None
        address, port = split_address(parameters.server_address)
        return cls(address, port, parameters.server_name or address, _read_ca(Path(parameters.server_ca)))

    @property
    def is_on_clients_machine(self) -> bool:
        return ip_address(self.address).is_loopback


@dataclass(frozen=True)
class Rig:
    harness: Harness = field(default_factory=Harness)
    tools: Mapping[str, Tool] = field(default_factory=dict)
    """By host, where the stack is not the agent."""
    users_server: UsersServer | None = None

    def server_job(self, host: Host, job: Fields) -> Fields:
        """`job` is what the agent would be told to serve by default."""
        job = job | self._writing() | {"one_worker": self.harness.server_workers == "one"}
        if tool := self.tools.get(host.name):
            pems = {"certificate": job["certificate_pem"], "key": job["key_pem"]}
            job["program"] = tool.server(Call(job["kem"], job["signature"], job["address"], pems))
        return nested(job)

    def client_job(self, host: Host, job: Fields) -> Fields:
        job, persistent = job | self._writing(), self.harness.client_process == "persistent"
        # `openssl s_server` waits half a second for a client that has not closed.
        job["closes_at_once"] = self.harness.server_stack != "agent"
        if server := self.users_server:
            job |= {"address": server.address, "port": server.port, "server_name": server.name}
            job["any_ca_signature"] = True
        if tool := self.tools.get(host.name):
            where = (job["address"], {"ca": job["ca_pem"]}, job["server_name"], job["source"])
            job["program"] = tool.client(Call(job["kem"], job["signature"], *where), persistent=persistent)
        elif not persistent:
            once = job | {
                "job": "dial",
                "once": True,
                "silence_s": job["timeout_s"] + _SILENCE_BEYOND_TIMEOUT_S,
            }
            recipe = {"path": "/proc/self/exe", "arguments": [], "environment": {}, "files": {}}
            job["program"] = {
                "dialect": "agent",
                "recipe": recipe,
                "names": {},
                "input": json.dumps(to_jsonable_python(nested(once))),
            }
        return nested(job)

    def setup(self, lab: Lab, algorithms: Sequence[str]) -> dict[str, Any]:
        """Make the manifest's entries. Each host's record names the code that really runs `algorithms` there."""
        hosts = {name: HostRecord.model_validate(host) for name, host in lab.host_records().items()}
        for name, tool in self.tools.items():
            implementations = {algorithm: tool.implementation(algorithm) for algorithm in algorithms}
            hosts[name] = hosts[name].model_copy(
                update={"tls_stack": tool.version, "implementations": implementations}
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
        if not self.users_server:
            return baseline
        return Measurement(
            {host: window for host, window in baseline.windows.items() if host != lab.server.name},
            {
                name: rows.filter(pc.field("host") != lab.server.name)
                for name, rows in baseline.tables.items()
            },
        )

    def remedy(self, outcome: str) -> str:
        """For a rehearsal that failed, where this rig is the likelier cause than the path."""
        if self.users_server:
            return _USERS_REMEDIES.get(outcome, _USERS_REMEDIES["alert"])
        if self.tools and outcome not in ("refused", "unreachable", "timeout"):
            versions = " and ".join(sorted({tool.version for tool in self.tools.values()}))
            return (
                f"Check that {versions} was built with these algorithms, in the versions that the agent has."
            )
        return ""

    def _writing(self) -> Fields:
        return {"nagle": self.harness.nagle, "write_per_record": self.harness.write_per_record}


def nested(job: Fields) -> Fields:  # SCAFFOLD: goes once `serve` and `dial` are typed jobs.
    groups = {
        "tls": "kem signature ca_signature any_ca_signature ca_pem certificate_pem key_pem compression resumption",
        "writing": "nagle write_per_record",
    }
    job = dict(job)
    for group, keys in groups.items():
        job[group] = {key: job.pop(key) for key in keys.split() if key in job}
    return job


def assemble(lab: Lab, harness: Harness, algorithms: Sequence[str], server: UsersServer | None = None) -> Rig:
    """Refuses whatever a stack lacks, before anything is measured."""
    if lab.network and server:
        raise PqlabError(
            "pqlab cannot prove that `server_address` lies across the 5G user plane. Add `--path lan`."
        )
    tools = {}
    for host in lab.hosts:
        if kind := TOOLS.get(harness.stack_of(host.spec.role)):
            tools[host.name] = kind(host)
            tools[host.name].require(host, algorithms)
    if harness.server_stack == "bssl":
        warn(f"{lab.server.name}: `bssl server` listens on every interface while a trial runs.")
    return Rig(harness, tools, server)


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
    no_power = PowerPlan(why_no_sensor="pqlab did not run the server").record()
    known = {
        "role": "server",
        "shares_machine_with": clients if server.is_on_clients_machine else (),
        "implementations": dict.fromkeys(algorithms, "unknown code"),
        "power": PowerRecord.model_validate(no_power),
    }
    records[lab.server.name] = unused.model_copy(update=dict.fromkeys(unused.model_fields_set) | known)
    return records


def _read_ca(file: Path) -> str:
    """Only the certificates go to the clients, whatever else the file holds."""
    try:
        with file.open("rb") as stream:
            content = stream.read(_LARGEST_CA_BYTES + 1)
    except OSError as error:
        raise PqlabError(f"server_ca: cannot read {file}: {error.strerror}.") from error
    if len(content) > _LARGEST_CA_BYTES:
        raise PqlabError(f"server_ca: {file} is larger than 1 MB. Give the certificate of the server's CA.")
    _, *blocks = content.decode(errors="replace").split(ssl.PEM_HEADER)
    bodies = [
        "\n".join(block.partition(ssl.PEM_FOOTER)[0].split()) for block in blocks if ssl.PEM_FOOTER in block
    ]
    if not bodies:
        raise PqlabError(
            f"server_ca: {file} holds no PEM certificate. Save it as UTF-8; if it is DER, convert it with "
            "`openssl x509 -inform der`."
        )
    return "".join(f"{ssl.PEM_HEADER}\n{body}\n{ssl.PEM_FOOTER}\n" for body in bodies)
