"""The harnesses that the study can try, and what the manifest records of those that it tried."""

from dataclasses import dataclass

from pqlab.records import Record
from pqlab.tls.harness import Harness

BASELINE = "baseline"

AGENT_HARNESSES = {
    BASELINE: Harness(),
    "process": Harness(client_process="per_handshake"),
    "one_worker": Harness(server_workers="one"),
    "nagle": Harness(nagle=True),
    # With one write a flight, Nagle's algorithm has nothing to hold back.
    "nagle_records": Harness(nagle=True, write_per_record=True),
    "one_worker_nagle_records": Harness(server_workers="one", nagle=True, write_per_record=True),
}
"""These need nothing but the agent, and are tried by default."""

DELAYED_HARNESSES = {
    "round_trip": Harness(),
    "one_worker_round_trip": Harness(server_workers="one"),
}
"""These get a longer round trip. On one machine a lone worker never waits for a client, as it does on a real path."""

TOOL_HARNESSES = {
    stack: Harness(
        client_stack=stack, server_stack=stack, client_process="per_handshake", server_workers="one"
    )
    for stack in ("openssl", "bssl")
}
"""These use another TLS library's command-line tools at both ends."""

HARNESSES = AGENT_HARNESSES | DELAYED_HARNESSES | TOOL_HARNESSES


@dataclass(frozen=True, kw_only=True)
class TriedHarness(Harness):
    """A harness as it was set up on the hosts."""

    added_round_trip_ms: float
    tools: tuple[str, ...]
    """The versions of the programs that stood in for the agent."""


class HarnessEntries(Record):
    """The harness study's own entries in the manifest."""

    shaper: str | None
    """What lengthened the round trips, if any harness asked for that."""
    harnesses: dict[str, TriedHarness]
