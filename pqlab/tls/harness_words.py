"""A harness in words: which programs shook hands, how they were run, and what their latency covers."""

from collections.abc import Mapping
from typing import Any

Harness = Mapping[str, Any]

DEFAULT: Harness = {
    "client_stack": "agent",
    "server_stack": "agent",
    "client_process": "persistent",
    "server_workers": "many",
    "nagle": False,
    "write_per_record": False,
}
_SERVERS = {
    "agent": "the agent",
    "openssl": "openssl s_server",
    "bssl": "bssl server",
    "user": "the user's own",
}
_PROCESSES = {"agent": "the agent", "openssl": "openssl s_client", "bssl": "bssl client"}


def harness_of(manifest: Mapping[str, Any]) -> Harness:
    """Older runs record none, and all had the default."""
    return {**DEFAULT, **manifest.get("harness", {})}


def unusual(harness: Harness) -> list[str]:
    """How it differs from the default, for captions."""
    server, client = harness["server_stack"], harness["client_stack"]
    phrases = {
        f"a process of {_PROCESSES[client]} for each handshake (its start counts as latency)": _spawns(
            harness
        ),
        "openssl s_time as the client (a whole loop counts as latency)": _is_s_time(harness),
        f"{_SERVERS[server]} as the server": server not in ("agent", "user"),
        "one server worker": harness["server_workers"] == "one",
        f"Nagle's algorithm {_nagle(harness)}": harness["nagle"] or "bssl" in (server, client),
        f"a write for each TLS record{_by_agent(harness)}": harness["write_per_record"],
    }
    return [phrase for phrase, applies in phrases.items() if applies]


def label(harness: Harness) -> str:
    """For a column, so that a table still says it once it is a bare file."""
    changed = [
        f"{key}={str(value).lower()}" for key, value in harness.items() if value not in (DEFAULT[key], None)
    ]
    return " ".join(changed) or "default"


def in_full(harness: Harness) -> str:
    clients = "the clients are threads of the agent"
    if _spawns(harness):
        clients = f"each handshake is a new process of {_PROCESSES[harness['client_stack']]}"
    elif _is_s_time(harness):
        clients = "each client is one process of openssl s_time"
    workers = {"one": ", and takes one connection at a time", "many": ", and answers connections in parallel"}
    server = f"the server is {_SERVERS[harness['server_stack']]}{workers.get(harness['server_workers'], '')}"
    writes = "; the agent writes each TLS record by itself" * harness["write_per_record"]
    return f"{clients}; {server}; Nagle's algorithm is {_nagle(harness)}{writes}"


def latency_covers(harness: Harness) -> str:
    """What follows "Latency runs"."""
    if _spawns(harness):
        return "from the start of the client's process until it has verified the server"
    if _is_s_time(harness):
        return "from the end of one of the client's handshakes to the end of the next"
    return "from just before the TCP connect until the client has verified the server"


def checks_the_name(harness: Harness) -> bool:
    return harness["client_stack"] != "bssl" and not _is_s_time(harness)


def _spawns(harness: Harness) -> bool:
    return bool(harness["client_process"] == "per_handshake")


def _is_s_time(harness: Harness) -> bool:
    return harness["client_stack"] == "openssl" and not _spawns(harness)


def _by_agent(harness: Harness) -> str:
    return "" if harness["client_stack"] == harness["server_stack"] else " at the agent's end"


def _nagle(harness: Harness) -> str:
    states = {"agent": "on" if harness["nagle"] else "off", "openssl": "off", "bssl": "on", "user": "unknown"}
    client, server = states[harness["client_stack"]], states[harness["server_stack"]]
    return client if client == server else f"{client} at the client and {server} at the server"
