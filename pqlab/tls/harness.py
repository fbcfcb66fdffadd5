"""A harness: which programs make the handshakes, and how they are run."""

from dataclasses import dataclass

from pqlab.records import Record
from pqlab.store.manifest import MeasuredManifest

USERS_OWN = "user"
"""Stands for the stack of a server that pqlab did not start."""


@dataclass(frozen=True)
class Harness:
    """The programs at both ends. The defaults are pqlab's own client and server, at their fastest."""

    client_stack: str = "agent"
    """`agent`, `openssl` or `bssl`."""
    server_stack: str = "agent"
    """The same, or `USERS_OWN`."""
    client_process: str = "persistent"
    """`persistent`, or `per_handshake` for a new process each time."""
    server_workers: str | None = "many"
    """`one` or `many`. It is unknown for the user's own server."""
    nagle: bool = False
    """Whether the agent leaves Nagle's algorithm on. The other stacks have a fixed setting."""
    write_per_record: bool = False
    """Whether the agent writes each TLS record by itself, instead of a whole flight at once."""

    def stack_of(self, role: str) -> str:
        """Get the stack of the hosts in a `role`, which is `server` or `client`."""
        return self.server_stack if role == "server" else self.client_stack

    @property
    def spawns_clients(self) -> bool:
        """Whether each handshake is made by a new process."""
        return self.client_process == "per_handshake"


class _HarnessEntry(Record):
    harness: Harness = Harness()


def harness_of(manifest: MeasuredManifest) -> Harness:
    """Read the harness that a run recorded. Older runs recorded none, and all had the default."""
    return manifest.entries(_HarnessEntry).harness
