"""The cells that each of the network study's exhibits shows."""

import pandas as pd

from pqlab.results import catalogue
from pqlab.results.mixed_run import best_of
from pqlab.studies.network.analysis.cells import CELL, is_plain, sweep_of
from pqlab.studies.network.columns import DATA, HANDSHAKE_OPTIONS, INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.connection_runs import find_run_with_replies
from pqlab.studies.network.run import NetworkRun
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.options import QUIC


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
    return _each_handshake_once(run.table("round_trips"))


def with_usual_window(run: NetworkRun) -> pd.DataFrame:
    """Get those of `round_trips` in which only size should add one, with the smallest server reply first.

    They have one TCP client, the usual initial window, no retry, and the largest MTU that any such cell has.
    """
    counts = run.table("round_trips").dropna(subset="round_trips")
    is_usual = (
        (counts["transport"] != QUIC)
        & (counts["concurrency"] == 1)
        & (counts["initial_window_packets"] == INITIAL_WINDOW_SEGMENTS)
        & ~counts["hello_retry"].astype(bool)
    )
    usual = counts[is_usual]
    handshakes = _each_handshake_once(usual[usual["mtu"] == usual["mtu"].max()])
    return handshakes.sort_values("server_flight_bytes", kind="stable")


def split_at_window(handshakes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Divide rows of `with_usual_window` into those whose server reply fits the window, and the others.

    A handshake whose client outgrows the window too is in neither.
    """
    of_small_clients = handshakes[handshakes["client_flight_segments"] <= INITIAL_WINDOW_SEGMENTS]
    fits = of_small_clients["server_flight_segments"] <= INITIAL_WINDOW_SEGMENTS
    return of_small_clients[fits], of_small_clients[~fits]


def _each_handshake_once(counts: pd.DataFrame) -> pd.DataFrame:
    counts = counts.sort_values(["delay_ms", *DATA, "attempts"], ascending=[True, False, False, True])
    longest = counts.drop_duplicates([*SUITE, *HANDSHAKE_OPTIONS, "mtu"], keep="last")
    size = longest["client_flight_bytes"] + longest["server_flight_bytes"]
    return longest.assign(size=size).sort_values(["predicted_round_trips", "size"])


def cells_behind(run: NetworkRun, derived: pd.DataFrame) -> pd.DataFrame:
    """Get the summary's row for each row of a derived table."""
    return cells_of(run).merge(derived[CELL])


def run_with_replies(run: NetworkRun) -> NetworkRun:
    """Open the run beside this one from which the paper takes its replies. If there is none, give this one."""
    folder = find_run_with_replies(run.folder)
    if folder is None or folder == run.folder:
        return run
    beside = best_of(catalogue.load_run(folder))
    assert isinstance(beside, NetworkRun)
    return beside
