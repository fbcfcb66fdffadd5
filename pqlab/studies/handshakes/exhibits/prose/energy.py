"""The paragraphs on a run's CPU time and energy."""

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.exhibits.text import Numbers
from pqlab.studies.handshakes.analysis.correlation import WHY_NO_FIT
from pqlab.studies.handshakes.exhibits.prose.sentences import energy_correlation, range_over_suites
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Text, exhibit
from pqlab.tls.exhibits import labels

_SERVER_ENERGY = "energy_mj_per_conn"
_CLIENT_ENERGY = "client_energy_mj_per_conn"


@exhibit
def energy_text(run: HandshakeRun) -> Text:
    """Describe the server's CPU time (ms) and energy (mJ) per handshake at the highest load, and their source.

    Args:
        run: A measured run of the handshake study.
    """
    numbers = Numbers()
    summary = run.table("summary")
    heaviest = summary[summary["concurrency"] == summary["concurrency"].max()]
    cpu = range_over_suites(
        numbers, "cpu", heaviest, "server_cpu_ms_per_conn", f"the server's CPU time per {run.unit_of_work}"
    )
    source = numbers.note("source", labels.source_of(run, _SERVER_ENERGY))
    numbers.note("covers", summary["energy_covers"].iloc[0])
    if source == NOT_MEASURED:
        abstract = "The server's energy was not measured."
        energy = _without_server_energy(numbers, run, heaviest)
        fit = ""
    else:
        abstract = _total_energy(numbers, run, heaviest, source)
        above_idle = range_over_suites(
            numbers, f"{source} above idle", heaviest, "energy_above_idle_mj_per_conn", "the part above idle"
        )
        energy = f"{abstract} {above_idle}"
        fit = WHY_NO_FIT if run.has_modelled_energy else energy_correlation(numbers, "run", run)
    basis = labels.basis_of(run, [_SERVER_ENERGY, _CLIENT_ENERGY])
    lacks_readings = source == NOT_MEASURED or run.has_modelled_energy
    paragraphs = {
        "abstract": basis.added_to(abstract),
        "method": labels.power_note(run, [_SERVER_ENERGY, _CLIENT_ENERGY]),
        "cpu": labels.basis_of(run, ["server_cpu_ms_per_conn"]).added_to(cpu),
        "energy": basis.added_to(energy),
        "fit": fit,
        "no readings": "The server has no power readings." if lacks_readings else "",
    }
    return Text("energy", paragraphs, numbers, paper_only=["abstract", "no readings"])


def _without_server_energy(numbers: Numbers, run: HandshakeRun, heaviest: pd.DataFrame) -> str:
    """Say why the server has no energy, and give the client's if it has one."""
    reason = run.table("summary")["energy_note"].max() or "no handshake completed"
    text = f"The server's energy was not measured, because {reason}."
    source = labels.source_of(run, _CLIENT_ENERGY)
    if source != NOT_MEASURED:
        subject = f"the client's {source} energy per {run.unit_of_work}"
        text += " " + range_over_suites(numbers, f"client {source}", heaviest, _CLIENT_ENERGY, subject)
    return text


def _total_energy(numbers: Numbers, run: HandshakeRun, heaviest: pd.DataFrame, source: str) -> str:
    whose = "the shared machine's" if run.record.ends_share_a_machine else "the server's"
    subject = f"{whose} {source} energy per {run.unit_of_work}"
    text = range_over_suites(numbers, f"{source} total", heaviest, _SERVER_ENERGY, subject)
    if source == "estimated":
        text += " That energy comes from a model, and decides no claim."
    return text
