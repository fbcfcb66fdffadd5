"""How the primitives' figures draw each scheme, and their legend."""

import re
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pqlab.exhibits import old_style as style
from pqlab.studies.primitives.ordering import SCHEMES

BAR_WIDTH = 0.6

_MARKERS = "o^sDvP"
_SIGNATURE_COLOURS = {
    "ML-DSA": "#000000",
    "Dilithium": "#56B4E9",
    "Falcon": "#882255",
    "SLH-DSA": "#332288",
    "SPHINCS+": "#777777",
}


def scheme_of(algorithm: str) -> str:
    """Name an algorithm's scheme. For one that is not in `SCHEMES`, that is its name without the last number."""
    for scheme in SCHEMES:
        if algorithm.startswith(scheme):
            return scheme
    return re.sub(r"-?\d+$", "", algorithm)


def look(algorithm: str) -> dict[str, Any]:
    """Give the arguments with which `errorbar` draws an algorithm's scheme."""
    scheme = scheme_of(algorithm)
    if scheme in SCHEMES:
        marker = _MARKERS[SCHEMES.index(scheme) % len(_MARKERS)]
        colour = _SIGNATURE_COLOURS.get(scheme) or style.colour(scheme)
    else:
        marker = "*"
        colour = style.colour(algorithm)
    return {"color": colour, "marker": marker, "mfc": "none", "elinewidth": BAR_WIDTH, "label": scheme}


def add_legend(figure: Figure, panels: list[Axes], columns: int = len(SCHEMES)) -> None:
    """Put one legend above the panels, with each label once and the schemes in the tables' order."""
    lines: dict[str, Any] = {}
    for axes in panels:
        for drawn in axes.containers:
            line, _caps, _bars = drawn
            # A published line may have the same label, and is always drawn after ours.
            lines.setdefault(str(drawn.get_label()), line)
    labels = sorted(lines, key=_legend_rank)
    figure.legend(
        [lines[label] for label in labels],
        labels,
        loc="outside upper center",
        ncols=columns,
        handlelength=1.4,
        columnspacing=0.8,
    )


def _legend_rank(label: str) -> int:
    return SCHEMES.index(label) if label in SCHEMES else len(SCHEMES)
