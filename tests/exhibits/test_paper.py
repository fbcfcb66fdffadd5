"""Saving exhibits for the paper, and refusing results that an exhibit was not written for."""

import re
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot
from support.paths import DATA, REFERENCE

import pqlab
from pqlab import PqlabError, report
from pqlab.exhibits.paper import BUILD_LOG
from pqlab.study import Figure, Table, Text
from pqlab.text.formatting import MetricWords, metric_words

pytestmark = pytest.mark.fast


def table_of(value):
    return Table.from_frame("costs", "Costs.", pd.DataFrame({"name": ["a"], "cost_ms": [value]}))


def test_a_frame_is_rounded_and_joined_to_its_intervals():
    frame = pd.DataFrame({"kex": ["a"], "ms": [1.23456], "ms_ci_low": [1.13456], "ms_ci_high": [1.33456]})
    table = Table.from_frame("key", "Caption.", frame.set_index("kex"))
    assert (table.headings, table.text_columns) == (["kex", "ms"], 1)
    assert table.rows == [["a", "1.23 [1.13, 1.34]"]]
    assert table.data["ms"][0] == 1.23456


def test_running_a_cell_again_replaces_its_exhibit():
    paper = report.Paper("out")
    paper.add(table_of(1))
    paper.add(table_of(2))
    assert Path("out/tables/costs.csv").read_text() == "name,cost_ms\na,2\n"


def test_a_build_refuses_different_content_under_a_used_key():
    Path("out").mkdir()
    Path("out", BUILD_LOG).touch()
    report.Paper("out").add(table_of(1))
    report.Paper("out").add(table_of(1))
    with pytest.raises(PqlabError, match="two different exhibits have the key 'costs'"):
        report.Paper("out").add(table_of(2))
    report.Paper("out").add(table_of(2), key="other-costs")
    assert Path("out/tables/costs.csv").read_text().endswith("a,1\n")
    assert Path("out/tables/other-costs.csv").read_text().endswith("a,2\n")


def test_keys_that_differ_in_letter_case_are_refused_only_where_they_are_one_file():
    Path("out").mkdir()
    Path("out", BUILD_LOG).touch()
    report.Paper("out").add(table_of(1))
    report.Paper("out").add(table_of(2), key="COSTS")
    Path("out/tables/Costs.csv").symlink_to("costs.csv")  # As on a Mac's disk.
    with pytest.raises(PqlabError, match="'costs' and 'Costs' name the same files"):
        report.Paper("out").add(table_of(3), key="Costs")
    assert Path("out/tables/costs.csv").read_text().endswith("a,1\n")


def test_a_key_cannot_leave_the_folder():
    with pytest.raises(PqlabError, match="cannot be an exhibit's key"):
        report.Paper("out").add(table_of(1), key="../costs")


def test_a_dot_in_a_key_is_part_of_the_files_name():
    for key in ("doe.v1", "doe.v2"):
        report.Paper("out").add(Figure.absent(key, "Caption.", "Nothing."))
    assert sorted(file.name for file in Path("out/figures").glob("*.pdf")) == ["doe.v1.pdf", "doe.v2.pdf"]


def test_a_tilde_is_the_home_folder():
    report.Paper("~/out").add(table_of(1))
    assert (Path.home() / "out/tables/costs.csv").exists()


@pytest.mark.parametrize(
    ("exhibit", "place", "says"),
    [
        (
            report.end_to_end_table,
            REFERENCE.with_name("network"),
            "needs a handshakes run, and network is a network",
        ),
        (report.suite_heatmap, DATA / "own-study", "needs a handshakes run"),
        (report.setup_text, "hoque2026", "needs a measured handshakes run, and hoque2026 is a published set"),
        (report.summary_table, DATA / "stand-in-pis", "needs a run of a study of your own"),
    ],
)
def test_an_exhibit_refuses_results_that_it_would_misread(exhibit, place, says):
    with pytest.raises(PqlabError, match=says):
        exhibit(pqlab.load(place))


def test_an_exhibit_given_a_folder_points_to_load():
    with pytest.raises(PqlabError, match=r"got a str\. Get one from `pqlab\.load`"):
        report.end_to_end_table("data/runs/mine")


def test_numbers_that_differ_only_in_digits_get_different_macros():
    macros = Text("wait", {}, {"p50": "1", "p95": "2", "level 3": "3"}).files()["tex"].decode()
    assert re.findall(r"\\pq\w+", macros) == [r"\pqWaitPFiveZero", r"\pqWaitPNineFive", r"\pqWaitLevel"]


def test_a_tiny_value_is_not_written_as_zero():
    frame = pd.DataFrame({"time_s": [1.5e-7], "time_s_ci_low": [1e-7], "time_s_ci_high": [2e-7]})
    assert Table.from_frame("key", "", frame).rows == [["1.50e-07 [1.00e-07, 2.00e-07]"]]


@pytest.mark.parametrize(
    ("column", "name", "unit"),
    [("wait_ms", "Wait", "ms"), ("bytes_per_ms", "bytes_per_ms", ""), ("rate_gb_s", "rate_gb_s", "")],
)
def test_a_unit_is_read_from_a_name_only_where_it_is_certain(column, name, unit):
    assert metric_words(column) == MetricWords(name, unit)


@pytest.mark.slow
def test_a_papers_defaults_reach_its_figures_and_no_other_papers():
    figure = report.against_concurrency(pqlab.load(REFERENCE), "latency_ms")
    narrow = report.Paper(width="column", font_size=9).add(figure, key="narrow")
    plain = report.Paper().add(figure, key="plain")
    assert (narrow.figure.get_figwidth(), narrow.figure.axes[0].title.get_fontsize()) == (3.4, 9)
    assert (plain.figure.get_figwidth(), plain.figure.axes[0].title.get_fontsize()) == (7.1, 7.5)
    assert (figure.key, narrow.key, plain.key) == ("latency-ms", "narrow", "plain")


def test_a_plot_drawn_in_a_papers_style_has_its_width_and_font():
    with report.Paper(width="column", font="serif").styled():
        figure, axes = pyplot.subplots()
    pyplot.close(figure)
    assert (figure.get_figwidth(), axes.title.get_fontfamily()) == (3.4, ["serif"])
