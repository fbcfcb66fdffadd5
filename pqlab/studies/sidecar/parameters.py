"""The sidecar study's parameters."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from pqlab.study import Grid
from pqlab.study.implementations import ImplementationParameters
from pqlab.study.parameters import Count, Kems, Seconds, Signatures
from pqlab.typed_input import fold_key, one_of

MOST_REQUESTS = 1_000_000
SCHEMES = {"native": "https", "tls_sidecar": "http", "pqc_sidecar": "http", "pqc_wrappers": "http"}
"""The deployments, in the order of the cells, each with the URL scheme that the core's functions speak in it."""

_Deployment = Annotated[str, one_of("deployment", *SCHEMES), BeforeValidator(fold_key)]
_Connection = Annotated[str, one_of("connection", "pooled", "fresh")]


class SidecarParameters(ImplementationParameters):
    """What can be set in the sidecar study. Only the post-quantum deployments use `kems` and `signatures`."""

    deployments: Grid[_Deployment] = sorted(SCHEMES)
    """`native` is the functions' own HTTPS. The others put a sidecar in front of each function."""
    connections: Grid[_Connection] = ["fresh", "pooled"]
    """`fresh` opens a connection for each request, and `pooled` reuses one."""
    kems: Kems = ["ML-KEM-768"]
    signatures: Signatures = ["ML-DSA-65"]
    """The algorithms of the sidecars' own keys."""
    cas: Signatures = ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87"]
    """The algorithms with which the CA signs the certificates of `pqc_sidecar`."""
    wrapper_cas: Signatures = ["ML-DSA-65"]
    """The CA's algorithms for `pqc_wrappers`. If you set `cas` and not this, it takes the same values."""
    wrapper_connections: Grid[_Connection] = ["fresh"]
    """The connections of `pqc_wrappers`. If you set `connections` and not this, it takes the same values."""
    requests: Count = Field(default=100, ge=1, le=MOST_REQUESTS)
    """How many requests a trial sends to the NRF, one after another."""
    timeout_s: Seconds = Field(default=10, gt=0)
    """A request that takes longer counts as failed."""

    @model_serializer(mode="wrap")
    def _leave_out_the_default(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Omit the wrappers' grid if they do not run, so that the manifest equals one from before they existed."""
        values: dict[str, Any] = super()._leave_out_the_default(serialise)
        if "pqc_wrappers" not in self.deployments:
            values.pop("wrapper_cas", None)
            values.pop("wrapper_connections", None)
        return values
