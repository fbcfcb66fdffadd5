"""The tables of a run of the network study."""

import pandas as pd

from pqlab.studies.network.analysis import deadlines, effects, reliability, replies
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.analysis.remedies import remedy_savings
from pqlab.studies.network.analysis.round_trips import round_trips as count_round_trips
from pqlab.studies.network.analysis.trials import cell_metrics
from pqlab.studies.network.link import link_label
from pqlab.studies.network.run import NetworkRun
from pqlab.study import table
from pqlab.tls import run_setup
from pqlab.tls.run import NEEDS_MESSAGES
from pqlab.tls.tables import drops, first_attempts, forwarders, forwarding, signal

ADOPTED = (drops, first_attempts, forwarders, forwarding, signal)
"""Tables that are defined elsewhere. Importing them here makes them this study's."""

SOURCE_LABELS = ("source", "path", "shaper", "congestion_control")
"""The columns that say where a table's numbers came from."""
_ENERGY_LABELS = ("energy_source", "energy_covers", "client_energy_source", "client_energy_covers")
_NEEDS_REPLIES = (
    "It needs a classical suite, or the chosen baseline, and another suite with the same link and "
    "`response_bytes`. `sweeps=connections` measures some."
)


@table
def summary(run: NetworkRun) -> pd.DataFrame:
    """A row for each cell."""
    own_metrics = cell_metrics(run.trials(), run.times_to_complete_ms())
    cells = run.cells_with_intervals().merge(own_metrics, on=CELL, validate="one_to_one")
    return _with_descriptions(cells)


@table
def trials(run: NetworkRun) -> pd.DataFrame:
    """A row for each trial."""
    rows = run.trials_with_energy()
    return _with_descriptions(rows.assign(handshake_bytes=rows["bytes_sent"] + rows["bytes_received"]))


@table(
    if_empty="It needs a classical suite, or the chosen baseline, and another suite over the same link "
    "without loss. Every preset of `links` loses packets, so give a `delay_ms` instead."
)
def post_quantum_share(run: NetworkRun) -> pd.DataFrame:
    """The latency that each suite adds to a classical one, or to a chosen baseline, over the same lossless link."""
    shares = effects.post_quantum_share(run.trials(), run.chosen_baseline)
    return run.labelled(_with_descriptions(shares), *SOURCE_LABELS)


@table(
    if_empty="It needs a `delay_ms` of 10 or more, with no loss, jitter, rate limit or mutual TLS, and "
    "100 kB of data at most."
)
def round_trips(run: NetworkRun) -> pd.DataFrame:
    """The round trips that each cell took, beside those that its size predicts."""
    counts = count_round_trips(run.trials(), run.table("message_sizes"))
    return run.labelled(_with_descriptions(counts), *SOURCE_LABELS)


@table(if_empty="It needs a suite both with and without a TLS option, such as `resumption=[false,true]`.")
def option_effects(run: NetworkRun) -> pd.DataFrame:
    """The bytes and the time that each TLS option adds to the plain handshake."""
    added = effects.option_effects(run.trials())
    return run.labelled(_with_descriptions(added), *SOURCE_LABELS)


@table(if_empty="It needs completed handshakes over a link whose `loss_percent` is above 0.")
def size_fit(run: NetworkRun) -> pd.DataFrame:
    """Logistic fits of finishing on time against the handshake's size, in the sweep of loss."""
    return run.labelled(reliability.size_fit(run.sweep("loss_percent")), *SOURCE_LABELS)


@table(if_empty="It needs a link whose `loss_percent` is above 0.")
def deadline_curve(run: NetworkRun) -> pd.DataFrame:
    """The share of attempts that were done within each deadline, for each cell of the sweep of loss."""
    curve = deadlines.deadline_curve(run.trials(), run.times_to_complete_ms())
    return run.labelled(_with_descriptions(curve), *SOURCE_LABELS)


@table(if_empty=NEEDS_MESSAGES)
def message_sizes(run: NetworkRun) -> pd.DataFrame:
    """The mean bytes of each handshake message. They add up to the summary's `bytes_sent` and `bytes_received`."""
    return run.labelled(_with_descriptions(run.message_sizes()), *SOURCE_LABELS)


@table(if_empty=_NEEDS_REPLIES)
def reply_shares(run: NetworkRun) -> pd.DataFrame:
    """The share of each connection's time and energy that is due to its suite, for cells with data."""
    shares = replies.reply_shares(run.trials(), run.chosen_baseline)
    return run.labelled(_with_descriptions(shares), *SOURCE_LABELS, *_ENERGY_LABELS)


@table(if_empty=_NEEDS_REPLIES)
def reply_thresholds(run: NetworkRun) -> pd.DataFrame:
    """For each suite and link, the size of reply from which the suite's share stays under 5%."""
    thresholds = replies.reply_thresholds(run.table("reply_shares"))
    described = _with_descriptions(thresholds.assign(response_bytes=0)).drop(columns="response_bytes")
    return run.labelled(described.reset_index(drop=True), *SOURCE_LABELS, *_ENERGY_LABELS)


@table(
    if_empty="It needs a reply both with and without a remedy, as in `response_bytes=50kB initcwnd=[10,30]`. "
    "`sweeps=connections` measures all five."
)
def remedies(run: NetworkRun) -> pd.DataFrame:
    """The time to the last byte that a larger window, compression, resumption, a mixed chain or QUIC saves."""
    savings = remedy_savings(run.trials(), run.chosen_baseline)
    return run.labelled(_with_descriptions(savings), *SOURCE_LABELS)


def _with_descriptions(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `link` and `handshake`, which put each row's cell in words."""
    cells = rows[CELL].to_dict("records")
    links = [link_label(cell) for cell in cells]
    handshakes = [run_setup.options_label(cell) for cell in cells]
    return rows.assign(link=links, handshake=handshakes)
