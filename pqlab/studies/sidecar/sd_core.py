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
from pqlab.studies.sidecar.core import Core
from pqlab.studies.sidecar.jobs import DriverRoute, HttpsSettings, LaunchJob, Program, Request
from pqlab.studies.sidecar.manifest import CoreRecord
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.link import LINK_FAILURES, READ_BYTES
from pqlab.tls.sidecars.credentials import Credentials
from pqlab.toolchain import core as installed
from pqlab.toolchain.mongodb import SMALL_SERVER_OPTIONS

_QUIET_HEARTBEAT_S = 86_400
"""A day, so that no real function's heartbeat falls into a timed window."""

_LOOPBACK = "127.0.0.1"
_FIRST_PORT = 8000
_PORTS = {name: port for port, name in enumerate(installed.FUNCTIONS, _FIRST_PORT)}
_METRICS_PORT = 8080
_MONGODB_PORT = 27017
_MONGODB_URL = f"mongodb://{_LOOPBACK}:{_MONGODB_PORT}"
_DATABASE = "core"
_PLMN = {"mcc": "999", "mnc": "70"}
_NRF_COUNTER = re.compile(r'nrf_registrations\{nf_type="(\w+)",query_type="(\w+)",result="SUCCESS"\} (\d+)')


class SdCore(Core):
    """The core that `make core` installs.

    Args:
        lab: Its server runs the functions.
        heartbeat_s: How often the NRF tells each function to send a heartbeat.
    """

    software = "sd-core"
    callees = tuple(installed.FUNCTIONS)
    registering = callees[1:]
    schemes = {"http", "https"}
    patience_s = 60
    remedy = "Check this machine's load and free disk space, and repeat `pqlab core`."

    def __init__(self, lab: Lab, heartbeat_s: int = _QUIET_HEARTBEAT_S) -> None:
        self._lab = lab
        self._heartbeat_s = heartbeat_s

    def record(self, *, held_open: bool) -> CoreRecord:
        return CoreRecord(
            software="SD-Core",
            started_by_pqlab=True,
            functions=installed.FUNCTIONS,
            restarted=True,
            oauth=False,
            mongodb=installed.tool_version("mongodb"),
            go=installed.tool_version("go-nocgo"),
            held_open=held_open,
        )

    def plain_address(self, function: str) -> str:
        return f"{_LOOPBACK}:{_PORTS[function]}"

    def https_route(self, function: str, credentials: Credentials) -> DriverRoute:
        https = HttpsSettings(kem=self.native_suite.kem, ca_pem=credentials.ca_pem, name=function)
        return DriverRoute(connect=f"{self._lab.server_address}:{_PORTS[function]}", https=https)

    def start(self, crew: Crew, nrf_ports: Mapping[str, int] | None, credentials: Credentials) -> Job:
        """Start MongoDB, then the NRF, and then the functions that register with it."""
        if nrf_ports is None:
            address = self._lab.server_address
            files = self._files_for_https(address, credentials)
        else:
            address = _LOOPBACK
            files = self._files_behind_sidecars(nrf_ports)
        nrf, *others = [_function_program(name, address) for name in self.callees]
        job = LaunchJob(
            folder=f"{self._lab.server.workdir}/core-{secrets.token_hex(4)}",
            files=files,
            stages=[[_mongodb_program()], [nrf], others],
            patience_s=self.patience_s,
        )
        return crew.start(self._lab.server, job)

    def preparations(self, requests: list[Request]) -> list[Request]:
        """Wait until each real function has registered, and then register each caller."""
        waits = [workload.find_real(function) for function in self.registering]
        return waits + [workload.register(caller, self.software) for caller in workload.CALLERS]

    def heard_by_the_nrf(self) -> Counter[tuple[str, str]]:
        """Read the NRF's own count of successful requests, by function and kind.

        The kinds are `register`, `update` (a heartbeat) and `deregister`.
        """
        heard: Counter[tuple[str, str]] = Counter()
        for function, kind, count in _NRF_COUNTER.findall(self._nrf_metrics_page()):
            heard[function.lower(), kind] = int(count)
        return heard

    def _nrf_metrics_page(self) -> str:
        host = self._lab.server
        page = b""
        try:
            with host.link.connect_to(_LOOPBACK, _METRICS_PORT) as stream:
                stream.settimeout(host.silence_s)
                stream.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
                while chunk := stream.recv(READ_BYTES):
                    page += chunk
        except LINK_FAILURES as error:
            raise HostError(f"{host.name}: cannot read the NRF's metrics ({error}). {self.remedy}") from error
        return page.decode()

    def _files_for_https(self, address: str, credentials: Credentials) -> dict[str, str]:
        """Make each function's configuration, certificate and key, by file name."""
        files = {}
        for name in self.callees:
            identity = credentials.identities[name]
            files[f"{name}.pem"] = identity.certificate_pem
            files[f"{name}.key"] = identity.key_pem
            sbi = _sbi_section(name, "https", address)
            sbi["tls"] = {"pem": f"{name}.pem", "key": f"{name}.key"}
            files[f"{name}.yml"] = self._config(name, sbi, f"https://{address}:{_PORTS['nrf']}")
        return files

    def _files_behind_sidecars(self, nrf_ports: Mapping[str, int]) -> dict[str, str]:
        """Make each function's configuration, by file name. A function knows the NRF only as its own sidecar."""
        files = {}
        for name in self.callees:
            nrf_uri = f"http://{_LOOPBACK}:{nrf_ports[name]}" if name in self.registering else None
            files[f"{name}.yml"] = self._config(name, _sbi_section(name, "http", _LOOPBACK), nrf_uri)
        return files

    def _config(self, function: str, sbi: dict[str, Any], nrf_uri: str | None) -> str:
        """Write a function's YAML file. Only a function that registers needs `nrf_uri`."""
        if function == "nrf":
            settings = _nrf_settings(self._heartbeat_s)
        else:
            settings = _function_settings(function) | {"nrfUri": nrf_uri}
        return yaml.safe_dump(
            {
                "info": {"version": "1.0.0"},
                "configuration": {"sbi": sbi, **settings},
                "logger": {function.upper(): {"debugLevel": "error"}},
            }
        )


def _function_program(function: str, address: str) -> Program:
    return Program(
        name=function,
        file=str(installed.function(function)),
        arguments=["--cfg", f"{function}.yml"],
        listens_at=f"{address}:{_PORTS[function]}",
    )


def _mongodb_program() -> Program:
    arguments = ["--dbpath", ".", "--bind_ip", _LOOPBACK, "--port", str(_MONGODB_PORT)]
    return Program(
        name="mongodb",
        file=str(installed.tool("mongod")),
        arguments=[*arguments, *SMALL_SERVER_OPTIONS],
        listens_at=f"{_LOOPBACK}:{_MONGODB_PORT}",
    )


def _sbi_section(function: str, scheme: str, address: str) -> dict[str, Any]:
    return {"scheme": scheme, "registerIPv4": address, "bindingIPv4": address, "port": _PORTS[function]}


def _nrf_settings(heartbeat_s: int) -> dict[str, Any]:
    return {
        "MongoDBName": _DATABASE,
        "MongoDBUrl": _MONGODB_URL,
        "DefaultPlmnId": _PLMN,
        "serviceNameList": ["nnrf-nfm", "nnrf-disc"],
        # Without it, registering a function removes all others of its type.
        "nfProfileExpiryEnable": True,
        "nfKeepAliveTime": heartbeat_s,
    }


def _function_settings(function: str) -> dict[str, Any]:
    """Give the least with which a function other than the NRF starts. Each spells its keys in its own way."""
    service = workload.SERVICES[function]
    plmns = [{"plmnId": _PLMN}]
    database = {"name": _DATABASE, "url": _MONGODB_URL, "authKeysDbName": _DATABASE, "authUrl": _MONGODB_URL}
    by_function: dict[str, dict[str, Any]] = {
        "ausf": {"serviceNameList": [service], "plmnSupportList": [_PLMN], "groupId": "pqlab"},
        "nssf": {"serviceNameList": [service], "supportedPlmnList": [_PLMN]},
        "pcf": {"serviceList": [{"serviceName": service}], "plmnList": plmns},
        "udm": {"serviceList": [service], "plmnList": plmns, "keys": {}},
        "udr": {"mongodb": database, "plmnSupportList": plmns},
    }
    return by_function[function]
