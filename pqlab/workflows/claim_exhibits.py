"""The verdicts on the claims, as tables and as sentences."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pqlab import discovery
from pqlab.analysis.claims import claims_for
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import source_column
from pqlab.analysis.verdicts import CONTRADICTED, INCONCLUSIVE, SUPPORTED
from pqlab.exhibits.defaults import power_sentences
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.results.base import Results
from pqlab.results.run import Run
from pqlab.text.formatting import counted, estimate, listed, number
from pqlab.tls.exhibits import labels

_METHOD = (
    "A run's verdict needs its whole 95% interval on one side of the threshold. That is a jackknife over blocks, "
    "widened below (Bonferroni) where the number is the largest of many, which noise lifts."
)
_YEAR_DIGITS = 4


def claims_table(verdicts: pd.DataFrame, run: Results | None = None) -> Table:
    """Tabulate claims with their verdicts, on their papers' own tables and on a run.

    Args:
        verdicts: Rows of `pqlab.claims`.
        run: The run that they were judged on, so that the caption can say where it was measured.
    """
    papers = list(dict.fromkeys(_citation(paper) for paper in verdicts["paper"] if paper))
    has_several_origins = verdicts["paper"].nunique() > 1
    columns = [("", "Claim"), ("", "Deciding number"), ("", "Holds if")]
    if papers:
        columns += [("On the paper's tables", "Verdict"), ("On the paper's tables", "Number")]
    columns += [("On this run", "Verdict"), ("On this run", "Number")]

    rows = []
    for verdict in verdicts.to_dict("records"):
        claim = verdict["claim"]
        if has_several_origins:
            claim += f" [{_citation(verdict['paper']).split()[0] if verdict['paper'] else 'ours'}]"
        row = [claim, verdict["number"], verdict["threshold"]]
        if papers:
            row += [verdict["published_verdict"], number(verdict["published_value"])]
        rows.append([*row, _with_reason(verdict), estimate(verdict, "run_value", ends=True)])

    if papers:
        caption = f"Claims by {listed(papers)}, each put to one test on the published tables and on this run. {_METHOD}"
    else:
        caption = f"Our claims, each put to one test on this run. {_METHOD}"
    if run is not None:
        metrics = [claim.metric for claim in claims_for(run.study)]
        caption = labels.caption(run, caption, metrics, marks="")
        is_own_study = run.study not in discovery.built_in_names()
        is_about_energy = any(source_column(metric) != "source" for metric in metrics)
        if isinstance(run, Run) and is_own_study and is_about_energy:
            caption = " ".join([caption, *power_sentences(run)])
    return Table("claims", caption, columns, rows, verdicts, text_columns=len(columns))


def claims_tables(verdicts: pd.DataFrame, runs: Mapping[str, Results]) -> list[Table]:
    """Make a `claims_table` for each study that has claims, since they do not all fit one page.

    Args:
        verdicts: The result of `pqlab.claims`.
        runs: The runs that were judged, as `pqlab.load_runs` returns them.
    """
    tables = []
    for study, of_study in verdicts.groupby("study", sort=False):
        tables.append(replace(claims_table(of_study, runs.get(study)), key=claims_key(study)))
    return tables


def claims_key(study: str) -> str:
    """The key of a study's table of claims."""
    return "claims" if study == "handshakes" else f"claims-{study}"


def claims_text(verdicts: pd.DataFrame) -> Text:
    """Count the verdicts in sentences, and name the claims on which a run and its paper disagree.

    Args:
        verdicts: The result of `pqlab.claims`.
    """
    numbers = Numbers()
    on_published = _tally(numbers, "published", verdicts.loc[verdicts["paper"] != "", "published_verdict"])
    on_runs = _tally(numbers, "run", verdicts["run_verdict"])
    abstract = f"We test {numbers.note('count', len(verdicts))} claims."
    own_count = int((verdicts["paper"] == "").sum())
    if own_count:
        abstract += (
            f" Of those, {numbers.note('own', own_count)} {'is' if own_count == 1 else 'are'} our own."
        )
    if on_published:
        abstract += f" On the papers' own tables, {on_published}."
    if on_runs:
        abstract += f" On our runs, {on_runs}."
    paragraphs = {
        "abstract": abstract,
        "differences": _differences(verdicts),
        "remarks": " ".join(remark for remark in verdicts["remark"] if remark),
    }
    return Text("claims", paragraphs, numbers)


def _with_reason(verdict: Mapping[str, Any]) -> str:
    if verdict["run_why"]:
        return f"{verdict['run_verdict']}: {verdict['run_why']}"
    return str(verdict["run_verdict"])


def _tally(numbers: Numbers, side: str, verdicts: pd.Series) -> str:
    """Such as "3 are supported and 1 is contradicted"."""
    phrases = []
    for kind in (SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_MEASURED):
        count = int((verdicts == kind).sum())
        numbers.note(f"{side} {kind}", count)
        if count:
            phrases.append(f"{count} {'is' if count == 1 else 'are'} {kind}")
    return listed(phrases) if phrases else ""


def _differences(verdicts: pd.DataFrame) -> str:
    is_decided = verdicts[["published_verdict", "run_verdict"]].isin([SUPPORTED, CONTRADICTED])
    decided = verdicts[is_decided.all(axis=1)]
    if decided.empty:
        return "No claim is decided by both sets of data."
    differing = decided[decided["published_verdict"] != decided["run_verdict"]]
    sentences = [
        f"Both sets of data decide {counted(len(decided), 'claim')}, and disagree on {len(differing)}."
    ]
    for row in differing.itertuples():
        sentences.append(
            f"“{row.claim}” is {row.published_verdict} there and {row.run_verdict} here ({row.number}: "
            f"{number(row.published_value)} against {number(row.run_value)})."
        )
    return " ".join(sentences)


def _citation(paper: str) -> str:
    """The key "hoque2026" gives "Hoque (2026)". A key without a year is left as it is."""
    author = paper[:-_YEAR_DIGITS]
    year = paper[-_YEAR_DIGITS:]
    return f"{author.title()} ({year})" if author and year.isdigit() else paper
