"""What the sidecar study found, and the one table with which the paper shows it."""

import math

import pandas as pd

from pqlab.analysis.estimates import mean_of
from pqlab.exhibits.findings import Finding, Side, findings_as_text, side_of
from pqlab.exhibits.text import Numbers
from pqlab.studies.sidecar.analysis.cells import CELL, CONNECTIONS, papers_wrappers
from pqlab.studies.sidecar.analysis.contrasts import added_to_median, without_failing_cells
from pqlab.studies.sidecar.exhibits import words
from pqlab.studies.sidecar.exhibits.words import Row
from pqlab.studies.sidecar.published import OVERHEAD_HIGH_MS, OVERHEAD_LOW_MS
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import Table, Text, exhibit
from pqlab.text.formatting import estimate, listed, paragraph, rounded_outwards

NEGLIGIBLE_MS = 0.1
"""A change in a request's latency that is surely below this counts as no cost."""

_ON = {"pooled": "on a connection that is already open", "fresh": "with a new handshake"}
_CODE = {"best": "the best code for the CPU", "portable": "portable code"}
_WHAT_A_SIDECAR_IS = (
    "A sidecar is a proxy that gives a function of a 5G core post-quantum TLS without changing its code."
)
_THEIR_DESIGN = "Faval et al.'s sidecars call separate web services for each post-quantum operation."


@exhibit
def key_findings_text(run: SidecarRun) -> Text:
    """State when post-quantum sidecars cost time, and whether Faval et al.'s design costs what they report.

    Args:
        run: A measured run of the sidecar study.
    """
    numbers = Numbers()
    like_theirs = run.most_like_favals()
    findings = {"handshakes": _handshakes(numbers, run), "wrappers": _wrappers(numbers, like_theirs)}
    return findings_as_text("sidecar", findings, numbers, {"caveats": _caveats(run, like_theirs)})


@exhibit
def overview_table(run: SidecarRun) -> Table:
    """Tabulate each deployment's latency in ms on pooled and fresh connections, in a table one column wide.

    Args:
        run: A measured run of the sidecar study. If it measured portable code too, the table has both.
    """
    portable = run.most_like_favals()
    parts = [run] if portable is run else [run, portable]
    cells = pd.concat([_overview_cells(part, is_second=part is not run) for part in parts], ignore_index=True)
    connections = [connection for connection in CONNECTIONS if connection in set(cells["connection"])]

    rows = []
    for name, of_row in cells.groupby("name", sort=False):
        cell_of = {cell["connection"]: cell for cell in of_row.to_dict("records")}
        rows.append([str(name), *(_latency(cell_of.get(connection, {})) for connection in connections)])
    columns = [("", "Deployment"), *(("", f"{connection.capitalize()} (ms)") for connection in connections)]

    what = "Latency of a request to the NRF, as the mean of the trials' medians."
    if len(parts) > 1:
        what += " The rows marked “portable” ran code that uses no extension of the CPU."
    if (cells["completed"] < cells["attempted"]).any():
        what += " ‡: some requests failed, and only the others have a latency."
    caption = words.caption(run, what, words.of_main_variants(run, "summary"), intervals="Intervals")
    if len(parts) > 1:
        caption = caption.replace(f" {run.implementation_sentence()}", "")
    return Table("sidecar-overview", caption, columns, rows, cells, one_column=True)


def _overview_cells(run: SidecarRun, *, is_second: bool) -> pd.DataFrame:
    cells = words.of_main_variants(run, "summary")
    names = cells["deployment"].map(words.DEPLOYMENTS)
    if not is_second:
        return cells.assign(name=names)
    # The core's own TLS is never portable.
    return cells.assign(name=names + ", portable").query("deployment != 'native'")


def _latency(cell: Row) -> str:
    mark = "‡" if cell and cell["completed"] < cell["attempted"] else ""
    return estimate(cell, "mean_of_medians_ms") + mark


def _handshakes(numbers: Numbers, run: SidecarRun) -> Finding | None:
    """Set the PQC sidecar against the TLS sidecar, which is the same program with classical algorithms."""
    added = _added_by_connection(run, "tls_sidecar")
    if not added:
        return None
    headline, conclusion = _judge_handshakes(added.get("pooled", {}), added.get("fresh", {}))
    clauses = []
    for connection, row in added.items():
        added_ms = numbers.note(f"{connection} added", _difference(row))
        clauses.append(f"by {added_ms} ms {_ON[connection]}")
    changes = listed(clauses)
    code = " in portable code" if run.implementations == ["portable"] else ""
    summary = (
        f"In proxies on one machine, beside the functions of a 5G core, post-quantum algorithms{code} change a "
        f"request's latency {changes}."
    )
    suite = next(iter(added.values()))
    evidence = paragraph(
        _WHAT_A_SIDECAR_IS,
        f"With {suite['kem']} and {suite['signature']}{code} in place of X25519 and ECDSA, a pair of sidecars "
        f"changes the median request {changes}.",
        conclusion,
        _over_native(run),
        _with_portable_code(run),
    )
    meaning = f"{_WHAT_A_SIDECAR_IS} {conclusion}"
    return Finding(headline, summary, meaning, words.basis_of(run).added_to(evidence))


def _difference(row: Row) -> str:
    """Write `added_ms`. Three significant digits of a difference near zero would only be noise."""
    return estimate(row, "added_ms", decimals=2)


def _judge_handshakes(pooled: Row, fresh: Row) -> tuple[str, str]:
    """Choose the headline and the conclusion. A kind of connection that was not measured has an empty row."""
    on_pooled = side_of(pooled, "added_ms", NEGLIGIBLE_MS)
    on_fresh = side_of(fresh, "added_ms", 0)
    limit = f"{NEGLIGIBLE_MS:g} ms"
    if on_pooled is Side.ABOVE:
        return (
            "Post-quantum sidecars slow even requests on open connections",
            f"They add over {limit} where no handshake is due, so keeping connections open does not avoid the cost.",
        )
    if on_fresh is Side.BELOW:
        return (
            "Post-quantum sidecars connect faster than classical ones",
            "A request that needs a handshake is faster with the post-quantum algorithms than with classical ones.",
        )
    is_fresh_dearer = side_of(fresh, "added_ms", pooled.get("added_ms_ci_high", math.nan)) is Side.ABOVE
    if on_pooled is Side.BELOW and on_fresh is Side.ABOVE and is_fresh_dearer:
        return (
            "In sidecars, post-quantum algorithms cost per handshake, not per request",
            f"The new algorithms slow the handshake and add under {limit} to a later request, so their cost "
            "depends on how often the functions reconnect.",
        )
    if on_fresh is Side.ABOVE:
        return (
            "Post-quantum sidecars slow a request that needs a handshake",
            "The new algorithms slow the handshake, but these data do not settle whether later requests pay too.",
        )
    if on_pooled is Side.BELOW:
        return (
            f"Post-quantum algorithms add under {limit} on a sidecar's open connections",
            f"The new algorithms add under {limit} to a request on an open connection. These data do not settle "
            "what they add to a handshake.",
        )
    return (
        "The cost of post-quantum algorithms in sidecars is undecided",
        paragraph(
            "These data are too few or too noisy to show whether the new algorithms slow a request.",
            _upper_bound([pooled, fresh]) if pooled and fresh else "",
        ),
    )


def _upper_bound(added: list[Row]) -> str:
    highest_ms = pd.Series([row["added_ms_ci_high"] for row in added]).max(skipna=False)
    if pd.isna(highest_ms):
        return ""
    _, most_ms = rounded_outwards(highest_ms, highest_ms)
    return f"They do limit any increase to {most_ms} ms."


def _added_by_connection(run: SidecarRun, baseline: str) -> dict[str, Row]:
    """Find what the main PQC sidecar adds over a baseline, where no request of either failed."""
    whole = without_failing_cells(run.trials())[CELL].drop_duplicates()
    connections = whole.loc[whole["deployment"] == baseline, "connection"]
    added = words.of_main_variants(run, "overhead").merge(whole, on=CELL)
    added = added[(added["deployment"] == "pqc_sidecar") & (added["over"] == baseline)]
    return {row["connection"]: row for row in added[added["connection"].isin(connections)].to_dict("records")}


def _with_portable_code(run: SidecarRun) -> str:
    """Give the same change on portable code, if the run measured that too."""
    portable = run.most_like_favals()
    added = {} if portable is run else _added_by_connection(portable, "tls_sidecar")
    if not added:
        return ""
    changes = listed(f"{_difference(row)} ms {_ON[connection]}" for connection, row in added.items())
    return f"On code that is not tuned to the CPU, the new algorithms change a request by {changes}."


def _over_native(run: SidecarRun) -> str:
    """Give the whole sidecar's cost too, so that a reader does not take the algorithms' cost for it."""
    added = _added_by_connection(run, "native")
    if not added:
        return ""
    changes = listed(f"{_difference(row)} ms {_ON[connection]}" for connection, row in added.items())
    code = " and kept its usual code" if run.implementations == ["portable"] else ""
    return f"Against the core's own HTTPS, which needed no proxy{code}, the difference is {changes}."


def _wrappers(numbers: Numbers, run: SidecarRun) -> Finding | None:
    """Compare the cells on which the claim `sidecar-overhead` is judged."""
    trials = without_failing_cells(run.trials())
    wrapped = papers_wrappers(trials)
    added = added_to_median(wrapped, trials.query("deployment == 'tls_sidecar' and connection == 'pooled'"))
    if pd.isna(added["added_ms"]):
        return None
    headline, conclusion = _judge_wrappers(added)
    added_ms = numbers.note("wrappers added", estimate(added, "added_ms"))
    code = _CODE[run.implementations[0]]
    summary = (
        f"Our rebuild of Faval et al.'s post-quantum proxies for a 5G core, on {code}, changes a request's latency "
        f"by {added_ms} ms, where they report 48–49 ms."
    )
    parts: dict[str, float] = {}
    for metric in ("cryptography_ms", "wrapper_calls_ms"):
        parts |= mean_of(wrapped, metric).columns(metric)
    split = ""
    if pd.notna(parts["cryptography_ms"]):
        split = (
            f"Such a request spends {estimate(parts, 'cryptography_ms')} ms in the algorithms, and "
            f"{estimate(parts, 'wrapper_calls_ms')} ms more in calling the wrappers."
        )
    evidence = paragraph(
        "Faval et al. report 48–49 ms more a request, without hardware acceleration. To give that figure its best "
        f"chance, we set the wrappers with a handshake for every request against the pooled TLS sidecar, on {code}.",
        f"The difference is {added_ms} ms.",
        split,
        conclusion,
    )
    return Finding(headline, summary, f"{_THEIR_DESIGN} {conclusion}", words.basis_of(run).added_to(evidence))


def _judge_wrappers(added: Row) -> tuple[str, str]:
    """Choose the headline and the conclusion."""
    against_low = side_of(added, "added_ms", OVERHEAD_LOW_MS)
    against_high = side_of(added, "added_ms", OVERHEAD_HIGH_MS)
    if against_low is Side.BELOW:
        return (
            "Our rebuild of Faval et al.'s sidecars adds less than their 48 ms",
            "On our host, that design and its algorithms do not account for their figure. We did not run their code, "
            "so we cannot say what does.",
        )
    if against_high is Side.ABOVE:
        return (
            "Our rebuild of Faval et al.'s sidecars adds more than their 49 ms",
            "On our host, our rebuild of that design costs more than they report. We did not run their code.",
        )
    if against_low is Side.ABOVE and against_high is Side.BELOW:
        return (
            "Our rebuild of Faval et al.'s sidecars adds their 48–49 ms",
            "On our host, our rebuild of that design costs what they report. We did not run their code.",
        )
    return (
        "Whether Faval et al.'s sidecars add 48–49 ms is undecided",
        "Our data are too few or too noisy to tell whether that design costs what they report.",
    )


def _caveats(run: SidecarRun, like_theirs: SidecarRun) -> str:
    sentences = []
    if run.core.held_open:
        sentences.append(
            f"Our core, {run.core.software}, closes a plain HTTP/2 connection after 1 ms without a request, so our "
            "driver holds the pooled ones open. Behind sidecars, the real functions' occasional requests each pay "
            "for a handshake."
        )
    parts = [run.trials(), like_theirs.trials()]
    if any((trials["completed"] < trials["attempted"]).any() for trials in parts):
        sentences.append(
            "Some requests failed, and this section takes no difference from a case in which any did."
        )
    return paragraph(*sentences)
