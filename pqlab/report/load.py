"""The load study's tables, figures and sentences."""

from pqlab.studies.load.exhibits.tables import hosts_table, latency_figure, load_text, rates_table

__all__ = ["hosts_table", "latency_figure", "load_text", "rates_table"]
