"""The primitives study's tables, figures and sentences: `from pqlab.report import primitives`."""

from pqlab.studies.primitives.exhibits.check_tables import (
    cross_check_table,
    details_table,
    liboqs_python_table,
    parameter_sets_table,
    standards_table,
)
from pqlab.studies.primitives.exhibits.computation import computation_figure, computation_table
from pqlab.studies.primitives.exhibits.figures import (
    energy_figure,
    levels_figure,
    sizes_figure,
    threads_figure,
)
from pqlab.studies.primitives.exhibits.findings import key_findings_text
from pqlab.studies.primitives.exhibits.method_tables import counters_table, nist_table, screened_table
from pqlab.studies.primitives.exhibits.prose import findings_text
from pqlab.studies.primitives.exhibits.resource_tables import (
    batches_table,
    energy_table,
    memory_table,
    sizes_table,
)
from pqlab.studies.primitives.exhibits.time_tables import classical_table, comparison_table, operations_table

__all__ = [
    "batches_table",
    "classical_table",
    "comparison_table",
    "computation_figure",
    "computation_table",
    "counters_table",
    "cross_check_table",
    "details_table",
    "energy_figure",
    "energy_table",
    "findings_text",
    "key_findings_text",
    "levels_figure",
    "liboqs_python_table",
    "memory_table",
    "nist_table",
    "operations_table",
    "parameter_sets_table",
    "screened_table",
    "sizes_figure",
    "sizes_table",
    "standards_table",
    "threads_figure",
]
