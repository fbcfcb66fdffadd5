"""A matplotlib figure with its caption."""

import hashlib
import io
import json
from dataclasses import dataclass
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.collections import LineCollection

from pqlab.exhibits import style
from pqlab.exhibits.base import Exhibit, html_paragraph
from pqlab.printable import printable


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
            figure, (axes,) = style.new_figure(style.PAGE_IN, 0.4, 1, 1)
            axes.set_axis_off()
            axes.text(0.5, 0.5, why, ha="center", va="center")
        return cls(key, caption, figure)

    def files(self) -> dict[str, bytes]:
        """Make the content of its files, by their extension: PDF, PNG, and the caption as JSON."""
        return {
            "pdf": self.render("pdf"),
            "png": self.render("png", dpi=300),
            "json": json.dumps({"caption": printable(self.caption)}, ensure_ascii=False).encode(),
        }

    def render(self, file_format: str, dpi: int = 130) -> bytes:
        """Draw the figure as `pdf` or `png`. The same figure always gives the same bytes."""
        stream = io.BytesIO()
        undated = {"CreationDate": None} if file_format == "pdf" else {"Software": None}
        # A figure that was made outside pqlab's style needs formulas for the ticks of a logarithmic axis.
        has_formulas = any(axes.xaxis.label.get_parse_math() for axes in self.figure.axes)
        with style.applied(), matplotlib.rc_context({"text.parse_math": has_formulas}):
            self.figure.savefig(stream, format=file_format, dpi=dpi, metadata=undated)
        self.figure.set_layout_engine("none")  # It is laid out now, which is half the work of each rendering.
        return stream.getvalue()

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display({"image/png": self.render("png"), "text/plain": repr(self)}, raw=True)  # type: ignore[no-untyped-call]
        display({"text/html": html_paragraph(self.caption)}, raw=True)  # type: ignore[no-untyped-call]

    def __repr__(self) -> str:
        """Includes a digest of what is plotted, since nbval compares text but not pictures."""
        numbers = []
        for array in self._plotted_arrays():
            numbers += [f"{value:z.4g}" for value in np.ravel(np.ma.filled(array, np.nan))]
        digest = hashlib.sha256(" ".join(numbers).encode()).hexdigest()[:12]
        return f"<Figure {self.key}, data {digest}>"

    def _plotted_arrays(self) -> list[Any]:
        arrays: list[Any] = []
        for axes in self.figure.axes:
            arrays += [line.get_xydata() for line in axes.lines]
            for collection in axes.collections:
                if isinstance(collection, LineCollection):
                    arrays += collection.get_segments()
            arrays += [image.get_array() for image in axes.images]
        return arrays
