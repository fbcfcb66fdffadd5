"""The harness study's findings: whether a test's set-up gives a published pattern, and cryptography's share."""

from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.exhibits.basis import Basis
from pqlab.exhibits.findings import Finding, Side, findings_as_text, side_of
from pqlab.exhibits.text import Numbers
from pqlab.results.host_words import describe_path
from pqlab.studies.harness.analysis import (
    HIGHEST_PROPORTIONAL_EXPONENT,
    LOW_CPU_PERCENT,
    LOWEST_PROPORTIONAL_EXPONENT,
    NO,
    UNCLEAR,
    YES,
)
from pqlab.studies.harness.exhibits.common import other_code_note
from pqlab.studies.harness.exhibits.cryptography import DELAYED, LATTICE_SUITES, SHARE, shown_shares
from pqlab.studies.harness.exhibits.pattern import Featured, Shape, featured_harness, plain_clause
from pqlab.studies.harness.harnesses import BASELINE, TOOL_HARNESSES
from pqlab.studies.harness.run import HarnessRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import capitalised, counted, estimate, paragraph, suite_name
from pqlab.tls.exhibits.prose import failed_attempts_note, portable_code_remark

_HALF_PERCENT = 50
_LATENCY = "most_clients_latency_ms"
_THEIR_REPORT = (
    "Hoque and Aydeger report handshake times that grow in proportion to the number of clients, mostly while "
    "their server is nearly idle"
)
_CAUTION = "It does not follow that Hoque and Aydeger ran their test in that way."


@exhibit
def key_findings_text(run: HarnessRun) -> Text:
    """Write the study's findings: whether a test's set-up gives Hoque's pattern, and cryptography's share.

    Args:
        run: A run of the harness study.
    """
    numbers = Numbers()
    pattern = _pattern_finding(numbers, run)
    findings = {"pattern": pattern, "share": _share_finding(numbers, run)}
    untested = (
        "This run has handshake times at too few numbers of clients to tell whether they grow as Hoque and "
        "Aydeger report."
    )
    return findings_as_text("harness", findings, numbers, {"pattern untested": "" if pattern else untested})


def _pattern_finding(numbers: Numbers, run: HarnessRun) -> Finding | None:
    featured = featured_harness(run)
    if featured is None:
        return None
    measurements = _pattern_measurements(numbers, run, featured)
    if featured.shape["published_shape"] == YES:
        return _pattern_appeared(run, featured, measurements)

    verdicts = run.table("shape")["published_shape"]
    ways = counted(len(verdicts), "way")
    if UNCLEAR in set(verdicts):
        return Finding(
            headline="Whether a test's set-up explains a published slowdown is open",
            summary=f"{_THEIR_REPORT}; our run cannot decide whether a test's set-up alone gives that pattern.",
            meaning="More trials are needed to tell a queue in the test from the cost of an algorithm.",
            evidence=(
                f"{_THEIR_REPORT}. We tried {ways} of running the test. The run cannot decide on that pattern "
                f"for {(verdicts == UNCLEAR).sum()} of them, and shows it for none. {measurements}"
            ),
        )
    return Finding(
        headline="No set-up that we tried mimics a published slowdown",
        summary=f"{_THEIR_REPORT}; we tried {ways} of running the test, and did not get that pattern.",
        meaning="The pattern may still come from a set-up that we did not try, or on other hosts.",
        evidence=(
            f"{_THEIR_REPORT}. We tried {ways} of running the test, and did not get that pattern. {measurements}"
        ),
    )


def _pattern_appeared(run: HarnessRun, featured: Featured, measurements: str) -> Finding:
    harness = featured.shape["harness"]
    control = featured.control
    cryptography = "classical cryptography" if _is_classical(*run.switched) else suite_name(*run.switched)
    cryptography += portable_code_remark(run)
    way = f"when {plain_clause(run, harness)}"
    # Another library's tools bring their own cryptographic code, so they change more than the way of testing.
    is_the_cause = control is not None and control["published_shape"] == NO and harness not in TOOL_HARNESSES
    if is_the_cause:
        headline = "A test's set-up alone can mimic a published slowdown"
        result = f"we get that pattern from the test's set-up alone, with {cryptography}, {way}"
        meaning = (
            "Handshake times that grow with the number of clients at an idle server need no costlier "
            f"cryptography: we get them {way}. {_CAUTION}"
        )
    else:
        headline = "A published slowdown appears on our testbed too"
        result = f"we get that pattern too, with {cryptography}, {way}"
        meaning = (
            "This run does not single out its cause, which may lie in the test, the clients or the path."
        )

    exponent = estimate(featured.shape, "exponent")
    summary = (
        f"{_THEIR_REPORT}. {capitalised(result)} (growth exponent {exponent}, where 1 is proportional). Their "
        "cause may differ."
    )
    others = [
        plain_clause(run, shape["harness"]) + _clients_cpu(shape)
        for shape in run.table("shape").to_dict("records")
        if shape["published_shape"] == YES and shape["harness"] != harness
    ]
    elsewhere = f"The pattern also appeared when {', and when '.join(others)}." if others else ""
    evidence = paragraph(f"{_THEIR_REPORT}. {capitalised(result)}.", measurements, elsewhere, _CAUTION)
    return Finding(headline, summary, meaning, evidence)


def _clients_cpu(shape: Shape) -> str:
    """The rule asks only for an idle server, so say if the clients were busy."""
    percent = shape["client_own_cpu_percent"]
    return f" (with the clients at {percent:.0f}% CPU use)" if percent > LOW_CPU_PERCENT else ""


def _pattern_measurements(numbers: Numbers, run: HarnessRun, featured: Featured) -> str:
    """Give the figures of the featured harness and of its control, and the rule by which they were judged."""
    cells = run.of_switched_suite(run.table("summary"))
    clients = counted(cells["concurrency"].max(), "client")

    def figures(name: str, shape: Shape) -> str:
        exponent = numbers.note(f"{name} exponent", estimate(shape, "exponent"))
        growth = f"latency grew with an exponent of {exponent}"
        if pd.isna(shape[_LATENCY]):
            return growth
        latency_ms = numbers.note(f"{name} latency", estimate(shape, _LATENCY))
        cpu_percent = numbers.note(f"{name} cpu", estimate(shape, "server_own_cpu_percent"))
        return f"{growth}, and reached {latency_ms} ms with {clients}, at {cpu_percent}% server CPU use"

    shown = [featured.shape["harness"]]
    setting = f"We measured {suite_name(*run.switched)}{portable_code_remark(run)} over {describe_path(run.record)}."
    way = "In that set-up"
    if featured.shape["published_shape"] != YES:
        way = f"When {plain_clause(run, shown[0])}"
    results = f"{way}, {figures('featured', featured.shape)}."
    if featured.control:
        shown.append(featured.control["harness"])
        results += f" {_control_opening(shown[1])}, {figures('control', featured.control)}."

    cells = cells[cells["harness"].isin(shown)]
    rule = (
        f"An exponent of 1 is proportional growth, and we count as the pattern one of {LOWEST_PROPORTIONAL_EXPONENT:g} "
        f"to {HIGHEST_PROPORTIONAL_EXPONENT:g} at under {LOW_CPU_PERCENT}% server CPU use, whatever the times."
    )
    results = Basis.of(run, cells["trials"]).added_to(results)
    return paragraph(setting, results, rule, failed_attempts_note(cells), other_code_note(run, cells))


def _control_opening(control: str) -> str:
    if control == BASELINE:
        return "In our ordinary set-up, whose server answers in parallel"
    return "With the same round trip and a server that answers in parallel"


def _share_finding(numbers: Numbers, run: HarnessRun) -> Finding | None:
    shares = shown_shares(run)
    cells = _cells_of_featured_suite(run, shares)
    if not cells:
        return None
    lightest = cells[0]
    heaviest = cells[-1]
    suite = suite_name(heaviest["kem"], heaviest["signature"])

    def share_with_clients(name: str, cell: dict[Any, Any]) -> str:
        percent = numbers.note(name, estimate(cell, SHARE))
        return f"{percent}% of its time with {counted(cell['concurrency'], 'client')}"

    taken = share_with_clients("light share", lightest)
    if heaviest is not lightest:
        taken += f", and {share_with_clients('heavy share', heaviest)} at once"
    summary = (
        f"Over {describe_path(run.record)}, the key exchange, signing and verifying of a handshake with "
        f"{suite}{portable_code_remark(run)} take {taken}."
    )

    evidence = summary
    delayed = shares[(shares["harness"] == DELAYED) & (shares["concurrency"] == lightest["concurrency"])]
    for cell in delayed.to_dict("records"):
        evidence += (
            f" With {run.added_ms(DELAYED):g} ms more round trip and {suite_name(*run.switched)}, they take "
            f"{share_with_clients('delayed share', cell)}."
        )
    summary_rows = run.table("summary").merge(shares[["harness", "kem", "signature", "concurrency"]])
    evidence = paragraph(
        Basis.of(run, shares["trials"]).added_to(evidence), failed_attempts_note(summary_rows)
    )

    is_loaded = heaviest["concurrency"] > 1
    subject = "Under load, a handshake's" if is_loaded else "A lone handshake's"
    side = side_of(heaviest, SHARE, _HALF_PERCENT)
    if side is Side.BELOW:
        headline = f"{subject} own cryptography takes under half its time"
        if lightest["concurrency"] == 1 and side_of(lightest, SHARE, _HALF_PERCENT) is Side.ABOVE:
            headline = (
                "A handshake's own cryptography takes most of its time alone, but less than half under load"
            )
        meaning = "The remainder is the network, other protocol work and any waiting"
        if is_loaded:
            meaning += ", including the wait for other handshakes' cryptography"
        meaning += ". Such a time is therefore a poor measure of an algorithm's speed."
    elif side is Side.ABOVE:
        headline = f"{subject} own cryptography takes most of its time"
        meaning = "On these hosts and this path, faster cryptographic code would shorten the handshake."
    else:
        headline = "Whether cryptography takes most of a handshake's time is open"
        meaning = "This run cannot tell whether that share is above or below a half."
    return Finding(headline, summary, meaning, evidence)


def _cells_of_featured_suite(run: HarnessRun, shares: pd.DataFrame) -> list[dict[Any, Any]]:
    """List one suite's cells under the baseline, lightest load first. A lattice suite is preferred."""
    baseline = shares[shares["harness"] == BASELINE].sort_values("concurrency")
    for kem, signature in (*LATTICE_SUITES, run.switched):
        cells = baseline[(baseline["kem"] == kem) & (baseline["signature"] == signature)]
        if not cells.empty:
            return list(cells.to_dict("records"))
    return []


def _is_classical(kem: str, signature: str) -> bool:
    families = {algorithms.find(kem, "kem").family, algorithms.find(signature, "signature").family}
    return families == {"classical"}
