"""A mistake in a call, on the command line or given to make is refused at once, and nothing is made."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.commands import assert_refused, pqlab_command
from support.paths import ROOT

import pqlab
from pqlab.workflows.paper.request import check_request


@pytest.mark.fast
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


@pytest.mark.slow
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
    result = subprocess.run(["make", "-C", ROOT, "paper", variable], capture_output=True, text=True)
    assert_refused(result, says)


def test_a_setting_of_the_main_study_never_fails_for_the_sake_of_one_not_asked_for():
    typed = {"testbed": "local", "profile": None, "settings": {"min_duration_s": 100}, "source": None}
    request = check_request(studies=None, **typed)
    assert "handshakes" in request.measuring
    assert "min_duration_s" in request.obstacles["primitives"]
    with pytest.raises(pqlab.PqlabError, match="In the primitives study"):
        check_request(studies="handshakes primitives", **typed)


@pytest.mark.parametrize("command", [["run", "handshakes"], ["paper"]])
def test_a_refusal_waits_for_none_of_the_slow_libraries(command):
    result = pqlab_command(
        *command, "--set", "concurrency=5000", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert_refused(result, "4000")
    assert not re.findall(r"\| +(pandas|scipy|matplotlib|pymongo|papermill)$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize("destination", [["--out", "run"], ["--into", "run", "--host", "server"]])
@pytest.mark.parametrize(
    ("file", "says"),
    [("/dev/zero", "is a device"), ("huge.csv", "larger than"), ("/dev/stdin", "larger than")],
)
def test_an_endless_or_oversized_import_is_refused_before_pandas_is_loaded(destination, file, says):
    with Path("huge.csv").open("wb") as huge:
        huge.truncate(10**9)
    timing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        result = pqlab_command("import", file, *destination, env=timing_imports, stdin=endless.stdout)
    assert_refused(result, says)
    assert not re.findall(r"\| +pandas$", result.stderr, re.MULTILINE)
