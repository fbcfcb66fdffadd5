"""The phrases with which captions and paragraphs say how many trials and replicates lie behind an interval."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from pqlab.analysis.estimates import WITHIN_ONE_REPLICATE
from pqlab.results.base import Results
from pqlab.results.run import Run
from pqlab.text.formatting import counted

INTERVALS_OF_MEANS = "95% t intervals (on the log scale for positive quantities)"
INTERVALS_OF_SHARES = "Korn and Graubard's 95% intervals"

_BOOTSTRAP_INTERVALS = "95% bootstrap intervals (log-scale t intervals where trials or replicates are few)"
_INTERVAL = re.compile(r"\d \[\S+, \S+\]")
_END_OF_SENTENCE = re.compile(r"\.(?= |$)")


@dataclass(frozen=True)
class Basis:
    """How many replicates stand behind some intervals, and the fewest and the most trials behind one."""

    replicates: int | None
    """`None` for another tool's results, which have no replicates."""
    fewest: int
    most: int
    noun: str = "trial"

    @classmethod
    def of(cls, results: Results, trial_counts: Iterable[float], noun: str = "trial") -> "Basis":
        """Take the number of trials behind each interval. A cell without any has no interval, and is left out."""
        counts = [int(count) for count in trial_counts if pd.notna(count) and count > 0] or [0]
        replicates = results.replicate_count if isinstance(results, Run) else None
        return cls(replicates, min(counts), max(counts), noun)

    @property
    def trials(self) -> str:
        """Such as "3 trials" or "6 to 8 trials"."""
        most = counted(self.most, self.noun)
        return most if self.fewest == self.most else f"{self.fewest} to {most}"

    @property
    def scope(self) -> str:
        """Such as "within one replicate, over 3 trials"."""
        if self.replicates is None:
            return f"over {self.trials}"
        if self.replicates > 1:
            lacks_a_replicate = self.fewest < self.replicates
            replicates = f"up to {self.replicates}" if lacks_a_replicate else self.replicates
            return f"across {replicates} replicates, over {self.trials} a cell"
        return f"{WITHIN_ONE_REPLICATE}, over {self.trials}"

    def sentence(self, intervals: str) -> str:
        """End a caption's sentence that starts with `intervals`, such as "Bars are 95% t intervals"."""
        if self.most <= 1:
            return f"No cell has a second {self.noun}, so there are no intervals."
        return f"{intervals} {self.scope}."

    def added_to(self, paragraph: str) -> str:
        """Say what a paragraph's intervals hold for, in the last sentence that has one. It may have none."""
        intervals = list(_INTERVAL.finditer(paragraph))
        if not intervals:
            return paragraph
        end = _END_OF_SENTENCE.search(paragraph, intervals[-1].end())
        position = end.start() if end else len(paragraph)
        subject = "the interval holds" if len(intervals) == 1 else "the intervals hold"
        return f"{paragraph[:position]}; {subject} {self.scope}{paragraph[position:]}"

    def added_to_each(self, paragraphs: Mapping[str, str]) -> dict[str, str]:
        """Apply `added_to` to each of a text's paragraphs, since an author may quote any one alone."""
        return {name: self.added_to(text) for name, text in paragraphs.items()}


def method_of_means(results: Results) -> str:
    """Name the intervals of a summary's means, which depend on how the run was loaded."""
    if isinstance(results, Run) and results.offers_bootstrap and results.intervals == "bootstrap":
        return _BOOTSTRAP_INTERVALS
    return INTERVALS_OF_MEANS
