"""The link between two network stacks, as the real agent and the real kernel report it."""

from ipaddress import ip_interface

import pytest
from support.paths import BIN, ROOT
from support.ues import attached_ues
from support.uml import run_in_uml
from support.wired_hosts import prepared_lab, wired_hosts

from pqlab.testbed.network_link.findings import check_links
from pqlab.testbed.network_link.interfaces import Interface, ask_kernel, list_interfaces
from pqlab.testbed.network_link.probe import examine_link
from pqlab.toolchain.cargo import agent_binary

PORT = 4433
# If this whole machine stalls for 200 ms, TCP sends a packet again, and the probe counts that as loss.
MOST_STALLS = 2
FILTER = ("nft add table ip test", "nft add chain ip test in { type filter hook input priority 0 ; }")


@pytest.fixture
def hosts(bench, monkeypatch):
    return wired_hosts(bench, monkeypatch)


def ways(end):
    return [(carrier.name, carrier.kind, carrier.sends, carrier.receives) for carrier in end.carriers]


def warnings(link):
    return [
        (found.host, found.check) for found in check_links([link], is_5g=False) if found.level == "warning"
    ]


def warnings_of_interfaces(link):
    return [(host, check) for host, check in warnings(link) if check != "probe"]


def test_a_clean_cable_is_described_and_probed(hosts):
    lab = hosts.lab()
    link = examine_link(lab, lab.clients[0])
    for end in link.ends:
        (carrier,) = end.carriers
        assert (carrier.name, carrier.kind, carrier.driver, carrier.mtu) == ("lan", "virtual", "veth", 1500)
        assert carrier.speed_mbit_per_s is None, "a veth's 10,000 Mbit/s is made up"
        assert end.counters_confirm
    probe = link.probe
    assert probe.exchanges == 200
    assert probe.with_loss <= MOST_STALLS
    assert 0 < probe.min_rtt_ms <= probe.median_rtt_ms <= probe.p95_rtt_ms <= probe.max_rtt_ms
    assert warnings_of_interfaces(link) == []

    listed = {interface.name: interface for interface in list_interfaces(lab.server)}
    assert ip_interface("198.51.100.2/24") in listed["lan"].addresses
    assert listed["lo"] == Interface("lo", "loopback", listed["lo"].addresses, up=True)


def test_the_agent_reads_what_ethtool_would_show(hosts):
    (veth,) = [found for found in ask_kernel(hosts.lab().server).interfaces.value if found.name == "lan"]
    assert (veth.speed_mbit_per_s.value, veth.duplex.value) == (10_000, "full")
    assert (veth.eee.value, veth.eee.why_missing) == (None, "the driver does not report it")


def test_sysfs_is_believed_only_if_it_shows_this_very_interface(hosts):
    hosts.dress_up("ue1", "lan", "wlan")
    of_another_stack = hosts.dress_up("ue2", "lan", "wlan")
    (of_another_stack / "address").write_text("02:00:00:00:00:01\n")
    link = hosts.link()
    assert [end.uses_wifi for end in link.ends] == [True, False]
    # The kernel knows that a veth has no radio, so it tells nothing of one.
    (radio,) = link.client.carriers
    assert (radio.power_saving, radio.speed_mbit_per_s) == (None, None)
    assert set(radio.missing) == {"power_saving", "speed_mbit_per_s"}
    assert warnings_of_interfaces(link) == [("ue1", "link")]


def test_on_a_5g_path_the_tunnel_is_examined(bench, monkeypatch):
    lab = prepared_lab(bench, attached_ues(bench, monkeypatch).testbed())
    link = examine_link(lab, lab.clients[0])
    for end in link.ends:
        assert ways(end) == [("uesimtun0", "tunnel", True, True)]
        assert end.counters_confirm


@pytest.mark.extra
@pytest.mark.parametrize("losing_host", ["ue1", "ue2"])
def test_each_lost_packet_counts_once_whichever_way_it_went(hosts, losing_host):
    three_messages = "ip length > 1000 numgen inc mod 1000 { 20, 40, 60 }"
    hosts.configure(losing_host, *FILTER, f"nft add rule ip test in {three_messages} drop")
    link = hosts.link()
    assert link.probe.with_loss in range(3, 3 + MOST_STALLS + 1)
    assert link.probe.exchanges == 200
    assert warnings(link) == [("ue1", "probe")]


@pytest.mark.extra
def test_a_link_that_stalls_ends_the_probe(hosts):
    hosts.configure("ue2", *FILTER, "nft add rule ip test in ip length > 1000 drop")
    probe = hosts.link().probe
    assert (probe.exchanges, probe.with_loss, probe.median_rtt_ms) == (1, 1, None)


@pytest.mark.extra
def test_the_probe_needs_only_the_testbeds_port_and_without_it_the_routes_tell(hosts):
    hosts.configure(
        "ue2", *FILTER, f"nft add rule ip test in tcp dport {PORT} accept", "nft add rule ip test in drop"
    )
    assert hosts.link(port=PORT).probe.exchanges == 200
    link = hosts.link()
    assert link.probe is None
    assert "cannot connect" in link.why_no_probe
    for end in link.ends:
        assert ways(end) == [("lan", "virtual", True, True)]
        assert not end.counters_confirm


@pytest.mark.extra
def test_traffic_that_arrives_on_another_interface_than_the_routes_is_found(hosts):
    """The client's bridge is the switch, and its ARP table has the answer of the server's second interface."""
    radio_address = "02:00:00:00:00:02"
    hosts.configure(
        "ue1",
        f"ip link add air type veth peer name wlan0 address {radio_address} netns {hosts.stacks['ue2'].pid}",
        "ip link add switch type bridge",
        "ip address flush dev lan",
        "ip link set lan master switch",
        "ip link set air master switch up",
        "ip link set switch up",
        "ip address add 198.51.100.1/24 dev switch",
        f"ip neighbour add 198.51.100.2 lladdr {radio_address} dev switch",
    )
    hosts.configure("ue2", "ip address add 198.51.100.3/24 dev wlan0 metric 600", "ip link set wlan0 up")
    hosts.dress_up("ue2", "wlan0", "wlan")
    link = hosts.link()
    assert ways(link.server) == [("lan", "virtual", True, False), ("wlan0", "wifi", False, True)]
    assert ways(link.client) == [("air", "virtual", True, False), ("lan", "virtual", False, True)]
    assert {carrier.beneath for carrier in link.client.carriers} == {("switch",)}
    assert link.server.on_one_subnet == ("lan", "wlan0")
    assert warnings_of_interfaces(link) == [("ue2", "link"), ("ue2", "subnet")]


@pytest.mark.extra
def test_a_route_that_depends_on_the_source_address_is_followed(hosts):
    """The server's main table leads to a dead end, and only packets from its `address` take the cable."""
    hosts.configure(
        "ue2",
        "ip route add 198.51.100.1 dev detour-out",
        "ip route add 198.51.100.1 dev lan table 7",
        "ip rule add from 198.51.100.2 table 7",
    )
    server = hosts.link().server
    assert ways(server) == [("lan", "virtual", True, True)]
    assert server.counters_confirm


@pytest.mark.extra
def test_ipv6_is_probed_too(hosts):
    hosts.configure("ue1", "ip address add 2001:db8::1/64 dev lan nodad")
    hosts.configure("ue2", "ip address add 2001:db8::2/64 dev lan nodad")
    link = hosts.link(address="2001:db8::2")
    assert [end.counters_confirm for end in link.ends] == [True, True]


@pytest.mark.extra
def test_bonds_vlans_and_tunnels_in_a_guest_kernel():
    agent_binary()  # Building it in the guest would take an hour.
    command = [BIN / "pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests/guest/stacked_links.py"]
    result = run_in_uml(command, modules=["ipv6", "veth", "bonding", "8021q", "vxlan"], timeout_s=1200)
    assert result.returncode == 0, result.stdout[-6000:]
    assert "skipped" not in result.stdout
