"""Tables of spreads, ratios, fits and verdicts."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.spread import LATENCY_STATISTICS, OUTLIER_Z
from pqlab.errors import PqlabError, choose
from pqlab.exhibits import footnotes
from pqlab.exhibits.table import Table
from pqlab.results.base import Results
from pqlab.results.comparison import Comparison
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.saturation import PLATEAU
from pqlab.studies.handshakes.exhibits.tables import with_provenance
from pqlab.study import exhibit
from pqlab.text.formatting import MISSING, as_printed, counted, estimate, number, p_value, suite_name
from pqlab.tls.analysis.summary import CELL, SUITE
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name, quantity_unit
from pqlab.tls.exhibits.suites import suites_of

_TERMS = {
    "kem": "KEM",
    "signature": "Signature",
    "concurrency": "Concurrency",
    "block": "Block",
    "residual": "Residual",
}


@exhibit
def spread_table(run: Results) -> Table:
    """The distribution of latency at the highest concurrency."""
    summary = run.table("summary")
    busiest = summary[summary["concurrency"] == summary["concurrency"].max()]
    headings = ["Mean", "Median", "p95", "p99", "IQR"]
    columns = [("", "Suite"), *(("Latency (ms)", it) for it in headings), ("", "CV (%)")]
    columns += [("", "Attempts"), ("", "Outliers"), ("", "Completed (%)")]
    percent = {name: 100 * busiest[name] for name in busiest if name.startswith("completion_rate")}
    rows = [
        [_flagged_name(run, (row["kem"], row["signature"]), row["concurrency"])]
        + [estimate(row, name) for name in LATENCY_STATISTICS]
        + [
            f"{row['attempted']:,}",
            f"{row['outliers']:,}",
            _percentage(
                row["completion_rate"], row["completion_rate_ci_low"], row["completion_rate_ci_high"]
            ),
        ]
        for row in busiest.assign(**percent).to_dict("records")
    ]
    what = (
        f"The spread of latency with {counted(busiest['concurrency'].max(), 'client')}. Each statistic is taken "
        f"within a trial. Outliers (modified Z-score above {OUTLIER_Z}) are counted and kept. The completion "
        "rate's interval is Korn and Graubard's, clustered by trial."
    )
    data = with_provenance(summary, [*LATENCY_STATISTICS, "completion_rate"]).assign(
        outliers=summary["outliers"]
    )
    return _with_footnotes(Table("spread", labels.caption(run, what, ["latency_ms"]), columns, rows, data))


@exhibit
def ratios_table(results: Results) -> Table:
    key, what = labels.keyed(results, "ratios"), "Latency over the classical baseline's"
    try:
        ratios = results.table("ratios")
    except PqlabError as error:
        return Table.absent(key, f"{what}.", str(error))
    latency = ratios[ratios["metric"] == "latency_ms"].set_index(CELL)
    if latency.empty:
        return Table.absent(key, f"{what}.", "No other suite completed a handshake beside the baseline.")
    levels = sorted(set(latency.index.get_level_values("concurrency")))
    columns = [("", "Suite"), *((f"C={level}", heading) for level in levels for heading in ("Ratio", "p"))]
    by_cell, rows, baseline = latency.to_dict("index"), [], find_baseline(results.trials()) or ("", "")
    for suite in _in_summary_order(results, latency.reset_index()):
        row = [suite_name(*suite)]
        for level in levels:
            found = by_cell.get((*suite, level), {})
            flags = {*labels.flags(results, suite, level), *labels.flags(results, baseline, level)}
            row += [
                estimate(found, "ratio", ends=True) + "".join(sorted(flags)),
                p_value(found.get("p_holm", pd.NA)),
            ]
        rows.append(row)
    what += (
        f" ({latency['baseline'].iloc[0]}): the geometric mean of the ratios within each block. p is from a paired "
        f"t test on logarithms, after Holm's correction for {counted(latency['p_holm'].count(), 'comparison')}; "
        "the intervals are not so corrected."
    )
    return _with_footnotes(Table(key, labels.caption(results, what), columns, rows, ratios))


@exhibit
def anova_table(*sets: Results) -> Table:
    """The ANOVA of log latency, for each of `sets`."""
    columns = [("", heading) for heading in ("Data", "Term", "df", "F", "p", "η² (%)", "ω² (%)")]
    frames, rows = [results.table("anova").assign(data=_data_name(results, sets)) for results in sets], []
    for results, anova in zip(sets, frames, strict=True):
        terms = anova[anova["metric"] == "latency_ms"]
        if terms.empty:
            rows.append([_data_name(results, sets), "too few cells or trials", *[MISSING] * 5])
        for position, row in enumerate(terms.itertuples()):
            term = " × ".join(_TERMS[factor] for factor in row.term.split(":"))
            shares = [
                MISSING if pd.isna(it) else f"{100 * it:.1f}" for it in (row.eta_squared, row.omega_squared)
            ]
            rows.append(
                [row.data * (position == 0), term, str(row.df), number(row.f), p_value(row.p_value), *shares]
            )
    caption = (
        "Analysis of variance of log latency. η² is a term's share of the variance, and ω² that share less its "
        "bias. A run's unit is the trial; a published table has one value a cell, and so main effects only."
    )
    return Table("anova", _with_sources(caption, sets), columns, rows, pd.concat(frames), text_columns=2)


@exhibit
def correlation_table(*sets: Results) -> Table:
    """Energy against latency, for each of `sets`."""
    headings = ("Energy", "C", "Cells", "Pearson r", "Spearman ρ", "Slope (mJ/ms)")
    frames, rows = [], []
    for results in sets:
        for name, kind in (("correlation", "in all"), ("correlation_above_idle", "above idle")):
            if name not in results.tables:
                continue
            fits = results.table(name)
            source = fits["energy_source"].iloc[0] if fits["cells"].any() else NOT_MEASURED
            frames.append(fits.assign(data=_data_name(results, sets), energy=kind))
            for position, row in enumerate(fits.to_dict("records") if fits["cells"].any() else [{}]):
                lead = [
                    f"{source}, {kind}" * (position == 0),
                    row.get("concurrency", MISSING),
                    str(row.get("cells", 0)),
                ]
                coefficients = [
                    estimate(row, it, ends=True, decimals=3) for it in ("pearson_r", "spearman_rho")
                ]
                rows.append([*lead, *coefficients, estimate(row, "slope", ends=True)])
    caption = (
        "Energy per handshake against latency over the cells' means, pooled and within each concurrency, with "
        "the least-squares slope. The 95% intervals describe the scatter of the cells, not measurement error."
    )
    caption = _with_sources(caption, sets, ["energy_mj_per_conn"])
    return Table("correlation", caption, [("", it) for it in headings], rows, pd.concat(frames))


@exhibit
def saturation_table(run: Results) -> Table:
    saturation = run.table("saturation")
    columns = [("", "Suite"), ("At the plateau", "Handshakes/s"), ("At the plateau", "kB/s")]
    columns += [
        ("Onset (clients)", "Seen"),
        ("Onset (clients)", "Little's law"),
        ("", "Rate × loop time ÷ C"),
    ]
    by_suite = saturation.set_index(SUITE).to_dict("index")
    rows = [
        [_flagged_name(run, suite), estimate(row, "handshakes_per_s"), estimate(row, "throughput_kb_s")]
        + [
            str(row["onset_concurrency"])
            if row["saturated"]
            else "collapsed"
            if row["collapsed"]
            else "not reached"
        ]
        + [number(row.get("littles_law_onset"), 2), estimate(row, "littles_law_ratio")]
        for suite in _in_summary_order(run, saturation)
        for row in [by_suite[suite]]
    ]
    what = (
        f"Saturation. The plateau is the levels with at least {PLATEAU:.0%} of a suite's highest throughput; if only "
        "the highest level is on it, saturation was not reached. Little's law predicts the onset as the plateau's "
        "rate × one client's loop time, and gives 1 in the last column if every client was busy throughout."
    )
    return _with_footnotes(
        Table(labels.keyed(run, "saturation"), labels.caption(run, what), columns, rows, saturation)
    )


@exhibit
def comparison_table(comparison: Comparison, metric: str = "latency_ms") -> Table:
    """One metric of both sides, at the lowest and the highest concurrency that they share."""
    a, b, metric = comparison.a, comparison.b, choose("metric", metric, PLOTTABLE)
    key = f"{'comparison' if b.is_published else 'runs'}-{metric.split('_')[0]}"
    what = f"{quantity_name(metric)} ({quantity_unit(metric)}) on both sides"
    ratios = comparison.ratios[comparison.ratios["metric"] == metric]
    if ratios.empty:
        return Table.absent(key, f"{what}.", "No suite has it on both sides at the same concurrency.")
    levels = sorted({ratios["concurrency"].min(), ratios["concurrency"].max()})
    names = [
        _data_name(it, (a, b)) + ("" if it.is_published else f", {labels.source_of(it, metric)}")
        for it in (a, b)
    ]
    columns = [("", "Suite"), *((f"C={level}", heading) for level in levels for heading in (*names, "Ratio"))]
    by_cell, rows = ratios.set_index(CELL).to_dict("index"), []
    for suite in _in_summary_order(a, ratios):
        row = [suite_name(*suite)]
        for level in levels:
            found = by_cell.get((*suite, level), {})
            for column, side in (("a", a), ("b", b)):
                value = as_printed(found.get(column)) if side.is_published else estimate(found, column)
                row.append(value + labels.flags(side, suite, level))
            row.append(estimate(found, "ratio", ends=True))
        rows.append(row)
    what += ", and the ratio of the first to the second, with 95% intervals."
    what += " A published figure counts as exact." if a.is_published or b.is_published else ""
    return _with_footnotes(
        Table(key, _with_sources(what, (a, b), [metric]), columns, rows, comparison.ratios)
    )


def _percentage(value: float, low: float, high: float) -> str:
    """Cut off, not rounded, so that only a rate with no failure reads 100."""
    shown = [
        f"{int(it * 100 + 1e-9) / 100:.2f}".removesuffix(".00") for it in (value, low, high) if pd.notna(it)
    ]
    return shown[0] if len(shown) == 1 else f"{shown[0]} [{shown[1]}, {shown[2]}]"


def _data_name(results: Results, among: Sequence[Results]) -> str:
    """The shortest name that tells a set from the others in its table."""
    paths = [it.trials()["path"].iloc[0] for it in among if not it.is_published]
    if results.is_published or len(set(paths)) < len(paths):
        return results.name
    return (
        "Run"
        if len(paths) == 1
        else str(results.trials()["path"].iloc[0]).replace("5g", "5G").replace("lan", "LAN")
    )


def _flagged_name(run: Results, suite: tuple[str, str], level: int | None = None) -> str:
    return suite_name(*suite) + labels.flags(run, suite, level)


def _with_footnotes(table: Table) -> Table:
    return replace(table, caption=footnotes.with_footnotes(table.caption, map("".join, table.rows)))


def _in_summary_order(results: Results, cells: pd.DataFrame) -> list[tuple[str, str]]:
    order = {suite: position for position, suite in enumerate(suites_of(results.table("summary")))}
    return sorted(suites_of(cells), key=lambda suite: order.get(suite, len(order)))


def _with_sources(caption: str, sets: tuple[Results, ...], metrics: list[str] | None = None) -> str:
    sources = (
        f"{_data_name(it, sets)}: {it.provenance()} {labels.power_note(it, metrics or [])}".strip()
        for it in sets
    )
    return " ".join([caption, *sources])
