"""The manifest of a TLS study's run in words, for overviews, captions and comparisons."""

from collections.abc import Mapping, Sequence
from typing import Any

from pqlab.analysis.power import NOT_MEASURED, PowerSource
from pqlab.records import HostRecord
from pqlab.results.host_words import (
    describe_machine,
    describe_path,
    describe_power,
    describe_role,
    host_in_words,
    path_rows,
)
from pqlab.store.manifest import MeasuredManifest
from pqlab.text.formatting import counted, exact_size
from pqlab.tls import harness_words
from pqlab.tls.harness import harness_of
from pqlab.tls.options import QUIC, QUIC_CONGESTION_CONTROL, SAME, WEB

# Every handshake runs these, for the protocol and for its records.
_ALWAYS_USED = ("rustls", "aws-lc-rs")
# A library whose code is named otherwise in a host's `implementations`.
_CODE_OF_LIBRARY = {"pqcrypto-ntru": "PQClean"}


def describe_options(options: Mapping[str, Any]) -> list[str]:
    """List how connections differ from the plain handshake. An option that an older run lacks was plain."""
    phrases = []
    if options.get("transport") == QUIC:
        phrases.append("QUIC")
    compression = options.get("certificate_compression", "none")
    if compression != "none":
        phrases.append(f"{compression} certificate compression")
    if options.get("resumption"):
        phrases.append("session resumption")
    phrases += _describe_chain(options)
    if options.get("mutual_tls"):
        phrases.append("mutual TLS")
    if options.get("hello_retry"):
        phrases.append("a declined first key share")
    if options.get("initcwnd"):
        phrases.append(f"an initial window of {counted(int(options['initcwnd']), 'packet')}")
    if options.get("request_bytes"):
        phrases.append(f"a request of {exact_size(int(options['request_bytes']))}")
    if options.get("response_bytes"):
        phrases.append(f"a reply of {exact_size(int(options['response_bytes']))}")
    return phrases


def options_label(options: Mapping[str, Any]) -> str:
    """Make the value of a table's `handshake` column: the options in use, or else `plain`."""
    return ", ".join(describe_options(options)) or "plain"


def describe_stacks(manifest: MeasuredManifest, used: Sequence[str]) -> str:
    """Name each host's TLS stack, with the libraries behind the `used` algorithms."""
    stacks = {name: _describe_stack(host, used) for name, host in manifest.hosts.items()}
    return _by_host(stacks, "; ")


def libraries_used(host: HostRecord, used: Sequence[str]) -> list[str]:
    """List the agent's libraries that ran on a host for the `used` algorithms, each with its version."""
    code_words = set()
    for algorithm in used:
        code_words.update(host.implementations[algorithm].split())
    libraries = []
    for library, version in (host.libraries or {}).items():
        if library in _ALWAYS_USED or _CODE_OF_LIBRARY.get(library, library) in code_words:
            libraries.append(f"{library} {version}")
    return libraries


def describe_hosts(manifest: MeasuredManifest, used: Sequence[str]) -> dict[str, str]:
    """Make the rows that start every TLS study's set-up: the machines, the path, and the `used` algorithms' code."""
    rows = {
        "server": describe_role(manifest, "server"),
        "client": describe_role(manifest, "client"),
    }
    for name, host in manifest.network_hosts.items():
        role = "gNB" if host.role == "gnb" else host.role
        rows[f"{role} host"] = f"{name}: {describe_machine(host)}"
    rows |= path_rows(manifest)
    rows["congestion control"] = manifest.hosts[manifest.server].congestion_control or "unknown"
    rows["TLS stack"] = describe_stacks(manifest, used)
    rows["implementations"] = _describe_implementations(manifest, used)
    return rows


def describe_setup(manifest: MeasuredManifest, sources: Mapping[str, PowerSource]) -> dict[str, str]:
    """Make the set-up of a run with a grid of `kems` and `signatures`. `sources` are each host's power source."""
    parameters = manifest.parameters
    used = [*parameters["kems"], *parameters["signatures"]]
    for option in ("ca_signature", "root_signature"):
        issuer = parameters.get(option, SAME)
        if issuer != SAME and issuer not in used:
            used.append(issuer)

    server_source = sources[manifest.server]
    power = describe_power(server_source)
    if manifest.ends_share_a_machine and server_source.label != NOT_MEASURED:
        power += "; it covers both client and server"

    options = describe_options(parameters)
    is_quic = parameters.get("transport") == QUIC
    rows = describe_hosts(manifest, used) | {
        "harness": harness_words.in_full(harness_of(manifest), is_quic),
        "handshake": f"with {', '.join(options)}" if options else "plain",
        "power": power,
        "repetitions": str(parameters["repetitions"]),
        "trial": describe_trial(parameters),
    }
    if is_quic:
        rows["congestion control"] = QUIC_CONGESTION_CONTROL
        rows |= quic_rows(manifest)
    if manifest.has_energy_pass:
        rows["energy pass"] = (
            f"windows of {parameters['energy_window_s']:g} s, with idle windows between them"
        )
    return rows


def quic_rows(manifest: MeasuredManifest) -> dict[str, str]:
    """Make the row of a set-up that names the QUIC stack."""
    libraries = manifest.hosts[manifest.server].libraries or {}
    return {"QUIC stack": f"quinn-proto {libraries['quinn-proto']}, with datagrams of 1,200 bytes"}


def describe_trial(parameters: Mapping[str, Any]) -> str:
    """Say how long a trial of looping clients lasts."""
    return (
        f"{parameters['attempts']} attempts a client and {parameters['min_duration_s']:g} s at least, "
        f"with a timeout of {parameters['timeout_s']:g} s"
    )


def provenance(manifest: MeasuredManifest, unusual: Sequence[str]) -> str:
    """Make a caption's sentence on where a run was measured, and with which `unusual` settings."""
    machine = describe_machine(manifest.hosts[manifest.server])
    place = f"{describe_path(manifest)} ({manifest.server}: {machine})"
    if unusual:
        return f"Measured over {place}, with {', '.join(unusual)}."
    return f"Measured over {place}."


def _describe_chain(options: Mapping[str, Any]) -> list[str]:
    ca_signature = options.get("ca_signature", SAME)
    root_signature = options.get("root_signature", SAME)
    intermediates = options.get("intermediates", 0)

    phrases = []
    if options.get("chain") == WEB:
        phrases.append("a web chain")
    if ca_signature != SAME:
        phrases.append(f"a CA that signs with {ca_signature}")
    if root_signature != SAME:
        phrases.append(f"a root that signs with {root_signature}")
    if intermediates == 1:
        phrases.append("an intermediate CA")
    elif intermediates > 1:
        phrases.append(f"{intermediates} intermediate CAs")
    return phrases


def _describe_stack(host: HostRecord, used: Sequence[str]) -> str:
    if host.tls_stack:
        return host.tls_stack
    if host.libraries is None:
        return "an unknown one"
    libraries = [library for library in libraries_used(host, used) if not library.startswith("rustls ")]
    return f"rustls {host.libraries['rustls']} with {', '.join(libraries)}"


def _describe_implementations(manifest: MeasuredManifest, used: Sequence[str]) -> str:
    algorithms_by_code: dict[str, list[str]] = {}
    for algorithm in used:
        code_by_host = {name: host.implementations[algorithm] for name, host in manifest.hosts.items()}
        algorithms_by_code.setdefault(_by_host(code_by_host, ", "), []).append(algorithm)
    return "; ".join(f"{code} for {', '.join(names)}" for code, names in algorithms_by_code.items())


def _by_host(words: Mapping[str, str], separator: str) -> str:
    """Join each host's `words`, and name the hosts only if they differ."""
    distinct = set(words.values())
    if len(distinct) == 1:
        return distinct.pop()
    return separator.join(f"{text} on {host_in_words(name)}" for name, text in words.items())
