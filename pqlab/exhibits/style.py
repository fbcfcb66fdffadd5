"""The look of every figure: its width, its font, and matplotlib's other settings."""

import contextlib
import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import font_manager, pyplot
from matplotlib.rcsetup import cycler

from pqlab.errors import PqlabError, nearest_name
from pqlab.exhibits.colours import CYCLE

PAGE_IN = 7.1
"""The width of a two-column paper's text, in inches. A figure is printed at its true size."""
COLUMN_IN = 3.4
"""The width of one of its columns."""
FONT_SIZE_PT = 7.5

Width = str | float
"""`column`, `page`, a number of inches, or a length such as `8.5cm` or `252pt`."""

_NAMED_WIDTHS_IN = {"column": COLUMN_IN, "page": PAGE_IN}
# A point is TeX's, since such a length comes from `\the\columnwidth`.
_UNITS_PER_INCH = {"": 1, "in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_LENGTH = re.compile(r"(?P<number>\d{1,4}(?:[.,]\d+)?) *(?P<unit>in|cm|mm|pt|)")
_WIDEST_COLUMN_IN = 3.6
_NARROWEST_IN = 2
_WIDEST_IN = 20
_SMALLEST_FONT_PT = 4
_LARGEST_FONT_PT = 24
_GENERIC_FONTS = ("serif", "sans-serif", "monospace")
_FONT_SETTINGS = ("font.family", *(f"font.{family}" for family in _GENERIC_FONTS))

FILE_SETTINGS: dict[Any, Any] = {
    # Publishers refuse matplotlib's default, Type 3 fonts.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.hashsalt": "pqlab",  # Otherwise an SVG file's ids are random.
}
"""The settings with which any figure is written to a file, whoever drew it."""

_SETTINGS: dict[Any, Any] = {
    **FILE_SETTINGS,
    # Hinted text is wider at some resolutions than at that of the layout, and a long label is then cut off.
    "text.hinting": "no_hinting",
    "axes.titlesize": "medium",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.min_exponent": 5,  # A logarithmic axis then says 20 and 1000, and not 2×10¹ and 10³.
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=CYCLE),
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.0,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "legend.fontsize": "medium",
    "figure.labelsize": "medium",
}
_USUAL_HEIGHT_IN = 2.4


@dataclass(frozen=True)
class Style:
    """What a user has chosen of a figure's look. `None` leaves that choice to a default."""

    width_in: float | None = None
    font: str | None = None
    font_size_pt: float | None = None

    @classmethod
    def checked(
        cls, width: Width | None = None, font: str | None = None, font_size: float | None = None
    ) -> "Style":
        """Read the arguments as a user typed them."""
        return cls(
            None if width is None else _inches(width),
            None if font is None else _installed_font(font),
            None if font_size is None else _points(font_size),
        )

    def over(self, defaults: "Style") -> "Style":
        """Take from `defaults` whatever this style leaves open."""
        return Style(
            self.width_in or defaults.width_in,
            self.font or defaults.font,
            self.font_size_pt or defaults.font_size_pt,
        )


_NOTHING_CHOSEN = Style()
_current: ContextVar[Style] = ContextVar("style", default=_NOTHING_CHOSEN)


def current() -> Style:
    """Get what the enclosing `applied` blocks have chosen."""
    return _current.get()


def width_in() -> float:
    """Get the width of the figure that is being drawn."""
    return current().width_in or PAGE_IN


def fits_a_column(inches: float) -> bool:
    """Whether something this wide is meant for one column of two. Publishers' columns differ a little."""
    return inches <= _WIDEST_COLUMN_IN


def font_scale() -> float:
    """Get the size of its font as a multiple of the usual one. Whatever holds text grows by this much."""
    return (current().font_size_pt or FONT_SIZE_PT) / FONT_SIZE_PT


def current_fonts() -> dict[Any, Any]:
    """Get the fonts that matplotlib is set to."""
    return {name: value for name, value in matplotlib.rcParams.items() if name in _FONT_SETTINGS}


def load_backend() -> None:
    """Have pyplot load its backend. Call this before a block of settings, whose end would undo those of Jupyter's."""
    pyplot.draw_if_interactive()  # type: ignore[no-untyped-call]


@contextlib.contextmanager
def applied(style: Style = _NOTHING_CHOSEN) -> Iterator[None]:
    """Make matplotlib draw in pqlab's style. Of the user's own settings, only the font carries over."""
    load_backend()
    style = style.over(current())
    chosen = current_fonts()
    if style.font:
        chosen["font.family"] = style.font
    chosen["font.size"] = style.font_size_pt or FONT_SIZE_PT
    chosen["figure.figsize"] = (style.width_in or PAGE_IN, _USUAL_HEIGHT_IN)
    earlier = _current.set(style)
    try:
        with matplotlib.style.context(["default", _SETTINGS, chosen]):
            yield
    finally:
        _current.reset(earlier)


def _inches(width: Width) -> float:
    text = str(width).strip().casefold()
    if text in _NAMED_WIDTHS_IN:
        return _NAMED_WIDTHS_IN[text]
    length = _LENGTH.fullmatch(text)
    if length:
        inches = float(length["number"].replace(",", ".")) / _UNITS_PER_INCH[length["unit"]]
        if _NARROWEST_IN <= inches <= _WIDEST_IN:
            return inches
    raise PqlabError(
        f"width cannot be '{text[:40]}'. Give 'column', 'page', or from {_NARROWEST_IN} to {_WIDEST_IN} inches, "
        "as a number or as a length such as '8.5cm' or '252pt'."
    )


def _points(font_size: float) -> float:
    length = _LENGTH.fullmatch(str(font_size).strip().casefold())
    if length and length["unit"] in ("", "pt"):
        points = float(length["number"].replace(",", "."))
        if _SMALLEST_FONT_PT <= points <= _LARGEST_FONT_PT:
            return points
    raise PqlabError(
        f"font_size cannot be '{str(font_size)[:40]}'. Give from {_SMALLEST_FONT_PT} to {_LARGEST_FONT_PT} points."
    )


def _installed_font(font: str) -> str:
    """Spell a font as matplotlib does. For one that is missing, matplotlib would silently take another."""
    installed = [*_GENERIC_FONTS, *font_manager.fontManager.get_font_names()]
    for name in installed:
        if name.casefold() == str(font).strip().casefold():
            return name
    shown = str(font)[:60]
    nearest = nearest_name(shown, installed, similarity=0.6)
    hint = f" Did you mean '{nearest}'?" if nearest else ""
    raise PqlabError(
        f"matplotlib has no font '{shown}'.{hint} Give 'serif', 'sans-serif', 'STIXGeneral' (which is like Times), "
        "or the name of an installed font."
    )
