"""What the registration study found: what a subscriber waits, and what happens in a burst."""

import pandas as pd

from pqlab.exhibits.findings import Finding, Side, findings_as_text, side_of
from pqlab.exhibits.text import Numbers
from pqlab.studies.registration.analysis.cells import CELL, lost_a_ue, matching
from pqlab.studies.registration.analysis.outcomes import T3510_MS
from pqlab.studies.registration.exhibits import choices, words
from pqlab.studies.registration.exhibits.words import Row
from pqlab.studies.registration.run import RegistrationRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, number, paragraph

SMALL_WAIT_MS = 20
"""The headline says on which side of this a change in a subscriber's wait lies."""

_MS_PER_S = 1000
_PATIENCE_S = T3510_MS / _MS_PER_S
_POST_QUANTUM = {"deployment": "pqc_sidecar"}
# In order of preference. The first differs from the PQC sidecars in its algorithms alone.
_BASELINES = {"tls_sidecar": "classical sidecars", "native": "the core's own TLS", "plain": "no TLS"}
_ON = {"pooled": "on connections that stay open", "fresh": "with a handshake for every call"}
_WHAT_WAS_DONE = (
    "We put a post-quantum proxy, or sidecar, beside each signalling function of a 5G core on one machine, and timed "
    "how long an emulated subscriber waits to register and open a data session."
)


@exhibit
def key_findings_text(run: RegistrationRun) -> Text:
    """State what a post-quantum core adds to a subscriber's wait, and whether subscribers fail in a burst.

    Args:
        run: A measured run of the registration study.
    """
    numbers = Numbers()
    findings = {"wait": _wait(numbers, run), "bursts": _bursts(numbers, run)}
    return findings_as_text(
        "registration", findings, numbers, {"failures": words.describe_failures(numbers, run)}
    )


def _wait(numbers: Numbers, run: RegistrationRun) -> Finding | None:
    """Judge the main PQC sidecars at the run's smallest burst and shortest delay."""
    main_cells = choices.of_main_variants(choices.with_usual_n2(run.table("summary")))
    if matching(main_cells, _POST_QUANTUM).empty:
        return None
    simplest = choices.at_delay(choices.at_burst(main_cells))
    cells = matching(simplest, _POST_QUANTUM)
    if cells.empty:  # An unfinished run has them only under other conditions.
        return None
    conditions = words.describe_conditions(cells)
    if lost_a_ue(cells).any():
        return _failed_wait(cells, conditions)

    waits = listed(_noted(numbers, cell, "latency_ms") for cell in cells.to_dict("records"))
    added = _added(run, simplest)
    headline, conclusion = _judge_wait(added)
    change = ""
    summary = f"a subscriber waits {waits} to connect"
    if added:
        baseline = _BASELINES[added[0]["over"]]
        changes = listed(f"by {_noted(numbers, row, 'added_ms')}" for row in added)
        change = f"Against {baseline}, the wait changes {changes}."
        summary = f"a subscriber's wait to connect changes, against {baseline}, {changes}"
    evidence = paragraph(
        f"With a post-quantum proxy, or sidecar, beside each function of the core, a subscriber's phone (UE) waits "
        f"{waits}. That is the time to register and open a session, with {conditions}.",
        change,
        _disclaim_change_without_handshakes(added),
        f"We compare each change with {SMALL_WAIT_MS} ms, a threshold of our own." if added else "",
        _traffic(cells),
        _overflow_note(simplest),
        _with_delay(matching(choices.at_burst(main_cells), _POST_QUANTUM)),
    )
    return Finding(
        headline,
        f"{_setting(cells)}, {summary}.",
        paragraph(_WHAT_WAS_DONE, conclusion, _disclaim_change_without_handshakes(added)),
        words.basis_of(run).added_to(evidence),
    )


def _setting(cells: pd.DataFrame) -> str:
    """Open a sentence of the abstract. It names the burst, the delay and N2 where they are not the simplest."""
    cell = cells.iloc[0]
    parts = ["post-quantum proxies, or sidecars, throughout a 5G core on one machine"]
    if cell["n2"] == "sidecar":
        parts.append("more on the link to its base station")
    if cell["delay_ms"] > 0:
        parts.append(f"{words.describe_delay(cell['delay_ms'])} between functions")
    if cell["burst"] > 1:
        parts.append(f"{cell['burst']} subscribers at once")
    return f"With {listed(parts)}"


def _noted(numbers: Numbers, row: Row, column: str) -> str:
    """Word a time with its kind of connection, and keep it as a macro."""
    connection = row["connection"]
    time_ms = numbers.note(f"{connection} {column.removesuffix('_ms')}", estimate(row, column))
    return f"{time_ms} ms {_ON[connection]}"


def _failed_wait(cells: pd.DataFrame, conditions: str) -> Finding:
    counts = _failed_of_attempted(cells)
    conclusion = "We give no wait, since that of the successful attempts alone would be biased."
    return Finding(
        "Subscribers fail to connect through post-quantum sidecars",
        f"{_setting(cells)}, {counts} attempts to connect failed.",
        f"{_WHAT_WAS_DONE} Some attempts failed. {conclusion}",
        f"With post-quantum sidecars throughout the core, {conditions}, {counts} attempts failed. {conclusion}",
    )


def _added(run: RegistrationRun, cells: pd.DataFrame) -> list[Row]:
    """Find what the PQC sidecars add over the nearest baseline, for each kind of connection.

    A queue that overflowed costs a second that is no cost of cryptography, so such a cell is left out.
    """
    calm = cells[~_overflowed(cells)]
    overheads = run.table("overhead")
    if overheads.empty:
        return []
    added = matching(calm, _POST_QUANTUM)[CELL].merge(overheads, on=CELL)
    for baseline in _BASELINES:
        connections = calm.loc[calm["deployment"] == baseline, "connection"]
        rows = added[(added["over"] == baseline) & added["connection"].isin(connections)]
        if not rows.empty:
            return list(rows.to_dict("records"))
    return []


def _judge_wait(added: list[Row]) -> tuple[str, str]:
    """Choose the headline and the conclusion."""
    if not added:
        return (
            "A subscriber's wait in a post-quantum core",
            "These data allow no comparison with a core that has no post-quantum algorithms.",
        )
    baseline = _BASELINES[added[0]["over"]]
    subject = "Post-quantum algorithms" if added[0]["over"] == "tls_sidecar" else "Post-quantum sidecars"
    limit = f"{SMALL_WAIT_MS} ms"
    wait = "a lone subscriber's wait" if added[0]["burst"] == 1 else "a subscriber's wait in a burst"
    costly = [row for row in added if side_of(row, "added_ms", SMALL_WAIT_MS) is Side.ABOVE]
    if costly:
        return (
            f"{subject} can add over {limit} to {wait}",
            f"Against {baseline}, the wait grows by over {limit} {_where(costly)}.",
        )
    # A result for one kind of connection must say so, since only fresh ones pay for handshakes.
    only = ""
    where = ", whether connections stay open or every call needs a new handshake"
    if len(added) < len(_ON):
        only = f" {_where(added)}"
        where = only
    has_a_cause = not all(_runs_the_same_code(row) for row in added)
    if has_a_cause and all(side_of(row, "added_ms", 0) is Side.BELOW for row in added):
        return (
            f"{subject} shorten {wait}{only}",
            f"It is shorter than with {baseline}{where}.",
        )
    if all(side_of(row, "added_ms", SMALL_WAIT_MS) is Side.BELOW for row in added):
        return (
            f"{subject} add under {limit} to {wait}{only}",
            f"Against {baseline}, any increase is below {limit}{where}.",
        )
    cheap = [row for row in added if side_of(row, "added_ms", SMALL_WAIT_MS) is Side.BELOW]
    if cheap:
        still_open = [row for row in added if side_of(row, "added_ms", SMALL_WAIT_MS) is Side.UNDECIDED]
        return (
            f"{subject} add under {limit} to {wait} {_where(cheap)}",
            f"Against {baseline}, any increase is below {limit} {_where(cheap)}. It may exceed {limit} "
            f"{_where(still_open)}.",
        )
    return (
        "What a post-quantum core adds to a subscriber's wait is undecided",
        f"These data are too few or too noisy to show whether it grows by over {limit}.",
    )


def _runs_the_same_code(difference: Row) -> bool:
    """Whether both sides of a difference do the same work, as the two kinds of sidecar do without a handshake."""
    return bool(difference["connection"] == "pooled" and difference["over"] == "tls_sidecar")


def _disclaim_change_without_handshakes(added: list[Row]) -> str:
    """Warn if the two kinds of sidecar seem to differ where they run the same code."""
    for row in added:
        if _runs_the_same_code(row) and side_of(row, "added_ms", 0) is not Side.UNDECIDED:
            return "An open connection needs no handshake, so we do not credit the change there to the algorithms."
    return ""


def _where(rows: list[Row]) -> str:
    return listed(_ON[row["connection"]] for row in rows)


def _traffic(cells: pd.DataFrame) -> str:
    known = cells.dropna(subset="sbi_bytes_per_registration")
    costs = [
        f"{number(cell['sbi_bytes_per_registration'] / words.BYTES_PER_KB)} kB {_ON[cell['connection']]}"
        for cell in known.to_dict("records")
    ]
    return f"For each UE, the functions exchange {listed(costs)}." if costs else ""


def _with_delay(cells: pd.DataFrame) -> str:
    """Give the PQC sidecars' wait at the longest delay, since a real core seldom fits one machine."""
    longest_ms = cells["delay_ms"].max()
    delayed = cells[(cells["delay_ms"] == longest_ms) & ~lost_a_ue(cells) & ~_overflowed(cells)]
    if longest_ms == cells["delay_ms"].min() or delayed.empty:
        return ""
    waits = listed(
        f"{estimate(cell, 'latency_ms')} ms {_ON[cell['connection']]}" for cell in delayed.to_dict("records")
    )
    return f"With {words.describe_delay(longest_ms)} between the functions, the wait is {waits}."


def _overflowed(cells: pd.DataFrame) -> pd.Series:
    return cells["listen_overflows"] > 0


def _overflow_note(cells: pd.DataFrame) -> str:
    overflowing = cells[_overflowed(cells)]
    if overflowing.empty:
        return ""
    return (
        f"With {words.describe_places(overflowing)}, a queue of new connections overflowed, and callers tried again "
        "after a second. That is no cost of cryptography, so we take no difference from such a case."
    )


def _bursts(numbers: Numbers, run: RegistrationRun) -> Finding | None:
    """Judge every cell with PQC sidecars at their largest burst. Failures are counts, and have no interval."""
    summary = run.table("summary")
    post_quantum = matching(summary, _POST_QUANTUM)
    if not (post_quantum["burst"] > 1).any():
        return None
    cells = choices.at_burst(post_quantum, largest=True)
    burst = cells["burst"].iloc[0]
    counts = numbers.note("failed in bursts", _failed_of_attempted(cells))
    attempts = f"with {burst} subscribers at once, {counts} attempts to connect"
    if lost_a_ue(cells).any():
        headline = f"In bursts of {burst}, subscribers fail to connect through post-quantum sidecars"
        timer = ""
        conclusion = (
            "Some subscribers got no session, which alone does not show the algorithms to be the cause."
        )
    else:
        headline = f"Post-quantum sidecars served every subscriber in bursts of {burst}"
        timers = run.table("timers").merge(cells[CELL], on=CELL)
        slowest_s = numbers.note(
            "slowest registration", number(timers["slowest_registration_ms"].max() / _MS_PER_S)
        )
        timer = (
            f"The slowest registration took {slowest_s} s, and a subscriber gives up after {_PATIENCE_S:g} s."
        )
        conclusion = timer
    main_cells = choices.of_main_variants(choices.with_usual_n2(summary[summary["burst"] == burst]))
    compared = choices.at_delay(main_cells)
    evidence = paragraph(
        f"Summed over {counted(len(cells), 'case')} {attempts} through post-quantum sidecars failed.",
        timer,
        _change_in_burst(run, compared),
        _overflow_note(compared),
    )
    return Finding(
        headline,
        f"In a 5G core on one machine, {attempts} through post-quantum proxies failed.",
        f"After an outage, many subscribers register at the same moment. {conclusion}",
        words.basis_of(run).added_to(evidence),
    )


def _change_in_burst(run: RegistrationRun, cells: pd.DataFrame) -> str:
    added = _added(run, cells)
    if not added:
        return ""
    changes = listed(f"by {estimate(row, 'added_ms')} ms on {row['connection']} connections" for row in added)
    baseline = _BASELINES[added[0]["over"]]
    return f"With {words.describe_delay(added[0]['delay_ms'])}, the mean wait changes against {baseline} {changes}."


def _failed_of_attempted(cells: pd.DataFrame) -> str:
    attempted = cells["attempted"].sum()
    failed = attempted - cells["completed"].sum()
    return f"{failed:,} of {attempted:,}" if failed else f"none of {attempted:,}"
