"""The keys of a testbed file that have no effect."""

import pytest
from support.commands import ONE_CELL
from support.sensors import stand_in_pi

import pqlab
from pqlab.testbed import spec
from pqlab.testbed.unused_keys import unused_keys

MODEL = {"idle_w": 2, "busy_core_w": 1}
SBI = {"software": "open5gs", "functions": {"nrf": "http://127.0.0.10:7777"}}
HTTPS = SBI | {"functions": {"nrf": "https://127.0.0.10:7777"}, "ca": "ca.pem", "certified_as": "nrf"}
ROLES = {"ue1": "client", "ue2": "server", "core": "core", "gnb": "gnb"}
MODEMS = {"ue1": {"interface": "wwan0"}, "ue2": {"interface": "wwan0"}}


def unused_in(hosts, top):
    """List the unused keys of a file with these `hosts`, each of which has the role that its name implies."""
    listed = {name: {"role": ROLES[name], "ssh": name} | keys for name, keys in hosts.items()}
    return [found.key for found in unused_keys(spec.TestbedSpec.check({"hosts": listed, **top}, ""))]


@pytest.mark.fast
@pytest.mark.parametrize(
    ("hosts", "top", "expected"),
    [
        ({"ue2": {"address": "192.0.2.2", "port": 4433, "programs": "bin", "power_model": MODEL}}, {}, []),
        (
            {"ue1": {"tunnel": "uesimtun0"}, "core": {}, "gnb": {}},
            {"five_g": {"mcc": "001"}},
            ["five_g", "hosts.ue1.tunnel", "hosts.core", "hosts.gnb"],
        ),
        ({"ue2": {"side": "ue"}}, {}, ["hosts.ue2.side"]),
        ({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local"}}, {"ssh_config": "config"}, ["ssh_config"]),
        ({"ue1": {"ssh": "local"}}, {"ssh_config": "config"}, []),
        ({"ue2": {"power": "pmic", "power_model": MODEL}}, {}, ["hosts.ue2.power_model"]),
        ({"ue2": {"power": "none", "power_model": MODEL}}, {}, []),
        ({"core": {"workdir": "w"}}, {"sbi": HTTPS}, []),
        ({"core": {}}, {"sbi": SBI | {"ca": "ca.pem", "certified_as": "x"}}, ["sbi.ca", "sbi.certified_as"]),
        (
            {"core": {"address": "192.0.2.3", "power": "rapl"}},
            {"sbi": SBI},
            ["hosts.core.address", "hosts.core.power"],
        ),
    ],
)
def test_on_a_lan(hosts, top, expected):
    assert unused_in({"ue1": {}, "ue2": {}} | hosts, top) == expected


@pytest.mark.fast
@pytest.mark.parametrize(
    ("hosts", "five_g", "expected"),
    [
        (
            {
                "ue1": {"tunnel": "uesimtun0"},
                "ue2": {"address": "b"},
                "core": {"address": "c", "programs": "p"},
            },
            {"mcc": "001", "mongodb": "mongodb://db/open5gs"},
            [],
        ),
        ({"core": {"port": 2222, "tunnel": "uesimtun0"}}, {}, ["hosts.core.port", "hosts.core.tunnel"]),
        ({"ue2": {"side": "n6", "tunnel": "uesimtun0"}}, {}, ["hosts.ue2.tunnel"]),
        ({"ue2": {"address": "b"}}, {"compare_with_lan": False}, ["hosts.ue2.address"]),
        ({"ue2": {"address": "b", "side": "n6"}}, {"compare_with_lan": False}, []),
        ({"gnb": {"address": "g"}}, {"dnn": "lab", "patience_s": 9}, ["five_g.dnn", "hosts.gnb.address"]),
        (
            MODEMS | {"core": {"programs": "p"}},
            {"ran": "real", "tac": 7},
            ["five_g.tac", "hosts.core.programs"],
        ),
    ],
)
def test_on_a_5g_path(hosts, five_g, expected):
    assert unused_in({"ue1": {}, "ue2": {}} | hosts, {"path": "5g", "five_g": five_g}) == expected


@pytest.mark.fast
def test_with_only_a_core():
    core = {"power": "rapl", "rails": "package-0", "programs": "bin"}
    top = {"path": "5g", "five_g": {"tac": 7}, "sbi": SBI}
    assert unused_in({"core": core}, top) == ["path", "five_g", "hosts.core.programs", "hosts.core.rails"]


@pytest.mark.fast
@pytest.mark.parametrize("path", [{}, {"path": "5g"}])
def test_with_only_a_core_and_no_sbi(path):
    core = {"programs": "bin", "workdir": "w", "address": "192.0.2.3"}
    top = path | {"five_g": {"tac": 7, "patience_s": 9}, "ssh_config": "config"}
    assert unused_in({"core": core}, top) == ["five_g.patience_s", "hosts.core.address"]


@pytest.mark.slow
def test_doctor_and_a_campaign_warn_and_go_on(bench, tmp_path, capsys):
    bench.host("ue1")
    bench.host("ue2", stand_in_pi(tmp_path / "pi", idle_w=2, busy_w=5))
    hosts = {"ue1": {"rails": "VDD_CORE", "tunnel": "uesimtun0"}, "ue2": {"power_model": MODEL}}
    file = bench.testbed(hosts, path="lan")
    expected = [
        "`hosts.ue1.tunnel` has no effect, because the path is not 5G",
        "`hosts.ue1.rails` has no effect, because the host has no power sensor",
        "`hosts.ue2.power_model` has no effect, because the host's pmic sensor works",
        "the traffic crosses loopback, not lan, and the run is labelled so",
    ]

    checkup = pqlab.doctor(file)
    found = [finding for finding in checkup.findings if finding.check == "testbed file"]
    assert checkup.ok
    assert [finding.detail for finding in found] == expected
    assert all(finding.level == "warning" and finding.fix for finding in found)

    pqlab.run("handshakes", testbed=file, out="run", energy_window_s=0, **ONE_CELL)
    said = capsys.readouterr().err
    assert [said.count(f"warning: lab.yml: {detail}") for detail in expected] == [1, 1, 1, 1]


@pytest.mark.slow
def test_setting_the_tunnels_aside_for_one_run_is_no_mistake(bench):
    bench.pair()
    hosts = {"ue1": {"tunnel": "uesimtun0"}, "ue2": {"address": "127.0.0.1"}}
    file = bench.testbed(hosts, path="5g", five_g={"compare_with_lan": False})
    checkup = pqlab.doctor(pqlab.load_testbed(file).over("lan"))
    assert "has no effect" not in repr(checkup)
    assert "completed a handshake" in repr(checkup)
