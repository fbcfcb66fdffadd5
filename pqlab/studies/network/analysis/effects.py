"""What the link and the options do to a handshake. Cells are compared within blocks."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.analysis.intervals import Estimate, around, paired_ratio, t_interval
from pqlab.studies.network.analysis.trials import CELL, LINK, LOAD, is_plain
from pqlab.tls.analysis.summary import SUITE

INITIAL_WINDOW_SEGMENTS = 10
"""Linux's, from RFC 6928."""
SHORTEST_COUNTABLE_RTT_MS = 20
"""Below this, round trips cannot be told from computation."""

CLIENTS_LAST_FLIGHT_BYTES = 64  # ChangeCipherSpec and Finished


def kind_of(kem: str, signature: str) -> str:
    exchange, proof = algorithms.find(kem, "kem").family, algorithms.find(signature, "signature").family
    if exchange == "hybrid":
        return "hybrid"
    if exchange == "classical":
        return "classical" if proof == "classical" else "pure signature"
    return "pure KEM" if proof == "classical" else "pure"


def post_quantum_share(trials: pd.DataFrame) -> pd.DataFrame:
    """What each suite adds to a classical one over the same lossless link, in ms and as a share of its own."""
    trials = trials[trials["loss_percent"] == 0]
    kinds = pd.Series(list(map(kind_of, trials["kem"], trials["signature"])), index=trials.index, dtype=str)
    rows, alike = [], [key for key in CELL if key not in SUITE]
    for _, link in trials.groupby(alike, observed=True):
        # By the catalogue's order, since choosing the quickest would let noise choose.
        classical = link[kinds[link.index] == "classical"]
        if classical.empty:
            continue
        kem, signature = min(classical[SUITE].itertuples(index=False), key=_catalogue_position)
        baseline = classical[(classical["kem"] == kem) & (classical["signature"] == signature)]
        for cell, group in link[kinds[link.index] != "classical"].groupby(CELL, observed=True):
            added_ms = _paired_difference(group, baseline, "latency_ms")
            ratio = paired_ratio(
                *(
                    it.set_index("repetition")["latency_ms"].reindex(added_ms.index)
                    for it in (group, baseline)
                )
            )[0]
            share = ratio.map(lambda times: 100 * (1 - 1 / times))
            row = dict(zip(CELL, cell, strict=True)) | {"baseline": f"{kem} + {signature}"}
            rows.append(row | t_interval(added_ms).columns("added_ms") | share.columns("share_percent"))
    return _frame(rows, ["baseline"], ["added_ms", "share_percent"])


def round_trips(trials: pd.DataFrame) -> pd.DataFrame:
    """The round trips that each cell took, beside those that slow start predicts from its two flights.

    Only where nothing but delay holds packets up. Both sides' CPU time is taken off the latency first.
    """
    is_clean = (trials[["loss_percent", "jitter_ms", "rate_kbit_s", "uplink_kbit_s"]] == 0).all(axis=1)
    trials = trials[is_clean & (2 * trials["delay_ms"] >= SHORTEST_COUNTABLE_RTT_MS) & ~trials["mutual_tls"]]
    rows = []
    for cell, group in trials[trials["completed"] > 0].groupby(CELL, observed=True):
        computing_ms = group["server_cpu_ms_per_conn"] + group["client_cpu_ms_per_conn"]
        taken = (group["latency_median_ms"] - computing_ms) / group["achieved_rtt_ms"]
        flights = {
            "client": group["bytes_sent"].mean() - CLIENTS_LAST_FLIGHT_BYTES,
            "server": group["bytes_received"].mean(),
        }
        segments = {side: math.ceil(size / group["mss_bytes"].median()) for side, size in flights.items()}
        row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
        for side in flights:
            row |= {f"{side}_flight_bytes": flights[side], f"{side}_flight_segments": segments[side]}
        # TCP's own, then the two flights' windows, of which the last of one and the first of the other share one.
        row["predicted_round_trips"] = windows_for(segments["client"]) + windows_for(segments["server"])
        rows.append(row | t_interval(taken).columns("round_trips"))
    flight_columns = [
        f"{side}_flight_{unit}" for side in ("client", "server") for unit in ("bytes", "segments")
    ]
    return _frame(rows, [*flight_columns, "predicted_round_trips"], ["round_trips"])


def windows_for(segments: int) -> int:
    """Slow start doubles the window with each round trip."""
    return math.ceil(math.log2(segments / INITIAL_WINDOW_SEGMENTS + 1))


def option_effects(trials: pd.DataFrame) -> pd.DataFrame:
    """Each cell with an option, less the plain handshake of the same suite over the same link."""
    changes = {
        "added_bytes": "handshake_bytes",
        "added_ms": "latency_ms",
        "added_at_server_ms": "server_handshake_ms",
    }
    rows = []
    for _, alike in trials.groupby([*SUITE, *LINK, *LOAD], observed=True):
        if (plain := alike[is_plain(alike)]).empty:
            continue
        for cell, group in alike[~is_plain(alike)].groupby(CELL, observed=True):
            row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
            row |= {name: int(group[name].sum()) for name in ("completed", "resumed", "compressed")}
            row |= {"plain_bytes": plain["handshake_bytes"].mean(), "plain_ms": plain["latency_ms"].mean()}
            for name, metric in changes.items():
                row |= t_interval(_paired_difference(group, plain, metric)).columns(name)
            rows.append(row)
    return _frame(rows, ["completed", "resumed", "compressed", "plain_bytes", "plain_ms"], list(changes))


def size_fit(trials: pd.DataFrame) -> pd.DataFrame:
    """Logistic fits of finishing on time against the handshake's size: at each loss, then over all of them.

    `trials` differ only in suite and loss. The odds ratio is for a handshake twice the size.
    """
    # From every trial of the suite, since under heavy loss none of its handshakes may complete.
    size = trials.groupby(SUITE, observed=True)["handshake_bytes"].transform("median")
    lossy = trials.assign(doublings=np.log2(size)).query("loss_percent > 0").dropna(subset="doublings")
    levels = {f"{loss:g}": group for loss, group in lossy.groupby("loss_percent")}
    # Where every attempt was on time, or none, a level says nothing about size.
    telling = [it for it in levels.values() if 0 < it["on_time"].sum() < it["attempted"].sum()]
    if len(levels) > 1:
        levels["all"] = pd.concat(telling) if telling else lossy
    rows = [
        {"loss_percent": loss, "trials": len(group), "attempted": int(group["attempted"].sum())}
        | _logistic(group)
        for loss, group in levels.items()
    ]
    columns = [
        "loss_percent",
        "trials",
        "attempted",
        *Estimate().columns("odds_ratio"),
        "intercept",
        "dispersion",
    ]
    return pd.DataFrame(rows, columns=columns)


def _logistic(trials: pd.DataFrame) -> dict[str, float]:
    """Quasi-binomial, with a count for each trial: the trials' scatter widens the interval, and never narrows it."""
    from statsmodels.api import GLM, families  # Slow to import, and seldom needed.

    late = trials["attempted"] - trials["on_time"]
    # Unless the sizes of the two outcomes overlap at some one loss, the likelihood has no maximum.
    sizes_on_time, sizes_late = (
        trials["doublings"].where(it > 0).groupby(trials["loss_percent"]) for it in (trials["on_time"], late)
    )
    if not (
        (sizes_on_time.max() > sizes_late.min()).any() and (sizes_late.max() > sizes_on_time.min()).any()
    ):
        return {}
    design = pd.get_dummies(trials["loss_percent"], dtype=float).assign(doublings=trials["doublings"])
    with warnings.catch_warnings(action="ignore"):  # A fit with no residual warns; it gets no interval below.
        fit = GLM(np.column_stack([trials["on_time"], late]), design.to_numpy(), families.Binomial()).fit()
    slope = Estimate(fit.params[-1])
    dispersion = fit.pearson_chi2 / fit.df_resid if fit.df_resid > 0 else math.nan
    if fit.df_resid > 0:
        slope = around(slope.value, fit.bse[-1] * math.sqrt(max(dispersion, 1)), fit.df_resid)
    intercept = fit.params[0] if len(fit.params) == 2 else math.nan
    with np.errstate(over="ignore"):
        return slope.map(np.exp).columns("odds_ratio") | {"intercept": intercept, "dispersion": dispersion}


def fitted_percent(fit: pd.Series, handshake_bytes: Any) -> Any:
    """The share on time that one loss level's fit gives."""
    return 100 / (1 + np.exp(-fit["intercept"] - np.log(fit["odds_ratio"]) * np.log2(handshake_bytes)))


def _paired_difference(trials: pd.DataFrame, baseline: pd.DataFrame, metric: str) -> pd.Series:
    return trials.set_index("repetition")[metric] - baseline.set_index("repetition")[metric]


def _catalogue_position(suite: tuple[str, str]) -> tuple[int, int]:
    return algorithms.names("signature").index(suite[1]), algorithms.names("kem").index(suite[0])


def _frame(rows: list[dict[str, Any]], plain: list[str], estimated: list[str]) -> pd.DataFrame:
    return pd.DataFrame(
        rows, columns=[*CELL, *plain, *(it for name in estimated for it in Estimate().columns(name))]
    )
