"""The finding on energy, which only a sensor or a meter's log can give."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits.findings import Finding
from pqlab.exhibits.text import Numbers
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.studies.handshakes.analysis.featured_suites import Featured
from pqlab.studies.handshakes.exhibits.findings import wording
from pqlab.studies.handshakes.exhibits.ranked_figures import SERVER_ENERGY, energy_with_readings
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.text.formatting import capitalised, counted, estimate, paragraph, suite_name
from pqlab.tls.analysis.summary import SUITE, is_of_suite
from pqlab.tls.exhibits import labels

# Hoque and Aydeger's result on energy is about hash-based signatures, so that comparison leads.
_ORDER = (Featured.HASH, Featured.LATTICE, Featured.CODE)
_MEANING = (
    "Energy sets a device's battery life and a server's running cost. It includes what the machine draws anyway "
    "while it waits, so a slower handshake costs more even at the same power."
)


def energy_finding(numbers: Numbers, run: HandshakeRun) -> Finding | None:
    """Say what a handshake costs in energy, and how the featured suites change that."""
    metric = energy_with_readings(run)
    if metric is None:
        return None
    plain = _plainest_cell(run, metric)
    plain_suite = suite_name(plain["kem"], plain["signature"])
    plain_mj = numbers.note("energy", estimate(plain, metric))
    whose = _whose(run, metric)
    unit = run.unit_of_work
    spent = (
        f"With {counted(plain['concurrency'], 'client')} {wording.conditions(run)}, {whose} spent {plain_mj} mJ on "
        f"a {unit} with {plain_suite}"
    )
    sentences = [f"{spent}{_above_idle(plain, metric)}."]

    found = wording.featured_costs(run, metric)
    costs = {change: found[change] for change in _ORDER if change in found}
    notes = []
    for change, cost in costs.items():
        suite = suite_name(*cost.suite)
        factor = numbers.note(f"{change.name.lower()} energy ratio", cost.factor)
        energy_mj = estimate(wording.summary_row(run, cost.suite, cost.clients), metric)
        sentences.append(
            f"With {change.value}, {suite} took {energy_mj} mJ, and its ratio to the baseline was {factor}."
        )
        notes.append(wording.cautions(cost.cells, f"{suite} with the baseline"))
    compared = [(plain["kem"], plain["signature"]), *(cost.suite for cost in costs.values())]
    notes.append(unlike_code_note(run, pd.DataFrame(compared, columns=SUITE)))
    evidence = paragraph(*sentences, labels.power_note(run, [metric]), *notes)

    if costs:
        change, cost = next(iter(costs.items()))
        effect = cost.effect_on(f"a {unit}'s energy")
        headline = f"{capitalised(change.value)} {effect}"
        setting = wording.conditions(run, cost.clients)
        summary = (
            f"By its power readings, {whose} spent {plain_mj} mJ on a classical {unit} {setting}, "
            f"and {cost.factor} times as much on one with {change.value}{wording.if_completed(cost.cells)}."
        )
    else:
        headline = f"The energy of a {unit}, from power readings"
        summary = f"{spent}, by its power readings."
    return Finding(headline, summary, _MEANING, labels.basis_of(run, [metric]).added_to(evidence))


def _plainest_cell(run: HandshakeRun, metric: str) -> Mapping[str, Any]:
    """Take the plainest suite's cell at the lightest load that has an energy, or else any suite's."""
    cells = run.table("summary").dropna(subset=metric)
    lightest = cells[cells["concurrency"] == cells["concurrency"].min()]
    plainest = lightest[is_of_suite(lightest, wording.plainest_suite(run))]
    return dict((lightest if plainest.empty else plainest).iloc[0])


def _whose(run: HandshakeRun, metric: str) -> str:
    if run.record.ends_share_a_machine:
        return "the machine that ran both ends"
    return "the server" if metric == SERVER_ENERGY else "the client side"


def _above_idle(cell: Mapping[str, Any], metric: str) -> str:
    above_idle = metric.replace("energy_", "energy_above_idle_")
    if pd.isna(cell[above_idle]):
        return ""
    return f", of which {estimate(cell, above_idle)} mJ was above its idle draw"
