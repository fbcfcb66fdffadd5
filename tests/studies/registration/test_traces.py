"""Reading the SBI requests and N2's messages that the preloaded library noted."""

import pytest

from pqlab.studies.registration.addresses import domain_name, pod_address
from pqlab.studies.registration.traces import N2Message, WaveClock, n2_trace_in, requests_in
from pqlab.testbed.five_g.configs import own_address

pytestmark = pytest.mark.fast

MS = 1_000_000
CLOCK = WaveClock([{"end_ns": 10 * MS}, {"end_ns": 20 * MS}, {"end_ns": 30 * MS}])
UUID = "0b9f6c1e-52d4-41f0-8a7e-3d2c5b6a7f80"


def request(url, status=200):
    row = {
        "caller": "amf",
        "method": "PUT",
        "url": url,
        "end_ns": 15 * MS,
        "latency_ms": 1.5,
        "status": status,
    }
    (read,) = requests_in([row], CLOCK)
    return read


def noted(pod, event, time_ms, **changes):
    message = {"stream": 1, "payload_protocol": 60, "message_bytes": 70, "checksum": 7}
    return {"pod": pod, "event": event, "time_ns": time_ms * MS, **message, **changes}


def test_a_time_belongs_to_the_first_wave_that_had_not_ended():
    assert [CLOCK.wave_at(ms * MS) for ms in (0, 10, 11, 20, 25, 99)] == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("host", [own_address("udm"), pod_address("udm"), domain_name("udm")])
def test_the_callee_is_known_in_every_deployment(host):
    read = request(f"http://{host}:7777/")
    assert (read.wave, read.callee, read.latency_ms, read.status) == (1, "udm", 1.5, 200)


@pytest.mark.parametrize(
    ("path", "operation"),
    [
        ("/nudm-sdm/v2/imsi-999700000007701/am-data", "/nudm-sdm/v2/{id}/am-data"),
        ("/nudm-ueau/v1/suci-0-999-70-0000-0-0-0000007701/auth-events", "/nudm-ueau/v1/{id}/auth-events"),
        (
            "/v1/subscription-data/imsi-1/99970/provisioned-data",
            "/v1/subscription-data/{id}/{id}/provisioned-data",
        ),
        ("/v1/ue-authentications/12/5g-aka-confirmation", "/v1/ue-authentications/{id}/5g-aka-confirmation"),
        (f"/nnrf-nfm/v1/nf-instances/{UUID}", "/nnrf-nfm/v1/nf-instances/{id}"),
    ],
)
def test_an_operation_names_no_subscriber_or_resource(path, operation):
    assert request(f"http://{pod_address('udm')}:7777{path}").operation == f"PUT {operation}"


def test_a_request_without_a_reply_has_no_time():
    read = request(None, status=0)
    assert (read.callee, read.latency_ms, read.status) == ("unknown", None, None)


def test_equal_messages_are_matched_in_their_order_and_direction():
    rows = [
        noted("amf", "received", 12),  # The receiver may write its row first.
        noted("gnb", "sent", 11),
        noted("amf", "sent", 13),
        noted("gnb", "sent", 19),
        noted("gnb", "received", 15),
        noted("amf", "received", 22),
    ]
    trace = n2_trace_in(rows, CLOCK)
    assert trace.altered == 0
    assert trace.messages == [
        N2Message(wave=1, sender=sender, stream=1, message_bytes=70, transit_ms=transit_ms)
        for sender, transit_ms in [("gnb", 1), ("amf", 2), ("gnb", 3)]
    ]


@pytest.mark.parametrize(
    "change", [{"message_bytes": 140, "checksum": 9}, {"stream": 0}, {"payload_protocol": 0}, {"checksum": 8}]
)
def test_a_message_that_was_merged_or_changed_is_altered(change):
    rows = [noted("gnb", "sent", 11), noted("gnb", "sent", 12), noted("amf", "received", 13, **change)]
    trace = n2_trace_in(rows, CLOCK)
    assert trace.altered == 1
    assert [message.transit_ms for message in trace.messages] == [None, None]


def test_a_message_that_was_never_read_has_no_time_and_is_not_altered():
    trace = n2_trace_in([noted("gnb", "sent", 11)], CLOCK)
    assert (trace.messages[0].transit_ms, trace.altered) == (None, 0)
