"""One trial of the network study: a cell's handshakes, over its impaired link."""

import random

from pqlab.store.format import Cell, Measurement, PlannedTrial
from pqlab.studies.network.link import link_of
from pqlab.studies.network.parameters import HOSTS_OWN, NetworkParameters
from pqlab.testbed.five_g import proof
from pqlab.testbed.impairment.shapers import Shaper
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial import Credentials, Load, measure_handshakes
from pqlab.tls.shaping import TrialShaping

_SYN_RETRY_S = 1.0


def measure_trial(
    lab: Lab, trial: PlannedTrial, parameters: NetworkParameters, shaper: Shaper, credentials: Credentials
) -> Measurement:
    """Measure a trial, and refuse it unless its packets passed the shaper and any 5G tunnels."""
    # Each trial loses other packets, or a cell's repetitions would be copies of each other.
    seeds = random.Random(f"{parameters.seed} {trial.number}")
    shaping = TrialShaping(lab, shaper, link_of(trial.cell), seeds)
    measurement = measure_handshakes(lab, _load_of(trial.cell, parameters), credentials, shaping)

    shaping.require_applied(measurement.tables["attempts"])
    if lab.network and not shaping.cut_the_link():
        proof.require_alive(lab.network, measurement.tables)
    return measurement


def expected_trial_s(cell: Cell, parameters: NetworkParameters, unimpaired_attempt_s: float) -> float:
    """Estimate how long a trial's clients will run, from the time of one attempt in the rehearsal."""
    attempts_s = cell["attempts"] * _slowest_attempt_s(cell, unimpaired_attempt_s)
    window_s = max(attempts_s + _round_trip_s(cell), parameters.shortest_trial_s)
    return float(_ramp_s(cell, parameters) + window_s)


def expected_attempts(cell: Cell, parameters: NetworkParameters, unimpaired_attempt_s: float) -> float:
    """Estimate the attempts that a trial's clients will make together."""
    usual_attempt_s = unimpaired_attempt_s + 2 * _round_trip_s(cell)
    return float(cell["concurrency"] * max(cell["attempts"], parameters.shortest_trial_s / usual_attempt_s))


def _slowest_attempt_s(cell: Cell, unimpaired_attempt_s: float) -> float:
    if cell["loss_percent"] == 100:
        return float(cell["timeout_s"])
    # A trial lasts as long as its unluckiest client. This is a rough guess at the SYNs that it loses.
    lost_syns = min(cell["loss_percent"] / 100 * cell["concurrency"], 1 + cell["loss_percent"] / 10)
    attempt_s = unimpaired_attempt_s + 2 * _round_trip_s(cell) + lost_syns * _SYN_RETRY_S
    return float(min(attempt_s, cell["timeout_s"]))


def _round_trip_s(cell: Cell) -> float:
    return float(2 * cell["delay_ms"] / 1e3)


def _load_of(cell: Cell, parameters: NetworkParameters) -> Load:
    congestion_control = parameters.congestion_control
    return Load(
        kem=cell["kem"],
        signature=cell["signature"],
        concurrency=cell["concurrency"],
        attempts=cell["attempts"],
        timeout_s=cell["timeout_s"],
        mtu=cell["mtu"],
        warmup_attempts=parameters.warmup_attempts,
        telemetry=parameters.telemetry,
        congestion_control=None if congestion_control == HOSTS_OWN else congestion_control,
        min_duration_s=parameters.shortest_trial_s,
        ramp_s=_ramp_s(cell, parameters),
    )


def _ramp_s(cell: Cell, parameters: NetworkParameters) -> float:
    """The time over which the clients' first attempts are spread."""
    return float(parameters.stagger_ms / 1e3 * cell["concurrency"])
