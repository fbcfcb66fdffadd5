"""The sentences of the primitives' section. Each is generated, so that it is true of anyone's run."""

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.exhibits.text import Numbers, Text
from pqlab.results.base import Results
from pqlab.results.host_words import host_in_words
from pqlab.studies.primitives.analysis.trials import extremes
from pqlab.studies.primitives.exhibits import words
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import exhibit
from pqlab.text.formatting import counted, estimate, listed, number

_DOING = {"encaps": "encapsulation", "sign": "signing"}


@exhibit
def findings_text(run: Results) -> Text:
    if not isinstance(run, PrimitiveRun):
        raise PqlabError(
            f"{run.name} is no measured run of the primitives. Give a folder that that study wrote."
        )
    note, summary = Numbers(), run.table("summary")
    algorithms = note("algorithms", counted(summary["algorithm"].nunique(), "algorithm"))
    machines = note("machines", counted(len(run.machines), "machine"))
    times, blocks = _times(summary), counted(run.record["parameters"]["repetitions"], "block")
    paragraphs = {
        "abstract": f"We timed {algorithms} outside any protocol, on {machines}.",
        "design": f"{run.provenance()} The plan had {blocks}, and "
        f"a trial took {run.setup()['trial']}, checks included.{_capped(summary, note)}",
        "times": times,
        "slowdown": _slowdown(run),
        "memory": _memory(run.table("memory"), note),
        "threads": _threads(run.table("threads")),
        "energy": _energy(run),
        "checks": _checks(run),
    }
    return Text("primitives", paragraphs, note, paper_only=("abstract",))


def _capped(summary: pd.DataFrame, note: Numbers) -> str:
    capped = summary[summary["capped_trials"] > 0]
    if capped.empty:
        return ""
    return (
        f" The cap ended {note('capped', len(capped))} of the {len(summary)} timings early, and the sparsest rests "
        f"on {counted(int(capped['samples'].min()), 'sample')} in all."
    )


def _times(summary: pd.DataFrame) -> str:
    sentences, is_post_quantum = [], ~summary["family"].isin(["classical", "hybrid"])
    for host, of_host in summary[is_post_quantum & summary["operation"].isin(_DOING)].groupby(
        "host", sort=False
    ):
        spans = []
        for operation, cells in of_host.groupby("operation"):
            most, least = (
                f"{words.in_ms(it)} ms ({words.label(it['algorithm'])}, {it['implementation']})"
                for it in extremes(cells, "mean_us")
            )
            spans.append(
                f"{_DOING[operation]} took {least if len(cells) == 1 else f'from {least} to {most}'}"
            )
        sentences.append(f"On {host_in_words(host)}, post-quantum {', and '.join(spans)}.")
    return " ".join(sentences)


def _slowdown(run: PrimitiveRun) -> str:
    if (cells := run.table("slowdown")).empty:
        return "No second host was timed, so there is no slowdown between hosts."
    sentences = []
    for host, of_host in cells.groupby("host", sort=False):
        most, least = extremes(of_host, "slowdown")
        ends = [
            f"{number(it['slowdown'])} ({words.label(it['algorithm'])}, {it['operation']})"
            for it in (least, most)
        ]
        alike = (
            " The two are one machine, so this is no comparison of hardware." if most["same_machine"] else ""
        )
        sentences.append(
            f"The time on {host_in_words(host)} over that on {host_in_words(most['against'])} "
            f"ran from {ends[0]} to {ends[1]}.{alike}"
        )
    return " ".join(sentences)


def _memory(cells: pd.DataFrame, note: Numbers) -> str:
    if (cells := cells.dropna(subset="working_memory_kb")).empty:
        return "Working memory was not measured."
    most, _ = extremes(cells, "working_memory_kb")
    host = host_in_words(most["host"])
    size = note("most memory", estimate(most, "working_memory_kb", decimals=0))
    return f"The largest working memory was {size} KiB, for {words.label(most['algorithm'])} on {host}."


def _threads(cells: pd.DataFrame) -> str:
    if cells.empty or cells["threads"].nunique() < 2:
        return "Scaling with threads was not measured."
    fewest, most, sentences = cells["threads"].min(), cells["threads"].max(), []
    for host, of_host in cells[cells["threads"] == most].groupby("host", sort=False):
        best, worst = (number(it["relative_throughput"]) for it in extremes(of_host, "relative_throughput"))
        sentences.append(
            f"On {host_in_words(host)}, with {counted(int(of_host['usable_cores'].iloc[0]), 'logical core')}, "
            f"{most} threads gave {worst if worst == best else f'{worst} to {best}'} times the throughput of {fewest}."
        )
    return " ".join(sentences)


def _energy(run: PrimitiveRun) -> str:
    if (cells := run.table("energy").dropna(subset="energy_uj_per_op")).empty:
        return "Energy was not measured."
    sentences = []
    for host, of_host in cells.groupby("host", sort=False):
        source = of_host["energy_source"].iloc[0]
        most, least = (
            f"{estimate(it, 'energy_uj_per_op')} µJ ({words.label(it['algorithm'])}, {it['operation']})"
            for it in extremes(of_host, "energy_uj_per_op")
        )
        sentences.append(
            f"On {host_in_words(host)}, the {source} energy of an operation ran from {least} to {most}."
        )
    if any(run.power_sources[host].model for host in cells["host"]):
        sentences.append("Energy from a model follows the time, and tells nothing more.")
    return " ".join(sentences)


def _checks(run: PrimitiveRun) -> str:
    checks, standards, sentences = run.table("cross_checks"), run.table("standards"), []
    for peer, of_peer in checks.groupby("peer", sort=False):
        count, wrong = (
            counted(of_peer["algorithm"].nunique(), "algorithm"),
            of_peer.loc[~of_peer["agrees"], "algorithm"].unique(),
        )
        outcome = (
            f"disagreed on {listed(wrong)}, whose figures cannot be trusted"
            if len(wrong)
            else "always agreed"
        )
        sentences.append(f"The agent was checked against {peer} on {count}, and the two {outcome}.")
    if checks.empty:
        sentences.append("The agent was not checked against another implementation.")
    if len(standards):
        wrong = standards.loc[~standards["agrees"], "algorithm"]
        sentences.append(
            f"The sizes of {listed(wrong)} are not those of the standard."
            if len(wrong)
            else f"The sizes of {counted(len(standards), 'standardised set')} are as laid down."
        )
    return " ".join(sentences)
