"""Checking the network link between trials, and keeping every check in the run's manifest."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pqlab.errors import HostError, PqlabError, warn
from pqlab.link_records import LinkCheck
from pqlab.store.format import now_utc
from pqlab.store.manifest import read_manifest
from pqlab.store.writer import RunWriter
from pqlab.study.base import Study
from pqlab.testbed.lab import Lab
from pqlab.testbed.network_link.probe import examine_link, examine_way_out

# systemd names a USB adapter after its hardware address, and a manifest holds no address.
_NAME_WITH_ADDRESS = re.compile(r"\b(enx|wlx|wwx)[0-9a-f]{12}\b")


def check_link(study: Study[Any], lab: Lab, replicate: int) -> LinkCheck:
    """Examine the link of each client in turn. A study without a path has none."""
    address = study.users_server_address
    if not lab.needs_path:
        links = []
    elif address:
        links = [examine_way_out(client, address) for client in lab.clients]
    else:
        links = [examine_link(lab, client) for client in lab.clients]
    return LinkCheck(checked_utc=now_utc(), replicate=replicate, links=tuple(links))


def require_same_medium(check: LinkCheck, folder: Path) -> None:
    """Refuse to go on with the run in `folder` if a host has changed to or from Wi-Fi since it began."""
    changes = _changes(_stored_checks(folder), check)
    if changes:
        raise PqlabError(
            f"cannot go on with {folder}, because {changes}. Restore the link, which `pqlab doctor` shows, or "
            "measure into a new folder."
        )


def record_check(check: LinkCheck, writer: RunWriter) -> None:
    """Add a check to the manifest."""
    if not check.links:
        return
    manifest = read_manifest(writer.folder).content
    entry = without_hardware_addresses(check.model_dump(mode="json"))
    writer.write_manifest(manifest | {"link_checks": [*manifest.get("link_checks", []), entry]})


def check_after_trials(study: Study[Any], lab: Lab, replicate: int, writer: RunWriter) -> None:
    """Record the link once more, since traffic can move to Wi-Fi without any connection being lost."""
    if lab.path in ("none", "loopback") and not study.users_server_address:
        return
    try:
        check = check_link(study, lab, replicate)
    except HostError as error:
        warn(f"{error} The trials are saved, but the link could not be checked after them.")
        return
    changes = _changes(_stored_checks(writer.folder), check)
    record_check(check, writer)
    if changes:
        warn(f"{changes}. The run's captions will say that part of it crossed Wi-Fi.")


def without_hardware_addresses(entry: dict[str, Any]) -> dict[str, Any]:
    """In an entry for the manifest, shorten each interface's name that holds its hardware address."""
    return dict(json.loads(_NAME_WITH_ADDRESS.sub(r"\1*", json.dumps(entry))))


def _stored_checks(folder: Path) -> list[LinkCheck]:
    entries = read_manifest(folder).content.get("link_checks", [])
    return [LinkCheck.model_validate(entry) for entry in entries]


def _changes(earlier: Sequence[LinkCheck], now: LinkCheck) -> str:
    """Name the hosts that have changed to or from Wi-Fi since their link was first known."""
    at_first: dict[str, bool] = {}
    for check in earlier:
        at_first = check.wifi_by_host() | at_first
    changes = []
    for host, uses_wifi in now.wifi_by_host().items():
        if uses_wifi != at_first.get(host, uses_wifi):
            changes.append(f"the traffic of {host} has moved {'to' if uses_wifi else 'off'} Wi-Fi")
    return " and ".join(changes)
