"""What a trial needs from a 5G core. `sd_core.py` and `own_core.py` each provide one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from pqlab.studies.sidecar.jobs import DriverRoute, Request
from pqlab.studies.sidecar.manifest import CoreRecord
from pqlab.testbed.jobs import Crew, Job
from pqlab.tls.sidecars.credentials import CLASSICAL, Credentials, Suite


class Core(ABC):
    """The real functions that the driver calls."""

    software: str
    """`sd-core`, `free5gc` or `open5gs`."""
    callees: Sequence[str]
    """The functions that can be called. The NRF comes first."""
    registering: Sequence[str] = ()
    """The real functions that reach the NRF through their sidecars."""
    schemes: set[str]
    """Which of `http` and `https` the functions can speak."""
    native_suite: Suite = CLASSICAL
    """The algorithms of the functions' own HTTPS, as a cell names them."""
    patience_s: float
    """How long the functions may take to start."""
    remedy: str
    """What the user should check if the driver gets no good reply."""

    @abstractmethod
    def record(self, *, held_open: bool) -> CoreRecord:
        """Describe the core for the manifest."""

    @abstractmethod
    def plain_address(self, function: str) -> str:
        """Give the `HOST:PORT` at which a function's sidecar finds the function."""

    @abstractmethod
    def https_route(self, function: str, credentials: Credentials) -> DriverRoute:
        """Say how the driver reaches a function without any sidecar."""

    @abstractmethod
    def start(self, crew: Crew, nrf_ports: Mapping[str, int] | None, credentials: Credentials) -> Job | None:
        """Start the functions afresh, and return their `launch` job if pqlab runs them itself.

        Args:
            crew: The trial's jobs.
            nrf_ports: For each of `registering`, the port of its sidecar's route to the NRF. `None` means that
                there are no sidecars, and that the functions speak HTTPS.
            credentials: The certificates for that HTTPS.
        """

    @abstractmethod
    def preparations(self, requests: list[Request]) -> list[Request]:
        """List what the driver must send before `requests` can succeed."""

    def remedy_for(self, failure: str) -> str:
        """Say what the user should check, given the driver's error."""
        return self.remedy

    def farewells(self) -> list[Request]:
        """List what the driver must send after a trial, to leave the core as it was."""
        return []

    def tokens(self) -> dict[str, str]:
        """Give, by function, the OAuth token that goes with every request to it, if the user supplies tokens."""
        return {}

    @property
    def may_be_mutual_unseen(self) -> bool:
        """Whether the driver has a certificate, and no trial has yet shown which functions ask for it."""
        return False

    def note_mutual(self, functions: list[str]) -> None:  # noqa: B027
        """Take note of the functions that asked for the driver's certificate in a native trial."""
