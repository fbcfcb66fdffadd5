"""Makes a Python process on Linux stand in for one on a Mac. It is a simulation, and proves nothing of macOS.

Python imports this as it starts if its folder is on PYTHONPATH, and so does each notebook's kernel. Whatever
pqlab or a notebook asks for and does not get is logged, so that an error that it swallows still fails a test.
"""

import errno
import importlib
import importlib.machinery
import os
import platform
import resource
import shutil
import sys
import types
from pathlib import Path

import linux_only

FOLDER = Path(os.environ["SIMULATED_MAC"])
MOST_OPEN_FILES = 256
LONGEST_SOCKET_PATH = 103
PROGRAMS = ("python", "ssh", "ssh-add", "ssh-keygen", "ssh-keyscan", "sh", "git", "uname")


def caller():
    """Name the package that is at work, looking past Python's own modules and this one."""
    frame = sys._getframe(1)
    while frame:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in sys.stdlib_module_names and package != __name__:
            return package
        frame = frame.f_back
    return ""


def is_pqlab_calling():
    return caller() in ("pqlab", "__main__")


def log(what):
    with (FOLDER / "missed").open("a") as file:
        file.write(f"{what}\n")


def miss(path):
    if is_pqlab_calling():
        log(path)
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def require_file(path):
    if not isinstance(path, str | bytes | os.PathLike):
        return
    # The Linux build of psutil, which Jupyter uses, cannot do without /proc.
    if linux_only.is_path(os.fsdecode(path)) and caller() != "psutil":
        miss(os.fsdecode(path))


def has_program(path):
    path = Path(os.fsdecode(path))
    return path.parent == FOLDER or path.name.rstrip("0123456789.") in PROGRAMS


def audit(event, arguments):
    if event in ("open", "os.listdir", "os.scandir"):
        require_file(arguments[0])
    elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn") and not has_program(arguments[0]):
        miss(os.fsdecode(arguments[0]))
    elif event in ("socket.bind", "socket.connect"):
        address = arguments[1]
        if isinstance(address, str | bytes) and len(os.fsencode(address)) > LONGEST_SOCKET_PATH:
            raise OSError("AF_UNIX path too long")


def stat(path, *, real=os.stat, **options):
    require_file(path)
    return real(path, **options)


def which(name, *arguments, real=shutil.which, **options):
    if name == "openssl":
        return str(FOLDER / "openssl")
    return real(name, *arguments, **options) if has_program(name) else None


class Sys(types.ModuleType):
    """Libraries are still told the truth, since only their Linux builds are installed."""

    @property
    def platform(self):
        asker = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        return "darwin" if asker in ("pqlab", "__main__") else "linux"


class Finder:
    """Withholds the Linux-only packages, and logs each time that pqlab asks for one, or for liboqs-python."""

    def find_spec(self, name, path=None, target=None):
        if name == "oqs":
            log(name)
        if name in linux_only.PACKAGES:
            log(name)
            raise ImportError(f"there is no {name} on this Mac")
        if name != "pqlab.liboqs":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        spec.loader = LiboqsLoader(name, spec.origin)
        return spec


class LiboqsLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module):
        super().exec_module(module)
        real = module.liboqs_python

        def liboqs_python():
            log("oqs")
            return real()

        module.liboqs_python = liboqs_python


def remove_linux_only_names():
    for module_name in linux_only.NAMES:
        module = importlib.import_module(module_name)
        for name in dir(module):
            if linux_only.is_name(module_name, name):
                delattr(module, name)


def pose_as_a_mac():
    sys.__class__ = Sys
    real = os.uname()
    uname = os.uname_result(("Darwin", real.nodename, "24.1.0", "Darwin Kernel Version 24.1.0", "arm64"))
    os.uname = lambda: uname
    platform._uname_cache = None


remove_linux_only_names()
pose_as_a_mac()
resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
    abilities.add(stat)
os.stat = stat
shutil.which = which
sys.meta_path.insert(0, Finder())
sys.addaudithook(audit)
