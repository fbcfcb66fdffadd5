"""Runs a command in User-Mode Linux, whose kernel has what this machine's may lack: netem and SCTP."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

_MODULES = Path("/usr/lib/uml/modules")

# The guest sees this machine's files, and has no network device that leads out.
_INIT = """#!/bin/sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t tmpfs run /run
mkdir -p /run/lib /run/tmp && ln -s {modules} /run/lib/modules
ln -s /proc/self/fd /dev/fd
# sshd needs /var/empty, which the guest may not create in this machine's /var. So the guest gets a /var of
# its own, with a link to each of this machine's entries.
if [ ! -d /var/empty ]; then
  mkdir /run/outer-var && mount --bind /var /run/outer-var
  mount -t tmpfs -o mode=755 var /var && ln -s /run/outer-var/* /var
fi
ip link set lo up
(
  for module in {wanted}; do modprobe -d /run $module || exit; done
  cd {cwd} && env {environment} TMPDIR=/run/tmp {command}
) </dev/null >{folder}/output 2>&1
echo $? >{folder}/status
sync; echo o >/proc/sysrq-trigger; sleep 30
"""


def run_in_uml(command, modules=(), timeout_s=600):
    """Run `command` as root in the guest, in the current folder. The result has both outputs in `stdout`."""
    kernel = shutil.which("linux.uml")
    has_tools = all(shutil.which(tool, path="/usr/sbin:/sbin:/usr/bin") for tool in ("ip", "modprobe"))
    if not (kernel and has_tools):
        pytest.skip("user-mode-linux, iproute2 and kmod are not all installed")
    kept = {name: os.environ[name] for name in ("HOME", "PYTHONPATH", "PQLAB_SYSFS") if name in os.environ}
    # A short path without spaces, since it goes on the kernel's command line.
    with tempfile.TemporaryDirectory(prefix="pqlab-uml-", dir="/tmp") as folder:
        init = Path(folder, "init")
        init.write_text(
            _INIT.format(
                modules=_MODULES,
                wanted=" ".join(modules),
                cwd=shlex.quote(str(Path.cwd())),
                environment=shlex.join(f"{name}={value}" for name, value in kept.items()),
                command=shlex.join(map(str, command)),
                folder=folder,
            )
        )
        init.chmod(0o755)
        options = ["mem=2G", "root=/dev/root", "rootfstype=hostfs", "rw", f"init={init}", f"uml_dir={folder}"]
        with (
            Path(folder, "console").open("w+") as console,
            subprocess.Popen(
                [kernel, *options, "con=null", "con0=null,fd:1"],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                start_new_session=True,
            ) as guest,
        ):
            try:
                guest.wait(timeout_s)
            except BaseException:
                os.killpg(guest.pid, signal.SIGKILL)
                print(Path(folder, "output").read_text(), file=sys.stderr)
                raise
        status = Path(folder, "status")
        assert status.exists(), f"the guest did not finish:\n{Path(folder, 'console').read_text()[-2000:]}"
        return subprocess.CompletedProcess(
            command, int(status.read_text()), Path(folder, "output").read_text()
        )
