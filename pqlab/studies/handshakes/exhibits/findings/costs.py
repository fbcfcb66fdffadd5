"""The findings on what each family of algorithms adds to a handshake's latency."""

from collections.abc import Iterable

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.analysis.pairing import SIGNIFICANCE_LEVEL
from pqlab.exhibits.findings import Finding, Side, side_of
from pqlab.exhibits.text import Numbers
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.results.mixed_run import MixedRun
from pqlab.studies.handshakes.analysis.featured_suites import Featured
from pqlab.studies.handshakes.exhibits.findings import wording
from pqlab.studies.handshakes.exhibits.findings.wording import Cost, Effect
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.text.formatting import (
    capitalised,
    counted,
    estimate,
    listed,
    number,
    p_value,
    paragraph,
    rounded_outwards,
    short_name,
    suite_name,
)
from pqlab.text.implementations import CodeKind, code_in_use
from pqlab.tls.analysis.summary import SUITE, is_of_suite
from pqlab.tls.exhibits.prose import value_range
from pqlab.tls.grid import DEPLOYED_KEM

_LATENCY = "latency_ms"
_KINDS: tuple[Kind, Kind] = ("kem", "signature")
_DUE_TO_PATH = (
    "The new algorithms add less time without the 5G path, so part or all of their cost depends on it."
)
_LATTICE_MEANINGS = {
    Effect.LOWER: "On these hosts, the move to them costs no time.",
    Effect.SMALL: "On these hosts, the move to them costs little time.",
    Effect.UNDER_DOUBLE: "On these hosts, the move to them costs less time than a second classical handshake would.",
    Effect.OVER_DOUBLE: "On these hosts, the move to them costs more time than a second classical handshake would.",
    Effect.HIGHER: "On these hosts the move to them costs time, but this run leaves open how much.",
    Effect.UNDECIDED: "This run cannot tell whether the move to them costs time.",
}


def lattice_finding(numbers: Numbers, run: HandshakeRun, lan: HandshakeRun | None) -> Finding | None:
    """Say what the lattice suite costs against the classical one, and for a run over 5G also without that path."""
    cost = wording.featured_costs(run, _LATENCY).get(Featured.LATTICE)
    if cost is None:
        return None
    suite = numbers.note("lattice suite", suite_name(*cost.suite))
    factor = numbers.note("lattice ratio", cost.factor)
    of_suite = wording.summary_row(run, cost.suite, cost.clients)
    of_baseline = wording.summary_row(run, cost.baseline, cost.clients)
    latency_ms = numbers.note("lattice latency", estimate(of_suite, _LATENCY))
    baseline_ms = numbers.note("baseline latency", estimate(of_baseline, _LATENCY))
    added_ms = numbers.note("lattice added", _added_ms(cost))
    without_5g = _cost_without_5g(run, lan, cost)
    cause = _DUE_TO_PATH if without_5g and _is_dearer_over_5g(cost, without_5g) else ""
    off_the_path = ""
    on_both_paths = ""
    if without_5g:
        off_the_path = f"Without the 5G path, the two latencies differed by {_added_ms(without_5g)} ms."
        on_both_paths = (
            f"The difference was {added_ms} ms, against {_added_ms(without_5g)} ms without the 5G path."
        )
    evidence = paragraph(
        f"With {counted(cost.clients, 'client')} {wording.conditions(run)}, a handshake with {suite} took {factor} "
        f"times as long as one with the classical baseline, {suite_name(*cost.baseline)}.",
        _doubt_after_correction(run, cost),
        f"The two mean latencies were {latency_ms} and {baseline_ms} ms, a difference of {added_ms} ms.",
        _bytes(run, cost),
        off_the_path,
        cause,
        _deployed_hybrid(numbers, run, cost),
        wording.cautions(cost.cells, f"{suite} with the baseline"),
        _unlike_code(run, [cost]),
    )
    setting = capitalised(wording.conditions(run, cost.clients))
    return Finding(
        headline=f"{_lattice_headline(run, cost)} {wording.conditions(run, cost.clients)}",
        summary=paragraph(
            f"{setting}, a handshake with lattice-based {_new_algorithms(run, cost)} "
            f"took {factor} times as long as a classical one{wording.if_completed(cost.cells)}.",
            on_both_paths,
        ),
        meaning=paragraph(
            "NIST's main post-quantum standards rest on lattices, so most systems will use such algorithms.",
            _LATTICE_MEANINGS[cost.effect],
            cause,
            "Other lattice algorithms may cost more, and so may these under a heavier load.",
        ),
        evidence=evidence,
    )


def _lattice_headline(run: HandshakeRun, cost: Cost) -> str:
    """Give the cost in milliseconds where that is known, since a ratio shrinks on any slower path."""
    move = f"Moving to lattice-based {_new_algorithms(run, cost)}"
    added_ms = cost.added_ms
    may_cost_time = cost.effect not in (Effect.LOWER, Effect.UNDECIDED) and added_ms.high > 0
    if not may_cost_time:
        return f"{move} {cost.effect.value} a handshake's latency"
    least, most = rounded_outwards(added_ms.low, added_ms.high)
    amount = value_range(least, most) if added_ms.low > 0 else f"at most {most}"
    return f"{move} adds {amount} ms to a handshake"


def _doubt_after_correction(run: HandshakeRun, cost: Cost) -> str:
    """Say so if the ratio differs from 1 by its own interval, but not in the supplement's corrected tests."""
    if side_of(cost.ratio, "ratio", 1) is Side.UNDECIDED:
        return ""
    tested = run.table("ratios").dropna(subset="typical_p_holm")
    tested = tested[tested["metric"] == _LATENCY]
    of_cell = tested[is_of_suite(tested, cost.suite) & (tested["concurrency"] == cost.clients)]
    corrected_p = of_cell["typical_p_holm"].max()
    if pd.isna(corrected_p) or corrected_p < SIGNIFICANCE_LEVEL:
        return ""
    return (
        f"That interval is for this one comparison. Corrected for the run's {len(tested)} comparisons, the ratio is "
        f"not significant (p = {p_value(corrected_p)})."
    )


def _cost_without_5g(run: HandshakeRun, lan: HandshakeRun | None, cost: Cost) -> Cost | None:
    """Find the same comparison in the run without the tunnels, if that has it."""
    if lan is None or run.five_g is None:
        return None
    found = wording.cost_of(lan.with_implementation(run.implementations[0]), cost.suite, _LATENCY)
    if found is None or (found.baseline, found.clients) != (cost.baseline, cost.clients):
        return None
    return None if wording.has_many_failures(found.cells) else found


def _is_dearer_over_5g(cost: Cost, without_5g: Cost) -> bool:
    """Whether the suite surely adds time over 5G, and surely more than it does without."""
    if wording.has_many_failures(cost.cells):
        return False
    return cost.added_ms.low > 0 and cost.added_ms.low > without_5g.added_ms.high


def _added_ms(cost: Cost) -> str:
    return estimate(cost.added_ms.columns("added_ms"), "added_ms", decimals=2)


def families_finding(numbers: Numbers, run: HandshakeRun) -> Finding | None:
    """Say what a hash-based signature and a code-based key exchange cost, and how much of that is the code."""
    costs = wording.featured_costs(run, _LATENCY)
    costs.pop(Featured.LATTICE, None)
    if not costs:
        return None
    first = next(iter(costs.values()))
    factors: list[str] = []
    results = []
    notes = []
    for change, cost in costs.items():
        name = change.name.lower()
        suite = numbers.note(f"{name} suite", suite_name(*cost.suite))
        factor = numbers.note(f"{name} ratio", cost.factor)
        latency_ms = estimate(wording.summary_row(run, cost.suite, cost.clients), _LATENCY)
        verb = "by" if factors else "multiplied a classical handshake's latency by"
        factors.append(f"{change.value}, {_new_algorithms(run, cost)}, {verb} {factor}")
        results.append(
            f"With {change.value}, {suite} took {latency_ms} ms, and its ratio to the baseline was {factor}."
        )
        results.append(_with_portable_code(numbers, run, name, cost))
        notes.append(wording.cautions(cost.cells, f"{suite} with the baseline"))

    unlike_code = _unlike_code(run, costs.values())
    opening = (
        f"We replaced one half of the baseline at a time, with {counted(first.clients, 'client')} "
        f"{wording.conditions(run)}."
    )
    setting = capitalised(wording.conditions(run, first.clients))
    completed = wording.if_completed(*(cost.cells for cost in costs.values()))
    return Finding(
        headline=f"With {counted(first.clients, 'client')}, {_families_headline(costs)}",
        summary=f"{setting}, {', and '.join(factors)}{completed}.",
        meaning=paragraph(
            "Such algorithms do not rest on lattices, so they are the fallback if lattices prove weak.",
            unlike_code,
        ),
        evidence=paragraph(opening, *results, *notes, unlike_code),
    )


def _families_headline(costs: dict[Featured, Cost]) -> str:
    clauses: list[str] = []
    for change, cost in costs.items():
        quantity = "it" if clauses else "the latency"
        clauses.append(f"{change.value} {cost.effect_on(quantity)}")
    return ", and ".join(clauses)


def _new_algorithms(run: HandshakeRun, cost: Cost) -> str:
    """Name what a suite has in place of the baseline's algorithms, and which of that alone ran portable code."""
    is_unlike = bool(_unlike_code(run, [cost]))
    names = []
    for name, replaced, kind in zip(cost.suite, cost.baseline, _KINDS, strict=True):
        if name == replaced:
            continue
        label = short_name(name, kind)
        kinds = {use.kind for use in code_in_use(run.record.hosts, [name])}
        names.append(
            f"{label} (in code not tuned to the CPU)" if is_unlike and kinds == {CodeKind.PORTABLE} else label
        )
    return listed(names)


def _unlike_code(run: HandshakeRun, costs: Iterable[Cost]) -> str:
    suites = []
    for cost in costs:
        suites += [cost.baseline, cost.suite]
    return unlike_code_note(run, pd.DataFrame(suites, columns=SUITE))


def _bytes(run: HandshakeRun, cost: Cost) -> str:
    sizes_kb = []
    for suite in (cost.suite, cost.baseline):
        cell = wording.summary_row(run, suite, cost.clients)
        sizes_kb.append((cell["bytes_sent"] + cell["bytes_received"]) / 1e3)
    if pd.isna(sizes_kb).any():  # Only pqlab's own client counts its bytes.
        return ""
    return f"The handshakes exchanged {listed(number(size, 2) for size in sizes_kb)} kB."


def _deployed_hybrid(numbers: Numbers, run: HandshakeRun, lattice: Cost) -> str:
    _, classical_signature = lattice.baseline
    hybrid = wording.cost_of(run, (DEPLOYED_KEM, classical_signature), _LATENCY)
    if hybrid is None:
        return ""
    factor = numbers.note("hybrid ratio", hybrid.factor)
    return paragraph(
        f"The hybrid key exchange that browsers use, {DEPLOYED_KEM}, had a ratio of {factor} with the baseline's "
        "signature.",
        wording.cautions(hybrid.cells, f"{DEPLOYED_KEM} with the baseline"),
    )


def _with_portable_code(numbers: Numbers, run: HandshakeRun, name: str, cost: Cost) -> str:
    """Give the same ratio with portable code on both sides, if the run's blocks measured that too."""
    if len(run.measured_implementations) < 2 or run.implementations != ["best"]:
        return ""
    gaps = MixedRun(run).table("implementation_gaps").dropna(subset=["portable_ratio", "speed_up"])
    rows = gaps[is_of_suite(gaps, cost.suite) & (gaps["concurrency"] == cost.clients)].to_dict("records")
    if not rows:
        return ""
    ratio = numbers.note(f"{name} portable ratio", estimate(rows[0], "portable_ratio"))
    speed_up = numbers.note(f"{name} speed-up", estimate(rows[0], "speed_up"))
    return (
        f"Portable code multiplied its latency by {speed_up}, and with such code for the baseline too the ratio "
        f"was {ratio}."
    )
