"""What the clients do in one trial."""

from dataclasses import dataclass, field

from pqlab.algorithms import Implementation
from pqlab.tls.rig import Rig


@dataclass(frozen=True)
class Arrivals:
    """Open-loop load: attempts start at this rate, whether or not earlier ones have ended."""

    rate_per_s: float
    poisson: bool
    """Whether the gaps between attempts are exponential. Otherwise they are equal."""
    seed: int


@dataclass(frozen=True)
class Load:
    """A suite, and how many handshakes the clients make with it."""

    kem: str
    signature: str
    concurrency: int
    """The number of clients, over all client hosts."""
    attempts: int
    """The fewest that each client makes."""
    timeout_s: float
    min_duration_s: float = 0
    """The clients go on past `attempts` until the trial has lasted this long."""
    warmup_attempts: int = 1
    """Made by each client before the timed window, and not stored."""
    warmup_s: float = 0
    """The warm-up goes on past `warmup_attempts` until it has lasted this long."""
    telemetry: bool = True
    """Whether the hosts' sensors are sampled."""
    mtu: int | None = None
    """The largest IP packet of a handshake, in bytes. By default it is the path's."""
    ramp_s: float = 0
    """The clients' first attempts are spread evenly over this time."""
    congestion_control: str | None = None
    """Of the agent's sockets. By default it is each host's own."""
    arrivals: Arrivals | None = None
    """With these, `concurrency` is the most attempts under way at once, and `attempts` counts them all."""
    times_forwarding: bool = False
    """On a 5G path, also measure how long the packets spend in each of its programs."""
    key_log: bool = False
    """Whether the clients keep the secrets of their connections."""
    implementation: Implementation = "best"
    """Which code the agents at both ends run."""
    rig: Rig = field(default_factory=Rig)


def share_out(clients: int, hosts: int) -> list[int]:
    """Divide a count among `hosts` as evenly as possible. The first hosts take the remainder."""
    shares = [clients // hosts for _ in range(hosts)]
    for index in range(clients % hosts):
        shares[index] += 1
    return shares
