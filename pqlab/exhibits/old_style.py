"""The one style of every figure: a fixed colour for each KEM, a fixed marker for each signature."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pqlab import algorithms
from pqlab.text.formatting import short_name

PAGE_IN = 7.1
"""The width of the paper's two columns, in inches. A figure is printed at its true size."""

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#000000", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#0072B2", "#E69F00")

_CURVES = "P-"
# By the start of a KEM's name.
_SCHEME_COLOURS = {
    _CURVES: PALETTE[0],
    "X25519": PALETTE[1],
    "ML-KEM": PALETTE[2],
    "HQC": PALETTE[3],
    "BIKE": PALETTE[4],
    "NTRU": PALETTE[5],
    "FrodoKEM": PALETTE[6],
    "Kyber": "#999933",
}
_UNKNOWN_SCHEME_COLOUR = "#777777"


@dataclass(frozen=True)
class _Shade:
    """A colour to mix into a scheme's own, and its share of the mixture."""

    colour: str
    share: float


_PLAIN = _Shade("white", 0)
_DARKER = _Shade("black", 0.35)
_PALER = _Shade("white", 0.45)
_SHADES_BY_LEVEL = (_PLAIN, _DARKER, _PALER)


@dataclass(frozen=True)
class _HybridLook:
    """A hybrid's line style, and the half of its marker that is filled."""

    dashes: str
    fillstyle: str


# By the hybrid's classical part.
_HYBRID_LOOKS = {"P-256": _HybridLook("--", "left"), "X25519": _HybridLook(":", "bottom")}

_MARKERS = "o^sDvP<X>phHd8*"
# An axis is logarithmic if its largest value is over this many times its smallest.
_LOG_FROM_RATIO = 12
# Below this ratio, a logarithmic axis has a tick at 3 as well as at each power of ten.
_SPARSE_TICKS_FROM_RATIO = 300
_LOG_MARGIN = 1.6

_SETTINGS = {
    "font.size": 7.5,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.0,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "legend.fontsize": 7,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A host's name may hold a dollar sign.
}


def applied() -> AbstractContextManager[None]:
    """Make a context in which matplotlib draws in this style, whatever the user's own settings are."""
    return matplotlib.style.context(["default", _SETTINGS])


def colour(kem: str) -> str:
    """Choose a KEM's colour. The hue is its scheme's, and the shade is its security level's.

    Args:
        kem: Its name. A hybrid has the colour of its post-quantum part.
    """
    name = _parts(kem)[-1]
    scheme = next((scheme for scheme in _SCHEME_COLOURS if name.startswith(scheme)), None)
    if scheme is None:
        return _UNKNOWN_SCHEME_COLOUR
    levels = [other for other in algorithms.names("kem") if other.startswith(scheme)]
    level = levels.index(name) if name in levels else 0
    shade = _SHADES_BY_LEVEL[level]
    if scheme == _CURVES and shade == _DARKER:  # Their colour is black, which cannot be darkened.
        shade = _PALER
    ingredients = [to_rgb(_SCHEME_COLOURS[scheme]), to_rgb(shade.colour)]
    mixture = np.average(ingredients, axis=0, weights=[1 - shade.share, shade.share])
    return to_hex(tuple(mixture))


def dashes(kem: str) -> str:
    """Choose a KEM's line style: solid, but dashed for a hybrid with P-256 and dotted for one with X25519.

    Args:
        kem: Its name.
    """
    hybrid = _hybrid_look(kem)
    return hybrid.dashes if hybrid else "-"


def marker(signature: str) -> str:
    """Choose a signature's marker.

    Args:
        signature: Its name.
    """
    return _MARKERS[_position(signature, "signature") % len(_MARKERS)]


def look(kem: str, signature: str) -> dict[str, Any]:
    """Make the options with which `errorbar` draws a suite.

    Markers are open, so that overlapping points show. A hybrid's are half filled.

    Args:
        kem: The suite's key exchange.
        signature: The suite's signature.
    """
    options = {"color": colour(kem), "marker": marker(signature), "elinewidth": 0.6}
    hybrid = _hybrid_look(kem)
    if hybrid:
        return options | {"fillstyle": hybrid.fillstyle}
    return options | {"mfc": "none"}


def in_order(names: Iterable[str], kind: algorithms.Kind) -> list[str]:
    """List the distinct algorithms in the catalogue's order.

    Args:
        names: Their names, which may repeat.
        kind: `kem` or `signature`.
    """
    return sorted(dict.fromkeys(names), key=lambda name: _position(name, kind))


def new_figure(
    width_in: float, height_in: float, rows: int, columns: int, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure with a grid of panels, and list the panels row by row.

    Args:
        width_in: The figure's width, in inches.
        height_in: The figure's height, in inches.
        rows: How many rows of panels it has.
        columns: How many panels a row has.
        **sharing: Options of matplotlib's `subplots`, such as `sharey=True`.
    """
    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False, **sharing)
    return figure, list(panels.flat)


def error_bars(cells: pd.DataFrame, metric: str) -> Any:
    """Find how far each interval reaches below and above its value, as `errorbar` takes it.

    Args:
        cells: A row for each point. If they have no intervals, as published cells do, the result is `None`.
        metric: The column of the values.
    """
    if f"{metric}_ci_low" not in cells:
        return None
    below = cells[metric] - cells[f"{metric}_ci_low"]
    above = cells[f"{metric}_ci_high"] - cells[metric]
    return np.array([below, above], dtype=float).clip(min=0)


def fit_scale(axes: Axes, direction: Literal["x", "y"], values: pd.Series) -> None:
    """Set an axis's scale and limits. It is logarithmic if a linear one would hide the small values.

    Args:
        axes: The panel, with everything already drawn on it.
        direction: Which of its axes to set.
        values: What is drawn along that axis, without the ends of intervals.
    """
    axis = axes.xaxis if direction == "x" else axes.yaxis
    set_scale = axes.set_xscale if direction == "x" else axes.set_yscale
    set_limits = axes.set_xlim if direction == "x" else axes.set_ylim
    known = values.dropna().astype(float)
    smallest = known.min()  # NaN if there is no value, and then every comparison below is false.
    largest = known.max()

    if smallest > 0 and largest / smallest > _LOG_FROM_RATIO:
        set_scale("log")
        # The values set the limits, since a wide interval may reach below zero.
        set_limits(smallest / _LOG_MARGIN, largest * _LOG_MARGIN)
        ticks_in_a_decade = (1, 3) if largest / smallest < _SPARSE_TICKS_FROM_RATIO else (1,)
        axis.set_major_locator(LogLocator(subs=ticks_in_a_decade))
        axis.set_minor_formatter(NullFormatter())
    elif smallest == largest == 0:
        set_limits(-0.05, 1)
    elif smallest >= 0:
        lower, upper = axes.get_xlim() if direction == "x" else axes.get_ylim()
        just_below_zero = -0.02 * upper
        set_limits(max(lower, just_below_zero), upper)
    axis.set_major_formatter(FuncFormatter(_tick_label))


def add_legend(figure: Figure, kems: Iterable[str], signatures: Iterable[str] = (), columns: int = 8) -> None:
    """Put a legend above a figure, with each KEM's colour and each signature's marker.

    Args:
        figure: The figure.
        kems: The KEMs that it shows. Names may repeat.
        signatures: The signatures that it shows. Names may repeat.
        columns: The most entries in one row of the legend.
    """
    handles = [_kem_handle(kem) for kem in in_order(kems, "kem")]
    handles += [_signature_handle(signature) for signature in in_order(signatures, "signature")]
    figure.legend(handles=handles, loc="outside upper center", ncols=columns, handlelength=1.2)


def _kem_handle(kem: str) -> Line2D:
    hybrid = _hybrid_look(kem)
    line: dict[str, Any] = {"lw": 3}
    if hybrid:
        line = {"ls": hybrid.dashes, "marker": "s", "fillstyle": hybrid.fillstyle}
    return Line2D([], [], color=colour(kem), label=short_name(kem, "kem"), **line)


def _signature_handle(signature: str) -> Line2D:
    label = short_name(signature, "signature")
    return Line2D([], [], color="0.4", marker=marker(signature), mfc="none", ls="", label=label)


def _tick_label(tick: float, _index: int | None) -> str:
    return f"{tick:,.10g}".replace("-", "−")


def _hybrid_look(kem: str) -> _HybridLook | None:
    parts = _parts(kem)
    return _HYBRID_LOOKS[parts[0]] if len(parts) > 1 else None


def _parts(kem: str) -> tuple[str, ...]:
    """Name a hybrid's classical and post-quantum parts. Any other KEM is its own only part."""
    algorithm = algorithms.lookup(kem, "kem")
    if algorithm is None:
        return (kem,)
    return algorithm.parts or (algorithm.name,)


def _position(name: str, kind: algorithms.Kind) -> int:
    """Find an algorithm's place in the catalogue. A scheme's name, such as HQC, stands for its first entry."""
    known = algorithms.names(kind)
    if name in known:
        return known.index(name)
    for index, entry in enumerate(known):
        if entry.startswith(name):
            return index
    return len(known)
