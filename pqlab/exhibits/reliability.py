"""How far any study's run can be trusted: its replicates, its noise floor, and what disturbed it."""

from collections.abc import Mapping, Sequence

from pqlab.analysis.estimates import FEWEST_FOR_VERDICT
from pqlab.exhibits.basis import Basis
from pqlab.exhibits.definition import exhibit
from pqlab.exhibits.text import Numbers, Text
from pqlab.results.link_words import describe_wifi
from pqlab.results.run import Run
from pqlab.text.formatting import capitalised, counted, estimate, listed, metric_words, paragraph

CAUTIONS = "cautions"
"""The key of the text for the paper's first page."""


def cautions_text(runs: Mapping[str, Run]) -> Text:
    """Say which runs, by their labels, were disturbed, crossed Wi-Fi or have too few replicates."""
    sentences = []
    for label, run in runs.items():
        statement = run.disturbance.statement()
        if statement:
            sentences.append(capitalised(statement.replace("the run", _runs_in_words([label]), 1)))
    unrecorded = [label for label, run in runs.items() if not run.disturbance.is_recorded]
    if unrecorded:
        subject = "any run" if 1 < len(unrecorded) == len(runs) else _runs_in_words(unrecorded)
        sentences.append(f"Disturbance was not recorded for {subject}, so it cannot be ruled out.")
    if not sentences:
        sentences.append("No run exceeded our limits on throttling and on outside use of the CPU.")
    return Text(
        CAUTIONS, {"first page": paragraph(*sentences, *_wifi_sentences(runs), _few_replicates(runs))}
    )


@exhibit
def reliability_text(run: Run) -> Text:
    """State a run's noise floor, and whether its results include disturbed blocks.

    Args:
        run: A measured run of any study.
    """
    numbers = Numbers()
    paragraphs = {"noise floor": _noise_floor(numbers, run), "disturbance": _disturbance(run)}
    return Text(f"{run.study}-reliability", paragraphs, numbers)


def _runs_in_words(labels: Sequence[str]) -> str:
    return f"the {listed(labels)} {'run' if len(labels) == 1 else 'runs'}"


def _wifi_sentences(runs: Mapping[str, Run]) -> list[str]:
    labels_by_wifi: dict[str, list[str]] = {}
    for label, run in runs.items():
        wifi = describe_wifi(run.record.link_checks)
        if wifi:
            labels_by_wifi.setdefault(wifi, []).append(label)
    return [capitalised(f"{_runs_in_words(labels)} had {wifi}.") for wifi, labels in labels_by_wifi.items()]


def _few_replicates(runs: Mapping[str, Run]) -> str:
    labels_by_count: dict[int, list[str]] = {}
    for label, run in runs.items():
        if run.replicate_count < FEWEST_FOR_VERDICT:
            labels_by_count.setdefault(run.replicate_count, []).append(label)
    if not labels_by_count:
        return ""
    clauses = []
    for count, labels in sorted(labels_by_count.items()):
        subject = "every run" if 1 < len(labels) == len(runs) else _runs_in_words(labels)
        clauses.append(f"{counted(count, 'replicate')} in {subject}")
    text = (
        f"We have only {', and '.join(clauses)}. Timings from fewer than {FEWEST_FOR_VERDICT} replicates, "
        "which are fresh starts, are provisional."
    )
    if 1 in labels_by_count:
        text += " An interval within one replicate does not say how much a rerun would differ."
    return text


def _noise_floor(numbers: Numbers, run: Run) -> str:
    known = run.noise_floor.table.dropna(subset="ratio")
    if known.empty:
        return ""
    noisiest = run.noise_floor.noisiest()
    ratio = numbers.note("noise floor", estimate(noisiest, "ratio"))
    where = f" in the noisiest of {len(known)} such cells" if len(known) > 1 else ""
    baseline = "the run's own baseline" if run.chosen_baseline else "the baseline"
    text = (
        f"Each block measured {baseline} twice. Its ratio to itself in {_metric_in_words(noisiest['metric'])}, "
        f"the noise floor, was {ratio}{where}. Any other ratio as near to 1 may be chance."
    )
    return Basis.of(run, [noisiest["blocks"]], "block").added_to(text)


def _metric_in_words(metric: str) -> str:
    words = metric_words(metric)
    name = words.name.lower() if words.unit else metric
    return f"{name} time" if name in ("mean", "median") else name


def _disturbance(run: Run) -> str:
    disturbance = run.disturbance
    if not disturbance.is_recorded:
        return ""  # The first page says so.
    if not disturbance.blocks:
        return "No block of this run was disturbed."
    disturbed = counted(len(disturbance.blocks), "disturbed block")
    if run.omits_disturbed:
        return f"These results leave out the run's {disturbed}."
    if disturbance.covers_every_block:
        return (
            f"Every {disturbance.covered_noun} of this run was disturbed, so it has no undisturbed results."
        )
    return f"These results include the run's {disturbed}. A table also gives the main result without them."
