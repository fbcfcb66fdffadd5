"""`paper.add` with a user's own plots and DataFrames."""

import json
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from matplotlib import pyplot
from support import own_plots
from support.figures import faults_of
from support.paths import REFERENCE
from support.pdfs import font_types, width_in

import pqlab
from pqlab import PqlabError, report
from pqlab.analysis.power import PowerSource
from pqlab.study import Figure, Table, Text


@pytest.fixture(scope="module")
def run():
    return pqlab.load(REFERENCE)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def line(**options):
    axes = pyplot.subplots(**options)[1]
    axes.plot([1, 2])
    return axes


def added(data, **options):
    return report.Paper("out").add(data, key="mine", **options)


@pytest.mark.filterwarnings("ignore:The copy keyword")  # seaborn.objects gives it to pandas.
@pytest.mark.parametrize("plot", own_plots.PLOTS)
def test_an_ordinary_plot_is_legible_in_a_column_and_has_no_type_3_font(plot):
    paper = report.Paper("out", width="column")
    with paper.styled():
        drawn = plot()
    figure = paper.add(drawn, key="mine").figure
    with paper.styled():  # The number of ticks depends on the font.
        faults = faults_of(figure)
    # A joint plot's margins are meant to be narrow.
    assert faults == (["the panel '' is squeezed"] if plot is own_plots.jointplot else [])
    assert (width_in("out/figures/mine.pdf"), font_types("out/figures/mine.pdf")) == (3.4, {"/Type0"})


@pytest.mark.parametrize("plot", [own_plots.heatmap, own_plots.grid_with_suptitle, own_plots.legend_below])
def test_a_plot_in_matplotlibs_own_style_is_laid_out_again_for_a_column(plot):
    assert faults_of(added(plot(), width="column").figure) == []


@pytest.mark.parametrize("plot", [own_plots.heatmap, own_plots.grid_with_suptitle, own_plots.jointplot])
def test_a_plot_gives_the_same_bytes_each_time(plot):
    figure = added(plot(), width="column")
    assert figure.exported("pdf") == Path("out/figures/mine.pdf").read_bytes()


def test_a_legend_of_the_users_keeps_its_title_and_side_unless_it_is_too_wide():
    (legend,) = added(own_plots.legend_outside(), width="column").figure.legends
    assert legend.get_title().get_text() == "Suite"
    assert legend.get_window_extent().y1 < legend.figure.axes[0].bbox.y0

    axes = line()
    axes.figure.legend(
        list(axes.lines) * 4, [f"A long name, {n}" for n in range(4)], ncols=4, loc="upper center"
    )
    assert faults_of(added(axes, width="column").figure) == []


def test_a_legend_of_the_users_is_part_of_the_digest():
    figure = added(own_plots.legend_outside())
    before = repr(figure)
    figure.figure.legends[0].get_texts()[0].set_text("Hybrid")
    assert repr(figure) != before


def test_one_plot_in_two_papers_has_each_ones_width():
    axes = line(figsize=(6, 4))
    narrow = report.Paper("a", width="column").add(axes, key="mine")
    report.Paper("b").add(axes, key="mine")
    narrow.save("again.pdf")
    assert [width_in(pdf) for pdf in ("a/figures/mine.pdf", "b/figures/mine.pdf", "again.pdf")] == [
        3.4,
        6,
        3.4,
    ]


@pytest.mark.slow
def test_a_width_that_was_named_outranks_the_papers(run):
    paper = report.Paper(width="column")
    with paper.styled(width=5):
        axes = line()
    built_in = report.against_concurrency(run, "latency_ms", kems="x25519", width="page")
    assert paper.add(axes, key="a").figure.get_figwidth() == 5
    assert paper.add(axes, key="a", width=4).figure.get_figwidth() == 4
    assert paper.add(built_in).figure.get_figwidth() == 7.1
    assert paper.add(built_in, width=4).figure.get_figwidth() == 4


def test_a_plot_that_is_added_inside_a_styled_block_has_its_width():
    with report.styled(width="column"):
        added(line(figsize=(6, 2)))
    assert width_in("out/figures/mine.pdf") == 3.4


def test_a_tight_bounding_box_does_not_change_the_true_size():
    with matplotlib.rc_context({"savefig.bbox": "tight"}):
        added(line(), width=3)
    assert width_in("out/figures/mine.pdf") == 3


@pytest.mark.parametrize(
    ("width", "environment"), [("column", "figure"), ("252pt", "figure"), ("page", "figure*")]
)
def test_a_figures_float_spans_as_many_columns_as_it_needs(width, environment):
    added(line(), width=width, caption="95% of a_b")
    source = Path("out/figures/mine.tex").read_text()
    assert source.startswith(rf"\begin{{{environment}}}")
    assert "\\caption{95\\% of a\\_b}\n\\label{fig:mine}" in source


def test_a_figure_made_as_in_earlier_releases_is_left_alone():
    figure = Figure("mine", "Caption.", line(figsize=(3, 2)).figure)
    assert report.Paper("out").add(figure) is figure
    assert json.loads(Path("out/figures/mine.json").read_text()) == {"caption": "Caption."}


def test_a_caption_says_where_each_set_came_from(run):
    published = pqlab.load("hoque2026")
    assert added(line(), caption="Latency", run=run).caption.startswith(f"Latency. {run.provenance()}")
    caption = added(line(), run=[run, published]).caption
    assert f"handshakes: {run.provenance()} Any power or energy shown is estimated." in caption
    assert f"hoque2026: {published.provenance()} The sources ran different software" in caption


def test_a_new_caption_leaves_the_callers_table_alone_and_still_explains_its_marks():
    table = Table("t", "Old.", [("", "ms")], [["1†"]], pd.DataFrame({"ms": [1]}))
    assert added(table, caption="New.").caption == "New. †: a trial was throttled."
    assert (table.key, table.caption) == ("t", "Old.")


def test_a_pivot_keeps_its_intervals_and_equals_the_papers_table(run):
    columns = ["latency_ms", "latency_ms_ci_low", "latency_ms_ci_high"]
    table = added(run.table().pivot(index=["kem", "signature"], columns="concurrency", values=columns))
    assert table.columns[1:3] == [("", "Signature"), ("Latency (ms)", "Concurrency = 1")]
    assert (len(table.rows), len(table.columns), table.text_columns) == (16, 5, 2)
    printed = repr(report.end_to_end_table(run))
    assert all(row[2] in printed and "[" in row[2] for row in table.rows)


def test_a_grouped_series_keeps_its_keys_unrounded():
    rows = pd.DataFrame({"delay_ms": [12.125, 12.125], "wait_ms": [1.23456, 1.23456]})
    table = added(rows.groupby("delay_ms")["wait_ms"].mean())
    assert (table.headings, table.rows) == (["Delay (ms)", "Wait (ms)"], [["12.125", "1.23"]])
    assert Path("out/tables/mine.csv").read_text() == "delay_ms,wait_ms\n12.125,1.23456\n"


def test_an_unnamed_index_is_kept_only_if_it_names_the_rows():
    rows = pd.DataFrame({"ms": [1.5, 2.5]})
    assert added(rows[1:]).rows == [["2.50"]]
    assert added(rows.agg(["min", "max"])).rows == [["min", "1.50"], ["max", "2.50"]]


def test_no_column_is_lost_for_its_name():
    rows = pd.DataFrame([[1.5, 2.5, 3.5]], columns=["ms", "ms", "ms_ci_low"])
    assert added(rows).rows == [["1.50", "2.50", "3.50"]]


def test_estimated_energy_is_labelled_however_the_frame_was_made(run):
    trials = run.table("trials")
    heading = "Energy (mJ per connection, estimated)"
    assert added(trials[["energy_mj_per_conn", "energy_source"]].head()).headings[0] == heading
    grouped = trials.groupby("kem")[["latency_ms", "energy_mj_per_conn"]]
    assert added(grouped.agg(["mean", "max"]), run=run).groups == [("", 1), ("Latency (ms)", 2), (heading, 2)]
    renamed = grouped.mean().set_axis(["Latency", "Energy"], axis="columns")
    assert added(renamed, run=run).headings == ["KEM", "Latency", "Energy (estimated)"]
    assert set(pd.read_csv("out/tables/mine.csv")["energy_source"]) == {"estimated"}
    assert added(renamed, run=[run, pqlab.load("hoque2026")]).headings[2] == "Energy (partly estimated)"
    assert added(grouped.mean().mean(), run=run).rows[1][0] == "energy_mj_per_conn (estimated)"
    built = Table.from_frame("k", "", trials[["energy_mj_per_conn", "energy_source"]])
    assert built.headings[0] == "energy_mj_per_conn (estimated)"


def test_energy_of_unknown_source_gets_a_warning_and_measured_energy_no_label(capsys):
    rows = pd.DataFrame({"energy_mj_per_conn": [1.5], "energy_source": ["measured"]})
    assert added(rows).headings[0] == "Energy (mJ per connection)"
    assert capsys.readouterr().err == ""
    added(rows["energy_mj_per_conn"])
    assert "measured or estimated. Give `run=`" in capsys.readouterr().err


@pytest.mark.parametrize(
    "reshape",
    [
        lambda trials: trials.pivot_table("energy_mj_per_conn", index="kem", columns="concurrency"),
        lambda trials: trials.groupby("kem")["energy_mj_per_conn"].agg(["mean", "max"]),
        lambda trials: trials[["client_energy_mj_per_conn", "energy_source"]].head(),
        lambda trials: trials["energy_mj_per_conn"].plot(),
    ],
)
def test_an_estimate_that_has_lost_its_label_never_passes_silently(reshape, run, capsys):
    unlabelled = reshape(run.table("trials"))
    assert "Any power or energy shown is estimated." in added(unlabelled, run=run).caption
    added(unlabelled, run=[])
    assert capsys.readouterr().err == ""
    added(unlabelled)
    assert "'mine' does not say whether its numbers are measured or estimated" in capsys.readouterr().err


def test_a_caption_does_not_call_a_sensors_power_estimated():
    mixed = pqlab.load(REFERENCE)
    mixed.power_sources = {
        "pi-a": PowerSource("measured", "a sensor", cores=4),
        "pi-b": PowerSource("estimated", "a model", cores=4),
    }
    caption = added(pd.Series([1.5]), run=mixed).caption
    assert "Any power or energy shown for pi-b is estimated." in caption


def test_a_table_that_fits_a_column_is_set_in_one(run):
    small = pd.DataFrame({"ms": [1.5]})
    assert added(small).to_latex().startswith(r"\begin{table}")
    assert added(small, width="page").to_latex().startswith(r"\begin{table*}")
    built = Table.from_frame("small", "", small)
    assert report.Paper(width="column").add(built).one_column
    assert not report.Paper().add(built).one_column
    assert not report.Paper(width="column").add(report.end_to_end_table(run)).one_column


@pytest.mark.parametrize(
    ("make", "options", "says"),
    [
        (pyplot.figure, {}, "a plot needs a key"),
        (lambda: own_plots.ROWS, {}, "a DataFrame needs a key"),
        (lambda: own_plots.ROWS.groupby("kem"), {"key": "k"}, "got a DataFrameGroupBy"),
        (pd.DataFrame, {"key": "k"}, "has no columns"),
        (lambda: pd.Series(range(501)), {"key": "k"}, "may have 500 rows"),
        (line, {"key": "k", "run": "data/runs/a"}, "Get one from `pqlab.load`"),
        (line, {"key": "k", "captoin": "A."}, "Did you mean 'caption'"),
        (lambda: Text("k", {"a": "A."}), {"caption": "A."}, "a text has no caption"),
        (lambda: Text("k", {"a": "A."}), {"width": "page"}, "a text has no width"),
    ],
)
def test_a_mistake_gets_a_remedy_and_writes_nothing(make, options, says):
    with pytest.raises(PqlabError, match=says):
        report.Paper("out").add(make(), **options)
    assert not Path("out").exists()
