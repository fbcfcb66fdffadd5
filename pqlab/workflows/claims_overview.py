"""Every claim's verdicts in one table, and what they add up to. `claim_exhibits.py` gives the tests behind them."""

from collections.abc import Collection

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.verdicts import (
    CONTRADICTED,
    DIFFERS_HERE,
    HOLDS_HERE,
    INCONCLUSIVE,
    NOT_CHECKABLE,
    NOT_COMPARABLE,
    SUPPORTED,
)
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.public_calls import public
from pqlab.text.formatting import MISSING, counted, listed, paragraph
from pqlab.workflows import claim_words
from pqlab.workflows.claim_exhibits import citation, distinct_claims
from pqlab.workflows.judging import UNLIKE_CODE

_KEY = "claims-overview"
_PROVISIONAL = "*"
_UNLIKE = "†"
_ANSWERS = {
    SUPPORTED: "yes",
    HOLDS_HERE: "yes",
    CONTRADICTED: "no",
    DIFFERS_HERE: "no",
    INCONCLUSIVE: "undecided",
    NOT_COMPARABLE: MISSING,
    NOT_CHECKABLE: MISSING,
    NOT_MEASURED: MISSING,
}
_COLUMNS = (
    ("", "Source"),
    ("", "Claim"),
    ("Does it hold", "in their tables?"),
    ("Does it hold", "in a like set-up?"),
    ("Does it hold", "on our hosts?"),
)


@public
def claims_overview_table(verdicts: pd.DataFrame, studies: Collection[str]) -> Table:
    """Tabulate the claims of some studies, with a yes or a no for each of the three questions.

    Args:
        verdicts: The result of `pqlab.claims`.
        studies: The studies whose claims to list, such as the keys of `pqlab.load_runs`.
    """
    claims = _claims_of(verdicts, studies)
    answers = claims[["published_verdict", "run_verdict", "here_verdict"]].replace(_ANSWERS)
    has_answer = (answers != MISSING).any(axis="columns")
    shown = claims[has_answer]
    caption = "The claims, each put to one fixed test."
    if shown.empty:
        return Table.absent(_KEY, caption, "Neither a published table nor a run can test any claim.")

    rows = []
    for source, of_source in shown.groupby(shown["paper"].map(_source), sort=False):
        for position, claim in enumerate(of_source.to_dict("records")):
            text = f"{claim['claim']} ({claim['section']})" if claim["section"] else claim["claim"]
            on_runs = [_answer(claim, "run_verdict"), _answer(claim, "here_verdict")]
            rows.append(
                [source if position == 0 else "", text, _ANSWERS[claim["published_verdict"]], *on_runs]
            )
    sentences = [
        caption,
        "The words are ours, and a claim's section in its source is in parentheses. On our runs, a yes or a no needs "
        "the whole 95% interval on one side of the threshold. A paper's main claims must also pass Holm's "
        "correction, and some tests need a minimum number of samples. We read “up to X” as a claim that the largest "
        "value is near X. The last column applies the test on our hosts, even if they differ from the paper's, so a "
        "no in that column alone does not contradict the paper. A dash means that the test "
        "cannot be made: the paper has no such table, or our run lacks the readings or is too unlike their set-up.",
    ]
    if any(_PROVISIONAL in row[-1] for row in rows):
        sentences.append(f"{_PROVISIONAL} Provisional, for want of replicates or of undisturbed blocks.")
    if any(_UNLIKE in row[-1] for row in rows):
        sentences.append(
            f"{_UNLIKE} It compares optimised with portable code, so a part of the gap is the code's."
        )
    if not has_answer.all():
        sentences.append(
            f"The table leaves out {counted(int((~has_answer).sum()), 'claim')} with only dashes."
        )
    return Table(_KEY, paragraph(*sentences), _COLUMNS, rows, shown, text_columns=len(_COLUMNS))


@public
def claims_overview_text(verdicts: pd.DataFrame, studies: Collection[str]) -> Text:
    """Count the claims of some studies that hold, and those that do not.

    Args:
        verdicts: The result of `pqlab.claims`.
        studies: The studies whose claims to count, such as the keys of `pqlab.load_runs`.
    """
    numbers = Numbers()
    claims = _claims_of(verdicts, studies)
    published = claims[claims["paper"] != ""]
    here = claims["here_verdict"].value_counts()
    holding = here.get(HOLDS_HERE, 0)
    decided = holding + here.get(DIFFERS_HERE, 0)
    sentences = [f"We restated {counted(len(claims), 'claim')} as a number and a threshold."]
    if 0 < len(published) < len(claims):
        sentences.append(
            f"The papers make {len(published)} of them, and we add {len(claims) - len(published)}."
        )
    if decided:
        sentences.append(
            f"On our hosts, {numbers.note('holding', holding)} {_holds(holding)} and "
            f"{numbers.note('failing', decided - holding)} {'does' if decided - holding == 1 else 'do'} not."
        )
        sentences.append(_count_provisional(claims[claims["here_verdict"].isin([HOLDS_HERE, DIFFERS_HERE])]))
    undecided = here.get(INCONCLUSIVE, 0)
    untestable = len(claims) - decided - undecided
    if undecided:
        sentences.append(f"The data leave {undecided} undecided.")
    if untestable:
        sentences.append(f"Our runs cannot test {untestable}.")
    paragraphs = {
        "abstract": _count_in_like_set_up(published),
        "counts": paragraph(*sentences) if len(claims) else "The studies that we ran have no claims to test.",
        "like set-up": _in_like_set_up(published),
        "own tables": _in_own_tables(claims),
    }
    return Text(_KEY, paragraphs, numbers)


def _claims_of(verdicts: pd.DataFrame, studies: Collection[str]) -> pd.DataFrame:
    distinct = distinct_claims(verdicts)
    return distinct[distinct["study"].isin(list(studies))]


def _source(paper: str) -> str:
    return citation(paper).split()[0] if paper else "Ours"


def _answer(claim: claim_words.Row, column: str) -> str:
    answer = _ANSWERS[claim[column]]
    if claim[column] not in claim_words.DECIDED:
        return answer
    if claim["provisional"]:
        answer += _PROVISIONAL
    if UNLIKE_CODE in claim["run_why"] + claim["here_why"]:
        answer += _UNLIKE
    return answer


def _holds(count: int) -> str:
    return "holds" if count == 1 else "hold"


def _count_in_like_set_up(published: pd.DataFrame) -> str:
    """Count only what a like set-up decides, since a claim that fails on other hardware is not thereby wrong."""
    decided = published[published["run_verdict"].isin([SUPPORTED, CONTRADICTED])]
    if decided.empty:
        return ""
    holding = int((decided["run_verdict"] == SUPPORTED).sum())
    return paragraph(
        f"Of {counted(len(decided), 'published claim')} that we could decide in a similar set-up, {holding} "
        f"{_holds(holding)}.",
        _count_provisional(decided),
    )


def _count_provisional(decided: pd.DataFrame) -> str:
    count = int(decided["provisional"].sum())
    if not count:
        return ""
    verb = "is" if count == 1 else "are"
    return f"Of these verdicts, {count} {verb} provisional."


def _places(claims: pd.DataFrame) -> str:
    """List where some claims are made, as in "Abbasi (4.5)"."""
    places = []
    for claim in claims.to_dict("records"):
        source = _source(claim["paper"])
        places.append(f"{source} ({claim['section']})" if claim["section"] else source)
    return listed(dict.fromkeys(places))


def _in_like_set_up(published: pd.DataFrame) -> str:
    if published.empty:
        return ""
    counts = _count_in_like_set_up(published)
    if not counts:
        return "No run of ours is both like enough and precise enough to replicate or contradict a paper."
    contradicted = published[published["run_verdict"] == CONTRADICTED]
    if contradicted.empty:
        return counts
    return f"{counts} As we state them, claims in {_places(contradicted)} do not hold."


def _in_own_tables(claims: pd.DataFrame) -> str:
    tested = claims[claims["published_verdict"].isin([SUPPORTED, CONTRADICTED])]
    if tested.empty:
        return ""
    supported = int((tested["published_verdict"] == SUPPORTED).sum())
    return (
        f"We also put {counted(len(tested), 'claim')} to the same test on the papers' own tables, which support "
        f"{supported}."
    )
