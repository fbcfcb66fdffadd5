"""The other ways in which a lab connects: a modem, and a server behind the UPF.

The tunnels are real TUN devices. The network between them, and mmcli, are stand-ins.
"""

import json
import os
import shlex

import pytest
from support.commands import ONE_CELL
from support.sensors import write_tree
from support.ues import attached_ues

import pqlab
from pqlab import report

SETTINGS = ONE_CELL | {"attempts": 5, "warmup_attempts": 0, "repetitions": 2, "telemetry": False}
MODEM = "/org/freedesktop/ModemManager1/Modem/0"
BEARER = "/org/freedesktop/ModemManager1/Bearer/1"
NO_READING = {"rsrp": "--", "rsrq": "--", "snr": "--"}


@pytest.fixture
def ues(bench, monkeypatch):
    return attached_ues(bench, monkeypatch)


@pytest.fixture
def modem_lab(ues):
    """A modem whose address comes with no route, and a server that is no UE."""
    ues.detach("ue1")
    ues.detach("ue2")
    ues.attach("ue1", "10.45.0.2", INTERFACE="wwan0", PREFIX_LENGTH="32")
    ues.attach("ue2", "10.46.0.1", INTERFACE="n6", PREFIX_LENGTH="14")
    ues.accept_packets_without_a_route_back()
    server = {"side": "n6", "address": "10.46.0.1"}
    return ues.testbed(five_g={"ran": "simulated"}, ue1={"interface": "wwan0"}, ue2=server)


@pytest.fixture
def install_mmcli(tmp_path, monkeypatch):
    def install(signal, interface="wwan0"):
        answers = {
            "*--list-modems*": {"modem-list": [MODEM]},
            "*--signal-get*": {"modem": {"signal": {"5g": NO_READING, "lte": NO_READING} | signal}},
            "*--bearer*": {"bearer": {"status": {"interface": interface}}},
            "*": {"modem": {"generic": {"bearers": [BEARER]}}},
        }
        cases = [f"{asked}) echo {shlex.quote(json.dumps(answer))};;" for asked, answer in answers.items()]
        folder = write_tree(tmp_path / "bin", {"mmcli": f'#!/bin/sh\ncase "$*" in {" ".join(cases)} esac'})
        (folder / "mmcli").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    return install


@pytest.mark.slow
def test_a_modem_reaches_a_server_behind_the_upf_and_is_labelled_as_declared(modem_lab, install_mmcli):
    five_g = {"rsrp": "-92,50", "rsrq": "-11.00", "snr": "-32768.00"}
    install_mmcli({"5g": five_g, "lte": NO_READING | {"rsrp": "-80.00"}})
    run = pqlab.run("handshakes", testbed=modem_lab, **SETTINGS)

    summary = run.table("summary")
    assert summary[["path", "ran", "completed"]].to_numpy().tolist() == [["5g", "simulated", 10]]
    assert "simulated RAN, server behind the UPF" in report.end_to_end_table(run).caption
    counters = run.table("user_plane")
    assert set(zip(counters["host"], counters["program"], strict=True)) == {("ue1", "modem")}
    assert counters["tunnel_bytes_received"].sum() > run.table("attempts")["bytes_received"].sum()
    assert "nr-ue" not in report.five_g_text(run, None).paragraphs["proof"]

    assert run.table("forwarders")["cpu_percent"].isna().all(), "a modem is no program of the host's"

    signal = run.table("signal").query("trial == 1").set_index("technology")
    assert signal["rsrp_dbm"].to_dict() == {"5g": -92.5, "lte": -80}
    assert signal["snr_db"].isna().all()

    first = run.table("first_attempts")
    assert list(first["outcome"]) == ["ok", "ok"]
    assert not first["connection_id"].isin(run.table("attempts")["connection_id"]).any()
    assert list(first["idle_s"] > 0) == [False, True], "nothing is known of the time before the run"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("signal", "interface", "level", "words"),
    [
        ({"5g": NO_READING | {"rsrp": "-92.00"}}, "wwan0", "ok", "-92.0 dBm"),
        ({"lte": NO_READING | {"rsrp": "-80.00"}}, "wwan0", "warning", "an LTE signal and no 5G one"),
        ({}, "wwan0", "warning", "--signal-setup=1"),
        ({}, "wwan1", "note", "no modem connected through wwan0"),
    ],
)
def test_doctor_says_what_signal_would_be_stored(modem_lab, install_mmcli, signal, interface, level, words):
    install_mmcli(signal, interface)
    findings = pqlab.doctor(modem_lab).findings
    (verdict,) = [finding for finding in findings if finding.check == "signal"]
    assert verdict.level == level
    assert words in str(verdict)
    assert [str(finding) for finding in findings if finding.level == "error"] == []


def test_a_run_without_the_tunnels_is_refused_if_its_route_leads_through_one(ues):
    server = {"side": "n6", "address": "10.45.0.3"}
    with pytest.raises(pqlab.PqlabError, match=r"its route to 10\.45\.0\.3 leads through uesimtun0"):
        pqlab.run("handshakes", testbed=ues.testbed(ue2=server), path="lan", **SETTINGS)


def test_a_modem_that_is_not_connected_is_named(ues):
    testbed = ues.testbed(five_g={"ran": "real"}, ue1={"interface": "wwan0"})
    with pytest.raises(pqlab.PqlabError, match="no interface wwan0 that is up"):
        pqlab.run("handshakes", testbed=testbed, **SETTINGS)


@pytest.mark.parametrize("client_process", ["per_handshake", "persistent"])
def test_openssls_tools_cross_the_tunnels_with_the_same_proof(ues, client_process):
    settings = SETTINGS | {"repetitions": 1, "stack": "openssl", "client_process": client_process}
    run = pqlab.run("handshakes", testbed=ues.testbed(), **settings)
    assert run.table("summary")[["path", "completion_rate"]].to_numpy().tolist() == [["5g", 1]]
