"""`pqlab testbed init`."""

import ipaddress
import os
import shlex
import sys

import pytest
from hypothesis import given, strategies
from support import tcp_bridge
from support.commands import assert_refused, pqlab_command
from support.labs import closed_port, require_user_namespaces
from support.sensors import stand_in_pi

from pqlab.cli import measuring
from pqlab.errors import PqlabError
from pqlab.resources import shipped
from pqlab.testbed import namespaces, spec
from pqlab.testbed.network_link.interfaces import Interface
from pqlab.testbed.power import Meter
from pqlab.testbed.ssh.config import resolve
from pqlab.testbed.sshd import sshd_on_a_pipe
from pqlab.typed_input import parse_yaml
from pqlab.workflows.new_testbed import inspection, wired_address, writing
from pqlab.workflows.new_testbed.inspection import FoundHost

PI_5 = "Raspberry Pi 5 Model B Rev 1.0"
PI_4 = "Raspberry Pi 4 Model B Rev 1.5"


def add_host(bench, alias, stack, address=None, environment=None):
    """Start an sshd in a network stack, and list it in ~/.ssh/config. SSH arrives at `address`, or on a pipe."""
    variables = {"PATH": os.defpath} | (environment or {})
    sshd = bench.started.enter_context(sshd_on_a_pipe(variables, stack.enter))
    proxy = sshd.endpoint.proxy_command
    if address:
        sshd.login_options()  # This makes it listen in its stack.
        proxy = shlex.join(
            [*stack.enter, sys.executable, tcp_bridge.__file__, address, str(sshd.endpoint.port)]
        )
    settings = {
        "HostName": "127.0.0.1",
        "Port": sshd.endpoint.port,
        "ProxyCommand": proxy,
        "IdentityFile": sshd.endpoint.identity_files[0],
        "UserKnownHostsFile": sshd.endpoint.known_hosts_files[0],
    }
    lines = [f"  {key} {value}\n" for key, value in settings.items()]
    bench.append("config", f"Host {alias}\n{''.join(lines)}")


@pytest.fixture
def pis(bench, tmp_path):
    """Two stand-in Pis on one cable, as pi-a and pi-b. Gives their network stacks."""
    require_user_namespaces()
    stacks = bench.started.enter_context(namespaces.linked_stacks())
    for alias, role in (("pi-a", "client"), ("pi-b", "server")):
        firmware = stand_in_pi(tmp_path / alias, idle_w=2, busy_w=5)
        add_host(bench, alias, stacks[role], namespaces.ADDRESSES[role], firmware)
    return stacks


@pytest.mark.slow
def test_two_hosts_become_a_testbed_that_doctor_passes(pis, tmp_path):
    result = pqlab_command("testbed", "init", "pi-a", "pi-b", "--out", "my lab.yml")
    assert result.returncode == 0, result.stdout + result.stderr
    assert parse_yaml((tmp_path / "my lab.yml").read_text(), "") == {
        "path": "lan",
        "hosts": {
            "ue1": {"role": "client", "ssh": "pi-a", "power": "pmic"},
            "ue2": {"role": "server", "ssh": "pi-b", "power": "pmic"},
        },
    }
    assert "completed a handshake with ue2 at 198.51.100.2" in result.stdout
    assert result.stderr.endswith("`pqlab paper --testbed 'my lab.yml'`\n")


@pytest.mark.slow
def test_a_pi_whose_pmic_cannot_be_read_stops_with_the_remedy(pis, tmp_path):
    (tmp_path / "pi-b/bin/vcgencmd").write_text('#!/bin/sh\necho "Can\'t open device file: /dev/vcio"\n')
    result = pqlab_command("testbed", "init", "pi-a", "pi-b")
    assert_refused(result, "lab.yml is written", "`pqlab doctor --testbed lab.yml`")
    assert "usermod -aG video" in result.stdout
    assert spec.read_testbed_file(tmp_path / "lab.yml").hosts["ue2"].power == "pmic"


@pytest.mark.slow
def test_a_core_makes_a_5g_path_whose_ran_is_not_declared_real(pis, bench, tmp_path):
    unshare = [*pis["client"].enter, namespaces.util_linux("unshare"), "--net"]
    add_host(bench, "core-vm", bench.started.enter_context(namespaces.held(*unshare)))
    result = pqlab_command("testbed", "init", "pi-a", "pi-b", "--core", "core-vm")
    assert result.returncode == 0, result.stdout + result.stderr
    written = spec.read_testbed_file(tmp_path / "lab.yml")
    assert (written.path, written.five_g.ran) == ("5g", "emulated")
    assert (written.hosts["core"].role, written.hosts["core"].ssh) == ("core", "core-vm")
    assert "completed a handshake" not in result.stdout
    assert result.stderr.endswith("`pqlab testbed up --testbed lab.yml`\n")


def test_a_server_behind_a_forwarded_port_gets_its_wired_address(pis, bench):
    config = bench.ssh_folder / "config"
    config.write_text(config.read_text().replace("198.51.100.2", "127.0.0.1"))
    client, server = inspection.inspect_hosts(["pi-a", "pi-b"], core=None)
    assert (client.wired_address, server.wired_address) == (None, "198.51.100.2")


def test_one_machine_under_two_names_is_refused(bench):
    bench.host("pi-a", {"HOME": str(bench.folder)})
    bench.host("pi-a-again", {"HOME": str(bench.folder)})
    with pytest.raises(PqlabError, match="pi-a and pi-a-again are the same machine"):
        inspection.inspect_hosts(["pi-a", "pi-a-again"], core=None)


def test_an_unreachable_host_is_named_as_it_was_typed_and_leaves_no_file(tmp_path):
    destination = f"pi@127.0.0.1:{closed_port()}"
    with pytest.raises(PqlabError, match=f"^{destination}: cannot reach .* No file was written"):
        measuring.control_testbed("INIT", [destination, "local"])
    assert not (tmp_path / "lab.yml").exists()


@pytest.mark.fast
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"action": "init"}, "name at least two hosts"),
        ({"action": "init", "hosts": ["local"]}, "name at least two hosts"),
        ({"action": "init", "hosts": ["local", "local"]}, "local is named twice"),
        ({"action": "init", "hosts": ["local", "a"], "core": "local"}, "local is named twice"),
        ({"action": "init", "hosts": ["local", " "]}, "the server's name is empty"),
        ({"action": "init", "hosts": ["local", "a"], "testbed": "x.yml"}, "with `--out`"),
        ({"action": "up", "hosts": ["lab.yml"]}, "Write `pqlab testbed up --testbed FILE`"),
    ],
)
def test_a_wrong_command_is_refused_before_any_login(arguments, message):
    with pytest.raises(PqlabError, match=message):
        measuring.control_testbed(**arguments)


def meters(pmic, rapl="absent"):
    """Each sensor is `absent`, `unreadable` or `working`."""
    return [
        Meter(sensor=name, name=name, present=state != "absent", power_mw=1.0 if state == "working" else None)
        for name, state in (("pmic", pmic), ("rapl", rapl))
    ]


@pytest.mark.fast
@pytest.mark.parametrize(
    ("machine", "found", "expected"),
    [
        (PI_5, meters("working"), "pmic"),
        (PI_5, meters("unreadable"), "pmic"),
        (PI_5, meters("absent"), "pmic"),
        (PI_4, meters("unreadable"), None),
        ("", meters("unreadable"), "pmic"),
        ("Intel Core", meters("absent", rapl="working"), "rapl"),
        ("Intel Core", meters("absent", rapl="unreadable"), None),
    ],
)
def test_the_sensor_is_one_that_works_or_a_pi_5s_pmic(machine, found, expected):
    chosen = inspection.choose_sensor(machine, found)
    assert (chosen and chosen.sensor) == expected


def interfaces(up=True, **addresses_by_kind):
    found = []
    for kind, addresses in addresses_by_kind.items():
        parsed = tuple(ipaddress.ip_interface(address) for address in addresses.split())
        found.append(Interface(f"{kind}0", kind, parsed, up))
    return found


ON_WIFI = interfaces(wifi="192.0.2.2/24")
CLIENT = interfaces(wifi="192.0.2.1/24", ethernet="fe80::1/64 2001:db8::1/64 198.51.100.1/24")


@pytest.mark.fast
@pytest.mark.parametrize(
    ("own", "client", "expected"),
    [
        (ON_WIFI + interfaces(ethernet="fe80::2/64 2001:db8::2/64 198.51.100.2/24"), CLIENT, "198.51.100.2"),
        (ON_WIFI + interfaces(ethernet="fe80::2/64 2001:db8::2/64"), CLIENT, "2001:db8::2"),
        (ON_WIFI + interfaces(ethernet="192.0.2.3/24"), CLIENT, "192.0.2.3"),
        (ON_WIFI + interfaces(ethernet="fe80::2/64"), CLIENT, None),
        (ON_WIFI + interfaces(up=False, ethernet="198.51.100.2/24"), CLIENT, None),
        (ON_WIFI + interfaces(ethernet="203.0.113.2/24"), CLIENT, None),
        (ON_WIFI + interfaces(virtual="203.0.113.1/24"), CLIENT + interfaces(virtual="203.0.113.1/24"), None),
        (interfaces(tunnel="192.0.2.2/32", ethernet="198.51.100.2/24"), CLIENT, "198.51.100.2"),
        (interfaces(ethernet="192.0.2.2/24 198.51.100.2/24"), CLIENT, None),
        (
            interfaces(virtual="192.0.2.2/24 198.51.100.2/24"),
            interfaces(virtual="192.0.2.2/24 198.51.100.1/24"),
            "198.51.100.2",
        ),
    ],
)
def test_a_wired_address_that_the_client_shares_replaces_a_detour(own, client, expected):
    chosen = wired_address.choose_address(ipaddress.ip_address("192.0.2.2"), own, [client])
    assert (chosen and str(chosen)) == expected


@pytest.mark.parametrize(
    ("destination", "expected"),
    [("pi@::1", ("::1", 22)), ("pi@2001:db8::22", ("2001:db8::22", 22)), ("pi@[::1]:2222", ("::1", 2222))],
)
def test_an_ipv6_destination_needs_brackets_only_for_a_port(destination, expected):
    endpoint = resolve(destination)
    assert (endpoint.hostname, endpoint.port) == expected


AWKWARD = ["[::1]:22", "pi@[fe80::1%eth0]", "null", "no", "010", "*a", "a: b", "a #b", "é@pi", "a\nb: c"]


@pytest.mark.fast
@given(strategies.sampled_from(AWKWARD) | strategies.text(min_size=1), strategies.text())
def test_a_destination_and_a_machines_name_stay_text(destination, machine):
    hosts = [FoundHost("client", destination, machine), FoundHost("server", "b", "x\nport: 1\x85a: \uffff")]
    assert parse_yaml(writing.testbed_text(hosts).encode(), "")["hosts"] == {
        "ue1": {"role": "client", "ssh": destination},
        "ue2": {"role": "server", "ssh": "b"},
    }


@pytest.mark.fast
def test_only_the_unedited_example_is_ever_replaced(tmp_path):
    example = (shipped("template") / "lab.yml").read_text()
    file = tmp_path / "lab.yml"
    file.write_text(example)
    writing.save(file, "new")
    assert file.read_text() == "new"

    edited = example.replace("ssh: local", "ssh: pi-01", 1)
    file.write_text(edited)
    with pytest.raises(PqlabError, match=r"lab\.yml exists.*--out"):
        writing.save(file, "new")
    assert file.read_text() == edited


@pytest.mark.fast
@pytest.mark.parametrize(
    ("name", "message"), [("5g", "ends in .yml"), ("no/lab.yml", "no folder"), ("link.yml", "exists")]
)
def test_a_place_that_cannot_take_the_file_is_refused(tmp_path, name, message):
    (tmp_path / "link.yml").symlink_to("nowhere")
    with pytest.raises(PqlabError, match=message):
        writing.require_free(tmp_path / name)
