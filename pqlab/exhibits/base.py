"""What a table, a figure and a text have in common: a key, and files that the paper reads."""

import html
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pqlab.errors import PqlabError
from pqlab.exhibits.keys import safe_key
from pqlab.folders import disk_errors
from pqlab.printable import printable
from pqlab.public_calls import public
from pqlab.typed_input import user_path

_FORMATS = ("pdf", "png", "svg", "tex", "csv")
# A name with one of these endings was meant for a file. Any other, such as `draft.v2`, is a folder's.
_REFUSED_FORMATS = "docx eps gif htm html jpeg jpg json md pgf ps tif tiff tsv txt typ webp xls xlsx"


@dataclass(repr=False)
class Exhibit(ABC):
    """Something that a notebook shows and the paper prints, both from this one object."""

    key: str
    """The name of its files, by which the paper's Typst source asks for it."""

    kind: ClassVar[str]
    """The folder that its files go into: `tables`, `figures` or `text`."""

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """Make the content of its files, by their extension."""

    @abstractmethod
    def exported(self, file_format: str) -> bytes:
        """Make the content of one file that stands alone: `pdf`, `png`, `svg`, `tex` or `csv`."""

    @public
    def save(self, folder: str | Path) -> None:
        """Write it to one file, or write all of its files into a folder.

        Args:
            folder: A file whose name ends in `.pdf`, `.png`, `.svg`, `.tex` or `.csv`. Or a folder, whose
                `tables`, `figures` or `text` then gets the files that a paper reads.
        """
        path = user_path(folder)
        ending = path.suffix.removeprefix(".").lower()
        if os.fspath(folder).endswith("/") or path.is_dir():
            self.save_in(path)
        elif ending in _FORMATS:
            self._save_file(path, ending)
        elif ending in _REFUSED_FORMATS.split():
            raise PqlabError(
                f"an exhibit cannot be saved as {path.suffix}. End the name in .pdf, .png, .svg, .tex or .csv."
            )
        else:
            self.save_in(path)

    def save_in(self, folder: Path) -> None:
        """Write the files that a paper reads."""
        for extension, content in self.files().items():
            write_file(self.file(folder, extension), content)

    def _save_file(self, file: Path, file_format: str) -> None:
        write_file(file, self.exported(file_format))

    def file(self, folder: Path, extension: str) -> Path:
        """Name the file with this extension that `save_in` writes."""
        return folder / self.kind / f"{safe_key(self.key)}.{extension}"


def write_file(file: Path, content: bytes) -> None:
    """Write a file, and make its folder if need be."""
    with disk_errors(file.parent):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def html_paragraph(text: str) -> str:
    escaped = html.escape(printable(text))
    # These classes keep MathJax from reading a name with two dollar signs as a formula.
    return f'<p class="tex2jax_ignore mathjax_ignore" style="max-width: 60em">{escaped}</p>'
