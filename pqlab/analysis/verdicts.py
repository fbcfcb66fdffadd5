"""A verdict on each claim, by the same test on a paper's tables and on a run."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pqlab import project_code
from pqlab.analysis.claim_numbers import ClaimTrials
from pqlab.analysis.claims import Claim, MissingCellsError
from pqlab.analysis.estimates import count_replicates
from pqlab.analysis.evidence import Evidence
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import SIGNIFICANCE_LEVEL, holm
from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.summary import is_estimated
from pqlab.errors import nearest_name

SUPPORTED = "supported"
CONTRADICTED = "contradicted"
INCONCLUSIVE = "inconclusive"
NOT_COMPARABLE = "not comparable"
NOT_CHECKABLE = "not checkable"
HOLDS_HERE = "holds here too"
DIFFERS_HERE = "differs here"

_SIMILAR_ENOUGH_FOR_A_TYPO = 0.75


@dataclass(frozen=True)
class Verdict:
    """The verdict on one claim, its deciding number, and the reason if it is undecided."""

    verdict: str
    number: Estimate = Estimate()  # noqa: RUF009 (it is immutable)
    why: str = ""
    detail: str = ""
    """What the one number hides: the parts for which the claim holds, or the algorithms on which it hinges."""
    p_value: float = math.nan
    """Two-sided, and for a primary claim after Holm's correction."""
    simultaneous: Estimate = Estimate()  # noqa: RUF009
    """The number with an interval that holds for all the primary claims at once (Bonferroni)."""
    replicates: int = 0
    """How many replicates measured the claim's metric."""
    is_unconfirmed: bool = False
    """Whether so many blocks were disturbed that the verdict could not be checked without them."""

    @property
    def is_decided(self) -> bool:
        return self.verdict in (SUPPORTED, CONTRADICTED)

    def undecided(self, why: str) -> "Verdict":
        """Make this verdict inconclusive, keeping its numbers."""
        return replace(self, verdict=INCONCLUSIVE, why=why)


def judge(claim: Claim, trials: pd.DataFrame, cell_columns: Sequence[str]) -> Verdict:
    """Judge one claim on a table that has a row for each trial, whatever the claim needs of the testbed.

    A run's verdict needs its whole interval on one side of the threshold. A published table has only its value.
    """
    return judge_together([claim], trials, cell_columns)[0]


def judge_together(
    claims: Sequence[Claim],
    trials: pd.DataFrame,
    cell_columns: Sequence[str],
    untestable: Collection[str] = (),
) -> list[Verdict]:
    """Judge a study's claims as `judge` does, and correct the primary ones for being several.

    A family is a set of claims that are corrected together. The built-in primary claims are one, and a project's
    are another. A family's size is fixed before anything is measured, so a claim that the trials cannot test
    still counts. So do those named in `untestable`, which get their number but no p value.
    """
    shared = ClaimTrials(trials, cell_columns)
    primary = [claim for claim in claims if claim.primary and claim.scale != "observed"]
    built_in_family = [claim for claim in primary if claim.is_built_in]
    project_family = [claim for claim in primary if not claim.is_built_in]

    verdicts = {}
    for claim in claims:
        family = built_in_family if claim.is_built_in else project_family
        family_size = len(family) if claim in family else 1
        with project_code.errors_located(), np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            verdicts[claim.name] = _without_reading(claim, trials) or _judge_one(claim, shared, family_size)
        if claim.name in untestable:
            verdicts[claim.name] = replace(verdicts[claim.name], detail="", p_value=math.nan)
    for family in (built_in_family, project_family):
        verdicts |= _holm_corrected({claim.name: verdicts[claim.name] for claim in family})
    return list(verdicts.values())


def _without_reading(claim: Claim, trials: pd.DataFrame) -> Verdict | None:
    """The verdict on a claim whose metric was not measured, or else `None`."""
    if claim.metric not in trials and not claim.is_built_in:
        nearest = nearest_name(claim.metric, trials.columns, _SIMILAR_ENOUGH_FOR_A_TYPO)
        hint = f"; did you mean '{nearest}'?" if nearest else ""
        return Verdict(NOT_MEASURED, why=f"the trials have no '{claim.metric}' ({claim.place}){hint}")
    if claim.metric not in trials or trials[claim.metric].isna().all():
        return Verdict(NOT_MEASURED, why="no such reading")
    if is_estimated(trials, claim.metric):
        return Verdict(NOT_MEASURED, why="estimated energy decides no claim")
    return None


def _judge_one(claim: Claim, trials: ClaimTrials, family_size: int) -> Verdict:
    try:
        evidence = trials.evidence(claim)
        needs_a_failed_cell = trials.needs_a_failed_cell(claim)
    except MissingCellsError as error:
        return Verdict(NOT_MEASURED, why=f"the grid lacks {error}")
    except LookupError as error:
        # A project's claim looks its cells up, and a run with a smaller grid is no error.
        place = project_code.place_of(error)
        if place is None:
            raise
        missing = error if isinstance(error, KeyError) else "such row"
        return Verdict(
            NOT_MEASURED, why=f"the cells have no {missing} ({project_code.describe_place(place)})"
        )

    if needs_a_failed_cell:
        return Verdict(INCONCLUSIVE, why="every attempt failed in a cell that it needs")
    if evidence is None and claim.is_built_in:
        return Verdict(NOT_MEASURED, why="the grid lacks the cells")
    if evidence is None:
        return Verdict(NOT_MEASURED, why="a value that it needs is missing or estimated")

    verdict = replace(
        _against_threshold(evidence),
        detail=_describe_parts(evidence) or _describe_flips(evidence, trials),
        replicates=count_replicates(trials.rows[trials.rows[claim.metric].notna()]),
    )
    if trials.is_exact(claim):
        verdict = replace(verdict, number=Estimate(evidence.deciding_value), p_value=math.nan)
    else:
        verdict = replace(verdict, number=evidence.interval(), simultaneous=evidence.interval(family_size))
    objection = claim.objection(trials.rows) if claim.objection else ""
    return verdict.undecided(objection) if objection else verdict


def _against_threshold(evidence: Evidence) -> Verdict:
    if evidence.claim.scale == "ratio" and evidence.deciding_value <= 0 and not evidence.noises:
        return Verdict(INCONCLUSIVE, why="the scale `ratio` needs a number above zero")
    if not evidence.noises:
        return Verdict(INCONCLUSIVE, why="too few repetitions")
    test = evidence.test()
    if test.p_value > SIGNIFICANCE_LEVEL:
        return Verdict(INCONCLUSIVE, why="the interval spans the threshold", p_value=test.p_value)
    return Verdict(SUPPORTED if test.holds else CONTRADICTED, p_value=test.p_value)


def _holm_corrected(family: dict[str, Verdict]) -> dict[str, Verdict]:
    p_values = np.array([verdict.p_value for verdict in family.values()])
    if len(family) < 2 or np.isnan(p_values).all():
        return family
    # A claim without a test still counts towards the family's size.
    adjusted = holm(np.nan_to_num(p_values, nan=1))
    corrected = {}
    for (name, verdict), p_value in zip(family.items(), adjusted, strict=True):
        if math.isnan(verdict.p_value):
            continue
        corrected[name] = replace(verdict, p_value=float(p_value))
        if verdict.is_decided and p_value > SIGNIFICANCE_LEVEL:
            why = f"too near the threshold once corrected for {len(family)} primary claims"
            corrected[name] = corrected[name].undecided(why)
    return corrected


def _describe_parts(evidence: Evidence) -> str:
    """Such as "holds for A (1.2), fails for B (4.9)". It is empty unless each of several numbers is judged."""
    if not evidence.claim.each or len(evidence.values) < 2 or not evidence.noises:
        return ""
    parts: dict[str, list[str]] = {"holds": [], "fails": [], "undecided": []}
    for (name, value), test in zip(evidence.values.items(), evidence.tests_of_each(), strict=True):
        outcome = "holds" if test.holds else "fails"
        if test.p_value > SIGNIFICANCE_LEVEL:
            outcome = "undecided"
        parts[outcome].append(f"{name} ({_rounded(value)})")
    return ", ".join(f"{outcome} for {' and '.join(names)}" for outcome, names in parts.items() if names)


def _describe_flips(evidence: Evidence, trials: ClaimTrials) -> str:
    """Name each algorithm without which the number lies on the other side of the threshold."""
    claim = evidence.claim
    flips = []
    for dropped, value in trials.values_without_each(claim).items():
        if claim.admits(value) != claim.admits(evidence.deciding_value):
            flips.append(f"{dropped} ({_rounded(value)})")
    return f"it flips without {' or '.join(flips)}" if flips else ""


def _rounded(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")
