"""The network study's cells, its rehearsal and its manifest entries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pqlab.algorithms import Implementation
from pqlab.errors import PqlabError, warn
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial, Purpose
from pqlab.studies.network import grid
from pqlab.studies.network.columns import DATA
from pqlab.studies.network.entries import NetworkEntries, cubic_warnings
from pqlab.studies.network.estimates import expected_attempts, expected_trial_s
from pqlab.studies.network.parameters import CUBIC, HOSTS_OWN, OPTION_FACTORS, NetworkParameters
from pqlab.studies.network.sweeps import SWEEPS
from pqlab.studies.network.trial import load_of, measure_trial, rehearsal_timeout_s, time_overhead_s
from pqlab.study import Study
from pqlab.study.base import MOST_TRIALS
from pqlab.study.recording import measure_idle
from pqlab.testbed.impairment import initial_window
from pqlab.testbed.impairment.shapers import Shaper, choose_shaper
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import NAMESPACES, Testbed
from pqlab.tls import handshake_trial, schema
from pqlab.tls.fit import Chain
from pqlab.tls.grid import require_countable
from pqlab.tls.handshake_trial import Credentials, HandshakeCost, Load
from pqlab.tls.options import TlsOptions


@dataclass(frozen=True)
class _Handshake:
    """A cell without its link and its load. Each is rehearsed once."""

    kem: str
    signature: str
    options: TlsOptions
    implementation: Implementation


class Network(Study[NetworkParameters]):
    """The network study: handshakes over a link with delay, loss, a rate limit or small packets."""

    title = "Delay, loss and small packets"
    Parameters = NetworkParameters
    profiles = {
        "quick": {"sweeps": [name for name in SWEEPS if name != "links"], "repetitions": 4},
        "full": {"sweeps": SWEEPS, "repetitions": 1},
    }
    drives_agents = True
    starts_all_its_programs = True
    schemas = schema.TABLES
    compared_columns = ("kem", "signature", *(name for name in OPTION_FACTORS if name not in DATA))
    built_in_testbed = NAMESPACES
    proves_5g_path = True
    runs_by_default_on_own_testbed = False
    runs_by_default_on_5g = True

    _shaper: Shaper
    """Chosen by `adapt`."""

    def __init__(self, profile: str, settings: Mapping[str, Any]) -> None:
        super().__init__(profile, settings)
        own_factors = list(self.parameters.own_factors)
        if own_factors and "sweeps" in self.chosen:
            raise PqlabError(
                f"`{own_factors[0]}` asks for a grid of your own, which replaces the profile's `sweeps`. "
                "Leave out one of the two."
            )
        self._cells = grid.cells_of(self.parameters, self.profile)
        for cell in self._cells:
            require_countable(cell["attempts"], [cell["concurrency"]])
        self._tunnel_mtu: int | None = None
        self._cubic_refused_by: tuple[str, ...] = ()
        self._credentials: dict[Chain, Credentials] = {}
        self._costs: dict[_Handshake, HandshakeCost] = {}
        self._overhead_s = 0.0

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
        combinations = grid.typed_combinations(self.parameters)
        if combinations > MOST_TRIALS:
            return combinations  # Too many to list.
        return len(grid.cells_of(self.parameters, self.profile))

    def cells(self) -> list[Cell]:
        if self.parameters.telemetry:
            return [*self._cells, IDLE]
        return list(self._cells)

    def control_cells(self) -> list[Cell]:
        if len(self._cells) == 1:
            return []
        return [grid.control_cell(self._cells)]

    def algorithms(self) -> list[str]:
        names = []
        for cell in self._cells:
            chain = grid.options_of(cell).chain_for(cell["signature"])
            names += [cell["kem"], cell["signature"], chain.ca, chain.root]
        return list(dict.fromkeys(names))

    def adapt(self, lab: Lab) -> None:
        """Choose the shaper and the congestion control. On a 5G path, keep every cell within the tunnels' MTU."""
        if self.parameters.congestion_control is None:
            self._pin_cubic(lab)
        self._shaper = choose_shaper(lab, self.parameters.shaper)
        if any(grid.options_of(cell).sets_tcp_window for cell in self._cells):
            initial_window.require_settable(lab)
        tunnel_mtus = [tunnel.mtu for tunnel in lab.tunnels.values() if tunnel.mtu]
        if not tunnel_mtus:
            return
        self._tunnel_mtu = min(tunnel_mtus)
        if self.parameters.mtu and max(self.parameters.mtu) > self._tunnel_mtu:
            warn(f"the 5G tunnels' MTU is {self._tunnel_mtu}, which takes the place of every larger `mtu`.")
        self._cells = grid.within_mtu(self._cells, self._tunnel_mtu)

    def describe(self, lab: Lab) -> dict[str, Any]:
        entries = NetworkEntries(
            shaper=self._shaper.name, tunnel_mtu=self._tunnel_mtu, cubic_refused_by=self._cubic_refused_by
        )
        return entries.model_dump(exclude_none=True)

    def rehearse(self, lab: Lab) -> None:
        """Try each handshake over the unimpaired link, where a failure cannot be the impairment's doing."""
        cells = self.with_implementations(self._cells)
        for cell in cells:
            handshake = self._handshake(cell)
            if handshake not in self._costs:
                self._costs[handshake] = self._try(lab, cell)
        costs = [(self._load(cell), self._costs[self._handshake(cell)]) for cell in cells]
        handshake_trial.warn_of_timeouts(lab, costs, "concurrency")

        first = cells[0]
        credentials = self._credentials_for(lab, self._handshake(first))
        self._overhead_s = time_overhead_s(
            lab, self._load(first), self.parameters.seed, self._shaper, credentials
        )

    def expected_s(self, lab: Lab, cell: Cell) -> float:
        if cell == IDLE:
            return self._overhead_s + self.baseline_s(lab)
        attempt_s = self._unimpaired_attempt_s(lab, cell)
        warmup_s = self.parameters.warmup_attempts * attempt_s
        return self._overhead_s + warmup_s + expected_trial_s(cell, self.parameters, attempt_s)

    def expected_rows(self, lab: Lab, cell: Cell, purpose: Purpose) -> Mapping[str, float]:
        attempts = expected_attempts(cell, self.parameters, self._unimpaired_attempt_s(lab, cell))
        return handshake_trial.rows_of(lab, attempts) | {"shaping": len(lab.hosts)}

    def measure_baseline(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        return measure_idle(lab, self.baseline_s(lab), settle_s=0)

    def measure(self, lab: Lab, trial: PlannedTrial) -> Measurement:
        credentials = self._credentials_for(lab, self._handshake(trial.cell))
        return measure_trial(
            lab, trial, self._load(trial.cell), self.parameters.seed, self._shaper, credentials
        )

    def _handshake(self, cell: Cell) -> _Handshake:
        return _Handshake(cell["kem"], cell["signature"], grid.options_of(cell), self.implementation_of(cell))

    def _load(self, cell: Cell) -> Load:
        return load_of(cell, self.parameters, self.implementation_of(cell))

    def _try(self, lab: Lab, cell: Cell) -> HandshakeCost:
        load = self._load(cell)
        credentials = self._credentials_for(lab, self._handshake(cell))
        timeout_s = rehearsal_timeout_s(load)
        return handshake_trial.try_suite(
            lab, load.kem, load.signature, credentials, timeout_s, implementation=load.implementation
        )

    def _unimpaired_attempt_s(self, lab: Lab, cell: Cell) -> float:
        """Estimate an attempt's time from the rehearsal's, when it queues behind the cell's other clients."""
        cores = lab.facts[lab.server.name].identity.usable_cores or 1
        slowdown: float = max(cell["concurrency"] / cores, 1)
        return self._costs[self._handshake(cell)].loop_s * slowdown

    def _pin_cubic(self, lab: Lab) -> None:
        """Choose CUBIC, so that a result does not depend on a host's default. If a host refuses it, say so."""
        self._cubic_refused_by = tuple(
            host.name for host in lab.hosts if CUBIC not in lab.facts[host.name].state.congestion_controls
        )
        for warning in cubic_warnings(self._cubic_refused_by):
            warn(warning)
        settled = HOSTS_OWN if self._cubic_refused_by else CUBIC
        self.parameters = self.parameters.model_copy(update={"congestion_control": settled})

    def _credentials_for(self, lab: Lab, handshake: _Handshake) -> Credentials:
        """Get a handshake's certificates. They are issued in the rehearsal, and serve every cell with that chain."""
        chain = handshake.options.chain_for(handshake.signature)
        if chain not in self._credentials:
            self._credentials[chain] = handshake_trial.issue_credentials(
                lab, handshake.signature, handshake.options
            )
        return replace(self._credentials[chain], options=handshake.options)
