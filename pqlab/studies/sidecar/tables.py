"""The tables of a measured run of the sidecar study."""

import pandas as pd

from pqlab.studies.sidecar.analysis import contrasts, latency, processes
from pqlab.studies.sidecar.analysis.breakdown import split_added_time
from pqlab.studies.sidecar.analysis.series import by_caller, by_series
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import table


@table
def summary(run: SidecarRun) -> pd.DataFrame:
    """A row for each deployment, suite and kind of connection."""
    return latency.summarise(run.trials()).assign(**run.labels())


@table
def trials(run: SidecarRun) -> pd.DataFrame:
    """A row for each trial."""
    rows = latency.trial_rows(run.timed_requests(), run.table("processes"))
    windows_ms = {}
    for trial in run.stored.trials:
        (drivers_window,) = trial.windows.values()
        windows_ms[trial.number] = drivers_window.length_ns / 1e6
    return rows.assign(window_ms=rows["trial"].map(windows_ms), **run.labels())


@table(if_empty="It needs two or more `deployments`, with the same kind of connection.")
def overhead(run: SidecarRun) -> pd.DataFrame:
    """What each sidecar adds to the median request, over each simpler deployment."""
    return contrasts.overheads(run.trials()).assign(**run.labels())


@table(if_empty="It needs a sidecar that was timed by the clock, and a classical deployment to compare with.")
def breakdown(run: SidecarRun) -> pd.DataFrame:
    """What each sidecar adds to the mean request, split into cryptography, wrapper calls, proxying and the rest."""
    return split_added_time(run.trials()).assign(**run.labels())


@table
def operations(run: SidecarRun) -> pd.DataFrame:
    """Each cell's latency, by operation on the NRF."""
    return latency.by_operation(run.timed_requests()).assign(**run.labels())


@table
def pairs(run: SidecarRun) -> pd.DataFrame:
    """Each cell's latency, by caller and callee."""
    return latency.by_pair(_all_requests(run)).assign(**run.labels())


@table
def callers(run: SidecarRun) -> pd.DataFrame:
    """Each cell's latency to the NRF and time in the sidecars, by caller."""
    return by_caller(run.trials(), run.timed_requests(), run.table("processes")).assign(**run.labels())


@table
def series(run: SidecarRun) -> pd.DataFrame:
    """Each cell's request to the NRF, time in the sidecars, and request to any function."""
    return by_series(run.trials(), _all_requests(run)).assign(**run.labels())


@table(if_empty="It needs `pqc_sidecar` among the `deployments`.")
def ca_levels(run: SidecarRun) -> pd.DataFrame:
    """The PQC sidecar under each CA, against the first CA."""
    return contrasts.by_ca(run.trials()).assign(**run.labels())


@table
def resources(run: SidecarRun) -> pd.DataFrame:
    """Each cell's CPU time and memory, by the kind of process."""
    return processes.resources_by_part(run.table("processes"), run.trials()).assign(**run.labels())


def _all_requests(run: SidecarRun) -> pd.DataFrame:
    return pd.concat([run.timed_requests(), run.table("queries")])
