"""The table `trials` of a study that defines none, and the warning on a summary's bootstrap intervals."""

from collections.abc import Sequence

import pandas as pd

from pqlab.analysis import attempts, energy
from pqlab.analysis.intervals import FEWEST_FOR_BOOTSTRAP
from pqlab.store.manifest import MeasuredManifest
from pqlab.store.reader import StoredTrial


def trial_rows(
    trials: Sequence[StoredTrial],
    hosts: pd.DataFrame,
    manifest: MeasuredManifest,
    cell_columns: Sequence[str],
) -> pd.DataFrame:
    """Reduce each trial's attempts to one row, and add its energy from the table `hosts`."""
    clients = manifest.hosts_in_role("client")
    rows = []
    for trial in trials:
        row = trial.labels | attempts.reduce_trial(trial.read("attempts"), cell_columns)
        # The clients do the work. The server's window is longer by the controller's two messages.
        timed = [name for name in clients if name in trial.windows] or list(trial.windows)
        row["duration_s"] = max(trial.windows[name].length_ns for name in timed) / 1e9
        if manifest.has_energy_pass:
            row["purpose"] = trial.purpose
        rows.append(row)
    reduced = pd.DataFrame(rows)
    table = energy.add_energy(reduced, hosts, attempts.ATTEMPT)
    if manifest.has_energy_pass:
        timing_metrics = attempts.metrics_of(reduced, cell_columns)
        table = energy.keep_passes_apart(table, timing_metrics, attempts.ATTEMPT)
    return table[[*cell_columns, *table.columns.drop(list(cell_columns))]]


def bootstrap_warnings(cells: pd.DataFrame, replicate_count: int) -> list[str]:
    """Warn if some cells of a summary have too few trials or replicates for the bootstrap."""
    if "trials" not in cells:
        return []
    if replicate_count > 1:
        fewest = replicate_count
        noun = parameter = "replicates"
    else:
        fewest = cells["trials"].min()
        noun = "trials"
        parameter = "repetitions"
    if fewest >= FEWEST_FOR_BOOTSTRAP:
        return []
    return [
        f"the bootstrap is too narrow with fewer than {FEWEST_FOR_BOOTSTRAP} {noun}, "
        f"so such cells keep their t intervals. Raise `{parameter}`."
    ]
