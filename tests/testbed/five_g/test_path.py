"""Proof of path, over real TUN devices in two namespaces with a stand-in for the network between them."""

import contextlib
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.commands import ONE_CELL, wait_until
from support.run_folders import has_begun, saved_numbers
from support.ues import attached_ues

import pqlab
from pqlab import report
from pqlab.results.catalogue import newest_runs
from pqlab.studies.handshakes.twins import find_lan_twin
from pqlab.testbed.namespaces import ADDRESSES

CLIENT_ADDRESS = ADDRESSES["client"]
SERVER_ADDRESS = ADDRESSES["server"]
SETTINGS = ONE_CELL | {"min_duration_s": 0.3, "telemetry": False}


@pytest.fixture
def ues(bench, monkeypatch):
    return attached_ues(bench, monkeypatch)


def errors(testbed):
    """The doctor's errors, by host and check."""
    findings = pqlab.doctor(testbed).findings
    return {(finding.host, finding.check): str(finding) for finding in findings if finding.level == "error"}


@pytest.mark.slow
def test_a_labs_own_tunnels_are_found_used_and_compared_with_its_lan(ues):
    testbed = ues.testbed()
    for action in (pqlab.testbed_up, pqlab.testbed_down):
        states = [(part.state, part.detail) for part in action(testbed).parts]
        assert states == [("running, not pqlab's", f"uesimtun0, 10.45.0.{number}") for number in (2, 3)]
    lan = pqlab.run("handshakes", testbed=testbed, path="lan", **SETTINGS)
    run = pqlab.run("handshakes", testbed=testbed, **SETTINGS)
    assert (lan.manifest["path"], run.manifest["path"]) == ("emulated", "5g")
    assert find_lan_twin(run.record, run.folder.parent) == lan.folder
    assert lan.table("user_plane").empty

    counters = run.table("user_plane").set_index("host")
    tls_bytes = run.table("attempts")["bytes_sent"].sum()
    assert tls_bytes < counters.loc["ue1", "tunnel_bytes_sent"] < 4 * tls_bytes
    assert counters.loc["ue1", "cpu_percent"] > 0
    assert "5G user plane, emulated RAN" in report.end_to_end_table(run).caption
    assert "5G" not in report.end_to_end_table(lan).caption
    assert report.paths_table(run, lan).headings[1:] == ["5G, measured", "emulated, measured", "Ratio"]
    assert "include its nr-ue" in report.five_g_text(run, lan).paragraphs["proof"]


@pytest.mark.slow
def test_a_newer_lan_twin_gives_way_to_its_5g_run_but_another_grid_does_not(ues):
    testbed = ues.testbed()
    run = pqlab.run("handshakes", testbed=testbed, **SETTINGS)
    with pytest.raises(pqlab.PqlabError, match="has no LAN twin"):
        run.added_time(run.lan_twin())
    pqlab.run("handshakes", testbed=testbed, path="lan", **SETTINGS)
    assert newest_runs(run.folder.parent) == {"handshakes": run.folder}
    other_grid = pqlab.run("handshakes", testbed=testbed, path="lan", **SETTINGS | {"concurrency": 2})
    assert newest_runs(run.folder.parent) == {"handshakes": other_grid.folder}


@pytest.mark.slow
@pytest.mark.parametrize("leaking", [("ue1", "ue2"), ("ue2",)], ids=["both ways", "one way"])
def test_a_route_past_the_tunnel_is_refused_although_the_handshakes_succeed(ues, leaking):
    routes = {"ue1": ("10.45.0.3", SERVER_ADDRESS), "ue2": ("10.45.0.2", CLIENT_ADDRESS)}
    ues.accept_packets_without_a_route_back()
    for name, stack in ues.stacks.items():
        if name in leaking:
            program = "import pyroute2; pyroute2.IPRoute().route('add', dst='{}/32', gateway='{}')"
            subprocess.run([*stack.enter, sys.executable, "-c", program.format(*routes[name])], check=True)
    with pytest.raises(pqlab.PqlabError, match="did not cross the 5G user plane"):
        pqlab.run("handshakes", testbed=ues.testbed(), out="run", **SETTINGS)
    assert not Path("run").exists()
    assert "did not cross" in errors(ues.testbed())["ue1", "port"]


@pytest.mark.slow
def test_hosts_in_one_network_stack_are_refused(ues):
    assert (
        "shares a network stack with ue2" in errors(ues.testbed(ue1={"ssh": "ue2"}))["ue1", "short-circuit"]
    )
    on_core = ues.testbed(core={"role": "core", "ssh": "ue2"})
    assert "shares a network stack with the core" in errors(on_core)["ue2", "short-circuit"]
    with pytest.raises(pqlab.PqlabError, match="shares a network stack"):
        pqlab.run("handshakes", testbed=on_core, **SETTINGS)
    with pytest.raises(pqlab.PqlabError, match="shares a network stack"):
        pqlab.testbed_up(on_core)


@pytest.mark.slow
def test_a_missing_tunnel_is_found_and_a_vpn_cannot_pass_for_one(ues):
    assert "has no tunnel" in errors(ues.testbed(ue1={"tunnel": "uesimtun7"}))["ue1", "tunnel"]
    with pytest.raises(pqlab.PqlabError, match=r"hosts\.ue1\.tunnel"):
        pqlab.load_testbed(ues.testbed(ue1={"tunnel": "wg0"}))
    ues.detach("ue2")
    assert "no nr-ue runs here" in errors(ues.testbed())["ue2", "tunnel"]
    with pytest.raises(pqlab.PqlabError, match="cannot measure"):
        pqlab.doctor(ues.testbed()).require_ok()
    with pytest.raises(pqlab.PqlabError, match="pqlab testbed up"):
        pqlab.run("handshakes", testbed=ues.testbed(), **SETTINGS)


@pytest.mark.slow
def test_an_mtu_that_stalls_large_certificates_is_found(ues):
    ues.detach("ue2")
    ues.attach("ue2", "10.45.0.3", PATH_MTU="1300")
    assert "sudo ip link set uesimtun0 mtu" in errors(ues.testbed())["ue1", "port"]


@pytest.mark.slow
def test_a_ue_that_comes_back_under_a_new_address_is_found_and_the_trial_repeated(ues):
    def reattach():
        with contextlib.suppress(AssertionError):
            wait_until(lambda: has_begun("run", 2) and len(ues.bench.agents()) >= 4, "trial 2")
            ues.detach("ue2")
            ues.attach("ue2", "10.45.0.9")

    threading.Thread(target=reattach, daemon=True).start()
    settings = SETTINGS | {"repetitions": 3, "min_duration_s": 1}
    run = pqlab.run("handshakes", testbed=ues.testbed(), out="run", **settings)
    assert list(run.trials()["repetition"]) == [1, 2, 3]
    assert set(run.table("attempts")["outcome"]) == {"ok"}
    assert list(run.table("aborted")["reason"]) == ["ue2: its 5G tunnel went down or changed its address."]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("deaf_ue", "cause"),
    [("ue1", "ue1: nothing came back through"), ("ue2", "ue2: nothing reached it through")],
)
def test_a_network_that_dies_behind_its_tunnels_gives_no_trials(ues, deaf_ue, cause):
    other_ue = "ue2" if deaf_ue == "ue1" else "ue1"
    has_ended = threading.Event()

    def cut():
        wait_until(lambda: saved_numbers("run"), "trial 1 is saved")
        Path(ues.sockets, deaf_ue).unlink()
        while not has_ended.wait(0.02):
            ues.deliver_stray_packet(other_ue)

    cutter = threading.Thread(target=cut, daemon=True)
    cutter.start()
    settings = SETTINGS | {"repetitions": 3, "attempts": 1, "timeout_s": 0.3, "cooldown_s": 0.5}
    try:
        with pytest.raises(pqlab.PqlabError, match=f"{cause} its 5G tunnel.*resume"):
            pqlab.run("handshakes", testbed=ues.testbed(), out="run", **settings)
    finally:
        has_ended.set()
        cutter.join(10)
    assert list(pqlab.load("run").trials()["trial"]) == [1]


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["tcp", "quic"])
def test_data_a_retry_and_an_initial_window_cross_the_tunnels(ues, transport, monkeypatch):
    # The stand-in UEs already hold every right in their namespaces.
    for module in ("rights", "initial_window"):
        monkeypatch.setattr(f"pqlab.testbed.impairment.{module}.as_root", lambda *_: [])
    options = {"transport": transport, "response_bytes": 30_000, "hello_retry": True, "initcwnd": 20}
    run = pqlab.run("handshakes", testbed=ues.testbed(), **ONE_CELL, attempts=2, telemetry=False, **options)
    assert list(run.table("attempts")["outcome"]) == ["ok", "ok"]
    assert list(run.table("connections")["initial_window_packets"]) == [20, 20]
    assert run.table("user_plane").set_index("host").loc["ue1", "tunnel_bytes_received"] > 2 * 30_000
