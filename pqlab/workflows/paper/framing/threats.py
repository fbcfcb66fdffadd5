"""The threats to a paper's validity that follow from how its runs were measured."""

from collections.abc import Mapping, Sequence

from pqlab.analysis.estimates import FEWEST_FOR_VERDICT
from pqlab.exhibits.text import Text
from pqlab.records import HostIdentity
from pqlab.results import host_words
from pqlab.results.run import Run
from pqlab.text.formatting import listed, paragraph
from pqlab.workflows.paper.framing.runs import span_h_of, span_in_words


def threats_text(runs: Mapping[str, Run]) -> Text:
    """Write a paragraph each on the hosts, the path, energy and repeatability, and their gist for the first page.

    Args:
        runs: The paper's runs, keyed by their study.
    """
    paragraphs = {
        "first page": _first_page(runs),
        "hosts": _hosts(runs),
        "path": _path(runs),
        "energy": _energy(runs),
        "repeatability": _repeatability(runs),
    }
    return Text("paper-threats", paragraphs)


def _where(studies: Sequence[str], runs: Mapping[str, Run]) -> str:
    """Such as "every study" or "the network and load studies"."""
    if 1 < len(studies) == len(runs):
        return "every study"
    return f"the {listed(studies)} {'study' if len(studies) == 1 else 'studies'}"


def _first_page(runs: Mapping[str, Run]) -> str:
    """State the limits without which a reader would take the abstract's numbers for more than they are."""
    sentences = []
    hosts = _all_hosts(runs)
    machine_ids = {host.machine_id for host in hosts}
    sharing = _sharing_a_machine(runs)
    if len(machine_ids) == 1 and None not in machine_ids:
        sentences.append(f"All our hosts were on one machine ({host_words.describe_machine(hosts[0])}).")
    elif sharing:
        sentences.append(f"Client and server shared one machine in {_where(sharing, runs)}.")

    kinds_of_ran = {run.five_g.ran for run in runs.values() if run.five_g}
    if not kinds_of_ran:
        sentences.append("No connection that we timed crossed a 5G user plane.")
    elif "real" not in kinds_of_ran:
        sentences.append("The 5G path had a real core, but no real radio.")

    if not _with_sensor(runs):
        sentences.append("No power was measured.")
    return paragraph(*sentences)


def _all_hosts(runs: Mapping[str, Run]) -> list[HostIdentity]:
    hosts: list[HostIdentity] = []
    for run in runs.values():
        hosts += run.record.hosts.values()
        hosts += run.record.network_hosts.values()
    return hosts


def _sharing_a_machine(runs: Mapping[str, Run]) -> list[str]:
    with_traffic = {study: run for study, run in runs.items() if run.record.path != "none"}
    return [study for study, run in with_traffic.items() if run.record.ends_share_a_machine]


def _with_sensor(runs: Mapping[str, Run]) -> list[str]:
    studies = []
    for study, run in runs.items():
        if any(source.has_readings for source in run.power_sources.values()):
            studies.append(study)
    return studies


def _hosts(runs: Mapping[str, Run]) -> str:
    kinds = []
    for run in runs.values():
        kinds += [host_words.describe_machine(host) for host in run.record.hosts.values()]
    sentences = [f"Times hold for the machines that we measured ({'; '.join(dict.fromkeys(kinds))})."]
    sentences.append("On another processor the algorithms may rank differently, while sizes stay the same.")
    sharing = _sharing_a_machine(runs)
    if sharing:
        sentences.append(
            f"Client and server shared one machine in {_where(sharing, runs)}, so under load each may have "
            "slowed the other."
        )
    return paragraph(*sentences)


def _path(runs: Mapping[str, Run]) -> str:
    over_5g = {study: run.five_g for study, run in runs.items() if run.five_g}
    if over_5g:
        limits = dict.fromkeys(path.ran_limit() for path in over_5g.values())
        sentences = [f"Traffic crossed a 5G user plane in {_where(list(over_5g), runs)}.", *limits]
    else:
        sentences = ["No connection that we timed crossed a 5G user plane, or a 5G radio."]
    if "network" in runs:
        sentences.append(
            "Delay and loss were emulated. A real radio repeats lost data below IP, and so turns much of its loss "
            "into delay."
        )
    return paragraph(*sentences)


def _energy(runs: Mapping[str, Run]) -> str:
    with_sensor = _with_sensor(runs)
    if not with_sensor:
        return (
            "We measured no host's power, so this paper gives no energy. Any energy of ours in the supplement is "
            "an estimate, and decides nothing."
        )
    return (
        f"Power was read from a sensor or a meter in {_where(with_sensor, runs)}. No interval covers a sensor's "
        "own error, or a difference between two boards of one model, so ratios of energy transfer better than "
        "joules do."
    )


def _repeatability(runs: Mapping[str, Run]) -> str:
    sentences = []
    few = [study for study, run in runs.items() if run.replicate_count < FEWEST_FOR_VERDICT]
    if few:
        sentences.append(
            f"We have fewer than {FEWEST_FOR_VERDICT} replicates of {_where(few, runs)}, and a rerun may fall "
            "outside those intervals."
        )
    spans_h = [span_h_of(run) for study, run in runs.items() if study not in few]
    if spans_h:
        which = "each other study" if few else "each study"
        shortest = span_in_words(min(spans_h))
        sentences.append(
            f"The replicates of {which} span at least {shortest}, so the intervals cover the machines' "
            "drift over such a time, and not over a longer one."
        )
    return paragraph(*sentences, _disturbance(runs))


def _disturbance(runs: Mapping[str, Run]) -> str:
    in_part = []
    throughout = []
    for study, run in runs.items():
        if not run.disturbance.blocks:
            continue
        if run.disturbance.covers_every_block:
            throughout.append(study)
        else:
            in_part.append(study)
    sentences = []
    if in_part:
        sentences.append(
            f"Some blocks of {_where(in_part, runs)} were disturbed; the supplement gives the main result with and "
            "without them."
        )
    if throughout:
        sentences.append(f"We have no undisturbed timings of {_where(throughout, runs)}.")
    return paragraph(*sentences)
