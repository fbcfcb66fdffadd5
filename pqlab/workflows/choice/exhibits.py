"""The suites that fit a budget, as a table and as a figure."""

import pandas as pd
from matplotlib.axes import Axes

from pqlab.analysis.power import NOT_MEASURED
from pqlab.errors import PqlabError
from pqlab.exhibits import old_style as style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.table import Table
from pqlab.studies.network.link import describe_link
from pqlab.text.formatting import MISSING, counted, estimate, listed, number, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits import labels
from pqlab.workflows.choice.budget import Budget
from pqlab.workflows.choice.choosing import Choice
from pqlab.workflows.choice.selection import COSTS

_HEIGHT_IN = 2.6
_PALE = 0.3


def choice_table(choice: Choice) -> Table:
    """Tabulate each suite's verdict, with its latency (ms), energy (mJ) and size (bytes).

    Args:
        choice: What `pqlab.choose_suites` returned.
    """
    _require_choice("choice_table", choice)
    suites = choice.suites
    headings = ["Suite", "Verdict", "Warning", "Level", "Clients", *_cost_headings(suites).values()]
    with_verdicts = suites.assign(verdict=choice.overview()["verdict"])
    rows = [
        [
            suite_name(suite["kem"], suite["signature"]),
            suite["verdict"],
            suite["warning"],
            str(suite["level"] or MISSING),
            number(suite["concurrency"], 1),
            estimate(suite, "latency_ms"),
            estimate(suite, "energy_mj"),
            number(suite["handshake_bytes"]),
        ]
        for suite in with_verdicts.to_dict("records")
    ]
    what = (
        f"The suites against {_describe_budget(choice.limits)}. It is met by {suites['fits'].sum()} of "
        f"{len(suites)}. A suite fits only if its whole interval does, where it has one. It is on the front "
        "if no other that fits is as good in latency, energy and size and better in one, going by the means."
    )
    columns = [("", heading) for heading in headings]
    return Table("choice", _caption(choice, what, "Intervals are"), columns, rows, suites, text_columns=3)


def choice_figure(choice: Choice) -> Figure:
    """Plot each suite's latency (ms) against its size (bytes) and its energy (mJ), with the budget's limits.

    Args:
        choice: What `pqlab.choose_suites` returned.
    """
    _require_choice("choice_figure", choice)
    suites = choice.suites
    headings = _cost_headings(suites)
    costs = ["handshake_bytes"]
    if suites["energy_mj"].notna().any():
        costs.append("energy_mj")

    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, _HEIGHT_IN, 1, len(costs), sharey=True)
        for axes, cost in zip(panels, costs, strict=True):
            _draw_suites(axes, suites, cost)
            _draw_limits(axes, choice.limits, cost)
            axes.set_xlabel(headings[cost])
        panels[0].set_ylabel(headings["latency_ms"])
        style.add_legend(figure, suites["kem"], suites["signature"])
    what = (
        f"The suites against {_describe_budget(choice.limits)}. Pale ones do not fit, rings mark the Pareto "
        "front, and dashed lines are limits."
    )
    return Figure("choice", _caption(choice, what, "Bars are"), figure)


def _require_choice(exhibit_name: str, given: object) -> None:
    if not isinstance(given, Choice):
        raise PqlabError(
            f"{exhibit_name}: this exhibit needs a choice of suites, and got a {type(given).__name__}. "
            "Get one from `pqlab.choose_suites`."
        )


def _draw_suites(axes: Axes, suites: pd.DataFrame, cost: str) -> None:
    """Draw each suite's latency against another cost, and ring those on the front."""
    for (kem, signature), suite in suites.groupby(SUITE):
        axes.errorbar(
            suite[cost],
            suite["latency_ms"],
            xerr=style.error_bars(suite, cost),
            yerr=style.error_bars(suite, "latency_ms"),
            ls="",
            ms=5,
            alpha=1 if suite["fits"].all() else _PALE,
            **style.look(kem, signature),
        )
    front = suites[suites["on_front"]]
    axes.plot(front[cost], front["latency_ms"], "o", ms=12, mfc="none", mec="0.2", mew=0.6)
    style.fit_scale(axes, "x", suites[cost])
    style.fit_scale(axes, "y", suites["latency_ms"])


def _draw_limits(axes: Axes, budget: Budget, cost: str) -> None:
    axes.autoscale(False)  # A limit far from every suite is left off, so that it does not squeeze them.
    if cost in budget.cost_limits:
        axes.axvline(budget.cost_limits[cost], color="0.5", lw=0.6, ls="--")
    if budget.latency_ms is not None:
        axes.axhline(budget.latency_ms, color="0.5", lw=0.6, ls="--")


def _cost_headings(suites: pd.DataFrame) -> dict[str, str]:
    return {
        "latency_ms": _heading("Latency", "ms", suites["latency_source"]),
        "energy_mj": _heading("Energy", "mJ", suites["energy_source"]),
        "handshake_bytes": "Size (TLS bytes)",
    }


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
        terms.append(f"at most {limit:,g} {COSTS[cost].unit}")
    terms.append(counted(budget.clients, "client"))
    if budget.handshakes_per_s is not None:
        terms.append(f"{budget.handshakes_per_s:,g} handshakes a second")
    if budget.conditions is not None:
        terms.append(f"a link with {describe_link(budget.conditions)}")
    return f"{budget.about or 'the budget'}: {listed(terms)}"


def _caption(choice: Choice, what: str, marks: str) -> str:
    energy = f"{choice.limits.energy_prefix}_mj_per_conn"
    return " ".join([labels.caption(choice.run, what, ["latency_ms", energy], marks), *choice.notes])
