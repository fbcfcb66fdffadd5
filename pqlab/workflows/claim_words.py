"""The rows of `pqlab.claims` in words, for a terminal and for the paper's tables."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.estimates import FEWEST_FOR_VERDICT
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.verdicts import CONTRADICTED, DIFFERS_HERE, HOLDS_HERE, NOT_COMPARABLE, SUPPORTED
from pqlab.printable import one_line
from pqlab.text.formatting import estimate, number
from pqlab.workflows.judging import CLAUSE_SEPARATOR

Row = Mapping[str, Any]

DECIDED = (SUPPORTED, CONTRADICTED, HOLDS_HERE, DIFFERS_HERE)
PROVISIONAL_NOTE = (
    f"A verdict on timing from fewer than {FEWEST_FOR_VERDICT} replicates is provisional, as is one with too "
    "few undisturbed blocks to check it."
)

_QUESTIONS = (
    "published: do the paper's tables agree with its text?",
    "run: does it replicate on like hardware?",
    "here: does it hold on this run's hardware too?",
)
_THRESHOLD_ORIGINS = {"paper": "the paper's threshold", "ours": "our threshold"}


def claims_as_text(verdicts: pd.DataFrame) -> str:
    """Write each claim with its threshold, its needs and its verdicts."""
    paragraphs = ["\n".join(map(one_line, _lines_of(row))) for row in verdicts.to_dict("records")]
    legend = list(_QUESTIONS)
    if verdicts["provisional"].any():
        legend.append(PROVISIONAL_NOTE)
    return "\n\n".join([*paragraphs, "\n".join(legend)])


def run_number(row: Row) -> str:
    """Write the run's number. A count that was the same in every trial needs no interval."""
    if row["run_value_ci_low"] == row["run_value_ci_high"]:
        return number(row["run_value"])
    return estimate(row, "run_value")


def run_words(row: Row) -> str:
    """Say whether the claim replicates on like hardware, and why."""
    return with_reason(row["run_verdict"], row["run_why"], provisional=row["provisional"])


def here_words(row: Row) -> str:
    """Say whether the claim holds here too, without the reasons that `run_words` gives."""
    already_given = row["run_why"].split(CLAUSE_SEPARATOR)
    clauses = [clause for clause in row["here_why"].split(CLAUSE_SEPARATOR) if clause not in already_given]
    return with_reason(row["here_verdict"], CLAUSE_SEPARATOR.join(clauses), provisional=row["provisional"])


def published_words(row: Row) -> str:
    """Say whether the paper's tables agree with its text, and why."""
    if row["published_verdict"] == NOT_MEASURED:
        return NOT_MEASURED
    return with_reason(row["published_verdict"], row["published_why"], provisional=False)


def with_reason(verdict: str, why: str, *, provisional: bool) -> str:
    """Write a verdict with its reason. One that decides the claim says if it is provisional."""
    mark = " (provisional)" if provisional and verdict in DECIDED else ""
    if why.startswith("differs in "):  # It says what the verdict says, and more.
        return f"{why}{mark}"
    return f"{verdict}{mark}: {why}" if why else f"{verdict}{mark}"


def _lines_of(row: Row) -> list[str]:
    origin = ", ".join(part for part in (row["paper"] or row["study"], row["section"]) if part)
    threshold = f"{row['number']}: {row['threshold']}"
    if row["paper"]:
        threshold += f" ({_THRESHOLD_ORIGINS[row['threshold_from']]})"
    fields = {"holds if": threshold, "needs": row["needs"]}
    if row["paper"]:
        value = number(row["published_value"]) if pd.notna(row["published_value"]) else ""
        fields["published"] = _with_details(row["published_verdict"], value, row["published_why"])

    value = run_number(row) if pd.notna(row["run_value"]) else ""
    if "[" in value:
        value += f" {row['interval_scope']}"
    mark = "provisional" if row["provisional"] else ""
    fields["run"] = _with_details(row["run_verdict"], value, mark, row["run_why"])
    if row["run_verdict"] != NOT_MEASURED and (row["paper"] or row["run_verdict"] == NOT_COMPARABLE):
        fields["here"] = here_words(row)
    fields["note"] = row["remark"]
    return [f"{row['claim']} ({origin})", *(f"  {name:9}  {text}" for name, text in fields.items() if text)]


def _with_details(verdict: str, *details: str) -> str:
    return f"{verdict} ({CLAUSE_SEPARATOR.join(detail for detail in details if detail)})"
