"""What the primitives study found. Each finding compares algorithms that are named here, before any result is seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pqlab.analysis.estimates import scope
from pqlab.exhibits.basis import Basis
from pqlab.exhibits.findings import Finding, findings_as_text
from pqlab.exhibits.text import Numbers
from pqlab.results.mixed_run import whole_of
from pqlab.studies.primitives.analysis.computation import (
    USE,
    Pair,
    Variant,
    portable_over_best,
)
from pqlab.studies.primitives.exhibits import words
from pqlab.studies.primitives.exhibits.findings.comparing import (
    MARGIN,
    Comparison,
    Host,
    Outcome,
    of_first_host,
    outcome_of,
)
from pqlab.studies.primitives.ordering import scheme_of
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import capitalised, estimate, listed, paragraph
from pqlab.text.implementations import CodeKind

_MOST_USED = "ML-KEM-768"
# Each comparison takes the first pair of its list that the run measured.
_KEM_AND_CURVE = (
    *(("ML-KEM-768", "X25519"), ("ML-KEM-512", "X25519"), ("ML-KEM-1024", "X25519")),
    *(("ML-KEM-768", "P-256"), ("ML-KEM-512", "P-256"), ("ML-KEM-1024", "P-256")),
)
_SIGNATURE_AND_CURVE = (
    ("ML-DSA-44", "ECDSA-P-256"),
    ("ML-DSA-65", "ECDSA-P-256"),
    ("ML-DSA-87", "ECDSA-P-256"),
)
_CODE_AND_LATTICE = (("HQC-1", "ML-KEM-512"), ("HQC-3", "ML-KEM-768"), ("HQC-128", "ML-KEM-512"))
_HASH_AND_LATTICE = (("SLH-DSA-SHA2-128f", "ML-DSA-44"), ("SPHINCS+-SHA2-128f-simple", "ML-DSA-44"))
_ENERGY_PAIRS = (*_KEM_AND_CURVE, ("Kyber768", "BIKE-L3"))
# This comparison takes all of them.
_HIGHEST_AND_LOWEST = (
    ("ML-KEM-1024", "ML-KEM-512"),
    ("ML-DSA-87", "ML-DSA-44"),
    ("Falcon-1024", "Falcon-512"),
)


@dataclass(frozen=True)
class _Wording:
    headline: str
    meaning: str


_PORTABLE_CODE = {
    Outcome.MORE: _Wording(
        "Post-quantum speed depends on code tuned to the CPU",
        "Portable code uses none of a CPU's optional instructions. A benchmark that sets one algorithm's tuned code "
        "against another's portable code measures the code as well as the algorithm.",
    ),
    Outcome.LESS: _Wording(
        "Portable post-quantum code outran the tuned code",
        "Code that uses a CPU's optional instructions did not pay on this machine, so the choice of code has to be "
        "measured on each.",
    ),
    Outcome.ALIKE: _Wording(
        "Tuned and portable post-quantum code were about as fast",
        "On average, using the CPU's optional instructions changed the time by less than a tenth on this machine.",
    ),
    Outcome.UNDECIDED: _Wording(
        "The effect of tuned code on speed is undecided",
        "These measurements cannot tell whether using the CPU's optional instructions changes the time by a tenth.",
    ),
}
_HIGHEST_LEVEL = {
    Outcome.MORE: _Wording(
        "The highest security level costs more computation",
        "A wider margin of security has to be paid for with processor time in every handshake.",
    ),
    Outcome.LESS: _Wording(
        "The highest security level took less time than the lowest",
        "Larger parameters need more arithmetic, so this points to a difference in the code or to a disturbed run.",
    ),
    Outcome.ALIKE: _Wording(
        "The security level hardly changed the computation",
        "On this machine, processor time gives no reason to choose a lower level.",
    ),
    Outcome.UNDECIDED: _Wording(
        "The cost of a higher security level is undecided",
        "These measurements cannot tell whether the level changes the time by a tenth.",
    ),
}
_SPEEDS = {Outcome.MORE: "slower than", Outcome.LESS: "faster than", Outcome.ALIKE: "about as fast as"}
_ENERGIES = {
    Outcome.MORE: "more energy than",
    Outcome.LESS: "less energy than",
    Outcome.ALIKE: "about as much energy as",
}


@exhibit
def key_findings_text(run: PrimitiveRun) -> Text:
    """Write the study's findings for the paper: the effect of code, of the algorithm and of the level, and energy.

    Args:
        run: A measured primitives run. Times are those of its first timed host.
    """
    numbers = Numbers()
    findings: dict[str, Finding | None] = dict.fromkeys(("implementation", "classical", "schemes", "level"))
    if not run.uses.empty:
        host = Host(run, of_first_host(run, run.uses))
        findings["implementation"] = _implementation(host, numbers)
        findings["classical"] = _classical(host, numbers)
        findings["schemes"] = _schemes(host, numbers)
        findings["level"] = _level(host, numbers)
    measured_energy = run.energy_trials.query("energy_source in ('measured', 'imported')")
    measured_energy = measured_energy.dropna(subset="energy_uj_per_op")
    findings["energy"] = _energy(run, measured_energy, numbers)
    further = {
        "basis": _basis(run),
        "counters": _counters(run),
        "threads": _threads(run),
        "sensor": "" if measured_energy.empty else words.power_note(run),
        "failed checks": _failed_checks(run),
    }
    return findings_as_text("primitives", findings, numbers, further)


def _implementation(host: Host, numbers: Numbers) -> Finding | None:
    """Set portable code against the best, for every post-quantum algorithm whose best code is tuned to the CPU."""
    best = host.post_quantum_code("best")
    portable = host.post_quantum_code("portable")
    tuned = [name for name, code in best.items() if code.kind is CodeKind.OPTIMISED and name in portable]
    if not tuned:
        return None
    ratio = host.ratio([portable_over_best(name) for name in tuned])
    if not ratio["blocks"]:
        return None

    factor = numbers.note("portable over best", estimate(ratio, "ratio"))
    subject = words.label(tuned[0])
    mean_note = ""
    if len(tuned) > 1:
        subject = f"{len(tuned)} post-quantum algorithms on average"
        mean_note = "The average is a geometric mean, and each parameter set counts as an algorithm."
    library_note = ""
    from_two_libraries = [name for name in tuned if best[name].libraries != portable[name].libraries]
    if from_two_libraries == tuned:
        library_note = "The portable code also comes from another library."
    elif from_two_libraries:
        count = len(from_two_libraries)
        library_note = f"For {count} of the algorithms, the portable code also comes from another library."
    result = f"For {subject}, portable code took {factor} times as long as code tuned to the CPU"
    of_ml_kem = _factor_of_ml_kem(host, tuned)
    evidence = paragraph(
        f"{result} of {host.machine}.", of_ml_kem, mean_note, library_note, _example_of_code(host, numbers)
    )
    wording = _PORTABLE_CODE[outcome_of(ratio)]
    summary = paragraph(f"{result}{host.place}.", of_ml_kem)
    return Finding(wording.headline + host.place, summary, wording.meaning, evidence)


def _factor_of_ml_kem(host: Host, tuned: list[str]) -> str:
    """Give the factor of the most used algorithm too, since the mean of many may lie far from it."""
    if len(tuned) < 2 or _MOST_USED not in tuned:
        return ""
    ratio = host.ratio([portable_over_best(_MOST_USED)])
    return f"For {_MOST_USED} the factor was {estimate(ratio, 'ratio')}." if ratio["blocks"] else ""


def _example_of_code(host: Host, numbers: Numbers) -> str:
    """Say what the choice of code does to the comparison of ML-KEM with a curve."""
    comparisons = host.comparisons(_KEM_AND_CURVE)
    if not comparisons:
        return ""
    kem = comparisons[0].first
    curve = comparisons[0].second
    best = host.ratio([Pair(Variant(kem, "best"), Variant(curve, "best"))])
    portable = host.ratio([Pair(Variant(kem, "portable"), Variant(curve, "best"))])
    if not best["blocks"] or not portable["blocks"]:
        return ""
    factor = numbers.note("portable over curve", estimate(portable, "ratio"))
    sentence = (
        f"A key exchange with {kem} took {estimate(best, 'ratio')} times as long as one with {curve} when both ran "
        f"their best code, and {factor} times when {kem} alone ran portable code."
    )
    if {outcome_of(best), outcome_of(portable)} == {Outcome.MORE, Outcome.LESS}:
        return f"{sentence} So the code decides which of the two is faster."
    return sentence


def _classical(host: Host, numbers: Numbers) -> Finding | None:
    comparisons = host.comparisons(_KEM_AND_CURVE)[:1] + host.comparisons(_SIGNATURE_AND_CURVE)[:1]
    meaning = (
        "This sets NIST's lattice standards against the elliptic curves that they replace. It counts computation "
        "alone, and not the time to send keys and signatures."
    )
    return _speeds(host, comparisons, numbers, "In computation alone", meaning)


def _schemes(host: Host, numbers: Numbers) -> Finding | None:
    comparisons = host.comparisons(_CODE_AND_LATTICE)[:1] + host.comparisons(_HASH_AND_LATTICE)[:1]
    meaning = (
        "Schemes built on codes or on hashes are the fallback if lattices are broken, and this is what changing to "
        "them would do to the computation."
    )
    return _speeds(host, comparisons, numbers, "Among the post-quantum schemes", meaning)


def _speeds(
    host: Host, comparisons: Sequence[Comparison], numbers: Numbers, opening: str, meaning: str
) -> Finding | None:
    """Word one or two comparisons of time as a finding."""
    if not comparisons:
        return None
    verdicts = []
    results = []
    for comparison in comparisons:
        first = words.label(comparison.first)
        second = words.label(comparison.second)
        factor = numbers.note(f"{first} over {second}", estimate(comparison.ratio, "ratio"))
        results.append(f"{first} took {factor} times as long as {second}")
        outcome = outcome_of(comparison.ratio)
        if outcome is Outcome.UNDECIDED:
            verdicts.append(f"the speed of {first} against {second} is undecided")
        else:
            verdicts.append(f"{first} is {_SPEEDS[outcome]} {second}")
    result = ", and ".join(results)
    unlike_code = host.unlike_code_note(comparisons)
    return Finding(
        headline=capitalised(", and ".join(verdicts)) + host.scope,
        summary=f"In computation alone{host.scope}, {result}.",
        meaning=paragraph(meaning, unlike_code),
        evidence=paragraph(f"{opening}{host.scope}, {result}.", unlike_code),
    )


def _level(host: Host, numbers: Numbers) -> Finding | None:
    comparisons = host.comparisons(_HIGHEST_AND_LOWEST)
    if not comparisons:
        return None
    ratio = host.ratio([host.pair((each.first, each.second)) for each in comparisons])
    if not ratio["blocks"]:
        return None
    schemes = listed(scheme_of(each.first) for each in comparisons)
    if len(comparisons) > 1:
        schemes += " on average"
    factor = numbers.note("highest over lowest level", estimate(ratio, "ratio"))
    # It is each scheme's own lowest: ML-DSA has no set at NIST's level 1.
    result = (
        f"For {schemes}, the highest security level took {factor} times as long as the lowest{host.scope}."
    )
    wording = _HIGHEST_LEVEL[outcome_of(ratio)]
    return Finding(wording.headline + host.scope, result, wording.meaning, result)


def _energy(run: PrimitiveRun, measured: pd.DataFrame, numbers: Numbers) -> Finding | None:
    """Compare the energy of encapsulation. `measured` has the trials whose power was read, and not modelled."""
    trials = measured[measured["operation"] == "encaps"]
    if trials.empty:
        return None
    trials = of_first_host(run, trials).assign(requested_implementation=run.implementations[0])
    host = Host(run, run.with_labels(trials), metric="energy_uj_per_op")
    comparisons = host.comparisons(_ENERGY_PAIRS)[:1]
    if not comparisons:
        return None
    (comparison,) = comparisons
    outcome = outcome_of(comparison.ratio)
    headline = f"The energy of {comparison.first} against {comparison.second} is undecided"
    if outcome is not Outcome.UNDECIDED:
        headline = f"{comparison.first} uses {_ENERGIES[outcome]} {comparison.second}"
    factor = numbers.note("energy ratio", estimate(comparison.ratio, "ratio"))
    result = (
        f"Answering a key exchange with {comparison.first} took {factor} times as much measured energy as "
        f"with {comparison.second}{host.scope}."
    )
    # Some sensors cover only the CPU or some rails, so this must not say "the whole machine".
    meaning = "That is all the energy that the meter saw while one core repeated the operation, idle power included."
    evidence = Basis.of(run, [comparison.ratio["blocks"]]).added_to(result)
    evidence = paragraph(evidence, meaning, host.unlike_code_note(comparisons))
    return Finding(headline + host.scope, result, meaning, evidence)


def _basis(run: PrimitiveRun) -> str:
    if run.uses.empty:
        return ""
    if run.uses.groupby(USE).size().max() == 1:
        return "With one trial of each algorithm, the ratios have no intervals."
    return (
        f"Ratios of times are typical ratios, and their intervals hold {scope(run.replicate_count)}. We call two "
        f"times different only if the whole interval lies beyond a factor of {MARGIN:g}."
    )


def _failed_checks(run: PrimitiveRun) -> str:
    """Name the algorithms that disagreed with another program or a specification, with either implementation."""
    whole = whole_of(run)
    failed = []
    for checks in (whole.table("cross_checks"), whole.table("standards")):
        if not checks.empty:
            failed += list(checks.loc[~checks["agrees"], "algorithm"])
    if not failed:
        return ""
    names = listed(map(words.label, dict.fromkeys(failed)))
    return f"The figures of {names} cannot be trusted, since a check against another program or a specification failed."


def _threads(run: PrimitiveRun) -> str:
    counts = sorted(run.table("threads")["threads"].unique())
    return f"The numbers of threads were {listed(counts)}." if len(counts) > 1 else ""


def _counters(run: PrimitiveRun) -> str:
    cells = run.table("counters")
    if cells.empty:
        return "This run did not count instructions or cache misses."
    return words.missing_counters_note(cells)
