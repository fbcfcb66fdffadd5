"""Matching meters' logs to a host's windows in UTC, and warning of a log whose clock disagrees with them."""

import pandas as pd

from pqlab.analysis import power
from pqlab.store.format import IDLE
from pqlab.store.manifest import MeasuredManifest
from pqlab.store.reader import StoredRun
from pqlab.store.traces import Trace, TraceOrigin, Traces
from pqlab.text.formatting import counted

_COLUMNS = ["trial", "start_ns", "end_ns", "idle", "gives_energy"]


def utc_windows(run: StoredRun, host: str) -> pd.DataFrame:
    """List a host's windows as `trial`, `start_ns` and `end_ns` in UTC, `idle` and `gives_energy`."""
    assert isinstance(run.manifest.record, MeasuredManifest)
    rows = []
    for trial in run.all_trials:
        if host in trial.windows:
            window = trial.windows[host]
            start_ns = window.start_ns + window.utc_shift_ns
            gives_energy = trial.purpose == "energy" or not run.manifest.record.has_energy_pass
            rows.append(
                (trial.number, start_ns, start_ns + window.length_ns, trial.cell == IDLE, gives_energy)
            )
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"idle": bool, "gives_energy": bool})


def window_powers_mw(readings: pd.DataFrame, windows: pd.DataFrame) -> pd.Series:
    """Find a log's mean power in each window. It is NaN for a window that the log does not cover."""
    spans_ns = zip(windows["start_ns"], windows["end_ns"], strict=True)
    means_mw = [power.trace_power(readings, start_ns, end_ns).mean_mw for start_ns, end_ns in spans_ns]
    return pd.Series(means_mw, windows.index, dtype=float)


def clock_warnings(run: StoredRun, traces: Traces) -> list[str]:
    """Warn of each log that gives some trial its energy, although its clock disagrees with the run."""
    warnings = []
    for trace in traces.newest_first:
        if trace.origin.fitting_offset_s is None:
            continue
        trial_count = len(_windows_taken_from(trace, run, traces))
        if trial_count:
            warnings.append(
                f"the clock of {trace.origin.file} disagrees with the run, so {trace.host}'s energy in "
                f"{counted(trial_count, 'trial')} is probably wrong. {_how_to_align(trace.origin)}"
            )
    return warnings


def _how_to_align(origin: TraceOrigin) -> str:
    assert origin.fitting_offset_s is not None
    if origin.fit_count > 1:
        return (
            f"{origin.fit_count} offsets fit it alike, so find out how far the meter's clock was off, and import "
            "the log again with that --offset-s."
        )
    return f"Import the log again with --align, or with --offset-s {offset_text(origin.fitting_offset_s)}."


def offset_text(offset_s: float) -> str:
    """Write seconds to the millisecond, as a user would type them."""
    return f"{offset_s:z.3f}".rstrip("0").rstrip(".")


def _windows_taken_from(trace: Trace, run: StoredRun, traces: Traces) -> pd.DataFrame:
    """List the windows that this log covers and no newer one does."""
    windows = utc_windows(run, trace.host).query("gives_energy")
    for newer in traces.of_host(trace.host):
        if newer is trace:
            break
        windows = windows[window_powers_mw(newer.readings, windows).isna()]
    return windows[window_powers_mw(trace.readings, windows).notna()]
