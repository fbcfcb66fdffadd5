"""A run that measured both the best and portable code. It keeps their numbers apart."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self, TypeVar, cast

import pandas as pd

from pqlab.algorithms import Implementation
from pqlab.errors import NoTrialYetError, say
from pqlab.results.base import Results, TableMakers
from pqlab.results.noise_floor import NoiseFloor
from pqlab.results.run import Run
from pqlab.store.format import IDLE

Given = TypeVar("Given")

# These describe the blocks or the controller, which both implementations share.
_SHARED_TABLES = ("disturbance", "aborted", "environment")
# Class attributes that a study's `Run` overrides. `__getattr__` would not find them, since `Run` has defaults.
_STUDY_TRAITS = (
    *("lead_metric", "key_columns", "label_columns", "comparison_rules", "if_empty"),
    *("schemas", "raw_tables", "samples_power", "offers_bootstrap"),
)
# The rows of a set-up that name code.
_ROWS_OF_CODE = ("TLS stack", "implementations", "libraries")


class MixedRun(Run):
    """A run with `implementation=[best,portable]`. `with_implementation` gives either part as a run of its own.

    Each table has the rows of both parts, and a column that tells them apart. A study's own code only ever sees one
    part, so no statistic can mix the two.

    Args:
        run: Either part.
    """

    def __init__(self, run: Run) -> None:
        # Take over the state of the open run, so that its folder is not read a second time.
        best = run.view_of("best")
        vars(self).update(vars(best))
        vars(self).update({name: getattr(best, name) for name in _STUDY_TRAITS})
        self.forget_tables()
        self._best = best
        self._has_said_that_it_uses_the_best = False
        self.record = best.measured_record
        self.stored = best.stored.restricted_to(best.trials_of_every_implementation())
        self.cell_columns = [*best.cell_columns, self.implementation_column]

    def __getattr__(self, name: str) -> Any:
        """Take what only the study's own class has, such as `sweep`, from the part with the best code."""
        if name.startswith("_") or not hasattr(self._best, name):
            raise AttributeError(f"the run has no attribute '{name}'")
        return getattr(self.best_part(), name)

    @property
    def implementations(self) -> list[Implementation]:
        return self.measured_implementations

    def with_implementation(self, name: str) -> Run:  # type: ignore[override]
        return self._parts[self._choose_measured(name)]

    def best_part(self) -> Run:
        """Get the part with the best code, for an analysis of one implementation. The first call says so."""
        if not self._has_said_that_it_uses_the_best:
            self._has_said_that_it_uses_the_best = True
            say(
                f"{self.name} measured the best and portable code, and this uses the best. For the other, use Python's "
                '`run.with_implementation("portable")`.'
            )
        return self._parts["best"]

    def without_disturbed(self) -> Self:
        return type(self)(self._parts["best"].without_disturbed())

    def setup(self) -> dict[str, str]:
        rows = self._parts["best"].setup()
        of_portable = self._parts["portable"].setup()
        for name in _ROWS_OF_CODE:
            if rows.get(name) != of_portable.get(name):
                rows[name] = f"best: {rows.get(name)}. Portable: {of_portable.get(name)}"
        return rows | {"implementation": "best and portable"}

    def provenance(self) -> str:
        best = self._parts["best"]
        both = "The run measured both the best code for each CPU and portable code."
        return best.provenance().replace(best.implementation_sentence(), both)

    def warnings(self) -> list[str]:
        """List each part's warnings. One that is not true of both names its implementation."""
        by_part = self._of_each_part(lambda part: part.warnings())
        warnings = []
        for implementation, of_part in by_part.items():
            for warning in of_part:
                if all(warning in of_other for of_other in by_part.values()):
                    warnings.append(warning)
                else:
                    warnings.append(f"with the {implementation} code, {warning}")
        return list(dict.fromkeys(warnings))

    def headline(self) -> pd.DataFrame:
        return self._joined(lambda part: part.headline())

    def claim_rows(self) -> pd.DataFrame:
        return self.best_part().claim_rows()

    def ratios_to(self, other: Results) -> pd.DataFrame:
        return self.best_part().ratios_to(best_of(other))

    def comparable(self, trials: pd.DataFrame) -> pd.DataFrame:
        return self._parts["best"].comparable(trials)

    def compared_metrics(self, trials: pd.DataFrame) -> list[str]:
        return self._parts["best"].compared_metrics(trials)

    def control_trials(self) -> pd.DataFrame:
        return self._joined(lambda part: part.control_trials())

    @cached_property
    def noise_floor(self) -> NoiseFloor:
        return NoiseFloor(self._joined(lambda part: part.noise_floor.table))

    @property
    def lead_column(self) -> str:
        return self._best.lead_column

    def labels(self) -> dict[str, Any]:
        return self._best.labels()

    def simulated_from_seed(self) -> str:
        return self._best.simulated_from_seed()

    @cached_property
    def _parts(self) -> dict[Implementation, Run]:
        parts = {}
        for implementation in self.implementations:
            parts[implementation] = self._best.view_of(implementation)
            parts[implementation].chosen_baseline = self.chosen_baseline
        return parts

    @cached_property
    def _table_makers(self) -> TableMakers:
        makers: TableMakers = {}
        for part in self._parts.values():
            makers |= {name: partial(self._table_of_both, name) for name in part.tables}
        return makers | self._parts["best"].tables_across_implementations()

    def _table_of_both(self, name: str) -> pd.DataFrame:
        if name in _SHARED_TABLES:
            return self._parts["best"].table(name)
        return self._joined(lambda part: part.table(name) if name in part.tables else pd.DataFrame())

    def _completed(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        return table  # Each part has completed its own.

    def _of_each_part(self, make: Callable[[Run], Given]) -> dict[Implementation, Given]:
        """Call `make` on each part. An unfinished run may have trials of only one."""
        made = {}
        for implementation, part in self._parts.items():
            with suppress(NoTrialYetError):
                made[implementation] = make(part)
        if not made:
            raise self.no_trial_yet()
        return made

    def _joined(self, make: Callable[[Run], pd.DataFrame]) -> pd.DataFrame:
        """Put the parts' rows one after the other, each under its implementation.

        Both parts have the idle baselines. Their rows are kept once, and name no implementation.
        """
        column = self.implementation_column
        idle_trials = [trial.number for trial in self.stored.trials if trial.cell == IDLE]
        frames: list[pd.DataFrame] = []
        for implementation, rows in self._of_each_part(make).items():
            labelled = rows.drop(columns=column, errors="ignore")
            labelled.insert(0, column, pd.Series(implementation, index=rows.index, dtype="str"))
            if "trial" in labelled:
                is_idle = labelled["trial"].isin(idle_trials)
                labelled[column] = labelled[column].mask(is_idle)
                is_second_part = bool(frames)
                if is_second_part:
                    labelled = labelled[~is_idle]
            frames.append(labelled)
        filled = [frame for frame in frames if len(frame)]
        if not filled:
            return frames[0].reset_index(drop=True)
        return pd.concat(filled, ignore_index=True)


def best_of(given: Given) -> Given:
    """Replace a run of both implementations by its part with the best code. Anything else is returned as it is."""
    return cast(Given, given.best_part()) if isinstance(given, MixedRun) else given


def whole_of(part: Run) -> Run:
    """Get the whole run that a part belongs to. A run of one implementation is returned as it is."""
    return MixedRun(part) if len(part.measured_implementations) > 1 else part
