"""Tables, figures and sentences. They show in a notebook, and `Paper` saves them for the paper.

Each is defined in its study's folder, or in `pqlab.exhibits` or `pqlab.workflows`. This package only gathers them.
"""

from pqlab.exhibits.defaults import study_text, summary_figure, summary_table
from pqlab.exhibits.definition import own_exhibits
from pqlab.exhibits.meter_log import meter_log_figure
from pqlab.exhibits.own_plots import figure, palette, styled, t_bounds
from pqlab.exhibits.paper import Paper
from pqlab.exhibits.reliability import reliability_text
from pqlab.exhibits.with_and_without import with_and_without_table
from pqlab.studies.handshakes.exhibits.figures import (
    against_concurrency,
    latency_distributions,
    latency_energy,
    suite_heatmap,
)
from pqlab.studies.handshakes.exhibits.findings import key_findings_text
from pqlab.studies.handshakes.exhibits.five_g.figures import added_time_figure
from pqlab.studies.handshakes.exhibits.five_g.hoques_set_up import hoques_set_up_table, hoques_set_up_text
from pqlab.studies.handshakes.exhibits.five_g.prose import five_g_text
from pqlab.studies.handshakes.exhibits.five_g.tables import added_time_table, drops_table, paths_table
from pqlab.studies.handshakes.exhibits.implementation import implementation_figure, implementation_text
from pqlab.studies.handshakes.exhibits.prose.energy import energy_text
from pqlab.studies.handshakes.exhibits.prose.latency import latency_text
from pqlab.studies.handshakes.exhibits.prose.published import published_text
from pqlab.studies.handshakes.exhibits.prose.setup import setup_text
from pqlab.studies.handshakes.exhibits.ranked_figures import energy_figure, ratios_figure
from pqlab.studies.handshakes.exhibits.tables.comparisons import (
    anova_table,
    comparison_table,
    correlation_table,
)
from pqlab.studies.handshakes.exhibits.tables.grids import (
    end_to_end_table,
    energy_table,
    network_table,
    peaks_table,
    replies_table,
    resources_table,
)
from pqlab.studies.handshakes.exhibits.tables.ratios import ratios_table
from pqlab.studies.handshakes.exhibits.tables.statistics import saturation_table, spread_table
from pqlab.tls.exhibits.five_g import forwarders_table
from pqlab.tls.exhibits.messages import messages_figure, messages_table
from pqlab.tls.exhibits.timeline import power_over_time
from pqlab.workflows.choice.exhibits import choice_figure, choice_table
from pqlab.workflows.choice.guidance import guidance_table, guidance_text
from pqlab.workflows.claim_exhibits import claims_table, claims_tables, claims_text
from pqlab.workflows.claims_overview import claims_overview_table, claims_overview_text
from pqlab.workflows.exploring.exhibits import cells_figure, cells_table
from pqlab.workflows.exploring.widgets import explore
from pqlab.workflows.setup_tables import algorithms_table, setup_table

__all__ = [
    "Paper",
    "added_time_figure",
    "added_time_table",
    "against_concurrency",
    "algorithms_table",
    "anova_table",
    "cells_figure",
    "cells_table",
    "choice_figure",
    "choice_table",
    "claims_overview_table",
    "claims_overview_text",
    "claims_table",
    "claims_tables",
    "claims_text",
    "comparison_table",
    "correlation_table",
    "drops_table",
    "end_to_end_table",
    "energy_figure",
    "energy_table",
    "energy_text",
    "explore",
    "figure",
    "five_g_text",
    "forwarders_table",
    "guidance_table",
    "guidance_text",
    "hoques_set_up_table",
    "hoques_set_up_text",
    "implementation_figure",
    "implementation_text",
    "key_findings_text",
    "latency_distributions",
    "latency_energy",
    "latency_text",
    "messages_figure",
    "messages_table",
    "meter_log_figure",
    "network_table",
    "own_exhibits",
    "palette",
    "paths_table",
    "peaks_table",
    "power_over_time",
    "published_text",
    "ratios_figure",
    "ratios_table",
    "reliability_text",
    "replies_table",
    "resources_table",
    "saturation_table",
    "setup_table",
    "setup_text",
    "spread_table",
    "study_text",
    "styled",
    "suite_heatmap",
    "summary_figure",
    "summary_table",
    "t_bounds",
    "with_and_without_table",
]
