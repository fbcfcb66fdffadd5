"""A run of the sidecar study, as tables."""

from collections.abc import Callable

import pandas as pd

from pqlab.results import host_words
from pqlab.results.base import TableMakers
from pqlab.results.run import Run
from pqlab.studies.sidecar import analysis as sidecar
from pqlab.studies.sidecar.schema import TABLES
from pqlab.text.formatting import listed

_HEADLINE = [
    "median_ms",
    "iqr_ms",
    "cv_percent",
    "client_proxy_ms",
    "server_proxy_ms",
    "attempted",
    "completed",
]


class SidecarRun(Run):
    schemas = TABLES
    samples_power = False
    offers_bootstrap = False
    cell_columns = sidecar.CELL
    key_columns = ("operation",)
    raw_tables = ("requests", "queries", "processes")

    def setup(self) -> dict[str, str]:
        manifest, core = self.record, self.record["core"]
        server = manifest["hosts"][manifest.server]
        functions = [f"{name.upper()} {version}".strip() for name, version in core["functions"].items()]
        used = sorted({it.cell[key] for key in sidecar.VARIANT[1:] for it in self.stored.trials})
        by_code: dict[str, list[str]] = {}
        for name in filter(server["implementations"].__contains__, used):
            by_code.setdefault(server["implementations"][name], []).append(name)
        return {
            "host": host_words.describe_machine(server),
            "path": host_words.describe_path(manifest),
            "core": (
                f"{core['software']}'s {listed(functions)}, with MongoDB {core['mongodb']}"
                if core["started_by_pqlab"]
                else f"the {listed(map(str.upper, core['functions']))} of {core['software']}, as the testbed file says"
            ),
            "restarted for each trial": "every process"
            if core["restarted"]
            else "the sidecars and the driver only",
            "OAuth": "a token with each request" if core["oauth"] else "none",
            "TLS stack": ", ".join(f"{name} {version}" for name, version in server["libraries"].items()),
            "implementations": "; ".join(f"{code} for {', '.join(names)}" for code, names in by_code.items()),
            "repetitions": str(manifest["parameters"]["repetitions"]),
            "trial": f"{manifest['parameters']['requests']} sequential requests",
            **self.progress(),
        }

    def provenance(self) -> str:
        machine = host_words.describe_machine(self.record["hosts"][self.record.server])
        return (
            f"Measured against {self.record['core']['software']} over {host_words.describe_path(self.record)} "
            f"({machine}). The caller is a driver that takes each function's identity and sidecar."
        )

    def warnings(self) -> list[str]:
        warnings = sidecar.warnings(self.table("summary"), self.table("queries"))
        if not self.record["core"]["restarted"]:
            warnings.append(
                "the core's functions kept running between trials, so the intervals leave out what a restart "
                "changes. Give `restart` under `sbi` in the testbed file."
            )
        if self.intervals != "t":
            warnings.append("this study has t intervals only, as its paper has. Leave out `intervals`.")
        return warnings

    def headline(self) -> pd.DataFrame:
        return self.table("summary")[[*sidecar.CELL, *_HEADLINE, "source", "path"]]

    def claim_rows(self) -> pd.DataFrame:
        medians = sidecar.balanced_medians(self.table("requests")).astype({"caller": str})
        pairs = medians.pivot(index="trial", columns="caller", values="median_ms")
        return self.trials().join(pairs.add_prefix("pair_"), on="trial")

    def _makers(self) -> TableMakers:
        derived: TableMakers = {
            "summary": lambda: sidecar.summarise(self.trials()),
            "trials": self._trials,
            "overhead": lambda: sidecar.overheads(self.trials()),
            "operations": lambda: sidecar.by_operation(self._timed("requests")),
            "pairs": lambda: sidecar.by_pair(pd.concat([self._timed("requests"), self.table("queries")])),
            "ca_levels": lambda: sidecar.ca_levels(self.trials()),
            "resources": lambda: sidecar.resources(self.table("processes"), self.trials()),
        }
        inherited = super()._makers()
        kept = {name: inherited[name] for name in (*self.raw_tables, "aborted")}
        return {name: self._with_labels(make) for name, make in derived.items()} | kept

    def _with_labels(self, make: Callable[[], pd.DataFrame]) -> Callable[[], pd.DataFrame]:
        labels = {
            "source": "measured",
            "path": self.record["path"],
            "core": self.record["core"]["software"],
        }
        return lambda: make().assign(**labels)

    def _timed(self, name: str) -> pd.DataFrame:
        if (rows := self.table(name)).empty:
            raise self.no_trial_yet()
        return rows

    def raw_rows(self, name: str) -> pd.DataFrame:
        rows = super().raw_rows(name)
        # With every file of the table damaged, the analysis still finds its columns.
        return (
            rows
            if len(rows.columns)
            else TABLES[name].empty_table().to_pandas().assign(**dict.fromkeys(sidecar.TRIAL))
        )

    def _trials(self) -> pd.DataFrame:
        trials = sidecar.trial_rows(self._timed("requests"), self.table("processes"))
        windows = {it.number: window for it in self.stored.trials for window in it.windows.values()}
        lengths_ms = {number: (it["end_ns"] - it["start_ns"]) / 1e6 for number, it in windows.items()}
        return trials.assign(window_ms=trials["trial"].map(lengths_ms))
