"""netem on real hosts. `test_netem.py` runs this as root in a guest kernel, whose network it may change."""

import multiprocessing
import os
import re
import signal
import subprocess
import time
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
from support.commands import wait_until
from support.ues import attached_ues

import pqlab
from pqlab.studies.network.sweeps import PROFILES, Sweep
from pqlab.testbed.impairment.conditions import Conditions
from pqlab.tls.options import TlsOptions

pytestmark = pytest.mark.skipif(
    "User Mode Linux" not in Path("/proc/cpuinfo").read_text(), reason="this is not the guest kernel"
)

ONE_SUITE = {
    "kems": "X25519",
    "signatures": "ECDSA",
    "repetitions": 1,
    "telemetry": False,
    "warmup_attempts": 0,
}
CLEAN_AND_DEAD = ONE_SUITE | {
    "loss_percent": [0, 100],
    "delay_ms": 50,
    "concurrency": 1,
    "attempts": 1,
    "timeout_s": 3,
}
ADDRESSES = {4: ("198.51.100.1", "198.51.100.2"), 6: ("2001:db8::1", "2001:db8::2")}
IN_SERVER = ["ip", "netns", "exec", "server"]


def shell(script, *before):
    return subprocess.run([*before, "sh", "-ec", script], check=True, capture_output=True, text=True).stdout


def state_of_both_hosts():
    script = "tc qdisc show dev lan; ip -d link show lan; ethtool -k lan; cat /proc/sys/net/ipv4/tcp_no_metrics_save"
    return shell(script) + shell(script, *IN_SERVER)


@pytest.fixture
def lan(bench):
    """The controller is the client, so SSH crosses the very link that is impaired."""
    shell("ip netns add server; ip link add lan type veth peer lan netns server")
    bench.started.callback(shell, "ip link del lan; ip netns del server")
    for end, before in enumerate(([], IN_SERVER)):
        addresses = (
            f"ip addr add {ADDRESSES[4][end]}/24 dev lan; ip addr add {ADDRESSES[6][end]}/64 dev lan nodad"
        )
        shell(f"ip link set lo up; {addresses}; ip link set lan up; ethtool -K lan gro on", *before)
    wait_until(lambda: state_of_both_hosts().count("state UP") == 2, "the link is up")
    server = ADDRESSES[4][1]
    listening = [*IN_SERVER, "sh", "-c", f'exec "$@" -o ListenAddress={server}:2222', "sh"]
    bench.host("ue2", launcher=listening, HostName=server, Port=2222)
    bench.append("known_hosts", f"[{server}]:2222 {bench.host_key('ue2')}\n")

    def testbed(version=4, silence_s=60):
        hosts = {"ue1": {"ssh": "local"}, "ue2": {"address": ADDRESSES[version][1]}}
        return bench.testbed(hosts, path="lan", silence_s=silence_s)

    return testbed


def test_a_dead_link_times_out_while_ssh_crosses_it_and_the_hosts_are_put_back(lan):
    before = state_of_both_hosts()
    run = pqlab.run("network", testbed=lan(), **CLEAN_AND_DEAD)
    assert state_of_both_hosts() == before
    clean, dead = run.table("summary").to_dict("records")
    assert (clean["shaper"], clean["completed"], dead["completed"]) == ("netem", 1, 0)
    assert clean["achieved_rtt_ms"] >= 100
    assert dead["achieved_loss_percent"] == 100
    assert set(run.table("attempts").query("loss_percent == 100")["outcome"]) == {"timeout"}
    assert run.table("aborted").empty


def test_netem_delays_quic_and_leaves_room_for_an_initial_window(lan, monkeypatch):
    options = [TlsOptions(transport="quic"), TlsOptions(initcwnd=30)]
    two_cells = Sweep([("X25519", "ECDSA-P-256")], [Conditions(delay_ms=100.0)], 1, [1], options=options)
    monkeypatch.setitem(PROFILES, "quick", {"delay": two_cells})
    before = state_of_both_hosts(), shell("ip -4 route show table all", *IN_SERVER)
    settings = ONE_SUITE | {"sweeps": "delay", "attempts": 1}
    run = pqlab.run("network", testbed=lan(), **settings)
    assert (state_of_both_hosts(), shell("ip -4 route show table all", *IN_SERVER)) == before
    cells = run.table("summary").set_index("transport")
    assert list(cells["shaper"]) == ["netem", "netem"]
    assert list(cells["completed"]) == [1, 1]
    assert cells.loc["quic", "latency_ms"] >= 200
    assert cells.loc["tcp", "latency_ms"] >= 400
    windows = run.table("connections").set_index("transport")["initial_window_packets"]
    assert windows.to_dict() == {"quic": 10, "tcp": 30}


@pytest.mark.parametrize(
    ("blow", "version"), [(signal.SIGKILL, 6), (signal.SIGSTOP, 4)], ids=["killed", "fallen silent"]
)
def test_the_hosts_put_themselves_back_when_the_controller_vanishes(lan, blow, version):
    before = state_of_both_hosts()
    settings = ONE_SUITE | {"delay_ms": 20, "min_duration_s": 600, "testbed": lan(version, silence_s=15)}
    # Forked, because starting Python again takes the guest a long time.
    controller = multiprocessing.get_context("fork").Process(
        target=pqlab.run, args=["network"], kwargs=settings
    )
    controller.start()

    def is_impairing():
        assert controller.is_alive()
        time.sleep(1)
        return re.search(r"netem.* delay 20ms.*\n Sent [1-9]", shell("tc -s qdisc show dev lan", *IN_SERVER))

    def is_put_back():
        time.sleep(1)
        return state_of_both_hosts() == before

    try:
        wait_until(is_impairing, "netem has carried packets", 600)
        during = state_of_both_hosts()
        metrics = shell("ip tcp_metrics show", *IN_SERVER)
        os.kill(controller.pid, blow)
        wait_until(is_put_back, "both hosts are as before", 120)
    finally:
        controller.kill()
    assert during.count("gso_max_segs 1 ") == during.count("generic-receive-offload: off") == 2
    about_the_client = [line for line in metrics.splitlines() if line.startswith(ADDRESSES[version][0])]
    assert not any("rtt" in line for line in about_the_client)


def test_a_hosts_own_queueing_discipline_is_left_alone(lan):
    shell("tc qdisc add dev lan root handle 1: prio", *IN_SERVER)
    before = state_of_both_hosts()
    with pytest.raises(pqlab.PqlabError, match="ue2: lan has a queueing discipline of its own"):
        pqlab.run("network", testbed=lan(), **ONE_SUITE, delay_ms=5)
    assert state_of_both_hosts() == before


def test_impairment_combines_with_a_5g_path_and_is_stored_apart_from_it(bench, monkeypatch):
    testbed = attached_ues(bench, monkeypatch).testbed()
    # The stand-in UEs already hold every right in their namespaces.
    monkeypatch.setattr("pqlab.testbed.impairment.shapers.as_root", lambda *_: [])
    monkeypatch.setattr("pqlab.testbed.impairment.rights.as_root", lambda *_: [])
    cells = pqlab.run("network", testbed=testbed, **CLEAN_AND_DEAD).table("summary")
    assert (list(cells["path"]), list(cells["completed"])) == (["5g", "5g"], [1, 0])
    assert cells["achieved_rtt_ms"][0] >= 100
    assert cells["mss_bytes"][0] == 1400 - 52


def sweep(signature, attempts, concurrency=1, **link):
    return Sweep([("X25519", signature)], [Conditions(**link)], attempts, [concurrency], timeout_s=4.0)


# The guest's clock and CPU are coarse, so the delays are long beside them. netem's losses take no seed, so
# those tolerances are about four standard errors.
COMPARED = {
    "delay": (
        sweep("ML-DSA-87", 3, delay_ms=250.0, mtu=1000),
        {"latency_median_ms": 0.1, "achieved_rtt_ms": 0.1, "data_packets": 0},
    ),
    "round_trips": (sweep("ML-DSA-65", 3, rate_kbit_s=100.0), {"latency_median_ms": 0.1}),
    "mtu": (sweep("ECDSA-P-256", 20, delay_ms=100.0, jitter_ms=50.0), {"latency_ms": 0.2}),
    "loss": (
        sweep("ML-DSA-44", 1, 200, delay_ms=40.0, loss_percent=10.0),
        {"achieved_loss_percent": 0.3, "on_time_percent": 0.25},
    ),
    "links": (
        sweep("ML-DSA-44", 1, 100, loss_percent=10.0, burst_packets=3.0, mtu=256),
        {"achieved_loss_percent": 0.35},
    ),
}


def test_the_relay_agrees_with_netem(monkeypatch):
    monkeypatch.setitem(PROFILES, "quick", {name: compared for name, (compared, _) in COMPARED.items()})
    settings = {"sweeps": list(COMPARED), "repetitions": 1, "telemetry": False, "warmup_attempts": 0}
    settings |= {"stagger_ms": 50, "deadline_ms": 900}
    by_netem = pqlab.run("network", out="auto", shaper="auto", **settings).table("summary")
    by_relay = pqlab.run("network", out="relay", shaper="relay", **settings).table("summary")
    assert set(by_netem["shaper"]) == {"netem"}
    assert set(by_relay["shaper"]) == {"relay"}
    disagreeing = []
    for compared, tolerances in COMPARED.values():
        link = pd.DataFrame([asdict(compared.links[0])])
        netem = by_netem.merge(link).iloc[0]
        relay = by_relay.merge(link).iloc[0]
        for name, tolerance in tolerances.items():
            print(f"{netem['link']}, {name}: netem {netem[name]:.1f}, relay {relay[name]:.1f}")
            if relay[name] != pytest.approx(netem[name], rel=tolerance):
                disagreeing.append((netem["link"], name))
    assert disagreeing == []
