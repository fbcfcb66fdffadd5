"""What the primitives' exhibits share: names, captions, and the published set that stands beside a run."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, cast

import pandas as pd

from pqlab.algorithms import CATALOGUE
from pqlab.analysis.intervals import FEWEST_FOR_BOOTSTRAP
from pqlab.errors import PqlabError
from pqlab.exhibits import footnotes
from pqlab.exhibits.table import Table
from pqlab.results import catalogue, host_words
from pqlab.results.base import Results
from pqlab.studies.primitives.analysis.trials import CELL
from pqlab.studies.primitives.published import PublishedPrimitives
from pqlab.studies.primitives.run import PrimitiveRun
from pqlab.text.formatting import MISSING, counted, estimate

PUBLISHED = "abbasi2025"
LEVELS = {1: "1 and 2", 3: "3", 5: "5"}
ENDS = ("", "_ci_low", "_ci_high")

_LABELS = {it.name: it.label for it in CATALOGUE}
# Past this many, a figure keeps to these: the standards, and Abbasi's five, at level 3 or just above.
_MOST_LINES = 8
_HEADLINE = (
    "ML-KEM-768",
    "Kyber768",
    "NTRU-HPS-2048-677",
    "BIKE-L3",
    "ML-DSA-65",
    "Dilithium3",
    "Falcon-1024",
)


@cache
def published() -> PublishedPrimitives:
    return cast(PublishedPrimitives, catalogue.open_published(PUBLISHED))


def without_counterpart(printed: pd.DataFrame) -> pd.DataFrame:
    """The published rows that no run can have."""
    return printed[printed["compared_with"].isna()]


def require_primitives(results: Results) -> None:
    if results.study != "primitives":
        raise PqlabError(f"{results.name} holds {results.study}, not primitives. Give a run of that study.")


def table_of(results: Results, name: str) -> pd.DataFrame:
    """Empty if these results cannot have that table, as an import has no memory."""
    require_primitives(results)
    if results.is_published:
        raise PqlabError(f"each exhibit sets {results.name} beside other results. Give a run or an import.")
    cells = results.table(name) if name in results.tables else pd.DataFrame()
    if name == "summary" and cells.duplicated(CELL).any():
        # An import may hold several implementations on one host, and each needs a column.
        cells["host"] = cells["host"] + ", " + cells["implementation"]
    return cells


def absent(key: str, what: str, experiment: str) -> Table:
    return Table.absent(key, what, not_measured(experiment))


def not_measured(experiment: str) -> str:
    return f"Not measured. `pqlab run primitives` does so, with `{experiment}` among its `experiments`."


def label(algorithm: str) -> str:
    return _LABELS.get(algorithm, algorithm)


def at_level(cells: pd.DataFrame, level: int) -> pd.DataFrame:
    """Level 2, which only ML-DSA and Dilithium claim, goes with level 1, as in Abbasi's tables."""
    return cells[cells["nist_level"].isin([1, 2] if level == 1 else [level])]


def headline(cells: pd.DataFrame) -> pd.DataFrame:
    names = list(cells["algorithm"].unique())
    kept = (
        names if len(names) <= _MOST_LINES else [it for it in names if it in _HEADLINE] or names[:_MOST_LINES]
    )
    return cells[cells["algorithm"].isin(kept)]


def implementations(cells: pd.DataFrame) -> str:
    """One name if the hosts agree; otherwise each host's, in the order of the columns."""
    names = list(cells.drop_duplicates(["host", "implementation"])["implementation"])
    return names[0] if len(set(names)) == 1 else " / ".join(names) or MISSING


def records(cells: pd.DataFrame, *keys: str) -> dict[tuple[Any, ...], dict[str, Any]]:
    return {tuple(row[key] for key in keys): row for row in cells.to_dict("records")}


def in_ms(row: Mapping[str, Any] | None, name: str = "mean_us") -> str:
    if row is None:
        return MISSING
    text = estimate({name + end: row[name + end] / 1e3 for end in ENDS if name + end in row}, name)
    return text + flags(row)


def flags(row: Mapping[str, Any]) -> str:
    throttled = row.get("throttled_trials")
    return footnotes.THROTTLED if pd.notna(throttled) and throttled else ""


def caption(
    results: Results, what: str, cells: pd.DataFrame | None = None, marks: str = "Intervals are"
) -> str:
    """With `cells`, it also says what their intervals are."""
    if cells is None or cells.empty or "trials" not in cells:
        return f"{what} {results.provenance()}"
    fewest, most = int(cells["trials"].min()), int(cells["trials"].max())
    noun = "trial" if isinstance(results, PrimitiveRun) else "run"
    trials = counted(most, noun) if fewest == most else f"{fewest} to {most} {noun}s"
    is_bootstrap = getattr(results, "intervals", "t") == "bootstrap" and most >= FEWEST_FOR_BOOTSTRAP
    note = f"{marks} 95% {'bootstrap or t' if is_bootstrap else 't'} intervals over {trials}."
    return (
        f"{what} {results.provenance()} {note if most > 1 else f'With one {noun}, there are no intervals.'}"
    )


def with_flags(caption: str, rows: Iterable[Iterable[str]]) -> str:
    return footnotes.with_footnotes(caption, map("".join, rows))


def power_note(results: Results) -> str:
    if not isinstance(results, PrimitiveRun):
        return ""
    return " ".join(
        f"Power on {host_words.host_in_words(name)} is {host_words.describe_power(results.power_sources[name])}."
        for name in results.timed_hosts
    )
