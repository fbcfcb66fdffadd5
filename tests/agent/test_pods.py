"""The `pods` job, with stand-ins for the 5G programs and real sidecars."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import pod_stand_ins
from support.commands import processes_naming, wait_until
from support.labs import descendants, require_user_namespaces
from support.paths import ROOT
from support.pod_stand_ins import REPLY_BYTES, REQUEST_BYTES

import pqlab
from pqlab.studies.registration import addresses, sidecars
from pqlab.studies.registration.addresses import GNB, SBI_FUNCTIONS, UES, pod_address
from pqlab.studies.registration.core_host import find_launcher
from pqlab.studies.registration.jobs import DatabaseForwarding, PodsJob, Program, Wave
from pqlab.studies.registration.schema import TRACES
from pqlab.studies.registration.trial import run_pods
from pqlab.testbed.five_g.configs import own_address
from pqlab.testbed.lab import Lab
from pqlab.tls.sidecars.credentials import Suite, enrol

SUITE = Suite("ML-KEM-768", "ML-DSA-44", "ML-DSA-44")
SECRET = "a key that only the pods may see"
STALL = "import time; time.sleep(3600)"
CALL_BYTES = REQUEST_BYTES + REPLY_BYTES


@pytest.fixture(autouse=True)
def namespaces_and_tunnels():
    require_user_namespaces()
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        pytest.skip("this user may not open /dev/net/tun")


@pytest.fixture
def lab():
    with local_lab() as connected:
        yield connected


@contextlib.contextmanager
def local_lab():
    testbed = pqlab.load_testbed("local")
    with testbed.open_hosts() as hosts:
        connected = Lab(testbed, hosts)
        connected.connect()
        yield connected


def python(pod, *arguments, part="function"):
    return Program(
        part=part,
        pod=pod,
        file=sys.executable,
        arguments=["-IS", *arguments],
        ready_words=[pod_stand_ins.READY],
    )


def stand_in(pod, *arguments):
    return python(pod, pod_stand_ins.__file__, pod, *arguments, part=UES if pod == UES else "function")


def wave(ues):
    return Wave(program=stand_in(UES, pod_address(GNB), str(ues)), ues=ues)


def network(nrf_listens=None, amf_dials=None):
    return [
        stand_in("nrf", nrf_listens or pod_address("nrf")),
        stand_in("amf", pod_address("amf"), amf_dials or pod_address("nrf")),
        stand_in(GNB, pod_address(GNB), pod_address("amf")),
    ]


def real_sidecars(lab):
    programs = sidecars.sbi_sidecars(enrol(lab.server, SUITE, SBI_FUNCTIONS))
    return [program for program in programs if program.pod in ("amf", "nrf")]


def run(lab, programs, bursts=(1,), delay_s=0, patience_s=30):
    """Run the job, and give the rows of each table."""
    job = PodsJob(
        files={"key": SECRET} | dict.fromkeys(TRACES, ""),
        host_lines=addresses.host_lines(),
        pods=addresses.pods(),
        delay_s=delay_s,
        database=DatabaseForwarding(pods=[], port=0, connect=""),
        stages=[programs],
        patience_s=patience_s,
        warm_up=wave(1),
        waves=[wave(ues) for ues in bursts],
        final_words=[pod_stand_ins.FINISHED],
        recording=lab.recording(lab.server, telemetry=False),
    )
    fetched = run_pods(lab, find_launcher(lab.server), job)
    return {name: table.to_pylist() for name, table in fetched.tables.items()}


def seen_by_ues(tables, wave=1):
    lines = [row["line"] for row in tables["ue_lines"] if row["wave"] == wave]
    return [json.loads(line.partition(pod_stand_ins.FINISHED)[2]) for line in lines]


def sbi_traffic(tables, wave=1):
    (row,) = [row for row in tables["traffic"] if (row["wave"], row["interface"]) == (wave, "sbi")]
    assert (row["caller"], row["callee"]) == ("amf", "nrf")
    return row


def command_lines(pids):
    lines = {}
    for pid in pids:
        try:
            lines[pid] = Path(f"/proc/{pid}/cmdline").read_text()
        except OSError:
            continue
    return {pid: line for pid, line in lines.items() if line}  # A zombie has none.


def test_the_switch_counts_each_waves_bytes_and_connections_exactly(lab):
    tables = run(lab, network(amf_dials=addresses.domain_name("nrf")), bursts=[3, 2])
    for wave, ues in enumerate([1, 3, 2]):
        row = sbi_traffic(tables, wave)
        assert (row["connections"], row["handshakes"]) == (ues, 0)
        assert row["payload_bytes"] == row["plain_bytes"] == ues * CALL_BYTES
        assert [seen["reply_bytes"] for seen in seen_by_ues(tables, wave)] == [REPLY_BYTES] * ues
    n2 = [(row["caller"], row["connections"]) for row in tables["traffic"] if row["interface"] == "n2"]
    assert n2 == [(GNB, 1), (GNB, 3), (GNB, 2)]

    used_ms = {row["function"]: row["cpu_ms"] for row in tables["processes"] if row["part"] == "function"}
    assert set(used_ms) == {"nrf", "amf", GNB}
    assert all(ms > 0 for ms in used_ms.values())
    assert {(row["listen_overflows"], row["udp_drops"]) for row in tables["pods"]} == {(0, 0)}


def test_no_ue_of_a_wave_is_released_before_the_last_has_found_the_cell(lab):
    tables = run(lab, network(), bursts=[4])
    seen = seen_by_ues(tables)[0]
    assert seen["last_arrival_ns"] < tables["waves"][1]["start_ns"] < seen["released_ns"]


def test_a_wave_lasts_until_a_slow_program_has_done_its_last_work(lab):
    nrf, amf, _ = network()
    tables = run(lab, [nrf, amf, stand_in(GNB, pod_address(GNB), pod_address("amf"), "0.15")])
    assert [sbi_traffic(tables, wave)["connections"] for wave in (0, 1)] == [2, 2]


def test_through_sidecars_the_switch_sees_only_tls(lab):
    programs = network(nrf_listens=own_address("nrf"), amf_dials=own_address("nrf"))
    tables = run(lab, [*real_sidecars(lab), *programs], bursts=[3])
    row = sbi_traffic(tables)
    assert (row["connections"], row["handshakes"], row["resumed"], row["plain_bytes"]) == (3, 3, 0, 0)
    assert row["negotiated_kem"] == SUITE.kem
    assert row["payload_bytes"] > 3 * CALL_BYTES
    assert [seen["reply_bytes"] for seen in seen_by_ues(tables)] == [REPLY_BYTES] * 3


def test_a_function_that_bypasses_its_sidecar_shows_as_plain_bytes(lab):
    programs = network(nrf_listens=own_address("nrf"), amf_dials=pod_address("nrf"))
    row = sbi_traffic(run(lab, [*real_sidecars(lab), *programs]))
    assert row["plain_bytes"] >= REQUEST_BYTES
    assert row["handshakes"] == 0


def test_a_pod_cannot_reach_anothers_loopback(lab):
    tables = run(lab, network(nrf_listens=own_address("nrf"), amf_dials=own_address("nrf")))
    assert seen_by_ues(tables)[0]["error"] == "ConnectionRefusedError"
    assert {row["interface"] for row in tables["traffic"]} == {"n2"}


@pytest.mark.slow
def test_only_packets_within_the_core_are_delayed(lab):
    delay_s = 0.1
    tables = run(lab, network(), delay_s=delay_s)
    seen = [*seen_by_ues(tables, 0), *seen_by_ues(tables, 1)]
    assert min(each["sbi_connect_s"] for each in seen) >= 2 * delay_s
    assert min(each["n2_connect_s"] for each in seen) < delay_s
    assert sbi_traffic(tables)["payload_bytes"] == CALL_BYTES


def test_a_program_that_dies_is_explained_without_the_password_in_its_log(lab):
    dying = python(
        "udr", "-c", "raise SystemExit('Failed to connect to server [mongodb://lab:walrus@127.0.0.1]')"
    )
    with pytest.raises(
        pqlab.PqlabError, match=r"udr .* could not start: the core cannot reach MongoDB"
    ) as refusal:
        run(lab, [dying])
    assert "walrus" not in str(refusal.value)


def test_a_program_that_never_gets_ready_is_explained_and_ended(lab, tmp_path):
    with pytest.raises(pqlab.PqlabError, match=r"udm .* could not start: it did not become ready"):
        run(lab, [python("udm", "-c", STALL, str(tmp_path))], patience_s=0.3)
    wait_until(lambda: not processes_naming(tmp_path), "it has ended")


def test_ues_that_do_not_find_the_cell_are_blamed_on_the_hosts_load(lab):
    deaf = python(UES, "-c", "print('PLMN selection failure, no cells in coverage')", part=UES)
    with pytest.raises(pqlab.PqlabError, match="Choose smaller `bursts`"):
        run(lab, [deaf])


def test_a_missing_program_is_named(lab):
    with pytest.raises(pqlab.PqlabError, match="cannot start /no/open5gs-nrfd"):
        run(lab, [Program(part="function", pod="nrf", file="/no/open5gs-nrfd")])


def test_a_program_that_ends_after_its_start_has_no_cpu_time(lab):
    tables = run(
        lab, [*network(), python("bsf", "-c", f"print('{pod_stand_ins.READY}'); raise SystemExit(3)")]
    )
    (row,) = [row for row in tables["processes"] if row["function"] == "bsf"]
    assert (row["cpu_ms"], row["ended"]) == (None, "exit status: 3")


def test_the_job_leaves_no_process_file_or_mount(lab):
    def state():
        files = set(Path(lab.server.workdir).rglob("*"))
        return files, Path("/proc/self/mounts").read_text(), Path("/etc/hosts").read_text()

    before = state()
    run(lab, network())
    assert state() == before
    assert not any("pod_stand_ins" in line for line in command_lines(descendants(os.getpid())).values())


@pytest.mark.slow
def test_a_killed_controller_leaves_no_process_or_key(tmp_path):
    def processes_once_all_run():
        lines = command_lines(descendants(controller.pid))
        return lines if any(STALL in line for line in lines.values()) else None

    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}"}
    with subprocess.Popen([sys.executable, __file__], env=environment) as controller:
        try:
            started = wait_until(processes_once_all_run, "the pods run")
        finally:
            controller.kill()
    wait_until(lambda: not command_lines(started), "every process has ended")
    assert not any(SECRET.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def control_a_job_that_stalls():
    with local_lab() as lab:
        run(lab, [*real_sidecars(lab), *network(nrf_listens=own_address("nrf")), python("udm", "-c", STALL)])


if __name__ == "__main__":
    control_a_job_that_stalls()
