"""Correcting a run's server windows, where a late controller stretched them with idle time."""

from dataclasses import dataclass, replace

import numpy as np

from pqlab.analysis import stretched_windows
from pqlab.records import Window
from pqlab.store.format import IDLE
from pqlab.store.manifest import MeasuredManifest
from pqlab.store.reader import StoredRun, StoredTrial
from pqlab.store.stored_trial import Arrays
from pqlab.text.formatting import counted

_MOST_NAMED_TRIALS = 5


@dataclass(frozen=True)
class OwnWindows:
    """A run in which the server's stretched windows are narrowed. Its folder is not changed."""

    stored: StoredRun
    narrowed: list[int]
    """The numbers of the trials whose window was narrowed."""
    still_stretched: list[int]
    """The numbers of those in which nothing tells when the server worked."""

    @classmethod
    def of(cls, stored: StoredRun) -> "OwnWindows":
        manifest = stored.manifest.record
        assert isinstance(manifest, MeasuredManifest)
        narrowed = []
        still_stretched = []
        trials = []
        for trial in stored.all_trials:
            windows = _own_windows(trial, manifest)
            if windows is None:
                still_stretched.append(trial.number)
                trials.append(trial)
            elif windows == trial.windows:
                trials.append(trial)
            else:
                narrowed.append(trial.number)
                trials.append(replace(trial, record=trial.record.model_copy(update={"windows": windows})))
        return cls(stored.with_corrected_trials(trials), narrowed, still_stretched)

    def warnings(self, *, is_5g: bool) -> list[str]:
        """Warn of the figures that a stretched window still lowers."""
        warnings = []
        if self.still_stretched:
            warnings.append(
                f"the server's window is longer than its clients' in {_describe_trials(self.still_stretched)}, "
                "because the controller was paused or slow. The server's power, energy and CPU use are too low there. "
                "Measure again, or raise `min_duration_s` if the controller is far from the hosts."
            )
        if self.narrowed and is_5g:
            warnings.append(
                f"the controller was paused or slow in {_describe_trials(self.narrowed)}, so the CPU use of the 5G "
                "programs may be too low there. The server's own figures are corrected."
            )
        return warnings


def _own_windows(trial: StoredTrial, manifest: MeasuredManifest) -> dict[str, Window] | None:
    """Give a trial's windows, with the server's narrowed if it is stretched. `None` if that cannot be done."""
    server = manifest.server
    clients = [name for name in manifest.hosts_in_role("client") if name in trial.windows]
    # At idle, and in a study that measures each host alone, every host times its own window.
    if trial.cell == IDLE or manifest.path == "none" or server not in trial.windows or not clients:
        return trial.windows
    window = trial.windows[server]
    clients_ns = max(trial.windows[name].length_ns for name in clients)
    if not stretched_windows.is_stretched(window, clients_ns):
        return trial.windows

    samples = _rows_of(trial, server, "samples", ["time_ns", "cpu_percent"])
    connections = _rows_of(trial, server, "connections", ["start_ns", "elapsed_ms"])
    narrowed = stretched_windows.narrowed_to_connections(window, clients_ns, connections, samples)
    if narrowed:
        return trial.windows | {server: narrowed}

    # Without a record of connections, the clients' windows serve, if they are on the server's own monotonic clock.
    start_ns = min(trial.windows[name].start_ns for name in clients)
    end_ns = max(trial.windows[name].end_ns for name in clients)
    is_one_machine = set(clients) <= set(manifest.hosts[server].shares_machine_with)
    if is_one_machine and window.start_ns <= start_ns and end_ns <= window.end_ns:
        return trial.windows | {server: stretched_windows.narrowed(window, start_ns, end_ns, samples)}
    return None


def _rows_of(trial: StoredTrial, host: str, table: str, columns: list[str]) -> Arrays:
    """Read one host's rows of a raw table. There are none if the table is missing or damaged."""
    is_readable = table in trial.intact_tables and table in trial.schemas
    rows = trial.read_arrays(table, ["host", *columns]) if is_readable else None
    if rows is None:
        return {name: np.array([], dtype=np.int64) for name in columns}
    return {name: rows[name][rows["host"] == host] for name in columns}


def _describe_trials(trials: list[int]) -> str:
    """Count trials, and name the first few: "2 trials (4, 17)"."""
    numbers = [str(number) for number in trials[:_MOST_NAMED_TRIALS]]
    if len(trials) > _MOST_NAMED_TRIALS:
        numbers.append("…")
    return f"{counted(len(trials), 'trial')} ({', '.join(numbers)})"
