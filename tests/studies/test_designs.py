"""What the built-in studies' designs have in common, and Hoque's exact design."""

import pytest

import pqlab
from pqlab import report
from pqlab.studies.load import trial as load_trial
from pqlab.study.finding import make_study

BLOCKS = {
    "handshakes": (7, 9),
    "network": (4, 1),
    "primitives": (6, 6),
    "sidecar": (4, 6),
    "harness": (4, 9),
    "load": (4, 1),
}


@pytest.mark.fast
@pytest.mark.parametrize("name", BLOCKS)
def test_quick_may_replace_a_block_and_full_has_five_replicates(name):
    quick = make_study(name, "quick", {}).parameters
    full = make_study(name, "full", {}).parameters
    assert (quick.repetitions, full.repetitions) == BLOCKS[name]
    assert (quick.replicates, full.replicates) == (1, 5)
    assert quick.most_replacement_blocks >= 1


@pytest.mark.fast
@pytest.mark.parametrize("name", BLOCKS)
def test_a_control_repeats_a_cell_of_the_grid(name):
    study = make_study(name, "quick", {})
    controls = study.control_cells()
    assert controls
    assert all(control in study.cells() for control in controls)
    assert set(study.compared_columns) <= set(controls[0])


@pytest.mark.fast
@pytest.mark.parametrize("profile", ["quick", "full"])
def test_the_default_grids_have_the_deployed_hybrid_beside_the_papers_suites(profile):
    def kems(name, **settings):
        return set(make_study(name, profile, settings).parameters.kems)

    hoques = {"P-256", "X25519", "ML-KEM-512", "HQC-128"}
    assert kems("handshakes") == hoques | {"X25519MLKEM768"}
    assert kems("handshakes", stack="bssl", min_duration_s=0) == hoques
    assert kems("load") > {"ML-KEM-768", "X25519MLKEM768"}
    assert kems("harness") == kems("handshakes")


@pytest.mark.slow
def test_the_full_profile_without_a_duration_is_hoques_fifty_attempts_a_client():
    one_cell = {"kems": "X25519", "signatures": "ECDSA", "concurrency": 4, "telemetry": False}
    run = pqlab.run("handshakes", testbed="local", profile="full", min_duration_s=0, **one_cell)
    assert list(run.table("attempts").groupby(["replicate", "client"]).size()) == [50] * 4 * 5
    assert list(run.trials()["purpose"]) == ["timing"] * 5


def test_short_trials_have_a_modelled_energy_and_count_retransmissions_as_long_ones_do():
    one_cell = {"kems": "X25519", "signatures": "ECDSA", "concurrency": 1}
    run = pqlab.run("handshakes", testbed="local", repetitions=1, **one_cell)
    cell = run.table("summary").iloc[0]
    assert cell["energy_source"] == "estimated"
    assert cell[["energy_above_idle_mj_per_conn", "client_peak_power_mw"]].notna().all()
    assert "per 10 × C handshakes" in report.network_table(run).caption


def test_each_replicate_of_the_load_study_has_new_keys_and_other_arrivals(monkeypatch):
    keys = []
    seeds = []
    measure = load_trial.measure_alive

    def note_and_measure(lab, load, credentials):
        if load.arrivals:
            keys.append(credentials.key_pem)
            seeds.append(load.arrivals.seed)
        return measure(lab, load, credentials)

    monkeypatch.setattr(load_trial, "measure_alive", note_and_measure)
    one_step = {"kems": "X25519", "signatures": "ECDSA", "rates": 500, "step_arrivals": 10, "step_s": 0.02}
    pqlab.run("load", testbed="local", repetitions=1, replicates=2, **one_step)
    assert len(set(keys)) == len(set(seeds)) == 2
