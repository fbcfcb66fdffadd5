"""The harness's switches, the breakdown of a latency, and the signs of TCP's own delays."""

import contextlib
import math
import socket
import threading
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agent import Agent, Server, dial, issue
from support.commands import ONE_CELL
from support.labs import require_user_namespaces
from support.paths import DATA

import pqlab
from pqlab.errors import PqlabError
from pqlab.report import harness
from pqlab.studies.harness import analysis as harness_shape
from pqlab.study.finding import find_study
from pqlab.tls import harness_words
from pqlab.tls.analysis import breakdown, tcp_artefacts
from pqlab.tls.harness_settings import Harness

CLASSICAL = ("X25519", "ECDSA-P-256")
QUICK = ONE_CELL | {"testbed": "local", "attempts": 5, "telemetry": False}


def parts_of(suite=CLASSICAL, before=lambda port: contextlib.nullcontext(port), attempts=3, **changes):
    credentials = issue(suite[1])
    with Server(*suite, credentials, **changes) as server:
        with before(server.port) as port:
            # The kernel begins to stamp packets a moment after it is first asked to.
            time.sleep(0.05)
            made = dial(port, *suite, credentials["ca_pem"], attempts=attempts)
        return breakdown.split_latencies(made, server.connections())


@pytest.mark.parametrize(
    ("suite", "costliest"),
    [(("HQC-128", "ECDSA-P-256"), "key_exchange_ms"), (("X25519", "SPHINCS+-SHA2-128f-simple"), "sign_ms")],
)
def test_the_cost_of_an_algorithm_lands_in_its_own_part(suite, costliest):
    parts = parts_of(suite)
    work = parts[["key_exchange_ms", "sign_ms", "verify_ms"]]
    assert (work > 0).all(axis=None)
    assert (work[costliest] > 0.6 * work.sum(axis=1)).all()
    assert parts["startup_ms"].isna().all()
    assert (parts.drop(columns="startup_ms") > -0.05).all(axis=None)


def test_a_slow_path_lands_in_the_round_trips():
    @contextlib.contextmanager
    def through_a_delay(port):
        def copy(source, sink):
            with contextlib.suppress(OSError):
                while chunk := source.recv(65536):
                    time.sleep(0.05)
                    sink.sendall(chunk)
                sink.shutdown(socket.SHUT_WR)

        def relay():
            with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=copy, args=(near, far), daemon=True).start()
                copy(far, near)

        with socket.create_server(("127.0.0.1", 0)) as listener:
            threading.Thread(target=relay, daemon=True).start()
            yield listener.getsockname()[1]

    (row,) = parts_of(before=through_a_delay, attempts=1).itertuples()
    assert 100 <= row.round_trips_ms <= row.latency_ms


def test_one_worker_makes_the_next_client_wait_and_that_lands_at_the_server():
    @contextlib.contextmanager
    def behind_a_silent_client(port):
        with socket.create_connection(("127.0.0.1", port)):
            yield port

    credentials = issue("ECDSA-P-256")
    with Server(*CLASSICAL, credentials, one_worker=True) as server, behind_a_silent_client(server.port):
        assert list(
            dial(server.port, *CLASSICAL, credentials["ca_pem"], attempts=1, timeout_s=0.2)["outcome"]
        ) == ["timeout"]
    (row,) = parts_of(before=behind_a_silent_client, attempts=1, one_worker=True, timeout_s=1.5).itertuples()
    assert row.server_wait_ms > 0.5 * row.latency_ms > 50


def test_parts_are_joined_by_connection_and_add_up():
    attempts = pd.DataFrame(
        {"connection_id": [1, 2, 3], "outcome": ["ok", "ok", "timeout"], "latency_ms": [20, 30, None]}
    ).assign(
        connect_ms=2,
        key_exchange_ms=1,
        sign_ms=0,
        verify_ms=3,
        stalled_ms=0.5,
        startup_ms=math.nan,
        awaited_ms=[12, 22, 0],
    )
    connections = pd.DataFrame({"connection_id": [2, 1], "answer_ms": [19, 9], "stalled_ms": [11, 1]}).assign(
        outcome="ok", key_exchange_ms=2, sign_ms=5
    )
    means = breakdown.mean_parts(attempts, connections)
    expected = {"connect_ms": 2, "key_exchange_ms": 3, "sign_ms": 5, "verify_ms": 3, "round_trips_ms": 3}
    expected |= {
        "server_wait_ms": 6,
        "client_wait_ms": 0.5,
        "rest_ms": 2.5,
        "latency_ms": 25,
        "handshakes": 2,
    }
    assert means == pytest.approx(expected | {"startup_ms": math.nan}, nan_ok=True)
    alone = breakdown.mean_parts(attempts, connections.iloc[:0])
    assert math.isnan(alone["key_exchange_ms"])  # The client's half is not the key exchange.
    assert alone["rest_ms"] == 25 - 2 - 3 - 0.5


def test_a_process_for_each_handshake_counts_its_start_and_says_so():
    run = pqlab.run("handshakes", **QUICK, client_process="per_handshake", server_workers=1)
    attempts = run.table("attempts")
    assert list(attempts["outcome"]) == ["ok"] * 5
    assert (attempts["startup_ms"] > 0).all()
    assert (attempts["startup_ms"] + attempts["connect_ms"] < attempts["latency_ms"]).all()
    assert set(attempts["connection_id"]) == set(run.table("connections")["connection_id"])
    assert "its start counts as latency), one server worker" in run.provenance()
    assert run.table("summary")["harness"][0] == "client_process=per_handshake server_workers=one"
    assert "Starting the process" in harness.breakdown_table(run).headings


def test_a_run_from_before_the_harness_was_a_parameter_had_the_default():
    old = pqlab.load(DATA / "stand-in-pis")
    assert vars(Harness()) == harness_words.DEFAULT == harness_words.harness_of({})
    assert set(old.table("summary")["harness"]) == {"default"}
    assert harness.breakdown_table(old).headings[3:] == ["TCP connect", "Unexplained rest"]


def test_nagle_with_small_writes_is_warned_of_and_the_default_is_not():
    def is_warned_of(**switches):
        run = pqlab.run("handshakes", **QUICK | {"attempts": 15}, **switches)
        return any("extra 40 ms" in warning for warning in run.warnings())

    # The stall is a race: an ACK that rides on the server's later records prevents it.
    assert any(is_warned_of(nagle=True, write_per_record=True) for _ in range(10))
    assert not is_warned_of()


def test_only_a_narrow_unexplained_cluster_is_a_delayed_ack():
    random = np.random.default_rng(1)
    fast, stalled = random.normal(1, 0.1, 900), random.uniform(40, 44, 100)
    assert tcp_artefacts.has_delayed_ack_mode([*fast, *stalled], explained_ms=1)
    assert not tcp_artefacts.has_delayed_ack_mode(
        stalled, explained_ms=38
    )  # A slow signature on a small board.
    assert not tcp_artefacts.has_delayed_ack_mode(random.normal(42, 12, 1000), explained_ms=1)
    assert not tcp_artefacts.has_delayed_ack_mode([*fast, *stalled[:5]], explained_ms=1)


def test_a_full_listen_queue_is_counted_and_warned_of(tmp_path):
    with Agent("idle", duration_s=None, recording={"folder": str(tmp_path), "sensors": None}) as agent:
        agent.send("start")
        agent.expect("started")
        with socket.create_server(("127.0.0.1", 0), backlog=1) as listener, contextlib.ExitStack() as opened:
            for _ in range(8):
                client = opened.enter_context(socket.socket())
                client.settimeout(0.02)
                client.connect_ex(listener.getsockname())
        agent.send("stop")
        overflows = agent.expect("done")["listen_overflows"]
    assert overflows >= 4
    trials = pd.DataFrame({"listen_overflows": [overflows, 0, math.nan], "delayed_ack": False})
    (warning,) = tcp_artefacts.artefact_warnings(trials)
    assert warning.startswith("in 1 of 3 trials a listen queue")


def trials_growing(exponent, cpu_percent, noise=(1, 1.01, 0.99)):
    rows = [(level, 30 * level**exponent * factor) for level in (1, 4, 20) for factor in noise]
    return pd.DataFrame(rows, columns=["concurrency", "latency_ms"]).assign(
        server_own_cpu_percent=cpu_percent
    )


@given(st.floats(-1, 2))
def test_the_exponent_of_a_power_law_is_recovered(exponent):
    found = harness_shape.growth_exponent(trials_growing(exponent, 1))
    assert found.value == pytest.approx(exponent, abs=1e-9)
    assert found.low < exponent < found.high


@pytest.mark.parametrize(
    ("trials", "verdict"),
    [
        (trials_growing(1, 2), "yes"),
        (trials_growing(1, 50), "no"),
        (trials_growing(0, 2), "no"),
        (trials_growing(1, 2, noise=(0.5, 1, 2)), "unclear"),
        (trials_growing(1, 2, noise=(1,)), "unclear"),
    ],
)
def test_the_published_shape_needs_both_signs_beyond_doubt(trials, verdict):
    assert harness_shape.shape(trials)["published_shape"] == verdict


def test_the_published_table_has_the_published_shape():
    cells = pqlab.load("hoque2026").trials().query("kem == 'P-256' and signature == 'ECDSA-P-256'")
    shape = harness_shape.published_shape(cells)
    assert shape["exponent"] == pytest.approx(1, abs=0.05)
    assert shape["published_shape"] == "yes"


def test_across_a_round_trip_a_lone_worker_holds_each_client_for_one():
    require_user_namespaces()
    suite = {
        "kems": "P-256",
        "signatures": "ECDSA",
        "harnesses": "one_worker_round_trip",
        "concurrency": 6,
        "repetitions": 1,
    }
    run = pqlab.run("harness", testbed="namespaces", round_trip_ms=30, min_duration_s=0, **suite)
    parts, cells = (run.table(name).set_index("harness") for name in ("breakdown", "summary"))
    assert (parts.loc["one_worker_round_trip", ["connect_ms", "round_trips_ms"]] >= 30).all()
    assert parts.loc["baseline", "round_trips_ms"] < 30
    assert cells.loc["one_worker_round_trip", "handshakes_per_s"] < 1000 / 30
    assert harness.shape_table(run, pqlab.load("hoque2026")).rows[1][0] == "One worker + 30 ms more RTT"


def test_the_study_switches_one_suite_and_breaks_down_all():
    settings = {"kems": "X25519", "signatures": "ML-DSA-44", "concurrency": [1, 2, 4], "min_duration_s": 0}
    run = pqlab.run("harness", testbed="local", harnesses="One-Worker, openssl", repetitions=1, **settings)
    cells = run.table("summary").groupby(["harness", "kem"], sort=False)["concurrency"].agg(list).to_dict()
    assert cells == {
        ("baseline", "X25519"): [1, 4],
        **{(name, "P-256"): [1, 2, 4] for name in ("baseline", "one_worker", "openssl")},
    }
    published = pqlab.load("hoque2026")
    assert [row[0] for row in harness.shape_table(run, published).rows] == [
        "The baseline", "One worker", "OpenSSL's tools", "Published",
    ]  # fmt: skip
    assert "0 gave the published shape" in harness.shape_text(run).paragraphs["abstract"]
    assert "OpenSSL 3." in run.setup()["other stacks"]
    assert len(harness.breakdown_table(run).rows) == 4
    with pytest.raises(PqlabError, match="Did you mean 'nagle'"):
        find_study("harness")("quick", {"harnesses": "nagel"})
