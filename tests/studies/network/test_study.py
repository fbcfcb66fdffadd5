"""The network study, over real TCP between two network stacks. A busy machine only ever adds time."""

import inspect
import math

import pytest
from support.commands import as_options, assert_refused, pqlab_command
from support.labs import require_user_namespaces

import pqlab
from pqlab import report
from pqlab.report import network
from pqlab.testbed.facts import State
from pqlab.testbed.impairment.shapers import Relay
from pqlab.workflows.paper.request import check_request

CLASSICAL = {"kems": "X25519", "signatures": "ECDSA"}
HEADER_BYTES = 52  # IP, TCP and its timestamps
CLIENTS_LAST_FLIGHT_BYTES = 64


def measured(**settings):
    require_user_namespaces()
    defaults = {"out": "run", "repetitions": 1, "telemetry": False, "shaper": "relay"}
    return pqlab.run("network", **(defaults | settings))


def assert_every_exhibit_is_readable(run):
    abbasi = pqlab.load("abbasi2025-tls")
    for name in network.__all__:
        make = getattr(network, name)
        exhibit = make(run, abbasi) if "published" in inspect.signature(make).parameters else make(run)
        report.Paper("paper").add(exhibit)
        words = repr(exhibit).replace("[", " ").replace("]", " ").split()
        assert not {"nan", "inf", "None"} & set(words)


@pytest.mark.slow
def test_a_flight_past_ten_segments_costs_a_round_trip():
    run = measured(
        signatures=["ML-DSA-65", "SPHINCS+-128f"], delay_ms=250, attempts=1, congestion_control="reno"
    )
    cells = run.table("round_trips").set_index("signature")
    assert list(cells["server_flight_segments"]) == [7, 24]
    assert list(cells["predicted_round_trips"]) == list(cells["round_trips"].round()) == [2, 3]
    summary = run.table("summary")
    assert summary["achieved_rtt_ms"].between(500, 700).all()
    assert set(summary["congestion_control"]) == {"reno"}
    assert set(summary["path"]) == {"emulated"}
    assert "packet relay and congestion control reno" in run.provenance()
    assert run.manifest["shaper"] == "relay"
    assert "tunnel_mtu" not in run.manifest


@pytest.mark.slow
def test_cubic_is_pinned_unless_the_hosts_own_is_asked_for():
    run = measured(**CLASSICAL, delay_ms=1, attempts=1)
    if run.entries.cubic_refused_by:
        pytest.skip("this kernel does not allow CUBIC")
    assert set(run.table("summary")["congestion_control"]) == {"cubic"}
    assert run.record.parameters["congestion_control"] == "cubic"

    own = measured(**CLASSICAL, delay_ms=1, attempts=1, congestion_control=" Host", out="own")
    assert own.setup()["congestion control"] == own.record.hosts[own.server].congestion_control
    assert not any("CUBIC" in warning for warning in run.warnings() + own.warnings())


def test_without_cubic_the_run_goes_on_and_says_what_it_used(monkeypatch, capsys):
    monkeypatch.setattr(State, "congestion_controls", property(lambda _: ("reno",)), raising=False)
    run = measured(**CLASSICAL, delay_ms=1, attempts=1)
    assert "CUBIC is not allowed on" in capsys.readouterr().err
    assert any("tcp_allowed_congestion_control" in warning for warning in run.warnings())
    assert run.record.parameters["congestion_control"] == "host"
    assert f"congestion control {run.record.hosts[run.server].congestion_control}" in run.provenance()


def test_an_algorithm_that_the_user_named_and_a_host_refuses_is_an_error():
    with pytest.raises(pqlab.PqlabError, match="cannot use the congestion control 'absent'"):
        measured(**CLASSICAL, delay_ms=1, congestion_control="absent")


@pytest.mark.slow
def test_packets_are_whole_and_no_larger_than_the_mtu():
    run = measured(kems="ML-KEM-768", signatures="ML-DSA-44", mtu=[1500, 1400, 512, 256], attempts=3)
    cells = run.table("summary")
    attempts = run.table("attempts")
    segments_by_mtu = (
        (attempts["segments_sent"] + attempts["segments_received"]).groupby(attempts["mtu"]).sum()
    )
    for cell in cells.itertuples():
        payload_bytes = cell.mtu - HEADER_BYTES
        assert cell.mss_bytes == payload_bytes
        hello_packets = math.ceil((cell.bytes_sent - CLIENTS_LAST_FLIGHT_BYTES) / payload_bytes)
        answer_packets = math.ceil(cell.bytes_received / payload_bytes)
        finished_packets = 1
        assert cell.data_packets >= hello_packets + answer_packets + finished_packets
        # The relay counts by itself, and would see fewer if segments were merged.
        assert cell.packets >= segments_by_mtu[cell.mtu]
    assert cells["data_packets"].iloc[-1] == 1 + 6 + 1


@pytest.mark.slow
def test_tcp_sees_real_loss_and_the_run_ends_with_timeouts_as_rows():
    run = measured(
        **CLASSICAL,
        loss_percent=[30, 100],
        concurrency=150,
        attempts=1,
        timeout_s=0.8,
        stagger_ms=1,
        replicates=2,
    )
    lossy, dead = run.table("summary").to_dict("records")
    assert lossy["achieved_loss_percent"] == pytest.approx(30, abs=5)
    assert 0 < lossy["completed"] < lossy["attempted"] == 300
    assert dead["completed"] == 0
    assert dead["achieved_loss_percent"] == 100
    assert dead["median_of_all_ms"] == math.inf

    attempts = run.table("attempts")
    # On a busy machine, the server may reach its own deadline and close before a client notices its timeout.
    assert set(attempts["outcome"]) - {"closed"} == {"ok", "timeout"}
    assert attempts.query("outcome == 'ok'")["retransmissions"].sum() > 0
    # Each replicate loses other packets.
    connected = attempts.query("loss_percent == 30").pivot_table(
        "connect_ms", "client", "repetition", "count"
    )
    assert not connected[1].equals(connected[2])

    assert not any("failed" in warning for warning in run.warnings())
    assert ">800" in repr(network.loss_table(run))
    assert_every_exhibit_is_readable(run)
    assert len(pqlab.claims(run)) == 10


@pytest.mark.slow
def test_a_rate_limit_takes_the_time_that_the_bytes_need_in_each_direction():
    run = measured(
        kems="FrodoKEM-640-AES", signatures="ECDSA", rate_kbit_s=2000, uplink_kbit_s=200, attempts=1
    )
    (cell,) = run.table("summary").itertuples()
    public_key_ms = 8 * 9616 / 200
    ciphertext_ms = 8 * 9720 / 2000
    assert cell.latency_ms > public_key_ms + ciphertext_ms
    assert_every_exhibit_is_readable(run)


def test_a_trial_that_the_shaper_missed_is_not_saved(monkeypatch):
    start_job = Relay.start_job

    def start_on_another_port(self, crew, host, _port, *rest):
        return start_job(self, crew, host, 9, *rest)

    monkeypatch.setattr(Relay, "start_job", start_on_another_port)
    with pytest.raises(pqlab.PqlabError, match="was not impaired and is not saved"):
        measured(**CLASSICAL, delay_ms=5)


@pytest.mark.slow
def test_options_are_set_against_the_plain_handshake_and_resumption_is_confirmed():
    run = measured(signatures="ML-DSA-44", resumption=[False, True], delay_ms=1, attempts=4, repetitions=2)
    (effect,) = run.table("option_effects").itertuples()
    assert (effect.resumed, effect.completed) == (8, 8)
    key_and_two_signatures_bytes = 1312 + 2 * 2420
    assert effect.added_bytes == pytest.approx(-key_and_two_signatures_bytes, abs=300)
    assert "8 of 8" in repr(network.options_table(run))


@pytest.mark.slow
def test_on_the_users_own_hosts_it_runs_only_when_named_and_needs_a_link(bench):
    testbed = str(bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local"}}))

    def measured_by_paper(studies):
        request = check_request(testbed=testbed, profile=None, studies=studies, settings={}, source=None)
        return list(request.measuring)

    assert measured_by_paper(None) == ["handshakes", "primitives"]
    assert measured_by_paper("network") == ["network"]

    command = ["run", "network", "--testbed", testbed]
    assert_refused(pqlab_command(*command), "share one network stack")
    assert_refused(pqlab_command(*command, *as_options({"shaper": "relay"})), "have the relay")


@pytest.mark.slow
def test_the_packet_of_a_short_reply_is_counted():
    run = measured(**CLASSICAL, delay_ms=5, attempts=3, request_bytes=[0, 500], response_bytes=[0, "1kB"])
    packets = run.table("summary").set_index(["request_bytes", "response_bytes"])["data_packets"]
    # The ClientHello, the server's flight, and the client's Finished, with which a request travels.
    assert packets.to_dict() == {(0, 0): 3, (500, 0): 3, (0, 1000): 4, (500, 1000): 4}
