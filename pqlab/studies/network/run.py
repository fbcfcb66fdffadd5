"""A run of the network study, as tables."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pqlab.analysis import summary
from pqlab.results.base import TableMakers
from pqlab.results.five_g_path import ran_of
from pqlab.store.format import IDLE
from pqlab.store.reader import StoredTrial
from pqlab.studies.network.analysis import effects as network_effects
from pqlab.studies.network.analysis import trials as network_trials
from pqlab.studies.network.analysis.trials import CELL, LINK
from pqlab.tls import run_setup, trial_rows
from pqlab.tls.analysis import user_plane
from pqlab.tls.run import LoopingRun, ReducedTrial

_SHAPERS = {"netem": "netem", "relay": "pqlab's packet relay"}
_HEADLINE = (
    *("kem", "signature", "link", "handshake", "concurrency", "attempted", "completed", "achieved_rtt_ms"),
    *(
        "achieved_loss_percent",
        "latency_ms",
        "median_of_all_ms",
        "p95_of_all_ms",
        "deadline_ms",
        "on_time_percent",
    ),
    *("handshake_bytes", "data_packets", "source", "path", "shaper", "congestion_control"),
)
# An RTT further than this from the one asked for is the hosts' or the path's doing, and no longer the cell's.
_RTT_TOLERANCE, _RTT_TOLERANCE_MS = 0.1, 2


def describe_link(link: Mapping[str, Any], without: tuple[str, ...] = ()) -> str:
    """In a few words. What is plain, or named in `without`, is left out."""
    if link["preset"] != "none":
        return f"{link['preset']} preset"
    phrases = {
        "delay_ms": f"{link['delay_ms']:g} ms each way",
        "jitter_ms": f"±{link['jitter_ms']:g} ms jitter",
        "loss_percent": f"{link['loss_percent']:g}% loss",
        "burst_packets": f"bursts of {link['burst_packets']:g}",
        "rate_kbit_s": f"{link['rate_kbit_s']:,g} kbit/s",
        "uplink_kbit_s": f"{link['uplink_kbit_s']:,g} kbit/s up",
    }
    shown = [phrase for key, phrase in phrases.items() if link[key] and key not in without]
    shown += [f"MTU {link['mtu']}"] if link["mtu"] != 1500 and "mtu" not in without else []
    return ", ".join(shown) or "unimpaired"


class NetworkRun(LoopingRun):
    raw_tables = (*LoopingRun.raw_tables, "shaping")
    cell_columns = CELL
    key_columns = (*LoopingRun.key_columns, "link")
    label_columns = (*LoopingRun.label_columns, "shaper", "congestion_control")

    @property
    def congestion_control(self) -> str:
        by_role = {
            host["role"]: host["congestion_control"] or "unknown" for host in self.record["hosts"].values()
        }
        of_hosts = " and ".join(f"{name} on the {role}" for role, name in by_role.items())
        own = by_role["server"] if len(set(by_role.values())) == 1 else of_hosts
        return str(self.record["parameters"]["congestion_control"] or own)

    def setup(self) -> dict[str, str]:
        cells = [trial.cell for trial in self.stored.trials if trial.cell != IDLE]
        used = {cell[key] for cell in cells for key in ("kem", "signature", "ca_signature")}
        in_order = [name for name in self.record["hosts"][self.server]["implementations"] if name in used]
        return run_setup.describe_hosts(self.record, in_order) | {
            "congestion control": self.congestion_control,
            "impairment": _SHAPERS[self.record["shaper"]],
            "repetitions": str(self.record["parameters"]["repetitions"]),
            **self.progress(),
        }

    def provenance(self) -> str:
        impairment = f"impairment by {_SHAPERS[self.record['shaper']]}"
        return run_setup.provenance(
            self.record, [f"{impairment} and congestion control {self.congestion_control}"]
        )

    def headline(self) -> pd.DataFrame:
        cells = self.table("summary")
        shown = [
            it for name in _HEADLINE for it in (name, f"{name}_ci_low", f"{name}_ci_high") if it in cells
        ]
        if self.five_g:
            shown += ["ran", "dropped_packets", "dropped_at"]
        return cells[shown]

    def warnings(self) -> list[str]:
        cells = self.table("summary")
        lossless = cells[cells["loss_percent"] == 0]
        # Under loss, failures and a wide spread of latency are the result, and no fault.
        warnings = summary.precision_warnings(lossless) + summary.failure_warnings(lossless)
        asked_ms = 2 * cells["delay_ms"]
        allowed_ms = _RTT_TOLERANCE * asked_ms + _RTT_TOLERANCE_MS + 2 * cells["jitter_ms"]
        if off := int(((cells["achieved_rtt_ms"] - asked_ms).abs() > allowed_ms).sum()):
            warnings.append(
                f"in {off} of {len(cells)} cells the round trip was not twice `delay_ms`, because the path, a rate "
                "limit or a busy host added to it. Read `achieved_rtt_ms`, and stop other programs on the hosts."
            )
        if hopeless := int((cells["deadline_ms"] <= 2 * asked_ms).sum()):
            warnings.append(
                f"in {hopeless} of {len(cells)} cells the deadline is within two round trips, so no handshake could be "
                "on time. Raise `deadline_ms` or `timeout_s`."
            )
        if missed := int((lossless["completed"] - lossless["resumed"])[lossless["resumption"]].sum()):
            warnings.append(
                f"{missed:,} attempts that should have resumed were full handshakes. See `resumed`."
            )
        if throttled := int(cells["throttled_trials"].sum()):
            warnings.append(
                f"{throttled} trials ran throttled or on too low a voltage. Improve the cooling or the supply."
            )
        return warnings + user_plane.forwarder_warnings(self.table("forwarders")) + self.interval_warnings()

    def _makers(self) -> TableMakers:
        return super()._makers() | {
            "summary": self._summary,
            "trials": self._trials,
            "post_quantum_share": partial(self._derived, network_effects.post_quantum_share),
            "round_trips": partial(self._derived, network_effects.round_trips),
            "option_effects": partial(self._derived, network_effects.option_effects),
            "size_fit": partial(self._derived, self._size_fit),
        }

    def _derived(self, derive: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        table = derive(self.trials())
        return self.labelled(
            _in_words(table) if "kem" in table else table, "source", "path", "shaper", "congestion_control"
        )

    def _summary(self) -> pd.DataFrame:
        added = network_trials.cell_metrics(self.trials(), self._times_ms)
        return _in_words(self.cells_with_intervals().merge(added, on=CELL, validate="one_to_one"))

    def _trials(self) -> pd.DataFrame:
        trials = self.trials_with_energy()
        return _in_words(trials.assign(handshake_bytes=trials["bytes_sent"] + trials["bytes_received"]))

    def labels(self) -> dict[str, str]:
        return {
            "source": "measured",
            "path": self.record["path"],
            "ran": ran_of(self.record),
            "shaper": self.record["shaper"],
            "congestion_control": self.congestion_control,
            **self.energy_labels(),
        }

    def reduce(self, trial: StoredTrial) -> ReducedTrial:
        row, _ = trial_rows.reduce_trial(trial, self.record)
        attempts = trial.read("attempts", network_trials.ATTEMPT_COLUMNS)
        assert attempts is not None
        self._times_ms[trial.number] = network_trials.times_to_complete_ms(attempts)
        deadline_ms = network_trials.deadline_for(trial.cell, self.record["parameters"]["deadline_ms"])
        connections = trial.read("connections", ["outcome", "elapsed_ms"])
        return ReducedTrial(
            row
            | network_trials.trial_metrics(
                trial.cell, attempts, connections, trial.read("shaping"), deadline_ms
            ),
            [],
        )

    @cached_property
    def _times_ms(self) -> dict[int, NDArray[np.float64]]:
        """Filled as the trials are reduced."""
        return {}

    def _size_fit(self, trials: pd.DataFrame) -> pd.DataFrame:
        swept = network_trials.loss_sweep(self.table("summary"))
        return network_effects.size_fit(trials.merge(swept[CELL], on=CELL))


def _in_words(rows: pd.DataFrame) -> pd.DataFrame:
    records = rows[[*LINK, *network_trials.PLAIN]].to_dict("records")
    handshakes = [", ".join(run_setup.describe_options(it)) or "plain" for it in records]
    return rows.assign(link=list(map(describe_link, records)), handshake=handshakes)
