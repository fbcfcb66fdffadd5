"""`@figure_exhibit`, which gives each of pqlab's own figures its style, its width and its choice of suites."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib
import matplotlib.figure
from matplotlib import pyplot

from pqlab.errors import warn
from pqlab.exhibits import style
from pqlab.exhibits.definition import exhibit
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.fitted_figure import FittedFigure
from pqlab.exhibits.selection import Load, Selection
from pqlab.exhibits.style import Style

FigureFunction = Callable[..., Figure]

_SELECTION = "chosen"
"""The keyword by which a figure's function gets its `Selection`."""
_WIDTH_HELP = {"width": "`column`, `page`, or a number of inches. The figure lays itself out for that width."}
_SUITES_HELP = {
    "suites": 'Show only these suites, such as `["X25519 + ML-DSA-44"]`.',
    "kems": "Show only these key exchanges.",
    "signatures": "Show only these signatures.",
}


class BuiltInFigure(Figure):
    """One of pqlab's own figures, which can be drawn again in a paper's style."""

    def __init__(
        self,
        key: str,
        caption: str,
        figure: matplotlib.figure.Figure,
        redraw: Callable[[Style, float | None], Figure | None] | None = None,
        table: str = "summary",
    ) -> None:
        super().__init__(key, caption, figure)
        self._redraw = redraw
        self._table = table
        self._drawn_caption = caption
        self._may_be_edited = False

    @property
    def figure(self) -> matplotlib.figure.Figure:
        """The matplotlib figure. In a notebook it also becomes pyplot's current figure, until the cell ends."""
        self._may_be_edited = True
        if isinstance(self._figure, FittedFigure):
            self._figure.hand_over()
            if _is_in_notebook():
                pyplot.figure(self._figure)
                # This has the notebook close it at the end of the cell.
                pyplot.draw_if_interactive()  # type: ignore[no-untyped-call]
        return self._figure

    @figure.setter
    def figure(self, figure: matplotlib.figure.Figure) -> None:
        self._figure = figure
        self._may_be_edited = True

    def _drawing(self) -> matplotlib.figure.Figure:
        return self._figure

    def _csv_remedy(self) -> str:
        if self._table.startswith("report."):
            return f'Its numbers are in a table: write `{self._table}(...).save("x.csv")`.'
        return f'Its numbers are in a table: write `run.table("{self._table}").to_csv("x.csv")`.'

    def in_style(self, defaults: Style, width_in: float | None = None) -> Figure:
        """Draw the figure again, with `defaults` for whatever was not chosen when it was made."""
        if self._redraw is None:
            return self
        redrawn = self._redraw(defaults, width_in)
        if redrawn is None:
            return self
        if self._may_be_edited:
            warn(
                f"the figure '{self.key}' keeps its own width and font, since drawing it again would lose changes "
                "to its `.figure`. Make it inside `with paper.styled():`."
            )
            return self
        redrawn.key = self.key
        if self.caption != self._drawn_caption:
            redrawn.caption = self.caption
        return redrawn


def figure_exhibit(
    *, suites: bool = True, load: Load | None = None, table: str = "summary"
) -> Callable[[FigureFunction], FigureFunction]:
    """Register a function that draws one of pqlab's figures, as `@exhibit` does.

    The function runs in pqlab's style, and ends with `plots.finish`. Callers get the argument `width`.

    Args:
        suites: Whether callers also get `suites`, `kems` and `signatures`.
        load: What callers may limit the load by, if anything. With this or `suites`, the function needs a
            keyword-only parameter `chosen`, which is a `Selection`.
        table: What holds the numbers that it plots: one of the run's tables, or a function of `report`.
    """
    help_by_option = dict(_WIDTH_HELP)
    if suites:
        help_by_option |= _SUITES_HELP
    if load:
        help_by_option[load.keyword] = "Show only these values of the study's parameter of this name."

    def decorate(function: FigureFunction) -> FigureFunction:
        @functools.wraps(function)
        def with_options(*args: Any, **kwargs: Any) -> Figure:
            options = {name: kwargs.pop(name, None) for name in help_by_option}
            selection = Selection.checked(options, load)
            if suites or load:
                kwargs[_SELECTION] = selection
            chosen_style = Style.checked(options["width"]).over(style.current())
            draw = functools.partial(function, *args, **kwargs)
            return _draw(draw, selection, chosen_style, style.current_fonts(), table)

        signature = _public_signature(function, list(help_by_option))
        with_options.__signature__ = signature  # type: ignore[attr-defined]
        with_options.__doc__ = _public_docstring(function, help_by_option)
        return exhibit(with_options)

    return decorate


def _draw(
    draw: Callable[[], Figure], selection: Selection, chosen: Style, fonts: dict[Any, Any], table: str
) -> Figure:
    """Call a figure's function, and keep what it takes to call it again."""
    style.load_backend()
    with matplotlib.rc_context(fonts), drawing(chosen):
        drawn = draw()

    def redraw(defaults: Style, width_in: float | None) -> Figure | None:
        """`None` if nothing would change."""
        completed = Style(width_in).over(chosen).over(defaults)
        if completed == chosen:
            return None
        return _draw(draw, selection, completed, fonts, table)

    caption = f"{drawn.caption} {selection.sentence()}".strip()
    return BuiltInFigure(drawn.key, caption, drawn._drawing(), redraw, table)


@contextlib.contextmanager
def drawing(chosen: Style) -> Iterator[None]:
    """Draw in pqlab's style, with users' names as plain text, and leave no figure open in pyplot."""
    open_before = set(pyplot.get_fignums())
    # A host's name may hold a dollar sign.
    with style.applied(chosen), matplotlib.rc_context({"text.parse_math": False}), pyplot.ioff():
        try:
            yield
        finally:
            for number in set(pyplot.get_fignums()) - open_before:
                pyplot.close(number)


def _public_signature(function: FigureFunction, options: list[str]) -> inspect.Signature:
    signature = inspect.signature(function)
    parameters = [parameter for name, parameter in signature.parameters.items() if name != _SELECTION]
    parameters += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in options]
    return signature.replace(parameters=parameters)


def _public_docstring(function: FigureFunction, help_by_option: dict[str, str]) -> str:
    """Add the options to the `Args` with which the function's docstring ends."""
    lines = [inspect.cleandoc(function.__doc__ or "")]
    lines += [f"    {name}: {text}" for name, text in help_by_option.items()]
    return "\n".join(lines)


def _is_in_notebook() -> bool:
    return "ipykernel" in sys.modules and "inline" in matplotlib.get_backend()
