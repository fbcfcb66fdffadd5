"""The registration study with the real Open5GS and UERANSIM, on the testbed `5g`."""

import pytest

import pqlab
from pqlab.studies.registration import core_host
from pqlab.studies.registration.core_host import CoreHost
from pqlab.studies.registration.deployments import DEPLOYMENTS
from pqlab.studies.registration.schema import TABLES

pytestmark = pytest.mark.extra

ONE_CELL = {
    "deployments": "pqc_sidecar",
    "cas": "ML-DSA-65",
    "connections": "pooled",
    "n2": "direct",
    "bursts": 1,
    "registrations": 2,
    "repetitions": 1,
}
CELL = ["deployment", "connection"]
UES = 2
REQUESTS_OF_A_REGISTRATION = 27


@pytest.fixture(scope="module", autouse=True)
def real_programs():
    reason = pqlab.load_testbed("5g").why_unavailable()
    if reason:
        pytest.skip(reason)


@pytest.fixture(scope="module")
def subscriber_keys():
    """The keys of the subscribers of each run so far."""
    keys = []
    add_subscribers = CoreHost.add_subscribers

    def note_and_add(core):
        keys.extend([core.first_subscriber.key, core.first_subscriber.opc])
        add_subscribers(core)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CoreHost, "add_subscribers", note_and_add)
        yield keys


@pytest.fixture(scope="module")
def every_deployment(tmp_path_factory, subscriber_keys):
    folder = tmp_path_factory.mktemp("registration") / "run"
    return measure(folder, deployments=list(DEPLOYMENTS), connections=["pooled", "fresh"])


def measure(folder, **settings):
    return pqlab.run("registration", testbed="5g", out=folder, **(ONE_CELL | settings))


def test_every_ue_registers_with_the_same_requests_in_every_deployment(every_deployment):
    registrations = every_deployment.table("registrations")
    assert set(registrations["outcome"]) == {"ok"}
    assert list(registrations.groupby(CELL).size()) == [UES] * 8
    assert (
        registrations["latency_ms"] >= registrations["registration_ms"] + registrations["session_ms"]
    ).all()

    requests = every_deployment.table("requests")
    assert list(requests.groupby([*CELL, "wave"]).size()) == [REQUESTS_OF_A_REGISTRATION] * 8 * UES
    assert requests["status"].between(200, 299).all()


def test_a_fresh_request_has_its_own_connection_and_handshake_and_a_pooled_one_has_none(every_deployment):
    traffic = every_deployment.table("traffic").query("interface == 'sbi' and wave > 0")
    totals = traffic.groupby(CELL)[["connections", "handshakes", "plain_bytes", "payload_bytes"]].sum()
    assert len(totals) == 8
    for (deployment, connection), total in totals.iterrows():
        connections = UES * REQUESTS_OF_A_REGISTRATION if connection == "fresh" else 0
        assert total["connections"] == connections
        assert total["handshakes"] == (0 if deployment == "plain" else connections)
        assert total["plain_bytes"] == (total["payload_bytes"] if deployment == "plain" else 0)


def test_no_key_enters_the_run(every_deployment, subscriber_keys):
    files = [file for file in every_deployment.folder.rglob("*") if file.is_file()]
    texts = [file.read_bytes().decode("latin-1") for file in files]
    texts += [every_deployment.table(name).to_csv() for name in TABLES]  # Their files are compressed.
    everything = "".join(texts).casefold()
    assert subscriber_keys
    for secret in (*subscriber_keys, "private key"):
        assert secret not in everything


def test_a_burst_passes_the_sidecars_on_n2():
    run = measure("run", n2="sidecar", bursts=30)
    assert list(run.table("registrations")["outcome"]) == ["ok"] * 30
    messages = run.table("n2_messages")
    assert (messages["transit_ms"] > 0).all()
    assert messages["stream"].nunique() > 1
    n2 = run.table("traffic").query("interface == 'n2'")
    assert (n2["handshakes"].sum(), n2["plain_bytes"].sum()) == (1, 0)


def test_a_delay_is_paid_twice_by_every_request():
    delay_ms = 10
    run = measure("run", deployments="plain", delay_ms=delay_ms)
    assert run.table("requests")["latency_ms"].min() >= 2 * delay_ms
    # Authentication alone takes four requests, one after another.
    assert run.table("registrations")["registration_ms"].min() >= 4 * 2 * delay_ms


def test_an_unknown_subscriber_is_a_failure_with_its_cause(monkeypatch):
    monkeypatch.setattr(core_host, "MOST_UES", 3)  # The UE that warms the core up, and two more.
    registrations = measure("run", deployments="plain", bursts=3).table("registrations")
    assert list(registrations["outcome"]) == ["ok", "ok", "registration_rejected"]
    assert "FIVEG_SERVICES_NOT_ALLOWED" in registrations["detail"].iloc[2]
    assert list(registrations["latency_ms"].isna()) == [False, False, True]
