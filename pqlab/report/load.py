"""The load study's tables, figures and sentences."""

from pqlab.studies.load.exhibits.figures import latency_figure
from pqlab.studies.load.exhibits.findings import findings_text
from pqlab.studies.load.exhibits.prose import load_text
from pqlab.studies.load.exhibits.tables import hosts_table, key_exchanges_table, rates_table

__all__ = [
    "findings_text",
    "hosts_table",
    "key_exchanges_table",
    "latency_figure",
    "load_text",
    "rates_table",
]
