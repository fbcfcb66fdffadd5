"""What a study says about how its cells are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.analysis.pairing import Labels


@dataclass(frozen=True)
class ComparisonRules:
    """How `contrast`, `compare` and `baseline` treat a study. The defaults suit a user's own."""

    metrics: Sequence[str] = ()
    """The metrics that `compare` divides. By default, the summary's main ones."""
    baselines: Sequence[Labels] = ()
    """What other cells are divided by, in order of preference."""
    offers_baseline_choice: bool = False
    """Whether a table divides by a baseline suite, which the user may then choose."""
    variant_columns: Sequence[str] = ()
    """Columns that change together, such as a sidecar's deployment and the algorithms that it uses."""
    origin_columns: Sequence[str] = ()
    """Columns that say where a cell was measured. `compare` sets each origin beside each of the other side."""
    headings: Sequence[str] = ()
    """Columns that put a cell's conditions in words, for a study whose cells have too many columns to read."""
    is_in_order: bool = False
    """Whether the table `trials` lists the cells in an order to keep. Otherwise they are sorted."""
