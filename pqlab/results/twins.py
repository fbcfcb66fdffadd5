"""Which handshake runs belong with a run over 5G.

Its LAN twin measured the same hosts and grid without the tunnels. Its bssl twin measured the same hosts over 5G
with bssl at both ends, as Hoque and Aydeger did.
"""

from collections.abc import Mapping
from typing import Any

from pqlab.results.harness_words import harness_of

Manifest = Mapping[str, Any]


def is_lan_twin(twin: Manifest, of: Manifest) -> bool:
    return _are_comparable(twin, of) and twin["path"] != "5g" and twin["requested"] == of["requested"]


def is_bssl_twin(twin: Manifest, of: Manifest) -> bool:
    return _are_comparable(twin, of) and twin["path"] == "5g" and has_bssl_at_both_ends(twin)


def has_bssl_at_both_ends(manifest: Manifest) -> bool:
    harness = harness_of(manifest)
    return bool(harness["client_stack"] == harness["server_stack"] == "bssl")


def _are_comparable(twin: Manifest, of: Manifest) -> bool:
    if "imported" in twin or "imported" in of:
        return False
    return of["path"] == "5g" and twin["study"] == of["study"] and _machines(twin) == _machines(of)


def _machines(manifest: Manifest) -> dict[str, list[str | None]]:
    """By host, what must be the same for two runs to differ only in their path or their stack."""
    same = ("machine_id", "agent_sha256", "governor")
    return {name: [host[key] for key in same] for name, host in manifest["hosts"].items()}
