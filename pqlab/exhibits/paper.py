"""`Paper`, which saves the exhibits that a notebook shows."""

import contextlib
import copy
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pqlab.errors import ArgumentError, PqlabError, say, warn
from pqlab.exhibits import adding, macros, own_plots, style
from pqlab.exhibits.base import Exhibit
from pqlab.exhibits.number import Number, number_of, require_free_macros
from pqlab.exhibits.provenance import Sources, results_in
from pqlab.exhibits.style import Style, Width
from pqlab.exhibits.text import Text
from pqlab.public_calls import public
from pqlab.results.base import Results
from pqlab.typed_input import user_path

BUILD_LOG = ".pqlab-added"
"""A file in the folder of a paper that is being built. It lists the exhibits added so far, one to a line."""


@dataclass(frozen=True)
class AddedExhibit:
    """A line of `BUILD_LOG`."""

    kind: str
    key: str


class Paper:
    """Saves the exhibits that a notebook shows, so that the paper can print them.

    Args:
        folder: Where the tables, figures and texts go. With `None`, nothing is saved.
        width: The width of each figure that names none: `column`, `page`, or a number of inches.
        font: The figures' font: `serif`, `sans-serif`, or the name of an installed font.
        font_size: Its size in points.
    """

    @public
    def __init__(
        self,
        folder: str | Path | None = None,
        width: Width | None = None,
        font: str | None = None,
        font_size: float | None = None,
    ) -> None:
        self.folder = None if folder is None else user_path(folder)
        self._style = Style.checked(width, font, font_size)

    @public
    @contextlib.contextmanager
    def styled(
        self, width: Width | None = None, font: str | None = None, font_size: float | None = None
    ) -> Iterator[None]:
        """Give the plots that are drawn in a `with` block pqlab's look, and this paper's width and font.

        Args:
            width: `column`, `page`, or a number of inches, in place of the paper's.
            font: A font in place of the paper's.
            font_size: A size in points, in place of the paper's.
        """
        with style.applied(self._style), own_plots.styled(width, font, font_size):
            yield

    @public
    def add(
        self,
        exhibit: Any,
        key: str | None = None,
        caption: str | None = None,
        run: Sources | None = None,
        width: Width | None = None,
    ) -> Exhibit:
        """Save a plot, a DataFrame or an exhibit for the paper, and return it for the notebook to show.

            paper.add(plot, key="latency", caption="Latency with one client.", run=run)

        Adding to a key again replaces its files, so a cell can be run twice. During `pqlab paper` it is an error
        unless the content is the same, since one of the two would be missing from the PDF.

        Args:
            exhibit: A matplotlib figure or axes, a seaborn plot, a DataFrame, a Series, or a `Table`, `Figure`
                or `Text`.
            key: The name of its files. An exhibit has its own; give another to add the same one of two runs.
            caption: What it shows, as plain text. It replaces an exhibit's own.
            run: The results that it shows, or a list of them. The caption then says where they came from.
                A plot or a DataFrame without it gets a warning; give `[]` if its numbers are from no run.
            width: `column`, `page`, or a number of inches, in place of the paper's.
        """
        if not isinstance(caption, str | None):
            raise ArgumentError("`caption` takes text in quotes. Give a run as `run=run`.")
        sets = results_in(run)
        width_in = Style.checked(width).width_in
        made = adding.as_exhibit(exhibit, key, sets, self._style)
        will_change = key or caption is not None or sets or width_in or self._style.width_in
        if made is exhibit and will_change:
            made = copy.copy(made)  # The caller's stays as it is, perhaps for another paper.
        made.key = key or made.key
        made = adding.fitted(made, self._style, width_in)
        adding.describe(made, caption, sets)
        self._save(made)
        if run is None:
            adding.warn_of_unknown_source(exhibit, made.key)
        return made

    @public
    def number(
        self,
        name: str,
        run: Results,
        column: str,
        *,
        table: str = "summary",
        decimals: int | None = None,
        where: Mapping[str, Any] | None = None,
        **cell: Any,
    ) -> Number:
        r"""Write one of a run's numbers to `numbers.tex` and `numbers.typ`, and return it to be shown.

            paper.number("hybrid latency", run, "latency_ms", kem="X25519MLKEM768", signature="ML-DSA-44")

        This defines `\pqHybridLatency`, and the same with the endings `Low` and `High` for its 95% interval,
        `Source` for a word such as "measured" or "estimated", and `Note` for where it came from.

        Args:
            name: What to call it. Its words make the macros' names, with any digits spelt out.
            run: A run, an import or a published set.
            column: The column that holds the number.
            table: One of `run.tables`.
            decimals: The digits after the point. By default it is rounded as `pqlab show` rounds it.
            where: As `cell`, for a column that is named like one of these arguments.
            **cell: The values that choose one row. A column that has only one value may be left out.
        """
        number = number_of(name, run, table, column, {**(where or {}), **cell}, decimals)
        self._save(number)
        if self.folder is not None:
            for caution in number.cautions():
                say(caution)
        return number

    def _save(self, exhibit: Exhibit) -> None:
        if self.folder is None:
            return
        if isinstance(exhibit, Text):
            require_free_macros(exhibit, self.folder)
        if (self.folder / BUILD_LOG).exists():  # The build gathers the macros at its end.
            _log_once(exhibit, self.folder)
            exhibit.save_in(self.folder)
        elif isinstance(exhibit, Text):
            _save_with_macros(exhibit, self.folder)
        else:
            exhibit.save_in(self.folder)


def _save_with_macros(text: Text, folder: Path) -> None:
    """Save a text or a number and gather the folder's macros, but never over lines that the user wrote."""
    foreign = macros.foreign_file(folder)
    if foreign is None:
        text.save_in(folder)
        macros.gather(folder)
        return
    problem = (
        f"{foreign} has lines of your own, so pqlab writes no macros. Rename it, or choose another folder."
    )
    if isinstance(text, Number):
        raise PqlabError(problem)
    text.save_in(folder)
    warn(problem)


def added_so_far(folder: Path) -> list[AddedExhibit]:
    """List the exhibits that were added to a paper that is being built, in order."""
    lines = (folder / BUILD_LOG).read_text(encoding="utf-8").splitlines()
    return [AddedExhibit(**json.loads(line)) for line in lines]


def _refuse_other_case(exhibit: Exhibit, folder: Path) -> None:
    """Refuse a new key whose files are another's. On a Mac's disk, letter case does not tell names apart."""
    for earlier in added_so_far(folder):
        is_alike = (earlier.kind, earlier.key.casefold()) == (exhibit.kind, exhibit.key.casefold())
        if is_alike and any(exhibit.file(folder, extension).exists() for extension in exhibit.files()):
            raise PqlabError(
                f"the keys '{earlier.key}' and '{exhibit.key}' name the same files on this disk, and one exhibit "
                "would replace the other. Give one of them another key."
            )


def _log_once(exhibit: Exhibit, folder: Path) -> None:
    """Log a new key, and refuse a used one if its content would change."""
    added = AddedExhibit(exhibit.kind, exhibit.key)
    if added not in added_so_far(folder):
        _refuse_other_case(exhibit, folder)
        with (folder / BUILD_LOG).open("a", encoding="utf-8") as log:
            log.write(json.dumps(asdict(added)) + "\n")
        return
    files = exhibit.files()
    if all(exhibit.file(folder, extension).read_bytes() == files[extension] for extension in files):
        return
    if isinstance(exhibit, Number):
        raise PqlabError(
            f"two different numbers have the name '{exhibit.paragraphs['name']}', and one would replace the "
            "other. Give one of them another name."
        )
    raise PqlabError(
        f"two different exhibits have the key '{exhibit.key}', and one would replace the other. "
        "Give one of them another key, as in `paper.add(exhibit, key=...)`."
    )
