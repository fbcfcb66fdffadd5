"""Judging whether a host's state could spoil a measurement."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from pqlab.records import DisturbanceLimits
from pqlab.testbed.facts import Facts
from pqlab.testbed.power import PowerPlan

Level = Literal["ok", "note", "warning", "error"]

_LIMITS = DisturbanceLimits()
_WARM_C = 70  # A Pi throttles from 80 °C, and a trial adds about 10.
_LITTLE_DISK_MB = 300
_NO_DISK_MB = 5
_CLOCK_OFFSET_S = 0.1

# The bits of `vcgencmd get_throttled` that are set while the fault lasts.
_UNDER_VOLTAGE_BITS = 0b0001
_THROTTLING_BITS = 0b1110
# Shifted left by this much, the same bits say that the fault has occurred since boot.
_SINCE_BOOT_SHIFT = 16


@dataclass(frozen=True)
class Finding:
    """The result of one check on one host.

    Attributes:
        host: The host's name.
        check: What was checked, such as `governor`.
        level: `ok`, `note`, `warning` or `error`. Only an error stops a campaign.
        detail: What was found.
        fix: What to do about it, if anything.
    """

    host: str
    check: str
    level: Level
    detail: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.host}: {self.detail}. {self.fix}".strip()


def check_algorithms(host: str, facts: Facts, needed: Iterable[str]) -> Finding:
    """Check that the agent on `host` has every `needed` algorithm."""
    present = {algorithm.name for algorithm in facts.software.algorithms}
    missing = [name for name in needed if name not in present]
    if missing:
        return Finding(
            host, "algorithms", "error", f"the agent lacks {', '.join(missing)}", "Install pqlab again."
        )
    return Finding(host, "algorithms", "ok", f"the agent has {len(present)} algorithms")


def check_power(host: str, facts: Facts, plan: PowerPlan) -> Finding:
    """Give one reading of the sensor in `plan`, or say why `host` has none."""
    if plan.sensor is None:
        return _explain_missing_sensor(host, plan)
    meter = next(meter for meter in facts.state.meters if meter.sensor == plan.sensor)
    name = plan.sensor_name if plan.command else plan.sensor
    detail = f"{name} reads {meter.sum_mw(plan.rails) / 1e3:.2f} W"
    if plan.rails:
        detail += f" on {', '.join(plan.rails)}"
    if plan.sensor == "hwmon" and len(plan.rails) > 1:
        fix = "If one rail feeds another, its power counts twice: name those to add up under `rails`."
        return Finding(host, "power", "note", detail, fix)
    return Finding(host, "power", "ok", detail)


def check_steal(host: str, steal_percent: float | None) -> Finding:
    """Check the share of the CPU time of `host` that a hypervisor withheld while every core was busy."""
    if steal_percent is None:
        return Finding(host, "steal time", "note", "/proc/stat gives no steal time")
    detail = f"steal time is {steal_percent:.0f}% with every core busy"
    if steal_percent <= _LIMITS.steal_percent:
        return Finding(host, "steal time", "ok", detail)
    detail += f", so a run here would be disturbed (the limit is {_LIMITS.steal_percent:g}%)"
    fix = "The hypervisor gives that time to other virtual machines. Measure on a machine that is not shared."
    return Finding(host, "steal time", "warning", detail, fix)


def check_state(host: str, facts: Facts) -> Iterator[Finding]:
    """Check the governor, load, temperature, power supply, disk and clock of `host`."""
    yield _check_governor(host, facts.identity.governor)
    yield _check_load(host, facts.state.busy_percent)
    yield _check_temperature(host, facts.state.temperature_c)
    yield from _check_throttle_flags(host, facts.state.throttle_flags)
    yield _check_disk(host, facts.state.free_disk_bytes)
    yield _check_clock(host, facts.clock_offset_s)


def _explain_missing_sensor(host: str, plan: PowerPlan) -> Finding:
    consequence = "energy will be estimated from a model" if plan.model else "energy will not be measured"
    detail = f"{plan.why_no_sensor}, so {consequence}"
    if plan.remedy:
        return Finding(host, "power", "warning", detail, plan.remedy)
    fix = "To measure it, use a Pi 5, RAPL, an INA sensor or a command that prints watts, or import a meter's log."
    return Finding(host, "power", "note", detail, fix)


def _check_governor(host: str, governor: str | None) -> Finding:
    if governor is None:
        return Finding(host, "governor", "note", "the kernel does not control the CPU's frequency")
    detail = f"the governor is {governor}"
    if governor == "performance":
        return Finding(host, "governor", "ok", detail)
    fix = (
        "The clock then varies with the load. For steady timings run "
        "`echo performance | sudo tee /sys/devices/system/cpu/cpufreq/policy*/scaling_governor`."
    )
    return Finding(host, "governor", "warning", detail, fix)


def _check_load(host: str, busy_percent: float | None) -> Finding:
    if busy_percent is None:
        return Finding(host, "load", "note", "/proc/stat gives no CPU use")
    detail = f"the CPU is {busy_percent:.0f}% busy at rest"
    if busy_percent <= _LIMITS.other_cpu_percent:
        return Finding(host, "load", "ok", detail)
    detail += f", so a run here would be disturbed (the limit is {_LIMITS.other_cpu_percent:g}%)"
    fix = "Stop other programs (see `top`): their CPU time and power count as the measurement's."
    return Finding(host, "load", "warning", detail, fix)


def _check_temperature(host: str, celsius: float | None) -> Finding:
    if celsius is None:
        return Finding(host, "temperature", "note", "the CPU has no temperature sensor")
    detail = f"the CPU is at {celsius:.1f} °C"
    if celsius < _WARM_C:
        return Finding(host, "temperature", "ok", detail)
    return Finding(host, "temperature", "warning", detail, "Fit a fan or let it cool, and set `cooldown_s`.")


def _check_throttle_flags(host: str, flags: int | None) -> list[Finding]:
    if flags is None:
        return [Finding(host, "throttling", "note", "no firmware reports throttling or under-voltage")]
    better_supply = "Use the official 27 W power supply and a short cable."
    return [
        _check_fault(host, "under-voltage", flags, _UNDER_VOLTAGE_BITS, better_supply),
        _check_fault(host, "throttling", flags, _THROTTLING_BITS, "Fit a fan."),
    ]


def _check_fault(host: str, fault: str, flags: int, bits: int, fix: str) -> Finding:
    if flags & bits:
        when = "now"
    elif flags & (bits << _SINCE_BOOT_SHIFT):
        when = "since boot"
    else:
        return Finding(host, fault, "ok", f"no {fault} since boot")
    return Finding(host, fault, "warning", f"{fault} {when} (flags {flags:#x})", fix)


def _check_disk(host: str, free_bytes: int | None) -> Finding:
    if free_bytes is None:
        return Finding(host, "disk", "note", "the free space is unknown")
    free_mb = free_bytes / 1e6
    detail = f"{free_mb:,.0f} MB of disk space is free"
    if free_mb >= _LITTLE_DISK_MB:
        return Finding(host, "disk", "ok", detail)
    level: Level = "error" if free_mb < _NO_DISK_MB else "warning"
    return Finding(host, "disk", level, detail, "Free some space, or give this host another `workdir`.")


def _check_clock(host: str, offset_s: float) -> Finding:
    detail = f"the clock is {offset_s:+z.3f} s from the controller's"
    if abs(offset_s) <= _CLOCK_OFFSET_S:
        return Finding(host, "clock", "ok", detail)
    fix = "Latency is unaffected, but a meter's log will not line up. Run `sudo timedatectl set-ntp true`."
    return Finding(host, "clock", "warning", detail, fix)
