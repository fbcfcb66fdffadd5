"""The registration study's job and events. Each mirrors a struct in `agent/src/pods/`."""

from pydantic import Field

from pqlab.testbed.messages import Event, JobPart, JobSpec, Recording


class Pod(JobPart):
    """A network stack that holds one program, and its sidecars."""

    name: str
    address: str
    is_in_core: bool
    """Only the packets between two pods of the core are delayed."""


class Program(JobPart):
    """A program that runs in a pod."""

    part: str
    """What kind of process it is, as the table `processes` says."""
    pod: str
    file: str
    arguments: list[str] = []
    environment: dict[str, str] = {}
    input: str = Field(default="", repr=False)
    """Written to its standard input. It may hold a private key."""
    ready_words: list[str] = []
    """It is ready once its log has all of these texts."""
    may_make_tunnels: bool = False


class Wave(JobPart):
    """One `nr-ue`, whose UEs begin to register at the same moment."""

    program: Program
    ues: int


class DatabaseForwarding(JobPart):
    """How some pods reach the host's database."""

    pods: list[str]
    port: int
    """Where each finds it, on its own loopback."""
    connect: str
    """`HOST:PORT`, as the host reaches it."""


class PodsJob(JobSpec):
    """Start a 5G network, register one UE to warm it up, and on the command `start` release each wave in turn."""

    job = "pods"
    files: dict[str, str | list[int]] = Field(repr=False)
    """The text or the bytes of each file in the programs' working folder. They hold keys."""
    host_lines: str
    """Lines that only the programs find in /etc/hosts."""
    pods: list[Pod]
    delay_s: float
    database: DatabaseForwarding
    stages: list[list[Program]]
    """A stage starts once every program of the one before it is ready."""
    patience_s: float
    """For each stage, and for each wave."""
    warm_up: Wave
    waves: list[Wave]
    final_words: list[str]
    """A UE whose log has one of these texts has succeeded or failed."""
    recording: Recording


class NotReady(Event):
    """A program ended or stalled before it was ready. The job's error follows."""

    event = "not_ready"
    part: str
    pod: str
    log: str
