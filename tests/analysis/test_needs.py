"""What a claim needs, and what a run lacks of it."""

from dataclasses import replace

import pytest

from pqlab import PqlabError
from pqlab.analysis.needs import Conditions, HostConditions, classes_of
from pqlab.records import HostIdentity
from pqlab.study import Needs, claim

pytestmark = pytest.mark.fast

PI = HostConditions(frozenset({"pi", "small"}), ["liboqs 0.13.0"])
SERVER = HostConditions(frozenset({"server"}), ["liboqs 0.13.0"])
PIS_OVER_5G = Conditions(
    hosts={"server": PI, "client": PI},
    hosts_work_alone=False,
    path="5g",
    separate_hosts=True,
    algorithms=frozenset({"ML-KEM-512"}),
    loads=frozenset({1, 4}),
)


@pytest.mark.parametrize(
    ("needs", "lacking"),
    [
        (Needs(), ""),
        (Needs(host=" Pi", path="5G", separate_hosts=True, algorithms="ml-kem-512", loads=4), ""),
        (Needs(host="small", implementation="LibOQS  0.13"), ""),
        (Needs(host="server", path="lan"), "a server or a PC and a LAN"),
        (Needs(implementation="liboqs 0.1"), "liboqs 0.1"),
        (Needs(algorithms=["ML-KEM-512", "BIKE-L3"], loads=[1, 40]), "BIKE-L3 and C = 40"),
    ],
)
def test_only_what_a_run_lacks_is_named(needs, lacking):
    assert str(PIS_OVER_5G.unmet(needs)) == lacking


def test_one_pi_is_enough_only_if_hosts_work_alone():
    mixed = replace(PIS_OVER_5G, hosts={"server": SERVER, "client": PI})
    assert str(mixed.unmet(Needs(host="pi"))) == "Raspberry Pis"
    alone = replace(mixed, hosts_work_alone=True)
    assert str(alone.unmet(Needs(host="pi"))) == ""
    assert alone.hosts_for(Needs(host="pi")) == ["client"]


@pytest.mark.parametrize(
    ("cpu", "architecture", "cores", "memory_gb", "classes"),
    [
        ("Raspberry Pi 5 Model B Rev 1.0", "aarch64", 4, 8, {"pi", "small"}),
        (None, "aarch64", 4, 1, {"small"}),
        (None, "aarch64", 64, 256, {"server"}),
        ("AMD EPYC", "x86_64", 2, 2, {"server"}),
        (None, None, None, 0, set()),
    ],
)
def test_the_classes_of_hosts(cpu, architecture, cores, memory_gb, classes):
    host = HostIdentity(cpu=cpu, architecture=architecture, cores=cores, memory_kb=memory_gb * 10**6)
    assert classes_of(host) == classes


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"host": "smal"}, "Did you mean 'small'"),
        ({"path": "wifi"}, "path"),
        ({"loads": [0]}, r"`loads` of `Needs` is a list such as \[1, 40\]"),
        ({"algorithms": [768]}, "`algorithms` of `Needs` is a list"),
        ({"implementation": ["liboqs"]}, "names one library"),
    ],
)
def test_a_mistaken_need_is_refused(fields, message):
    with pytest.raises(PqlabError, match=message):
        Needs(**fields)


def test_needs_must_be_a_record():
    with pytest.raises(PqlabError, match=r"needs=Needs\(host"):
        claim("It is fast", metric="latency_ms", at_most=1, needs={"host": "pi"})
