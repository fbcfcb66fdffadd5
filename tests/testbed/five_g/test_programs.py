"""Starting and stopping the network's programs, with stand-ins that play the real programs' logs."""

import contextlib
import os
import shlex
import stat
import subprocess
from pathlib import Path

import pytest
import yaml
from support.commands import processes_naming
from support.labs import closed_port
from support.paths import DATA
from support.sensors import write_tree

import pqlab
from pqlab.testbed.five_g import configs, logs, network, parts, subscribers
from pqlab.testbed.five_g.survey import Survey, survey
from pqlab.testbed.lab import Lab
from pqlab.testbed.spec import FiveGSpec

LOGS = DATA / "five-g-logs"


def log(name):
    return (LOGS / f"{name}.log").read_text()


@pytest.mark.parametrize(
    ("program", "name", "ready_line"),
    [
        ("open5gs-amfd", "amf", "NF registered"),
        ("open5gs-smfd", "smf", "NF registered"),
        ("open5gs-upfd", "upf", "initialize...done"),
        ("nr-gnb", "gnb", "NG Setup procedure is successful"),
        ("nr-ue", "ue-attach", "is up"),
    ],
)
def test_a_part_is_ready_at_its_ready_line_and_not_before(program, name, ready_line):
    assert logs.is_ready(program, log(name))
    assert not logs.is_ready(program, log(name).partition(ready_line)[0])
    assert logs.known_failure(log(name)) is None


def test_the_first_attachs_sequence_number_failure_is_harmless():
    assert "SQN out of range" in log("ue-attach")
    assert logs.known_failure(log("ue-attach")) is None


@pytest.mark.parametrize(
    ("name", "cause", "fix", "line"),
    [
        ("ue-unprovisioned", "does not know the UE's IMSI", "`mongodb`", "FIVEG_SERVICES_NOT_ALLOWED"),
        ("gnb-other-plmn", "another PLMN", "`mcc`, `mnc`", "NG Setup procedure is failed"),
        ("ue-other-plmn", "PLMN is not the network's", "`mcc`, `mnc`", "No PLMN could be selected"),
        ("gnb-amf-down", "cannot reach the AMF", "38412", "Connection refused"),
        ("gnb-no-sctp", "has no SCTP", "modprobe sctp", "SCTP socket could not be created"),
        ("amf-no-sctp", "has no SCTP", "modprobe sctp", "Protocol not supported"),
    ],
)
def test_a_failure_gives_its_cause_its_fix_and_the_log_line(name, cause, fix, line):
    advice, _, quoted = logs.known_failure(log(name)).partition("Its log says: ")
    assert cause in advice
    assert fix in advice
    assert line in quoted
    assert "\x1b" not in quoted


def test_the_version_comes_from_the_log_and_a_lost_amf_ends_readiness():
    assert [logs.version(log(name)) for name in ("upf", "gnb")] == ["Open5GS 2.7.7", "UERANSIM 3.3.0"]
    assert logs.is_still_ready("nr-gnb", log("gnb"))
    assert not logs.is_still_ready("nr-gnb", log("gnb") + "[ngap] [error] Association terminated for AMF[2]")


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2#x", "hunter2[x"])
def test_a_database_address_that_cannot_be_read_is_not_quoted(password):
    with pytest.raises(pqlab.PqlabError, match="percent-encoded") as refusal:
        FiveGSpec.check({"mongodb": f"mongodb://me:{password}@localhost/open5gs"}, "lab.yml")
    assert "hunter2" not in str(refusal.value)


def test_status_and_down_go_on_past_a_host_that_is_off(bench):
    testbed = bench.testbed(
        {"ue1": {"ssh": f"127.0.0.1:{closed_port()}"}, "ue2": {"ssh": "local"}}, path="5g"
    )
    assert [(it.host, it.state) for it in pqlab.testbed_status(testbed).parts] == [
        ("ue2", "stopped"),
        ("ue1", "unreachable"),
    ]
    with pytest.raises(pqlab.PqlabError, match="The others are down"):
        pqlab.testbed_down(testbed)


def test_a_database_password_never_comes_back_in_a_message():
    assert "hunter2" not in logs.why_not_ready(
        "ERROR: Failed to connect to server [mongodb://me:hunter2@db/open5gs]"
    )


@pytest.mark.parametrize("spec", [FiveGSpec(), FiveGSpec(mcc="001", mnc="001", subnet="10.60.0.0/24")])
def test_the_configs_agree_on_the_network_and_name_nothing_outside_it(spec):
    core = {name: configs.core_config(name, spec, None) for name in configs.CORE_FUNCTIONS}
    person = configs.Subscriber(configs.imsi_of(spec, 1), "ab" * 16, "cd" * 16)
    gnb, ue = (
        configs.gnb_config(spec, "198.51.100.1", "127.0.77.10", "127.0.77.9"),
        configs.ue_config(spec, person, "x"),
    )
    plmn = {"mcc": spec.mcc, "mnc": spec.mnc}
    assert core["amf"]["amf"]["tai"][0]["plmn_id"] == core["nrf"]["nrf"]["serving"][0]["plmn_id"] == plmn
    assert plmn.items() <= gnb.items()
    assert plmn.items() <= ue.items()
    assert (len(person.imsi), person.imsi[-4:]) == (15, "7702")
    assert person.imsi.startswith(spec.mcc + spec.mnc)
    assert ue["tunNetmask"] == str(spec.subnet.netmask)
    assert core["smf"]["smf"]["dns"] == [str(spec.subnet[1])]
    assert person.key not in repr(person)


@pytest.mark.parametrize("typed", ["0x00000a", "00000A", "0XA"])
def test_a_slice_differentiator_means_the_same_to_open5gs_and_to_ueransim(typed):
    spec = FiveGSpec.check({"sd": typed}, "lab.yml")
    person = configs.Subscriber(configs.imsi_of(spec, 0), "ab" * 16, "cd" * 16)
    amf = configs.core_config("amf", spec, None)["amf"]
    # Open5GS reads hexadecimal digits, and UERANSIM a number.
    assert amf["plmn_support"][0]["s_nssai"] == [{"sst": 1, "sd": "00000a"}]
    assert configs.gnb_config(spec, "198.51.100.1", "127.0.77.10", "x")["slices"] == [{"sst": 1, "sd": 10}]
    assert configs.ue_config(spec, person, "x")["sessions"][0]["slice"] == {"sst": 1, "sd": 10}


@pytest.fixture
def host(bench, tmp_path):
    bench.host("ran", {"PATH": f"{tmp_path}/bin:{os.defpath}"})
    testbed = pqlab.load_testbed(
        bench.testbed({"ue1": {"ssh": "ran", "programs": str(tmp_path / "my bin")}, "ue2": {}})
    )
    (host, _) = bench.started.enter_context(testbed.open_hosts())
    host.connect()
    host.deploy()
    return host


def playing(tmp_path, name, program="nr-gnb"):
    script = f"#!/bin/sh\ncat {shlex.quote(str(LOGS / name))}.log\nfor _ in $(seq 300); do sleep 0.2; done"
    file = write_tree(tmp_path / "my bin", {program: script}) / program
    file.chmod(0o755)
    return file


def test_a_part_is_started_outlives_its_connection_and_only_it_is_stopped(host, tmp_path):
    program, part = playing(tmp_path, "gnb"), parts.Part(host, "nr-gnb", "gnb")
    with subprocess.Popen([program, "-c", "/etc/the-labs-own.yaml"], stdout=subprocess.DEVNULL) as labs_own:
        try:
            shared = {"sst": 1}
            part.start({"key": "secret", "a": shared, "b": shared})
            part.await_ready(20)
            host.connect()
            assert len(survey(host).own_pids("nr-gnb")) >= 1
            config = Path(host.workdir) / "5g/gnb.yaml"
            assert stat.S_IMODE(config.stat().st_mode) == 0o600
            assert "&" not in config.read_text(), "Open5GS reads no YAML anchors"
            assert part.stored_config() == yaml.safe_load(config.read_text())
            for _ in range(2):
                part.stop()
            assert processes_naming(config) == []
            assert labs_own.poll() is None
            assert survey(host).runs_foreign("nr-gnb")
        finally:
            labs_own.kill()


def test_a_part_that_fails_is_stopped_and_explained(host, tmp_path):
    playing(tmp_path, "gnb-amf-down")
    part = parts.Part(host, "nr-gnb", "gnb")
    part.start({})
    with pytest.raises(pqlab.PqlabError, match=r"(?s)ue1: nr-gnb: the gNB cannot reach the AMF.*5g/gnb\.log"):
        part.await_ready(600)
    assert survey(host).programs == ()


def test_a_missing_program_links_to_its_install_guide(host):
    with pytest.raises(pqlab.PqlabError, match=r"open5gs-amfd is not installed. Follow https://open5gs\.org"):
        parts.Part(host, "open5gs-amfd", "amf").locate()


def test_a_sudo_that_wants_a_password_fails_at_once_with_the_line_to_add(host, tmp_path):
    sudo = '#!/bin/sh\n[ "$1" = -n ] || sleep 60\necho "sudo: a password is required" >&2; exit 1'
    (write_tree(tmp_path / "bin", {"sudo": sudo}) / "sudo").chmod(0o755)
    host.is_root = False
    with pytest.raises(pqlab.PqlabError, match=r"ALL=\(root\) NOPASSWD: /opt/nr-ue, /bin/kill$"):
        parts.require_sudo(host, ["/opt/nr-ue", "/bin/kill"])
    # A warning from sudo is no refusal, and the real `nr-ue -v` exits with 1.
    write_tree(tmp_path / "bin", {"sudo": '#!/bin/sh\necho "sudo: unable to resolve host pi" >&2; exit 1'})
    parts.require_sudo(host, ["/opt/nr-ue"])


class Recorded:
    """A network whose programs only note that they were started or stopped."""

    def __init__(self, bench, monkeypatch):
        hosts = {"ue1": {}, "ue2": {}, "core": {"role": "core", "address": "198.51.100.1"}}
        testbed = pqlab.load_testbed(bench.testbed(hosts, path="5g"))
        self.network = Lab(testbed, bench.started.enter_context(testbed.open_hosts())).network
        self.own, self.foreign, self.events, self.subscribers = {}, set(), [], {}
        self.stored, self.disconnected = {}, set()
        for target, name, replacement in [
            (network, "survey", self.survey),
            (network, "_foreign_amf", lambda _: "127.0.0.5"),
            (network.Network, "_require_sudo", lambda *_: None),
            (network, "stored_names", lambda host: [part.name for part in self.own if part.host is host]),
            (logs, "is_still_ready", lambda program, _: program not in self.disconnected),
            (parts.Part, "log", lambda _: ""),
            (parts.Part, "locate", lambda _: ""),
            (parts.Part, "await_ready", lambda *_: None),
            (parts.Part, "forget_config", lambda _: None),
            (parts.Part, "stored_config", lambda part: self.stored.get((part.host, part.name))),
            (parts.Part, "start", lambda part, config: self.note("start", part, config)),
            (parts.Part, "stop", lambda part: self.note("stop", part, None)),
            (subscribers, "open_subscribers", lambda *_: contextlib.nullcontext()),
            (subscribers, "has", lambda _, person: person.imsi in self.subscribers),
            (subscribers, "remove", lambda _, person: self.subscribers.pop(person.imsi, None)),
            (subscribers, "require_free", lambda *_: None),
            (subscribers, "add", lambda _, person, __: self.subscribers.update({person.imsi: person.key})),
        ]:
            monkeypatch.setattr(target, name, replacement)

    def note(self, event, part, config):
        part = next((it for it in self.own if (it.host, it.program) == (part.host, part.program)), part)
        self.events.append(f"{event} {part.name}")
        self.own[part] = config
        self.stored |= {(part.host, part.name): config} if config else {}
        self.disconnected.discard(part.program)

    def survey(self, host):
        running = [
            (part.program, "/5g/x") for part, config in self.own.items() if config and part.host is host
        ]
        running += [(program, "/etc/x") for name, program in self.foreign if name == host.name]
        programs = [{"name": name, "pid": 1, "config": config} for name, config in running]
        return Survey({"name": "uesimtun0", "address": "10.45.0.2"} if running else None, programs, "/5g")

    def after(self, action):
        self.events = []
        getattr(self.network, action)()
        return self.events

    def crash(self, name):
        self.own = {part: config for part, config in self.own.items() if part.name != name}


def test_up_starts_in_order_repeats_safely_and_restarts_only_what_depends_on_a_loss(bench, monkeypatch):
    lab, order = Recorded(bench, monkeypatch), [*configs.CORE_FUNCTIONS, "gnb", "ue1", "ue2"]
    started = lab.after("up")
    assert sorted(started) == sorted(f"start {name}" for name in order)
    assert started[:2] == ["start nrf", "start upf"], "the other functions connect to these"
    assert started[-3:] == ["start gnb", "start ue1", "start ue2"]
    assert len(set(lab.subscribers.values())) == 2
    assert lab.after("up") == []
    lab.crash("ue2")
    assert lab.after("up") == ["start ue2"]
    lab.crash("gnb")
    assert lab.after("up") == ["stop ue2", "stop ue1", "start gnb", "start ue1", "start ue2"]
    lab.disconnected.add("nr-gnb")
    assert lab.after("up") == ["stop ue2", "stop ue1", "stop gnb", "start gnb", "start ue1", "start ue2"]
    lab.subscribers.popitem()
    assert lab.after("up") == ["stop ue2", "start ue2"]
    lab.network.spec = lab.network.spec.model_copy(update={"first_msin": 11})
    lab.after("up")
    assert [imsi[-4:] for imsi in lab.subscribers] == ["0011", "0012"]
    assert lab.after("down") == [f"stop {name}" for name in reversed(order)]
    assert lab.subscribers == {}
    assert lab.after("down") == []


def test_a_labs_own_core_is_joined_and_left_alone(bench, monkeypatch):
    lab = Recorded(bench, monkeypatch)
    lab.foreign = {("core", "open5gs-amfd")}
    assert lab.after("up") == ["start gnb", "start ue1", "start ue2"]
    assert lab.after("down") == ["stop ue2", "stop ue1", "stop gnb"]
    lab.foreign |= {("ue1", "nr-ue"), ("ue2", "nr-ue")}
    assert lab.after("up") == []
