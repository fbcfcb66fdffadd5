"""Generated paragraphs, and the numbers in them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pqlab.exhibits import standalone
from pqlab.exhibits.base import Exhibit, html_paragraph
from pqlab.exhibits.keys import macro_names
from pqlab.exhibits.macros import latex_macros
from pqlab.printable import printable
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

    def macros(self) -> dict[str, str]:
        """Give the text of each of its LaTeX macros, by a name such as `pqSetupAttempted`."""
        phrases = [f"{self.key} {name}" for name in self.numbers]
        phrases += [f"{self.key} {name} text" for name in self.paragraphs]
        texts = [*self.numbers.values(), *self.paragraphs.values()]
        return {f"pq{name}": text for name, text in zip(macro_names(phrases), texts, strict=True)}

    def files(self) -> dict[str, bytes]:
        """Make the content of its files, by their extension: JSON for Typst, and LaTeX macros."""
        for_typst = {name: printable(text) for name, text in self.paragraphs.items()}
        return {
            "json": json.dumps(for_typst, ensure_ascii=False, indent=1).encode(),
            "tex": self.exported("tex"),
        }

    def exported(self, file_format: str) -> bytes:
        if file_format == "tex":
            return latex_macros(self.macros()).encode()
        if file_format == "csv":
            rows = pd.DataFrame([*self.numbers.items(), *self.paragraphs.items()], columns=["name", "text"])
            return escaping.csv_text(rows).encode()
        paragraphs = list(map(printable, self._printed()))
        return standalone.typeset({"paragraphs": paragraphs}, file_format)

    def _printed(self) -> list[str]:
        return [text for text in self.paragraphs.values() if text]

    def _shown(self) -> list[str]:
        return [text for name, text in self.paragraphs.items() if text and name not in self.paper_only]

    def _repr_html_(self) -> str:
        return "\n".join(map(html_paragraph, self._shown()))

    def __repr__(self) -> str:
        return printable("\n\n".join(self._shown()))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<Text {self.key}>")
