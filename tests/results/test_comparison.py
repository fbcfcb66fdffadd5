"""`pqlab compare` for every study, and the noise floor, a contrast and a rerun in a study of the user's own."""

import math

import pandas as pd
import pytest
from support.commands import pqlab_command
from support.paths import REFERENCE
from support.projects import make_project

import pqlab
from pqlab.results.disturbance import Disturbance
from pqlab.results.mixed_run import best_of
from pqlab.results.noise_floor import NoiseFloor

# The grid's column `ratio` is also the name of a column that a contrast adds.
PACKING = """
    import os
    import random

    from pqlab.study import Grid, Study


    class Packing(Study):
        class Parameters(Study.Parameters):
            codec: Grid[str] = ["plain", "LZ+"]
            ratio: Grid[int] = [2]

        def cells(self):
            return [{"codec": codec, "ratio": 2} for codec in self.parameters.codec]

        def control_cells(self):
            return [{"codec": "plain", "ratio": 2}]

        def measure(self, lab, trial):
            slowdown = float(os.environ["SLOWDOWN"])
            cost = 2 if trial.cell["codec"] == "LZ+" else 1
            wobble = random.Random(f"{trial.cell} {trial.purpose} {trial.repetition}").uniform(0.99, 1.01)
            return {"work_ms": slowdown * cost * wobble}
"""
OWN_TABLE = """

    import pandas as pd
    from pqlab.study import Run


    class PackingRun(Run):
        def ratios_to(self, other):
            return pd.DataFrame({"own": [other.name]})
"""


def measured(monkeypatch, out, slowdown=1, replicates=1):
    monkeypatch.setenv("SLOWDOWN", str(slowdown))
    run = pqlab.run("packing", testbed="local", out=out, repetitions=3, replicates=replicates)
    # The numbers are made up, so whatever else this machine was doing has no part in them.
    run.disturbance = Disturbance(
        run.stored.all_trials, {trial.repetition: [] for trial in run.stored.trials}
    )
    return run


@pytest.mark.slow
def test_a_users_study_has_a_noise_floor_contrasts_and_a_verdict_on_its_rerun(monkeypatch):
    make_project(packing=PACKING)
    monday = measured(monkeypatch, "monday", replicates=2)
    tuesday = measured(monkeypatch, "tuesday", slowdown=3)

    (floor,) = monday.table("noise_floor").to_dict("records")
    assert (floor["codec"], floor["cell_ratio"], floor["metric"], floor["blocks"]) == (
        "plain",
        2,
        "work_ms",
        6,
    )
    assert floor["ratio_ci_low"] < 1 < floor["ratio_ci_high"]
    assert "noise floor: the baseline's work_ms ÷ its own is" in pqlab_command("show", "monday").stdout

    (row,) = pqlab.contrast(monday, a="lz+", b="codec=plain").to_dict("records")
    assert row["ratio"] == pytest.approx(2, rel=0.02)
    assert (row["verdict"], row["interval_scope"], row["provisional"]) == (
        "higher",
        "across replicates",
        True,
    )
    (itself,) = pqlab.contrast(monday, a="plain", b="plain", margin_percent=20).to_dict("records")
    assert (itself["a"], itself["verdict"]) == ("plain (control)", "equivalent")
    assert itself["ratio"] == pytest.approx(floor["ratio"])

    # Everything took three times as long, so the times disagree and their ratio repeats.
    comparison = pqlab.compare(tuesday, monday)
    rows = comparison.ratios.set_index("codec")
    assert list(rows["ratio"]) == pytest.approx([3, 3], rel=0.02)
    assert (set(rows["earlier"]), list(rows["agrees"])) == ({"b"}, [False, False])
    assert rows.loc["LZ+", "predicted_low"] < 2 < rows.loc["LZ+", "predicted_high"]
    assert rows.loc["LZ+", "typical_ratio_agrees"]
    assert list(comparison.differences["aspect"]) == ["replicates"]
    assert "in 0 of 2 rows (0%), which is fewer than chance allows" in comparison.agreement()
    assert "ratios to plain, which are what should repeat, agree in 1 of 1 row" in comparison.agreement()
    assert "no rerun" not in comparison.agreement()
    assert pqlab_command("compare", "tuesday", "monday").stdout.rstrip().endswith(comparison.agreement())

    make_project(packing=PACKING + OWN_TABLE)
    assert pqlab_command("compare", "tuesday", "monday").stdout.split()[-2:] == ["own", "monday"]


@pytest.mark.parametrize("study", ["load", "harness", "sidecar", "primitives", "network"])
def test_every_study_is_compared_and_a_run_is_no_rerun_of_itself(study):
    run = best_of(pqlab.load(REFERENCE.with_name(study)))
    comparison = pqlab.compare(run, run)
    lead = comparison.ratios[comparison.ratios["metric"] == run.lead_metric]
    assert len(lead) == len(run.table("summary"))
    assert list(lead["agrees"]) == [True] * len(lead)
    assert (lead["a_ci_low"] > 0).all()
    assert (lead["predicted_low"] < lead["a_ci_low"]).all()
    assert "provisional" not in comparison.agreement()
    assert "same trials, so this is no rerun" in comparison.agreement()
    has_controls = any(trial.purpose == "control" for trial in run.stored.all_trials)
    assert run.table("noise_floor").empty != has_controls


def test_a_verdict_against_one_replicate_says_that_it_is_too_strict():
    run = best_of(pqlab.load(REFERENCE.with_name("sidecar")))
    first = run.restricted_to(trial for trial in run.stored.trials if trial.replicate == 1)
    last = run.restricted_to(trial for trial in run.stored.trials if trial.replicate == 5)
    assert "provisional, and too strict" in pqlab.compare(last, first).agreement()


def test_unlike_set_ups_are_no_rerun_and_estimated_energy_is_not_judged(reference):
    comparison = pqlab.compare(reference, REFERENCE.with_name("handshakes-lan-bssl"))
    assert "so this is no rerun" in comparison.agreement()
    is_estimated = comparison.ratios["a_source"] == "estimated"
    assert is_estimated.any()
    assert list(comparison.ratios["agrees"].isna()) == list(is_estimated)


def test_what_a_paper_does_not_state_of_a_cell_matches_ours():
    comparison = pqlab.compare("faval2026", REFERENCE.with_name("sidecar"))
    medians = comparison.ratios.query("metric == 'median_ms'")
    assert list(medians["deployment"]) == ["native", "tls_sidecar", *["pqc_sidecar"] * 3]
    assert list(medians["ca"]) == [*["ECDSA-P-256"] * 2, "ML-DSA-44", "ML-DSA-65", "ML-DSA-87"]
    assert "agrees" not in medians
    assert comparison.agreement() == ""


@pytest.mark.fast
@pytest.mark.parametrize(("cells", "is_warned_of"), [(1, True), (4, False)])
def test_the_warning_of_a_noise_floor_allows_for_the_number_of_rows(cells, is_warned_of):
    trials = pd.DataFrame(
        [{"clients": clients, "repetition": block} for clients in range(cells) for block in (1, 2, 3)]
    ).assign(latency_ms=1.0, source="measured")
    # These logarithms have p = 0.035.
    controls = trials.assign(latency_ms=[math.exp(log) for log in (0.2, 0.3, 0.4)] * cells)
    floor = NoiseFloor.of(controls, trials, ["clients"], "latency_ms")
    assert (floor.table["ratio_ci_low"] > 1).all()
    assert bool(floor.warnings()) == is_warned_of
    assert "is 1.350 [" in floor.statement()
