"""The suites that fit a budget, as a table and as a figure."""

from pqlab.exhibits import style
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.table import Table
from pqlab.studies.network.run import describe_link
from pqlab.text.formatting import MISSING, counted, estimate, listed, number, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits import labels
from pqlab.workflows.choice.costs import Choice

_LIMITS = {"latency_ms": "ms", "energy_mj": "mJ", "handshake_bytes": "bytes"}


def choice_table(choice: Choice) -> Table:
    headings = ["Suite", "Verdict", "Warning", "Level", "Clients", *_headings(choice).values()]
    rows = [
        [suite_name(row["kem"], row["signature"]), verdict, row["warning"], str(row["level"] or MISSING)]
        + [
            number(row["concurrency"], 1),
            estimate(row, "latency_ms"),
            estimate(row, "energy_mj"),
            number(row["handshake_bytes"]),
        ]
        for row, verdict in zip(choice.suites.to_dict("records"), choice.overview()["verdict"], strict=True)
    ]
    what = (
        f"The suites against {_budget(choice)}. It is met by {choice.suites['fits'].sum()} of {len(choice.suites)}. "
        "A suite "
        "fits only if its whole 95% t interval does, where it has one. It is on the front if no other that fits is as "
        "good in latency, energy and size and better in one, going by the means."
    )
    return Table(
        "choice", _caption(choice, what), [("", it) for it in headings], rows, choice.suites, text_columns=3
    )


def choice_figure(choice: Choice) -> Figure:
    suites, headings = choice.suites, _headings(choice)
    others = [cost for cost in ("handshake_bytes", "energy_mj") if suites[cost].notna().any()] or [
        "handshake_bytes"
    ]
    with style.applied():
        figure, panels = style.new_figure(style.PAGE_IN, 2.6, 1, len(others), sharey=True)
        for axes, cost in zip(panels, others, strict=True):
            for (kem, signature), suite in suites.groupby(SUITE):
                bars = {"xerr": style.error_bars(suite, cost), "yerr": style.error_bars(suite, "latency_ms")}
                look = style.look(kem, signature)
                look["alpha"] = 1 if suite["fits"].all() else 0.3
                axes.errorbar(suite[cost], suite["latency_ms"], ls="", ms=5, **bars, **look)
            front = suites[suites["on_front"]]
            axes.plot(front[cost], front["latency_ms"], "o", ms=12, mfc="none", mec="0.2", mew=0.6)
            axes.set_xlabel(headings[cost])
            style.fit_scale(axes, "x", suites[cost])
            style.fit_scale(axes, "y", suites["latency_ms"])
            # A limit far from every suite is left off, so that it does not squeeze them.
            axes.autoscale(False)
            for limit, draw in (
                (choice.budget[cost], axes.axvline),
                (choice.budget["latency_ms"], axes.axhline),
            ):
                if limit:
                    draw(limit, color="0.5", lw=0.6, ls="--")
        panels[0].set_ylabel(headings["latency_ms"])
        style.add_legend(figure, suites["kem"], suites["signature"])
    what = (
        f"The suites against {_budget(choice)}. Pale ones do not fit, rings mark the Pareto front, dashed lines are "
        "limits, and bars are 95% t intervals."
    )
    return Figure("choice", _caption(choice, what), figure)


def _headings(choice: Choice) -> dict[str, str]:
    def marked(name: str, unit: str, column: str) -> str:
        sources = sorted(set(choice.suites[column]) - {"measured", "not measured"})
        return f"{name} ({', '.join([unit, *sources])})"

    return {
        "latency_ms": marked("Latency", "ms", "latency_source"),
        "energy_mj": marked("Energy", "mJ", "energy_source"),
        "handshake_bytes": "Size (TLS bytes)",
    }


def _budget(choice: Choice) -> str:
    budget = choice.budget
    terms = [
        f"level {budget['level']}" + " with a classical signature allowed" * budget["classical_signature"]
    ]
    terms += [f"at most {budget[cost]:,g} {unit}" for cost, unit in _LIMITS.items() if budget[cost]]
    terms += [counted(budget["clients"], "client")]
    terms += [f"{budget['handshakes_per_s']:,g} handshakes a second"] if budget["handshakes_per_s"] else []
    terms += [f"a link with {describe_link(budget['link'] | {'preset': 'none'})}"] if budget["link"] else []
    return f"{budget['about'] or 'the budget'}: {listed(terms)}"


def _caption(choice: Choice, what: str) -> str:
    energy = "client_energy_mj_per_conn" if choice.budget["energy_of"] == "client" else "energy_mj_per_conn"
    return " ".join([labels.caption(choice.run, what, [energy], marks=""), *choice.notes])
