"""One set of handshake results beside another."""

import pytest
from support.commands import pqlab_command
from support.paths import DATA, REFERENCE

import pqlab


def test_a_run_beside_the_published_set(reference):
    comparison = pqlab.compare(reference, "hoque2026")
    cell = "kem == 'HQC-128' and signature == 'Falcon-512' and concurrency == 4"
    row = comparison.ratios.query(cell).set_index("metric")
    latency = row.loc["latency_ms"]
    assert (latency["b"], latency["ratio"]) == (208, pytest.approx(latency["a"] / 208))
    assert latency["ratio_ci_low"] < latency["ratio"] < latency["ratio_ci_high"]
    assert comparison.ratios["b_ci_low"].isna().all()
    assert list(row.loc["energy_mj_per_conn", ["a_source", "b_source"]]) == ["estimated", "published"]
    differences = comparison.differences.set_index("aspect")
    assert {"server", "path", "TLS stack", "implementations", "power"} <= set(differences.index)
    assert "HQC is taken to be HQC-128" in differences.loc["assumptions", "b"]


@pytest.mark.slow
def test_two_runs_side_by_side_from_the_command_line():
    same = pqlab.compare(REFERENCE, REFERENCE)
    assert same.differences.empty
    assert set(same.ratios["ratio"].dropna()) == {1}
    result = pqlab_command("compare", REFERENCE, DATA / "stand-in-pis", "--format", "csv")
    assert result.stdout.startswith("kem,signature,concurrency,metric,a,a_ci_low")
    assert "PMIC" in result.stderr
