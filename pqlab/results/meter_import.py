"""Attaches a meter's log to a run, after checking that the two describe the same time."""

import math
from pathlib import Path

import pandas as pd

from pqlab.analysis import power
from pqlab.analysis.alignment import Alignment, find_alignment, reading_interval_s
from pqlab.errors import PqlabError, choose, say, warn
from pqlab.results.catalogue import open_run
from pqlab.results.meter_windows import offset_text, utc_windows, window_powers_mw
from pqlab.store.archive.places import refuse_writing_into_archive
from pqlab.store.manifest import MeasuredManifest, is_run, read_manifest
from pqlab.store.meter_log import LogOptions, MeterLog, read_meter_log
from pqlab.store.reader import StoredRun
from pqlab.store.traces import TraceOrigin, add_trace, read_traces
from pqlab.text.formatting import counted, listed
from pqlab.user_files import printable_name

_LARGEST_OFFSET_S = 2e9
_MOST_OFFSETS_SHOWN = 3


def attach(file: Path, folder: Path, host: str, options: LogOptions, *, offset_s: float, align: bool) -> None:
    """Read the log in `file`, and store it as the power of `host` in the run in `folder`."""
    _check_numbers(offset_s, options.volts)
    run, manifest = _open_measured_run(folder)
    host = choose("host", host, manifest.hosts)
    windows = utc_windows(run, host)
    energy_windows = windows[windows["gives_energy"]]
    if energy_windows.empty:
        kind = "window of the energy pass" if manifest.has_energy_pass else "trial"
        raise PqlabError(f"{folder} has no finished {kind} on {host}. Resume the run first.")

    log = read_meter_log(file, options, _span_ns(windows))
    # First, since they may explain why the log covers no trial.
    for warning in log.warnings:
        warn(warning)
    trace = log.trace
    trace["utc_ns"] += round(offset_s * 1e9)
    alignment = find_alignment(trace, windows)
    clock = _describe_clock(alignment, offset_s)
    fitting_offset_s = _fitting_offsets_s(alignment, offset_s)[0] if alignment.disagrees else None
    if align and not alignment.agreeing_fit:
        shift_s = _only_shift_s(file, alignment, offset_s)
        trace["utc_ns"] += round(shift_s * 1e9)
        offset_s += shift_s
        fitting_offset_s = None
        margin_s = alignment.fits[0].margin_s
        clock = f"aligned with the run, as by --offset-s {offset_text(offset_s)}, to within {margin_s:.2g} s"

    powers_mw = window_powers_mw(trace, energy_windows)
    if powers_mw.isna().all():
        remedy = _remedy_for_no_cover(trace, energy_windows, manifest)
        if fitting_offset_s is not None:
            remedy = f"Its clock {clock}."
        raise PqlabError(
            f"{file} covers no trial of {host}: the log runs from {_span_text(_log_span_ns(trace))}, and the trials "
            f"from {_span_text(_span_ns(energy_windows))}. {remedy}"
        )

    origin = TraceOrigin(
        file=printable_name(file),
        offset_s=offset_s,
        timezone=options.timezone,
        volts=options.volts,
        time_source=log.time_source,
        power_source=log.power_source,
        fitting_offset_s=fitting_offset_s,
        fit_count=len(alignment.fits),
    )
    add_trace(folder, host, trace, origin)
    say(_what_was_understood(log, host, energy_windows.assign(power_mw=powers_mw), clock))
    if powers_mw.isna().any():
        _warn_of_trials_without_power(run, host, energy_windows[powers_mw.isna()])
    if not alignment.fits:
        _warn_unless_busier_than_idle(powers_mw, energy_windows["idle"])


def _check_numbers(offset_s: float, volts: float | None) -> None:
    is_offset_valid = abs(offset_s) < _LARGEST_OFFSET_S
    are_volts_valid = volts is None or 0 < volts < math.inf
    if not (is_offset_valid and are_volts_valid):
        raise PqlabError("--offset-s must be a number of seconds, and --volts a number above zero.")


def _open_measured_run(folder: Path) -> tuple[StoredRun, MeasuredManifest]:
    refuse_writing_into_archive(folder)
    if not is_run(folder):
        raise PqlabError(f"{folder} is no run. Give --into a folder that holds manifest.json.")
    if not isinstance(read_manifest(folder).record, MeasuredManifest):
        raise PqlabError(
            f"{folder} is imported, and an imported run has no hosts. Give --into a run that pqlab measured."
        )
    # Opened as its tables open it, since a study may narrow the windows that were stored.
    run = open_run(folder, traces=False)
    return run.stored, run.record


def _fitting_offsets_s(alignment: Alignment, offset_s: float) -> list[float]:
    """List the values of `--offset-s` that fit, the nearest to the given one first."""
    shifts_s = sorted((fit.shift_s for fit in alignment.fits), key=abs)
    return [offset_s + shift_s for shift_s in shifts_s]


def _describe_clock(alignment: Alignment, offset_s: float) -> str:
    """Say how the log's stated clock compares with the run, in words that follow "its clock"."""
    if not alignment.fits:
        return f"could not be checked, because {alignment.unknown_because}"
    if alignment.agreeing_fit:
        farthest_s = max(-alignment.agreeing_fit.earliest_s, alignment.agreeing_fit.latest_s)
        if len(alignment.fits) > 1:
            return (
                "could not be confirmed: the log fits the run's busy and idle windows where it is, but just as "
                f"well at {counted(len(alignment.fits) - 1, 'other offset')}"
            )
        return f"agrees with the run's busy and idle windows, to within {farthest_s:.2g} s"
    disagrees = "disagrees with the run's busy and idle windows"
    offsets = [offset_text(fitting_s) for fitting_s in _fitting_offsets_s(alignment, offset_s)]
    if len(offsets) == 1:
        return f"{disagrees}, which fit --offset-s {offsets[0]}. --align applies that"
    return (
        f"{disagrees}. They repeat, and fit {len(offsets)} offsets alike; the "
        f"nearest are {listed(offsets[:_MOST_OFFSETS_SHOWN])}. Give the right one as --offset-s"
    )


def _only_shift_s(file: Path, alignment: Alignment, offset_s: float) -> float:
    """Get the shift that `--align` applies, and refuse unless exactly one fits."""
    if len(alignment.fits) == 1:
        return alignment.fits[0].shift_s
    remedy = "" if alignment.fits else " Leave out --align, and give --offset-s if you know it."
    raise PqlabError(f"{file} cannot be aligned: its clock {_describe_clock(alignment, offset_s)}.{remedy}")


def _remedy_for_no_cover(trace: pd.DataFrame, windows: pd.DataFrame, manifest: MeasuredManifest) -> str:
    log_start_ns, log_end_ns = _log_span_ns(trace)
    run_start_ns, run_end_ns = _span_ns(windows)
    if log_start_ns < run_end_ns and run_start_ns < log_end_ns:
        lengthen = power.how_to_lengthen(manifest.parameters)
        return f"Each trial needs {power.FEWEST_READINGS} readings: log faster, or {lengthen}."
    return "Check that it is the right log, and --timezone and --offset-s."


def _what_was_understood(log: MeterLog, host: str, windows: pd.DataFrame, clock: str) -> str:
    """Describe the import. `windows` are those that give energy, each with its `power_mw`."""
    covered = windows.dropna(subset="power_mw")
    interval_s = reading_interval_s(log.trace)
    means = [f"{log.trace['power_mw'].mean() / 1e3:.4g} W over the log"]
    for is_idle, alike in covered.groupby("idle"):
        means.append(f"{alike['power_mw'].mean() / 1e3:.4g} W {'at idle' if is_idle else 'in busy trials'}")
    first_trial = covered["trial"].min()
    last_trial = covered["trial"].max()
    trial_range = (
        f"number {first_trial}" if len(covered) == 1 else f"from number {first_trial} to {last_trial}"
    )
    lines = [
        f"imported {len(log.trace):,} readings for {host}; they cover {len(covered)} of its {len(windows)} trials.",
        f"time: {log.time_source}",
        f"power: {log.power_source}",
        f"rate: {1 / interval_s:,.5g} Hz, a reading every {1e3 * interval_s:,.5g} ms",
        f"span: {_span_text(_log_span_ns(log.trace))}",
        f"mean: {', '.join(means)}",
        f"trials: {trial_range}",
        f"clock: {clock}",
    ]
    return "\n  ".join(lines)


def _warn_of_trials_without_power(run: StoredRun, host: str, uncovered: pd.DataFrame) -> None:
    """Warn of the windows that this log does not cover, unless earlier ones do."""
    for trace in read_traces(run).of_host(host):
        uncovered = uncovered[window_powers_mw(trace.readings, uncovered).isna()]
    if not uncovered.empty:
        warn(
            f"a host has one source of power throughout, so {host} now has none in "
            f"{counted(len(uncovered), 'trial')} that no log covers. To undo this import, delete the newest two "
            f"files in {run.folder}/traces."
        )


def _warn_unless_busier_than_idle(powers_mw: pd.Series, is_idle: pd.Series) -> None:
    if powers_mw[~is_idle].mean() <= powers_mw[is_idle].mean():
        warn(
            "the log shows no more power during the trials than at idle, so it may be another host's, or its clock "
            "may be off. If so, import the right log, or this one again with --offset-s; the newest import counts."
        )


def _span_ns(windows: pd.DataFrame) -> tuple[int, int]:
    return int(windows["start_ns"].min()), int(windows["end_ns"].max())


def _log_span_ns(trace: pd.DataFrame) -> tuple[int, int]:
    return int(trace["utc_ns"].iloc[0]), int(trace["utc_ns"].iloc[-1])


def _span_text(span_ns: tuple[int, int]) -> str:
    first, last = (pd.Timestamp(time_ns).isoformat(" ", "milliseconds") for time_ns in span_ns)
    return f"{first} to {last} UTC"
