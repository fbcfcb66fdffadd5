"""What users type: names, parameters and testbed files."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import assert_refused, pqlab_command
from support.paths import ROOT

import pqlab
from pqlab import PqlabError, algorithms
from pqlab.studies.handshakes.study import Handshakes
from pqlab.typed_input import parse_settings, parse_yaml
from pqlab.workflows.paper.request import check_request

CLEAN = """path: lan
hosts:
  ue1: {role: client, ssh: pi-a}
  ue2: {role: server, ssh: pi-b, power: pmic}
"""


def load_text(text):
    Path("lab.yml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pqlab.load_testbed("lab.yml").spec


@pytest.mark.parametrize(
    ("typed", "kind", "name"),
    [
        *((typed, "kem", "ML-KEM-512") for typed in ("mlkem512", "MLKEM512", "ML-KEM-512", " ml_kem 512")),
        ("secp256r1", "kem", "P-256"),
        ("secp256r1", "signature", "ECDSA-P-256"),
        ("sphincssha2128fsimple", "signature", "SPHINCS+-SHA2-128f-simple"),
        ("hqc128", "kem", "HQC-128"),
    ],
)
def test_names_as_people_type_them(typed, kind, name):
    assert algorithms.find(typed, kind).name == name


@pytest.mark.parametrize(
    ("typed", "kind", "says"),
    [
        ("Kyber-521", "kem", "Did you mean 'Kyber512'?.*Kyber and ML-KEM are different algorithms"),
        ("CRYSTALS-Dilithium", "signature", "Dilithium and ML-DSA are different algorithms"),
        ("SLH-DSA-SHA2-256f", "signature", r"SLH-DSA and SPHINCS\+ are different algorithms"),
        ("mlkem521", "kem", "Did you mean 'ML-KEM-512'"),
        ("falcon512", "kem", "Falcon-512 is a signature"),
    ],
)
def test_a_relative_or_a_slip_is_no_spelling(typed, kind, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        algorithms.find(typed, kind)


@pytest.mark.parametrize(
    "typed", [[4, 1], "1,4", "[1, 4]", (1, 4, 4), np.array([1, 4]), range(1, 5, 3), ["1", 4.0]]
)
def test_a_grid_parameter_in_any_form(typed):
    assert Handshakes("QUICK", {"Concurrency": typed}).requested["concurrency"] == [1, 4]


def test_settings_are_yaml_and_several_fit_in_one_text():
    settings = parse_settings(["kems=[X25519, mlkem512] min-duration-s = 1e-1", "concurrency=4"])
    requested = Handshakes("quick", settings).requested
    assert (requested["kems"], requested["min_duration_s"], requested["concurrency"]) == (
        ["X25519", "ML-KEM-512"],
        0.1,
        [4],
    )


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"concurency": 4}, "unknown parameter 'concurency'. Did you mean 'concurrency'"),
        ({"kem": "X25519"}, "Did you mean 'kems'"),
        ({"concurrency": [1, 0]}, "concurrency: the value should be greater than or equal to 1; got '0'"),
        ({"concurrency": 10**6}, "less than or equal to 4000"),
        ({"concurrency": []}, "the list is empty"),
        ({"attempts": 2.5}, "attempts: the value should be a valid integer"),
        ({"attempts": True}, "expected a number"),
        ({"attempts": 10**8}, "past the limit"),
        ({"timeout_s": "nan"}, "timeout_s"),
        ({"min_duration_s": "10s"}, "min_duration_s: the value should be a valid number"),
        ({"concurrency": range(1, 4000)}, "the limit is 100,000"),
        ({"profile": "ful"}, "Did you mean 'full'"),
        ({"testbed": "loopbak"}, "Did you mean 'loopback'"),
    ],
)
def test_a_bad_parameter_stops_before_anything_is_made(settings, says):
    with pytest.raises(pqlab.PqlabError) as refusal:
        pqlab.run("handshakes", **settings)
    assert says in str(refusal.value)
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["run", "handshake", "--out", "x"], "Did you mean 'handshakes'"),
        (["run", "handshakes", "--out", "x", "--set", "kems=mlkem51"], "Did you mean 'ML-KEM-512'"),
        (["run", "handshakes", "--out", "x", "--set", "out=y"], "unknown parameter 'out'"),
        (["paper", "--set", "repetition=2"], "Did you mean 'repetitions'"),
        (["paper", "--set", "attempts"], "Write KEY=VALUE"),
        (["paper", "--from", "nowhere"], "there is no run in nowhere"),
        (["show", "hoque2025"], "Did you mean 'hoque2026'"),
        (["show", "hoque2026", "--table", "sumary"], "Did you mean 'summary'"),
    ],
)
def test_a_mistake_on_the_command_line(arguments, says, tmp_path):
    result = pqlab_command(*arguments)
    assert_refused(result, says)
    assert result.stdout == ""
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize(
    ("variable", "says"),
    [
        ("PROFLE=full", "Did you mean PROFILE?"),
        ("concurrency=4", "SET='concurrency=...'"),
        ("SET=signatures=[mldsa4, ecdsa]", "Did you mean 'ML-DSA-44'"),
        ("TESTBED=it's $(touch ran) `touch ran`", "unknown testbed 'it's $(touch ran) `touch ran`'"),
    ],
)
def test_a_mistake_given_to_make(variable, says):
    assert_refused(
        subprocess.run(["make", "-C", ROOT, "paper", variable], capture_output=True, text=True), says
    )


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("role: c", "Role: C")
        .replace("lan", "LAN")
        .replace("pmic", "PMIC")
        .replace("hosts", "HOSTS"),
        "---\n# my lab\n\n" + CLEAN.replace("path: lan\n", ""),
        "hosts:\n  ue1: &pi\n    role: client\n    ssh: pi-a\n  ue2:\n    <<: *pi\n    role: server\n    ssh: pi-b\n    power: pmic\n    address:\n",  # noqa: E501
    ],
)
def test_a_testbed_file_as_people_save_it(variant):
    assert load_text(variant) == load_text(CLEAN)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (CLEAN.replace("power", "pwer"), "lab.yml: hosts.ue2: unknown key 'pwer'. Did you mean 'power'?"),
        (CLEAN.replace("client", "cleint"), "hosts.ue1.role: unknown role 'cleint'. Did you mean 'client'?"),
        (CLEAN.replace("ue2", "ue1"), "lab.yml, line 4: 'ue1' appears twice"),
        (CLEAN.replace(", ssh: pi-a", ""), "hosts.ue1.ssh: this is required"),
        (CLEAN.replace("server", "client"), "one host with `role: server`"),
        (CLEAN.replace("  ue1", "\tue1"), "line 3"),
        (CLEAN + "#" * 70_000, "larger than 64 KB"),
        (
            "a: &a [x, x]\n"
            + "".join(
                f"{'a' * n}: &{'a' * n} [{', '.join(['*' + 'a' * (n - 1)] * 9)}]\n" for n in range(2, 12)
            ),
            "aliases",
        ),
        ("", "hosts: this is required"),
        (b"\x80\x81", "not plain text"),
    ],
)
def test_a_mistake_in_a_testbed_file_names_its_place(text, says):
    with pytest.raises(pqlab.PqlabError) as refusal:
        load_text(text)
    assert says in str(refusal.value)


@given(st.text("ab:-[]{},&*! \n\"'#?<1", max_size=30))
def test_any_text_is_parsed_or_refused_but_never_crashes(text):
    try:
        parsed = parse_yaml(text, "it")
    except pqlab.PqlabError as error:
        parsed = str(error)
    assert parsed is None or isinstance(parsed, str | list | dict)


def test_a_setting_of_the_main_study_never_fails_for_the_sake_of_one_not_asked_for():
    typed = {"testbed": "local", "profile": None, "settings": {"min_duration_s": 100}, "source": None}
    request = check_request(studies=None, **typed)
    assert "handshakes" in request.measuring
    assert "min_duration_s" in request.obstacles["primitives"]
    with pytest.raises(PqlabError, match="In the primitives study"):
        check_request(studies="handshakes primitives", **typed)


@pytest.mark.parametrize("command", [["run", "handshakes"], ["paper"]])
def test_a_refusal_waits_for_none_of_the_slow_libraries(command):
    result = pqlab_command(
        *command, "--set", "concurrency=5000", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert_refused(result, "4000")
    assert not re.findall(r"\| +(pandas|scipy|matplotlib|pymongo|papermill)$", result.stderr, re.MULTILINE)
