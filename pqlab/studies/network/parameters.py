"""The network study's parameters, and the cells that they ask for."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields, replace
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pqlab.errors import PqlabError, choose
from pqlab.store.format import Cell
from pqlab.studies.network import sweeps as network_sweeps
from pqlab.studies.network.sweeps import CLASSICAL, HYBRID, PURE, Sweep
from pqlab.study.parameters import Amount, Count, Grid, Kems, Seconds, Signatures, StudyParameters
from pqlab.testbed.impairment.conditions import PRESETS, Conditions
from pqlab.tls.grid import MOST_CLIENTS
from pqlab.tls.options import CaSignature, Compression, Intermediates, TlsOptions
from pqlab.typed_input import one_of

LINK_FACTORS = [field.name for field in fields(Conditions)]
OPTION_FACTORS = list(TlsOptions.model_fields)

_TIMEOUT_ROUND_TRIPS = 20
_SHORTEST_TRIAL_S = 0.04


def _zero_or_from(least: float) -> AfterValidator:
    def check(value: float) -> float:
        if 0 < value < least:
            raise ValueError(f"the value should be 0, or {least:g} or more; got {value:g}.")
        return value

    return AfterValidator(check)


_Milliseconds = Annotated[Amount, Field(le=10_000)]
_Rate = Annotated[Amount, Field(le=1e8), _zero_or_from(1)]
_Preset = Annotated[str, BeforeValidator(lambda name: choose("link", name, PRESETS))]


class NetworkParameters(StudyParameters):
    """`None` leaves a value to each sweep."""

    sweeps: Grid[Annotated[str, one_of("sweep", *network_sweeps.SWEEPS)]]
    kems: Kems | None = None
    signatures: Signatures | None = None

    links: Grid[_Preset] | None = None
    delay_ms: Grid[_Milliseconds] | None = None
    jitter_ms: Grid[_Milliseconds] | None = None
    loss_percent: Grid[Annotated[Amount, Field(le=100)]] | None = None
    burst_packets: Grid[Annotated[Amount, Field(le=10_000), _zero_or_from(1)]] | None = None
    rate_kbit_s: Grid[_Rate] | None = None
    uplink_kbit_s: Grid[_Rate] | None = None
    mtu: Grid[Annotated[Count, Field(ge=160, le=9000)]] | None = None

    certificate_compression: Grid[Compression] | None = None
    resumption: Grid[bool] | None = None
    ca_signature: Grid[CaSignature] | None = None
    intermediates: Grid[Intermediates] | None = None
    mutual_tls: Grid[bool] | None = None

    concurrency: Grid[Annotated[Count, Field(ge=1, le=MOST_CLIENTS)]] | None = None
    attempts: Annotated[Count, Field(ge=1)] | None = None
    timeout_s: Annotated[Seconds, Field(gt=0)] | None = None
    min_duration_s: Seconds | None = None
    warmup_attempts: Count = Field(default=1, ge=0, le=100_000)
    stagger_ms: _Milliseconds = 5
    deadline_ms: Annotated[Amount, Field(gt=0)] | None = None
    congestion_control: str | None = Field(default=None, pattern=r"^\w{1,15}$")
    shaper: Annotated[str, one_of("shaper", "auto", "netem", "relay")] = "auto"
    telemetry: bool = True

    def given(self, names: Sequence[str]) -> dict[str, list[Any]]:
        return {name: values for name in names if (values := getattr(self, name)) is not None}

    @property
    def shortest_trial_s(self) -> float:
        """A few attempts suffice over a long delay, but without one they would be mostly noise."""
        if self.min_duration_s is not None:
            return self.min_duration_s
        return 0 if self.attempts else _SHORTEST_TRIAL_S

    @property
    def own_factors(self) -> dict[str, list[Any]]:
        """Naming any factor replaces the profile's sweeps by the grid of those named."""
        return self.given(["links", *LINK_FACTORS, *OPTION_FACTORS])


def most_cells(parameters: NetworkParameters) -> int:
    """Of the user's own grid, without building it."""
    lists = [
        *parameters.own_factors.values(),
        *parameters.given(["kems", "signatures", "concurrency"]).values(),
    ]
    return math.prod(map(len, lists))


def cells_of(parameters: NetworkParameters, profile: str) -> list[Cell]:
    """A cell that two sweeps share is measured once."""
    distinct = {
        tuple(cell.values()): cell for sweep in _sweeps(parameters, profile) for cell in _cells(sweep)
    }
    return list(distinct.values())


def split(cell: Cell) -> tuple[Conditions, TlsOptions]:
    return (
        Conditions(**{name: cell[name] for name in LINK_FACTORS}),
        TlsOptions(**{name: cell[name] for name in OPTION_FACTORS}),
    )


def _sweeps(parameters: NetworkParameters, profile: str) -> Iterator[Sweep]:
    of_profile = network_sweeps.PROFILES[profile]
    sweeps = (
        [_own_sweep(parameters, of_profile)]
        if parameters.own_factors
        else [of_profile[it] for it in parameters.sweeps]
    )
    changes: dict[str, Any] = parameters.given(["concurrency", "attempts", "timeout_s"])
    if parameters.kems or parameters.signatures:
        changes["suites"] = network_sweeps.suites_from(parameters.kems, parameters.signatures)
    return (replace(sweep, **changes) for sweep in sweeps)


def _own_sweep(parameters: NetworkParameters, of_profile: dict[str, Sweep]) -> Sweep:
    bases = [PRESETS[name] for name in parameters.links] if parameters.links else [Conditions()]
    links = [
        replace(base, **changes) for base in bases for changes in _crossed(parameters.given(LINK_FACTORS))
    ]
    if (
        parameters.burst_packets
        and any(parameters.burst_packets)
        and not any(it.loss_percent for it in links)
    ):
        raise PqlabError("`burst_packets` shapes the loss, and there is none. Set `loss_percent` too.")
    # Loss needs many attempts, which can run at once only if the clients do not share a queue or a burst.
    is_lossy = any(link.loss_percent for link in links)
    is_shared = any(
        link.rate_kbit_s or link.uplink_kbit_s or link.burst_packets or link.jitter_ms for link in links
    )
    like = of_profile["delay" if not is_lossy else "links" if is_shared else "loss"]
    longest_round_trip_s = 2 * max(link.delay_ms + link.jitter_ms for link in links) / 1e3
    return Sweep(
        suites=[CLASSICAL, HYBRID, PURE],
        links=links,
        options=[TlsOptions(**options) for options in _crossed(parameters.given(OPTION_FACTORS))],
        attempts=like.attempts,
        concurrency=like.concurrency,
        timeout_s=max(Sweep.timeout_s, _TIMEOUT_ROUND_TRIPS * longest_round_trip_s),
    )


def _crossed(factors: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(factors, values, strict=True)) for values in itertools.product(*factors.values())]


def _cells(sweep: Sweep) -> Iterator[Cell]:
    presets = {conditions: name for name, conditions in PRESETS.items()}
    points = itertools.product(sweep.suites, sweep.links, sweep.options, sweep.concurrency)
    for (kem, signature), link, options, concurrency in points:
        options.require_fit(signature)
        yield {
            "kem": kem,
            "signature": signature,
            "concurrency": concurrency,
            "preset": presets.get(link, "none"),
            **asdict(link),
            **options.model_dump(),
            "attempts": sweep.attempts,
            "timeout_s": sweep.timeout_s,
        }
