"""The network study's findings and outside checks follow the data: as expected, reversed, noisy or absent."""

import copy
import math

import numpy as np
import pandas as pd
import pytest
from support.figures import faults_of
from support.saved_numbers import opened

from pqlab.exhibits.text import Numbers
from pqlab.report import network
from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.exhibits import validation
from pqlab.studies.network.exhibits.findings.last_byte import last_byte_finding
from pqlab.studies.network.exhibits.findings.loss import loss_finding
from pqlab.studies.network.exhibits.findings.round_trips import round_trips_finding
from pqlab.studies.network.run import NetworkRun
from pqlab.studies.network.tables import _with_descriptions

pytestmark = pytest.mark.fast

STEADY = (0.999, 1.0, 1.001)
NOISY = (0.6, 1.0, 1.4)
ONE_TRIAL = STEADY[:1]
SEGMENT_BYTES = 1448
TRIAL = {
    "delay_ms": 15.5,
    "timeout_s": 1.25,
    "attempted": 4,
    "completed": 4,
    "achieved_rtt_ms": 31.0,
    "server_cpu_ms_per_conn": 0.0,
    "client_cpu_ms_per_conn": 0.0,
    "bytes_sent": 300,
    "bytes_received": 600,
    "handshake_bytes": 900,
    "mss_bytes": SEGMENT_BYTES,
    "initial_window_packets": 10,
    **dict.fromkeys(("latency_ms", "latency_median_ms", "ttlb_ms", "median_of_all_ms"), math.nan),
    **dict.fromkeys(("energy_mj_per_conn", "client_energy_mj_per_conn"), math.nan),
}


@pytest.fixture
def run_of(make_trials, monkeypatch):
    """Make a run that has the reference run's hosts, CUBIC, these synthetic trials, and no run beside it."""
    monkeypatch.setattr(NetworkRun, "congestion_control", "cubic")
    monkeypatch.setattr(validation.views, "find_run_with_replies", lambda folder: None)

    def make(rows):
        trials = make_trials([TRIAL | row for row in rows]).assign(trial=range(len(rows)))
        summary = trials.groupby(CELL, as_index=False).agg(
            trials=("repetition", "size"),
            attempted=("attempted", "sum"),
            completed=("completed", "sum"),
            handshake_bytes=("handshake_bytes", "mean"),
            median_of_all_ms=("median_of_all_ms", "mean"),
        )
        tables = {
            "summary": _with_descriptions(summary),
            "message_sizes": pd.DataFrame(columns=[*CELL, "sender", "message", "bytes"]),
        }
        run = copy.copy(opened("network"))
        run.forget_tables()
        run.trials = lambda: trials.drop(columns="times_ms", errors="ignore")
        run.times_to_complete_ms = lambda: dict(enumerate(trials.get("times_ms", [])))
        run.table = lambda name: tables[name].copy() if name in tables else NetworkRun.table(run, name)
        return run

    return make


def flight(signature, reply_bytes, round_trips, scatter=STEADY, **changes):
    rows = []
    for block, factor in enumerate(scatter, 1):
        row = {"signature": signature, "repetition": block, "bytes_received": reply_bytes}
        rows.append(row | {"latency_median_ms": 31 * round_trips * factor} | changes)
    return rows


@pytest.mark.parametrize(
    ("within", "beyond", "scatter", "headline"),
    [
        (2, 3, STEADY, "A large server reply costs an extra round trip"),
        (2, 2, STEADY, "A large server reply cost no extra round trip"),
        (3, 3, STEADY, "Size alone does not explain the round trips"),
        (2, 3, NOISY, "Whether size costs a round trip is undecided"),
        (2, 3, ONE_TRIAL, "Whether size costs a round trip is undecided"),
    ],
)
def test_the_finding_on_round_trips(run_of, within, beyond, scatter, headline):
    rows = flight("ML-DSA-65", 10_000, within, scatter) + flight("ML-DSA-87", 16_000, beyond, scatter)
    finding = round_trips_finding(Numbers(), run_of(rows))
    assert finding.headline == headline
    assert f"took {beyond}.00" in finding.summary
    assert "16.0 kB in 12 segments (X25519 + ML-DSA-87)" in finding.evidence


def test_one_handshake_that_breaks_the_rule_changes_the_finding(run_of):
    rows = flight("ML-DSA-65", 10_000, 2) + flight("ML-DSA-87", 16_000, 3) + flight("Falcon-512", 3000, 3)
    finding = round_trips_finding(Numbers(), run_of(rows))
    assert finding.headline == "Size alone does not explain the round trips"
    assert "1 of the 1 whose reply went beyond the window, and in 1 of the 2 whose" in finding.evidence


@pytest.mark.parametrize(
    "changes",
    [
        {"bytes_received": 12_000},
        {"bytes_sent": 16_000},
        {"initial_window_packets": 30},
        {"concurrency": 40},
        {"completed": 0},
    ],
)
def test_without_a_reply_that_alone_outgrows_the_usual_window_there_is_no_finding(run_of, changes):
    rows = flight("ML-DSA-65", 10_000, 2) + flight("ML-DSA-87", 16_000, 3, **changes)
    assert round_trips_finding(Numbers(), run_of(rows)) is None


def test_the_short_table_keeps_the_two_replies_that_the_finding_compares(run_of):
    rows = []
    for segments in range(1, 30):
        rows += flight("ML-DSA-65", segments * SEGMENT_BYTES, 2, intermediates=segments)
    shown = [row[2] for row in network.window_table(run_of(rows)).rows]
    assert shown == ["1", "8", "10", "11", "15", "22", "29"]


def lossy(small_late, large_late, attempts=1000, late_ms=math.inf, loss_percent=5):
    """Make three blocks of two suites, of whose attempts these shares take `late_ms`."""
    large = {"signature": "ML-DSA-65", "handshake_bytes": 9000}
    rows = []
    for block in (1, 2, 3):
        for suite, share in (({}, small_late), (large, large_late)):
            late = round(share * attempts)
            times_ms = np.repeat([70.0, late_ms], [attempts - late, late])
            rows.append(
                suite
                | {
                    "repetition": block,
                    "loss_percent": loss_percent,
                    "attempted": attempts,
                    "times_ms": times_ms,
                }
            )
    return rows


@pytest.mark.parametrize(
    ("rows", "headline", "summary"),
    [
        (lossy(0.1, 0.3), "missed more deadlines", "less often than those of 0.9 kB, by 20.0 ["),
        (lossy(0.3, 0.1), "missed fewer deadlines", "more often than those of 0.9 kB, by 20.0 ["),
        (lossy(0.1, 0.11), "made little difference", "which may be chance"),
        (
            lossy(0.1, 0, late_ms=90)[::2] + lossy(0, 0.011)[1::2],
            "mattered little on average",
            "which may be chance",
        ),
        (lossy(0.1, 0.2, attempts=10), "is undecided", "which may be chance"),
        (lossy(0.1, 0.3)[:2], "is undecided", "which may be chance"),
    ],
)
def test_the_finding_on_deadlines(run_of, rows, headline, summary):
    finding = loss_finding(Numbers(), run_of(rows))
    assert headline in finding.headline
    assert summary in finding.summary
    assert "no lossless link" in finding.evidence


def test_loss_does_not_get_the_blame_for_deadlines_that_are_missed_without_it(run_of):
    finding = loss_finding(Numbers(), run_of(lossy(0.1, 0.3) + lossy(0, 0.2, loss_percent=0)))
    assert "lost packets are not the only cause" in finding.meaning
    assert "Without loss it was 20.0 points." in finding.evidence


@pytest.mark.parametrize("rows", [lossy(0.1, 0.3, loss_percent=0), lossy(0.1, 0.3)[::2], lossy(1, 1)])
def test_without_two_suites_that_get_through_loss_there_is_no_finding(run_of, rows):
    assert loss_finding(Numbers(), run_of(rows)) is None


def test_a_loss_that_the_average_leaves_out_is_not_named(run_of):
    finding = loss_finding(Numbers(), run_of(lossy(0.1, 0.3) + lossy(1, 1, loss_percent=90)))
    assert "With 5% of the packets lost" in finding.evidence


def download(reply_bytes, ttlb_ms, scatter=STEADY, **changes):
    rows = []
    for block, factor in enumerate(scatter, 1):
        row = {
            "repetition": block,
            "response_bytes": reply_bytes,
            "latency_ms": 40.0,
            "ttlb_ms": ttlb_ms * factor,
        }
        rows.append(row | changes)
    return rows


LARGE = {"signature": "ML-DSA-44", "handshake_bytes": 9000}
BASELINE = download(1000, 60) + download(1_000_000, 980)


@pytest.mark.parametrize(
    ("short_ms", "long_ms", "scatter", "headline"),
    [
        (80, 1000, STEADY, "slow a short download, but hardly a long one"),
        (60, 1400, STEADY, "slow a long download, but hardly a short one"),
        (80, 1400, STEADY, "still slow the longest download"),
        (60, 980, STEADY, "add little even to the shortest"),
        (80, 1000, NOISY, "is not settled"),
        (80, 1000, ONE_TRIAL, "is not settled"),
    ],
)
def test_the_finding_on_the_last_byte(run_of, short_ms, long_ms, scatter, headline):
    rows = (
        BASELINE + download(1000, short_ms, scatter, **LARGE) + download(1_000_000, long_ms, scatter, **LARGE)
    )
    finding = last_byte_finding(Numbers(), run_of(rows))
    assert headline in finding.headline
    if scatter is not NOISY:
        assert f"accounted for {100 * (1 - 60 / short_ms):.1f}" in finding.summary


@pytest.mark.parametrize(
    ("resumed_ms", "with_window_ms", "says"),
    [
        (60, 70, "session resumption saved 20.0 [19.9, 20.1] ms of 80.0 ms, the most of 2 remedies"),
        (60, 60.01, "cannot tell that saving from that of an initial window of 30 packets"),
        (85, 90, "no remedy that we tried is shown to save time"),
    ],
)
def test_the_best_remedy_is_named_only_if_its_interval_sets_it_apart(
    run_of, resumed_ms, with_window_ms, says
):
    rows = BASELINE + download(1000, 80, **LARGE) + download(1000, resumed_ms, resumption=True, **LARGE)
    rows += download(1000, with_window_ms, initcwnd=30, **LARGE)
    assert says in last_byte_finding(Numbers(), run_of(rows)).evidence


@pytest.mark.parametrize(
    ("scatter", "headline"), [(STEADY, "some downloads of medium size"), (NOISY, "is not settled")]
)
def test_small_shares_at_both_ends_do_not_hide_a_large_one_between(run_of, scatter, headline):
    rows = BASELINE + download(1000, 60, **LARGE) + download(1_000_000, 980, **LARGE)
    rows += download(40_000, 90) + download(40_000, 120, scatter, **LARGE)
    assert headline in last_byte_finding(Numbers(), run_of(rows)).headline


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ({"rate_kbit_s": 1000}, "a round trip of 31 ms and a rate of 1 Mbit/s, using"),
        ({"delay_ms": 0}, "without added delay, using"),
    ],
)
def test_the_summary_of_a_download_names_its_link(run_of, link, words):
    rows = download(1000, 60, **link) + download(1000, 80, **link, **LARGE)
    assert words in last_byte_finding(Numbers(), run_of(rows)).summary


def test_the_suite_is_chosen_by_size_and_its_failures_are_named(run_of):
    slow_but_small = download(1000, 600, signature="Falcon-512", handshake_bytes=3000)
    finding = last_byte_finding(
        Numbers(), run_of(BASELINE + slow_but_small + download(1000, 80, completed=3, **LARGE))
    )
    assert "ML-DSA-44" in finding.summary
    assert "Some attempts failed" in finding.evidence
    assert "only the attempts that completed" in finding.summary


def test_a_run_with_one_suite_has_no_finding_and_no_check(run_of):
    run = run_of(download(1000, 80, delay_ms=0, **LARGE))
    paragraphs = network.key_findings_text(run).paragraphs
    assert [name for name, text in paragraphs.items() if text] == ["method"]
    assert validation.outside_checks(run) == []
    assert network.window_table(run).headings == network.quic_table(run).headings == ["Not available"]


@pytest.mark.parametrize(
    ("rows", "ours", "agrees"),
    [
        (flight("ML-DSA-65", 10_000, 2), "1.00", True),
        (flight("ML-DSA-65", 10_000, 3), "2.00", False),
        (flight("ML-DSA-65", 35_000, 3.2), "2.20", True),
        (flight("ML-DSA-65", 35_000, 2), "1.00", False),
        ([{"loss_percent": 10, "median_of_all_ms": 70}], "70", True),
        ([{"loss_percent": 10, "median_of_all_ms": math.inf}], ">1,250", False),
        ([{"loss_percent": 10, "median_of_all_ms": 70, "kem": "P256-FrodoKEM-640-AES"}], "70", False),
        ([{"transport": "quic", "delay_ms": 20, "median_of_all_ms": 41.2}], "1.03", True),
        ([{"transport": "quic", "delay_ms": 20, "median_of_all_ms": 82}], "2.05", False),
    ],
)
def test_an_outside_check_is_computed_from_the_run(run_of, rows, ours, agrees):
    (check,) = validation.outside_checks(run_of(rows))
    assert (check.ours, check.agrees) == (ours, agrees)


def test_a_check_without_a_like_cell_is_left_out(run_of, monkeypatch):
    other_link = [{"loss_percent": 10, "median_of_all_ms": 70, "burst_packets": 3}]
    assert validation.outside_checks(run_of(flight("ML-DSA-65", 20_000, 3) + other_link)) == []
    monkeypatch.setattr(NetworkRun, "congestion_control", "bbr")
    paced = flight("ML-DSA-65", 35_000, 3.5) + [{"loss_percent": 10, "median_of_all_ms": 70}]
    assert validation.outside_checks(run_of(paced)) == []


def test_the_papers_figure_has_one_level_of_loss_and_fits_a_column(run_of):
    rows = (
        lossy(0.1, 0.2, loss_percent=1) + lossy(0.1, 0.3, loss_percent=7) + lossy(0.5, 0.9, loss_percent=30)
    )
    made = network.on_time_figure(run_of(rows), width="column")
    (axes,) = made.figure.axes
    assert "at 7% loss" in made.caption
    assert {round(line.get_ydata()[0]) for line in axes.lines if len(line.get_ydata()) > 2} >= {70, 90}
    assert faults_of(made.figure) == []
