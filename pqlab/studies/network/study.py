"""The network study: handshakes over a link with delay, loss, a rate limit or small packets."""

import random
import time
from collections.abc import Mapping
from typing import Any, ClassVar

from pqlab.errors import PqlabError, warn
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial
from pqlab.studies.network import parameters as network_grid
from pqlab.studies.network import sweeps as network_sweeps
from pqlab.studies.network.parameters import NetworkParameters
from pqlab.study.base import MOST_TRIALS, Study
from pqlab.study.recording import measure_idle
from pqlab.testbed.five_g import proof
from pqlab.testbed.impairment.shapers import Shaper, choose_shaper
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import NAMESPACES, Testbed
from pqlab.tls import handshake_trial
from pqlab.tls import schema as tls_schema
from pqlab.tls.grid import require_countable
from pqlab.tls.handshake_trial import Credentials, Load
from pqlab.tls.options import TlsOptions
from pqlab.tls.shaping import TrialShaping

_REHEARSAL_TIMEOUT_S = 10.0
_BASELINE_S, _BASELINE_WITH_SENSOR_S = 0.3, 2.0
_SYN_RETRY_S = 1.0


class Network(Study[NetworkParameters]):
    title = "Delay, loss and small packets"
    Parameters = NetworkParameters
    schemas = tls_schema.TABLES
    proves_5g_path = True
    unasked_on_own_testbed = False
    unasked_on_5g = True
    built_in_testbed = NAMESPACES
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"sweeps": [name for name in network_sweeps.SWEEPS if name != "links"], "repetitions": 3},
        "full": {"sweeps": network_sweeps.SWEEPS, "repetitions": 5},
    }
    _shaper: Shaper

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        if "sweeps" in self.chosen and (factors := self.parameters.own_factors):
            raise PqlabError(
                f"`{next(iter(factors))}` asks for a grid of your own, which replaces the profile's `sweeps`. "
                "Leave out one of the two."
            )
        self._cells = network_grid.cells_of(self.parameters, self.profile)
        for cell in self._cells:
            require_countable(cell["attempts"], [cell["concurrency"]])
        self._credentials: dict[tuple[str, TlsOptions], Credentials] = {}
        self._loop_s: dict[tuple[str, str, TlsOptions], float] = {}
        self._overhead_s = 0.0
        self._tunnel_mtu: int | None = None

    def why_unavailable(self, testbed: Testbed) -> str:
        if testbed.built_in and not testbed.has_own_stacks:
            return (
                f"the testbed `{testbed.name}` has no link to impair. Use `namespaces`, `5g`, or a file of your "
                "own hosts."
            )
        if self.parameters.shaper == "relay" and not testbed.has_own_stacks:
            return "only the built-in testbeds have the relay. Leave out `shaper`, and your hosts use netem."
        return super().why_unavailable(testbed)

    def cell_count(self) -> int:
        at_least = network_grid.most_cells(self.parameters)
        return (
            at_least if at_least > MOST_TRIALS else len(network_grid.cells_of(self.parameters, self.profile))
        )

    def cells(self) -> list[Cell]:
        return self._cells + [IDLE] * self.parameters.telemetry

    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(name for cell in self._cells for name in (cell["kem"], cell["signature"])))

    def adapt(self, lab: Lab) -> None:
        self._shaper = choose_shaper(lab, self.parameters.shaper)
        if mtus := [tunnel["mtu"] for tunnel in lab.tunnels.values() if tunnel["mtu"]]:
            self._tunnel_mtu = min(mtus)
            self._keep_within(self._tunnel_mtu)

    def describe(self, lab: Lab) -> dict[str, Any]:
        described: dict[str, Any] = {"shaper": self._shaper.name}
        if self._tunnel_mtu:
            described["tunnel_mtu"] = self._tunnel_mtu
        return described

    def rehearse(self, lab: Lab) -> None:
        """Over the link as it is: a suite that fails there would fail for no reason of the network's."""
        started, tries = time.monotonic(), dict.fromkeys(map(_handshake_of, self._cells))
        for kem, signature, options in tries:
            if (signature, options) not in self._credentials:
                self._credentials[signature, options] = handshake_trial.issue_credentials(
                    lab, signature, options
                )
            credentials = self._credentials[signature, options]
            self._loop_s[kem, signature, options] = handshake_trial.try_suite(
                lab, kem, signature, credentials, _REHEARSAL_TIMEOUT_S
            )
        self._overhead_s = (time.monotonic() - started) / len(tries)

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        if cell == IDLE:
            return self._overhead_s + self._baseline_s(lab)
        round_trip_s = 2 * cell["delay_ms"] / 1e3
        attempt_s = self._loop_s[_handshake_of(cell)] + 2 * round_trip_s
        # A trial lasts as long as its unluckiest client.
        lost_syns = min(cell["loss_percent"] / 100 * cell["concurrency"], 1 + cell["loss_percent"] / 10)
        attempt_s = min(attempt_s + lost_syns * _SYN_RETRY_S, cell["timeout_s"])
        if cell["loss_percent"] == 100:
            attempt_s = cell["timeout_s"]
        window_s = max(cell["attempts"] * attempt_s + round_trip_s, self.parameters.shortest_trial_s)
        return float(self._overhead_s + self._ramp_s(cell) + window_s)

    def measure_baseline(self, lab: Lab) -> Measurement:
        return measure_idle(lab, self._baseline_s(lab), settle_s=0)

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        cell = trial.cell
        conditions, options = network_grid.split(cell)
        load = Load(
            **{key: cell[key] for key in ("kem", "signature", "concurrency", "attempts", "timeout_s", "mtu")},
            **self.parameters.model_dump(include={"warmup_attempts", "telemetry", "congestion_control"}),
            min_duration_s=self.parameters.shortest_trial_s,
            ramp_s=self._ramp_s(cell),
        )
        # Each trial loses other packets, or its repetitions would be copies.
        shaping = TrialShaping(
            lab, self._shaper, conditions, random.Random(f"{self.parameters.seed} {trial.number}")
        )
        measurement = handshake_trial.measure_handshakes(
            lab, load, self._credentials[load.signature, options], shaping
        )
        shaping.require_applied(measurement.tables["attempts"])
        if lab.network and not shaping.cut_the_link():
            proof.require_alive(lab.network, measurement.tables)
        return measurement

    def _keep_within(self, path_mtu: int) -> None:
        """No packet is larger than the tunnels allow, so a cell that asked for more would be mislabelled."""
        if any(mtu > path_mtu for mtu in self.parameters.mtu or ()):
            warn(f"the 5G tunnels' MTU is {path_mtu}, which takes the place of every larger `mtu`.")
        cells: dict[str, Cell] = {}
        for asked in self._cells:
            cell = asked | {"mtu": min(asked["mtu"], path_mtu)}
            cells.setdefault(repr(cell), cell)
        self._cells = list(cells.values())

    def _ramp_s(self, cell: Cell) -> float:
        return float(self.parameters.stagger_ms / 1e3 * cell["concurrency"])

    @staticmethod
    def _baseline_s(lab: Lab) -> float:
        return _BASELINE_WITH_SENSOR_S if lab.has_sensor else _BASELINE_S


def _handshake_of(cell: Cell) -> tuple[str, str, TlsOptions]:
    return cell["kem"], cell["signature"], network_grid.split(cell)[1]
