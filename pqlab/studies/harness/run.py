"""A run of the harness study, as tables."""

import pandas as pd

from pqlab.analysis import summary
from pqlab.analysis.intervals import t_interval
from pqlab.results.base import TableMakers
from pqlab.results.five_g_path import ran_of
from pqlab.studies.harness import analysis as harness_shape
from pqlab.text.formatting import listed, suite_name
from pqlab.tls import run_setup, trial_rows
from pqlab.tls.analysis import tcp_artefacts
from pqlab.tls.analysis.summary import CELL
from pqlab.tls.run import TlsRun

BASELINE = "baseline"

_CELL = ["harness", *CELL]
_METRICS = ("latency_ms", "handshakes_per_s", "server_own_cpu_percent", "client_own_cpu_percent")


class HarnessRun(TlsRun):
    samples_power = False
    offers_bootstrap = False
    cell_columns = _CELL
    raw_tables = ("attempts", "connections")

    @property
    def switched(self) -> tuple[str, str]:
        """The suite that every harness was tried on."""
        return self.record["parameters"]["switched_kem"], self.record["parameters"]["switched_signature"]

    def setup(self) -> dict[str, str]:
        parameters = self.record["parameters"]
        used = list(dict.fromkeys([*parameters["kems"], *parameters["signatures"], *self.switched]))
        tools = sorted({tool for harness in self.record["harnesses"].values() for tool in harness["tools"]})
        return {
            **run_setup.describe_hosts(self.record, used),
            **({"other stacks": listed(tools)} if tools else {}),
            "harness": f"{listed(parameters['harnesses'])}, on {suite_name(*self.switched)}",
            "repetitions": str(parameters["repetitions"]),
            "trial": run_setup.describe_trial(parameters),
            **self.progress(),
        }

    def provenance(self) -> str:
        return run_setup.provenance(self.record, [])

    def breakdown_by_suite(self) -> pd.DataFrame:
        cells = self.table("breakdown")
        return cells[cells["harness"] == BASELINE]

    def added_ms(self, harness: str) -> float:
        """By how much each round trip was lengthened."""
        return float(self.record["harnesses"][harness]["added_round_trip_ms"])

    def warnings(self) -> list[str]:
        """A delayed ACK is a finding under Nagle's algorithm, and a fault only without it."""
        trials = self.trials()
        asked_for = [name for name, it in self.record["harnesses"].items() if it["nagle"] or name == "bssl"]
        trials["delayed_ack"] &= ~trials["harness"].isin(asked_for)
        return [
            *summary.precision_warnings(self.table("summary")),
            *summary.failure_warnings(trials),
            *tcp_artefacts.artefact_warnings(trials),
            *self.interval_warnings(),
        ]

    def _makers(self) -> TableMakers:
        return {
            "summary": self._summary,
            "trials": self._trials,
            "shape": self._shape,
            "breakdown": self._breakdown,
            # No sensor is sampled.
            **{name: maker for name, maker in super()._makers().items() if name not in ("summary", "trials")},
        }

    def _trials(self) -> pd.DataFrame:
        rows = []
        for trial in (it for it in self.stored.trials if "attempts" not in it.damaged_tables):
            row, _ = trial_rows.reduce_trial(trial, self.record)
            for role, cores in trial_rows.cores_by_role(trial, self.record).items():
                row[f"{role}_own_cpu_percent"] = (
                    row[f"{role}_cpu_ms_per_conn"] * row["handshakes_per_s"] / 10 / cores
                )
            rows.append(row)
        if not rows:
            raise self.no_trial_yet()
        return pd.DataFrame(rows).assign(source="measured", path=self.record["path"], ran=ran_of(self.record))

    def _summary(self) -> pd.DataFrame:
        rows = []
        for cell, group in self._in_order(self.trials(), _CELL).groupby(_CELL, sort=False):
            row = dict(zip(_CELL, cell, strict=True)) | {"trials": len(group)}
            row |= {name: int(group[name].sum()) for name in ("attempted", "completed")}
            row["delayed_ack_trials"] = int(group["delayed_ack"].sum())
            for metric in _METRICS:
                row |= t_interval(group[metric]).columns(metric)
            rows.append(row)
        return self.labelled(pd.DataFrame(rows), "source", "path")

    def _shape(self) -> pd.DataFrame:
        trials = self._in_order(self.trials(), ["harness"])
        trials = trials[(trials["kem"] == self.switched[0]) & (trials["signature"] == self.switched[1])]
        rows = [
            {"harness": name, **harness_shape.shape(group), "delayed_ack": bool(group["delayed_ack"].any())}
            for name, group in trials.groupby("harness", sort=False)
        ]
        return self.labelled(pd.DataFrame(rows), "source", "path")

    def _breakdown(self) -> pd.DataFrame:
        cells = trial_rows.breakdown(self.stored.trials, _CELL)
        return self.labelled(self._in_order(cells, _CELL), "source", "path")

    def _in_order(self, rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        return trial_rows.in_grid_order(rows, self.record, keys)
