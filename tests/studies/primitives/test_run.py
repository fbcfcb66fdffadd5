"""Opening a run of the primitives study."""

from support.primitives import measure

import pqlab


def test_the_reference_run_has_every_experiment(reference_primitives):
    assert not reference_primitives.integrity_warnings()
    for name in ("summary", "threads", "batches", "energy", "cross_checks"):
        assert len(reference_primitives.table(name))


def test_asking_for_the_bootstrap_with_few_trials_says_that_t_intervals_were_kept():
    plain = measure(experiments="timing", repetitions=3, replacement_blocks=0)
    run = pqlab.load(plain.folder, intervals="bootstrap")
    assert any("keep their t intervals" in warning for warning in run.warnings())
    assert not any("t intervals" in warning for warning in plain.warnings())
    assert run.table("summary").equals(plain.table("summary"))
