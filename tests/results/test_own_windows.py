"""A stored run in which a late controller stretched the server's window."""

import numpy as np
import pandas as pd
import pytest
from support.paths import REFERENCE

import pqlab
from pqlab.analysis.power import machine_cpu_percent
from pqlab.analysis.stretched_windows import narrowed_to_connections
from pqlab.records import ClockAnchor, Window
from pqlab.store.format import IDLE, Measurement
from pqlab.store.reader import StoredRun
from pqlab.store.writer import open_writer

pytestmark = pytest.mark.fast

S = 10**9
NO_SAMPLES = {"time_ns": np.array([], dtype=int), "cpu_percent": np.array([])}


def window_of(length_s, busy_ticks=0):
    """A window from time 0, on one core with 100 ticks a second."""
    return Window(
        start_ns=0,
        end_ns=length_s * S,
        anchor=ClockAnchor(monotonic_ns=0, utc_ns=0),
        work_cpu_ns=0,
        sampler_cpu_ns=0,
        machine_busy_ticks=busy_ticks,
        machine_total_ticks=100 * length_s,
    )


def test_a_narrowed_window_leaves_out_the_cpu_time_of_the_wait():
    # The machine is 80% busy from 3 s to 5 s, and 10% busy in the other 8 s.
    time_ns = np.arange(0, 10 * S + 1, S // 10)
    samples = {"time_ns": time_ns, "cpu_percent": np.where((time_ns > 3 * S) & (time_ns <= 5 * S), 80, 10)}
    connections = {"start_ns": [3 * S, 4 * S], "elapsed_ms": [1000, 1000]}
    own = narrowed_to_connections(window_of(10, busy_ticks=240), 2 * S, connections, samples)
    assert (own.start_ns, own.end_ns) == (3 * S, 5 * S)
    assert machine_cpu_percent(own) == 80


def test_a_server_that_waited_for_a_lost_packet_keeps_its_window():
    connections = {"start_ns": [S // 5, S], "elapsed_ms": [100, 1990]}
    assert narrowed_to_connections(window_of(3), 2 * S, connections, NO_SAMPLES) == window_of(3)


def stored_again(folder, *, pause_s=0, keeps_connections=True, is_one_machine=True):
    """Store one trial of the reference run, as if the controller had closed the server's window this late."""
    reference = StoredRun(REFERENCE)
    server = reference.manifest.record.server
    trial = next(trial for trial in reference.trials if trial.cell != IDLE)
    window = trial.windows[server]
    longer = (window.length_ns + pause_s * S) / window.length_ns
    late = {
        "end_ns": window.end_ns + pause_s * S,
        "machine_total_ticks": round(window.machine_total_ticks * longer),
    }
    measurement = Measurement(
        trial.windows | {server: window.model_copy(update=late)}, trial.measured_tables()
    )
    if not keeps_connections:
        del measurement.tables["connections"]
    manifest = reference.manifest.content | {"planned_trials": 1}
    if not is_one_machine:
        manifest["hosts"] = {
            name: host | {"shares_machine_with": []} for name, host in manifest["hosts"].items()
        }
    with open_writer(folder) as writer:
        writer.write_manifest(manifest)
        writer.adopt(trial.record, measurement)
        writer.finish()
    return pqlab.load(folder)


def is_warned_of(run):
    return any("the server's window is longer" in warning for warning in run.warnings())


@pytest.mark.parametrize(("keeps_connections", "is_one_machine"), [(True, False), (False, True)])
def test_an_earlier_runs_stretched_window_is_corrected(tmp_path, keeps_connections, is_one_machine):
    options = {"keeps_connections": keeps_connections, "is_one_machine": is_one_machine}
    prompt = stored_again(tmp_path / "prompt", **options)
    paused = stored_again(tmp_path / "paused", pause_s=8, **options)
    (expected,) = prompt.table("trials")["server_busy_percent"]
    assert list(paused.table("trials")["server_busy_percent"]) == pytest.approx([expected], rel=0.1)
    assert not is_warned_of(paused)


def test_a_stretched_window_that_cannot_be_corrected_is_warned_of(tmp_path):
    options = {"keeps_connections": False, "is_one_machine": False}
    assert is_warned_of(stored_again(tmp_path / "paused", pause_s=8, **options))
    assert not is_warned_of(stored_again(tmp_path / "prompt", **options))


def test_an_import_describes_the_corrected_window(tmp_path, capsys):
    run = stored_again(tmp_path / "paused", pause_s=8)
    (window,) = run.table("hosts").query("host == @run.server").itertuples()
    start_s = window.start_utc.timestamp()
    seconds = np.arange(start_s - 1, start_s + 10, 0.01)
    watts = np.where(seconds < window.end_utc.timestamp() + 0.1, 5, 2)
    pd.DataFrame({"unix time (s)": seconds, "power (W)": watts}).to_csv(tmp_path / "meter.csv", index=False)
    pqlab.import_trace(tmp_path / "meter.csv", into=run.folder, host=run.server)
    assert " 5 W in busy trials" in capsys.readouterr().err
