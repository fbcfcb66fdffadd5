"""The sidecar's command line when its log is not read, its disk is full, or it is killed."""

import contextlib
import os
import re
import resource
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support.commands import assert_refused, wait_until
from support.sidecars import PATIENCE_S, Sidecar, Upstream, echo, issue, read_to_end, round_trip
from support.small_disk import on_small_disk

from pqlab.folders import exclusive
from pqlab.toolchain.cargo import agent_binary

QUEUED_MESSAGES = 32


@pytest.fixture(scope="module")
def agent():
    return agent_binary()


@pytest.fixture
def pair(agent, tmp_path):
    """A client sidecar and a server sidecar, before a function that echoes."""
    certificates = issue(agent, tmp_path / "pki", "amf", "nrf")
    with (
        Upstream(echo) as upstream,
        Sidecar(agent, "server", certificates, "nrf", upstream.port) as server,
        Sidecar(agent, "client", certificates, "amf", server.port, "--peer", "nrf") as client,
    ):
        yield client, server


def fill_log(sidecar):
    """Leave no room in the pipe that is the sidecar's standard error."""
    pipe = os.open(f"/proc/{sidecar.process.pid}/fd/2", os.O_WRONLY | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(pipe, b"\n" * 4096)
    os.close(pipe)


def send_plain_http(server, count):
    """Cause `count` messages. The sidecar writes one in 0.1 s at most, so the pauses are part of the input."""
    for _ in range(count):
        time.sleep(0.11)
        with server.dial() as connection, contextlib.suppress(ConnectionError):
            connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
            read_to_end(connection)
        server.failures()


@pytest.mark.slow
def test_an_unread_log_holds_up_no_traffic_and_is_told_what_it_missed(pair):
    client, server = pair
    fill_log(server)
    send_plain_http(server, QUEUED_MESSAGES + 3)
    assert round_trip(client) == b"hello"
    assert server.failures() == {"protocol": QUEUED_MESSAGES + 3}

    messages = filter(str.strip, server.process.stderr)
    for _ in range(QUEUED_MESSAGES):
        assert "failed (protocol)" in next(messages)
    assert re.fullmatch(r"pqlab sidecar: messages dropped .*: 3\n", next(messages))


def test_sigterm_ends_a_sidecar_whose_log_is_not_read(pair):
    _, server = pair
    fill_log(server)
    send_plain_http(server, 1)
    server.process.terminate()
    assert server.process.wait(PATIENCE_S) == 0


def test_a_closed_log_holds_up_no_traffic(pair):
    client, server = pair
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), server.process.stderr.fileno())
    send_plain_http(server, 2)
    assert round_trip(client) == b"hello"


def test_a_log_file_that_was_full_is_told_what_it_missed(agent, tmp_path):
    log = tmp_path / "log"
    command = [agent, "sidecar", "server", "--certificates", issue(agent, tmp_path / "pki", "nrf")]
    command += ["--name", "nrf", "--listen", "127.0.0.1:0", "--connect", "127.0.0.1:1"]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            listening = wait_until(lambda: re.search(r"at 127.0.0.1:(\d+)", log.read_text()), "it listens")
            unlimited = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)

            def is_told():
                """Cause one message that finds no room, and one that does."""
                for limit in ((0, unlimited[1]), unlimited):
                    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limit)
                    socket.create_connection(("127.0.0.1", int(listening[1]))).close()
                    time.sleep(0.11)
                return "messages dropped" in log.read_text()

            wait_until(is_told, "the log counts the dropped messages")
        finally:
            process.terminate()
    assert process.returncode == 0


def test_issuing_on_a_full_disk_leaves_no_file_and_can_be_repeated(agent, tmp_path):
    script = """head -c 980k /dev/zero > "$0/filler"
        "$@"; rm "$0/filler"; ls -A "$0/pki"; echo repeated; "$@" && ls -A "$0/pki" | wc -l"""
    disk = tmp_path / "disk"
    result = on_small_disk(disk, "1000k", script, agent, "sidecar", "issue", "--certificates", disk / "pki")
    refusal, success = result.stderr.splitlines()
    assert "No space left" in refusal and str(disk) in refusal
    assert "now holds" in success
    assert result.stdout.split() == ["repeated", "19"]


def half_written(folder):
    """Make what `issue` has in a folder while it writes, and so what a kill leaves there."""
    key = folder / ".pqlab-partial" / "amf.key"
    key.parent.mkdir(parents=True)
    key.write_text("-----BEGIN")
    return key


def test_a_killed_issue_can_be_repeated(agent, tmp_path):
    folder = tmp_path / "pki"
    half_written(folder)
    (folder / "notes.txt").write_text("the user's own")
    issue(agent, folder, "amf")
    assert {file.name for file in folder.iterdir()} == {"ca.pem", "amf.pem", "amf.key", "notes.txt"}


def test_a_second_issue_leaves_one_that_is_running_alone(agent, tmp_path):
    folder = tmp_path / "pki"
    key = half_written(folder)
    command = [agent, "sidecar", "issue", "--certificates", folder]
    with exclusive(folder):
        second = subprocess.run(command, capture_output=True, text=True)
    assert_refused(second, "another pqlab is writing")
    assert key.exists()
