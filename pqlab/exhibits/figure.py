"""A matplotlib figure with its caption."""

import io
import json
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
from matplotlib import pyplot

from pqlab.exhibits import plots, style
from pqlab.exhibits.base import Exhibit, html_paragraph
from pqlab.exhibits.digest import digest
from pqlab.exhibits.fitted_figure import SCREEN_DPI
from pqlab.exhibits.style import Style
from pqlab.printable import printable

# Without these, a file would differ with the day and with matplotlib's version.
_UNDATED: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "png": {"Software": None},
    "svg": {"Date": None},
}


@dataclass(repr=False)
class Figure(Exhibit):
    """A figure for a notebook and the paper.

    Args:
        key: The name of its files.
        caption: What it shows.
        figure: The matplotlib figure. The paper sets it 7.1 inches wide.
    """

    caption: str
    figure: matplotlib.figure.Figure

    kind = "figures"

    @classmethod
    def absent(cls, key: str, caption: str, why: str) -> "Figure":
        """Make a figure that only says why there is nothing to show."""
        with style.applied():
            figure = matplotlib.figure.Figure()
            axes = figure.subplots()
            axes.set_axis_off()
            axes.text(0.5, 0.5, why, ha="center", va="center", wrap=True, parse_math=False, in_layout=False)
            return cls(key, caption, plots.finish(figure, panel_height_in=0.5))

    def in_style(self, defaults: Style) -> "Figure":
        """Get the figure as a paper with these defaults prints it. One that the user has drawn stays as it is."""
        return self

    def files(self) -> dict[str, bytes]:
        """Make the content of its files, by their extension: PDF, PNG, and the caption as JSON."""
        return {
            "pdf": self.render("pdf"),
            "png": self.render("png", dpi=300),
            "json": json.dumps({"caption": printable(self.caption)}, ensure_ascii=False).encode(),
        }

    def render(self, file_format: str, dpi: int = SCREEN_DPI) -> bytes:
        """Draw the figure as `pdf`, `png` or `svg`. The same figure always gives the same bytes."""
        stream = io.BytesIO()
        with matplotlib.rc_context(style.FILE_SETTINGS):
            self._drawing().savefig(stream, format=file_format, dpi=dpi, metadata=_UNDATED.get(file_format))
        return stream.getvalue()

    def _drawing(self) -> matplotlib.figure.Figure:
        """Get the matplotlib figure, only to read it."""
        return self.figure

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display({"image/png": self.render("png"), "text/plain": repr(self)}, raw=True)  # type: ignore[no-untyped-call]
        display({"text/html": html_paragraph(self.caption)}, raw=True)  # type: ignore[no-untyped-call]
        pyplot.close(self._drawing())  # Otherwise the notebook would show it again at the end of the cell.

    def __repr__(self) -> str:
        """Includes a digest of what is plotted, since nbval compares text but not pictures."""
        return f"<Figure {self.key}, data {digest(self._drawing())}>"
