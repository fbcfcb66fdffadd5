"""A run that pqlab measured: its manifest, its raw rows, its hosts' power, and the default tables."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from pqlab import discovery
from pqlab.analysis import attempts, energy, energy_pass, estimates, power, precision, summary
from pqlab.analysis.needs import Departure
from pqlab.errors import NoTrialYetError, PqlabError, choose
from pqlab.results import (
    baselines,
    default_tables,
    environment,
    extent,
    host_words,
    integrity,
    raw_tables,
    stored_tables,
    with_and_without,
)
from pqlab.results.base import Results, TableMakers, design_headline, refuse_standard_name
from pqlab.results.five_g_path import FiveGPath
from pqlab.results.found_run import FoundRun
from pqlab.results.history import history_rows
from pqlab.results.meter_windows import clock_warnings
from pqlab.results.noise_floor import NoiseFloor
from pqlab.results.run_view import RunView
from pqlab.results.side_by_side import Rerun
from pqlab.results.tables import TableDefinition
from pqlab.store.reader import StoredRun
from pqlab.store.schemas import Schemas
from pqlab.store.traces import Traces, read_traces
from pqlab.text.formatting import as_typed
from pqlab.user_files import printable_name

INTERVAL_KINDS = ("t", "bootstrap")

_SAMPLED_TABLES = ("samples", "rails")
_DERIVED_TABLES = ("hosts", "power", "disturbance", "with_and_without", "aborted")


class Run(RunView):
    """A run that pqlab measured. `pqlab.load` and `pqlab.run` return one.

    `table(name)` gives each of its `tables` as a DataFrame. `folder` is where it is stored, and `manifest` is
    its `manifest.json` as a dict.

    A study needs a subclass only to change `warnings`, `headline`, `setup`, `provenance` or `ratios_to`.

    Args:
        folder: The run's folder.
        intervals: `t`, or `bootstrap` for the bootstrap in cells that have enough trials.
        calibrate: Whether to convert a Pi 5's PMIC readings to board power. `None` follows the testbed file.
        traces: Whether to use the meter logs that were imported into the run.
    """

    is_published = False
    described_as = "a measured run"
    tables_file = "tables"
    if_empty = {
        "samples": "No trial sampled the hosts' sensors.",
        "rails": "It needs a power sensor, and no host had one.",
        "power": "No host has power from a sensor, a meter's log or a model.",
        "disturbance": "The release that measured this run did not record what else used the hosts.",
        "noise_floor": "It needs control trials, which measure the baseline twice in a block, and there are none.",
        "with_and_without": "No block was found disturbed, so there is nothing to leave out.",
        "aborted": "Every trial that was started also finished.",
    }

    schemas: ClassVar[Schemas] = {}
    """The study's raw tables. Older runs do not record them, and may lack columns that were added since."""
    raw_tables: ClassVar[Sequence[str] | None] = None
    """The raw tables that `table` offers. By default it offers all."""
    samples_power: ClassVar[bool] = True
    """Whether the trials sample the hosts' sensors, and so have the tables `hosts` and `power`."""
    offers_bootstrap: ClassVar[bool] = True
    """Whether the study's tables use `interval`."""

    def __init__(
        self, folder: Path, intervals: str = "t", calibrate: bool | None = None, traces: bool = True
    ) -> None:
        stored = StoredRun(folder, self.schemas)
        integrity.require_usable_manifest(stored)
        super().__init__(stored)
        self.manifest = self.stored.manifest.content
        self.folder = folder
        self.name = printable_name(folder.resolve())
        self.study = self.record.study
        self.cell_columns = self.cell_columns or self.record.description.cell_columns
        self.server = self.record.server
        self.clients = self.record.hosts_in_role("client")
        self.five_g = FiveGPath.of(self.record)
        self.intervals = choose("kind of interval", intervals, INTERVAL_KINDS)
        self.opened_with: dict[str, Any] = {"intervals": intervals, "calibrate": calibrate, "traces": traces}

        self.traces = read_traces(self.stored) if traces else Traces()
        self.damaged = self.stored.damaged + self.traces.left_out.damaged
        how_to_lengthen = power.how_to_lengthen(self.record.parameters)
        self.power_sources: dict[str, power.PowerSource] = {}
        for name, host in self.record.hosts.items():
            logs = [trace.readings for trace in self.traces.of_host(name)]
            source = power.choose_source(host, logs, calibrate)
            self.power_sources[name] = replace(source, how_to_lengthen=how_to_lengthen)

    @classmethod
    def main_run(cls, newest: FoundRun, oldest_first: Sequence[FoundRun]) -> FoundRun:
        """Choose which of the study's runs in a folder the paper and the claims use."""
        return newest

    @classmethod
    def check_table_names(cls, study: str, schemas: Schemas) -> None:
        """Refuse, before there is a run, a table whose name is taken. `schemas` are the study's raw tables."""
        raw_tables = [*schemas, *_SAMPLED_TABLES] if cls.raw_tables is None else cls.raw_tables
        for definition in discovery.find_definitions(study, "tables", TableDefinition, "table"):
            refuse_standard_name(definition, [*raw_tables, *_DERIVED_TABLES])

    def setup(self) -> dict[str, str]:
        settings = []
        for name, value in self.record.parameters.items():
            if name not in (*self.cell_columns, "repetitions", "replicates") and value is not None:
                settings.append(f"{name} = {as_typed(value)}")
        powers = [
            f"{name}: {host_words.describe_power(source)}" for name, source in self.power_sources.items()
        ]
        return {
            "server": host_words.describe_role(self.record, "server"),
            "client": host_words.describe_role(self.record, "client"),
            **host_words.path_rows(self.record),
            "power": "; ".join(powers),
            "parameters": ", ".join(settings),
            "repetitions": str(self.record.parameters["repetitions"]),
            **self.progress(),
        }

    def provenance(self) -> str:
        place = host_words.describe_place(self.record)
        return self.with_omission(f"Measured over {place}. {self.record.description.caveat}".strip())

    def warnings(self) -> list[str]:
        trials = self.trials()
        cells = self.table("summary")
        # A study that replaces these tables may have none of the default columns.
        warnings = self.disturbance_warnings() + self.noise_floor.warnings()
        if "trials" in cells:
            warnings += precision.precision_warnings(cells, self.size, self.lead_column)
        if "completed" in trials:
            warnings += summary.failure_warnings(trials)
        if "energy_note" in trials:
            warnings += energy.throttling_warnings(trials)
            warnings += energy.missing_energy_warnings(trials)
        return warnings + self.interval_warnings()

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        empty_notes = [name for name in cells if str(name).endswith("_note") and (cells[name] == "").all()]
        details = [name for name in cells if attempts.is_detail(str(name))]
        if "disturbed_trials" in cells and "disturbed_trials" not in design_headline(cells):
            details.append("disturbed_trials")
        return cells.drop(columns=[*empty_notes, *details])

    def claim_rows(self) -> pd.DataFrame:
        trials = self.trials()
        if "repetition" not in trials:
            raise PqlabError(
                f"the {self.study} study's `trials` table lacks the column `repetition`, which a claim's interval "
                "needs. Keep it, for example by grouping by it too."
            )
        # A study's own table may lack the labels.
        return trials.assign(**{name: label for name, label in self.labels().items() if name not in trials})

    def comparable(self, trials: pd.DataFrame) -> pd.DataFrame:
        trials = trials.assign(**{name: label for name, label in self.labels().items() if name not in trials})
        if "repetition" not in trials:
            return trials
        if "replicate" not in trials:
            replicate_of_block = {trial.repetition: trial.replicate for trial in self.stored.trials}
            trials["replicate"] = trials["repetition"].map(replicate_of_block)
        if "disturbed" not in trials and self.disturbance.is_recorded:
            trials["disturbed"] = trials["repetition"].isin(self.disturbance.blocks)
        return trials

    def labelled(self, table: pd.DataFrame, *labels: str) -> pd.DataFrame:
        if self._implementation == "portable":
            labels = (*labels, self.implementation_column)
        return super().labelled(table, *labels)

    def default_trials(self) -> pd.DataFrame:
        """Make the default table `trials`, for a study that replaces it with one that has more columns."""
        trials = list(self.usable_trials("attempts"))
        if not trials:
            raise self.no_trial_yet()
        rows = default_tables.trial_rows(trials, self.table("hosts"), self.record, self.cell_columns)
        return rows.assign(**self.labels())

    def default_summary(self) -> pd.DataFrame:
        """Make the default table `summary`: each numeric column of `trials`, with its mean and interval."""
        trials = self.trials()
        missing = [name for name in (*self.cell_columns, "attempted", "completed") if name not in trials]
        if missing:
            raise PqlabError(
                f"the {self.study} study's `trials` table lacks {', '.join(missing)}, which the default summary "
                "needs. Add them, or define a `summary` table too."
            )
        cells = attempts.summarise(trials, self.cell_columns, self.interval).assign(**self.labels())
        if "replicate" not in trials and self.replicate_count > 1:  # The study's own table names no block.
            cells = cells.assign(replicates=self.replicate_count, interval_scope=estimates.UNKNOWN_SCOPE)
        if "energy_note" in cells:
            cells = energy.mark_missing_energy(cells, attempts.ATTEMPT)
        return cells

    def integrity_warnings(self) -> list[str]:
        """List the damaged files and the meter logs whose clocks disagree, and say if the run is unfinished."""
        return (
            clock_warnings(self.stored, self.traces)
            + integrity.damage_warnings(self.stored, self.traces)
            + integrity.progress_warnings(self.stored)
        )

    # What follows is for the tables and the subclasses of the studies.

    @cached_property
    def noise_floor(self) -> NoiseFloor:
        """The baseline's ratio to itself, in the study's lead metric."""
        if not any(trial.purpose == "control" for trial in self.stored.all_trials):
            return NoiseFloor.absent(self.cell_columns)
        trials = self.comparable(self.trials())
        cell_columns = [column for column in self.cell_columns if column in trials]
        metrics = self.compared_metrics(trials)
        if not metrics or "repetition" not in trials:
            return NoiseFloor.absent(cell_columns)
        return NoiseFloor.of(self.comparable(self.control_trials()), trials, cell_columns, metrics[0])

    def departures_from_papers(self) -> dict[str, Departure]:
        """Find the papers whose workload this run did not have, so that it cannot replicate their claims."""
        return {}

    def own_components(self) -> list[str]:
        """Name the parts of pqlab that this run measured and that a claim may need as its `implementation`."""
        return []

    def tables_across_implementations(self) -> TableMakers:
        """Name the study's tables that set the two implementations against each other. Only a run of both has them."""
        return {}

    @property
    def lead_column(self) -> str:
        """The column of `summary` that has the mean of `lead_metric`, and its interval."""
        return self.lead_metric

    @property
    def pools_unequal_replicates(self) -> bool:
        """Whether this is a pool in which some replicates have more blocks than its manifest plans."""
        return extent.pools_unequal_replicates(self.stored, self.record)

    @property
    def size(self) -> precision.RunSize:
        """How many blocks and replicates the run has, and the command that adds more."""
        return extent.size_of(self.stored, self.record, self.replicate_count)

    @property
    def interval(self) -> summary.Interval:
        """The kind of interval that the run was loaded with."""
        return estimates.bootstrap_mean_of if self.intervals == "bootstrap" else estimates.mean_of

    def interval_warnings(self) -> list[str]:
        """Warn if the bootstrap was asked for and some cells have t intervals."""
        if self.intervals != "bootstrap":
            return []
        if not self.offers_bootstrap:
            return ["this study has t intervals only. Leave out `intervals`."]
        return default_tables.bootstrap_warnings(self.table("summary"), self.replicate_count)

    def simulated_from_seed(self) -> str:
        """Name what was drawn from the seed, such as "arrival times". The order of the trials does not count."""
        return ""

    def raw_rows(self, table: str) -> pd.DataFrame:
        """Join a raw table's rows from all trials, adding UTC times."""
        return raw_tables.raw_rows(self.stored, table)

    def progress(self) -> dict[str, str]:
        """Make the last rows of `setup`: how many trials there are, and when they began."""
        left_out = self._disturbed_blocks_in_words() if self.omits_disturbed else ""
        rows = extent.progress_rows(self.stored, self.record, self.replicate_count, left_out)
        if self.measured_implementations == ["best"]:
            return rows
        return {"implementation": self._implementation, **rows}

    def labels(self) -> dict[str, Any]:
        """Make the columns that say where the numbers of `trials` and `summary` came from."""
        return {"source": "measured", "path": self.record.path, **self.energy_labels()}

    def energy_labels(self) -> dict[str, str]:
        """Make the columns that give each side's source of energy, its method, and what it covers."""
        return host_words.energy_labels(self.record, self.power_sources)

    def no_trial_yet(self) -> PqlabError:
        """Make the error for a table that needs at least one trial."""
        return NoTrialYetError(f"{self.name} has no finished trial yet. Repeat its command to resume it.")

    def _history_rows(self) -> list[tuple[str, str]]:
        return history_rows(self.stored)

    def _as_rerun(self, other: Results) -> Rerun | None:
        if not isinstance(other, Run):
            return None
        candidates = [self.chosen_baseline, other.chosen_baseline, *self.comparison_rules.baselines]
        candidates.append(baselines.of_controls(self.stored, self.cell_columns))
        baseline = baselines.first_in_both(candidates, self.trials(), other.trials())
        if "repetition" not in self.trials() or "repetition" not in other.trials():
            baseline = None
        return Rerun("a" if self.record.started_utc <= other.record.started_utc else "b", baseline)

    def _standard_tables(self) -> TableMakers:
        makers: TableMakers = {"summary": self.default_summary, "trials": self.default_trials}
        raw_tables = self.raw_tables
        if raw_tables is None:
            raw_tables = [*self.stored.study_schemas, *_SAMPLED_TABLES]
        for name in raw_tables:
            makers[name] = partial(self.raw_rows, name)
        if self.samples_power:
            makers["hosts"] = self._host_trials
            makers["power"] = partial(stored_tables.power_over_time, self.stored, self.power_sources)
        makers["disturbance"] = self.disturbance.table
        makers["noise_floor"] = lambda: self.noise_floor.table.assign(path=self.record.path)
        makers["with_and_without"] = self._with_and_without
        makers["aborted"] = partial(stored_tables.aborted_trials, self.stored)
        if self.record.pqlab_environments:  # A study's raw table of the same name comes first.
            makers.setdefault("environment", partial(environment.package_table, self.record))
        return makers

    def _completed(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Add the columns that every study's tables have: the replicate, the disturbance and the intervals' scope."""
        if "replicate" not in table:
            table = stored_tables.with_replicate(table, self.stored)
        if name in ("trials", "hosts") and "disturbed" not in table:
            table = self.disturbance.added_to(table)
        has_intervals = any(str(column).endswith("_ci_low") for column in table)
        if has_intervals and "interval_scope" not in table:
            table = table.assign(interval_scope=self._scope_of_table(name))
        if name in ("summary", "trials"):
            table = self.with_portable_label(table)
        return table

    def _scope_of_table(self, name: str) -> str:
        """A project's own table may have taken the trials of several replicates as independent."""
        is_own = any(table.name == name and not table.is_built_in for table in self._definitions())
        if is_own and self.replicate_count > 1:
            return estimates.UNKNOWN_SCOPE
        return estimates.scope(self.replicate_count)

    def _with_and_without(self) -> pd.DataFrame:
        """Set the lead metric of all blocks beside that of the undisturbed ones. Empty if none was disturbed."""
        whole = self._with_disturbed or self
        of_all = whole.table("summary")
        of_undisturbed = of_all.iloc[:0]
        if not self.disturbance.blocks:
            of_all = of_undisturbed
        elif not self.disturbance.covers_every_block:
            undisturbed = self if self.omits_disturbed else self.without_disturbed()
            with suppress(NoTrialYetError):  # The undisturbed blocks may hold no trial that `summary` uses.
                of_undisturbed = undisturbed.table("summary")
        return with_and_without.side_by_side(of_all, of_undisturbed, self.cell_columns, self.lead_column)

    def _host_trials(self) -> pd.DataFrame:
        if not self.stored.trials:
            raise self.no_trial_yet()
        rows = stored_tables.host_trials(self.stored, self.record.hosts, self.power_sources)
        if self.record.has_energy_pass:
            needs_no_power = ~energy_pass.is_energy_window(rows) & rows["mean_power_mw"].isna()
            rows.loc[needs_no_power, "power_note"] = energy_pass.ONLY_IN_THE_PASS
        return rows
