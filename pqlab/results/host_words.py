"""A run's hosts, path and sources of power in words, for overviews, labels and captions."""

from collections.abc import Mapping

from pqlab.analysis import energy
from pqlab.analysis.power import NOT_MEASURED, SHARED, PowerSource
from pqlab.records import HostIdentity
from pqlab.results import link_words
from pqlab.results.five_g_path import FiveGPath
from pqlab.store.manifest import MeasuredManifest
from pqlab.text.formatting import counted

_PATHS = {
    "loopback": "loopback, with client and server on one machine",
    "emulated": "an emulated link between two network stacks of one machine",
    "lan": "a LAN",
    "external": "an unexamined path to a server that pqlab did not start",
    "none": "no network",
}


def describe_path(manifest: MeasuredManifest) -> str:
    """Name what the traffic crossed, and say if any of it was Wi-Fi. Every caption has these words."""
    path = _describe_kind_of_path(manifest)
    wifi = link_words.describe_wifi(manifest.link_checks)
    return f"{path}, with {wifi}" if wifi else path


def path_rows(manifest: MeasuredManifest) -> dict[str, str]:
    """Make the set-up's rows on the path, and on its link if the run recorded that."""
    return {"path": describe_path(manifest), **link_words.link_rows(manifest.link_checks)}


def _describe_kind_of_path(manifest: MeasuredManifest) -> str:
    five_g = FiveGPath.of(manifest)
    if five_g:
        return five_g.describe(ends_share_a_machine=manifest.ends_share_a_machine)
    # Clients that reach the server in different ways give a path such as "lan+loopback".
    return " and ".join(_PATHS.get(path, path) for path in manifest.path.split("+"))


def describe_machine(host: HostIdentity) -> str:
    """Name the CPU and count its cores."""
    if host.architecture is None or host.cores is None:
        return "an unknown machine"
    words = f"{host.cpu or host.architecture}, {counted(host.cores, 'core')}"
    if host.usable_cores != host.cores:
        words += f", {host.usable_cores} usable"
    return words


def describe_machine_fully(host: HostIdentity) -> str:
    """Name the CPU, count its cores, and add its architecture and its governor."""
    words = describe_machine(host)
    # An Arm kernel may name no CPU, and the architecture then stands in its place already.
    if host.cpu and host.architecture:
        words += f", {host.architecture}"
    if host.governor:
        words += f", governor {host.governor}"
    return words


def describe_role(manifest: MeasuredManifest, role: str) -> str:
    """Describe each machine in a role, with its architecture and its governor."""
    machines = []
    for name in manifest.hosts_in_role(role):
        words = describe_machine_fully(manifest.hosts[name])
        if name != role:
            words = f"{name}: {words}"
        machines.append(words)
    return "; ".join(machines)


def describe_place(manifest: MeasuredManifest) -> str:
    """Name the path and the server's machine, in words that follow "Measured over"."""
    machine = describe_machine(manifest.hosts[manifest.server])
    return f"{describe_path(manifest)} ({manifest.server}: {machine})"


def host_in_words(name: str) -> str:
    return f"the {name}" if name in ("server", "client") else name


def describe_power(source: PowerSource) -> str:
    if source.label == NOT_MEASURED:
        return f"{NOT_MEASURED}: {source.method}"
    return f"{source.label} from {source.method}"


def energy_labels(manifest: MeasuredManifest, sources: Mapping[str, PowerSource]) -> dict[str, str]:
    """Make the columns that give each side's source of energy, its method, and what it covers."""
    labels = {}
    for role, prefix in energy.PREFIXES.items():
        of_role = [sources[name] for name in manifest.hosts_in_role(role)]
        # A trial that involves a client without a source has no energy, so that client labels nothing.
        known = [source for source in of_role if source.label != NOT_MEASURED] or of_role
        labels[f"{prefix}energy_source"] = " and ".join(sorted({source.label for source in known}))
        labels[f"{prefix}energy_method"] = "; ".join(sorted({source.method for source in known}))
        labels[f"{prefix}energy_covers"] = _energy_covers(manifest, role)
    return labels


def _energy_covers(manifest: MeasuredManifest, role: str) -> str:
    if manifest.ends_share_a_machine:
        return SHARED
    five_g = FiveGPath.of(manifest)
    if five_g and any(five_g.runs_nr_ue(name, role) for name in manifest.hosts_in_role(role)):
        return f"{role} with nr-ue"
    return role
