"""How the findings compare two algorithms on one host, and when they call them different."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pqlab.exhibits.findings import Side, side_of
from pqlab.results.host_words import describe_machine, host_in_words
from pqlab.studies.primitives.analysis.computation import (
    Pair,
    Variant,
    typical_ratio,
)
from pqlab.studies.primitives.exhibits import words
from pqlab.studies.primitives.exhibits.selection import Row
from pqlab.studies.primitives.ordering import with_traits
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.text.implementations import CodeInUse

# A ratio counts as a difference only if its whole interval lies beyond this factor.
MARGIN = 1.1

Names = tuple[str, str]


class Outcome(enum.Enum):
    """What a ratio's whole interval shows."""

    MORE = enum.auto()
    LESS = enum.auto()
    ALIKE = enum.auto()
    UNDECIDED = enum.auto()


@dataclass(frozen=True)
class Comparison:
    """One algorithm's time or energy over another's."""

    first: str
    second: str
    ratio: Row


@dataclass(frozen=True)
class Host:
    """The host whose trials a finding rests on."""

    run: PrimitiveRun
    trials: pd.DataFrame
    """They have the columns of `PrimitiveRun.uses`, with `metric` in place of `time_us`."""
    metric: str = "time_us"

    @property
    def name(self) -> str:
        return str(self.trials["host"].iloc[0])

    @property
    def implementation(self) -> str:
        return self.run.implementations[0]

    @property
    def machine(self) -> str:
        return f"{host_in_words(self.name)} ({describe_machine(self.run.record.hosts[self.name])})"

    @property
    def place(self) -> str:
        """The words that limit a sentence to this host, if the run timed other machines too."""
        return f" on {host_in_words(self.name)}" if len(self.run.machines) > 1 else ""

    @property
    def scope(self) -> str:
        """The words that limit a sentence to this host and to portable code, as far as either is needed."""
        code = " with portable code" if self.implementation == "portable" else ""
        return self.place + code

    def post_quantum_code(self, implementation: str) -> dict[str, CodeInUse]:
        """Find the code that one implementation ran for each post-quantum algorithm, by the algorithm's name."""
        trials = with_traits(self.trials).query("family not in ('classical', 'hybrid')")
        trials = trials[trials["requested_implementation"] == implementation]
        architecture = self.run.record.hosts[self.name].architecture
        return {
            algorithm: CodeInUse(algorithm, code, self.name, architecture)
            for algorithm, code in zip(trials["algorithm"], trials["implementation"], strict=True)
        }

    def ratio(self, pairs: Sequence[Pair]) -> Row:
        return typical_ratio(self.trials, pairs, self.metric)

    def pair(self, names: Names) -> Pair:
        return Pair(Variant(names[0], self.implementation), Variant(names[1], self.implementation))

    def comparisons(self, candidates: Sequence[Names]) -> list[Comparison]:
        """Compare the pairs of algorithms that were measured together in at least one block."""
        measured = set(self.trials["algorithm"])
        found = []
        for names in candidates:
            if measured.issuperset(names):
                found.append(Comparison(*names, self.ratio([self.pair(names)])))
        return [comparison for comparison in found if comparison.ratio["blocks"]]

    def unlike_code_note(self, comparisons: Sequence[Comparison]) -> str:
        names = [each.first for each in comparisons] + [each.second for each in comparisons]
        own = self.trials[self.trials["requested_implementation"] == self.implementation]
        return words.unlike_code_note(self.run, own[own["algorithm"].isin(names)])


def of_first_host(run: PrimitiveRun, trials: pd.DataFrame) -> pd.DataFrame:
    first = next(name for name in run.timed_hosts if name in set(trials["host"]))
    return trials[trials["host"] == first]


def outcome_of(ratio: Row) -> Outcome:
    against_upper = side_of(ratio, "ratio", MARGIN)
    against_lower = side_of(ratio, "ratio", 1 / MARGIN)
    if against_upper is Side.ABOVE:
        return Outcome.MORE
    if against_lower is Side.BELOW:
        return Outcome.LESS
    if against_upper is Side.BELOW and against_lower is Side.ABOVE:
        return Outcome.ALIKE
    return Outcome.UNDECIDED
