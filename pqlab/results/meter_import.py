"""Attaches a meter's log to a run, after checking that the two describe the same time."""

import math
from pathlib import Path

import pandas as pd

from pqlab.analysis import power
from pqlab.errors import PqlabError, choose, say, warn
from pqlab.store.format import IDLE
from pqlab.store.manifest import MeasuredManifest, is_run
from pqlab.store.meter_log import LogOptions, read_meter_log
from pqlab.store.reader import StoredRun
from pqlab.store.traces import TraceOrigin, add_trace

_LARGEST_OFFSET_S = 2e9


def attach(file: Path, folder: Path, host: str, options: LogOptions, *, offset_s: float, align: bool) -> None:
    """Read the log in `file`, and store it as the power of `host` in the run in `folder`."""
    if not is_run(folder):
        raise PqlabError(f"{folder} is no run. Give --into a folder that holds manifest.json.")
    is_offset_valid = abs(offset_s) < _LARGEST_OFFSET_S
    are_volts_valid = options.volts is None or 0 < options.volts < math.inf
    if not (is_offset_valid and are_volts_valid):
        raise PqlabError("--offset-s must be a number of seconds, and --volts a number above zero.")
    run = StoredRun(folder)
    if not isinstance(run.manifest.record, MeasuredManifest):
        raise PqlabError(
            f"{folder} is imported, and an imported run has no hosts. Give --into a run that pqlab measured."
        )
    host = choose("host", host, run.manifest.record.hosts)
    windows = _utc_windows(run, host, run.manifest.record.has_energy_pass)
    span_ns = (int(windows["start_ns"].min()), int(windows["end_ns"].max()))

    log = read_meter_log(file, options, span_ns)
    trace = log.trace
    remark = log.time_source
    trace["utc_ns"] += round(offset_s * 1e9)
    windows["power_mw"] = [
        power.trace_power(trace, window.start_ns, window.end_ns).mean_mw for window in windows.itertuples()
    ]
    covered = int(windows["power_mw"].count())
    if not covered:
        lengthen = power.how_to_lengthen(run.manifest.record.parameters)
        raise PqlabError(f"{file} covers no trial of {host}: {_why_uncovered(trace, *span_ns, lengthen)}")

    add_trace(
        folder,
        host,
        trace,
        TraceOrigin(file=file.name, offset_s=offset_s, timezone=options.timezone, volts=options.volts),
    )
    say(
        f"imported {len(trace):,} readings for {host}; they cover {covered} of its {len(windows)} trials. {remark}"
    )
    if covered < len(windows):
        warn(
            f"a host has one source of power throughout, so {host}'s other {len(windows) - covered} trials now have "
            f"none unless another log covers them. To undo this import, delete the newest two files in {folder}/traces."
        )
    working_mw = windows.loc[~windows["idle"], "power_mw"].mean()
    idle_mw = windows.loc[windows["idle"], "power_mw"].mean()
    if working_mw <= idle_mw:
        warn(
            "the log shows no more power during the trials than at idle, so its clock is probably off. "
            "Import it again with --offset-s; the newest import counts."
        )


def _utc_windows(run: StoredRun, host: str, has_energy_pass: bool) -> pd.DataFrame:
    """List the windows that energy is taken from."""
    rows = []
    for trial in run.trials:
        gives_energy = trial.purpose == "energy" or not has_energy_pass
        if gives_energy and host in trial.windows:
            window = trial.windows[host]
            start_ns = window.start_ns + window.utc_shift_ns
            rows.append(
                {"start_ns": start_ns, "end_ns": start_ns + window.length_ns, "idle": trial.cell == IDLE}
            )
    if not rows:
        kind = "window of the energy pass" if has_energy_pass else "trial"
        raise PqlabError(f"{run.folder} has no finished {kind} on {host}. Resume the run first.")
    return pd.DataFrame(rows)


def _why_uncovered(trace: pd.DataFrame, run_start_ns: int, run_end_ns: int, lengthen: str) -> str:
    log_start_ns = trace["utc_ns"].iloc[0]
    log_end_ns = trace["utc_ns"].iloc[-1]
    if log_start_ns < run_end_ns and run_start_ns < log_end_ns:
        remedy = f"Each trial needs {power.FEWEST_READINGS} readings: log faster, or {lengthen}."
    else:
        remedy = "Check that it is the right log, and --timezone and --offset-s."
    log_span = _span(log_start_ns, log_end_ns)
    return f"the log runs from {log_span}, and the trials from {_span(run_start_ns, run_end_ns)}. {remedy}"


def _span(first_ns: int, last_ns: int) -> str:
    return f"{pd.Timestamp(first_ns):%Y-%m-%d %H:%M:%S} to {pd.Timestamp(last_ns):%Y-%m-%d %H:%M:%S} UTC"
