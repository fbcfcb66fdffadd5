"""Running a notebook's own analysis cells in this process, so that a test can compare their variables with a table."""

import contextlib
import warnings
from types import SimpleNamespace

import nbformat
import numpy as np
from matplotlib import pyplot

from support.paths import ROOT

NOTEBOOKS = ROOT / "notebooks"


def run_cells(notebook, **parameters):
    """Return the variables of a notebook, given as its name, after its cells have run with these parameters.

    A cell that only shows one of pqlab's exhibits is left out, since nbval guards those. A warning is an error,
    since a reader would see it.
    """
    variables = {}
    with contextlib.chdir(NOTEBOOKS), warnings.catch_warnings(action="error"):
        for cell in nbformat.read(NOTEBOOKS / f"{notebook}.ipynb", 4).cells:
            if cell.cell_type != "code" or cell.source.startswith(("paper.add(", "report.")):
                continue
            lines = [
                line for line in cell.source.splitlines() if not line.startswith("pqlab.check_parameters(")
            ]
            try:
                exec("\n".join(lines), variables)
            finally:
                pyplot.close("all")  # As a notebook does after each cell.
            if "parameters" in cell.metadata.get("tags", ()):
                variables |= parameters
    return SimpleNamespace(**variables)


def drawn_bars(axes):
    """Map each category of a horizontal seaborn point plot to the ends of its error bar."""
    categories = [label.get_text() for label in axes.get_yticklabels()]
    bars = {}
    for line in axes.lines:
        x, y = np.asarray(line.get_xdata(), float), np.asarray(line.get_ydata(), float)
        if line.get_marker() == "None" and len(x) == 2 and np.isfinite(x).all() and y[0] == y[1]:
            bars.setdefault(categories[round(y[0])], []).append(tuple(x))
    return bars
