"""The tables of a run of the harness study."""

import pandas as pd

from pqlab.analysis.estimates import scope_of
from pqlab.errors import PqlabError
from pqlab.studies.harness import analysis
from pqlab.studies.harness.analysis import HARNESS_CELL
from pqlab.studies.harness.run import HarnessRun
from pqlab.study import table
from pqlab.text.formatting import suite_name
from pqlab.tls import trial_rows


@table
def summary(run: HarnessRun) -> pd.DataFrame:
    """A row for each harness, suite and concurrency."""
    cells = analysis.summarise(run.in_grid_order(run.trials(), HARNESS_CELL))
    return run.labelled(cells, "source", "path")


@table
def trials(run: HarnessRun) -> pd.DataFrame:
    """A row for each trial, with the share of its machine that each side's own processes used."""
    rows = []
    for trial in run.usable_trials("attempts"):
        row, _attempts = trial_rows.reduce_trial(trial, run.record)
        for role, cores in trial_rows.cores_by_role(trial, run.record).items():
            cpu_ms = row[f"{role}_cpu_ms_per_conn"]
            row[f"{role}_own_cpu_percent"] = analysis.own_cpu_percent(cpu_ms, row["handshakes_per_s"], cores)
        rows.append(row)
    if not rows:
        raise run.no_trial_yet()
    return pd.DataFrame(rows).assign(**run.labels())


@table
def shape(run: HarnessRun) -> pd.DataFrame:
    """A row for each harness: whether its latency is proportional to the clients, at low CPU use."""
    switched = run.of_switched_suite(run.in_grid_order(run.trials(), ["harness"]))
    if switched.empty:
        raise PqlabError(
            f"{run.name} has no finished trial of {suite_name(*run.switched)} yet. Repeat its command to resume it."
        )
    rows = []
    for harness, of_harness in switched.groupby("harness", sort=False):
        figures = analysis.shape(of_harness, levels=switched["concurrency"])
        delayed_ack = bool(of_harness["delayed_ack"].any())
        rows.append({"harness": harness, **figures, "delayed_ack": delayed_ack, **scope_of(of_harness)})
    return run.labelled(pd.DataFrame(rows), "source", "path")


@table
def breakdown(run: HarnessRun) -> pd.DataFrame:
    """Each cell's latency, split into its parts."""
    cells = trial_rows.breakdown(run.stored.trials, HARNESS_CELL)
    return run.labelled(run.in_grid_order(cells, HARNESS_CELL), "source", "path")
