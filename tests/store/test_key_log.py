"""The secrets that `key_log` keeps for Wireshark lie in one private file, and go nowhere else."""

import re
import shutil
import stat
import subprocess
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.commands import ONE_CELL

import pqlab
from pqlab.store.format import KEY_LOG
from pqlab.workflows.scaffold import lay_out

SETTINGS = ONE_CELL | {"testbed": "local", "attempts": 3, "concurrency": 2, "telemetry": False}
LABELS = {
    "CLIENT_HANDSHAKE_TRAFFIC_SECRET",
    "SERVER_HANDSHAKE_TRAFFIC_SECRET",
    "CLIENT_TRAFFIC_SECRET_0",
    "SERVER_TRAFFIC_SECRET_0",
    "EXPORTER_SECRET",
}


def logged(out="run", **changes):
    return pqlab.run("handshakes", out=out, key_log=True, **SETTINGS | changes)


def entries_of(run):
    """The label, the ClientHello's random and the secret of each line."""
    lines = (run.folder / KEY_LOG).read_text().splitlines()
    return [re.fullmatch(r"([A-Z_0]+) ([0-9a-f]{64}) ([0-9a-f]{64})", line).groups() for line in lines]


def assert_covers_every_attempt(run):
    labels_by_id = {}
    for label, random, _secret in entries_of(run):
        connection_id = int(random[:16], 16) % 2**63
        labels_by_id.setdefault(connection_id, set()).add(label)
    ids = run.table("attempts")["connection_id"]
    assert len(ids) > 0
    assert [labels_by_id.get(connection_id) for connection_id in ids] == [LABELS] * len(ids)


def has_a_secret(content, run):
    return any(secret.encode() in content for _label, _random, secret in entries_of(run))


def test_no_secret_is_kept_unasked():
    run = pqlab.run("handshakes", out="run", **SETTINGS)
    assert not list(run.folder.rglob(KEY_LOG))


@pytest.mark.parametrize("transport", ["tcp", "quic"])
def test_every_attempts_secrets_are_in_a_private_file_and_in_no_other(transport):
    run = logged(transport=transport)
    assert_covers_every_attempt(run)
    assert stat.S_IMODE((run.folder / KEY_LOG).stat().st_mode) == 0o600

    # The Parquet files have all that the journal had.
    assert "key_log" not in {table.name for table in (run.folder / "tables").iterdir()}
    for file in run.folder.rglob("*"):
        if file.suffix == ".parquet":
            assert not has_a_secret(str(pq.read_table(file).to_pydict()).encode(), run)
        elif file.is_file() and file.name != KEY_LOG:
            assert not has_a_secret(file.read_bytes(), run)


@pytest.mark.slow
def test_a_run_with_a_key_log_is_extended_pooled_listed_and_packed_without_giving_it_away(capsys):
    logged()
    run = pqlab.extend("run", repetitions=2)
    assert len(run.table("trials")) == 2
    assert_covers_every_attempt(run)

    pool = pqlab.pool([run, logged("second", repetitions=2)], out="pool")
    assert not (pool.folder / KEY_LOG).exists()
    assert not pqlab.list_runs([run, pool])["problem"].any()

    capsys.readouterr()
    archive = pqlab.pack(run, out="run.zip")
    said = capsys.readouterr().err
    assert f"{KEY_LOG} holds the secrets of the run's connections, and is not packed." in said
    assert "no part of a run" not in said
    with zipfile.ZipFile(archive) as packed:
        assert KEY_LOG not in {Path(name).name for name in packed.namelist()}
        assert not any(has_a_secret(packed.read(name), run) for name in packed.namelist())
    assert len(pqlab.load(archive).table("attempts")) == len(run.table("attempts"))


def test_git_ignores_a_key_log_wherever_it_is_in_a_project():
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    lay_out(Path("project"))
    subprocess.run(["git", "init", "-q"], cwd="project", check=True)
    asked = ["git", "check-ignore", f"kept/run/{KEY_LOG}", "kept/run/manifest.json"]
    ignored = subprocess.run(asked, cwd="project", capture_output=True, text=True).stdout
    assert ignored.split() == [f"kept/run/{KEY_LOG}"]
