"""nbval sees a figure only through its digest, so the digest must change with whatever the figure shows."""

import pandas as pd
import pytest
import seaborn as sns
from matplotlib.figure import Figure

from pqlab import report
from pqlab.exhibits.digest import digest

pytestmark = pytest.mark.fast

ROWS = pd.DataFrame({"kem": ["a", "a", "b", "b"], "clients": [1, 4, 1, 4], "ms": [1.0, 2.0, 3.0, 5.0]})
PLOTS = {
    "heatmap": lambda rows, ax: sns.heatmap(rows.pivot(index="kem", columns="clients", values="ms"), ax=ax),
    "bars": lambda rows, ax: sns.barplot(rows, x="kem", y="ms", errorbar=None, ax=ax),
    "stacked bars": lambda rows, ax: sns.histplot(rows, y="kem", weights="ms", hue="clients", ax=ax),
    "points": lambda rows, ax: sns.scatterplot(rows, x="clients", y="ms", hue="kem", ax=ax),
    "strips": lambda rows, ax: sns.stripplot(rows, x="kem", y="ms", jitter=False, ax=ax),
    "lines": lambda rows, ax: sns.lineplot(rows, x="clients", y="ms", hue="kem", ax=ax),
}


def digest_of(draw, rows=ROWS):
    figure = Figure()
    draw(rows, figure.subplots())
    return digest(figure)


@pytest.mark.parametrize("draw", PLOTS.values(), ids=PLOTS)
def test_one_changed_number_or_name_changes_the_digest(draw):
    assert digest_of(draw) == digest_of(draw)
    assert digest_of(draw, ROWS.assign(ms=[1.0, 2.02, 3.0, 5.0])) != digest_of(draw)
    assert digest_of(draw, ROWS.assign(kem=["a", "a", "c", "c"])) != digest_of(draw)


@pytest.mark.parametrize("err_style", ["band", "bars"])
def test_a_changed_interval_changes_the_digest(err_style):
    def draw_with(errorbar):
        return lambda rows, ax: sns.lineplot(
            rows, x="clients", y="ms", errorbar=errorbar, err_style=err_style, ax=ax
        )

    assert digest_of(draw_with("sd")) != digest_of(draw_with("se"))


def test_swapped_colours_change_the_digest():
    def draw_with(palette):
        return lambda rows, ax: sns.scatterplot(rows, x="clients", y="ms", hue="kem", palette=palette, ax=ax)

    assert digest_of(draw_with(["red", "blue"])) != digest_of(draw_with(["blue", "red"]))


def test_laying_a_figure_out_does_not_change_its_digest(reference):
    made = report.suite_heatmap(reference, kems="X25519")
    before = repr(made)
    made.figure.set_size_inches(2.5, 2)
    made.render("png")
    assert repr(made) == before
