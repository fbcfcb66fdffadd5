"""The primitives study's cells: which algorithms and operations each experiment measures."""

import re
from collections.abc import Collection

from pqlab import algorithms
from pqlab.algorithms import Algorithm
from pqlab.errors import PqlabError, unknown_name
from pqlab.store.format import Cell
from pqlab.studies.primitives.parameters import PrimitiveParameters
from pqlab.studies.primitives.schema import OPERATIONS, OPERATIONS_OF_KIND
from pqlab.studies.primitives.specifications import secret_key_bytes

MOST_BATCH_BYTES = 250_000_000

# The largest batch of any other scheme could take minutes.
_QUICK_IN_BATCHES = ("ML-KEM", "Kyber")
# A key or a signature of these takes from a tenth of a second to several seconds.
_SLOW = re.compile(r"Classic-McEliece-\d+|SLH-DSA-\w+-\d+s")


class PrimitiveGrid:
    """The algorithms and the cells that a study's parameters ask for.

    Args:
        parameters: The study's checked parameters.
        set_by_user: The names of the parameters that did not come from the profile.
        loads_named: Whether the `kems` and `signatures` that the user set join the profile's `load_algorithms`.
    """

    def __init__(
        self, parameters: PrimitiveParameters, set_by_user: Collection[str], loads_named: bool
    ) -> None:
        self._parameters = parameters
        self._set_by_user = set_by_user
        names = parameters.kems + parameters.signatures
        self.algorithms = {entry.name: entry for entry in algorithms.CATALOGUE if entry.name in names}

        quick_in_batches = [name for name in self.algorithms if name.startswith(_QUICK_IN_BATCHES)]
        self.load_algorithms = self._choose("load_algorithms", suitable=list(self.algorithms))
        if loads_named and "load_algorithms" not in set_by_user:
            loaded = {*self.load_algorithms, *self._named_by_user()}
            self.load_algorithms = [name for name in self.algorithms if name in loaded]
        self.batch_algorithms = self._choose("batch_algorithms", suitable=quick_in_batches)

    def cells(self) -> list[Cell]:
        """List the cells of each chosen experiment but `energy`, which has a pass of its own."""
        operations = self._parameters.load_operations
        by_experiment: dict[str, list[Cell]] = {
            "timing": [{"experiment": "timing", "algorithm": name} for name in self.algorithms],
            "threads": self._loop_cells("threads", self.load_algorithms, operations),
            "batches": self._loop_cells("batches", self.batch_algorithms, operations),
            "cross_check": [{"experiment": "cross_check"}] if self.algorithms else [],
            "counters": [{"experiment": "counters", "algorithm": name} for name in self.load_algorithms],
        }
        cells = []
        for experiment in self._parameters.experiments:
            cells += by_experiment.get(experiment, [])
        return cells

    def energy_cells(self) -> list[Cell]:
        """List the cells of the experiment `energy`, if it is chosen."""
        if "energy" not in self._parameters.experiments:
            return []
        return self._loop_cells("energy", self.load_algorithms, OPERATIONS)

    def control_cells(self) -> list[Cell]:
        """List the `timing` cell of the first algorithm in the catalogue's order. By default that is P-256."""
        timing_cells = [cell for cell in self.cells() if cell["experiment"] == "timing"]
        return timing_cells[:1] if len(timing_cells) > 1 else []

    def checked_in_every_block(self) -> list[str]:
        """List the algorithms whose cross-check is repeated. The others are checked in a run's first block only."""
        return [
            name
            for name, algorithm in self.algorithms.items()
            if algorithm.family not in ("classical", "hybrid") and not _SLOW.fullmatch(name)
        ]

    def refuse_oversized_batches(self) -> None:
        """Refuse a batch whose keys and results might not fit in a small host's memory."""
        size = max(self._parameters.batch_sizes)
        for cell in self.cells():
            if cell["experiment"] != "batches":
                continue
            algorithm = self.algorithms[cell["algorithm"]]
            held_bytes = size * _bytes_per_call(algorithm, cell["looped"])
            if held_bytes > MOST_BATCH_BYTES:
                raise PqlabError(
                    f"a batch of {size:,} for {algorithm.name} would hold about {held_bytes // 10**6:,} MB of "
                    f"keys and results; the limit is {MOST_BATCH_BYTES // 10**6} MB. Lower `batch_sizes`."
                )

    def _loop_cells(self, experiment: str, names: list[str], operations: Collection[str]) -> list[Cell]:
        """List a cell for each algorithm in `names` and each of its `operations` that can run in a loop."""
        cells = []
        for name in names:
            algorithm = self.algorithms[name]
            for operation in OPERATIONS_OF_KIND[algorithm.kind]:
                if operation in operations and _can_loop(experiment, algorithm, operation):
                    cells.append({"experiment": experiment, "algorithm": name, "looped": operation})
        return cells

    def _choose(self, parameter: str, suitable: list[str]) -> list[str]:
        """Choose an experiment's algorithms. Prefer the user's list, then the profile's, then the first suitable."""
        listed: list[str] = getattr(self._parameters, parameter)
        words = [name.casefold() for name in listed]
        if words == ["all"]:
            return list(self.algorithms)
        if words == ["none"]:
            return []
        if parameter in self._set_by_user:
            named = {self._find(parameter, name) for name in listed}
            return [name for name in self.algorithms if name in named]
        from_profile = [name for name in self.algorithms if name in listed]
        return from_profile or suitable[:1]

    def _named_by_user(self) -> list[str]:
        names = []
        if "kems" in self._set_by_user:
            names += self._parameters.kems
        if "signatures" in self._set_by_user:
            names += self._parameters.signatures
        return names

    def _find(self, parameter: str, typed: str) -> str:
        """Find the catalogue's name of an algorithm that is being measured."""
        for kind in OPERATIONS_OF_KIND:
            algorithm = algorithms.lookup(typed, kind)
            if algorithm and algorithm.name in self.algorithms:
                return algorithm.name
        problem = unknown_name("algorithm", typed, self.algorithms)
        raise PqlabError(f"{parameter}: {problem} It must also be among `kems` or `signatures`.")


def _bytes_per_call(algorithm: Algorithm, operation: str) -> int:
    """Bound what a batch holds for each of its calls. Signing and verifying share one key."""
    if operation in ("sign", "verify"):
        return algorithm.output_bytes
    # Of the secret keys that are not listed, none is much over twice as long as its public key.
    secret_bytes = secret_key_bytes(algorithm.name) or 2 * algorithm.public_key_bytes
    return algorithm.public_key_bytes + secret_bytes + algorithm.output_bytes


def _can_loop(experiment: str, algorithm: Algorithm, operation: str) -> bool:
    """Whether an experiment can repeat an operation in a loop.

    One key agreement uses up a curve's key. So only a batch, which makes its keys first, can repeat decapsulation.
    """
    has_a_curve = algorithm.family in ("classical", "hybrid") and not algorithm.name.startswith("RSA")
    uses_up_its_key = operation == "decaps" and has_a_curve
    return experiment == "batches" or not uses_up_its_key
