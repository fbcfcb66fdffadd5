"""Asking a host's agent which parts of a 5G network are there."""

from dataclasses import dataclass

from pqlab.records import Record
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew
from pqlab.testbed.messages import Event, JobSpec, Tunnel


class RunningProgram(Record):
    """A process of a 5G network, in the host's network stack."""

    name: str
    pid: int
    config: str | None
    """The file that it was given with `-c`."""


class SurveyJob(JobSpec):
    """Find a tunnel, and list the 5G programs that are running."""

    job = "survey"
    tunnel_name: str | None
    """`None` stands for the newest of UERANSIM's interfaces."""


class Surveyed(Event):
    """The answer to a `SurveyJob`."""

    event = "surveyed"
    tunnel: Tunnel | None
    programs: tuple[RunningProgram, ...]


class RouteJob(JobSpec):
    """Look up the route to an address, without sending anything."""

    job = "route"
    destination: str


class Routed(Event):
    """The answer to a `RouteJob`."""

    event = "routed"
    source: str | None
    """The route's source address. `None` if there is no route."""


@dataclass(frozen=True)
class Survey:
    """A host's tunnel and its running 5G programs."""

    tunnel: Tunnel | None
    programs: tuple[RunningProgram, ...]
    own_folder: str
    """A process is pqlab's own if it was started on a config in this folder."""

    def runs(self, program: str) -> bool:
        """Whether `program` is running, whoever started it."""
        return any(process.name == program for process in self.programs)

    def runs_foreign(self, program: str) -> bool:
        """Whether `program` is running, and someone other than pqlab started it."""
        return any(process.name == program and not self._is_own(process) for process in self.programs)

    def own_pids(self, program: str) -> list[int]:
        """List the processes of `program` that pqlab started."""
        return [process.pid for process in self.programs if process.name == program and self._is_own(process)]

    def _is_own(self, process: RunningProgram) -> bool:
        return process.config is not None and process.config.startswith(f"{self.own_folder}/")


def own_folder(host: Host) -> str:
    """The folder on `host` for the configs and logs of the 5G programs that pqlab starts."""
    return f"{host.workdir}/5g"


def survey(host: Host, interface: str | None = None) -> Survey:
    """Survey `host`. The result's `tunnel` is the named `interface`, or else the host's own as a UE."""
    with Crew() as crew:
        job = crew.start(host, SurveyJob(tunnel_name=interface or host.spec.tunnel_name))
        surveyed = job.expect(Surveyed)
    return Survey(surveyed.tunnel, surveyed.programs, own_folder(host))


def source_towards(host: Host, destination: str) -> str | None:
    """Find the address from which `host` would reach `destination`. `None` if it has no route."""
    with Crew() as crew:
        job = crew.start(host, RouteJob(destination=destination))
        return job.expect(Routed).source
