"""The load study's figure: latency against offered load."""

import math

import pandas as pd
from matplotlib.axes import Axes

from pqlab.exhibits import old_style as style
from pqlab.studies.load.analysis import offered_steps
from pqlab.studies.load.exhibits.words import describe_arrivals
from pqlab.studies.load.run import LoadRun
from pqlab.study import Figure, exhibit
from pqlab.text.formatting import counted, short_name
from pqlab.tls.exhibits.labels import drops_note

_PANELS_A_ROW = 4
_ROW_HEIGHT_IN = 1.9
_LEGEND_HEIGHT_IN = 0.4


@exhibit
def latency_figure(run: LoadRun) -> Figure:
    """Plot each search's median and 99th percentile against the offered rate, with a panel for each signature.

    Args:
        run: A run of the load study.
    """
    steps = offered_steps(run.table("steps")).sort_values("offered_per_s")
    drawable = steps.replace(math.inf, math.nan)
    signatures = style.in_order(steps["signature"], "signature")
    rows = math.ceil(len(signatures) / _PANELS_A_ROW)
    columns = min(len(signatures), _PANELS_A_ROW)
    height_in = _LEGEND_HEIGHT_IN + _ROW_HEIGHT_IN * rows
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, height_in, rows, columns, sharey=True)
        for axes, signature in zip(panels, signatures, strict=False):
            _draw_panel(axes, drawable, signature, run.limit_ms)
        for unused in panels[len(signatures) :]:
            unused.set_visible(False)
        shown_ms = [*drawable["latency_p99_ms"], *drawable["latency_median_ms"], run.limit_ms]
        style.fit_scale(panels[0], "y", pd.Series(shown_ms))
        panels[0].set_ylabel("Latency from the\nintended start (ms)")
        style.add_legend(figure, steps["kem"])
    return Figure("load-latency", _caption(run, steps), figure)


def _draw_panel(axes: Axes, steps: pd.DataFrame, signature: str, limit_ms: float) -> None:
    marker = style.marker(signature)
    for (kem, _trial), search in steps[steps["signature"] == signature].groupby(["kem", "trial"]):
        colour = style.colour(kem)
        rates = search["offered_per_s"]
        axes.plot(rates, search["latency_p99_ms"], color=colour, marker=marker, mfc="none", lw=0.7, ms=3)
        axes.plot(rates, search["latency_median_ms"], color=colour, ls=":", lw=0.9)
    axes.axhline(limit_ms, color="0.4", ls="--", lw=0.8)
    axes.set(title=short_name(signature, "signature"), xlabel="Offered load (handshakes/s)")
    axes.set_xlim(left=0)


def _caption(run: LoadRun, steps: pd.DataFrame) -> str:
    sentences = [
        f"Latency against offered load, under {describe_arrivals(run)}.",
        "Each search has a solid line for its 99th percentile and a dotted one for its median; "
        f"the dashed line is the limit of {run.limit_ms:g} ms.",
        run.provenance(),
    ]
    without_p99 = int((steps["latency_p99_ms"] == math.inf).sum())
    if without_p99:
        sentences.append(
            f"In {counted(without_p99, 'step')}, over 1% of the attempts failed, which leaves no percentile to draw."
        )
    drops = drops_note(steps, "step")
    if drops:
        sentences.append(drops)
    return " ".join(sentences)
