"""The sidecar study on the user's own core, for which a stand-in NRF serves."""

import json
import os

import pytest
from support.nrf import StandInNrf

import pqlab
from pqlab.errors import PqlabError

ONE_TRIAL = {"deployments": "pqc_sidecar", "cas": "ML-DSA-65", "connections": "pooled", "repetitions": 1}
TWO_FUNCTIONS = {"nrf": "http://h:1", "udm": "http://h:2"}


@pytest.mark.slow
def test_the_users_core_gets_tokens_and_is_left_as_it_was(core_file, bench, tmp_path, check_every_exhibit):
    bench.host("core-vm")
    restarts = tmp_path / "restarts"
    with StandInNrf(wants_tokens=True) as nrf:
        testbed = core_file(nrf, "core-vm", oauth=True, version="4.2", restart=f"echo >> '{restarts}'")
        run = pqlab.run("sidecar", testbed=testbed, out="run", cas="ML-DSA-44", repetitions=1, requests=21)
    assert nrf.profiles == {}
    assert restarts.read_text().count("\n") == 5 + 1 + 3  # The cells, the control, the rehearsals.

    summary = run.table("summary")
    # The stand-in has no HTTPS, so `native` is left out.
    assert list(summary["deployment"]) == [*["tls_sidecar"] * 2, *["pqc_sidecar"] * 2, "pqc_wrappers"]
    assert list(summary["completed"]) == [21] * 5
    assert list(summary["handshakes_per_request"]) == [0, 1, 0, 1, 1]
    assert list(summary["wrapper_calls_per_request"]) == [0, 0, 0, 0, 9]
    assert set(summary["path"]) == {"loopback"}
    assert set(run.table("requests").groupby(["trial", "caller", "operation"], observed=True).size()) == {1}
    assert set(run.table("pairs")["callee"]) == {"nrf"}
    sidecars = run.table("processes").dropna(subset="negotiated_kem")
    assert list(sidecars["negotiated_kem"]) == list(sidecars["kem"])
    assert len(sidecars) == 5 * 8  # In each trial, the NRF's and those of the seven callers.

    assert "free5GC 4.2" in run.provenance()
    assert run.manifest["core"] == {
        "software": "free5GC 4.2",
        "started_by_pqlab": False,
        "functions": {"nrf": "4.2"},
        "restarted": True,
        "oauth": True,
        "held_open": True,
    }
    stored = b"".join(file.read_bytes() for file in run.folder.rglob("*.json"))
    for secret in (b"for-nnrf", b"PRIVATE", str(tmp_path).encode()):
        assert secret not in stored
    check_every_exhibit(run)


def test_a_core_that_wants_tokens_says_so(core_file):
    with StandInNrf(wants_tokens=True) as nrf, pytest.raises(PqlabError, match=r"status 401.*`oauth: true`"):
        pqlab.run("sidecar", testbed=core_file(nrf, patience_s=1), out="run", **ONE_TRIAL)


def test_a_chosen_deployment_that_the_core_cannot_serve_is_refused(core_file):
    with StandInNrf() as nrf, pytest.raises(PqlabError, match="`native` needs an https URL"):
        pqlab.run("sidecar", testbed=core_file(nrf), out="run", deployments="native")


def test_a_token_file_is_sent_with_every_request(core_file, tmp_path):
    token_file = tmp_path / "token"
    token_file.write_text("\ufeffBearer mine\r\n")
    with StandInNrf() as nrf:
        testbed = core_file(nrf, token_file=str(token_file))
        run = pqlab.run("sidecar", testbed=testbed, out="run", requests=3, **ONE_TRIAL)
    assert set(nrf.authorizations) == {"Bearer mine"}
    assert any("kept running" in warning for warning in run.warnings())


@pytest.mark.parametrize(("name", "says"), [("/dev/zero", "larger than 16 KB"), ("pipe", "it is a pipe")])
def test_an_endless_token_file_is_refused(core_file, tmp_path, name, says):
    os.mkfifo(tmp_path / "pipe")
    with StandInNrf() as nrf, pytest.raises(PqlabError, match=says):
        pqlab.run("sidecar", testbed=core_file(nrf, token_file=str(tmp_path / name)), out="run", **ONE_TRIAL)


def test_a_token_file_with_other_words_is_refused(core_file, tmp_path):
    token_file = tmp_path / "token"
    token_file.write_text("token: mine\n")
    with StandInNrf() as nrf, pytest.raises(PqlabError, match="one token and nothing else"):
        pqlab.run("sidecar", testbed=core_file(nrf, token_file=str(token_file)), out="run", **ONE_TRIAL)


@pytest.mark.slow
def test_a_wrong_reply_has_no_latency_and_a_closed_connection_is_counted(core_file, check_every_exhibit):
    with StandInNrf(forgets_every=4, requests_a_connection=2) as nrf:
        run = pqlab.run("sidecar", testbed=core_file(nrf), out="run", requests=84, **ONE_TRIAL)
    failed = run.table("requests").query("outcome != 'ok'")
    assert list(failed["outcome"]) == ["wrong_reply"] * 7
    assert failed["latency_ms"].isna().all()
    (cell,) = run.table("summary").to_dict("records")
    assert (cell["attempted"], cell["completed"], cell["reconnected"]) == (84, 77, 42)
    assert any("7 of the requests failed" in warning for warning in run.warnings())
    assert any("connect again" in warning for warning in run.warnings())
    check_every_exhibit(run)


@pytest.mark.fast
@pytest.mark.parametrize(
    ("sbi", "phrase"),
    [
        ({"functions": {"ausf": "http://h:1"}}, "must name the nrf"),
        ({"functions": {"nrf": "h:1"}}, "write a URL"),
        ({"functions": {"nrf": "http://user:secret@h:1"}}, "write a URL"),
        ({"functions": {"nrf": "http://h:1", "nfr": "http://h:2"}}, "Did you mean 'nrf'"),
        ({"functions": {"nrf": "https://h:1"}}, "needs `ca`"),
        ({"functions": {"nrf": "http://h:1, https://h:2", "udm": "http://h:3"}, "ca": "x"}, "udm differs"),
        ({"functions": {"nrf": "http://h:1"}, "software": "oai"}, "free5gc, open5gs"),
        ({"functions": {"nrf": "http://h:1"}, "client_key": "k"}, "go together"),
        (
            {"functions": {"nrf": "http://h:1"}, "client_key": "-----BEGIN PRIVATE KEY----- secret"},
            "not paste",
        ),
        ({"functions": {"nrf": "http://h:1"}, "token_file": ["a"]}, "a file for each function"),
        ({"functions": {"nrf": "http://h:1"}, "token_file": {"nfr": "a"}}, "Did you mean 'nrf'"),
        ({"functions": TWO_FUNCTIONS, "token_file": {"nrf": "a"}}, "no other: nrf, udm"),
        ({"functions": TWO_FUNCTIONS, "token_file": "a", "software": "free5gc"}, "serves one function"),
    ],
)
def test_a_mistake_in_the_sbi_section_is_named(tmp_path, sbi, phrase):
    content = {"hosts": {"vm": {"role": "core", "ssh": "local"}}, "sbi": {"software": "open5gs"} | sbi}
    (tmp_path / "core.yml").write_text(json.dumps(content))
    with pytest.raises(PqlabError, match=phrase) as raised:
        pqlab.load_testbed("core.yml")
    assert "secret" not in str(raised.value)
