"""Emulated boards with a Pi 5's processor, on the private network."""

import contextlib
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rehearsal.firmware import write_readings
from rehearsal.image import Image, archive_of
from rehearsal.network import BOARD_ADDRESSES, PREFIX_LENGTH, Network
from support.commands import wait_until

PASSWORD = "rehearsal"

_BOARD_FILES = Path(__file__).with_name("board")
_BOOT_PATIENCE_S = 900
# eth0 is in use, and eth1 stays down until a test wants a second interface.
_CARDS = 2


@dataclass(frozen=True)
class _Board:
    name: str
    emulator: subprocess.Popen[bytes]
    console: Path

    def is_up(self) -> bool:
        printed = self.console.read_text(errors="replace")
        assert self.emulator.poll() is None, f"{self.name} stopped:\n{printed[:2000]}"
        return f"{self.name} is up" in printed


@contextlib.contextmanager
def running_boards(image: Image, network: Network, folder: Path) -> Iterator[None]:
    """Boot a fresh pi-a and pi-b, and wait for their sshd. Each one's console is logged in `folder`."""
    with contextlib.ExitStack() as started:
        boards = []
        for name in BOARD_ADDRESSES:
            boards.append(started.enter_context(_powered_on(name, image, network, folder / name)))
        for board in boards:
            wait_until(board.is_up, f"{board.name} is up", _BOOT_PATIENCE_S)
        yield


@contextlib.contextmanager
def _powered_on(name: str, image: Image, network: Network, folder: Path) -> Iterator[_Board]:
    initramfs = _write_initramfs(image, folder)
    settings = f"name={name} address={BOARD_ADDRESSES[name]}/{PREFIX_LENGTH} password={PASSWORD}"
    # The emulator dies with this process, however that ends.
    command = [*network.enter(), "setpriv", "--pdeathsig=KILL", "nice", "qemu-system-aarch64"]
    command += ["-machine", "virt", "-cpu", "cortex-a76", "-smp", "2", "-m", "2G"]
    command += ["-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio"]
    command += ["-kernel", str(image.kernel), "-initrd", str(initramfs)]
    command += ["-append", f"console=ttyAMA0 quiet panic=-1 {settings}"]
    for card in range(_CARDS):
        command += _plug_in_card(name, card, network)
    # The laptop then keeps to the cable, whatever a test does with the board's radio.
    network.pin_neighbour(BOARD_ADDRESSES[name], _hardware_address(name, card=0))
    console = folder / "console.log"
    with console.open("wb") as log:
        emulator = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield _Board(name, emulator, console)
    finally:
        emulator.kill()
        emulator.wait()
        initramfs.unlink()


def _write_initramfs(image: Image, folder: Path) -> Path:
    """Join Debian's files and the board's own. The kernel unpacks one archive over the other."""
    own_files = folder / "files"
    shutil.copytree(_BOARD_FILES, own_files)
    write_readings(own_files)
    (own_files / "etc/ssh").mkdir(parents=True)
    for kind in ("rsa", "ecdsa", "ed25519"):
        host_key = own_files / f"etc/ssh/ssh_host_{kind}_key"
        subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", host_key], check=True)
    # The folders replace Debian's, and sshd refuses those that a lax umask leaves writable.
    subprocess.run(["chmod", "-R", "go-w", own_files], check=True)
    initramfs = folder / "initramfs.cpio"
    shutil.copyfile(image.root_archive, initramfs)
    with initramfs.open("ab") as archives:
        archives.write(archive_of(own_files))
    return initramfs


def _plug_in_card(name: str, card: int, network: Network) -> list[str]:
    """Add a port to the switch, and return qemu's options for a gigabit card on it."""
    port = f"{name}-{card}"
    network.add_port(port)
    cable = f"tap,id={port},ifname={port},script=no,downscript=no"
    # Unlike virtio, this card looks like hardware, so `doctor` asks it for its speed.
    device = f"e1000e,netdev={port},mac={_hardware_address(name, card)},romfile="
    return ["-netdev", cable, "-device", device]


def _hardware_address(name: str, card: int) -> str:
    board_number = list(BOARD_ADDRESSES).index(name) + 1
    return f"52:54:00:00:{board_number:02x}:{card:02x}"
