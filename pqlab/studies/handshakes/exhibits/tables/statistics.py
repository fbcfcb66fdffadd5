"""Tables of the spread of latency and of saturation."""

import math
from collections.abc import Mapping
from typing import Any

from pqlab.analysis.spread import LATENCY_STATISTICS, OUTLIER_Z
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
from pqlab.text.formatting import counted, estimate, number, suite_name
from pqlab.tls.analysis.summary import SUITE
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
        "rate's interval is Korn and Graubard's, for clustered attempts."
    )
    data = with_provenance(summary, [*LATENCY_STATISTICS, "completion_rate"])
    data = data.assign(outliers=summary["outliers"])
    return with_footnotes(Table("spread", labels.caption(run, what, ["latency_ms"]), columns, rows, data))


def _completed_percent(cell: Mapping[str, Any]) -> str:
    with_ends = {name: 100 * cell[name] for name in ("completion_rate_ci_low", "completion_rate_ci_high")}
    # Cut off after two decimals, since rounding would let a rate with failures read 100.
    percent = math.floor(10_000 * cell["completion_rate"] + _ROUNDING_ERROR) / 100
    return estimate({"completion_rate": percent, **with_ends}, "completion_rate", decimals=2)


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
