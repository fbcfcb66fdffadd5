"""The sentences on where the choice of suite matters, and on which remedy helps most."""

from collections import Counter

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.analysis.replies import NEGLIGIBLE_PERCENT, SERIES, Matters, matters
from pqlab.studies.network.exhibits.replies import rows as reply_rows
from pqlab.studies.network.exhibits.replies import words
from pqlab.studies.network.exhibits.replies.rows import TIME, WORST_TIME, Case
from pqlab.studies.network.exhibits.tables.parts import Row
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import abridged, counted, estimate, exact_size, listed, number, paragraph

_KEY = "network-connections"
_COMMAND = "“pqlab run network --set sweeps=connections”"
_NOT_MEASURED = f"Connections that carry a reply were not measured; {_COMMAND} measures them."
_NOTHING_TO_COMPARE = (
    f"This run's replies have neither a baseline nor a remedy to be set against; {_COMMAND} measures both."
)
_MOST_SENTENCES = 8
_MOST_SIZES_NAMED = 8
_MOST_SUITES_NAMED = 3


@exhibit
def connections_text(run: NetworkRun) -> Text:
    """Write for which links and sizes of reply the choice of suite matters, and which remedy helps most.

    Args:
        run: A measured run of the network study.
    """
    shares = reply_rows.shares(run)
    savings = reply_rows.savings(run)
    if shares.empty and savings.empty:
        has_replies = run.table("summary")["response_bytes"].any()
        lack = _NOTHING_TO_COMPARE if has_replies else _NOT_MEASURED
        return Text(_KEY, {"setup": lack, "time": "", "energy": "", "remedies": ""})

    numbers = Numbers()
    cells = words.cells_behind(run, pd.concat([rows for rows in (shares, savings) if not rows.empty]))
    known = shares.dropna(subset=TIME)
    paragraphs = {
        "setup": _setup(run, cells, savings if shares.empty else shares),
        "time": words.NO_SHARES.lack if known.empty else _time(numbers, known),
        "energy": "" if known.empty else _energy(numbers, run, known),
        "remedies": words.NO_REMEDIES.lack if savings["saved_ms"].isna().all() else _remedies(savings),
    }
    return Text(_KEY, Basis.of(run, cells["trials"]).added_to_each(paragraphs), numbers)


def _setup(run: NetworkRun, cells: pd.DataFrame, rows: pd.DataFrame) -> str:
    sentences = [f"The replies were of {_sizes(cells, listed_with='and')}.", words.held_constant(rows)]
    sentences.append(run.provenance())
    if (rows["failed"] > 0).any() or (cells["completed"] < cells["attempted"]).any():
        sentences.append(
            "Some attempts failed. Only the others count, which flatters a suite that fails more."
        )
    return paragraph(*sentences)


def _sizes(rows: pd.DataFrame, listed_with: str = "or") -> str:
    sizes = [exact_size(int(size)) for size in sorted(rows["response_bytes"].unique())]
    if len(sizes) > _MOST_SIZES_NAMED:
        return f"{len(sizes)} sizes from {sizes[0]} to {sizes[-1]}"
    return listed(sizes).replace(" and ", f" {listed_with} ")


def _where(row: Row) -> str:
    return f"a reply of {exact_size(row['response_bytes'])} on the link “{row['place']}”"


def _largest(rows: pd.DataFrame, share: str) -> Row:
    """Get the row whose share is furthest from zero."""
    row: Row = rows.loc[[rows[share].abs().idxmax()]].to_dict("records")[0]
    return row


def _verdicts(rows: pd.DataFrame, share: str) -> pd.Series:
    return pd.Series([matters(row, share) for row in rows.to_dict("records")], index=rows.index)


def _first_few(sentences: list[str]) -> list[str]:
    if len(sentences) <= _MOST_SENTENCES:
        return sentences
    return [*sentences[:_MOST_SENTENCES], "The tables have the rest."]


def _time(numbers: Numbers, shares: pd.DataFrame) -> str:
    """Say for each suite where it matters, starting with the suite that has the largest share."""
    mattering = shares[_verdicts(shares, TIME) == Matters.YES]
    if not mattering.empty:
        numbers.note("largest time share", estimate(_largest(mattering, TIME), TIME))
    by_suite = [of_suite for _, of_suite in shares.groupby(["suite", "options"], sort=False)]
    findings = []
    for of_suite in sorted(by_suite, key=lambda rows: -rows[TIME].abs().max()):
        is_negligible = _verdicts(of_suite, TIME) == Matters.NO
        if is_negligible.all() and (of_suite[WORST_TIME] < NEGLIGIBLE_PERCENT).all():
            largest = _largest(of_suite, TIME)
            findings.append(
                f"{reply_rows.subject(largest)} matters on no measured link and at no measured size: its share is "
                f"furthest from zero with {_where(largest)}, at {estimate(largest, TIME)}%."
            )
        else:
            findings += [_on_one_link(series) for _, series in of_suite.groupby(SERIES, sort=False)]
    definition = (
        f"We say that a suite matters if what it adds to {reply_rows.baseline_name(shares)}, or saves, is "
        f"{words.LIMIT} or more of its own time to the last byte."
    )
    return paragraph(definition, *_first_few(findings))


def _on_one_link(series: pd.DataFrame) -> str:
    """Say at which sizes one suite matters on one link, and at which it would at worst."""
    verdicts = _verdicts(series, TIME)
    first = series.to_dict("records")[0]
    mattering = series[verdicts == Matters.YES]
    undecided = series[verdicts == Matters.UNDECIDED]
    only_at_worst = series[(verdicts == Matters.NO) & (series[WORST_TIME] >= NEGLIGIBLE_PERCENT)]

    if mattering.empty:
        finding = "matters at no measured size" if undecided.empty else "is not shown to matter"
    else:
        largest = _largest(mattering, TIME)
        finding = f"matters with a reply of {_sizes(mattering)}, where its share "
        if len(mattering) == 1:
            finding += f"is {estimate(largest, TIME)}%"
        else:
            finding += f"reaches {estimate(largest, TIME)}% at {exact_size(largest['response_bytes'])}"
    sentences = [f"On the link “{first['place']}”, {reply_rows.subject(first)} {finding}."]
    if not undecided.empty:
        sentences.append(f"The run cannot decide at {_sizes(undecided)}.")
    if not only_at_worst.empty:
        largest_size = exact_size(int(only_at_worst["response_bytes"].max()))
        sentences.append(f"At worst, the share is still {words.LIMIT} or more at {largest_size}.")
    return paragraph(*sentences)


def _energy(numbers: Numbers, run: NetworkRun, shares: pd.DataFrame) -> str:
    sentences = []
    for energy in reply_rows.energies(run, shares):
        known = shares.dropna(subset=energy.share)
        verdicts = _verdicts(known, energy.share)
        counts = Counter(verdicts)
        sentences.append(
            f"By the {energy.name}, the suite matters in {counts[Matters.YES]} of {counted(len(known), 'cell')} "
            f"and does not in {counts[Matters.NO]}, which leaves {counts[Matters.UNDECIDED]} undecided."
        )
        if counts[Matters.YES]:
            largest = _largest(known[verdicts == Matters.YES], energy.share)
            share = numbers.note(f"largest {energy.cost} share", estimate(largest, energy.share))
            sentences.append(
                f"The share reaches {share}%, for {reply_rows.subject(largest)} and {_where(largest)}."
            )
    return paragraph(*sentences) or "The run has no energy for these connections."


def _remedies(savings: pd.DataFrame) -> str:
    """Count how often each remedy is the best, and say what it saves where the suite costs most on each link."""
    cases = [case for case in reply_rows.cases(savings) if case.treated["saved_ms"].notna().any()]
    mattering = []
    others = []
    costliest_by_place: dict[str, Case] = {}
    for case in cases:
        if matters(case.untreated, TIME) is not Matters.YES:
            others.append(case)
            continue
        mattering.append(case)
        costliest = costliest_by_place.setdefault(case.untreated["place"], case)
        if case.untreated[TIME] > costliest.untreated[TIME]:
            costliest_by_place[case.untreated["place"]] = case

    subjects = list(dict.fromkeys(reply_rows.subject(case.untreated) for case in cases))
    tried_on = (
        listed(subjects) if len(subjects) <= _MOST_SUITES_NAMED else abridged(subjects, _MOST_SUITES_NAMED)
    )
    sentences = [f"Remedies were tried on {tried_on}.", words.remedy_notes(savings)]
    if mattering:
        sentences.append(
            f"Of the {counted(len(mattering), 'case')} in which the suite matters, {_tally(mattering)}."
        )
        sentences += _first_few(
            [_best_saving(case, len(subjects) > 1) for case in costliest_by_place.values()]
        )
    if others:
        which = counted(len(others), "other case" if mattering else "case")
        sentences.append(f"Of the {which}, {_tally(others)}.")
    return paragraph(*sentences)


def _tally(cases: list[Case]) -> str:
    """Count the cases by their best remedy. A tie counts for no single one."""
    bests = [case.best for case in cases]
    alone = Counter(best[0] for best in bests if len(best) == 1)
    clauses = [f"{_in_prose(remedy)} saves most in {count}" for remedy, count in alone.most_common()]
    ties = sum(len(best) > 1 for best in bests)
    if ties:
        clauses.append(f"several remedies tie in {ties}")
    if [] in bests:
        clauses.append(f"no remedy is shown to save time in {bests.count([])}")
    return listed(clauses)


def _best_saving(case: Case, names_suite: bool) -> str:
    where = _where(case.untreated)
    if names_suite:
        where = f"{reply_rows.subject(case.untreated)} and {where}"
    if not case.best:
        return f"With {where}, no remedy is shown to save time."
    leader, *tied = case.best
    (saving,) = case.treated[case.treated["label"] == leader].to_dict("records")
    tie = f", in a tie with {listed(map(_in_prose, tied))}" if tied else ""
    return (
        f"With {where}, {_in_prose(leader)} saves most{tie}: {estimate(saving, 'saved_ms')} ms of "
        f"{number(case.untreated['ttlb_ms'])} ms."
    )


def _in_prose(label: str) -> str:
    """Give a remedy's label an article if it needs one."""
    return f"the {label}" if label.startswith(("window", "mixed chain")) else label
