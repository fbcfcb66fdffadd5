"""Other TLS stacks: the real OpenSSL, what the real bssl and oqs-provider printed, and a server of the user's."""

import contextlib
import os
import shlex
import subprocess
from dataclasses import replace

import pytest
from support.agent import Server, dial, issue
from support.commands import ONE_CELL, processes_naming, wait_until
from support.labs import closed_port
from support.paths import BIN, DATA

import pqlab
from pqlab import report
from pqlab.errors import PqlabError
from pqlab.study.finding import find_study
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial import SERVER_NAME, Load, issue_credentials, measure_handshakes
from pqlab.tls.harness_settings import Harness, split_address
from pqlab.tls.rig import assemble
from pqlab.tls.tools import Bssl, Call, OpenSsl

PRINTED = DATA / "tls-tools"
QUICK = ONE_CELL | {"testbed": "local", "attempts": 3, "warmup_attempts": 0, "telemetry": False}
SERVERS_OWN = ["throughput_kb_s", "rtt_ms", "retransmissions"]


@contextlib.contextmanager
def local_lab():
    testbed = pqlab.load_testbed("local")
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts)
        lab.prepare()
        yield lab


@pytest.fixture(scope="module")
def lab():
    with local_lab() as opened:
        yield opened


@pytest.fixture
def install(lab, tmp_path, monkeypatch):
    """Puts a shell script in a folder under each host's `programs`."""
    folder = tmp_path / "my tools"
    folder.mkdir()
    for host in lab.hosts:
        monkeypatch.setattr(host, "spec", host.spec.model_copy(update={"programs": [str(folder)]}))

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\ncd {shlex.quote(str(PRINTED))}\n{script}\n")
        (folder / name).chmod(0o755)

    return write


@pytest.mark.parametrize(
    ("client", "server"), [("openssl", "openssl"), ("agent", "openssl"), ("openssl", "agent")]
)
def test_openssl_gives_the_same_columns_with_what_it_cannot_tell_missing(client, server, reference):
    suite = {"kems": "ML-KEM-512", "signatures": "ML-DSA-44"}
    run = pqlab.run("handshakes", **QUICK | suite, client_stack=client, server_stack=server)
    attempts, (cell,) = run.table("attempts"), run.table("summary").to_dict("records")
    assert set(attempts) == set(reference.table("attempts"))
    negotiated = attempts[["outcome", "negotiated_kem", "negotiated_signature"]].to_numpy().tolist()
    assert negotiated == [["ok", "ML-KEM-512", "ML-DSA-44"]] * 3
    assert ((attempts["latency_ms"] > 0) & (attempts["latency_ms"] <= attempts["elapsed_ms"])).all()
    assert attempts["bytes_received"].between(7200, 7400).all()
    assert attempts[["connect_ms", "rtt_ms", "verify_ms"]].notna().all(axis=None) == (client == "agent")
    assert run.table("summary")[SERVERS_OWN].notna().sum().sum() == (3 if server == "agent" else 0)
    if client == "openssl":  # The agent alone would use far less to start a process and wait for it.
        assert cell["client_cpu_ms_per_conn"] > 1.5
    assert ("s_client" in run.provenance(), "s_server" in run.provenance()) == (
        client != "agent",
        server != "agent",
    )
    assert ("rustls" in run.setup()["TLS stack"]) == ("agent" in (client, server))
    assert "OpenSSL 3." in run.setup()["implementations"]
    said = report.setup_text(run).paragraphs
    assert ("start of the client's process" in said["latency"]) == (client == "openssl")
    assert ("one connection at a time" in said["harness"]) == (server == "openssl")


@pytest.mark.parametrize("kem", ["P-256", "X25519", "X25519MLKEM768"])
def test_each_way_in_which_openssl_names_a_group_is_read(lab, kem):
    rig = assemble(lab, Harness("openssl", client_process="per_handshake"), [kem])
    load = Load(kem, "ECDSA-P-256", 1, 1, timeout_s=60, warmup_attempts=0, rig=rig)
    (row,) = (
        measure_handshakes(lab, load, issue_credentials(lab, "ECDSA-P-256")).tables["attempts"].to_pylist()
    )
    assert (row["negotiated_kem"], row["negotiated_signature"]) == (kem, "ECDSA-P-256")


def test_s_time_is_timed_from_star_to_star_and_its_first_handshake_not_at_all():
    run = pqlab.run("handshakes", **QUICK, client_stack="openssl", client_process="persistent")
    attempts = run.table("attempts")
    assert list(attempts["outcome"]) == ["ok"] * 3
    assert list(attempts["latency_ms"].notna()) == [False, True, True]
    assert attempts["start_ns"].diff()[2] / 1e6 == pytest.approx(attempts["latency_ms"][1], abs=1e-3)
    assert "but not the name" in report.setup_text(run).paragraphs["handshake"]


@pytest.mark.parametrize("process", ["per_handshake", "persistent"])
def test_openssl_refuses_a_server_of_another_ca(lab, process):
    ours, other = (issue_credentials(lab, "ECDSA-P-256") for _ in range(2))
    rig = assemble(lab, Harness("openssl", client_process=process), [])
    load = Load("X25519", "ECDSA-P-256", 1, 2, timeout_s=60, warmup_attempts=0, rig=rig)
    attempts = measure_handshakes(lab, load, replace(ours, ca_pem=other.ca_pem)).tables["attempts"]
    assert attempts["outcome"].to_pylist() == ["bad_certificate"] * 2
    assert attempts["latency_ms"].null_count == 2


def test_the_agents_client_does_not_keep_s_server_waiting_for_its_goodbye(lab):
    rig = assemble(lab, Harness(server_stack="openssl", server_workers="one"), [])
    load = Load("X25519", "ECDSA-P-256", 1, 6, timeout_s=60, warmup_attempts=0, rig=rig)
    attempts = measure_handshakes(lab, load, issue_credentials(lab, "ECDSA-P-256")).tables["attempts"]
    assert min(attempts["latency_ms"].to_pylist()[1:]) < 450  # It would wait 500 ms each time.


def test_a_suite_that_openssl_lacks_is_refused_before_anything_is_saved(tmp_path):
    with pytest.raises(PqlabError, match=r"OpenSSL 3.* lacks NTRU-HPS-2048-509\. Choose other"):
        pqlab.run(
            "handshakes", out=tmp_path / "run", **QUICK | {"kems": "NTRU-HPS-2048-509"}, stack="OpenSSL"
        )
    assert not (tmp_path / "run" / "manifest.json").exists()


def test_an_old_openssl_is_passed_over_or_named(lab, install, monkeypatch):
    install("openssl", "echo 'OpenSSL 3.0.15 3 Sep 2024 (Library: OpenSSL 3.0.15 3 Sep 2024)'")
    assert "my tools" not in OpenSsl(lab.server).path
    monkeypatch.setattr("pqlab.tls.tools.OLDEST_OPENSSL", (99, 0))
    with pytest.raises(PqlabError, match=r"this host has OpenSSL 3\.0\.15"):
        OpenSsl(lab.server)


def test_oqs_providers_algorithms_are_credited_to_it_and_its_handshake_is_read(lab, install):
    real = shlex.quote(str(BIN / "openssl"))
    install(
        "openssl",
        f"""case $1 in
        s_client) exec cat oqs-provider-verified.txt;;
        list) if grep -q oqsprovider && [ "$OQS_OID_MLDSA44" ]; then exec cat oqs-provider-list.txt; fi;;
        esac; OPENSSL_CONF=/dev/null exec {real} "$@" """,
    )
    tool = OpenSsl(lab.clients[0])
    assert tool.version.endswith("with oqs-provider 0.8.0")
    for name in ("HQC-128", "P256-BIKE-L1", "FrodoKEM-640-AES", "Falcon-512", "SPHINCS+-SHA2-128f-simple"):
        assert tool.implementation(name) == "oqs-provider 0.8.0"
    assert tool.implementation("ML-KEM-512").startswith("OpenSSL")
    with pytest.raises(PqlabError, match="cannot read an ML-DSA key"):
        tool.require(lab.server, ["HQC-128", "ML-DSA-44"])
    (row,) = replayed(tool).itertuples()
    assert (row.outcome, row.negotiated_kem, row.negotiated_signature) == ("ok", "HQC-128", "Falcon-512")
    assert (row.bytes_received, row.bytes_sent) == (7004, 2474)


def replayed(tool, **changes):
    program = tool.client(
        Call("HQC-128", "Falcon-512", "127.0.0.1", {"ca": ""}, SERVER_NAME), persistent=False
    )
    return dial(closed_port(), "HQC-128", "Falcon-512", "", program=program, attempts=1, **changes)


def install_bssl(install, when_dialling):
    install(
        "bssl",
        f"""case "$*" in
        *kyber*/dev/null/none) cat bssl-unknown-name.txt >&2;;
        */dev/null/none) cat bssl-known-name.txt >&2;;
        *) {when_dialling};;
        esac""",
    )


@pytest.mark.parametrize(
    ("printed", "outcome"),
    [
        ("verified", "ok"),
        ("wrong-ca", "bad_certificate"),
        ("no-shared-group", "alert"),
        ("refused", "refused"),
    ],
)
def test_what_bssl_printed_becomes_a_row(lab, install, printed, outcome):
    install_bssl(install, f"head -1 bssl-{printed}.txt >&2; sleep 0.05; tail -n +2 bssl-{printed}.txt >&2")
    attempts = replayed(Bssl(lab.server))
    (row,) = attempts.itertuples()
    assert row.outcome == outcome
    assert attempts[["bytes_received", "connect_ms", "rtt_ms"]].isna().all(axis=None)
    if outcome == "ok":
        assert (row.negotiated_kem, row.negotiated_signature) == ("HQC-128", "Falcon-512")
        assert row.latency_ms - row.startup_ms >= 50
    else:
        assert attempts["latency_ms"].isna().all()


def test_bssl_is_refused_where_it_is_absent_or_lacks_a_suite(lab, install, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(PqlabError, match="needs the program `bssl`"):
        patched.setenv("PATH", os.defpath)
        Bssl(lab.server)
    install_bssl(install, "exit 1")
    with pytest.raises(PqlabError, match=r"OQS-BoringSSL .* lacks Kyber512\."):
        Bssl(lab.server).require(lab.server, ["HQC-128", "Kyber512"])


def test_a_tool_that_hangs_is_a_timeout_and_is_ended(lab, install, tmp_path):
    (tmp_path / "hung").touch()
    install_bssl(install, f"exec tail -f {shlex.quote(str(tmp_path / 'hung'))}")
    assert list(replayed(Bssl(lab.server), timeout_s=0.2)["outcome"]) == ["timeout"]
    assert not processes_naming(tmp_path / "hung")


def test_openssls_server_does_not_outlive_the_agent(lab):
    credentials = issue("ECDSA-P-256")
    pems = {"certificate": credentials["certificate_pem"], "key": credentials["key_pem"]}
    program = OpenSsl(lab.server).server(Call("X25519", "ECDSA-P-256", "127.0.0.1", pems))
    with Server("X25519", "ECDSA-P-256", credentials, program=program) as server:
        port = server.port
        assert processes_naming(f"127.0.0.1:{port}\0-cert")
        server.process.kill()
    wait_until(lambda: not processes_naming(f"127.0.0.1:{port}\0-cert"), "s_server has ended")


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"stack": "opensl"}, "Did you mean 'openssl'"),
        ({"stack": "openssl", "server_workers": "many"}, "one connection at a time"),
        ({"stack": "openssl", "nagle": "on"}, "always has Nagle's algorithm off"),
        ({"client_stack": "bssl", "nagle": "off"}, "always has Nagle's algorithm on"),
        ({"stack": "bssl", "client_process": "persistent"}, "one handshake and ends"),
        ({"stack": "bssl", "write_per_record": True}, "only the agent"),
        ({"server_stack": "openssl", "mutual_tls": True}, "`mutual_tls` needs the agent at both ends"),
        ({"client_process": "Per-Handshake", "resumption": True}, "no ticket"),
        ({"server_address": "127.0.0.1:1"}, "Add `server_ca`"),
        ({"server_ca": "ca.pem"}, "Add `server_address`"),
        ({"server_address": "my.server:443", "server_ca": "ca.pem"}, "write an IP address"),
        ({"server_address": "127.0.0.1:1", "server_ca": "ca.pem"}, "cannot read"),
        ({"server_address": "127.0.0.1:1", "server_ca": __file__}, "holds no PEM certificate"),
    ],
)
def test_what_a_stack_cannot_do_is_refused_without_a_host(settings, says):
    with pytest.raises(PqlabError, match=says):
        find_study("handshakes")("quick", settings)


def test_an_address_may_be_written_in_the_usual_ways():
    written = ["127.0.0.1", "127.0.0.1:443", "https://127.0.0.1/", "::1", "[::1]:8443"]
    assert list(map(split_address, written)) == [("127.0.0.1", 443)] * 3 + [("::1", 443), ("::1", 8443)]


@contextlib.contextmanager
def users_server(*key):
    """OpenSSL's, with a leaf of that key under an RSA CA."""

    def new(*arguments):
        subprocess.run(
            [BIN / "openssl", "req", "-x509", "-noenc", "-newkey", *arguments],
            check=True,
            capture_output=True,
        )

    new("rsa:2048", "-subj", "/CN=ca", "-keyout", "ca.key", "-out", "ca.pem")
    leaf = [
        "-addext",
        "subjectAltName=DNS:mine.test",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-subj",
        "/CN=leaf",
    ]
    new(*key, *leaf, "-CA", "ca.pem", "-CAkey", "ca.key", "-keyout", "key", "-out", "cert")
    address = f"127.0.0.1:{closed_port()}"
    command = [BIN / "openssl", "s_server", "-accept", address, "-cert", "cert", "-key", "key", "-www"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert "ACCEPT\n" in iter(server.stdout.readline, "")
            yield {"server_address": address, "server_ca": "ca.pem", "server_name": "mine.test"}
        finally:
            server.kill()


def test_a_users_server_is_measured_and_nothing_of_the_testbeds_server_is_put_down_to_it(tmp_path):
    settings = QUICK | {"signatures": "ML-DSA-44", "telemetry": True}
    with users_server("ML-DSA-44") as mine:
        as_windows_saves_it = (
            "\ufeffMy CA\n" + (tmp_path / "ca.pem").read_text() + (tmp_path / "ca.key").read_text()
        )
        (tmp_path / "ca.pem").write_text(as_windows_saves_it, newline="\r\n")
        run = pqlab.run("handshakes", **settings, **mine)
        with pytest.raises(PqlabError, match=r"bad_certificate.*`server_name`"):
            pqlab.run("handshakes", **settings, **mine | {"server_name": None})
        with pytest.raises(PqlabError, match="Name only suites that it has"):
            pqlab.run("handshakes", **QUICK, **mine)
    summary = run.table("summary")
    assert list(summary["completed"]) == [3]
    assert set(run.table("attempts")["negotiated_signature"]) == {"ML-DSA-44"}
    assert summary[[*SERVERS_OWN, "energy_mj_per_conn", "server_cpu_ms_per_conn"]].isna().all(axis=None)
    assert set(run.table("hosts")["host"]) == set(run.table("samples")["host"]) == {"client"}
    assert run.setup()["server"] == "an unknown machine"
    assert "because pqlab did not run the server" in report.energy_text(run).paragraphs["energy"]


def test_an_rsa_key_of_another_size_is_not_called_rsa_3072():
    with users_server("rsa:2048") as mine, pytest.raises(PqlabError, match="2048 bits, not 3072"):
        pqlab.run("handshakes", **QUICK | {"signatures": "RSA-3072"}, **mine)
