"""`numbers.tex` and `numbers.typ`, which gather the macros of all the texts and numbers in a paper's folder."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pqlab.exhibits.base import write_file
from pqlab.exhibits.keys import macro_names
from pqlab.printable import one_line
from pqlab.text import escaping

FOR_LATEX = "numbers.tex"
FOR_TYPST = "numbers.typ"

_MACRO_DEFINITION = re.compile(r"^\\newcommand\{\\(pq[A-Za-z]*)", re.MULTILINE)
"""The start of a line that `latex_macros` writes, up to the end of the macro's name."""
_STARTS_OF_OUR_LINES = (rb"\newcommand{\pq", rb"\providecommand{\pq", b"#let pq")


def latex_macros(macros: Mapping[str, str]) -> str:
    """Define each macro for LaTeX, one to a line."""
    lines = [f"\\newcommand{{\\{name}}}{{{escaping.latex(text)}}}\n" for name, text in macros.items()]
    return escaping.with_definitions("".join(lines))


def typst_macros(macros: Mapping[str, str]) -> str:
    """Define each macro for Typst as a string, which Typst never reads as markup."""
    lines = []
    for name, text in macros.items():
        escaped = one_line(text).replace("\\", "\\\\").replace('"', '\\"')
        lines.append(f'#let {name} = "{escaped}"\n')
    return "".join(lines)


def defined_in(file: Path) -> list[str]:
    """List the macros that a text's LaTeX file defines."""
    return _MACRO_DEFINITION.findall(file.read_text(encoding="utf-8"))


def foreign_file(folder: Path) -> Path | None:
    """Find a `numbers.tex` or `numbers.typ` that has lines of the user's, which `gather` would lose."""
    for file in (folder / FOR_LATEX, folder / FOR_TYPST):
        lines = file.read_bytes().splitlines() if file.is_file() else []
        if not all(line.startswith(_STARTS_OF_OUR_LINES) for line in lines if line):
            return file
    return None


def gather(folder: Path) -> None:
    """Write both files from those in `folder/text`."""
    write_file(folder / FOR_LATEX, joined_macros(_sources(folder, "tex")).encode())
    write_file(folder / FOR_TYPST, "".join(_sources(folder, "typ").values()).encode())


def _sources(folder: Path, extension: str) -> dict[str, str]:
    files = sorted(folder.glob(f"text/*.{extension}"))
    return {file.stem: file.read_text(encoding="utf-8") for file in files}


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
            if definition and counts[definition[1]] > 1:
                lines.append(f"{definition[0]}Of{ending}{line[definition.end() :]}")
            else:
                lines.append(line)
    return "".join(lines)
