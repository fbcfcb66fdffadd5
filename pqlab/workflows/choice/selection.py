"""Check each suite against a budget, and find the Pareto front."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.text.formatting import MetricWords
from pqlab.workflows.choice.budget import Budget

COSTS = {
    "latency_ms": MetricWords("latency", "ms"),
    "ttlb_ms": MetricWords("time to last byte", "ms"),
    "energy_mj": MetricWords("energy", "mJ"),
    "handshake_bytes": MetricWords("size", "bytes"),
}
"""The costs that a budget may limit, by their column."""


def time_cost(costs: pd.DataFrame) -> str:
    """Name the time that ranks the suites: that to the last byte if the costs have it, or else the latency."""
    return "ttlb_ms" if "ttlb_ms" in costs else "latency_ms"


def judge_suites(costs: pd.DataFrame, budget: Budget) -> pd.DataFrame:
    """Add the columns `level`, `fits`, `why_not`, `warning` and `on_front`, and put the best suites first.

    Args:
        costs: A row for each suite, as `costs_of` makes them.
        budget: The limits.
    """
    verdicts = []
    for suite in costs.to_dict("records"):
        level = suite_level(suite["kem"], suite["signature"], classical_signature=budget.classical_signature)
        objections = list(_objections(suite, level, budget))
        verdicts.append(
            {
                "level": level,
                "fits": not objections,
                "why_not": "; ".join(objections),
                "warning": cautions(suite["kem"], suite["signature"]),
            }
        )
    judged = costs.join(pd.DataFrame(verdicts, index=costs.index))

    on_front = pareto_front(judged.loc[judged["fits"], [time_cost(costs), "energy_mj", "handshake_bytes"]])
    judged["on_front"] = on_front.reindex(judged.index, fill_value=False)
    order = ["on_front", "fits", time_cost(costs)]
    return judged.sort_values(order, ascending=[False, False, True], ignore_index=True)


def suite_level(kem: str, signature: str, *, classical_signature: bool) -> int:
    """Give the lower of a suite's two NIST categories. A classical algorithm has 0.

    Args:
        kem: The key exchange.
        signature: The signature.
        classical_signature: Whether to leave the signature out.
    """
    kem_level = algorithms.find(kem, "kem").nist_level or 0
    if classical_signature:
        return kem_level
    signature_level = algorithms.find(signature, "signature").nist_level or 0
    return min(kem_level, signature_level)


def cautions(kem: str, signature: str) -> str:
    """Name those of a suite's algorithms that have a known flaw or are not standardised."""
    flawed = []
    unregistered = []
    for algorithm in (algorithms.find(kem, "kem"), algorithms.find(signature, "signature")):
        if algorithm.caution:
            verb = "is built on" if algorithm.parts else "is"
            flawed.append(f"{algorithm.label} {verb} {algorithm.caution}")
        elif algorithm.codepoint_owner != "IANA":
            unregistered.append(f"{algorithm.label} has no standard codepoint")
    return "; ".join(flawed + unregistered)


def pareto_front(costs: pd.DataFrame) -> pd.Series:
    """Tell for each row whether it is on the Pareto front. A cost that any row lacks is left out.

    A row is on the front unless another is as good in every cost and better in one.
    """
    all_rows = costs.dropna(axis=1).to_numpy(float)
    on_front = []
    for row in all_rows:
        as_good_in_all = (all_rows <= row).all(axis=1)
        better_in_one = (all_rows < row).any(axis=1)
        on_front.append(not (as_good_in_all & better_in_one).any())
    return pd.Series(on_front, index=costs.index, dtype=bool)


def _objections(suite: Mapping[str, Any], level: int, budget: Budget) -> Iterator[str]:
    """Give each reason why a suite does not fit."""
    if level < budget.level:
        yield f"level {level} is below {budget.level}" if level else "it is not quantum-safe"
    if suite["unmeasured"]:
        yield suite["unmeasured"]
        return
    if suite["failed"]:
        yield f"{suite['failed']:,} of its attempts failed"
    for cost, limit in budget.cost_limits.items():
        yield from _cost_objections(suite, cost, limit)
    if budget.handshakes_per_s is not None:
        yield from _rate_objections(suite, budget.handshakes_per_s)


def _cost_objections(suite: Mapping[str, Any], cost: str, limit: float) -> Iterator[str]:
    words = COSTS[cost]
    upper_end = suite.get(f"{cost}_ci_high", math.nan)  # A size has no interval.
    if math.isnan(suite[cost]):
        yield f"its {words.name} was not measured"
    elif suite[cost] > limit:
        yield f"its {words.name} is over {limit:,.10g} {words.unit}"
    elif upper_end > limit:
        yield f"its {words.name}'s interval reaches past {limit:,.10g} {words.unit}"


def _rate_objections(suite: Mapping[str, Any], least_per_s: float) -> Iterator[str]:
    rate_per_s = suite["handshakes_per_s"]
    if math.isnan(rate_per_s) or rate_per_s < least_per_s:
        yield f"that many clients make fewer than {least_per_s:,.10g} handshakes a second"
    elif suite["handshakes_per_s_ci_low"] < least_per_s:
        yield f"its rate's interval reaches below {least_per_s:,.10g} a second"
