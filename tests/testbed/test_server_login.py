"""`lab.server_login`, with the real ssh and sshd."""

import contextlib
import getpass
import os
from pathlib import Path

import pytest
from support.commands import processes_naming
from support.labs import require_user_namespaces

from pqlab.errors import PqlabError
from pqlab.testbed.lab import Lab
from pqlab.testbed.namespaces import ADDRESSES
from pqlab.testbed.testbeds import load_testbed

HYBRID = "mlkem768x25519-sha256"


@contextlib.contextmanager
def prepared_lab(testbed):
    with testbed.open_hosts() as hosts:
        lab = Lab(testbed, hosts)
        lab.prepare()
        yield lab


def log_in(lab, *options):
    """Returns the home in which the login landed, and the addresses and ports that its sshd saw."""
    result = lab.clients[0].run("ssh", *options, *lab.server_login, "echo $HOME; echo $SSH_CONNECTION")
    assert result.status == 0, result.stderr
    home, connection = result.output.splitlines()
    return home, connection.split()


def test_a_client_logs_in_with_ml_kem_on_loopback_whatever_ssh_the_user_has(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    with prepared_lab(load_testbed("loopback")) as lab:
        home, (_, _, server_address, server_port) = log_in(lab, f"-oKexAlgorithms={HYBRID}")
        assert home == lab.server.workdir
        assert server_address == "127.0.0.1"
        assert server_port != "22"

        settings = lab.clients[0].run("ssh", "-G", *lab.server_login).output.splitlines()
        own_folder = Path(home).parent
        assert [line for line in settings if line.startswith("identityfile ")] == [
            f"identityfile {own_folder}/user_key"
        ]
        assert f"userknownhostsfile {own_folder}/known_hosts" in settings
        assert "identityagent none" in settings
        assert "batchmode yes" in settings


@pytest.mark.slow
def test_a_login_on_namespaces_crosses_the_cable_and_leaves_no_sshd():
    require_user_namespaces()
    with prepared_lab(load_testbed("namespaces")) as lab:
        for _ in range(2):
            home, (client_address, _, server_address, _) = log_in(lab, f"-oKexAlgorithms={HYBRID}")
            assert home == lab.server.workdir
            assert (client_address, server_address) == (ADDRESSES["client"], ADDRESSES["server"])
    assert not processes_naming(Path(home).parent)


def test_a_login_to_the_users_server_takes_its_user_and_port_from_the_ssh_config(bench):
    with prepared_lab(load_testbed(bench.pair())) as lab:
        port = str(bench.sshds["ue2"].endpoint.port)
        options = ["-oBatchMode=yes", "-oControlPath=none", "-p", port, "-l", getpass.getuser()]
        assert lab.server_login == [*options, "127.0.0.1"]


def test_a_server_without_ssh_has_no_login(bench):
    with (
        prepared_lab(load_testbed("local")) as lab,
        pytest.raises(PqlabError, match="Use the testbed `loopback`"),
    ):
        _ = lab.server_login
    file = bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local"}})
    with (
        prepared_lab(load_testbed(file)) as lab,
        pytest.raises(PqlabError, match=r"ue2: .*ssh: me@localhost"),
    ):
        _ = lab.server_login
