"""What follows by arithmetic from Hoque and Aydeger's tables alone, beyond their claims."""

from dataclasses import dataclass

import pandas as pd

from pqlab.tls.analysis.summary import is_of_suite

_FEWEST_CLIENTS_UNDER_LOAD = 4


@dataclass(frozen=True)
class LatencyPerClient:
    """One suite's latency ÷ concurrency under load. It is constant if the server takes its clients in turn."""

    fewest_clients: int
    most_clients: int
    lowest_ms: float
    highest_ms: float
    highest_cpu_percent: float
    """The server's, over the same loads."""
    alone_ms: float
    """The latency with one client."""


@dataclass(frozen=True)
class ImpliedEnergy:
    """One cell's energy per handshake, as its power and latency imply it and as the paper prints it."""

    clients: int
    implied_mj: float
    printed_mj: float


def latency_per_client(cells: pd.DataFrame, suite: tuple[str, str]) -> LatencyPerClient:
    """Divide a suite's latency by its number of clients, from four clients on."""
    by_load = _by_load(cells, suite)
    loaded = by_load.loc[_FEWEST_CLIENTS_UNDER_LOAD:]
    per_client_ms = loaded["latency_ms"] / loaded.index
    return LatencyPerClient(
        fewest_clients=loaded.index.min(),
        most_clients=loaded.index.max(),
        lowest_ms=per_client_ms.min(),
        highest_ms=per_client_ms.max(),
        highest_cpu_percent=loaded["server_cpu_percent"].max(),
        alone_ms=by_load.loc[1, "latency_ms"],
    )


def implied_energy(cells: pd.DataFrame, suite: tuple[str, str]) -> ImpliedEnergy:
    """Work out the energy at a suite's highest load: C looping clients complete C ÷ latency handshakes a second."""
    by_load = _by_load(cells, suite)
    clients = by_load.index.max()
    busiest = by_load.loc[clients]
    implied_mj = busiest["server_mean_power_mw"] * busiest["latency_ms"] / 1e3 / clients
    return ImpliedEnergy(clients, implied_mj, busiest["energy_mj_per_conn"])


def one_client_power_w(cells: pd.DataFrame) -> tuple[float, float]:
    """Find the lowest and the highest mean power of the server with one client."""
    power_mw = cells.loc[cells["concurrency"] == 1, "server_mean_power_mw"]
    return power_mw.min() / 1e3, power_mw.max() / 1e3


def _by_load(cells: pd.DataFrame, suite: tuple[str, str]) -> pd.DataFrame:
    return cells[is_of_suite(cells, suite)].set_index("concurrency").sort_index()
