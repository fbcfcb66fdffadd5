"""The agent's jobs and events for the link. Each mirrors a struct in `agent/src/network_link/`."""

from ipaddress import IPv4Interface, IPv6Interface
from typing import Generic, Literal, TypeVar

from pqlab.records import Record
from pqlab.testbed.messages import Event, JobPart, JobSpec

Value = TypeVar("Value")


class Reading(Record, Generic[Value]):
    """The answer to a query, or why there is none."""

    value: Value | None = None
    why_missing: str = ""


class Eee(Record):
    """The state of Energy-Efficient Ethernet."""

    enabled: bool
    active: bool
    """Whether both ends of the cable have agreed to use it."""


class KernelInterface(Record):
    """A network interface as the kernel describes it."""

    index: int
    name: str
    hardware_type: int
    """An `ARPHRD_` number of linux/if_arp.h. Wi-Fi has that of Ethernet."""
    software_type: str | None = None
    """What `ip link add` calls this type of interface, such as `bridge`. Hardware has none."""
    device_type: str | None = None
    """The `DEVTYPE` in sysfs, such as `wwan`."""
    driver: str | None = None
    is_wireless: bool = False
    up: bool
    """Whether it is switched on and has a carrier."""
    mtu: int | None = None
    addresses: tuple[IPv4Interface | IPv6Interface, ...] = ()
    master_index: int | None = None
    """The bridge or bond that it is a member of."""
    parent_index: int | None = None
    """The interface that a VLAN or the like is on, or a veth's peer."""
    speed_mbit_per_s: Reading[float]
    duplex: Reading[Literal["full", "half"]]
    eee: Reading[Eee]
    power_saving: Reading[bool]


class Destination(JobPart):
    """A peer, and what the socket that talks to it is bound to."""

    address: str
    source: str | None = None
    interface: str | None = None


class Route(Record):
    """The interface and the address from which a host sends to a destination."""

    interface_index: int
    source: str | None = None


class ListInterfacesJob(JobSpec):
    """Describe every interface, and the route `towards` a destination. Nothing is sent there."""

    job = "list_interfaces"
    towards: Destination | None = None


class Listed(Event):
    """The answer to a `ListInterfacesJob`."""

    event = "listed"
    interfaces: Reading[tuple[KernelInterface, ...]]
    route: Reading[Route] | None = None


class ProbePlan(JobPart):
    """How many messages a probe exchanges, and how long it may take."""

    exchanges: int
    message_bytes: int
    gap_s: float
    """The pause before each exchange."""
    budget_s: float
    """No exchange starts after this long."""
    timeout_s: float
    """How long the connection, or one exchange, may take."""


class AnswerProbeJob(JobSpec):
    """Echo the messages of one connection, and report on the command `stop`."""

    job = "answer_probe"
    address: str
    port: int
    interface: str | None
    plan: ProbePlan


class Answering(Event):
    """The server listens for the probe, or cannot."""

    event = "answering"
    port: Reading[int]


class SendProbeJob(JobSpec):
    """Connect, and time the echo of each message."""

    job = "send_probe"
    server: Destination
    port: int
    plan: ProbePlan


class Traffic(Record):
    """What one interface carried during a probe."""

    bytes_sent: int
    bytes_received: int


class ProbeEnd(Record):
    """What one end saw of a probe."""

    peer: str
    resent: tuple[bool, ...]
    """For each exchange, whether this end sent a segment again."""
    round_trips_ms: tuple[float | None, ...]
    """The client's time for each exchange. `None` is one that timed out, and that ends the probe."""
    traffic: dict[int, Traffic]
    """By the interface's index."""


class Probed(Event):
    """One end's report."""

    event = "probed"
    end: Reading[ProbeEnd]
