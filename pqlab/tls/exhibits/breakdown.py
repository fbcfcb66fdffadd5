"""Each suite's latency, split into its parts."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from pqlab.exhibits import old_style as style
from pqlab.exhibits.basis import INTERVALS_OF_MEANS, Basis
from pqlab.exhibits.text import Numbers
from pqlab.study import Figure, Table, Text, exhibit
from pqlab.text.formatting import capitalised, counted, estimate, number, suite_name
from pqlab.tls.analysis.breakdown import PARTS
from pqlab.tls.analysis.summary import extreme_levels
from pqlab.tls.exhibits.prose import value_range
from pqlab.tls.exhibits.suites import label_suites, suites_of
from pqlab.tls.run import TlsRun

_KEY = "harness-breakdown"
_NAMES = {
    "startup_ms": "starting the process",
    "connect_ms": "TCP connect",
    "key_exchange_ms": "key exchange",
    "sign_ms": "signing",
    "verify_ms": "verifying",
    "round_trips_ms": "round trips",
    "server_wait_ms": "waiting at the server",
    "client_wait_ms": "waiting at the client",
    "rest_ms": "unexplained rest",
}
_COLOURS = {
    "startup_ms": "#000000",
    "connect_ms": "#0072B2",
    "key_exchange_ms": "#009E73",
    "sign_ms": "#D55E00",
    "verify_ms": "#E69F00",
    "round_trips_ms": "#56B4E9",
    "server_wait_ms": "#CC79A7",
    "client_wait_ms": "#F0E442",
    "rest_ms": "#BBBBBB",
}
_NO_HANDSHAKE = "No handshake of this run completed."

_FRAME_HEIGHT_IN = 1.05
_SUITE_HEIGHT_IN = 0.15
# Each bar ends at 100%. Its latency is written in the room to the right of that.
_LATENCY_LABEL_PERCENT = 101.5
_AXIS_END_PERCENT = 113


@exhibit
def breakdown_figure(run: TlsRun) -> Figure:
    """Draw each part's share of each suite's mean latency, at the lightest and the heaviest load.

    Args:
        run: A measured run of the handshakes or the harness study.
    """
    cells = _at_extreme_loads(run)
    parts = _measured_parts(cells)
    suites = suites_of(cells)
    levels = sorted(cells["concurrency"].unique())
    with style.applied():
        height_in = _FRAME_HEIGHT_IN + _SUITE_HEIGHT_IN * len(suites)
        figure, panels = style.new_figure(style.PAGE_IN, height_in, 1, max(len(levels), 1), sharey=True)
        for axes, level in zip(panels, levels, strict=False):
            for cell in cells[cells["concurrency"] == level].to_dict("records"):
                _draw_bar(axes, suites.index((cell["kem"], cell["signature"])), cell, parts)
            axes.set(
                title=counted(level, "client"), xlabel="Share of the latency (%)", xlim=(0, _AXIS_END_PERCENT)
            )
            axes.spines["bottom"].set_bounds(0, 100)
            axes.grid(False)
        label_suites(panels[0], suites)
        handles = [Patch(color=_COLOURS[part], label=capitalised(_NAMES[part])) for part in parts]
        figure.legend(handles=handles, loc="outside upper center", ncols=5, handlelength=1.2)
    what = (
        "Where each suite's latency goes. A bar is the mean latency, which is written beside it in ms, and its "
        "parts come from times that the two ends measured."
    )
    if not suites:
        what = _NO_HANDSHAKE
    return Figure(_KEY, f"{what} {run.provenance()}", figure)


@exhibit
def breakdown_table(run: TlsRun) -> Table:
    """Tabulate the parts of each suite's mean latency, in ms, at the lightest and the heaviest load.

    Args:
        run: A measured run of the handshakes or the harness study.
    """
    cells = _at_extreme_loads(run)
    caption = f"The parts of the latency, in ms. {run.provenance()}"
    if cells.empty:
        return Table.absent(_KEY, caption, _NO_HANDSHAKE)
    parts = _measured_parts(cells)
    headings = ["Suite", "C", "Latency", *(capitalised(_NAMES[part]) for part in parts)]
    rows = []
    for cell in cells.to_dict("records"):
        times = [estimate(cell, metric, decimals=3) for metric in ("latency_ms", *parts)]
        rows.append([suite_name(cell["kem"], cell["signature"]), str(cell["concurrency"]), *times])
    caption += " " + Basis.of(run, cells["trials"]).sentence(f"Intervals are {INTERVALS_OF_MEANS}")
    return Table(_KEY, caption, [("", heading) for heading in headings], rows, cells)


@exhibit
def breakdown_text(run: TlsRun) -> Text:
    """Say which part of the latency is largest for the fastest and the slowest suite, at both extreme loads.

    Args:
        run: A measured run of the handshakes or the harness study.
    """
    numbers = Numbers()
    by_level = [cells for _, cells in _at_extreme_loads(run).groupby("concurrency")]
    # A run with a single concurrency has only the light load.
    sentences = [
        _describe_load(numbers, load, cells)
        for load, cells in zip(("light", "heavy"), by_level, strict=False)
    ]
    return Text(_KEY, {"parts": " ".join(sentences) or _NO_HANDSHAKE}, numbers)


def _at_extreme_loads(run: TlsRun) -> pd.DataFrame:
    """Get the cells with a completed handshake, at the lowest and the highest concurrency."""
    cells = run.breakdown_by_suite().dropna(subset="latency_ms")
    return cells[cells["concurrency"].isin(extreme_levels(cells))]


def _measured_parts(cells: pd.DataFrame) -> list[str]:
    return [part for part in PARTS if cells[part].notna().any()]


def _draw_bar(axes: Axes, row: int, cell: dict[Any, Any], parts: list[str]) -> None:
    # Measuring error can leave the rest just below zero, which cannot be drawn.
    sizes_ms = pd.Series({part: cell[part] for part in parts}).fillna(0).clip(lower=0)
    ends = 100 * sizes_ms.cumsum() / sizes_ms.sum()
    starts = ends.shift(fill_value=0)
    axes.hlines([row for _ in parts], starts, ends, [_COLOURS[part] for part in parts], lw=7.5)
    axes.text(_LATENCY_LABEL_PERCENT, row, number(cell["latency_ms"]), va="center", size=7)


def _describe_load(numbers: Numbers, load: str, cells: pd.DataFrame) -> str:
    """Describe the cells of one concurrency. `load` starts the names of the numbers."""
    by_latency = cells.sort_values("latency_ms").to_dict("records")
    fastest = by_latency[0]
    slowest = by_latency[-1]

    clients = counted(fastest["concurrency"], "client")
    fastest_suite = suite_name(fastest["kem"], fastest["signature"])
    fastest_took = _latency_clause(numbers, f"{load} fastest", fastest)
    if len(by_latency) == 1:
        suites = f"With {clients}, {fastest_suite} {fastest_took}."
    else:
        slowest_suite = suite_name(slowest["kem"], slowest["signature"])
        slowest_took = _latency_clause(numbers, f"{load} slowest", slowest)
        suites = (
            f"With {clients}, the fastest suite, {fastest_suite}, {fastest_took}. "
            f"The slowest, {slowest_suite}, {slowest_took}."
        )

    least = f"{cells['rest_percent'].min():z.0f}%"
    most = f"{cells['rest_percent'].max():z.0f}%"
    rest = numbers.note(f"{load} rest", value_range(least, most))
    return f"{suites} The unexplained rest was {rest} of the latency."


def _latency_clause(numbers: Numbers, name: str, cell: dict[Any, Any]) -> str:
    """Give a cell's latency and its largest part, in words that follow the suite's name."""
    latency = numbers.note(name, number(cell["latency_ms"]))
    measured = [part for part in PARTS if pd.notna(cell[part])]
    largest = max(measured, key=lambda part: cell[part])
    return f"took {latency} ms, of which the largest part was {_NAMES[largest]} ({number(cell[largest])} ms)"
