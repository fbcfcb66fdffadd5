"""What `pqlab import --into` says of a log and its clock, and what `--align` does."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.commands import pqlab_command
from support.paths import DATA

import pqlab
from pqlab import report


@pytest.fixture
def run():
    return pqlab.load(shutil.copytree(DATA / "stand-in-pis", "run"))


def write_log(run, clock_error_s=0, busy_w=9, name="meter.csv", rows=slice(None)):
    """A meter on the server that reads 3 W every 20 ms, and `busy_w` during handshakes."""
    windows = run.table("hosts").query("host == @run.server")
    margin = pd.Timedelta(seconds=1)
    times = pd.date_range(windows["start_utc"].min() - margin, windows["end_utc"].max() + margin, freq="20ms")
    watts = np.full(len(times), 3)
    for window in windows.query("not idle").itertuples():
        watts[(times >= window.start_utc) & (times <= window.end_utc)] = busy_w
    log = pd.DataFrame({"time": times + pd.Timedelta(seconds=clock_error_s), "power (W)": watts})
    log[rows].to_csv(name, index=False)


def imported(run, name="meter.csv", **options):
    return pqlab.import_trace(name, into="run", host=run.server, **options)


def mean_powers_mw(run):
    return list(run.trials()["server_mean_power_mw"])


@pytest.mark.fast
def test_an_import_says_what_it_understood(run, capsys):
    write_log(run)
    imported(run)
    said = capsys.readouterr().err
    log = pd.read_csv("meter.csv")
    windows = run.table("hosts").query("host == @run.server")
    for fact in (
        f"{len(log)} readings",
        f"cover {len(windows)} of its {len(windows)} trials",
        "'time'",
        "'power (W)'",
        "50 Hz",
        f"{log['time'].iloc[0][:23]} to {log['time'].iloc[-1][:23]} UTC",
        f"{log['power (W)'].mean():.4g} W over the log, 9 W in busy trials, 3 W at idle",
        "clock: agrees",
    ):
        assert fact in said
    assert "warning" not in said


@pytest.mark.fast
def test_a_clock_that_disagrees_is_warned_of_until_the_log_is_aligned(run, capsys):
    write_log(run, clock_error_s=0.3)
    wrong = imported(run)
    assert "--align applies that" in capsys.readouterr().err
    assert np.mean(mean_powers_mw(wrong)) < 8500
    pqlab.load("run")
    assert "the clock of meter.csv disagrees" in capsys.readouterr().err
    assert "disagrees" in report.meter_log_figure(wrong).caption

    right = imported(run, align=True)
    assert "warning" not in capsys.readouterr().err
    assert mean_powers_mw(right) == pytest.approx([9000] * len(right.trials()), rel=0.02)


@pytest.mark.fast
def test_a_corrected_log_under_another_name_ends_the_warning(run):
    write_log(run, clock_error_s=0.3)
    assert imported(run).integrity_warnings()
    write_log(run, name="corrected.csv")
    assert imported(run, "corrected.csv").integrity_warnings() == []


@pytest.mark.fast
def test_several_offsets_that_fit_are_each_exact_and_none_is_recommended(run, capsys):
    write_log(run, clock_error_s=-8, name="early.csv")
    write_log(run, clock_error_s=12, name="late.csv")
    pd.concat(map(pd.read_csv, ["early.csv", "late.csv"])).to_csv("meter.csv", index=False)
    (warning,) = imported(run).integrity_warnings()
    offered = re.search(r"fit 2 offsets alike; the nearest are (\S+) and (\S+)\. ", capsys.readouterr().err)
    assert list(map(float, offered.groups())) == pytest.approx([8, -12], abs=0.03)
    assert "2 offsets fit it alike" in warning
    assert "--align" not in warning


@pytest.mark.slow
def test_a_log_in_the_wrong_zone_is_refused_with_the_offset_and_can_be_aligned(run):
    write_log(run, clock_error_s=7200)
    command = ["import", "meter.csv", "--into", "run", "--host", run.server]
    refusal = pqlab_command(*command).stderr
    assert "covers no trial" in refusal
    assert float(refusal.split("--offset-s ")[1].split(". ")[0]) == pytest.approx(-7200, abs=0.03)
    assert not Path("run/traces").exists()

    assert pqlab_command(*command, "--align").returncode == 0
    aligned = pqlab.load("run")
    assert mean_powers_mw(aligned) == pytest.approx([9000] * len(aligned.trials()), rel=0.02)


@pytest.mark.fast
def test_aligning_leaves_a_right_clock_alone(run):
    write_log(run)
    assert imported(run, align=True).traces.newest_first[0].origin.offset_s == 0


@pytest.mark.fast
def test_a_log_without_the_pattern_is_not_aligned(run, capsys):
    write_log(run, busy_w=3)
    with pytest.raises(pqlab.PqlabError, match=r"cannot be aligned.*Leave out --align"):
        imported(run, align=True)
    assert not Path("run/traces").exists()
    imported(run)
    said = capsys.readouterr().err
    assert "clock: could not be checked" in said
    assert "no more power during the trials than at idle" in said


@pytest.mark.fast
def test_a_log_imported_again_no_longer_counts_where_its_wrong_offset_put_it(run):
    write_log(run, rows=slice(200))
    right = imported(run).trials()["server_mean_power_mw"]
    imported(run, offset_s=3)
    assert imported(run).trials()["server_mean_power_mw"].equals(right)


@pytest.mark.fast
def test_two_logs_that_cover_the_run_between_them_leave_no_trial_without_power(run, capsys):
    write_log(run, rows=slice(300))
    imported(run)
    assert "no log covers" in capsys.readouterr().err
    write_log(run, rows=slice(200, None))
    assert mean_powers_mw(imported(run)) == pytest.approx([9000] * len(run.trials()))
    assert "no log covers" not in capsys.readouterr().err


@pytest.mark.fast
def test_the_figure_draws_the_log_over_the_windows(run):
    assert "no meter's log" in report.meter_log_figure(run).figure.axes[0].texts[0].get_text()
    write_log(run)
    axes = report.meter_log_figure(imported(run)).figure.axes[0]
    seconds, watts = axes.lines[0].get_data()
    busy_bands, idle_bands = (bands.get_paths() for bands in axes.collections)
    for bands, expected_w in ((busy_bands, 9), (idle_bands, 3)):
        for band in bands:
            extent = band.get_extents()
            assert set(watts[(seconds > extent.x0) & (seconds < extent.x1)]) == {expected_w}


@pytest.mark.slow
def test_a_log_that_fits_in_two_places_does_not_confirm_its_clock(run, capsys):
    write_log(run, name="first.csv")
    write_log(run, name="second.csv", clock_error_s=60)
    pd.concat(map(pd.read_csv, ["first.csv", "second.csv"])).to_csv("meter.csv", index=False)
    imported(run)
    assert "clock: could not be confirmed" in capsys.readouterr().err
