"""The sidecar section's sentences. Each stays true on anyone's data."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits.text import Text
from pqlab.results.base import Results
from pqlab.studies.sidecar.analysis import main_variants
from pqlab.studies.sidecar.exhibits import words
from pqlab.study import exhibit
from pqlab.text.formatting import capitalised, counted, estimate, listed, number

_WHEN = {"pooled": "on a pooled connection", "fresh": "with a fresh handshake"}


@exhibit
def setup_text(run: Results) -> Text:
    setup, manifest = run.setup(), words.as_run(run).record
    variants = main_variants(run.table("summary")).to_dict("records")
    core = (
        f"The core is {setup['core']}, unmodified. It ran on {setup['host']}, reached over {setup['path']}."
    )
    if manifest["core"]["started_by_pqlab"]:
        core += " SD-Core is a fork of free5GC."
        if any(it["deployment"] != "native" for it in variants):
            core += (
                " Its functions registered with the NRF through their own sidecars before each sidecar trial. "
                "They were seen to send heartbeats that way before the run, and were kept quiet during it."
            )
    suites = [f"{words.IN_A_SENTENCE[it['deployment']]} uses {words.suite(it)}" for it in variants]
    design = (
        f"{capitalised('; '.join(suites))}. "
        f"The sidecars are built on {setup['TLS stack']} ({setup['implementations']}). "
        f"The plan gives each cell {counted(int(setup['repetitions']), 'repetition')} of {setup['trial']}, and "
        f"{setup['restarted for each trial']} started afresh for each."
    )
    if manifest["core"]["held_open"]:
        design += (
            " SD-Core closes a plain HTTP/2 connection after 1 ms without a request, as free5GC long did, so on "
            "each pooled connection the driver keeps one request unfinished. The real functions do no such thing: "
            "behind sidecars, their occasional requests each pay for a handshake, like our fresh ones."
        )
    if manifest["core"]["oauth"]:
        design += " Each request carries an OAuth token, obtained beforehand."
    cautions = " ".join(capitalised(warning.partition(". ")[0]) + "." for warning in run.warnings())
    return Text("sidecar-setup", {"core": core, "design": design, "warnings": cautions})


@exhibit
def findings_text(run: Results, published: Results) -> Text:
    cells = words.of_main_variants(words.as_run(run), "summary")
    added = words.of_main_variants(run, "overhead").query("deployment == 'pqc_sidecar'")
    latency = [
        f"{capitalised(_WHEN[connection])}, the median request takes "
        + listed(
            f"{number(it['median_ms'])} ms with {words.IN_A_SENTENCE[it['deployment']]}"
            for it in _records(group)
        )
        + "."
        for connection, group in cells.groupby("connection", sort=False)
    ]
    baselines = list(added.groupby("over", sort=False))
    paragraphs = {
        "abstract": "".join(
            _overhead(over, rows, "a pair of post-quantum sidecars before a real NRF")
            for over, rows in baselines[:1]
        ),
        "latency": " ".join(latency),
        "overhead": " ".join(_overhead(over, rows, "the PQC sidecar") for over, rows in baselines),
        "proxy": " ".join(map(_proxy, _records(cells.query("deployment == 'pqc_sidecar'")))),
        "ca": " ".join(map(_ca, _records(run.table("ca_levels").groupby("connection", sort=False).tail(1)))),
        "published": _published(published),
    }
    numbers = {f"{it['deployment']} {it['connection']}": number(it["median_ms"]) for it in _records(cells)}
    return Text("sidecar", paragraphs, numbers, paper_only=["abstract"])


def _records(table: pd.DataFrame) -> list[Mapping[str, Any]]:
    return list(table.to_dict("records"))


def _overhead(over: str, added: pd.DataFrame, subject: str) -> str:
    changes = listed(f"by {_change(it)} {_WHEN[it['connection']]}" for it in _records(added))
    lead = f"Against {words.IN_A_SENTENCE[over]}, {subject}"
    return f"{lead} changes a repetition's median request, on average, {changes}."


def _change(row: Mapping[str, Any]) -> str:
    is_unclear = row["added_ms_ci_low"] <= 0 <= row["added_ms_ci_high"]
    sign = "+" if row["added_ms"] > 0 else ""
    return f"{sign}{estimate(row, 'added_ms')} ms{' (not distinguishable from zero)' * is_unclear}"


def _proxy(cell: Mapping[str, Any]) -> str:
    return (
        f"{capitalised(_WHEN[cell['connection']])}, a request costs the PQC sidecar "
        f"{estimate(cell, 'client_proxy_ms')} ms of CPU time on the client's side and "
        f"{estimate(cell, 'server_proxy_ms')} ms on the server's."
    )


def _ca(level: Mapping[str, Any]) -> str:
    if level["ca"] == level["against"]:
        return ""
    return (
        f"{capitalised(_WHEN[level['connection']])}, a CA of {level['ca']} in place of {level['against']} changes "
        f"the median request over {level['kem']} and {level['signature']} by {_change(level)}."
    )


def _published(published: Results) -> str:
    theirs = words.of_main_variants(published, "summary")
    medians = (
        f"{words.printed(it['median_ms'])} ms with {words.IN_A_SENTENCE[it['deployment']]}"
        for it in _records(theirs)
    )
    return f"The published medians are {listed(medians)}."
