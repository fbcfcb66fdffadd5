"""`pqlab paper` puts the other studies between one study's replicates."""

import pytest
from support.commands import ONE_CELL, as_options, pqlab_command

import pqlab
from pqlab.campaign.runner import PAUSE_AFTER_REPLICATE
from pqlab.workflows.paper import measuring
from pqlab.workflows.paper.request import check_request


@pytest.mark.fast
def test_a_study_with_fewer_replicates_drops_out_of_the_later_rounds(tmp_path, monkeypatch):
    turns = []

    def note_turn(step, *_):
        turns.append((step.notebook.rpartition("-")[2], step.environment[PAUSE_AFTER_REPLICATE]))

    monkeypatch.setattr(measuring, "execute", note_turn)
    request = check_request(
        testbed="local", profile=None, studies="handshakes,load", settings={"replicates": 3}, source=None
    )
    load = request.measuring["load"].study
    load.parameters = load.parameters.model_copy(update={"replicates": 1})
    measuring.measure_studies(request, tmp_path, {})
    assert turns == [("handshakes", "1"), ("load", "1"), ("handshakes", "2"), ("handshakes", "3")]


@pytest.mark.extra
def test_the_replicates_of_two_studies_alternate_in_time():
    settings = ONE_CELL | {"replicates": 2, "experiments": "timing"}
    options = ["--testbed", "local", "--studies", "handshakes,primitives", *as_options(settings)]
    result = pqlab_command("paper", *options)
    assert result.returncode == 0, result.stderr
    assert "has only" not in result.stderr

    starts = {}
    for study, run in pqlab.load_runs("data/runs").items():
        assert run.integrity_warnings() == []
        starts |= {trial.started_utc: (study, trial.replicate) for trial in run.stored.all_trials}
    turns = dict.fromkeys(turn for _, turn in sorted(starts.items()))
    assert list(turns) == [("handshakes", 1), ("primitives", 1), ("handshakes", 2), ("primitives", 2)]
