"""What measured runs, imports and published sets have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import ClassVar

import pandas as pd

from pqlab import discovery, project_code
from pqlab.analysis import attempts, pairing
from pqlab.analysis.pairing import Labels
from pqlab.display import ShownAsTable
from pqlab.errors import PqlabError, choose
from pqlab.public_calls import public
from pqlab.results.comparison_rules import ComparisonRules
from pqlab.results.side_by_side import Rerun, Side, side_by_side
from pqlab.results.tables import TableDefinition
from pqlab.text.formatting import is_interval_end

TableMakers = dict[str, Callable[[], pd.DataFrame]]

_MAIN_TABLES = ("summary", "trials")
# A project may have had a table `noise_floor` or `environment` before pqlab did.
_REPLACEABLE_TABLES = (*_MAIN_TABLES, "noise_floor", "environment")


class Results(ShownAsTable):
    """A study's figures, as named tables that each say where their numbers came from."""

    name: str
    """The run's folder, or the published set's name."""
    study: str
    is_published: bool
    """Whether each cell is one printed figure, with no trials behind it."""

    described_as: ClassVar[str] = "a run or a published set"
    """This class in words, for the message of an exhibit that needs it."""
    tables_file: ClassVar[discovery.Part]
    """The file of a built-in study that holds the `@table` functions of this kind of results."""
    cell_columns: Sequence[str] = ()
    """The columns that tell the study's cells apart."""
    lead_metric: ClassVar[str] = "latency_ms"
    """The column of `trials` that is the study's main result. A study of the user's own may have none."""
    key_columns: ClassVar[Sequence[str]] = ()
    """Further columns that name a row in some table. Text output repeats them in each panel."""
    label_columns: ClassVar[Sequence[str]] = ()
    """Columns that describe the set-up. Text output prints one as a note if it is the same in every row."""
    if_empty: ClassVar[Mapping[str, str]] = {}
    """Why a table may have no rows, for the tables that no `@table` function makes."""
    comparison_rules: ClassVar[ComparisonRules] = ComparisonRules()
    chosen_baseline: Labels | None = None
    """The suite that the user chose to divide by, in place of the study's own baseline."""

    def __init__(self) -> None:
        self._made: dict[str, pd.DataFrame] = {}
        self._being_made: set[str] = set()

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return list(self._table_makers)

    @public
    def table(self, name: str = "summary") -> pd.DataFrame:
        """Get one of `tables`. The frame is the caller's to change."""
        name = choose("table", name, self.tables)
        if name in self._being_made:
            raise PqlabError(
                f"the table '{name}' asks for itself. To build on a default table, call `run.default_trials()` or "
                "`run.default_summary()`."
            )
        if name not in self._made:
            self._being_made.add(name)
            try:
                self._made[name] = self._completed(name, self._table_makers[name]())
            finally:
                self._being_made.remove(name)
        return self._made[name].copy(deep=False)

    def why_empty(self, name: str) -> str:
        """Say in a sentence why one of `tables` has no rows."""
        for definition in self._definitions():
            if definition.name != name:
                continue
            if definition.if_empty:
                return definition.if_empty
            if not definition.is_built_in:
                return f"Its function returned none ({definition.place})."
        return self.if_empty.get(name, "Nothing that it lists was recorded.")

    def trials(self) -> pd.DataFrame:
        """Get a row for each trial, with pqlab's names for the algorithms. A published cell is one row."""
        return self.table("trials")

    @abstractmethod
    def setup(self) -> dict[str, str]:
        """Describe the hosts, the path and the implementations in words."""

    @abstractmethod
    def provenance(self) -> str:
        """Say in a sentence, for captions, where these numbers came from."""

    def warnings(self) -> list[str]:
        """List what a reader of these numbers should know, each with its remedy."""
        return []

    def overview(self) -> pd.DataFrame:
        """Make the table that a notebook shows for this object."""
        rows = {"study": self.study, **self.setup(), "tables": ", ".join(self.tables)}
        kind = "published set" if self.is_published else "run"
        return pd.DataFrame([*rows.items(), *self._history_rows()], columns=[kind, self.name])

    def claim_rows(self) -> pd.DataFrame:
        """Get the rows that claims are judged on: one for each trial, with its `source` and `repetition`."""
        return self.trials()

    def comparable(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Give a table of trials the columns that comparing needs, which a study's own table may lack."""
        return trials

    def headline(self) -> pd.DataFrame:
        """Get the part of the summary that fits a terminal."""
        return self.table("summary")

    def ratios_to(self, other: "Results") -> pd.DataFrame:
        """Divide these figures by those of other results of the same study, for `pqlab.compare`."""
        # A paper's table may be opened by a class that knows less of the study than a run's does.
        describer = max(self, other, key=_knowledge_of_study)
        own_trials = self.comparable(self.trials())
        other_trials = other.comparable(other.trials())
        metrics = describer.compared_metrics(describer.trials())
        return side_by_side(
            describer._as_side(own_trials, self),
            describer._as_side(other_trials, other),
            [metric for metric in metrics if metric in own_trials and metric in other_trials],
            describer.comparison_rules,
            self._as_rerun(other),
        )

    def compared_metrics(self, trials: pd.DataFrame) -> list[str]:
        """List the metrics of `trials` that `compare` divides, with the lead metric first."""
        metrics = [metric for metric in self.comparison_rules.metrics if metric in trials]
        if not self.comparison_rules.metrics:
            measured = attempts.metrics_of(trials, self.cell_columns)
            metrics = [metric for metric in measured if _is_main_metric(str(metric))]
        return sorted(metrics, key=lambda metric: metric != self.lead_metric)

    def labelled(self, table: pd.DataFrame, *labels: str) -> pd.DataFrame:
        """Copy label columns from the trials, so that `table` says where it came from even as a bare file."""
        first_trial = self.trials().iloc[0]
        if "path" in labels:  # A 5G path means little without the kind of its RAN.
            labels = (*labels, "ran")
        return table.assign(**{label: first_trial[label] for label in labels if label in first_trial})

    def forget_tables(self) -> None:
        """Drop everything that was computed and kept, so that a copy of this object computes its own."""
        self._made = {}
        self._being_made = set()
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def _history_rows(self) -> list[tuple[str, str]]:
        """The last rows of `overview`: the pqlab that made a stored run, and its notes."""
        return []

    def _as_side(self, trials: pd.DataFrame, results: "Results") -> Side:
        """Split the `trials` of `results` into this study's cells."""
        rules = self.comparison_rules
        columns = [
            name for name in dict.fromkeys([*self.cell_columns, *rules.origin_columns]) if name in trials
        ]
        if results.is_published and not columns and len(trials) > 1:
            raise PqlabError(
                f"nothing says which columns of {results.name} tell its cells apart. Give its table the study's "
                "column names, and compare it with a run."
            )
        return Side(
            pairing.split_into_cells(trials, columns, sort=not rules.is_in_order), results.is_published
        )

    def _as_rerun(self, other: "Results") -> Rerun | None:
        """How to judge the later of the two against the earlier. `None` unless both are measured runs."""
        return None

    def _completed(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Add the columns that this kind of results gives a table, whichever function made it."""
        return table

    def _standard_tables(self) -> TableMakers:
        """The tables that this kind of results has in any study. A study may replace the main ones."""
        return {}

    @cached_property
    def _table_makers(self) -> TableMakers:
        standard = self._standard_tables()
        own: TableMakers = {}
        for definition in self._definitions():
            refuse_standard_name(definition, standard)
            with project_code.errors_located():
                if definition.when is None or definition.when(self):
                    own[definition.name] = partial(self._make, definition)
        makers = standard | own
        names = dict.fromkeys([*_MAIN_TABLES, *own, *standard])
        return {name: makers[name] for name in names if name in makers}

    def _definitions(self) -> list[TableDefinition]:
        definitions = discovery.find_definitions(self.study, self.tables_file, TableDefinition, "table")
        if self.tables_file == "tables":
            return definitions
        # A project's tables are written for measured runs, whose raw rows no import or paper has.
        return [definition for definition in definitions if definition.is_built_in]

    def _make(self, definition: TableDefinition) -> pd.DataFrame:
        with project_code.errors_located():
            made = definition.function(self)
        if not isinstance(made, pd.DataFrame):
            raise project_code.ProjectCodeError(
                f"{definition.place}: a table is a DataFrame, but this returned {type(made).__name__}. "
                "Return a DataFrame; `.reset_index()` makes one from a Series."
            )
        # Files and text leave the index out, and with it the keys of a `groupby`.
        has_named_index = any(name is not None for name in made.index.names)
        return made.reset_index() if has_named_index else made


def _knowledge_of_study(results: Results) -> tuple[bool, bool]:
    """Rank results: first those whose class names the metrics to compare, and then those that are not published."""
    return bool(results.comparison_rules.metrics), not results.is_published


def _is_main_metric(column: str) -> bool:
    return not attempts.is_detail(column) and not is_interval_end(column)


def refuse_standard_name(definition: TableDefinition, standard_names: Iterable[str]) -> None:
    """Refuse a table that would hide a standard one. Only a few, such as `summary`, may be replaced."""
    if definition.name.casefold() in standard_names and definition.name not in _REPLACEABLE_TABLES:
        raise discovery.name_taken(definition, "table", "pqlab")


def design_headline(cells: pd.DataFrame) -> list[str]:
    """List the columns of a summary that every headline shows: the intervals' scope, and any disturbance."""
    columns = ["interval_scope"] if "interval_scope" in cells else []
    if "disturbed_trials" in cells and cells["disturbed_trials"].sum() > 0:
        columns.append("disturbed_trials")
    return columns


def with_intervals(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Keep `columns` and the ends of their intervals, in the table's own order."""
    wanted = set(columns)
    wanted |= {f"{column}_ci_low" for column in columns}
    wanted |= {f"{column}_ci_high" for column in columns}
    return table[[column for column in table if column in wanted]]
