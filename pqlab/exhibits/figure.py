"""A matplotlib figure with its caption."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.figure
from matplotlib import pyplot

from pqlab.errors import PqlabError
from pqlab.exhibits import plots, style
from pqlab.exhibits.base import Exhibit, html_paragraph, write_file
from pqlab.exhibits.digest import digest
from pqlab.exhibits.fitted_figure import SCREEN_DPI, FittedFigure
from pqlab.exhibits.keys import safe_key
from pqlab.exhibits.style import Style
from pqlab.printable import printable
from pqlab.text import escaping

# Without these, a file would differ with the day and with matplotlib's version.
_UNDATED: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "png": {"Software": None},
    "svg": {"Date": None},
}
_PRINT_DPI = 300
# LaTeX looks for a picture from the main file's folder, and the PDF is beside the float's own file.
_FOLDER_OF_THE_FLOAT = r"\edef\pqfolder{\ifx\CurrentFilePath\empty.\else\CurrentFilePath\fi}"


@dataclass(repr=False)
class Figure(Exhibit):
    """A figure for a notebook and the paper.

    Args:
        key: The name of its files.
        caption: What it shows.
        figure: The matplotlib figure. The Typst paper sets it 7.1 inches wide, unless it was drawn in
            `report.styled`.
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

    def in_style(self, defaults: Style, width_in: float | None = None) -> "Figure":
        """Get the figure as a paper with these defaults prints it. `width_in` overrides any other width."""
        return self

    def files(self) -> dict[str, bytes]:
        """Make the content of its files, by their extension: PDF, PNG, JSON for Typst, and a LaTeX float."""
        for_typst: dict[str, Any] = {"caption": printable(self.caption)}
        if self._has_true_size():
            width_in, height_in = self._drawing().get_size_inches()
            for_typst |= {"width_in": width_in, "height_in": height_in}
        return {
            "pdf": self.exported("pdf"),
            "png": self.exported("png"),
            "json": json.dumps(for_typst, ensure_ascii=False).encode(),
            "tex": self.exported("tex"),
        }

    def exported(self, file_format: str) -> bytes:
        if file_format == "tex":
            return self._latex_float(f"{safe_key(self.key)}.pdf").encode()
        if file_format == "csv":
            raise PqlabError(
                f"the figure '{self.key}' has marks and no table, so it cannot be saved as .csv. {self._csv_remedy()}"
            )
        return self.render(file_format, dpi=_PRINT_DPI)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """Call matplotlib's `savefig` with these arguments, and with fonts that publishers accept."""
        with matplotlib.rc_context(style.FILE_SETTINGS):
            self._drawing().savefig(*args, **kwargs)

    def render(self, file_format: str, dpi: int = SCREEN_DPI) -> bytes:
        """Draw the figure as `pdf`, `png` or `svg`. The same figure always gives the same bytes."""
        stream = io.BytesIO()
        self.savefig(stream, format=file_format, dpi=dpi, metadata=_UNDATED.get(file_format))
        return stream.getvalue()

    def _save_file(self, file: Path, file_format: str) -> None:
        if file_format != "tex":
            super()._save_file(file, file_format)
            return
        picture = file.with_name(f"{safe_key(file.stem)}.pdf")
        write_file(picture, self.exported("pdf"))
        write_file(file, self._latex_float(picture.name).encode())

    def _latex_float(self, picture: str) -> str:
        """Make a float, which needs the package adjustbox. Only a picture that would not fit is scaled."""
        environment = "figure" if style.fits_a_column(self._drawing().get_figwidth()) else "figure*"
        return escaping.with_definitions(
            f"\\begin{{{environment}}}\n"
            "\\centering\n"
            f"{_FOLDER_OF_THE_FLOAT}\n"
            "\\adjustbox{max width=\\linewidth, max height=0.85\\textheight}"
            f"{{\\includegraphics{{\\pqfolder/{picture}}}}}\n"
            f"\\caption{{{escaping.latex(self.caption)}}}\n"
            f"\\label{{fig:{safe_key(self.key)}}}\n"
            f"\\end{{{environment}}}\n"
        )

    def _csv_remedy(self) -> str:
        return 'Save the DataFrame that you plotted, as in `rows.to_csv("x.csv")`.'

    def _has_true_size(self) -> bool:
        """Whether the figure was laid out for the size at which it is to be printed."""
        return isinstance(self._drawing(), FittedFigure)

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
