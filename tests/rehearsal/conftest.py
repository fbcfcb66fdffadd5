"""One pair of boards and one laptop serve every test. Each command and its output go to transcript.txt."""

import shutil
import subprocess
import sys

import pytest
from rehearsal.boards import running_boards
from rehearsal.image import cached_image
from rehearsal.laptop import Laptop
from rehearsal.network import private_network
from rehearsal.reader import follow_page
from support.paths import ROOT

from pqlab.toolchain.conda import cache_folder

_PACKAGE_OF_PROGRAM = {
    "qemu-system-aarch64": "qemu-system-arm",
    "mmdebstrap": "mmdebstrap",
    "cpio": "cpio",
    "depmod": "kmod",
    "ip": "iproute2",
    "ssh-copy-id": "openssh-client",
}


@pytest.fixture(scope="session")
def fresh_laptop(tmp_path_factory):
    """A laptop that has only the wheel, beside two boards that have just booted."""
    missing = []
    for program, package in _PACKAGE_OF_PROGRAM.items():
        if not shutil.which(program, path="/usr/bin:/usr/sbin"):
            missing.append(package)
    if missing:
        pytest.skip(f"the rehearsal needs `apt-get install {' '.join(missing)}`")
    folder = tmp_path_factory.mktemp("rehearsal", numbered=False)
    image = cached_image(cache_folder())
    with private_network(folder) as network:
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", network.home]
        subprocess.run(build, cwd=ROOT, check=True)
        with running_boards(image, network, folder):
            yield Laptop(network, folder)


@pytest.fixture(scope="session")
def printed(fresh_laptop):
    """What each command of the page printed."""
    return follow_page(fresh_laptop, pip_cache=cache_folder() / "rehearsal-pip")


@pytest.fixture(scope="session")
def laptop(fresh_laptop, printed):
    """The laptop after its user has followed the page."""
    return fresh_laptop
