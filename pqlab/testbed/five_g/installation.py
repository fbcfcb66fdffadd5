"""The Open5GS and UERANSIM that the user has installed on this machine."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from pqlab.testbed.five_g.configs import CORE_FUNCTIONS
from pqlab.testbed.five_g.parts import GUIDES, USUAL_FOLDERS

_OPEN5GS = tuple(f"open5gs-{function}d" for function in CORE_FUNCTIONS)
_UERANSIM = ("nr-gnb", "nr-ue")
_SYSTEM_FOLDERS = ("/usr/local/bin", "/usr/bin")
# It cannot send a second request over a plain HTTP/2 connection. Debian 12 has it.
_FAULTY_LIBCURL = b"libcurl/7.88."


def search_folders() -> list[str]:
    """List the folders to search, in the same order as on a lab's host: the usual ones, and then the PATH."""
    usual = [str(Path.home() / folder) for folder in USUAL_FOLDERS]
    on_path = [str(Path(folder).absolute()) for folder in os.get_exec_path()]
    return [*usual, *on_path, *_SYSTEM_FOLDERS]


def is_installed() -> bool:
    """Whether every program of Open5GS and UERANSIM is there."""
    return not _missing((*_OPEN5GS, *_UERANSIM))


def why_not_installed() -> str:
    """Say which programs are missing, and how to get them. Empty if every one is there."""
    if is_installed():
        return ""
    usual = " or ".join(f"~/{folder}" for folder in USUAL_FOLDERS)
    return (
        f"the testbed `5g` needs Open5GS 2.7.7 ({_state_of(_OPEN5GS)}) and UERANSIM 3.3.0 ({_state_of(_UERANSIM)}). "
        f"Install them by their makers' guides, {GUIDES['open5gs']} and {GUIDES['nr']}, so that their programs "
        f"are on PATH or in {usual}."
    )


def has_faulty_libcurl() -> bool:
    """Whether Open5GS's functions would fail to talk to each other with the libcurl that they link."""
    nrf = _find("open5gs-nrfd")
    if nrf is None or shutil.which("ldd") is None:
        return False
    # Symbolic links are resolved first, or ldd misses the libraries that lie beside the program.
    linked = subprocess.run(["ldd", Path(nrf).resolve()], capture_output=True, text=True).stdout
    libcurl = re.search(r"libcurl\S* => (/.+) \(0x", linked)
    return libcurl is not None and _FAULTY_LIBCURL in Path(libcurl[1]).read_bytes()


def _find(program: str) -> str | None:
    return shutil.which(program, path=os.pathsep.join(search_folders()))


def _missing(programs: tuple[str, ...]) -> list[str]:
    return [program for program in programs if _find(program) is None]


def _state_of(programs: tuple[str, ...]) -> str:
    missing = _missing(programs)
    if not missing:
        return "found"
    if len(missing) == len(programs):
        return "not found"
    return f"{', '.join(missing)} not found"
