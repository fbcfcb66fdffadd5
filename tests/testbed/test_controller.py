"""A controller that is not Linux. No Mac runs these tests: `support/mac` simulates one."""

import ast
import errno
import fcntl
import os
import platform
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.commands import ONE_CELL, as_options
from support.mac import linux_only, simulated_mac
from support.paths import ROOT
from support.pdfs import supplement_of, text_of
from typer.testing import CliRunner

import pqlab
from pqlab import cli
from pqlab.store import format as layout
from pqlab.testbed.five_g import subscribers
from pqlab.testbed.testbeds import BUILT_IN_NAMES

MAY_NEED_LINUX = {
    "testbed/controller.py",
    "testbed/wiring.py",
    "testbed/five_g/one_machine.py",
    "testbed/five_g/wiring.py",
}
FEW_CALLS = {
    "kems": "ML-KEM-512",
    "signatures": "none",
    "repetitions": 1,
    "replicates": 1,
    "replacement_blocks": 0,
    "iterations": 3,
    "load_algorithms": "none",
    "batch_algorithms": "none",
}


@pytest.fixture
def mac():
    with simulated_mac() as simulated:
        yield simulated


@pytest.fixture
def on_macos(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")


def succeed(result):
    assert result.returncode == 0, result.stderr
    return result


def needs_linux(node):
    """Whether a piece of source names what only Linux has. The text of a command for a host does not count."""
    if isinstance(node, ast.Attribute):
        return linux_only.is_name(ast.unparse(node.value), node.attr)
    if isinstance(node, ast.Import):
        return any(alias.name.startswith(linux_only.PACKAGES) for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        takes_a_name = any(linux_only.is_name(node.module, alias.name) for alias in node.names)
        return takes_a_name or node.module.startswith(linux_only.PACKAGES)
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Path", "open", "os.open") and node.args:
        return linux_only.is_path(ast.unparse(node.args[0]).removeprefix("f").strip("'\""))
    return False


@pytest.mark.fast
def test_only_the_built_in_testbeds_name_what_only_linux_has():
    package = ROOT / "pqlab"
    found = set()
    for file in package.rglob("*.py"):
        if any(map(needs_linux, ast.walk(ast.parse(file.read_bytes())))):
            found.add(str(file.relative_to(package)))
    assert found == MAY_NEED_LINUX


def test_the_simulation_withholds_what_a_mac_lacks(mac):
    script = """
import contextlib, os, platform, subprocess, sys
print(sys.platform, platform.system(), platform.machine(), hasattr(os, "fdatasync"), os.path.exists("/sys"))
with contextlib.suppress(FileNotFoundError):
    print(open("/proc/version").read())
with contextlib.suppress(FileNotFoundError):
    subprocess.run(["sha256sum", "--version"])
with contextlib.suppress(ImportError):
    import oqs
"""
    printed = subprocess.check_output([sys.executable, "-c", script], env=mac.variables, text=True)
    assert printed == "darwin Darwin arm64 False False\n"
    assert mac.missed() == {"/sys", "/proc/version", "sha256sum", "oqs"}


@pytest.mark.slow
def test_a_mac_drives_linux_hosts_from_doctor_to_the_paper(bench, mac):
    lab = bench.pair()
    assert "completed a handshake" in succeed(mac.pqlab("doctor", "--testbed", lab)).stdout
    settings = as_options(ONE_CELL | {"replicates": 1, "replacement_blocks": 0, "attempts": 3})
    succeed(mac.pqlab("run", "handshakes", "--testbed", lab, "--out", "run", *settings))
    succeed(mac.pqlab("pack", "run", "--out", "run.zip"))
    assert "environment: Darwin 24.1.0 arm64" in succeed(mac.pqlab("show", "run.zip")).stdout
    assert pqlab.load("run").table("summary")["completed"].sum() == 3
    assert mac.missed() == set()

    built = succeed(mac.pqlab("paper", "--testbed", lab, "--studies", "primitives", *as_options(FEW_CALLS)))
    assert mac.missed() == {"oqs"}
    assert "the run goes on without liboqs-python" in built.stderr
    text = text_of(supplement_of(built.stdout.strip()))
    assert "because the controller, on macOS, lacked its library" in text
    assert "was LibreSSL 4.1.0" in text
    assert "always agreed" not in text

    (run,) = Path("data/runs").iterdir()
    assert "not checked against liboqs-python" in succeed(mac.pqlab("show", run)).stderr
    assert mac.missed() == set()
    # On a Mac's disk, two names that differ only in letter case would be one file.
    names = [str(path).casefold() for path in Path().rglob("*")]
    assert len(names) == len(set(names))


@pytest.mark.fast
@pytest.mark.parametrize("name", BUILT_IN_NAMES)
def test_a_mac_refuses_each_built_in_testbed_with_the_remedies(on_macos, name):
    with pytest.raises(pqlab.PqlabError, match=r"not macOS.*--testbed lab\.yml.*testbed init.*--from"):
        pqlab.load_testbed(name)


@pytest.mark.fast
@pytest.mark.parametrize(
    "command",
    [
        "paper",
        "doctor",
        "run network",
        "run sidecar",
        "testbed up",
        "testbed init local 127.0.0.1:1",
        "sidecar enrol",
        "core",
    ],
)
def test_a_mac_refuses_whatever_would_run_on_it_before_anything_is_written(on_macos, command):
    result = CliRunner().invoke(cli.app, command.split())
    assert isinstance(result.exception, pqlab.PqlabError)
    assert "needs Linux, not macOS" in str(result.exception)
    assert result.output == ""
    assert list(Path().rglob("*")) == [Path("home")]


@pytest.mark.fast
def test_a_mac_refuses_a_testbed_file_only_if_it_is_one_of_the_hosts(on_macos, bench):
    assert not pqlab.load_testbed(bench.testbed({"ue1": {}, "ue2": {}})).built_in
    with pytest.raises(pqlab.PqlabError, match=r"lab\.yml: a host with `ssh: local`.*not macOS"):
        pqlab.load_testbed(bench.testbed({"ue1": {"ssh": "Local"}, "ue2": {}}))


@pytest.mark.fast
def test_arm_linux_has_the_built_in_testbeds_but_for_5g(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    assert pqlab.load_testbed("loopback").why_unavailable() == ""
    assert "only for x86-64, and this is aarch64" in pqlab.load_testbed("5g").why_unavailable()


@pytest.mark.fast
def test_a_mac_is_told_to_empty_its_drives_cache_and_may_decline(monkeypatch):
    commands = []

    def decline(descriptor, command):
        commands.append(command)
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", decline)
    layout.append(Path("journal"), b"rows")
    assert commands == [51, 51], "the file, and then its folder"
    assert Path("journal").read_bytes() == b"rows"


@pytest.mark.fast
def test_the_way_to_a_cores_database_closes_where_a_listener_cannot_be_shut_down(monkeypatch):
    def refuse(listener, how):
        shutdown(listener, how)
        raise OSError(errno.ENOTCONN, "Socket is not connected")

    shutdown = socket.socket.shutdown
    monkeypatch.setattr(socket.socket, "shutdown", refuse)
    with subscribers._forwarded(SimpleNamespace(sandbox=None), ("127.0.0.1", 1)) as path:
        assert Path(path).is_socket()
    assert not os.path.lexists(path)
