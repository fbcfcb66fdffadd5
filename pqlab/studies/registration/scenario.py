"""A cell of the registration study, as a typed record."""

import math
from dataclasses import asdict, dataclass
from typing import Self

from pqlab.store.format import Cell
from pqlab.studies.registration.deployments import WITH_SIDECARS
from pqlab.tls.sidecars.credentials import CLASSICAL, Suite

NO_SUITE = Suite("none", "none", "none")
"""Of the deployment `plain`."""
NATIVE_SUITE = Suite("P-256", CLASSICAL.signature, CLASSICAL.ca)
"""Open5GS's own TLS accepts no other key exchange."""


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """How the core is deployed, and how the UEs arrive."""

    deployment: str
    suite: Suite
    connection: str
    n2: str
    delay_ms: float
    burst: int

    @classmethod
    def of(cls, cell: Cell) -> Self:
        return cls(
            deployment=cell["deployment"],
            suite=Suite(cell["kem"], cell["signature"], cell["ca"]),
            connection=cell["connection"],
            n2=cell["n2"],
            delay_ms=cell["delay_ms"],
            burst=cell["burst"],
        )

    def as_cell(self) -> Cell:
        return {
            "deployment": self.deployment,
            **asdict(self.suite),
            "connection": self.connection,
            "n2": self.n2,
            "delay_ms": float(self.delay_ms),
            "burst": self.burst,
        }

    @property
    def has_sidecars(self) -> bool:
        return self.deployment in WITH_SIDECARS

    @property
    def has_n2_sidecars(self) -> bool:
        return self.n2 == "sidecar"

    def waves(self, registrations: int) -> int:
        """Count the bursts that it takes for at least that many UEs to try."""
        return math.ceil(registrations / self.burst)
