"""The cells that the network study's parameters ask for."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from pqlab.errors import PqlabError
from pqlab.store.format import Cell
from pqlab.studies.network.columns import NO_PRESET
from pqlab.studies.network.connection_sweeps import CONNECTION_SWEEPS
from pqlab.studies.network.link import LINK_FACTORS
from pqlab.studies.network.parameters import OPTION_FACTORS, NetworkParameters
from pqlab.studies.network.sweeps import (
    ABBASI,
    CLASSICAL,
    CLASSICAL_KEM,
    CLASSICAL_SIGNATURE,
    DEFAULT_TIMEOUT_S,
    HYBRID,
    PROFILES,
    PURE,
    Sweep,
    abbasis_sweeps,
)
from pqlab.studies.network.transfer_time import transfer_s
from pqlab.study.parameters import LONGEST_S
from pqlab.testbed.impairment.conditions import PRESETS, Conditions
from pqlab.tls.grid import control_suite
from pqlab.tls.options import QUIC, QUIC_CONGESTION_CONTROL, SMALLEST_QUIC_MTU, TlsOptions

_TIMEOUT_ROUND_TRIPS = 20
_TIMEOUT_TRANSFERS = 4


def cells_of(parameters: NetworkParameters, profile: str) -> list[Cell]:
    """List the cells of the user's own grid, or else those of the profile's sweeps."""
    of_profile = PROFILES[profile]
    if parameters.own_factors:
        sweeps = [_own_sweep(parameters, of_profile)]
    else:
        sweeps = []
        for name in parameters.sweeps:
            sweeps += _sweeps_named(name, profile)

    cells: list[Cell] = []
    for sweep in sweeps:
        cells.extend(_cells_of_sweep(_with_settings(sweep, parameters)))
    for cell in cells:
        _refuse_what_quic_cannot_do(cell, parameters.congestion_control)
    return _distinct(cells)


def typed_combinations(parameters: NetworkParameters) -> int:
    """Count the combinations of the lists that the user gave, without building them."""
    lists = parameters.own_factors | parameters.given(["kems", "signatures", "concurrency"])
    return math.prod(len(values) for values in lists.values())


def within_mtu(cells: Iterable[Cell], path_mtu: int) -> list[Cell]:
    """Lower each cell's `mtu` to the path's, since a cell that asked for more would be mislabelled."""
    return _distinct(cell | {"mtu": min(cell["mtu"], path_mtu)} for cell in cells)


def control_cell(cells: Sequence[Cell]) -> Cell:
    """Choose the baseline suite's cell with the least loss, delay and data, which is the quickest to measure twice."""
    suite = control_suite([(cell["kem"], cell["signature"]) for cell in cells])
    of_suite = [cell for cell in cells if (cell["kem"], cell["signature"]) == suite]
    return min(of_suite, key=lambda cell: (cell["loss_percent"], cell["delay_ms"], cell["response_bytes"]))


def options_of(cell: Cell) -> TlsOptions:
    """Read the TLS options from a cell."""
    return TlsOptions(**{name: cell[name] for name in OPTION_FACTORS})


def _sweeps_named(name: str, profile: str) -> list[Sweep]:
    if name in CONNECTION_SWEEPS:
        return CONNECTION_SWEEPS[name][profile]
    if name == ABBASI:
        return abbasis_sweeps(profile)
    return [PROFILES[profile][name]]


def _refuse_what_quic_cannot_do(cell: Cell, congestion_control: str | None) -> None:
    if cell["transport"] != QUIC:
        return
    options = options_of(cell)
    if cell["mtu"] < SMALLEST_QUIC_MTU:
        options.refuse_over_quic(f"mtu={cell['mtu']}", f"which needs {SMALLEST_QUIC_MTU:,} bytes at least")
    if congestion_control not in (None, QUIC_CONGESTION_CONTROL):
        options.refuse_over_quic(
            f"congestion_control={congestion_control}", "which always uses its own CUBIC"
        )


def _distinct(cells: Iterable[Cell]) -> list[Cell]:
    """Drop repeated cells, so that each is measured once. A cell keeps its first place in the list."""
    by_values = {tuple(cell.values()): cell for cell in cells}
    return list(by_values.values())


def _with_settings(sweep: Sweep, parameters: NetworkParameters) -> Sweep:
    """Replace a sweep's load and suites by those that the user set."""
    changes = parameters.given(["concurrency", "attempts", "timeout_s"])
    if parameters.kems or parameters.signatures:
        kems = parameters.kems or [CLASSICAL_KEM]
        signatures = parameters.signatures or [CLASSICAL_SIGNATURE]
        changes["suites"] = list(itertools.product(kems, signatures))
    return replace(sweep, **changes)


def _own_sweep(parameters: NetworkParameters, of_profile: Mapping[str, Sweep]) -> Sweep:
    """Make the sweep of every combination of the factors that the user named."""
    links = _own_links(parameters)
    similar = of_profile[_most_similar_sweep(links)]
    longest_round_trip_s = 2 * max(link.delay_ms + link.jitter_ms for link in links) / 1e3
    clients = max(parameters.concurrency or similar.concurrency)
    needed_s = _TIMEOUT_ROUND_TRIPS * longest_round_trip_s + _time_allowed_for_data_s(
        parameters, links, clients
    )
    return Sweep(
        suites=[CLASSICAL, HYBRID, PURE],
        links=links,
        options=[TlsOptions(**options) for options in _combinations(parameters.given(OPTION_FACTORS))],
        attempts=similar.attempts,
        concurrency=similar.concurrency,
        timeout_s=max(DEFAULT_TIMEOUT_S, needed_s),
    )


def _time_allowed_for_data_s(parameters: NetworkParameters, links: Sequence[Conditions], clients: int) -> int:
    request_bytes = max(parameters.request_bytes or [0])
    response_bytes = max(parameters.response_bytes or [0])
    longest_s = max(transfer_s(link, request_bytes, response_bytes, clients) for link in links)
    return min(math.ceil(_TIMEOUT_TRANSFERS * longest_s), LONGEST_S)


def _own_links(parameters: NetworkParameters) -> list[Conditions]:
    """Apply each combination of the link's factors to each named link, or else to the unimpaired one."""
    bases = [PRESETS[name] for name in parameters.links] if parameters.links else [Conditions()]
    links = []
    for base in bases:
        for changes in _combinations(parameters.given(LINK_FACTORS)):
            links.append(replace(base, **changes))

    has_bursts = any(link.burst_packets for link in links)
    has_loss = any(link.loss_percent for link in links)
    if has_bursts and not has_loss:
        raise PqlabError("`burst_packets` shapes the loss, and there is none. Set `loss_percent` too.")
    return links


def _most_similar_sweep(links: Sequence[Conditions]) -> str:
    """Name the profile's sweep whose attempts and concurrency suit these links."""
    if not any(link.loss_percent for link in links):
        return "delay"
    # Loss needs many attempts, which can run at once only if the clients do not share a queue or a burst.
    clients_interfere = any(
        link.rate_kbit_s or link.uplink_kbit_s or link.burst_packets or link.jitter_ms for link in links
    )
    return "links" if clients_interfere else "loss"


def _combinations(factors: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(factors, values, strict=True)) for values in itertools.product(*factors.values())]


def _cells_of_sweep(sweep: Sweep) -> Iterator[Cell]:
    preset_names = {link: name for name, link in PRESETS.items()}
    points = itertools.product(sweep.suites, sweep.links, sweep.options, sweep.concurrency)
    for (kem, signature), link, options, concurrency in points:
        options.require_fit(kem, signature)
        yield {
            "kem": kem,
            "signature": signature,
            "concurrency": concurrency,
            "preset": preset_names.get(link, NO_PRESET),
            **asdict(link),
            **options.model_dump(),
            "attempts": sweep.attempts,
            "timeout_s": sweep.timeout_s,
        }
