"""Starting and stopping one program, with stand-ins that play the real programs' logs."""

import os
import shlex
import stat
import subprocess
from pathlib import Path

import pytest
import yaml
from support.commands import processes_naming
from support.paths import DATA
from support.sensors import write_tree

import pqlab
from pqlab.testbed.five_g import parts
from pqlab.testbed.five_g.survey import survey

LOGS = DATA / "five-g-logs"


@pytest.fixture
def host(bench, tmp_path):
    bench.host("ran", {"PATH": f"{tmp_path}/bin:{os.defpath}"})
    testbed = pqlab.load_testbed(
        bench.testbed({"ue1": {"ssh": "ran", "programs": str(tmp_path / "my bin")}, "ue2": {}})
    )
    (host, _) = bench.started.enter_context(testbed.open_hosts())
    host.connect()
    host.deploy()
    return host


def playing(tmp_path, name, program="nr-gnb"):
    """Install a stand-in for `program` that prints the log `name`, and then runs on for a minute."""
    script = f"#!/bin/sh\ncat {shlex.quote(str(LOGS / name))}.log\nfor _ in $(seq 300); do sleep 0.2; done"
    file = write_tree(tmp_path / "my bin", {program: script}) / program
    file.chmod(0o755)
    return file


def test_a_part_is_started_outlives_its_connection_and_only_it_is_stopped(host, tmp_path):
    program = playing(tmp_path, "gnb")
    part = parts.Part(host, "nr-gnb", "gnb")
    with subprocess.Popen([program, "-c", "/etc/the-labs-own.yaml"], stdout=subprocess.DEVNULL) as labs_own:
        try:
            shared = {"sst": 1}
            part.start({"key": "secret", "a": shared, "b": shared})
            part.await_ready(20)
            host.connect()
            assert len(survey(host).own_pids("nr-gnb")) >= 1
            config = Path(host.workdir) / "5g/gnb.yaml"
            assert stat.S_IMODE(config.stat().st_mode) == 0o600
            assert "&" not in config.read_text(), "Open5GS reads no YAML anchors"
            assert part.stored_config() == yaml.safe_load(config.read_text())
            for _ in range(2):
                part.stop()
            assert processes_naming(config) == []
            assert labs_own.poll() is None
            assert survey(host).runs_foreign("nr-gnb")
        finally:
            labs_own.kill()


def test_a_part_that_fails_is_stopped_and_explained(host, tmp_path):
    playing(tmp_path, "gnb-amf-down")
    part = parts.Part(host, "nr-gnb", "gnb")
    part.start({})
    with pytest.raises(pqlab.PqlabError, match=r"(?s)ue1: nr-gnb: the gNB cannot reach the AMF.*5g/gnb\.log"):
        part.await_ready(600)
    assert survey(host).programs == ()


def test_a_ue_that_missed_its_cells_information_is_started_again(host, tmp_path):
    # The first start plays the log of the race, and any later one that of a UE which attaches.
    script = playing(tmp_path, "ue-attach", "nr-ue")
    started = shlex.quote(str(tmp_path / "started"))
    missed = shlex.quote(str(LOGS / "ue-missed-cell-information.log"))
    first_or_later = f"if [ ! -e {started} ]; then touch {started}; cat {missed}; else cat "
    script.write_text(
        script.read_text().replace("cat ", first_or_later).replace(".log\nfor", ".log; fi\nfor")
    )
    host.is_root = True  # The stand-in makes no tunnel, so it needs no sudo.
    part = parts.Part(host, "nr-ue", "ue")
    part.start({"key": "secret"})
    try:
        part.await_ready(20)
        assert "no SI" not in part.log()
        assert part.stored_config() == {"key": "secret"}
    finally:
        part.stop()


def test_a_missing_program_links_to_its_install_guide(host):
    with pytest.raises(pqlab.PqlabError, match=r"open5gs-amfd is not installed. Follow https://open5gs\.org"):
        parts.Part(host, "open5gs-amfd", "amf").locate()


def test_a_sudo_that_wants_a_password_fails_at_once_with_the_line_to_add(host, tmp_path):
    sudo = '#!/bin/sh\n[ "$1" = -n ] || sleep 60\necho "sudo: a password is required" >&2; exit 1'
    (write_tree(tmp_path / "bin", {"sudo": sudo}) / "sudo").chmod(0o755)
    host.is_root = False
    with pytest.raises(pqlab.PqlabError, match=r"ALL=\(root\) NOPASSWD: /opt/nr-ue, /bin/kill$"):
        parts.require_sudo(host, ["/opt/nr-ue", "/bin/kill"])
    # A warning from sudo is no refusal, and the real `nr-ue -v` exits with 1.
    write_tree(tmp_path / "bin", {"sudo": '#!/bin/sh\necho "sudo: unable to resolve host pi" >&2; exit 1'})
    parts.require_sudo(host, ["/opt/nr-ue"])
