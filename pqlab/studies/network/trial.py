"""One trial of the network study: a cell's handshakes, over its impaired link."""

import random
import time
from dataclasses import replace

from pqlab.algorithms import Implementation
from pqlab.store.format import Cell, Measurement, PlannedTrial
from pqlab.studies.network.link import link_of
from pqlab.studies.network.parameters import HOSTS_OWN, NetworkParameters
from pqlab.testbed.five_g import proof
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.testbed.impairment.shapers import Shaper
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial import Credentials, Load, measure_handshakes
from pqlab.tls.shaping import TrialShaping

_SHORTEST_REHEARSAL_TIMEOUT_S = 10.0


def measure_trial(
    lab: Lab, trial: PlannedTrial, load: Load, seed: int, shaper: Shaper, credentials: Credentials
) -> Measurement:
    """Measure a trial, and refuse it unless its packets passed the shaper and any 5G tunnels."""
    # Each trial loses other packets, or a cell's repetitions would be copies of each other.
    seeds = random.Random(f"{seed} {trial.number}")
    shaping = TrialShaping(lab, shaper, link_of(trial.cell), seeds)
    measurement = measure_handshakes(lab, load, credentials, shaping)

    shaping.require_applied(measurement.tables["attempts"])
    if lab.network and not shaping.cut_the_link():
        proof.require_alive(lab.network, measurement.tables)
    return measurement


def rehearsal_timeout_s(load: Load) -> float:
    """Choose the timeout of a handshake that only tries the testbed."""
    # A sweep may set a tight timeout on purpose, and missing it is no sign of a broken testbed.
    return max(load.timeout_s, _SHORTEST_REHEARSAL_TIMEOUT_S)


def time_overhead_s(lab: Lab, cell_load: Load, seed: int, shaper: Shaper, credentials: Credentials) -> float:
    """Time what a trial takes besides its handshakes, such as starting and stopping the shapers and sensors."""
    load = replace(
        cell_load,
        concurrency=len(lab.clients),
        attempts=1,
        timeout_s=rehearsal_timeout_s(cell_load),
        warmup_attempts=0,
        min_duration_s=0,
        ramp_s=0,
    )
    assert cell_load.mtu is not None, "every cell has one"
    shaping = TrialShaping(lab, shaper, Conditions(mtu=cell_load.mtu), random.Random(seed))
    started = time.monotonic()
    windows = measure_handshakes(lab, load, credentials, shaping).windows
    elapsed_s = time.monotonic() - started
    handshakes_s = max(windows[client.name].length_ns for client in lab.clients) / 1e9
    return elapsed_s - handshakes_s


def load_of(cell: Cell, parameters: NetworkParameters, implementation: Implementation) -> Load:
    """Say what the clients do in a trial of `cell`."""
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
        ramp_s=ramp_s(cell, parameters),
        key_log=parameters.key_log,
        implementation=implementation,
    )


def ramp_s(cell: Cell, parameters: NetworkParameters) -> float:
    """The time over which the clients' first attempts are spread."""
    return float(parameters.stagger_ms / 1e3 * cell["concurrency"])
