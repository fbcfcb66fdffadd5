"""The claims on latency, energy and throughput, and on what limits them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.correlation import ALMOST_ONE, fit_energy_to_latency
from pqlab.studies.handshakes.analysis.hoques_set_up import ROUND_TRIPS_A_HANDSHAKE
from pqlab.studies.handshakes.claims.common import (
    KEMS,
    PIS_OVER_5G,
    PLATEAU,
    POST_QUANTUM_SIGNATURES,
    SIGNATURES,
    THEIR_GRID,
    THEIR_SUITES,
    by_load,
    geometric_mean,
)
from pqlab.study import Needs, claim
from pqlab.text.formatting import counted
from pqlab.tls.analysis.summary import CELL, SUITE, is_of_suite
from pqlab.tls.analysis.underload import is_underloaded


def _loads_at_plateau(measured_loads: Iterable[int]) -> list[int]:
    """Choose their 20 and 40 clients, or else the two highest loads."""
    loads = sorted(set(measured_loads))
    return list(PLATEAU) if set(PLATEAU) <= set(loads) else loads[-2:]


def _was_underloaded(trials: pd.DataFrame) -> str:
    """A rate says nothing of saturation if the trial's clients were mostly not connecting."""
    compared = trials[trials["concurrency"].isin(_loads_at_plateau(trials["concurrency"]))]
    count = int(is_underloaded(compared).sum())
    return f"{counted(count, 'trial')} kept fewer than half of the clients busy" if count else ""


@claim(
    "Energy per handshake follows latency, across all loads",
    paper="hoque2026",
    about=THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    section="IV-C2",
    needs=THEIR_SUITES,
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
    about=THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    section="IV-C2",
    needs=THEIR_SUITES,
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
    about=THEIR_GRID,
    metric="energy_above_idle_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    section="IV-D3",
    needs=THEIR_SUITES,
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
    about=THEIR_GRID,
    metric="latency_ms",
    scale="ratio",
    at_least=3,
    at_most=5,
    section="Abstract",
    needs=replace(PIS_OVER_5G, algorithms=POST_QUANTUM_SIGNATURES, loads=[4]),
    primary=True,
    compares=POST_QUANTUM_SIGNATURES,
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
    about=THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="ratio",
    at_least=1.5,
    at_most=2.5,
    section="Abstract",
    needs=replace(PIS_OVER_5G, algorithms=("HQC-128", *POST_QUANTUM_SIGNATURES), loads=[40]),
    primary=True,
    compares=POST_QUANTUM_SIGNATURES,
)
def hash_signatures_energy(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest energy ratio."""
    return _hash_over_lattice(cells, metric)


@claim(
    "The signature matters more to latency than the key exchange",
    paper="hoque2026",
    about=THEIR_GRID,
    metric="latency_ms",
    scale="ratio",
    at_least=1,
    section="IV-C",
    needs=THEIR_SUITES,
    primary=True,
    drop_each=SUITE,
    compares=(*KEMS, *SIGNATURES),
    remark=(
        "Whether the signature outweighs the key exchange comes down to SPHINCS+ against HQC-128. That HQC has "
        "only portable code, so a verdict with optimised signatures is partly one on the implementations."
    ),
)
def signature_outweighs_kem(cells: pd.DataFrame, metric: str) -> float:
    """The ratio of their shares of the variance of log latency."""
    levels_of_every_suite = by_load(cells, metric).dropna(axis="columns")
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
    about=THEIR_GRID,
    metric="latency_ms",
    scale="ratio",
    at_most=1.25,
    section="IV-C",
    needs=replace(PIS_OVER_5G, algorithms=["ML-KEM-512", "Falcon-512", "ML-DSA-44"]),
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
    about=THEIR_GRID,
    metric="energy_mj_per_conn",
    scale="ratio",
    at_most=1,
    section="IV-C2",
    threshold_from="paper",
    needs=replace(PIS_OVER_5G, loads=[1, 4]),
)
def energy_falls_from_1_to_4(cells: pd.DataFrame, metric: str) -> float:
    """The mean ratio, 4 clients to 1."""
    loads = by_load(cells, metric)
    if 1 not in loads or 4 not in loads:
        return math.nan
    return geometric_mean(loads[4] / loads[1])


@claim(
    "Throughput saturates",
    paper="hoque2026",
    about=THEIR_GRID,
    metric="throughput_kb_s",
    scale="ratio",
    at_least=0.8,
    at_most=1.1,
    network=True,
    section="IV-C4",
    needs=Needs(loads=PLATEAU),
    objection=_was_underloaded,
)
def throughput_saturates(cells: pd.DataFrame, metric: str) -> float:
    """The mean ratio, 40 clients to 20 (or else between the two highest loads)."""
    loads = by_load(cells, metric)
    if len(loads.columns) < 3:  # Two levels show a slope, but not that it has flattened.
        return math.nan
    lower, higher = _loads_at_plateau(loads.columns)
    return geometric_mean(loads[higher] / loads[lower])


@claim(
    "The round-trip time does not depend on the scheme",
    paper="hoque2026",
    about=THEIR_GRID,
    metric="rtt_ms",
    scale="ratio",
    at_most=1.25,
    network=True,
    section="IV-C5",
    needs=THEIR_SUITES,
    remark=(
        "TCP's smoothed RTT includes the time for which a busy peer holds back its ACK, so it can depend on "
        "the scheme when the path does not."
    ),
)
def rtt_independent_of_scheme(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The ratio of the highest suite's RTT to the lowest's."""
    suites_at_every_load = by_load(cells, metric).dropna()
    geometric_means = np.exp(np.log(suites_at_every_load).mean(axis="columns"))
    # Every pair is returned, so that the interval allows for picking the largest.
    ratios = {}
    for suite, other in permutations(geometric_means.index, 2):
        ratios[f"{suite} over {other}"] = geometric_means[suite] / geometric_means[other]
    return pd.Series(ratios, dtype=float)


@claim(
    "Retransmissions grow with load",
    paper="hoque2026",
    about=THEIR_GRID,
    metric="retransmissions",
    at_least=1,
    network=True,
    section="IV-C6",
    needs=replace(PIS_OVER_5G, loads=[1, 40]),
    remark=(
        "Retransmissions are counted over a fixed number of attempts for each client, so the count grows with C "
        "even at a constant rate. Their tables use 50 attempts, and a run with fewer counts fewer."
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
    about=THEIR_GRID,
    metric="rtt_ms",
    scale="ratio",
    at_most=0.5,
    network=True,
    section="IV-C5",
    needs=replace(PIS_OVER_5G, loads=[1]),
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
    about=THEIR_GRID,
    metric="server_cpu_percent",
    scale="ratio",
    at_least=20,
    each=True,
    network=True,
    section="IV-D1",
    needs=replace(PIS_OVER_5G, algorithms=SIGNATURES, loads=[40]),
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


def _correlation_within_concurrency(cells: pd.DataFrame, metric: str) -> float:
    """Average the Pearson r of each concurrency, by way of Fisher's z."""
    fits = fit_energy_to_latency(cells, metric).set_index("concurrency")
    within = fits["pearson_r"].drop("all").dropna()
    fisher_z = np.arctanh(within.clip(-ALMOST_ONE, ALMOST_ONE))
    return float(np.tanh(fisher_z.mean()))


def _hash_over_lattice(cells: pd.DataFrame, metric: str) -> pd.Series:
    """Divide each hash-based signature's cell by each lattice one's with the same KEM and concurrency."""
    if set(POST_QUANTUM_SIGNATURES) <= set(cells["signature"]):
        cells = cells[cells["signature"].isin(POST_QUANTUM_SIGNATURES)]  # The claim is about no larger ones.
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
