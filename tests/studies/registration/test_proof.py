"""Each way in which a trial can fail to prove that it ran as its cell says."""

from dataclasses import replace

import pytest

from pqlab import PqlabError
from pqlab.studies.registration.proof import require_proof
from pqlab.studies.registration.scenario import NO_SUITE, Scenario
from pqlab.studies.registration.traces import N2Message, N2Trace, Request
from pqlab.tls.sidecars.credentials import Suite

pytestmark = pytest.mark.fast

SUITE = Suite("ML-KEM-768", "ML-DSA-65", "ML-DSA-65")
SCENARIO = Scenario(
    deployment="pqc_sidecar", suite=SUITE, connection="fresh", n2="sidecar", delay_ms=0, burst=1
)
PLAIN = replace(SCENARIO, deployment="plain", suite=NO_SUITE, n2="direct")
REQUEST = Request(wave=1, caller="amf", callee="udm", operation="GET /", latency_ms=1, status=200)
UNANSWERED = replace(REQUEST, callee="pcf", latency_ms=None, status=None)
MESSAGE = N2Message(wave=1, sender="gnb", stream=1, message_bytes=70, transit_ms=0.1)
INTACT = N2Trace([MESSAGE], altered=0)
SBI = {
    "caller": "amf",
    "callee": "udm",
    "interface": "sbi",
    "connections": 2,
    "handshakes": 2,
    "resumed": 0,
    "payload_bytes": 40_000,
    "plain_bytes": 0,
    "negotiated_kem": SUITE.kem,
}
N2 = SBI | {"caller": "gnb", "callee": "amf", "interface": "n2"}
WITHOUT_TLS = {"handshakes": 0, "plain_bytes": 500, "negotiated_kem": None}


def prove(scenario=SCENARIO, traffic=(SBI, N2), requests=(REQUEST, REQUEST), n2=INTACT):
    return require_proof(scenario, traffic, requests, n2)


@pytest.mark.parametrize(
    "trial",
    [
        {},
        {"requests": [REQUEST, REQUEST, UNANSWERED]},
        {"traffic": [SBI, N2, SBI | WITHOUT_TLS | {"interface": "n4"}]},
        {"scenario": PLAIN, "traffic": [SBI | WITHOUT_TLS, N2 | WITHOUT_TLS]},
        {"scenario": replace(SCENARIO, n2="direct"), "traffic": [SBI, N2 | WITHOUT_TLS]},
        {"scenario": replace(SCENARIO, connection="pooled"), "requests": [REQUEST] * 9},
    ],
)
def test_a_trial_that_ran_as_planned_passes(trial):
    assert prove(**trial) is None


@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        ({"requests": []}, "no function noted an SBI request"),
        (
            {"requests": [replace(REQUEST, callee="nrf")]},
            "the amf reached the nrf without passing the switch",
        ),
        ({"scenario": PLAIN}, "SBI from the amf to the udm had TLS"),
        ({"traffic": [SBI, SBI | {"plain_bytes": 24}, N2]}, "24 bytes crossed SBI from the amf to the udm"),
        ({"traffic": [SBI | {"negotiated_kem": "X25519"}, N2]}, "negotiated X25519, and not ML-KEM-768"),
        ({"traffic": [SBI | {"negotiated_kem": None}, N2]}, "negotiated an unknown key exchange"),
        ({"traffic": [SBI | {"handshakes": 0}, N2]}, "no handshake with ML-KEM-768"),
        ({"requests": [REQUEST] * 3}, "3 requests shared 2 connections"),
        ({"traffic": [SBI | {"resumed": 1}, N2]}, "resumed an earlier session"),
        ({"n2": N2Trace([], altered=0)}, "noted no message"),
        ({"n2": N2Trace([MESSAGE], altered=2)}, "2 of N2's messages arrived merged"),
        ({"n2": N2Trace([replace(MESSAGE, transit_ms=None)], altered=0)}, "noted no message"),
        ({"traffic": [SBI, N2 | WITHOUT_TLS]}, "500 bytes crossed N2 from the gnb to the amf"),
        ({"traffic": [SBI]}, "no handshake with ML-KEM-768"),
    ],
)
def test_any_other_is_not_saved(trial, cause):
    with pytest.raises(PqlabError, match=f"{cause}.*not saved"):
        prove(**trial)
