"""The tables that follow from a run folder alone, whatever its study."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pqlab.analysis import energy
from pqlab.analysis.power import PowerSource
from pqlab.records import HostRecord, Window
from pqlab.store.format import IDLE
from pqlab.store.reader import StoredRun, StoredTrial
from pqlab.store.schemas import HOST_TABLES
from pqlab.store.stored_trial import Arrays, as_arrays


@dataclass(frozen=True)
class _HostTrial:
    trial: StoredTrial
    host: str
    window: Window
    samples: Arrays


def host_trials(
    stored: StoredRun, hosts: Mapping[str, HostRecord], sources: Mapping[str, PowerSource]
) -> pd.DataFrame:
    """Make a row for each host in each trial, with its power, its CPU use and its temperature."""
    rows = []
    for during in _host_trials(stored):
        host = hosts[during.host]
        window = during.window
        row = {
            "trial": during.trial.number,
            "replicate": during.trial.replicate,
            "repetition": during.trial.repetition,
            "purpose": during.trial.purpose,
            "idle": during.trial.cell == IDLE,
            "host": during.host,
            "role": host.role,
            "machine": min([during.host, *host.shares_machine_with]),
            "start_utc": pd.Timestamp(window.start_ns + window.utc_shift_ns, tz="UTC"),
            "end_utc": pd.Timestamp(window.end_ns + window.utc_shift_ns, tz="UTC"),
            **vars(energy.host_metrics(during.samples, window, sources[during.host])),
        }
        if "samples" in during.trial.damaged_tables and pd.isna(row["mean_power_mw"]):
            row["power_note"] = "the trial's samples are damaged"
        rows.append(row)
    return energy.add_idle_power(pd.DataFrame(rows).astype({"throttled": "boolean"}))


def power_over_time(stored: StoredRun, sources: Mapping[str, PowerSource]) -> pd.DataFrame:
    """List the readings behind the energy figures, from whichever source each host uses."""
    frames = []
    for during in _host_trials(stored):
        source = sources[during.host]
        readings = source.readings(during.samples, during.window)
        columns = {
            "trial": during.trial.number,
            "host": during.host,
            "utc": pd.to_datetime(readings["time_ns"] + during.window.utc_shift_ns, utc=True),
            "power_mw": readings["power_mw"],
            "source": source.label,
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def with_replicate(table: pd.DataFrame, stored: StoredRun) -> pd.DataFrame:
    """Add the column `replicate` to a table whose rows each name one of the run's blocks or trials."""
    replicates_by_column = {
        "repetition": {trial.repetition: trial.replicate for trial in stored.all_trials},
        "trial": {trial.number: trial.replicate for trial in stored.all_trials},
    }
    for column, replicates in replicates_by_column.items():
        if column in table and table[column].isin(list(replicates)).all():
            completed = table.copy(deep=False)
            completed.insert(
                table.columns.get_loc(column), "replicate", table[column].map(replicates).astype(int)
            )
            return completed
    return table


def aborted_trials(stored: StoredRun) -> pd.DataFrame:
    """List the trials that were begun and not finished, each with its reason."""
    aborted = stored.aborted()
    rows = [
        {
            "trial": trial.number,
            "replicate": trial.replicate,
            "repetition": trial.repetition,
            **trial.cell,
            "started_utc": trial.started_utc,
            "reason": trial.reason,
        }
        for trial in aborted
    ]
    cells = [trial.cell for trial in stored.trials] + [trial.cell for trial in aborted]
    cell_columns: dict[str, None] = {}
    for cell in cells:
        if cell != IDLE:
            cell_columns |= dict.fromkeys(cell)
    return pd.DataFrame(
        rows, columns=["trial", "replicate", "repetition", *cell_columns, "started_utc", "reason"]
    )


def _host_trials(stored: StoredRun) -> Iterator[_HostTrial]:
    schema = HOST_TABLES["samples"]
    no_samples = as_arrays(schema.empty_table()) | {"host": np.array([], dtype=object)}
    for trial in stored.trials:
        samples = trial.read_arrays("samples", ["host", *schema.names])
        if samples is None:
            samples = no_samples
        for host, window in trial.windows.items():
            is_of_host = samples["host"] == host
            of_host = {name: values[is_of_host] for name, values in samples.items()}
            yield _HostTrial(trial, host, window, of_host)
