"""The network study's estimates of a trial's length and attempts."""

import pytest

from pqlab.studies.network.estimates import expected_attempts, expected_trial_s
from pqlab.studies.network.study import Network

pytestmark = pytest.mark.fast

ATTEMPT_S = 0.001


def only_cell(**settings):
    study = Network("quick", {"kems": "X25519", "signatures": "ECDSA-P-256", "stagger_ms": 0} | settings)
    return study.cells()[0], study.parameters


def test_a_flight_beyond_the_initial_window_takes_one_more_round_trip():
    small = only_cell(delay_ms=500, attempts=10)
    large = only_cell(delay_ms=500, attempts=10, signatures="SPHINCS+-SHA2-128f-simple")
    assert expected_trial_s(*large, ATTEMPT_S) - expected_trial_s(*small, ATTEMPT_S) == pytest.approx(10)


def test_the_clients_share_a_limited_rate():
    # Each of these handshakes moves at least 7.5 kB, which takes 0.6 s at this rate.
    cell = only_cell(rate_kbit_s=100, kems="ML-KEM-768", signatures="ML-DSA-65", attempts=1, concurrency=10)
    assert 6 < expected_trial_s(*cell, ATTEMPT_S) < 8


def test_a_dead_link_has_one_attempt_for_each_timeout():
    cell = only_cell(loss_percent=100, timeout_s=10, min_duration_s=600, attempts=1, concurrency=1)
    assert expected_attempts(*cell, ATTEMPT_S) == 60
