"""The one style of every figure: a fixed colour for each KEM, a fixed marker for each signature."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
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
"""Both columns of the paper. Each panel is at most one column wide, and is set at its true size."""

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#000000", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#0072B2", "#E69F00")
_SCHEME_COLOURS = dict(
    zip(("P-", "X25519", "ML-KEM", "HQC", "BIKE", "NTRU", "FrodoKEM"), PALETTE, strict=True)
)
_SCHEME_COLOURS["Kyber"] = "#999933"
# A scheme's higher levels are darker or paler: the colour mixed with this, by this share.
_SHADES = (("white", 0), ("black", 0.35), ("white", 0.45))
_MARKERS = "o^sDvP<X>phHd8*"
_LOG_FROM_RATIO = 12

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
    return matplotlib.style.context(["default", _SETTINGS])


def colour(kem: str) -> str:
    """The hue is the scheme's and the shade the level's. A hybrid has that of its post-quantum part."""
    name = _parts(kem)[-1]
    scheme = next((scheme for scheme in _SCHEME_COLOURS if name.startswith(scheme)), None)
    if scheme is None:
        return "#777777"
    levels = [it for it in algorithms.names("kem") if it.startswith(scheme)]
    level = levels.index(name) if name in levels else 0
    other, share = _SHADES[2 if scheme == "P-" and level else level]
    return to_hex(
        tuple(
            np.average([to_rgb(_SCHEME_COLOURS[scheme]), to_rgb(other)], axis=0, weights=[1 - share, share])
        )
    )


def dashes(kem: str) -> str:
    """A hybrid's line is broken: dashed with P-256, and dotted with X25519."""
    return "-" if len(parts := _parts(kem)) == 1 else ":" if parts[0] == "X25519" else "--"


def marker(signature: str) -> str:
    return _MARKERS[_position(signature, "signature") % len(_MARKERS)]


def look(kem: str, signature: str) -> dict[str, Any]:
    """How `errorbar` draws a suite. Open markers let overlapping points show; a hybrid's are half filled."""
    filling = {"-": {"mfc": "none"}, "--": {"fillstyle": "left"}, ":": {"fillstyle": "bottom"}}[dashes(kem)]
    return {"color": colour(kem), "marker": marker(signature), "elinewidth": 0.6, **filling}


def in_order(names: Iterable[str], kind: algorithms.Kind) -> list[str]:
    return sorted(set(names), key=lambda name: _position(name, kind))


def new_figure(
    width_in: float, height_in: float, rows: int, columns: int, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)


def error_bars(cells: pd.DataFrame, metric: str) -> Any:
    """How far each interval reaches below and above its value. Published cells have none."""
    if f"{metric}_ci_low" not in cells:
        return None
    reach = [cells[metric] - cells[f"{metric}_ci_low"], cells[f"{metric}_ci_high"] - cells[metric]]
    return np.clip(np.array(reach, dtype=float), 0, None)


def fit_scale(axes: Axes, direction: Literal["x", "y"], values: pd.Series) -> None:
    """Logarithmic where the values span too much for a linear axis to show the small ones."""
    axis, known = getattr(axes, f"{direction}axis"), values.dropna()
    if len(known) and known.min() > 0 and known.max() / known.min() > _LOG_FROM_RATIO:
        # Set by the values, since a wide interval may reach below zero.
        axes.set(**{f"{direction}scale": "log", f"{direction}lim": (known.min() / 1.6, known.max() * 1.6)})
        axis.set_major_locator(LogLocator(subs=(1, 3) if known.max() / known.min() < 300 else (1,)))
        axis.set_minor_formatter(NullFormatter())
    elif len(known) and known.min() >= 0:
        lower, upper = getattr(axes, f"get_{direction}lim")()
        axes.set(
            **{f"{direction}lim": (-0.05, 1) if known.max() == 0 else (max(lower, -0.02 * upper), upper)}
        )
    axis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:,.10g}".replace("-", "−")))


def add_legend(figure: Figure, kems: Iterable[str], signatures: Iterable[str] = (), columns: int = 8) -> None:
    handles = [
        Line2D([], [], color=colour(kem), label=short_name(kem, "kem"), **_legend_line(kem))
        for kem in in_order(kems, "kem")
    ]
    handles += [
        Line2D(
            [], [], color="0.4", marker=marker(name), mfc="none", ls="", label=short_name(name, "signature")
        )
        for name in in_order(signatures, "signature")
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=columns, handlelength=1.2)


def _legend_line(kem: str) -> dict[str, Any]:
    fillstyle = look(kem, "").get("fillstyle")
    return {"ls": dashes(kem), "marker": "s", "fillstyle": fillstyle} if fillstyle else {"lw": 3}


def _parts(kem: str) -> tuple[str, ...]:
    return (it.parts or (it.name,)) if (it := algorithms.lookup(kem, "kem")) else (kem,)


def _position(name: str, kind: algorithms.Kind) -> int:
    """A paper that names only the family, such as HQC, gets the look of that family's first entry."""
    known = algorithms.names(kind)
    if name in known:
        return known.index(name)
    return next((index for index, entry in enumerate(known) if entry.startswith(name)), len(known))
