"""The energy of one completed attempt, in all and above the idle power of the same block."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pqlab.analysis import energy_pass
from pqlab.analysis.columns import Columns, numbers
from pqlab.analysis.intervals import present
from pqlab.analysis.power import NOT_MEASURED, PowerSource, machine_cpu_percent, was_throttled
from pqlab.records import Window

PREFIXES = {"server": "", "client": "client_"}
"""By role, what its energy columns start with."""

_NO_BASELINE = "no idle baseline of its block has a power"
_MOST_REASONS = 3


@dataclass(frozen=True)
class Work:
    """What a study counts, and so what its energy is divided by."""

    noun: str
    """In messages, such as "handshake"."""
    suffix: str
    """In column names, such as "conn" in `energy_mj_per_conn`."""

    def energy_column(self, role: str) -> str:
        return f"{PREFIXES[role]}energy_mj_per_{self.suffix}"

    def above_idle_column(self, role: str) -> str:
        return f"{PREFIXES[role]}energy_above_idle_mj_per_{self.suffix}"


@dataclass(frozen=True)
class HostMetrics:
    """One host during one trial."""

    mean_power_mw: float
    peak_power_mw: float
    power_source: str
    power_note: str
    """Why the power is missing, if it is."""
    cpu_percent: float
    peak_temp_c: float
    mean_frequency_mhz: float
    throttled: bool | None


def host_metrics(samples: Columns, window: Window, source: PowerSource) -> HostMetrics:
    power = source.during(samples, window)
    first, last = np.searchsorted(samples["time_ns"], [window.start_ns, window.end_ns + 1])
    temperatures_c = present(numbers(samples, "temperature_c")[first:last])
    frequencies_mhz = present(numbers(samples, "frequency_mhz")[first:last])
    return HostMetrics(
        mean_power_mw=power.mean_mw,
        peak_power_mw=power.peak_mw,
        power_source=source.label,
        power_note=power.missing_because,
        cpu_percent=machine_cpu_percent(window),
        peak_temp_c=max(temperatures_c, default=math.nan),
        mean_frequency_mhz=frequencies_mhz.mean() if len(frequencies_mhz) else math.nan,
        throttled=was_throttled(samples, window.start_ns, window.end_ns),
    )


def add_idle_power(host_trials: pd.DataFrame) -> pd.DataFrame:
    """Give each row its host's idle power in the same block, so that the baseline follows slow drift.

    In the energy pass it is interpolated between the idle windows on both sides. Elsewhere it is the block's mean.
    """
    baselines = host_trials[host_trials["idle"]].groupby(["host", "repetition"])
    idle = baselines.agg(idle_power_mw=("mean_power_mw", "mean"), idle_throttled=("throttled", "max"))
    rows = host_trials.join(idle, on=["host", "repetition"])
    for _, windows in rows[energy_pass.is_energy_window(rows)].groupby(["host", "repetition"]):
        rows.loc[windows.index, "idle_power_mw"] = energy_pass.interpolated_idle_mw(windows)
    return rows


def add_energy(trials: pd.DataFrame, host_trials: pd.DataFrame, work: Work) -> pd.DataFrame:
    """Add each side's power, energy, CPU use and temperature to `trials`.

    Energy is mean power × duration ÷ completed attempts. With several client machines, the energy is
    their sum, the mean power is their mean, and the peak power is the highest of theirs.
    """
    trials = trials.set_index("trial")
    completed = trials["completed"].where(trials["completed"] > 0)
    seconds_each = trials["duration_s"] / completed
    for role, prefix in PREFIXES.items():
        in_role = host_trials[host_trials["role"] == role]
        machines = in_role.drop_duplicates(["trial", "machine"]).groupby("trial")
        power_mw = machines["mean_power_mw"].sum(skipna=False)
        idle_mw = machines["idle_power_mw"].sum(skipna=False)
        trials[work.energy_column(role)] = power_mw * seconds_each
        trials[work.above_idle_column(role)] = (power_mw - idle_mw) * seconds_each
        trials[f"{role}_mean_power_mw"] = power_mw / machines.size()
        trials[f"{role}_idle_power_mw"] = idle_mw / machines.size()
        for column in ("peak_power_mw", "peak_temp_c", "cpu_percent"):
            trials[f"{role}_{column}"] = machines[column].max(skipna=False)

        # A note is empty unless power is missing, so the `max` of the machines' notes is one that gives a reason.
        note = machines["power_note"].max().reindex(trials.index).fillna(f"pqlab did not run the {role}")
        note = note.mask((note == "") & seconds_each.isna(), f"no {work.noun} completed")
        trials[f"{prefix}energy_note"] = note.mask((note == "") & idle_mw.isna(), _NO_BASELINE)
    for flag in ("throttled", "idle_throttled"):
        trials[flag] = host_trials.groupby("trial")[flag].max()
    return trials.reset_index()


def keep_passes_apart(trials: pd.DataFrame, timing_metrics: Sequence[str], work: Work) -> pd.DataFrame:
    """Leave each trial of a run with an energy pass only the numbers that its own pass is for.

    Args:
        trials: Rows with a `purpose`, to which `add_energy` has added its columns.
        timing_metrics: The study's own columns, such as its latencies.
        work: What the study counts.
    """
    of_timing = list(timing_metrics)
    of_energy = []
    for role in PREFIXES:
        of_timing.append(f"{role}_cpu_percent")
        of_energy += [work.energy_column(role), work.above_idle_column(role), f"{role}_peak_temp_c"]
        of_energy += [f"{role}_{kind}_power_mw" for kind in ("mean", "idle", "peak")]
    is_window = energy_pass.is_energy_window(trials)
    trials = energy_pass.without_values(trials, is_window, of_timing)
    trials = energy_pass.without_values(trials, ~is_window, of_energy)
    for prefix in PREFIXES.values():
        trials.loc[~is_window, f"{prefix}energy_note"] = energy_pass.ONLY_IN_THE_PASS
    return trials


def cell_coverage(trials: pd.DataFrame, work: Work) -> dict[str, Any]:
    """For one cell's trials: how many have an energy on each side, and why any other has none."""
    trials = energy_pass.energy_rows(trials)
    columns: dict[str, Any] = {}
    for role, prefix in PREFIXES.items():
        columns[f"{prefix}energy_trials"] = int(trials[work.energy_column(role)].count())
    for prefix in PREFIXES.values():
        columns[f"{prefix}energy_note"] = trials[f"{prefix}energy_note"].max()
    return columns


def mark_missing_energy(cells: pd.DataFrame, work: Work) -> pd.DataFrame:
    """Set the source to "not measured" in each cell that has no energy."""
    sources = {}
    for role, prefix in PREFIXES.items():
        has_energy = cells[work.energy_column(role)].notna()
        sources[f"{prefix}energy_source"] = cells[f"{prefix}energy_source"].where(has_energy, NOT_MEASURED)
    return cells.assign(**sources)


def throttling_warnings(trials: pd.DataFrame) -> list[str]:
    warnings = []
    throttled = int(trials["throttled"].sum())
    if throttled:
        warnings.append(
            f"{throttled} of {len(trials)} trials ran throttled or on too low a voltage; they are flagged and "
            "kept. Improve the cooling or the power supply, or set `cooldown_s`."
        )
    throttled_at_idle = int(trials["idle_throttled"].sum())
    if throttled_at_idle:
        warnings.append(
            f"the idle baseline of {throttled_at_idle} of {len(trials)} trials was throttled or on too low a "
            "voltage, which shifts their energy above idle. Improve the cooling or the power supply."
        )
    return warnings


def missing_energy_warnings(trials: pd.DataFrame) -> list[str]:
    """Warn of trials that have no energy although their host has a source of power."""
    trials = energy_pass.energy_rows(trials)
    warnings = []
    for role, prefix in PREFIXES.items():
        notes = trials[f"{prefix}energy_note"]
        has_source = trials[f"{prefix}energy_source"] != NOT_MEASURED
        reasons = notes[has_source & ~notes.isin(["", energy_pass.ONLY_IN_THE_PASS])].value_counts()
        for reason, count in reasons.head(_MOST_REASONS).items():
            missing = "energy above idle" if reason == _NO_BASELINE else "energy"
            # A paper prints only a warning's first sentence, so the remedy gets one of its own.
            cause, _, remedy = str(reason).partition("; ")
            fact = f"{count} of {len(trials)} trials have no {role} {missing}, because {cause}."
            warnings.append(f"{fact} To have it, {remedy}." if remedy else fact)
    return warnings
