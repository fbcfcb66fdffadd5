"""Tables of the spread of latency, of its ratios to the classical baseline, and of saturation."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.analysis.spread import LATENCY_STATISTICS, OUTLIER_Z
from pqlab.errors import PqlabError
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.analysis.saturation import PLATEAU
from pqlab.studies.handshakes.exhibits.tables.common import (
    grouped,
    in_summary_order,
    ungrouped,
    with_footnotes,
    with_provenance,
)
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import counted, estimate, number, p_value, suite_name
from pqlab.tls.analysis.summary import CELL, SUITE
from pqlab.tls.exhibits import labels

_ROUNDING_ERROR = 1e-9


@exhibit
def spread_table(run: HandshakeRun) -> Table:
    """Tabulate the distribution of latency (ms) and the completion rate (%), at the highest concurrency.

    Args:
        run: A measured run of the handshake study.
    """
    summary = run.table("summary")
    level = summary["concurrency"].max()
    columns = [
        *ungrouped("Suite"),
        *grouped("Latency (ms)", "Mean", "Median", "p95", "p99", "IQR"),
        *ungrouped("CV (%)", "Attempts", "Outliers", "Completed (%)"),
    ]
    rows = []
    for cell in summary[summary["concurrency"] == level].to_dict("records"):
        suite = (cell["kem"], cell["signature"])
        row = [suite_name(*suite) + labels.flags(run, suite, level)]
        row += [estimate(cell, statistic) for statistic in LATENCY_STATISTICS]
        row += [f"{cell['attempted']:,}", f"{cell['outliers']:,}", _completed_percent(cell)]
        rows.append(row)
    what = (
        f"The spread of latency with {counted(level, 'client')}. Each statistic is taken "
        f"within a trial. Outliers (modified Z-score above {OUTLIER_Z}) are counted and kept. The completion "
        "rate's interval is Korn and Graubard's, clustered by trial."
    )
    data = with_provenance(summary, [*LATENCY_STATISTICS, "completion_rate"])
    data = data.assign(outliers=summary["outliers"])
    return with_footnotes(Table("spread", labels.caption(run, what, ["latency_ms"]), columns, rows, data))


def _completed_percent(cell: Mapping[str, Any]) -> str:
    percent = _truncated_percent(cell["completion_rate"])
    if pd.isna(cell["completion_rate_ci_low"]):
        return percent
    low = _truncated_percent(cell["completion_rate_ci_low"])
    high = _truncated_percent(cell["completion_rate_ci_high"])
    return f"{percent} [{low}, {high}]"


def _truncated_percent(share: float) -> str:
    """Cut a percentage off after two decimals. Rounding would let a rate with failures read 100."""
    percent = 100 * share
    hundredths = int(percent * 100 + _ROUNDING_ERROR)
    return f"{hundredths / 100:.2f}".removesuffix(".00")


@exhibit
def ratios_table(results: HandshakeResults) -> Table:
    """Tabulate each suite's latency as a multiple of the classical baseline's, with corrected p values.

    Args:
        results: A run, an import or a published set of the handshake study.
    """
    key = labels.keyed(results, "ratios")
    what = "Latency over the classical baseline's"
    try:
        ratios = results.table("ratios")
    except PqlabError as error:
        return Table.absent(key, f"{what}.", str(error))
    of_latency = ratios[ratios["metric"] == "latency_ms"]
    baseline = find_baseline(results.trials())
    if baseline is None or of_latency.empty:
        return Table.absent(key, f"{what}.", "No other suite completed a handshake beside the baseline.")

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
            row.append(estimate(cell, "ratio") + "".join(sorted(marks)))
            row.append(p_value(cell.get("p_holm", pd.NA)))
        rows.append(row)
    what += (
        f" ({' + '.join(baseline)}): the geometric mean of the ratios within each block. p is from a paired "
        f"t test on logarithms, after Holm's correction for {counted(of_latency['p_holm'].count(), 'comparison')}; "
        "the intervals are not so corrected."
    )
    return with_footnotes(Table(key, labels.caption(results, what), columns, rows, ratios))


@exhibit
def saturation_table(run: HandshakeResults) -> Table:
    """Tabulate each suite's highest rate (1/s and kB/s), and the number of clients from which it is reached.

    Args:
        run: A run, an import or a published set of the handshake study.
    """
    key = labels.keyed(run, "saturation")
    saturation = run.table("saturation")
    columns = [
        *ungrouped("Suite"),
        *grouped("At the plateau", "Handshakes/s", "kB/s"),
        *grouped("Onset (clients)", "Seen", "Little's law"),
        *ungrouped("Rate × loop time ÷ C"),
    ]
    by_suite = saturation.set_index(SUITE).to_dict("index")
    rows = []
    for suite in in_summary_order(run, saturation):
        found = by_suite[suite]
        rows.append(
            [
                suite_name(*suite) + labels.flags(run, suite),
                estimate(found, "handshakes_per_s"),
                estimate(found, "throughput_kb_s"),
                _onset(found),
                number(found.get("littles_law_onset"), 2),
                estimate(found, "littles_law_ratio"),
            ]
        )
    what = (
        f"Saturation. The plateau is the levels with at least {PLATEAU:.0%} of a suite's highest throughput; if only "
        "the highest level is on it, saturation was not reached. Little's law predicts the onset as the plateau's "
        "rate × one client's loop time, and gives 1 in the last column if every client was busy throughout."
    )
    return with_footnotes(Table(key, labels.caption(run, what), columns, rows, saturation))


def _onset(saturation: Mapping[str, Any]) -> str:
    if saturation["saturated"]:
        return str(saturation["onset_concurrency"])
    if saturation["collapsed"]:
        return "collapsed"
    return "not reached"
