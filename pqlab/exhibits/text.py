"""Generated paragraphs, and the numbers in them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pqlab.exhibits.base import Exhibit, html_paragraph
from pqlab.text import escaping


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
        macros = [_latex_macro(f"{self.key} {name}", text) for name, text in self.numbers.items()]
        macros += [_latex_macro(f"{self.key} {name} text", text) for name, text in self.paragraphs.items()]
        return {
            "json": json.dumps(self.paragraphs, ensure_ascii=False, indent=1).encode(),
            "tex": "".join(macros).encode(),
        }

    def _shown(self) -> list[str]:
        return [text for name, text in self.paragraphs.items() if text and name not in self.paper_only]

    def _repr_html_(self) -> str:
        return "\n".join(map(html_paragraph, self._shown()))

    def __repr__(self) -> str:
        return "\n\n".join(self._shown())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<Text {self.key}>")


def _latex_macro(words: str, text: str) -> str:
    name = re.sub("[^A-Za-z]", "", words.title())  # LaTeX allows only letters in a macro's name.
    return f"\\newcommand{{\\pq{name}}}{{{escaping.latex(text)}}}\n"
