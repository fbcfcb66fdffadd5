"""`pqlab doctor`: every check on every host, going on past those that fail."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from pqlab.algorithms import CATALOGUE
from pqlab.display import ShownAsTable, frame_of
from pqlab.errors import PqlabError
from pqlab.testbed import health
from pqlab.testbed.five_g import modem, proof
from pqlab.testbed.health import Finding
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.testbed.testbeds import Testbed
from pqlab.tls import handshake_trial

# The largest certificate, so that a path which stalls on full-size packets is found too.
_TRIED_SUITE = ("X25519", "SPHINCS+-SHA2-128f-simple")
_TIMEOUT_S = 5


@dataclass(frozen=True, repr=False)
class Checkup(ShownAsTable):
    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        """Whether a campaign could start. Warnings do not stop one."""
        return all(finding.level != "error" for finding in self.findings)

    def overview(self) -> pd.DataFrame:
        return frame_of(self.findings)

    def __repr__(self) -> str:
        width = max(len(finding.host) for finding in self.findings)
        lines = []
        for it in self.findings:
            lead = f"{it.level:7}  {it.host:{width}}  {it.check:13}  "
            lines += [lead + it.detail, textwrap.indent(it.fix, " " * len(lead))]
        return "\n".join(filter(None, lines))


def examine(testbed: Testbed) -> Checkup:
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts)
        findings = [finding for host in hosts for finding in _examine_host(lab, host)]
        if lab.server.name in lab.facts:
            findings += _examine_path(lab)
    return Checkup(tuple(findings))


def _failure(host: Host, check: str, step: Callable[[], object]) -> Finding | None:
    try:
        step()
    except PqlabError as error:
        return Finding(host.name, check, "error", str(error).removeprefix(f"{host.name}: "))
    return None


def _examine_host(lab: Lab, host: Host) -> Iterator[Finding]:
    if failure := _failure(host, "ssh", host.connect):
        yield failure
        return
    yield Finding(
        host.name, "ssh", "ok", "local, without SSH" if host.spec.is_local else "logged in; key known"
    )
    if failure := _failure(host, "architecture", host.deploy) or _failure(
        host, "agent", partial(lab.inspect, host)
    ):
        yield failure
        return
    facts = lab.facts[host.name]
    processor = f"{facts.identity['cpu'] or 'unnamed CPU'}, {facts.identity['cores']} cores"
    yield Finding(host.name, "architecture", "ok", f"{host.architecture}: {processor}; the agent runs")
    if host in lab.hosts:
        yield health.check_algorithms(host.name, facts, [algorithm.name for algorithm in CATALOGUE])
        failure = _failure(host, "power", partial(lab.choose_power, host))
        yield failure or health.check_power(host.name, facts, lab.power[host.name])
    yield from health.check_state(host.name, facts)


def _examine_path(lab: Lab) -> Iterator[Finding]:
    if lab.network:
        if len(lab.facts) < len(lab.network.hosts):
            return
        if lab.testbed.built_in and (failure := _failure(lab.server, "network", lab.network.up)):
            yield failure
            return
        found = lab.network.survey()
        findings = [*proof.short_circuits(lab.network, lab.facts, found)]
        findings += proof.check_attachment(lab.network, found)
        yield from findings
        if any(finding.level == "error" for finding in findings):
            return
        lab.note_tunnels(found)
        yield from (modem.check_signal(host) for host in lab.network.ues if host.spec.interface)
    for client in (host for host in lab.clients if host.name in lab.facts):
        pair = Lab(lab.testbed, [lab.server, client])
        pair.facts, pair.tunnels = lab.facts, lab.tunnels
        if failure := _failure(client, "port", partial(_shake_hands, pair)):
            yield failure
        else:
            detail = (
                f"completed a handshake with {lab.server.name} at {pair.server_address}, over {pair.path}"
            )
            yield Finding(client.name, "port", "ok", detail)


def _shake_hands(pair: Lab) -> None:
    pair.find_server_address()
    credentials = handshake_trial.issue_credentials(pair, _TRIED_SUITE[1])
    handshake_trial.try_suite(pair, *_TRIED_SUITE, credentials, _TIMEOUT_S)
