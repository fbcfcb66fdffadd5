"""The suites that the user has chosen for a post-quantum deployment."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab.errors import warn
from pqlab.tls.sidecars.credentials import Suite


@dataclass(frozen=True)
class SuiteGrid:
    """Every combination of some key exchanges, some signatures and some signatures of the CA."""

    kems: Sequence[str]
    signatures: Sequence[str]
    cas: Sequence[str]

    def post_quantum_suites(self) -> list[Suite]:
        """List the suites that are measured. A classical one would be mislabelled by its deployment's name."""
        return [suite for suite in self._suites() if suite.is_post_quantum]

    def warn_of_classical_suites(self, deployment: str) -> None:
        """Say so if any suite is left out of the `deployment`."""
        if not all(suite.is_post_quantum for suite in self._suites()):
            warn(f"suites with no post-quantum key exchange or signature are left out of `{deployment}`.")

    def _suites(self) -> list[Suite]:
        grid = itertools.product(self.kems, self.signatures, self.cas)
        return [Suite(kem, signature, ca) for kem, signature, ca in grid]
