"""The sentences on where the choice of suite matters, and on which remedy helps most."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.analysis.replies import NEGLIGIBLE_PERCENT, Matters, matters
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
_MOST_SIZES_NAMED = 8
_MOST_SUITES_NAMED = 4
_MOST_LINKS_NAMED = 3
_FEWEST_SIZES_IN_A_RANGE = 3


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
        "time": words.NO_SHARES.lack if known.empty else _time(numbers, shares),
        "energy": "" if known.empty else _energy(numbers, run, known),
        "remedies": words.NO_REMEDIES.lack if savings["saved_ms"].isna().all() else _remedies(savings),
    }
    return Text(_KEY, Basis.of(run, cells["trials"]).added_to_each(paragraphs), numbers)


def _setup(run: NetworkRun, cells: pd.DataFrame, rows: pd.DataFrame) -> str:
    sentences = [f"The replies were of {_sizes(cells)}.", words.held_constant(rows)]
    sentences.append(run.provenance())
    if (rows["failed"] > 0).any() or (cells["completed"] < cells["attempted"]).any():
        sentences.append(
            "Some attempts failed. Only the others count, which flatters a suite that fails more."
        )
    return paragraph(*sentences)


def _sizes(rows: pd.DataFrame) -> str:
    """Name the rows' sizes of reply, or count them if they are many."""
    sizes = [exact_size(int(size)) for size in sorted(rows["response_bytes"].unique())]
    if len(sizes) > _MOST_SIZES_NAMED:
        return f"{len(sizes)} sizes between {sizes[0]} and {sizes[-1]}"
    return listed(sizes)


def _sizes_or_range(chosen: pd.DataFrame, others: pd.DataFrame) -> str:
    """Name the sizes of the `chosen` rows. They make a range only if none of the `others` lies within it."""
    sizes = chosen["response_bytes"]
    has_gap = others["response_bytes"].between(sizes.min(), sizes.max()).any()
    if has_gap or sizes.nunique() < _FEWEST_SIZES_IN_A_RANGE:
        return _sizes(chosen)
    return f"{exact_size(int(sizes.min()))} to {exact_size(int(sizes.max()))}"


def _links(places: Sequence[str], link_count: int) -> str:
    """Name some of the run's `link_count` links, or count them if they are many."""
    if 1 < len(places) == link_count:
        return "every link"
    if len(places) > _MOST_LINKS_NAMED:
        return f"{len(places)} of the {link_count} links"
    noun = "the link" if len(places) == 1 else "the links"
    return f"{noun} {listed(f'“{place}”' for place in places)}"


def _sizes_on_links(rows: pd.DataFrame, is_chosen: pd.Series, link_count: int) -> str:
    """Say where the chosen rows are, such as "at 1 kB to 40 kB on every link". Links with equal sizes go together."""
    places_by_sizes: dict[str, list[str]] = {}
    for place, chosen in rows[is_chosen].groupby("place", sort=False):
        others = rows[~is_chosen & (rows["place"] == place)]
        places_by_sizes.setdefault(_sizes_or_range(chosen, others), []).append(str(place))
    if len(places_by_sizes) > _MOST_LINKS_NAMED:
        return f"at some sizes on {_links(list(rows.loc[is_chosen, 'place'].unique()), link_count)}"
    clauses = [f"at {sizes} on {_links(places, link_count)}" for sizes, places in places_by_sizes.items()]
    return ", and ".join(clauses)


def _where(row: Row) -> str:
    return f"at {exact_size(row['response_bytes'])} on the link “{row['place']}”"


def _largest(rows: pd.DataFrame, share: str) -> Row:
    """Get the row whose share is furthest from zero."""
    row: Row = rows.loc[[rows[share].abs().idxmax()]].to_dict("records")[0]
    return row


def _verdicts(rows: pd.DataFrame, share: str) -> pd.Series:
    return pd.Series([matters(row, share) for row in rows.to_dict("records")], index=rows.index)


def _time(numbers: Numbers, shares: pd.DataFrame) -> str:
    """Say for each suite where it matters, starting with the suite that has the largest share."""
    mattering = shares[_verdicts(shares, TIME) == Matters.YES]
    if not mattering.empty:
        numbers.note("largest time share", estimate(_largest(mattering, TIME), TIME))

    sentences = [
        f"A suite's share is what it adds to {reply_rows.baseline_name(shares)}, as a percentage of its own time "
        f"to the last byte. We say that it matters if the share's whole interval is {words.LIMIT} or more from "
        "zero. That is known for the measured sizes of reply only."
    ]
    by_suite = [of_suite for _, of_suite in shares.groupby(["suite", "options"], sort=False)]
    by_suite.sort(key=lambda rows: rows[TIME].fillna(0).abs().max(), reverse=True)
    for of_suite in by_suite[:_MOST_SUITES_NAMED]:
        sentences.append(_time_of_one_suite(of_suite, link_count=shares["place"].nunique()))
    if len(by_suite) > _MOST_SUITES_NAMED:
        sentences.append("The table of thresholds has the rest.")
    return paragraph(*sentences)


def _time_of_one_suite(shares: pd.DataFrame, link_count: int) -> str:
    """Say where one suite matters, where that is undecided, and where it would matter at worst."""
    suite = reply_rows.subject(shares.to_dict("records")[0])
    verdicts = _verdicts(shares, TIME)
    does_matter = verdicts == Matters.YES
    is_undecided = verdicts == Matters.UNDECIDED
    only_at_worst = shares[~does_matter & (shares[WORST_TIME] >= NEGLIGIBLE_PERCENT)]

    if does_matter.any():
        largest = _largest(shares[does_matter], TIME)
        sentences = [
            f"{suite} matters {_sizes_on_links(shares, does_matter, link_count)}.",
            f"Its share reaches {estimate(largest, TIME)}% {_where(largest)}.",
        ]
    elif is_undecided.any():
        sentences = [f"{suite} is nowhere shown to matter."]
    else:
        largest = _largest(shares, TIME)
        sentences = [
            f"{suite} matters nowhere that it was measured.",
            f"Its share is furthest from zero {_where(largest)}, where it is {estimate(largest, TIME)}%.",
        ]
    if is_undecided.any():
        sentences.append(f"The run cannot decide {_sizes_on_links(shares, is_undecided, link_count)}.")
    if not only_at_worst.empty:
        links = _links(list(only_at_worst["place"].unique()), link_count)
        largest_size = exact_size(int(only_at_worst["response_bytes"].max()))
        sentences.append(
            f"At worst, its share is {words.LIMIT} or more at further sizes on {links}, the largest "
            f"being {largest_size}."
        )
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
                f"The share reaches {share}% for {reply_rows.subject(largest)}, {_where(largest)}."
            )
    return paragraph(*sentences) or "The run has no energy for these connections."


def _remedies(savings: pd.DataFrame) -> str:
    """Count how often each remedy is the best, and say what the best saves where the suite's share is largest."""
    cases = [case for case in reply_rows.cases(savings) if case.treated["saved_ms"].notna().any()]
    mattering = []
    others = []
    for case in cases:
        if matters(case.untreated, TIME) is Matters.YES:
            mattering.append(case)
        else:
            others.append(case)

    suites = list(dict.fromkeys(reply_rows.subject(case.untreated) for case in cases))
    tried_on = listed(suites) if len(suites) <= _MOST_SUITES_NAMED else abridged(suites, _MOST_SUITES_NAMED)
    varied = "link and size of reply" if len(suites) == 1 else "suite, link and size of reply"
    sentences = [
        f"We tried remedies on {tried_on}, and count each {varied} as a case.",
        words.remedy_notes(savings),
    ]
    if mattering:
        costliest = max(mattering, key=lambda case: abs(case.untreated[TIME]))
        sentences += [
            f"Of the {counted(len(mattering), 'case')} in which the suite matters, {_tally(mattering)}.",
            _best_saving(costliest, names_suite=len(suites) > 1),
        ]
    if others:
        which = counted(len(others), "other case" if mattering else "case")
        sentences.append(f"Of the {which}, {_tally(others)}.")
    return paragraph(*sentences)


def _tally(cases: list[Case]) -> str:
    """Count the cases by their best remedy. A tie counts for no single one."""
    bests = [case.best for case in cases]
    wins = Counter(best[0] for best in bests if len(best) == 1)
    winners: list[str] = []
    for remedy, count in wins.most_common():
        verb = "" if winners else " saves most"
        winners.append(f"{_in_prose(remedy)}{verb} in {count}")
    clauses = [listed(winners)] if winners else []
    ties = sum(len(best) > 1 for best in bests)
    if ties:
        clauses.append(f"several remedies tie in {ties}")
    if [] in bests:
        clauses.append(f"no remedy is shown to save time in {bests.count([])}")
    return ", and ".join(clauses)


def _best_saving(costliest: Case, names_suite: bool) -> str:
    """Say what the best remedy saves in the case with the largest share."""
    where = _where(costliest.untreated)
    if names_suite:
        where = f"for {reply_rows.subject(costliest.untreated)} {where}"
    start = f"Where the share is largest, {where},"
    if not costliest.best:
        return f"{start} no remedy is shown to save time."
    leader, *tied = costliest.best
    (saving,) = costliest.treated[costliest.treated["label"] == leader].to_dict("records")
    tie = f", in a tie with {listed(map(_in_prose, tied))}" if tied else ""
    return (
        f"{start} {_in_prose(leader)} saves {estimate(saving, 'saved_ms')} ms of "
        f"{number(costliest.untreated['ttlb_ms'])} ms{tie}."
    )


def _in_prose(label: str) -> str:
    """Give a remedy's label an article if it needs one."""
    return f"the {label}" if label.startswith(("window", "mixed chain")) else label
