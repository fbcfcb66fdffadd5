"""What the runs of all studies have in common: a manifest, raw rows, the hosts' power, and aborted trials."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

import pandas as pd

from pqlab.analysis import energy, power
from pqlab.analysis.spread import flag_outliers
from pqlab.errors import PqlabError, choose
from pqlab.results.base import Results, TableMakers
from pqlab.results.five_g_path import FiveGPath
from pqlab.store.format import IDLE, MANIFEST, MANIFEST_COPY
from pqlab.store.reader import StoredRun, StoredTrial
from pqlab.store.tables import schemas
from pqlab.store.traces import read_traces


class MeasuredRun(Results):
    is_published = False
    raw_tables: ClassVar[Sequence[str]]
    """The stored tables that `table` gives whole."""

    def __init__(self, stored: StoredRun, intervals: str, calibrate: bool | None, traces: bool) -> None:
        super().__init__()
        self._stored = stored
        self.folder, self.manifest = stored.folder, stored.manifest
        self.name, self.study = stored.folder.resolve().name, stored.manifest["study"]
        self.five_g = FiveGPath.of(self.manifest)
        self.intervals = choose("kind of interval", intervals, ("t", "bootstrap"))
        imported, damaged_traces = read_traces(stored.folder) if traces else ({}, [])
        self.damaged = stored.damaged + damaged_traces
        self.power_sources = {
            name: power.choose_source(host, imported.get(name, ()), calibrate)
            for name, host in self.manifest["hosts"].items()
        }

    def trials(self) -> pd.DataFrame:
        return self.table("trials")

    def integrity_warnings(self) -> list[str]:
        warnings = [f"{file} in {self.name} is damaged and was left out." for file in self.damaged]
        if MANIFEST_COPY in self.damaged:
            warnings[0] = (
                f"{MANIFEST} in {self.name} differs from its copy, so one is damaged. Compare the two."
            )
        if (saved := self._stored.saved_count) < self.manifest["planned_trials"]:
            planned = self.manifest["planned_trials"]
            warnings.append(
                f"{self.name} has only {saved} of its {planned} trials. Repeat its command to resume."
            )
        return warnings

    def _makers(self) -> TableMakers:
        """A study puts its `summary` and `trials` before these."""
        return {
            **{name: partial(self._rows, name) for name in self.raw_tables},
            "hosts": self._host_trials,
            "power": self._power_over_time,
            "aborted": self._aborted,
        }

    def _progress(self) -> dict[str, str]:
        """The last rows of `setup`."""
        baselines = ", idle baselines included" if any(it.cell == IDLE for it in self._stored.trials) else ""
        return {
            "trials": f"{len(self._stored.trials)} of {self.manifest['planned_trials']}{baselines}",
            "started": f"{self.manifest['started_utc'][:16].replace('T', ' ')} UTC",
        }

    def _no_trial_yet(self) -> PqlabError:
        return PqlabError(f"{self.name} has no finished trial yet. Repeat its command to resume it.")

    def _host_windows(self) -> Iterator[tuple[StoredTrial, str, dict[str, Any], pd.DataFrame]]:
        schema = schemas()["samples"]
        no_samples = schema.empty_table().to_pandas().assign(host="")
        for trial in self._stored.trials:
            samples = no_samples if (read := trial.read("samples", ["host", *schema.names])) is None else read
            for name, window in trial.windows.items():
                yield trial, name, window, samples[samples["host"].array == name]

    def _host_trials(self) -> pd.DataFrame:
        rows = []
        for trial, name, window, samples in self._host_windows():
            host, shift_ns = self.manifest["hosts"][name], power.utc_minus_monotonic_ns(window)
            row = {
                "trial": trial.number,
                "repetition": trial.repetition,
                "idle": trial.cell == IDLE,
                "host": name,
            }
            row |= {"role": host["role"], "machine": min([name, *host["shares_machine_with"]])}
            row |= {
                f"{end}_utc": pd.Timestamp(window[f"{end}_ns"] + shift_ns, tz="UTC")
                for end in ("start", "end")
            }
            row |= energy.host_metrics(samples, window, self.power_sources[name])
            if "samples" in trial.damaged_tables and pd.isna(row["mean_power_mw"]):
                row["power_note"] = "the trial's samples are damaged"
            rows.append(row)
        if not rows:
            raise self._no_trial_yet()
        return energy.add_idle_power(pd.DataFrame(rows).astype({"throttled": "boolean"}))

    def _power_over_time(self) -> pd.DataFrame:
        """The readings behind the energy figures, from whichever source each host uses."""
        frames = []
        for trial, name, window, samples in self._host_windows():
            source = self.power_sources[name]
            readings = source.readings(samples, window)
            utc = pd.to_datetime(readings["time_ns"] + power.utc_minus_monotonic_ns(window), utc=True)
            frame = {"trial": trial.number, "host": name, "utc": utc, "power_mw": readings["power_mw"]}
            frames.append(pd.DataFrame(frame | {"source": source.label}))
        return pd.concat(frames, ignore_index=True)

    def _rows(self, name: str) -> pd.DataFrame:
        frames: list[pd.DataFrame] = []
        for trial in self._stored.trials:
            if (frame := trial.read(name)) is None or (frame.empty and frames):
                continue
            shifts = {host: power.utc_minus_monotonic_ns(window) for host, window in trial.windows.items()}
            for clock in {"start_ns", "time_ns"} & set(frame):
                utc_ns = frame[clock] + frame["host"].map(shifts).astype("int64")
                frame[clock.replace("_ns", "_utc")] = pd.to_datetime(utc_ns, utc=True)
            if name == "attempts":
                frame["outlier"] = flag_outliers(frame["latency_ms"])
            frames.append(frame)
        filled = [frame for frame in frames if len(frame)]
        return pd.concat(filled or frames or [pd.DataFrame()], ignore_index=True)

    def _aborted(self) -> pd.DataFrame:
        rows = [
            {
                "trial": it["number"],
                "repetition": it["repetition"],
                **it["cell"],
                "started_utc": it["started_utc"],
            }
            | {"reason": it.get("reason", "the controller was killed while saving it")}
            for it in self._stored.aborted()
        ]
        cells = [*(it.cell for it in self._stored.trials), *(it["cell"] for it in self._stored.aborted())]
        keys = dict.fromkeys(key for cell in cells if cell != IDLE for key in cell)
        return pd.DataFrame(rows, columns=["trial", "repetition", *keys, "started_utc", "reason"])
