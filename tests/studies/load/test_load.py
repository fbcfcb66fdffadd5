"""Open-loop load: the arrivals, the search, and what is reported of them."""

import math
import socket

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.agent import Server, dial, issue
from support.labs import closed_port

import pqlab
from pqlab.errors import PqlabError
from pqlab.report import load
from pqlab.studies.load import analysis as open_loop
from pqlab.studies.load import rate_search
from pqlab.studies.load.study import keeps_limit
from pqlab.study.finding import find_study

CLASSICAL = ("X25519", "ECDSA-P-256")
QUICK = {"testbed": "local", "kems": "X25519", "signatures": "ECDSA", "repetitions": 1, "in_flight": 2}
QUICK |= {"step_s": 0.02, "step_arrivals": 10}


def arriving(rate_per_s, *, poisson=False, seed=1):
    return {"rate_per_s": rate_per_s, "poisson": poisson, "seed": seed, "phase": 0}


def gaps_ms(**arrivals):
    """The schedule does not depend on the server, so none is needed."""
    ca_pem = issue("ECDSA-P-256")["ca_pem"]
    attempts = dial(
        closed_port(), *CLASSICAL, ca_pem, clients=4, attempts=2000, arrivals=arriving(20_000, **arrivals)
    )
    assert len(attempts) == 2000
    return np.diff(np.sort(attempts["start_ns"])) / 1e6


def test_arrivals_are_evenly_spaced_or_poisson_and_follow_their_seed():
    assert gaps_ms() == pytest.approx(0.05, abs=1e-5)
    first, again, other = (gaps_ms(poisson=True, seed=seed) for seed in (1, 1, 2))
    assert stats.kstest(first, stats.expon(scale=0.05).cdf).pvalue > 0.01
    assert first == pytest.approx(again, abs=1e-5)
    assert first != pytest.approx(other, abs=1e-5)


def test_a_stalled_server_delays_every_arrival_that_was_due_meanwhile():
    credentials = issue("ECDSA-P-256")
    with (
        Server(*CLASSICAL, credentials, one_worker=True, timeout_s=1.5) as server,
        socket.create_connection(("127.0.0.1", server.port)),
    ):
        attempts = dial(server.port, *CLASSICAL, credentials["ca_pem"], attempts=10, arrivals=arriving(1000))
    assert list(attempts["outcome"]) == ["ok"] * 10
    # A looping client would have seen one slow handshake, and nine quick ones.
    assert attempts["latency_ms"].min() > attempts["latency_ms"][0] - 10 > 50
    assert (attempts["lag_ms"][1:] > 40).all()
    assert (attempts["lag_ms"] + attempts["connect_ms"] < attempts["latency_ms"]).all()


def test_a_backlog_ends_with_a_row_for_every_arrival():
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        port, ca_pem = deaf.getsockname()[1], issue("ECDSA-P-256")["ca_pem"]
        attempts = dial(port, *CLASSICAL, ca_pem, attempts=500, timeout_s=0.1, arrivals=arriving(1e6))
    assert list(attempts["outcome"]) == ["timeout"] * 500
    assert attempts["connect_ms"].count() < 100


@given(st.floats(0.01, 1.99), st.integers(0, 8))
def test_the_search_brackets_the_true_limit(share, refinements):
    tried = []
    rate_search.search(lambda rate: tried.append(rate) or rate <= 1000 * share, 1000, None, refinements)
    below, above = (
        max([0, *(it for it in tried if it <= 1000 * share)]),
        min(it for it in tried if it > 1000 * share),
    )
    assert above - below <= 400 / 2**refinements + 1e-9
    assert len(set(tried)) == len(tried)


@given(
    st.lists(st.one_of(st.none(), st.floats(0, 11), st.floats(0, 9)), min_size=1, max_size=20),
    st.integers(0, 400),
)
def test_the_search_and_the_analysis_judge_a_step_alike(some, quick):
    rows = pa.table({"latency_ms": pa.array([*some, *[1.0] * quick], pa.float64())})
    judged = open_loop.step_metrics(rows.to_pandas().assign(outcome="ok", lag_ms=0), 10)
    assert keeps_limit(rows, 10) == judged["keeps_limit"]


@pytest.mark.parametrize(("failures", "p99_ms"), [(0, 99), (1, 99), (2, math.inf)])
def test_a_failure_counts_as_slower_than_any_limit(failures, p99_ms):
    attempts = pd.DataFrame({"latency_ms": [*range(1, 101 - failures), *[math.nan] * failures]})
    assert open_loop.step_metrics(attempts.assign(outcome="ok", lag_ms=0), 500)["latency_p99_ms"] == p99_ms


def test_given_rates_are_offered_and_a_limit_that_never_broke_is_only_a_lower_bound():
    run = pqlab.run("load", **QUICK, rates="500,250", arrivals="Fixed", p99_limit_ms=60_000, timeout_s=60)
    steps, attempts = run.table("steps"), run.table("attempts")
    assert list(steps["offered_per_s"][1:]) == [250, 500]
    assert list(steps["attempted"]) == list(attempts.groupby("step").size())
    assert np.diff(np.sort(attempts.query("step == 1")["start_ns"])) == pytest.approx(4e6, abs=2)
    assert list(run.table("summary")["highest_per_s"]) == [500]
    assert any("the true one is higher" in warning for warning in run.warnings())
    assert "cannot test that" in load.load_text(run).paragraphs["hosts"]

    other = pqlab.load(run.folder)
    other.manifest["hosts"]["client"] |= {"cpu": "Raspberry Pi 5", "shares_machine_with": []}
    other.manifest["hosts"]["server"] |= {"shares_machine_with": []}
    table = load.hosts_table(run, other)
    assert table.headings[1].endswith("→ the same machine")
    assert table.headings[2].startswith("Raspberry Pi 5")
    assert "unlike pairs were Raspberry Pi 5" in load.load_text(run, other).paragraphs["hosts"]


def test_a_limit_that_no_rate_keeps_gives_no_rate_and_not_zero():
    run = pqlab.run("load", **QUICK, p99_limit_ms=0.001, refinements=1)
    steps = run.table("steps")
    assert list(steps["offered_per_s"][1:] / steps["handshakes_per_s"][0]) == pytest.approx(
        [0.25, 0.5, 0.75, 1, 0.125]
    )
    assert run.table("summary")["highest_per_s"].isna().all()
    assert "no rate that was tried" in load.load_text(run).paragraphs["rates"]
    assert load.rates_table(run).rows[0][2] == "–"
    assert load.latency_figure(run).render("png")


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"rates": [0]}, "greater than 0"),
        ({"rates": 0.001}, "take over 3,600 s"),
        ({"rates": 1e6, "step_s": 3600}, "over 20,000,000 attempts"),
        ({"arrivals": "poison"}, "Did you mean 'poisson'"),
        ({"stack": "openssl", "client_process": "persistent"}, "sets its own pace"),
    ],
)
def test_an_impossible_load_is_refused_without_a_host(settings, says):
    with pytest.raises(PqlabError, match=says):
        find_study("load")("quick", settings)
