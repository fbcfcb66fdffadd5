"""The marks of the load study's figure are the numbers of the table `steps`."""

import math

import pytest
from matplotlib.colors import to_hex
from support.drawn_lines import marked_lines
from support.paths import REFERENCE
from support.saved_numbers import opened

import pqlab
from pqlab import report
from pqlab.report import load

pytestmark = pytest.mark.fast

SOLID = "-"
DOTTED = "--"  # matplotlib's name for any pattern of dashes


def offered(run):
    return run.table("steps").dropna(subset="offered_per_s").sort_values("offered_per_s")


def with_steps(steps):
    """Open the reference run afresh, with these steps for its own."""
    run = pqlab.load(REFERENCE.with_name("load"))
    run.table = {"steps": steps}.get
    return run


def drawn(axes, linestyle):
    lines = [line for line in marked_lines(axes) if line.get_linestyle() == linestyle]
    return sorted(
        (to_hex(line.get_color()), list(line.get_xdata()), list(line.get_ydata())) for line in lines
    )


@pytest.mark.parametrize(("metric", "linestyle"), [("latency_p99_ms", SOLID), ("latency_median_ms", DOTTED)])
def test_each_search_has_a_line_for_each_percentile_in_its_kems_colour(metric, linestyle):
    run = opened("load")
    (axes,) = load.latency_figure(run, signatures="ecdsa").figure.axes
    expected = []
    for (kem, _trial), search in offered(run).query("signature == 'ECDSA-P-256'").groupby(["kem", "trial"]):
        expected.append((report.palette([kem])[kem], list(search["offered_per_s"]), list(search[metric])))
    assert len(expected) > 1
    assert drawn(axes, linestyle) == sorted(expected)
    assert list(axes.lines[-1].get_ydata()) == [run.limit_ms] * 2


def test_no_line_passes_over_a_step_whose_attempts_failed():
    steps = offered(opened("load"))
    search = steps[steps["trial"] == steps["trial"].min()].reset_index(drop=True)
    search.loc[2, "latency_p99_ms"] = math.inf
    figure = load.latency_figure(with_steps(search))
    rates = list(search["offered_per_s"])
    (axes,) = figure.figure.axes
    assert [x for _colour, x, _y in drawn(axes, SOLID)] == [rates[:2], rates[3:]]
    assert [x for _colour, x, _y in drawn(axes, DOTTED)] == [rates]
    assert "In 1 step, over 1% of the attempts failed" in figure.caption


def test_a_run_whose_attempts_all_failed_says_so():
    steps = offered(opened("load")).assign(latency_p99_ms=math.inf, latency_median_ms=math.inf)
    (axes,) = load.latency_figure(with_steps(steps)).figure.axes
    assert axes.texts[0].get_text() == "In every step, most of the attempts failed."


def test_it_can_be_limited_to_a_rate_as_that_is_printed():
    run = opened("load")
    step = offered(run).iloc[0]
    figure = load.latency_figure(run, rates=f"{step['offered_per_s']:g}")
    (axes,) = figure.figure.axes
    assert [y for _colour, _x, y in drawn(axes, SOLID)] == [[step["latency_p99_ms"]]]
    assert figure.caption.endswith(f"an offered load of {step['offered_per_s']:g} handshakes/s.")
