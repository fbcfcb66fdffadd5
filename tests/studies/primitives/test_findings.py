"""The primitives' findings, on synthetic times whose ratios are known."""

import copy

import numpy as np
import pandas as pd
import pytest
from support.primitives import measure

import pqlab
from pqlab.report import primitives
from pqlab.studies.primitives.run import PrimitiveRun

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BEST_US = {
    **{"X25519": 100, "ML-KEM-512": 30, "ML-KEM-768": 50, "ML-KEM-1024": 60, "HQC-1": 900},
    **{"ECDSA-P-256": 80, "ML-DSA-44": 160, "SLH-DSA-SHA2-128f": 8000},
}
FINDINGS = ("implementation", "classical", "schemes", "level", "energy")


def uses(best_us=BEST_US, portable_factor=None, noise=0.001, blocks=6):
    """Make the rows of `PrimitiveRun.uses`. The noise goes up and down in turn, and differs between algorithms."""
    rows = []
    for block in range(1, blocks + 1):
        for position, (algorithm, time_us) in enumerate(best_us.items()):
            wobble = np.exp(noise * (position + 1) * (-1) ** block)
            rows.append((algorithm, "best", "liboqs AVX2", block, time_us * wobble))
            if portable_factor:
                rows.append(
                    (algorithm, "portable", "liboqs portable", block, portable_factor * time_us / wobble)
                )
    columns = ["algorithm", "requested_implementation", "implementation", "repetition", "time_us"]
    return pd.DataFrame(rows, columns=columns).assign(host="server", replicate=1)


def found(run, rows, energy_trials=None):
    altered = copy.copy(run)
    altered.uses = rows
    if energy_trials is not None:
        altered.energy_trials = energy_trials
    return primitives.key_findings_text(altered).paragraphs


@pytest.mark.parametrize(
    ("factor", "noise", "headline"),
    [
        (4, 0.001, "Post-quantum speed depends on code tuned to the CPU"),
        (0.25, 0.001, "Portable post-quantum code outran the tuned code"),
        (1.02, 0.001, "Tuned and portable post-quantum code were about as fast"),
        (4, 0.5, "The effect of tuned code on speed is undecided"),
    ],
)
def test_the_effect_of_code_is_worded_as_it_came_out(reference_primitives, factor, noise, headline):
    said = found(reference_primitives, uses(portable_factor=factor, noise=noise))
    assert said["implementation headline"] == headline
    assert f"For 6 post-quantum algorithms on average, portable code took {factor}" in said["implementation"]
    assert ("the code decides which" in said["implementation"]) == ((factor, noise) == (4, 0.001))


def test_an_algorithm_with_only_portable_code_does_not_dilute_the_ratio(reference_primitives):
    rows = uses(portable_factor=4)
    is_hqc = rows["algorithm"] == "HQC-1"
    rows.loc[is_hqc, ["implementation", "time_us"]] = ["liboqs portable", 900]
    said = found(reference_primitives, rows)
    assert "For 5 post-quantum algorithms on average, portable code took 4.00" in said["implementation"]
    assert "HQC-1 ran portable code" in said["schemes"]


def test_comparisons_follow_the_data(reference_primitives):
    said = found(reference_primitives, uses())
    assert said["implementation headline"] == ""
    assert (
        said["classical headline"]
        == "ML-KEM-768 is faster than X25519, and ML-DSA-44 is slower than ECDSA-P-256"
    )
    assert "ML-KEM-768 took 0.500 [" in said["classical summary"]
    assert "HQC-1 took 30.0 [" in said["schemes"]
    assert said["level headline"] == "The highest security level costs more computation"
    assert "took 2.00 [" in said["level"]

    said = found(reference_primitives, uses({name: 1e6 / time_us for name, time_us in BEST_US.items()}))
    assert (
        said["classical headline"]
        == "ML-KEM-768 is slower than X25519, and ML-DSA-44 is faster than ECDSA-P-256"
    )
    assert said["schemes headline"].startswith("HQC-1 is faster than ML-KEM-512")
    assert said["level headline"] == "The highest security level took less time than the lowest"


@pytest.mark.parametrize("how", [{"noise": 5}, {"blocks": 1}], ids=str)
def test_noise_or_a_single_trial_decides_nothing(reference_primitives, how):
    said = found(reference_primitives, uses(portable_factor=4, **how))
    for name in ("implementation", "classical", "schemes", "level"):
        assert said[f"{name} headline"].endswith("undecided")
        assert " than " not in said[f"{name} headline"]


def test_a_run_without_the_compared_algorithms_has_no_finding(reference_primitives):
    for rows in (uses({"BIKE-L1": 500}), uses().iloc[:0]):
        said = found(reference_primitives, rows, reference_primitives.energy_trials.iloc[:0])
        assert [said[name] for name in FINDINGS] == [""] * len(FINDINGS)


@pytest.mark.parametrize(
    ("source", "bike_uj", "noise", "headline"),
    [
        ("measured", 900, 0.001, "Kyber768 uses less energy than BIKE-L3"),
        ("imported", 10, 0.001, "Kyber768 uses more energy than BIKE-L3"),
        ("measured", 900, 5, "The energy of Kyber768 against BIKE-L3 is undecided"),
        ("estimated", 900, 0.001, ""),
    ],
)
def test_only_energy_that_was_read_is_a_finding(reference_primitives, source, bike_uj, noise, headline):
    energy = uses({"Kyber768": 100, "BIKE-L3": bike_uj}, noise=noise).rename(
        columns={"time_us": "energy_uj_per_op"}
    )
    said = found(reference_primitives, uses(), energy.assign(operation="encaps", energy_source=source))
    assert said["energy headline"] == headline
    assert bool(said["sensor"]) == bool(headline)


def test_a_real_run_of_both_adds_up_each_use_and_names_portable_code():
    settings = {"kems": ["X25519", "ML-KEM-512"], "signatures": "ML-DSA-44", "experiments": "timing"}
    run = measure(implementation=["best", "portable"], **settings)
    means_us = run.table("summary").set_index(["requested_implementation", "algorithm", "operation"])[
        "mean_us"
    ]
    table = primitives.computation_table(run).data.set_index(["requested_implementation", "algorithm"])
    assert table.loc[("best", "X25519"), "time_us"] == pytest.approx(means_us["best"]["X25519"].sum())
    signing_us = means_us["portable"]["ML-DSA-44"].drop("keygen").sum()
    assert table.loc[("portable", "ML-DSA-44"), "time_us"] == pytest.approx(signing_us)

    said = primitives.key_findings_text(run.with_implementation("portable")).paragraphs
    assert said["classical headline"].endswith("with portable code")
    assert "no intervals" in said["basis"]


def test_only_code_that_is_tuned_counts_as_tuned_and_another_library_is_named(reference_primitives):
    rows = uses(portable_factor=4)
    is_best = rows["requested_implementation"] == "best"
    rows.loc[is_best & (rows["algorithm"] == "HQC-1"), "implementation"] = "hqc-kem portable"
    rows.loc[is_best & (rows["algorithm"] == "ML-DSA-44"), "implementation"] = "aws-lc AVX2"
    said = found(reference_primitives, rows)["implementation"]
    assert "For 5 post-quantum algorithms on average" in said
    assert "For 1 of the algorithms, the portable code also comes from another library." in said


def test_a_failed_check_of_portable_code_is_in_the_paper_and_in_the_limits(monkeypatch):
    run = measure(implementation=["best", "portable"], experiments=["timing", "cross_check"])
    assert primitives.key_findings_text(run).paragraphs["failed checks"] == ""
    rows_of = PrimitiveRun.rows_of

    def failing_if_portable(part, experiment, table):
        rows = rows_of(part, experiment, table)
        if table == "cross_checks" and part.implementations == ["portable"]:
            return rows.assign(peer_accepts_agent=False)
        return rows

    monkeypatch.setattr(PrimitiveRun, "rows_of", failing_if_portable)
    best = pqlab.load(run.folder).with_implementation("best")
    assert "ML-KEM-512 cannot be trusted" in primitives.key_findings_text(best).paragraphs["failed checks"]
    limits = primitives.findings_text(best).paragraphs["limits"]
    assert "With the portable code, ML-KEM-512 on server DISAGREES" in limits
    assert "fewer than 3 trials" in limits


def test_a_run_that_timed_only_what_tls_cannot_carry_says_so():
    run = measure(kems="RSA-OAEP-3072", experiments="timing", iterations=1)
    assert primitives.computation_table(run).rows == [["This run timed no algorithm that TLS can carry."]]
