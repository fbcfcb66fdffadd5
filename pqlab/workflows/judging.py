"""`pqlab claims`: three questions about each claim, answered from its paper's own tables and from a run.

Do the paper's tables agree with its text? Does it replicate on like hardware? Does it hold here too?
"""

import functools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pqlab.analysis import estimates, verdicts
from pqlab.analysis.claims import Claim, claims_for
from pqlab.analysis.disturbance import FEWEST_TO_CONFIRM, UNCONFIRMED
from pqlab.analysis.needs import Conditions
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.verdicts import (
    CONTRADICTED,
    DIFFERS_HERE,
    HOLDS_HERE,
    NOT_CHECKABLE,
    NOT_COMPARABLE,
    SUPPORTED,
    Verdict,
)
from pqlab.errors import NoTrialYetError
from pqlab.results import catalogue
from pqlab.results.base import Results
from pqlab.results.conditions import conditions_of
from pqlab.results.run import Run
from pqlab.store.published import published_names
from pqlab.text.implementations import code_in_use, unlike_code_reason

COLUMNS = (
    *("id", "paper", "claim", "number", "threshold"),
    *("published_verdict", "published_value", "published_why"),
    *("run_verdict", "run_value", "run_value_ci_low", "run_value_ci_high", "run_why"),
    *("remark", "study"),
    *("here_verdict", "here_why", "provisional", "interval_scope"),
    *("section", "threshold_from", "needs", "variant_of", "primary"),
    *("adjusted_p", "run_value_simultaneous_low", "run_value_simultaneous_high"),
)
UNLIKE_CODE = "it rests on unlike code"
CLAUSE_SEPARATOR = "; "
"""It joins the parts of a reason."""

_HERE_VERDICTS = {SUPPORTED: HOLDS_HERE, CONTRADICTED: DIFFERS_HERE}


@dataclass(frozen=True)
class _RunVerdicts:
    """What one run says of a claim."""

    on_like_hardware: Verdict
    here: Verdict


def judge_claims(studies: Iterable[str], runs: Mapping[str, Results]) -> pd.DataFrame:
    """Make a row for each claim of `studies`. `runs` has the run of each study that was measured."""
    table = []
    for study in studies:
        claims = claims_for(study)
        if not claims:
            continue
        on_published = _judge_published(claims)
        for claim, on_run in zip(claims, _judge_run(claims, runs.get(study)), strict=True):
            table.append(_row(claim, on_published[claim.name], on_run))
    return pd.DataFrame(table, columns=COLUMNS).astype({"provisional": bool, "primary": bool})


def is_partly_judged_on_portable(claims: Sequence[Claim], run: Run) -> bool:
    """Whether `run` is the best part of a run that has a portable part too, which some of the claims need."""
    has_portable_part = run.implementations == ["best"] and "portable" in run.measured_implementations
    return has_portable_part and any(claim.needs.portable for claim in claims)


def _judge_published(claims: Sequence[Claim]) -> dict[str, Verdict]:
    judged = {claim.name: Verdict(NOT_MEASURED, why="no figures at hand") for claim in claims}
    for name in {claim.published for claim in claims} & set(published_names()):
        published = catalogue.open_published(name)
        rows = published.claim_rows()
        for claim in claims:
            if claim.published == name:
                # A project's published set names no cell columns. Each row is a cell, so any other column will do.
                cell_columns = published.cell_columns or [column for column in rows if column != claim.metric]
                judged[claim.name] = _as_published(claim, verdicts.judge(claim, rows, cell_columns))
    return judged


def _as_published(claim: Claim, verdict: Verdict) -> Verdict:
    if not claim.checkable:
        return replace(verdict, verdict=NOT_CHECKABLE, why="its own figure is the only evidence")
    if claim.variant_of and verdict.is_decided:
        return replace(verdict, why="this is our reading, and is not counted")
    return verdict


def _judge_run(claims: Sequence[Claim], run: Results | None) -> list[_RunVerdicts]:
    """Judge the claims on a run. One that needs portable code gets that part of a run that measured both."""
    if not isinstance(run, Run):
        return _none_measured(claims, "no run")
    answers = _judge_implementation(claims, run)
    if is_partly_judged_on_portable(claims, run):
        on_portable = _judge_implementation(claims, run.with_implementation("portable"))
        for position, claim in enumerate(claims):
            if claim.needs.portable:
                answers[position] = on_portable[position]
    return answers


def _judge_implementation(claims: Sequence[Claim], run: Run) -> list[_RunVerdicts]:
    try:
        rows = _rows_of(run)
    except NoTrialYetError:
        return _none_measured(claims, "the run has no finished trial")

    conditions = conditions_of(run.record, rows, run.cell_columns)
    conditions = replace(conditions, departures=run.departures_from_papers(), components=run.own_components())
    claims = [_on_its_own_values(_on_its_hosts(claim, conditions), rows) for claim in claims]
    untestable = {claim.name for claim in claims if _means_nothing(claim, conditions)}
    judged = verdicts.judge_together(claims, rows, run.cell_columns, untestable)
    if run.disturbance.blocks and not run.omits_disturbed:
        undisturbed_rows = _undisturbed_rows_of(run)
        undisturbed = judged
        if undisturbed_rows is not None:
            undisturbed = verdicts.judge_together(claims, undisturbed_rows, run.cell_columns, untestable)
        judged = [
            _checked_for_disturbance(claim, of_all, of_undisturbed, undisturbed_rows)
            for claim, of_all, of_undisturbed in zip(claims, judged, undisturbed, strict=True)
        ]
    answers = []
    for claim, verdict in zip(claims, judged, strict=True):
        if claim.name not in untestable:
            verdict = _with_its_code(claim, verdict, run, conditions)
        answers.append(_against_needs(claim, verdict, conditions))
    return answers


def _none_measured(claims: Sequence[Claim], why: str) -> list[_RunVerdicts]:
    verdict = Verdict(NOT_MEASURED, why=why)
    return [_RunVerdicts(verdict, verdict) for _ in claims]


def _rows_of(run: Run) -> pd.DataFrame:
    """Get the run's `claim_rows` with each block's replicate and purpose, which a study's own table may lack."""
    rows = run.claim_rows()
    by_block = {
        "replicate": {trial.repetition: trial.replicate for trial in run.stored.trials},
        "purpose": {trial.repetition: trial.purpose for trial in run.stored.trials},
    }
    for column, labels in by_block.items():
        if column not in rows or rows[column].isna().any():
            rows = rows.assign(**{column: rows["repetition"].map(labels)})
    return rows


def _on_its_hosts(claim: Claim, conditions: Conditions) -> Claim:
    """If a claim is about one class of host, give its function only those hosts' cells."""
    hosts = conditions.hosts_for(claim.needs)
    if len(hosts) == len(conditions.hosts):
        return claim
    return _limited_to(claim, {"host": hosts})


def _on_its_own_values(claim: Claim, rows: pd.DataFrame) -> Claim:
    """Limit a claim to the values that it is `about`, in each column where the run has all of those and more."""
    limits = {}
    for column, values in claim.about.items():
        if set(values) < set(rows.get(column, ())):
            limits[column] = values
    if not limits:
        return claim
    return _limited_to(claim, limits)


def _limited_to(claim: Claim, limits: Mapping[str, Collection[str]]) -> Claim:
    """Give a claim's function and its objection only the rows that have one of the listed values in each column."""

    def within_limits(rows: pd.DataFrame) -> pd.DataFrame:
        for column, values in limits.items():
            rows = rows[rows[column].isin(values)]
        return rows

    @functools.wraps(claim.function)
    def function(cells: pd.DataFrame, metric: str) -> Any:
        return claim.function(within_limits(cells), metric)

    def objection(trials: pd.DataFrame) -> str:
        return claim.objection(within_limits(trials)) if claim.objection else ""

    cell = list(dict.fromkeys([*claim.cell, *limits])) if claim.cell else None
    return replace(claim, function=function, objection=objection, cell=cell)


def _with_its_code(claim: Claim, verdict: Verdict, run: Run, conditions: Conditions) -> Verdict:
    """Add to a verdict on timing that it is one on portable code, or that it compares unlike code."""
    if verdict.verdict == NOT_MEASURED or not claim.is_timing:
        return verdict
    clauses = [verdict.detail]
    if conditions.is_portable:
        clauses.append("judged on portable code")
    hosts = {name: run.record.hosts[name] for name in conditions.hosts_for(claim.needs)}
    compared = [name for name in claim.compares if name in conditions.algorithms]
    reason = unlike_code_reason(code_in_use(hosts, compared))
    if reason:
        clauses.append(f"{UNLIKE_CODE}, since {reason}")
    return replace(verdict, detail=CLAUSE_SEPARATOR.join(filter(None, clauses)))


def _undisturbed_rows_of(run: Run) -> pd.DataFrame | None:
    if run.disturbance.covers_every_block:
        return None
    try:
        return _rows_of(run.without_disturbed())
    except NoTrialYetError:  # What is left of an unfinished run may be only an idle baseline.
        return None


def _checked_for_disturbance(
    claim: Claim, verdict: Verdict, undisturbed: Verdict, undisturbed_rows: pd.DataFrame | None
) -> Verdict:
    """Withdraw a verdict on timing that the undisturbed blocks alone do not give, if they are enough to tell."""
    if not claim.is_timing or not verdict.is_decided:
        return verdict
    if undisturbed_rows is None or not _can_confirm(claim, verdict, undisturbed_rows):
        return replace(verdict, why=UNCONFIRMED, is_unconfirmed=True)
    if undisturbed.verdict != verdict.verdict:
        return verdict.undecided("the undisturbed blocks alone give another verdict")
    return verdict


def _can_confirm(claim: Claim, verdict: Verdict, undisturbed_rows: pd.DataFrame) -> bool:
    if claim.metric not in undisturbed_rows:
        return False
    rows = undisturbed_rows.dropna(subset=claim.metric)
    # Blocks of one replicate say nothing of a verdict across several.
    has_the_same_scope = estimates.count_replicates(rows) > 1 or verdict.replicates == 1
    return has_the_same_scope and rows["repetition"].nunique() >= FEWEST_TO_CONFIRM


def _means_nothing(claim: Claim, conditions: Conditions) -> bool:
    """Whether the run lacks what gives the claim's number its meaning, even on other hardware."""
    departure = conditions.departures.get(claim.paper)
    if departure and departure.essential:
        return True
    unmet = conditions.unmet(claim.needs)
    lacks_a_network = claim.network and unmet.separate_hosts
    if claim.needs.essential == "implementation":
        return lacks_a_network or bool(unmet.implementation)
    return lacks_a_network or (claim.needs.essential and bool(str(unmet)))


def _needs_usual_code(claim: Claim) -> bool:
    """A paper's timings are taken to be of its libraries' usual code, unless it says that they are not."""
    return bool(claim.paper) and claim.is_timing and not claim.needs.portable


def _against_needs(claim: Claim, verdict: Verdict, conditions: Conditions) -> _RunVerdicts:
    """Answer both questions about a run from one verdict, given what the run lacks of the claim's needs."""
    here = replace(verdict, verdict=_HERE_VERDICTS.get(verdict.verdict, verdict.verdict))
    unmet = conditions.unmet(claim.needs)
    lacks = [str(unmet)] if str(unmet) else []
    if conditions.is_portable and _needs_usual_code(claim):
        lacks.append("the best code")
    if claim.paper in conditions.departures:
        lacks.append(conditions.departures[claim.paper].needs)
    if verdict.verdict == NOT_MEASURED or not lacks:
        return _RunVerdicts(verdict, here)

    why = f"needs {', and '.join(lacks)}"
    if claim.network and unmet.separate_hosts:
        why += f"{CLAUSE_SEPARATOR}both ends were one machine"
    not_comparable = replace(verdict, verdict=NOT_COMPARABLE, why=why)
    if _means_nothing(claim, conditions):
        return _RunVerdicts(not_comparable, not_comparable)

    other_version = conditions.other_version_of(unmet.implementation)
    if here.verdict == DIFFERS_HERE and other_version:
        here = replace(here, why=f"differs in {other_version}")
    return _RunVerdicts(not_comparable, here)


def _row(claim: Claim, on_published: Verdict, on_run: _RunVerdicts) -> dict[str, Any]:
    run = on_run.on_like_hardware
    has_few_replicates = 0 < run.replicates < estimates.FEWEST_FOR_VERDICT
    return {
        "id": claim.name,
        "paper": claim.paper,
        "claim": claim.text,
        "number": claim.number,
        "threshold": claim.threshold,
        "published_verdict": on_published.verdict,
        "published_value": on_published.number.value,
        "published_why": _reason(on_published),
        "run_verdict": run.verdict,
        **run.number.columns("run_value"),
        "run_why": _reason(run),
        "remark": claim.remark,
        "study": claim.study,
        "here_verdict": on_run.here.verdict,
        "here_why": _reason(on_run.here),
        "provisional": claim.is_timing and (has_few_replicates or run.is_unconfirmed),
        "interval_scope": "" if math.isnan(run.number.low) else estimates.scope(run.replicates),
        "section": claim.section,
        "threshold_from": claim.threshold_from,
        "needs": str(claim.needs),
        "variant_of": claim.variant_of,
        "primary": claim.primary,
        "adjusted_p": run.p_value,
        "run_value_simultaneous_low": run.simultaneous.low,
        "run_value_simultaneous_high": run.simultaneous.high,
    }


def _reason(verdict: Verdict) -> str:
    return CLAUSE_SEPARATOR.join(clause for clause in (verdict.why, verdict.detail) if clause)
