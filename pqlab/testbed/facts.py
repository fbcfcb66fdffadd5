"""What a host is, what state it is in, and where its power figures will come from."""

import time
from dataclasses import dataclass
from typing import Any

from pqlab.errors import PqlabError, unknown_name
from pqlab.records import HostIdentity, LinearPowerModel, PowerRecord, Record
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.messages import Event, JobSpec
from pqlab.testbed.spec import SENSORS, PowerModel

_CLOCK_PROBES = 5

# Watts per vCPU at 0% and 100% load: the AWS averages in Appendix I of the source's methodology.
_GENERIC_IDLE_W, _GENERIC_BUSY_W = 0.74, 3.5
_GENERIC_SOURCE = "Cloud Carbon Footprint's average cloud vCPU"

_SENSOR_REMEDIES = {
    "pmic": "Add the user to the group `video` (`sudo usermod -aG video $USER`)",
    "rapl": "Let the user read the counters: `sudo chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj`",
    "hwmon": "Check the sensor's wiring and that its driver is loaded",
}


class Algorithm(Record):
    """An algorithm that the agent has, and the code that implements it there."""

    name: str
    implementation: str


class Software(Record):
    """What the agent on a host was built with."""

    algorithms: tuple[Algorithm, ...]
    cipher_suite: str
    libraries: dict[str, str]
    """The version of each."""


class State(Record):
    """A host's condition at the moment that it was asked. Whatever the host does not tell is `None`."""

    busy_percent: float | None = None
    temperature_c: float | None = None
    throttle_flags: int | None = None
    """What `vcgencmd get_throttled` reports on a Pi."""
    free_disk_bytes: int | None = None
    boot_id: str | None = None
    network_namespace: str | None = None
    may_capture_packets: bool = False
    power: dict[str, Any] = {}


class DescribeJob(JobSpec):
    """Describe the host, and then answer each command `time` with its clock."""

    job = "describe"
    folder: str
    """The folder whose free space is reported."""


class Described(Event):
    """The answer to a `DescribeJob`."""

    event = "described"
    identity: HostIdentity
    software: Software
    state: State


class ClockRead(Event):
    """The answer to the command `time`."""

    event = "time"
    utc_ns: int


@dataclass(frozen=True)
class Facts:
    """What the agent found out about its host."""

    identity: HostIdentity
    software: Software
    state: State
    clock_offset_s: float
    """The host's UTC minus the controller's."""

    def shares_machine_with(self, other: "Facts") -> bool:
        """Whether both hosts run on one kernel."""
        return self.state.boot_id == other.state.boot_id

    def shares_network_with(self, other: "Facts") -> bool:
        """Whether both hosts have the same network stack, so that no link lies between them."""
        same_namespace = self.state.network_namespace == other.state.network_namespace
        return self.shares_machine_with(other) and same_namespace


@dataclass(frozen=True)
class PowerPlan:
    """A sensor, or else a model, or else neither."""

    sensor: str | None = None
    rails: tuple[str, ...] = ()
    calibrate: bool = False
    model: PowerModel | None = None
    why_no_sensor: str = ""
    remedy: str = ""
    """Set if a sensor is there but cannot be read."""

    def record(self) -> PowerRecord:
        """Describe the plan for the manifest."""
        return PowerRecord(
            sensor=self.sensor,
            rails=self.rails,
            calibrate=self.calibrate,
            model=LinearPowerModel(**self.model.model_dump()) if self.model else None,
            why_no_sensor=self.why_no_sensor,
        )


def gather_facts(host: Host) -> Facts:
    """Ask the agent on `host` what the host is and what state it is in."""
    with Crew() as crew:
        job = crew.start(host, DescribeJob(folder=host.workdir))
        described = job.expect(Described)
        clock_offset_s = _measure_clock_offset_s(job)
    return Facts(described.identity, described.software, described.state, clock_offset_s)


def _measure_clock_offset_s(job: Job) -> float:
    offset_by_round_trip_ns = {}
    for _ in range(_CLOCK_PROBES):
        asked_ns = time.time_ns()
        job.send("time")
        host_ns = job.expect(ClockRead).utc_ns
        answered_ns = time.time_ns()
        midway_ns = (asked_ns + answered_ns) // 2
        offset_by_round_trip_ns[answered_ns - asked_ns] = host_ns - midway_ns
    # The quickest exchange leaves the least room for an unequal delay each way.
    quickest_ns = min(offset_by_round_trip_ns)
    return offset_by_round_trip_ns[quickest_ns] / 1e9


def plan_power(host: Host, facts: Facts, *, generic_model: bool) -> PowerPlan:
    spec, found = host.spec, facts.state["power"]
    wanted = {"auto": SENSORS, "none": ()}.get(spec.power, (spec.power,))
    if sensor := next((name for name in wanted if "rails_mw" in (found[name] or {})), None):
        rails = list(found[sensor]["rails_mw"])
        by_folded = {rail.casefold(): rail for rail in rails}
        for rail in spec.rails:
            if rail.casefold() not in by_folded:
                raise PqlabError(f"{host.name}: {unknown_name('rail', rail, rails)}")
        chosen = sorted({by_folded[rail.casefold()] for rail in spec.rails} or rails)
        if spec.calibrate and (sensor != "pmic" or len(chosen) < len(rails)):
            raise PqlabError(
                f"{host.name}: `calibrate` fits the sum of all a Pi 5's PMIC rails only. Remove it."
            )
        return PowerPlan(sensor, tuple(chosen), spec.calibrate)

    broken = next((name for name in wanted if found[name]), None)
    if spec.power in SENSORS:
        cause = found[spec.power]["error"] if broken else "the host has none"
        raise PqlabError(
            f"{host.name}: cannot read the {spec.power} sensor ({cause}). "
            f"{_remedy(spec.power, cause)}; or set `power: none`."
        )
    model = spec.power_model
    if model is None and generic_model:
        model = PowerModel(
            idle_w=round(_GENERIC_IDLE_W * facts.identity["cores"], 2),
            busy_core_w=round(_GENERIC_BUSY_W - _GENERIC_IDLE_W, 2),
            source=_GENERIC_SOURCE,
        )
    if broken:
        cause = f"the {broken} sensor cannot be read ({found[broken]['error']})"
        return PowerPlan(model=model, why_no_sensor=cause, remedy=f"{_remedy(broken, cause)}.")
    cause = "the testbed file says `power: none`" if spec.power == "none" else "the host has no power sensor"
    return PowerPlan(model=model, why_no_sensor=cause)


def _remedy(sensor: str, cause: str) -> str:
    if sensor == "pmic" and "Can't open" not in cause:
        return "Only a Pi 5 has this PMIC; on one, check that `vcgencmd pmic_read_adc` prints 26 lines"
    if sensor == "rapl" and "Permission denied" not in cause:
        return "RAPL needs an Intel or AMD machine that is not virtual"
    return _SENSOR_REMEDIES[sensor]
