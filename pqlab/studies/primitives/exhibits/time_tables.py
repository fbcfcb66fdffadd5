"""How long each operation takes: Abbasi's Tables 3 to 5 and 9, and two sets of results side by side."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.errors import choose
from pqlab.exhibits.table import Table
from pqlab.results.base import Results
from pqlab.results.comparison import Comparison
from pqlab.studies.primitives.analysis.trials import CELL, OPERATION
from pqlab.studies.primitives.exhibits import words
from pqlab.study import exhibit
from pqlab.text.formatting import MISSING, estimate, number

_SLOTS = {
    "Key generation": ("keygen",),
    "Encapsulate or sign": ("encaps", "sign"),
    "Decapsulate or verify": ("decaps", "verify"),
}
_TOO_DIFFERENT = (
    "A published row stands beside today's set of the same name and level, which may differ from it."
)


@exhibit
def operations_table(results: Results, level: int) -> Table:
    """Abbasi's Table 3, 4 or 5, for level 1, 3 or 5."""
    level = int(choose("level", level, map(str, words.LEVELS)))
    key, what = f"primitives-level-{level}", f"Time per operation at NIST level {words.LEVELS[level]}."
    summary, published = words.table_of(results, "summary"), words.published()
    if summary.empty or (ours := words.at_level(summary, level)).empty:
        return Table.absent(key, what, "These results time no algorithm at this level.")
    theirs, slowdown = words.at_level(published.trials(), level), words.table_of(results, "slowdown")
    hosts, their_hosts = list(ours["host"].unique()), list(theirs["host"].unique())
    slower = list(slowdown["host"].unique()) if len(slowdown) else []
    columns = [("", heading) for heading in ("Algorithm", "Implementation", "Operation")]
    columns += [(group, host) for group in ("Mean (ms)", "S.d. (ms)") for host in hosts]
    columns += [(f"Slowdown against {slowdown['against'].iloc[0]}", host) for host in slower]
    columns += [("Published (ms)", heading) for heading in (*their_hosts, "S.d., E3")]

    cells, printed, ratios = (words.records(it, *CELL) for it in (ours, theirs, slowdown))
    gone = words.without_counterpart(theirs)
    rows = []
    for algorithm, of_algorithm in pd.concat([ours, gone]).groupby("algorithm", sort=False):
        code = words.implementations(ours[ours["algorithm"] == algorithm])
        for position, operation in enumerate(of_algorithm["operation"].unique()):
            found = [cells.get((host, algorithm, operation)) for host in hosts]
            stated = [printed.get((host, algorithm, operation), {}) for host in their_hosts]
            rows.append(
                ["" if position else words.label(algorithm), "" if position else code, operation]
                + [words.in_ms(it) for it in found]
                + [number(it["sd_us"] / 1e3, 2) if it else MISSING for it in found]
                + [estimate(ratios.get((host, algorithm, operation), {}), "slowdown") for host in slower]
                + [_printed_ms(it, "mean_us") for it in stated]
                + [_printed_ms(stated[-1], "sd_us")]
            )
    caption = words.caption(results, f"{what} S.d. is the spread of single calls.", ours)
    data = (
        ours.merge(slowdown[[*CELL, *(f"slowdown{end}" for end in words.ENDS)]], how="left")
        if slower
        else ours
    )
    caption = words.with_flags(f"{caption} {published.provenance()} {_TOO_DIFFERENT}", rows)
    return Table(key, caption, columns, rows, pd.concat([data, theirs], ignore_index=True), text_columns=3)


@exhibit
def classical_table(results: Results) -> Table:
    """Abbasi's Table 9."""
    key, what = "primitives-classical", "The classical algorithms beside the post-quantum ones of level 3."
    summary, published = words.table_of(results, "summary"), words.published()
    if summary.empty or not (is_classical := summary["family"] == "classical").any():
        return Table.absent(key, what, "These results time no classical algorithm.")
    ours = summary[is_classical | ((summary["nist_level"] == 3) & (summary["family"] != "hybrid"))]
    theirs, hosts = published.under_our_names("classical"), list(ours["host"].unique())
    cells, printed = words.records(ours, *CELL), words.records(theirs, *OPERATION)
    columns = [("", "Algorithm"), ("", "Implementation")]
    columns += [(f"{slot} (ms)", host) for slot in _SLOTS for host in (*hosts, "Published, E1")]
    rows = []
    for algorithm in pd.concat([ours, words.without_counterpart(theirs)])["algorithm"].unique():
        row = [words.label(algorithm), words.implementations(ours[ours["algorithm"] == algorithm])]
        for operations in _SLOTS.values():
            row += [
                words.in_ms(_first(cells, [(host, algorithm, it) for it in operations])) for host in hosts
            ]
            row += [_printed_ms(_first(printed, [(algorithm, it) for it in operations]) or {}, "mean_us")]
        rows.append(row)
    what += (
        " A curve's encapsulation is a key generation and an agreement, and its decapsulation an agreement. TLS 1.3 "
        "has no RSA encryption, so that is not measured."
    )
    caption = words.with_flags(f"{words.caption(results, what, ours)} {published.provenance()}", rows)
    return Table(key, caption, columns, rows, pd.concat([ours, theirs], ignore_index=True), text_columns=2)


@exhibit
def comparison_table(comparison: Comparison) -> Table:
    """Two sets of the primitives' results, from `pqlab.compare`, such as a run and an import."""
    a, b, ratios = comparison.a, comparison.b, comparison.ratios
    words.require_primitives(a)
    key, what = "primitives-comparison", f"Mean time per operation in {a.name} (a) and {b.name} (b)."
    if ratios.empty:
        return Table.absent(key, what, "The two time no operation in common.")
    columns = [("", "Algorithm"), ("", "Operation")]
    columns += [(side, heading) for heading in ("Host", "Implementation") for side in "ab"]
    columns = [("", f"{heading} of {side}" if side else heading) for side, heading in columns]
    columns += [("", "a (ms)"), ("", "b (ms)"), ("", "a ÷ b")]
    rows = [
        [words.label(row["algorithm"]), row["operation"]]
        + [row[f"{side}_{name}"] for name in ("host", "implementation") for side in "ab"]
        + [
            _printed_ms(row, side) if row[f"{side}_source"] == "published" else words.in_ms(row, side)
            for side in "ab"
        ]
        + [estimate(row, "ratio", ends=True)]
        for row in ratios.to_dict("records")
    ]
    caption = (
        f"{what} Intervals are 95% t intervals over trials or runs. a: {a.provenance()} b: {b.provenance()}"
    )
    return Table(key, caption, columns, rows, ratios, text_columns=6)


def _printed_ms(row: Mapping[str, Any], name: str) -> str:
    """The paper prints two decimals."""
    return MISSING if pd.isna(row.get(name)) else f"{row[name] / 1e3:.2f}"


def _first(found: Mapping[Any, dict[str, Any]], keys: list[Any]) -> dict[str, Any] | None:
    return next((found[key] for key in keys if key in found), None)
