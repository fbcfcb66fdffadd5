"""The network study's parameters. `docs/reference/network.md` gives their defaults in each profile."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pqlab.errors import choose
from pqlab.studies.network.connection_sweeps import CONNECTION_SWEEPS
from pqlab.studies.network.link import LINK_FACTORS
from pqlab.studies.network.sweeps import ABBASI, SWEEPS
from pqlab.study.implementations import ImplementationParameters
from pqlab.study.parameters import Amount, Count, Grid, Kems, Seconds, Signatures
from pqlab.testbed.impairment.conditions import PRESETS
from pqlab.tls.grid import MOST_CLIENTS
from pqlab.tls.key_log import KeyLog
from pqlab.tls.options import (
    CaSignature,
    ChainKind,
    Compression,
    DataBytes,
    InitialWindow,
    Intermediates,
    TlsOptions,
    Transport,
)
from pqlab.typed_input import one_of

OPTION_FACTORS = list(TlsOptions.model_fields)
CUBIC = "cubic"
HOSTS_OWN = "host"
"""As `congestion_control`, it leaves each host its own."""

# A few attempts suffice over a long delay, but without one they would be mostly noise.
_SHORTEST_TRIAL_S = 0.04


def _zero_or_at_least_one(value: float) -> float:
    if 0 < value < 1:
        raise ValueError(f"the value should be 0, or 1 or more; got {value:g}.")
    return value


def _in_lower_case(typed: Any) -> Any:
    return typed.strip().lower() if isinstance(typed, str) else typed


_CongestionControl = Annotated[str, Field(pattern=r"^\w{1,15}$"), BeforeValidator(_in_lower_case)]
_Milliseconds = Annotated[Amount, Field(le=10_000)]
_Percent = Annotated[Amount, Field(le=100)]
_BurstLength = Annotated[Amount, Field(le=10_000), AfterValidator(_zero_or_at_least_one)]
_Rate = Annotated[Amount, Field(le=1e8), AfterValidator(_zero_or_at_least_one)]
_Mtu = Annotated[Count, Field(ge=160, le=9000)]
_Preset = Annotated[str, BeforeValidator(lambda name: choose("link", name, PRESETS))]


class NetworkParameters(ImplementationParameters):
    """The network study's parameters. One that is `None` is left to each sweep."""

    sweeps: Grid[Annotated[str, one_of("sweep", *SWEEPS, ABBASI, *CONNECTION_SWEEPS)]]
    """Which of the profile's sweeps to measure."""
    kems: Kems | None = None
    signatures: Signatures | None = None

    # The link. `Conditions` explains each factor.
    links: Grid[_Preset] | None = None
    """Named links, which the factors below then change."""
    delay_ms: Grid[_Milliseconds] | None = None
    jitter_ms: Grid[_Milliseconds] | None = None
    loss_percent: Grid[_Percent] | None = None
    burst_packets: Grid[_BurstLength] | None = None
    rate_kbit_s: Grid[_Rate] | None = None
    uplink_kbit_s: Grid[_Rate] | None = None
    mtu: Grid[_Mtu] | None = None

    # The connection, as in `TlsOptions`.
    certificate_compression: Grid[Compression] | None = None
    resumption: Grid[bool] | None = None
    ca_signature: Grid[CaSignature] | None = None
    intermediates: Grid[Intermediates] | None = None
    mutual_tls: Grid[bool] | None = None
    chain: Grid[ChainKind] | None = None
    root_signature: Grid[CaSignature] | None = None
    hello_retry: Grid[bool] | None = None
    initcwnd: Grid[InitialWindow] | None = None
    transport: Grid[Transport] | None = None
    request_bytes: Grid[DataBytes] | None = None
    response_bytes: Grid[DataBytes] | None = None

    concurrency: Grid[Annotated[Count, Field(ge=1, le=MOST_CLIENTS)]] | None = None
    """How many clients run at once."""
    attempts: Annotated[Count, Field(ge=1)] | None = None
    """How many handshakes each client tries in a trial, at least."""
    timeout_s: Annotated[Seconds, Field(gt=0)] | None = None
    """An attempt that takes longer has failed."""
    min_duration_s: Seconds | None = None
    """The clients go on until a trial has lasted this long."""
    warmup_attempts: Count = Field(default=1, ge=0, le=100_000)
    """Attempts before the timed ones, which are not kept."""
    stagger_ms: _Milliseconds = 5
    """The time between one client's first attempt and the next client's."""
    deadline_ms: Annotated[Amount, Field(gt=0)] | None = None
    """A handshake that completes within this time is on time. By default it follows the delay."""
    congestion_control: _CongestionControl | None = None
    """TCP's algorithm, such as `bbr`, or `host` for each host's own. By default it is CUBIC, if the hosts allow it."""
    shaper: Annotated[str, one_of("shaper", "auto", "netem", "relay")] = "auto"
    """What impairs the link."""
    telemetry: bool = True
    """Whether to sample the hosts' sensors, and to measure an idle baseline."""
    key_log: KeyLog = False
    """Whether to write the connections' secrets into the run's folder, for Wireshark."""

    def given(self, names: Sequence[str]) -> dict[str, Any]:
        """Get the values of those of the named parameters that are not `None`."""
        values = {name: getattr(self, name) for name in names}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def own_factors(self) -> dict[str, list[Any]]:
        """The factors of the link and the handshake that the user named. Their grid replaces the sweeps."""
        return self.given(["links", *LINK_FACTORS, *OPTION_FACTORS])

    @property
    def shortest_trial_s(self) -> float:
        """How long a trial lasts at least. A user who sets only `attempts` gets exactly that many."""
        if self.min_duration_s is not None:
            return self.min_duration_s
        if self.attempts is not None:
            return 0
        return _SHORTEST_TRIAL_S
