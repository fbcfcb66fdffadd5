"""Build the static agent for a host's architecture.

`python -m pqlab.toolchain.cargo` builds it for this machine; with `check` it runs the crate's checks.
"""

import fcntl
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from pqlab.errors import PqlabError
from pqlab.resources import locate
from pqlab.toolchain import compilers, conda
from pqlab.toolchain.compilers import CONDA_PLATFORMS, compilers_for, rust_triple

_JSON_MESSAGE_START = '{"reason":'


def agent_binary(architecture: str = platform.machine()) -> Path:
    """Find the agent's binary, and build it first if it is missing or its source has changed.

    Args:
        architecture: The host's, as `uname -m` prints it. By default it is this machine's.
    """
    if architecture not in CONDA_PLATFORMS:
        raise PqlabError(
            f"pqlab has no agent for '{architecture}', only for {' and '.join(CONDA_PLATFORMS)}. "
            "On a Raspberry Pi, install the 64-bit system."
        )
    binary = _binary_file(architecture)
    stamp = binary.with_suffix(".source")
    source_digest = _source_digest()

    def is_current() -> bool:
        return binary.exists() and stamp.exists() and stamp.read_text() == source_digest

    if is_current():
        return binary
    binary.parent.mkdir(exist_ok=True)
    with binary.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_current():  # Another process may have built it while this one waited.
            # Renamed into place, since the old binary may be running.
            partial = binary.with_suffix(".new")
            shutil.copy(_build(architecture), partial)
            partial.replace(binary)
            stamp.write_text(source_digest)
    return binary


def build_script_output(package: str) -> Path:
    """Find the folder in which a dependency of this machine's agent keeps what it compiled.

    Cargo is asked, because older builds leave such folders too.

    Args:
        package: The dependency's name, such as "oqs-sys".
    """
    machine = platform.machine()
    options = ["--quiet", "--message-format=json-render-diagnostics", *_build_options(machine)]
    for message in _cargo(machine, "cargo", "build", *options):
        if message["reason"] == "build-script-executed" and f"#{package}@" in message["package_id"]:
            return Path(message["out_dir"])
    raise PqlabError(f"cargo ran no build script of {package}. Check that the agent still depends on it.")


def _binary_file(architecture: str) -> Path:
    """Where the agent belongs: beside pqlab, or in the user's cache if root installed pqlab without it."""
    binary = locate("agent") / f"pqlab-agent-{architecture}"
    is_read_only = binary.parent.exists() and not os.access(binary.parent, os.W_OK)
    if is_read_only and not binary.exists():
        return conda.cache_folder() / binary.name
    return binary


def _source_digest() -> str:
    """Hash everything that decides the agent's machine code."""
    crate = locate("agent-source")
    files = sorted([*crate.glob("Cargo.*"), *crate.glob("src/**/*.rs"), Path(compilers.__file__)])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _build(architecture: str) -> Path:
    print(f"pqlab: building the agent for {architecture} (a few minutes the first time)", file=sys.stderr)
    _cargo(architecture, "cargo", "build", "--quiet", *_build_options(architecture))
    return compilers_for(architecture).output_folder / rust_triple(architecture) / "release" / "pqlab-agent"


def _build_options(architecture: str) -> list[str]:
    return ["--release", "--locked", "--target", rust_triple(architecture)]


def _cargo(architecture: str, program: str, *arguments: str) -> list[dict[str, Any]]:
    """Run one of cargo's programs on the agent's crate. Returns its JSON messages, if it was asked for any."""
    tools = compilers_for(architecture)
    # Captured and passed on, because a notebook's standard error is no file descriptor.
    result = subprocess.run(
        [tools.cargo_folder / program, *arguments],
        cwd=locate("agent-source"),
        env=tools.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    messages = []
    for line in result.stdout.splitlines(keepends=True):
        if line.startswith(_JSON_MESSAGE_START):
            messages.append(json.loads(line))
        else:
            sys.stderr.write(line)
    if result.returncode != 0:
        raise PqlabError(f"`cargo {arguments[0]}` failed for {architecture}; its own message is above.")
    return messages


def _check() -> None:
    """Check the crate's formatting, lint it, and run its tests."""
    machine = platform.machine()
    options = _build_options(machine)
    # These two are run directly, since `cargo fmt` and `cargo clippy` would prefer rustup's copies.
    _cargo(machine, "cargo-fmt", "fmt", "--check")
    _cargo(machine, "cargo-clippy", "clippy", "-q", *options, "--all-targets", "--", "-D", "warnings")
    _cargo(machine, "cargo", "test", "--quiet", *options)


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["check"]:
            _check()
        else:
            agent_binary()
    except PqlabError as failure:
        sys.exit(f"pqlab: {failure}")
