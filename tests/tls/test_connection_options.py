"""Data, retries, web chains, QUIC and the initial window, as parameters of the two studies."""

import pytest
from support.agent import connect, issue
from support.commands import ONE_CELL

import pqlab
from pqlab.study.finding import make_study
from pqlab.tls.analysis.breakdown import PARTS
from pqlab.tls.fit import Chain
from pqlab.tls.handshake_trial import CLIENT_NAME
from pqlab.tls.options import MOST_DATA_BYTES, TlsOptions

STUDIES = ["handshakes", "network"]
QUIC = {"transport": "quic"}


def measured(**options):
    settings = ONE_CELL | {"signatures": "ML-DSA-44", "attempts": 3, "telemetry": False} | options
    return pqlab.run("handshakes", out="run", testbed="local", **settings)


@pytest.mark.parametrize("transport", ["tcp", "quic"])
def test_the_options_work_together_and_are_named_in_captions(transport):
    chain = {"chain": "web", "root_signature": "ECDSA", "mutual_tls": True}
    run = measured(transport=transport, hello_retry=True, request_bytes="1kB", response_bytes="50kB", **chain)
    attempts = run.table("attempts")
    proof = attempts[["outcome", "hello_retried", "signatures_verified", "payload_bytes_received"]]
    assert proof.to_numpy().tolist() == [["ok", True, 5, 50_000]] * 3

    cell = run.table("summary").iloc[0]
    assert cell["ttlb_ms"] == pytest.approx(attempts["ttlb_ms"].mean())
    assert cell["goodput_kb_s"] == pytest.approx(3 * 51_000 / attempts["ttlb_ms"].sum())
    by_sender = run.table("message_sizes").groupby("sender")["bytes"].sum()
    assert list(by_sender) == pytest.approx([cell["bytes_sent"], cell["bytes_received"]])
    parts = run.table("breakdown").iloc[0]
    assert parts[list(PARTS)].sum() == pytest.approx(parts["latency_ms"])

    for words in ("a web chain", "a root that signs with ECDSA-P-256", "declined", "a reply of 50 kB"):
        assert words in run.provenance()
    assert ("QUIC" in run.provenance()) == (transport == "quic")


@pytest.mark.parametrize("transport", ["tcp", "quic"])
def test_a_new_process_for_each_handshake_times_its_data_from_its_own_start(transport):
    run = measured(transport=transport, client_process="per_handshake", response_bytes=20_000, chain="web")
    attempts = run.table("attempts")
    assert list(attempts["signatures_verified"]) == [5, 5, 5]
    for attempt in attempts.itertuples():
        assert 0 < attempt.startup_ms < attempt.latency_ms < attempt.ttfb_ms <= attempt.ttlb_ms
        assert attempt.goodput_kb_s == pytest.approx(20_000 / attempt.ttlb_ms)
    assert run.table("message_sizes")["percent"].sum() == pytest.approx(100)


@pytest.mark.fast
@pytest.mark.parametrize(
    ("typed", "size_bytes"),
    [
        (1500, 1500),
        ("1500", 1500),
        ("1500B", 1500),
        ("50kB", 50_000),
        ("50 KB", 50_000),
        ("64KiB", 65_536),
        ("1.5MB", 1_500_000),
        ("1.001kB", 1001),
        ("4.1MB", 4_100_000),
        ("100MB", MOST_DATA_BYTES),
    ],
)
def test_a_size_may_have_a_unit(typed, size_bytes):
    assert make_study("handshakes", "quick", {"request_bytes": typed}).parameters.request_bytes == size_bytes
    cells = make_study("network", "quick", {"response_bytes": typed}).cells()
    assert {cell.get("response_bytes") for cell in cells} - {None} == {size_bytes}


@pytest.mark.fast
@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize(
    "typed",
    [-1, "-1kB", 1.5, "0.5B", True, "101MB", "1GB", MOST_DATA_BYTES + 1, "kB", "10kbit", "5 apples", "1e3kB"],
)
def test_a_size_that_is_unclear_or_past_the_limit_is_refused(study, typed):
    with pytest.raises(pqlab.PqlabError, match="response_bytes"):
        make_study(study, "quick", {"response_bytes": typed})


@pytest.mark.fast
@pytest.mark.parametrize(
    ("study", "settings", "says"),
    [
        ("handshakes", QUIC | {"nagle": True}, "`nagle=true` cannot be used with QUIC"),
        ("handshakes", QUIC | {"write_per_record": True}, "`write_per_record` cannot be used with QUIC"),
        ("handshakes", QUIC | {"server_workers": 1}, "`server_workers=one` cannot be used with QUIC"),
        ("handshakes", QUIC | {"initcwnd": 1}, "`initcwnd=1` cannot be used with QUIC"),
        ("handshakes", QUIC | {"stack": "openssl"}, "`transport` needs the agent at both ends"),
        ("handshakes", {"response_bytes": 1, "server_stack": "openssl"}, "`response_bytes` needs the agent"),
        ("handshakes", {"chain": "web", "client_stack": "bssl"}, "`chain` needs the agent"),
        ("handshakes", {"key_log": True, "client_stack": "openssl"}, "`key_log` needs pqlab's own client"),
        ("handshakes", {"key_log": True, "client_process": "per_handshake"}, "as one lasting process"),
        ("network", QUIC | {"initcwnd": [1, 10]}, "`initcwnd=1` cannot be used with QUIC"),
        (
            "network",
            {"transport": ["tcp", "quic"], "mtu": [1279, 1500]},
            "`mtu=1279` cannot be used with QUIC",
        ),
        (
            "network",
            QUIC | {"congestion_control": "bbr"},
            "`congestion_control=bbr` cannot be used with QUIC",
        ),
        ("network", {"sweeps": "connections", "congestion_control": "reno"}, "cannot be used with QUIC"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(study, settings, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        make_study(study, "quick", settings)


@pytest.mark.fast
@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"transport": "udp"}, "quic"),
        ({"chain": "webb"}, "web"),
        ({"initcwnd": 1001}, "initcwnd"),
        ({"root_signature": "ML-KEM-768"}, "ML-KEM-768"),
        ({"root_signature": "RSA-2048", "ca_signature": "ML-DSA-44"}, "only CA is its root.*`chain=web`"),
        ({"chain": "web", "signatures": "SPHINCS+-128f"}, "2 timestamps.*`ca_signature=ML-DSA-44`"),
        ({"root_signature": "UOV-III-pkc"}, "certificate of a UOV-III-pkc CA.*smaller `root_signature`"),
    ],
)
def test_both_studies_refuse_a_connection_that_makes_no_sense(study, settings, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        make_study(study, "quick", settings)


@pytest.mark.parametrize(
    "chain",
    [
        Chain("ML-DSA-44", "ML-DSA-44", intermediates=1, timestamps=2),
        Chain("ML-DSA-87", "ML-DSA-87", intermediates=4, timestamps=2, mutual_tls=True),
        Chain("ECDSA-P-256", "ECDSA-P-256", intermediates=1, timestamps=2, other_root="ML-DSA-87"),
        Chain("Ed25519", "RSA-2048", intermediates=1, timestamps=2),
        Chain("ML-DSA-44", "ML-DSA-65", intermediates=2, timestamps=2, other_root="RSA-2048"),
        Chain("ML-DSA-44", "SLH-DSA-SHA2-128f", intermediates=1, other_root="Ed25519"),
        Chain("ML-DSA-65", "ML-DSA-65", other_root="ECDSA-P-256"),
    ],
    ids=lambda chain: f"{chain.signature} under {chain.ca} under {chain.root}",
)
def test_the_bound_on_a_flight_is_a_close_one(chain):
    issuers = {"ca_signature": chain.ca, "root_signature": chain.root}
    credentials = issue(
        chain.signature,
        intermediates=chain.intermediates,
        timestamps=chain.timestamps,
        client_name=CLIENT_NAME if chain.mutual_tls else None,
        **issuers,
    )
    sizes = connect("X25519", chain.signature, credentials, **issuers).sizes("server")
    flight_bytes = sum(sizes.values()) - sizes["ServerHello"] - sizes["ChangeCipherSpec"]
    assert flight_bytes <= chain.flight_bytes < flight_bytes + 150


@pytest.mark.fast
def test_a_web_chain_has_an_intermediate_ca_at_least():
    assert TlsOptions(chain="web").chain_for("ML-DSA-44") == Chain("ML-DSA-44", "ML-DSA-44", 1, timestamps=2)
    assert TlsOptions(chain="web", intermediates=3).chain_for("ML-DSA-44").intermediates == 3


@pytest.mark.fast
@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize("typed", ["keys.log", ["true"]])
def test_key_log_is_only_on_or_off(study, typed):
    with pytest.raises(pqlab.PqlabError, match=r"key_log=true.*tls-keys\.log in the run's folder"):
        make_study(study, "quick", {"key_log": typed})


@pytest.mark.fast
@pytest.mark.parametrize("settings", [{"transport": ["tcp", "quic"]}, {"response_bytes": ["1kB", "1 MB"]}])
def test_the_handshake_study_points_a_list_of_options_to_the_network_study(settings):
    with pytest.raises(pqlab.PqlabError, match=r"give one value.*pqlab run network"):
        make_study("handshakes", "quick", settings)


def test_a_web_chain_drops_only_a_default_signature_that_does_not_fit():
    study = make_study("handshakes", "quick", {"chain": "web"})
    assert set(study.parameters.signatures) == {"ECDSA-P-256", "Falcon-512", "ML-DSA-44"}
    with pytest.raises(pqlab.PqlabError, match="2 timestamps makes a flight of up to"):
        make_study("handshakes", "quick", {"chain": "web", "signatures": "SPHINCS+-SHA2-128f-simple"})


def test_only_long_transfers_raise_the_default_timeout():
    def timeout_s(response_bytes):
        study = make_study("network", "quick", {"rate_kbit_s": 1000, "response_bytes": response_bytes})
        return study.cells()[0]["timeout_s"]

    assert timeout_s("50kB") == 10
    assert timeout_s("10MB") > 4 * 80  # Its bits alone take 80 s.
