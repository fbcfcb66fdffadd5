"""Tables that set several runs or published sets side by side."""

from collections.abc import Sequence

import pandas as pd

from pqlab.analysis.needs import classes_of
from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError, choose
from pqlab.exhibits.unlike_code import between_sets_note
from pqlab.results.base import Results
from pqlab.results.comparison import Comparison
from pqlab.results.run import Run
from pqlab.studies.handshakes.analysis.correlation import WHY_NO_FIT
from pqlab.studies.handshakes.exhibits import keys
from pqlab.studies.handshakes.exhibits.tables.common import (
    figure_text,
    grouped,
    in_summary_order,
    name_among,
    ungrouped,
    with_footnotes,
    with_sources,
)
from pqlab.studies.handshakes.published import HOQUES_SET
from pqlab.studies.handshakes.results import COMPARED_METRICS, HandshakeResults
from pqlab.study import Table, exhibit
from pqlab.text.formatting import MISSING, estimate, number, p_value, paragraph, suite_name
from pqlab.tls.analysis.summary import CELL, extreme_levels
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.quantities import PLOTTABLE, quantity_name, quantity_unit

_TERM_NAMES = {
    "kem": "KEM",
    "signature": "Signature",
    "concurrency": "Concurrency",
    "replicate": "Replicate",
    "block": "Block",
    "residual": "Residual",
}
_WITH_INTERVALS = "with 95% t intervals on the log scale"
_ENERGY_OF_TABLE = {"correlation": "in all", "correlation_above_idle": "above idle"}


@exhibit
def anova_table(*sets: HandshakeResults) -> Table:
    """Tabulate each factor's share (%) of the variance of log latency.

    Args:
        sets: One or more runs, imports or published sets of the handshake study. Each gets rows of its own.
    """
    _require_some(sets, "anova_table")
    frames = []
    rows = []
    for results in sets:
        name = name_among(results, sets)
        anova = results.table("anova")
        frames.append(anova.assign(data=name))
        rows += _under_title(name, _anova_rows(anova[anova["metric"] == "latency_ms"]))
    what = (
        "Analysis of variance of log latency. η² is a term's share of the variance, and ω² that share less its "
        "bias. A factor is tested across replicates if a run has several, and otherwise over the trials of its "
        "one replicate. A published table has one value a cell, and so main effects only."
    )
    columns = ungrouped("Data", "Term", "df", "F", "p", "η² (%)", "ω² (%)")
    return Table("anova", with_sources(what, sets), columns, rows, pd.concat(frames), text_columns=2)


def _anova_rows(terms: pd.DataFrame) -> list[list[str]]:
    if terms.empty:
        return [["too few cells or trials", MISSING, MISSING, MISSING, MISSING, MISSING]]
    rows = []
    for term in terms.itertuples():
        name = " × ".join(_TERM_NAMES[factor] for factor in term.term.split(":"))
        shares = [_percent(term.eta_squared), _percent(term.omega_squared)]
        rows.append([name, str(term.df), number(term.f), p_value(term.p_value), *shares])
    return rows


def _percent(share: float) -> str:
    return MISSING if pd.isna(share) else f"{100 * share:.1f}"


@exhibit
def correlation_table(*sets: HandshakeResults) -> Table:
    """Tabulate how energy per handshake correlates with latency, and the slope (mJ/ms).

    Args:
        sets: One or more runs, imports or published sets of the handshake study. Each gets rows of its own.
    """
    _require_some(sets, "correlation_table")
    frames = []
    rows = []
    for results in sets:
        for table_name, energy in _ENERGY_OF_TABLE.items():
            if table_name in results.tables:  # Only a measured run has the energy above idle.
                fits = results.table(table_name)
                frames.append(fits.assign(data=name_among(results, sets), energy=energy))
                rows += _correlation_rows(fits, energy, is_modelled=results.has_modelled_energy)
    unit = "connection" if any(results.has_data for results in sets) else "handshake"
    what = (
        f"Energy per {unit} against latency over the cells' means, pooled and within each concurrency, with "
        "the least-squares slope. The 95% intervals describe the scatter of the cells, not measurement error."
    )
    if any(results.has_modelled_energy for results in sets):
        what += f" {WHY_NO_FIT}"
    caption = with_sources(what, sets, ["energy_mj_per_conn"])
    columns = ungrouped("Energy", "C", "Cells", "Pearson r", "Spearman ρ", "Slope (mJ/ms)")
    return Table("correlation", caption, columns, rows, pd.concat(frames))


def _correlation_rows(fits: pd.DataFrame, energy: str, *, is_modelled: bool) -> list[list[str]]:
    if is_modelled:
        return [[f"estimated, {energy}", MISSING, MISSING, "no fit", MISSING, MISSING]]
    if not fits["cells"].any():
        return [[f"{NOT_MEASURED}, {energy}", MISSING, "0", MISSING, MISSING, MISSING]]
    rows = []
    for fit in fits.to_dict("records"):
        rows.append(
            [
                fit["concurrency"],
                str(fit["cells"]),
                estimate(fit, "pearson_r", decimals=3),
                estimate(fit, "spearman_rho", decimals=3),
                estimate(fit, "slope"),
            ]
        )
    return _under_title(f"{fits['energy_source'].iloc[0]}, {energy}", rows)


def _under_title(title: str, rows: list[list[str]]) -> list[list[str]]:
    """Add a first column, which holds `title` in the first row and is empty below it."""
    first, *others = rows
    return [[title, *first]] + [["", *row] for row in others]


def _require_some(sets: Sequence[Results], exhibit_name: str) -> None:
    if not sets:
        raise PqlabError(f"{exhibit_name}: there is nothing to show. Give it a run or a published set.")


@exhibit
def comparison_table(comparison: Comparison, metric: str = "latency_ms") -> Table:
    """Tabulate one metric of both sides and its ratio, at the lowest and the highest concurrency that they share.

    Beside Hoque and Aydeger's tables, only a run on Raspberry Pis over 5G gets ratios.

    Args:
        comparison: Two results of the handshake study, from `pqlab.compare`.
        metric: A metric of `comparison.ratios`. Its name ends in its unit.
    """
    metric = choose("metric", metric, PLOTTABLE)
    sides = (comparison.a, comparison.b)
    name = "comparison" if comparison.b.is_published else "runs"
    key = keys.with_metric(name, metric)
    what = f"{quantity_name(metric)} ({quantity_unit(metric)}) on both sides"
    compared = (*COMPARED_METRICS, "ttlb_ms")
    if metric not in compared:
        return Table.absent(key, f"{what}.", f"A comparison covers only {', '.join(compared)}.")
    ratios = comparison.ratios[comparison.ratios["metric"] == metric]
    if ratios.empty:
        return Table.absent(key, f"{what}.", "No suite has it on both sides at the same concurrency.")

    levels = extreme_levels(ratios)
    shows_ratios = not _is_unlike_hoques_testbed(sides)
    headings = [_side_heading(side, sides, metric) for side in sides]
    if shows_ratios:
        headings.append("Ratio")
    columns = ungrouped("Suite")
    for level in levels:
        columns += grouped(f"C={level}", *headings)
    cells = ratios.set_index(CELL).to_dict("index")
    rows = []
    for suite in in_summary_order(comparison.a, ratios):
        row = [suite_name(*suite)]
        for level in levels:
            cell = cells.get((*suite, level), {})
            row.append(figure_text(comparison.a, cell, "a") + labels.flags(comparison.a, suite, level))
            row.append(figure_text(comparison.b, cell, "b") + labels.flags(comparison.b, suite, level))
            if shows_ratios:
                row.append(estimate(cell, "ratio"))
        rows.append(row)
    if shows_ratios:
        what += f", and the ratio of the first to the second, {_WITH_INTERVALS}.{_notes_on_printed(sides, metric)}"
    else:
        what += f", {_WITH_INTERVALS}."
    for side in sides:
        if isinstance(side, Run):
            basis = labels.basis_of(side, [metric])
            what += " " + basis.sentence(f"Those of “{name_among(side, sides)}” hold")
    if not shows_ratios:
        what += " The run was not made on Raspberry Pis over 5G, so a ratio of the two would say nothing of a suite."
    caption = paragraph(with_sources(what, sides, [metric], ratios), between_sets_note(sides, ratios))
    return with_footnotes(Table(key, caption, columns, rows, comparison.ratios))


def _is_unlike_hoques_testbed(sides: Sequence[Results]) -> bool:
    """Whether one side is Hoque and Aydeger's tables, and the other a run on other hosts or over another path."""
    if not any(side.is_published and side.name == HOQUES_SET for side in sides):
        return False
    for side in sides:
        if isinstance(side, Run):
            is_on_pis = all("pi" in classes_of(host) for host in side.record.hosts.values())
            return not is_on_pis or side.record.path != "5g" or side.record.ends_share_a_machine
    return False


def _notes_on_printed(sides: Sequence[Results], metric: str) -> str:
    """Say how a ratio's interval treats the figures that were not measured. Each sentence starts with a space."""
    printed = [side for side in sides if side.is_published]
    notes = ""
    if any(f"{metric}_ci_low" in side.trials() for side in printed):
        notes += " An imported figure has the interval of its import, which the ratio's allows for."
    if any(f"{metric}_ci_low" not in side.trials() for side in printed):
        notes += " A published figure counts as exact."
    return notes


def _side_heading(side: Results, sides: Sequence[Results], metric: str) -> str:
    name = name_among(side, sides)
    source = labels.source_of(side, metric)
    return name if side.is_published and source in ("published", "imported") else f"{name}, {source}"
