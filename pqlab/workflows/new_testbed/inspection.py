"""Logging in to the hosts that the user named, and finding what their testbed file should say."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.errors import PqlabError, say
from pqlab.testbed.facts import Facts, gather_facts
from pqlab.testbed.host import Host
from pqlab.testbed.power import Meter
from pqlab.testbed.spec import MEASURING_ROLES, TestbedSpec
from pqlab.testbed.testbeds import Testbed
from pqlab.workflows.new_testbed.wired_address import find_wired_address

_PI = re.compile(r"Raspberry Pi ")
_PI_WITH_PMIC = re.compile(r"Raspberry Pi (5|Compute Module 5)")
_NOTHING_WRITTEN = "No file was written."


@dataclass(frozen=True)
class FoundHost:
    """What was found out about one host."""

    role: str
    ssh: str
    machine: str
    """Its board or processor, in words."""
    sensor: Meter | None = None
    """The power sensor to name. It may be one that cannot be read yet."""
    wired_address: str | None = None
    """Set if the other hosts should dial this address, and not the one at which SSH arrived."""


def inspect_hosts(destinations: Sequence[str], core: str | None) -> list[FoundHost]:
    """Inspect each host, and refuse one that cannot be reached or is named twice.

    Args:
        destinations: The SSH destinations of the clients, and last that of the server.
        core: That of the 5G core's host, if there is one.
    """
    testbed = _provisional_testbed(destinations, core)
    with testbed.open_hosts() as hosts:
        facts = {host.name: _log_in(host) for host in hosts}
        for first, second in itertools.combinations(facts, 2):
            if facts[first].shares_network_with(facts[second]):
                raise _named_twice(f"{first} and {second} are the same machine")
        return [_describe(host, facts[host.name], hosts) for host in hosts]


def _provisional_testbed(destinations: Sequence[str], core: str | None) -> Testbed:
    """Name each host by its destination, so that a message speaks of it as the user did."""
    if len(destinations) < 2:
        raise PqlabError(
            "name at least two hosts, the client first and the server last, as in `pqlab testbed init pi-a pi-b`."
        )
    roles = [(client, "client") for client in destinations[:-1]]
    roles.append((destinations[-1], "server"))
    if core is not None:
        roles.append((core, "core"))
    hosts = {}
    for typed, role in roles:
        destination = typed.strip()
        if not destination:
            raise PqlabError(f"the {role}'s name is empty. Give its SSH alias, or user@host.")
        if destination in hosts:
            raise _named_twice(f"{destination} is named twice")
        hosts[destination] = {"role": role, "ssh": destination}
    spec = TestbedSpec.check({"path": "lan" if core is None else "5g", "hosts": hosts}, origin="")
    return Testbed("new testbed", spec, built_in=False)


def _named_twice(cause: str) -> PqlabError:
    return PqlabError(
        f"{cause}, so their packets would cross no network. Name a different machine for each role, "
        f"or measure on this one alone with `--testbed loopback`. {_NOTHING_WRITTEN}"
    )


def _log_in(host: Host) -> Facts:
    say(f"looking at {host.name}")
    try:
        host.connect()
        host.deploy()
        return gather_facts(host)
    except PqlabError as error:
        raise PqlabError(f"{error} {_NOTHING_WRITTEN}") from error


def _describe(host: Host, facts: Facts, hosts: list[Host]) -> FoundHost:
    sensor = None
    if host.spec.role in MEASURING_ROLES:
        sensor = choose_sensor(facts.identity.cpu or "", facts.state.meters)
    machine = facts.identity.cpu or host.architecture
    address = None
    if host.spec.role != "client":
        address = find_wired_address(host, [other for other in hosts if other.spec.role == "client"])
    return FoundHost(host.spec.role, host.spec.ssh, machine, sensor, address)


def choose_sensor(machine: str, meters: Sequence[Meter]) -> Meter | None:
    """Choose the first sensor that works, or else a Pi 5's PMIC that does not work yet.

    A sensor that the file names must work, so such a Pi cannot measure a whole campaign without its energy.

    Args:
        machine: The board's or the processor's name.
        meters: What the agent found, in order of preference.
    """
    for meter in meters:
        if meter.power_mw is not None:
            return meter
    pmic = next(meter for meter in meters if meter.sensor == "pmic")
    if _PI.match(machine):
        # An older Pi has `vcgencmd` too, and a Pi 5 may lack it.
        return pmic if _PI_WITH_PMIC.match(machine) else None
    return pmic if pmic.present else None
