"""The harness study's tables, figures and sentences. The breakdown also takes a run of the handshake study."""

from pqlab.studies.harness.exhibits.cryptography import cryptography_table
from pqlab.studies.harness.exhibits.figures import pattern_figure, shape_figure
from pqlab.studies.harness.exhibits.findings import key_findings_text
from pqlab.studies.harness.exhibits.prose import shape_text
from pqlab.studies.harness.exhibits.tables import shape_table
from pqlab.tls.exhibits.breakdown import breakdown_figure, breakdown_table, breakdown_text

__all__ = [
    "breakdown_figure",
    "breakdown_table",
    "breakdown_text",
    "cryptography_table",
    "key_findings_text",
    "pattern_figure",
    "shape_figure",
    "shape_table",
    "shape_text",
]
