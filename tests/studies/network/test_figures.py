"""The marks of the network study's figures are its tables' numbers, whatever they are limited to."""

import copy

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from support.drawn_lines import assert_shows, drawn_lines
from support.figures import faults_of
from support.saved_numbers import opened

import pqlab
from pqlab.exhibits.plots import with_labels
from pqlab.report import network
from pqlab.studies.network.exhibits import suite_lines

CLASSICAL = "X25519 + ECDSA-P-256"
P256 = "P-256 + ECDSA-P-256"
PURE = "ML-KEM-768 + ML-DSA-65"
DELAYS = "loss_percent == 0 and concurrency == 1 and mtu == 1500 and handshake == 'plain'"
LOSSES = "concurrency == 40"


@pytest.fixture(scope="module")
def run():
    return opened("network")


def cells_of(run, suite, query, along, table="summary"):
    cells = with_labels(run.table(table)).query(query)
    return cells[cells["suite"] == suite].sort_values(along)


def with_summary(change):
    """Copy the reference run, with a summary that `change` has made of its own."""
    table = opened("network").table
    run = copy.copy(opened("network"))
    run.table = lambda name: change(table(name)) if name == "summary" else table(name)
    return run


def test_latency_and_its_share_are_the_tables(run):
    latency, share = map(drawn_lines, network.against_rtt(run).figure.axes)
    assert len(latency) == run.sweep("delay_ms").groupby(["kem", "signature"]).ngroups >= 5
    for suite, line in latency.items():
        cells = cells_of(run, suite, DELAYS, "delay_ms")
        assert line.x == pytest.approx(list(cells["achieved_rtt_ms"]))
        assert_shows(line, cells, "latency_ms")
    assert set(share) == set(latency) - {CLASSICAL, P256}
    for suite, line in share.items():
        assert_shows(line, cells_of(run, suite, DELAYS, "delay_ms", "post_quantum_share"), "share_percent")


def test_a_share_keeps_its_baseline_when_that_is_not_shown(run):
    figure = network.against_rtt(run, suites=PURE, delay_ms=[10, 30])
    _latency, share = map(drawn_lines, figure.figure.axes)
    cells = cells_of(run, PURE, f"{DELAYS} and delay_ms > 0", "delay_ms", "post_quantum_share")
    assert list(share) == [PURE]
    assert_shows(share[PURE], cells, "share_percent")
    baseline = P256 if "P-256" in set(run.sweep("delay_ms")["kem"]) else CLASSICAL
    assert f"adds to {baseline}" in figure.caption
    assert figure.caption.endswith(f"limited to {PURE}, and to a delay each way of 10 and 30 ms.")


def test_the_baseline_alone_has_no_share(run):
    figure = network.against_rtt(run, suites=CLASSICAL)
    assert len(figure.figure.axes) == 1
    assert "share" not in figure.caption


def test_a_limit_holds_for_the_published_packets_too(run):
    abbasi = opened("abbasi2025-tls")
    suite = "BIKE-L3 + ECDSA-P-256"
    figure = network.packets_figure(run, abbasi, kems="bikel3", mtu=[256, 512])
    measured, published = map(drawn_lines, figure.figure.axes)
    assert list(measured) == list(published) == [suite]
    assert_shows(measured[suite], cells_of(run, suite, "mtu <= 512", "mtu"), "data_packets")
    theirs = abbasi.trials().query("kem == 'BIKE-L3' and mtu <= 512").sort_values("mtu")
    assert published[suite].x == [256, 512]
    assert published[suite].y == list(theirs["data_packets"])


def test_an_mtu_that_was_not_published_gets_no_published_panel(run):
    figure = network.packets_figure(run, opened("abbasi2025-tls"), mtu=1400)
    assert [axes.get_title() for axes in figure.figure.axes] == ["Measured"]
    assert "Published" not in figure.caption


def test_the_outcomes_under_loss_are_the_summarys_up_to_the_timeout(run):
    metrics = ["on_time_percent", "median_of_all_ms", "p95_of_all_ms"]
    for metric, axes in zip(metrics, network.against_loss(run).figure.axes, strict=True):
        lines = drawn_lines(axes)
        assert len(lines) == 3
        for suite, line in lines.items():
            cells = cells_of(run, suite, LOSSES, "loss_percent")
            assert line.x == pytest.approx([0, 3, 10], abs=0.15)
            assert_shows(line, cells.filter(like=metric).clip(upper=1250), metric)


def test_one_level_of_loss_is_not_magnified_into_several(run):
    left, right = network.against_loss(run, loss_percent=10).figure.axes[0].get_xlim()
    assert left <= 0 < 10 < right


def test_many_suites_are_shifted_no_further_than_five():
    places = suite_lines.places_side_by_side(pd.DataFrame({"suite": range(30)}))
    assert (places.min(), places.max()) == (-2, 2)
    assert places.is_unique


def test_the_deadline_curves_are_the_tables(run):
    figure = network.against_deadline(run, loss_percent=10, kems=["x25519", "mlkem768"])
    (axes,) = figure.figure.axes
    lines = drawn_lines(axes)
    assert axes.get_title() == "10% loss"
    assert list(lines) == [CLASSICAL, PURE]
    for suite, line in lines.items():
        cells = cells_of(run, suite, "loss_percent == 10", "deadline_ms", "deadline_curve")
        assert line.x == pytest.approx(list(cells["deadline_ms"]), rel=0.02)
        assert_shows(line, cells, "on_time_percent")


def test_the_points_and_the_curve_against_size_are_the_tables(run):
    figure = network.against_size(run, loss_percent=10, kems=["x25519", "mlkem768"])
    (axes,) = figure.figure.axes
    points, bars = axes.collections
    cells = run.table("summary").query("loss_percent == 10 and kem in ['X25519', 'ML-KEM-768']")
    cells = cells.sort_values("handshake_bytes")
    expected = cells[["handshake_bytes", "on_time_percent"]].to_numpy()
    assert points.get_offsets().data == pytest.approx(expected, rel=0.002)
    intervals = cells[["on_time_percent_ci_low", "on_time_percent_ci_high"]].to_numpy()
    assert np.array(bars.get_segments())[:, :, 1] == pytest.approx(intervals)

    (curve,) = (line for line in axes.lines if len(line.get_xdata()))
    sizes, percents = curve.get_xydata().T
    slope, intercept = np.polyfit(np.log2(sizes), np.log(percents / (100 - percents)), 1)
    fit = run.table("size_fit").set_index("loss_percent").loc["10"]
    assert (np.exp(slope), intercept) == pytest.approx((fit["odds_ratio"], fit["intercept"]))
    assert "The fits are to every suite of the sweep" in figure.caption


def test_a_sweep_without_a_plain_handshake_has_its_own_sizes():
    run = with_summary(lambda cells: cells.query(LOSSES).assign(mutual_tls=True))
    assert len(network.against_size(run).figure.axes[0].collections[0].get_offsets()) == 6


def test_a_figure_says_if_no_handshake_completed():
    run = with_summary(
        lambda cells: cells.assign(latency_ms=np.nan, handshake_bytes=np.nan, data_packets=np.nan)
    )
    packets = network.packets_figure(run, opened("abbasi2025-tls"))
    for figure in (network.against_rtt(run), network.against_size(run), packets):
        assert figure.figure.axes[0].texts[0].get_text() == "No handshake of these cells completed."
        assert faults_of(figure.figure) == []


@pytest.mark.parametrize(
    ("draw", "limit", "says"),
    [
        (network.against_rtt, {"delay_ms": 15.5}, "nothing for 15.5. Choose from 0, 10"),
        (network.against_size, {"loss_percent": 0}, "nothing for 0. Choose from 3"),
        (network.against_loss, {"kems": "hqc128"}, "nothing for HQC-128"),
    ],
)
def test_a_limit_that_the_sweep_lacks_is_refused(run, draw, limit, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        draw(run, **limit)


def test_a_figure_that_the_user_has_open_is_not_drawn_on(run):
    own = pyplot.figure()
    network.against_size(run)
    pyplot.close(own)
    assert own.axes == []


def failing(cells, query, *metrics):
    cells.loc[cells.eval(query), cells.filter(regex="|".join(metrics)).columns] = np.nan
    return cells


def test_a_line_breaks_off_at_a_delay_at_which_nothing_completed():
    query = "kem == 'ML-KEM-768' and signature == 'ML-DSA-65' and delay_ms == 10"
    run = with_summary(lambda cells: failing(cells, query, "latency_ms", "achieved_rtt_ms"))
    figure = network.against_rtt(run, delay_ms=[0, 10, 30])
    line = drawn_lines(figure.figure.axes[0])[PURE]
    assert list(np.isnan(line.y)) == [False, True, False]
    assert line.bars[1] is None
    assert "no mark for 1 cell without a value" in figure.caption


def test_a_line_breaks_off_at_an_mtu_at_which_nothing_completed():
    run = with_summary(lambda cells: failing(cells, "kem == 'BIKE-L3' and mtu == 512", "data_packets"))
    figure = network.packets_figure(run, opened("abbasi2025-tls"), kems="bikel3")
    (line,) = drawn_lines(figure.figure.axes[0]).values()
    assert [mtu for mtu, packets in zip(line.x, line.y, strict=True) if np.isnan(packets)] == [512]
    assert "no mark for 1 cell without a value" in figure.caption
