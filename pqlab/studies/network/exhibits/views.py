"""The cells that each of the network study's exhibits shows."""

import pandas as pd

from pqlab.studies.network.analysis.cells import CELL, is_plain, sweep_of
from pqlab.studies.network.columns import DATA, HANDSHAKE_OPTIONS
from pqlab.studies.network.run import NetworkRun
from pqlab.tls.analysis.summary import SUITE


def cells_of(run: NetworkRun) -> pd.DataFrame:
    """Get the summary with the smallest suite first. `size` is the bytes of the suite's plain handshake."""
    cells = run.table("summary")
    plain_bytes = cells["handshake_bytes"].where(is_plain(cells))
    size = plain_bytes.groupby([cells["kem"], cells["signature"]]).transform("median")
    return cells.assign(size=size).sort_values(["size", *CELL], ignore_index=True)


def by_delay(run: NetworkRun) -> pd.DataFrame:
    """Get the lossless cells that differ only in delay and suite."""
    return _sweep(run, "delay_ms")


def by_mtu(run: NetworkRun) -> pd.DataFrame:
    """Get the lossless cells that differ only in MTU and suite."""
    return _sweep(run, "mtu")


def by_loss(run: NetworkRun) -> pd.DataFrame:
    """Get the cells that differ only in loss and suite."""
    return _sweep(run, "loss_percent")


def _sweep(run: NetworkRun, factor: str) -> pd.DataFrame:
    """Get a sweep's cells, with the suite first that is the smallest with the sweep's own options."""
    cells = sweep_of(cells_of(run), factor)
    if is_plain(cells).all():
        return cells
    size = cells.groupby(SUITE)["handshake_bytes"].transform("median")
    return cells.assign(size=size).sort_values(["size", *CELL])


def shares(run: NetworkRun) -> pd.DataFrame:
    """Get the post-quantum share of each cell of `by_delay`, with the mean round trip achieved at its delay."""
    all_shares = run.table("post_quantum_share")
    if all_shares.empty:
        return all_shares
    swept = by_delay(run)
    mean_rtt_ms = swept.groupby("delay_ms")["achieved_rtt_ms"].transform("mean")
    return swept[CELL].assign(achieved_rtt_ms=mean_rtt_ms).merge(all_shares, on=CELL)


def round_trips(run: NetworkRun) -> pd.DataFrame:
    """Get each handshake's round trips once, at its longest delay, and there with the least data."""
    counts = run.table("round_trips")
    counts = counts.sort_values(["delay_ms", *DATA, "attempts"], ascending=[True, False, False, True])
    longest = counts.drop_duplicates([*SUITE, *HANDSHAKE_OPTIONS, "mtu"], keep="last")
    size = longest["client_flight_bytes"] + longest["server_flight_bytes"]
    return longest.assign(size=size).sort_values(["predicted_round_trips", "size"])


def cells_behind(run: NetworkRun, derived: pd.DataFrame) -> pd.DataFrame:
    """Get the summary's row for each row of a derived table."""
    return cells_of(run).merge(derived[CELL])
