"""The agent's jobs and events for TLS handshakes. Each mirrors a struct in `agent/src/`."""

from typing import Literal

from pqlab.testbed.messages import CryptoJob, Event, JobPart, JobSpec, Ready, Recording


class IssueJob(JobSpec):
    """Make a throwaway CA and the certificates under it."""

    job = "issue"
    signature: str
    ca_signature: str
    """Of the intermediate CAs and the transparency logs."""
    root_signature: str
    intermediates: int
    timestamps: int
    """How many logs put a timestamp into the server's certificate."""
    server_name: str
    client_name: str | None
    """Given for mutual TLS."""


class Issued(Event):
    """The certificates and their keys. The CAs' keys have been dropped."""

    event = "issued"
    ca_pem: str
    certificate_pem: str
    key_pem: str
    client_certificate_pem: str | None = None
    client_key_pem: str | None = None
    log_keys_pem: str | None = None


class TlsSettings(JobPart):
    """The algorithms and the certificates of one end."""

    kem: str
    signature: str
    ca_signature: str
    root_signature: str
    any_ca_signature: bool = False
    """Accept a chain with any signature that the agent can verify, as for the user's own server."""
    ca_pem: str | None
    """The CA that this end trusts. A server that has one asks for the client's certificate."""
    certificate_pem: str | None
    """This end's own certificate, followed by any intermediates."""
    key_pem: str | None
    compression: str | None
    resumption: bool
    hello_retry: bool = False
    """A client's first key share is of a group that the server lacks."""
    log_keys_pem: str | None = None
    """The transparency logs whose timestamps a client wants in the server's certificate."""


class Exchange(JobPart):
    """What each connection carries after its handshake."""

    request_bytes: int
    response_bytes: int


class Writing(JobPart):
    """How the agent writes to its sockets."""

    nagle: bool
    write_per_record: bool


class Recipe(JobPart):
    """How to start another program.

    In `arguments` and `environment`, the agent replaces `{port}` with the server's port, and `{NAME}` with the
    path of the file `NAME`.
    """

    path: str
    arguments: list[str] = []
    environment: dict[str, str] = {}
    files: dict[str, str] = {}
    """The text of each file. The agent keeps them in memory, so that no key reaches a disk."""


class ServerProgram(JobPart):
    """A program that serves in place of the agent."""

    recipe: Recipe
    append_public_key: bool = False
    """OQS-BoringSSL reads an ML-DSA key only if the public key follows it."""


class ClientProgram(JobPart):
    """A program that makes the handshakes in place of the agent."""

    dialect: Literal["agent", "s_client", "s_time", "bssl"]
    """How to read what the program prints."""
    recipe: Recipe
    names: dict[str, str] = {}
    """The catalogue's name for each algorithm, under the program's name for it in lower case."""
    input: str | None = None
    """A line for the program's standard input."""


class ServeJob(CryptoJob):
    """Accept handshakes until the command `stop`."""

    job = "serve"
    address: str
    port: int
    """0 lets the kernel choose."""
    interface: str | None
    """The interface to answer through, such as a UE's modem."""
    tls: TlsSettings
    transport: str
    exchange: Exchange | None
    initial_window_packets: int | None
    """For QUIC. That of TCP belongs to the route."""
    writing: Writing
    congestion_control: str | None
    one_worker: bool
    """Take one connection at a time. Otherwise each gets a worker of its own."""
    program: ServerProgram | None
    timeout_s: float
    recording: Recording


class Listening(Ready):
    """The server is listening, and waits for the command `start`."""

    port: int


class HostArrivals(JobPart):
    """One client host's share of an open-loop load."""

    rate_per_s: float
    poisson: bool
    """Whether the gaps are exponential. Otherwise they are equal."""
    seed: int
    phase: float
    """The share of a gap by which equal gaps are shifted, so that several hosts take turns."""


class DialJob(CryptoJob):
    """Make handshakes with a server, from one or more clients."""

    job = "dial"
    address: str
    port: int
    server_name: str
    source: str | None
    """The address to dial from, such as that of a UE's tunnel."""
    interface: str | None
    """The interface to dial through, if no route leads that way."""
    mtu: int | None
    tls: TlsSettings
    transport: str
    exchange: Exchange | None
    key_log: bool
    """Keep the secrets of every connection, in the table `key_log`."""
    writing: Writing
    congestion_control: str | None
    closes_at_once: bool
    """Close without waiting for the server to close first."""
    clients: int
    """With `arrivals`, the most attempts that may be under way at once."""
    wakes_radio: bool
    """Make one attempt before all others and store it apart, since an idle radio has to reconnect for it."""
    warmup_attempts: int
    warmup_s: float = 0
    """The warm-up goes on past `warmup_attempts` until it has lasted this long."""
    attempts: int
    """For each client. With `arrivals`, for all together."""
    min_duration_s: float
    ramp_s: float
    timeout_s: float
    arrivals: HostArrivals | None
    program: ClientProgram | None = None
    once: bool = False
    """Set for a process that another agent starts for a single attempt."""
    recording: Recording


class TimeForwardingJob(JobSpec):
    """Capture packets, and time how long those of each handshake spend in each 5G program."""

    job = "time_forwarding"
    folder: str


class CaptureDone(Event):
    """The capture has stopped."""

    event = "done"
    missed_packets: int
