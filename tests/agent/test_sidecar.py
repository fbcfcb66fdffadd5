"""The sidecar by itself, as a user starts it from the command line."""

import contextlib
import random
import shutil
import socket
import stat
import struct
import subprocess
import threading
import time

import pytest
from support.agent import Agent
from support.commands import assert_refused, pqlab_command, wait_until
from support.paths import BIN
from support.sidecars import PATIENCE_S, Sidecar, Upstream, echo, issue, pair, read_to_end, round_trip
from support.suites import SUITES

from pqlab.toolchain.cargo import agent_binary


@pytest.fixture(scope="module")
def agent():
    return agent_binary()


@pytest.fixture(scope="module")
def certificates(agent, tmp_path_factory):
    return issue(agent, tmp_path_factory.mktemp("issued") / "with a space", "--ca-signature", "ML-DSA-87")


@pytest.fixture
def upstream():
    with Upstream(echo) as server:
        yield server


def enrolled(folder, **valid_s):
    """The command line issues no certificate that has already expired."""
    with Agent("enrol", signature="ML-DSA-65", ca_signature="ML-DSA-65", names=valid_s) as job:
        issued = job.expect("enrolled")
    (folder / "ca.pem").write_text(issued["ca_pem"])
    for name, identity in issued["identities"].items():
        (folder / f"{name}.pem").write_text(identity["certificate_pem"])
        (folder / f"{name}.key").write_text(identity["key_pem"])
    return folder


def assert_cut_off(client):
    # On a busy machine the reset can arrive before `connect` has returned.
    with pytest.raises((ConnectionResetError, BrokenPipeError)), client.dial() as connection:
        connection.sendall(b"secret")
        connection.recv(1)


def send_and_close(connection, message):
    connection.sendall(message)
    connection.shutdown(socket.SHUT_WR)


def openssl_client(server, certificates, *options):
    """What OpenSSL gets back for one line, and what it says of the handshake."""
    command = [BIN / "openssl", "s_client", "-connect", f"127.0.0.1:{server.port}", "-brief", "-ign_eof"]
    command += [
        "-CAfile",
        certificates / "ca.pem",
        "-verify_return_error",
        "-verify_hostname",
        "nrf",
        *options,
    ]
    return subprocess.run(command, input="hello\n", capture_output=True, text=True, timeout=PATIENCE_S)


def test_bytes_pass_unchanged_and_the_metrics_count_them(agent, certificates, upstream):
    sent = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + random.Random(1).randbytes(3_000_000)
    with pair(agent, certificates, upstream.port) as (client, server):
        with client.dial() as connection:
            threading.Thread(target=send_and_close, args=(connection, sent)).start()
            assert read_to_end(connection) == sent
        assert client.failures() == server.failures() == {}
        ours = client.metrics()
        theirs = server.metrics()
    assert ours["handshakes_total"] == theirs["handshakes_total"] == theirs["handshake_seconds_count"] == 1
    assert theirs['handshake_seconds_bucket{le="+Inf"}'] == 1
    assert ours['bytes_total{direction="sent"}'] == theirs['bytes_total{direction="received"}']
    assert len(sent) < theirs['bytes_total{direction="sent"}'] < 1.1 * len(sent)
    assert 0 < ours["processing_seconds_total"] <= ours["process_cpu_seconds_total"]


@pytest.mark.parametrize(("kem", "signature"), [SUITES[0], *SUITES[13:]])
def test_every_algorithm_of_the_catalogue_carries_traffic(agent, tmp_path, upstream, kem, signature):
    folder = issue(
        agent, tmp_path / "issued", "--signature", signature, "--ca-signature", "ML-DSA-44", "amf", "nrf"
    )
    with pair(agent, folder, upstream.port, "--kem", kem, "--timeout-s", PATIENCE_S) as (client, _):
        assert round_trip(client) == b"hello"


def test_openssl_gets_through_only_with_a_certificate_and_a_post_quantum_group(agent, certificates):
    identity = ["-cert", certificates / "amf.pem", "-key", certificates / "amf.key"]
    with (
        Upstream(lambda connection: connection.sendall(connection.recv(99))) as upstream,
        Sidecar(agent, "server", certificates, "nrf", upstream.port) as server,
    ):
        assert openssl_client(server, certificates, "-groups", "MLKEM768").stdout == ""
        assert openssl_client(server, certificates, "-groups", "X25519:P-256", *identity).stdout == ""
        assert server.failures() == {"no_certificate": 1, "no_common_suite": 1}
        assert upstream.accepted == []
        welcome = openssl_client(server, certificates, "-groups", "MLKEM768", *identity)
    assert welcome.stdout == "hello\n"
    for fact in ("TLSv1.3", "MLKEM768", "mldsa65", "Verification: OK"):
        assert fact in welcome.stderr


@pytest.mark.parametrize("side", ["client", "server"])
@pytest.mark.parametrize("reason", ["foreign_ca", "expired", "wrong_name"])
def test_each_side_refuses_a_bad_peer(agent, tmp_path, upstream, side, reason):
    bad = {"client": "nrf", "server": "amf"}[side]
    valid_s = {"amf": None, "nrf": None}
    if reason == "expired":
        valid_s[bad] = {"start": 0, "end": 86_400}
    folder = enrolled(tmp_path, **valid_s)
    if reason == "foreign_ca":
        for file in issue(agent, tmp_path / "foreign", bad).glob(f"{bad}.*"):
            shutil.copy(file, folder)
    wanted = {"client": "nrf", "server": "smf,amf"}
    if reason == "wrong_name":
        wanted[side] = "udm"
    with (
        Sidecar(agent, "server", folder, "nrf", upstream.port, "--allow", wanted["server"]) as server,
        Sidecar(agent, "client", folder, "amf", server.port, "--peer", wanted["client"]) as client,
    ):
        assert_cut_off(client)
        refuser = {"client": client, "server": server}[side]
        assert refuser.failures() == {reason: 1}
        assert f"({reason})" in refuser.process.stderr.readline()
    assert upstream.accepted == []


def test_an_allowed_name_gets_through(agent, certificates, upstream):
    with (
        Sidecar(
            agent, "server", certificates, "nrf", upstream.port, "--allow", "smf, AMF", "--allow", "udm"
        ) as server,
        Sidecar(agent, "client", certificates, "amf", server.port, "--peer", "nrf") as client,
    ):
        assert round_trip(client) == b"hello"


def test_a_classical_server_is_refused(agent, certificates, upstream):
    with (
        Sidecar(agent, "server", certificates, "nrf", upstream.port, "--kem", "X25519") as server,
        Sidecar(agent, "client", certificates, "amf", server.port, "--peer", "nrf") as client,
    ):
        assert_cut_off(client)
        assert client.failures() == {"no_common_suite": 1}


def test_either_direction_stays_open_when_the_other_has_ended(agent, certificates):
    heard = []

    def speak_first(connection):
        connection.sendall(b"all said")
        connection.shutdown(socket.SHUT_WR)
        heard.append(read_to_end(connection))

    with Upstream(speak_first) as upstream, pair(agent, certificates, upstream.port) as (client, _):
        with client.dial() as connection:
            assert read_to_end(connection) == b"all said"
            connection.sendall(b"still here")
        assert wait_until(lambda: heard, "the upstream has read to the end") == [b"still here"]
    with (
        Upstream(lambda connection: connection.sendall(read_to_end(connection).upper())) as upstream,
        pair(agent, certificates, upstream.port) as (client, _),
    ):
        assert round_trip(client) == b"HELLO"


def test_a_stream_that_breaks_off_does_not_look_whole(agent, certificates):
    def crash(connection):
        connection.recv(1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with Upstream(crash) as upstream, pair(agent, certificates, upstream.port) as (client, _):
        assert_cut_off(client)


def test_a_stream_whose_sidecar_is_stopped_does_not_look_whole(agent, certificates):
    def stall(connection):
        connection.sendall(b"half")
        connection.recv(1)

    with (
        Upstream(stall) as upstream,
        pair(agent, certificates, upstream.port) as (client, _),
        client.dial() as connection,
    ):
        assert connection.recv(4) == b"half"
        client.process.terminate()
        with pytest.raises(ConnectionResetError):
            connection.recv(1)


def test_a_slow_reader_holds_up_the_writer_and_loses_nothing(agent, certificates):
    block = random.Random(2).randbytes(1_000_000)
    blocks = 100
    sent = []

    def flood(connection):
        for number in range(blocks):
            connection.sendall(block)
            sent.append(number)

    with Upstream(flood) as upstream, pair(agent, certificates, upstream.port) as sidecars:
        before_mb = [sidecar.memory_mb() for sidecar in sidecars]
        with sidecars[0].dial() as connection, connection.makefile("rb") as stream:
            assert stream.read(len(block)) == block
            time.sleep(1)
            assert len(sent) < blocks
            for sidecar, earlier_mb in zip(sidecars, before_mb, strict=True):
                assert sidecar.memory_mb() < earlier_mb + 10
            assert all(stream.read(len(block)) == block for _ in range(blocks - 1))
            assert stream.read() == b""


def test_the_pair_outlives_a_restart_of_the_upstream(agent, certificates):
    with contextlib.ExitStack() as running:
        with Upstream(echo) as first:
            client, server = running.enter_context(pair(agent, certificates, first.port))
            assert round_trip(client) == b"hello"
        assert_cut_off(client)
        assert server.failures() == {"unreachable": 1}
        with Upstream(echo, first.port):
            assert round_trip(client) == b"hello"


def test_a_stalled_handshake_times_out_on_either_side(agent, certificates, upstream):
    with Sidecar(agent, "server", certificates, "nrf", upstream.port, "--timeout-s", 0.2) as server:
        with server.dial() as connection:
            connection.sendall(b"\x16\x03\x01")
            read_to_end(connection)
        assert server.failures() == {"timeout": 1}
    with (
        Upstream(read_to_end) as mute,
        Sidecar(
            agent, "client", certificates, "amf", mute.port, "--peer", "nrf", "--timeout-s=0.2"
        ) as client,
    ):
        assert_cut_off(client)
        assert client.failures() == {"timeout": 1}


def test_a_connection_past_the_limit_waits_for_a_place(agent, certificates, upstream):
    with pair(agent, certificates, upstream.port, "--most-connections", 1) as (client, _):
        first = client.dial()
        second = client.dial()
        with first:
            first.sendall(b"1")
            second.sendall(b"2")
            assert first.recv(1) == b"1"
            time.sleep(0.2)
            assert len(upstream.accepted) == 1
        with second:
            assert second.recv(1) == b"2"


def test_the_command_issues_private_keys_under_any_spelling_and_overwrites_nothing(tmp_path):
    command = [
        "sidecar",
        "issue",
        "--certificates",
        "pki",
        "--signature=mldsa44",
        "--ca-signature",
        "ml_dsa_87",
    ]
    assert pqlab_command(*command, "AMF").returncode == 0
    assert stat.S_IMODE((tmp_path / "pki/amf.key").stat().st_mode) == 0o600
    shown = subprocess.check_output([BIN / "openssl", "x509", "-in", "pki/amf.pem", "-text"], text=True)
    assert "Signature Algorithm: ML-DSA-87" in shown and "Public Key Algorithm: ML-DSA-44" in shown
    before = (tmp_path / "pki/ca.pem").read_text()
    assert_refused(pqlab_command(*command, "smf"), "never overwritten")
    assert (tmp_path / "pki/ca.pem").read_text() == before and not (tmp_path / "pki/smf.key").exists()


def test_the_help_names_every_flag(agent):
    shown = subprocess.check_output([agent, "sidecar", "--help"], text=True)
    flags = "certificates signature ca-signature days name listen connect peer allow kem metrics timeout-s"
    for flag in [*flags.split(), "most-connections"]:
        assert f"--{flag} " in shown


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("client --name amf --connect h:1", "not provided:\n  --peer"),
        ("server --name nrf --connect http://h:1", "HOST:PORT"),
        ("server --name nrf --connect h:1 --kem Kyber9", "ML-KEM-768"),
        ("server --name nrf --connect h:1 --alow amf", "unexpected argument '--alow'"),
        ("server --name nrf --connect h:1 --allow ,", "cannot be a certificate's name"),
        ("server --name nrf --connect h:1 --timeout-s nan", "--timeout-s"),
        ("server --name nrf --connect h:1 --timeout-s -1", "above 0"),
        ("server --name nrf --connect h:1 --most-connections 0", "--most-connections"),
        ("server --name nrf --name amf --connect h:1", "multiple times"),
        ("issue --days 0", "--days"),
        ("issue --days 60000", "before the year 2050"),
        ("server --name bsf --connect h:1", "bsf.pem"),
        ("server --name udm --connect h:1", "not the key of the certificate"),
        ("issue ../elsewhere", "cannot be a certificate's name"),
        ("issue --signature SPHINCS+-SHA2-256f-simple amf", "shorter signatures"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(agent, certificates, tmp_path, words, phrase):
    folder = shutil.copytree(certificates, tmp_path / "pki")
    shutil.copy(folder / "udr.key", folder / "udm.key")
    listen = [] if words.startswith("issue") else ["--listen", "127.0.0.1:0"]
    command = [agent, "sidecar", *words.split(), "--certificates", folder, *listen]
    assert_refused(subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S), phrase)
