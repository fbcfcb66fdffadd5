"""One suite under each harness, beside the published figures."""

from typing import Any

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.limits import limits_and_advice
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.results.base import Results
from pqlab.studies.harness import analysis as harness_shape
from pqlab.studies.harness.analysis import (
    LOADED_CLIENTS,
    LOW_CPU_PERCENT,
    NO,
    PROPORTIONAL_EXPONENTS,
    UNCLEAR,
    YES,
)
from pqlab.studies.harness.run import BASELINE, HarnessRun
from pqlab.study import exhibit
from pqlab.text.formatting import (
    MISSING,
    as_printed,
    capitalised,
    counted,
    estimate,
    listed,
    number,
    suite_name,
)
from pqlab.tls.exhibits.prose import testbed_sentences

_LOOKS = {
    BASELINE: ("the baseline", 0, "o"),
    "process": ("a process per handshake", 1, "^"),
    "one_worker": ("one worker", 2, "s"),
    "nagle": ("Nagle", 3, "v"),
    "nagle_records": ("Nagle + a write per record", 6, "D"),
    "one_worker_nagle_records": ("one worker + Nagle + a write per record", 4, "P"),
    "round_trip": ("{:g} ms more RTT", 0, "x"),
    "one_worker_round_trip": ("one worker + {:g} ms more RTT", 5, "X"),
    "openssl": ("OpenSSL's tools", 1, "<"),
    "bssl": ("BoringSSL's tools", 2, ">"),
}
_PANELS = {"latency_ms": "Latency (ms)", "server_own_cpu_percent": "Server's CPU use (% of its cores)"}
_BARS = "Bars are 95% t intervals over the trials."
_RULE = (
    f"Latency counts as proportional if its exponent, the slope of log latency against log C from {LOADED_CLIENTS} "
    f"clients on, lies between {PROPORTIONAL_EXPONENTS[0]:g} and {PROPORTIONAL_EXPONENTS[1]:g}. CPU use counts as "
    f"low if the server takes under {LOW_CPU_PERCENT}% of its machine. The whole 95% interval has to be inside for "
    "a yes, and outside for a no."
)


@exhibit
def shape_figure(run: Results, published: Results) -> Figure:
    run = _checked(run)
    cells, theirs = _of_suite(run.table("summary"), run), _of_suite(published.trials(), run)
    levels = sorted({*cells["concurrency"], *theirs["concurrency"]})
    theirs = theirs.assign(server_own_cpu_percent=theirs["server_cpu_percent"])
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.9, 1, len(_PANELS))
        for axes, (metric, heading) in zip(panels, _PANELS.items(), strict=True):
            for name, group in cells.groupby("harness", sort=False):
                words, (_, colour, marker) = _words(run, str(name)), _LOOKS[str(name)]
                look: dict[str, Any] = {"color": style.PALETTE[colour], "marker": marker, "mfc": "none"}
                bars = style.error_bars(group, metric)
                axes.errorbar(
                    group["concurrency"],
                    group[metric],
                    bars,
                    elinewidth=0.6,
                    label=capitalised(words),
                    **look,
                )
            if len(theirs):
                axes.plot(
                    theirs["concurrency"], theirs[metric], color="0.5", ls="--", marker=".", label="Published"
                )
            axes.set(xlabel="Clients at once", ylabel=heading, xscale="log")
            axes.set_xticks(levels, map(str, levels))
            axes.set_xticks([], minor=True)
            style.fit_scale(axes, "y", pd.concat([cells[metric], theirs[metric]]))
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    what = f"{suite_name(*run.switched)} under each harness. {run.provenance()} {_BARS}"
    if len(theirs):
        what += f" Dashed, with the whole machine's CPU use: {published.provenance()}"
    return Figure("harness-shape", what, figure)


@exhibit
def shape_table(run: Results, published: Results) -> Table:
    run = _checked(run)
    shapes, theirs = run.table("shape"), _of_suite(published.trials(), run)
    fewest, most = _of_suite(run.table("summary"), run)["concurrency"].agg(["min", "max"])
    figures = ["fewest_clients_latency_ms", "most_clients_latency_ms", "exponent"]
    figures += ["server_own_cpu_percent", "client_own_cpu_percent"]
    verdicts = ("proportional", "low_cpu", "published_shape")
    rows = [
        [capitalised(_words(run, row["harness"])), *(estimate(row, it) for it in figures)]
        + [YES if row["delayed_ack"] else NO, *(row[it] for it in verdicts)]
        for row in shapes.to_dict("records")
    ]
    caption = f"Which harness gives the published shape, for {suite_name(*run.switched)}. {run.provenance()} {_RULE}"
    if len(theirs):
        shape, at = harness_shape.published_shape(theirs), theirs.set_index("concurrency")
        printed = [as_printed(at["latency_ms"].get(level)) for level in (fewest, most)]
        printed += [
            number(shape["exponent"]),
            as_printed(at["server_cpu_percent"].get(most)),
            MISSING,
            MISSING,
        ]
        rows.append(["Published", *printed, *(str(shape[it]) for it in verdicts)])
        caption += f" Last row, judged over all its loads: {published.provenance()}"
        shapes = pd.concat(
            [shapes, pd.DataFrame([{"harness": published.name, **shape, "source": "published"}])]
        )
    columns = [
        ("", "Harness"),
        *(("Latency (ms)", f"C = {level}") for level in (fewest, most)),
        ("", "Exponent"),
    ]
    columns += [(f"CPU use at C = {most} (%)", side) for side in ("Server", "Client")]
    columns += [("", "40 ms mode"), *(("Published shape", it) for it in ("Proportional", "Low CPU", "Both"))]
    return Table("harness-shape", caption, columns, rows, shapes)


@exhibit
def shape_text(run: Results) -> Text:
    run = _checked(run)
    n, shapes = Numbers(), run.table("shape")

    def those(rows: pd.Series) -> str:
        return listed(f"“{_words(run, name)}”" for name in shapes.loc[rows, "harness"]) if rows.any() else ""

    with_shape = shapes["published_shape"] == YES
    abstract = (
        f"Of {counted(len(shapes), 'harness')} for one suite, {n('with shape', with_shape.sum())} gave the "
        "published shape, a latency in proportion to the clients at low CPU use."
    )
    findings = {
        "The shape appeared with {}.": with_shape,
        "Latency was proportional, but with a busy server, with {}.": (shapes["proportional"] == YES)
        & (shapes["low_cpu"] == NO),
        "Latency was not proportional with {}.": shapes["proportional"] == NO,
        "The server was too busy for the shape, whatever the exponent, with {}.": (
            shapes["proportional"] == UNCLEAR
        )
        & (shapes["low_cpu"] == NO),
        "This run cannot decide it for {}.": shapes["published_shape"] == UNCLEAR,
        "A delayed ACK's 40 ms showed with {}.": shapes["delayed_ack"],
    }
    sentences = [abstract, *(text.format(names) for text, rows in findings.items() if (names := those(rows)))]
    limits = []
    if run.record.ends_share_a_machine:
        limits.append(
            "Client and server shared one machine, on which any harness that fills the cores has a latency in "
            "proportion to its clients."
        )
        if run.record["path"] != "5g" and not any(map(run.added_ms, shapes["harness"])):
            limits.append("There was almost no round trip for a lone worker to wait through.")
    paragraphs = {
        "abstract": abstract,
        "testbed": testbed_sentences(n, run.setup()),
        "findings": " ".join([*sentences, _range(n, run, shapes)]).strip(),
        **limits_and_advice(run, limits),
    }
    return Text("harness-shape", paragraphs, n, paper_only=["abstract", "limits"])


def _range(n: Numbers, run: HarnessRun, shapes: pd.DataFrame) -> str:
    metric, level = "most_clients_latency_ms", _of_suite(run.table("summary"), run)["concurrency"].max()
    if len(known := shapes.dropna(subset=metric).sort_values(metric).to_dict("records")) < 2:
        return ""
    least, most = (
        f"{n(name, estimate(row, metric))} ms (“{_words(run, row['harness'])}”)"
        for name, row in (("least", known[0]), ("most", known[-1]))
    )
    suite = suite_name(*run.switched)
    return f"With {counted(level, 'client')}, the same {suite} handshake took from {least} to {most}."


def _words(run: HarnessRun, harness: str) -> str:
    return _LOOKS[harness][0].format(run.added_ms(harness))


def _of_suite(cells: pd.DataFrame, run: HarnessRun) -> pd.DataFrame:
    return cells[(cells["kem"] == run.switched[0]) & (cells["signature"] == run.switched[1])]


def _checked(run: Results) -> HarnessRun:
    if not isinstance(run, HarnessRun):
        raise PqlabError(f"{run.name} is no run of the harness study. Measure one with `pqlab run harness`.")
    return run
