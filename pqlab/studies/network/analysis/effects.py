"""What post-quantum algorithms and TLS options add to a handshake. Cells are compared within blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab import algorithms
from pqlab.analysis.estimates import scope, signed_mean
from pqlab.analysis.intervals import Estimate
from pqlab.analysis.pairing import Labels, Pairs
from pqlab.studies.network.analysis.cells import CELL, has_plain_handshake, interval_columns
from pqlab.studies.network.columns import DATA, LINK, LOAD
from pqlab.tls.analysis.summary import SUITE, is_of_suite

_OPTION_COUNTS = ("completed", "resumed", "compressed", "retried")
_OPTION_EFFECTS = {
    "added_bytes": "handshake_bytes",
    "added_ms": "latency_ms",
    "added_at_server_ms": "server_handshake_ms",
}
"""Each column of `option_effects`, with the metric of which it is a difference."""


@dataclass(frozen=True)
class Comparison:
    """A cell's trials, and those of its baseline."""

    cell: Labels
    trials: pd.DataFrame
    baseline_name: str
    baseline_trials: pd.DataFrame


def kind_of(kem: str, signature: str) -> str:
    """Classify a suite as "classical", "hybrid", "pure KEM", "pure signature" or "pure"."""
    kem_family = algorithms.find(kem, "kem").family
    has_classical_signature = algorithms.find(signature, "signature").family == "classical"
    if kem_family == "hybrid":
        return "hybrid"
    if kem_family == "classical":
        return "classical" if has_classical_signature else "pure signature"
    return "pure KEM" if has_classical_signature else "pure"


def against_baselines(trials: pd.DataFrame, chosen: Labels | None = None) -> Iterator[Comparison]:
    """Set each cell beside the one that differs only in having a classical suite, or the `chosen` one."""
    all_but_suite = [column for column in CELL if column not in SUITE]
    for _, alike in trials.groupby(all_but_suite, observed=True):
        if chosen:
            is_candidate = is_of_suite(alike, (chosen["kem"], chosen["signature"]))
        else:
            is_candidate = alike["kem"].combine(alike["signature"], kind_of) == "classical"
        if not is_candidate.any():
            continue
        candidates = alike.loc[is_candidate, SUITE].itertuples(index=False)
        # The baseline is the first in the catalogue. Taking the quickest would let noise choose it.
        baseline_suite = min(candidates, key=_catalogue_position)
        baseline = alike[is_of_suite(alike, baseline_suite)]
        for cell, group in alike[~is_candidate].groupby(CELL, observed=True):
            yield Comparison(dict(zip(CELL, cell, strict=True)), group, " + ".join(baseline_suite), baseline)


def post_quantum_share(trials: pd.DataFrame, chosen: Labels | None = None) -> pd.DataFrame:
    """Find the latency that each suite adds to a classical one over the same lossless link.

    It is given in ms, and as a percentage of the suite's own latency. With a `chosen` baseline, every other
    suite is set against that one instead.
    """
    rows = []
    for comparison in against_baselines(trials[trials["loss_percent"] == 0], chosen):
        row: dict[str, Any] = {**comparison.cell, "baseline": comparison.baseline_name}
        latencies = Pairs.of(comparison.trials, comparison.baseline_trials, "latency_ms")
        row |= signed_mean(latencies.differences()).columns("added_ms")
        row |= share_percent(latencies).columns("share_percent")
        row["interval_scope"] = scope(latencies.replicate_count)
        rows.append(row)
    figures = interval_columns("added_ms", "share_percent")
    return pd.DataFrame(rows, columns=[*CELL, "baseline", *figures, "interval_scope"])


def option_effects(trials: pd.DataFrame) -> pd.DataFrame:
    """Subtract from each cell with a TLS option the plain handshake of the same suite, link and data."""
    rows = []
    for _, alike in trials.groupby([*SUITE, *LINK, *DATA, *LOAD], observed=True):
        plain = alike[has_plain_handshake(alike)]
        if plain.empty:
            continue
        for cell, group in alike[~has_plain_handshake(alike)].groupby(CELL, observed=True):
            row: dict[str, Any] = dict(zip(CELL, cell, strict=True))
            for count in _OPTION_COUNTS:
                row[count] = int(group[count].sum())
            row["plain_bytes"] = plain["handshake_bytes"].mean()
            row["plain_ms"] = plain["latency_ms"].mean()
            rows.append(row | _effects_of_option(group, plain))
    columns = [*CELL, *_OPTION_COUNTS, "plain_bytes", "plain_ms", *interval_columns(*_OPTION_EFFECTS)]
    return pd.DataFrame(rows, columns=[*columns, "interval_scope"])


def share_percent(costs: Pairs) -> Estimate:
    """Estimate (a − b) ÷ a as a percentage, from the ratio of the two within each block."""
    return signed_mean(costs.log_ratios()).map(lambda log_ratio: 100 * (1 - math.exp(-log_ratio)))


def _effects_of_option(trials: pd.DataFrame, plain: pd.DataFrame) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    replicate_counts = []
    for effect, metric in _OPTION_EFFECTS.items():
        pairs = Pairs.of(trials, plain, metric)
        columns |= signed_mean(pairs.differences()).columns(effect)
        if len(pairs):
            replicate_counts.append(pairs.replicate_count)
    return columns | {"interval_scope": scope(min(replicate_counts, default=1))}


def _catalogue_position(suite: tuple[str, str]) -> tuple[int, int]:
    kem, signature = suite
    return algorithms.names("signature").index(signature), algorithms.names("kem").index(kem)
