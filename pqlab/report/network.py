"""The network study's tables, figures and sentences."""

from pqlab.studies.network.exhibits.deadlines import against_deadline, deadline_table, on_time_figure
from pqlab.studies.network.exhibits.figures import against_loss, against_rtt, against_size, packets_figure
from pqlab.studies.network.exhibits.findings import key_findings_text
from pqlab.studies.network.exhibits.prose import network_text
from pqlab.studies.network.exhibits.replies.figures import against_reply, remedies_figure
from pqlab.studies.network.exhibits.replies.prose import connections_text
from pqlab.studies.network.exhibits.replies.tables import remedies_table, thresholds_table
from pqlab.studies.network.exhibits.tables.abbasi import kems_table, packets_table
from pqlab.studies.network.exhibits.tables.delay import delay_table, quic_table, round_trips_table
from pqlab.studies.network.exhibits.tables.loss import links_table, loss_table, size_fit_table
from pqlab.studies.network.exhibits.tables.options import options_table
from pqlab.studies.network.exhibits.tables.window import window_table

__all__ = [
    "against_deadline",
    "against_loss",
    "against_reply",
    "against_rtt",
    "against_size",
    "connections_text",
    "deadline_table",
    "delay_table",
    "kems_table",
    "key_findings_text",
    "links_table",
    "loss_table",
    "network_text",
    "on_time_figure",
    "options_table",
    "packets_figure",
    "packets_table",
    "quic_table",
    "remedies_figure",
    "remedies_table",
    "round_trips_table",
    "size_fit_table",
    "thresholds_table",
    "window_table",
]
