"""Splitting what a 5G path adds, and finding its drops, against answers worked out by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.paths import REFERENCE_5G

import pqlab
from pqlab import report
from pqlab.results.catalogue import newest_runs
from pqlab.studies.handshakes import twins
from pqlab.studies.handshakes.analysis import path_parts
from pqlab.studies.handshakes.analysis.hoques_set_up import explained_shares
from pqlab.tls.analysis import user_plane
from pqlab.tls.exhibits import labels

CELL = {"kem": "X25519", "signature": "ECDSA-P-256", "concurrency": 1}


@pytest.fixture(scope="module")
def run():
    return pqlab.load(REFERENCE_5G)


@pytest.fixture(scope="module")
def lan(run):
    return run.lan_twin()


def over_tcp(rows, columns):
    of_tcp = [column for column in columns if column != "lost_packets"]
    return pd.DataFrame(rows, columns=of_tcp).assign(lost_packets=math.nan)


def attempts(*rows):
    return over_tcp(rows, path_parts.ATTEMPT_COLUMNS)


def connections(*rows):
    return over_tcp(rows, path_parts.CONNECTION_COLUMNS)


def forwarding(*rows):
    return pd.DataFrame(rows, columns=list(path_parts.FORWARDING_COLUMNS))


def trials(*rows):
    columns = ["latency_ms", "loss_ms", "transit_ms", *path_parts.FORWARDING]
    return pd.DataFrame(rows, columns=columns, dtype=float).assign(**CELL)


@pytest.mark.fast
def test_a_trial_is_split_into_loss_transit_and_each_programs_time():
    parts = path_parts.split_trial(
        attempts(
            (1, "ok", 10, 0, 2, 7),
            (2, "ok", 12, 0, 4, 7),
            (3, "ok", 1010, 1, 2, 7),
            (4, "ok", 212, 0, 2, 207),
            (5, "timeout", None, 3, None, None),
        ),
        connections((1, "ok", 0, 3), (2, "ok", 0, 3), (3, "ok", 0, 3), (4, "ok", 1, 3)),
        forwarding(
            *[(1, "ue", 1), (1, "ue", 0.5), (1, "gnb", 2), (1, "upf", 1)],
            *[(2, "ue", 1), (2, "ue", 1.5), (2, "gnb", 4), (2, "upf", 1)],
            *[(4, "ue", 9), (4, "ue", 9), (4, "gnb", 9), (4, "upf", 9)],
        ),
    )
    assert parts == path_parts.TrialParts(
        latency_ms=311, loss_ms=300, transit_ms=7, ue_ms=2, gnb_ms=3, upf_ms=1
    )


@pytest.mark.fast
def test_over_quic_lost_packets_stand_for_retransmissions_and_nothing_connects():
    of_client = attempts((1, "ok", 10, None, None, 7), (2, "ok", 210, None, None, 207))
    of_server = connections((1, "ok", None, 3), (2, "ok", None, 3))
    parts = path_parts.split_trial(
        of_client.assign(lost_packets=0), of_server.assign(lost_packets=[0, 1]), forwarding()
    )
    assert (parts.latency_ms, parts.loss_ms, parts.transit_ms) == (110, 100, 4)


@pytest.mark.fast
def test_a_handshake_that_one_host_missed_gives_no_forwarding_time():
    parts = path_parts.split_trial(
        attempts((1, "ok", 10, 0, 2, 7), (2, "ok", 10, 0, 2, 7)),
        connections((1, "ok", 0, 3), (2, "ok", 0, 3)),
        forwarding((1, "ue", 1), (1, "ue", 1), (1, "gnb", 2), (2, "ue", 1), (2, "gnb", 8)),
    )
    assert (parts.ue_ms, parts.gnb_ms) == (2, 2)
    assert np.isnan(parts.upf_ms)


@pytest.mark.fast
def test_the_added_time_is_the_5g_runs_less_the_lans_part_by_part():
    over_5g = trials((20, 4, 11, 2, 5, 1), (22, 6, 11, 2, 5, 1))
    over_lan = trials((3, 0, 1, None, None, None), (5, 0, 1, None, None, None))
    (cell,) = path_parts.added_time(over_5g, over_lan).to_dict("records")
    assert {name: cell[name] for name in ("added_ms", *path_parts.PARTS)} == {
        "added_ms": 17,
        "round_trips_ms": 2,
        "ue_ms": 2,
        "gnb_ms": 5,
        "upf_ms": 1,
        "loss_ms": 5,
        "rest_ms": 2,
    }


times = st.floats(0.1, 1000)
some_trials = st.lists(st.tuples(times, *[times | st.none()] * 5), min_size=1, max_size=4)


@given(some_trials, some_trials)
def test_the_parts_add_up_whichever_were_measured(over_5g, over_lan):
    added = path_parts.added_time(trials(*over_5g), trials(*over_lan))
    assert added[list(path_parts.PARTS)].sum(axis=1)[0] == pytest.approx(added["added_ms"][0], abs=1e-9)


@pytest.mark.fast
def test_drops_are_counted_once_a_host_and_named_by_their_queue():
    rows = pd.DataFrame(
        [
            (1, 40, "core", "nr-gnb", 7, None),
            (1, 40, "core", "open5gs-upfd", 7, None),
            (2, 40, "core", "nr-gnb", 1, None),
            (2, 40, "core", "open5gs-upfd", 1, None),
            (2, 40, "ue1", "nr-ue", 0, 20),
            (3, 1, "ue1", "modem", 5, 0),
        ],
        columns=["trial", "concurrency", "host", "program", "udp_drops", "tunnel_drops"],
    )
    dropped = user_plane.drops(rows, ["concurrency"])
    cells = user_plane.with_drops(pd.DataFrame({"concurrency": [1, 40]}), dropped, ["concurrency"])
    assert list(cells["dropped_packets"]) == [0, 28]
    assert list(cells["dropped_at"]) == [
        "",
        "nr-ue on ue1 (tunnel): 20; nr-gnb or open5gs-upfd on core (UDP socket): 8",
    ]
    assert "dropped 28 packets, in 1 of the 2 cells" in labels.drops_note(cells)
    assert labels.drops_note(cells.iloc[:1]) == ""


@pytest.mark.fast
def test_the_share_of_a_published_latency_that_the_path_explains():
    cell = CELL | {"concurrency": 40}
    added = pd.DataFrame([cell | {"added_ms": 50, "added_ms_ci_low": 40, "added_ms_ci_high": 60}])
    published = pd.DataFrame([cell | {"latency_ms": 1000, "rtt_ms": 5}])
    (shares,) = explained_shares(added, published).to_dict("records")
    assert [shares[f"explained_percent{end}"] for end in ("", "_ci_low", "_ci_high")] == [5, 4, 6]
    assert (shares["published_round_trips_percent"], shares["turn_ms"]) == (1, 25)


@pytest.mark.slow
def test_of_the_stored_runs_the_one_over_5g_is_the_main_one_and_finds_its_twins(run, lan):
    assert newest_runs(REFERENCE_5G.parent)["handshakes"] == REFERENCE_5G
    found = [lan, run.bssl_twin(), run.bssl_twin().lan_twin()]
    assert [twin.folder.name for twin in found] == [
        "handshakes-lan",
        "handshakes-5g-bssl",
        "handshakes-lan-bssl",
    ]
    assert len(run.added_time(lan)) == 20 * 5


@pytest.mark.slow
def test_hqc_128_is_set_beside_the_papers_hqc_and_the_caption_says_so(run, monkeypatch):
    monkeypatch.setattr(twins, "is_hoques_set_up", lambda manifest: True)  # The bssl twin has only one suite.
    table = report.hoques_set_up_table(run, pqlab.load("hoque2026"))
    published_ms = table.data.set_index(list(CELL))["published_latency_ms"]
    assert published_ms["HQC-128", "ECDSA-P-256", 40] == 2250
    assert "its HQC is taken to be HQC-128" in table.caption
    assert "HQC-128 ran portable code" in table.caption


@pytest.mark.slow
def test_chosen_loads_go_into_the_key_of_the_added_time(run, lan):
    assert report.added_time_table(run, lan).key == "five-g-added"
    chosen = report.added_time_table(run, lan, [10, 4])
    assert chosen.key == "five-g-added-c4-c10"
    assert {row[1] for row in chosen.rows} == {"4", "10"}
    with pytest.raises(pqlab.PqlabError, match="Choose among 1, 4, 10, 20 and 40"):
        report.added_time_table(run, lan, [3])
