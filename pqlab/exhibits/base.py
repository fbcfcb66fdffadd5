"""What a table, a figure and a text have in common: a key, and files that the paper reads."""

import html
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pqlab.exhibits.keys import safe_key
from pqlab.folders import disk_errors
from pqlab.printable import printable
from pqlab.typed_input import user_path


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

    def save(self, folder: str | Path) -> None:
        """Write its files into `folder/tables`, `folder/figures` or `folder/text`."""
        with disk_errors(user_path(folder)):
            for extension, content in self.files().items():
                file = self.file(user_path(folder), extension)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)

    def file(self, folder: Path, extension: str) -> Path:
        """Name the file with this extension that `save` writes."""
        return folder / self.kind / f"{safe_key(self.key)}.{extension}"


def html_paragraph(text: str) -> str:
    escaped = html.escape(printable(text))
    # These classes keep MathJax from reading a name with two dollar signs as a formula.
    return f'<p class="tex2jax_ignore mathjax_ignore" style="max-width: 60em">{escaped}</p>'
