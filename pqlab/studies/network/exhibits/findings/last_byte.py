"""The finding on how much of a suite's cost remains once a reply follows the handshake, and what helps."""

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.findings import Finding, Side, side_of
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.analysis.remedies import CASE, best_remedies, remedies_in
from pqlab.studies.network.analysis.replies import NEGLIGIBLE_PERCENT, SERIES
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.exhibits.replies import rows as reply_rows
from pqlab.studies.network.exhibits.replies import words
from pqlab.studies.network.exhibits.replies.rows import TIME
from pqlab.studies.network.exhibits.tables.parts import Row
from pqlab.studies.network.run import NetworkRun
from pqlab.text.formatting import capitalised, estimate, exact_size, listed, number, paragraph
from pqlab.tls.exhibits.prose import completed_only_remark, portable_code_remark

_WAITS = "A user waits for the last byte of a download, and not for the end of the handshake."


def last_byte_finding(numbers: Numbers, run: NetworkRun) -> Finding | None:
    """Give the largest suite's share of the time to the last byte, with the smallest and the largest download.

    `None` means that no download completed with both a baseline and another suite.
    """
    shares = reply_rows.shares(run)
    if not shares.empty:
        shares = shares[(shares["response_bytes"] > 0) & shares[TIME].notna()]
    if shares.empty:
        return None
    series = _series_to_report(run, shares)
    by_size = series.sort_values("response_bytes").to_dict("records")
    shortest = by_size[0]
    longest = by_size[-1]

    amounts = [_amount(numbers, "shortest", shortest)]
    if len(by_size) > 1:
        amounts.append(_amount(numbers, "longest", longest))
    baseline = reply_rows.baseline_name(series)
    change = f"using {shortest['suite']} in place of {baseline}{portable_code_remark(run)}"
    result = f"{change} accounted for {listed(amounts)}"
    has_failures = bool(series["failed"].any())
    summary = f"{_on_link(run, shortest)}, {result}{completed_only_remark(has_failures=has_failures)}."
    # Against a baseline of the user's choice, the suite may be a classical one.
    subject = "The other algorithms" if run.chosen_baseline else "Post-quantum algorithms"
    headline, meaning = _conclusion(by_size, subject)

    link = f"{run.setup()['path']} ({shortest['place']})"
    measured = paragraph(
        f"We timed connections{_with_options(shortest)} to their last byte, over {link}.",
        f"{capitalised(result)}.",
        _best_remedy(numbers, run, shortest),
    )
    evidence = paragraph(
        Basis.of(run, words.cells_behind(run, series)["trials"]).added_to(measured),
        "Some attempts failed, and only the others count." if has_failures else "",
    )
    return Finding(headline, summary, meaning, evidence)


def _series_to_report(run: NetworkRun, shares: pd.DataFrame) -> pd.DataFrame:
    """Choose one suite and link by the run's design, so that no timing enters the choice.

    The fewest remedies win, then the largest handshake, the most sizes of reply and the longest delay.
    """
    sized = shares.merge(views.cells_of(run)[[*CELL, "handshake_bytes"]], on=CELL)
    # An ECDSA signature's length varies by a byte or two, so each handshake gets one size over all its links.
    sized["size_bytes"] = sized.groupby(["suite", "options"])["handshake_bytes"].transform("median")

    def preference(series: pd.DataFrame) -> tuple[float, ...]:
        first = series.iloc[0].to_dict()
        return -len(remedies_in(first)), first["size_bytes"], len(series), first["delay_ms"]

    return max((series for _, series in sized.groupby(SERIES, observed=True)), key=preference)


def _on_link(run: NetworkRun, share: Row) -> str:
    """Open the summary with what sets a download's time: the link's delay, rate and loss."""
    impairments = []
    if share["delay_ms"]:
        impairments.append(f"a round trip of {2 * share['delay_ms']:g} ms")
    if share["rate_kbit_s"]:
        impairments.append(f"a rate of {share['rate_kbit_s'] / 1e3:,g} Mbit/s")
    if share["loss_percent"]:
        impairments.append(f"{share['loss_percent']:g}% loss")
    if not impairments:
        return f"Over {run.setup()['path']}, without added delay"
    return f"On an emulated link with {listed(impairments)}"


def _with_options(share: Row) -> str:
    phrases = [phrase for phrase in (share["options"], share["shared_options"]) if phrase]
    return f" with {' and '.join(phrases)}" if phrases else ""


def _amount(numbers: Numbers, name: str, share: Row) -> str:
    percent = numbers.note(f"time share {name} reply", estimate(share, TIME, decimals=1))
    return f"{percent}% of the time to download {exact_size(share['response_bytes'])}"


def _conclusion(by_size: list[Row], subject: str) -> tuple[str, str]:
    """Choose the headline and the meaning, from the shares with each size of reply, the shortest first."""
    all_sides = [side_of(share, TIME, NEGLIGIBLE_PERCENT) for share in by_size]
    sides = (all_sides[0], all_sides[-1])
    # A share jumps by a round trip from size to size, so small ones at both ends say nothing of those between.
    is_small_at_both_ends = sides == (Side.BELOW, Side.BELOW)
    if is_small_at_both_ends and Side.ABOVE in all_sides:
        return (
            f"{subject} slow some downloads of medium size",
            f"{_WAITS} The algorithms' share of that time was below {words.LIMIT} with the shortest and the longest "
            "download, but above it with one between them.",
        )
    if Side.UNDECIDED in (all_sides if is_small_at_both_ends else sides):
        return (
            f"What {subject.lower()} add to a download is not settled",
            f"{_WAITS} Our measurements are too few or too noisy to place the algorithms' share of that time "
            f"above or below {words.LIMIT} at every size that we compared.",
        )
    if sides == (Side.ABOVE, Side.BELOW):
        return (
            f"{subject} slow a short download, but hardly a long one",
            f"{_WAITS} The handshake is paid for once, so its share of that time fell below {words.LIMIT} with "
            "the longest download.",
        )
    if sides == (Side.BELOW, Side.ABOVE):
        return (
            f"{subject} slow a long download, but hardly a short one",
            f"{_WAITS} The handshake is paid for once, yet the algorithms' share of that time rose above "
            f"{words.LIMIT} with the longest download.",
        )
    if sides == (Side.ABOVE, Side.ABOVE):
        return (
            f"{subject} still slow the longest download measured",
            f"{_WAITS} The algorithms' share of that time was still above {words.LIMIT} with the longest one.",
        )
    return (
        f"{subject} add little even to the shortest download measured",
        f"{_WAITS} The algorithms' share of that time was already below {words.LIMIT} with the shortest one.",
    )


def _best_remedy(numbers: Numbers, run: NetworkRun, share: Row) -> str:
    """Say which remedy saved most with this suite, link and reply. The text is empty if none was tried there."""
    savings = reply_rows.savings(run)
    if savings.empty:
        return ""
    is_same_case = (savings[CASE] == pd.Series(share)[CASE]).all(axis="columns")
    tried = savings[is_same_case & savings["saved_ms"].notna()]
    if tried.empty:
        return ""

    where = f"At {exact_size(share['response_bytes'])}"
    best = best_remedies(tried).to_dict("records")
    if not best:
        return f"{where}, no remedy that we tried is shown to save time."
    leader, *tied = best
    saved_ms = numbers.note("best saving", estimate(leader, "saved_ms"))
    sentence = f"{where}, {leader['setting']} saved {saved_ms} ms of {number(share['ttlb_ms'])} ms"
    if tied:
        others = listed(row["setting"] for row in tied)
        return f"{sentence}. The data cannot tell that saving from that of {others}."
    if len(tried) > 1:
        return f"{sentence}, the most of {len(tried)} remedies."
    return f"{sentence}."
