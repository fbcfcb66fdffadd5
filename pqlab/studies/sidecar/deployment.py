"""Starting one deployment afresh: the core and, unless it is native, a sidecar for each function."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from pqlab.algorithms import Implementation
from pqlab.studies.sidecar.core import Core
from pqlab.studies.sidecar.jobs import DriverRoute, route_name
from pqlab.studies.sidecar.workload import CALLERS, Pair
from pqlab.studies.sidecar.wrappers import Wrappers, start_wrappers
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Ready
from pqlab.tls.sidecars.credentials import Credentials
from pqlab.tls.sidecars.jobs import (
    ClientRoute,
    ServerRoute,
    SidecarJob,
    SidecarReady,
    SidecarSettings,
)

_LOOPBACK = "127.0.0.1"


@dataclass
class Deployment:
    """The jobs of a running deployment."""

    crew: Crew
    implementation: Implementation
    """Which code the sidecars and their wrappers run."""
    routes: dict[str, DriverRoute] = field(default_factory=dict)
    """How the driver reaches each callee as each caller."""
    client_sidecars: dict[str, Job] = field(default_factory=dict)
    """By caller, the sidecars beside the driver."""
    server_sidecars: dict[str, Job] = field(default_factory=dict)
    """By callee, the sidecars beside the core."""
    programs: Job | None = None
    """The job that runs the core's programs, if pqlab started them."""
    wrappers: dict[str, Wrappers] = field(default_factory=dict)
    """By the host's name. It is empty if the sidecars do their own cryptography."""

    def start_sidecar(self, host: Host, settings: SidecarSettings) -> Job:
        """Start one function's sidecar, which calls the wrappers of its host if there are any."""
        addresses = self.wrappers[host.name].addresses if self.wrappers else None
        job = SidecarJob(settings=settings, wrappers=addresses, implementation=self.implementation)
        return self.crew.start(host, job)


@dataclass
class _ServerSide:
    """Where the core's sidecars listen."""

    addresses: dict[str, str] = field(default_factory=dict)
    """By function, the `HOST:PORT` at which its sidecar takes TLS."""
    nrf_ports: dict[str, int] = field(default_factory=dict)
    """By real function, the loopback port at which its sidecar takes its requests to the NRF."""


@contextlib.contextmanager
def deployed(
    lab: Lab,
    core: Core,
    credentials: Credentials,
    pairs: Sequence[Pair],
    *,
    native: bool,
    wrapped: bool = False,
    implementation: Implementation = "best",
) -> Iterator[Deployment]:
    """Run a deployment for the length of a `with` block.

    Args:
        lab: The core and its sidecars run on the server, and the callers' sidecars on the first client.
        core: The functions to call.
        credentials: An identity for each caller and each callee.
        pairs: The pairs for which the driver needs a route.
        native: Whether the functions speak HTTPS themselves, without sidecars.
        wrapped: Whether REST wrappers do the sidecars' post-quantum operations.
        implementation: Which code the sidecars and their wrappers run.
    """
    with Crew() as crew:
        deployment = Deployment(crew, implementation)
        if wrapped:
            # With these the callers' host has ten jobs, which is all that sshd allows a connection by default.
            for host in (lab.server, lab.clients[0]):
                deployment.wrappers[host.name] = start_wrappers(crew, host, implementation)
        if native:
            deployment.programs = core.start(crew, None, credentials)
            for caller, callee in pairs:
                deployment.routes[route_name(caller, callee)] = core.https_route(callee, credentials)
        else:
            server_side = _start_server_sidecars(deployment, lab, core, credentials)
            deployment.programs = core.start(crew, server_side.nrf_ports, credentials)
            _start_client_sidecars(deployment, lab, credentials, pairs, server_side.addresses)
        if deployment.programs:
            deployment.programs.expect(Ready, core.patience_s)
        yield deployment


def _start_server_sidecars(
    deployment: Deployment, lab: Lab, core: Core, credentials: Credentials
) -> _ServerSide:
    server_side = _ServerSide()
    nrf, *others = core.callees
    # The NRF's sidecar starts alone, since the others must be told its port.
    for wave in ([nrf], others):
        for function in wave:
            inward = ServerRoute(
                listen=f"{lab.server_address}:0", connect=core.plain_address(function), allow=CALLERS
            )
            routes: list[ClientRoute | ServerRoute] = [inward]
            if function in core.registering:
                routes.append(_outward_route(nrf, server_side.addresses))
            settings = credentials.sidecar_settings(function, routes)
            deployment.server_sidecars[function] = deployment.start_sidecar(lab.server, settings)
        for function in wave:
            inward_port, *outward_ports = deployment.server_sidecars[function].expect(SidecarReady).ports
            server_side.addresses[function] = f"{lab.server_address}:{inward_port}"
            if outward_ports:
                server_side.nrf_ports[function] = outward_ports[0]
    return server_side


def _start_client_sidecars(
    deployment: Deployment,
    lab: Lab,
    credentials: Credentials,
    pairs: Sequence[Pair],
    addresses: Mapping[str, str],
) -> None:
    callees_of: dict[str, list[str]] = defaultdict(list)
    for caller, callee in pairs:
        callees_of[caller].append(callee)
    for caller, callees in callees_of.items():
        routes = [_outward_route(callee, addresses) for callee in callees]
        settings = credentials.sidecar_settings(caller, routes)
        deployment.client_sidecars[caller] = deployment.start_sidecar(lab.clients[0], settings)
    for caller, callees in callees_of.items():
        ports = deployment.client_sidecars[caller].expect(SidecarReady).ports
        for callee, port in zip(callees, ports, strict=True):
            deployment.routes[route_name(caller, callee)] = DriverRoute(connect=f"{_LOOPBACK}:{port}")


def _outward_route(callee: str, addresses: Mapping[str, str]) -> ClientRoute:
    return ClientRoute(listen=f"{_LOOPBACK}:0", connect=addresses[callee], peer=callee)
