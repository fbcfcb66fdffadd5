"""SD-Core's unmodified functions and their MongoDB, started in the `namespaces` testbed's server.

They open a metrics port on every interface and write their TLS secrets to a file, so they run nowhere else.
"""

import re
import secrets
from collections import Counter
from collections.abc import Mapping
from typing import Any

import yaml

from pqlab.errors import HostError
from pqlab.studies.sidecar import workload
from pqlab.studies.sidecar.cores import Core
from pqlab.studies.sidecar.credentials import CLASSICAL, Credentials
from pqlab.studies.sidecar.workload import Request
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.link import LINK_FAILURES, READ_BYTES
from pqlab.toolchain import core as installed
from pqlab.toolchain.mongodb import SMALL_SERVER_OPTIONS

QUIET_HEARTBEAT_S = 86_400
"""So that no real function's heartbeat falls into a timed window."""

_LOOPBACK = "127.0.0.1"
_PORTS = {name: port for port, name in enumerate(installed.FUNCTIONS, 8000)}
_MONGODB_PORT, _METRICS_PORT = 27017, 8080
_MONGODB_URL = f"mongodb://{_LOOPBACK}:{_MONGODB_PORT}"
_MONGODB_OPTIONS = [
    *("--dbpath", ".", "--bind_ip", _LOOPBACK, "--port", str(_MONGODB_PORT)),
    *SMALL_SERVER_OPTIONS,
]
_PLMN = {"mcc": "999", "mnc": "70"}
_COUNTED = re.compile(r'nrf_registrations\{nf_type="(\w+)",query_type="(\w+)",result="SUCCESS"\} (\d+)')


class SdCore(Core):
    software = "sd-core"
    patience_s = 60
    remedy = "Check this machine's load and free disk space, and repeat `make core`."

    def __init__(self, lab: Lab, heartbeat_s: int = QUIET_HEARTBEAT_S) -> None:
        self._lab, self._heartbeat_s = lab, heartbeat_s
        self.callees, self.schemes = list(installed.FUNCTIONS), {"http", "https"}
        self.registering = self.callees[1:]

    def record(self) -> dict[str, Any]:
        return {
            "software": "SD-Core",
            "started_by_pqlab": True,
            "functions": installed.FUNCTIONS,
            "restarted": True,
            "oauth": False,
            "mongodb": installed.TOOLS["mongodb"],
            "go": installed.TOOLS["go-nocgo"],
        }

    def plain_address(self, function: str) -> str:
        return f"{_LOOPBACK}:{_PORTS[function]}"

    def https_route(self, function: str, credentials: Credentials) -> dict[str, Any]:
        https = {"kem": CLASSICAL.kem, "ca_pem": credentials.ca_pem, "name": function}
        return {"connect": f"{self._lab.server_address}:{_PORTS[function]}", "https": https}

    def start(self, crew: Crew, nrf_ports: Mapping[str, int] | None, credentials: Credentials) -> Job:
        address = self._lab.server_address if nrf_ports is None else _LOOPBACK
        files: dict[str, str] = {}
        programs = []
        for name in self.callees:
            sbi: dict[str, Any] = {"registerIPv4": address, "bindingIPv4": address, "port": _PORTS[name]}
            if nrf_ports is None:
                sbi |= {"scheme": "https", "tls": {"pem": f"{name}.pem", "key": f"{name}.key"}}
                identity = credentials.identities[name]
                files |= {f"{name}.pem": identity["certificate_pem"], f"{name}.key": identity["key_pem"]}
                nrf_uri = f"https://{address}:{_PORTS['nrf']}"
            else:
                sbi |= {"scheme": "http"}
                nrf_uri = f"http://{_LOOPBACK}:{nrf_ports.get(name)}"
            files[f"{name}.yml"] = self._config(name, sbi, nrf_uri)
            listens_at = f"{address}:{_PORTS[name]}"
            programs.append(_program(name, installed.function(name), ["--cfg", f"{name}.yml"], listens_at))
        mongodb = _program(
            "mongodb", installed.tool("mongod"), _MONGODB_OPTIONS, f"{_LOOPBACK}:{_MONGODB_PORT}"
        )
        return crew.start(
            self._lab.server,
            "launch",
            folder=f"{self._lab.server.workdir}/core-{secrets.token_hex(4)}",
            files=files,
            stages=[[mongodb], programs[:1], programs[1:]],
            patience_s=self.patience_s,
        )

    def preparations(self, requests: list[Request]) -> list[Request]:
        return [*map(workload.find_real, self.registering), *map(workload.register, workload.CALLERS)]

    def heard_by_the_nrf(self) -> Counter[tuple[str, str]]:
        """By the NRF's own count: how often each function did `register` and `update`, its heartbeat."""
        page, host = b"", self._lab.server
        try:
            with host.link.connect_to(_LOOPBACK, _METRICS_PORT) as stream:
                stream.settimeout(host.silence_s)
                stream.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
                while chunk := stream.recv(READ_BYTES):
                    page += chunk
        except LINK_FAILURES as error:
            raise HostError(f"{host.name}: cannot read the NRF's metrics ({error}). {self.remedy}") from error
        return Counter(
            {(name.lower(), kind): int(count) for name, kind, count in _COUNTED.findall(page.decode())}
        )

    def _config(self, name: str, sbi: dict[str, Any], nrf_uri: str) -> str:
        service, plmns = workload.SERVICES.get(name), [{"plmnId": _PLMN}]
        database = {"name": "core", "url": _MONGODB_URL, "authKeysDbName": "core", "authUrl": _MONGODB_URL}
        own: dict[str, dict[str, Any]] = {
            "nrf": {
                "MongoDBName": "core",
                "MongoDBUrl": _MONGODB_URL,
                "DefaultPlmnId": _PLMN,
                "serviceNameList": ["nnrf-nfm", "nnrf-disc"],
                # Without it, registering a function removes all others of its type.
                "nfProfileExpiryEnable": True,
                "nfKeepAliveTime": self._heartbeat_s,
            },
            "ausf": {"serviceNameList": [service], "plmnSupportList": [_PLMN], "groupId": "pqlab"},
            "nssf": {"serviceNameList": [service], "supportedPlmnList": [_PLMN]},
            "pcf": {"serviceList": [{"serviceName": service}], "plmnList": plmns},
            "udm": {"serviceList": [service], "plmnList": plmns, "keys": {}},
            "udr": {"mongodb": database, "plmnSupportList": plmns},
        }
        configuration = {"sbi": sbi, **own[name]} | ({} if name == "nrf" else {"nrfUri": nrf_uri})
        logger = {name.upper(): {"debugLevel": "error"}}
        return yaml.safe_dump(
            {"info": {"version": "1.0.0"}, "configuration": configuration, "logger": logger}
        )


def _program(name: str, file: object, arguments: list[str], listens_at: str) -> dict[str, Any]:
    return {"name": name, "file": str(file), "arguments": arguments, "listens_at": listens_at}
