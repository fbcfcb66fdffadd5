"""What follows by arithmetic from Hoque's tables alone, beyond the claims."""

import pandas as pd

_LOADED_CLIENTS = 4


def serial_server_signs(cells: pd.DataFrame, kem: str, signature: str) -> dict[str, float]:
    """A server that takes one connection at a time gives a latency proportional to its clients."""
    suite = _suite(cells, kem, signature)
    loaded = suite.loc[_LOADED_CLIENTS:]
    per_client_ms = loaded["latency_ms"] / loaded.index
    return {
        "from_clients": loaded.index.min(),
        "to_clients": loaded.index.max(),
        "per_client_low_ms": per_client_ms.min(),
        "per_client_high_ms": per_client_ms.max(),
        "highest_cpu_percent": loaded["server_cpu_percent"].max(),
        "alone_ms": suite.loc[1, "latency_ms"],
    }


def energy_by_arithmetic(cells: pd.DataFrame, kem: str, signature: str) -> dict[str, float]:
    """Looping clients complete C ÷ latency handshakes a second, which fixes the energy of each."""
    busiest = _suite(cells, kem, signature).iloc[-1]
    return {
        "clients": busiest.name,
        "implied_mj": busiest["server_mean_power_mw"] * busiest["latency_ms"] / 1e3 / busiest.name,
        "printed_mj": busiest["energy_mj_per_conn"],
    }


def one_client_power_w(cells: pd.DataFrame) -> tuple[float, float]:
    power_mw = cells.loc[cells["concurrency"] == 1, "server_mean_power_mw"]
    return power_mw.min() / 1e3, power_mw.max() / 1e3


def _suite(cells: pd.DataFrame, kem: str, signature: str) -> pd.DataFrame:
    return (
        cells[(cells["kem"] == kem) & (cells["signature"] == signature)].set_index("concurrency").sort_index()
    )
