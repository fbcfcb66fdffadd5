"""What each host's CPU was used for during a trial, apart from the measurement.

The counters are read before the trial's first job starts and after its last has ended, so they cover every
step of any study. Other programs' time is the machine's busy time less the testbed's own.
"""

import pandas as pd
import pyarrow.compute as pc

from pqlab.analysis.power import was_throttled
from pqlab.records import OutsideUse
from pqlab.store.format import Measurement
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.testbed.tally import CpuTicks, Tallies, Tally

_MS_PER_TICK = 10


def outside_use(
    lab: Lab, measurement: Measurement, before: Tallies, after: Tallies, *, knows_its_programs: bool
) -> dict[str, OutsideUse]:
    """Work out the outside use of each host that took part in a trial.

    Args:
        lab: The hosts.
        measurement: What the trial measured.
        before: The counters just before it.
        after: The counters just after it.
        knows_its_programs: Whether pqlab started all that worked in it. If not, `other_cpu_ms` is `None`.
    """
    measured = [host for host in lab.hosts if host.name in measurement.windows] or lab.hosts
    uses = {}
    for host in measured + lab.network_hosts:
        first = before.by_host[host.name]
        last = after.by_host[host.name]
        steal_ms = None
        other_cpu_ms = None
        if first.machine and last.machine:
            steal_ms = (last.machine.steal - first.machine.steal) * _MS_PER_TICK
            if knows_its_programs and not _may_run_unknown_ran(lab, host):
                testbed_ns = after.testbed_cpu_ns[host.name] - before.testbed_cpu_ns[host.name]
                other_cpu_ms = _programs_ms(lab, first.machine, last.machine) - testbed_ns / 1e6
        cores = lab.facts[host.name].identity.cores or 1
        uses[host.name] = OutsideUse(
            capacity_ms=cores * (last.time_ns - first.time_ns) / 1e6,
            steal_ms=steal_ms,
            other_cpu_ms=other_cpu_ms,
            throttled=_was_throttled(host, measurement, first, last),
        )
    return uses


def _programs_ms(lab: Lab, first: CpuTicks, last: CpuTicks) -> float:
    """The CPU time of all programs on a machine, without the kernel's work on packets that is charged to none."""
    ticks = last.busy - first.busy
    # Only a kernel that times interrupts apart from programs (CONFIG_IRQ_TIME_ACCOUNTING) counts any `irq`.
    # Another charges them to the program that they interrupt, which within one machine is the packet's sender.
    interrupts_are_the_senders = last.irq == 0 and _is_one_machine(lab)
    if not interrupts_are_the_senders:
        ticks -= (last.irq - first.irq) + (last.softirq - first.softirq)
    return ticks * _MS_PER_TICK


def _is_one_machine(lab: Lab) -> bool:
    server = lab.facts[lab.server.name]
    return all(server.shares_machine_with(facts) for facts in lab.facts.values())


def _may_run_unknown_ran(lab: Lab, host: Host) -> bool:
    """Whether the host's machine has a gNB or a core other than those whose programs the agent knows by name."""
    if lab.testbed.spec.five_g.ran == "emulated":
        return False
    facts = lab.facts[host.name]
    return any(facts.shares_machine_with(lab.facts[other.name]) for other in lab.network_hosts)


def _was_throttled(host: Host, measurement: Measurement, first: Tally, last: Tally) -> bool | None:
    """Judge by the flags at both ends as well as the samples, since a short trial may have no sample."""
    if first.throttle_flags is None and last.throttle_flags is None:
        return None
    flags = [first.throttle_flags]
    samples = measurement.tables.get("samples")
    if samples is not None:
        flags += samples.filter(pc.field("host") == host.name)["throttle_flags"].to_pylist()
    flags.append(last.throttle_flags)
    # Only the readings' order matters, so their positions stand in for times.
    in_order = pd.DataFrame({"time_ns": range(len(flags)), "throttle_flags": pd.Series(flags, dtype=float)})
    return was_throttled(in_order, 0, len(flags))
