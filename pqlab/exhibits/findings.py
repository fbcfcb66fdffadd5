"""What a study found, in words for a reader outside the project. The paper is built around these findings."""

import enum
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pqlab.exhibits.text import Numbers, Text


@dataclass(frozen=True)
class Finding:
    """One result of a study. Every part is written from the run's data, and so changes with it."""

    headline: str
    """The result in about eight words, without a full stop. A study's first one is its section's heading."""
    summary: str
    """One sentence for the abstract, with the deciding number. It must make sense by itself."""
    meaning: str
    """One or two sentences for the introduction, which say why the result matters or what causes it."""
    evidence: str
    """The paragraph with which the section states the result: numbers, intervals and what those hold for."""


class Side(enum.Enum):
    """Where an estimate lies against a threshold. Only a whole 95% interval decides that."""

    BELOW = enum.auto()
    ABOVE = enum.auto()
    UNDECIDED = enum.auto()


def side_of(row: Mapping[str, Any], column: str, threshold: float) -> Side:
    """Tell on which side of a threshold an estimate lies. One without an interval is undecided.

    Args:
        row: A table's row, with the interval in `COLUMN_ci_low` and `COLUMN_ci_high`.
        column: The column of the estimate.
        threshold: What to compare it with, such as 1 for a ratio.
    """
    if row.get(f"{column}_ci_low", math.nan) > threshold:
        return Side.ABOVE
    if row.get(f"{column}_ci_high", math.nan) < threshold:
        return Side.BELOW
    return Side.UNDECIDED


def findings_key(study: str) -> str:
    """Give the key of the text that holds a study's findings."""
    return f"{study}-findings"


def findings_as_text(
    study: str,
    findings: Mapping[str, Finding | None],
    numbers: Numbers,
    further: Mapping[str, str] | None = None,
) -> Text:
    """Join a study's findings into one text. The finding `cost` gives the paragraphs `cost`, `cost headline` and so on.

    Args:
        study: The study's name.
        findings: The findings by name, the most important first. One for which the run has no data is `None`,
            and its paragraphs are empty.
        numbers: The numbers that they use.
        further: Any other paragraphs that the study's section needs.
    """
    paragraphs = {}
    paper_only = []
    for name, finding in findings.items():
        found = finding or Finding("", "", "", "")
        paragraphs[f"{name} headline"] = found.headline
        paragraphs[f"{name} summary"] = found.summary
        paragraphs[f"{name} meaning"] = found.meaning
        paragraphs[name] = found.evidence
        paper_only.append(f"{name} summary")
    return Text(findings_key(study), paragraphs | dict(further or {}), numbers, paper_only)


def findings_in(paragraphs: Mapping[str, str]) -> list[Finding]:
    """Read the findings back from the paragraphs of `findings_as_text`, without the empty ones."""
    findings = []
    for key, headline in paragraphs.items():
        name = key.removesuffix(" headline")
        if name != key and headline:
            summary = paragraphs[f"{name} summary"]
            findings.append(Finding(headline, summary, paragraphs[f"{name} meaning"], paragraphs[name]))
    return findings
