"""The load study's tables, figures and sentences."""

from pqlab.studies.load.exhibits.figures import latency_figure
from pqlab.studies.load.exhibits.findings import key_findings_text
from pqlab.studies.load.exhibits.prose import load_text
from pqlab.studies.load.exhibits.tables import hosts_table, key_exchanges_table, rates_table

__all__ = [
    "hosts_table",
    "key_exchanges_table",
    "key_findings_text",
    "latency_figure",
    "load_text",
    "rates_table",
]
