"""A run of the primitives study, as tables."""

from functools import cached_property

import pandas as pd

from pqlab.analysis.intervals import bootstrap_interval, t_interval
from pqlab.analysis.power import NOT_MEASURED
from pqlab.results import host_words
from pqlab.results.base import TableMakers
from pqlab.results.run import Run
from pqlab.studies.primitives.analysis import trials as reduce
from pqlab.studies.primitives.analysis.standard_sizes import SIZES, check_sizes
from pqlab.studies.primitives.analysis.trials import CELL, TIME_METRICS
from pqlab.studies.primitives.results import PrimitiveTables, described
from pqlab.studies.primitives.schema import TABLES
from pqlab.text.formatting import listed

_ENERGIES = ["energy_uj_per_op", "energy_above_idle_uj_per_op"]
_MEMORIES = ["peak_rss_kb", "working_memory_kb"]


class PrimitiveRun(PrimitiveTables, Run):
    schemas = TABLES
    raw_tables = ("timings", "loops", "footprints", "python_timings", "samples", "rails")

    @property
    def timed_hosts(self) -> list[str]:
        return list(self.record["parameters"]["hosts"])

    @cached_property
    def machines(self) -> dict[str, list[str]]:
        """The timed hosts of each machine, under a name that holds them all."""
        hosts = self.record["hosts"]
        groups = (
            [it for it in self.timed_hosts if it in (name, *hosts[name]["shares_machine_with"])]
            for name in self.timed_hosts
        )
        return {" = ".join(group): group for group in groups}

    def setup(self) -> dict[str, str]:
        hosts, parameters, first = self.record["hosts"], self.record["parameters"], self.timed_hosts[0]
        by_code: dict[str, list[str]] = {}
        for algorithm in parameters["kems"] + parameters["signatures"]:
            codes = {name: hosts[name]["implementations"][algorithm] for name in self.timed_hosts}
            each = ", ".join(f"{code} on {name}" for name, code in codes.items())
            by_code.setdefault(codes[first] if len(set(codes.values())) == 1 else each, []).append(algorithm)
        return {
            "hosts": self._machines_in_words(),
            "libraries": ", ".join(
                f"{name} {version}" for name, version in hosts[first]["libraries"].items()
            ),
            "implementations": "; ".join(f"{code} for {', '.join(names)}" for code, names in by_code.items()),
            "power": "; ".join(
                f"{it}: {host_words.describe_power(self.power_sources[it])}" for it in self.timed_hosts
            ),
            "repetitions": str(parameters["repetitions"]),
            "trial": f"{parameters['iterations']:,} samples an operation, "
            f"or as many as fit in {parameters['time_cap_s']:g} s",
        } | self.progress()

    def provenance(self) -> str:
        return f"Measured on {self._machines_in_words()}."

    def claim_rows(self) -> pd.DataFrame:
        energy = self._energy_trials
        # A host whose energy is only estimated must not keep the others' from deciding a claim.
        is_read = energy["energy_source"].isin(["measured", "imported"])
        threads = reduce.add_rates(self._loops("threads"), "threads")
        threads["physical_cores"] = [self._fewest_physical_cores(host) for host in threads["host"]]
        parts = [
            self.trials(),
            self._footprints,
            threads,
            reduce.add_rates(self._loops("batches"), "batch_size"),
        ]
        rows = pd.concat([*parts, energy[is_read] if is_read.any() else energy], ignore_index=True)
        energy_source = rows["energy_source"].fillna(NOT_MEASURED)
        return rows.assign(
            source="measured", energy_source=energy_source, memory_kb=rows["working_memory_kb"]
        )

    def warnings(self) -> list[str]:
        checks, standards, energy = self.table("cross_checks"), self.table("standards"), self._energy_trials
        warnings = [
            f"{row.algorithm} on {row.host} DISAGREES with {row.peer}, so one of the two computes it wrongly. "
            "Publish none of its figures until the cause is found."
            for row in checks[~checks["agrees"]].itertuples()
        ]
        warnings += [
            f"the sizes of {row.algorithm} are not those of {row.standard}. Publish none of its figures."
            for row in standards[~standards["agrees"]].itertuples()
        ]
        warnings += reduce.precision_warnings(self.table("summary")) + self.interval_warnings()
        if throttled := int(self._throttled.sum()):
            warnings.append(
                f"a host ran throttled or on too low a voltage in {throttled} trials; they are flagged and kept. "
                "Improve the cooling or the power supply, or set `cooldown_s`."
            )
        lacking = energy[(energy["energy_source"] != NOT_MEASURED) & (energy["power_note"] != "")]
        return warnings + [
            f"{count} of {len(energy)} trials of energy have none, because {note}."
            for note, count in lacking["power_note"].value_counts().head(3).items()
        ]

    def _makers(self) -> TableMakers:
        return {
            "summary": self._summary,
            "trials": self._trials,
            "sizes": self._sizes,
            "memory": lambda: self._cells(self._footprints, ["host", "algorithm"], _MEMORIES),
            "threads": lambda: self._scaling("threads", "threads"),
            "batches": lambda: self._scaling("batches", "batch_size"),
            "energy": self._energy,
            "slowdown": self._slowdown,
            "cross_checks": self._cross_checks,
            "liboqs_python": self._liboqs_python,
            "standards": lambda: check_sizes(self.table("sizes")).assign(source="measured"),
            **{name: maker for name, maker in super()._makers().items() if name not in ("summary", "trials")},
        }

    def _machines_in_words(self) -> str:
        def words(names: list[str]) -> str:
            host = self.record["hosts"][names[0]]
            governor = f", governor {host['governor']}" if host["governor"] else ""
            shared = ", which are one machine and took turns" if len(names) > 1 else ""
            machine = f"{host_words.describe_machine(host)}, {host['architecture']}{governor}"
            return f"{listed(map(host_words.host_in_words, names))}{shared} ({machine})"

        return "; ".join(map(words, self.machines.values()))

    def _fewest_physical_cores(self, name: str) -> int:
        """The agent counts logical cores, of which an x86 core may have two."""
        host = self.record["hosts"][name]
        return int(host["usable_cores"] or 1) // (2 if host["architecture"] == "x86_64" else 1)

    def _with_labels(self, cells: pd.DataFrame) -> pd.DataFrame:
        hosts, cells = self.record["hosts"], described(cells, self.timed_hosts)
        machine_of = {name: machine for machine, names in self.machines.items() for name in names}
        codes = [
            hosts[host]["implementations"][name]
            for host, name in zip(cells["host"], cells["algorithm"], strict=True)
        ]
        return cells.assign(implementation=codes, machine=cells["host"].map(machine_of), source="measured")

    def _cells(
        self, trials: pd.DataFrame, keys: list[str], metrics: list[str], totals: tuple[str, ...] = ()
    ) -> pd.DataFrame:
        return self._with_labels(reduce.over_trials(trials, keys, metrics, self._interval, totals))

    @property
    def _interval(self) -> reduce.Interval:
        return bootstrap_interval if self.intervals == "bootstrap" else t_interval

    def _read(self, experiment: str, table: str) -> pd.DataFrame:
        """One experiment's rows. Without any, the frame still has its columns."""
        if not self.stored.trials:
            raise self.no_trial_yet()
        trials = (it for it in self.stored.trials if it.cell.get("experiment") == experiment)
        frames = [
            frame for it in trials if table in it.intact_tables and (frame := it.read(table)) is not None
        ]
        empty = TABLES[table].empty_table().to_pandas().assign(host="", algorithm="", repetition=0, trial=0)
        rows = pd.concat(frames or [empty], ignore_index=True)
        return rows.astype({name: str for name in (*CELL, "peer", "peer_version") if name in rows})

    @cached_property
    def _timings(self) -> pd.DataFrame:
        return self._read("timing", "timings")

    @cached_property
    def _footprints(self) -> pd.DataFrame:
        return self._read("timing", "footprints")

    def _loops(self, experiment: str) -> pd.DataFrame:
        return self._read(experiment, "loops")

    @cached_property
    def _throttled(self) -> pd.Series:
        """By trial and host. Only a Pi's firmware says."""
        return self.table("hosts").set_index(["trial", "host"])["throttled"].rename("throttled_trials")

    def _trials(self) -> pd.DataFrame:
        trials = reduce.describe_samples(self._timings).join(
            self._throttled.rename("throttled"), on=["trial", "host"]
        )
        return self._with_labels(
            trials.assign(capped=trials["samples"] < self.record["parameters"]["iterations"])
        )

    def _summary(self) -> pd.DataFrame:
        trials = self.trials().rename(columns={"capped": "capped_trials", "throttled": "throttled_trials"})
        return self._cells(
            trials, CELL, list(TIME_METRICS), ("samples", "capped_trials", "outliers", "throttled_trials")
        )

    def _sizes(self) -> pd.DataFrame:
        sizes = self._footprints.groupby("algorithm")[SIZES].max()
        lengths = self._timings[self._timings["operation"] == "sign"].groupby("algorithm")["output_bytes"]
        sizes[SIZES[-1]] = lengths.mean().round().reindex(sizes.index).fillna(sizes[SIZES[-1]])
        sizes = sizes.assign(longest_signature_bytes=lengths.max()).astype("Int64")
        return described(sizes.reset_index(), []).assign(source="measured")

    def _scaling(self, experiment: str, against: str) -> pd.DataFrame:
        cells = self._with_labels(reduce.scaling(self._loops(experiment), against, self._interval))
        cores = {name: host["usable_cores"] for name, host in self.record["hosts"].items()}
        return cells.astype({against: int}).assign(usable_cores=cells["host"].map(cores))

    @cached_property
    def _energy_trials(self) -> pd.DataFrame:
        trials = reduce.add_energy(self._loops("energy"), self.table("hosts"))
        return trials.assign(energy_source=[self.power_sources[host].label for host in trials["host"]])

    def _energy(self) -> pd.DataFrame:
        trials = self._energy_trials.rename(columns={"throttled": "throttled_trials"})
        trials["energy_trials"] = trials[_ENERGIES[0]].notna()
        cells = self._cells(
            trials,
            CELL,
            [*_ENERGIES, "mean_power_mw", "idle_power_mw"],
            ("energy_trials", "throttled_trials"),
        )
        sources = [self.power_sources[host] for host in cells["host"]]
        labels = pd.Series([it.label for it in sources], dtype=str).where(
            cells[_ENERGIES[0]].notna(), NOT_MEASURED
        )
        notes = trials.groupby(CELL)["power_note"].max().rename("energy_note")
        return cells.assign(energy_source=labels, energy_method=[it.method for it in sources]).join(
            notes, on=CELL
        )

    def _slowdown(self) -> pd.DataFrame:
        cells = self._with_labels(reduce.slowdown(self.trials()))
        pairs = zip(cells["machine"], cells["against"], strict=True)
        return cells.assign(same_machine=[other in self.machines[machine] for machine, other in pairs])

    def _cross_checks(self) -> pd.DataFrame:
        rows = self._read("cross_check", "cross_checks")
        checks = rows.groupby(["host", "algorithm", "peer", "peer_version"], as_index=False).agg(
            peer_accepts_agent=("peer_accepts_agent", "all"),
            agent_accepts_peer=("agent_accepts_peer", "all"),
            trials=("trial", "size"),
        )
        return self._with_labels(
            checks.assign(agrees=checks[["peer_accepts_agent", "agent_accepts_peer"]].all(axis=1))
        )

    def _liboqs_python(self) -> pd.DataFrame:
        python, agent = reduce.describe_samples(self._read("timing", "python_timings")), self.trials()
        both = python.merge(agent[[*CELL, "trial", "mean_us"]], on=[*CELL, "trial"], suffixes=("", "_agent"))
        both = both.rename(columns={"mean_us": "python_us", "mean_us_agent": "agent_us"})
        return self._cells(both, CELL, ["agent_us", "python_us"]).merge(
            reduce.paired_ratios(python, agent, CELL, "ratio"), on=CELL
        )
