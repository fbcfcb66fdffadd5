"""Hoque and Aydeger's testable claims, in our own words, each with the number that decides it.

A threshold that the paper does not state is what its wording would lead a reader to expect, and "up to X" means
within a quarter of X. The primary claims are those of the paper's abstract.
"""

import math
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.analysis.claims import MissingCellsError
from pqlab.analysis.energy_pass import timing_rows
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.correlation import ALMOST_ONE, fit_energy_to_latency
from pqlab.studies.handshakes.analysis.hoques_set_up import ROUND_TRIPS_A_HANDSHAKE
from pqlab.study import Needs, claim
from pqlab.tls.analysis.summary import CELL, SUITE, is_of_suite

_KEMS = ("P-256", "X25519", "ML-KEM-512", "HQC-128")
_POST_QUANTUM_SIGNATURES = ("Falcon-512", "ML-DSA-44", "SPHINCS+-SHA2-128f-simple")
_SIGNATURES = ("ECDSA-P-256", *_POST_QUANTUM_SIGNATURES)
# Every latency of the paper's includes a floor near 100 ms, so not even its ratios transfer to other testbeds.
_PIS_OVER_5G = Needs(host="pi", path="5g", separate_hosts=True)
_THEIR_SUITES = replace(_PIS_OVER_5G, algorithms=(*_KEMS, *_SIGNATURES))
# Watts and degrees are those of one kind of board, and of one end only if each end has its own.
_TWO_PIS = Needs(host="pi", separate_hosts=True, essential=True)
_SLOWEST_SUITE = ("HQC-128", "SPHINCS+-SHA2-128f-simple")
_PLATEAU = (20, 40)
# A grid may have more suites than their 16, as the default one does.
_THEIR_GRID = {"kem": _KEMS, "signature": _SIGNATURES}


@claim(
    "Energy per handshake follows latency, across all loads",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    section="IV-C2",
    needs=_THEIR_SUITES,
    variant_of="energy-follows-latency-at-one-load",
    remark=(
        "Pooling the loads is our reading of “energy follows latency”. Hoque and Aydeger's Figure 2 shows two "
        "loads apart, so the claim counts once, at a given load."
    ),
)
def energy_follows_latency(cells: pd.DataFrame, metric: str) -> float:
    """The Pearson r over all cells."""
    if cells["concurrency"].nunique() < 2:
        return math.nan
    fits = fit_energy_to_latency(cells, metric).set_index("concurrency")
    return float(fits.loc["all", "pearson_r"])


@claim(
    "Energy per handshake follows latency, at a given load",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    section="IV-C2",
    needs=_THEIR_SUITES,
    primary=True,
    remark=(
        "With C looping clients, energy per handshake is nearly power × latency ÷ C by arithmetic, so it "
        "follows latency at any steady power."
    ),
)
def energy_follows_latency_at_one_load(cells: pd.DataFrame, metric: str) -> float:
    """The mean Pearson r within a concurrency."""
    return _correlation_within_concurrency(cells, metric)


@claim(
    "Energy above idle follows latency, at a given load",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="energy_above_idle_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    section="IV-D3",
    needs=_THEIR_SUITES,
    variant_of="energy-follows-latency-at-one-load",
    remark=(
        "Energy above idle is the stricter test, since it leaves out the power that the host would draw "
        "anyway."
    ),
)
def energy_above_idle_follows_latency(cells: pd.DataFrame, metric: str) -> float:
    """The mean Pearson r within a concurrency."""
    return _correlation_within_concurrency(cells, metric)


@claim(
    "Hash-based signatures take up to about 4 times as long as lattice ones",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="latency_ms",
    scale="ratio",
    at_least=3,
    at_most=5,
    section="Abstract",
    needs=replace(_PIS_OVER_5G, algorithms=_POST_QUANTUM_SIGNATURES, loads=[4]),
    primary=True,
    compares=_POST_QUANTUM_SIGNATURES,
    remark=(
        "Hoque and Aydeger do not say which code their liboqs ran. On a Pi, liboqs 0.13 has NEON code for Falcon "
        "and only portable code for ML-DSA and SPHINCS+, so the ratios between signatures depend on the code too."
    ),
)
def hash_signatures_latency(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest latency ratio."""
    return _hash_over_lattice(cells, metric)


@claim(
    "Hash-based signatures take up to about twice the energy of lattice ones",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="ratio",
    at_least=1.5,
    at_most=2.5,
    section="Abstract",
    needs=replace(_PIS_OVER_5G, algorithms=("HQC-128", *_POST_QUANTUM_SIGNATURES), loads=[40]),
    primary=True,
    compares=_POST_QUANTUM_SIGNATURES,
)
def hash_signatures_energy(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest energy ratio."""
    return _hash_over_lattice(cells, metric)


@claim(
    "The signature matters more to latency than the key exchange",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="latency_ms",
    scale="ratio",
    at_least=1,
    section="IV-C",
    needs=_THEIR_SUITES,
    primary=True,
    drop_each=SUITE,
    compares=(*_KEMS, *_SIGNATURES),
    remark=(
        "Whether the signature outweighs the key exchange comes down to SPHINCS+ against HQC-128. That HQC has "
        "only portable code, so a verdict with optimised signatures is partly one on the implementations."
    ),
)
def signature_outweighs_kem(cells: pd.DataFrame, metric: str) -> float:
    """The ratio of their shares of the variance of log latency."""
    levels_of_every_suite = _by_load(cells, metric).dropna(axis="columns")
    log_means = np.log(levels_of_every_suite).mean(axis="columns")
    if log_means.empty:
        return math.nan
    grid = log_means.unstack("signature")
    if min(grid.shape) < 2 or grid.isna().any(axis=None):
        return math.nan
    # On a full grid, these variances are in the ratio of the two main effects' sums of squares.
    between_signatures = grid.mean(axis="index").var(ddof=0)
    between_kems = grid.mean(axis="columns").var(ddof=0)
    return float(np.divide(between_signatures, between_kems))


@claim(
    "ML-KEM with a lattice signature stays near classical latency",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="latency_ms",
    scale="ratio",
    at_most=1.25,
    section="IV-C",
    needs=replace(_PIS_OVER_5G, algorithms=["ML-KEM-512", "Falcon-512", "ML-DSA-44"]),
    compares=("P-256", "X25519", "ECDSA-P-256", "ML-KEM-512", "Falcon-512", "ML-DSA-44"),
)
def lattice_near_classical(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio to the classical baseline."""
    baseline = find_baseline(cells)
    if baseline is None:
        return math.nan
    lattice = cells[cells["kem"].str.startswith("ML-KEM") & _signs_with(cells, "lattice")]
    classical = cells[is_of_suite(cells, baseline)]
    return _pair_ratios(lattice, classical, ["concurrency"], metric)


@claim(
    "Energy per handshake falls from 1 to 4 clients",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="ratio",
    at_most=1,
    section="IV-C2",
    threshold_from="paper",
    needs=replace(_PIS_OVER_5G, loads=[1, 4]),
)
def energy_falls_from_1_to_4(cells: pd.DataFrame, metric: str) -> float:
    """The mean ratio, 4 clients to 1."""
    by_load = _by_load(cells, metric)
    if 1 not in by_load or 4 not in by_load:
        return math.nan
    return _geometric_mean(by_load[4] / by_load[1])


@claim(
    "Throughput saturates",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="throughput_kb_s",
    scale="ratio",
    at_least=0.8,
    at_most=1.1,
    network=True,
    section="IV-C4",
    needs=Needs(loads=_PLATEAU),
)
def throughput_saturates(cells: pd.DataFrame, metric: str) -> float:
    """The mean ratio, 40 clients to 20 (or else between the two highest loads)."""
    by_load = _by_load(cells, metric)
    if len(by_load.columns) < 3:  # Two levels show a slope, but not that it has flattened.
        return math.nan
    has_their_loads = set(_PLATEAU) <= set(by_load.columns)
    lower, higher = _PLATEAU if has_their_loads else by_load.columns[-2:]
    return _geometric_mean(by_load[higher] / by_load[lower])


@claim(
    "The round-trip time does not depend on the scheme",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="rtt_ms",
    scale="ratio",
    at_most=1.25,
    network=True,
    section="IV-C5",
    needs=_THEIR_SUITES,
    remark=(
        "TCP's smoothed RTT includes the time for which a busy peer holds back its ACK, so it can depend on "
        "the scheme when the path does not."
    ),
)
def rtt_independent_of_scheme(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The ratio of the highest suite's RTT to the lowest's."""
    suites_at_every_load = _by_load(cells, metric).dropna()
    geometric_means = np.exp(np.log(suites_at_every_load).mean(axis="columns"))
    # Every pair is returned, so that the interval allows for picking the largest.
    ratios = {}
    for suite, other in permutations(geometric_means.index, 2):
        ratios[f"{suite} over {other}"] = geometric_means[suite] / geometric_means[other]
    return pd.Series(ratios, dtype=float)


@claim(
    "Retransmissions grow with load",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="retransmissions",
    at_least=1,
    network=True,
    section="IV-C6",
    needs=replace(_PIS_OVER_5G, loads=[1, 40]),
    remark=(
        "Retransmissions are counted per attempts × C handshakes, so the count grows with C even at a "
        "constant rate."
    ),
)
def retransmissions_grow(cells: pd.DataFrame, metric: str) -> float:
    """The mean rise from the lowest load to the highest."""
    counts = cells.set_index(SUITE)[metric]
    loads = cells["concurrency"].to_numpy()
    if loads.min() == loads.max():
        return math.nan
    rise = counts[loads == loads.max()] - counts[loads == loads.min()]
    return float(rise.mean())


@claim(
    "The network is not what limits latency",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="rtt_ms",
    scale="ratio",
    at_most=0.5,
    network=True,
    section="IV-C5",
    needs=replace(_PIS_OVER_5G, loads=[1]),
    primary=True,
)
def network_is_not_the_limit(cells: pd.DataFrame, metric: str) -> float:
    """The mean share of latency in two round trips, at the lowest load."""
    lightest = cells[cells["concurrency"] == cells["concurrency"].min()]
    shares = ROUND_TRIPS_A_HANDSHAKE * lightest[metric] / lightest["latency_ms"]
    return float(shares.mean())


@claim(
    "Computation is what limits the loaded server",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="server_cpu_percent",
    scale="ratio",
    at_least=20,
    each=True,
    network=True,
    section="IV-D1",
    needs=replace(_PIS_OVER_5G, algorithms=_SIGNATURES, loads=[40]),
    primary=True,
    remark=(
        "A server that computes without a pause keeps at least one core busy, which is 25% of a Pi. The "
        "original notes that its CPU figures average short bursts over all cores."
    ),
)
def computation_is_the_limit(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The server's CPU use (%) with each signature, at the highest load."""
    highest_level = cells["concurrency"].max()
    if highest_level == 1:
        return math.nan
    return cells[cells["concurrency"] == highest_level].groupby("signature", observed=True)[metric].mean()


@claim(
    "The server stays below the temperature at which it throttles",
    paper="hoque2026",
    metric="server_peak_temp_c",
    scale="observed",
    at_most=79.9,
    section="IV-C8",
    threshold_from="paper",
    needs=Needs(host="pi", loads=[40]),
)
def below_throttling_temperature(trials: pd.DataFrame, metric: str) -> float:
    """The highest temperature (°C)."""
    return float(trials[metric].max())


# It needs no class of host, since only a Pi's firmware gives this reading.
@claim(
    "No host is throttled",
    paper="hoque2026",
    metric="throttled",
    scale="observed",
    at_most=0,
    section="IV-B5",
    threshold_from="paper",
)
def no_throttling(trials: pd.DataFrame, metric: str) -> float:
    """The trials that the firmware flagged."""
    return float(trials[metric].sum())


@claim(
    "The slowest suite leaves handshakes incomplete under overload",
    paper="hoque2026",
    metric="completed",
    scale="observed",
    at_most=90,
    section="IV-C6",
    needs=replace(_PIS_OVER_5G, algorithms=_SLOWEST_SUITE, loads=[40]),
    remark=(
        "Hoque and Aydeger's text gives about 1,315 of 2,000 handshakes, or 66%, and their tables no count. They "
        "state no timeout, on which the share depends. Ours is the run's timeout_s."
    ),
)
def overload_leaves_handshakes_incomplete(trials: pd.DataFrame, metric: str) -> float:
    """The share (%) of HQC-128 + SPHINCS+ attempts that completed, at the highest load."""
    of_suite = timing_rows(trials[is_of_suite(trials, _SLOWEST_SUITE)])
    heaviest = _at_highest_load(of_suite)
    if heaviest.empty or heaviest["concurrency"].max() == 1:
        return math.nan
    return float(100 * heaviest[metric].sum() / heaviest["attempted"].sum())


@claim(
    "The server's memory is the same for every suite and load",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="server_peak_memory_kb",
    scale="observed",
    at_most=1.25,
    section="IV-C3",
    needs=replace(_THEIR_SUITES, loads=[1, 40]),
    remark=(
        "Hoque and Aydeger give 5.8 to 6.2 MB, and do not say of which process. Memory depends on the server's "
        "design: pqlab's has a thread for each connection, and bssl's takes one connection at a time."
    ),
)
def memory_is_stable(trials: pd.DataFrame, metric: str) -> float:
    """The ratio of the highest cell's peak memory to the lowest's."""
    peaks_kb = _means_of_cells(trials, metric)
    if len(peaks_kb) < 2:
        return math.nan
    return float(peaks_kb.max() / peaks_kb.min())


@claim(
    "The server's peak power stays within about 5 W",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="server_peak_power_mw",
    scale="observed",
    at_most=5.5,
    section="IV-C7",
    needs=replace(_TWO_PIS, loads=[40]),
    remark="The limit of 5.5 W is their 5 W with the 10% error that they give for the sensor.",
)
def server_peak_power(trials: pd.DataFrame, metric: str) -> float:
    """The highest cell's peak power (W)."""
    return float(_means_of_cells(trials, metric).max() / 1e3)


@claim(
    "The client's peak power reaches up to about 8 W",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="client_peak_power_mw",
    scale="observed",
    at_least=6,
    at_most=10,
    section="IV-C7",
    needs=replace(_TWO_PIS, loads=[40]),
)
def client_peak_power(trials: pd.DataFrame, metric: str) -> float:
    """The highest cell's peak power (W)."""
    return float(_means_of_cells(trials, metric).max() / 1e3)


@claim(
    "The client's peak power is above the server's",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="server_peak_power_mw",
    scale="ratio",
    at_least=1,
    section="IV-D4",
    needs=replace(_TWO_PIS, loads=[40]),
)
def client_peaks_above_server(cells: pd.DataFrame, metric: str) -> float:
    """The mean ratio, client to server, at the highest load."""
    heaviest = _at_highest_load(cells)
    return _geometric_mean(_readings(heaviest, "client_peak_power_mw") / heaviest[metric])


@claim(
    "The client stays about 5 to 7 °C cooler than the server",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="client_peak_temp_c",
    at_least=4,
    at_most=8,
    section="IV-C8",
    needs=_TWO_PIS,
    remark="Two boards also differ in their cooling, so a difference of temperature need not come from their roles.",
)
def client_is_cooler(cells: pd.DataFrame, metric: str) -> float:
    """The mean difference of peak temperature (°C), server less client."""
    return float((_readings(cells, "server_peak_temp_c") - cells[metric]).mean())


@claim(
    "The server's temperature levels off from 20 clients",
    paper="hoque2026",
    about=_THEIR_GRID,
    metric="server_peak_temp_c",
    at_most=1,
    section="IV-C8",
    needs=Needs(host="pi", loads=_PLATEAU),
)
def temperature_levels_off(cells: pd.DataFrame, metric: str) -> float:
    """The mean rise (°C) from 20 to 40 clients."""
    by_load = _by_load(cells, metric)
    if not set(_PLATEAU) <= set(by_load.columns):
        return math.nan
    lower, higher = _PLATEAU
    return float((by_load[higher] - by_load[lower]).mean())


def _at_highest_load(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["concurrency"] == rows["concurrency"].max()]


def _means_of_cells(trials: pd.DataFrame, metric: str) -> pd.Series:
    return trials.groupby(CELL, observed=True)[metric].mean().dropna()


def _readings(cells: pd.DataFrame, column: str) -> pd.Series:
    """Get the other host's side of a comparison. That host may have no sensor."""
    if column not in cells or cells[column].isna().all():
        raise MissingCellsError("a reading from both hosts")
    return cells[column]


def _correlation_within_concurrency(cells: pd.DataFrame, metric: str) -> float:
    """Average the Pearson r of each concurrency, by way of Fisher's z."""
    fits = fit_energy_to_latency(cells, metric).set_index("concurrency")
    within = fits["pearson_r"].drop("all").dropna()
    fisher_z = np.arctanh(within.clip(-ALMOST_ONE, ALMOST_ONE))
    return float(np.tanh(fisher_z.mean()))


def _hash_over_lattice(cells: pd.DataFrame, metric: str) -> pd.Series:
    """Divide each hash-based signature's cell by each lattice one's with the same KEM and concurrency."""
    if set(_POST_QUANTUM_SIGNATURES) <= set(cells["signature"]):
        cells = cells[cells["signature"].isin(_POST_QUANTUM_SIGNATURES)]  # The claim is about no larger ones.
    hash_based = cells[_signs_with(cells, "hash")]
    lattice = cells[_signs_with(cells, "lattice")]
    return _pair_ratios(hash_based, lattice, ["kem", "concurrency"], metric)


def _signs_with(cells: pd.DataFrame, family: algorithms.Family) -> pd.Series:
    """Mark the cells whose signature is of this family."""
    names = [algorithm.name for algorithm in algorithms.CATALOGUE if algorithm.family == family]
    return cells["signature"].isin(names)


def _pair_ratios(above: pd.DataFrame, below: pd.DataFrame, alike: list[str], metric: str) -> pd.Series:
    """Divide each cell of `above` by each cell of `below` that agrees with it in the columns `alike`."""
    pairs = above.merge(below, on=alike, suffixes=("", "_below"))
    # The jackknife finds each ratio again by its index, so the index names both cells.
    cell_columns = [name for name in pairs if name.removesuffix("_below") in CELL]
    pairs = pairs.set_index(cell_columns)
    return pairs[metric] / pairs[f"{metric}_below"]


def _by_load(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Lay a metric out with a row for each suite, and a column for each concurrency in rising order."""
    return cells.pivot_table(metric, index=SUITE, columns="concurrency", observed=True)


def _geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))
