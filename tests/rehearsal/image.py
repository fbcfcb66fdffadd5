"""Debian's arm64 kernel and userland, as a kernel file and an archive that the kernel unpacks into memory.

The packages are unpacked but not configured, since that would run arm64 programs on this machine.
`board/init` does the little configuring that a board needs.
"""

import hashlib
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# Raspberry Pi OS is built on this release.
_RELEASE = "trixie"
_PACKAGES = (
    "?essential",
    "linux-image-arm64-16k",
    "linux-sysctl-defaults",
    "kmod",
    "mawk",
    "procps",
    "passwd",
    "sudo",
    "openssh-server",
    "iproute2",
    "ethtool",
    "iw",
    "rfkill",
    "hostapd",
)
# Every megabyte is unpacked again at each boot.
_LEFT_OUT = (
    "./dev/*",
    "./usr/lib/linux-image-*",
    "./usr/lib/modules/*/kernel/fs",
    "./usr/lib/modules/*/kernel/sound",
    "./usr/share/doc",
    "./usr/share/locale",
    "./usr/share/man",
)
_DRIVERS = ("e1000e", "mac80211_hwsim")


@dataclass(frozen=True)
class Image:
    kernel: Path
    root_archive: Path


def cached_image(cache: Path) -> Image:
    """Return the image in `cache`. It is built if it is missing, or if this file has changed."""
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    folder = cache / f"debian-arm64-{recipe}"
    image = Image(folder / "kernel", folder / "root.cpio")
    if folder.exists():
        return image
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        root = _unpack_debian(Path(scratch))
        _prune_drivers(root)
        finished = Path(scratch, "finished")
        finished.mkdir()
        (kernel,) = root.glob("boot/vmlinuz-*")
        kernel.rename(finished / image.kernel.name)
        (finished / image.root_archive.name).write_bytes(archive_of(root))
        finished.rename(folder)
    return image


def archive_of(folder: Path) -> bytes:
    """Pack `folder` in the kernel's initramfs format, with root as the owner of every file."""
    names = subprocess.check_output(["find", ".", "-print0"], cwd=folder)
    pack = ["cpio", "--create", "--null", "--format=newc", "--owner=0:0", "--quiet"]
    return subprocess.check_output(pack, input=names, cwd=folder)


def _debian_mirror() -> str:
    """Return the address from which this machine's apt gets Debian's packages."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(query, text=True).split()
    assert mirrors, "apt knows no Debian mirror. The rehearsal needs Debian, after `apt-get update`."
    return mirrors[0]


def _unpack_debian(scratch: Path) -> Path:
    tarball = scratch / "debian.tar"
    options = ["--variant=extract", "--architectures=arm64", "--quiet"]
    options += [f"--include={package}" for package in _PACKAGES]
    subprocess.run(["mmdebstrap", *options, _RELEASE, tarball, _debian_mirror()], check=True)
    root = scratch / "root"
    root.mkdir()
    exclusions = [f"--exclude={pattern}" for pattern in _LEFT_OUT]
    subprocess.run(["tar", "-xpf", tarball, "--no-same-owner", *exclusions], cwd=root, check=True)
    return root


def _prune_drivers(root: Path) -> None:
    """Keep the drivers of the emulated network card and radio, and list what is left for modprobe."""
    (modules,) = root.glob("usr/lib/modules/*")
    for driver in list(modules.glob("kernel/drivers/**/*.ko.xz")):
        if driver.name.removesuffix(".ko.xz") not in _DRIVERS:
            driver.unlink()
    subprocess.run(["/usr/sbin/depmod", "--basedir", root, modules.name], check=True)
