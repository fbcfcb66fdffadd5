"""The registration study's cells, and its refusals."""

import pytest

import pqlab
from pqlab.studies.registration.study import Registration
from pqlab.testbed.lab import Lab
from pqlab.testbed.unused_keys import check_keys

pytestmark = pytest.mark.fast

ONE_CELL = {"cas": "ML-DSA-65", "connections": "pooled", "n2": "direct", "bursts": 1}


def cells(*columns, **settings):
    return [tuple(cell[column] for column in columns) for cell in Registration("quick", settings).cells()]


def test_each_deployment_has_its_own_suite_and_only_pqc_sidecar_takes_the_users():
    settings = ONE_CELL | {"kems": "ML-KEM-1024", "cas": ["ML-DSA-44", "ML-DSA-87"]}
    assert cells("deployment", "kem", "signature", "ca", **settings) == [
        ("plain", "none", "none", "none"),
        ("native", "P-256", "ECDSA-P-256", "ECDSA-P-256"),
        ("tls_sidecar", "X25519", "ECDSA-P-256", "ECDSA-P-256"),
        ("pqc_sidecar", "ML-KEM-1024", "ML-DSA-65", "ML-DSA-44"),
        ("pqc_sidecar", "ML-KEM-1024", "ML-DSA-65", "ML-DSA-87"),
    ]


def test_n2_passes_sidecars_only_where_there_are_some_and_with_one_kind_of_connection():
    listed = cells("n2", "deployment", "connection", bursts=1)
    assert [cell[1:] for cell in listed if cell[0] == "sidecar"] == [
        ("tls_sidecar", "pooled"),
        ("pqc_sidecar", "pooled"),
    ]
    assert len(listed) == 4 * 2 + 2


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"connections": "fresh"}, {("direct", "fresh"), ("sidecar", "fresh")}),
        ({"n2": "sidecar"}, {("sidecar", "fresh"), ("sidecar", "pooled")}),
    ],
)
def test_no_value_that_was_asked_for_is_left_without_a_cell(settings, expected):
    assert set(cells("n2", "connection", deployments="pqc_sidecar", **settings)) == expected


def test_a_classical_suite_is_never_called_pqc():
    settings = ONE_CELL | {"kems": ["X25519", "ML-KEM-768"], "signatures": "ECDSA-P-256"}
    assert cells("kem", deployments="pqc_sidecar", **settings) == [("ML-KEM-768",)]


def test_values_are_taken_as_users_type_them():
    typed = {"deployments": "PQC-sidecar, Plain", "connections": "Pooled", "n2": "DIRECT", "bursts": "1,10"}
    assert cells("deployment", "burst", **typed) == [
        ("plain", 1),
        ("plain", 10),
        ("pqc_sidecar", 1),
        ("pqc_sidecar", 10),
    ]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("deployments", "pqc_wrappers"),
        ("deployments", []),
        ("connections", "kept"),
        ("n2", "socat"),
        ("bursts", 0),
        ("bursts", 101),
        ("bursts", 1.5),
        ("registrations", 0),
        ("registrations", 101),
        ("delay_ms", -1),
        ("delay_ms", 101),
        ("delay_ms", float("nan")),
    ],
)
def test_a_bad_value_is_refused_by_its_name(key, value):
    with pytest.raises(pqlab.PqlabError, match=key):
        Registration("quick", {key: value})


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"deployments": ["plain", "native"], "n2": "sidecar"}, "set `n2=direct`"),
        ({"deployments": "pqc_sidecar", "kems": "X25519", "signatures": "ECDSA"}, "needs a post-quantum"),
        ({}, "role: core"),
    ],
)
def test_what_cannot_be_measured_gives_the_remedy(settings, remedy):
    assert remedy in Registration("quick", settings).why_unavailable(pqlab.load_testbed("local"))


def test_only_the_cores_host_of_a_lab_is_used(tmp_path):
    file = tmp_path / "lab.yml"
    file.write_text(
        "hosts: {a: {role: client, ssh: a}, b: {role: server, ssh: b}, vm: {role: core, ssh: vm}}"
    )
    assert list(Registration("quick", {}).placed_on(pqlab.load_testbed(file)).spec.hosts) == ["vm"]


ONLY_A_CORE = "hosts: {vm: {role: core, ssh: local, programs: bin}}\n"


@pytest.mark.parametrize(
    "more",
    [
        "",
        "path: 5g",
        "five_g: {tac: 7}",
        "path: 5g\nfive_g: {tac: 7}",
        "five_g: {tac: 7}\nsbi: {software: open5gs, functions: {nrf: 'http://127.0.0.10:7777'}}",
    ],
)
def test_a_core_is_host_enough_and_its_keys_get_no_warning(tmp_path, more):
    file = tmp_path / "lab.yml"
    file.write_text(ONLY_A_CORE + more)
    testbed = pqlab.load_testbed(file)
    study = Registration("quick", {})
    assert study.why_unavailable(testbed) == ""
    placed = study.placed_on(testbed)
    with placed.open_hosts() as hosts:
        assert [host.name for host in hosts] == ["vm"]
        assert check_keys(Lab(placed, hosts, needs_path=False)) == []


@pytest.mark.parametrize("more", ["", "path: 5g"])
def test_other_studies_and_the_doctor_ask_for_more_than_a_core(tmp_path, more):
    file = tmp_path / "lab.yml"
    file.write_text(ONLY_A_CORE + more)
    remedy = "Add one host with `role: server`"
    for study in ("handshakes", "primitives", "load", "harness"):
        with pytest.raises(pqlab.PqlabError, match=remedy):
            pqlab.run(study, testbed=file, out=tmp_path / study)
    with pytest.raises(pqlab.PqlabError, match=remedy):
        pqlab.doctor(file)


@pytest.mark.parametrize(("burst", "ues"), [(1, 100), (7, 105), (99, 198), (100, 100)])
def test_whole_bursts_repeat_until_enough_ues_have_tried(burst, ues):
    study = Registration("quick", ONE_CELL | {"bursts": burst, "registrations": 100})
    assert study.expected_rows(None, study.cells()[0], None)["registrations"] == ues
