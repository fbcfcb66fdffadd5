"""The limits at which a host's state is warned of."""

import pytest

from pqlab.records import HostIdentity
from pqlab.testbed import health
from pqlab.testbed.facts import Algorithm, Facts, Software, State

pytestmark = pytest.mark.fast


def facts(clock_offset_s=0.01, **state):
    """Those of a healthy host, apart from the arguments."""
    healthy = {"busy_percent": 2, "temperature_c": 50, "throttle_flags": 0, "free_disk_bytes": 10**10}
    software = Software(
        algorithms=[Algorithm(name="X25519", implementation="")], cipher_suite="", libraries={}
    )
    return Facts(HostIdentity(governor="performance"), software, State(**healthy | state), clock_offset_s)


@pytest.mark.parametrize(
    ("changes", "problems"),
    [
        ({}, {}),
        ({"clock_offset_s": -2}, {"clock": "warning"}),
        ({"busy_percent": 40}, {"load": "warning"}),
        ({"free_disk_bytes": 10**8}, {"disk": "warning"}),
        ({"free_disk_bytes": 10**6}, {"disk": "error"}),
        ({"throttle_flags": 0x10000}, {"under-voltage": "warning"}),
    ],
)
def test_load_disk_clock_and_voltage_have_their_limits(changes, problems):
    findings = health.check_state("pi", facts(**changes))
    assert {finding.check: finding.level for finding in findings if finding.level != "ok"} == problems


def test_a_missing_algorithm_is_named():
    assert health.check_algorithms("pi", facts(), ["X25519", "HQC-128"]).detail == "the agent lacks HQC-128"
