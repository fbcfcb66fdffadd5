"""Each suite's latency, split into its parts."""

from typing import Any

import pandas as pd
from matplotlib.patches import Patch

from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.study import exhibit
from pqlab.text.formatting import capitalised, counted, estimate, number, suite_name
from pqlab.tls.analysis.breakdown import PARTS
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits.suites import label_suites
from pqlab.tls.run import TlsRun

_LOOKS = {
    "startup_ms": ("starting the process", "#000000"),
    "connect_ms": ("TCP connect", "#0072B2"),
    "key_exchange_ms": ("key exchange", "#009E73"),
    "sign_ms": ("signing", "#D55E00"),
    "verify_ms": ("verifying", "#E69F00"),
    "round_trips_ms": ("round trips", "#56B4E9"),
    "server_wait_ms": ("waiting at the server", "#CC79A7"),
    "client_wait_ms": ("waiting at the client", "#F0E442"),
    "rest_ms": ("unexplained rest", "#BBBBBB"),
}
_NOTHING = "No handshake of this run completed."


@exhibit
def breakdown_figure(run: TlsRun) -> Figure:
    cells, parts = _cells(run)
    what = (
        "Where each suite's latency goes. A bar is the mean latency, which is written beside it in ms, and its "
        "parts come from times that the two ends measured."
    )
    suites = list(cells[SUITE].drop_duplicates().itertuples(index=False, name=None))
    levels = sorted(cells["concurrency"].unique())
    with style.applied():
        height_in = 1.05 + 0.15 * len(suites)
        figure, panels = style.new_figure(style.PAGE_IN, height_in, 1, max(len(levels), 1), sharey=True)
        for axes, level in zip(panels, levels, strict=False):
            for cell in cells[cells["concurrency"] == level].to_dict("records"):
                row = suites.index((cell["kem"], cell["signature"]))
                # A rest just below zero, from the stopwatch's own error, cannot be drawn.
                sizes = pd.Series({part: cell[part] for part in parts}).fillna(0).clip(lower=0)
                ends = 100 * sizes.cumsum() / sizes.sum()
                colours = [_LOOKS[part][1] for part in parts]
                axes.hlines([row] * len(parts), ends.shift(fill_value=0), ends, colours, lw=7.5)
                axes.text(101.5, row, number(cell["latency_ms"]), va="center", size=7)
            axes.set(title=counted(level, "client"), xlabel="Share of the latency (%)", xlim=(0, 113))
            axes.spines["bottom"].set_bounds(0, 100)
            axes.grid(False)
        label_suites(panels[0], suites)
        handles = [Patch(color=_LOOKS[part][1], label=capitalised(_LOOKS[part][0])) for part in parts]
        figure.legend(handles=handles, loc="outside upper center", ncols=5, handlelength=1.2)
    return Figure("harness-breakdown", f"{what if suites else _NOTHING} {run.provenance()}", figure)


@exhibit
def breakdown_table(run: TlsRun) -> Table:
    cells, parts = _cells(run)
    key = "harness-breakdown"
    caption = (
        f"The parts of the latency, in ms. {run.provenance()} Intervals are 95% t intervals over the trials."
    )
    if cells.empty:
        return Table.absent(key, caption, _NOTHING)
    headings = ["Suite", "C", "Latency", *(capitalised(_LOOKS[part][0]) for part in parts)]
    rows = [
        [suite_name(cell["kem"], cell["signature"]), str(cell["concurrency"])]
        + [estimate(cell, metric, decimals=3) for metric in ("latency_ms", *parts)]
        for cell in cells.to_dict("records")
    ]
    return Table(key, caption, [("", heading) for heading in headings], rows, cells)


@exhibit
def breakdown_text(run: TlsRun) -> Text:
    n, (cells, _) = Numbers(), _cells(run)
    levels = cells.groupby("concurrency")
    sentences = [
        _at_one_load(n, name, group) for name, (_, group) in zip(("light", "heavy"), levels, strict=False)
    ]
    return Text("harness-breakdown", {"parts": " ".join(sentences) or _NOTHING}, n)


def _at_one_load(n: Numbers, name: str, cells: pd.DataFrame) -> str:
    ordered = cells.sort_values("latency_ms").to_dict("records")

    def of(which: str, cell: dict[Any, Any]) -> str:
        largest = max((part for part in PARTS if pd.notna(cell[part])), key=cell.__getitem__)
        return (
            f"{suite_name(cell['kem'], cell['signature'])} took {n(f'{name} {which}', number(cell['latency_ms']))} ms, "
            f"of which the largest part was {_LOOKS[largest][0]} ({number(cell[largest])} ms)"
        )

    opening = f"With {counted(ordered[0]['concurrency'], 'client')}, "
    suites = of("fastest", ordered[0])
    if len(ordered) > 1:
        suites = f"the fastest suite, {suites}. The slowest, {of('slowest', ordered[-1])}".replace(
            " took", ", took"
        )
    least, most = (f"{share:z.0f}%" for share in cells["rest_percent"].agg(["min", "max"]))
    rest = n(f"{name} rest", least if least == most else f"{least} to {most}")
    return f"{opening}{suites}. The unexplained rest was {rest} of the latency."


def _cells(run: TlsRun) -> tuple[pd.DataFrame, list[str]]:
    """At the lightest and the heaviest load, with the parts that were measured."""
    cells = run.breakdown_by_suite().dropna(subset="latency_ms")
    cells = cells[cells["concurrency"].isin(cells["concurrency"].agg(["min", "max"]))]
    return cells, [part for part in PARTS if cells[part].notna().any()]
