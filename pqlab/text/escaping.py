"""Writing LaTeX and CSV so that a user's text is never taken for a command or a formula."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from pqlab.printable import one_line

_LATEX_SPECIALS = {
    "&": r"\&",
    "%": r"\%",
    "$": r"\$",
    "#": r"\#",
    "_": r"\_",
    "{": r"\{",
    "}": r"\}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # LaTeX would curl these, and babel makes a command of the first for German and other languages.
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "\ufffd": "?",  # It stands for a byte that was not UTF-8, and stops LuaLaTeX.
    # At the start of a row, these would be read as part of the `\\` before them.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_LATEX_SYMBOLS = {
    "±": r"$\pm$",
    "×": r"$\times$",
    "÷": r"$\div$",
    "−": "$-$",
    "–": "--",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "°": r"$^\circ$",
    "²": "$^2$",
    "…": r"\ldots{}",
    "√": r"$\surd$",
    "∞": r"$\infty$",
    "→": r"$\rightarrow$",
    "ρ": r"$\rho$",
    "η": r"$\eta$",
    "ω": r"$\omega$",
    "μ": r"$\mu$",
}
_TO_LATEX = str.maketrans(_LATEX_SPECIALS | _LATEX_SYMBOLS)

# The middle of `--`, `''` or `,,`, which a font would join into a dash or a quotation mark.
_MIDDLE_OF_A_LIGATURE = re.compile(r"(?<=[-–])(?=[-–])|(?<=')(?=')|(?<=,)(?=,)")
# What pdfLaTeX's default fonts may lack: anything outside Latin-1 but curly quotes and the em dash, and six within it.
_RARE_CHARACTER = re.compile(r"[^\x00-\xff\u2018\u2019“”\u2014]|[«»ÐÞðþ]")
_RARE_CHARACTER_MACRO = r"\pqcharacter"
# XeLaTeX and LuaLaTeX take any character. pdfLaTeX stops at one that it does not know, so it gets the code point.
_RARE_CHARACTER_DEFINITION = (
    r"\providecommand{\pqcharacter}[2]{\ifdefined\Umathchar#1\else\ifcsname u8:\detokenize{#1}\endcsname"
    r"{\ifnum\pdfstrcmp{\encodingdefault}{OT1}=0 \fontencoding{T1}\selectfont\fi#1}\else{[U+#2]}\fi\fi}%"
)

# Excel also takes the full-width signs, where it is set up for an East Asian language.
_START_OF_A_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")


def latex(text: object) -> str:
    """Escape LaTeX's special characters, and spell out the symbols that pqlab's tables use.

    Pass the whole document or fragment through `with_definitions` afterwards.

    Args:
        text: Any text, or a value to be written as text.
    """
    composed = unicodedata.normalize("NFC", one_line(text))  # macOS writes ü as u and an accent.
    pieces = [piece.translate(_TO_LATEX) for piece in _MIDDLE_OF_A_LIGATURE.split(composed)]
    return _RARE_CHARACTER.sub(_rare_character, "{}".join(pieces))


def _rare_character(found: re.Match[str]) -> str:
    return f"{_RARE_CHARACTER_MACRO}{{{found[0]}}}{{{ord(found[0]):04X}}}"


def with_definitions(source: str) -> str:
    """Define the macro that `latex` writes for a rare character, if the source uses it.

    Args:
        source: LaTeX that is to be a file of its own.
    """
    if _RARE_CHARACTER_MACRO not in source:
        return source
    return f"{_RARE_CHARACTER_DEFINITION}\n{source}"


def booktabs(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    alignment: str,
    groups: Sequence[tuple[str, int]] = (),
) -> str:
    """Write a LaTeX `tabular` with the rules of the package booktabs.

    pandas' `Styler` is not used, because it draws no rule under a group's heading.

    Args:
        headings: Each column's heading.
        rows: The cells. Their text is escaped.
        alignment: The columns as `tabular` takes them, such as "lrr".
        groups: The headings above the headings, each with its number of columns.
    """
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_group_lines(groups),
        _latex_row(map(latex, headings)),
        r"\midrule",
        *(_latex_row(map(latex, row)) for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _group_lines(groups: Sequence[tuple[str, int]]) -> list[str]:
    """Write the row of the groups' headings, and a rule under each that has a name."""
    if not groups:
        return []
    cells = []
    rules = []
    first_column = 1
    for name, span in groups:
        cells.append(rf"\multicolumn{{{span}}}{{c}}{{{latex(name)}}}")
        if name:
            rules.append(rf"\cmidrule(lr){{{first_column}-{first_column + span - 1}}}")
        first_column += span
    return [_latex_row(cells), *rules]


def _latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def csv_text(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Write a table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Args:
        frame: The table. Its numbers are written as they are, and its index is left out.
        header: Whether the first line names the columns.
    """
    safe = frame.set_axis(range(frame.shape[1]), axis="columns")  # Two columns may have one heading.
    for position in safe.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        cells = safe[position].tolist()
        safe[position] = pd.array([_guard_formula(cell) for cell in cells], dtype=object)
    headings = [_guard_formula(str(name)) for name in frame.columns]
    return str(safe.to_csv(index=False, header=headings if header else False, lineterminator="\n"))


def _guard_formula(cell: object) -> object:
    if isinstance(cell, str) and _START_OF_A_FORMULA.match(cell):
        return f"'{cell}"
    return cell
