"""The handshake study's parameters and profiles."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pqlab.study.parameters import Count, Grid, Kems, Seconds, Signatures
from pqlab.tls.grid import HOQUES_KEMS, HOQUES_SIGNATURES, MOST_CLIENTS
from pqlab.tls.harness_settings import HarnessParameters
from pqlab.tls.options import TlsOptions

PROFILES: Mapping[str, Mapping[str, Any]] = {
    "quick": {"concurrency": [1, 4, 10], "attempts": 10, "min_duration_s": 0.3},
    "full": {"concurrency": [1, 4, 10, 20, 40], "attempts": 50, "min_duration_s": 10},
}


class HandshakeParameters(TlsOptions, HarnessParameters):
    """The grid of suites and loads, and how long each trial lasts."""

    kems: Kems = HOQUES_KEMS
    signatures: Signatures = HOQUES_SIGNATURES
    concurrency: Grid[Annotated[Count, Field(ge=1, le=MOST_CLIENTS)]]
    """How many clients shake hands at once, over all client hosts."""
    attempts: Count = Field(ge=1)
    """Each client makes at least this many attempts in a trial."""
    min_duration_s: Seconds
    """The clients go on for at least this long."""
    warmup_attempts: Count = Field(default=2, ge=0, le=100_000)
    """Each client's attempts before the timed window, which are not counted."""
    timeout_s: Seconds = Field(default=10, gt=0)
    """An attempt that takes longer has failed."""
    telemetry: bool = True
    """Whether to sample the sensors, take idle baselines, and time the 5G programs."""

    @model_validator(mode="after")
    def _options_suit_the_harness(self) -> Self:
        harness = self.harness()
        options_in_use = list(self.tls_options().model_dump(exclude_defaults=True))
        uses_agent_only = harness.client_stack == harness.server_stack == "agent"
        if options_in_use and not uses_agent_only:
            raise ValueError(
                f"`{options_in_use[0]}` needs the agent at both ends, which is pqlab's own client and server. "
                "Remove it, or use `stack=agent`."
            )
        if self.resumption and harness.spawns_clients:
            raise ValueError(
                "a new process has no ticket to resume with. Leave out `client_process` or `resumption`."
            )
        return self
