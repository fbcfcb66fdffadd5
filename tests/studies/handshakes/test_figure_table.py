"""Importing another paper's table of handshakes."""

from pathlib import Path

import pytest
from support.imports import (
    HANDSHAKE_TABLE,
    WAYS_TO_SAVE_A_TABLE,
    assert_import_refused,
    assert_same_figures,
    imported,
    imported_together,
)
from support.paths import DATA

import pqlab
from pqlab import PqlabError, report

pytestmark = pytest.mark.fast


@pytest.mark.parametrize("way", WAYS_TO_SAVE_A_TABLE)
def test_a_table_saved_by_a_spreadsheet_gives_the_same(way):
    assert_same_figures(HANDSHAKE_TABLE, WAYS_TO_SAVE_A_TABLE[way](HANDSHAKE_TABLE))


DOUBTFUL = {
    "line 4: an earlier line has the same": HANDSHAKE_TABLE + "X25519,ECDSA-P-256,1,3,4\n",
    "line 3: .* no number of clients": HANDSHAKE_TABLE.replace(",4,", ",2.5,"),
    "no column of figures": HANDSHAKE_TABLE.replace("latency_ms,rtt_ms", "latency_s,rtt"),
    "line 2, has the link 'LAN', but .* line 3, has '5G'": (
        "kem,signature,link,latency_ms\nX25519,ECDSA,LAN,1\nP-256,ECDSA,5G,30\n"
    ),
    "has the energy_source 'estimated', but .* has 'imported'": (
        "kem,signature,energy_mj_per_conn,energy_source\nX25519,ECDSA,1,estimated\nP-256,ECDSA,2,measured\n"
    ),
    "'5' under 'latency_ms' lies outside its interval": (
        "kem,signature,latency_ms,latency_ms_ci_low,latency_ms_ci_high\nX25519,ECDSA,5,1,2\n"
    ),
    "'98' under .* is above 1": "kem,signature,Completion rate (%)\nX25519,ECDSA,98\n",
    "only one end of an interval": "kem,signature,latency_ms,latency_ms_ci_low\nX25519,ECDSA,5,4\n",
    "thousands or a fraction": "kem;signature;latency_ms\nX25519;ECDSA;1,245\n",
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_a_doubtful_table_is_refused_with_its_cause(cause):
    assert_import_refused(DOUBTFUL[cause], says=cause)


@pytest.mark.parametrize("blank", ["inf", "", "NaN"])
def test_inf_and_empty_cells_are_missing_not_zero(blank):
    summary = imported(HANDSHAKE_TABLE.replace("4.7", blank)).table("summary")
    assert list(summary["rtt_ms"].isna()) == [True, True]


def test_a_gap_in_a_table_of_spaces_is_refused():
    heading = "kem signature latency_ms rtt_ms\n"
    assert_import_refused(f"{heading}X25519 ECDSA      4.7\n", says="line 2: a value is missing")
    assert list(imported(f"{heading}X25519 ECDSA nan 4.7\n").table("summary")["rtt_ms"]) == [4.7]


def test_a_repeated_line_is_read_once():
    results = imported(HANDSHAKE_TABLE + "X25519,ECDSA-P-256,1,1245,4.7\n")
    assert list(results.table("summary")["latency_ms"]) == [1245, 2.5]
    assert "trials" not in results.table("summary")
    assert "A line that repeats another was read once." in results.warnings()


@pytest.mark.parametrize(
    ("stated", "label"),
    [("Estimated", "estimated"), ("measured", "imported"), ("a guess", "imported as a guess")],
)
def test_a_table_may_say_where_its_energy_came_from(stated, label):
    results = imported(f"kem,signature,energy_mj_per_conn,energy_source\nX25519,ECDSA,3,{stated}\n")
    assert (f"Server energy (mJ/conn, {label})", "C=1") in report.end_to_end_table(results).columns


def test_a_caption_names_only_a_few_of_the_columns_that_were_left_out():
    others = [f"column {number}" for number in range(100)]
    results = imported(f"kem,signature,latency_ms,{','.join(others)}\nX25519,ECDSA,1\n")
    assert results.provenance().endswith("column 3, column 4 and 95 more. " + results.warnings()[-1])


def test_the_parts_of_a_table_may_be_in_several_files():
    parts = {
        "latency.csv": "kem,signature,latency_ms,rtt_ms\nX25519,ECDSA,1.5,\n",
        "rtt.csv": "kem,signature,latency_ms,rtt_ms\nX25519,ECDSA,1.5,0.5\nP-256,ECDSA,2.5,0.25\n",
    }
    summary = imported_together(parts).table("summary")
    assert summary[["kem", "latency_ms", "rtt_ms"]].to_numpy().tolist() == [
        ["X25519", 1.5, 0.5],
        ["P-256", 2.5, 0.25],
    ]
    assert "latency_ms_ci_low" not in summary


@pytest.mark.parametrize("order", [("bare.csv", "full.csv"), ("full.csv", "bare.csv")])
def test_a_figure_in_two_files_keeps_the_interval_that_one_gives(order):
    parts = {
        "bare.csv": "kem,signature,latency_ms\nX25519,ECDSA,3\n",
        "full.csv": "kem,signature,latency_ms,latency_ms_ci_low,latency_ms_ci_high\nX25519,ECDSA,3,2,4\n",
    }
    summary = imported_together({name: parts[name] for name in order}).table("summary")
    assert summary.filter(regex="^latency_ms").to_numpy().tolist() == [[3, 2, 4]]


@pytest.mark.parametrize(
    ("second", "says"),
    [
        (
            "kem,signature,host,latency_ms\nX25519,ECDSA,Pi,9\n",
            "a.csv and b.csv have different figures for X25519",
        ),
        (
            "kem,signature,host,latency_ms\nP-256,ECDSA,laptop,9\n",
            "has the host 'Pi', but b.csv, line 2, has",
        ),
    ],
)
def test_tables_of_two_machines_are_not_merged(second, says):
    with pytest.raises(PqlabError, match=says):
        imported_together({"a.csv": "kem,signature,host,latency_ms\nX25519,ECDSA,Pi,1\n", "b.csv": second})
    assert not Path("together").exists()


def test_an_earlier_releases_import_opens_with_the_same_summary():
    earlier = pqlab.load(DATA / "imported-table")
    assert earlier.origin == "Invented figures, table.csv"
    summary = earlier.table("summary")
    assert list(summary["latency_ms"]) == [1245, 2.5]
    assert summary.drop(columns="origin_note").equals(
        imported(HANDSHAKE_TABLE).table("summary").drop(columns="origin_note")
    )
