"""The registration study's parameters."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from pqlab.studies.registration.deployments import DEPLOYMENTS
from pqlab.study import Grid
from pqlab.study.parameters import Amount, Count, Kems, Signatures, StudyParameters
from pqlab.typed_input import fold_key, one_of

LARGEST_BURST = 100
MOST_REGISTRATIONS = 100
LONGEST_DELAY_MS = 100

_Deployment = Annotated[str, one_of("deployment", *DEPLOYMENTS), BeforeValidator(fold_key)]
_Connection = Annotated[str, one_of("connection", "pooled", "fresh")]
_N2 = Annotated[str, one_of("way for N2", "direct", "sidecar")]


class RegistrationParameters(StudyParameters):
    """What can be set in the registration study. Only `pqc_sidecar` uses `kems`, `signatures` and `cas`."""

    deployments: Grid[_Deployment] = sorted(DEPLOYMENTS)
    """`plain` has no TLS, and `native` has Open5GS's own. The other two put a sidecar beside each function."""
    connections: Grid[_Connection] = ["fresh", "pooled"]
    """`pooled` lets the functions keep their connections, as they do. `fresh` makes them open one for each request."""
    kems: Kems = ["ML-KEM-768"]
    signatures: Signatures = ["ML-DSA-65"]
    """The algorithms of the sidecars' own keys."""
    cas: Signatures = ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"]
    """The algorithms with which the CA signs the sidecars' certificates."""
    n2: Grid[_N2] = ["direct", "sidecar"]
    """Whether the signalling between the gNB and the AMF also passes a pair of the deployment's sidecars."""
    delay_ms: Grid[Annotated[Amount, Field(le=LONGEST_DELAY_MS)]] = [0]
    """One way, between any two functions of the core."""
    bursts: Grid[Annotated[Count, Field(ge=1, le=LARGEST_BURST)]] = [1, LARGEST_BURST]
    """How many UEs begin to register at the same moment."""
    registrations: Count = Field(default=10, ge=1, le=MOST_REGISTRATIONS)
    """A trial repeats its burst, with new UEs, until at least this many have tried."""
