"""How a machine is named in captions and in the paper."""

import pytest

from pqlab.records import HostIdentity
from pqlab.results.host_words import describe_machine_fully

pytestmark = pytest.mark.fast


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        ("Raspberry Pi 5 Model B", "Raspberry Pi 5 Model B, 4 cores, aarch64, governor performance"),
        (None, "aarch64, 4 cores, governor performance"),
    ],
)
def test_the_architecture_is_named_once(cpu, expected):
    host = HostIdentity(cpu=cpu, architecture="aarch64", cores=4, usable_cores=4, governor="performance")
    assert describe_machine_fully(host) == expected
