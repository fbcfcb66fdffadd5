"""Tables of where a suite's share falls below 5%, and of what each remedy saves."""

import pandas as pd

from pqlab.exhibits import footnotes
from pqlab.studies.network.analysis.replies import NEGLIGIBLE_PERCENT, Matters, matters
from pqlab.studies.network.exhibits.replies import rows as reply_rows
from pqlab.studies.network.exhibits.replies import words
from pqlab.studies.network.exhibits.replies.rows import TIME, WORST_TIME, Case
from pqlab.studies.network.exhibits.tables.parts import T_INTERVALS, Row, explain_marks
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import MISSING, capitalised, estimate, exact_size, number, paragraph
from pqlab.tls.exhibits import labels

_ONLY_HERE = "not at this size"


@exhibit
def thresholds_table(run: NetworkRun) -> Table:
    """Tabulate, for each link and suite, the size of reply from which its share of time and energy is below 5%.

    Args:
        run: A measured run of the network study.
    """
    key = "network-thresholds"
    title = f"The size of reply at which a suite's share falls below {words.LIMIT}"
    thresholds = reply_rows.thresholds(run)
    if thresholds.empty:
        return words.NO_SHARES.table(key, title)

    energies = reply_rows.energies(run, reply_rows.shares(run))
    cost_names = {"time": "time to the last byte", "time at worst": "that time at worst"}
    cost_names |= {energy.cost: energy.name for energy in energies}
    thresholds = thresholds[thresholds["cost"].isin(cost_names)]
    columns = [("", "Link"), ("", "Suite"), ("", "Share of")]
    columns += [(f"Falls below {words.LIMIT}", heading) for heading in ("Estimate", "95% interval")]
    rows = []
    for threshold in thresholds.to_dict("records"):
        crossing = words.crossing(
            threshold["above_at_bytes"], threshold["below_from_bytes"], threshold["largest_reply_bytes"]
        )
        names = [threshold["place"], reply_rows.subject(threshold), cost_names[threshold["cost"]]]
        rows.append([*names, crossing + _failed_mark(threshold["failed"]), _by_intervals(threshold)])

    what = paragraph(
        f"{title}, and stays there at every larger size that was measured.",
        words.share_sentence(thresholds),
        "Nothing is interpolated, and between two measured sizes the share of time can rise again.",
        words.AT_WORST,
        "The last column says whether the whole of each size's interval agrees, and otherwise what it does show.",
    )
    caption = words.caption(run, explain_marks(what, rows), thresholds, T_INTERVALS)
    caption = paragraph(caption, labels.power_note(run, [energy.metric for energy in energies]))
    data = run.table("reply_thresholds")
    return Table(key, caption, columns, _without_repeats(rows, 2), data, text_columns=len(columns))


@exhibit
def remedies_table(run: NetworkRun) -> Table:
    """Tabulate, for each link and reply, whether the suite matters, what each remedy saves (ms), and the best one.

    Args:
        run: A measured run of the network study.
    """
    key = "network-remedies"
    title = "Whether the choice of suite matters, and what each remedy saves of the time to the last byte"
    savings = reply_rows.savings(run)
    if savings["saved_ms"].isna().all():
        return words.NO_REMEDIES.table(key, title)

    cases = list(reply_rows.cases(savings))
    subjects = {reply_rows.subject(case.untreated) for case in cases}
    has_shares = savings[TIME].notna().any()
    remedies = reply_rows.remedy_labels(savings)
    columns = [("", "Link")]
    if len(subjects) > 1:
        columns.append(("", "Suite"))
    name_count = len(columns)
    columns += [("", "Reply"), ("No remedy", "ms")]
    if has_shares:
        columns += [("No remedy", "Share (%)"), ("No remedy", "Suite matters")]
    columns += [("Saved (ms)", capitalised(remedy)) for remedy in remedies]
    columns.append(("", "Best"))

    rows = []
    for case in cases:
        untreated = case.untreated
        row = [untreated["place"], reply_rows.subject(untreated)][:name_count]
        row.append(exact_size(untreated["response_bytes"]))
        row.append(number(untreated["ttlb_ms"]) + _failed_mark(untreated["failed"]))
        if has_shares:
            share = estimate(untreated, TIME, decimals=1) + _failed_mark(untreated["share_failed"])
            row += [share, _whether_it_matters(untreated)]
        rows.append([*row, *_saved_texts(case, remedies), _best_text(case)])

    what = paragraph(
        f"{title}.",
        f"The suite is {subjects.pop()}." if len(subjects) == 1 else "",
        _explain_shares(savings, rows) if has_shares else "",
        "A saving is taken within blocks, and a negative one is a cost.",
        words.remedy_notes(savings),
        "The best saves most. Others are named with it if their intervals overlap its own, and none is named "
        "unless some interval is above zero.",
    )
    caption = words.caption(run, explain_marks(what, rows), savings, T_INTERVALS)
    rows = _without_repeats(rows, name_count)
    return Table(key, caption, columns, rows, _remedies_data(cases), text_columns=name_count)


def _failed_mark(failed: int) -> str:
    return footnotes.FAILED if failed else ""


def _without_repeats(rows: list[list[str]], name_count: int) -> list[list[str]]:
    """Blank those of a row's first `name_count` cells that, like all before them, are those of the row above."""
    shown = [list(row) for row in rows]
    for position in range(1, len(rows)):
        for column in range(name_count):
            if rows[position][column] != rows[position - 1][column]:
                break
            shown[position][column] = ""
    return shown


def _by_intervals(threshold: Row) -> str:
    """Say whether the intervals put the crossing where the estimates do, or else what they show."""
    above_at = threshold["surely_above_at_bytes"]
    below_from = threshold["surely_below_from_bytes"]
    if (above_at, below_from) == (threshold["above_at_bytes"], threshold["below_from_bytes"]):
        return "agrees"
    if above_at is not None and below_from is not None:
        return f"between {exact_size(above_at)} and {exact_size(below_from)}"
    if above_at is not None:
        return f"still above at {exact_size(above_at)}, then undecided"
    if below_from is not None:
        return f"by {exact_size(below_from)} at the latest"
    return "undecided"


def _whether_it_matters(untreated: Row) -> str:
    if pd.isna(untreated[TIME]):
        return MISSING
    verdict = matters(untreated, TIME)
    if verdict is Matters.NO and untreated[WORST_TIME] >= NEGLIGIBLE_PERCENT:
        return _ONLY_HERE
    return verdict.value


def _explain_shares(savings: pd.DataFrame, rows: list[list[str]]) -> str:
    sentences = [
        words.share_sentence(savings),
        f"The suite matters if the share's whole interval is {words.LIMIT} or more from zero, and does not if it "
        "is all nearer.",
    ]
    if any(_ONLY_HERE in row for row in rows):
        sentences.append(
            f"“{capitalised(_ONLY_HERE)}” means that the share would reach {words.LIMIT} if the reply had not won "
            "back time that the handshake cost, so the suite may matter at a size nearby."
        )
    return paragraph(*sentences)


def _saved_texts(case: Case, remedies: list[str]) -> list[str]:
    texts = dict.fromkeys(remedies, MISSING)
    for saving in case.treated.to_dict("records"):
        texts[saving["label"]] = estimate(saving, "saved_ms", decimals=1) + _failed_mark(saving["failed"])
    return list(texts.values())


def _best_text(case: Case) -> str:
    if case.treated["saved_ms"].isna().all():
        return MISSING
    if case.best:
        return " or\n".join(case.best)
    return "undecided" if case.treated["saved_ms_ci_low"].isna().any() else "none"


def _remedies_data(cases: list[Case]) -> pd.DataFrame:
    """Make the rows of the table's CSV file: one for each case and remedy, with the two verdicts."""
    rows = []
    for case in cases:
        suite_matters = _whether_it_matters(case.untreated)
        best = case.best
        for row in (case.untreated, *case.treated.to_dict("records")):
            rows.append({**row, "suite_matters": suite_matters, "is_best": row["label"] in best})
    return pd.DataFrame(rows).drop(columns=["suite", "place", "options", "shared_options", "label"])
