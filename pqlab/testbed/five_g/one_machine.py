"""The testbeds `5g` and `5g-n6`: a core, a gNB and UEs on this machine, each host in a network stack of its own.

The hosts share a user namespace, which gives them the right to make tunnels, and a PID and a mount namespace.
The first process in those ends when its input closes. The kernel then ends every other process, and frees the
folder in memory that holds every file, so nothing is left however the controller ends.
"""

import contextlib
import os
import platform
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.testbed import namespaces
from pqlab.testbed.five_g import configs, installation
from pqlab.testbed.five_g.layout import LAN, Layout, N6Cable, WiredHost
from pqlab.testbed.host import Host, Sandbox
from pqlab.testbed.namespaces import SSH_ON_A_PIPE, Stack, util_linux
from pqlab.testbed.spec import FiveGSpec, HostSpec, TestbedSpec
from pqlab.testbed.sshd import Sshd, access_through, inherited_environment, sshd_in_a_mount_namespace
from pqlab.toolchain import mongodb, preloads

UE_TO_UE = "5g"
BEHIND_THE_UPF = "5g-n6"
NAMES = (UE_TO_UE, BEHIND_THE_UPF)

# Every Linux has this folder, and no program lives in it, so covering it hides nothing that the hosts need.
_PRIVATE_FOLDER = Path("/dev/shm")
_ETHERNET_MTU = 1500
_MONGODB_PATIENCE_S = 60
_LONGEST_QUOTED_OUTPUT = 300


@dataclass(frozen=True)
class _Machine:
    """The namespaces that the hosts share. The holder's own network stack has the switch."""

    holder: Stack

    def outside(self, path: Path) -> Path:
        """Where the controller finds a file of the hosts'."""
        return Path(f"/proc/{self.holder.pid}/root{path}")

    def enter(self, stack: Stack) -> list[str]:
        """The command prefix that runs a program on the host that has `stack`."""
        shared = f"/proc/{self.holder.pid}/ns"
        return [*stack.enter, f"--mount={shared}/mnt", f"--pid={shared}/pid_for_children"]


def spec_of(name: str) -> TestbedSpec:
    """Describe the testbed `name`, which is one of `NAMES`, as a testbed file would."""
    hosts = {"ue1": HostSpec(role="client", ssh=SSH_ON_A_PIPE)}
    if name == BEHIND_THE_UPF:
        hosts["server"] = HostSpec(role="server", ssh=SSH_ON_A_PIPE, side="n6")
    else:
        hosts["ue2"] = HostSpec(role="server", ssh=SSH_ON_A_PIPE)
    hosts["gnb"] = HostSpec(role="gnb", ssh=SSH_ON_A_PIPE)
    hosts["core"] = HostSpec(role="core", ssh=SSH_ON_A_PIPE)
    return TestbedSpec(path="5g", hosts=hosts, five_g=FiveGSpec(mongodb="mongodb://127.0.0.1/open5gs"))


def why_unavailable(spec: TestbedSpec) -> str:
    """Say why this machine cannot provide `spec`. Empty if it can. Off the 5G path, namespaces are enough."""
    if spec.path != "5g":
        return _why_no_namespaces()
    if platform.machine() != "x86_64":
        return (
            "pqlab has MongoDB and the libraries of the testbed `5g` only for x86-64, and this is "
            f"{platform.machine()}. Use `namespaces`, or a testbed file with `path: 5g`."
        )
    return installation.why_not_installed() or _why_no_namespaces() or _why_no_tunnels()


@contextlib.contextmanager
def open_hosts(spec: TestbedSpec, wanted: Mapping[str, HostSpec]) -> Iterator[list[Host]]:
    """Start the `wanted` hosts of `spec`, wired and not yet connected. Of the network, only MongoDB runs."""
    reason = why_unavailable(spec)
    if reason:
        raise PqlabError(reason)
    with contextlib.ExitStack() as opened:
        holder = opened.enter_context(namespaces.held(*_new_machine()))
        machine = _Machine(holder)
        new_stack = [*machine.holder.enter, util_linux("unshare"), "--net"]
        stacks = {name: opened.enter_context(namespaces.held(*new_stack)) for name in wanted}
        layout = _layout(spec, stacks)
        _wire(machine, layout)
        sandbox = Sandbox(machine.outside(_PRIVATE_FOLDER))
        if spec.path == "5g":
            sandbox = _with_preloads(machine)
            _start_mongodb(machine, stacks["core"])

        hosts = []
        for name, wired in zip(wanted, layout.hosts, strict=True):
            sshd = opened.enter_context(_sshd_of(machine, name, stacks[name]))
            address = wired.address
            if layout.n6 and wanted[name].side == "n6":
                address = layout.n6.server_address.ip
            placed = wanted[name].model_copy(
                update={
                    "address": str(address),
                    "workdir": str(sshd.home),
                    "programs": installation.search_folders(),
                }
            )
            host = Host(name, placed, spec.silence_s, access_through(sshd, spec.silence_s), sandbox)
            opened.callback(host.close)
            hosts.append(host)
        yield hosts


def _sshd_of(machine: _Machine, name: str, stack: Stack) -> contextlib.AbstractContextManager[Sshd]:
    folder = _PRIVATE_FOLDER / name
    machine.outside(folder).mkdir()
    return sshd_in_a_mount_namespace(
        inherited_environment(), machine.enter(stack), outside=machine.outside(folder), inside=folder
    )


def _new_machine() -> list[str]:
    """The command prefix that makes a program the first process of a new set of namespaces."""
    own_processes = ["--pid", "--fork", "--kill-child", "--mount-proc"]
    mount_then_run = f'"$0" -n -t tmpfs -o mode=700 pqlab {_PRIVATE_FOLDER} && exec "$@"'
    return [
        *namespaces.new_user_namespace(),
        *own_processes,
        "/bin/sh",
        "-c",
        mount_then_run,
        util_linux("mount"),
    ]


def _why_no_namespaces() -> str:
    reason = namespaces.why_forbidden(UE_TO_UE)
    if reason:
        return reason
    tried = subprocess.run([*_new_machine(), "true"], capture_output=True, text=True)
    if tried.returncode == 0:
        return ""
    return (
        f"the testbed `5g` needs a /proc and a {_PRIVATE_FOLDER} of its own, and this machine forbids that "
        f"({' '.join(tried.stderr.split())}). Start a container with `--security-opt systempaths=unconfined`."
    )


def _why_no_tunnels() -> str:
    if os.access("/dev/net/tun", os.R_OK | os.W_OK):
        return ""
    return (
        "the testbed `5g` makes tunnels, and this user may not open /dev/net/tun. Give it its usual mode with "
        "`sudo chmod 666 /dev/net/tun`, or start a container with `--device /dev/net/tun`."
    )


def _layout(spec: TestbedSpec, stacks: Mapping[str, Stack]) -> Layout:
    hosts = [WiredHost(pid=stack.pid, address=LAN[number]) for number, stack in enumerate(stacks.values(), 1)]
    if spec.path != "5g":
        return Layout(hosts=hosts, path_mtu=_ETHERNET_MTU, n6=None)
    n6 = None
    for name, host in spec.hosts.items():
        if host.side == "n6":
            n6 = N6Cable.between(stacks["core"].pid, stacks[name].pid, spec.five_g.subnet)
    return Layout(hosts=hosts, path_mtu=configs.TUNNEL_MTU, n6=n6)


def _wire(machine: _Machine, layout: Layout) -> None:
    program = [sys.executable, "-P", "-m", "pqlab.testbed.five_g.wiring", layout.model_dump_json()]
    wired = subprocess.run([*machine.holder.enter, *program], capture_output=True, text=True)
    if wired.returncode != 0:
        raise PqlabError(
            f"cannot join the network stacks ({wired.stderr.strip().splitlines()[-1]}). "
            "The kernel needs its veth and bridge drivers: `sudo modprobe -a veth bridge`."
        )


def _with_preloads(machine: _Machine) -> Sandbox:
    """Choose the libraries that let the 5G programs run without root, without SCTP or with a faulty libcurl."""

    def copied(name: preloads.Name) -> str:
        # LD_PRELOAD cannot hold a path with a space, which pqlab's own folder may have.
        copy = _PRIVATE_FOLDER / f"{name}.so"
        shutil.copy(preloads.library(name), machine.outside(copy))
        return str(copy)

    by_program = {"nr-ue": [copied("root_id")]}
    n2_over_tcp = not _kernel_has_sctp()
    if n2_over_tcp:
        library = copied("sctp_over_tcp")
        by_program["nr-gnb"] = [library]
        by_program["open5gs-amfd"] = [library]
    libcurl_replaced = installation.has_faulty_libcurl()
    if libcurl_replaced:
        libcurl = str(mongodb.installed_prefix() / "lib" / "libcurl.so.4")
        for function in configs.WHOLE_CORE:
            if function != "upf":  # It has no HTTP interface, and the user plane stays as it is.
                by_program.setdefault(f"open5gs-{function}d", []).append(libcurl)
    return Sandbox(machine.outside(_PRIVATE_FOLDER), by_program, n2_over_tcp, libcurl_replaced)


def _kernel_has_sctp() -> bool:
    try:
        socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_SCTP).close()
    except OSError:
        return False
    return True


def _start_mongodb(machine: _Machine, core: Stack) -> None:
    """Start the core's database, as a lab's core host does when it boots. `--fork` returns once it listens."""
    folder = _PRIVATE_FOLDER / "mongodb"
    machine.outside(folder).mkdir()
    log = folder / "mongod.log"
    mongod = str(mongodb.installed_prefix() / "bin" / "mongod")
    options = ["--fork", "--dbpath", str(folder), "--logpath", str(log), "--bind_ip", "127.0.0.1"]
    command = [*machine.enter(core), mongod, *options, *mongodb.SMALL_SERVER_OPTIONS]
    try:
        started = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_MONGODB_PATIENCE_S
        )
    except subprocess.TimeoutExpired:
        raise PqlabError(
            f"MongoDB did not start in {_MONGODB_PATIENCE_S} s. Check this machine's load."
        ) from None
    if started.returncode != 0:
        output = started.stderr or started.stdout
        said = " ".join(output.split())[-_LONGEST_QUOTED_OUTPUT:]
        raise PqlabError(
            f"MongoDB did not start (status {started.returncode}: {said}). It needs a processor with AVX, "
            "and 300 MB of memory."
        )
