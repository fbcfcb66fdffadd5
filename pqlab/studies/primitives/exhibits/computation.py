"""The time of one key exchange or one signature, with the best and with portable code."""

import pandas as pd
import seaborn as sns

from pqlab.exhibits import colours, plots
from pqlab.exhibits.basis import method_of_means
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Selection
from pqlab.studies.primitives.analysis.computation import USE, portable_over_best, typical_ratio
from pqlab.studies.primitives.analysis.trials import over_trials
from pqlab.studies.primitives.exhibits import selection, words
from pqlab.studies.primitives.exhibits.figures import fit_scale
from pqlab.studies.primitives.exhibits.selection import RowLookup, RunOrImport
from pqlab.studies.primitives.ordering import with_traits
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import Figure, Table, exhibit
from pqlab.text.formatting import MISSING, estimate, paragraph

_KEY = "primitives-computation"
_WHAT = "Time for both sides of one key exchange, or to make and verify one signature."
_CODE = {"best": "Best code", "portable": "Portable code"}
_MARKERS = {"Best code": "o", "Portable code": "s"}
# The classical algorithms in common use, and the schemes that NIST has selected.
_MAIN_ALGORITHMS = (
    *("X25519", "P-256", "ML-KEM-512", "ML-KEM-768", "HQC-1", "X25519MLKEM768"),
    *("ECDSA-P-256", "RSA-3072", "ML-DSA-44", "ML-DSA-65", "Falcon-512", "SLH-DSA-SHA2-128f"),
)


@figure_exhibit(table="report.primitives.computation_table")
def computation_figure(results: RunOrImport, *, chosen: Selection) -> Figure:
    """Plot the µs of one key exchange or one signature, with each implementation that the run measured.

    Args:
        results: A primitives run. An import has no such numbers, and its figure says so.
    """
    if not isinstance(results, PrimitiveRun) or results.uses.empty:
        return Figure.absent(_KEY, _WHAT, _why_absent(results))

    shown = selection.few_algorithms(_cells(results), chosen, main=_MAIN_ALGORITHMS)
    cells = shown.rows.assign(
        label=shown.rows["algorithm"].map(words.label), code=shown.rows["requested_implementation"].map(_CODE)
    )
    codes = [code for code in _MARKERS if code in set(cells["code"])]
    grid = sns.catplot(
        plots.with_interval_ends(cells, "time_us"),
        kind="point",
        **plots.INTERVALS,
        x="time_us",
        y="label",
        hue="code",
        hue_order=codes,
        palette=dict(zip(_MARKERS, colours.CYCLE, strict=False)),
        markers=[_MARKERS[code] for code in codes],
        dodge=0.3 if len(codes) > 1 else False,
        linestyle="none",
        markersize=4,
        markerfacecolor="none",
        markeredgewidth=0.9,
        err_kws={"linewidth": plots.BAR_WIDTH_PT},
        col="host",
        col_wrap=plots.panels_a_row(cells["host"].nunique(), narrowest_in=1.1),
    )
    cut_note = fit_scale(grid.axes.flat[0], "x", cells, "time_us")
    grid.set_axis_labels("Time (µs)", "")
    grid.set_titles("{col_name}" if cells["host"].nunique() > 1 else "")

    divider_note = ""
    if cells["kind"].nunique() > 1:
        kem_count = cells.loc[cells["kind"] == "kem", "algorithm"].nunique()
        grid.refline(y=kem_count - 0.5, color="black", linestyle=":", linewidth=0.8)
        divider_note = "Key exchanges are above the dotted line."
    what = paragraph(_WHAT, divider_note, "Not all of the run's algorithms are shown." if shown.note else "")
    caption = paragraph(what, _code_note(results, cells), _basis(results, cells, "Bars"), cut_note)
    height_in = 0.55 + 0.135 * cells["algorithm"].nunique()
    return Figure(_KEY, caption, plots.finish(grid.figure, panel_height_in=height_in))


@exhibit
def computation_table(results: RunOrImport) -> Table:
    """Tabulate the µs of one key exchange or one signature, and the ratio of portable code to the best.

    Args:
        results: A primitives run. An import has no such numbers, and its table says so.
    """
    if not isinstance(results, PrimitiveRun) or results.uses.empty:
        return Table.absent(_KEY, _WHAT, _why_absent(results))

    cells = _cells(results)
    implementations = [name for name in _CODE if name in set(cells["requested_implementation"])]
    has_both = len(implementations) > 1
    columns = words.columns("Algorithm", "Host")
    for name in implementations:
        columns += words.columns("Implementation", "Time (µs)", group=_CODE[name])
    if has_both:
        columns += words.columns("Portable ÷ best")

    found = RowLookup(cells, USE)
    rows = []
    for (algorithm, host), trials in with_traits(results.uses).groupby(["algorithm", "host"], sort=False):
        row = [words.label(algorithm), host]
        for name in implementations:
            cell = found.at(host, algorithm, name)
            row += [cell.get("implementation", MISSING), estimate(cell, "time_us")]
        if has_both:
            row.append(estimate(typical_ratio(trials, [portable_over_best(algorithm)]), "ratio"))
        rows.append(row)
    ratio_note = "The last column is the typical ratio within a block." if has_both else ""
    caption = paragraph(_WHAT, ratio_note, _basis(results, cells, "Intervals of times"))
    return Table(_KEY, caption, columns, rows, cells, text_columns=2)


def _why_absent(results: RunOrImport) -> str:
    if isinstance(results, PrimitiveRun) and not results.timed_calls.empty:
        return "This run timed no algorithm that TLS can carry."
    return words.not_measured("timing")


def _cells(run: PrimitiveRun) -> pd.DataFrame:
    cells = over_trials(run.uses, [*USE, "implementation"], ["time_us"], run.interval)
    return with_traits(cells, run.timed_hosts)


def _code_note(run: PrimitiveRun, cells: pd.DataFrame) -> str:
    """Say which algorithms ran unlike code. With both implementations, that is said of the best."""
    requested = cells["requested_implementation"]
    if requested.nunique() == 1:
        return words.unlike_code_note(run, cells)
    note = words.unlike_code_note(run, cells[requested == "best"])
    return f"Under best code: {note}" if note else ""


def _basis(run: PrimitiveRun, cells: pd.DataFrame, shown_as: str) -> str:
    provenance = run.provenance()
    if cells["requested_implementation"].nunique() > 1:  # It would name only one of the two.
        provenance = provenance.replace(run.implementation_sentence(), "").strip()
    return paragraph(
        provenance, words.basis_of(run, cells).sentence(f"{shown_as} are {method_of_means(run)}")
    )
