"""The table of each suite's latency as a multiple of the baseline's."""

from collections.abc import Sequence

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.exhibits.tables.common import (
    grouped,
    in_summary_order,
    ungrouped,
    with_footnotes,
)
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import counted, estimate, p_value, paragraph, suite_name
from pqlab.tls.analysis.summary import CELL, SUITE
from pqlab.tls.exhibits import labels

_WHAT = "Latency over the baseline's"
# By the table's `ratio_method`: the estimate, its interval and its test.
_METHODS = {
    "median": "the median of the ratios within each block, with an interval between two of the sorted ratios, "
    "and a trimmed t test on their logarithms",
    "geometric mean": "the geometric mean of the ratios within each block, with a t interval and a t test on "
    "their logarithms",
    "geometric mean of the replicates' medians": "the geometric mean of each replicate's median ratio within "
    "blocks, with a t interval and a t test on those medians' logarithms",
}


@exhibit
def ratios_table(results: HandshakeResults) -> Table:
    """Tabulate each suite's typical latency as a multiple of the baseline's, with the noise floor below.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    key = labels.keyed(results, "ratios")
    try:
        ratios = results.table("ratios")
    except PqlabError as error:
        return Table.absent(key, f"{_WHAT}.", str(error))
    of_latency = ratios[ratios["metric"] == "latency_ms"]
    baseline = find_baseline(results.trials(), results.chosen_baseline)
    if baseline is None or of_latency.empty:
        return Table.absent(key, f"{_WHAT}.", "No other suite completed a handshake beside the baseline.")

    levels = sorted(of_latency["concurrency"].unique())
    columns = ungrouped("Suite")
    for level in levels:
        columns += grouped(f"C={level}", "Ratio", "p")
    cells = of_latency.set_index(CELL).to_dict("index")
    rows = []
    for suite in in_summary_order(results, of_latency):
        row = [suite_name(*suite)]
        for level in levels:
            cell = cells.get((*suite, level), {})
            # What spoils the baseline spoils every ratio to it.
            marks = set(labels.flags(results, suite, level) + labels.flags(results, baseline, level))
            row.append(estimate(cell, "typical_ratio") + "".join(sorted(marks)))
            row.append(p_value(cell.get("typical_p_holm", pd.NA)))
        rows.append(row)

    what = f"{_WHAT} ({' + '.join(baseline)})."
    if isinstance(results, HandshakeRun):
        rows += _noise_floor_rows(results, levels)
        what = paragraph(what, _method(results, of_latency), _noise_floor_note(results))
    return with_footnotes(Table(key, labels.caption(results, what, marks=""), columns, rows, ratios))


def _noise_floor_rows(run: HandshakeRun, levels: Sequence[int]) -> list[list[str]]:
    rows = []
    for suite, floors in run.noise_floor.table.groupby(SUITE):
        by_level = floors.set_index("concurrency").to_dict("index")
        row = [f"Noise floor: {suite_name(*suite)}"]
        for level in levels:
            floor = by_level.get(level, {})
            row += [
                estimate(floor, "ratio") + labels.flags(run, suite, level),
                p_value(floor.get("p_holm", pd.NA)),
            ]
        rows.append(row)
    return rows


def _noise_floor_note(run: HandshakeRun) -> str:
    if run.noise_floor.table.empty:
        return "The run has no control trials, and so no noise floor."
    return "The last row divides a second trial of one suite by its first in the same block, so its true ratio is 1."


def _method(run: HandshakeRun, ratios: pd.DataFrame) -> str:
    methods = list(ratios.dropna(subset="typical_ratio")["ratio_method"].value_counts().index)
    if not methods:
        return ""
    text = f"A ratio is {_METHODS[methods[0]]}."
    if len(methods) > 1:
        text += f" Some cells have values in fewer blocks, and get the {' or the '.join(methods[1:])}."
    comparisons = counted(ratios["typical_p_holm"].count(), "comparison")
    scope = labels.basis_of(run).sentence("The 95% intervals are not so corrected, and hold")
    return f"{text} p has Holm's correction for {comparisons}. {scope}"
