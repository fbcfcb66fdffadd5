"""Reducing a stored search to a row for each of its steps."""

import math
from typing import Any

import pandas as pd

from pqlab.store.reader import StoredTrial
from pqlab.studies.load.analysis import step_metrics
from pqlab.studies.load.run import LoadRun
from pqlab.tls.analysis.tcp_artefacts import shows_delayed_acks
from pqlab.tls.trial_rows import cores_by_role

_ATTEMPT_COLUMNS = ("step", "outcome", "latency_ms", "lag_ms", "min_rtt_ms")
_CONNECTION_COLUMNS = ("step", "outcome", "elapsed_ms")


def reduce_steps(run: LoadRun, trial: StoredTrial) -> list[dict[str, Any]]:
    """Make a row for each step of a search. There are none if its steps or its attempts are damaged.

    Args:
        run: A run of the load study.
        trial: One of its trials.
    """
    steps = trial.read("steps")
    attempts = trial.read("attempts", _ATTEMPT_COLUMNS)
    if steps is None or attempts is None:
        return []
    connections = None
    if "connections" in trial.intact_tables:  # Only the agent's server records its connections.
        connections = trial.read("connections", _CONNECTION_COLUMNS)

    rows = []
    for step in steps.to_dict("records"):
        step_attempts = _of_step(attempts, step["step"])
        row = _reduce_step(run, trial, step, step_attempts)
        is_looping = math.isnan(step["offered_per_s"])
        if is_looping:
            step_connections = None if connections is None else _of_step(connections, step["step"])
            clients = run.record.parameters["in_flight"]
            row["delayed_ack"] = shows_delayed_acks(row, step_attempts, step_connections, clients)
        else:
            # At an offered rate a backlog can delay an attempt by any time, which could pass for a delayed ACK.
            row["delayed_ack"] = False
        rows.append(row)
    return rows


def _of_step(rows: pd.DataFrame, step: int) -> pd.DataFrame:
    return rows[rows["step"] == step]


def _reduce_step(
    run: LoadRun, trial: StoredTrial, step: dict[str, Any], attempts: pd.DataFrame
) -> dict[str, Any]:
    duration_s = step["duration_s"]
    row = trial.labels | {
        "step": step["step"],
        "offered_per_s": step["offered_per_s"],
        "duration_s": duration_s,
    }
    row |= step_metrics(attempts, run.limit_ms)
    completed = row["completed"]
    row["handshakes_per_s"] = completed / duration_s
    for role, cores in cores_by_role(trial, run.record).items():
        cpu_s = step[f"{role}_cpu_s"]
        row[f"{role}_own_cpu_percent"] = 100 * cpu_s / duration_s / cores
        row[f"{role}_cpu_ms_per_conn"] = 1e3 * cpu_s / completed if completed else math.nan
    row["listen_overflows"] = step["listen_overflows"]
    return row
