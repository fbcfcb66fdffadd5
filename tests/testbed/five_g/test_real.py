"""Against the real Open5GS, UERANSIM and MongoDB: `PQLAB_5G_TESTBED=lab.yml make test-all`."""

import os
from dataclasses import replace

import pytest
from support.paths import ROOT

import pqlab
from pqlab.testbed.five_g import configs, subscribers
from pqlab.testbed.five_g.parts import Part
from pqlab.testbed.lab import Lab
from pqlab.tls.grid import HOQUES_KEMS

TESTBED = os.environ.get("PQLAB_5G_TESTBED")

pytestmark = [
    pytest.mark.extra,
    pytest.mark.skipif(
        not TESTBED, reason="needs hosts with Open5GS and UERANSIM; name their file in PQLAB_5G_TESTBED"
    ),
]


@pytest.fixture
def testbed():
    loaded = pqlab.load_testbed(ROOT / TESTBED)
    yield loaded
    pqlab.testbed_down(loaded)


@pytest.fixture
def lab(testbed):
    with testbed.open_hosts() as hosts:
        connected = Lab(testbed, hosts)
        connected.connect()
        yield connected


def test_up_sixteen_suites_a_refused_short_circuit_and_down(testbed, lab):
    assert {part.state for part in pqlab.testbed_up(testbed).parts} == {"running"}
    running = lab.network.survey()
    pqlab.testbed_up(testbed)
    assert lab.network.survey() == running, "the second `up` changed nothing"

    settings = {"concurrency": 2, "attempts": 3, "repetitions": 1, "min_duration_s": 0.3, "telemetry": False}
    run = pqlab.run("handshakes", testbed=testbed, out="run", kems=HOQUES_KEMS, **settings)
    summary = run.table("summary")
    assert (len(summary), set(summary["path"]), set(summary["completion_rate"])) == (16, {"5g"}, {1})
    assert (run.table("forwarders").groupby("program")["cpu_percent"].max() > 0).to_dict() == {
        "nr-gnb": True,
        "nr-ue": True,
        "open5gs-upfd": True,
    }
    ue = Part(lab.network.ues[0], "nr-ue", "ue1")
    key = ue.stored_config()["key"]
    texts = [file.read_bytes().decode("latin-1") for file in run.folder.rglob("*") if file.is_file()]
    texts += [ue.log(), *(Part(lab.network.core, "", name).log() for name in configs.CORE_FUNCTIONS)]
    assert not any(key in text.casefold() for text in texts)

    hosts = dict(testbed.spec.hosts)
    hosts[lab.clients[0].name] = lab.server.spec.model_copy(
        update={"role": "client", "address": None, "port": 0}
    )
    on_one_host = replace(testbed, spec=testbed.spec.model_copy(update={"hosts": hosts}))
    with pytest.raises(pqlab.PqlabError, match="shares a network stack"):
        pqlab.run("handshakes", testbed=on_one_host, out="refused", **settings)

    for _ in range(2):
        assert {part.state for part in pqlab.testbed_down(testbed).parts} == {"stopped"}
    with subscribers.open_subscribers(lab.network.core, testbed.spec.five_g) as collection:
        assert collection.count_documents(subscribers.OURS) == 0


def test_someone_elses_subscriber_is_never_touched(testbed, lab):
    with subscribers.open_subscribers(lab.network.core, testbed.spec.five_g) as collection:
        theirs = {"imsi": configs.imsi_of(testbed.spec.five_g, 0), "security": {"k": "theirs"}}
        collection.insert_one(theirs)
        try:
            with pytest.raises(pqlab.PqlabError, match="did not add and will not change"):
                pqlab.testbed_up(testbed)
            assert {part.state for part in pqlab.testbed_down(testbed).parts} == {"stopped"}
            assert collection.find_one({"imsi": theirs["imsi"]}) == theirs
        finally:
            collection.delete_one({"_id": theirs["_id"]})
