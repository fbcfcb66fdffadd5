"""The sidecar study's jobs and events. Each mirrors a struct in `agent/src/sidecar/`."""

from typing import Literal

from pydantic import Field, computed_field

from pqlab.records import Record
from pqlab.testbed.messages import CryptoJob, Event, JobPart, JobSpec, Recording

# launch.rs


class Program(JobPart):
    """One of a core's programs."""

    name: str
    file: str
    arguments: list[str]
    listens_at: str
    """The program has started once this `ADDRESS:PORT` accepts a connection."""


class LaunchJob(JobSpec):
    """Run a core's programs, and report what each used between the commands `start` and `stop`."""

    job = "launch"
    folder: str
    """The programs' working folder, which must not exist yet."""
    files: dict[str, str] = Field(repr=False)
    """The text of each file to write there. It may hold private keys."""
    stages: list[list[Program]]
    """A stage starts once every program of the stage before it listens."""
    patience_s: float


class ProgramUse(Record):
    """What one program used between `start` and `stop`. The fields are columns of `processes`."""

    function: str
    cpu_ms: float
    peak_memory_kb: int | None


class LaunchDone(Event):
    """What each of a core's programs used."""

    event = "done"
    programs: list[ProgramUse]


# wrappers/service.rs


class WrapperJob(CryptoJob):
    """Run one of the two REST wrappers, and report what it used between the commands `start` and `stop`."""

    job = "wrapper"
    service: Literal["kem", "sign"]
    listen: str
    """A loopback `ADDRESS:PORT`. The agent refuses any other."""


class WrapperReady(Event):
    """The wrapper listens."""

    event = "ready"
    port: int


class WrapperDone(Event):
    """What a wrapper used and did between `start` and `stop`. The fields are columns of `processes`."""

    event = "done"
    cpu_ms: float
    peak_memory_kb: int | None
    wrapper_calls: int
    lifetime_calls: dict[str, int] = Field(exclude=True)
    """By operation. No column, since it also counts those before `start`."""


# driver.rs and http2.rs


def route_name(caller: str, callee: str) -> str:
    """Make the key of a pair of functions in `DriveJob.routes`."""
    return f"{caller}>{callee}"


class Request(JobPart):
    """An HTTP/2 request that the driver sends as the function `caller`, and what makes its reply good."""

    caller: str
    callee: str
    operation: str
    """The request's name in the tables."""
    method: str
    path: str
    body: str = ""
    content_type: str | None = None
    token: str | None = None
    """The name of the OAuth token to send with it. Without a token of that name, the driver sends none."""
    fetches_token: str | None = None
    """The name under which the driver keeps the reply's `access_token`."""
    statuses: tuple[int, ...]
    """The HTTP statuses that a good reply may have."""
    mentions: str | None = None
    """A text that must be among the values in a good reply's JSON."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def route(self) -> str:
        """The key of its route in `DriveJob.routes`."""
        return route_name(self.caller, self.callee)


class ClientFiles(JobPart):
    """The PEM files of the driver's own certificate. The agent reads them, so the key never leaves its host."""

    certificate: str
    key: str


class HttpsSettings(JobPart):
    """How the driver speaks to a function's own HTTPS."""

    kem: str
    ca_pem: str
    name: str
    """The name in the function's certificate."""
    client: ClientFiles | None = None
    """What the driver shows if the function asks for a certificate."""


class DriverRoute(JobPart):
    """Where the driver sends one caller's requests to one callee."""

    connect: str
    """`HOST:PORT` of the callee, or of the caller's sidecar."""
    https: HttpsSettings | None = None
    """`None` means plain HTTP/2."""


class DriveJob(CryptoJob):
    """Send requests one at a time, timing each and checking its reply."""

    job = "drive"
    routes: dict[str, DriverRoute]
    setup: list[Request]
    """Not timed. Each is repeated until it succeeds, for `patience_s` in all."""
    patience_s: float
    queries: list[Request]
    """Timed before the window opens, into the table `queries`."""
    requests: list[Request]
    """Timed in the window, into the table `requests`."""
    count: int
    """How many of `queries` to send, and how many of `requests`. Each list is repeated as needed."""
    farewells: list[Request]
    """Sent on the command `leave`, whatever the replies."""
    holds: list[Request]
    """Begun on each pooled connection of their routes, and never finished."""
    fresh: bool
    """Whether each request opens a connection of its own."""
    timeout_s: float
    tokens: dict[str, str] = Field(repr=False)
    """The OAuth tokens that are known beforehand, by name."""
    recording: Recording


class DriveReady(Event):
    """Every request of the driver's `setup` has had a good reply."""

    event = "ready"
    mutual_with: list[str]
    """The callees that asked for the driver's certificate and got it, in alphabetical order."""
