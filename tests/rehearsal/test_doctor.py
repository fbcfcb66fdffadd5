"""What a newcomer's boards may be like, against a real kernel. Each remedy is typed as `doctor` prints it."""

import re

import pytest
import yaml
from rehearsal.network import BOARD_ADDRESSES, PREFIX_LENGTH

pytestmark = pytest.mark.rehearsal

DOCTOR = "pqlab doctor --testbed lab.yml"
WIFI_ADDRESS = "192.0.2.22"


def remedy(report, program):
    """The first command in `report` that runs `program` with sudo."""
    return re.search(rf"`(sudo {program} [^`]*)`", report)[1]


@pytest.fixture
def server_on_cable_and_wifi(laptop):
    laptop.run_on_board("pi-b", f"sudo join-wifi {WIFI_ADDRESS}/{PREFIX_LENGTH}")
    yield
    laptop.run_on_board("pi-b", "sudo rfkill block wifi")


def test_a_user_outside_the_group_video_gets_a_remedy_that_works(laptop):
    laptop.run_on_board("pi-b", "sudo gpasswd --delete pi video")
    report = laptop.run(f"! {DOCTOR}")
    assert re.search(r"error +ue2 +power", report)

    laptop.run_on_board("pi-b", remedy(report, "usermod"))
    assert laptop.run_on_board("pi-b", "vcgencmd get_throttled") == "throttled=0x0\n"


def test_init_gives_a_server_that_ssh_reached_by_wifi_its_wired_address(laptop, server_on_cable_and_wifi):
    laptop.run(f"ssh -o StrictHostKeyChecking=accept-new pi@{WIFI_ADDRESS} true")
    laptop.run(f"pqlab testbed init pi@pi-a.local pi@{WIFI_ADDRESS} --out wifi.yml")
    testbed = yaml.safe_load((laptop.home / "wifi.yml").read_text())
    assert testbed["hosts"]["ue2"]["address"] == BOARD_ADDRESSES["pi-b"]


def test_wifi_beside_a_cable_is_found_and_the_remedies_work(laptop, server_on_cable_and_wifi):
    # The server answers the client by radio, although the client dials its wired address.
    laptop.run_on_board("pi-b", f"sudo ip route add {BOARD_ADDRESSES['pi-a']} dev wlan0")
    report = laptop.run(DOCTOR)
    assert re.search(r"warning +ue2 +link +the traffic (leaves through|crosses) Wi-Fi \(wlan0\)", report)
    assert re.search(r"warning +ue2 +subnet +eth0 and wlan0 are on one subnet", report)
    assert "Wi-Fi power saving on wlan0 is on" in report

    laptop.run_on_board("pi-b", remedy(report, "iw"))
    assert "Wi-Fi power saving on wlan0 is off" in laptop.run(DOCTOR)

    laptop.run_on_board("pi-b", remedy(report, "rfkill"))
    # The client may have learnt the radio's hardware address, and would take half a minute to give it up.
    laptop.run_on_board("pi-a", "sudo ip neighbour flush all")
    assert "wlan0" not in laptop.run(DOCTOR)
