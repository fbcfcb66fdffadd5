"""The paragraphs on a run's latency and throughput."""

from pqlab.exhibits.text import Numbers
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.exhibits.prose.sentences import range_over_suites, shares_of_variance
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, number, suite_name
from pqlab.tls.exhibits.prose import value_range
from pqlab.tls.exhibits.suites import suites_of

_SIGNIFICANCE_LEVEL = 0.05


@exhibit
def latency_text(run: HandshakeRun) -> Text:
    """Describe a run's range of latency (ms), its ratios to the baseline, its factors and its saturation.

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
    paragraphs = {
        "abstract": ranges[0],
        "range": " ".join(ranges),
        "ratios": _ratios(numbers, run),
        "factors": shares_of_variance(numbers, "run", run),
        "saturation": f"{rate} {_saturation(numbers, run)}",
    }
    return Text("latency", paragraphs, numbers, paper_only=["abstract"])


def _ratios(numbers: Numbers, run: HandshakeRun) -> str:
    baseline = find_baseline(run.trials())
    if baseline is None:
        return "No classical suite was measured, so there are no ratios to one."
    ratios = run.table("ratios").query("metric == 'latency_ms'")
    tested = ratios.dropna(subset="p_holm")
    if tested.empty:
        return "There are too few suites or blocks to test any suite against the classical baseline."
    significant = tested[tested["p_holm"] < _SIGNIFICANCE_LEVEL]
    slower = numbers.note("slower", (significant["ratio"] > 1).sum())
    faster = numbers.note("faster", (significant["ratio"] < 1).sum())
    worst = ratios.loc[ratios["ratio"].idxmax()]
    largest_ratio = numbers.note("largest ratio", estimate(worst, "ratio"))
    return (
        f"Of {counted(len(tested), 'comparison')} with {suite_name(*baseline)}, {slower} showed a higher "
        f"latency and {faster} a lower one at the {_SIGNIFICANCE_LEVEL:.0%} level after Holm's correction; a "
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
        "Little's law, that is the share of the time that a client spent in completed handshakes."
    )
