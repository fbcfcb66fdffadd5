"""The tables of a measured run of the handshake study."""

import pandas as pd

from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.studies.handshakes.shared_tables import anova, correlation, correlation_with, ratios, saturation
from pqlab.study import table
from pqlab.tls import trial_rows
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.run import NEEDS_MESSAGES
from pqlab.tls.tables import drops, first_attempts, forwarders, forwarding, signal

ADOPTED = (anova, correlation, ratios, saturation, drops, first_attempts, forwarders, forwarding, signal)
"""Tables that are defined elsewhere. Importing them here makes them this study's."""


@table
def summary(run: HandshakeRun) -> pd.DataFrame:
    """A row for each suite and concurrency."""
    return run.cells_with_intervals()


@table
def trials(run: HandshakeRun) -> pd.DataFrame:
    """A row for each trial."""
    return run.trials_with_energy()


@table
def correlation_above_idle(run: HandshakeRun) -> pd.DataFrame:
    """As `correlation`, for the energy above idle."""
    return correlation_with(run, "energy_above_idle_mj_per_conn")


@table
def latency_quantiles(run: HandshakeRun) -> pd.DataFrame:
    """For each cell, the mean over its trials of five quantiles of latency."""
    rows = []
    for reduced in run.reduced_trials:
        rows += reduced.latency_quantiles
    quantiles = pd.DataFrame(rows, columns=[*CELL, "quantile", "latency_ms"])
    return quantiles.groupby([*CELL, "quantile"], as_index=False)["latency_ms"].mean()


@table
def breakdown(run: HandshakeRun) -> pd.DataFrame:
    """Each cell's latency, split into its parts."""
    cells = trial_rows.breakdown(run.timing_trials(), CELL)
    return run.labelled(run.in_grid_order(cells, CELL), "source", "path", "harness")


@table(if_empty=NEEDS_MESSAGES)
def message_sizes(run: HandshakeRun) -> pd.DataFrame:
    """The mean bytes of each handshake message. They add up to the summary's `bytes_sent` and `bytes_received`."""
    return run.labelled(run.message_sizes(), "source", "path", "handshake")
