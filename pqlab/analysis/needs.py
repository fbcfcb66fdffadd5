"""What a claim needs of a run before the run can replicate it, and what a run lacks of that."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pydantic

from pqlab.errors import PqlabError, choose
from pqlab.records import HostIdentity

_HOSTS_IN_WORDS = {"pi": "Raspberry Pis", "small": "a small host", "server": "a server or a PC"}
_PATHS_IN_WORDS = {
    "loopback": "loopback",
    "emulated": "an emulated link",
    "lan": "a LAN",
    "5g": "the 5G path",
    "external": "an external server",
}

_MOST_SMALL_CORES = 4
_MOST_SMALL_MEMORY_KB = 4 * 1024**2


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a run must have in common with a claim's own experiment. A run that lacks it is `not comparable`.

        @claim("It is fast on a Pi", metric="latency_ms", at_most=5, needs=Needs(host="pi", loads=[1]))

    Args:
        host: The class of the measured hosts. `pi` is a Raspberry Pi. `small` is a Pi, or another ARM machine
            with at most 4 cores and 4 GB. `server` is any other machine, so a PC counts.
        path: What the traffic must cross: `loopback`, `emulated`, `lan`, `5g` or `external`.
        separate_hosts: Whether the server must be another machine than the clients.
        implementation: A library that the hosts must have used, with as much of its version as matters, such
            as "liboqs 0.7".
        portable: Whether the run must have had `implementation=portable`.
        algorithms: Those that the run must have measured.
        loads: The numbers of concurrent clients that it must have measured.
        essential: Whether the claim's number means nothing without all this. pqlab then does not ask whether
            the claim holds on the run's own hardware. With "implementation", only that need is essential.
    """

    host: str = ""
    path: str = ""
    separate_hosts: bool = False
    implementation: str = ""
    algorithms: Sequence[str] = ()
    loads: Sequence[int] = ()
    essential: bool | Literal["implementation"] = False
    portable: bool = False

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "algorithms": _as_tuple("algorithms", self.algorithms, str, '["ML-KEM-768"]'),
            "loads": _as_tuple("loads", self.loads, pydantic.PositiveInt, "[1, 40]"),
        }
        if self.host:
            checked["host"] = choose("class of host", str(self.host), _HOSTS_IN_WORDS)
        if self.path:
            checked["path"] = choose("path", str(self.path), _PATHS_IN_WORDS)
        if not isinstance(self.implementation, str):
            raise PqlabError('`implementation` names one library, as in implementation="liboqs 0.7".')
        for name, value in checked.items():
            object.__setattr__(self, name, value)  # The class is frozen.

    def __str__(self) -> str:
        """List the needs in words. The text is empty if there are none."""
        phrases = []
        if self.host:
            phrases.append(_HOSTS_IN_WORDS[self.host])
        if self.path:
            phrases.append(_PATHS_IN_WORDS[self.path])
        if self.separate_hosts:
            phrases.append("separate hosts")
        if self.implementation:
            phrases.append(self.implementation)
        if self.portable:
            phrases.append("portable code")
        phrases.extend(self.algorithms)
        phrases.extend(f"C = {load}" for load in self.loads)
        if len(phrases) > 1:
            return f"{', '.join(phrases[:-1])} and {phrases[-1]}"
        return "".join(phrases)


@dataclass(frozen=True)
class HostConditions:
    """A measured host, as a claim's needs see it."""

    classes: frozenset[str]
    libraries: Sequence[str]
    """Each with its version, such as "liboqs 0.13.0"."""


@dataclass(frozen=True)
class Departure:
    """A way in which a run's workload is not that of a paper, whichever of the paper's claims is judged."""

    needs: str
    """The paper's workload, in words that follow "needs"."""
    essential: bool
    """Whether the claims' numbers mean nothing without it."""


@dataclass(frozen=True)
class Conditions:
    """What a run had of the things that a claim may need."""

    hosts: Mapping[str, HostConditions]
    hosts_work_alone: bool
    """Whether each host gave its own results, as with the primitives. One host of a class is then enough."""
    path: str
    separate_hosts: bool
    algorithms: frozenset[str]
    loads: frozenset[int]
    is_portable: bool = False
    departures: Mapping[str, Departure] = field(default_factory=dict)
    """By the paper's name."""
    components: Sequence[str] = ()
    """The parts of pqlab that the run measured, which meet a need as a host's library does."""

    def unmet(self, needs: Needs) -> Needs:
        """Keep those of `needs` that the run lacks."""
        judged_hosts = [self.hosts[name] for name in self.hosts_for(needs)]
        has_host = all(needs.host in host.classes for host in judged_hosts)
        has_library = all(_find_library(needs.implementation, host) for host in judged_hosts)
        has_component = needs.implementation in self.components
        measured = {name.casefold() for name in self.algorithms}
        return replace(
            needs,
            host="" if has_host else needs.host,
            path="" if needs.path == self.path else needs.path,
            separate_hosts=needs.separate_hosts and not self.separate_hosts,
            implementation="" if has_library or has_component else needs.implementation,
            portable=needs.portable and not self.is_portable,
            algorithms=[name for name in needs.algorithms if name.strip().casefold() not in measured],
            loads=[load for load in needs.loads if load not in self.loads],
        )

    def hosts_for(self, needs: Needs) -> list[str]:
        """Name the hosts whose results decide a claim: those of its class if they work alone, or else all."""
        of_class = [name for name, host in self.hosts.items() if needs.host in host.classes]
        if self.hosts_work_alone and of_class:
            return of_class
        return list(self.hosts)

    def other_version_of(self, implementation: str) -> str:
        """Name the version of a library that the run used, such as "liboqs 0.13.0" for "liboqs 0.7"."""
        name = implementation.strip().partition(" ")[0]
        found = {_find_library(name, host) for host in self.hosts.values()}
        return " and ".join(sorted(found - {""}))


def classes_of(host: HostIdentity) -> frozenset[str]:
    """Find the classes that a host belongs to. A host that told nothing of itself belongs to none."""
    if "raspberry pi" in (host.cpu or "").casefold():
        return frozenset({"pi", "small"})
    if host.architecture is None or host.cores is None or host.memory_kb is None:
        return frozenset()
    is_arm = host.architecture.startswith(("arm", "aarch"))
    is_small = is_arm and host.cores <= _MOST_SMALL_CORES and host.memory_kb <= _MOST_SMALL_MEMORY_KB
    return frozenset({"small" if is_small else "server"})


def _find_library(wanted: str, host: HostConditions) -> str:
    """Find the host's library that starts with `wanted`. "liboqs 0.1" does not match "liboqs 0.13.0"."""
    start = re.compile(re.escape(" ".join(wanted.split())) + r"($|[ .])", re.IGNORECASE)
    return next((library for library in host.libraries if start.match(library)), "")


def _as_tuple(name: str, given: object, item_type: Any, example: str) -> tuple[Any, ...]:
    """Check a list of values. A single value stands for a list of one."""
    items = [given] if isinstance(given, str | int) else given
    try:
        return pydantic.TypeAdapter(tuple[item_type, ...]).validate_python(items)
    except pydantic.ValidationError:
        raise PqlabError(f"`{name}` of `Needs` is a list such as {example}, but got {given!r}.") from None
