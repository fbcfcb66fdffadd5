"""A measured run of the primitives study."""

from contextlib import suppress
from functools import cached_property

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.analysis.precision import precision_warnings
from pqlab.errors import NoTrialYetError
from pqlab.results import host_words
from pqlab.studies.primitives.analysis.computation import time_per_use
from pqlab.studies.primitives.analysis.trials import CELL, add_energy, add_rates, time_cap_warnings
from pqlab.studies.primitives.ordering import in_table_order, with_traits
from pqlab.studies.primitives.results import PrimitiveResults
from pqlab.studies.primitives.schema import TABLES, PeerEntries
from pqlab.study import Run
from pqlab.text.formatting import listed

_TEXT_COLUMNS = (*CELL, "peer", "peer_version")
_COLUMNS_OF_USES = ["host", "algorithm", "implementation", "replicate", "repetition", "time_us"]
_MOST_ENERGY_WARNINGS = 3
_TABLES_OF_LIBOQS_PYTHON = ("liboqs_python", "python_timings")

NEEDS_COUNTERS = "It needs `counters` among the `experiments`."
NEEDS_LIBOQS_PYTHON = (
    "It needs `cross_check` among the `experiments`, and a host on the controller's machine."
)


class PrimitiveRun(PrimitiveResults, Run):
    """A measured run of the primitives study."""

    described_as = "a measured primitives run"
    schemas = TABLES
    label_columns = ("left_out",)
    raw_tables = ("timings", "loops", "footprints", "python_timings", "samples", "rails", "counts")
    if_empty = {
        **Run.if_empty,
        "loops": "It needs `threads`, `batches` or `energy` among the `experiments`.",
        "python_timings": NEEDS_LIBOQS_PYTHON,
        "counts": NEEDS_COUNTERS,
    }

    @property
    def timed_hosts(self) -> list[str]:
        """The names of the hosts that ran the algorithms."""
        return list(self.record.parameters["hosts"])

    @cached_property
    def machines(self) -> dict[str, list[str]]:
        """The timed hosts of each machine, under a name such as "ue1 = ue2"."""
        machines = {}
        for name in self.timed_hosts:
            on_its_machine = (name, *self.record.hosts[name].shares_machine_with)
            names = [other for other in self.timed_hosts if other in on_its_machine]
            machines[" = ".join(names)] = names
        return machines

    @cached_property
    def absent_peers(self) -> dict[str, str]:
        """By name, why another implementation took no part in the cross-checks."""
        return self.record.entries(PeerEntries).absent_peers or {}

    def omitted_checks(self) -> list[str]:
        """Say in a sentence for each absent peer that the agent was not checked against it, and why."""
        return [
            f"The agent was not checked against {peer}, because {cause}."
            for peer, cause in self.absent_peers.items()
        ]

    def without_second_program(self) -> list[str]:
        """List the algorithms that on some host were checked against no independent program."""
        checks = self.table("cross_checks")
        hosts_by_algorithm = checks[checks["independent"]].groupby("algorithm")["host"].nunique()
        names = self.record.parameters["kems"] + self.record.parameters["signatures"]
        unchecked = [name for name in names if hosts_by_algorithm.get(name, 0) < len(self.timed_hosts)]
        return in_table_order(unchecked)

    def why_not_timed_in_python(self) -> str:
        """Say that liboqs-python was absent, and so not timed. Empty if it was not absent."""
        cause = self.absent_peers.get("liboqs-python")
        return f"liboqs-python was not timed, because {cause}." if cause else ""

    def why_empty(self, name: str) -> str:
        if name == "cross_checks" and self.absent_peers:
            return " ".join(self.omitted_checks())
        if name in _TABLES_OF_LIBOQS_PYTHON and self.why_not_timed_in_python():
            return self.why_not_timed_in_python()
        return super().why_empty(name)

    def setup(self) -> dict[str, str]:
        parameters = self.record.parameters
        libraries = self.record.hosts[self.timed_hosts[0]].libraries or {}
        powers = [
            f"{name}: {host_words.describe_power(self.power_sources[name])}" for name in self.timed_hosts
        ]
        return {
            "hosts": self._describe_machines(),
            "libraries": ", ".join(f"{name} {version}" for name, version in libraries.items()),
            "implementations": self._describe_implementations(),
            "power": "; ".join(powers),
            "repetitions": str(parameters["repetitions"]),
            "trial": (
                f"{parameters['iterations']:,} samples an operation, "
                f"or as many as fit in {parameters['time_cap_s']:g} s"
            ),
            **self.progress(),
        }

    def provenance(self) -> str:
        return self.with_omission(f"Measured on {self._describe_machines()}.")

    def warnings(self) -> list[str]:
        return [
            *self._correctness_warnings(),
            *self._absence_warnings(),
            *self.disturbance_warnings(),
            *self.noise_floor.warnings(),
            *precision_warnings(self.table("summary"), self.size, self.lead_column, noun="timings"),
            *time_cap_warnings(self.table("summary"), self.record.profile),
            *self.interval_warnings(),
            *self._throttling_warnings(),
            *self._missing_energy_warnings(),
        ]

    def claim_rows(self) -> pd.DataFrame:
        threads = add_rates(self.rows_of("threads", "loops"), "threads")
        threads["physical_cores"] = [self._fewest_physical_cores(host) for host in threads["host"]]
        batches = add_rates(self.rows_of("batches", "loops"), "batch_size")

        # An estimate cannot decide a claim, so estimates are left out if any host has real readings.
        energy = self.energy_trials
        was_read = energy["energy_source"].isin(["measured", "imported"])
        if was_read.any():
            energy = energy[was_read]

        rows = pd.concat([self.trials(), self.footprints, threads, batches, energy], ignore_index=True)
        return rows.assign(
            source="measured",
            energy_source=rows["energy_source"].fillna(NOT_MEASURED),
            memory_kb=rows["working_memory_kb"],
        )

    def rows_of(self, experiment: str, table: str) -> pd.DataFrame:
        """Join a raw table's rows from one experiment's trials. Without any, the frame still has its columns."""
        if not self.stored.trials:
            raise self.no_trial_yet()
        frames = []
        for trial in self.stored.trials:
            if trial.cell.get("experiment") == experiment and table in trial.intact_tables:
                frames.append(trial.read(table))
        if not frames:
            no_rows = TABLES[table].empty_table().to_pandas()
            frames.append(no_rows.assign(host="", algorithm="", replicate=0, repetition=0, trial=0))
        rows = pd.concat(frames, ignore_index=True)
        return rows.astype({name: str for name in _TEXT_COLUMNS if name in rows})

    @cached_property
    def timed_calls(self) -> pd.DataFrame:
        """A row for each call that the `timing` experiment timed."""
        return self.rows_of("timing", "timings")

    @cached_property
    def uses(self) -> pd.DataFrame:
        """The time of one key exchange or signature, for each `timing` trial and host, with every implementation."""
        frames = []
        for name in self.measured_implementations:
            part = self.with_implementation(name)
            with suppress(NoTrialYetError):  # An unfinished run may have trials of only one.
                rows = part.with_labels(time_per_use(part.timed_calls))
                frames.append(rows[_COLUMNS_OF_USES].assign(requested_implementation=name))
        if not frames:
            raise self.no_trial_yet()
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def checks(self) -> pd.DataFrame:
        """A row for each cross-check. A disturbed block's are never left out, since some are made only once."""
        whole = self._with_disturbed or self
        return whole.rows_of("cross_check", "cross_checks")

    @cached_property
    def footprints(self) -> pd.DataFrame:
        """An algorithm's sizes and memory, for each `timing` trial and host."""
        return self.rows_of("timing", "footprints")

    @cached_property
    def energy_trials(self) -> pd.DataFrame:
        """The energy per operation, for each `energy` trial and host."""
        trials = add_energy(self.rows_of("energy", "loops"), self.table("hosts"))
        return trials.assign(energy_source=[self.power_sources[host].label for host in trials["host"]])

    def with_labels(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Sort rows that each name a host and an algorithm, and add the code and the machine that ran it."""
        rows = with_traits(rows, self.timed_hosts)
        implementations = [
            self.record.hosts[host].implementations[algorithm]
            for host, algorithm in zip(rows["host"], rows["algorithm"], strict=True)
        ]
        machine_of_host: dict[str, str] = {}
        for machine, hosts in self.machines.items():
            machine_of_host |= dict.fromkeys(hosts, machine)
        machines = rows["host"].map(machine_of_host)
        return rows.assign(implementation=implementations, machine=machines, source="measured")

    def _describe_machines(self) -> str:
        descriptions = []
        for names in self.machines.values():
            who = listed(host_words.host_in_words(name) for name in names)
            if len(names) > 1:
                who += ", which are one machine and took turns"
            hardware = host_words.describe_machine_fully(self.record.hosts[names[0]])
            descriptions.append(f"{who} ({hardware})")
        return "; ".join(descriptions)

    def _describe_implementations(self) -> str:
        algorithms_by_code: dict[str, list[str]] = {}
        for algorithm in self.record.parameters["kems"] + self.record.parameters["signatures"]:
            algorithms_by_code.setdefault(self._describe_code(algorithm), []).append(algorithm)
        return "; ".join(f"{code} for {', '.join(names)}" for code, names in algorithms_by_code.items())

    def _describe_code(self, algorithm: str) -> str:
        """Name the code that ran an algorithm, host by host if the hosts differ."""
        codes = {name: self.record.hosts[name].implementations[algorithm] for name in self.timed_hosts}
        if len(set(codes.values())) == 1:
            return codes[self.timed_hosts[0]]
        return ", ".join(f"{code} on {name}" for name, code in codes.items())

    def _fewest_physical_cores(self, name: str) -> int:
        """Give a lower bound on a host's physical cores. The agent counts logical ones, up to two a core on x86."""
        host = self.record.hosts[name]
        threads_per_core = 2 if host.architecture == "x86_64" else 1
        return (host.usable_cores or 1) // threads_per_core

    def _correctness_warnings(self) -> list[str]:
        warnings = []
        checks = self.table("cross_checks")
        for check in checks[~checks["agrees"]].itertuples():
            warnings.append(
                f"{check.algorithm} on {check.host} DISAGREES with {check.peer}, so one of the two computes it "
                "wrongly. Publish none of its figures until the cause is found."
            )
        standards = self.table("standards")
        for sizes in standards[~standards["agrees"]].itertuples():
            warnings.append(
                f"the sizes of {sizes.algorithm} are not those of {sizes.standard}. Publish none of its figures."
            )
        return warnings

    def _absence_warnings(self) -> list[str]:
        return [
            f"the agent was not checked against {peer}, because {cause}. For that check, measure "
            "`experiments=cross_check` from a controller that has it."
            for peer, cause in self.absent_peers.items()
        ]

    def _throttling_warnings(self) -> list[str]:
        count = int(self.table("hosts")["throttled"].sum())
        if not count:
            return []
        return [
            f"a host ran throttled or on too low a voltage in {count} trials; they are flagged and kept. "
            "Improve the cooling or the power supply, or set `cooldown_s`."
        ]

    def _missing_energy_warnings(self) -> list[str]:
        trials = self.energy_trials
        has_source = trials["energy_source"] != NOT_MEASURED
        reasons = trials.loc[has_source & (trials["power_note"] != ""), "power_note"]
        return [
            f"{count} of {len(trials)} trials of energy have none, because {reason}."
            for reason, count in reasons.value_counts().head(_MOST_ENERGY_WARNINGS).items()
        ]
