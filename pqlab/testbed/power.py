"""Choosing where a host's power figures come from: a sensor, or else a model, or else nowhere."""

from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.errors import PqlabError, unknown_name
from pqlab.records import LinearPowerModel, PowerRecord, Record
from pqlab.testbed.host import Host, from_home
from pqlab.testbed.messages import SensorCommand, Sensors
from pqlab.testbed.spec import PowerCommand

_COMMAND = "command"
"""The agent's word for the sensor that a `PowerCommand` declares."""

# Watts per vCPU at 0% and 100% load: the AWS averages in Appendix I of the source's methodology.
_GENERIC_IDLE_W = 0.74
_GENERIC_BUSY_W = 3.5
_GENERIC_SOURCE = "Cloud Carbon Footprint's average cloud vCPU"


class Meter(Record):
    """One kind of power sensor that the agent knows, and what came of reading it once on this host."""

    sensor: str
    """The word for it in a testbed file and in a job, such as `pmic`."""
    name: str
    """As captions call it."""
    present: bool
    power_mw: float | None = None
    """`None` if the sensor is absent or cannot be read."""
    rails_mw: dict[str, float] | None = None
    """The parts of `power_mw`, if the sensor tells them apart."""
    error: str | None = None
    remedy: str | None = None

    def sum_mw(self, rails: Sequence[str]) -> float:
        """Add up the `rails` of a meter that could be read. With none, give its total."""
        assert self.power_mw is not None
        if self.rails_mw and rails:
            return sum(self.rails_mw[rail] for rail in rails)
        return self.power_mw


@dataclass(frozen=True)
class PowerPlan:
    """Where one host's power comes from."""

    sensor: str | None = None
    sensor_name: str | None = None
    command: tuple[str, ...] | None = None
    """The program that is the sensor. It may hold a password, so it stays out of the `record`."""
    rails: tuple[str, ...] = ()
    calibrate: bool = False
    model: LinearPowerModel | None = None
    why_no_sensor: str = ""
    remedy: str = ""
    """Set if a sensor is there but cannot be read."""

    def sensors(self) -> Sensors:
        """Tell an agent what to sample."""
        if self.command:
            return Sensors(power=SensorCommand(command=self.command), rails=())
        return Sensors(power=self.sensor, rails=self.rails)

    def record(self) -> PowerRecord:
        """Describe the plan for the manifest."""
        return PowerRecord(
            sensor=self.sensor,
            sensor_name=self.sensor_name,
            rails=self.rails,
            calibrate=self.calibrate,
            model=self.model,
            why_no_sensor=self.why_no_sensor,
        )


def power_command(host: Host) -> tuple[str, ...] | None:
    """The command that is the sensor of `host`, as its agent should run it. `None` if it has no such sensor."""
    if not isinstance(host.spec.power, PowerCommand):
        return None
    return tuple(from_home(word) for word in host.spec.power.command)


def generic_model(cores: int) -> LinearPowerModel:
    """The model of an average cloud machine with that many `cores`, for the built-in testbeds."""
    return LinearPowerModel(
        idle_w=round(_GENERIC_IDLE_W * cores, 2),
        busy_core_w=round(_GENERIC_BUSY_W - _GENERIC_IDLE_W, 2),
        source=_GENERIC_SOURCE,
    )


def require_known_source(host: Host, meters: Sequence[Meter]) -> None:
    """Refuse a word under the `power` of `host` that names none of its agent's `meters`."""
    choices = ["auto", *(meter.sensor for meter in meters), "none"]
    if isinstance(host.spec.power, str) and host.spec.power not in choices:
        raise PqlabError(
            f"{host.name}: {unknown_name('power source', host.spec.power, choices)} "
            "For a command that prints watts, write `power: {name: NAME, command: [PROGRAM, ARGUMENT]}`."
        )


def plan_power(host: Host, meters: Sequence[Meter], default_model: LinearPowerModel | None) -> PowerPlan:
    """Choose a host's source of power. A sensor that the testbed file names must work.

    Args:
        host: The host, whose `spec` says what is wanted.
        meters: What its agent found, in order of preference.
        default_model: Applies if no sensor works and the testbed file declares no model.
    """
    require_known_source(host, meters)
    wanted = host.spec.power
    by_word = {meter.sensor: meter for meter in meters}
    if isinstance(wanted, PowerCommand):
        return _plan_command(host, by_word[_COMMAND], wanted.name)
    if wanted in by_word:
        _require_reading(host, by_word[wanted], f"the {wanted} sensor")
        return _plan_built_in(host, by_word[wanted])

    model = default_model
    if host.spec.power_model:
        model = LinearPowerModel(**host.spec.power_model.model_dump())
    if wanted == "none":
        return PowerPlan(model=model, why_no_sensor="the testbed file says `power: none`")
    return _plan_auto(host, meters, model)


def _plan_auto(host: Host, meters: Sequence[Meter], model: LinearPowerModel | None) -> PowerPlan:
    """Take the first sensor that works. Without one, fall back on the `model`, and say why."""
    for meter in meters:
        if meter.power_mw is not None:
            return _plan_built_in(host, meter)
    for meter in meters:
        if meter.present:
            cause = f"the {meter.sensor} sensor cannot be read ({meter.error})"
            return PowerPlan(model=model, why_no_sensor=cause, remedy=f"{meter.remedy}.")
    return PowerPlan(model=model, why_no_sensor="the host has no power sensor")


def _require_reading(host: Host, meter: Meter, described_as: str) -> None:
    if meter.power_mw is None:
        cause = meter.error or "the host has none"
        raise PqlabError(
            f"{host.name}: cannot read {described_as} ({cause}). {meter.remedy}; or set `power: none`."
        )


def _plan_command(host: Host, meter: Meter, name: str) -> PowerPlan:
    _require_reading(host, meter, f"the sensor '{name}'")
    return PowerPlan(sensor=meter.sensor, sensor_name=name, command=power_command(host))


def _plan_built_in(host: Host, meter: Meter) -> PowerPlan:
    rails_mw = meter.rails_mw or {}
    rails = _choose_rails(host, list(rails_mw))
    is_whole_pmic = meter.sensor == "pmic" and len(rails) == len(rails_mw)
    if host.spec.calibrate and not is_whole_pmic:
        raise PqlabError(f"{host.name}: `calibrate` fits the sum of all a Pi 5's PMIC rails only. Remove it.")
    return PowerPlan(
        sensor=meter.sensor,
        sensor_name=meter.name,
        rails=rails,
        calibrate=host.spec.calibrate,
    )


def _choose_rails(host: Host, available: list[str]) -> tuple[str, ...]:
    """The rails that the testbed file names, in any letter case, or else all of them."""
    by_folded = {rail.casefold(): rail for rail in available}
    chosen = set()
    for typed in host.spec.rails:
        if typed.casefold() not in by_folded:
            raise PqlabError(f"{host.name}: {unknown_name('rail', typed, available)}")
        chosen.add(by_folded[typed.casefold()])
    return tuple(sorted(chosen or available))
