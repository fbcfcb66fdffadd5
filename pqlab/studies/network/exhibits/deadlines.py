"""Success against the deadline, as a figure and as a table."""

import math

import pandas as pd
from matplotlib.axes import Axes

from pqlab.exhibits import old_style as style
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import handshake_text
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Figure, Table, exhibit
from pqlab.text.formatting import estimate, suite_name
from pqlab.tls.analysis.summary import SUITE

_KEY = "network-deadline"
_TITLE = "The share of attempts that were done within each deadline, under loss each way"
_RANGE = "The deadlines run from two round trips to the timeout, and a failed attempt misses them all."
_PANEL_HEIGHT_IN = 2.1
_MOST_PANELS_ACROSS = 3
_MOST_DEADLINE_COLUMNS = 9
_PERCENT_LIMITS = (-3, 103)
# Neighbouring suites are drawn this factor apart, since their intervals at one deadline would hide each other.
_SUITE_SPACING = 1.025


@exhibit
def against_deadline(run: NetworkRun) -> Figure:
    """Plot the share of handshakes on time against the deadline (ms), with a panel for each level of loss.

    Args:
        run: A measured run of the network study.
    """
    curve = _lossy_curve(run)
    if curve.empty:
        return captions.NO_LOSS.figure(_KEY, _TITLE)

    by_loss = curve.groupby("loss_percent")
    across = min(len(by_loss), _MOST_PANELS_ACROSS)
    down = math.ceil(len(by_loss) / across)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, down * _PANEL_HEIGHT_IN, down, across, sharey=True)
        for axes, (loss, at_loss) in zip(panels, by_loss, strict=False):
            _draw_curves(axes, at_loss)
            axes.set(title=f"{loss:g}% loss", xlabel="Deadline (ms)", ylim=_PERCENT_LIMITS)
        for axes in panels[::across]:
            axes.set_ylabel("Done in time (%)")
        for axes in panels[len(by_loss) :]:
            axes.set_visible(False)
        handles, labels = panels[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=3, handlelength=2.6)

    what = (
        f"{_TITLE}. {_RANGE} Suites are drawn slightly apart. {captions.held_constant(curve, 'loss_percent')}"
    )
    caption = captions.caption(run, what, views.by_loss(run), "Bars are 95% clustered intervals")
    return Figure(_KEY, caption, figure)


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

    what = f"{_TITLE}. {_RANGE} {captions.held_constant(curve, 'loss_percent')}"
    intervals = "Intervals are Korn and Graubard's 95% clustered intervals"
    caption = captions.caption(run, what, views.by_loss(run), intervals)
    return Table(_KEY, caption, columns, rows, curve, text_columns=2)


def _lossy_curve(run: NetworkRun) -> pd.DataFrame:
    """Get the curve's points under loss: by loss, then with the smallest suite first, then by deadline."""
    curve = run.table("deadline_curve")
    if curve.empty:
        return curve
    smallest_first = views.by_loss(run).query("loss_percent > 0")[CELL]
    return smallest_first.merge(curve, on=CELL).sort_values("loss_percent", kind="stable", ignore_index=True)


def _draw_curves(axes: Axes, at_loss: pd.DataFrame) -> None:
    by_suite = at_loss.groupby(SUITE, sort=False)
    middle = (len(by_suite) - 1) / 2
    for place, ((kem, signature), points) in enumerate(by_suite):
        axes.errorbar(
            points["deadline_ms"] * _SUITE_SPACING ** (place - middle),
            points["on_time_percent"],
            style.error_bars(points, "on_time_percent"),
            ls=style.dashes(kem),
            label=suite_name(kem, signature),
            **style.look(kem, signature),
        )
    style.fit_scale(axes, "x", at_loss["deadline_ms"])
