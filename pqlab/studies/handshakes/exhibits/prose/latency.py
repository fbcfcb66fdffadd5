"""The paragraphs on a run's latency and throughput."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.pairing import SIGNIFICANCE_LEVEL
from pqlab.exhibits.text import Numbers
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.exhibits.prose.sentences import range_over_suites, shares_of_variance
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, number, paragraph, suite_name
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.prose import value_range
from pqlab.tls.exhibits.suites import suites_of


@exhibit
def latency_text(run: HandshakeRun) -> Text:
    """Describe a run's ratios to the baseline, its range of latency (ms), its factors and its saturation.

    Args:
        run: A measured run of the handshake study.
    """
    numbers = Numbers()
    summary = run.table("summary")
    levels = summary["concurrency"]
    lightest = summary[levels == levels.min()]
    heaviest = summary[levels == levels.max()]
    ranges = [range_over_suites(numbers, "lowest load", lightest, "latency_ms", "mean latency")]
    if levels.nunique() > 1:
        ranges.append(range_over_suites(numbers, "highest load", heaviest, "latency_ms", "mean latency"))
    rate = range_over_suites(numbers, "rate", heaviest, "handshakes_per_s", "the rate of handshakes")
    extremes = _extreme_ratios(run)
    typical = _typical_ratios(numbers, run, extremes)
    paragraphs = {
        "abstract": paragraph(typical, ranges[0]),
        "typical": paragraph(typical, _noise_floor(numbers, run)),
        "range": " ".join(ranges),
        "ratios": _tests_of_ratios(numbers, run),
        "factors": paragraph(
            shares_of_variance(numbers, "run", run), unlike_code_note(run, gap="that variance")
        ),
        "saturation": f"{rate} {_saturation(numbers, run)}",
    }
    paragraphs = labels.basis_of(run).added_to_each(paragraphs)
    paragraphs["typical"] = paragraph(paragraphs["typical"], _undisturbed_ratios(numbers, run, extremes))
    return Text("latency", paragraphs, numbers, paper_only=["abstract"])


def _latency_ratios(run: HandshakeRun) -> pd.DataFrame:
    return run.table("ratios").query("metric == 'latency_ms'").dropna(subset="typical_ratio")


def _extreme_ratios(run: HandshakeRun) -> dict[str, Mapping[str, Any]]:
    """Find the `least` and the `most` ratio at the lightest load. A lone one is the `least`, and there may be none."""
    if find_baseline(run.trials(), run.chosen_baseline) is None:
        return {}
    ratios = _latency_ratios(run)
    lightest = ratios[ratios["concurrency"] == ratios["concurrency"].min()]
    ranked = lightest.sort_values("typical_ratio").to_dict("records")
    extremes: dict[str, Mapping[str, Any]] = {}
    if ranked:
        extremes["least"] = ranked[0]
    if len(ranked) > 1:
        extremes["most"] = ranked[-1]
    return extremes


def _typical_ratios(numbers: Numbers, run: HandshakeRun, extremes: Mapping[str, Mapping[str, Any]]) -> str:
    baseline = find_baseline(run.trials(), run.chosen_baseline)
    if baseline is None or not extremes:
        return ""
    ends = []
    for name, cell in extremes.items():
        ratio = numbers.note(f"{name} typical ratio", estimate(cell, "typical_ratio"))
        suite = numbers.note(f"{name} typical ratio suite", suite_name(cell["kem"], cell["signature"]))
        ends.append(f"{ratio} ({suite})")
    verb = "ranged from" if len(ends) > 1 else "was"
    return (
        f"With {counted(extremes['least']['concurrency'], 'client')}, the typical ratio of latency to that of "
        f"{suite_name(*baseline)} in the same block {verb} {' to '.join(ends)}."
    )


def _undisturbed_ratios(
    numbers: Numbers, run: HandshakeRun, extremes: Mapping[str, Mapping[str, Any]]
) -> str:
    """Give the same suites' ratios without the disturbed blocks. Empty unless some were, and some were not."""
    if not run.disturbance.blocks or run.omits_disturbed:
        return ""
    clauses = []
    for name, cell in extremes.items():
        if pd.notna(cell["undisturbed_ratio"]):
            ratio = numbers.note(f"{name} undisturbed ratio", estimate(cell, "undisturbed_ratio"))
            clauses.append(f"{ratio} for {suite_name(cell['kem'], cell['signature'])}")
    if not clauses:
        return ""
    text = f"Without the disturbed blocks, the typical ratio was {listed(clauses)}."
    return labels.basis_of(run.without_disturbed()).added_to(text)


def _noise_floor(numbers: Numbers, run: HandshakeRun) -> str:
    floors = run.noise_floor.table.dropna(subset="ratio")
    if floors.empty:
        return ""
    lightest = floors.loc[floors["concurrency"].idxmin()]
    ratio = numbers.note("noise floor", estimate(lightest, "ratio"))
    return (
        f"Against itself, {suite_name(lightest['kem'], lightest['signature'])} gave {ratio} with "
        f"{counted(lightest['concurrency'], 'client')}, which is the noise floor."
    )


def _tests_of_ratios(numbers: Numbers, run: HandshakeRun) -> str:
    baseline = find_baseline(run.trials(), run.chosen_baseline)
    if baseline is None:
        return "No classical suite was measured, so there are no ratios to one."
    ratios = _latency_ratios(run)
    tested = ratios.dropna(subset="typical_p_holm")
    if tested.empty:
        return "There are too few suites or blocks to test any suite against the baseline."
    significant = tested[tested["typical_p_holm"] < SIGNIFICANCE_LEVEL]
    slower = numbers.note("slower", (significant["typical_ratio"] > 1).sum())
    faster = numbers.note("faster", (significant["typical_ratio"] < 1).sum())
    worst = ratios.loc[ratios["typical_ratio"].idxmax()]
    largest_ratio = numbers.note("largest ratio", estimate(worst, "typical_ratio"))
    return (
        f"Of {counted(len(tested), 'comparison')} with {suite_name(*baseline)}, {slower} showed a higher "
        f"latency and {faster} a lower one at the {SIGNIFICANCE_LEVEL:.0%} level after Holm's correction; a "
        f"comparison that showed neither is no evidence of equality. The largest ratio was {largest_ratio}, for "
        f"{suite_name(worst['kem'], worst['signature'])} with {counted(worst['concurrency'], 'client')}."
    )


def _saturation(numbers: Numbers, run: HandshakeRun) -> str:
    suites = run.table("saturation")
    trials = run.trials()
    if suites.empty or trials["concurrency"].nunique() == 1:
        return "This grid cannot show where throughput saturates."
    saturated = suites[suites["saturated"]]
    saturated_count = numbers.note("saturated", len(saturated))
    all_suites = counted(len(suites_of(trials)), "suite")
    text = f"Throughput levelled off within the grid for {saturated_count} of {all_suites}"
    if not saturated.empty:
        onsets = sorted(set(saturated["onset_concurrency"]))
        text += f", setting in at C = {' or '.join(map(str, onsets))}"
    collapsed_count = suites["collapsed"].sum()
    if collapsed_count:
        text += f"; for {collapsed_count} it fell to under half its peak"

    least = number(suites["littles_law_ratio"].min(), 2)
    most = number(suites["littles_law_ratio"].max(), 2)
    share = numbers.note("littles law", value_range(least, most))
    return (
        f"{text}. At the highest throughputs, rate × loop time came to {share} of C; by "
        f"Little's law, that is the share of the time that a client spent in completed {run.unit_of_work}s."
    )
