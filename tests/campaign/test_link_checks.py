"""A run records its network link, and is never taken for wired if it crossed Wi-Fi."""

import re
import shutil
from pathlib import Path

import pytest
from support.commands import ONE_CELL
from support.paths import DATA, FORMAT_2, REFERENCE
from support.run_folders import edit_manifest
from support.wired_hosts import wired_hosts

import pqlab
from pqlab import report
from pqlab.campaign.link_checks import without_hardware_addresses
from pqlab.campaign.runner import PAUSE_AFTER_REPLICATE
from pqlab.cli.keeping import list_runs
from pqlab.cli.showing import show
from pqlab.errors import HostError, PqlabError
from pqlab.exhibits.reliability import cautions_text
from pqlab.studies.handshakes.study import Handshakes

SMALL = ONE_CELL | {"attempts": 2, "telemetry": False, "replacement_blocks": 0}


@pytest.fixture
def hosts(bench, monkeypatch):
    return wired_hosts(bench, monkeypatch)


def measure(hosts, out, **settings):
    return pqlab.run("handshakes", testbed=hosts.testbed(), out=out, **SMALL | settings)


def as_if_over_wifi(run):
    copy = Path(shutil.copytree(run, "wireless"))
    end = {"host": "ue1", "carriers": [{"name": "wlan0", "kind": "wifi"}]}
    check = {"checked_utc": "", "replicate": 1, "links": [{"client": end}]}
    edit_manifest(copy, lambda manifest: manifest.update(link_checks=[check]))
    return copy


def during_the_first_trial(monkeypatch, action):
    measure_trial = Handshakes.measure

    def after_action(*arguments):
        monkeypatch.setattr(Handshakes, "measure", measure_trial)
        action()
        return measure_trial(*arguments)

    monkeypatch.setattr(Handshakes, "measure", after_action)


@pytest.mark.slow
def test_wifi_is_named_and_is_not_pooled_with_a_cable(hosts, capsys):
    wired = measure(hosts, "wired")
    hosts.dress_up("ue1", "lan", "wlan")
    wireless = measure(hosts, "wireless")

    assert "Wi-Fi" not in report.end_to_end_table(wired).caption
    assert "with Wi-Fi at ue1 (" in report.end_to_end_table(wireless).caption
    assert "with Wi-Fi at ue1" in str(report.setup_text(wireless))
    setup = wireless.setup()
    assert setup["link"] == "ue1: Wi-Fi (lan), MTU 1500; ue2: a virtual interface (lan), MTU 1500"
    assert re.match(r"\d of 400 exchanges met loss, in 2 probes; median round trip ", setup["link probe"])
    show("wireless")
    assert f"link: {setup['link']}\n" in capsys.readouterr().out
    assert "198.51.100" not in Path("wireless/manifest.json").read_text()

    assert list(pqlab.compare(wired, wireless).differences["aspect"]) == ["path", "link"]
    with pytest.raises(PqlabError, match="the first records no Wi-Fi and the second Wi-Fi at ue1"):
        pqlab.pool(["wired", "wireless"], out="pool")


@pytest.mark.slow
def test_runs_over_one_link_are_alike_whatever_their_probes_found(hosts):
    first = measure(hosts, "first")
    second = measure(hosts, "second")
    assert pqlab.compare(first, second).differences.empty
    pool = pqlab.pool(["first", "second"], out="pool")
    assert [check.replicate for check in pool.record.link_checks] == [1, 1, 2, 2]
    old = pqlab.load(FORMAT_2 / "handshakes")
    assert "link" not in old.setup()
    assert "link" not in set(pqlab.compare(first, old).differences["aspect"])


@pytest.mark.slow
def test_a_run_resumes_over_the_same_link_but_not_over_wifi(hosts, monkeypatch):
    monkeypatch.setenv(PAUSE_AFTER_REPLICATE, "1")
    begun = measure(hosts, "run", replicates=2)
    monkeypatch.delenv(PAUSE_AFTER_REPLICATE)

    radio = hosts.dress_up("ue2", "lan", "wlan")
    with pytest.raises(PqlabError, match="the traffic of ue2 has moved to Wi-Fi"):
        measure(hosts, "run", replicates=2)
    assert pqlab.load("run").manifest == begun.manifest

    shutil.rmtree(radio)
    run = measure(hosts, "run", replicates=2)
    assert [check.replicate for check in run.record.link_checks] == [1, 1, 2, 2]
    assert run.record.started_utc == begun.record.started_utc
    assert "Wi-Fi" not in run.provenance()


@pytest.mark.slow
def test_a_silent_move_to_wifi_reaches_the_captions(hosts, monkeypatch, capsys):
    during_the_first_trial(monkeypatch, lambda: hosts.dress_up("ue1", "lan", "wlan"))
    run = measure(hosts, "run")
    assert "with Wi-Fi at ue1 for part of the run" in run.provenance()
    assert "the traffic of ue1 has moved to Wi-Fi" in capsys.readouterr().err


@pytest.mark.slow
def test_a_host_that_comes_back_over_wifi_stops_the_run(hosts, monkeypatch):
    def pull_the_cable():
        hosts.dress_up("ue1", "lan", "wlan")
        raise HostError("ue1: the connection was lost.")

    during_the_first_trial(monkeypatch, pull_the_cable)
    with pytest.raises(PqlabError, match="the traffic of ue1 has moved to Wi-Fi"):
        measure(hosts, "run")


def test_a_bare_table_the_list_of_runs_and_the_first_page_name_wifi(capsys):
    folder = as_if_over_wifi(DATA / "two-replicates")
    show(str(folder), table="trials", output_format="csv")
    assert "was measured with Wi-Fi at ue1." in capsys.readouterr().err
    list_runs([folder])
    assert ", Wi-Fi" in capsys.readouterr().out
    assert list(pqlab.list_runs(folder)["wifi"]) == ["Wi-Fi at ue1"]
    runs = {"load": pqlab.load(folder), "other": pqlab.load(DATA / "two-replicates")}
    assert "The load run had Wi-Fi at ue1." in str(cautions_text(runs))


@pytest.mark.slow
def test_the_time_that_5g_adds_says_if_the_subtracted_run_crossed_wifi():
    twin = as_if_over_wifi(REFERENCE.parent / "handshakes-lan")
    run = pqlab.load(REFERENCE.parent / "handshakes-5g")
    for exhibit in (report.added_time_table, report.added_time_figure):
        assert "Wi-Fi at ue1" in exhibit(run, pqlab.load(twin)).caption


@pytest.mark.fast
def test_a_name_that_holds_a_hardware_address_is_shortened():
    entry = {"name": "enx02000000000a", "beneath": ["enp3s0"], "detail": "on wlx02000000000b.5"}
    assert without_hardware_addresses(entry) == {"name": "enx*", "beneath": ["enp3s0"], "detail": "on wlx*.5"}
