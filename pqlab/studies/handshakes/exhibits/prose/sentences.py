"""Sentences that several of the handshake study's texts use. Each notes its numbers in `numbers`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.exhibits.text import Numbers
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.text.formatting import coefficient, counted, estimate, listed, suite_name
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.quantities import quantity_unit

_FACTOR_NAMES = {"signature": "the signature", "kem": "the key exchange", "concurrency": "concurrency"}


def range_over_suites(numbers: Numbers, name: str, cells: pd.DataFrame, metric: str, subject: str) -> str:
    """Say which suites had the lowest and the highest value of a metric, and what that leaves out.

    Args:
        numbers: Where the numbers are noted.
        name: The start of their names.
        cells: The summary's rows at one concurrency.
        metric: A column of `cells`.
        subject: The metric in words, as the sentence's subject.
    """
    opening = f"With {counted(cells['concurrency'].iloc[0], 'client')}, {subject}"
    ranked = cells.dropna(subset=metric).sort_values(metric).to_dict("records")
    if not ranked:
        return f"{opening} was {NOT_MEASURED}."
    least = _value_and_suite(numbers, f"{name} least", ranked[0], metric)
    if len(ranked) == 1:
        clauses = [f"{opening} was {least}"]
    else:
        most = _value_and_suite(numbers, f"{name} most", ranked[-1], metric)
        clauses = [f"{opening} ranged from {least} to {most}"]

    attempted = cells["attempted"].sum()
    failed = attempted - cells["completed"].sum()
    if failed:
        clauses.append(f"leaving out the {failed:,} of {attempted:,} attempts that failed")
    suites_without_value = len(cells) - len(ranked)
    if suites_without_value:
        clauses.append(f"with no value for {counted(suites_without_value, 'suite')}")
    return ", ".join(clauses) + "."


def _value_and_suite(numbers: Numbers, name: str, cell: Mapping[str, Any], metric: str) -> str:
    suite = numbers.note(f"{name} suite", suite_name(cell["kem"], cell["signature"]))
    value = numbers.note(name, estimate(cell, metric))
    unit = quantity_unit(metric).removesuffix("/conn").replace("1/s", "a second")
    return f"{value} {unit} ({suite})"


def shares_of_variance(numbers: Numbers, name: str, results: HandshakeResults) -> str:
    """Say how much of the variance of log latency each factor accounts for, the largest first."""
    anova = results.table("anova")
    factors = anova[(anova["metric"] == "latency_ms") & anova["term"].isin(_FACTOR_NAMES)]
    if factors.empty:
        return "There are too few cells or trials for an analysis of variance."
    clauses: list[str] = []
    for factor in factors.sort_values("eta_squared", ascending=False).itertuples():
        share = numbers.note(f"{name} {factor.term} share", f"{factor.eta_squared:.1%}")
        verb = "for" if clauses else "accounts for"
        clauses.append(f"{_FACTOR_NAMES[factor.term]} {verb} {share}")
    return f"Of the variance of log latency, {listed(clauses)}."


def energy_correlation(numbers: Numbers, name: str, results: HandshakeResults) -> str:
    """Say how energy correlates with latency, over all cells and within each concurrency."""
    fits = results.table("correlation").dropna(subset="pearson_r").set_index("concurrency")
    if fits.empty:
        return "There are too few cells to fit energy to latency."
    source = labels.source_of(results, "energy_mj_per_conn")
    pooled_r = numbers.note(f"{name} pooled r", coefficient(fits.loc["all", "pearson_r"]))
    text = f"Over all {fits.loc['all', 'cells']} cells, latency and {source} energy correlate with r = {pooled_r}"
    within = fits["pearson_r"].drop("all")
    if len(within) > 1:
        text += (
            f"; within a concurrency, r runs from {coefficient(within.min())} to {coefficient(within.max())}"
        )
    return f"{text}."
