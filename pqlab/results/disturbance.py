"""Which of a run's blocks were disturbed, as a table and in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pqlab.analysis import disturbance
from pqlab.records import DisturbanceLimits
from pqlab.store.reader import StoredTrial
from pqlab.text.formatting import counted, listed

_COLUMNS = (
    *("trial", "replicate", "repetition", "purpose", "replaces", "host"),
    *("steal_percent", "other_cpu_percent", "throttled", "disturbed", "disturbed_by"),
)
_REMEDIES = {
    disturbance.STEAL: "Measure on a machine that is not shared.",
    disturbance.OTHER_PROGRAMS: "Stop other programs on the hosts.",
    disturbance.THROTTLING: "Improve the cooling or the power supply.",
    disturbance.PAUSES: "Keep the controller running and awake, and let nothing set the hosts' clocks.",
}


@dataclass(frozen=True)
class Disturbance:
    """What a run recorded of the outside signs of disturbance."""

    trials: Sequence[StoredTrial]
    signs_by_block: dict[int, list[str]]
    """For each block that recorded them, the signs that were over their limit."""

    @classmethod
    def of(cls, trials: Sequence[StoredTrial], limits: DisturbanceLimits) -> "Disturbance":
        blocks: dict[int, list[StoredTrial]] = {}
        for trial in trials:
            if trial.outside_use:
                blocks.setdefault(trial.repetition, []).append(trial)
        signs_by_block = {}
        for number, block in blocks.items():
            uses = [trial.outside_use for trial in block]
            signs_by_block[number] = disturbance.signs_of_disturbance(uses, limits)
        return cls(trials, signs_by_block)

    @property
    def is_recorded(self) -> bool:
        """False for runs of formats 1 and 2."""
        return bool(self.signs_by_block)

    @property
    def blocks(self) -> set[int]:
        """The numbers of the disturbed blocks."""
        return {number for number, signs in self.signs_by_block.items() if signs}

    @property
    def covers_every_block(self) -> bool:
        """Whether every timing block was disturbed. Energy blocks alone give no results, unless a run has no others."""
        timing_blocks = {trial.repetition for trial in self.trials if trial.purpose != "energy"}
        return self.is_recorded and self.blocks >= (timing_blocks or set(self.signs_by_block))

    @property
    def covered_noun(self) -> str:
        """The word for the blocks that were all disturbed: "timing block" if some energy block was not."""
        return "block" if len(self.blocks) == len(self.signs_by_block) else "timing block"

    def table(self) -> pd.DataFrame:
        """Make a row for each host in each trial. `disturbed` is the verdict on the trial's whole block."""
        rows = []
        for trial in self.trials:
            for host, use in trial.outside_use.items():
                signs = self.signs_by_block[trial.repetition]
                row = {
                    "trial": trial.number,
                    "replicate": trial.replicate,
                    "repetition": trial.repetition,
                    "purpose": trial.purpose,
                    "replaces": trial.replaces,
                    "host": host,
                    "steal_percent": _percent(use.steal_ms, use.capacity_ms),
                    "other_cpu_percent": _percent(use.other_cpu_ms, use.capacity_ms),
                    "throttled": use.throttled,
                    "disturbed": bool(signs),
                    "disturbed_by": ", ".join(signs),
                }
                rows.append(row)
        types = {
            "trial": int,
            "replaces": "Int64",
            "steal_percent": float,
            "other_cpu_percent": float,
            "throttled": "boolean",
            "disturbed": "boolean",
        }
        return pd.DataFrame(rows, columns=_COLUMNS).astype(types)

    def added_to(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give each row of a table of trials, or of hosts in trials, its shares and its block's verdict.

        A study's own table may name only the block, and then gets only the verdict.
        """
        if "trial" not in rows:
            verdicts = self.table().groupby("repetition")["disturbed"].max()
            return rows.join(verdicts, on="repetition") if "repetition" in rows else rows
        keys = ["trial", "host"] if "host" in rows else ["trial"]
        signs = self.table().groupby(keys)[["steal_percent", "other_cpu_percent", "disturbed"]].max()
        return rows.join(signs, on=keys)

    def statement(self) -> str:
        """Say in a sentence how much of the run was disturbed, and by what. Empty if nothing was."""
        if not self.blocks:
            return ""
        blocks = f"{len(self.blocks)} of its {counted(len(self.signs_by_block), 'block')}"
        return f"the run was disturbed by {listed(self._signs())} in {blocks}."

    def warnings(self) -> list[str]:
        if not self.blocks:
            return []
        sentences = [self.statement(), "Every trial is kept."]
        added = {trial.repetition for trial in self.trials if trial.replaces is not None}
        if added:
            sentences[-1] = f"Every trial is kept, and pqlab added {counted(len(added), 'block')}."
        if self.covers_every_block:
            sentences.append(f"No {self.covered_noun} is undisturbed, so there are no results without them.")
        else:
            sentences.append("`pqlab show --without-disturbed` gives the results of the other blocks.")
        sentences += [_REMEDIES[sign] for sign in self._signs()]
        return [" ".join(sentences)]

    def _signs(self) -> list[str]:
        return [sign for sign in _REMEDIES if any(sign in signs for signs in self.signs_by_block.values())]


def _percent(part_ms: float | None, capacity_ms: float) -> float:
    """Rounding to ticks can take a short trial's figure past 0 or 100, and those are its limits."""
    if part_ms is None or capacity_ms <= 0:
        return math.nan
    return min(max(100 * part_ms / capacity_ms, 0), 100)
