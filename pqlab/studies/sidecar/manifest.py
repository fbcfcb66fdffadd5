"""What the sidecar study adds to a run's manifest."""

from pqlab.records import Record


class CoreRecord(Record):
    """The 5G core that a run measured, without any address."""

    software: str
    """Its name as captions give it, such as "SD-Core" or "free5GC 4.2"."""
    started_by_pqlab: bool
    functions: dict[str, str]
    """The version of each real function that was called. It is empty if the testbed file gave none."""
    restarted: bool
    """Whether the functions were started afresh for each trial."""
    oauth: bool
    """Whether each request carried a token."""
    mongodb: str | None = None
    """MongoDB's version. Like `go`, it is recorded only for a core that pqlab started."""
    go: str | None = None
    held_open: bool
    """Whether the driver kept an unfinished request on each pooled connection; `workload.holds` says why."""
    native_mutual_with: list[str] | None = None
    """The functions whose own HTTPS was seen to ask for the driver's certificate. `None` if it had none to show."""


class SidecarEntries(Record):
    """The study's own entries in the manifest."""

    core: CoreRecord
