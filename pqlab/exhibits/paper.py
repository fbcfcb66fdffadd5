"""`Paper`, which saves the exhibits that a notebook shows."""

import contextlib
import copy
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar, cast

from pqlab.errors import PqlabError
from pqlab.exhibits import own_plots, style
from pqlab.exhibits.base import Exhibit
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.style import Style, Width
from pqlab.typed_input import user_path

AnyExhibit = TypeVar("AnyExhibit", bound=Exhibit)

BUILD_LOG = ".pqlab-added"
"""A file in the folder of a paper that is being built. It lists the exhibits added so far, one to a line."""

# A key becomes a file's name, a Typst label and a LaTeX label.
_KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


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

    def __init__(
        self,
        folder: str | Path | None = None,
        width: Width | None = None,
        font: str | None = None,
        font_size: float | None = None,
    ) -> None:
        self.folder = None if folder is None else user_path(folder)
        self._style = Style.checked(width, font, font_size)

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

    def add(self, exhibit: AnyExhibit, key: str | None = None) -> AnyExhibit:
        """Save an exhibit, and return it for the notebook to show.

        Adding to a key again replaces its files, so a cell can be run twice. During `pqlab paper` it is an error
        unless the content is the same, since one of the two would be missing from the PDF.

        Args:
            exhibit: A `Table`, `Figure` or `Text`.
            key: The name of its files, in place of its own. Use this to add the same exhibit of two runs.
        """
        if not isinstance(exhibit, Exhibit):
            raise PqlabError(
                f"`paper.add` takes a Table, a Figure or a Text, and got a {type(exhibit).__name__}. "
                "Wrap it with `Table.from_frame` or `Figure` from `pqlab.study`."
            )
        if key is not None:
            require_valid_key(key)
            exhibit = copy.copy(exhibit)
            exhibit.key = key
        if isinstance(exhibit, Figure):
            exhibit = cast(AnyExhibit, exhibit.in_style(self._style))
        if self.folder is None:
            return exhibit
        if (self.folder / BUILD_LOG).exists():
            _log_once(exhibit, self.folder)
        exhibit.save(self.folder)
        return exhibit


def require_valid_key(key: str) -> None:
    if not _KEY.fullmatch(str(key)):
        raise PqlabError(f"'{key}' cannot be an exhibit's key. Use letters, digits, '-', '_' and '.' only.")


def added_so_far(folder: Path) -> list[AddedExhibit]:
    """List the exhibits that were added to a paper that is being built, in order."""
    lines = (folder / BUILD_LOG).read_text(encoding="utf-8").splitlines()
    return [AddedExhibit(**json.loads(line)) for line in lines]


def _log_once(exhibit: Exhibit, folder: Path) -> None:
    """Log a new key, and refuse a used one if its content would change."""
    added = AddedExhibit(exhibit.kind, exhibit.key)
    if added not in added_so_far(folder):
        with (folder / BUILD_LOG).open("a", encoding="utf-8") as log:
            log.write(json.dumps(asdict(added)) + "\n")
        return
    for extension, content in exhibit.files().items():
        if exhibit.file(folder, extension).read_bytes() != content:
            raise PqlabError(
                f"two different exhibits have the key '{exhibit.key}', and one would replace the other. "
                "Give one of them another key, as in `paper.add(exhibit, key=...)`."
            )
