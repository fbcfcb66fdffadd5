import contextlib
import subprocess

import pytest
from hypothesis import settings
from support.labs import Bench
from support.paths import BIN, REFERENCE
from support.ssh_setups import SshSetup

import pqlab
from pqlab.toolchain.build import build_for_this_machine

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")

# These files' extra tests take minutes, so they start first, in this order, and no core idles at the end.
# pytest-xdist keeps that order only with --no-loadscope-reorder.
LONGEST_FILES = ("test_netem.py", "test_aarch64.py", "test_install.py", "test_paper.py")


def pytest_collection_modifyitems(items):
    def place_in_queue(item):
        if item.get_closest_marker("extra") and item.path.name in LONGEST_FILES:
            return LONGEST_FILES.index(item.path.name)
        return len(LONGEST_FILES)

    items.sort(key=place_in_queue)


@pytest.fixture(scope="session", autouse=True)
def built():
    """Built while the user's home is still in place, or each test would fetch the compilers again."""
    build_for_this_machine()


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch, request):
    """No test reads the user's SSH settings or sensors, or leaves files in the checkout."""
    if request.path.name != "test_real.py":  # It only reads them, to reach the user's own hosts.
        (tmp_path / "home").mkdir()
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PQLAB_SYSFS", str(tmp_path / "no-sysfs"))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def nothing_slow_in_a_fast_test(monkeypatch, request):
    """Every sshd, agent and kernel is a child process, so a test that is marked `fast` may start none."""

    def refuse(_process, arguments, *_, **__):
        command = str(arguments).replace(str(BIN), "")  # The environment's own path may have "pqlab" in it.
        # Python's own modules ask `uname` and `ldconfig` about the machine.
        if any(word in command for word in ("ssh", "pqlab", "ipykernel")):
            pytest.fail(f"this test is marked `fast`, but starts {arguments}")
        start(_process, arguments, *_, **__)

    start = subprocess.Popen.__init__
    if request.node.get_closest_marker("fast"):
        monkeypatch.setattr(subprocess.Popen, "__init__", refuse)


@pytest.fixture
def bench(tmp_path):
    with contextlib.ExitStack() as started:
        yield Bench(tmp_path, started)


@pytest.fixture
def pi(tmp_path, monkeypatch):
    with contextlib.ExitStack() as started:
        yield SshSetup(tmp_path, started, monkeypatch)


@pytest.fixture(scope="session")
def reference():
    return pqlab.load(REFERENCE)
