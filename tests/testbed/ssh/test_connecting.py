"""Reaching hosts as `ssh` would, against real sshd."""

import os
import signal
import subprocess
import threading

import paramiko
import pytest
from support.commands import ONE_CELL, wait_until
from support.labs import closed_port
from support.paths import BIN

import pqlab
from pqlab.errors import HostError, PqlabError
from pqlab.testbed.ssh.config import resolve
from pqlab.testbed.ssh.link import SshLink


def port_reached(destination):
    link = SshLink(resolve(destination), 10)
    try:
        return int(link.run("sh", "-c", "echo $SSH_CONNECTION").output.split()[-1])
    finally:
        link.close()


def port_of(bench, alias):
    return bench.sshds[alias].endpoint.port


def test_an_alias_in_an_included_file_and_a_hashed_known_host(bench):
    bench.host("pi")
    (bench.ssh_folder / "config").rename(bench.ssh_folder / "lab")
    bench.append("config", f"Include {bench.ssh_folder}/lab\n")
    subprocess.run(
        [BIN / "ssh-keygen", "-H", "-f", bench.ssh_folder / "known_hosts"], check=True, capture_output=True
    )
    assert "127.0.0.1" not in (bench.ssh_folder / "known_hosts").read_text()
    assert port_reached("pi") == port_of(bench, "pi")


def test_user_at_host_and_port_with_a_default_key(bench):
    bench.host("pi")
    endpoint = bench.sshds["pi"].endpoint
    bench.append("id_ed25519", endpoint.identity_files[0].read_text())
    assert port_reached(f"{endpoint.user}@127.0.0.1:{endpoint.port}") == endpoint.port


@pytest.mark.parametrize("chained", [True, False], ids=["each names the next", "a list"])
def test_two_jump_hosts(bench, chained):
    outer = bench.host("outer", relayed=True)
    bench.host("inner", ProxyJump="outer" if chained else None)
    bench.host("pi", ProxyJump="inner" if chained else "outer,inner")
    assert port_reached("pi") == port_of(bench, "pi")
    assert outer.bytes_out > 0


def test_a_proxy_command(bench):
    gate = bench.host("gate", relayed=True)
    known = f"-o UserKnownHostsFile={bench.ssh_folder}/known_hosts"
    bench.host("pi", ProxyCommand=f"{BIN}/ssh -F {bench.ssh_folder}/config {known} -W %h:%p gate")
    assert port_reached("pi") == port_of(bench, "pi")
    assert gate.bytes_out > 0


def test_a_key_with_a_passphrase_works_through_ssh_agent_only(bench, tmp_path, monkeypatch):
    bench.host("pi")
    key = bench.sshds["pi"].endpoint.identity_files[0]
    agent_socket = bench.sshds["pi"].home / "agent"
    with subprocess.Popen([BIN / "ssh-agent", "-D", "-a", agent_socket], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(agent_socket.exists, "ssh-agent listens")
            subprocess.run(
                [BIN / "ssh-add", "-q", key],
                env=os.environ | {"SSH_AUTH_SOCK": str(agent_socket)},
                check=True,
            )
            subprocess.run(
                [BIN / "ssh-keygen", "-q", "-p", "-N", "secret", "-f", key], check=True, capture_output=True
            )
            with pytest.raises(PqlabError, match=r"accepted no key.*ssh-add"):
                port_reached("pi")
            monkeypatch.setenv("SSH_AUTH_SOCK", str(agent_socket))
            assert port_reached("pi") == port_of(bench, "pi")
        finally:
            agent.terminate()


@pytest.mark.parametrize("hop", ["gate", "pi"])
@pytest.mark.parametrize(
    ("known_as", "says"),
    [
        ("", r"is unknown.*run `ssh (gate|pi)` once"),
        ("{name} {other}", r"has changed.*ssh-keygen -R"),
        ("@revoked * {own}\n{name} {own}", "revoked"),
    ],
    ids=["unknown", "changed", "revoked"],
)
def test_a_bad_host_key_is_refused_on_every_hop(bench, hop, known_as, says):
    bench.host("gate", trusted=hop != "gate", StrictHostKeyChecking="no")
    bench.host("pi", trusted=hop != "pi", StrictHostKeyChecking="no", ProxyJump="gate")
    name = f"[127.0.0.1]:{port_of(bench, hop)}"
    other = bench.host_key("pi" if hop == "gate" else "gate")
    bench.append("known_hosts", known_as.format(name=name, own=bench.host_key(hop), other=other) + "\n")
    with pytest.raises(PqlabError, match=says) as refusal:
        port_reached("pi")
    assert name in str(refusal.value)
    assert not isinstance(refusal.value, HostError), "a bad key must not be tried again"


def test_the_remedy_for_a_missing_key_is_a_command_that_exists(bench):
    bench.host("pi", IdentityFile=None)
    with pytest.raises(
        PqlabError, match=f"`ssh-copy-id -i .*/id_ed25519 -p {port_of(bench, 'pi')} someone@pi`"
    ):
        port_reached(f"someone@pi:{port_of(bench, 'pi')}")


@pytest.mark.parametrize("workdir", ["~", "~/pq", "$HOME/pq"])
def test_a_workdir_under_the_home_makes_no_folder_with_a_shells_name(bench, tmp_path, workdir):
    keys = {"ssh": "local", "workdir": workdir}
    assert pqlab.doctor(bench.testbed({"ue1": keys, "ue2": keys})).ok
    _, _, under_home = workdir.partition("/")
    agents = list((tmp_path / "home" / under_home).glob("pqlab-agent-*"))
    assert len(agents) == 1


def test_an_unreachable_host_is_named_and_leaves_no_run(bench, tmp_path):
    testbed = bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": f"127.0.0.1:{closed_port()}"}})
    with pytest.raises(HostError, match=r"^ue2: cannot reach sshd at 127.0.0.1 .*refused"):
        pqlab.run("handshakes", testbed=testbed, out="run", **ONE_CELL)
    assert not (tmp_path / "run").exists()


def test_a_jump_that_goes_in_a_circle_is_refused(bench):
    bench.append("config", "Host a\n ProxyJump b\nHost b\n ProxyJump a\n")
    with pytest.raises(PqlabError, match="circle"):
        resolve("a")


@pytest.mark.fast
@pytest.mark.parametrize(
    "destination", ["-oProxyCommand=true", "pi; true", "$(true)", "ssh pi", "pi:ssh", "pi..local"]
)
def test_what_is_no_destination_never_reaches_ssh(destination):
    with pytest.raises(PqlabError, match="no SSH destination"):
        resolve(destination)


@pytest.mark.slow
def test_what_a_user_typed_stays_text_on_the_host(bench, tmp_path):
    bench.host("ue1")
    bench.host("ue2")
    workdir = tmp_path / f"-a 'b\" $(touch {tmp_path}/ran); `touch {tmp_path}/ran` * \\"
    testbed = bench.testbed({"ue1": {"workdir": str(workdir)}, "ue2": {"address": "localhost"}})
    run = pqlab.run("handshakes", testbed=testbed, out="run", **ONE_CELL)
    assert run.table("summary")["completed"][0] == 10
    assert len(list(workdir.glob("pqlab-agent-*"))) == 1
    testbed = bench.testbed({"ue1": {}, "ue2": {"address": f"; touch {tmp_path}/ran"}})
    with pytest.raises(PqlabError, match="is no address"):
        pqlab.run("handshakes", testbed=testbed, out="other", **ONE_CELL)
    assert not (tmp_path / "ran").exists()


def test_listening_on_every_address_is_refused(bench):
    testbed = bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local", "address": "0.0.0.0"}})
    with pytest.raises(PqlabError, match=r"cannot dial 0\.0\.0\.0"):
        pqlab.run("handshakes", testbed=testbed, out="run", **ONE_CELL)


def test_an_interrupt_within_the_agents_upload_is_not_taken_for_a_lost_host(bench, monkeypatch):
    write_all = paramiko.Packetizer.write_all
    has_interrupted = threading.Event()

    def interrupt_within_a_packet(packetizer, packet):
        write_all(packetizer, packet[:10_000])
        if len(packet) > 10_000 and not has_interrupted.is_set():
            has_interrupted.set()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        write_all(packetizer, packet[10_000:])

    monkeypatch.setattr(paramiko.Packetizer, "write_all", interrupt_within_a_packet)
    with pytest.raises(KeyboardInterrupt):
        pqlab.doctor(bench.pair(silence_s=3))
