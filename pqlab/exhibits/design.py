"""How runs were divided into replicates and blocks, in words and as a table."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import pandas as pd

from pqlab.exhibits.table import Table
from pqlab.results.run import Run
from pqlab.text.formatting import MISSING, counted

_COLUMNS = (
    ("", "Run"),
    ("", "Replicates"),
    ("Blocks a replicate", "Timing"),
    ("Blocks a replicate", "Energy"),
    ("Blocks a replicate", "Spare"),
    ("", "Control trials"),
    ("Limit (% of CPU time)", "Steal"),
    ("Limit (% of CPU time)", "Other programs"),
    ("Blocks in all", "Disturbed"),
    ("Blocks in all", "Added"),
)
_CAPTION = (
    "The design of each run. Energy blocks are a pass of their own, with long windows. A run without them takes "
    "any energy from its timing blocks. A spare block is measured only if another was disturbed."
)


@dataclass(frozen=True)
class _DesignRow:
    """A row of `design_table`. A run from before format 3 has `None` for what it did not record."""

    run: str
    replicates: int
    timing_blocks: int
    energy_blocks: int
    spare_blocks: int
    control_trials: int
    steal_limit_percent: float | None
    other_cpu_limit_percent: float | None
    disturbed_blocks: int | None
    added_blocks: int


def describe_blocks(run: Run) -> str:
    """Give a run's plan as a phrase, such as "5 replicates of 9 blocks each"."""
    design = run.record.design
    blocks = counted(run.record.parameters["repetitions"], "block")
    if design and design.energy_block_trials:
        blocks = f"{counted(design.timing_blocks, 'timing block')} and {counted(design.energy_blocks, 'energy block')}"
    if run.pools_unequal_replicates:
        blocks = f"at least {blocks}"
    replicates = design.replicates if design else run.replicate_count
    if replicates <= 1:
        return f"one replicate of {blocks}"
    return f"{replicates} replicates of {blocks} each"


def design_table(runs: Mapping[str, Run]) -> Table:
    """Tabulate each run's replicates, blocks, control trials and disturbance. `runs` are keyed by a label."""
    designs = [asdict(_design_row(label, run)) for label, run in runs.items()]
    rows = [[_cell(value) for value in design.values()] for design in designs]
    caption = _CAPTION
    if not all(run.disturbance.is_recorded for run in runs.values()):
        caption += " A dash means that the run did not record whether it was disturbed."
    if any(run.pools_unequal_replicates for run in runs.values()):
        caption += " For a pool of runs, the blocks are the fewest that any of its replicates has."
    return Table("run-designs", caption, _COLUMNS, rows, pd.DataFrame(designs))


def _design_row(label: str, run: Run) -> _DesignRow:
    design = run.record.design
    trials = run.stored.all_trials
    is_recorded = run.disturbance.is_recorded
    limits = design.limits if design and is_recorded else None
    return _DesignRow(
        run=label,
        replicates=run.replicate_count,
        timing_blocks=design.timing_blocks if design else run.record.parameters["repetitions"],
        energy_blocks=design.energy_blocks if design and design.energy_block_trials else 0,
        spare_blocks=design.replacement_blocks if design else 0,
        control_trials=sum(trial.purpose == "control" for trial in trials),
        steal_limit_percent=limits.steal_percent if limits else None,
        other_cpu_limit_percent=limits.other_cpu_percent if limits else None,
        disturbed_blocks=len(run.disturbance.blocks) if is_recorded else None,
        added_blocks=len({trial.repetition for trial in trials if trial.replaces is not None}),
    )


def _cell(value: str | float | None) -> str:
    if value is None:
        return MISSING
    return value if isinstance(value, str) else f"{value:,g}"
