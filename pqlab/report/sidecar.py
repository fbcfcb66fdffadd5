"""Exhibits of the sidecar study."""

from pqlab.studies.sidecar.exhibits.breakdown import breakdown_figure, breakdown_table
from pqlab.studies.sidecar.exhibits.figures import (
    latency_figure,
    operation_heatmap,
    pair_heatmap,
    proxy_figure,
)
from pqlab.studies.sidecar.exhibits.findings import key_findings_text, overview_table
from pqlab.studies.sidecar.exhibits.prose import findings_text, setup_text
from pqlab.studies.sidecar.exhibits.series import callers_table, series_table
from pqlab.studies.sidecar.exhibits.tables import (
    ca_table,
    latency_table,
    overhead_table,
    published_table,
    resources_table,
)

__all__ = [
    "breakdown_figure",
    "breakdown_table",
    "ca_table",
    "callers_table",
    "findings_text",
    "key_findings_text",
    "latency_figure",
    "latency_table",
    "operation_heatmap",
    "overhead_table",
    "overview_table",
    "pair_heatmap",
    "proxy_figure",
    "published_table",
    "resources_table",
    "series_table",
    "setup_text",
]
