"""The handshake study's findings, with which the paper's abstract and its section open."""

from pqlab.exhibits.findings import findings_as_text
from pqlab.exhibits.text import Numbers
from pqlab.studies.handshakes.exhibits.findings import costs, energy, load, path
from pqlab.studies.handshakes.exhibits.ranked_figures import why_no_ratios
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, listed, paragraph
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.suites import suites_of


@exhibit
def key_findings_text(run: HandshakeRun, lan: HandshakeRun | None = None) -> Text:
    """State what a run found: on energy, lattice suites, the other families, the 5G path and load.

    A finding for which the run has no data is empty. The one on energy needs a sensor or a meter's log.

    Args:
        run: A measured run of the handshake study.
        lan: For a run over 5G, the same hosts without the tunnels. By default it is `run.lan_twin()`.
    """
    numbers = Numbers()
    lan = lan or run.lan_twin()
    findings = {
        "energy": energy.energy_finding(numbers, run),
        "lattice": costs.lattice_finding(numbers, run, lan),
        "families": costs.families_finding(numbers, run),
        "path": path.path_finding(numbers, run, lan),
        "load": load.load_finding(numbers, run),
    }
    further = {"method": _method(run), "no ratios": why_no_ratios(run)}
    return findings_as_text(run.study, findings, numbers, further)


def _method(run: HandshakeRun) -> str:
    summary = run.table("summary")
    suites = counted(len(suites_of(summary)), "suite")
    levels = sorted(summary["concurrency"].unique())
    clients = "1 client" if levels == [1] else f"{listed(levels)} clients at once"
    attempted = summary["attempted"].sum()
    completed = summary["completed"].sum()
    how_many = "all" if completed == attempted else f"{completed:,}"
    return paragraph(
        f"We measured {suites} with {clients}, and each client connected again as soon as it had finished.",
        _trial_length(run),
        f"The TLS stack was {run.setup()['TLS stack']}.",
        f"Of {attempted:,} attempts, {how_many} completed.",
        labels.basis_of(run).sentence("The intervals of times and rates hold"),
    )


def _trial_length(run: HandshakeRun) -> str:
    parameters = run.record.parameters
    attempts = counted(parameters["attempts"], "attempt")
    sentence = f"In a trial, each client made at least {attempts}"
    if parameters["min_duration_s"]:
        sentence += f" and went on for at least {parameters['min_duration_s']:g} s"
    return f"{sentence}. An attempt timed out after {parameters['timeout_s']:g} s."
