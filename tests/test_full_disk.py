"""A full disk gives one line that says so and names the place, and leaves nothing half made."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import ONE_CELL, as_options
from support.paths import BIN, REFERENCE
from support.small_disk import on_small_disk

# Runs the command, lists what it left on the disk, and ends as it did.
THEN_LIST = '"$@"; status=$?; ls -A "$0"; exit $status'
RUN = ["run", "handshakes", "--out", "run", *as_options(ONE_CELL)]
SIGN_ON_A_FULL_DISK = """
import contextlib
from pqlab.studies.primitives.peers import Openssl
from pqlab.temporary import temporary_folder
with temporary_folder("peer") as folder:
    peer = Openssl("ML-DSA-44", folder)
    (folder / "message").write_bytes(b"its page is kept")
    with contextlib.suppress(OSError):
        (folder / "filler").write_bytes(bytes(2_000_000))
    peer.sign(b"hello")
"""


def assert_one_line(result, *phrases):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    last_line = result.stderr.splitlines()[-1]
    assert last_line.startswith("pqlab: ")
    assert len(last_line) < 600
    for phrase in phrases:
        assert str(phrase) in last_line


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "words"),
    [
        ("8k", [*RUN, "--testbed", "loopback"]),
        ("1m", [*RUN, "--testbed", "local"]),  # There is room for the folder, but not for the agent.
        ("4k", ["paper", "--from", REFERENCE, "--out", "paper"]),
    ],
)
def test_a_full_temporary_folder_is_named(tmp_path, size, words):
    disk = tmp_path / "disk"
    result = on_small_disk(disk, size, THEN_LIST, BIN / "pqlab", *words, env=os.environ | {"TMPDIR": disk})
    assert_one_line(result, "No space left", disk, "TMPDIR")
    assert result.stdout == ""


@pytest.mark.slow
def test_a_read_only_temporary_folder_is_named(tmp_path):
    disk = tmp_path / "disk"
    script = 'mount -o remount,bind,ro "$0" && TMPDIR="$0" "$@"'
    result = on_small_disk(disk, "1m", script, BIN / "pqlab", "doctor", "--testbed", "local")
    assert_one_line(result, "Read-only file system", disk, "TMPDIR")


def test_a_disk_that_fills_under_openssl_is_no_disagreement(tmp_path):
    disk = tmp_path / "disk"
    result = on_small_disk(disk, "1m", 'TMPDIR="$0" "$@"', sys.executable, "-c", SIGN_ON_A_FULL_DISK)
    assert f"PqlabError: cannot write to the temporary folder {disk}: No space left" in result.stderr


def test_new_leaves_nothing_on_a_full_disk(tmp_path):
    disk = tmp_path / "disk"
    result = on_small_disk(disk, "64k", THEN_LIST, BIN / "pqlab", "new", disk)
    assert_one_line(result, "No space left", disk)
    assert result.stdout == ""


def test_a_full_standard_output_is_named():
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([BIN / "pqlab", "new", "lab"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert_one_line(result, "No space left", "output")


def test_a_closed_standard_output_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([BIN / "pqlab", "new", "lab"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 1
    assert "pipe" not in result.stderr
