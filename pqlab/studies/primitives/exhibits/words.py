"""The text that the primitives' exhibits share: keys, headings, formatted cells and captions."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pqlab.algorithms import CATALOGUE
from pqlab.exhibits import footnotes
from pqlab.exhibits.basis import Basis, method_of_means
from pqlab.results import host_words
from pqlab.results.base import Results
from pqlab.studies.primitives.exhibits.selection import Row, RunOrImport
from pqlab.studies.primitives.imported import ImportedPrimitives
from pqlab.studies.primitives.ordering import scheme_of
from pqlab.studies.primitives.published import SERVER
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.text.formatting import MISSING, estimate, listed, paragraph
from pqlab.text.implementations import CodeInUse, unlike_code_sentence

SIZE_HEADINGS = ("Public key", "Secret key", "Ciphertext or signature")
PUBLISHED_SERVER = f"Published, {SERVER}"

_LABELS = {algorithm.name: algorithm.label for algorithm in CATALOGUE}
_FAMILIES = {algorithm.name: algorithm.family for algorithm in CATALOGUE}


def source_of(results: Results) -> str:
    """Say whether results are `measured`, `imported` or `published`."""
    if results.is_published:
        return "published"
    return "measured" if isinstance(results, PrimitiveRun) else "imported"


def columns(*headings: str, group: str = "") -> list[tuple[str, str]]:
    """Make a `Table`'s columns from their headings, and the heading that spans them all."""
    return [(group, heading) for heading in headings]


def label(algorithm: str) -> str:
    """Shorten an algorithm's name. One that the catalogue lacks stays as it is."""
    return _LABELS.get(algorithm, algorithm)


def implementations(cells: pd.DataFrame, algorithm: str) -> str:
    """Name the code that ran an algorithm: once if the hosts agree, and otherwise in the order of the hosts."""
    of_algorithm = cells[cells["algorithm"] == algorithm]
    names = list(of_algorithm.drop_duplicates(["host", "implementation"])["implementation"])
    if not names:
        return MISSING
    if len(set(names)) == 1:
        return str(names[0])
    return " / ".join(names)


def in_ms(row: Row, name: str = "mean_us") -> str:
    """Write a time in µs as milliseconds, with its interval and its footnote mark."""
    return estimate(times_in_ms(row, name), name) + throttling_mark(row)


def times_in_ms(row: Row, name: str) -> Row:
    """Convert a time in µs, and the ends of its interval, to milliseconds."""
    with_ends = (name, f"{name}_ci_low", f"{name}_ci_high")
    return {column: row[column] / 1e3 for column in with_ends if column in row}


def printed_ms(row: Row, name: str) -> str:
    """Write a published time in µs as milliseconds, with the paper's two decimals."""
    return MISSING if pd.isna(row.get(name)) else f"{row[name] / 1e3:.2f}"


def whole(value: float | None) -> str:
    """Write a count in full, however large."""
    return MISSING if pd.isna(value) else f"{value:,.0f}"


def throttling_mark(row: Row) -> str:
    """Give the footnote's mark if any of a cell's trials was throttled."""
    count = row.get("throttled_trials")
    return footnotes.THROTTLED if pd.notna(count) and count else ""


def not_measured(experiment: str) -> str:
    """Say how to get the numbers of an experiment that these results lack."""
    return f"Not measured. `pqlab run primitives` does so, with `{experiment}` among its `experiments`."


def caption(results: RunOrImport, what: str) -> str:
    """Say what an exhibit shows, and where its numbers came from."""
    return f"{what} {results.provenance()}"


def caption_with_intervals(
    results: RunOrImport, what: str, cells: pd.DataFrame, shown_as: str = "Intervals"
) -> str:
    """As `caption`, and also say what the intervals of `cells` are. A figure shows them as "Bars".

    It also says so if the algorithms of `cells` ran unlike code.
    """
    what = paragraph(what, unlike_code_note(results, cells))
    if isinstance(results, ImportedPrimitives) and results.has_stated_intervals:
        return f"{caption(results, what)} {shown_as} are 95% intervals."
    intervals = basis_of(results, cells).sentence(f"{shown_as} are {method_of_means(results)}")
    return f"{caption(results, what)} {intervals}"


def unlike_code_note(results: RunOrImport, cells: pd.DataFrame) -> str:
    """Say which algorithms of `cells` ran which kind of code. It is empty if all are known to be alike."""
    uses = []
    for cell in cells[["algorithm", "implementation", "host"]].drop_duplicates().to_dict("records"):
        architecture = None
        if isinstance(results, PrimitiveRun):
            architecture = results.record.hosts[cell["host"]].architecture
        uses.append(CodeInUse(cell["algorithm"], cell["implementation"], cell["host"], architecture))
    return unlike_code_sentence(uses)


def names_note(algorithms: Iterable[str]) -> str:
    """Explain the labels among these algorithms that do not tell a version or a hash by themselves."""
    names = set(algorithms)
    sentences = []
    if names & {"HQC-1", "HQC-3", "HQC-5"} and names & {"HQC-128", "HQC-192", "HQC-256"}:
        sentences.append("HQC-1, -3 and -5 are of 2025, and HQC-128, -192 and -256 of 2023.")
    if any(name.startswith("SLH-DSA-SHAKE") for name in names):
        sentences.append("SLH-DSA uses SHA-2 unless it is marked SHAKE.")
    return " ".join(sentences)


def second_program_note(run: PrimitiveRun) -> str:
    """Name the algorithms that no independent program checked. A long list names schemes where it can."""
    names = run.without_second_program()
    if not names:
        return ""
    measured = run.record.parameters["kems"] + run.record.parameters["signatures"]
    phrases = []
    for name in names:
        sets = [other for other in measured if _group_of(other) == _group_of(name)]
        is_whole_group = len(sets) > 1 and set(sets) <= set(names)
        phrases.append(_group_of(name) if is_whole_group else label(name))
    return f"The run had no second, independent program for {listed(list(dict.fromkeys(phrases)))}."


def _group_of(algorithm: str) -> str:
    if algorithm.startswith("P256-"):
        return "the P256- hybrids"
    if _FAMILIES[algorithm] in ("classical", "hybrid"):
        return algorithm
    return scheme_of(algorithm)


def basis_of(results: Results, cells: pd.DataFrame) -> Basis:
    """Count the trials behind the intervals of `cells`. For another tool, those are its runs."""
    return Basis.of(results, cells["trials"], "trial" if isinstance(results, PrimitiveRun) else "run")


def with_footnotes(text: str, rows: Iterable[Sequence[str]]) -> str:
    """Add to a caption the meaning of each mark in a table's rows."""
    return footnotes.with_footnotes(text, ["".join(row) for row in rows])


def missing_counters_note(cells: pd.DataFrame) -> str:
    """Say for each host of the table `counters` why it lacks some counts. It is empty if none does."""
    missing = cells[cells["missing_because"] != ""].drop_duplicates(["host", "missing_because"])
    sentences = []
    for cell in missing.to_dict("records"):
        host = host_words.host_in_words(cell["host"])
        sentences.append(
            f"Counts of instructions or cache misses are missing on {host}, because {cell['missing_because']}."
        )
    return " ".join(sentences)


def power_note(run: PrimitiveRun) -> str:
    """Say where each timed host's power came from."""
    sentences = []
    for name in run.timed_hosts:
        source = host_words.describe_power(run.power_sources[name])
        sentences.append(f"Power on {host_words.host_in_words(name)} is {source}.")
    return " ".join(sentences)
