"""How long the rest of a campaign will take and how much disk it needs, from its plan and its rehearsal."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pqlab.campaign.progress import describe_duration
from pqlab.campaign.schedule import Schedule, Slot
from pqlab.campaign.setup import contents_of
from pqlab.errors import PqlabError, warn
from pqlab.store import format as layout
from pqlab.store import sizes
from pqlab.store.format import IDLE, SavedTrial
from pqlab.store.schemas import HOST_TABLES
from pqlab.study.base import Study, settle_s
from pqlab.testbed.lab import Lab
from pqlab.text.formatting import counted

_SAMPLES_PER_S = 10
"""How often the agent samples a host: `INTERVAL` in agent/src/telemetry/mod.rs."""
# A short rehearsal can misjudge a rate of handshakes several times over, and so the size too.
_REFUSED_BELOW_SHARE = 0.2
_WARNED_BELOW_MULTIPLE = 3


@dataclass(frozen=True)
class Example:
    """A trial of a user's own study, which stands for the others where the study cannot tell."""

    trial: SavedTrial
    duration_s: float


class Forecast:
    """The estimates for the trials that a run still lacks.

    Args:
        study: The study, adapted to the hosts and rehearsed.
        lab: The prepared hosts.
        schedule: The run's blocks so far.
        folder: The run's folder.
        example: A trial that has just been measured.

    Attributes:
        trials: How many trials the run lacks, in all its replicates.
    """

    def __init__(
        self, study: Study[Any], lab: Lab, schedule: Schedule, folder: Path, example: Example | None = None
    ) -> None:
        self._study = study
        self._lab = lab
        self._schedule = schedule
        self._folder = folder
        self._example = example
        self._counts = schedule.count_missing_slots(contents_of(study))
        self.trials = self._counts.total()

    @property
    def knows_duration(self) -> bool:
        """Whether the study, or else the example, tells how long a trial takes."""
        return _estimates_duration(self._study) or self._example is not None

    @property
    def knows_size(self) -> bool:
        """Whether the study, or else the example, tells how many rows a trial has."""
        return self._study.drives_agents or self._example is not None

    def describe(self, start_s: float) -> str:
        """Give the estimates as the end of a sentence. Each further replicate takes `start_s` to start."""
        if not self.knows_duration:
            return "whose time and disk space will be estimated from the first"
        further_starts = max(self._schedule.count_unfinished_replicates() - 1, 0)
        words = f"expected to take {describe_duration(self.duration_s() + further_starts * start_s)}"
        if not self.knows_size:
            return f"{words}; the disk space will be estimated from the first"
        words += f" and an estimated {describe_size(self.peak_bytes())} of disk at its peak"
        spare_blocks = self._schedule.count_spare_replacements()
        if spare_blocks:
            words += f", plus up to {counted(spare_blocks, 'block')} in place of disturbed ones"
        return words

    def duration_s(self) -> float:
        """Estimate the seconds that the trials take."""
        return sum(count * self._trial_s(slot) for slot, count in self._counts.items())

    def peak_bytes(self) -> float:
        """Estimate by how much the run's folder grows, until the journal is deleted at the very end."""
        journal = self._folder / layout.JOURNAL
        total = float(sizes.EMPTY_RUN_BYTES)
        if journal.exists():
            total += journal.stat().st_size  # The trials in it have yet to be written as Parquet files.
        trials_in_run = self._schedule.count_planned()
        for slot, count in self._counts.items():
            total += count * sizes.peak_bytes(self._size(slot), len(self._lab.hosts), trials_in_run)
        return total

    def require_room(self) -> None:
        """Refuse a run that the controller's disk clearly cannot hold, and warn if it or a host's may not."""
        if not self.knows_size:
            return
        self._check_controllers_disk()
        self._warn_of_full_hosts()

    def _check_controllers_disk(self) -> None:
        disk = shutil.disk_usage(self._folder)
        if disk.total == 0:
            return  # Some network and FUSE file systems report no sizes at all.
        needed_bytes = self.peak_bytes()
        shortage = (
            f"this run is estimated to need {describe_size(needed_bytes)} in {self._folder}, "
            f"where {describe_size(disk.free)} is free"
        )
        remedy = "Free some space, measure fewer trials, or choose a folder on another disk with `--out`."
        # An example may be a study's largest trial by far, which is too little to refuse a run on.
        if self._example is None and disk.free < _REFUSED_BELOW_SHARE * needed_bytes:
            raise PqlabError(f"{shortage}. {remedy}")
        if disk.free < _WARNED_BELOW_MULTIPLE * needed_bytes:
            warn(f"{shortage}, so the disk may fill. {remedy}")

    def _warn_of_full_hosts(self) -> None:
        """A host holds only the rows of the trial under way, so the largest trial decides."""
        largest_bytes = max((self._size(slot).spooled_bytes for slot in self._counts), default=0)
        for host in self._lab.hosts:
            free_bytes = self._lab.facts[host.name].state.free_disk_bytes
            if free_bytes is not None and free_bytes < _WARNED_BELOW_MULTIPLE * largest_bytes:
                warn(
                    f"{host.name}: the largest trial is estimated to need {describe_size(largest_bytes)} in its "
                    f"`workdir`, where {describe_size(free_bytes)} is free. Free some space, or choose another."
                )

    def _trial_s(self, slot: Slot) -> float:
        if self._example and slot.cell != IDLE and not _estimates_duration(self._study):
            return self._example.duration_s
        return expected_s(self._study, self._lab, slot)

    def _size(self, slot: Slot) -> sizes.TrialSize:
        if self._example and slot.cell != IDLE:
            return sizes.size_of_saved(self._example.trial)
        rows = self._sampled_rows(self._trial_s(slot) - self._study.parameters.cooldown_s)
        if slot.cell != IDLE:
            rows |= self._study.expected_rows(self._lab, slot.cell, slot.purpose)
        return sizes.size_from_rows(rows, {**HOST_TABLES, **self._study.schemas}, slot.cell)

    def _sampled_rows(self, duration_s: float) -> dict[str, float]:
        """Count the rows that the hosts write about themselves."""
        per_host = _SAMPLES_PER_S * duration_s
        rails = sum(len(plan.rails) for plan in self._lab.power.values())
        return {"samples": per_host * len(self._lab.hosts), "rails": per_host * rails}


def expected_s(study: Study[Any], lab: Lab, slot: Slot) -> float:
    """Estimate the seconds that one trial takes, with the cooldown before it."""
    cooldown_s: float = study.parameters.cooldown_s
    if slot.cell == IDLE and not study.drives_agents:
        # pqlab measures a user's baselines itself, so the user's estimate does not apply.
        return cooldown_s + study.baseline_s(lab) + settle_s(lab)
    if slot.purpose == "energy":
        return cooldown_s + study.expected_energy_s(lab, slot.cell)
    return cooldown_s + study.expected_s(lab, slot.cell)


def describe_size(size_bytes: float) -> str:
    """Write a size to two significant digits, as in "1.2 GB"."""
    rounded = float(f"{size_bytes:.2g}")
    if rounded < 1e6:
        return f"{rounded / 1e3:g} kB"
    if rounded < 1e9:
        return f"{rounded / 1e6:g} MB"
    return f"{rounded / 1e9:,g} GB"


def _estimates_duration(study: Study[Any]) -> bool:
    """Whether the study has an `expected_s` of its own. The default one only paces the progress bar."""
    return type(study).expected_s is not Study.expected_s
