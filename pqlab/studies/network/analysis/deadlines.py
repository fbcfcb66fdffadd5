"""Success against the deadline: the share of attempts that were done in time, as a curve."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis.estimates import share_of
from pqlab.studies.network.analysis.cells import CELL, interval_columns, loss_sweep
from pqlab.studies.network.analysis.slow_start import least_round_trips
from pqlab.tls.analysis.summary import SUITE

MEAN_ON_TIME = "on_time_over_deadlines_percent"
"""The column of a trial's share on time, averaged over the deadlines."""

NOTABLE_GAP_POINTS = 5
"""Two shares on time differ notably if they are this many percentage points apart."""

TimesByTrial = Mapping[int, NDArray[np.float64]]

_AT_DEADLINE = "on_time_percent_at_"
# Round numbers that are about evenly spaced on a logarithmic axis, from 10 ms to 750 s.
_LADDER_MS = np.outer([10, 100, 1_000, 10_000, 100_000], [1, 1.5, 2, 3, 5, 7.5]).ravel()
_CURVE_COLUMNS = [
    *CELL,
    "deadline_ms",
    "trials",
    "attempted",
    "on_time",
    *interval_columns("on_time_percent"),
]


def deadlines_ms(cell: Mapping[str, Any]) -> list[float]:
    """List the curve's deadlines: from the least time that a handshake can take, up to the timeout.

    They depend on the link and the transport alone, so no result can choose them.
    """
    shortest_ms = least_round_trips(cell["transport"], has_retry=cell["hello_retry"]) * 2 * cell["delay_ms"]
    timeout_ms = 1e3 * cell["timeout_s"]
    return [*(float(step) for step in _LADDER_MS if shortest_ms < step < timeout_ms), timeout_ms]


def deadline_curve(trials: pd.DataFrame, times_ms: TimesByTrial) -> pd.DataFrame:
    """Estimate the share on time for each cell of the sweep of loss, with a row for each deadline.

    Args:
        trials: A row for each trial.
        times_ms: By trial, the time of each attempt. A failure's is infinite, so it misses every deadline.
    """
    rows = []
    for cell, of_cell in _swept_trials(trials).groupby(CELL, observed=True):
        labels: dict[str, Any] = dict(zip(CELL, cell, strict=True))
        for deadline_ms in deadlines_ms(labels):
            counts = of_cell.assign(on_time=_count_on_time(of_cell, times_ms, deadline_ms))
            percent = share_of(counts, "on_time", "attempted").map(lambda share: 100 * share)
            row = {
                "deadline_ms": deadline_ms,
                "trials": len(counts),
                "attempted": int(counts["attempted"].sum()),
                "on_time": int(counts["on_time"].sum()),
            }
            rows.append(labels | row | percent.columns("on_time_percent"))
    return pd.DataFrame(rows, columns=_CURVE_COLUMNS)


def with_shares_on_time(trials: pd.DataFrame, times_ms: TimesByTrial) -> pd.DataFrame:
    """Add a column for the share on time (%) at each deadline, and `MEAN_ON_TIME`, to the sweep of loss.

    Args:
        trials: A row for each trial. Those outside the sweep get no values.
        times_ms: As for `deadline_curve`.
    """
    swept = _swept_trials(trials)
    shares = pd.DataFrame(index=swept.index)
    if not swept.empty:
        for deadline_ms in deadlines_ms(swept.iloc[0].to_dict()):
            on_time = _count_on_time(swept, times_ms, deadline_ms)
            shares[f"{_AT_DEADLINE}{deadline_ms}"] = 100 * on_time / swept["attempted"]
    shares[MEAN_ON_TIME] = shares.mean(axis="columns")
    return trials.join(shares)


def size_gaps(rows: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Subtract the largest suite's share on time (%) from the smallest's, and average over the levels of loss.

    Args:
        rows: Trials from `with_shares_on_time`, or the means of their cells.
        columns: The shares to compare. The result has a gap for each, which is NaN if there is none to find.
    """
    return size_gaps_by_loss(rows, columns).mean()


def size_gaps_by_loss(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Find the gaps that `size_gaps` averages, with a row for each level of loss that tells the two suites apart."""
    swept = rows.loc[rows[MEAN_ON_TIME].notna(), [*SUITE, "loss_percent", "handshake_bytes", *columns]]
    sizes = sizes_by_suite(swept)
    if len(sizes) < 2:
        return pd.DataFrame(columns=columns, dtype=float)
    smallest = _by_loss(swept, sizes.idxmin(), columns)
    largest = _by_loss(swept, sizes.idxmax(), columns)
    # A loss at which nothing gets through cannot tell suites apart.
    lets_some_through = (smallest + largest).sum(axis="columns") > 0
    return (smallest - largest)[lets_some_through]


def sizes_by_suite(rows: pd.DataFrame) -> pd.Series:
    """Find the mean bytes of each suite's handshake. A suite that never completed one is left out."""
    return rows.groupby(SUITE, observed=True)["handshake_bytes"].mean().dropna()


def gaps_by_deadline(trials: pd.DataFrame) -> pd.Series:
    """Find `size_gaps` at each deadline (ms), from the trials of `with_shares_on_time`."""
    columns = [column for column in trials if column.startswith(_AT_DEADLINE)]
    gaps = size_gaps(trials, columns).dropna()
    return gaps.rename(lambda column: float(column.removeprefix(_AT_DEADLINE)))


def _swept_trials(trials: pd.DataFrame) -> pd.DataFrame:
    swept_cells = loss_sweep(trials[CELL].drop_duplicates())
    is_swept = pd.MultiIndex.from_frame(trials[CELL]).isin(pd.MultiIndex.from_frame(swept_cells))
    return trials[is_swept]


def _count_on_time(trials: pd.DataFrame, times_ms: TimesByTrial, deadline_ms: float) -> NDArray[np.int64]:
    return np.array([(times_ms[number] <= deadline_ms).sum() for number in trials["trial"]])


def _by_loss(swept: pd.DataFrame, suite: tuple[str, str], columns: list[str]) -> pd.DataFrame:
    kem, signature = suite
    is_wanted = (swept["kem"] == kem) & (swept["signature"] == signature) & (swept["loss_percent"] > 0)
    return swept[is_wanted].groupby("loss_percent")[columns].mean()
