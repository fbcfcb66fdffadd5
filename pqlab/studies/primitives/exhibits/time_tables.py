"""How long each operation takes: Abbasi's Tables 3 to 5 and 9, and two sets of results side by side."""

import pandas as pd

from pqlab.exhibits.basis import INTERVALS_OF_MEANS
from pqlab.results.base import Results
from pqlab.results.comparison import Comparison
from pqlab.studies.primitives.analysis.trials import CELL, OPERATION
from pqlab.studies.primitives.exhibits import selection, words
from pqlab.studies.primitives.exhibits.selection import Row, RowLookup, RunOrImport
from pqlab.studies.primitives.imported import ImportedPrimitives
from pqlab.studies.primitives.published import DEVICE
from pqlab.study import Table, exhibit
from pqlab.text.formatting import MISSING, estimate, number, paragraph

# In Table 9, a KEM's operation shares its column with a signature's.
_OPERATIONS_UNDER = {
    "Key generation": ("keygen",),
    "Encapsulate or sign": ("encaps", "sign"),
    "Decapsulate or verify": ("decaps", "verify"),
}
_SETS_MAY_DIFFER = (
    "A published row stands beside today's set of the same name and level, which may differ from it."
)


@exhibit
def operations_table(results: RunOrImport, level: int) -> Table:
    """Tabulate the time of each operation at one NIST level, beside Abbasi's Table 3, 4 or 5.

    Args:
        results: A primitives run, or an import of timings.
        level: 1, 3 or 5. Level 1 includes the algorithms of level 2.
    """
    level = selection.checked_level(level)
    key = f"primitives-level-{level}"
    what = f"Time per operation at NIST level {selection.LEVELS[level]}."
    ours = selection.at_level(selection.summary_of(results), level)
    if ours.empty:
        return Table.absent(key, what, "These results time no algorithm at this level.")

    published = selection.published()
    theirs = selection.at_level(published.trials(), level)
    slowdown = selection.table_of(results, "slowdown")
    hosts = selection.hosts_in(ours)
    columns = words.columns("Algorithm", "Implementation", "Operation")
    columns += words.columns(*hosts, group="Mean (ms)")
    columns += words.columns(*hosts, group="S.d. (ms)")
    slower_hosts = []
    if not slowdown.empty:
        slower_hosts = selection.hosts_in(slowdown)
        fastest = slowdown["against"].iloc[0]
        columns += words.columns(*slower_hosts, group=f"Slowdown against {fastest}")
        ours = ours.merge(slowdown[[*CELL, "slowdown", "slowdown_ci_low", "slowdown_ci_high"]], how="left")
    columns += words.columns(*selection.hosts_in(theirs), f"S.d., {DEVICE}", group="Published (ms)")

    rows = _operation_rows(ours, theirs, slower_hosts)
    what = paragraph(what, "S.d. is the spread of single calls.", words.names_note(ours["algorithm"]))
    caption = words.caption_with_intervals(results, what, ours)
    caption = words.with_footnotes(f"{caption} {published.provenance()} {_SETS_MAY_DIFFER}", rows)
    return Table(key, caption, columns, rows, pd.concat([ours, theirs], ignore_index=True), text_columns=3)


@exhibit
def classical_table(results: RunOrImport) -> Table:
    """Tabulate the times of the classical algorithms and of those at level 3, beside Abbasi's Table 9.

    Args:
        results: A primitives run, or an import of timings.
    """
    key = "primitives-classical"
    what = "The classical algorithms beside the post-quantum ones of level 3."
    summary = selection.summary_of(results)
    is_classical = summary["family"] == "classical"
    if not is_classical.any():
        return Table.absent(key, what, "These results time no classical algorithm.")

    is_at_level_3 = (summary["nist_level"] == 3) & (summary["family"] != "hybrid")
    ours = summary[is_classical | is_at_level_3]
    published = selection.published()
    theirs = published.under_our_names("classical")
    hosts = selection.hosts_in(ours)
    columns = words.columns("Algorithm", "Implementation")
    for heading in _OPERATIONS_UNDER:
        columns += words.columns(*hosts, words.PUBLISHED_SERVER, group=f"{heading} (ms)")

    found = RowLookup(ours, CELL)
    printed = RowLookup(theirs, OPERATION)
    rows = []
    for algorithm in pd.concat([ours, theirs])["algorithm"].unique():
        row = [words.label(algorithm), words.implementations(ours, algorithm)]
        for operations in _OPERATIONS_UNDER.values():
            row += [words.in_ms(_any_of(operations, found, host, algorithm)) for host in hosts]
            row.append(words.printed_ms(_any_of(operations, printed, algorithm), "mean_us"))
        rows.append(row)

    what += (
        " A curve's encapsulation is a key generation and an agreement, and its decapsulation an agreement."
        " RSA-OAEP is RSA encryption. Its published times are the same as those of RSA signatures, although"
        " encrypting uses the public key, as verifying does."
    )
    what = paragraph(what, words.names_note(ours["algorithm"]))
    caption = f"{words.caption_with_intervals(results, what, ours)} {published.provenance()}"
    data = pd.concat([ours, theirs], ignore_index=True)
    return Table(key, words.with_footnotes(caption, rows), columns, rows, data, text_columns=2)


@exhibit
def comparison_table(comparison: Comparison) -> Table:
    """Tabulate the times that two sets of results have in common, and their ratios.

    Args:
        comparison: What `pqlab.compare` made of two runs, imports or published sets of the primitives.
    """
    key = "primitives-comparison"
    name_of_a, name_of_b = comparison.names
    what = f"Mean time per operation in {name_of_a} (a) and {name_of_b} (b)."
    if comparison.ratios.empty:
        return Table.absent(key, what, "The two time no operation in common.")

    columns = words.columns("Algorithm", "Operation", "Host of a", "Host of b")
    columns += words.columns("Implementation of a", "Implementation of b", "a (ms)", "b (ms)", "a ÷ b")
    rows = []
    for cell in comparison.ratios.to_dict("records"):
        row = [words.label(cell["algorithm"]), cell["operation"], cell["a_host"], cell["b_host"]]
        row += [cell["a_implementation"], cell["b_implementation"]]
        row += [_side_ms(cell, "a"), _side_ms(cell, "b"), estimate(cell, "ratio")]
        rows.append(row)
    what = paragraph(what, _different_code_note(comparison.ratios))
    caption = f"{what} a: {_origin(comparison.a)} b: {_origin(comparison.b)}"
    return Table(key, caption, columns, rows, comparison.ratios, text_columns=6)


def _different_code_note(ratios: pd.DataFrame) -> str:
    count = int((ratios["a_implementation"] != ratios["b_implementation"]).sum())
    if not count:
        return ""
    rows = "every row" if count == len(ratios) else f"{count} of the {len(ratios)} rows"
    return f"The two name different code in {rows}, so part of that ratio may be the implementation."


def _origin(side: Results) -> str:
    """Say where one side of a comparison came from, and what its intervals are."""
    if side.is_published or (isinstance(side, ImportedPrimitives) and side.has_stated_intervals):
        return side.provenance()
    basis = words.basis_of(side, side.table("summary"))
    return f"{side.provenance()} {basis.sentence(f'Intervals are {INTERVALS_OF_MEANS}')}"


def _operation_rows(ours: pd.DataFrame, theirs: pd.DataFrame, slower_hosts: list[str]) -> list[list[str]]:
    hosts = selection.hosts_in(ours)
    their_hosts = selection.hosts_in(theirs)
    found = RowLookup(ours, CELL)
    printed = RowLookup(theirs, CELL)
    rows = []
    for algorithm, cells in selection.with_published_only(ours, theirs).groupby("algorithm", sort=False):
        names = [words.label(algorithm), words.implementations(ours, algorithm)]
        for operation in cells["operation"].unique():
            row = [*names, operation]
            row += [words.in_ms(found.at(host, algorithm, operation)) for host in hosts]
            row += [_spread_ms(found.at(host, algorithm, operation)) for host in hosts]
            row += [estimate(found.at(host, algorithm, operation), "slowdown") for host in slower_hosts]
            row += [
                words.printed_ms(printed.at(host, algorithm, operation), "mean_us") for host in their_hosts
            ]
            row.append(words.printed_ms(printed.at(DEVICE, algorithm, operation), "sd_us"))
            rows.append(row)
            names = ["", ""]  # Only an algorithm's first row names it.
    return rows


def _any_of(operations: tuple[str, ...], rows: RowLookup, *other_keys: str) -> Row:
    """Get the row of whichever of `operations` the algorithm has."""
    for operation in operations:
        row = rows.at(*other_keys, operation)
        if row:
            return row
    return {}


def _spread_ms(row: Row) -> str:
    return number(row["sd_us"] / 1e3, digits=2) if row else MISSING


def _side_ms(cell: Row, side: str) -> str:
    """Write the time of one side of a comparison, `a` or `b`, in milliseconds."""
    if cell[f"{side}_source"] == "published":
        return words.printed_ms(cell, side)
    return words.in_ms(cell, side)
