"""A manifest in words, for overviews, captions and comparisons."""

from collections.abc import Mapping, Sequence
from typing import Any

from pqlab.analysis.power import NOT_MEASURED, PowerSource
from pqlab.results.host_words import describe_machine, describe_path, describe_power, host_in_words
from pqlab.tls import harness_words

Manifest = Mapping[str, Any]

_ONLY_FOR = {"pqcrypto-ntru": "NTRU", "fips205": "SLH-DSA"}


def describe_options(options: Mapping[str, Any]) -> list[str]:
    """How handshakes differ from the plain one. Older runs lack these keys, and were all plain."""
    count = options.get("intermediates", 0)
    compression, ca = options.get("certificate_compression", "none"), options.get("ca_signature", "same")
    phrases = {
        f"{compression} certificate compression": compression != "none",
        "session resumption": options.get("resumption", False),
        f"a CA that signs with {ca}": ca != "same",
        "an intermediate CA" if count == 1 else f"{count} intermediate CAs": count > 0,
        "mutual TLS": options.get("mutual_tls", False),
    }
    return [phrase for phrase, applies in phrases.items() if applies]


def describe_stacks(manifest: Manifest, used: Sequence[str]) -> str:
    def of(host: Mapping[str, Any]) -> str:
        if host.tls_stack or host["libraries"] is None:
            return str(host.tls_stack or "an unknown one")
        libraries = ", ".join(
            f"{name} {version}"
            for name, version in host["libraries"].items()
            if name != "rustls" and any(_ONLY_FOR.get(name, "") in algorithm for algorithm in used)
        )
        return f"rustls {host['libraries']['rustls']} with {libraries}"

    return _by_host({name: of(host) for name, host in manifest["hosts"].items()}, "; ")


def describe_hosts(manifest: Manifest, used: Sequence[str]) -> dict[str, str]:
    """What every study of handshakes says: the machines, the path and the code for the `used` algorithms."""
    hosts = manifest["hosts"]

    def machines(role: str) -> str:
        return "; ".join(
            ("" if name == role else f"{name}: ")
            + describe_machine(hosts[name])
            + (f", {hosts[name]['architecture']}" if hosts[name]["architecture"] else "")
            + (f", governor {hosts[name]['governor']}" if hosts[name]["governor"] else "")
            for name in manifest.hosts_in_role(role)
        )

    by_code: dict[str, list[str]] = {}
    for algorithm in used:
        code = _by_host({name: host["implementations"][algorithm] for name, host in hosts.items()}, ", ")
        by_code.setdefault(code, []).append(algorithm)
    return {
        "server": machines("server"),
        "client": machines("client"),
        **{
            f"{host['role']} host".replace("gnb", "gNB"): f"{name}: {describe_machine(host)}"
            for name, host in manifest.get("network_hosts", {}).items()
        },
        "path": describe_path(manifest),
        "congestion control": hosts[manifest.server]["congestion_control"] or "unknown",
        "TLS stack": describe_stacks(manifest, used),
        "implementations": "; ".join(f"{code} for {', '.join(names)}" for code, names in by_code.items()),
    }


def describe_setup(manifest: Manifest, sources: Mapping[str, PowerSource]) -> dict[str, str]:
    parameters = manifest["parameters"]
    used = parameters["kems"] + parameters["signatures"]
    used += [ca] if (ca := parameters.get("ca_signature", "same")) not in ("same", *used) else []
    has_power = sources[manifest.server].label != NOT_MEASURED
    return describe_hosts(manifest, used) | {
        "harness": harness_words.in_full(harness_words.harness_of(manifest)),
        "handshake": f"with {', '.join(options)}" if (options := describe_options(parameters)) else "plain",
        "power": describe_power(sources[manifest.server])
        + ("; it covers both client and server" if manifest.ends_share_a_machine and has_power else ""),
        "repetitions": str(parameters["repetitions"]),
        "trial": describe_trial(parameters),
    }


def describe_trial(parameters: Mapping[str, Any]) -> str:
    return (
        f"{parameters['attempts']} attempts a client and {parameters['min_duration_s']:g} s at least, "
        f"with a timeout of {parameters['timeout_s']:g} s"
    )


def provenance(manifest: Manifest, unusual: Sequence[str]) -> str:
    server = manifest.server
    where = f"{describe_path(manifest)} ({server}: {describe_machine(manifest['hosts'][server])})"
    return f"Measured over {where}{', with ' * bool(unusual)}{', '.join(unusual)}."


def _by_host(words: Mapping[str, str], separator: str) -> str:
    if len(distinct := set(words.values())) == 1:
        return distinct.pop()
    return separator.join(f"{text} on {host_in_words(name)}" for name, text in words.items())
