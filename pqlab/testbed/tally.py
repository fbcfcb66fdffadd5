"""The CPU counters of a testbed's machines at one moment, and the testbed's own share of them."""

import resource
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.records import ClockAnchor, Record
from pqlab.testbed import controller
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Event

_LONGEST_REUSE_S = 0.05


class CpuTicks(Record):
    """A whole machine's CPU time since it booted, from /proc/stat."""

    busy: int
    irq: int
    """The part of `busy` that went to hardware interrupts."""
    softirq: int
    """The part of `busy` that went to software interrupts, in which the kernel handles packets."""
    steal: int


class Tally(Event):
    """What one host's agent counted; see `agent/src/tally.rs`."""

    event = "tally"
    anchor: ClockAnchor
    time_ns: int
    machine: CpuTicks | None
    parent_cpu_ns: int
    """The CPU time of this connection's sshd, and of its commands that have ended."""
    five_g_cpu_ns: int
    throttle_flags: int | None


@dataclass(frozen=True)
class Tallies:
    """The counters of every host at one moment. Only the difference between two means anything."""

    by_host: dict[str, Tally]
    testbed_cpu_ns: dict[str, int]
    """By host, the CPU time of all that belongs to the testbed on its machine."""


class Tallier:
    """Takes the tallies around a lab's trials.

    A trial that follows another at once begins with that one's last tallies. This saves a round trip to every
    host, and the errors of rounding to ticks then cancel over a block.
    """

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._latest: Tallies | None = None
        self._taken_at = 0.0

    def before_trial(self) -> Tallies:
        if self._latest and time.monotonic() - self._taken_at <= _LONGEST_REUSE_S:
            return self._latest
        return take_tallies(self._lab)

    def after_trial(self) -> Tallies:
        self._latest = take_tallies(self._lab)
        self._taken_at = time.monotonic()
        return self._latest


def take_tallies(lab: Lab) -> Tallies:
    """Read the counters of every host. No job may be running, since a job's CPU time is known only at its end."""
    hosts = lab.hosts + lab.network_hosts
    with Crew() as crew:
        jobs = [crew.ask(host, _command_for(lab, host, hosts)) for host in hosts]
        by_host = {job.host.name: job.expect(Tally) for job in jobs}
    controller_cpu_ns = _controller_cpu_ns()

    testbed_cpu_ns = {}
    for host in hosts:
        facts = lab.facts[host.name]
        neighbours = [other for other in hosts if facts.shares_machine_with(lab.facts[other.name])]
        cpu_ns = sum(_own_cpu_ns(other, by_host[other.name]) for other in neighbours)
        if controller.has_boot_id(facts.state.boot_id):
            cpu_ns += controller_cpu_ns
        testbed_cpu_ns[host.name] = cpu_ns
    return Tallies(by_host, testbed_cpu_ns)


def _command_for(lab: Lab, host: Host, hosts: Sequence[Host]) -> str:
    """Choose the tally command. Of hosts that share a network stack, only the first counts its 5G programs."""
    if lab.network is None:
        return "tally"
    facts = lab.facts[host.name]
    first_in_stack = next(other for other in hosts if facts.shares_network_with(lab.facts[other.name]))
    return "tally with 5g" if host is first_in_stack else "tally"


def _own_cpu_ns(host: Host, tally: Tally) -> int:
    """Add up the CPU time of a host's agents, its 5G programs and its sshd.

    The time of an agent that ends moves to its parent's counter, so the sum never falls.
    """
    cpu_ns = host.agents_cpu_ns + tally.five_g_cpu_ns
    if not host.spec.is_local:  # Otherwise the parent is the controller, which is counted once for all.
        cpu_ns += tally.parent_cpu_ns
    return cpu_ns


def _controller_cpu_ns() -> int:
    """The CPU time of this process, and of the programs that it has run to their end."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time_ns() + round((children.ru_utime + children.ru_stime) * 1e9)
