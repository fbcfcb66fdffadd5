"""Finding the keys of a testbed file that have no effect, given its other keys and what the hosts have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pqlab.testbed.health import Finding
from pqlab.testbed.lab import Lab
from pqlab.testbed.power import PowerPlan
from pqlab.testbed.spec import MEASURING_ROLES, HostSpec, TestbedSpec
from pqlab.typed_input import TypedModel

_CHECK = "testbed file"
_REMOVE = "Remove it."
_NOT_5G = "the path is not 5G"
_MAKE_5G = "To measure over 5G, set `path: 5g`. Otherwise remove it."
_ONLY_REGISTRATION = "a core by itself serves only the registration study, which does not use that key"
_USE_THE_MODEL = "To use the model, set `power: none`. Otherwise remove it."

_POWER_KEYS = ("power", "rails", "calibrate", "power_model")
_KEYS_OF_A_STARTED_NETWORK = ("mcc", "mnc", "tac", "sst", "sd", "dnn", "subnet", "first_msin", "mongodb")


@dataclass(frozen=True)
class UnusedKey:
    """A key that has no effect."""

    key: str
    """With the keys above it, as in `hosts.ue1.tunnel`."""
    reason: str
    remedy: str = _REMOVE


def check_keys(lab: Lab) -> list[Finding]:
    """Warn of each key of the testbed file that has no effect. A host that did not answer is judged by its keys."""
    testbed = lab.testbed
    spec = testbed.as_written
    if spec is None:
        return []
    # The registration study makes the core its server. The rest of a larger file is there for other studies.
    server = spec.hosts.get(lab.server.name)
    if server and server.role == "core" and not _serves_only_registration(spec):
        return []
    # `--path 5g` puts the 5G keys to use. `--path lan` sets them aside on purpose, which needs no warning.
    if testbed.spec.path == "5g":
        spec = spec.model_copy(update={"path": "5g"})
    elif spec.path == "5g":
        # This run is the one without the tunnels, so it does use the server's `address`.
        five_g = spec.five_g.model_copy(update={"compare_with_lan": True})
        spec = spec.model_copy(update={"five_g": five_g})
    unused = unused_keys(spec)
    for host in lab.hosts:
        if host.name in lab.power:
            unused += _unused_with_sensor(host.name, host.spec, lab.power[host.name])
    findings = []
    for found in unused:
        detail = f"`{found.key}` has no effect, because {found.reason}"
        findings.append(Finding(testbed.name, _CHECK, "warning", detail, found.remedy))
    return [*findings, *_check_path(lab)]


def unused_keys(spec: TestbedSpec) -> list[UnusedKey]:
    """List the keys that have no effect whatever the hosts are."""
    unused = [*_unused_at_the_top(spec)]
    for name, host in spec.hosts.items():
        if host.role in MEASURING_ROLES:
            unused += _unused_on_an_end(name, host, spec)
        elif _serves_only_registration(spec):
            unused += _unused_on_the_registrations_core(name, host)
        elif _is_5g(spec):
            unused += _unused_on_a_network_host(name, host, spec)
        elif _is_used(host, spec):
            unused += _unused_on_the_sidecars_core(name, host, spec)
        else:
            unused.append(UnusedKey(f"hosts.{name}", f"it is a {host.role}, and {_NOT_5G}", _MAKE_5G))
    return unused


def _check_path(lab: Lab) -> list[Finding]:
    declared = lab.testbed.spec.path
    have_all_answered = all(host.name in lab.facts for host in lab.hosts)
    if not (lab.needs_path and have_all_answered) or lab.path == declared:
        return []
    detail = f"the traffic crosses {lab.path}, not {declared}, and the run is labelled so"
    fix = "`path` cannot change that. Each host's `ssh` decides which machine it is."
    return [Finding(lab.testbed.name, _CHECK, "warning", detail, fix)]


def _unused_at_the_top(spec: TestbedSpec) -> Iterator[UnusedKey]:
    if spec.ssh_config and all(host.is_local for host in spec.hosts.values() if _is_used(host, spec)):
        yield UnusedKey("ssh_config", "every host in use is `local`, and is reached without SSH")
    if spec.sbi and "https" not in spec.sbi.schemes:
        remedy = "Give each function an https URL too, or remove it."
        https_keys = ("ca", "certified_as", "client_certificate", "client_key")
        yield from _if_set("sbi", spec.sbi, https_keys, "no function has an https URL", remedy)

    if _serves_only_registration(spec):
        yield from _if_set("five_g", spec.five_g, ("patience_s", "compare_with_lan"), _ONLY_REGISTRATION)
    elif spec.is_only_a_core:
        reason = "the only host is the core, within which all traffic stays"
        remedy = "Add a client and a server, or remove it."
        if "path" in spec.model_fields_set and spec.path != "loopback":
            yield UnusedKey("path", reason, remedy)
        if "five_g" in spec.model_fields_set:
            yield UnusedKey("five_g", reason, remedy)
    elif _is_5g(spec):
        reason = _why_nothing_is_started(spec)
        if reason:
            remedy = "Set it in your own network's configs, and remove it here."
            yield from _if_set("five_g", spec.five_g, _KEYS_OF_A_STARTED_NETWORK, reason, remedy)
    elif "five_g" in spec.model_fields_set:
        yield UnusedKey("five_g", _NOT_5G, _MAKE_5G)


def _unused_on_an_end(name: str, host: HostSpec, spec: TestbedSpec) -> Iterator[UnusedKey]:
    """Judge the keys of a client or the server."""
    place = f"hosts.{name}"
    yield from _model_beside_a_named_sensor(place, host)
    if not _is_5g(spec):
        yield from _if_set(place, host, ("tunnel", "side"), _NOT_5G, _MAKE_5G)
    elif not host.is_ue:
        yield from _if_set(place, host, ("tunnel",), "a server behind the UPF is no UE")
    elif host.address and not spec.five_g.compare_with_lan:
        reason = "a UE listens at its tunnel's address, and `compare_with_lan` is false"
        remedy = "For a server behind the UPF, add `side: n6`. Otherwise only `--path lan` uses it."
        yield UnusedKey(f"{place}.address", reason, remedy)


def _unused_on_a_network_host(name: str, host: HostSpec, spec: TestbedSpec) -> Iterator[UnusedKey]:
    """Judge the keys of the core or the gNB on a 5G path. Their power counts in a study that needs no path."""
    place = f"hosts.{name}"
    yield from _model_beside_a_named_sensor(place, host)
    yield from _port_off_the_server(place, host)
    yield from _if_set(place, host, ("tunnel", "side"), f"a {host.role} is no UE")
    reason = _why_nothing_is_started(spec)
    if reason:
        yield from _if_set(place, host, ("address", "programs"), reason)


def _unused_on_the_sidecars_core(name: str, host: HostSpec, spec: TestbedSpec) -> Iterator[UnusedKey]:
    """Judge the keys of a core that is listed only for `sbi`. `TestbedSpec.on_the_core_host` keeps few of them."""
    place = f"hosts.{name}"
    yield from _port_off_the_server(place, host)
    reason = f"{_NOT_5G}, so this host serves only `sbi`, whose URLs say where its functions are"
    yield from _if_set(place, host, ("address", "programs", "tunnel", "side"), reason)
    keys = [key for key in _POWER_KEYS if key != "power" or not spec.is_only_a_core]
    yield from _if_set(
        place, host, keys, "the sidecar study, for which this host is listed, measures no energy"
    )


def _unused_on_the_registrations_core(name: str, host: HostSpec) -> Iterator[UnusedKey]:
    """Judge the keys of a core that is the only host. The study's pods have addresses of their own."""
    place = f"hosts.{name}"
    yield from _port_off_the_server(place, host)
    yield from _if_set(place, host, ("address", "tunnel", "side"), _ONLY_REGISTRATION)


def _model_beside_a_named_sensor(place: str, host: HostSpec) -> Iterator[UnusedKey]:
    if host.power not in ("auto", "none"):
        reason = "`power` names a sensor, which must work"
        yield from _if_set(place, host, ("power_model",), reason, _USE_THE_MODEL)


def _port_off_the_server(place: str, host: HostSpec) -> Iterator[UnusedKey]:
    remedy = "If it is sshd's port, write it under `ssh`, as in `ssh: core-vm:2222`. Otherwise remove it."
    yield from _if_set(place, host, ("port",), "only the server listens on a port of your choice", remedy)


def _unused_with_sensor(name: str, host: HostSpec, plan: PowerPlan) -> Iterator[UnusedKey]:
    """Judge the keys whose effect depends on what `power: auto` found."""
    if host.power != "auto":
        return
    place = f"hosts.{name}"
    if plan.sensor:
        reason = f"the host's {plan.sensor} sensor works"
        yield from _if_set(place, host, ("power_model",), reason, _USE_THE_MODEL)
    else:
        yield from _if_set(place, host, ("rails", "calibrate"), plan.why_no_sensor, plan.remedy or _REMOVE)


def _if_set(
    place: str, section: TypedModel, keys: Sequence[str], reason: str, remedy: str = _REMOVE
) -> Iterator[UnusedKey]:
    """Report those of `keys` that the file has at `place`. One that is false or empty asks for nothing."""
    for key in keys:
        if key in section.model_fields_set and getattr(section, key):
            yield UnusedKey(f"{place}.{key}", reason, remedy)


def _is_5g(spec: TestbedSpec) -> bool:
    return spec.path == "5g" and not spec.is_only_a_core


def _serves_only_registration(spec: TestbedSpec) -> bool:
    return spec.is_only_a_core and spec.sbi is None


def _is_used(host: HostSpec, spec: TestbedSpec) -> bool:
    serves_sbi = host.role == "core" and spec.sbi is not None
    return host.role in MEASURING_ROLES or _is_5g(spec) or serves_sbi or spec.is_only_a_core


def _why_nothing_is_started(spec: TestbedSpec) -> str:
    """Say why pqlab can start no part of the 5G network. Empty if it can."""
    hosts = spec.hosts.values()
    if all(host.interface for host in hosts if host.is_ue):
        return "every UE has its own `interface`, so pqlab starts no part of the network"
    if all(host.role != "core" for host in hosts):
        return "no host has `role: core`, so pqlab starts no part of the network"
    return ""
