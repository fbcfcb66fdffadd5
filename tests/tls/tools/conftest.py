import shlex

import pytest
from support.agent import dial
from support.labs import closed_port
from support.paths import DATA

import pqlab
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial import SERVER_NAME
from pqlab.tls.tools import Call

PRINTED = DATA / "tls-tools"


@pytest.fixture(scope="module")
def lab():
    testbed = pqlab.load_testbed("local")
    with testbed.open_hosts() as hosts:
        local = Lab(testbed, hosts)
        local.prepare()
        yield local


@pytest.fixture
def install(lab, tmp_path, monkeypatch):
    """Put a shell script under each host's `programs`. It runs among the texts that the real tools printed."""
    folder = tmp_path / "my tools"
    folder.mkdir()
    for host in lab.hosts:
        monkeypatch.setattr(host, "spec", host.spec.model_copy(update={"programs": [str(folder)]}))

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\ncd {shlex.quote(str(PRINTED))}\n{script}\n")
        (folder / name).chmod(0o755)

    return write


@pytest.fixture
def replay():
    """Have the agent make one attempt with a tool that is a script, and return its row."""

    def attempt_with(tool, **changes):
        call = Call("HQC-128", "Falcon-512", "127.0.0.1", {"ca": ""}, SERVER_NAME)
        program = tool.client(call, persistent=False).model_dump(mode="json")
        return dial(closed_port(), call.kem, call.signature, "", program=program, attempts=1, **changes)

    return attempt_with
