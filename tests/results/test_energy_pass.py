"""A run with an energy pass, on stand-in Pis whose power is known: each pass gives its own numbers."""

import contextlib
import shutil

import numpy as np
import pandas as pd
import pytest
from support.commands import assert_refused, pqlab_command
from support.labs import Bench
from support.sensors import stand_in_pi

import pqlab
from pqlab import report
from pqlab.analysis import energy
from pqlab.analysis.verdicts import judge
from pqlab.study import claim

WINDOW_S = 0.8
SETTINGS = {
    "kems": ["X25519", "ML-KEM-512"],
    "signatures": "ECDSA-P-256",
    "concurrency": 3,
    "repetitions": 2,
    "energy_window_s": WINDOW_S,
}
ENERGY_COLUMNS = ["energy_mj_per_conn", "client_mean_power_mw", "server_idle_power_mw", "server_peak_temp_c"]
TIMING_COLUMNS = ["latency_ms", "handshakes_per_s", "rtt_ms", "server_cpu_ms_per_conn", "server_cpu_percent"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pass")
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as started:
        patch.setenv("HOME", str(folder))
        patch.setenv("PQLAB_SYSFS", str(folder / "no-sysfs"))
        patch.delenv("SSH_AUTH_SOCK", raising=False)
        bench = Bench(folder, started)
        bench.host("ue1", stand_in_pi(folder / "client", 2.5, 4))
        bench.host("ue2", stand_in_pi(folder / "server", 2, 5, celsius=61.5))
        testbed = bench.testbed({"ue1": {}, "ue2": {}})
        return pqlab.run("handshakes", testbed=testbed, out=folder / "run", **SETTINGS)


def of_purpose(run, purpose):
    return run.trials().query("purpose == @purpose")


@pytest.mark.slow
def test_idle_windows_enclose_the_energy_windows_and_timing_blocks_have_none(run):
    windows = run.table("hosts").query("host == 'ue2'")
    assert not windows.query("purpose == 'timing'")["idle"].any()
    of_pass = windows.query("purpose == 'energy'")
    assert list(of_pass["idle"]) == [True, False, False, True] * 2
    assert ((of_pass["end_utc"] - of_pass["start_utc"]).dt.total_seconds() >= WINDOW_S).all()


@pytest.mark.slow
def test_ratios_contrasts_and_comparisons_take_each_metric_from_its_own_pass(run):
    sides = {"a": "ML-KEM-512+ECDSA", "b": "X25519+ECDSA"}
    ratios = run.table("ratios").set_index("metric")
    compared = pqlab.compare(run, run).ratios.query("kem == 'ML-KEM-512'").set_index("metric")
    for metric, purpose in (("latency_ms", "timing"), ("energy_mj_per_conn", "energy")):
        trials = of_purpose(run, purpose).query("kem == 'ML-KEM-512'")
        (row,) = pqlab.contrast(run, **sides, metric=metric).to_dict("records")
        assert (row["blocks"], row["source"]) == (len(trials), "measured")
        assert [row["a_mean"], compared.loc[metric, "a"]] == pytest.approx([trials[metric].mean()] * 2)
        assert row["ratio"] == pytest.approx(ratios.loc[metric, "typical_ratio"])
    assert list(run.table("noise_floor")["blocks"]) == [of_purpose(run, "timing")["repetition"].nunique()]


def test_a_claim_takes_its_interval_from_the_blocks_of_its_own_pass(run):
    for metric, purpose in (("latency_ms", "timing"), ("energy_mj_per_conn", "energy")):

        @claim("It is finite", metric=metric, scale="ratio", at_most=1e9)
        def mean(cells, metric):
            return cells[metric].mean()

        (stated,) = mean.pqlab_definitions
        number = judge(stated, run.claim_rows(), run.cell_columns).number
        assert number.low < number.value < number.high
        assert number == pytest.approx(judge(stated, of_purpose(run, purpose), run.cell_columns).number)


def test_a_lead_in_comes_before_each_energy_window(run):
    windows = run.table("hosts").query("host == 'ue1'")
    pauses_s = (windows["start_utc"] - windows["end_utc"].shift()).dt.total_seconds()
    assert (pauses_s[windows["purpose"] == "energy"] >= WINDOW_S / 4).all()


def test_each_pass_keeps_only_its_own_numbers(run):
    timed = of_purpose(run, "timing")
    windows = of_purpose(run, "energy")
    assert (len(timed), len(windows)) == (4, 4)
    assert timed[TIMING_COLUMNS].notna().all(axis=None) and timed[ENERGY_COLUMNS].isna().all(axis=None)
    assert windows[ENERGY_COLUMNS].notna().all(axis=None) and windows[TIMING_COLUMNS].isna().all(axis=None)
    seconds_each = windows["duration_s"] / windows["completed"]
    assert list(windows["energy_mj_per_conn"]) == pytest.approx(list(5000 * seconds_each))
    assert list(windows["energy_above_idle_mj_per_conn"]) == pytest.approx(list(3000 * seconds_each))
    assert not any("have no" in warning for warning in run.warnings())


def test_the_summary_is_the_mean_over_trials_and_counts_each_pass_apart(run):
    cells = run.table("summary").set_index("kem")
    metrics = ENERGY_COLUMNS + TIMING_COLUMNS
    means = run.trials().groupby("kem")[metrics].mean().loc[cells.index]
    np.testing.assert_allclose(cells[metrics], means)
    assert list(cells["trials"]) == list(cells["energy_trials"]) == [2, 2]
    assert cells["attempted"].sum() == of_purpose(run, "timing")["attempted"].sum()
    assert set(cells["energy_source"]) == {"measured"}
    assert set(cells["energy_note"]) == {""}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["breakdown", "latency_quantiles", "anova", "saturation", "noise_floor"])
def test_a_table_of_timings_is_the_same_without_the_energy_windows(run, name):
    timed_only = run.restricted_to(run.timing_trials())
    pd.testing.assert_frame_equal(run.table(name), timed_only.table(name))


def test_every_table_and_every_exhibit_of_energy_can_be_made(run):
    tables = {name: run.table(name) for name in run.tables}
    assert tables["ratios"].set_index("metric").loc["energy_mj_per_conn", "ratio"] > 0
    for exhibit in (
        report.energy_table,
        report.resources_table,
        report.latency_energy,
        report.power_over_time,
    ):
        assert "PMIC" in exhibit(run).caption
    assert "measured energy per handshake" in report.energy_text(run).paragraphs["energy"]
    assert "energy" in report.setup_text(run).paragraphs["design"]


def test_before_the_pass_has_begun_the_summary_says_why_it_has_no_energy(run):
    unfinished = run.restricted_to(run.timing_trials())
    cell = unfinished.table("summary").iloc[0]
    assert cell["energy_source"] == "not measured"
    assert "energy pass" in cell["energy_note"]
    assert not any("have no" in warning for warning in unfinished.warnings())


def write_log(run, file, period_s):
    """Write a meter's log of the pass alone, with 7 W in its working windows and otherwise 3 W."""
    windows = run.table("hosts").query("host == 'ue2' and purpose == 'energy'")
    times = pd.date_range(
        windows["start_utc"].min(), windows["end_utc"].max(), freq=pd.Timedelta(period_s, "s")
    )
    watts = np.full(len(times), 3.0)
    for window in windows[~windows["idle"]].itertuples():
        watts[(times >= window.start_utc) & (times <= window.end_utc)] = 7
    pd.DataFrame({"time": times, "power_W": watts}).to_csv(file, index=False)


@pytest.mark.slow
def test_a_meters_log_need_cover_only_the_pass(run, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "copy")
    write_log(run, "meter.csv", period_s=0.05)
    imported = pqlab_command("import", "meter.csv", "--into", copy, "--host", "ue2")
    assert "cover 8 of its 8" in imported.stderr
    assert "warning" not in imported.stderr
    cells = pqlab.load(copy).table("summary")
    assert set(cells["energy_source"]) == {"imported"}
    assert list(cells["server_mean_power_mw"]) == pytest.approx([7000, 7000])
    assert list(cells["server_idle_power_mw"]) == pytest.approx([3000, 3000])

    write_log(run, "slow.csv", period_s=1)
    refused = pqlab_command("import", "slow.csv", "--into", copy, "--host", "ue2")
    assert_refused(refused, "raise `energy_window_s`")


@pytest.mark.fast
def test_idle_power_is_interpolated_in_time_within_the_pass_and_averaged_elsewhere():
    starts = pd.to_datetime([0, 10, 30, 40, 50], unit="s", utc=True)
    windows = pd.DataFrame(
        {
            "host": "pi",
            "repetition": 1,
            "idle": [True, False, False, True, False],
            "start_utc": starts,
            "end_utc": starts + pd.Timedelta(10, "s"),
            "mean_power_mw": [2000.0, 5000, 5000, 2400, 5000],
            "throttled": False,
        }
    )
    in_pass = energy.add_idle_power(windows.assign(purpose="energy"))
    assert list(in_pass["idle_power_mw"]) == pytest.approx([2000, 2100, 2300, 2400, 2400])
    in_timing_block = energy.add_idle_power(windows.assign(purpose="timing"))
    assert set(in_timing_block["idle_power_mw"]) == {2200}
