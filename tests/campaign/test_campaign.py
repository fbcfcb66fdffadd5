"""Whole campaigns over real sshd."""

import json
import socket
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import ONE_CELL, processes_naming

import pqlab
from pqlab.store.format import IDLE
from pqlab.studies.handshakes.study import Handshakes
from pqlab.tls.handshake_trial import share_out


@pytest.mark.slow
def test_loopback_measures_over_ssh_and_leaves_nothing_behind(tmp_path, monkeypatch, capsys):
    with tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        before = datetime.now(UTC)
        settings = {"kems": ["mlkem512", "secp256r1"], "concurrency": [3, 1], "attempts": 4, "repetitions": 2}
        run = pqlab.run("handshakes", out="run", **ONE_CELL | settings)
        assert processes_naming(scratch) == []
        assert list(Path(scratch).iterdir()) == []

    summary, attempts, connections = map(run.table, ("summary", "attempts", "connections"))
    assert summary[["kem", "concurrency", "attempted", "completed"]].to_numpy().tolist() == [
        ["P-256", 1, 8, 8],
        ["P-256", 3, 24, 24],
        ["ML-KEM-512", 1, 8, 8],
        ["ML-KEM-512", 3, 24, 24],
    ]
    # The warm-up is in neither table, and the two join one to one.
    assert sorted(attempts["connection_id"]) == sorted(connections["connection_id"].unique())
    assert len(connections) == 64
    assert (attempts["negotiated_kem"].astype(str) == attempts["kem"].astype(str)).all()
    assert attempts["start_utc"].between(before, datetime.now(UTC)).all()
    assert (summary["server_cpu_ms_per_conn"] > 0).all()
    assert (summary["server_peak_memory_kb"] > 500).all()
    assert set(summary["path"]) == {"loopback"}
    output = capsys.readouterr()
    assert output.out == ""
    assert "expected to take" in output.err
    assert "left, trial 14/14" in output.err  # Each block has four cells, two controls and an idle baseline.


@pytest.mark.slow
def test_a_run_names_no_account_path_or_key_and_any_parquet_reader_opens_it(bench):
    run = pqlab.run("handshakes", testbed=bench.pair(), out="run", **ONE_CELL)
    stored = b"".join(file.read_bytes() for file in run.folder.rglob("*") if file.is_file())
    for secret in ("PRIVATE KEY", str(bench.folder), "127.0.0.1", f'"{socket.gethostname()}"'):
        assert secret.encode() not in stored
    assert not any(b"PRIVATE KEY-----\n" in file.read_bytes() for file in bench.workdir("").glob("*/*"))
    (file,) = run.folder.glob("tables/attempts/*.parquet")
    assert pd.read_parquet(file)[["kem", "outcome"]].drop_duplicates().to_numpy().tolist() == [
        ["X25519", "ok"]
    ]
    manifest = json.loads((run.folder / "manifest.json").read_text())
    assert manifest["format_version"] == 3
    assert manifest["hosts"]["ue2"]["libraries"]["liboqs"] == "0.13.0"
    assert manifest["hosts"]["ue2"]["implementations"]["HQC-128"] == "liboqs portable"


@pytest.mark.slow
def test_the_agent_is_uploaded_once_and_again_only_if_damaged(bench):
    testbed = bench.pair()
    pqlab.run("handshakes", testbed=testbed, out="first", **ONE_CELL)
    (client,), (server,) = (list(bench.workdir(name).iterdir()) for name in ("ue1", "ue2"))
    uploaded = client.stat()
    server.write_bytes(bytes(uploaded.st_size))
    pqlab.run("handshakes", testbed=testbed, out="second", **ONE_CELL)
    assert (client.stat().st_ino, client.stat().st_ctime_ns) == (uploaded.st_ino, uploaded.st_ctime_ns)
    assert server.read_bytes() == client.read_bytes()


@pytest.mark.slow
def test_several_client_hosts_share_the_load(bench):
    bench.host("ue1")
    bench.host("ue2")
    testbed = bench.testbed({"ue1": {}, "ue2": {}, "ue3": {"ssh": "local"}})
    run = pqlab.run(
        "handshakes", testbed=testbed, out="run", **ONE_CELL | {"concurrency": [1, 5], "attempts": 2}
    )
    made = run.table("attempts").groupby(["concurrency", "host"]).size()
    assert made.to_dict() == {(1, "ue1"): 2, (5, "ue1"): 6, (5, "ue3"): 4}
    assert list(run.table("summary")["completed"]) == [2, 10]


@pytest.mark.slow
def test_a_path_is_labelled_as_it_is_not_as_the_file_says(bench, capsys):
    run = pqlab.run("handshakes", testbed=bench.pair(path="lan"), out="run", **ONE_CELL)
    assert set(run.table("summary")["path"]) == {"loopback"}
    assert "crosses loopback, not lan" in capsys.readouterr().err


def test_failed_attempts_are_rows_and_leave_the_metrics_missing():
    run = pqlab.run(
        "handshakes", testbed="local", out="run", **ONE_CELL | {"kems": "HQC-128", "timeout_s": 0.0005}
    )
    (cell,) = run.table("summary").to_dict("records")
    assert (cell["attempted"], cell["completed"], cell["completion_rate"]) == (10, 0, 0)
    assert pd.isna([cell["latency_ms"], cell["energy_mj_per_conn"]]).all()
    assert any("10 of 10 attempts failed" in warning for warning in run.warnings())


@pytest.mark.slow
def test_nothing_is_overwritten():
    first, second = (pqlab.run("handshakes", testbed="local", **ONE_CELL) for _ in range(2))
    assert first.folder != second.folder
    assert first.folder.parent == Path("data/runs")
    with pytest.raises(pqlab.PqlabError, match="already holds a finished run"):
        pqlab.run("handshakes", testbed="local", out=first.folder, **ONE_CELL)
    with pytest.raises(pqlab.PqlabError, match="holds other files"):
        pqlab.run("handshakes", testbed="local", out="data", **ONE_CELL)


def test_the_profiles_have_the_grids_that_the_docs_promise():
    full, quick = (Handshakes(profile, {}) for profile in ("full", "quick"))
    assert full.requested["concurrency"] == [1, 4, 10, 20, 40]
    assert [full.requested[name] for name in ("attempts", "repetitions", "min_duration_s")] == [8, 9, 0.2]
    assert (full.cell_count(), quick.cell_count(), quick.requested["repetitions"]) == (100, 60, 7)
    assert (full.requested["replicates"], quick.requested["replicates"]) == (5, 1)
    # Idle power is measured in the energy pass, or in every block of a run that has no such pass.
    assert IDLE not in quick.cells()
    assert IDLE in Handshakes("quick", {"energy_window_s": 0}).cells()


@given(st.integers(1, 4000), st.integers(1, 63))
def test_clients_are_shared_out_evenly(clients, hosts):
    shares = share_out(clients, hosts)
    assert sum(shares) == clients
    assert max(shares) - min(shares) <= 1
