"""The number that decides each claim about handshakes."""

import math
from itertools import permutations

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.fits import correlation
from pqlab.study import claim
from pqlab.tls.analysis.summary import CELL, SUITE


@claim(
    "Energy per handshake follows latency, across all loads",
    paper="hoque2026",
    metric="energy_mj_per_conn",
    scale="correlation",
    at_least=0.7,
)
def energy_follows_latency(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The Pearson r over all cells."""
    return _pooled_correlation(cells, metric)


@claim(
    "Energy per handshake follows latency, at a given load",
    paper="hoque2026",
    metric="energy_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    remark="With C looping clients, energy per handshake is nearly power × latency ÷ C by arithmetic, so it follows latency at any steady power.",
)
def energy_follows_latency_at_one_load(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean Pearson r within a concurrency."""
    return _correlation_within_concurrency(cells, metric)


@claim(
    "Energy above idle follows latency, at a given load",
    paper="hoque2026",
    metric="energy_above_idle_mj_per_conn",
    scale="correlation",
    at_least=0.7,
    remark="Energy above idle is the stricter test, since it leaves out the power that the host would draw anyway.",
)
def energy_above_idle_follows_latency(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean Pearson r within a concurrency."""
    return _correlation_within_concurrency(cells, metric)


@claim(
    "Hash-based signatures take up to about 4 times as long as lattice ones",
    paper="hoque2026",
    metric="latency_ms",
    scale="ratio",
    at_least=3,
    at_most=5,
)
def hash_signatures_latency(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest latency ratio."""
    return _largest_hash_over_lattice(cells, metric)


@claim(
    "Hash-based signatures take up to about twice the energy of lattice ones",
    paper="hoque2026",
    metric="energy_mj_per_conn",
    scale="ratio",
    at_least=1.5,
    at_most=2.5,
)
def hash_signatures_energy(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest energy ratio."""
    return _largest_hash_over_lattice(cells, metric)


@claim(
    "The signature matters more to latency than the key exchange",
    paper="hoque2026",
    metric="latency_ms",
    scale="ratio",
    at_least=1,
)
def signature_outweighs_kem(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The ratio of their shares of the variance of log latency."""
    return _signature_over_kem_variance(cells, metric)


@claim(
    "ML-KEM with a lattice signature stays near classical latency",
    paper="hoque2026",
    metric="latency_ms",
    scale="ratio",
    at_most=1.25,
)
def lattice_near_classical(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The largest ratio to the classical baseline."""
    return _largest_lattice_over_classical(cells, metric)


@claim(
    "Energy per handshake falls from 1 to 4 clients",
    paper="hoque2026",
    metric="energy_mj_per_conn",
    scale="ratio",
    at_most=1,
)
def energy_falls_from_1_to_4(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean ratio, 4 clients to 1."""
    return _four_clients_over_one(cells, metric)


@claim(
    "Throughput saturates",
    paper="hoque2026",
    metric="throughput_kb_s",
    scale="ratio",
    at_least=0.8,
    at_most=1.1,
)
def throughput_saturates(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean ratio between the two highest loads."""
    return _last_step_ratio(cells, metric)


@claim(
    "The round-trip time does not depend on the scheme",
    paper="hoque2026",
    metric="rtt_ms",
    scale="ratio",
    at_most=1.25,
    network=True,
    remark="TCP's smoothed RTT includes the time for which a busy peer holds back its ACK, so it can depend on the scheme when the path does not.",
)
def rtt_independent_of_scheme(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The ratio of the highest suite's RTT to the lowest's."""
    return _slowest_over_fastest_suite(cells, metric)


@claim(
    "Retransmissions grow with load",
    paper="hoque2026",
    metric="retransmissions",
    at_least=1,
    network=True,
    remark="Retransmissions are counted per attempts × C handshakes, so the count grows with C even at a constant rate.",
)
def retransmissions_grow(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean rise from the lowest load to the highest."""
    return _rise_with_load(cells, metric)


@claim(
    "The network is not what limits latency",
    paper="hoque2026",
    metric="rtt_ms",
    scale="ratio",
    at_most=0.5,
    network=True,
)
def network_is_not_the_limit(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean share of latency in two round trips, at the lowest load."""
    return _round_trips_share(cells, metric)


@claim(
    "Computation is what limits the loaded server",
    paper="hoque2026",
    metric="server_cpu_percent",
    at_least=20,
    network=True,
    remark="A server that computes without a pause keeps at least one core busy, which is 25% of a Pi. The original notes that its CPU figures average short bursts over all cores.",
)
def computation_is_the_limit(cells: pd.DataFrame, metric: str) -> float | pd.Series:
    """The mean server CPU use (%) at the highest load."""
    return _mean_at_highest_load(cells, metric)


@claim(
    "The server stays below the temperature at which it throttles",
    paper="hoque2026",
    metric="server_peak_temp_c",
    scale="observed",
    at_most=79.9,
)
def below_throttling_temperature(trials: pd.DataFrame, metric: str) -> float | pd.Series:
    """The highest temperature (°C)."""
    return _highest(trials, metric)


@claim("No host is throttled", paper="hoque2026", metric="throttled", scale="observed", at_most=0)
def no_throttling(trials: pd.DataFrame, metric: str) -> float | pd.Series:
    """The trials that the firmware flagged."""
    return _count(trials, metric)


def _pooled_correlation(cells: pd.DataFrame, metric: str) -> float:
    if cells["concurrency"].nunique() < 2:
        return math.nan
    return float(correlation(cells, metric)["pearson_r"].iloc[0])


def _correlation_within_concurrency(cells: pd.DataFrame, metric: str) -> float:
    within = correlation(cells, metric)["pearson_r"].iloc[1:].dropna()
    return float(np.tanh(np.arctanh(within.clip(-1 + 1e-12, 1 - 1e-12)).mean()))


def _largest_hash_over_lattice(cells: pd.DataFrame, metric: str) -> pd.Series:
    hashed, lattice = cells[_signs_with(cells, "hash")], cells[_signs_with(cells, "lattice")]
    return _pair_ratios(hashed, lattice, ["kem", "concurrency"], metric)


def _largest_lattice_over_classical(cells: pd.DataFrame, metric: str) -> pd.Series:
    kem, signature = find_baseline(cells) or (None, None)
    is_lattice = cells["kem"].str.startswith("ML-KEM") & _signs_with(cells, "lattice")
    baseline = cells[(cells["kem"] == kem) & (cells["signature"] == signature)]
    return _pair_ratios(cells[is_lattice], baseline, ["concurrency"], metric)


def _signature_over_kem_variance(cells: pd.DataFrame, metric: str) -> float:
    """On a full grid, the ratio of the two main effects' sums of squares."""
    logs = np.log(cells.pivot_table(metric, SUITE, "concurrency", observed=True).dropna(axis=1)).mean(axis=1)
    grid = logs.unstack() if len(logs) else pd.DataFrame()
    if min(grid.shape) < 2 or grid.isna().any(axis=None):
        return math.nan
    return float(np.divide(grid.mean(axis=0).var(ddof=0), grid.mean(axis=1).var(ddof=0)))


def _four_clients_over_one(cells: pd.DataFrame, metric: str) -> float:
    return _mean_ratio(_by_load(cells, metric), 4, 1)


def _last_step_ratio(cells: pd.DataFrame, metric: str) -> float:
    by_load = _by_load(cells, metric)
    if len(by_load.columns) < 3:  # Two levels show a slope, but not that it has flattened.
        return math.nan
    return _mean_ratio(by_load, by_load.columns[-1], by_load.columns[-2])


def _slowest_over_fastest_suite(cells: pd.DataFrame, metric: str) -> pd.Series:
    means = np.exp(np.log(_by_load(cells, metric).dropna()).mean(axis=1))
    return pd.Series({str((a, b)): means[a] / means[b] for a, b in permutations(means.index, 2)}, dtype=float)


def _rise_with_load(cells: pd.DataFrame, metric: str) -> float:
    by_load = _by_load(cells, metric)
    return float((by_load.iloc[:, -1] - by_load.iloc[:, 0]).mean()) if len(by_load.columns) > 1 else math.nan


def _round_trips_share(cells: pd.DataFrame, metric: str) -> float:
    """TCP and TLS 1.3 take a round trip each."""
    lowest = cells[cells["concurrency"] == cells["concurrency"].min()]
    return float((2 * lowest[metric] / lowest["latency_ms"]).mean())


def _mean_at_highest_load(cells: pd.DataFrame, metric: str) -> float:
    if cells["concurrency"].max() == 1:
        return math.nan
    return float(cells.loc[cells["concurrency"] == cells["concurrency"].max(), metric].mean())


def _highest(trials: pd.DataFrame, metric: str) -> float:
    return float(trials[metric].max())


def _count(trials: pd.DataFrame, metric: str) -> float:
    return float(trials[metric].sum())


def _signs_with(cells: pd.DataFrame, family: algorithms.Family) -> pd.Series:
    return cells["signature"].isin([it.name for it in algorithms.CATALOGUE if it.family == family])


def _pair_ratios(above: pd.DataFrame, below: pd.DataFrame, alike: list[str], metric: str) -> pd.Series:
    pairs = above.merge(below, on=alike, suffixes=("", "_below"))
    pairs = pairs.set_index([name for name in pairs if name.removesuffix("_below") in CELL])
    return pairs[metric] / pairs[f"{metric}_below"]


def _by_load(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    return cells.pivot_table(metric, SUITE, "concurrency", observed=True)


def _mean_ratio(by_load: pd.DataFrame, above: int, below: int) -> float:
    if not {above, below} <= set(by_load.columns):
        return math.nan
    return float(np.exp(np.log(by_load[above] / by_load[below]).mean()))
