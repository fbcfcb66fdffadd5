"""Saying in words whether a rerun agrees with an earlier run."""

from collections.abc import Sequence

import pandas as pd

from pqlab.analysis import reruns
from pqlab.analysis.estimates import FEWEST_FOR_VERDICT
from pqlab.results.run import Run
from pqlab.text.formatting import counted, listed, paragraph


def describe(ratios: pd.DataFrame, a: Run, b: Run, unlike_aspects: Sequence[str]) -> str:
    """Sum up the columns `agrees` and `typical_ratio_agrees` of a comparison of two runs."""
    is_a_earlier = ratios["earlier"].iloc[0] == "a"
    earlier, later = (a, b) if is_a_earlier else (b, a)
    earlier_side, later_side = "ab" if is_a_earlier else "ba"
    no_rerun = _why_no_rerun(earlier, later, unlike_aspects)
    if ratios["agrees"].isna().all():
        nothing_judged = (
            f"Whether the later run ({later_side}) agrees cannot be judged. That needs two or more trials of a "
            f"cell in the earlier run ({earlier_side}), on the same host."
        )
        return paragraph(nothing_judged, no_rerun)

    sentences = [
        f"The later run ({later_side}) agrees with the earlier ({earlier_side}), by its 95% prediction intervals, "
        f"in {_tally(ratios['agrees'])}."
    ]
    if "typical_ratio_agrees" in ratios and ratios["typical_ratio_agrees"].notna().any():
        sentences.append(
            f"The paired ratios to {ratios['baseline'].iloc[0]}, which are what should repeat, agree in "
            f"{_tally(ratios['typical_ratio_agrees'])}."
        )
    judgements = [ratios[name] for name in ("agrees", "typical_ratio_agrees") if name in ratios]
    if not all(_is_within_chance(agrees) for agrees in judgements):
        sentences.append(
            "Rows of one run rise and fall together, so one change in the machine can move many."
        )
        if later.size.repetitions < earlier.size.repetitions:
            sentences.append("The later run has fewer blocks, so a stall moves its figures more.")
    return paragraph(*sentences, _why_provisional(earlier), no_rerun)


def _tally(agrees: pd.Series) -> str:
    judged = agrees.dropna()
    by_chance = "about what chance allows" if _is_within_chance(judged) else "fewer than chance allows"
    return f"{judged.sum():,} of {counted(len(judged), 'row')} ({judged.mean():.0%}), which is {by_chance}"


def _is_within_chance(agrees: pd.Series) -> bool:
    judged = agrees.dropna()
    return reruns.is_within_chance(int((~judged).sum()), len(judged))


def _why_provisional(earlier: Run) -> str:
    if earlier.replicate_count == 1:
        return (
            "This is provisional, and too strict: the earlier run has one replicate, so its intervals leave out "
            "what changes from one start to the next."
        )
    if earlier.replicate_count < FEWEST_FOR_VERDICT:
        return (
            f"This is provisional: the earlier run has only {earlier.replicate_count} replicates, so its "
            "intervals are wide and easy to meet."
        )
    return ""


def _why_no_rerun(earlier: Run, later: Run, unlike_aspects: Sequence[str]) -> str:
    if unlike_aspects:
        return (
            f"The set-ups differ in {listed(unlike_aspects)}, so this is no rerun, and they need not agree."
        )
    if earlier.stored.trial_identities() & later.stored.trial_identities():
        return "The two hold some of the same trials, so this is no rerun, and their agreeing shows nothing."
    return ""
