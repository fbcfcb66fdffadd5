"""The handshake study's parameters and profiles."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from pqlab.study.parameters import Count, Grid, Kems, Seconds, Signatures
from pqlab.tls.grid import DEFAULT_KEMS, HOQUES_SIGNATURES, MOST_CLIENTS
from pqlab.tls.harness_settings import HarnessParameters
from pqlab.tls.key_log import KeyLog
from pqlab.tls.options import TlsOptions

# A median has a 95% interval from six blocks on, and from nine on that interval leaves out the extremes. `quick`
# has as many blocks as fit in about a minute. 0.1 s is the shortest window whose CPU use can be read.
PROFILES: Mapping[str, Mapping[str, Any]] = {
    "quick": {
        "concurrency": [1, 4, 10],
        "repetitions": 7,
        "attempts": 2,
        "warmup_attempts": 0,  # The slow suites' warm-ups would take an eighth of the run.
        "min_duration_s": 0.1,
        "energy_window_s": 1.5,
    },
    "full": {
        "concurrency": [1, 4, 10, 20, 40],
        "repetitions": 9,
        "attempts": 8,
        "warmup_attempts": 1,
        "min_duration_s": 0.2,
        "energy_window_s": 7.5,
    },
}
LONG_TRIALS: Mapping[str, Mapping[str, Any]] = {
    "quick": {"repetitions": 3, "attempts": 10, "warmup_attempts": 2, "energy_window_s": 0},
    "full": {"repetitions": 1, "attempts": 50, "warmup_attempts": 2, "energy_window_s": 0},
}
"""For each profile, its defaults if the user's `min_duration_s` asks for long trials."""


class HandshakeParameters(TlsOptions, HarnessParameters):
    """The grid of suites and loads, and how long each trial lasts."""

    kems: Kems = DEFAULT_KEMS
    signatures: Signatures = HOQUES_SIGNATURES
    concurrency: Grid[Annotated[Count, Field(ge=1, le=MOST_CLIENTS)]]
    """How many clients shake hands at once, over all client hosts."""
    attempts: Count = Field(ge=1)
    """Each client makes at least this many attempts in a trial."""
    min_duration_s: Seconds
    """The clients go on for at least this long."""
    energy_window_s: Seconds
    """How long a window of the energy pass lasts. With 0 there is no pass, and the timed trials give the energy."""
    warmup_attempts: Count = Field(ge=0, le=100_000)
    """Each client's attempts before the timed window, which are not counted."""
    timeout_s: Seconds = Field(default=10, gt=0)
    """An attempt that takes longer has failed."""
    telemetry: bool = True
    """Whether to sample the sensors, take idle baselines, and time the 5G programs."""
    key_log: KeyLog = False
    """Whether to write the connections' secrets into the run's folder, for Wireshark."""

    @field_validator(*TlsOptions.model_fields, mode="before")
    @classmethod
    def _refuse_a_list(cls, typed: Any) -> Any:
        if isinstance(typed, list | tuple):
            raise ValueError("give one value. To measure a list of them, use `pqlab run network`.")
        return typed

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
        if self.key_log and (harness.client_stack != "agent" or harness.spawns_clients):
            raise ValueError(
                "`key_log` needs pqlab's own client, as one lasting process. Remove it, or leave out `stack`, "
                "`client_stack` and `client_process`."
            )
        return self

    @model_validator(mode="after")
    def _refuse_what_quic_cannot_do(self) -> Self:
        if self.nagle:
            self.refuse_over_quic("nagle=true", "since Nagle's algorithm is part of TCP")
        if self.write_per_record:
            self.refuse_over_quic("write_per_record", "which has no TLS records")
        if self.server_workers == "one":
            self.refuse_over_quic("server_workers=one", "where no kernel holds the other clients in a queue")
        return self
