"""A harness in words: which programs made the handshakes, how they were run, and what their latency covers."""

from dataclasses import asdict

from pqlab.tls.harness import USERS_OWN, Harness

_SERVERS = {
    "agent": "the agent",
    "openssl": "openssl s_server",
    "bssl": "bssl server",
    USERS_OWN: "the user's own",
}
_CLIENT_PROCESSES = {"agent": "the agent", "openssl": "openssl s_client", "bssl": "bssl client"}


def unusual(harness: Harness) -> list[str]:
    """List the ways in which a harness differs from the default, as phrases for a caption."""
    phrases = []
    if harness.spawns_clients:
        program = _CLIENT_PROCESSES[harness.client_stack]
        phrases.append(f"a process of {program} for each handshake (its start counts as latency)")
    if _is_s_time(harness):
        phrases.append("openssl s_time as the client (a whole loop counts as latency)")
    if harness.server_stack not in ("agent", USERS_OWN):
        phrases.append(f"{_SERVERS[harness.server_stack]} as the server")
    if harness.server_workers == "one":
        phrases.append("one server worker")
    if harness.nagle or "bssl" in (harness.server_stack, harness.client_stack):
        phrases.append(f"Nagle's algorithm {_nagle_state(harness)}")
    if harness.write_per_record:
        where = "" if harness.client_stack == harness.server_stack else " at the agent's end"
        phrases.append(f"a write for each TLS record{where}")
    return phrases


def label(harness: Harness) -> str:
    """Make the value of a table's `harness` column: each setting that is not the default, or else `default`."""
    defaults = asdict(Harness())
    changed = []
    for setting, value in asdict(harness).items():
        if value is not None and value != defaults[setting]:
            changed.append(f"{setting}={str(value).lower()}")
    return " ".join(changed) or "default"


def in_full(harness: Harness, is_quic: bool = False) -> str:
    """Describe a harness completely, for a run's set-up."""
    clauses = [_describe_clients(harness), _describe_server(harness)]
    if not is_quic:
        clauses.append(f"Nagle's algorithm is {_nagle_state(harness)}")
    if harness.write_per_record:
        clauses.append("the agent writes each TLS record by itself")
    return "; ".join(clauses)


def latency_covers(harness: Harness, is_quic: bool) -> str:
    """Say where a latency starts and ends, in words that follow "Latency runs"."""
    if harness.spawns_clients:
        return "from the start of the client's process until it has verified the server"
    if _is_s_time(harness):
        return "from the end of one of the client's handshakes to the end of the next"
    if is_quic:
        return "from just before the client begins its first QUIC packet until it has verified the server"
    return "from just before the TCP connect until the client has verified the server"


def checks_the_name(harness: Harness) -> bool:
    """Whether the client checks the name in the server's certificate, besides its chain."""
    return harness.client_stack != "bssl" and not _is_s_time(harness)


def _is_s_time(harness: Harness) -> bool:
    return harness.client_stack == "openssl" and not harness.spawns_clients


def _describe_clients(harness: Harness) -> str:
    if harness.spawns_clients:
        return f"each handshake is a new process of {_CLIENT_PROCESSES[harness.client_stack]}"
    if _is_s_time(harness):
        return "each client is one process of openssl s_time"
    return "the clients are threads of the agent"


def _describe_server(harness: Harness) -> str:
    server = f"the server is {_SERVERS[harness.server_stack]}"
    if harness.server_workers == "one":
        return f"{server}, and takes one connection at a time"
    if harness.server_workers == "many":
        return f"{server}, and answers connections in parallel"
    return server


def _nagle_state(harness: Harness) -> str:
    states = {"agent": "on" if harness.nagle else "off", "openssl": "off", "bssl": "on", USERS_OWN: "unknown"}
    at_client = states[harness.client_stack]
    at_server = states[harness.server_stack]
    if at_client == at_server:
        return at_client
    return f"{at_client} at the client and {at_server} at the server"
