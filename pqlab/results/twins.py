"""Which handshake runs belong with a run over 5G.

Its LAN twin measured the same hosts and grid without the tunnels. Its bssl twin measured the same hosts as Hoque
and Aydeger did: with bssl at both ends, each on a UERANSIM UE.
"""

from collections.abc import Mapping
from typing import Any

from pqlab.results.five_g_path import FiveGPath
from pqlab.results.harness_words import harness_of

Manifest = Mapping[str, Any]


def is_lan_twin(twin: Manifest, of: Manifest) -> bool:
    return _are_comparable(twin, of) and twin["path"] != "5g" and twin["requested"] == of["requested"]


def is_bssl_twin(twin: Manifest, of: Manifest) -> bool:
    return _are_comparable(twin, of) and _joins_ueransim_ues(of) and is_hoques_set_up(twin)


def is_hoques_set_up(manifest: Manifest) -> bool:
    if not _joins_ueransim_ues(manifest):
        return False
    harness = harness_of(manifest)
    return bool(harness["client_stack"] == harness["server_stack"] == "bssl")


def _joins_ueransim_ues(manifest: Manifest) -> bool:
    path = FiveGPath.of(manifest)
    return path is not None and not path.has_n6_server and not path.interfaces


def _are_comparable(twin: Manifest, of: Manifest) -> bool:
    if "imported" in twin or "imported" in of:
        return False
    return of["path"] == "5g" and twin["study"] == of["study"] and _machines(twin) == _machines(of)


def _machines(manifest: Manifest) -> dict[str, list[str | None]]:
    """By host, what must be the same for two runs to differ only in their path or their stack."""
    same = ("machine_id", "agent_sha256", "governor")
    return {name: [host[key] for key in same] for name, host in manifest["hosts"].items()}
