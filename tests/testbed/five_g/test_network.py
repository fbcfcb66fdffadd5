"""Which programs `up` and `down` start and stop, and in what order."""

import contextlib

import pytest
from support.labs import closed_port

import pqlab
from pqlab.testbed.five_g import configs, logs, network, parts, subscribers
from pqlab.testbed.five_g.survey import RunningProgram, Survey
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Tunnel

TUNNEL = Tunnel(name="uesimtun0", index=1, address="10.45.0.2", prefix_length=16)


class Recorded:
    """A network whose programs only note that they were started or stopped. No host is dialled."""

    def __init__(self, bench, monkeypatch):
        hosts = {"ue1": {}, "ue2": {}, "core": {"role": "core", "address": "198.51.100.1"}}
        testbed = pqlab.load_testbed(bench.testbed(hosts, path="5g"))
        self.network = Lab(testbed, bench.started.enter_context(testbed.open_hosts())).network
        self.events = []
        self.running = {}  # The part that each (host, program) was started as.
        self.configs = {}  # By (host, name). They outlast their programs.
        self.foreign = set()  # The (host name, program) pairs that the lab runs itself.
        self.disconnected = set()  # Programs that run on, but have lost their peer.
        self.subscribers = {}  # The key of each IMSI.
        for target, name, replacement in [
            (network, "survey", self.survey),
            (network, "_foreign_amf", lambda _: "127.0.0.5"),
            (network.Network, "_require_sudo", lambda *_: None),
            (network, "stored_names", self.stored_names),
            (logs, "is_still_ready", lambda program, _: program not in self.disconnected),
            (parts.Part, "log", lambda _: ""),
            (parts.Part, "locate", lambda _: ""),
            (parts.Part, "await_ready", lambda *_: None),
            (parts.Part, "forget_config", lambda _: None),
            (parts.Part, "stored_config", lambda part: self.configs.get((part.host, part.name))),
            (parts.Part, "start", lambda part, config: self.start(part, config)),
            (parts.Part, "stop", lambda part: self.stop(part)),
            (subscribers, "open_subscribers", lambda *_: contextlib.nullcontext()),
            (subscribers, "has", lambda _, person: person.imsi in self.subscribers),
            (subscribers, "remove", lambda _, person: self.subscribers.pop(person.imsi, None)),
            (subscribers, "require_free", lambda *_: None),
            (subscribers, "add", lambda _, person, __: self.subscribers.update({person.imsi: person.key})),
        ]:
            monkeypatch.setattr(target, name, replacement)

    def start(self, part, config):
        self.events.append(f"start {part.name}")
        self.running[part.host, part.program] = part
        self.configs[part.host, part.name] = config
        self.disconnected.discard(part.program)

    def stop(self, part):
        started_as = self.running.pop((part.host, part.program))
        self.events.append(f"stop {started_as.name}")

    def stored_names(self, host):
        return [name for owner, name in self.configs if owner is host]

    def survey(self, host):
        programs = []
        for owner, program in self.running:
            if owner is host:
                programs.append(RunningProgram(name=program, pid=1, config="/5g/x"))
        for owner_name, program in self.foreign:
            if owner_name == host.name:
                programs.append(RunningProgram(name=program, pid=1, config="/etc/x"))
        return Survey(TUNNEL if programs else None, tuple(programs), own_folder="/5g")

    def after(self, action):
        """The events that `up` or `down` causes."""
        self.events = []
        getattr(self.network, action)()
        return self.events

    def crash(self, name):
        self.running = {key: part for key, part in self.running.items() if part.name != name}


@pytest.mark.fast
def test_up_starts_in_order_repeats_safely_and_restarts_only_what_depends_on_a_loss(bench, monkeypatch):
    lab = Recorded(bench, monkeypatch)
    order = [*configs.CORE_FUNCTIONS, "gnb", "ue1", "ue2"]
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


@pytest.mark.fast
def test_a_labs_own_core_is_joined_and_left_alone(bench, monkeypatch):
    lab = Recorded(bench, monkeypatch)
    lab.foreign = {("core", "open5gs-amfd")}
    assert lab.after("up") == ["start gnb", "start ue1", "start ue2"]
    assert lab.after("down") == ["stop ue2", "stop ue1", "stop gnb"]
    lab.foreign |= {("ue1", "nr-ue"), ("ue2", "nr-ue")}
    assert lab.after("up") == []


def test_status_and_down_go_on_past_a_host_that_is_off(bench):
    testbed = bench.testbed(
        {"ue1": {"ssh": f"127.0.0.1:{closed_port()}"}, "ue2": {"ssh": "local"}}, path="5g"
    )
    assert [(part.host, part.state) for part in pqlab.testbed_status(testbed).parts] == [
        ("ue2", "stopped"),
        ("ue1", "unreachable"),
    ]
    with pytest.raises(pqlab.PqlabError, match="The others are down"):
        pqlab.testbed_down(testbed)
