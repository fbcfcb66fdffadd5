"""`pqlab doctor`, on real sshds and stand-in sensors."""

import json

import pytest
from support.commands import ONE_CELL, as_options, assert_refused, pqlab_command
from support.labs import closed_port
from support.sensors import stand_in_pi, write_tree

import pqlab
from pqlab.testbed.health import Finding
from pqlab.workflows.checkup import Checkup

CHECKS = {"ssh", "architecture", "algorithms", "power", "governor", "load", "temperature", "disk", "clock"}


def by_check(checkup, host):
    return {finding.check: finding for finding in checkup.findings if finding.host == host}


@pytest.mark.slow
def test_every_check_runs_on_the_default_testbed():
    result = pqlab_command("doctor", "--format", "json")
    assert result.returncode == 0
    findings = json.loads(result.stdout)
    checks = {finding["check"] for finding in findings if finding["host"] == "client"}
    assert checks == CHECKS | {"throttling", "steal time", "port", "link", "probe"}


@pytest.mark.slow
def test_a_sick_pi_gets_a_cause_and_a_fix_for_each_fault(bench, tmp_path):
    bench.host("ue1", stand_in_pi(tmp_path / "well", 2, 5))
    bench.host(
        "ue2", stand_in_pi(tmp_path / "sick", 2, 5, celsius=83.4, throttled="0x50005", governor="ondemand")
    )
    refusal = "Can't open device file: /dev/vcio"
    write_tree(tmp_path / "sick" / "bin", {"pmic_read_adc.idle": refusal})
    checkup = pqlab.doctor(bench.testbed({"ue1": {}, "ue2": {}}))
    sick = by_check(checkup, "ue2")
    well = by_check(checkup, "ue1")
    for check, cause, fix in [
        ("power", refusal, "usermod -aG video"),
        ("governor", "ondemand", "echo performance"),
        ("temperature", "83.4 °C", "fan"),
        ("under-voltage", "under-voltage now", "27 W"),
        ("throttling", "throttling now", "fan"),
    ]:
        assert (sick[check].level, well[check].level) == ("warning", "ok")
        assert cause in sick[check].detail
        assert fix in sick[check].fix
    assert "2.00 W" in well["power"].detail
    assert checkup.ok
    assert "<table" in checkup._repr_html_()


@pytest.mark.slow
def test_a_sensor_that_was_asked_for_and_is_absent_stops_a_campaign(bench, tmp_path):
    testbed = bench.testbed({"ue1": {"ssh": "local"}, "ue2": {"ssh": "local", "power": "rapl"}})
    assert by_check(pqlab.doctor(testbed), "ue2")["power"].level == "error"
    result = pqlab_command("run", "handshakes", "--testbed", testbed, "--out", "run", *as_options(ONE_CELL))
    assert_refused(result, "ue2: cannot read the rapl sensor", "power: none")
    assert not (tmp_path / "run").exists()


def test_a_5g_network_that_a_run_would_start_does_not_stop_a_notebook(capsys):
    no_tunnel = Finding("ue1", "tunnel", "error", "it has no tunnel")
    Checkup((no_tunnel,), run_starts_network=True).require_ok()
    assert "a run starts it" in capsys.readouterr().err

    full_disk = Finding("ue2", "disk", "error", "1 MB of disk space is free", "Free some space.")
    with pytest.raises(
        pqlab.PqlabError, match=r"1 error\. ue2: 1 MB of disk space is free\. Free some space"
    ):
        Checkup((no_tunnel, full_disk), run_starts_network=True).require_ok()


@pytest.mark.slow
def test_one_dead_host_does_not_hide_the_others(bench):
    testbed = bench.testbed({"ue1": {"ssh": f"127.0.0.1:{closed_port()}"}, "ue2": {"ssh": "local"}})
    result = pqlab_command("doctor", "--testbed", testbed)
    assert_refused(result, "cannot measure")
    assert "error    ue1  ssh" in result.stdout
    assert "ok       ue2  algorithms" in result.stdout


def test_a_port_that_is_taken_is_found(bench):
    bench.host("ue1")
    taken = bench.sshds["ue1"].endpoint.port
    checkup = pqlab.doctor(bench.testbed({"ue1": {}, "ue2": {"ssh": "local", "port": taken}}))
    finding = by_check(checkup, "ue1")["port"]
    assert finding.level == "error"
    assert f"ue2: cannot listen on 127.0.0.1:{taken}" in finding.detail


def test_a_32_bit_system_is_named(bench, tmp_path):
    (write_tree(tmp_path / "bin", {"uname": "#!/bin/sh\necho armv7l"}) / "uname").chmod(0o755)
    bench.host("ue1", {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    checkup = pqlab.doctor(bench.testbed({"ue1": {}, "ue2": {"ssh": "local"}}))
    finding = by_check(checkup, "ue1")["architecture"]
    assert "'armv7l'" in finding.detail
    assert "64-bit" in finding.detail
