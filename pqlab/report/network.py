"""The network study's tables, figures and sentences."""

from pqlab.studies.network.exhibits.deadlines import against_deadline, deadline_table
from pqlab.studies.network.exhibits.figures import against_loss, against_rtt, against_size, packets_figure
from pqlab.studies.network.exhibits.prose import network_text
from pqlab.studies.network.exhibits.replies.figures import against_reply, remedies_figure
from pqlab.studies.network.exhibits.replies.prose import connections_text
from pqlab.studies.network.exhibits.replies.tables import remedies_table, thresholds_table
from pqlab.studies.network.exhibits.tables.abbasi import kems_table, packets_table
from pqlab.studies.network.exhibits.tables.delay import delay_table, round_trips_table
from pqlab.studies.network.exhibits.tables.loss import links_table, loss_table, size_fit_table
from pqlab.studies.network.exhibits.tables.options import options_table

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
    "links_table",
    "loss_table",
    "network_text",
    "options_table",
    "packets_figure",
    "packets_table",
    "remedies_figure",
    "remedies_table",
    "round_trips_table",
    "size_fit_table",
    "thresholds_table",
]
