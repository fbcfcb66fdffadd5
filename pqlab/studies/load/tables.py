"""The tables of a run of the load study."""

import pandas as pd

from pqlab.studies.load import analysis
from pqlab.studies.load.analysis import STEP
from pqlab.studies.load.run import LoadRun
from pqlab.studies.load.step_rows import reduce_steps
from pqlab.study import table
from pqlab.tls import five_g_tables
from pqlab.tls.analysis import user_plane as user_plane_analysis
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.tables import first_attempts, is_over_5g, signal

ADOPTED = (first_attempts, signal)
"""Tables that are defined elsewhere. Importing them here makes them this study's."""

_SEARCH = [*SUITE, "replicate", "repetition", "trial"]


@table
def summary(run: LoadRun) -> pd.DataFrame:
    """A row for each suite, with its looping clients' rate and its highest rate that kept the limit."""
    suites = analysis.summarise(run.in_grid_order(run.trials(), SUITE))
    return _with_drops(run, suites.assign(**run.labels()), SUITE)


@table
def trials(run: LoadRun) -> pd.DataFrame:
    """A row for each search."""
    rows = []
    for search, its_steps in run.table("steps").groupby(_SEARCH, sort=False):
        labels = dict(zip(_SEARCH, search, strict=True))
        rows.append(labels | analysis.search_result(its_steps))
    return pd.DataFrame(rows).assign(**run.labels())


@table
def steps(run: LoadRun) -> pd.DataFrame:
    """A row for each step of each search. A search's first step is that of the looping clients."""
    rows = []
    for trial in run.stored.trials:
        rows += reduce_steps(run, trial)
    if not rows:
        raise run.no_trial_yet()
    return _with_drops(run, pd.DataFrame(rows).assign(**run.labels()), STEP)


@table(when=is_over_5g, if_empty="The user plane dropped no packet.")
def drops(run: LoadRun) -> pd.DataFrame:
    """Where the user plane dropped packets, in each step."""
    dropped = user_plane_analysis.drops(run.table("user_plane"), [*SUITE, *STEP])
    return dropped.assign(**run.labels())


@table(when=is_over_5g)
def forwarders(run: LoadRun) -> pd.DataFrame:
    """The CPU use of each 5G program over the steps, and the packets that its host dropped."""
    all_steps = run.table("steps")
    # The shared analysis counts trials, so each step gets a number of its own and stands in for one.
    numbered_steps = all_steps[STEP].assign(number=all_steps.index)
    rows = run.table("user_plane").merge(numbered_steps, on=STEP)
    rows["trial"] = rows["number"]
    programs = five_g_tables.forwarders(rows, all_steps["duration_s"], run.record)
    programs = programs.rename(columns={"trials": "steps", "saturated_trials": "saturated_steps"})
    return programs.assign(**run.labels())


@table(when=is_over_5g)
def user_plane(run: LoadRun) -> pd.DataFrame:
    """The raw counters of each 5G program in each step."""
    return run.raw_rows("user_plane")


def _with_drops(run: LoadRun, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """On a 5G path, add to each row the packets that the user plane dropped."""
    if run.five_g is None:
        return rows
    return user_plane_analysis.with_drops(rows, run.table("drops"), keys)
