"""Each trial records what else used its hosts, and `doctor` says when that disturbs a run."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from support.commands import ONE_CELL, as_options
from support.labs import UNSHARE, require_user_namespaces
from support.paths import BIN
from support.sensors import stand_in_pi

import pqlab
from pqlab.store.format import Measurement
from pqlab.study.outside_use import outside_use
from pqlab.testbed.lab import Lab
from pqlab.testbed.tally import CpuTicks, Tallier, Tallies, Tally, take_tallies
from pqlab.testbed.testbeds import load_testbed
from pqlab.tls.handshake_trial import Load, issue_credentials, measure_handshakes
from pqlab.tls.harness import Harness
from pqlab.tls.rig import assemble

SUITE = ("X25519", "ECDSA-P-256")
BURN = "import time\nwhile time.process_time() < {seconds}: pass"


@contextlib.contextmanager
def hogs():
    """A program on every core, each of which ends by itself if the test is killed."""
    command = [sys.executable, "-c", BURN.format(seconds=120)]
    started = [subprocess.Popen(command) for _ in range(os.cpu_count())]
    try:
        yield
    finally:
        for hog in started:
            hog.kill()
            hog.wait()


@contextlib.contextmanager
def stolen_from(file, percent):
    """Keep `file` like the /proc/stat of a one-core virtual machine that is idle or else robbed."""
    stop = threading.Event()
    began = time.monotonic()

    def write():
        ticks = 100 * (time.monotonic() - began)
        steal = round(ticks * percent / 100)
        # Of a fixed width, so that it can be written over in place.
        counters = f"0 0 0 {round(ticks) - steal:09} 0 0 0 {steal:09} 0 0"
        os.pwrite(descriptor, f"cpu  {counters}\ncpu0 {counters}\n".encode(), 0)

    def keep_writing():
        while not stop.wait(0.005):
            write()

    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT)
    write()
    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()
        os.close(descriptor)


@pytest.fixture(scope="module")
def lab():
    testbed = load_testbed("loopback")
    with testbed.open_hosts() as hosts:
        prepared = Lab(testbed, hosts)
        prepared.prepare()
        yield prepared


@pytest.mark.slow
def test_a_hog_disturbs_a_run_and_doctor_remembers_it():
    with hogs():
        run = pqlab.run("handshakes", testbed="local", **ONE_CELL | {"min_duration_s": 0.5})
    signs = run.table("disturbance")
    assert set(signs["host"]) == {"client", "server"}
    assert (signs["other_cpu_percent"] > 10).all()
    assert signs["disturbed_by"].str.contains("other programs").all()

    newest = pqlab.doctor("local").findings[-1]
    assert (newest.check, newest.level) == ("newest run", "warning")
    assert "other programs in 1 of its 1 block" in newest.detail
    assert "newest run" not in {finding.check for finding in pqlab.doctor("loopback").findings}


@pytest.mark.slow
def test_steal_time_disturbs_a_run_and_doctor_foresees_it(tmp_path):
    require_user_namespaces()
    stat = tmp_path / "stat"

    def in_robbed_machine(*arguments):
        script = 'mount --bind "$0" /proc/stat && exec "$@"'
        command = [*UNSHARE, "--mount", "sh", "-c", script, stat, BIN / "pqlab", *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=200).stdout

    with stolen_from(stat, percent=30):
        findings = json.loads(in_robbed_machine("doctor", "--testbed", "local", "--format", "json"))
        settings = as_options(ONE_CELL | {"min_duration_s": 1})
        in_robbed_machine("run", "handshakes", "--testbed", "local", "--out", "run", *settings)

    levels = [finding["level"] for finding in findings if finding["check"] == "steal time"]
    assert levels == ["warning", "warning"]
    signs = pqlab.load(Path("run")).table("disturbance")
    assert signs["steal_percent"].to_numpy() == pytest.approx(30, abs=10)
    assert set(signs["disturbed_by"]) == {"steal time"}


@pytest.mark.slow
def test_throttling_is_seen_in_a_trial_too_short_for_a_sample(bench, tmp_path):
    bench.host("ue1", stand_in_pi(tmp_path / "well", 2, 5))
    bench.host("ue2", stand_in_pi(tmp_path / "hot", 2, 5, throttled="0x40004"))
    testbed = bench.testbed({"ue1": {"power": "none"}, "ue2": {"power": "none"}})
    signs = pqlab.run("handshakes", testbed=testbed, telemetry=False, **ONE_CELL).table("disturbance")
    assert dict(zip(signs["host"], signs["throttled"], strict=True)) == {"ue1": False, "ue2": True}


@pytest.mark.parametrize(
    "harness", [Harness(), Harness(client_process="per_handshake"), Harness(server_stack="openssl")], ids=str
)
def test_the_work_of_both_ends_counts_as_the_testbeds_own(lab, harness):
    load = Load(*SUITE, 1, attempts=1, timeout_s=30, min_duration_s=0.3, rig=assemble(lab, harness, SUITE))
    credentials = issue_credentials(lab, load.signature)
    before = take_tallies(lab)
    measurement = measure_handshakes(lab, load, credentials)
    after = take_tallies(lab)
    work_ns = sum(window.work_cpu_ns for window in measurement.windows.values())
    for host in ("client", "server"):
        assert after.testbed_cpu_ns[host] - before.testbed_cpu_ns[host] > work_ns


@pytest.mark.parametrize("where", ["controller", "host"])
def test_a_command_that_pqlab_runs_counts_as_the_testbeds_own_once(lab, where):
    command = [sys.executable, "-S", "-c", BURN.format(seconds=0.4)]
    before = take_tallies(lab)
    if where == "host":
        lab.server.run(*command)
    else:
        subprocess.run(command, check=True)
    after = take_tallies(lab)
    assert 0.37e9 < after.testbed_cpu_ns["client"] - before.testbed_cpu_ns["client"] < 0.7e9


def test_other_programs_are_unknown_where_the_study_starts_its_own(lab):
    tallies = (take_tallies(lab), take_tallies(lab))
    use = outside_use(lab, Measurement({}, {}), *tallies, knows_its_programs=False)["server"]
    assert use.other_cpu_ms is None
    assert use.steal_ms is not None


def test_a_pause_between_trials_belongs_to_neither(lab):
    tallier = Tallier(lab)
    ended = tallier.after_trial()
    time.sleep(0.2)
    begun = tallier.before_trial()
    assert begun.by_host["client"].time_ns - ended.by_host["client"].time_ns >= 0.2e9


@pytest.mark.parametrize(
    ("last", "testbed_ms"),
    [
        # 100 ms on packets, which this kernel charges to the agents that sent them.
        (CpuTicks(busy=100, irq=0, softirq=10, steal=0), 700),
        # This one charges interrupts to no program.
        (CpuTicks(busy=100, irq=2, softirq=8, steal=0), 600),
    ],
)
def test_the_kernels_work_on_packets_is_left_out_exactly_once(lab, last, testbed_ms):
    def tallies(machine, time_ns, testbed_ns):
        counters = {"machine": machine, "parent_cpu_ns": 0, "five_g_cpu_ns": 0, "throttle_flags": None}
        tally = Tally(anchor={"monotonic_ns": 0, "utc_ns": 0}, time_ns=time_ns, **counters)
        return Tallies(dict.fromkeys(lab.facts, tally), dict.fromkeys(lab.facts, testbed_ns))

    before = tallies(CpuTicks(busy=0, irq=0, softirq=0, steal=0), 0, 0)
    after = tallies(last, 10**9, testbed_ms * 10**6)
    use = outside_use(lab, Measurement({}, {}), before, after, knows_its_programs=True)["client"]
    assert use.other_cpu_ms == pytest.approx(300)
