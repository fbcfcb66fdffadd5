"""Importing another paper's table of handshakes."""

import pytest
from support.imports import (
    HANDSHAKE_TABLE,
    WAYS_TO_SAVE_A_TABLE,
    assert_import_refused,
    assert_same_figures,
    imported,
)

pytestmark = pytest.mark.fast


@pytest.mark.parametrize("way", WAYS_TO_SAVE_A_TABLE)
def test_a_table_saved_by_a_spreadsheet_gives_the_same(way):
    assert_same_figures(HANDSHAKE_TABLE, WAYS_TO_SAVE_A_TABLE[way](HANDSHAKE_TABLE))


DOUBTFUL = {
    "line 4: an earlier line has the same": HANDSHAKE_TABLE + "X25519,ECDSA-P-256,1,3,4\n",
    "line 3: .* no number of clients": HANDSHAKE_TABLE.replace(",4,", ",2.5,"),
    "no column of figures": HANDSHAKE_TABLE.replace("latency_ms,rtt_ms", "latency_s,rtt"),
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
