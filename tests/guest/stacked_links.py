"""Runs in User-Mode Linux, whose kernel has bonds, VLANs and VXLAN."""

from support.wired_hosts import wired_hosts


def test_wifi_is_found_beneath_a_tunnel_a_vlan_and_a_bond(bench, monkeypatch):
    hosts = wired_hosts(bench, monkeypatch)
    for host, own, other in (("ue1", 1, 2), ("ue2", 2, 1)):
        hosts.configure(
            host,
            "ip address flush dev lan",
            "ip link set lan down",
            "ip link add team type bond mode active-backup",
            "ip link set lan master team",
            "ip link set team up",
            "ip link add link team name tagged mtu 1400 type vlan id 5",
            f"ip address add 198.51.100.{own}/24 dev tagged",
            "ip link set tagged up",
            f"ip link add overlay mtu 1300 type vxlan id 9 remote 198.51.100.{other} dstport 4789",
            f"ip address add 203.0.113.{own}/24 dev overlay",
            "ip link set overlay up",
        )
    hosts.dress_up("ue1", "lan", "wlan")
    link = hosts.link(address="203.0.113.2")
    found = [(carrier.name, carrier.kind, carrier.beneath, carrier.mtu) for carrier in link.client.carriers]
    assert found == [("overlay", "tunnel", (), 1300), ("lan", "wifi", ("overlay", "tagged", "team"), 1400)]
    assert not link.server.uses_wifi
