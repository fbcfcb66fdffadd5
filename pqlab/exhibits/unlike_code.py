"""A caption's sentences on the unlike code behind the rows that an exhibit compares."""

from collections.abc import Callable, Hashable, Iterable, Sequence

import pandas as pd

from pqlab import algorithms, discovery
from pqlab.results.base import Results
from pqlab.results.run import Run
from pqlab.text.formatting import capitalised
from pqlab.text.implementations import (
    CodeInUse,
    CodeKind,
    code_in_use,
    label_of,
    short_list,
    unlike_code_sentence,
)

NO_SUITES = pd.DataFrame()
"""The rows of an exhibit whose figures compare no code, such as counts of packets."""

_KINDS_BY_COLUMN: dict[str, tuple[algorithms.Kind, ...]] = {
    "kem": ("kem",),
    "signature": ("signature",),
    "ca": ("signature",),
    "ca_signature": ("signature",),
    "root_signature": ("signature",),
    "algorithm": ("kem", "signature"),
}


def unlike_code_note(results: Results, shown: pd.DataFrame | None = None, gap: str = "the gap") -> str:
    """Say which of the algorithms in which some rows differ ran unlike code. Empty if they ran alike code.

    Args:
        results: Only a run of a built-in study knows its code, so any other results get no sentence.
        shown: The rows that the exhibit sets beside each other. By default they are all the run's cells.
        gap: The words for the differences that the exhibit shows.
    """
    if not isinstance(results, Run) or not _is_built_in(results):
        return ""
    if len(results.implementations) > 1:
        of_best = unlike_code_note(results.with_implementation("best"), shown, gap)
        return f"Of the best code: {of_best}" if of_best else ""

    rows = _cells_of(results) if shown is None else shown
    columns = [column for column in _KINDS_BY_COLUMN if column in rows]
    has_several_hosts = "host" in rows and rows["host"].nunique() > 1
    # An algorithm that every row shares is no part of any gap between them.
    compared = [column for column in columns if has_several_hosts or rows[column].nunique() > 1]
    return unlike_code_sentence(_code_behind(results, rows, compared), gap)


def between_sets_note(sets: Sequence[Results], shown: pd.DataFrame | None = None) -> str:
    """Say whether several sets of results ran unlike code for the same algorithms.

    Args:
        sets: Runs, imports or published sets. At least one must be a run of a built-in study.
        shown: The rows whose algorithms the exhibit shows. By default they are all the cells of the first run.
    """
    runs = [results for results in sets if isinstance(results, Run) and _is_built_in(results)]
    if len(sets) < 2 or not runs:
        return ""
    rows = _cells_of(runs[0]) if shown is None else shown
    rows = rows.drop(columns="host", errors="ignore")
    columns = [column for column in _KINDS_BY_COLUMN if column in rows]
    uses_by_set = [_code_behind(results, rows, columns) for results in sets]

    tuned_unlike = []
    from_other_libraries = []
    is_any_unknown = False
    for algorithm in _algorithms_in(rows, columns):
        of_each_set = [[use for use in uses if use.algorithm == algorithm] for uses in uses_by_set]
        known = [uses for uses in of_each_set if all(use.kind is not CodeKind.UNKNOWN for use in uses)]
        if _differ_in(known, lambda use: use.kind):
            tuned_unlike.append(label_of(algorithm))
        elif _differ_in(known, lambda use: use.libraries):
            from_other_libraries.append(label_of(algorithm))
        if len(known) < len(sets) and _differ_in(of_each_set, lambda use: use.code):
            is_any_unknown = True

    differences = []
    if tuned_unlike:
        differences.append(f"the code of {short_list(tuned_unlike)} is not optimised alike in the runs")
    if from_other_libraries:
        differences.append(f"the runs took {short_list(from_other_libraries)} from different libraries")
    if differences:
        opening = capitalised(", and ".join(differences))
        return f"{opening}, so part of the gap between runs is the implementation."
    if is_any_unknown:
        return (
            "The sources ran different software, so part of the gap between them may be the implementation."
        )
    return ""


def mentions_unlike_code(caption: str) -> bool:
    """Whether a caption already has a sentence of `unlike_code_note` or `between_sets_note`."""
    return any(f"{verb} the implementation." in caption for verb in ("is", "may be"))


def _differ_in(uses_by_set: Iterable[Sequence[CodeInUse]], trait: Callable[[CodeInUse], Hashable]) -> bool:
    """Whether a trait of the code, taken over each set's hosts, differs between the sets."""
    traits_by_set = {frozenset(map(trait, uses)) for uses in uses_by_set}
    return len(traits_by_set) > 1


def _is_built_in(run: Run) -> bool:
    """A study of the user's own may run other code than the agent's, which is all that a manifest names."""
    return run.study in discovery.built_in_names()


def _cells_of(run: Run) -> pd.DataFrame:
    return pd.DataFrame([trial.cell for trial in run.stored.trials])


def _code_behind(results: Results, rows: pd.DataFrame, columns: Sequence[str]) -> list[CodeInUse]:
    """List the code of the algorithms in `columns`: on the rows' hosts if they name any, and otherwise on all."""
    names = _algorithms_in(rows, columns)
    if not isinstance(results, Run):
        return [CodeInUse(name, f"the code of {results.name}") for name in names]
    named_hosts = set(rows.get("host", ()))
    hosts = {name: host for name, host in results.record.hosts.items() if name in named_hosts}
    return code_in_use(hosts or results.record.hosts, names)


def _algorithms_in(rows: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """Find the catalogue's names for the values of `columns`. A value such as "same" or "none" is left out."""
    names = []
    for column in columns:
        for value in rows[column].dropna().unique():
            found = [algorithms.lookup(str(value), kind) for kind in _KINDS_BY_COLUMN[column]]
            names += [algorithm.name for algorithm in found if algorithm][:1]
    return list(dict.fromkeys(names))
