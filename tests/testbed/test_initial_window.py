"""The server's initial window is in force for one trial, and its routes are then as they were."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.agent import Agent
from support.commands import ONE_CELL
from support.labs import require_user_namespaces
from support.wired_hosts import SYSTEM_PATH, wired_hosts

import pqlab
from pqlab.testbed.namespaces import ADDRESSES, linked_stacks
from pqlab.toolchain.cargo import agent_binary

CLIENT = ADDRESSES["client"]
SETTINGS = ONE_CELL | {"attempts": 2, "telemetry": False, "initcwnd": 30}
IPV6 = "address add 2001:db8::2/64 dev lan nodad"


def ip(stack, command):
    program = shutil.which("ip", path=SYSTEM_PATH)
    if program is None:
        pytest.skip("`ip` is not installed")
    return subprocess.check_output([*stack.enter, program, *command.split()], text=True)


def routes(stack):
    """Every route, but those of IPv6's link-local addresses, which appear by themselves."""
    listed = ip(stack, "route show table all").splitlines()
    return [route for route in listed if not any(part in route for part in ("fe80:", "ff00:"))]


@pytest.fixture
def server():
    require_user_namespaces()
    with linked_stacks() as stacks:
        yield stacks["server"]


def window_job(stack, peers=(CLIENT,), segments=30):
    destinations = [{"address": peer} for peer in peers]
    return Agent("initial_window", [*stack.enter, agent_binary()], peers=destinations, segments=segments)


def test_the_routes_are_put_back_however_the_job_ends(server):
    before = routes(server)
    with window_job(server) as agent:
        agent.expect("ready")
        agent.send("stop")
        agent.expect("done")
        assert routes(server) == before

    endings = [
        lambda agent: agent.send("no such command"),
        lambda agent: agent.process.stdin.close(),
        lambda agent: agent.process.send_signal(signal.SIGTERM),
        lambda agent: agent.process.send_signal(signal.SIGHUP),
    ]
    for end in endings:
        with window_job(server) as agent:
            agent.expect("ready")
            assert "initcwnd 30" in ip(server, f"route get {CLIENT}")
            end(agent)
            agent.process.wait(10)
        assert routes(server) == before

    with window_job(server, peers=[CLIENT, "203.0.113.9"]) as agent:
        assert "towards 203.0.113.9" in agent.expect("error")["message"]
    assert routes(server) == before


def test_the_route_that_a_killed_agent_left_is_replaced_and_then_removed(server):
    before = routes(server)
    with window_job(server, segments=50) as agent:
        agent.expect("ready")
        agent.process.kill()
    assert "initcwnd 50" in ip(server, f"route get {CLIENT}")
    with window_job(server, segments=20) as agent:
        agent.expect("ready")
        assert "initcwnd 20" in ip(server, f"route get {CLIENT}")
        assert len(routes(server)) == len(before) + 1
    assert routes(server) == before


def test_the_window_is_all_that_changes_on_any_kind_of_route(server):
    # Each peer, with the commands that lead to it, and what must remain of its route.
    kinds = {
        "203.0.113.1": ([f"route add 203.0.113.0/28 via {CLIENT} mtu 1400"], [f"via {CLIENT}", "mtu 1400"]),
        "203.0.113.17": ([f"route add 203.0.113.17 via {CLIENT} initcwnd 4"], [f"via {CLIENT}"]),
        "203.0.113.33": (
            ["route add 203.0.113.32/28 dev lan table 1000", "rule add to 203.0.113.32/28 lookup 1000"],
            ["dev lan table 1000"],
        ),
        "2001:db8::1": ([IPV6], ["dev lan"]),
        "2001:db8:1::1": (["route add 2001:db8:1::1 via 2001:db8::1"], ["via 2001:db8::1"]),
        "2001:db8:2::1": (["route add 2001:db8:2::/64 via fe80::1 dev lan"], ["via fe80::1"]),
    }
    for commands, _kept in kinds.values():
        for command in commands:
            ip(server, command)
    before = routes(server)
    with window_job(server, peers=kinds) as agent:
        agent.expect("ready")
        for peer, (_commands, kept) in kinds.items():
            route = ip(server, f"route get {peer}")
            assert all(words in route for words in [*kept, "initcwnd 30"]), route
    assert routes(server) == before
    assert ip(server, "-6 route show table all proto 171") == ""


@pytest.mark.slow
def test_a_users_server_sets_it_through_sudo_bash_or_says_why_it_cannot(bench, monkeypatch):
    hosts = wired_hosts(bench, monkeypatch)
    before = routes(hosts.stacks["ue2"])
    # A stand-in for sudo. The host already holds every right in its own namespace.
    sudo = Path("bin/sudo").absolute()
    sudo.parent.mkdir()
    sudo.write_text("#!/bin/sh\necho 'a password is required' >&2\nexit 1\n")
    sudo.chmod(0o755)
    monkeypatch.setenv("PATH", str(sudo.parent), prepend=":")
    with pytest.raises(
        pqlab.PqlabError, match=r"ue2: setting `initcwnd` needs root \(a password is required"
    ):
        pqlab.run("handshakes", testbed=hosts.testbed(), **SETTINGS)

    calls = Path("calls").absolute()
    sudo.write_text(f'#!/bin/sh\necho "$*" >>"{calls}"\nshift\nexec "$@"\n')
    run = pqlab.run("handshakes", testbed=hosts.testbed(), **SETTINGS)
    assert list(run.table("connections")["initial_window_packets"]) == [30, 30]
    assert routes(hosts.stacks["ue2"]) == before
    commands = calls.read_text().splitlines()
    assert all(command.startswith("-n bash -c ") for command in commands)
    assert "pqlab-agent" in commands[-1]


@pytest.mark.parametrize("testbed", ["local", "loopback"])
def test_this_machines_own_routes_are_never_changed(testbed):
    with pytest.raises(pqlab.PqlabError, match=r"share one network stack.*`namespaces`"):
        pqlab.run("handshakes", out="run", testbed=testbed, **SETTINGS)
    assert not Path("run/manifest.json").exists()


def test_quics_window_needs_no_route():
    run = pqlab.run("handshakes", testbed="local", transport="quic", **SETTINGS)
    assert list(run.table("connections")["initial_window_packets"]) == [30, 30]
