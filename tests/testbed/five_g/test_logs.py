"""Reading the logs of the real Open5GS and UERANSIM."""

import pytest
from support.paths import DATA

from pqlab.testbed.five_g import logs

pytestmark = pytest.mark.fast


def log(name):
    return (DATA / "five-g-logs" / f"{name}.log").read_text()


@pytest.mark.parametrize(
    ("program", "name", "ready_line"),
    [
        ("open5gs-amfd", "amf", "NF registered"),
        ("open5gs-smfd", "smf", "NF registered"),
        ("open5gs-upfd", "upf", "initialize...done"),
        ("nr-gnb", "gnb", "NG Setup procedure is successful"),
        ("nr-ue", "ue-attach", "is up"),
    ],
)
def test_a_part_is_ready_at_its_ready_line_and_not_before(program, name, ready_line):
    assert logs.is_ready(program, log(name))
    assert not logs.is_ready(program, log(name).partition(ready_line)[0])
    assert logs.known_failure(log(name)) is None


def test_the_first_attachs_sequence_number_failure_is_harmless():
    assert "SQN out of range" in log("ue-attach")
    assert logs.known_failure(log("ue-attach")) is None


@pytest.mark.parametrize(
    ("name", "cause", "fix", "line"),
    [
        ("ue-unprovisioned", "does not know the UE's IMSI", "`mongodb`", "FIVEG_SERVICES_NOT_ALLOWED"),
        ("gnb-other-plmn", "another PLMN", "`mcc`, `mnc`", "NG Setup procedure is failed"),
        ("ue-other-plmn", "PLMN is not the network's", "`mcc`, `mnc`", "No PLMN could be selected"),
        ("gnb-amf-down", "cannot reach the AMF", "38412", "Connection refused"),
        ("gnb-no-sctp", "has no SCTP", "modprobe sctp", "SCTP socket could not be created"),
        ("amf-no-sctp", "has no SCTP", "modprobe sctp", "Protocol not supported"),
    ],
)
def test_a_failure_gives_its_cause_its_fix_and_the_log_line(name, cause, fix, line):
    advice, _, quoted = logs.known_failure(log(name)).partition("Its log says: ")
    assert cause in advice
    assert fix in advice
    assert line in quoted
    assert "\x1b" not in quoted


def test_the_version_comes_from_the_log_and_a_lost_amf_ends_readiness():
    assert [logs.version(log(name)) for name in ("upf", "gnb")] == ["Open5GS 2.7.7", "UERANSIM 3.3.0"]
    assert logs.is_still_ready("nr-gnb", log("gnb"))
    assert not logs.is_still_ready("nr-gnb", log("gnb") + "[ngap] [error] Association terminated for AMF[2]")


def test_a_database_password_never_comes_back_in_a_message():
    assert "hunter2" not in logs.why_not_ready(
        "ERROR: Failed to connect to server [mongodb://me:hunter2@db/open5gs]"
    )
