"""Reading the log of `nr-ue`. The lines are UERANSIM 3.3.0's, with other times."""

import pytest

from pqlab.studies.registration.ue_log import Attempt, attempts_in

pytestmark = pytest.mark.fast

REGISTERING = "Sending Initial Registration"
REGISTERED = "Initial Registration is successful"
ASKING = "Sending PDU Session Establishment Request"
HAS_SESSION = "PDU Session establishment is successful PSI[1]"
BARRED = "No response from RRC from UAC checks, considering access attempt is barred"


def line(ms, text, ue=None):
    imsi = "" if ue is None else f"99970000000770{ue}|"
    return f"[2026-12-25 09:07:{ms / 1000:06.3f}] [{imsi}nas] [info] {text}"


def success(start_ms, ue=None):
    steps = {0: REGISTERING, 314: REGISTERED, 315: ASKING, 745: HAS_SESSION}
    return [line(start_ms + ms, text, ue) for ms, text in steps.items()]


def test_one_ue_names_no_imsi():
    lines = ["UERANSIM v3.3.0", "", line(5, "Selected plmn[999/70]"), *success(802)]
    assert attempts_in(lines, 1) == [
        Attempt(start_ms=0, registration_ms=314, session_ms=430, latency_ms=745, outcome="ok")
    ]


def test_the_lines_of_several_ues_are_told_apart_and_listed_by_imsi():
    lines = [*success(100, ue=2), *success(130, ue=1), line(110, REGISTERING, ue=3), line(120, "of no UE")]
    attempts = attempts_in(sorted(lines), 4)
    assert [(attempt.start_ms, attempt.latency_ms, attempt.outcome) for attempt in attempts] == [
        (30, 745, "ok"),
        (0, 745, "ok"),
        (10, None, "unfinished"),
        (None, None, "not_started"),
    ]


def test_a_time_may_cross_midnight():
    lines = [
        f"[2026-12-31 23:59:59.990] [nas] [debug] {REGISTERING}",
        f"[2027-01-01 00:00:00.015] [nas] [info] {HAS_SESSION}",
    ]
    assert attempts_in(lines, 1)[0].latency_ms == 25


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Initial Registration failed [FIVEG_SERVICES_NOT_ALLOWED]", "registration_rejected"),
        ("Authentication Reject received", "registration_rejected"),
        ("Sending Authentication Failure due to SQN out of range", "authentication_failed"),
        ("NAS timer[3510] expired [1]", "registration_timeout"),
        ("RRC Establishment failure", "radio_failure"),
        ("Radio link failure detected", "radio_failure"),
    ],
)
def test_a_failed_registration_keeps_its_cause_and_a_second_try_does_not_count(text, outcome):
    lines = [line(0, REGISTERING), line(70, text), *success(11_000)]
    assert attempts_in(lines, 1) == [Attempt(start_ms=0, outcome=outcome, detail=text)]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("PDU Session Establishment Reject received [NETWORK_FAILURE]", "session_rejected"),
        ("SM forwarding failure for message type[193] with cause[PAYLOAD_NOT_FORWARDED]", "session_rejected"),
        ("Retransmitting PDU Session Establishment Request due to T3580 expiry", "session_timeout"),
    ],
)
def test_a_failed_session_keeps_the_time_of_its_registration(text, outcome):
    *until_asking, _ = success(0)
    lines = [*until_asking, line(16_400, text), line(16_500, HAS_SESSION)]
    assert attempts_in(lines, 1) == [Attempt(start_ms=0, registration_ms=314, outcome=outcome, detail=text)]


def test_a_ue_that_never_asked_has_not_started():
    assert attempts_in([line(0, BARRED)], 1) == [Attempt(outcome="not_started", detail=BARRED)]


@pytest.mark.parametrize(("barred_ms", "was_barred"), [(50, False), (420, True), (900, False)])
def test_a_pause_counts_only_within_the_attempt(barred_ms, was_barred):
    (attempt,) = attempts_in(sorted([*success(100), line(barred_ms, BARRED)]), 1)
    assert (attempt.outcome, attempt.was_barred) == ("ok", was_barred)
