"""Telemetry and energy from sensor to table, against answers worked out here."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import rapl_counters
from support.commands import ONE_CELL
from support.sensors import pmic_reading, stand_in_pi, write_tree

import pqlab
from pqlab import report
from pqlab.tls.analysis.summary import PUBLISHED_METRICS

SETTINGS = ONE_CELL | {"concurrency": 2, "min_duration_s": 1.5}


def measure(bench, server, client=None, keys=None, **settings):
    """Run one cell. `server` and `client` are the hosts' environments, and `keys` the server's in the file."""
    bench.host("ue1", client)
    bench.host("ue2", server)
    testbed = bench.testbed({"ue1": {}, "ue2": keys or {}})
    return pqlab.run("handshakes", testbed=testbed, out="run", **SETTINGS | settings)


def seconds_per_handshake(run):
    """Work it out from the raw rows alone."""
    attempts = run.table("attempts")
    span_ns = (attempts["start_ns"] + attempts["elapsed_ms"] * 1e6).max() - attempts["start_ns"].min()
    return span_ns / 1e9 / (attempts["outcome"] == "ok").sum()


@pytest.mark.slow
def test_two_pis_fill_all_nine_metrics_with_the_known_power(bench, tmp_path):
    run = measure(bench, stand_in_pi(tmp_path / "s", 2, 5, celsius=61.5), stand_in_pi(tmp_path / "c", 2.5, 4))
    cell = run.table("summary").iloc[0]
    each_s = seconds_per_handshake(run)
    assert cell[list(PUBLISHED_METRICS)].notna().all()
    expected = {"server_mean_power_mw": 5000, "server_idle_power_mw": 2000, "client_peak_power_mw": 4000}
    assert cell[list(expected)].to_dict() == pytest.approx(expected)
    assert cell["server_peak_temp_c"] == 61.5
    energies = {
        "energy_mj_per_conn": 5000 * each_s,
        "energy_above_idle_mj_per_conn": 3000 * each_s,
        "client_energy_mj_per_conn": 4000 * each_s,
        "client_energy_above_idle_mj_per_conn": 1500 * each_s,
    }
    assert cell[list(energies)].to_dict() == pytest.approx(energies, rel=0.05)
    assert cell["energy_source"] == "measured"
    assert cell["energy_covers"] == "client and server"
    assert cell["throttled_trials"] == 0
    assert run.record.hosts["ue2"].power.sensor_name == "PMIC"

    rails = run.table("rails").query("host == 'ue2'").groupby("rail")["power_mw"].max()
    assert (len(rails), rails["HDMI"], rails["VDD_CORE"]) == (12, pytest.approx(100), pytest.approx(3900))
    samples = run.table("samples")
    assert set(samples["frequency_mhz"]) == {2400}
    assert samples.groupby(["trial", "host"])["time_ns"].diff().median() == pytest.approx(1e8, rel=0.2)

    calibrated = pqlab.load("run", calibrate=True).table("summary").iloc[0]
    assert calibrated["server_mean_power_mw"] == pytest.approx(1.1451 * 5000 + 587.9)
    assert calibrated["energy_above_idle_mj_per_conn"] == pytest.approx(
        1.1451 * cell["energy_above_idle_mj_per_conn"]
    )
    assert calibrated["energy_source"] == "estimated"


@pytest.mark.slow
def test_a_played_trace_is_averaged_and_its_broken_readings_are_missing(bench, tmp_path):
    pi = tmp_path / "pi"
    environment = stand_in_pi(pi, 2, 2)
    tape = [pmic_reading(3), pmic_reading(7), pmic_reading(9)[:500], pmic_reading(3), pmic_reading(7)]
    write_tree(pi / "bin", {f"tape{index}": text for index, text in enumerate(tape)} | {"count": 0})
    (pi / "bin" / "vcgencmd").write_text(
        '#!/bin/sh\ncd "${0%/*}"; [ "$1" = pmic_read_adc ] || exec cat get_throttled\n'
        "read n <count; echo $((n + 1)) >count; cat tape$((n % 5))\n"
    )
    run = measure(bench, environment, min_duration_s=2.5)
    samples = run.table("samples").query("host == 'ue2'")
    cell = run.table("summary").iloc[0]
    assert set(samples["power_mw"].dropna().round()) == {3000, 7000}
    assert samples.loc[samples["power_mw"].isna(), "power_error"].str.contains("partial reading").all()
    assert samples["power_mw"].isna().mean() == pytest.approx(0.2, abs=0.08)
    assert cell["server_mean_power_mw"] == pytest.approx(5000, rel=0.08)
    assert cell["server_peak_power_mw"] == pytest.approx(7000)
    assert cell["client_energy_source"] == "not measured", "a user's host gets no model unasked"


@pytest.mark.slow
def test_a_window_with_too_few_readings_has_no_energy_and_says_why(bench, tmp_path):
    run = measure(bench, stand_in_pi(tmp_path / "pi", 2, 5), min_duration_s=0, attempts=2)
    cell = run.table("summary").iloc[0]
    assert cell[["energy_mj_per_conn", "server_mean_power_mw"]].isna().all()
    assert cell["energy_source"] == "not measured"
    assert "raise `min_duration_s`" in cell["energy_note"]
    assert cell["server_cpu_ms_per_conn"] > 0


@pytest.mark.slow
def test_a_sensor_adds_long_energy_windows_and_throttling_is_flagged(bench, tmp_path, capsys):
    run = measure(bench, stand_in_pi(tmp_path / "pi", 2, 5, throttled="0xe0008"), min_duration_s=None)
    assert "ue2: throttling now" in capsys.readouterr().err
    assert run.trials().set_index("purpose")["duration_s"]["energy"] >= 1.5
    table = report.end_to_end_table(run)
    assert table.rows[0][1].endswith("†")
    assert "†: a trial was throttled" in table.caption


@pytest.mark.slow
def test_rapl_wraps_and_counts_each_joule_once(bench, tmp_path):
    zones = {"intel-rapl:0": ("package-0", 8), "intel-rapl:0:0": ("core", 6), "intel-rapl:1": ("psys", 20)}
    zones |= {"intel-rapl:0:1": ("dram", 1), "intel-rapl-mmio:0": ("package-0", 8)}
    powercap = tmp_path / "sys/class/powercap"
    wrap_uj = 5_000_000
    for zone, (name, _) in zones.items():
        write_tree(powercap / zone, {"name": name, "max_energy_range_uj": wrap_uj, "energy_uj": 0})

    counters = [f"{powercap / zone}={watts}" for zone, (_, watts) in zones.items()]
    with subprocess.Popen([sys.executable, rapl_counters.__file__, str(wrap_uj), *counters]) as counting:
        try:
            run = measure(bench, {"PQLAB_SYSFS": str(tmp_path / "sys")}, min_duration_s=2.5)
        finally:
            counting.terminate()
    assert set(run.table("rails")["rail"]) == {"package-0", "dram-0"}
    assert run.table("summary")["server_mean_power_mw"][0] == pytest.approx(9000, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rails", "power_mw"), [([], 2500 + 5000 * 0.4 + 12000 * 0.1), (["INA226@hwmon1"], 2500)]
)
def test_hwmon_monitors(bench, tmp_path, rails, power_mw):
    ina3221 = {
        "name": "ina3221",
        "in1_input": 5000,
        "curr1_input": 400,
        "in2_input": 12000,
        "curr2_input": 100,
    }
    ina3221 |= {"in3_input": 3300, "curr3_input": 900, "in3_enable": 0, "in4_input": 4000}
    chips = [{"name": "nvme", "temp1_input": 90000}, {"name": "ina226", "power1_input": 2_500_000}, ina3221]
    for index, files in enumerate(chips):
        write_tree(tmp_path / f"sys/class/hwmon/hwmon{index}", files)
    run = measure(bench, {"PQLAB_SYSFS": str(tmp_path / "sys")}, keys={"rails": rails})
    cell = run.table("summary").iloc[0]
    assert cell["server_mean_power_mw"] == pytest.approx(power_mw)
    assert pd.isna(cell["server_peak_temp_c"]), "a disk's temperature is not the processor's"


@pytest.mark.slow
def test_a_declared_model_is_labelled_estimated_everywhere_with_its_coefficients(bench):
    run = measure(bench, None, keys={"power_model": {"idle_w": 3, "busy_core_w": 1.5}}, min_duration_s=0.5)
    cell = run.table("summary").iloc[0]
    cores = run.manifest["hosts"]["ue2"]["cores"]
    assert cell["server_mean_power_mw"] == pytest.approx(
        3000 + 1500 * cores * cell["server_cpu_percent"] / 100
    )
    assert cell["energy_source"] == run.table("correlation")["energy_source"][0] == "estimated"
    tables = [report.end_to_end_table, report.resources_table, report.energy_table, report.correlation_table]
    figures = [report.latency_energy, report.power_over_time]
    for exhibit in tables + figures:
        assert "estimated from a linear model, 3 W + 1.5 W per busy core" in exhibit(run).caption
    assert "estimated" in report.energy_figure(run).figure.axes[0].get_xlabel()
    assert any("estimated" in group for group, _ in report.end_to_end_table(run).columns)


def test_a_built_in_testbed_without_a_sensor_cites_its_model(reference):
    assert "Cloud Carbon Footprint" in reference.table("summary")["energy_method"][0]


@pytest.mark.slow
def test_each_block_has_idle_baselines_and_the_cool_down_parts_the_trials():
    settings = ONE_CELL | {"repetitions": 2, "cooldown_s": 0.4}
    run = pqlab.run("handshakes", testbed="local", out="run", **settings)
    windows = run.table("hosts").query("host == 'server'")
    assert windows.groupby("repetition")["idle"].sum().to_dict() == {1: 1, 2: 1}
    for earlier, later in itertools.pairwise(windows.itertuples()):
        assert (later.start_utc - earlier.end_utc).total_seconds() >= 0.4


def test_a_client_that_works_harder_than_its_server_is_warned_of(reference):
    trials = reference.trials().query("concurrency == 10").set_index(["kem", "signature"]).sort_index()
    # With HQC the client generates the key and decapsulates; with SPHINCS+ the server signs.
    assert np.all(trials.loc[("HQC-128", "ECDSA-P-256"), "client_bound"])
    assert not np.any(trials.loc[("X25519", "SPHINCS+-SHA2-128f-simple"), "client_bound"])
    assert any("the client, not the server, was the bottleneck" in text for text in reference.warnings())
