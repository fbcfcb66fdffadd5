"""Running pqlab as a user does, and watching processes."""

import contextlib
import subprocess
import time
from pathlib import Path

from support.paths import BIN

ONE_CELL = {"kems": "X25519", "signatures": "ECDSA", "concurrency": 1, "repetitions": 1, "min_duration_s": 0}


def as_options(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]


def pqlab_command(*arguments, timeout=300, **options):
    command = [BIN / "pqlab", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def assert_refused(result, *phrases):
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    for phrase in phrases:
        assert phrase in result.stderr


def wait_until(condition, what, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return value


def processes_naming(folder):
    """Ids of the processes with `folder` in their command line, which only this test can have started."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if str(folder).encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found
