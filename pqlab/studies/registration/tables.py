"""The tables of a measured run of the registration study."""

import pandas as pd

from pqlab.results.catalogue import open_published
from pqlab.studies.registration.analysis import contrasts, costs, outcomes
from pqlab.studies.registration.analysis.trials import summarise, trial_rows
from pqlab.studies.registration.published import PANTANI
from pqlab.studies.registration.run import RegistrationRun
from pqlab.study import table


@table
def summary(run: RegistrationRun) -> pd.DataFrame:
    """A row for each cell."""
    return summarise(run.trials()).assign(**run.labels())


@table
def trials(run: RegistrationRun) -> pd.DataFrame:
    """A row for each trial."""
    return trial_rows(run.all_raw_tables()).assign(**run.labels())


@table(if_empty="It needs two or more `deployments` with like cells in which no UE failed.")
def overhead(run: RegistrationRun) -> pd.DataFrame:
    """What each deployment adds to a UE's wait, over each earlier one."""
    return contrasts.overheads(run.trials()).assign(**run.labels())


@table(
    if_empty="It needs a deployment with sidecars, and both `direct` and `sidecar` under `n2`, with no failed UE."
)
def n2(run: RegistrationRun) -> pd.DataFrame:
    """What sidecars on N2 add to one of its messages, and to a UE's wait."""
    return contrasts.n2_costs(run.trials()).assign(**run.labels())


@table
def timers(run: RegistrationRun) -> pd.DataFrame:
    """Each cell's slowest answers, and their margins to the NAS timers."""
    return outcomes.timer_margins(run.all_raw_tables().registrations).assign(**run.labels())


@table(if_empty="Every UE registered and opened its session.")
def failures(run: RegistrationRun) -> pd.DataFrame:
    """Each cell's failed UEs, by cause."""
    return outcomes.failures(run.all_raw_tables().registrations).assign(**run.labels())


@table(if_empty="It needs a cell in which no UE failed.")
def operations(run: RegistrationRun) -> pd.DataFrame:
    """Each cell's SBI requests, by caller, callee and operation."""
    return costs.by_operation(run.table("requests"), run.trials()).assign(**run.labels())


@table
def resources(run: RegistrationRun) -> pd.DataFrame:
    """Each cell's CPU time and memory, by process."""
    return costs.by_process(run.table("processes"), run.trials()).assign(**run.labels())


@table
def against_pantani(run: RegistrationRun) -> pd.DataFrame:
    """A registration's requests, connections and bytes, beside those in Pantani's captures of the same suite."""
    published = open_published(PANTANI).table("summary")
    return costs.beside_published(run.table("summary"), published).assign(**run.labels())
