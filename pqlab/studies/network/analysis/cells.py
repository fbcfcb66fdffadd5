"""Ways to pick the network study's cells by their link and their options."""

import pandas as pd

from pqlab.analysis.intervals import Estimate
from pqlab.studies.network.columns import DATA, LINK, LOAD, PLAIN
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.options import QUIC

CELL = [*SUITE, *LINK, *PLAIN, *LOAD]
SWEPT_FACTORS = ("delay_ms", "mtu", "loss_percent")

_OBSTACLES = ("loss_percent", "jitter_ms", "rate_kbit_s", "uplink_kbit_s")


def interval_columns(*metrics: str) -> list[str]:
    """List each metric's column, followed by the columns of its interval's two ends."""
    columns: list[str] = []
    for metric in metrics:
        columns.extend(Estimate().columns(metric))
    return columns


def is_plain(cells: pd.DataFrame) -> pd.Series:
    """Tell for each row whether it is of a plain handshake that no data follows."""
    return has_plain_handshake(cells) & ~has_data(cells)


def has_data(cells: pd.DataFrame) -> pd.Series:
    """Tell for each row whether a request or a reply follows its handshake."""
    return (cells[DATA] > 0).any(axis=1)


def has_plain_handshake(cells: pd.DataFrame) -> pd.Series:
    """Tell for each row whether its handshake uses no option. Data may follow it."""
    plain = pd.Series(PLAIN).drop(DATA)
    return (cells[plain.index] == plain).all(axis=1)


def has_only_delay(cells: pd.DataFrame) -> pd.Series:
    """Tell for each row whether its link has no loss, jitter or rate limit."""
    # A published table lacks the columns that its paper did not vary.
    obstacles = [column for column in _OBSTACLES if column in cells]
    return (cells[obstacles] == 0).all(axis=1)


def largest_sweep(cells: pd.DataFrame, factor: str, *, fewest_levels: int = 2) -> pd.DataFrame:
    """Find the largest group of cells that differ only in one factor and in the suite.

    Of equally large groups, the plainest wins: over TCP, with the least data and the fewest options. Then the one
    with the largest MTU does.

    Args:
        cells: A row for each cell.
        factor: The column that varies.
        fewest_levels: A suite is left out unless it was measured at this many values of the factor.
    """
    sweeps = []
    for _, alike in cells.groupby(_held_columns(factor), observed=True):
        levels = alike.groupby(SUITE)["kem"].transform("size")
        sweeps.append(alike[levels >= fewest_levels])
    if not sweeps:  # There are no cells.
        return cells
    return max(sweeps, key=_preference)


def loss_sweep(cells: pd.DataFrame) -> pd.DataFrame:
    """Find the cells that differ only in loss and suite. One level of loss will do, if it is not zero."""
    alike = cells.groupby(_held_columns("loss_percent"), observed=True)
    highest_loss = alike["loss_percent"].transform("max")
    return largest_sweep(cells[highest_loss > 0], "loss_percent", fewest_levels=1)


def sweep_of(cells: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Find the cells of the sweep of one of `SWEPT_FACTORS`. Only the sweep of loss has lossy cells."""
    if factor == "loss_percent":
        return loss_sweep(cells)
    return largest_sweep(cells[cells["loss_percent"] == 0], factor)


def _preference(sweep: pd.DataFrame) -> tuple[float, ...]:
    """Rank a group of cells for `largest_sweep`. The highest wins, so what should be small is negated."""
    if sweep.empty:
        return (0,)
    cell = sweep.iloc[0]
    option_count = sum(cell[option] != plain for option, plain in PLAIN.items())
    is_tcp = cell["transport"] != QUIC
    data_bytes = cell[DATA].sum()
    return len(sweep), is_tcp, -data_bytes, -option_count, sweep["mtu"].max()


def _held_columns(factor: str) -> list[str]:
    """The columns that stay the same in a sweep of `factor`. The preset's name follows from the others."""
    return [column for column in CELL if column not in (*SUITE, factor, "preset")]
