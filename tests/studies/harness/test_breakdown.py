"""The breakdown of a latency: each kind of delay lands in its own part."""

import contextlib
import math
import socket
import threading
import time

import pandas as pd
import pytest
from support.agent import Server, dial, issue
from support.commands import ONE_CELL
from support.paths import DATA

import pqlab
from pqlab.report import harness
from pqlab.tls.analysis import breakdown
from pqlab.tls.harness import Harness

CLASSICAL = ("X25519", "ECDSA-P-256")


def measure_parts(suite=CLASSICAL, way=contextlib.nullcontext, attempts=3, **server_options):
    """Break down a few handshakes. `way` is a context manager from the server's port to the port to dial."""
    credentials = issue(suite[1])
    with Server(*suite, credentials, **server_options) as server:
        with way(server.port) as port:
            # The kernel begins to stamp packets a moment after it is first asked to.
            time.sleep(0.05)
            made = dial(port, *suite, credentials["ca_pem"], attempts=attempts)
        return breakdown.split_latencies(made, server.connections())


@contextlib.contextmanager
def through_a_delay(port):
    """Relay one connection, and hold everything for 50 ms each way."""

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


@contextlib.contextmanager
def behind_a_silent_client(port):
    with socket.create_connection(("127.0.0.1", port)):
        yield port


@pytest.mark.parametrize(
    ("suite", "costliest"),
    [(("HQC-128", "ECDSA-P-256"), "key_exchange_ms"), (("X25519", "SPHINCS+-SHA2-128f-simple"), "sign_ms")],
)
def test_the_cost_of_an_algorithm_lands_in_its_own_part(suite, costliest):
    parts = measure_parts(suite)
    work = parts[["key_exchange_ms", "sign_ms", "verify_ms"]]
    assert (work > 0).all(axis=None)
    assert (work[costliest] > 0.6 * work.sum(axis=1)).all()
    assert parts["startup_ms"].isna().all()
    assert (parts.drop(columns="startup_ms") > -0.05).all(axis=None)


def test_a_slow_path_lands_in_the_round_trips():
    (row,) = measure_parts(way=through_a_delay, attempts=1).itertuples()
    assert 100 <= row.round_trips_ms <= row.latency_ms


def test_one_worker_makes_the_next_client_wait():
    credentials = issue("ECDSA-P-256")
    with Server(*CLASSICAL, credentials, one_worker=True) as server, behind_a_silent_client(server.port):
        attempts = dial(server.port, *CLASSICAL, credentials["ca_pem"], attempts=1, timeout_s=0.2)
    assert list(attempts["outcome"]) == ["timeout"]


def test_the_wait_for_one_worker_lands_at_the_server():
    parts = measure_parts(way=behind_a_silent_client, attempts=1, one_worker=True, timeout_s=1.5)
    (row,) = parts.itertuples()
    assert row.server_wait_ms > 0.5 * row.latency_ms > 50


@pytest.mark.fast
def test_parts_are_joined_by_connection_and_add_up():
    attempts = pd.DataFrame(
        {
            "connection_id": [1, 2, 3],
            "outcome": ["ok", "ok", "timeout"],
            "latency_ms": [20, 30, None],
            "awaited_ms": [12, 22, 0],
            "connect_ms": 2,
            "key_exchange_ms": 1,
            "sign_ms": 0,
            "verify_ms": 3,
            "stalled_ms": 0.5,
            "startup_ms": math.nan,
        }
    )
    connections = pd.DataFrame(
        {
            "connection_id": [2, 1],
            "answer_ms": [19, 9],
            "stalled_ms": [11, 1],
            "outcome": "ok",
            "key_exchange_ms": 2,
            "sign_ms": 5,
        }
    )
    expected = {
        "startup_ms": math.nan,
        "connect_ms": 2,
        "key_exchange_ms": 3,
        "sign_ms": 5,
        "verify_ms": 3,
        "round_trips_ms": 3,
        "server_wait_ms": 6,
        "client_wait_ms": 0.5,
        "rest_ms": 2.5,
        "latency_ms": 25,
        "handshakes": 2,
    }
    assert breakdown.mean_parts(attempts, connections) == pytest.approx(expected, nan_ok=True)

    without_server = breakdown.mean_parts(attempts, connections.iloc[:0])
    assert math.isnan(without_server["key_exchange_ms"])  # The client's half is not the key exchange.
    assert without_server["rest_ms"] == 25 - 2 - 3 - 0.5


def test_a_process_for_each_handshake_counts_its_start_and_says_so():
    settings = ONE_CELL | {"attempts": 5, "telemetry": False}
    run = pqlab.run(
        "handshakes", testbed="local", client_process="per_handshake", server_workers=1, **settings
    )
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
    assert "harness" not in old.manifest
    assert old.harness == Harness()
    assert set(old.table("summary")["harness"]) == {"default"}
    assert harness.breakdown_table(old).headings[3:] == ["TCP connect", "Unexplained rest"]
