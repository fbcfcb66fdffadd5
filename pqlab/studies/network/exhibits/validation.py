"""Other authors' results that do not depend on the host, beside a run's own.

`docs/reference/network.md` has the sources.
"""

import math
from dataclasses import dataclass

import pandas as pd

from pqlab.exhibits.outside_checks import OutsideCheck
from pqlab.results.mixed_run import best_of
from pqlab.studies.network.analysis.cells import has_only_delay, is_plain
from pqlab.studies.network.columns import ETHERNET_MTU
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.parameters import CUBIC
from pqlab.studies.network.run import NetworkRun
from pqlab.studies.network.sweeps import CLASSICAL_KEM, CLASSICAL_SIGNATURE
from pqlab.tls.options import QUIC

# A quarter of a round trip tells a count from the next. Kernels differ in how soon they repair a loss.
_TOLERANCE_ROUND_TRIPS = 0.25
_TOLERANCE_UNDER_LOSS_PERCENT = 25


@dataclass(frozen=True)
class _Reply:
    """One of Sosnowski et al.'s handshakes, which they timed without TCP's opening, at a round trip of 1 s."""

    size_bytes: int
    tls_round_trips: float
    needs_cubic: bool
    """A congestion control that paces, such as BBR, spreads a reply that outgrows the window."""


@dataclass(frozen=True)
class _LossyMedian:
    """One of Paquin et al.'s medians."""

    name: str
    kems: tuple[str, ...]
    """Those of ours that need as many packets, with the most alike first."""
    median_ms: float


_SOSNOWSKIS_REPLIES = (_Reply(9_471, 1.002, needs_cubic=False), _Reply(36_153, 2.006, needs_cubic=True))
_LIKE_SIZE_SHARE = 0.1

# From emulation-exp/data/kex/*_31p169ms.csv of xvzcf/pq-tls-benchmark, at commit d8387e7.
_PAQUINS_MEDIANS = (
    _LossyMedian("elliptic curve", ("P-256", "X25519"), 64.06),
    _LossyMedian("Kyber512 hybrid", ("P256-Kyber512",), 64.15),
    _LossyMedian("FrodoKEM-640 hybrid", ("P256-FrodoKEM-640-AES",), 148.38),
)
_PAQUINS_LINK = {
    "delay_ms": 15.5,
    "loss_percent": 10,
    "jitter_ms": 0,
    "burst_packets": 0,
    "rate_kbit_s": 0,
    "uplink_kbit_s": 0,
    "mtu": ETHERNET_MTU,
}

# From montenegro-montes/TLS-QUIC, with X25519 and Ed25519 at a round trip of 40 ms.
_QUIC_DELAY_MS = 20
_QUIC_MEDIAN_MS = 42.5


def outside_checks(run: NetworkRun) -> list[OutsideCheck]:
    """Set a run's figures beside those of Sosnowski et al., Paquin et al. and a published comparison with QUIC.

    A result for which the run has no like cell is left out. QUIC's cell may come from a run of connections beside it.
    """
    run = best_of(run)
    checks = [_against_sosnowski(run, reply) for reply in _SOSNOWSKIS_REPLIES]
    checks += [_against_paquin(run, median) for median in _PAQUINS_MEDIANS]
    checks.append(_over_quic(run) or _over_quic(views.run_with_replies(run)))
    return [check for check in checks if check]


def _against_sosnowski(run: NetworkRun, theirs: _Reply) -> OutsideCheck | None:
    if theirs.needs_cubic and run.congestion_control != CUBIC:
        return None
    handshakes = views.with_usual_window(run)
    distance_bytes = (handshakes["server_flight_bytes"] - theirs.size_bytes).abs()
    is_alike = (
        (distance_bytes <= _LIKE_SIZE_SHARE * theirs.size_bytes)
        & (handshakes["mtu"] == ETHERNET_MTU)
        & (handshakes["client_flight_segments"] <= handshakes["initial_window_packets"])
    )
    if not is_alike.any():
        return None
    ours = handshakes.loc[distance_bytes[is_alike].idxmin()]
    tls_round_trips = ours["round_trips"] - 1
    return OutsideCheck(
        quantity=f"Round trips after TCP's own, with a {theirs.size_bytes / 1e3:.1f} kB reply "
        f"(ours {ours['server_flight_bytes'] / 1e3:.1f} kB)",
        source="Sosnowski et al.",
        theirs=f"{theirs.tls_round_trips:.2f}",
        ours=f"{tls_round_trips:.2f}",
        tolerance=f"{_TOLERANCE_ROUND_TRIPS:g}",
        agrees=bool(abs(tls_round_trips - theirs.tls_round_trips) <= _TOLERANCE_ROUND_TRIPS),
    )


def _against_paquin(run: NetworkRun, theirs: _LossyMedian) -> OutsideCheck | None:
    # Their code sets no congestion control, so we take it to be Linux's default.
    if run.congestion_control != CUBIC:
        return None
    cells = run.table("summary")
    has_their_link = (cells[list(_PAQUINS_LINK)] == pd.Series(_PAQUINS_LINK)).all(axis="columns")
    longest_agreeing_ms = theirs.median_ms * (1 + _TOLERANCE_UNDER_LOSS_PERCENT / 100)
    waits_long_enough = 1e3 * cells["timeout_s"] > longest_agreeing_ms
    alike = cells[
        has_their_link & waits_long_enough & is_plain(cells) & (cells["signature"] == CLASSICAL_SIGNATURE)
    ]
    kem = next((kem for kem in theirs.kems if kem in set(alike["kem"])), None)
    if kem is None:
        return None
    ours = alike[alike["kem"] == kem].sort_values("attempted").iloc[-1]
    median_ms = ours["median_of_all_ms"]
    return OutsideCheck(
        quantity=f"Median time (ms) at {_PAQUINS_LINK['loss_percent']}% loss, {theirs.name}",
        source="Paquin et al.",
        theirs=f"{theirs.median_ms:.0f}",
        ours=f"{median_ms:,.0f}" if math.isfinite(median_ms) else f">{1e3 * ours['timeout_s']:,g}",
        tolerance=f"{_TOLERANCE_UNDER_LOSS_PERCENT}%",
        agrees=bool(100 * abs(median_ms / theirs.median_ms - 1) <= _TOLERANCE_UNDER_LOSS_PERCENT),
    )


def _over_quic(run: NetworkRun) -> OutsideCheck | None:
    cells = run.table("summary")
    alike = cells[
        (cells["transport"] == QUIC)
        & is_plain(cells.assign(transport="tcp"))
        & has_only_delay(cells)
        & (cells["delay_ms"] == _QUIC_DELAY_MS)
        & (cells["kem"] == CLASSICAL_KEM)
        & cells["signature"].isin([CLASSICAL_SIGNATURE, "Ed25519"])
        & (cells["concurrency"] == 1)
        & (cells["completed"] > 0)
    ]
    if alike.empty:
        return None
    round_trip_ms = 2 * _QUIC_DELAY_MS
    theirs = _QUIC_MEDIAN_MS / round_trip_ms
    ours = alike.sort_values("attempted").iloc[-1]["median_of_all_ms"] / round_trip_ms
    return OutsideCheck(
        quantity=f"Classical QUIC handshake, in round trips of {round_trip_ms} ms",
        source="github.com/montenegro-montes/TLS-QUIC",
        theirs=f"{theirs:.2f}",
        ours=f"{ours:.2f}" if math.isfinite(ours) else "failed",
        tolerance=f"{_TOLERANCE_ROUND_TRIPS:g}",
        agrees=bool(abs(ours - theirs) <= _TOLERANCE_ROUND_TRIPS),
    )
