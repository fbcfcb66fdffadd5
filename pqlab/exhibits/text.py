"""Generated paragraphs, and the numbers in them."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pqlab.exhibits.base import Exhibit, html_paragraph
from pqlab.exhibits.keys import macro_names
from pqlab.printable import printable
from pqlab.text import escaping

_MACRO_DEFINITION = re.compile(r"^\\newcommand\{\\pq[A-Za-z]*", re.MULTILINE)
"""The start of a line that `Text` writes, up to the end of the macro's name."""


class Numbers(dict[str, str]):
    """The numbers that a text uses, by name, so that LaTeX authors get each as a macro too."""

    def note(self, name: str, value: object) -> str:
        """Keep `value` under `name`, and return it as text for the sentence."""
        self[name] = str(value)
        return self[name]


@dataclass(repr=False)
class Text(Exhibit):
    """Generated paragraphs for a notebook and the paper.

    Args:
        key: The name of its files.
        paragraphs: Each paragraph, under a name.
        numbers: Numbers from those paragraphs, each under a name. They become LaTeX macros.
        paper_only: The names of paragraphs that a notebook would only repeat.
    """

    paragraphs: dict[str, str]
    numbers: dict[str, str] = field(default_factory=dict)
    paper_only: Sequence[str] = ()

    kind = "text"

    def files(self) -> dict[str, bytes]:
        """Make the content of its files, by their extension: JSON for Typst, and LaTeX macros."""
        phrases = [f"{self.key} {name}" for name in self.numbers]
        phrases += [f"{self.key} {name} text" for name in self.paragraphs]
        texts = [*self.numbers.values(), *self.paragraphs.values()]
        macros = []
        for name, text in zip(macro_names(phrases), texts, strict=True):
            macros.append(f"\\newcommand{{\\pq{name}}}{{{escaping.latex(text)}}}\n")
        for_typst = {name: printable(text) for name, text in self.paragraphs.items()}
        return {
            "json": json.dumps(for_typst, ensure_ascii=False, indent=1).encode(),
            "tex": escaping.with_definitions("".join(macros)).encode(),
        }

    def _shown(self) -> list[str]:
        return [text for name, text in self.paragraphs.items() if text and name not in self.paper_only]

    def _repr_html_(self) -> str:
        return "\n".join(map(html_paragraph, self._shown()))

    def __repr__(self) -> str:
        return printable("\n\n".join(self._shown()))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<Text {self.key}>")


def joined_macros(latex_by_key: Mapping[str, str]) -> str:
    """Join the LaTeX of several texts, so that no macro is defined twice.

    The studies `kex1` and `kex2` both define `pqKexAboutCells`. Each such name gets its text's key as an ending,
    as in `pqKexAboutCellsOfKexOneAbout`.
    """
    counts = Counter(_MACRO_DEFINITION.findall("".join(latex_by_key.values())))
    endings = macro_names(list(latex_by_key))
    lines = []
    for latex, ending in zip(latex_by_key.values(), endings, strict=True):
        for line in latex.splitlines(keepends=True):
            definition = _MACRO_DEFINITION.match(line)
            if definition and counts[definition[0]] > 1:
                lines.append(f"{definition[0]}Of{ending}{line[definition.end() :]}")
            else:
                lines.append(line)
    return "".join(lines)
