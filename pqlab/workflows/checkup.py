"""`pqlab doctor`: every check on every host, going on past those that fail."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from pqlab.algorithms import CATALOGUE
from pqlab.display import ShownAsTable, frame_of, html_table
from pqlab.errors import PqlabError, say
from pqlab.printable import one_line, printable
from pqlab.results import catalogue
from pqlab.store.reader import runs_folder
from pqlab.testbed import health, power
from pqlab.testbed.facts import probe_steal_percent
from pqlab.testbed.five_g import modem, proof
from pqlab.testbed.five_g.network import Network
from pqlab.testbed.health import Finding
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.testbed.network_link.findings import check_links
from pqlab.testbed.network_link.probe import examine_link
from pqlab.testbed.testbeds import Testbed
from pqlab.testbed.unused_keys import check_keys
from pqlab.text.formatting import counted
from pqlab.tls import handshake_trial

_TRIED_KEM = "X25519"
# The largest certificate, so that a path which stalls on full-size packets is found too.
_TRIED_SIGNATURE = "SPHINCS+-SHA2-128f-simple"
_TIMEOUT_S = 5
_MOST_URGENT_FIRST = ("error", "warning", "note", "ok")
_CHECKS_OF_A_RUNNING_NETWORK = ("tunnel", "n6")


@dataclass(frozen=True, repr=False)
class Checkup(ShownAsTable):
    """What `pqlab.doctor` found.

    Attributes:
        findings: One for each check on each host.
        run_starts_network: Whether the 5G network is down, and a run would start it by itself.
    """

    findings: tuple[Finding, ...]
    run_starts_network: bool = False

    @property
    def ok(self) -> bool:
        """Whether a campaign could start. Warnings do not stop one."""
        return all(finding.level != "error" for finding in self.findings)

    def require_ok(self) -> None:
        """Raise a `PqlabError` with the first error that would stop a run. In a notebook, that stops Run All."""
        errors = [finding for finding in self.findings if finding.level == "error"]
        if self.run_starts_network:
            errors = [error for error in errors if error.check not in _CHECKS_OF_A_RUNNING_NETWORK]
            say("the 5G network is not up. That stops nothing, since a run starts it.")
        if not errors:
            return
        first = errors[0]
        cause = f"{first.host}: {first.detail.removesuffix('.')}. {first.fix}".strip()
        count = counted(len(errors), "error")
        raise PqlabError(one_line(f"this testbed cannot measure, since `doctor` found {count}. {cause}"))

    def overview(self) -> pd.DataFrame:
        """List the findings, one to a row."""
        return frame_of(self.findings)

    def _repr_html_(self) -> str:
        # What needs attention comes first, since the whole table is taller than a screen.
        findings = sorted(self.findings, key=lambda finding: _MOST_URGENT_FIRST.index(finding.level))
        frame = frame_of(findings)
        return html_table(frame.columns, frame.itertuples(index=False))

    def __repr__(self) -> str:
        host_width = max(len(finding.host) for finding in self.findings)
        lines = []
        for finding in self.findings:
            lead = f"{finding.level:7}  {finding.host:{host_width}}  {finding.check:13}  "
            lines.append(lead + finding.detail)
            if finding.fix:
                lines.append(textwrap.indent(finding.fix, " " * len(lead)))
        return printable("\n".join(lines))


def examine(testbed: Testbed) -> Checkup:
    """Check each host of `testbed`, the path between those that answered, and the testbed's newest run."""
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts)
        findings: list[Finding] = []
        for host in hosts:
            findings += _examine_host(lab, host)
        if lab.server.name in lab.facts:
            findings += _examine_path(lab)
        findings += check_keys(lab)
        run_starts_network = _run_starts_network(lab, findings)
    return Checkup((*findings, *_examine_newest_run(testbed)), run_starts_network)


def _run_starts_network(lab: Lab, findings: list[Finding]) -> bool:
    failed_checks = {finding.check for finding in findings if finding.level == "error"}
    if lab.network is None or failed_checks.isdisjoint(_CHECKS_OF_A_RUNNING_NETWORK):
        return False
    return lab.network.is_pqlabs_to_keep_up(lab.network.survey())


def _examine_newest_run(testbed: Testbed) -> list[Finding]:
    """Warn if the newest run on `testbed` was disturbed. It saw far more of the hosts than these checks do."""
    runs = [run for run in catalogue.measured_runs(runs_folder()) if run.manifest.testbed == testbed.name]
    if not runs:
        return []
    folder = max(runs, key=lambda run: (run.manifest.started_utc, run.folder)).folder
    try:
        statement = catalogue.load_run(folder).disturbance.statement()
    except PqlabError as error:
        return [
            Finding(testbed.name, "newest run", "note", f"cannot tell if {folder} was disturbed: {error}")
        ]
    if not statement:
        return []
    detail = f"{folder}: {statement.removesuffix('.')}"
    return [Finding(testbed.name, "newest run", "warning", detail, f"`pqlab show {folder}` says what to do.")]


def _failure(host: Host, check: str, error: PqlabError) -> Finding:
    return Finding(host.name, check, "error", str(error).removeprefix(f"{host.name}: "))


def _examine_host(lab: Lab, host: Host) -> Iterator[Finding]:
    check = "ssh"  # The step under way. Each needs the one before it.
    try:
        host.connect()
        detail = "local, without SSH" if host.spec.is_local else "logged in; key known"
        yield Finding(host.name, check, "ok", detail)
        check = "architecture"
        host.deploy()
        check = "agent"
        lab.inspect(host)
        steal_percent = probe_steal_percent(host)
    except PqlabError as error:
        yield _failure(host, check, error)
        return

    facts = lab.facts[host.name]
    processor = f"{facts.identity.cpu or 'unnamed CPU'}, {facts.identity.cores} cores"
    yield Finding(host.name, "architecture", "ok", f"{host.architecture}: {processor}; the agent runs")
    if host in lab.hosts:
        yield health.check_algorithms(host.name, facts, [algorithm.name for algorithm in CATALOGUE])
    yield from _examine_power(lab, host)
    yield from health.check_state(host.name, facts)
    yield health.check_steal(host.name, steal_percent)


def _examine_power(lab: Lab, host: Host) -> Iterator[Finding]:
    facts = lab.facts[host.name]
    try:
        if host in lab.hosts:
            lab.choose_power(host)
            yield health.check_power(host.name, facts, lab.power[host.name])
        else:
            power.require_known_source(host, facts.state.meters)
    except PqlabError as error:
        yield _failure(host, "power", error)


def _examine_path(lab: Lab) -> list[Finding]:
    """Check any 5G network, and then each client's handshake and link. Only a host that answered has `facts`."""
    findings = []
    if lab.network:
        if any(host.name not in lab.facts for host in lab.network.hosts):
            return []
        findings = _examine_network(lab, lab.network)
        if any(finding.level == "error" for finding in findings):
            return findings
        findings += [modem.check_signal(host) for host in lab.network.ues if host.spec.interface]
    answering_clients = [client for client in lab.clients if client.name in lab.facts]
    for client in answering_clients:
        findings += _examine_pair(lab, client)
    # Every client's link ends at the server, which is reported once.
    return list(dict.fromkeys(findings))


def _examine_network(lab: Lab, network: Network) -> list[Finding]:
    if lab.testbed.built_in:
        try:
            network.up()
        except PqlabError as error:
            return [_failure(lab.server, "network", error)]
    surveys = network.survey()
    lab.note_tunnels(surveys)
    return [*proof.short_circuits(network, lab.facts, surveys), *proof.check_attachment(network, surveys)]


def _examine_pair(lab: Lab, client: Host) -> list[Finding]:
    """Check the way from `client` alone, so that its failure does not hide the other clients' results."""
    pair = Lab(lab.testbed, [lab.server, client])
    pair.facts = lab.facts
    pair.tunnels = lab.tunnels
    try:
        pair.find_server_address()
    except PqlabError as error:
        return [_failure(client, "port", error)]
    return [_try_handshake(pair, client), *_examine_link(pair, client)]


def _examine_link(pair: Lab, client: Host) -> list[Finding]:
    try:
        link = examine_link(pair, client)
    except PqlabError as error:
        return [_failure(client, "link", error)]
    return check_links([link], is_5g=pair.network is not None)


def _try_handshake(pair: Lab, client: Host) -> Finding:
    try:
        credentials = handshake_trial.issue_credentials(pair, _TRIED_SIGNATURE)
        handshake_trial.try_suite(pair, _TRIED_KEM, _TRIED_SIGNATURE, credentials, _TIMEOUT_S)
    except PqlabError as error:
        return _failure(client, "port", error)
    detail = f"completed a handshake with {pair.server.name} at {pair.server_address}, over {pair.path}"
    return Finding(client.name, "port", "ok", detail)
