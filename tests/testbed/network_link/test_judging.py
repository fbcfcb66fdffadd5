"""What is made of the agent's reports, for hardware that a test cannot have. The reports are stand-ins."""

import pytest

from pqlab.link_records import LinkRecord
from pqlab.testbed.network_link.carriers import describe_end
from pqlab.testbed.network_link.findings import check_links
from pqlab.testbed.network_link.interfaces import kind_beneath, own_kind
from pqlab.testbed.network_link.messages import KernelInterface, Listed, ProbeEnd, Traffic
from pqlab.testbed.network_link.probe import summarise

pytestmark = pytest.mark.fast

UNREPORTED = {"why_missing": "the driver does not report it"}
PROBE_BYTES = 200_000
WITH_HEADERS = 213_000


def interface(index, name, **fields):
    unread = dict.fromkeys(("speed_mbit_per_s", "duplex", "eee", "power_saving"), UNREPORTED)
    return KernelInterface(
        **{"index": index, "name": name, "hardware_type": 1, "up": True, "mtu": 1500} | unread | fields
    )


def eth0(**fields):
    usual = {
        "addresses": ["192.0.2.2/24", "fe80::2/64"],
        "speed_mbit_per_s": {"value": 1000},
        "duplex": {"value": "full"},
        "eee": {"value": {"enabled": False, "active": False}},
    }
    return interface(2, "eth0", driver="macb", **usual | fields)


def wlan0(**fields):
    usual = {"addresses": ["192.0.2.3/24", "fe80::3/64"], "power_saving": {"value": True}}
    return interface(3, "wlan0", is_wireless=True, **usual | fields)


def end_of(*interfaces, received=None, probe_bytes=PROBE_BYTES):
    """The first interface has the route. By default it also receives the probe."""
    routed = interfaces[0]
    route = {"interface_index": routed.index, "source": str(routed.addresses[0].ip)}
    listed = Listed(interfaces={"value": interfaces}, route={"value": route})
    received = received or {routed.name: WITH_HEADERS}
    traffic = {}
    for each in interfaces:
        sent = WITH_HEADERS if each is routed else 0
        traffic[each.index] = Traffic(bytes_sent=sent, bytes_received=received.get(each.name, 0))
    return describe_end("pi", listed, traffic, probe_bytes)


def findings_of(end):
    return {finding.check: finding for finding in check_links([LinkRecord(client=end)], is_5g=False)}


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"driver": "macb"}, "ethernet"),
        ({"software_type": "dsa"}, "ethernet"),
        ({"is_wireless": True}, "wifi"),
        ({"driver": "cdc_ether", "device_type": "wwan"}, "cellular"),
        ({"driver": "qmi_wwan", "hardware_type": 0xFFFE}, "cellular"),
        ({"software_type": "wireguard", "hardware_type": 0xFFFE}, "tunnel"),
        ({"software_type": "tun"}, "tunnel"),
        ({"driver": "virtio_net"}, "virtual"),
        ({"hardware_type": 772}, "loopback"),
        ({"hardware_type": 32}, "other"),
    ],
)
def test_the_kind_does_not_come_from_the_name(fields, kind):
    assert own_kind(interface(2, "eth0", **fields)) == kind


def test_a_bridge_has_the_kind_of_its_hardware_unless_that_is_mixed():
    bridge = interface(5, "br0", software_type="bridge")
    container = interface(6, "veth0", software_type="veth", master_index=5)
    known = (bridge, container, eth0(master_index=5))
    assert kind_beneath(bridge, known) == "ethernet"
    assert kind_beneath(bridge, (*known, wlan0(master_index=5))) == "virtual"


def test_clean_ethernet_gets_no_warning_from_wifi_that_is_down_or_on_another_subnet():
    for radio in (wlan0(up=False), wlan0(addresses=["203.0.113.3/24", "fe80::3/64"])):
        findings = findings_of(end_of(eth0(), radio))
        assert (
            findings["link"].detail
            == "the traffic crosses Ethernet (eth0), 1,000 Mbit/s, full duplex, MTU 1500"
        )
        assert "warning" not in {finding.level for finding in findings.values()}


@pytest.mark.parametrize(
    ("received", "entrance"),
    [
        ({"eth0": WITH_HEADERS, "wlan0": 205_000}, "eth0"),
        ({"eth0": 5_000_000, "wlan0": 9_000}, "eth0"),
        ({"eth0": 9_000, "wlan0": WITH_HEADERS}, "wlan0"),
        ({"eth0": 5_000_000, "wlan0": WITH_HEADERS}, "wlan0"),
    ],
)
def test_other_traffic_does_not_hide_where_the_probe_arrived(received, entrance):
    end = end_of(eth0(), wlan0(), received=received)
    assert [carrier.name for carrier in end.carriers if carrier.receives] == [entrance]
    assert findings_of(end)["subnet"].detail == "eth0 and wlan0 are on one subnet"


def test_a_probe_that_was_cut_short_does_not_take_ssh_for_its_own_traffic():
    end = end_of(eth0(), wlan0(), received={"eth0": 9_000, "wlan0": 4_000}, probe_bytes=3_000)
    assert not end.uses_wifi
    assert "no counters confirm it" in findings_of(end)["link"].detail


@pytest.mark.parametrize(
    ("found", "check", "level", "words"),
    [
        (eth0(eee={"value": {"enabled": True, "active": True}}), "EEE", "warning", "--set-eee eth0 eee off"),
        (eth0(eee={"value": {"enabled": True, "active": False}}), "EEE", "ok", "not in use"),
        (eth0(), "EEE", "ok", "is off"),
        (eth0(eee=UNREPORTED), "EEE", "note", "cannot be read (the driver does not report it)"),
        (eth0(duplex={"value": "half"}), "link", "warning", "half duplex"),
        (eth0(speed_mbit_per_s=UNREPORTED), "link", "ok", "speed unknown (the driver does not report it)"),
        (wlan0(), "link", "warning", "Connect a cable"),
        (wlan0(), "power saving", "warning", "iw dev wlan0 set power_save off"),
        (wlan0(power_saving={"value": False}), "power saving", "ok", "is off"),
        (wlan0(power_saving=UNREPORTED), "power saving", "note", "cannot be read"),
    ],
)
def test_each_state_has_its_finding(found, check, level, words):
    finding = findings_of(end_of(found))[check]
    assert finding.level == level
    assert words in str(finding)


def test_a_kernel_that_does_not_answer_gives_a_reason_and_no_error():
    end = describe_end("pi", Listed(interfaces={"why_missing": "no netlink"}), {}, 0)
    finding = findings_of(end)["link"]
    assert (finding.level, finding.detail) == ("note", "the interface is unknown (no netlink)")


def test_round_trips_leave_out_the_exchanges_that_met_loss():
    """The first echo came in time, and was sent again only because the second message was lost."""
    client = ProbeEnd(
        peer="",
        round_trips_ms=[1, 210, 2, 220, 6, None],
        resent=[False, True, False, False, False, True],
        traffic={},
    )
    server = ProbeEnd(peer="", round_trips_ms=[], resent=[True, True, False, True, False], traffic={})
    probe = summarise(client, server)
    assert (probe.exchanges, probe.with_loss) == (6, 3)
    assert (probe.min_rtt_ms, probe.median_rtt_ms, probe.max_rtt_ms) == (1, 2, 6)
    assert probe.p95_rtt_ms == pytest.approx(5.6)
