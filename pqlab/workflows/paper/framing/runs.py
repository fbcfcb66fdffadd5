"""The paper's table of its runs: where each study was measured, how often, and over how long."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

import pandas as pd

from pqlab.exhibits.table import Table
from pqlab.results import host_words
from pqlab.results.run import Run
from pqlab.text.formatting import capitalised, number

_CAPTION = (
    "The runs behind this paper. A replicate is a fresh start, and the span is the time from a run's first trial to "
    "its last."
)
_HEADINGS = ("Study", "Path", "Server", "Replicates", "Trials", "Span")


@dataclass(frozen=True)
class _RunRow:
    study: str
    path: str
    server: str
    replicates: int
    trials: int
    span_h: float


def span_h_of(run: Run) -> float:
    """Give the hours from the start of a run's first trial to that of its last."""
    starts = [datetime.fromisoformat(trial.started_utc) for trial in run.stored.all_trials]
    return (max(starts) - min(starts)) / timedelta(hours=1)


def span_in_words(span_h: float) -> str:
    """Write a span in hours, or in minutes if it is less than one."""
    if span_h >= 1:
        return f"{number(span_h, 2)} h"
    return f"{number(60 * span_h, 1)} min"


def runs_table(runs: Mapping[str, Run]) -> Table:
    """Tabulate some runs, which are keyed by their study."""
    records = []
    for study, run in runs.items():
        record = _RunRow(
            study=study,
            path=host_words.describe_path(run.record),
            server=host_words.describe_machine(run.record.hosts[run.server]),
            replicates=run.replicate_count,
            trials=len(run.stored.all_trials),
            span_h=span_h_of(run),
        )
        records.append(record)
    rows = []
    for record in records:
        words = [record.study, capitalised(record.path), record.server]
        rows.append([*words, str(record.replicates), f"{record.trials:,}", span_in_words(record.span_h)])
    columns = [("", heading) for heading in _HEADINGS]
    return Table("paper-runs", _CAPTION, columns, rows, pd.DataFrame(map(asdict, records)), text_columns=3)
