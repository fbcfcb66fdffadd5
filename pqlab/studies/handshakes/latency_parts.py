"""Reads each trial's latency as the parts that a 5G path can add to."""

from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from pqlab.store.format import IDLE
from pqlab.store.reader import StoredTrial
from pqlab.studies.handshakes.analysis import path_parts


def latency_parts(trials: Iterable[StoredTrial]) -> pd.DataFrame:
    """Make a row of `TrialParts` for each trial whose raw tables are undamaged."""
    rows = []
    for trial in trials:
        if trial.cell == IDLE:
            continue
        attempts = trial.read("attempts", path_parts.ATTEMPT_COLUMNS)
        connections = trial.read("connections", path_parts.CONNECTION_COLUMNS)
        forwarding = trial.read("forwarding", path_parts.FORWARDING_COLUMNS)
        if attempts is not None and connections is not None and forwarding is not None:
            parts = path_parts.split_trial(attempts, connections, forwarding)
            rows.append(trial.labels | asdict(parts))
    return pd.DataFrame(rows)
