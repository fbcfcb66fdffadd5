"""Tables of handshakes over a link that loses packets."""

import math

import pandas as pd

from pqlab.studies.network.analysis.trials import QUANTILES
from pqlab.studies.network.columns import NO_PRESET
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import (
    Row,
    drops_mark,
    explain_marks,
    handshake_text,
    link_texts,
    unrounded,
)
from pqlab.studies.network.link import describe_link, link_of
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import estimate, number, paragraph

_CLUSTERED_INTERVALS = (
    "Intervals are 95% clustered intervals (Korn and Graubard's for shares, Woodruff's for quantiles)"
)


@exhibit
def loss_table(run: NetworkRun) -> Table:
    """Tabulate each suite's failures, share on time and time to complete (ms) at each level of loss.

    Args:
        run: A measured run of the network study.
    """
    key = "network-loss"
    title = "Handshakes under loss"
    cells = views.by_loss(run)
    if cells.empty:
        return captions.NO_LOSS.table(key, title)

    cells = cells.sort_values("loss_percent", kind="stable")
    cells["label"] = [f"{loss:g}%" for loss in cells["loss_percent"]]
    what = f"{title}. {captions.held_constant(cells, 'loss_percent')}"
    return _outcomes_table(run, key, what, cells, label_heading="Loss asked")


@exhibit
def links_table(run: NetworkRun) -> Table:
    """Tabulate each suite's failures, share on time and time to complete (ms) over each named link.

    Args:
        run: A measured run of the network study.
    """
    key = "network-links"
    title = "Handshakes over the named links"
    cells = views.cells_of(run)
    cells = cells[cells["preset"] != NO_PRESET]
    if cells.empty:
        return captions.NO_LINKS.table(key, title)

    cells = cells.sort_values("delay_ms", kind="stable")
    cells["label"] = link_texts(cells)
    one_of_each = cells.drop_duplicates("preset").to_dict("records")
    settings = "; ".join(f"{cell['preset']} has {describe_link(link_of(cell))}" for cell in one_of_each)
    what = f"{title}, which are emulated settings and no radio: {settings}."
    what = paragraph(what, captions.data_note(cells))
    return _outcomes_table(run, key, what, cells, label_heading="Link")


@exhibit
def size_fit_table(run: NetworkRun) -> Table:
    """Tabulate how doubling a handshake's size changes its odds of finishing on time, at each level of loss.

    Args:
        run: A measured run of the network study.
    """
    key = "network-size-fit"
    title = "Logistic fits of finishing on time against the handshake's size"
    fits = run.table("size_fit")
    if fits.empty:
        return captions.NO_LOSS.table(key, title)

    headings = ["Loss (%)", "Trials", "Attempts", "Odds ratio for twice the size", "Dispersion"]
    rows = [
        [
            fit["loss_percent"],
            str(fit["trials"]),
            f"{fit['attempted']:,}",
            estimate(fit, "odds_ratio", decimals=2),
            number(fit["dispersion"], 2),
        ]
        for fit in fits.to_dict("records")
    ]
    cells = views.by_loss(run)
    what = (
        f"{title}, with a deadline of {cells['deadline_ms'].iloc[0]:g} ms. Under 1, larger handshakes are late "
        "more often. The last row has an intercept for each loss at which some attempts were on time and some "
        "not. There is no fit where the outcomes do not overlap in size. Suites also differ in computation, which "
        "size then stands in for."
    )
    what = paragraph(what, captions.options_note(cells), captions.data_note(cells))
    caption = captions.caption(run, what, cells, "Intervals are 95% quasi-binomial intervals")
    return Table(key, caption, [("", heading) for heading in headings], rows, fits)


def _outcomes_table(run: NetworkRun, key: str, what: str, cells: pd.DataFrame, label_heading: str) -> Table:
    """Tabulate what became of each cell's attempts. Each row starts with the cell's column `label`."""
    columns = [
        ("", label_heading),
        ("", "Handshake"),
        ("Achieved", "RTT (ms)"),
        ("Achieved", "Loss (%)"),
        ("", "Attempts"),
        ("", "Failed"),
        ("On time", "Deadline (ms)"),
        ("On time", "Share (%)"),
        ("Time to complete (ms)", "Median"),
        ("Time to complete (ms)", "p95"),
    ]
    rows = [
        [
            cell["label"],
            handshake_text(cell) + drops_mark(cell),
            number(cell["achieved_rtt_ms"]),
            estimate(cell, "achieved_loss_percent", decimals=1),
            f"{cell['attempted']:,}",
            f"{cell['attempted'] - cell['completed']:,}",
            f"{cell['deadline_ms']:,g}",
            estimate(cell, "on_time_percent", decimals=1),
            _quantile_text(cell, "median_of_all_ms"),
            _quantile_text(cell, "p95_of_all_ms"),
        ]
        for cell in cells.to_dict("records")
    ]
    what += (
        " Loss is each way. The quantiles are of all attempts, a failed one counting as longer than the timeout; "
        "∞ means that the data sets no upper limit."
    )
    caption = captions.caption(run, explain_marks(what, rows), cells, _CLUSTERED_INTERVALS)
    data = unrounded(
        cells, "achieved_rtt_ms", "achieved_loss_percent", "deadline_ms", "on_time_percent", *QUANTILES
    )
    return Table(key, caption, columns, rows, data, text_columns=2)


def _quantile_text(cell: Row, quantile: str) -> str:
    """Write a quantile of all attempts. One that lies among the failures is only known to exceed the timeout."""
    if math.isinf(cell[quantile]):
        return f">{number(1e3 * cell['timeout_s'])}"
    return estimate(cell, quantile)
