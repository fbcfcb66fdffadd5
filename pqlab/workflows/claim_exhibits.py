"""The verdicts on the claims, as tables and as sentences."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from pqlab import discovery
from pqlab.analysis.claims import claims_for
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import source_column
from pqlab.analysis.verdicts import (
    CONTRADICTED,
    DIFFERS_HERE,
    HOLDS_HERE,
    INCONCLUSIVE,
    NOT_CHECKABLE,
    NOT_COMPARABLE,
    SUPPORTED,
)
from pqlab.exhibits.defaults import power_sentences
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.printable import one_line
from pqlab.public_calls import public
from pqlab.results.base import Results
from pqlab.results.mixed_run import best_of
from pqlab.results.run import Run
from pqlab.text.formatting import counted, listed, number, paragraph
from pqlab.tls.exhibits import labels
from pqlab.workflows import claim_words
from pqlab.workflows.judging import is_partly_judged_on_portable

_METHOD = (
    "A run's verdict needs its whole 95% interval on one side of the threshold. That is a jackknife, widened "
    "(Bonferroni) where the number is the worst of many, and never narrower than a rate's binomial noise."
)
_PRIMARY = "*"
_OUR_THRESHOLD = "†"
# For each verdict, what one claim and what several claims do.
_PREDICATES = {
    SUPPORTED: ("is supported", "are supported"),
    CONTRADICTED: ("is contradicted", "are contradicted"),
    HOLDS_HERE: ("holds here too", "hold here too"),
    DIFFERS_HERE: ("differs here", "differ here"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    NOT_COMPARABLE: ("is not comparable", "are not comparable"),
    NOT_CHECKABLE: ("is not checkable", "are not checkable"),
    NOT_MEASURED: ("is not measured", "are not measured"),
}
_YEAR_DIGITS = 4
_LINE_CHARACTERS = 26


class _ClaimsTable(Table):
    """A table whose long cells come broken into lines.

    The paper of a project from an earlier release has no widths for this many columns. It shrinks the table to
    fit the page instead, which would make unbroken cells too small to read.
    """

    def _for_typst(self, cell: str) -> str:
        return textwrap.fill(cell, _LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False)


@public
def claims_table(verdicts: pd.DataFrame, run: Results | None = None) -> Table:
    """Tabulate claims with their verdicts, on their papers' own tables and on a run.

    Args:
        verdicts: Rows of `pqlab.claims`.
        run: The run that they were judged on, so that the caption can say where it was measured.
    """
    papers = list(dict.fromkeys(citation(paper) for paper in verdicts["paper"] if paper))
    has_several_origins = verdicts["paper"].nunique() > 1
    has_here_column = bool(papers) or NOT_COMPARABLE in set(verdicts["run_verdict"])
    columns = [("", "Claim"), ("", "Deciding number"), ("", "Holds if")]
    if papers:
        columns += [("On the paper's tables", "Agrees with its text?"), ("On the paper's tables", "Number")]
    if has_here_column:
        columns += [
            ("On this run", heading)
            for heading in ("Replicates on like hardware?", "Number", "Holds here too?")
        ]
    else:
        columns += [("On this run", "Verdict"), ("On this run", "Number")]

    rows = []
    for verdict in verdicts.to_dict("records"):
        row = [
            _claim_cell(verdict, names_origin=has_several_origins),
            verdict["number"],
            verdict["threshold"],
        ]
        if _has_our_threshold(verdict):
            row[-1] += _OUR_THRESHOLD
        if papers:
            row += [claim_words.published_words(verdict), number(verdict["published_value"])]
        row += [claim_words.run_words(verdict), claim_words.run_number(verdict)]
        if has_here_column:
            row.append(claim_words.here_words(verdict))
        rows.append(row)

    caption = _caption(verdicts, papers)
    if run is not None:
        run = best_of(run)  # Most claims were judged on that part.
        metrics = [claim.metric for claim in claims_for(run.study)]
        caption = labels.caption(run, caption, metrics, marks="")
        if isinstance(run, Run) and is_partly_judged_on_portable(claims_for(run.study), run):
            caption += " The claims that need portable code are an exception, and were judged on the portable trials."
        if any(claim.about for claim in claims_for(run.study)):
            caption += " A claim about certain algorithms is judged on those alone, if the run has them all."
        is_own_study = run.study not in discovery.built_in_names()
        is_about_energy = any(source_column(metric) != "source" for metric in metrics)
        if isinstance(run, Run) and is_own_study and is_about_energy:
            caption = " ".join([caption, *power_sentences(run)])
    return _ClaimsTable("claims", caption, columns, rows, verdicts, text_columns=len(columns))


@public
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


@public
def claims_text(verdicts: pd.DataFrame) -> Text:
    """Count the answers to each question in sentences, and name the claims on which a run and its paper disagree.

    Args:
        verdicts: The result of `pqlab.claims`.
    """
    numbers = Numbers()
    distinct = distinct_claims(verdicts)
    unlike = distinct[distinct["run_verdict"] == NOT_COMPARABLE]
    on_published = _tally(numbers, "published", distinct.loc[distinct["paper"] != "", "published_verdict"])
    on_runs = _tally(numbers, "run", distinct["run_verdict"])
    on_unlike = _tally(numbers, "here", unlike.loc[unlike["here_verdict"] != NOT_COMPARABLE, "here_verdict"])

    sentences = [f"We test {numbers.note('count', len(distinct))} claims."]
    own_count = int((distinct["paper"] == "").sum())
    if own_count:
        sentences.append(
            f"Of those, {numbers.note('own', own_count)} {'is' if own_count == 1 else 'are'} our own."
        )
    if on_published:
        sentences.append(f"On the papers' own tables, {on_published}.")
    if on_runs:
        sentences.append(f"On our runs, {on_runs}.")
    if on_unlike:
        sentences.append(f"Of those that are not comparable, {on_unlike}.")
    sentences.append(_provisional_sentence(numbers, distinct))
    paragraphs = {
        "abstract": paragraph(*sentences),
        "tables": _against_own_tables(distinct),
        "differences": _differences(distinct),
        "here": _differences_here(unlike),
        "remarks": _remarks(verdicts),
    }
    return Text("claims", paragraphs, numbers)


def distinct_claims(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Leave out the rows that are only another reading of a claim."""
    return verdicts[~verdicts["variant_of"].isin(verdicts["id"])]


def _remarks(verdicts: pd.DataFrame) -> str:
    """Give each caution on a line of its own, if a run or a table could test its claim."""
    is_tested = (verdicts[["published_verdict", "run_verdict"]] != NOT_MEASURED).any(axis="columns")
    with_remark = verdicts[is_tested & (verdicts["remark"] != "")]
    return "\n".join(f"On “{row.claim}”: {one_line(row.remark)}" for row in with_remark.itertuples())


def _claim_cell(verdict: claim_words.Row, *, names_origin: bool) -> str:
    places = []
    if names_origin:
        places.append(citation(verdict["paper"]).split()[0] if verdict["paper"] else "ours")
    if verdict["section"]:
        places.append(verdict["section"])
    if verdict["variant_of"]:
        places.append("another reading of a claim")
    text: str = verdict["claim"] + (_PRIMARY if verdict["primary"] else "")
    return f"{text} ({', '.join(places)})" if places else text


def _has_our_threshold(verdict: claim_words.Row) -> bool:
    return bool(verdict["paper"]) and verdict["threshold_from"] == "ours"


def _caption(verdicts: pd.DataFrame, papers: Sequence[str]) -> str:
    sentences = ["Our claims, each put to one test on this run.", _METHOD]
    if papers:
        sentences[0] = (
            f"Claims by {listed(papers)}, each put to one test on the published tables and on this run."
        )
    scopes = [scope for scope in verdicts["interval_scope"].unique() if scope]
    if scopes:
        sentences.append(f"The intervals hold {' or '.join(scopes)}.")
    if verdicts["provisional"].any():
        sentences.append(claim_words.PROVISIONAL_NOTE)
    if verdicts["primary"].any():
        sentences.append(f"{_PRIMARY} A primary claim; those are corrected together (Holm).")
    if any(_has_our_threshold(verdict) for verdict in verdicts.to_dict("records")):
        sentences.append(f"{_OUR_THRESHOLD} The threshold is our reading of the paper's words.")
    return paragraph(*sentences)


def _tally(numbers: Numbers, side: str, verdicts: pd.Series) -> str:
    """Such as "3 are supported and 1 is contradicted"."""
    phrases = []
    for kind, (singular, plural) in _PREDICATES.items():
        count = int((verdicts == kind).sum())
        numbers.note(f"{side} {kind}", count)
        if count:
            phrases.append(f"{count} {singular if count == 1 else plural}")
    return listed(phrases) if phrases else ""


def _provisional_sentence(numbers: Numbers, verdicts: pd.DataFrame) -> str:
    decided = verdicts[verdicts["here_verdict"].isin(claim_words.DECIDED)]
    count = int(decided["provisional"].sum())
    numbers.note("provisional", count)
    if not count:
        return ""
    return (
        f"With {counted(len(decided), 'claim')} found to hold or to fail on our hosts, {count} "
        f"{'verdict is' if count == 1 else 'verdicts are'} provisional, for want of replicates or of "
        "undisturbed blocks."
    )


def _against_own_tables(verdicts: pd.DataFrame) -> str:
    """Name the claims that their own paper's tables contradict."""
    sentences = []
    for row in verdicts[verdicts["published_verdict"] == CONTRADICTED].itertuples():
        figures = f"{row.number}: {number(row.published_value)}, against {row.threshold}"
        if row.published_why:
            figures += f"; it {row.published_why.removeprefix('it ')}"
        sentences.append(f"“{row.claim}” ({figures}).")
    if not sentences:
        return "No paper's tables contradict its text."
    return paragraph(f"A paper's own tables contradict {counted(len(sentences), 'claim')}.", *sentences)


def _differences(verdicts: pd.DataFrame) -> str:
    """Name the claims that a paper's tables and a comparable run decide differently."""
    is_decided = verdicts[["published_verdict", "run_verdict"]].isin([SUPPORTED, CONTRADICTED])
    decided = verdicts[is_decided.all(axis=1)]
    if decided.empty:
        return "No claim is decided both by its paper's tables and by a comparable run."
    differing = decided[decided["published_verdict"] != decided["run_verdict"]]
    sentences = [
        f"A paper's tables and a comparable run both decide {counted(len(decided), 'claim')}, and disagree on "
        f"{len(differing)}."
    ]
    for row in differing.to_dict("records"):
        sentences.append(
            f"“{row['claim']}” is {row['published_verdict']} there, and on our run {claim_words.run_words(row)}."
        )
    return paragraph(*sentences)


def _differences_here(not_comparable: pd.DataFrame) -> str:
    """Name the claims that do not hold on a run which is unlike their paper's."""
    sentences = []
    for row in not_comparable[not_comparable["here_verdict"] == DIFFERS_HERE].to_dict("records"):
        figures = f"{row['number']}: {claim_words.run_number(row)}, against {row['threshold']}"
        verdict = claim_words.with_reason(
            row["here_verdict"], row["here_why"], provisional=row["provisional"]
        )
        sentences.append(f"“{row['claim']}” {verdict}; {figures}.")
    if not sentences:
        return ""
    return paragraph(*sentences, "Those runs lacked what the claims need, so they contradict no paper.")


def citation(paper: str) -> str:
    """The key "hoque2026" gives "Hoque (2026)". A key without a year is left as it is."""
    author = paper[:-_YEAR_DIGITS]
    year = paper[-_YEAR_DIGITS:]
    return f"{author.title()} ({year})" if author and year.isdigit() else paper
