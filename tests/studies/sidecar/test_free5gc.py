"""What free5GC demands of the driver, which the stand-in NRF demands too: certificates, and tokens by target."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.nrf import StandInNrf, https_context, token_for
from support.sidecars import issue

import pqlab
from pqlab.errors import PqlabError
from pqlab.report import sidecar as exhibits
from pqlab.studies.sidecar import workload
from pqlab.toolchain.cargo import agent_binary

ONE_TRIAL = {"connections": "pooled", "repetitions": 1, "requests": 6}


@pytest.fixture
def pki(tmp_path):
    return issue(agent_binary(), tmp_path / "pki", "--signature", "ECDSA-P-256", "nrf", "udm", "amf")


@pytest.fixture
def run_native(core_file, pki):
    """A function that measures the HTTPS of stand-ins, given by function. Its keywords go under `sbi`."""

    def run(functions, **changes):
        sbi = {
            "functions": {name: f"https://127.0.0.1:{each.port}" for name, each in functions.items()},
            "ca": str(pki / "ca.pem"),
            "certified_as": "{function}",
            "client_certificate": str(pki / "amf.pem"),
            "client_key": str(pki / "amf.key"),
            "patience_s": 1,
        }
        testbed = core_file(functions["nrf"], **(sbi | changes))
        return pqlab.run("sidecar", testbed=testbed, out="run", deployments="native", **ONE_TRIAL)

    return run


def https_stand_in(pki, name, *, mutual):
    return StandInNrf(
        https=https_context(pki / f"{name}.pem", pki / f"{name}.key", mutual and pki / "ca.pem")
    )


def test_a_run_says_which_functions_asked_for_the_certificate_and_keeps_no_key(run_native, pki):
    with https_stand_in(pki, "nrf", mutual=True) as nrf, https_stand_in(pki, "udm", mutual=False) as udm:
        run = run_native({"nrf": nrf, "udm": udm})
    assert list(run.table("summary")["completed"]) == [6]
    assert run.manifest["core"]["native_mutual_with"] == ["nrf"]
    sentence = "Native HTTPS was mutual with the NRF, but not with the UDM."
    assert sentence in exhibits.latency_figure(run).caption
    assert sentence in repr(exhibits.setup_text(run))
    stored = b"".join(file.read_bytes() for file in run.folder.rglob("*") if file.is_file())
    assert (pki / "amf.key").read_bytes().splitlines()[1] not in stored
    assert b"amf.key" not in stored


def test_a_certificate_that_nobody_asks_for_does_not_make_https_mutual(run_native, pki):
    shutil.copy(pki / "amf.key", Path.home())
    with https_stand_in(pki, "nrf", mutual=False) as nrf:
        run = run_native({"nrf": nrf}, client_key="~/amf.key")
    assert run.manifest["core"]["native_mutual_with"] == []
    assert run.setup()["native HTTPS"].startswith("not mutual")
    assert "mutual" not in run.provenance()


def test_a_core_that_stops_asking_for_the_certificate_is_refused(run_native, pki):
    class Changing(StandInNrf):
        def _answer(self, headers, body):
            if headers[":method"] == "DELETE":
                self.https = https_context(pki / "nrf.pem", pki / "nrf.key")
            return super()._answer(headers, body)

    mutual = https_context(pki / "nrf.pem", pki / "nrf.key", pki / "ca.pem")
    with Changing(https=mutual) as nrf, pytest.raises(PqlabError, match="nrf changed whether it asks"):
        run_native({"nrf": nrf})


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"client_certificate": None, "client_key": None}, "give `client_certificate` and `client_key`"),
        ({"certified_as": "{host}"}, r'subjectAltName.*`certified_as: "\{function\}"`'),
    ],
)
def test_a_refused_handshake_names_its_remedy(run_native, pki, changes, says):
    with https_stand_in(pki, "nrf", mutual=True) as nrf, pytest.raises(PqlabError, match=says):
        run_native({"nrf": nrf}, **changes)


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("udm.key", "not the key of the `client_certificate`"),
        ("one-line.key", "holds no PEM private key"),
        ("missing", "cannot read the `client_key`"),
        ("pipe", "not an ordinary file"),
    ],
)
def test_a_bad_client_key_is_named_and_never_quoted(run_native, pki, name, says):
    key = (pki / "amf.key").read_text()
    (pki / "one-line.key").write_text(key.replace("\n", " "))
    os.mkfifo(pki / "pipe")
    with https_stand_in(pki, "nrf", mutual=True) as nrf, pytest.raises(PqlabError, match=says) as raised:
        run_native({"nrf": nrf}, client_key=str(pki / name))
    assert key.splitlines()[1] not in str(raised.value)


def run_with_a_udm(core_file, nrf, udm, **sbi):
    functions = {"nrf": f"http://127.0.0.1:{nrf.port}", "udm": f"http://127.0.0.1:{udm.port}"}
    testbed = core_file(nrf, functions=functions, patience_s=1, **sbi)
    return pqlab.run("sidecar", testbed=testbed, out="run", deployments="tls_sidecar", **ONE_TRIAL)


def test_each_function_gets_the_token_of_its_own_file(core_file, tmp_path):
    (tmp_path / "nrf.jwt").write_text(token_for("nnrf-nfm", "nnrf-disc"))
    (tmp_path / "udm.jwt").write_text(token_for("nudm-ee"))
    files = {"NRF": str(tmp_path / "nrf.jwt"), "udm": str(tmp_path / "udm.jwt")}
    with StandInNrf(wants_tokens=True) as nrf, StandInNrf(wants_tokens=True) as udm:
        run = run_with_a_udm(core_file, nrf, udm, token_file=files)
    assert list(run.table("queries")["outcome"]) == ["ok"] * 6
    assert set(nrf.authorizations) == {"Bearer for-nnrf-nfm+nnrf-disc"}
    assert set(udm.authorizations) == {"Bearer for-nudm-ee"}


def test_a_token_with_too_small_a_scope_names_what_the_nrf_needs(core_file, tmp_path):
    (tmp_path / "nrf.jwt").write_text(token_for("nnrf-nfm"))
    with StandInNrf(wants_tokens=True) as nrf, pytest.raises(PqlabError, match="both nnrf-nfm and nnrf-disc"):
        testbed = core_file(nrf, token_file=str(tmp_path / "nrf.jwt"), patience_s=1)
        pqlab.run("sidecar", testbed=testbed, out="run", deployments="tls_sidecar", **ONE_TRIAL)


def test_a_token_is_issued_when_the_drivers_profile_is_the_first_of_its_type(core_file):
    with StandInNrf(wants_tokens=True) as nrf, StandInNrf(wants_tokens=True) as udm:
        run = run_with_a_udm(core_file, nrf, udm, oauth=True)
    assert list(run.table("queries")["outcome"]) == ["ok"] * 6
    assert set(udm.authorizations) == {"Bearer for-nudm-ee"}


@pytest.mark.fast
@pytest.mark.parametrize(("function", "service"), workload.SERVICES.items())
def test_only_free5gc_gets_profiles_with_services_and_all_are_suspended(function, service):
    services = json.loads(workload.register(function, "free5gc").body)["nfServices"]
    assert service in [each["serviceName"] for each in services]
    assert {each["nfServiceStatus"] for each in services} == {"SUSPENDED"}
    assert "nfServices" not in json.loads(workload.register(function, "sd-core").body)
