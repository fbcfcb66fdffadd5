"""Latency against offered load, the highest rates, and connections a second between pairs of hosts."""

import math

import numpy as np
import pandas as pd

from pqlab.errors import PqlabError
from pqlab.exhibits import footnotes, style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.results import host_words
from pqlab.results.base import Results
from pqlab.studies.load.run import LoadRun
from pqlab.study import exhibit
from pqlab.text.formatting import counted, estimate, listed, short_name, suite_name
from pqlab.tls import harness_words
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits import labels
from pqlab.tls.exhibits.prose import testbed_sentences

_INTERVALS = "Intervals are 95% t intervals over the searches."
_PANELS_A_ROW = 4


@exhibit
def latency_figure(run: Results) -> Figure:
    run = _checked(run)
    steps = run.table("steps").dropna(subset="offered_per_s").sort_values("offered_per_s")
    lost = int(np.isinf(steps["latency_p99_ms"]).sum())
    steps, limit_ms = steps.replace(math.inf, math.nan), run.record["parameters"]["p99_limit_ms"]
    signatures = style.in_order(steps["signature"], "signature")
    rows, columns = math.ceil(len(signatures) / _PANELS_A_ROW), min(len(signatures), _PANELS_A_ROW)
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 0.4 + 1.9 * rows, rows, columns, sharey=True)
        for axes, signature in zip(panels, signatures, strict=False):
            for (kem, _), search in steps[steps["signature"] == signature].groupby(["kem", "trial"]):
                colour, rates = style.colour(str(kem)), search["offered_per_s"]
                marker = style.marker(signature)
                axes.plot(
                    rates, search["latency_p99_ms"], color=colour, marker=marker, mfc="none", lw=0.7, ms=3
                )
                axes.plot(rates, search["latency_median_ms"], color=colour, ls=":", lw=0.9)
            axes.axhline(limit_ms, color="0.4", ls="--", lw=0.8)
            axes.set(title=short_name(signature, "signature"), xlabel="Offered load (handshakes/s)")
            axes.set_xlim(left=0)
        for unused in panels[len(signatures) :]:
            unused.set_visible(False)
        shown = pd.concat([steps["latency_p99_ms"], steps["latency_median_ms"], pd.Series([limit_ms])])
        style.fit_scale(panels[0], "y", shown)
        panels[0].set_ylabel("Latency from the\nintended start (ms)")
        style.add_legend(figure, steps["kem"])
    caption = (
        f"Latency against offered load, under {_arrivals(run)}. Each search has a solid line for its 99th percentile "
        f"and a dotted one for its median; the dashed line is the limit of {limit_ms:g} ms. {run.provenance()}"
    )
    if lost:
        caption += f" In {counted(lost, 'step')}, over 1% of the attempts failed, which leaves no percentile to draw."
    if drops := labels.drops_note(steps, "step"):
        caption += f" {drops}"
    return Figure("load-latency", caption, figure)


@exhibit
def rates_table(run: Results) -> Table:
    run = _checked(run)
    summary, parameters = run.table("summary"), run.record["parameters"]
    columns = [("", "Suite"), ("", "Looping clients (1/s)")]
    columns += [
        (f"Highest rate with p99 ≤ {parameters['p99_limit_ms']:g} ms", it) for it in ("1/s", "% of looping")
    ]
    rows = [
        [suite_name(row["kem"], row["signature"]) + (footnotes.DROPPED if row.get("dropped_packets") else "")]
        + [estimate(row, metric) for metric in ("handshakes_per_s", "highest_per_s", "highest_share_percent")]
        + [f"{row['trials_with_a_rate']} of {row['trials']}", str(row["trials_never_broken"])]
        for row in summary.to_dict("records")
    ]
    columns += [("Searches", "With a rate"), ("Searches", "Lower bound only")]
    caption = (
        f"The rate of {counted(parameters['in_flight'], 'looping client')}, and the highest rate of {_arrivals(run)} "
        f"that kept the limit. {run.provenance()} {_INTERVALS}"
    )
    return Table("load-rates", footnotes.with_footnotes(caption, map("".join, rows)), columns, rows, summary)


@exhibit
def hosts_table(*runs: Results) -> Table:
    """Connections a second, with a column for each run, and so for each pair of hosts."""
    checked = list(map(_checked, runs))
    frames = [run.table("summary").assign(run=run.name, hosts=_pair(run)) for run in checked]
    by_suite = [{(row["kem"], row["signature"]): row for row in frame.to_dict("records")} for frame in frames]
    suites = dict.fromkeys(suite for found in by_suite for suite in found)
    rows = [
        [suite_name(*suite), *(estimate(it.get(suite, {}), "handshakes_per_s") for it in by_suite)]
        for suite in suites
    ]
    columns = [("", "Suite"), *(("Connections a second, client → server", _pair(run)) for run in checked)]
    origins = [
        f"Column {index}: " * (len(checked) > 1)
        + f"{counted(run.record['parameters']['in_flight'], 'looping client')}. {run.provenance()}"
        for index, run in enumerate(checked, 1)
    ]
    caption = " ".join(["Connections a second between each pair of hosts.", *origins, _INTERVALS])
    data = pd.concat(frames, ignore_index=True).filter(
        regex="^(run|hosts|kem|signature|handshakes_per_s.*|source|path|harness)$"
    )
    return Table("load-hosts", caption, columns, rows, data)


@exhibit
def load_text(run: Results, *others: Results) -> Text:
    run = _checked(run)
    n, parameters, setup = Numbers(), run.record["parameters"], run.setup()
    summary = run.table("summary")
    found = summary.dropna(subset="highest_per_s").sort_values("highest_per_s").to_dict("records")
    limit = f"a 99th percentile of {n('limit', format(parameters['p99_limit_ms'], 'g'))} ms"
    ends = [
        f"{n(name, estimate(row, 'highest_per_s'))} a second ({suite_name(row['kem'], row['signature'])})"
        for name, row in zip(("least", "most"), found[:1] + found[1:][-1:], strict=False)
    ]
    rates = f"Under {_arrivals(run)}, no rate that was tried kept {limit}."
    if ends:
        span = f"ranged from {ends[0]} to {ends[1]}" if len(ends) > 1 else f"was {ends[0]}"
        lacking = len(summary[SUITE]) - len(found)
        rates = f"Under {_arrivals(run)}, the highest rate found to keep {limit} {span}"
        rates += f"; for {counted(lacking, 'suite')}, none did." if lacking else "."
    chosen = (
        "Each search offered the rates "
        + listed(f"{it:,g}" for it in parameters["rates"] or [0])
        + " a second."
    )
    if not parameters["rates"]:
        chosen = (
            f"Each search measured the rate of {counted(parameters['in_flight'], 'looping client')}, offered a ladder "
            f"of shares of it, and took up to {counted(parameters['refinements'], 'further step')}, each halving the "
            "gap above the highest rate that had kept the limit."
        )
    pairs = [_pair(it) for it in (run, *map(_checked, others)) if _is_unlike(it)]
    hosts = (
        f"Here the unlike pairs were {listed(pairs)}."
        if pairs
        else "No run here joined unlike hosts, so we cannot test that."
    )
    limits = ["Client and server shared one machine, and competed for its cores."]
    paragraphs = {
        "abstract": rates,
        "testbed": f"{testbed_sentences(n, setup)} In this run, {setup['harness']}.",
        "design": f"{chosen} We used {setup['trial']}. Each suite had {counted(parameters['repetitions'], 'search')}.",
        "rates": rates,
        "hosts": hosts,
        **limits_and_advice(run, limits * run.record.ends_share_a_machine),
    }
    return Text("load", paragraphs, n, paper_only=["abstract", "hosts", "limits"])


def _machines(run: LoadRun, role: str) -> list[str]:
    hosts = (run.record["hosts"][name] for name in run.record.hosts_in_role(role))
    return list(dict.fromkeys(map(host_words.describe_machine, hosts)))


def _is_unlike(run: LoadRun) -> bool:
    is_known = harness_words.harness_of(run.record)["server_stack"] != "user"
    return (
        is_known
        and not run.record.ends_share_a_machine
        and _machines(run, "client") != _machines(run, "server")
    )


def _pair(run: LoadRun) -> str:
    server = "the same machine" if run.record.ends_share_a_machine else _machines(run, "server")[0]
    return f"{' and '.join(_machines(run, 'client'))} → {server}"


def _arrivals(run: LoadRun) -> str:
    return (
        "Poisson arrivals" if run.record["parameters"]["arrivals"] == "poisson" else "evenly spaced arrivals"
    )


def _checked(run: Results) -> LoadRun:
    if not isinstance(run, LoadRun):
        raise PqlabError(f"{run.name} is no run of the load study. Measure one with `pqlab run load`.")
    return run
