"""What of a 5G network is on one host."""

from dataclasses import dataclass
from typing import Any

from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew


@dataclass(frozen=True)
class Survey:
    tunnel: dict[str, Any] | None
    """Its `name`, `index`, `address`, `prefix_length` and `mtu`."""
    programs: list[dict[str, Any]]
    """The `name`, `pid` and `config` of each process of a 5G network in the host's network stack."""
    own_folder: str

    def runs(self, program: str) -> bool:
        return any(it["name"] == program for it in self.programs)

    def own_pids(self, program: str | None = None) -> list[int]:
        """A process is pqlab's if it was started on a config in pqlab's own folder."""
        return [it["pid"] for it in self.programs if self._is_own(it) and program in (None, it["name"])]

    def runs_foreign(self, program: str) -> bool:
        return any(it["name"] == program and not self._is_own(it) for it in self.programs)

    def _is_own(self, program: dict[str, Any]) -> bool:
        return str(program["config"]).startswith(f"{self.own_folder}/")


def own_folder(host: Host) -> str:
    return f"{host.workdir}/5g"


def survey(host: Host, interface: str | None = None) -> Survey:
    """Its `tunnel` is the named `interface`, or else the host's own as a UE."""
    name = interface or host.spec.tunnel_name
    with Crew() as crew:
        found = crew.start(host, "survey", tunnel_name=name).expect("surveyed")
    return Survey(**found, own_folder=own_folder(host))


def source_towards(host: Host, destination: str) -> str | None:
    """The address from which the host's routes would reach `destination`."""
    with Crew() as crew:
        source: str | None = crew.start(host, "route", destination=destination).expect("routed")["source"]
    return source
