"""The harness study's generated paragraphs."""

from typing import Any

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.text import Numbers
from pqlab.studies.harness.analysis import NO, UNCLEAR, YES
from pqlab.studies.harness.exhibits.common import harness_in_words
from pqlab.studies.harness.run import HarnessRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, suite_name
from pqlab.tls.exhibits.prose import testbed_sentences

_LATENCY = "most_clients_latency_ms"


@exhibit
def shape_text(run: HarnessRun) -> Text:
    """Write the paragraphs that say which harnesses gave the published shape, and which did not.

    Args:
        run: A run of the harness study.
    """
    numbers = Numbers()
    shapes = run.table("shape")
    with_shape = numbers.note("with shape", (shapes["published_shape"] == YES).sum())
    abstract = (
        f"Of {counted(len(shapes), 'harness')} for one suite, {with_shape} gave the "
        "published shape, a latency in proportion to the clients at low CPU use."
    )
    testbed = testbed_sentences(numbers, run.setup())
    findings = [abstract, *_verdict_sentences(run, shapes), _range_sentence(numbers, run, shapes)]
    paragraphs = {
        "abstract": abstract,
        "testbed": testbed,
        "findings": " ".join(findings).strip(),
        **limits_and_advice(run, _limits(run, shapes)),
    }
    paragraphs = Basis.of(run, run.table("summary")["trials"]).added_to_each(paragraphs)
    return Text("harness-shape", paragraphs, numbers, paper_only=["abstract", "limits"])


def _verdict_sentences(run: HarnessRun, shapes: pd.DataFrame) -> list[str]:
    """Write a sentence for each outcome that some harness had."""
    proportional = shapes["proportional"]
    is_busy = shapes["low_cpu"] == NO
    proportional_and_busy = (proportional == YES) & is_busy
    unclear_and_busy = (proportional == UNCLEAR) & is_busy
    outcomes = {
        "The shape appeared with": shapes["published_shape"] == YES,
        "Latency was proportional, but with a busy server, with": proportional_and_busy,
        "Latency was not proportional with": proportional == NO,
        "The server was too busy for the shape, whatever the exponent, with": unclear_and_busy,
        "This run cannot decide it for": shapes["published_shape"] == UNCLEAR,
        "A delayed ACK's 40 ms showed with": shapes["delayed_ack"],
    }
    sentences = []
    for opening, applies in outcomes.items():
        names = [_quoted(run, harness) for harness in shapes.loc[applies, "harness"]]
        if names:
            sentences.append(f"{opening} {listed(names)}.")
    return sentences


def _range_sentence(numbers: Numbers, run: HarnessRun, shapes: pd.DataFrame) -> str:
    """Name the fastest and the slowest harness under the heaviest load. Empty if fewer than two have a latency."""
    by_latency = shapes.dropna(subset=_LATENCY).sort_values(_LATENCY).to_dict("records")
    if len(by_latency) < 2:
        return ""

    def describe(name: str, shape: dict[str, Any]) -> str:
        latency = numbers.note(name, estimate(shape, _LATENCY))
        return f"{latency} ms ({_quoted(run, shape['harness'])})"

    least = describe("least", by_latency[0])
    most = describe("most", by_latency[-1])
    clients = run.of_switched_suite(run.table("summary"))["concurrency"].max()
    suite = suite_name(*run.switched)
    return f"With {counted(clients, 'client')}, the same {suite} handshake took from {least} to {most}."


def _limits(run: HarnessRun, shapes: pd.DataFrame) -> list[str]:
    if not run.record.ends_share_a_machine:
        return []
    limits = [
        "Client and server shared one machine, on which any harness that fills the cores can have a latency in "
        "proportion to its clients. Very short trials may hide that, since their clients do not all overlap."
    ]
    was_delayed = any(run.added_ms(harness) > 0 for harness in shapes["harness"])
    if run.five_g is None and not was_delayed:
        limits.append("There was almost no round trip for a lone worker to wait through.")
    return limits


def _quoted(run: HarnessRun, harness: str) -> str:
    return f"“{harness_in_words(run, harness)}”"
