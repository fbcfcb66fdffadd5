"""`Study`: a grid of cells, and a way to measure one. The campaign does everything else."""

import inspect
import itertools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar, cast

from pqlab import discovery
from pqlab.algorithms import Implementation
from pqlab.errors import PqlabError, choose
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial, Purpose
from pqlab.store.manifest import StudyDescription
from pqlab.store.schemas import Schemas, to_words
from pqlab.study import yielded_rows
from pqlab.study.fingerprint import code_sha256
from pqlab.study.implementations import ImplementationParameters, crossed, implementations_in
from pqlab.study.parameters import StudyParameters
from pqlab.study.recording import measure_idle
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import DEFAULT_TESTBED, Testbed

PROFILES = ("quick", "full")
MOST_TRIALS = 100_000
SHORTEST_WITH_SENSOR_S = 2.0
"""A shorter trial would have too few power readings."""

_DEFAULT_REPETITIONS = {"quick": 3, "full": 5}
_DEFAULT_REPLICATES = {"quick": 1, "full": 5}
_CELLS_PER_BASELINE = 20
_MOST_COMBINATIONS = 1_000_000  # More than `MOST_TRIALS`, since a study's own `cells` may leave most out.
_SHORTEST_BASELINE_S = 0.3
_SETTLE_WITH_SENSOR_S = 0.5

P = TypeVar("P", bound=StudyParameters)


class Study(ABC, Generic[P]):
    """A measurement: its parameters, its cells, and how to measure one cell.

    A subclass must define `measure`. It is named after its file, and declares its parameters in a nested class
    `Parameters(Study.Parameters)`. Their checked values are in `self.parameters`.

    Args:
        profile: `quick` or `full`, which chooses the entry of `profiles`.
        settings: The parameters that the user set. They outrank the profile's.
    """

    name: ClassVar[str]
    title: ClassVar[str] = ""
    """The heading of the study's section in the paper. By default it is the name."""
    Parameters: ClassVar[type[StudyParameters]] = StudyParameters
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """For `quick` and for `full`, parameters that differ from their defaults."""
    drives_agents: ClassVar[bool] = False
    """Whether `measure` runs the agents' jobs itself and returns a `Measurement`, as the built-in studies do."""
    schemas: ClassVar[Schemas] = yielded_rows.TABLES
    """The columns of the study's raw tables."""
    caveat: ClassVar[str] = "The study's own code gave the numbers, and pqlab did not check them."
    """A sentence for the default captions, on what pqlab did not check."""

    compared_columns: ClassVar[Sequence[str]] = ()
    """The columns whose values are compared with each other, such as the algorithms. Cells that agree in all
    other columns are measured one after another, so that the machine has little time to change between them."""
    implementation_column: ClassVar[str] = "implementation"
    """For a study with `ImplementationParameters`. If both implementations are asked for, the campaign measures
    each cell with each, and adds this key to it. The run's tables then have a column of this name."""

    built_in_testbed: ClassVar[str] = DEFAULT_TESTBED
    """Where it runs if the user names no testbed."""
    needs_path: ClassVar[bool] = True
    """False if it measures each host alone."""
    proves_5g_path: ClassVar[bool] = False
    """Whether each trial checks that its traffic crossed the UPF. Only then may a run be labelled 5G."""
    runs_by_default: ClassVar[bool] = True
    """False if `pqlab paper` measures it only when it is named, whatever the testbed."""
    runs_by_default_on_own_testbed: ClassVar[bool] = True
    """Whether `pqlab paper` measures it on the user's own hosts when no study is named."""
    runs_by_default_on_5g: ClassVar[bool] = False
    """The same, for the built-in 5G testbeds."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = discovery.study_of(cls) or cls.__name__

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        """Check everything that can be checked without a host."""
        self.profile = choose("profile", profile, PROFILES)
        self.chosen = self.Parameters.check_keys(settings)
        """The parameters that the user set, as typed."""
        self.parameters = self._checked_parameters()
        """Every parameter, checked. `adapt` may still change those that depend on the hosts."""
        self.requested = self.parameters.model_dump(mode="json")
        """Every parameter before `adapt`, as JSON. It tells whether a command is the one that began a run."""
        self.code_sha256 = code_sha256(type(self))
        cell_count = self.cell_count() * len(implementations_in(self.parameters))
        trials = cell_count * self.parameters.repetitions * self.parameters.replicates
        if trials > MOST_TRIALS:
            raise PqlabError(f"this grid has {trials:,} trials; the limit is {MOST_TRIALS:,}. Split it up.")

    def implementation_of(self, cell: Cell) -> Implementation:
        """Say which code the agents run in a trial of `cell`."""
        implementations = implementations_in(self.parameters)
        if len(implementations) == 1:
            return implementations[0]
        implementation: Implementation = cell[self.implementation_column]
        return implementation

    def with_implementations(self, cells: Iterable[Cell]) -> list[Cell]:
        """List `cells` as the campaign measures them: once for each implementation, if there are several."""
        return crossed(cells, self.implementation_column, implementations_in(self.parameters))

    @property
    def starts_all_its_programs(self) -> bool:
        """Whether pqlab starts every program that works in a trial. Only then is other CPU time a disturbance."""
        return False

    @property
    def users_server_address(self) -> str | None:
        """The address of the user's own server, if the clients dial that in place of the testbed's."""
        return None

    @abstractmethod
    def measure(self, lab: Lab, trial: PlannedTrial) -> Iterable[Mapping[str, Any]] | Measurement:
        """Measure `trial.cell` once, and yield a dict of numbers for each attempt.

        Put each number's unit in its key, as in `latency_ms`. An attempt that failed has an `outcome` other
        than "ok", and may explain itself in `detail`. pqlab records every host's power while this runs.

        A built-in study sets `drives_agents` and `schemas`, and returns a `Measurement` instead.
        """

    def cells(self) -> list[Cell]:
        """List one block of trials: every point of the grid, and the idle baselines that go with them."""
        names = self.Parameters.grid_names()
        grids = [getattr(self.parameters, name) for name in names]
        if math.prod(map(len, grids)) > _MOST_COMBINATIONS:
            raise PqlabError(
                f"these grids have more than {_MOST_COMBINATIONS:,} combinations. Split them up."
            )
        combinations = itertools.product(*grids)
        return with_baselines([dict(zip(names, values, strict=True)) for values in combinations])

    def control_cells(self) -> list[Cell]:
        """List the baseline's cells, which each block then measures twice. The two trials' ratio is the noise floor."""
        return []

    def energy_cells(self) -> list[Cell]:
        """List the cells that get a long window in the energy pass. There, `trial.purpose` is "energy"."""
        return []

    def cell_count(self) -> int:
        """Count the cells without listing them, so that an oversized grid fails quickly."""
        if type(self).cells is not Study.cells:
            count = sum(1 for _ in itertools.islice(self.cells(), MOST_TRIALS + 1))  # It may have no end.
            if count > MOST_TRIALS:
                raise PqlabError(f"this grid has too many trials; the limit is {MOST_TRIALS:,}. Split it up.")
            return count
        return math.prod(len(getattr(self.parameters, name)) for name in self.Parameters.grid_names())

    def algorithms(self) -> list[str]:
        """List the algorithms that every host's agent must have."""
        return []

    def why_unavailable(self, testbed: Testbed) -> str:
        """Say why the study cannot run on a testbed, and the remedy. Empty if it can. No host is contacted."""
        if testbed.spec.is_only_a_core:  # No other path would help.
            return testbed.why_unavailable()
        crosses_5g = self.needs_path and self.placed_on(testbed).spec.path == "5g"
        if crosses_5g and not self.proves_5g_path:
            return (
                f"pqlab cannot prove that the traffic of the {self.name} study crosses the 5G user plane. "
                "Add `--path lan`, or choose a testbed without `path: 5g`."
            )
        return testbed.why_unavailable()

    def placed_on(self, testbed: Testbed) -> Testbed:
        """Return the testbed as this study uses it."""
        return testbed

    def adapt(self, lab: Lab) -> None:
        """Settle the parameters that the user left open and that depend on the hosts."""

    def describe(self, lab: Lab) -> Mapping[str, Any]:
        """Give further entries for the manifest, after `adapt`. A run does not resume if they have changed."""
        return {}

    def rehearse(self, lab: Lab) -> None:
        """Try the measurement briefly, and raise `PqlabError` if the campaign could not succeed."""

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        """Estimate how many seconds one trial will take, for the progress bar."""
        return 1.0

    def expected_energy_s(self, lab: Lab, cell: Cell) -> float:
        """Estimate how many seconds one window of the energy pass will take, for the progress bar."""
        return self.expected_s(lab, cell)

    def expected_rows(self, lab: Lab, cell: Cell, purpose: Purpose) -> Mapping[str, float]:
        """Estimate the rows that one trial adds to each table of `schemas`, in a study that `drives_agents`."""
        return {}

    def measure_baseline(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        """Measure the hosts while they do nothing, which gives their idle power."""
        return measure_idle(lab, self.baseline_s(lab), settle_s(lab))

    def baseline_s(self, lab: Lab) -> float:
        """Say how many seconds an idle baseline lasts."""
        return SHORTEST_WITH_SENSOR_S if lab.has_sensor else _SHORTEST_BASELINE_S

    def close(self) -> None:
        """End what the study started on the hosts. It is called however the campaign ends."""

    def _checked_parameters(self) -> P:
        of_profile = self._profile_settings()
        parameters = cast(P, self.Parameters.check(of_profile | self.chosen, ""))
        implied = self._implied_settings(parameters)
        if not implied:
            return parameters
        return cast(P, self.Parameters.check({**of_profile, **implied, **self.chosen}, ""))

    def _implied_settings(self, parameters: P) -> Mapping[str, Any]:
        """Give the defaults that take the place of the profile's because of something that the user set."""
        return {}

    def _profile_settings(self) -> dict[str, Any]:
        fields = self.Parameters.model_fields
        settings = {}
        if fields["repetitions"].is_required():
            settings["repetitions"] = _DEFAULT_REPETITIONS[self.profile]
        if fields["replicates"].is_required():
            settings["replicates"] = _DEFAULT_REPLICATES[self.profile]
        # pydantic leaves a default as it is, but a grid's must be checked and sorted like a typed one.
        for name in self.Parameters.grid_names():
            if not fields[name].is_required():
                settings[name] = fields[name].get_default(call_default_factory=True)
        return settings | self.Parameters.check_keys(self.profiles.get(self.profile, {}))


def with_baselines(grid: Sequence[Cell]) -> list[Cell]:
    """Add an idle baseline for every 20 cells."""
    count = math.ceil(len(grid) / _CELLS_PER_BASELINE)
    return [*grid, *itertools.repeat(IDLE, count)]


def settle_s(lab: Lab) -> float:
    """How long the hosts rest before a baseline, so that a sensor no longer shows the trial before it."""
    return _SETTLE_WITH_SENSOR_S if lab.has_sensor else 0


def title_of(study: type[Study[Any]]) -> str:
    return study.title or study.name


def description_of(study: Study[Any]) -> StudyDescription:
    """Make the manifest's entry from which a run can be opened without its study's code."""
    cell_columns: dict[str, None] = {}
    for cell in [*study.cells(), *study.energy_cells()]:
        if cell != IDLE:
            cell_columns |= dict.fromkeys(cell)
    study_class = type(study)
    is_built_in = study.name in discovery.built_in_names()
    has_implementations = isinstance(study.parameters, ImplementationParameters)
    docstring = study_class.__doc__ or getattr(sys.modules.get(study_class.__module__), "__doc__", None)
    return StudyDescription(
        title=title_of(study_class),
        about=" ".join(inspect.cleandoc(docstring or "").split()),
        cell_columns=tuple(cell_columns),
        schemas={name: to_words(schema) for name, schema in study.schemas.items()},
        caveat="" if is_built_in else study.caveat,
        implementation_column=study.implementation_column if has_implementations else "",
    )
