"""Success against the deadline, as a figure and as a table."""

import math

import pandas as pd
import seaborn as sns

from pqlab.exhibits import plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Selection
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.analysis.slow_start import least_round_trips
from pqlab.studies.network.exhibits import captions, suite_lines, views
from pqlab.studies.network.exhibits.tables.parts import handshake_text
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Figure, Table, exhibit
from pqlab.text.formatting import estimate, paragraph
from pqlab.tls.analysis.summary import SUITE

_KEY = "network-deadline"
_TITLE = "The share of attempts that were done within each deadline, under loss each way"
_ROUND_TRIPS_IN_WORDS = {1: "one round trip", 2: "two round trips", 3: "three round trips"}
_MOST_DEADLINE_COLUMNS = 9
# Both profiles have this level, and so has the preset LTE-M.
_SHOWN_LOSS_PERCENT = 10
# Neighbouring suites are drawn this factor apart, since their intervals at one deadline would hide each other.
_SUITE_SPACING = 1.025


@figure_exhibit(load=suite_lines.LOSSES, table="deadline_curve")
def against_deadline(run: NetworkRun, *, chosen: Selection) -> Figure:
    """Plot the share of handshakes on time against the deadline (ms), with a panel for each level of loss.

    Args:
        run: A measured run of the network study.
    """
    curve = chosen.rows_of(_lossy_curve(run))
    if curve.empty:
        return captions.NO_LOSS.figure(_KEY, _TITLE)

    grid, shift_note = _draw(curve)
    held = captions.held_constant(curve, "loss_percent")
    what = paragraph(f"{_TITLE}.", _range_note(curve), shift_note, held)
    caption = captions.caption(run, what, chosen.rows_of(views.by_loss(run)), captions.CLUSTERED_BARS)
    return Figure(_KEY, caption, plots.finish(grid.figure, panel_height_in=1.8))


@figure_exhibit(table="deadline_curve")
def on_time_figure(run: NetworkRun, *, chosen: Selection) -> Figure:
    """Plot the share of handshakes on time against the deadline (ms), at the level of loss nearest to 10%.

    It fits one column of a paper. `against_deadline` has every level.

    Args:
        run: A measured run of the network study.
    """
    key = "network-on-time"
    curve = chosen.rows_of(_lossy_curve(run))
    if curve.empty:
        return captions.NO_LOSS.figure(key, _TITLE)

    loss_percent = min(curve["loss_percent"].unique(), key=lambda loss: abs(loss - _SHOWN_LOSS_PERCENT))
    curve = curve[curve["loss_percent"] == loss_percent]
    grid, shift_note = _draw(curve)
    grid.set_titles("")
    what = paragraph(
        f"The share of all attempts that met each deadline, at {loss_percent:g}% loss each way.",
        shift_note,
        captions.held_constant(curve, "loss_percent"),
    )
    cells = views.cells_behind(run, curve[CELL].drop_duplicates())
    caption = captions.caption(run, what, cells, captions.CLUSTERED_BARS)
    return Figure(key, caption, plots.finish(grid.figure, panel_height_in=1.7))


def _draw(curve: pd.DataFrame) -> tuple[sns.FacetGrid, str]:
    """Draw a panel for each level of loss. The text is the caption's sentence on suites that are drawn apart."""
    points = plots.with_labels(curve)
    places = suite_lines.places_side_by_side(points)
    points["shifted_deadline_ms"] = points["deadline_ms"] * _SUITE_SPACING**places
    grid = suite_lines.draw(
        plots.with_interval_ends(points, "on_time_percent"),
        x="shifted_deadline_ms",
        y="on_time_percent",
        col="loss_percent",
        col_wrap=plots.panels_a_row(points["loss_percent"].nunique(), narrowest_in=2.2),
    )
    plots.fit_scale(grid.axes.flat[0], "x", points["deadline_ms"])
    grid.set(ylim=suite_lines.PERCENT_LIMITS)
    grid.set_titles("{col_name:g}% loss")
    grid.set_axis_labels("Deadline (ms)", "Done in time (%)")
    return grid, suite_lines.shift_note(places)


@exhibit
def deadline_table(run: NetworkRun) -> Table:
    """Tabulate the share of handshakes on time (%) for each suite, level of loss and deadline (ms).

    Args:
        run: A measured run of the network study.
    """
    curve = _lossy_curve(run)
    if curve.empty:
        return captions.NO_LOSS.table(_KEY, _TITLE)

    deadlines_ms = sorted(curve["deadline_ms"].unique())
    step = math.ceil(len(deadlines_ms) / _MOST_DEADLINE_COLUMNS)
    shown_ms = sorted(deadlines_ms[::-step])  # Counted from the timeout, so that it is always shown.
    columns = [("", "Loss"), ("", "Handshake")]
    columns += [("% done within (ms)", f"{deadline_ms:,g}") for deadline_ms in shown_ms]

    rows = []
    for (loss, _, _), of_cell in curve.groupby(["loss_percent", *SUITE], sort=False):
        points = of_cell[of_cell["deadline_ms"].isin(shown_ms)].to_dict("records")
        shares = [estimate(point, "on_time_percent", decimals=0) for point in points]
        rows.append([f"{loss:g}%", handshake_text(points[0]), *shares])

    what = f"{_TITLE}. {_range_note(curve)} {captions.held_constant(curve, 'loss_percent')}"
    intervals = "Intervals are Korn and Graubard's 95% clustered intervals"
    caption = captions.caption(run, what, views.by_loss(run), intervals)
    return Table(_KEY, caption, columns, rows, curve, text_columns=2)


def _range_note(curve: pd.DataFrame) -> str:
    cell = curve.iloc[0]
    shortest = _ROUND_TRIPS_IN_WORDS[least_round_trips(cell["transport"], has_retry=cell["hello_retry"])]
    return f"The deadlines run from {shortest} to the timeout, and a failed attempt misses them all."


def _lossy_curve(run: NetworkRun) -> pd.DataFrame:
    """Get the curve's points under loss: by loss, then with the smallest suite first, then by deadline."""
    curve = run.table("deadline_curve")
    if curve.empty:
        return curve
    smallest_first = views.by_loss(run).query("loss_percent > 0")[CELL]
    return smallest_first.merge(curve, on=CELL).sort_values("loss_percent", kind="stable", ignore_index=True)
