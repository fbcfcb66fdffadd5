"""The sidecar section's sentences. Each stays true on anyone's data."""

import pandas as pd

from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.limits import limits_and_advice, without_remedy
from pqlab.results.mixed_run import whole_of
from pqlab.studies.sidecar.analysis.cells import main_variants
from pqlab.studies.sidecar.deployment_names import POST_QUANTUM_DEPLOYMENTS
from pqlab.studies.sidecar.exhibits import words
from pqlab.studies.sidecar.exhibits.words import Row
from pqlab.studies.sidecar.published import PublishedSidecar
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import capitalised, estimate, listed, number

_LIMITS = ("The driver sends one request at a time, so these results say nothing of a core under load.",)


@exhibit
def setup_text(run: SidecarRun) -> Text:
    """Describe the core, the design of the run, and what limits its results.

    Args:
        run: A measured run of the sidecar study.
    """
    variants = main_variants(run.table("summary"))
    paragraphs = {
        "core": _core_paragraph(run, variants),
        "design": _design_paragraph(run, variants),
        # The section shows both implementations, so it needs the warnings of both.
        **limits_and_advice(whole_of(run), _LIMITS),
        # An older project's copy of the section reads this in place of `limits`.
        "warnings": " ".join(without_remedy(warning) for warning in run.warnings()),
    }
    return Text("sidecar-setup", paragraphs, paper_only=["limits", "warnings"])


@exhibit
def findings_text(run: SidecarRun, published: PublishedSidecar) -> Text:
    """State the latencies, what the PQC sidecars add and where, the effect of the CA, and the published medians.

    Args:
        run: A measured run of the sidecar study.
        published: A paper's figures, such as `pqlab.load("faval2026")`.
    """
    cells = words.of_main_variants(run, "summary")
    added = words.of_main_variants(run, "overhead").query("deployment == 'pqc_sidecar'")
    by_baseline = [rows for _, rows in added.groupby("over", sort=False)]
    abstract = ""
    if by_baseline:
        abstract = _overhead_sentence(by_baseline[0], "a pair of post-quantum sidecars before a real NRF")
    paragraphs = {
        "abstract": abstract,
        "latency": _latency_paragraph(cells),
        "overhead": " ".join(_overhead_sentence(rows, "the PQC sidecar") for rows in by_baseline),
        "proxy": _proxy_paragraph(cells),
        "wrappers": _wrappers_paragraph(run, cells),
        "breakdown": _breakdown_paragraph(words.of_main_variants(run, "breakdown")),
        "ca": _ca_paragraph(run.table("ca_levels")),
        "published": _published_paragraph(published),
    }
    numbers = {}
    for cell in cells.to_dict("records"):
        numbers[f"{cell['deployment']} {cell['connection']}"] = number(cell["median_ms"])
    paragraphs = words.basis_of(run).added_to_each(paragraphs)
    return Text("sidecar", paragraphs, numbers, paper_only=["abstract"])


def _core_paragraph(run: SidecarRun, variants: pd.DataFrame) -> str:
    setup = run.setup()
    text = (
        f"The core is {setup['core']}, unmodified. It ran on {setup['host']}, reached over {setup['path']}."
    )
    if run.core.started_by_pqlab:
        text += " SD-Core is a fork of free5GC."
        if (variants["deployment"] != "native").any():
            text += (
                " Its functions registered with the NRF through their own sidecars before each sidecar trial. "
                "They were seen to send heartbeats that way before the run, and were kept quiet during it."
            )
    return text


def _design_paragraph(run: SidecarRun, variants: pd.DataFrame) -> str:
    setup = run.setup()
    suites = "; ".join(_suite_clause(variant) for variant in variants.to_dict("records"))
    text = (
        f"{capitalised(suites)}. "
        f"The sidecars are built on {setup['TLS stack']} ({setup['implementations']}). "
        f"The plan had {describe_blocks(run)}. Each cell had {words.basis_of(run).trials} of {setup['trial']}, and "
        f"{setup['restarted for each trial']} started afresh for each."
    )
    if "native HTTPS" in setup:
        text += f" Native HTTPS was {setup['native HTTPS']}."
    if run.core.held_open:
        text += (
            " SD-Core and free5GC close a plain HTTP/2 connection after 1 ms without a request, so on "
            "each pooled connection the driver keeps one request unfinished. The real functions do no such thing: "
            "behind sidecars, their occasional requests each pay for a handshake, like our fresh ones."
        )
    if run.core.oauth:
        text += " Each request carries an OAuth token, obtained beforehand."
    return text


def _suite_clause(variant: Row) -> str:
    signature = variant["signature"].replace("core's own", "core's own certificates")
    clause = f"{words.IN_A_SENTENCE[variant['deployment']]} uses {variant['kem']} and {signature}"
    if variant["ca"] != variant["signature"]:
        clause += f" under a CA of {variant['ca']}"
    return clause


def _latency_paragraph(cells: pd.DataFrame) -> str:
    sentences = []
    for connection, group in cells.groupby("connection", sort=False):
        medians = listed(
            f"{number(cell['median_ms'])} ms with {words.IN_A_SENTENCE[cell['deployment']]}"
            for cell in group.to_dict("records")
        )
        sentences.append(f"{capitalised(words.WHEN[connection])}, the median request takes {medians}.")
    return " ".join(sentences)


def _overhead_sentence(added: pd.DataFrame, subject: str) -> str:
    """Word the rows of the table `overhead` that share one baseline."""
    baseline = words.IN_A_SENTENCE[added["over"].iloc[0]]
    changes = listed(f"by {_change(row)} {words.WHEN[row['connection']]}" for row in added.to_dict("records"))
    return f"Against {baseline}, {subject} changes a repetition's median request, on average, {changes}."


def _change(row: Row) -> str:
    sign = "+" if row["added_ms"] > 0 else ""
    change = f"{sign}{estimate(row, 'added_ms')} ms"
    if row["added_ms_ci_low"] <= 0 <= row["added_ms_ci_high"]:
        change += " (not distinguishable from zero)"
    return change


def _proxy_paragraph(cells: pd.DataFrame) -> str:
    sentences = []
    for cell in cells.query("deployment == 'pqc_sidecar'").to_dict("records"):
        when = capitalised(words.WHEN[cell["connection"]])
        client_ms = estimate(cell, "client_proxy_ms")
        server_ms = estimate(cell, "server_proxy_ms")
        sentences.append(
            f"{when}, a request costs the PQC sidecar {client_ms} ms of CPU time on the client's side and "
            f"{server_ms} ms on the server's."
        )
    return " ".join(sentences)


def _wrappers_paragraph(run: SidecarRun, cells: pd.DataFrame) -> str:
    wrapped = cells.query("deployment == 'pqc_wrappers'")
    if wrapped.empty:
        return "This run has no deployment with wrappers."
    sentences = []
    for cell in wrapped.to_dict("records"):
        when = capitalised(words.WHEN[cell["connection"]])
        sentences.append(
            f"{when}, a request makes {number(cell['wrapper_calls_per_request'])} calls to the wrappers. By the "
            f"clock it spends {estimate(cell, 'client_clock_ms')} ms in the client's sidecar and "
            f"{estimate(cell, 'server_clock_ms')} ms in the server's."
        )
    added = words.of_main_variants(run, "overhead").query("over == 'pqc_sidecar'")
    if not added.empty:
        sentences.append(_overhead_sentence(added, "calling wrappers"))
    return " ".join(sentences)


def _breakdown_paragraph(added: pd.DataFrame) -> str:
    """Split what each post-quantum deployment adds to a fresh request, over the TLS sidecar if there is one."""
    fresh = added[(added["connection"] == "fresh") & added["deployment"].isin(POST_QUANTUM_DEPLOYMENTS)]
    sentences = []
    for row in fresh.groupby("deployment", sort=False).tail(1).to_dict("records"):
        parts = [f"{estimate(row, 'added_cryptography_ms')} ms in cryptography"]
        if row["deployment"] == "pqc_wrappers":
            parts.append(f"{estimate(row, 'added_wrapper_calls_ms')} ms in calling the wrappers")
        parts.append(f"{estimate(row, 'added_proxying_ms')} ms in proxying")
        parts.append(f"{estimate(row, 'added_elsewhere_ms')} ms outside the sidecars")
        sentences.append(
            f"Against {words.IN_A_SENTENCE[row['over']]}, {words.IN_A_SENTENCE[row['deployment']]} changes the "
            f"mean request with a fresh handshake by {estimate(row, 'added_mean_ms')} ms: {listed(parts)}."
        )
    return " ".join(sentences)


def _ca_paragraph(levels: pd.DataFrame) -> str:
    """For each kind of connection, compare the last CA with the first."""
    last_levels = levels.groupby("connection", sort=False).tail(1)
    sentences = []
    for level in last_levels.to_dict("records"):
        if level["ca"] == level["against"]:  # Only one CA was measured.
            continue
        when = capitalised(words.WHEN[level["connection"]])
        sentences.append(
            f"{when}, a CA of {level['ca']} in place of {level['against']} changes "
            f"the median request through the PQC sidecar ({level['kem']}, {level['signature']}) by {_change(level)}."
        )
    return " ".join(sentences)


def _published_paragraph(published: PublishedSidecar) -> str:
    medians = listed(
        f"{words.printed(cell['median_ms'])} ms with {words.IN_A_SENTENCE[cell['deployment']]}"
        for cell in words.of_main_variants(published, "summary").to_dict("records")
    )
    return f"The published medians are {medians}."
