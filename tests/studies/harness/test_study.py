"""Measuring the harness study."""

import pytest
from support.labs import require_user_namespaces

import pqlab
from pqlab.report import harness
from pqlab.study.finding import find_study


@pytest.mark.slow
def test_across_a_round_trip_a_lone_worker_holds_each_client_for_one():
    require_user_namespaces()
    run = pqlab.run(
        "harness",
        testbed="namespaces",
        harnesses="one_worker_round_trip",
        round_trip_ms=30,
        kems="P-256",
        signatures="ECDSA",
        concurrency=6,
        repetitions=1,
        min_duration_s=0,
    )
    parts = run.table("breakdown").set_index("harness")
    cells = run.table("summary").set_index("harness")
    assert (parts.loc["one_worker_round_trip", ["connect_ms", "round_trips_ms"]] >= 30).all()
    assert parts.loc["baseline", "round_trips_ms"] < 30
    assert cells.loc["one_worker_round_trip", "handshakes_per_s"] < 1000 / 30
    assert harness.shape_table(run, pqlab.load("hoque2026")).rows[1][0] == "One worker + 30 ms more RTT"
    assert run.manifest["shaper"]
    assert run.manifest["harnesses"]["one_worker_round_trip"] == {
        "client_stack": "agent",
        "server_stack": "agent",
        "client_process": "persistent",
        "server_workers": "one",
        "nagle": False,
        "write_per_record": False,
        "added_round_trip_ms": 30,
        "tools": [],
    }


def test_the_study_switches_one_suite_and_breaks_down_all():
    settings = {"kems": "X25519", "signatures": "ML-DSA-44", "concurrency": [1, 2, 4], "min_duration_s": 0}
    run = pqlab.run("harness", testbed="local", harnesses="One-Worker, openssl", repetitions=1, **settings)
    levels = run.table("summary").groupby(["harness", "kem"], sort=False)["concurrency"].agg(list)
    assert levels.to_dict() == {
        ("baseline", "X25519"): [1, 4],
        ("baseline", "P-256"): [1, 2, 4],
        ("one_worker", "P-256"): [1, 2, 4],
        ("openssl", "P-256"): [1, 2, 4],
    }
    table = harness.shape_table(run, pqlab.load("hoque2026"))
    assert [row[0] for row in table.rows] == ["The baseline", "One worker", "OpenSSL's tools", "Published"]
    assert "0 gave the published shape" in harness.shape_text(run).paragraphs["abstract"]
    assert "OpenSSL 3." in run.setup()["other stacks"]
    assert len(harness.breakdown_table(run).rows) == 4


@pytest.mark.fast
def test_an_unknown_harness_gets_the_nearest_name():
    with pytest.raises(pqlab.PqlabError, match="Did you mean 'nagle'"):
        find_study("harness")("quick", {"harnesses": "nagel"})
