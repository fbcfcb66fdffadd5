"""Measuring a server that the user runs."""

import contextlib
import subprocess

import pytest
from support.commands import ONE_CELL
from support.labs import closed_port
from support.paths import BIN

import pqlab
from pqlab import report
from pqlab.errors import PqlabError

QUICK = ONE_CELL | {"testbed": "local", "attempts": 3, "warmup_attempts": 0, "telemetry": False}
SERVERS_OWN = ["throughput_kb_s", "rtt_ms", "retransmissions", "energy_mj_per_conn", "server_cpu_ms_per_conn"]


def make_certificate(key_type, arguments):
    command = [BIN / "openssl", "req", "-x509", "-noenc", "-newkey", key_type, *arguments.split()]
    subprocess.run(command, check=True, capture_output=True)


@contextlib.contextmanager
def users_server(key_type):
    """Run OpenSSL's server, with a key of that type under an RSA CA. Yield the parameters that name it."""
    make_certificate("rsa:2048", "-subj /CN=ca -keyout ca.key -out ca.pem")
    make_certificate(
        key_type,
        "-subj /CN=leaf -addext subjectAltName=DNS:mine.test -addext basicConstraints=CA:FALSE "
        "-CA ca.pem -CAkey ca.key -keyout key -out cert",
    )
    address = f"127.0.0.1:{closed_port()}"
    command = [BIN / "openssl", "s_server", "-accept", address, "-cert", "cert", "-key", "key", "-www"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert "ACCEPT\n" in iter(server.stdout.readline, "")
            yield {"server_address": address, "server_ca": "ca.pem", "server_name": "mine.test"}
        finally:
            server.kill()


@pytest.mark.slow
def test_a_users_server_is_measured_and_nothing_of_the_testbeds_server_is_put_down_to_it(tmp_path):
    settings = QUICK | {"signatures": "ML-DSA-44", "telemetry": True}
    with users_server("ML-DSA-44") as mine:
        ca_file = tmp_path / "ca.pem"
        as_windows_saves_it = "\ufeffMy CA\n" + ca_file.read_text() + (tmp_path / "ca.key").read_text()
        ca_file.write_text(as_windows_saves_it, newline="\r\n")
        run = pqlab.run("handshakes", **settings, **mine)
        with pytest.raises(PqlabError, match=r"bad_certificate.*`server_name`"):
            pqlab.run("handshakes", **settings, **mine | {"server_name": None})
        with pytest.raises(PqlabError, match="Name only suites that it has"):
            pqlab.run("handshakes", **QUICK, **mine)
    summary = run.table("summary")
    assert list(summary["completed"]) == [3]
    assert set(run.table("attempts")["negotiated_signature"]) == {"ML-DSA-44"}
    assert summary[SERVERS_OWN].isna().all(axis=None)
    assert set(run.table("hosts")["host"]) == set(run.table("samples")["host"]) == {"client"}
    assert run.setup()["server"] == "an unknown machine"
    assert run.setup()["link"] == "client: loopback (lo), MTU 65536"
    assert run.setup()["link probe"] == "none (pqlab did not run the server)"
    assert "because pqlab did not run the server" in report.energy_text(run).paragraphs["energy"]
    assert "Power and temperature" in report.power_over_time(run).caption

    server = run.manifest["hosts"]["server"]
    assert server.keys() == run.manifest["hosts"]["client"].keys()
    known = {key for key, value in server.items() if value is not None}
    assert known == {"role", "shares_machine_with", "implementations", "power"}


def test_an_rsa_key_of_another_size_is_not_called_rsa_3072():
    with users_server("rsa:2048") as mine, pytest.raises(PqlabError, match="2048 bits, not 3072"):
        pqlab.run("handshakes", **QUICK | {"signatures": "RSA-3072"}, **mine)
