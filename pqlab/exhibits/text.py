"""Generated paragraphs, and the numbers in them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pqlab.exhibits.base import Exhibit, html_paragraph
from pqlab.text import escaping

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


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
        texts = {f"{self.key} {name}": text for name, text in self.numbers.items()}
        texts |= {f"{self.key} {name} text": text for name, text in self.paragraphs.items()}
        names = _macro_names(list(texts))
        macros = [
            f"\\newcommand{{\\pq{names[words]}}}{{{escaping.latex(text)}}}\n" for words, text in texts.items()
        ]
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


def _macro_names(phrases: list[str]) -> dict[str, str]:
    """LaTeX allows only letters in a name. Digits are left out, unless only they tell two phrases apart."""
    plain_names = [_letters_of(phrase) for phrase in phrases]
    names = {}
    for phrase, name in zip(phrases, plain_names, strict=True):
        spelt_out = re.sub("[0-9]", lambda digit: f" {_DIGITS[int(digit[0])]} ", phrase)
        names[phrase] = name if plain_names.count(name) == 1 else _letters_of(spelt_out)
    return names


def _letters_of(phrase: str) -> str:
    return re.sub("[^A-Za-z]", "", phrase.title())
