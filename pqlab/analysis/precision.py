"""Warning of intervals that are too wide, and working out how much more to measure."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pqlab.analysis.intervals import t_critical

FEWEST_REPETITIONS = 3
NOISY_MARGIN = 0.2
"""An interval that reaches over 20% above its value cannot tell close cells apart."""

_MOST_UNITS = 1000
_PERCENT_OF_CELLS_TO_MEND = 90


@dataclass(frozen=True)
class RunSize:
    """How much a run has measured, and how to measure more."""

    repetitions: int
    replicates: int = 1
    extend_command: str = ""
    """Such as "pqlab extend data/runs/a". Empty for a run that cannot be extended."""
    is_finished: bool = True

    def remedy(self, parameter: str, total: int) -> str:
        """Say how to reach a total of `repetitions` or `replicates`."""
        if self.extend_command:
            return f"run `{self.extend_command} --set {parameter}={total}`"
        return f"measure again with {parameter}={total}"

    def remedy_for_few_trials(self, fewest_trials: int) -> str:
        """Say how many blocks would give `FEWEST_REPETITIONS` trials to a cell that has `fewest_trials`."""
        if self.is_finished:
            total = self.repetitions + math.ceil((FEWEST_REPETITIONS - fewest_trials) / self.replicates)
        else:
            total = max(math.ceil(FEWEST_REPETITIONS / self.replicates), self.repetitions)
        return self.remedy("repetitions", total)

    def remedy_for_noise(self, margins: pd.Series, target: float = NOISY_MARGIN) -> str:
        """Say how many blocks or replicates would bring most of these relative `margins` down to `target`."""
        parameter = "replicates" if self.replicates > 1 else "repetitions"
        units = self.replicates if self.replicates > 1 else self.repetitions
        needed = [units_needed(margin, max(units, 2), target) for margin in margins]
        total = math.ceil(np.percentile(needed, _PERCENT_OF_CELLS_TO_MEND))
        return self.remedy(parameter, total)


def precision_warnings(
    summary: pd.DataFrame,
    size: RunSize,
    metric: str = "latency_ms",
    noun: str = "cells",
    noisy_margin: float = NOISY_MARGIN,
) -> list[str]:
    """Warn of the rows of a summary that have too few trials, or too wide an interval on `metric`."""
    warnings = []
    has_enough_trials = summary["trials"] >= FEWEST_REPETITIONS
    too_few = int((~has_enough_trials).sum())
    if too_few:
        warnings.append(
            f"{too_few} of {len(summary)} {noun} have fewer than {FEWEST_REPETITIONS} trials, too few for a "
            f"useful interval. To have enough, {size.remedy_for_few_trials(int(summary['trials'].min()))}."
        )
    if f"{metric}_ci_high" not in summary:
        return warnings
    margins = summary[f"{metric}_ci_high"] / summary[metric] - 1
    noisy = margins[has_enough_trials & (margins > noisy_margin)]
    if len(noisy):
        warnings.append(
            f"{len(noisy)} of {len(summary)} {noun} are noisy: the interval of `{metric}` reaches over "
            f"{noisy_margin:.0%} above the mean (at worst {noisy.max():.0%}). Stop other programs on the hosts, "
            f"or {size.remedy_for_noise(noisy, noisy_margin)}."
        )
    return warnings


def units_needed(margin: float, units: int, target: float = NOISY_MARGIN) -> int:
    """Count the trials or replicates that would bring a relative `margin` from `units` down to `target`."""
    log_spread = math.log1p(margin) * math.sqrt(units) / t_critical(units - 1)
    for count in range(units, _MOST_UNITS):
        if t_critical(count - 1) * log_spread / math.sqrt(count) <= math.log1p(target):
            return count
    return _MOST_UNITS
