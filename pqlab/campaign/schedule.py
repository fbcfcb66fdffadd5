"""Which blocks of trials a replicate still lacks, and the order of the trials within a block."""

import itertools
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pqlab.analysis.disturbance import signs_of_disturbance
from pqlab.errors import PqlabError
from pqlab.store.format import IDLE, Cell, PlannedTrial, Purpose, SavedTrial
from pqlab.store.manifest import Design

Pass = Literal["timing", "energy"]
"""A replicate measures its timing blocks first, and then its energy blocks."""

PASSES: tuple[Pass, ...] = ("timing", "energy")
_WINDOWS_BETWEEN_IDLE = 4


@dataclass(frozen=True)
class Slot:
    """A place in a block: a cell, and what it is measured for."""

    cell: Cell
    purpose: Purpose

    @property
    def key(self) -> tuple[Purpose, frozenset[tuple[str, object]]]:
        return self.purpose, frozenset(self.cell.items())

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True)
class BlockContents:
    """The cells of a study's blocks."""

    cells: Sequence[Cell]
    control_cells: Sequence[Cell] = ()
    energy_cells: Sequence[Cell] = ()
    compared_columns: Sequence[str] = ()

    def shuffled(self, kind: Pass, shuffler: random.Random) -> list[Slot]:
        """Put one block's trials in a random order, in which cells that are compared stay together."""
        if kind == "energy":
            windows = [Slot(cell, "energy") for cell in self.energy_cells]
            return _with_idle_between(self._shuffled_in_groups(windows, shuffler))
        slots = [Slot(cell, "timing") for cell in self.cells]
        slots += [Slot(cell, "control") for cell in self.control_cells]
        return self._shuffled_in_groups(slots, shuffler)

    def slots(self, kind: Pass) -> list[Slot]:
        """List one block's trials, in no particular order."""
        return self.shuffled(kind, random.Random(0))

    def _shuffled_in_groups(self, slots: list[Slot], shuffler: random.Random) -> list[Slot]:
        """Group the slots that differ only in `compared_columns`. Shuffle the groups, and then each group."""
        groups: dict[object, list[Slot]] = {}
        for place, slot in enumerate(slots):
            conditions = tuple(
                value for name, value in slot.cell.items() if name not in self.compared_columns
            )
            stands_alone = slot.cell == IDLE or not self.compared_columns
            groups.setdefault(place if stands_alone else conditions, []).append(slot)
        order = []
        for group in shuffler.sample(list(groups.values()), len(groups)):
            order += shuffler.sample(group, len(group))
        return order


@dataclass
class Block:
    """One trial of every cell. Its `number` is the `repetition` of its trials, and is unique in the run."""

    number: int
    replicate: int
    kind: Pass
    replaces: int | None = None
    """The disturbed block that this one was added for."""
    saved: list[SavedTrial] = field(default_factory=list)


class Schedule:
    """A run's blocks so far. What comes next follows from the saved trials alone, so resuming is no special case."""

    def __init__(self, design: Design, seed: int, saved: Iterable[SavedTrial]) -> None:
        self._design = design
        self._seed = seed
        self._blocks: dict[int, dict[int, Block]] = {}
        """By replicate, and then by number."""
        self._last_block_number = 0
        self._last_trial_number = 0
        self.replicates = range(1, design.replicates + 1)
        for trial in saved:
            self.note_saved(trial)

    def note_saved(self, trial: SavedTrial) -> None:
        kind: Pass = "energy" if trial.purpose == "energy" else "timing"
        new_block = Block(trial.repetition, trial.replicate, kind, trial.replaces)
        of_replicate = self._blocks.setdefault(trial.replicate, {})
        of_replicate.setdefault(trial.repetition, new_block).saved.append(trial)
        self._last_block_number = max(self._last_block_number, trial.repetition)
        self._last_trial_number = max(self._last_trial_number, trial.number)

    def next_blocks(self, replicate: int) -> list[Block]:
        """List the blocks to measure next: the rest of a pass, or one replacement. Empty if the replicate is done."""
        for kind in PASSES:
            blocks = self._unfinished(replicate, kind) + self._not_begun(replicate, kind)
            if blocks:
                return blocks
            disturbed = self._next_to_replace(replicate, kind)
            if disturbed:
                return [Block(self._last_block_number + 1, replicate, kind, replaces=disturbed.number)]
        return []

    def missing_trials(self, blocks: Sequence[Block], contents: BlockContents) -> list[PlannedTrial]:
        """List the trials that `blocks` lack, in the order in which they are to be measured."""
        numbers = itertools.count(self._last_trial_number + 1)
        trials = []
        for block in blocks:
            for slot in self._missing_slots(block, contents):
                trial = PlannedTrial(
                    number=next(numbers),
                    repetition=block.number,
                    cell=slot.cell,
                    replicate=block.replicate,
                    purpose=slot.purpose,
                    replaces=block.replaces,
                )
                trials.append(trial)
        return trials

    def require_same_sizes(self, contents: BlockContents) -> None:
        """Refuse cells that do not fill the run's blocks exactly. A smaller block would never be finished."""
        for kind in PASSES:
            size = len(contents.slots(kind))
            if size != self._block_size(kind):
                raise PqlabError(
                    f"the run's {kind} blocks have {self._block_size(kind)} trials, but the study now gives "
                    f"{size}. A study must give the same cells at every start. Measure into a new folder."
                )

    def count_missing(self, replicate: int, kind: Pass) -> int:
        """Count the trials that a pass still lacks. Replacements are not among them."""
        size = self._block_size(kind)
        begun = [block for block in self._unfinished(replicate, kind) if block.replaces is None]
        missing_from_begun = sum(size - len(block.saved) for block in begun)
        return missing_from_begun + size * len(self._not_begun(replicate, kind))

    def count_missing_slots(self, contents: BlockContents) -> Counter[Slot]:
        """Count how often each slot is still to be measured. Of the replacements, only a begun one is among them."""
        counts: Counter[Slot] = Counter()
        for kind in PASSES:
            whole_blocks = 0
            for replicate in self.replicates:
                whole_blocks += len(self._not_begun(replicate, kind))
                for block in self._unfinished(replicate, kind):
                    counts.update(self._missing_slots(block, contents))
            if whole_blocks:
                for slot in contents.slots(kind):
                    counts[slot] += whole_blocks
        return counts

    def count_unfinished_replicates(self) -> int:
        return sum(1 for replicate in self.replicates if self.next_blocks(replicate))

    def count_spare_replacements(self) -> int:
        """Count the blocks that the unfinished replicates may still add for disturbed ones."""
        spare = 0
        for replicate in self.replicates:
            if self.next_blocks(replicate):
                blocks = self._blocks.get(replicate, {}).values()
                spare += self._design.replacement_blocks - sum(block.replaces is not None for block in blocks)
        return spare

    def count_planned(self) -> int:
        """Count the trials that the finished run will have. Replacements are not among them."""
        count = 0
        for replicate in self.replicates:
            for kind in PASSES:
                count += self.count_missing(replicate, kind)
                count += sum(len(block.saved) for block in self._planned(replicate, kind))
        return count

    def signs_in(self, replicate: int, block_number: int) -> list[str]:
        """List the signs of disturbance in a block."""
        uses = [trial.outside_use for trial in self._blocks[replicate][block_number].saved]
        return signs_of_disturbance(uses, self._design.limits)

    def _missing_slots(self, block: Block, contents: BlockContents) -> list[Slot]:
        """List the slots that have no saved trial. They are counted, since a block may have several idle ones."""
        shuffler = random.Random(f"{self._seed} {block.number}")
        saved = Counter(Slot(trial.cell, trial.purpose).key for trial in block.saved)
        missing = []
        for slot in contents.shuffled(block.kind, shuffler):
            if saved[slot.key] > 0:
                saved[slot.key] -= 1
            else:
                missing.append(slot)
        return missing

    def _begun(self, replicate: int, kind: Pass) -> list[Block]:
        return [block for block in self._blocks.get(replicate, {}).values() if block.kind == kind]

    def _planned(self, replicate: int, kind: Pass) -> list[Block]:
        """List the blocks that were begun, without the replacements."""
        return [block for block in self._begun(replicate, kind) if block.replaces is None]

    def _unfinished(self, replicate: int, kind: Pass) -> list[Block]:
        return [block for block in self._begun(replicate, kind) if len(block.saved) < self._block_size(kind)]

    def _not_begun(self, replicate: int, kind: Pass) -> list[Block]:
        if self._block_size(kind) == 0:
            return []
        wanted = self._design.timing_blocks if kind == "timing" else self._design.energy_blocks
        count = wanted - len(self._planned(replicate, kind))
        first_number = self._last_block_number + 1
        return [Block(number, replicate, kind) for number in range(first_number, first_number + count)]

    def _next_to_replace(self, replicate: int, kind: Pass) -> Block | None:
        """Find the first disturbed block that has no replacement yet, if the replicate may still add one."""
        blocks = self._blocks.get(replicate, {}).values()
        replaced = {block.replaces for block in blocks if block.replaces is not None}
        if len(replaced) >= self._design.replacement_blocks:
            return None
        for block in self._begun(replicate, kind):
            if block.number not in replaced and self.signs_in(replicate, block.number):
                return block
        return None

    def _block_size(self, kind: Pass) -> int:
        return self._design.timing_block_trials if kind == "timing" else self._design.energy_block_trials


def _with_idle_between(windows: list[Slot]) -> list[Slot]:
    """Put an idle window first, after every fourth window, and last, so that idle ones surround all others."""
    if not windows:
        return []
    idle = Slot(IDLE, "energy")
    slots = [idle]
    for first in range(0, len(windows), _WINDOWS_BETWEEN_IDLE):
        slots += [*windows[first : first + _WINDOWS_BETWEEN_IDLE], idle]
    return slots
