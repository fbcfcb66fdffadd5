"""Why the numbers can be trusted: other implementations, the standards' sizes, and what the paper's names mean."""

import pandas as pd

from pqlab.exhibits.table import Table
from pqlab.liboqs import liboqs_details
from pqlab.results.base import Results
from pqlab.studies.primitives.analysis.standard_sizes import SIZES
from pqlab.studies.primitives.analysis.trials import CELL
from pqlab.studies.primitives.exhibits import words
from pqlab.study import exhibit
from pqlab.text.formatting import MISSING, as_printed, estimate


@exhibit
def cross_check_table(results: Results) -> Table:
    key, what = (
        "primitives-cross-checks",
        "The agent against other implementations, which ran on the controller.",
    )
    checks = words.table_of(results, "cross_checks")
    if checks.empty:
        return words.absent(key, what, "cross_check")
    rows = [
        [
            host,
            f"{peer} {version}",
            ", ".join(map(words.label, group["algorithm"])),
            "agree" if agrees else "DISAGREE",
        ]
        for (host, peer, version, agrees), group in checks.groupby(
            ["host", "peer", "peer_version", "agrees"], sort=False
        )
    ]
    what += (
        " Each side decapsulates what the other encapsulated, or verifies what it signed and refuses it on an altered "
        "message. liboqs-python calls the agent's own liboqs; OpenSSL is independent of it."
    )
    columns = [("", heading) for heading in ("Agent on", "Against", "Algorithms", "Outcome")]
    return Table(key, words.caption(results, what), columns, rows, checks, text_columns=len(columns))


@exhibit
def liboqs_python_table(results: Results) -> Table:
    key, what = (
        "primitives-liboqs-python",
        "The same liboqs, timed by the agent and then through liboqs-python.",
    )
    both = words.table_of(results, "liboqs_python")
    if both.empty:
        why = "Not measured. It needs `timing` and `cross_check`, and a host on the controller's own machine."
        return Table.absent(key, what, why)
    columns = [("", heading) for heading in ("Host", "Algorithm", "Operation", "Implementation")]
    columns += [("Mean (µs)", "Agent"), ("Mean (µs)", "liboqs-python"), ("", "liboqs-python ÷ agent")]
    rows = [
        [words.label(row[name]) if name == "algorithm" else row[name] for name in (*CELL, "implementation")]
        + [estimate(row, name) for name in ("agent_us", "python_us", "ratio")]
        for row in both.to_dict("records")
    ]
    return Table(key, words.caption(results, what, both), columns, rows, both, text_columns=4)


@exhibit
def standards_table(results: Results) -> Table:
    key, what = "primitives-standards", "Sizes in bytes, beside those that the standards lay down."
    checked = words.table_of(results, "standards")
    if checked.empty:
        return Table.absent(key, what, "These results have the sizes of no standardised algorithm.")
    columns = [("", "Algorithm"), ("", "Standard")]
    columns += [
        (size, side)
        for size in ("Public key", "Secret key", "Ciphertext or signature")
        for side in ("Found", "Standard")
    ]
    rows = [
        [row["algorithm"], row["standard"]]
        + [as_printed(row[prefix + size]) for size in SIZES for prefix in ("", "standard_")]
        + ["agree" if row["agrees"] else "DISAGREE"]
        for row in checked.to_dict("records")
    ]
    return Table(
        key, words.caption(results, what), [*columns, ("", "Outcome")], rows, checked, text_columns=2
    )


@exhibit
def parameter_sets_table() -> Table:
    """Which of Abbasi's parameter sets still exist."""
    published = words.published()
    sets = published.table("parameter_sets")
    verdicts = {True: "yes", False: "no"}
    rows = [
        [row["algorithm"], str(row["nist_level"]), verdicts.get(row["exists"], "unknown")]
        + [MISSING if pd.isna(row["compared_with"]) else words.label(row["compared_with"]), row["remark"]]
        for row in sets.to_dict("records")
    ]
    columns = [("", it) for it in ("Published as", "Level", "Exists today", "Set beside", "Why")]
    caption = (
        "The published parameter sets. The paper names only a scheme and a level, so each is identified by the sizes "
        f"that it prints. {published.provenance()}"
    )
    return Table("primitives-parameter-sets", caption, columns, rows, sets, text_columns=len(columns))


@exhibit
def details_table() -> Table:
    """What liboqs says of each algorithm that it has, by way of liboqs-python."""
    details = pd.DataFrame(liboqs_details())
    headings = {
        "algorithm": "Algorithm",
        "version": "Version",
        "security": "Claimed",
        "nist_level": "NIST level",
    }
    headings |= dict(zip(SIZES, ("Public key", "Secret key", "Ciphertext or longest signature"), strict=True))
    rows = [
        [f"{it:,}" if isinstance(it, int) else it for it in row] for row in details[list(headings)].to_numpy()
    ]
    caption = "What liboqs states about its algorithms. Sizes are in bytes."
    return Table(
        "primitives-details", caption, [("", it) for it in headings.values()], rows, details, text_columns=3
    )
