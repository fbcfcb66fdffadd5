"""The claims on the hosts under load: their temperature, peak power, memory and overload."""

import math
from dataclasses import replace

import pandas as pd

from pqlab.analysis.claims import MissingCellsError
from pqlab.analysis.energy_pass import timing_rows
from pqlab.studies.handshakes.claims.common import (
    PIS_OVER_5G,
    PLATEAU,
    THEIR_GRID,
    THEIR_SUITES,
    by_load,
    geometric_mean,
)
from pqlab.study import Needs, claim
from pqlab.tls.analysis.summary import CELL, is_of_suite

# Watts and degrees are those of one kind of board, and of one end only if each end has its own.
_TWO_PIS = Needs(host="pi", separate_hosts=True, essential=True)
_SLOWEST_SUITE = ("HQC-128", "SPHINCS+-SHA2-128f-simple")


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
    needs=replace(PIS_OVER_5G, algorithms=_SLOWEST_SUITE, loads=[40]),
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
    about=THEIR_GRID,
    metric="server_peak_memory_kb",
    scale="observed",
    at_most=1.25,
    section="IV-C3",
    needs=replace(THEIR_SUITES, loads=[1, 40]),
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
    about=THEIR_GRID,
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
    about=THEIR_GRID,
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
    about=THEIR_GRID,
    metric="server_peak_power_mw",
    scale="ratio",
    at_least=1,
    section="IV-D4",
    needs=replace(_TWO_PIS, loads=[40]),
)
def client_peaks_above_server(cells: pd.DataFrame, metric: str) -> float:
    """The mean ratio, client to server, at the highest load."""
    heaviest = _at_highest_load(cells)
    return geometric_mean(_readings(heaviest, "client_peak_power_mw") / heaviest[metric])


@claim(
    "The client stays about 5 to 7 °C cooler than the server",
    paper="hoque2026",
    about=THEIR_GRID,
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
    about=THEIR_GRID,
    metric="server_peak_temp_c",
    at_most=1,
    section="IV-C8",
    needs=Needs(host="pi", loads=PLATEAU),
)
def temperature_levels_off(cells: pd.DataFrame, metric: str) -> float:
    """The mean rise (°C) from 20 to 40 clients."""
    loads = by_load(cells, metric)
    if not set(PLATEAU) <= set(loads.columns):
        return math.nan
    lower, higher = PLATEAU
    return float((loads[higher] - loads[lower]).mean())


def _at_highest_load(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["concurrency"] == rows["concurrency"].max()]


def _means_of_cells(trials: pd.DataFrame, metric: str) -> pd.Series:
    return trials.groupby(CELL, observed=True)[metric].mean().dropna()


def _readings(cells: pd.DataFrame, column: str) -> pd.Series:
    """Get the other host's side of a comparison. That host may have no sensor."""
    if column not in cells or cells[column].isna().all():
        raise MissingCellsError("a reading from both hosts")
    return cells[column]
