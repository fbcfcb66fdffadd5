"""A run of the load study, as tables."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from pqlab.results.base import TableMakers
from pqlab.results.five_g_path import ran_of
from pqlab.store.reader import StoredTrial
from pqlab.studies.load import analysis as open_loop
from pqlab.studies.load.schema import TABLES
from pqlab.tls import five_g_tables, harness_words, run_setup, trial_rows
from pqlab.tls.analysis import tcp_artefacts, user_plane
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.run import TlsRun

_ATTEMPT_COLUMNS = ("step", "outcome", "latency_ms", "lag_ms", "min_rtt_ms")
_STEP = ["trial", "step"]


class LoadRun(TlsRun):
    schemas = TABLES
    samples_power = False
    offers_bootstrap = False
    cell_columns = SUITE
    key_columns = (*TlsRun.key_columns, "step")
    label_columns = (*TlsRun.label_columns, "arrivals")
    raw_tables = ("attempts", "connections")

    def setup(self) -> dict[str, str]:
        parameters = self.record["parameters"]
        return {
            **run_setup.describe_hosts(self.record, parameters["kems"] + parameters["signatures"]),
            "harness": harness_words.in_full(harness_words.harness_of(self.record)),
            "repetitions": str(parameters["repetitions"]),
            "trial": f"{parameters['arrivals'].replace('poisson', 'Poisson')} arrivals, at most "
            f"{parameters['in_flight']:,} under way, in steps of at least {parameters['step_s']:g} s and "
            f"{parameters['step_arrivals']:,} arrivals, against a p99 of {parameters['p99_limit_ms']:g} ms",
            **self.progress(),
        }

    def provenance(self) -> str:
        return run_setup.provenance(self.record, harness_words.unusual(harness_words.harness_of(self.record)))

    def warnings(self) -> list[str]:
        parameters, trials = self.record["parameters"], self.trials()
        warnings = open_loop.search_warnings(
            trials, self.table("steps"), parameters["p99_limit_ms"], parameters["step_s"]
        )
        warnings += tcp_artefacts.artefact_warnings(trials)
        if self.five_g:
            warnings += self._user_plane_warnings()
        return warnings + self.interval_warnings()

    def _user_plane_warnings(self) -> list[str]:
        warnings = []
        for row in self.table("forwarders").query("saturated_steps > 0").itertuples():
            warnings.append(
                f"{row.program} on {row.host} was saturated in {row.saturated_steps} of {row.steps} steps, so it "
                "limited their rate, and not the handshake. Give it a faster host or one of its own."
            )
        dropped = self.table("drops")
        if not dropped.empty:
            warnings.append(
                f"the 5G user plane dropped packets in {len(dropped.groupby(_STEP))} steps, at "
                f"{user_plane.describe_places(dropped)}. Their latencies include that loss: see `dropped_at` in "
                "the `steps` table."
            )
        return warnings

    def _makers(self) -> TableMakers:
        return {
            "summary": self._summary,
            "trials": self._trials,
            "steps": self._steps,
            # No sensor is sampled, and a trial's windows are only those of its first step.
            **{name: maker for name, maker in super()._makers().items() if name not in ("summary", "trials")},
            **self._five_g_makers(),
        }

    def _five_g_makers(self) -> TableMakers:
        if self.five_g is None:
            return {}
        return {
            "drops": self._drops,
            "forwarders": self._forwarders,
            "user_plane": partial(self.raw_rows, "user_plane"),
            "first_attempts": self._first_attempts,
            "signal": partial(self.raw_rows, "signal"),
        }

    def _drops(self) -> pd.DataFrame:
        return user_plane.drops(self.table("user_plane"), [*SUITE, *_STEP]).assign(**self._labels())

    def _forwarders(self) -> pd.DataFrame:
        """As in the handshake study, with each step in the place of a trial."""
        steps = self.table("steps")
        numbered_steps = steps[_STEP].assign(number=steps.index)
        rows = self.table("user_plane").merge(numbered_steps, on=_STEP)
        rows["trial"] = rows["number"]
        load = five_g_tables.forwarders(rows, steps["duration_s"], self.record)
        load = load.rename(columns={"trials": "steps", "saturated_trials": "saturated_steps"})
        return load.assign(**self._labels())

    def _first_attempts(self) -> pd.DataFrame:
        return five_g_tables.with_idle_time(self.raw_rows("first_attempts"), self.table("attempts"))

    def _with_drops(self, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        return user_plane.with_drops(table, self.table("drops"), keys) if self.five_g else table

    def _summary(self) -> pd.DataFrame:
        trials = trial_rows.in_grid_order(self.trials(), self.record, SUITE)
        return self._with_drops(open_loop.summarise(trials).assign(**self._labels()), SUITE)

    def _trials(self) -> pd.DataFrame:
        keys = [*SUITE, "repetition", "trial"]
        rows = [
            dict(zip(keys, place, strict=True)) | open_loop.search_result(steps)
            for place, steps in self.table("steps").groupby(keys, sort=False)
        ]
        return pd.DataFrame(rows).assign(**self._labels())

    def _steps(self) -> pd.DataFrame:
        if not (rows := [row for trial in self.stored.trials for row in self._steps_of(trial)]):
            raise self.no_trial_yet()
        return self._with_drops(pd.DataFrame(rows).assign(**self._labels()), _STEP)

    def _steps_of(self, trial: StoredTrial) -> Iterator[dict[str, Any]]:
        steps, attempts = trial.read("steps"), trial.read("attempts", _ATTEMPT_COLUMNS)
        if steps is None or attempts is None:
            return
        has_server_rows = "connections" in trial.intact_tables
        connections = (
            trial.read("connections", ("step", "outcome", "elapsed_ms")) if has_server_rows else None
        )
        cores = trial_rows.cores_by_role(trial, self.record)
        for step in steps.to_dict("records"):
            made, answered = (
                it if it is None else it[it["step"] == step["step"]] for it in (attempts, connections)
            )
            assert made is not None
            row = trial.labels | {it: step[it] for it in ("step", "offered_per_s", "duration_s")}
            row |= open_loop.step_metrics(made, self.record["parameters"]["p99_limit_ms"])
            row["handshakes_per_s"] = row["completed"] / step["duration_s"]
            for role, count in cores.items():
                row[f"{role}_own_cpu_percent"] = 100 * step[f"{role}_cpu_s"] / step["duration_s"] / count
                row[f"{role}_cpu_ms_per_conn"] = 1e3 * step[f"{role}_cpu_s"] / (row["completed"] or math.nan)
            row["listen_overflows"] = step["listen_overflows"]
            # Under open-loop load a backlog can be any length, so only the looping clients are searched.
            row["delayed_ack"] = math.isnan(step["offered_per_s"]) and tcp_artefacts.shows_delayed_acks(
                row, made, answered, self.record["parameters"]["in_flight"]
            )
            yield row

    def _labels(self) -> dict[str, Any]:
        parameters = self.record["parameters"]
        return {
            "arrivals": parameters["arrivals"],
            "p99_limit_ms": parameters["p99_limit_ms"],
            "source": "measured",
            "path": self.record["path"],
            "ran": ran_of(self.record),
            "harness": harness_words.label(harness_words.harness_of(self.record)),
        }
