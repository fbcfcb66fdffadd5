"""The jobs that certify and run a sidecar, and their events. Each mirrors a struct in `agent/src/sidecar/`."""

from typing import Literal

from pydantic import Field

from pqlab.records import Record
from pqlab.testbed.messages import CryptoJob, Event, JobPart, JobSpec

# enrol.rs


class EnrolJob(JobSpec):
    """Make a CA, and a key and a certificate for each name."""

    job = "enrol"
    signature: str
    ca_signature: str
    names: dict[str, None]
    """The agent takes a period of validity for each name. `None` makes the certificate always valid."""


class Identity(Record):
    """One function's certificate and private key."""

    certificate_pem: str
    key_pem: str = Field(repr=False)


class Enrolled(Event):
    """The CA's certificate, and the identity of each name."""

    event = "enrolled"
    ca_pem: str
    identities: dict[str, Identity]


# mod.rs and proxy.rs


class TlsSettings(JobPart):
    """The algorithms, the CA and the identity with which a sidecar speaks mutual TLS."""

    kem: str
    signature: str
    ca_signature: str
    ca_pem: str
    certificate_pem: str
    key_pem: str = Field(repr=False)


class Sctp(JobPart):
    """Marks a route whose function speaks SCTP, and not TCP."""

    most_streams: int = 65535


class ClientRoute(JobPart):
    """Take plain traffic at `listen`, and send it over TLS to the sidecar at `connect`."""

    side: Literal["client"] = "client"
    listen: str
    connect: str
    sctp: Sctp | None = None
    peer: str
    """The name in the other sidecar's certificate."""


class ServerRoute(JobPart):
    """Take TLS at `listen`, and hand the plain traffic to the function at `connect`."""

    side: Literal["server"] = "server"
    listen: str
    connect: str
    sctp: Sctp | None = None
    allow: tuple[str, ...]
    """The names that may call."""


class SidecarSettings(JobPart):
    """Everything that one sidecar needs to know."""

    tls: TlsSettings
    routes: list[ClientRoute | ServerRoute]
    timeout_s: float
    """The time allowed from accepting a connection until it is connected onwards."""
    most_connections: int


class WrapperAddresses(JobPart):
    """The loopback `ADDRESS:PORT` of wrapper-kem, and that of wrapper-sign."""

    kem: str
    sign: str


class SidecarJob(CryptoJob):
    """Run one function's sidecar, and report what it used between the commands `start` and `stop`."""

    job = "sidecar"
    settings: SidecarSettings
    wrappers: WrapperAddresses | None = None
    """Given if REST services do its post-quantum operations."""


class SidecarReady(Event):
    """The sidecar listens."""

    event = "ready"
    ports: list[int]
    """The port of each route, in the order of the routes."""


class HandshakeCount(Record):
    """The handshakes of one role. Those that broke off count only as begun."""

    completed: int
    begun: int


class LifetimeHandshakes(Record):
    """A sidecar's handshakes since its process began, by the role that it had in them."""

    client: HandshakeCount
    server: HandshakeCount


class SidecarDone(Event):
    """What a sidecar used and did between `start` and `stop`. The fields are columns of `processes`."""

    event = "done"
    cpu_ms: float
    peak_memory_kb: int | None
    processing_ms: float
    clock_ms: float
    """Its time by the clock, as `stopwatch.rs` defines it. The next two are parts of it."""
    cryptography_ms: float
    wrapper_calls_ms: float
    """The time of its calls to the wrappers, less that of the cryptography inside them."""
    wrapper_calls: int
    handshakes: int
    failures: int
    tls_bytes: int
    negotiated_kem: str | None
    lifetime_handshakes: LifetimeHandshakes = Field(exclude=True)
    """No column, since it also counts those before `start`."""
