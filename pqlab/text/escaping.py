"""Writing LaTeX and CSV so that a user's text is never taken for a command or a formula."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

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
    "\n": " ",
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

_START_OF_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def latex(text: object) -> str:
    """Escape LaTeX's special characters, and spell out the symbols that pqlab's tables use.

    Args:
        text: Any text, or a value to be written as text.
    """
    return str(text).translate(_TO_LATEX)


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
    safe = frame.rename(columns=_guard_formula)
    for name in safe.select_dtypes(exclude=["number", "bool", "datetimetz"]):
        formulas = [cell for cell in safe[name].dropna().unique() if _is_formula(cell)]
        if formulas:
            guarded = {formula: _guard_formula(formula) for formula in formulas}
            safe[name] = safe[name].astype(object).replace(guarded)
    return str(safe.to_csv(index=False, header=header, lineterminator="\n"))


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and _START_OF_A_FORMULA.match(cell) is not None


def _guard_formula(cell: object) -> object:
    return f"'{cell}" if _is_formula(cell) else cell
