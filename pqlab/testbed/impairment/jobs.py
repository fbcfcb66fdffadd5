"""The relay's job, and what the relay and `netem.sh` report when they stop."""

from pqlab.records import Record
from pqlab.testbed.messages import Event, JobPart, JobSpec


class Impairment(JobPart):
    """What the relay does to each packet."""

    delay_ms: float
    jitter_ms: float
    rate_kbit_s: float
    """0 is no limit."""
    good_to_bad: float
    """The chance, at each packet, that a run of losses begins."""
    bad_to_good: float
    """The chance, at each packet, that a run of losses ends."""


class RelayJob(JobSpec):
    """Delay and drop the packets that a host sends to its peer."""

    job = "relay"
    peer: str
    port: int
    """Only TCP or UDP to or from this port is impaired."""
    link: str
    """The interface over which the packets are sent on."""
    detour_in: str
    detour_out: str
    impairment: Impairment
    seed: int


class RelayDone(Event):
    """The relay has stopped."""

    event = "done"
    packets: int
    """Including those that were dropped."""
    dropped: int


class Qdisc(Record):
    """The counters of one queueing discipline, as `tc -s -j qdisc show` prints them."""

    kind: str
    packets: int
    """Those that were sent."""
    drops: int
    qlen: int
    """The packets that were still waiting."""


class NetemDone(Event):
    """`netem.sh` has put the host back as it was."""

    event = "done"
    qdiscs: tuple[Qdisc, ...]
