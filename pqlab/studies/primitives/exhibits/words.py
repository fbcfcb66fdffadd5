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
from pqlab.studies.primitives.published import SERVER
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.text.formatting import MISSING, estimate

SIZE_HEADINGS = ("Public key", "Secret key", "Ciphertext or signature")
PUBLISHED_SERVER = f"Published, {SERVER}"

_LABELS = {algorithm.name: algorithm.label for algorithm in CATALOGUE}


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
    with_ends = (name, f"{name}_ci_low", f"{name}_ci_high")
    times_ms = {column: row[column] / 1e3 for column in with_ends if column in row}
    return estimate(times_ms, name) + throttling_mark(row)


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
    """As `caption`, and also say what the intervals of `cells` are. A figure shows them as "Bars"."""
    if isinstance(results, ImportedPrimitives) and results.has_stated_intervals:
        return f"{caption(results, what)} {shown_as} are 95% intervals."
    intervals = basis_of(results, cells).sentence(f"{shown_as} are {method_of_means(results)}")
    return f"{caption(results, what)} {intervals}"


def basis_of(results: Results, cells: pd.DataFrame) -> Basis:
    """Count the trials behind the intervals of `cells`. For another tool, those are its runs."""
    return Basis.of(results, cells["trials"], "trial" if isinstance(results, PrimitiveRun) else "run")


def with_footnotes(text: str, rows: Iterable[Sequence[str]]) -> str:
    """Add to a caption the meaning of each mark in a table's rows."""
    return footnotes.with_footnotes(text, ["".join(row) for row in rows])


def power_note(run: PrimitiveRun) -> str:
    """Say where each timed host's power came from."""
    sentences = []
    for name in run.timed_hosts:
        source = host_words.describe_power(run.power_sources[name])
        sentences.append(f"Power on {host_words.host_in_words(name)} is {source}.")
    return " ".join(sentences)
