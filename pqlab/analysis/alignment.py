"""Finding the offset of a meter's clock, by cross-correlating its log with a host's busy and idle windows.

The log is slid along the run. At each shift, the score is how far the readings in busy windows stand above those in
idle ones. A first search uses the readings' ranks, so that a spike, or other work before the run, cannot outweigh the
pattern. A second uses the power itself, which is more precise, clipped to the range that the first found in the run.

Both are put on a grid of equal steps. A lag is the step of the log at which the run's first window begins.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.power import FEWEST_READINGS

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_STEPS_PER_IDLE_WINDOW = 100
_FEWEST_STEPS_PER_IDLE_WINDOW = 5
_MOST_STEPS = 1_000_000
# A single rise in power would fit the end of any idle window, so a log has to cover most of two.
_IDLE_WINDOWS_NEEDED = 2
_COVERED_SHARE = 0.8
# These two thresholds are high because up to a million shifts are tried.
_PATTERN_STANDARD_ERRORS = 6
_WORSE_FIT_STANDARD_ERRORS = 4
# A real load takes a moment to rise and to fall, so even a log without noise has no single best shift.
_EQUAL_FIT_SHARE = 0.01
_SHARE_OF_A_WINDOW_AT_THE_ENDS = 0.25
_MOST_AUTOCORRELATION = 0.98
_CLIPPED_SHARE = 0.25
_BETWEEN_WINDOWS = -1


@dataclass(frozen=True)
class Fit:
    """A range of shifts that fit equally well. A shift is added to the log's times."""

    earliest_s: float
    latest_s: float

    @property
    def shift_s(self) -> float:
        return (self.earliest_s + self.latest_s) / 2

    @property
    def margin_s(self) -> float:
        return (self.latest_s - self.earliest_s) / 2


@dataclass(frozen=True)
class Alignment:
    """Where a log fits a run, or the reason why that is not known."""

    fits: tuple[Fit, ...] = ()
    """The best first. A pattern that repeats may give several."""
    unknown_because: str = ""

    @property
    def agreeing_fit(self) -> Fit | None:
        """The fit that needs no shift, if there is one."""
        return next((fit for fit in self.fits if fit.earliest_s <= 0 <= fit.latest_s), None)

    @property
    def disagrees(self) -> bool:
        return bool(self.fits) and self.agreeing_fit is None


@dataclass(frozen=True)
class _Pattern:
    """A host's windows on a regular grid of time."""

    window: Integers
    """The number of each step's window, from 0, or else `_BETWEEN_WINDOWS`."""
    is_busy: NDArray[np.bool_]
    is_idle: NDArray[np.bool_]
    idle_window_steps: float
    """The length of a typical idle window."""


@dataclass(frozen=True)
class _Log:
    """A meter's readings on a regular grid of time."""

    level: Floats
    """Each step's mean power, or its rank. It is NaN for a step without a reading."""

    @property
    def has_reading(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.level)

    def ranked(self) -> "_Log":
        return _Log(pd.Series(self.level).rank(pct=True).to_numpy())

    def clipped_to(self, readings: pd.DataFrame) -> "_Log":
        """Clip the levels between the lower quartile of the idle `readings` and the upper one of the busy."""
        lowest = readings.loc[readings["idle"], "level"].quantile(_CLIPPED_SHARE)
        highest = readings.loc[~readings["idle"], "level"].quantile(1 - _CLIPPED_SHARE)
        return _Log(np.clip(self.level, lowest, highest))


def reading_interval_s(trace: pd.DataFrame) -> float:
    """Find the median time between a log's readings. It is NaN for a single reading."""
    if len(trace) < 2:
        return math.nan
    return float(np.median(np.diff(trace["utc_ns"]), overwrite_input=True)) / 1e9


def find_alignment(trace: pd.DataFrame, windows: pd.DataFrame) -> Alignment:
    """Find the shifts at which a log fits a host's windows.

    Args:
        trace: The log, as sorted `utc_ns` and `power_mw`.
        windows: The host's windows, as `start_ns` and `end_ns` in UTC, and whether each is `idle`.
    """
    idle_windows = windows[windows["idle"]]
    if len(idle_windows) in (0, len(windows)):
        return Alignment(unknown_because="the run does not have both busy and idle windows")
    too_few = Alignment(unknown_because="the log has too few readings to span two idle windows")
    if len(trace) < 2 * FEWEST_READINGS:
        return too_few

    idle_length_ns = int((idle_windows["end_ns"] - idle_windows["start_ns"]).median())
    log_start_ns = int(trace["utc_ns"].iloc[0])
    log_end_ns = int(trace["utc_ns"].iloc[-1])
    run_start_ns = int(windows["start_ns"].min())
    run_end_ns = int(windows["end_ns"].max())
    total_length_ns = (log_end_ns - log_start_ns) + (run_end_ns - run_start_ns)
    step_ns = max(idle_length_ns // _STEPS_PER_IDLE_WINDOW, total_length_ns // _MOST_STEPS, 1)
    if step_ns * _FEWEST_STEPS_PER_IDLE_WINDOW > idle_length_ns:
        return Alignment(unknown_because="the idle windows are too short to find in so long a log or run")

    resolution_ns = max(step_ns, 1e9 * reading_interval_s(trace))
    idle_needed_ns = min(_IDLE_WINDOWS_NEEDED, len(idle_windows)) * _COVERED_SHARE * idle_length_ns
    fewest_steps = max(FEWEST_READINGS, idle_needed_ns / resolution_ns)
    log = _log_on_grid(trace, step_ns)
    pattern = _pattern_on_grid(windows, step_ns)
    ranks = log.ranked()
    rank_scores = _scores(ranks, pattern, fewest_steps)
    stated_lag = round((run_start_ns - log_start_ns) / step_ns)
    lies_within_the_run = run_start_ns <= log_start_ns and log_end_ns <= run_end_ns
    # A short log inside the run may cover too few idle windows to get a score at its stated time. That time may
    # still be right, so a score elsewhere is no evidence against it.
    lacks_score_at_stated_time = lies_within_the_run and stated_lag not in rank_scores.index
    if rank_scores.empty or lacks_score_at_stated_time:
        return too_few

    rough_lag = int(rank_scores.idxmax())
    if not _shows_pattern(rank_scores[rough_lag], _readings_in_windows(ranks, pattern, rough_lag)):
        return Alignment(unknown_because="the log does not clearly fall in the run's idle windows")

    fits = []
    for first_lag, last_lag in _best_lag_ranges(log, pattern, rough_lag, fewest_steps):
        # A larger lag means that the log is later, and so needs a smaller shift.
        earliest_ns = run_start_ns - log_start_ns - last_lag * step_ns - resolution_ns
        latest_ns = run_start_ns - log_start_ns - first_lag * step_ns + resolution_ns
        fits.append(Fit(earliest_ns / 1e9, latest_ns / 1e9))
    return Alignment(tuple(fits))


def _best_lag_ranges(
    log: _Log, pattern: _Pattern, rough_lag: int, fewest_steps: float
) -> list[tuple[int, int]]:
    """Search again, by power instead of rank. Give each range of lags that fits as well as the best lag."""
    clipped = log.clipped_to(_readings_in_windows(log, pattern, rough_lag))
    scores = _scores(clipped, pattern, fewest_steps)
    best_lag = int(scores.idxmax())
    readings = _readings_in_windows(clipped, pattern, best_lag)
    errors_by_distance = _errors_by_distance(pattern, readings)
    tolerances = _tolerances(scores, errors_by_distance)

    # A log of a part of the run may fit another part better, only because more of a window lies at its ends.
    is_other_part = np.abs(scores.index - best_lag) > pattern.idle_window_steps
    idle_window_count = readings.loc[readings["idle"], "window"].nunique()
    tolerances[is_other_part] += _SHARE_OF_A_WINDOW_AT_THE_ENDS / idle_window_count * scores.max()
    good_scores = scores[scores >= scores.max() - tolerances]

    ranges = []
    for first_lag, last_lag in _ranges(good_scores, widest_gap=pattern.idle_window_steps / 2):
        # That allowance decides only which places fit. Each place's range is judged by its own best score.
        nearby = scores.loc[first_lag:last_lag]
        lags = nearby.index[nearby >= nearby.max() - _tolerances(nearby, errors_by_distance)]
        ranges.append((int(lags.min()), int(lags.max())))
    return ranges


def _log_on_grid(trace: pd.DataFrame, step_ns: int) -> _Log:
    times_ns = trace["utc_ns"].to_numpy()
    steps = (times_ns - times_ns[0]) // step_ns
    sums_mw = pd.Series(np.bincount(steps, weights=trace["power_mw"]))
    mean_mw = sums_mw / np.bincount(steps)
    # Without rounding, floating-point error would give equal readings different ranks.
    return _Log(mean_mw.round(6).to_numpy())


def _pattern_on_grid(windows: pd.DataFrame, step_ns: int) -> _Pattern:
    run_start_ns = windows["start_ns"].min()
    first_steps = ((windows["start_ns"] - run_start_ns) / step_ns).round().astype(int)
    end_steps = ((windows["end_ns"] - run_start_ns) / step_ns).round().astype(int)
    window = np.full(end_steps.max(), _BETWEEN_WINDOWS)
    for number, (first, end) in enumerate(zip(first_steps, end_steps, strict=True)):
        window[first:end] = number
    is_idle = np.isin(window, np.flatnonzero(windows["idle"]))
    is_busy = (window != _BETWEEN_WINDOWS) & ~is_idle
    idle_window_steps = (end_steps - first_steps)[windows["idle"]].median()
    return _Pattern(window, is_busy, is_idle, idle_window_steps)


def _correlate(sliding: NDArray[np.generic], fixed: NDArray[np.generic]) -> pd.Series:
    """Sum `sliding[step + lag] * fixed[step]` over the steps, for each lag at which the two overlap."""
    from scipy import signal  # Here, since it would slow the start of every command.

    sums = signal.correlate(np.nan_to_num(sliding.astype(float)), fixed.astype(float), method="fft")
    return pd.Series(sums, pd.RangeIndex(1 - len(fixed), len(sliding)))


def _scores(log: _Log, pattern: _Pattern, fewest_steps: float) -> pd.Series:
    """Score each lag at which the log covers enough busy and idle time.

    The score is the busy windows' mean level less the idle ones', scaled so that its noise is that of one reading.
    """
    busy_count = _correlate(log.has_reading, pattern.is_busy).round()
    idle_count = _correlate(log.has_reading, pattern.is_idle).round()
    covers_enough = (busy_count >= fewest_steps) & (idle_count >= fewest_steps)
    busy_count = busy_count[covers_enough]
    idle_count = idle_count[covers_enough]
    busy_mean = _correlate(log.level, pattern.is_busy)[covers_enough] / busy_count
    idle_mean = _correlate(log.level, pattern.is_idle)[covers_enough] / idle_count
    scores: pd.Series = (busy_mean - idle_mean) / (1 / busy_count + 1 / idle_count) ** 0.5
    return scores


def _readings_in_windows(log: _Log, pattern: _Pattern, lag: int) -> pd.DataFrame:
    """List the steps that have a reading and lie in a window at this lag, as `level`, `window` and `idle`."""
    run_steps = np.flatnonzero(log.has_reading) - lag
    run_steps = run_steps[(run_steps >= 0) & (run_steps < len(pattern.window))]
    run_steps = run_steps[pattern.window[run_steps] != _BETWEEN_WINDOWS]
    return pd.DataFrame(
        {
            "level": log.level[run_steps + lag],
            "window": pattern.window[run_steps],
            "idle": pattern.is_idle[run_steps],
        }
    )


def _noise(readings: pd.DataFrame) -> float:
    """Estimate the standard error of a score, from the readings' scatter within their windows."""
    residuals = readings["level"] - readings.groupby("window")["level"].transform("mean")
    by_kind = residuals.groupby(readings["idle"])
    # The kind of window with fewer readings weighs more in a score, and so in its noise.
    variance = np.average(by_kind.var(), weights=1 / by_kind.size())
    if np.isclose(variance, 0):
        return 0
    # A meter that smooths gives fewer independent readings than it prints.
    autocorrelation = np.clip(residuals.autocorr(), 0, _MOST_AUTOCORRELATION)
    return math.sqrt(variance * (1 + autocorrelation) / (1 - autocorrelation))


def _shows_pattern(score: float, readings: pd.DataFrame) -> bool:
    """Whether neither the readings' noise nor a slow drift in power could have given this score."""
    if score <= _PATTERN_STANDARD_ERRORS * _noise(readings):
        return False
    # Welch's t, with each window's mean as one observation.
    window_means = readings.groupby(["idle", "window"])["level"].mean()
    by_kind = window_means.groupby("idle")
    busy_mean, idle_mean = by_kind.mean()
    standard_error = math.sqrt((by_kind.sem() ** 2).sum())
    return bool(busy_mean - idle_mean > _PATTERN_STANDARD_ERRORS * standard_error)


def _errors_by_distance(pattern: _Pattern, readings: pd.DataFrame) -> pd.Series:
    """Estimate the standard error of the difference between two scores, by the distance between their lags."""
    weights = pattern.is_busy / pattern.is_busy.sum() - pattern.is_idle / pattern.is_idle.sum()
    overlap = _correlate(weights, weights)
    # Two lags that are close share most of their readings, and so most of their noise.
    unshared = (1 - overlap / overlap[0]).clip(lower=0)
    errors: pd.Series = _noise(readings) * (2 * unshared) ** 0.5
    return errors


def _tolerances(scores: pd.Series, errors_by_distance: pd.Series) -> pd.Series:
    """Find how far each score may lie below the best of them by chance."""
    # Lags that are farther apart than the run is long share nothing, like the farthest that are listed.
    farthest = errors_by_distance.index.max()
    distances = np.minimum(np.abs(scores.index - int(scores.idxmax())), farthest)
    errors = pd.Series(errors_by_distance.loc[distances].to_numpy(), scores.index)
    tolerances: pd.Series = _WORSE_FIT_STANDARD_ERRORS * errors + _EQUAL_FIT_SHARE * scores.max()
    return tolerances


def _ranges(scores: pd.Series, widest_gap: float) -> list[tuple[int, int]]:
    """Group the lags that lie close together, and give each group's first and last, the best group first."""
    lags = pd.DataFrame({"lag": scores.index, "score": scores.to_numpy()})
    group = (lags["lag"].diff() > widest_gap).cumsum()
    groups = lags.groupby(group).agg(first=("lag", "min"), last=("lag", "max"), score=("score", "max"))
    best_first = groups.sort_values("score", ascending=False)
    return list(zip(best_first["first"], best_first["last"], strict=True))
