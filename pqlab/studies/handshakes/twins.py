"""Which handshake runs belong with a run over 5G.

Its LAN twin measured the same hosts and grid without the tunnels. Its bssl twin stands for Hoque and Aydeger's
set-up: it measured the same hosts with bssl at both ends, each on a UERANSIM UE.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from pqlab.results import catalogue
from pqlab.results.five_g_path import FiveGPath
from pqlab.results.found_run import FoundRun
from pqlab.store.manifest import MeasuredManifest
from pqlab.tls.harness import harness_of


def find_lan_twin(manifest: MeasuredManifest, folder: Path) -> Path | None:
    """Find the newest finished LAN twin of a 5G run, among the runs in `folder`."""
    return _newest_twin(manifest, folder, is_lan_twin)


def find_bssl_twin(manifest: MeasuredManifest, folder: Path) -> Path | None:
    """Find the newest finished bssl twin of a 5G run, among the runs in `folder`."""
    return _newest_twin(manifest, folder, _is_bssl_twin)


def main_run_of(run: FoundRun, oldest_first: Sequence[FoundRun]) -> FoundRun:
    """Find the 5G run that a LAN or bssl twin belongs to. Any other run is returned as it is."""
    newest_first = [other for other in reversed(oldest_first) if other.is_finished]
    # A bssl twin has a LAN twin of its own, so it can take both steps to reach the main run.
    for other in newest_first:
        if is_lan_twin(run.manifest, of=other.manifest):
            run = other
            break
    for other in newest_first:
        if _is_bssl_twin(run.manifest, of=other.manifest) and not is_hoques_set_up(other.manifest):
            return other
    return run


def is_hoques_set_up(manifest: MeasuredManifest) -> bool:
    """Whether a run had bssl at both ends, each on a UERANSIM UE."""
    if not _is_between_ueransim_ues(manifest):
        return False
    harness = harness_of(manifest)
    return harness.client_stack == harness.server_stack == "bssl"


def _newest_twin(
    manifest: MeasuredManifest, folder: Path, is_twin: Callable[[MeasuredManifest, MeasuredManifest], bool]
) -> Path | None:
    if manifest.path != "5g":
        return None
    finished = [run for run in catalogue.measured_runs(folder) if run.is_finished]
    matches = [run for run in finished if is_twin(run.manifest, manifest)]
    if not matches:
        return None
    return max(matches, key=lambda run: (run.manifest.recency, run.folder)).folder


def is_lan_twin(twin: MeasuredManifest, of: MeasuredManifest) -> bool:
    """Whether `twin` measured the hosts and the grid of a 5G run, without the tunnels."""
    return _are_comparable(twin, of) and twin.path != "5g" and twin.requested == of.requested


def _is_bssl_twin(twin: MeasuredManifest, of: MeasuredManifest) -> bool:
    return _are_comparable(twin, of) and _is_between_ueransim_ues(of) and is_hoques_set_up(twin)


def _is_between_ueransim_ues(manifest: MeasuredManifest) -> bool:
    path = FiveGPath.of(manifest)
    return path is not None and not path.has_n6_server and not path.interfaces


def _are_comparable(twin: MeasuredManifest, of: MeasuredManifest) -> bool:
    return of.path == "5g" and twin.study == of.study and _machines(twin) == _machines(of)


def _machines(manifest: MeasuredManifest) -> dict[str, tuple[str | None, ...]]:
    """Identify each host's machine, agent and governor, which a twin must share."""
    return {
        name: (host.machine_id, host.agent_sha256, host.governor) for name, host in manifest.hosts.items()
    }
