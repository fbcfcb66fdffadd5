"""The network study's cells, its rehearsal and its manifest entries."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pqlab.errors import PqlabError, warn
from pqlab.store.format import IDLE, Cell, Measurement, PlannedTrial, Purpose
from pqlab.studies.network import grid
from pqlab.studies.network.entries import NetworkEntries, cubic_warnings
from pqlab.studies.network.estimates import expected_attempts, expected_trial_s
from pqlab.studies.network.parameters import CUBIC, HOSTS_OWN, OPTION_FACTORS, NetworkParameters
from pqlab.studies.network.sweeps import SWEEPS
from pqlab.studies.network.trial import REHEARSAL_TIMEOUT_S, measure_trial, time_overhead_s
from pqlab.study import Study
from pqlab.study.base import MOST_TRIALS
from pqlab.study.recording import measure_idle
from pqlab.testbed.impairment.shapers import Shaper, choose_shaper
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import NAMESPACES, Testbed
from pqlab.tls import handshake_trial, schema
from pqlab.tls.grid import require_countable
from pqlab.tls.handshake_trial import Credentials
from pqlab.tls.options import TlsOptions


@dataclass(frozen=True)
class _Handshake:
    """A cell without its link and its load. Each is rehearsed once."""

    kem: str
    signature: str
    options: TlsOptions

    @classmethod
    def of(cls, cell: Cell) -> Self:
        return cls(cell["kem"], cell["signature"], grid.options_of(cell))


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
    compared_columns = ("kem", "signature", *OPTION_FACTORS)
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
        self._credentials: dict[tuple[str, TlsOptions], Credentials] = {}
        self._attempt_s: dict[_Handshake, float] = {}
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
            names += [cell["kem"], cell["signature"]]
        return list(dict.fromkeys(names))

    def adapt(self, lab: Lab) -> None:
        """Choose the shaper and the congestion control. On a 5G path, keep every cell within the tunnels' MTU."""
        if self.parameters.congestion_control is None:
            self._pin_cubic(lab)
        self._shaper = choose_shaper(lab, self.parameters.shaper)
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
        handshakes = dict.fromkeys(_Handshake.of(cell) for cell in self._cells)
        for handshake in handshakes:
            credentials = self._credentials_for(lab, handshake)
            self._attempt_s[handshake] = handshake_trial.try_suite(
                lab, handshake.kem, handshake.signature, credentials, REHEARSAL_TIMEOUT_S
            )
        cell = self._cells[0]
        credentials = self._credentials_for(lab, _Handshake.of(cell))
        self._overhead_s = time_overhead_s(lab, cell, self.parameters, self._shaper, credentials)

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
        credentials = self._credentials_for(lab, _Handshake.of(trial.cell))
        return measure_trial(lab, trial, self.parameters, self._shaper, credentials)

    def _unimpaired_attempt_s(self, lab: Lab, cell: Cell) -> float:
        """Estimate an attempt's time from the rehearsal's, when it queues behind the cell's other clients."""
        cores = lab.facts[lab.server.name].identity.usable_cores or 1
        slowdown: float = max(cell["concurrency"] / cores, 1)
        return self._attempt_s[_Handshake.of(cell)] * slowdown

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
        """Get a handshake's certificates. They are issued on first use, in the rehearsal, and serve every KEM."""
        key = (handshake.signature, handshake.options)
        if key not in self._credentials:
            self._credentials[key] = handshake_trial.issue_credentials(
                lab, handshake.signature, handshake.options
            )
        return self._credentials[key]
