"""The handshake study's cells, before anything is measured."""

import pytest

from pqlab.store.format import IDLE
from pqlab.studies.handshakes.study import Handshakes

pytestmark = pytest.mark.fast


def test_cells_run_through_kems_then_signatures_then_loads():
    settings = {"kems": ["X25519", "ML-KEM-512"], "signatures": "ECDSA-P-256", "concurrency": [4, 1]}
    *grid, baseline = Handshakes("quick", settings).cells()
    assert [(cell["kem"], cell["concurrency"]) for cell in grid] == [
        ("X25519", 1),
        ("X25519", 4),
        ("ML-KEM-512", 1),
        ("ML-KEM-512", 4),
    ]
    assert baseline == IDLE


@pytest.mark.parametrize(
    ("profile", "cells", "baselines", "blocks"), [("quick", 48, 3, 3), ("full", 80, 4, 5)]
)
def test_each_profile_has_a_baseline_for_every_twenty_cells(profile, cells, baselines, blocks):
    study = Handshakes(profile, {})
    assert study.cell_count() == cells
    assert study.cells().count(IDLE) == baselines
    assert study.parameters.repetitions == blocks


def test_there_is_no_baseline_without_telemetry():
    assert IDLE not in Handshakes("quick", {"telemetry": False}).cells()
