"""The real OpenSSL as a stack, and what the real oqs-provider printed."""

import shlex
from dataclasses import replace

import pytest
from cryptography import x509
from support.agent import Server, issue
from support.commands import ONE_CELL, processes_naming, wait_until
from support.paths import BIN

import pqlab
from pqlab import algorithms, report
from pqlab.errors import PqlabError
from pqlab.tls.handshake_trial import Load, issue_credentials, measure_handshakes
from pqlab.tls.harness import Harness
from pqlab.tls.rig import assemble
from pqlab.tls.tools import Call, OpenSsl
from pqlab.tls.tools.openssl import identifiers_for_provider

QUICK = ONE_CELL | {"testbed": "local", "attempts": 3, "warmup_attempts": 0, "telemetry": False}
SERVERS_OWN = ["throughput_kb_s", "rtt_ms", "retransmissions"]
SIGNATURE = "ECDSA-P-256"


def attempts_under(lab, harness, count, kem="X25519", credentials=None):
    rig = assemble(lab, harness, [kem])
    load = Load(kem, SIGNATURE, concurrency=1, attempts=count, timeout_s=60, warmup_attempts=0, rig=rig)
    return measure_handshakes(lab, load, credentials or issue_credentials(lab, SIGNATURE)).tables["attempts"]


@pytest.mark.parametrize(
    ("client", "server"), [("openssl", "openssl"), ("agent", "openssl"), ("openssl", "agent")]
)
def test_openssl_gives_the_same_columns_with_what_it_cannot_tell_missing(client, server, reference):
    suite = {"kems": "ML-KEM-512", "signatures": "ML-DSA-44"}
    run = pqlab.run("handshakes", **QUICK | suite, client_stack=client, server_stack=server)

    attempts = run.table("attempts")
    assert set(attempts) == set(reference.table("attempts"))
    negotiated = attempts[["outcome", "negotiated_kem", "negotiated_signature"]].to_numpy().tolist()
    assert negotiated == [["ok", "ML-KEM-512", "ML-DSA-44"]] * 3
    assert ((attempts["latency_ms"] > 0) & (attempts["latency_ms"] <= attempts["elapsed_ms"])).all()
    assert attempts["bytes_received"].between(7200, 7400).all()
    assert attempts[["connect_ms", "rtt_ms", "verify_ms"]].notna().all(axis=None) == (client == "agent")

    summary = run.table("summary")
    assert summary[SERVERS_OWN].notna().sum().sum() == (3 if server == "agent" else 0)
    if client == "openssl":  # The agent alone would use far less to start a process and wait for it.
        assert summary["client_cpu_ms_per_conn"].item() > 1.5

    assert ("s_client" in run.provenance()) == (client == "openssl")
    assert ("s_server" in run.provenance()) == (server == "openssl")
    assert ("rustls" in run.setup()["TLS stack"]) == ("agent" in (client, server))
    assert "OpenSSL 3." in run.setup()["implementations"]
    paragraphs = report.setup_text(run).paragraphs
    assert ("start of the client's process" in paragraphs["latency"]) == (client == "openssl")
    assert ("one connection at a time" in paragraphs["harness"]) == (server == "openssl")


@pytest.mark.parametrize("kem", ["P-256", "X25519", "X25519MLKEM768", "SecP384r1MLKEM1024"])
def test_each_way_in_which_openssl_names_a_group_is_read(lab, kem):
    harness = Harness(client_stack="openssl", client_process="per_handshake")
    (row,) = attempts_under(lab, harness, 1, kem).to_pylist()
    assert row["negotiated_kem"] == kem
    assert row["negotiated_signature"] == SIGNATURE


@pytest.mark.slow
@pytest.mark.parametrize("side", ["client_stack", "server_stack"])
def test_rsa_keys_of_two_sizes_keep_their_names_although_tls_has_one_for_both(side):
    signatures = ["RSA-3072", "Ed25519", "RSA-2048"]
    run = pqlab.run("handshakes", **QUICK | {"signatures": signatures, "attempts": 1, side: "openssl"})
    attempts = run.table("attempts").set_index("signature").loc[signatures]
    assert list(attempts["negotiated_signature"]) == signatures
    # The key, the certificate's signature and the handshake's are each 128 bytes longer.
    more_bytes = attempts.loc["RSA-3072", "bytes_received"] - attempts.loc["RSA-2048", "bytes_received"]
    assert more_bytes == pytest.approx(3 * 128, abs=30)


def test_s_time_is_timed_from_star_to_star_and_its_first_handshake_not_at_all():
    run = pqlab.run("handshakes", **QUICK, client_stack="openssl", client_process="persistent")
    attempts = run.table("attempts")
    assert list(attempts["outcome"]) == ["ok"] * 3
    assert list(attempts["latency_ms"].notna()) == [False, True, True]
    assert attempts["start_ns"].diff()[2] / 1e6 == pytest.approx(attempts["latency_ms"][1], abs=1e-3)
    assert "but not the name" in report.setup_text(run).paragraphs["handshake"]


@pytest.mark.parametrize("process", ["per_handshake", "persistent"])
def test_openssl_refuses_a_server_of_another_ca(lab, process):
    other_ca = issue_credentials(lab, SIGNATURE).ca_pem
    credentials = replace(issue_credentials(lab, SIGNATURE), ca_pem=other_ca)
    harness = Harness(client_stack="openssl", client_process=process)
    attempts = attempts_under(lab, harness, 2, credentials=credentials)
    assert attempts["outcome"].to_pylist() == ["bad_certificate"] * 2
    assert attempts["latency_ms"].null_count == 2


def test_the_agents_client_does_not_keep_s_server_waiting_for_its_goodbye(lab):
    attempts = attempts_under(lab, Harness(server_stack="openssl", server_workers="one"), 6)
    assert min(attempts["latency_ms"].to_pylist()[1:]) < 450  # It would wait 500 ms each time.


def test_a_suite_that_openssl_lacks_is_refused_before_anything_is_saved(tmp_path):
    settings = QUICK | {"kems": "NTRU-HPS-2048-509", "stack": "OpenSSL"}
    with pytest.raises(PqlabError, match=r"OpenSSL 3.* lacks NTRU-HPS-2048-509\. Choose other"):
        pqlab.run("handshakes", out=tmp_path / "run", **settings)
    assert not (tmp_path / "run" / "manifest.json").exists()


def test_an_old_openssl_is_passed_over_or_named(lab, install, monkeypatch):
    install("openssl", "echo 'OpenSSL 3.0.15 3 Sep 2024 (Library: OpenSSL 3.0.15 3 Sep 2024)'")
    assert "my tools" not in OpenSsl(lab.server).path
    monkeypatch.setattr("pqlab.tls.tools.openssl.OLDEST_OPENSSL", (99, 0))
    with pytest.raises(PqlabError, match=r"this host has OpenSSL 3\.0\.15"):
        OpenSsl(lab.server)


def test_oqs_providers_algorithms_are_credited_to_it_and_its_handshake_is_read(lab, install, replay):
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
    assert tool.implementation("HQC-1") is None  # Its `hqc128` is the version of 2023.
    assert tool.implementation("ML-KEM-512").startswith("OpenSSL")
    with pytest.raises(PqlabError, match="cannot read an ML-DSA key"):
        tool.require(lab.server, ["HQC-128", "ML-DSA-44"])
    (row,) = replay(tool).itertuples()
    assert (row.outcome, row.negotiated_kem, row.negotiated_signature) == ("ok", "HQC-128", "Falcon-512")
    assert (row.bytes_received, row.bytes_sent) == (7004, 2474)


def test_openssls_server_does_not_outlive_the_agent(lab):
    credentials = issue(SIGNATURE)
    pems = {"certificate": credentials["certificate_pem"], "key": credentials["key_pem"]}
    program = OpenSsl(lab.server).server(Call("X25519", SIGNATURE, "127.0.0.1", pems))
    with Server("X25519", SIGNATURE, credentials, program=program.model_dump(mode="json")) as server:
        its_arguments = f"127.0.0.1:{server.port}\0-cert"
        assert processes_naming(its_arguments)
        server.process.kill()
    wait_until(lambda: not processes_naming(its_arguments), "s_server has ended")


def test_a_provider_is_given_the_agents_identifiers_under_the_names_that_it_reads():
    def variables(signature, release):
        return identifiers_for_provider(algorithms.find(signature, "signature"), f"oqs-provider {release}")

    assert variables("UOV-Ip-pkc", "0.10.0") == {"OQS_CODEPOINT_OV_IP_PKC": "65295"}
    assert variables("UOV-Ip-pkc", "0.9.0")["OQS_CODEPOINT_OV_IS_PKC"] == "65295"

    cross = "CROSS-RSDP-128-balanced"
    certificate = x509.load_pem_x509_certificate(issue(cross)["certificate_pem"].encode())
    oid = certificate.signature_algorithm_oid.dotted_string
    assert variables(cross, "0.10.0")["OQS_OID_CROSSRSDP128BALANCED"] == oid
