"""Where a handshake's latency went, from the times that both ends measured on their own clocks."""

import pandas as pd

PARTS = (
    "startup_ms",
    "connect_ms",
    "key_exchange_ms",
    "sign_ms",
    "verify_ms",
    "round_trips_ms",
    "server_wait_ms",
    "client_wait_ms",
    "rest_ms",
)
_PHASES = ("connection_id", "outcome", "key_exchange_ms", "sign_ms", "stalled_ms")
ATTEMPT_COLUMNS = (*_PHASES, "latency_ms", "connect_ms", "verify_ms", "startup_ms", "awaited_ms")
CONNECTION_COLUMNS = (*_PHASES, "answer_ms")


def split_latencies(attempts: pd.DataFrame, connections: pd.DataFrame) -> pd.DataFrame:
    """A row for each completed handshake. A part that an end could not tell is missing, and stays in the rest."""
    client = attempts[(attempts["outcome"] == "ok") & attempts["latency_ms"].notna()]
    known = connections[connections["outcome"] == "ok"].dropna(subset="connection_id")
    server = known.set_index("connection_id").reindex(client["connection_id"]).set_axis(client.index)
    parts = pd.DataFrame(
        {
            "startup_ms": client["startup_ms"],
            "connect_ms": client["connect_ms"],
            "key_exchange_ms": client["key_exchange_ms"] + server["key_exchange_ms"],
            "sign_ms": client["sign_ms"] + server["sign_ms"],
            "verify_ms": client["verify_ms"],
            # As in NTP: the client's wait, less the part of it that passed at the server.
            "round_trips_ms": client["awaited_ms"] - server["answer_ms"],
            "server_wait_ms": server["stalled_ms"],
            "client_wait_ms": client["stalled_ms"],
        },
        dtype=float,
    )
    return parts.assign(rest_ms=client["latency_ms"] - parts.sum(axis=1), latency_ms=client["latency_ms"])


def mean_parts(attempts: pd.DataFrame, connections: pd.DataFrame) -> dict[str, float]:
    """Means add up, which medians would not. So all are taken over the same handshakes: those that have every
    part that any has."""
    parts = split_latencies(attempts, connections)
    whole = parts.dropna(subset=parts.columns[parts.notna().any()])
    return {"handshakes": len(whole), **{str(name): mean for name, mean in whole.mean().items()}}
