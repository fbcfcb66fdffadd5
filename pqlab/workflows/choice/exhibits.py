"""The suites that fit a budget, as a table and as a figure."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.exhibits import colours, plots
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.selection import Selection
from pqlab.exhibits.table import Table
from pqlab.public_calls import public
from pqlab.studies.network.link import describe_link
from pqlab.text.formatting import MISSING, counted, estimate, listed, number, paragraph, suite_name
from pqlab.tls.exhibits import labels
from pqlab.workflows.choice.budget import Budget
from pqlab.workflows.choice.choosing import Choice
from pqlab.workflows.choice.selection import COSTS, time_cost

_FITS = "fits"
_DOES_NOT_FIT = "does not fit"
_MARKER_AREAS_PT2 = {_FITS: 50, _DOES_NOT_FIT: 14}
_RING_AREA_PT2 = 150


@public
def choice_table(choice: Choice) -> Table:
    """Tabulate each suite's verdict, with its latency (ms), energy (mJ) and size (bytes).

    A budget that is about data adds the time to the last byte (ms).

    Args:
        choice: What `pqlab.choose_suites` returned.
    """
    _require_choice("choice_table", choice)
    suites = choice.suites
    cost_headings = _cost_headings(choice)
    headings = ["Suite", "Verdict", "Warning", "Level", "Clients", *cost_headings.values()]
    with_intervals = [cost for cost in cost_headings if cost != "handshake_bytes"]
    with_verdicts = suites.assign(verdict=choice.overview()["verdict"])
    rows = [
        [
            suite_name(suite["kem"], suite["signature"]),
            suite["verdict"],
            suite["warning"],
            str(suite["level"] or MISSING),
            number(suite["concurrency"], 1),
            *(estimate(suite, cost) for cost in with_intervals),
            number(suite["handshake_bytes"]),
        ]
        for suite in with_verdicts.to_dict("records")
    ]
    what = (
        f"The suites against {_describe_budget(choice.limits)}. It is met by {suites['fits'].sum()} of "
        f"{len(suites)}. A suite fits only if its whole interval does, where it has one. It is on the front "
        f"if no other that fits is as good in {COSTS[time_cost(suites)].name}, energy and size and better in one, "
        "going by the means."
    )
    columns = [("", heading) for heading in headings]
    return Table(
        "choice", _caption(choice, what, "Intervals are", suites), columns, rows, suites, text_columns=3
    )


@figure_exhibit(table="report.choice_table")
def choice_figure(choice: Choice, *, chosen: Selection) -> Figure:
    """Plot each suite's latency (ms) against its size (bytes) and its energy (mJ), with the budget's limits.

    For a budget that is about data, the time to the last byte takes the latency's place.

    Args:
        choice: What `pqlab.choose_suites` returned.
    """
    _require_choice("choice_figure", choice)
    suites = plots.with_labels(chosen.suites_of(choice.suites))
    time = time_cost(suites)
    front = "the Pareto front" if len(suites) == len(choice.suites) else "the Pareto front of all the suites"
    what = (
        f"The suites against {_describe_budget(choice.limits)}. Small ones do not fit, rings mark {front}, "
        "and dashed lines are limits."
    )
    caption = _caption(choice, paragraph(what, plots.left_out_note(suites, time)), "Bars are", suites)
    suites = suites.dropna(subset=time)
    if suites.empty:
        lack = f"No suite has a {COSTS[time].name} under the budget's load and link."
        return Figure.absent("choice", caption, lack)

    suites = suites.assign(verdict=suites["fits"].map({True: _FITS, False: _DOES_NOT_FIT}))
    costs = [cost for cost in ("handshake_bytes", "energy_mj") if suites[cost].notna().any()]
    if not costs:
        return Figure.absent("choice", caption, "The run has neither the size nor the energy of a handshake.")

    points = pd.concat([suites.assign(cost=cost, amount=suites[cost]) for cost in costs], ignore_index=True)
    signatures = colours.in_order(suites["signature"], "signature")
    grid = sns.relplot(
        points.sort_values("fits", kind="stable"),  # Those that fit are drawn on top.
        x="amount",
        y=time,
        **plots.coloured_by_kem(suites),
        style="signature",
        style_order=signatures,
        markers=colours.markers(signatures),
        size="verdict",
        sizes=_MARKER_AREAS_PT2,
        col="cost",
        col_order=costs,
        col_wrap=plots.panels_a_row(len(costs), narrowest_in=2.2),
        facet_kws={"sharex": False},
    )
    headings = _cost_headings(choice)
    for cost, axes in grid.axes_dict.items():
        plots.add_interval_bars(axes, suites, cost, time, map(colours.colour, suites["kem"]))
        _ring_the_front(axes, suites, cost)
        plots.fit_scale(axes, "x", suites[cost])
        axes.set(title="", ylabel=headings[time])
        axes.set_xlabel(headings[cost], visible=True)
    plots.fit_scale(grid.axes.flat[0], "y", suites[time])
    for cost, axes in grid.axes_dict.items():
        _draw_limits(axes, choice.limits, cost, time)
    return Figure("choice", caption, plots.finish(grid.figure, panel_height_in=2.3))


def _require_choice(exhibit_name: str, given: object) -> None:
    if not isinstance(given, Choice):
        raise PqlabError(
            f"{exhibit_name}: this exhibit needs a choice of suites, and got a {type(given).__name__}. "
            "Get one from `pqlab.choose_suites`."
        )


def _ring_the_front(axes: Axes, suites: pd.DataFrame, cost: str) -> None:
    front = suites[suites["on_front"]]
    ring = {"s": _RING_AREA_PT2, "facecolor": "none", "edgecolor": "0.2", "linewidth": 0.6}
    sns.scatterplot(front, x=cost, y=time_cost(suites), **ring, ax=axes)


def _draw_limits(axes: Axes, budget: Budget, cost: str, time: str) -> None:
    axes.autoscale(False)  # A limit far from every suite is left off, so that it does not squeeze them.
    if cost in budget.cost_limits:
        axes.axvline(budget.cost_limits[cost], color="0.5", lw=0.6, ls="--")
    if time in budget.cost_limits:
        axes.axhline(budget.cost_limits[time], color="0.5", lw=0.6, ls="--")


def _cost_headings(choice: Choice) -> dict[str, str]:
    suites = choice.suites
    headings = {"latency_ms": _heading("Latency", "ms", suites["latency_source"])}
    if "ttlb_ms" in suites:
        headings["ttlb_ms"] = "Time to last byte (ms)"
    energy_name = "Connection's energy" if choice.options.has_data else "Energy"
    headings["energy_mj"] = _heading(energy_name, "mJ", suites["energy_source"])
    size_name = "Handshake's size" if choice.options.has_data else "Size"
    size_unit = "UDP bytes" if choice.options.is_quic else "TLS bytes"
    headings["handshake_bytes"] = f"{size_name} ({size_unit})"
    return headings


def _heading(name: str, unit: str, sources: pd.Series) -> str:
    """Make a heading that names any source other than measurement, as in "Energy (mJ, estimated)"."""
    other_sources = sorted(set(sources) - {"measured", NOT_MEASURED})
    return f"{name} ({', '.join([unit, *other_sources])})"


def _describe_budget(budget: Budget) -> str:
    level = f"level {budget.level}"
    if budget.classical_signature:
        level += " with a classical signature allowed"
    terms = [level]
    for cost, limit in budget.cost_limits.items():
        term = f"at most {limit:,.10g} {COSTS[cost].unit}"
        terms.append(f"{term} to the last byte" if cost == "ttlb_ms" else term)
    terms.append(counted(budget.clients, "client"))
    if budget.handshakes_per_s is not None:
        terms.append(f"{budget.handshakes_per_s:,.10g} handshakes a second")
    if budget.conditions is not None:
        terms.append(f"a link with {describe_link(budget.conditions)}")
    return f"{budget.about or 'the budget'}: {listed(terms)}"


def _caption(choice: Choice, what: str, marks: str, shown: pd.DataFrame) -> str:
    energy = f"{choice.limits.energy_prefix}_mj_per_conn"
    metrics = [time_cost(shown), energy]
    return " ".join([labels.caption(choice.run, what, metrics, marks, shown), *choice.notes])
