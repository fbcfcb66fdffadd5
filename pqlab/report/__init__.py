"""Tables, figures and sentences. They show in a notebook, and `Paper` saves them for the paper.

Nothing here computes a statistic.
"""

from pqlab.report.choice import choice_figure, choice_table
from pqlab.report.claims import claims_table, claims_tables, claims_text
from pqlab.report.explorer import explore
from pqlab.report.five_g.figures import added_time_figure
from pqlab.report.five_g.hoques_set_up import hoques_set_up_table, hoques_set_up_text
from pqlab.report.five_g.prose import five_g_text
from pqlab.report.five_g.tables import added_time_table, drops_table, forwarders_table, paths_table
from pqlab.report.handshake_figures import (
    against_concurrency,
    latency_distributions,
    latency_energy,
    suite_heatmap,
)
from pqlab.report.handshake_tables import end_to_end_table, energy_table, network_table, resources_table
from pqlab.report.paper import Paper
from pqlab.report.prose import energy_text, latency_text, published_text, setup_text
from pqlab.report.setup_tables import algorithms_table, setup_table
from pqlab.report.statistics_tables import (
    anova_table,
    comparison_table,
    correlation_table,
    ratios_table,
    saturation_table,
    spread_table,
)
from pqlab.report.timeline import power_over_time

__all__ = [
    "Paper",
    "added_time_figure",
    "added_time_table",
    "against_concurrency",
    "algorithms_table",
    "anova_table",
    "choice_figure",
    "choice_table",
    "claims_table",
    "claims_tables",
    "claims_text",
    "comparison_table",
    "correlation_table",
    "drops_table",
    "end_to_end_table",
    "energy_table",
    "energy_text",
    "explore",
    "five_g_text",
    "forwarders_table",
    "hoques_set_up_table",
    "hoques_set_up_text",
    "latency_distributions",
    "latency_energy",
    "latency_text",
    "network_table",
    "paths_table",
    "power_over_time",
    "published_text",
    "ratios_table",
    "resources_table",
    "saturation_table",
    "setup_table",
    "setup_text",
    "spread_table",
    "suite_heatmap",
]
