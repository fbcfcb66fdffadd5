"""The parameters that every study has, and the types from which a study makes its own."""

import math
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from pqlab import algorithms
from pqlab.typed_input import TypedModel, as_list

LONGEST_S = 3600

_BLOCKS_PER_REPLACEMENT = 4
_FEWEST_ENERGY_BLOCKS = 3

Item = TypeVar("Item")


class _Varied:
    """Marks a parameter whose values each get cells of their own."""


def _refuse_booleans(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got {value}.")
    return value


def _distinct(values: list[Item]) -> list[Item]:
    if not values:
        raise ValueError("the list is empty. Give at least one value.")
    return list(dict.fromkeys(values))


def _plain_and_sorted(values: list[Any]) -> list[Any]:
    """Sorted, so that the order in which values are typed does not keep a run from resuming."""
    are_text = [isinstance(value, str) for value in values]
    are_numbers = [isinstance(value, int | float) for value in values]
    if not (all(are_text) or all(are_numbers)):
        raise ValueError("a grid's values become a column, so they must be all text or all numbers.")
    return sorted(_distinct(values))


def _in_catalogue_order(kind: algorithms.Kind) -> Callable[[Any], list[str]]:
    def canonical(typed: Any) -> list[str]:
        chosen = {algorithms.find(str(name), kind).name for name in as_list(typed)}
        return [name for name in algorithms.names(kind) if name in chosen]

    return canonical


Count = Annotated[int, BeforeValidator(_refuse_booleans)]
Amount = Annotated[float, BeforeValidator(_refuse_booleans), Field(ge=0)]
Seconds = Annotated[Amount, Field(le=LONGEST_S)]
Kems = Annotated[list[str], BeforeValidator(_in_catalogue_order("kem")), AfterValidator(_distinct)]
Signatures = Annotated[
    list[str], BeforeValidator(_in_catalogue_order("signature")), AfterValidator(_distinct)
]
Grid = Annotated[
    list[Item],
    BeforeValidator(as_list),
    AfterValidator(_plain_and_sorted),
    _Varied(),
]
"""A parameter with several values, such as `size: Grid[int] = [1, 10]`. The values are text, numbers or truth
values. By default a study's cells are all the combinations of its grids."""


class StudyParameters(TypedModel):
    """The parameters that every study has. A subclass adds its own as annotated attributes."""

    repetitions: Count = Field(ge=1, le=1000)
    """How many blocks a replicate has. A block is one trial of every cell."""
    replicates: Count = Field(ge=1, le=1000)
    """How often the whole measurement is started afresh, with new processes, connections and keys."""
    replacement_blocks: Annotated[Count, Field(ge=0, le=1000)] | None = None
    """The most blocks that a replicate adds for disturbed ones. By default it is a quarter of `repetitions`."""
    seed: Count = Field(default=1, ge=0, lt=2**63)
    """Fixes the order of the trials."""
    cooldown_s: Seconds = 0
    """A pause before each trial."""

    @property
    def most_replacement_blocks(self) -> int:
        if self.replacement_blocks is None:
            return self.repetitions // _BLOCKS_PER_REPLACEMENT
        return self.replacement_blocks

    @property
    def energy_blocks(self) -> int:
        """How many blocks a replicate's energy pass has. They are long, so the run gets just enough for an interval."""
        return min(math.ceil(_FEWEST_ENERGY_BLOCKS / self.replicates), self.repetitions)

    @classmethod
    def grid_names(cls) -> list[str]:
        """List the parameters that are declared as a `Grid`."""
        names = []
        for name, field in cls.model_fields.items():
            if any(isinstance(annotation, _Varied) for annotation in field.metadata):
                names.append(name)
        return names

    @classmethod
    def _key_noun(cls) -> str:
        return "parameter"
