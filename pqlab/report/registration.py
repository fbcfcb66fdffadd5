"""The registration study's tables, figures and sentences."""

from pqlab.studies.registration.exhibits.figures import delay_figure, wait_figure
from pqlab.studies.registration.exhibits.findings import key_findings_text
from pqlab.studies.registration.exhibits.prose import findings_text
from pqlab.studies.registration.exhibits.tables import (
    burst_table,
    costs_table,
    n2_table,
    resources_table,
    wait_table,
)

__all__ = [
    "burst_table",
    "costs_table",
    "delay_figure",
    "findings_text",
    "key_findings_text",
    "n2_table",
    "resources_table",
    "wait_figure",
    "wait_table",
]
