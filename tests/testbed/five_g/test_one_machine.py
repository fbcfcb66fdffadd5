"""The testbed `5g`. Its hosts need only namespaces; its network needs the user's own Open5GS and UERANSIM."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.commands import ONE_CELL, as_options, wait_until
from support.labs import descendants, require_user_namespaces
from support.paths import BIN
from support.run_folders import has_begun
from support.sensors import write_tree

import pqlab
from pqlab import report
from pqlab.testbed.five_g import installation, one_machine
from pqlab.testbed.lab import Lab
from pqlab.toolchain import conda
from pqlab.workflows.paper.request import check_request

SETTINGS = ONE_CELL | {"attempts": 20, "repetitions": 2}
# Found now, since each test gets an empty home.
USERS_FOLDERS = installation.search_folders()
USERS_CACHE = conda.cache_folder().parent
WHY_NOT_INSTALLED = installation.why_not_installed()


@pytest.fixture
def programs_folder(tmp_path, monkeypatch):
    """The only place where pqlab looks for the 5G programs."""
    monkeypatch.setattr(installation, "search_folders", lambda: [str(tmp_path / "programs")])
    return tmp_path / "programs"


@pytest.fixture
def real_programs(monkeypatch):
    if WHY_NOT_INSTALLED:
        pytest.skip(WHY_NOT_INSTALLED)
    monkeypatch.setenv("PATH", os.pathsep.join(USERS_FOLDERS))
    monkeypatch.setenv("XDG_CACHE_HOME", str(USERS_CACHE))
    reason = pqlab.load_testbed("5g").why_unavailable()
    if reason:
        pytest.skip(reason)


def the_papers_testbed():
    request = check_request(testbed=None, profile=None, studies="handshakes", settings={}, source=None)
    return request.measuring["handshakes"].hosts.name


def is_running(pid):
    with contextlib.suppress(OSError):
        _, _, after_the_name = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")
        return not after_the_name.startswith("Z")  # A zombie has ended.
    return False


def assert_a_kill_leaves_nothing(*options):
    """Returns the names of the processes that ran."""
    with tempfile.TemporaryDirectory() as temporary:
        settings = as_options(SETTINGS | {"min_duration_s": 30})
        command = [BIN / "pqlab", "run", "handshakes", "--testbed", "5g", "--out", "run", *settings, *options]
        shared_memory = set(Path("/dev/shm").iterdir())
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": temporary}) as controller:
            try:
                wait_until(lambda: has_begun("run", 1), "a trial is under way", 120)
                started = descendants(controller.pid)
                names = set()
                for pid in started:
                    with contextlib.suppress(OSError):
                        names.add(Path(f"/proc/{pid}/comm").read_text().strip())
            finally:
                controller.send_signal(signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, started)), "every process has ended")
        assert list(Path(temporary).iterdir()) == []
        assert set(Path("/dev/shm").iterdir()) <= shared_memory
    return names


def test_without_the_programs_it_is_refused_at_once_with_both_names(programs_folder):
    with pytest.raises(
        pqlab.PqlabError, match=r"Open5GS 2.7.7 \(not found\) and UERANSIM 3.3.0 \(not found\)"
    ):
        pqlab.run("handshakes", testbed="5g", out="run")
    assert not Path("run").exists()
    (write_tree(programs_folder, {"nr-ue": "#!/bin/sh"}) / "nr-ue").chmod(0o755)
    with pytest.raises(pqlab.PqlabError, match=r"UERANSIM 3.3.0 \(nr-gnb not found\)"):
        pqlab.testbed_up("5g")


@pytest.mark.usefixtures("programs_folder")
def test_without_the_programs_the_paper_uses_loopback_and_says_how_to_get_5g(capsys):
    assert the_papers_testbed() == "loopback"
    (line,) = capsys.readouterr().err.splitlines()
    assert "install Open5GS and UERANSIM" in line


@pytest.mark.slow
@pytest.mark.parametrize("testbed", one_machine.NAMES)
def test_its_hosts_without_the_tunnels_are_not_called_5g(testbed):
    require_user_namespaces()
    run = pqlab.run("handshakes", testbed=testbed, path="lan", **SETTINGS)
    summary = run.table("summary")
    assert summary[["path", "ran", "completed"]].to_numpy().tolist() == [["emulated", "none", 40]]
    assert "5G" not in report.end_to_end_table(run).caption


@pytest.mark.slow
def test_its_hosts_are_gone_after_a_kill():
    require_user_namespaces()
    assert "sshd" in assert_a_kill_leaves_nothing("--path", "lan")


@pytest.mark.extra
@pytest.mark.usefixtures("real_programs")
class TestWithTheRealPrograms:
    def test_the_paper_uses_it_unasked(self):
        assert the_papers_testbed() == "5g"

    @pytest.mark.parametrize(("testbed", "ues"), [("5g", 2), ("5g-n6", 1)])
    def test_handshakes_cross_the_upf_and_each_program_is_timed(self, testbed, ues):
        lan = pqlab.run("handshakes", testbed=testbed, path="lan", **SETTINGS)
        run = pqlab.run("handshakes", testbed=testbed, **SETTINGS)
        summary = run.table("summary")
        assert summary[["path", "ran", "completed"]].to_numpy().tolist() == [["5g", "emulated", 40]]
        assert sorted(run.table("forwarders")["program"]) == ["nr-gnb", *["nr-ue"] * ues, "open5gs-upfd"]
        caption = report.end_to_end_table(run).caption
        assert "one machine, emulated RAN" in caption
        assert ("N2 over TCP" in caption) == run.five_g.n2_over_tcp
        assert ("behind the UPF" in caption) == (ues == 1)

        assert run.lan_twin().folder == lan.folder.resolve()
        assert (run.added_time(lan)[["ue_ms", "gnb_ms", "upf_ms"]] > 0).all(axis=None)
        forwarded_ms = run.table("forwarding").groupby("connection_id")["forwarding_ms"].sum()
        latency_ms = run.table("attempts").set_index("connection_id")["latency_ms"]
        assert (forwarded_ms < latency_ms[forwarded_ms.index]).all()

    def test_no_host_has_a_route_out_and_a_slice_differentiator_is_accepted(self):
        testbed = pqlab.load_testbed("5g")
        with testbed.open_hosts() as hosts:
            lab = Lab(testbed, hosts)
            lab.network.spec = lab.network.spec.model_copy(update={"sd": "0a0b10"})
            lab.prepare()
            assert set(lab.tunnels) == {"ue1", "ue2"}
            for host in hosts:
                routes = host.run("cat", "/proc/net/route").output.splitlines()[1:]
                assert {route.split()[0] for route in routes} <= {"lan", "uesimtun0"}
                assert "00000000" not in {route.split()[1] for route in routes}

    def test_a_login_to_the_server_crosses_the_tunnels(self):
        testbed = pqlab.load_testbed("5g")
        with testbed.open_hosts() as hosts:
            lab = Lab(testbed, hosts)
            lab.prepare()
            login = lab.clients[0].run("ssh", *lab.server_login, "echo $SSH_CONNECTION")
            assert login.status == 0, login.stderr
            client_address, _, server_address, _ = login.output.split()
            assert (client_address, server_address) == (
                lab.tunnels["ue1"].address,
                lab.tunnels["ue2"].address,
            )

    def test_the_network_study_impairs_the_ues_tunnels(self):
        settings = {"kems": "X25519", "signatures": "ECDSA", "repetitions": 1, "delay_ms": 20, "mtu": 1500}
        run = pqlab.run("network", testbed="5g", **settings)
        summary = run.table("summary")
        assert summary[["path", "mtu", "completion_rate"]].to_numpy().tolist() == [["5g", 1400, 1]]
        assert summary["latency_ms"].min() > 4 * 20
        chosen = pqlab.choose_suites(run, link={"delay_ms": 20}).suites
        assert list(chosen["latency_ms"]) == list(summary["latency_ms"])

    def test_bssl_goes_from_ue_to_ue_as_in_hoques_paper(self):
        if shutil.which("bssl") is None:
            pytest.skip("OQS-BoringSSL's `bssl` is not on PATH")
        settings = SETTINGS | {"kems": "P-256", "stack": "bssl"}
        pqlab.run("handshakes", testbed="5g", path="lan", **settings)
        run = pqlab.run("handshakes", testbed="5g", **settings)
        (cell,) = report.hoques_set_up_table(run, pqlab.load("hoque2026")).data.to_dict("records")
        assert (cell["path"], cell["completed"]) == ("5g", 40)

    def test_the_load_study_runs_on_it(self):
        settings = {"kems": "X25519", "signatures": "ECDSA", "repetitions": 1}
        run = pqlab.run("load", testbed="5g", **settings)
        steps = run.table("steps")
        assert set(steps["path"]) == {"5g"}
        assert steps["dropped_packets"].notna().all()
        assert list(run.table("forwarders")["steps"]) == [len(steps)] * 4

    def test_the_whole_network_is_gone_after_a_kill(self):
        assert {"mongod", "open5gs-upfd", "nr-gnb", "nr-ue"} <= assert_a_kill_leaves_nothing()
