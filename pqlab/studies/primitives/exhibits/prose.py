"""The sentences of the primitives' section. Each is generated, so that it is true of anyone's run."""

import pandas as pd

from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.text import Numbers
from pqlab.results.host_words import host_in_words
from pqlab.results.mixed_run import whole_of
from pqlab.studies.primitives.exhibits import words
from pqlab.studies.primitives.exhibits.selection import Row, extremes
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, number, paragraph
from pqlab.text.implementations import code_in_use, short_list

_OPERATION_NOUNS = {"encaps": "encapsulation", "sign": "signing"}
_LIMITS = (
    "Repeating one operation keeps its code in the CPU's caches, so a call within a handshake may take longer.",
)


@exhibit
def findings_text(run: PrimitiveRun) -> Text:
    """Write the paragraphs of the paper's section: the design, times, memory, threads, energy, checks and limits.

    Args:
        run: A measured primitives run.
    """
    numbers = Numbers()
    paragraphs = {
        "abstract": _abstract(run, numbers),
        "design": _design(run, numbers),
        "times": _times(run),
        "slowdown": _slowdown(run),
        "memory": _memory(run, numbers),
        "threads": _threads(run.table("threads")),
        "energy": _energy(run),
        "checks": " ".join(_cross_checks(run) + _sizes(run.table("standards"))),
        # The section shows both implementations, so it needs the warnings of both.
        **limits_and_advice(whole_of(run), _LIMITS),
    }
    return Text("primitives", paragraphs, numbers, paper_only=("abstract", "limits"))


def _abstract(run: PrimitiveRun, numbers: Numbers) -> str:
    algorithm_count = run.table("summary")["algorithm"].nunique()
    algorithms = numbers.note("algorithms", counted(algorithm_count, "algorithm"))
    machines = numbers.note("machines", counted(len(run.machines), "machine"))
    return f"We timed {algorithms} outside any protocol, on {machines}."


def _design(run: PrimitiveRun, numbers: Numbers) -> str:
    sentences = [
        run.provenance(),
        f"The plan had {describe_blocks(run)}. A trial took {run.setup()['trial']}, checks included.",
    ]
    summary = run.table("summary")
    capped = summary[summary["capped_trials"] > 0]
    if not capped.empty:
        count = numbers.note("capped", len(capped))
        samples = counted(int(capped["samples"].min()), "sample")
        sentences.append(
            f"The cap ended {count} of the {len(summary)} timings early, and the sparsest rests on {samples} in all."
        )
    return " ".join(sentences)


def _times(run: PrimitiveRun) -> str:
    summary = run.table("summary")
    is_post_quantum = ~summary["family"].isin(["classical", "hybrid"])
    described = summary[is_post_quantum & summary["operation"].isin(_OPERATION_NOUNS)]
    sentences = []
    for host, of_host in described.groupby("host", sort=False):
        clauses = []
        for operation, cells in of_host.groupby("operation"):
            clauses.append(f"{_OPERATION_NOUNS[operation]} took {_range_of_times(cells)}")
        sentences.append(f"On {host_in_words(host)}, post-quantum {', and '.join(clauses)}.")
    text = words.basis_of(run, described).added_to(" ".join(sentences))
    return paragraph(text, words.unlike_code_note(run, described))


def _range_of_times(cells: pd.DataFrame) -> str:
    def time_of(cell: Row) -> str:
        return f"{words.in_ms(cell)} ms ({words.label(cell['algorithm'])}, {cell['implementation']})"

    ends = extremes(cells, "mean_us")
    if len(cells) == 1:
        return time_of(ends.least)
    return f"from {time_of(ends.least)} to {time_of(ends.most)}"


def _slowdown(run: PrimitiveRun) -> str:
    cells = run.table("slowdown")
    if cells.empty:
        return "No second host was timed, so there is no slowdown between hosts."
    sentences = []
    for host, of_host in cells.groupby("host", sort=False):
        ends = extremes(of_host, "slowdown")
        least = f"{number(ends.least['slowdown'])} ({_operation_of(ends.least)})"
        most = f"{number(ends.most['slowdown'])} ({_operation_of(ends.most)})"
        fastest = host_in_words(ends.most["against"])
        sentences.append(
            f"The time on {host_in_words(host)} over that on {fastest} ran from {least} to {most}."
        )
        if ends.most["same_machine"]:
            sentences.append("The two are one machine, so this is no comparison of hardware.")
        sentences.append(_unlike_hosts_note(run, of_host))
    return paragraph(*sentences)


def _unlike_hosts_note(run: PrimitiveRun, of_host: pd.DataFrame) -> str:
    """Name the algorithms for which a host ran another library, or another kind of code, than the fastest host."""
    unlike = []
    for cell in of_host.drop_duplicates("algorithm").to_dict("records"):
        hosts = {name: run.record.hosts[name] for name in (cell["host"], cell["against"])}
        slower, fastest = code_in_use(hosts, [cell["algorithm"]])
        if slower.kind is not fastest.kind or slower.libraries != fastest.libraries:
            unlike.append(words.label(cell["algorithm"]))
    if not unlike:
        return ""
    return f"The two ran unlike code for {short_list(unlike)}, so part of that ratio is the implementation."


def _memory(run: PrimitiveRun, numbers: Numbers) -> str:
    measured = run.table("memory").dropna(subset="working_memory_kb")
    if measured.empty:
        return "Working memory was not measured."
    most = extremes(measured, "working_memory_kb").most
    size = numbers.note("most memory", estimate(most, "working_memory_kb", decimals=0))
    host = host_in_words(most["host"])
    text = f"The largest working memory was {size} KiB, for {words.label(most['algorithm'])} on {host}."
    return words.basis_of(run, measured).added_to(text)


def _threads(cells: pd.DataFrame) -> str:
    if cells["threads"].nunique() < 2:
        return "Scaling with threads was not measured."
    fewest = cells["threads"].min()
    most = cells["threads"].max()
    sentences = []
    for host, of_host in cells[cells["threads"] == most].groupby("host", sort=False):
        worst = number(of_host["relative_throughput"].min())
        best = number(of_host["relative_throughput"].max())
        gain = worst if worst == best else f"{worst} to {best}"
        cores = counted(int(of_host["usable_cores"].iloc[0]), "logical core")
        sentences.append(
            f"On {host_in_words(host)}, with {cores}, {most} threads gave {gain} times the throughput of {fewest}."
        )
    return " ".join(sentences)


def _energy(run: PrimitiveRun) -> str:
    cells = run.table("energy").dropna(subset="energy_uj_per_op")
    if cells.empty:
        return "Energy was not measured."
    sentences = []
    for host, of_host in cells.groupby("host", sort=False):
        source = of_host["energy_source"].iloc[0]
        ends = extremes(of_host, "energy_uj_per_op")
        least = f"{estimate(ends.least, 'energy_uj_per_op')} µJ ({_operation_of(ends.least)})"
        most = f"{estimate(ends.most, 'energy_uj_per_op')} µJ ({_operation_of(ends.most)})"
        sentences.append(
            f"On {host_in_words(host)}, the {source} energy of an operation ran from {least} to {most}."
        )
    if any(run.power_sources[host].model for host in cells["host"]):
        sentences.append("Energy from a model follows the time, and tells nothing more.")
    return words.basis_of(run, cells).added_to(" ".join(sentences))


def _cross_checks(run: PrimitiveRun) -> list[str]:
    checks = run.table("cross_checks")
    if checks.empty:
        return run.omitted_checks() or ["The agent was not checked against another implementation."]
    sentences = []
    for peer, of_peer in checks.groupby("peer", sort=False):
        algorithms = counted(of_peer["algorithm"].nunique(), "algorithm")
        disputed = list(of_peer.loc[~of_peer["agrees"], "algorithm"].unique())
        outcome = "always agreed"
        if disputed:
            outcome = f"disagreed on {listed(disputed)}, whose figures cannot be trusted"
        sentences.append(f"The agent was checked against {peer} on {algorithms}, and the two {outcome}.")
        if not of_peer["independent"].any():
            sentences.append("Both ran code from the same sources, so that check is not independent.")
    sentences += run.omitted_checks()
    if run.without_second_program():
        sentences.append(words.second_program_note(run))
    return sentences


def _sizes(standards: pd.DataFrame) -> list[str]:
    if standards.empty:
        return []
    wrong = list(standards.loc[~standards["agrees"], "algorithm"])
    if wrong:
        return [f"The sizes of {listed(wrong)} are not those of the specification."]
    return [f"The sizes of {counted(len(standards), 'parameter set')} are as specified."]


def _operation_of(cell: Row) -> str:
    return f"{words.label(cell['algorithm'])}, {cell['operation']}"
