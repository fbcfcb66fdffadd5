"""Known answers for the shares of a reply and the savings of remedies, and what their exhibits make of them."""

import copy
import math

import pandas as pd
import pytest
from support.figures import faults_of
from support.saved_numbers import opened

import pqlab
from pqlab.report import network
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.analysis.remedies import best_remedies, remedy_savings
from pqlab.studies.network.analysis.replies import Matters, matters, reply_shares, reply_thresholds
from pqlab.studies.network.run import NetworkRun

pytestmark = pytest.mark.fast

LARGE = {"signature": "ML-DSA-44"}
DRIFT = (0.99, 1.0, 1.01)
"""Each block's times are this factor off, which leaves every ratio within a block exact."""


def cell(reply_bytes, ttlb_ms, latency_ms=40.0, drift=DRIFT, **changes):
    """Make a cell's trials. Each of its connections takes 2 mJ for each ms."""
    rows = []
    for repetition, factor in enumerate(drift, 1):
        row = {"repetition": repetition, "response_bytes": reply_bytes, "attempted": 4, "completed": 4}
        row |= {"ttlb_ms": ttlb_ms * factor, "latency_ms": latency_ms * factor}
        row |= dict.fromkeys(("energy_mj_per_conn", "client_energy_mj_per_conn"), 2 * ttlb_ms * factor)
        rows.append(row | changes)
    return rows


# The large suite's handshake takes 20 ms more, which only the reply of 10 kB wins back.
CLASSICAL_CELLS = [*cell(1000, 60), *cell(10_000, 80), *cell(100_000, 180), *cell(1_000_000, 980)]
LARGE_CELLS = [
    *cell(1000, 80, 60, **LARGE),
    *cell(10_000, 80, 60, **LARGE),
    *cell(100_000, 200, 60, **LARGE),
    *cell(1_000_000, 1000, 60, **LARGE),
]
REMEDIED_CELLS = [
    *cell(1000, 60, **LARGE, initcwnd=30),
    *cell(1000, 60.1, **LARGE, resumption=True),
    *cell(1000, 72, **LARGE, transport="quic"),
    *cell(10_000, 88, **LARGE, transport="quic"),
]
ALL_CELLS = CLASSICAL_CELLS + LARGE_CELLS + REMEDIED_CELLS
NONE_COMPLETED = {"completed": 0, "ttlb_ms": math.nan, "latency_ms": math.nan}


@pytest.fixture
def run_of(make_trials):
    """Make a run that has the reference run's hosts, and these trials."""

    def make(rows):
        trials = make_trials(rows).assign(energy_source="estimated", energy_covers="client and server")
        trials = trials.assign(client_energy_source="estimated", client_energy_covers="client and server")
        counts = {name: (name, "sum") for name in ("attempted", "completed")}
        summary = trials.groupby(CELL, as_index=False).agg(trials=("repetition", "size"), **counts)
        summary["handshake_bytes"] = 5000
        run = copy.copy(opened("network"))
        run.forget_tables()
        run.trials = lambda: trials
        run.table = lambda name: summary.copy() if name == "summary" else NetworkRun.table(run, name)
        return run

    return make


def test_a_share_is_of_the_suites_own_cost_and_at_worst_nothing_is_won_back(make_trials):
    shares = reply_shares(make_trials(CLASSICAL_CELLS + LARGE_CELLS))
    assert list(shares["added_ms"]) == pytest.approx([20, 0, 20, 20])
    assert list(shares["time_share_percent"]) == pytest.approx([25, 0, 10, 2])
    assert list(shares["energy_share_percent"]) == pytest.approx([25, 0, 10, 2])
    assert list(shares["worst_time_share_percent"]) == pytest.approx([25, 20, 10, 2])
    assert list(shares["time_share_percent_ci_high"]) == pytest.approx([25, 0, 10, 2])


def test_a_bare_handshake_is_a_reply_of_0_only_beside_replies(make_trials):
    bare = [*cell(0, math.nan, 40), *cell(0, math.nan, 50, **LARGE)]
    assert reply_shares(make_trials(bare)).empty
    shares = reply_shares(make_trials(bare + CLASSICAL_CELLS + LARGE_CELLS)).set_index("response_bytes")
    assert shares.loc[0, "time_share_percent"] == pytest.approx(20)


def test_a_chosen_baseline_turns_the_share_round(make_trials):
    shares = reply_shares(make_trials(CLASSICAL_CELLS + LARGE_CELLS), {"kem": "X25519", **LARGE})
    assert shares["time_share_percent"].iloc[0] == pytest.approx(-100 / 3)


def test_a_threshold_is_where_the_share_stays_below_and_not_where_it_first_dips(make_trials):
    shares = reply_shares(make_trials(CLASSICAL_CELLS + LARGE_CELLS))
    time = reply_thresholds(shares).set_index("cost").loc["time"]
    assert (time["above_at_bytes"], time["below_from_bytes"]) == (100_000, 1_000_000)
    assert (time["surely_above_at_bytes"], time["surely_below_from_bytes"]) == (100_000, 1_000_000)


def test_a_threshold_counts_the_failures_of_a_size_without_a_share(make_trials):
    rows = CLASSICAL_CELLS + LARGE_CELLS[:9] + cell(1_000_000, 1, **LARGE)
    rows[-3:] = [row | NONE_COMPLETED for row in rows[-3:]]
    time = reply_thresholds(reply_shares(make_trials(rows))).set_index("cost").loc["time"]
    assert (time["largest_reply_bytes"], time["failed"]) == (100_000, 12)
    assert pd.isna(time["below_from_bytes"])


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (5, 9, Matters.YES),
        (-9, -6, Matters.YES),
        (-4, 4.9, Matters.NO),
        (4, 5, Matters.UNDECIDED),
        (-6, 1, Matters.UNDECIDED),
        (math.nan, math.nan, Matters.UNDECIDED),
    ],
)
def test_only_a_whole_interval_decides_whether_a_suite_matters(low, high, verdict):
    assert matters({"share_ci_low": low, "share_ci_high": high}, "share") is verdict


def test_a_remedy_is_set_against_no_remedy_and_against_the_classical_suite(make_trials):
    savings = remedy_savings(make_trials(ALL_CELLS)).set_index(["response_bytes", "remedy"])
    assert len(savings) == 6
    figures = savings[["saved_ms", "saved_percent", "over_baseline_percent"]]
    assert list(figures.loc[1000, "window"]) == pytest.approx([20, 25, 0])
    assert list(figures.loc[1000, "QUIC"]) == pytest.approx([8, 10, 20])
    assert list(figures.loc[10_000, "QUIC"]) == pytest.approx([-8, -10, 10])
    assert list(figures.loc[1000, "none"]) == pytest.approx([math.nan, math.nan, 100 / 3], nan_ok=True)


def test_the_usual_window_and_a_setting_of_every_cell_are_no_remedy(make_trials):
    rows = [
        *cell(1000, 80, initcwnd=10),
        *cell(1000, 70, initcwnd=30),
        *cell(1000, 50, initcwnd=30, resumption=True),
    ]
    savings = remedy_savings(make_trials([row | {"transport": "quic"} for row in rows]))
    assert list(savings["remedy"]) == ["none", "window", "window + resumption"]
    assert list(savings["saved_ms"][1:]) == pytest.approx([10, 30])


@pytest.mark.parametrize(
    ("savings", "best"),
    [
        ({"a": (5, 4, 6), "b": (9, 8, 10)}, ["b"]),
        ({"a": (7, 5, 9), "b": (9, 8, 10), "c": (2, 1, 3)}, ["b", "a"]),
        ({"a": (20, -5, 45), "b": (9, 8, 10)}, ["a", "b"]),
        ({"a": (1, -1, 3), "b": (-9, -10, -8)}, []),
        ({"a": (1, math.nan, math.nan)}, []),
    ],
)
def test_the_best_remedy_has_company_unless_the_intervals_part_them(savings, best):
    rows = pd.DataFrame.from_dict(
        savings, "index", columns=["saved_ms", "saved_ms_ci_low", "saved_ms_ci_high"]
    )
    assert list(best_remedies(rows).index) == best


def lines_of(axes):
    return [(list(line.get_xdata()), pytest.approx(list(line.get_ydata()))) for line in axes.lines]


def test_the_figures_draw_the_known_answers(run_of):
    run = run_of(ALL_CELLS)
    made = network.against_reply(run)
    time, energy = made.figure.axes
    assert ([1, 10, 100, 1000], [25, 0, 10, 2]) in lines_of(time)
    assert ([1, 10, 100, 1000], [25, 20, 10, 2]) in lines_of(time)
    assert "machine" in energy.get_ylabel()
    assert "estimated" in energy.get_ylabel()
    assert "cover both" in made.caption

    made = network.remedies_figure(run)
    (axes,) = made.figure.axes
    assert ([1, 10], [100 / 3, 0]) in lines_of(axes)
    assert ([1, 10], [20, 10]) in lines_of(axes)
    assert "an initial window of 30 packets; session resumption; QUIC." in made.caption
    assert "A larger window and QUIC would speed up a classical suite too." in made.caption


def test_the_tables_and_the_text_give_the_known_answers(run_of):
    run = run_of(ALL_CELLS)
    table = network.remedies_table(run)
    first, second = (dict(zip(table.headings, row, strict=True)) for row in table.rows)
    assert (first["Suite matters"], first["Best"]) == ("yes", "window or\nresumption")
    assert (second["Suite matters"], second["Best"], second["Window"]) == ("not at this size", "none", "–")
    assert set(table.data.query("is_best")["remedy"]) == {"window", "resumption"}

    text = network.connections_text(run).paragraphs
    assert "ML-DSA-44 matters at 1 kB and 100 kB on the link" in text["time"]
    assert "Its share reaches 25.0" in text["time"]
    assert "the largest being 10 kB" in text["time"]
    assert "the window saves 20.0" in text["remedies"]
    assert "ms of 80.0 ms, in a tie with resumption" in text["remedies"]
    assert "matters in 2 of 4 cells and does not in 2" in text["energy"]


@pytest.mark.parametrize(
    ("at_2_kb", "finding"),
    [
        (cell(2000, 80, **LARGE), "matters at 1 kB to 4 kB on every link."),
        (cell(2000, 60, **LARGE), "matters at 1 kB, 3 kB and 4 kB on every link."),
        (
            [row | NONE_COMPLETED for row in cell(2000, 80, **LARGE)],
            "matters at 1 kB, 3 kB and 4 kB on every link.",
        ),
    ],
)
def test_the_text_gives_a_range_of_sizes_only_if_the_suite_matters_at_each(run_of, at_2_kb, finding):
    rows = [*at_2_kb, *cell(2000, 60)]
    for reply_bytes in (1000, 3000, 4000):
        rows += cell(reply_bytes, 60) + cell(reply_bytes, 80, **LARGE)
    on_two_links = [row | {"delay_ms": 5} for row in rows] + [row | {"delay_ms": 10} for row in rows]
    assert finding in network.connections_text(run_of(on_two_links)).paragraphs["time"]


def test_the_text_does_not_acquit_a_suite_at_a_size_that_never_completed(run_of):
    never_completed = [row | NONE_COMPLETED for row in cell(10_000, 80, **LARGE)]
    run = run_of([*CLASSICAL_CELLS, *cell(1000, 60, **LARGE), *never_completed])
    time = network.connections_text(run).paragraphs["time"]
    assert "is nowhere shown to matter. The run cannot decide at 10 kB" in time


@pytest.mark.parametrize(
    ("large_cells", "estimate", "interval"),
    [
        (LARGE_CELLS, "between 100 kB and 1 MB", "agrees"),
        (LARGE_CELLS[:9], "not by 100 kB", "agrees"),
        (LARGE_CELLS[9:], "already at 1 MB", "agrees"),
        (LARGE_CELLS[9:10], "already at 1 MB", "undecided"),
        (LARGE_CELLS[:3] + LARGE_CELLS[9:10], "between 1 kB and 1 MB", "still above at 1 kB, then undecided"),
        (LARGE_CELLS[:1] + LARGE_CELLS[9:], "between 1 kB and 1 MB", "by 1 MB at the latest"),
        (cell(1000, 80, **LARGE, completed=3), "not by 1 kB‡", "agrees"),
    ],
)
def test_a_threshold_is_put_in_words(run_of, large_cells, estimate, interval):
    table = network.thresholds_table(run_of(CLASSICAL_CELLS + large_cells))
    assert table.rows[0][2:] == ["time to the last byte", estimate, interval]


def test_without_a_classical_suite_a_remedy_is_set_against_the_suite_itself(run_of):
    run = run_of(LARGE_CELLS + REMEDIED_CELLS)
    made = network.remedies_figure(run)
    assert ([1, 10], [-10, 10]) in lines_of(made.figure.axes[0])
    assert "the same suite and no remedy" in made.caption
    assert "Suite matters" not in network.remedies_table(run).headings
    assert network.thresholds_table(run).headings == ["Not available"]
    assert "Of the 2 cases" in network.connections_text(run).paragraphs["remedies"]


@pytest.mark.slow
def test_a_grid_with_failures_a_reply_of_0_and_two_windows_is_labelled_and_legible(run_of):
    rows = []
    for initcwnd in (0, 20, 40):
        rows += cell(0, math.nan, 40, initcwnd=initcwnd) + cell(0, math.nan, 60, initcwnd=initcwnd, **LARGE)
        rows += cell(5000, 80, initcwnd=initcwnd)
        rows += cell(5000, 100 - initcwnd / 2, initcwnd=initcwnd, completed=3, **LARGE)
    rows[-3:] = [row | NONE_COMPLETED for row in rows[-3:]]
    run = run_of([row | {"preset": "5G", "loss_percent": 4} for row in rows])
    for figure_of in (network.against_reply, network.remedies_figure):
        made = figure_of(run)
        assert faults_of(made.figure) == []
        assert "attempts failed" in made.caption
        assert "There is no mark for" in made.caption
        assert made.figure.axes[-1].get_xticklabels()[0].get_text() == "0"
    table = network.remedies_table(run)
    assert table.headings[-3:-1] == ["An initial window of 20 packets", "An initial window of 40 packets"]
    assert table.rows[-1][-3:] == ["10.0 [9.7, 10.3]‡", "–‡", "an initial window of 20 packets"]
    assert "Some attempts failed" in network.connections_text(run).paragraphs["setup"]


def test_a_figure_may_be_limited_to_one_reply(run_of):
    run = run_of(ALL_CELLS)
    assert ([1], [20]) in lines_of(network.remedies_figure(run, response_bytes=1000).figure.axes[0])
    with pytest.raises(pqlab.PqlabError, match="nothing for 7"):
        network.against_reply(run, response_bytes=7)


def test_a_run_without_replies_says_how_to_measure_them():
    run = opened("network")
    for table_of in (network.thresholds_table, network.remedies_table):
        assert "sweeps=connections" in table_of(run).rows[0][0]
    for figure_of in (network.against_reply, network.remedies_figure):
        assert "sweeps=connections" in figure_of(run).figure.axes[0].texts[0].get_text()
    (sentence,) = filter(None, network.connections_text(run).paragraphs.values())
    assert "not measured; “pqlab run network --set sweeps=connections”" in sentence
