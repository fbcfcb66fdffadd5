"""The signs of TCP's own delays: a delayed ACK, and a full listen queue."""

import contextlib
import math
import socket

import numpy as np
import pandas as pd
import pytest
from support.agent import Agent
from support.commands import ONE_CELL

import pqlab
from pqlab.tls.analysis import tcp_artefacts


def is_delayed_ack_warned_of(**harness):
    run = pqlab.run("handshakes", testbed="local", attempts=15, telemetry=False, **ONE_CELL, **harness)
    return any("extra 40 ms" in warning for warning in run.warnings())


def test_nagle_with_small_writes_is_warned_of_and_the_default_is_not():
    # The stall is a race: an ACK that rides on the server's later records prevents it.
    assert any(is_delayed_ack_warned_of(nagle=True, write_per_record=True) for _ in range(10))
    assert not is_delayed_ack_warned_of()


@pytest.mark.fast
def test_only_a_narrow_unexplained_cluster_is_a_delayed_ack():
    random = np.random.default_rng(1)
    fast = random.normal(1, 0.1, 900)
    stalled = random.uniform(40, 44, 100)
    assert tcp_artefacts.has_delayed_ack_mode([*fast, *stalled], explained_ms=1)
    # A slow signature on a small board.
    assert not tcp_artefacts.has_delayed_ack_mode(stalled, explained_ms=38)
    assert not tcp_artefacts.has_delayed_ack_mode(random.normal(42, 12, 1000), explained_ms=1)
    assert not tcp_artefacts.has_delayed_ack_mode([*fast, *stalled[:5]], explained_ms=1)


def overfill_a_listen_queue():
    with socket.create_server(("127.0.0.1", 0), backlog=1) as listener, contextlib.ExitStack() as opened:
        for _ in range(8):
            client = opened.enter_context(socket.socket())
            client.settimeout(0.02)
            client.connect_ex(listener.getsockname())


def test_a_full_listen_queue_is_counted_and_warned_of(tmp_path):
    with Agent("idle", duration_s=None, recording={"folder": str(tmp_path), "sensors": None}) as agent:
        agent.send("start")
        agent.expect("started")
        overfill_a_listen_queue()
        agent.send("stop")
        overflows = agent.expect("done")["listen_overflows"]
    assert overflows >= 4
    trials = pd.DataFrame({"listen_overflows": [overflows, 0, math.nan], "delayed_ack": False})
    (warning,) = tcp_artefacts.artefact_warnings(trials)
    assert warning.startswith("in 1 of 3 trials a listen queue")
