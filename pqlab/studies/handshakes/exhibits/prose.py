"""Every sentence that holds a result. Each is built from the data, so it stays true on anyone's."""

from typing import Any

import pandas as pd

from pqlab.analysis.power import NOT_MEASURED
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.text import Numbers, Text
from pqlab.results import host_words
from pqlab.results.base import Results
from pqlab.studies.handshakes.analysis import published_findings
from pqlab.studies.handshakes.analysis.contrasts import find_baseline
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import exhibit
from pqlab.text.formatting import coefficient, counted, estimate, listed, number, suite_name
from pqlab.tls import harness_words, run_setup
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.prose import testbed_sentences
from pqlab.tls.exhibits.quantities import quantity_unit

_SIGNIFICANT = 0.05
_FACTOR_NAMES = {"signature": "the signature", "kem": "the key exchange", "concurrency": "concurrency"}
_IDLE_PI_W = "1.9 to 2.5 W"  # The rail sums in public `vcgencmd pmic_read_adc` captures of idle boards.


@exhibit
def setup_text(run: HandshakeRun) -> Text:
    """The testbed, the design, and what limits the run."""
    n, manifest, summary, setup = Numbers(), run.record, run.table("summary"), run.setup()
    parameters, hosts = manifest["parameters"], manifest["hosts"]
    suites = counted(int(n("suites", len(summary[SUITE].drop_duplicates()))), "TLS 1.3 suite")
    planned = counted(len(parameters["kems"]) * len(parameters["signatures"]), "suite")
    attempted, completed = (n(name, f"{summary[name].sum():,}") for name in ("attempted", "completed"))
    blocks = counted(int(n("repetitions", parameters["repetitions"])), "block")
    design = (
        f"The plan was {planned} at C = {listed(parameters['concurrency'])}, in {blocks} shuffled with seed "
        f"{parameters['seed']}. After {counted(parameters['warmup_attempts'], 'uncounted attempt')} each, the "
        f"clients went on until each had made {counted(parameters['attempts'], 'attempt')} and "
        f"{parameters['min_duration_s']:g} s had passed, with a timeout of {parameters['timeout_s']:g} s. "
        f"In {counted(len(run.trials()), 'trial')}, {completed} of {attempted} attempts completed."
    )
    if aborted := len(run.table("aborted")):
        design += (
            f" A further {counted(aborted, 'start')} of a trial did not finish, and no table counts them."
        )
    limits = ["These handshakes crossed no 5G core and no radio, so nothing here is a 5G measurement."]
    if run.five_g:
        limits = [run.five_g.ran_limit()]
    if manifest["path"] == "external":
        limits = ["Nothing is known of the path to the server, so nothing here counts as a 5G measurement."]
    if run.harness["server_stack"] != "agent":
        limits.append(
            "The server kept no record of its connections, so throughput, RTT and retransmissions are missing."
        )
    if manifest.ends_share_a_machine:
        limits.append("Client and server shared one machine, and competed for its cores.")
    if not any("Raspberry Pi" in (host["cpu"] or "") for host in hosts.values()):
        limits.append("No host identified itself as a Raspberry Pi.")
    limits += [
        f"Before the run, on {host_words.host_in_words(it['host'])}, {it['detail']}."
        for it in manifest["findings"]
        if (it["host"], run.harness["server_stack"]) != (run.server, "user")
    ]
    paragraphs = {
        "abstract": f"We measured {suites} over {setup['path']}, completing {completed} of {attempted} handshakes.",
        "testbed": testbed_sentences(n, setup),
        "handshake": _handshake(parameters, run.harness),
        "harness": f"In this run, {setup['harness']}.",
        "latency": harness_words.latency_covers(run.harness),
        "design": design,
        **limits_and_advice(run, limits),
    }
    return Text("setup", paragraphs, n, paper_only=["abstract", "handshake", "latency", "limits"])


def _handshake(parameters: dict[str, Any], harness: harness_words.Harness) -> str:
    checked = (
        "the chain and the name" if harness_words.checks_the_name(harness) else "the chain but not the name"
    )
    if harness["server_stack"] == "user":
        return f"The server presents a chain of its own. The client checks {checked}, and nothing is resumed."
    plain = (
        "In the plain handshake, the server presents one certificate, issued by a CA that uses the same signature. "
        f"The client checks {checked}, and nothing is resumed."
    )
    options = run_setup.describe_options(parameters)
    return f"{plain} This run's handshakes differed from that by {listed(options)}." if options else plain


@exhibit
def latency_text(run: HandshakeRun) -> Text:
    n, summary = Numbers(), run.table("summary")
    low, high = summary["concurrency"].min(), summary["concurrency"].max()
    alone = _span(n, "lowest load", summary, low, "latency_ms", "mean latency")
    loaded = _span(n, "highest load", summary, high, "latency_ms", "mean latency") if high != low else ""
    rate = _span(n, "rate", summary, high, "handshakes_per_s", "the rate of handshakes")
    paragraphs = {
        "abstract": alone,
        "range": f"{alone} {loaded}".strip(),
        "ratios": _ratios(n, run),
        "factors": _factors(n, "run", run),
        "saturation": f"{rate} {_saturation(n, run)}",
    }
    return Text("latency", paragraphs, n, paper_only=["abstract"])


@exhibit
def energy_text(run: HandshakeRun) -> Text:
    n, summary = Numbers(), run.table("summary")
    high, source = summary["concurrency"].max(), labels.source_of(run, "energy_mj_per_conn")
    cpu = _span(n, "cpu", summary, high, "server_cpu_ms_per_conn", "the server's CPU time per handshake")
    method = labels.power_note(run, ["energy_mj_per_conn", "client_energy_mj_per_conn"])
    n("source", source)
    n("covers", summary["energy_covers"].iloc[0])
    if source == NOT_MEASURED:
        abstract = "The server's energy was not measured."
        energy = f"{abstract[:-1]}, because {summary['energy_note'].max() or 'no handshake completed'}."
        if (of_client := labels.source_of(run, "client_energy_mj_per_conn")) != NOT_MEASURED:
            words = f"the client's {of_client} energy per handshake"
            energy += " " + _span(n, f"client {of_client}", summary, high, "client_energy_mj_per_conn", words)
        paragraphs = {"abstract": abstract, "method": method, "cpu": cpu, "energy": energy, "fit": ""}
        return Text("energy", paragraphs, n, paper_only=["abstract"])
    whose = "the shared machine's" if run.record.ends_share_a_machine else "the server's"
    abstract = _span(
        n, f"{source} total", summary, high, "energy_mj_per_conn", f"{whose} {source} energy per handshake"
    )
    above = _span(
        n, f"{source} above idle", summary, high, "energy_above_idle_mj_per_conn", "the part above idle"
    )
    fit = _fit(n, "run", run)
    if source == "estimated":
        abstract += " That energy comes from a model, and decides no claim."
        if run.power_sources[run.server].model:
            fit += " The model computes energy from CPU time, so this fit is no evidence about a real supply."
    paragraphs = {
        "abstract": abstract,
        "method": method,
        "cpu": cpu,
        "energy": f"{abstract} {above}",
        "fit": fit,
    }
    return Text("energy", paragraphs, n, paper_only=["abstract"])


@exhibit
def published_text(published: Results) -> Text:
    """What Hoque's tables show by themselves."""
    n, cells = Numbers(), published.table("summary")
    anova = published.table("anova").set_index(["metric", "term"])["eta_squared"]
    serial = published_findings.serial_server_signs(cells, "P-256", "ECDSA-P-256")
    energy = published_findings.energy_by_arithmetic(cells, "ML-KEM-512", "ML-DSA-44")
    low_w, high_w = published_findings.one_client_power_w(cells)
    least_ms, most_ms = (
        n(f"per client {end}", number(serial[f"per_client_{end}_ms"])) for end in ("low", "high")
    )
    rtt_share = n("rtt signature share", f"{anova['rtt_ms', 'signature']:.1%}")
    paragraphs = {
        "factors": f"{_factors(n, 'published', published)} The signature also accounts for {rtt_share} of the "
        "variance of the RTT, which the text describes as independent of the scheme.",
        "fit": _fit(n, "published", published),
        "queue": f"For P-256 + ECDSA-P-256, latency ÷ C stays between {least_ms} and {most_ms} ms from "
        f"{serial['from_clients']} to {serial['to_clients']} clients while the server's CPU use is at most "
        f"{serial['highest_cpu_percent']:g}%, and a lone client takes {serial['alone_ms']:g} ms. A server that "
        "takes one connection at a time would give this shape. That is a hypothesis, which the tables cannot "
        "settle.",
        "arithmetic": f"For ML-KEM-512 + ML-DSA-44 with {energy['clients']} clients, power × latency ÷ C "
        f"comes to {n('implied energy', number(energy['implied_mj'], 2))} mJ, where the table prints "
        f"{energy['printed_mj']:g} mJ. With one client the server draws {low_w:.1f} to {high_w:.1f} W, less "
        f"than the {_IDLE_PI_W} to which the rails of an idle Pi 5 add up in public captures. The paper does "
        "not say which rails it summed, so absolute watts may not compare.",
    }
    return Text("published", paragraphs, n)


def _span(n: Numbers, name: str, summary: pd.DataFrame, level: int, metric: str, words: str) -> str:
    cells = (
        summary[summary["concurrency"] == level].dropna(subset=metric).sort_values(metric).to_dict("records")
    )
    opening = f"With {counted(level, 'client')}, {words}"
    if not cells:
        return f"{opening} was {NOT_MEASURED}."
    unit = quantity_unit(metric).removesuffix("/conn").replace("1/s", "a second")

    def end(which: str, cell: dict[str, Any]) -> str:
        suite = n(f"{name} {which} suite", suite_name(cell["kem"], cell["signature"]))
        return f"{n(f'{name} {which}', estimate(cell, metric))} {unit} ({suite})"

    at_level = summary[summary["concurrency"] == level]
    attempted, failed = at_level["attempted"].sum(), (at_level["attempted"] - at_level["completed"]).sum()
    caveats = [f"leaving out the {failed:,} of {attempted:,} attempts that failed"] if failed else []
    caveats += [f"with no value for {counted(gone, 'suite')}"] if (gone := len(at_level) - len(cells)) else []
    if len(cells) == 1:
        return ", ".join([f"{opening} was {end('least', cells[0])}", *caveats]) + "."
    return (
        ", ".join([f"{opening} ranged from {end('least', cells[0])} to {end('most', cells[-1])}", *caveats])
        + "."
    )


def _ratios(n: Numbers, run: Results) -> str:
    if (baseline := find_baseline(run.trials())) is None:
        return "No classical suite was measured, so there are no ratios to one."
    all_ratios = run.table("ratios").query("metric == 'latency_ms'")
    ratios = all_ratios.dropna(subset="p_holm")
    if ratios.empty:
        return "There are too few suites or blocks to test any suite against the classical baseline."
    clear = ratios[ratios["p_holm"] < _SIGNIFICANT]
    slower, faster = int((clear["ratio"] > 1).sum()), int((clear["ratio"] < 1).sum())
    worst = all_ratios.loc[all_ratios["ratio"].idxmax()]
    return (
        f"Of {counted(len(ratios), 'comparison')} with {suite_name(*baseline)}, {n('slower', slower)} showed a higher "
        f"latency and {n('faster', faster)} a lower one at the {_SIGNIFICANT:.0%} level after Holm's correction; a "
        "comparison that showed neither is no evidence of equality. The largest ratio was "
        f"{n('largest ratio', estimate(worst, 'ratio', ends=True))}, for "
        f"{suite_name(worst['kem'], worst['signature'])} with {counted(worst['concurrency'], 'client')}."
    )


def _factors(n: Numbers, name: str, results: Results) -> str:
    anova = results.table("anova")
    terms = anova[(anova["metric"] == "latency_ms") & anova["term"].isin(_FACTOR_NAMES)]
    if terms.empty:
        return "There are too few cells or trials for an analysis of variance."
    shares = [
        f"{_FACTOR_NAMES[row.term]} for {n(f'{name} {row.term} share', f'{row.eta_squared:.1%}')}"
        for row in terms.sort_values("eta_squared", ascending=False).itertuples()
    ]
    return f"Of the variance of log latency, {listed([shares[0].replace(' for ', ' accounts for '), *shares[1:]])}."


def _saturation(n: Numbers, run: Results) -> str:
    suites = run.table("saturation")
    if suites.empty or run.trials()["concurrency"].nunique() == 1:
        return "This grid cannot show where throughput saturates."
    saturated = suites[suites["saturated"]]
    levelled = (
        f"{n('saturated', len(saturated))} of {counted(len(run.trials()[SUITE].drop_duplicates()), 'suite')}"
    )
    text = f"Throughput levelled off within the grid for {levelled}"
    if len(saturated):
        text += f", setting in at C = {' or '.join(map(str, sorted(set(saturated['onset_concurrency']))))}"
    if collapsed := int(suites["collapsed"].sum()):
        text += f"; for {collapsed} it fell to under half its peak"
    least, most = (number(it, 2) for it in suites["littles_law_ratio"].agg(["min", "max"]))
    share = least if least == most else f"{least} to {most}"
    return (
        f"{text}. At the highest throughputs, rate × loop time came to {n('littles law', share)} of C; by "
        "Little's law, that is the share of the time that a client spent in completed handshakes."
    )


def _fit(n: Numbers, name: str, results: Results) -> str:
    fits = results.table("correlation").dropna(subset="pearson_r")
    if fits.empty:
        return "There are too few cells to fit energy to latency."
    pooled, within = fits.iloc[0], fits["pearson_r"].iloc[1:]
    source = labels.source_of(results, "energy_mj_per_conn")
    text = (
        f"Over all {pooled['cells']} cells, latency and {source} energy correlate with "
        f"r = {n(f'{name} pooled r', coefficient(pooled['pearson_r']))}"
    )
    if len(within) > 1:
        text += (
            f"; within a concurrency, r runs from {coefficient(within.min())} to {coefficient(within.max())}"
        )
    return f"{text}."
