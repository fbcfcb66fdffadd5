"""Relink the agent's liboqs as a shared library, so that liboqs-python runs the same machine code.

`python -m pqlab.toolchain.liboqs` does so, unless it is up to date.
"""

import hashlib
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.resources import locate
from pqlab.toolchain import cargo, compilers, oqs_import

_SHIM = Path(__file__).with_name("oqs_shim.c")
_HOOK = "_pqlab_oqs_import"


def install(site_packages: Path) -> None:
    """Install the shared library, and the import hook that makes liboqs-python load it.

    Args:
        site_packages: The folder to install into.
    """
    library = site_packages / Path(oqs_import.LIBRARY).name
    stamp = library.with_suffix(".source")
    digest = _source_digest()
    is_current = library.exists() and stamp.exists() and stamp.read_text() == digest
    if not is_current:
        _link(library)
        stamp.write_text(digest)
    _write_whole(site_packages / f"{_HOOK}.py", Path(oqs_import.__file__).read_text())
    _write_whole(site_packages / f"{_HOOK}.pth", f"import {_HOOK}; {_HOOK}.install()\n")


def _source_digest() -> str:
    """Hash everything that decides the library's machine code."""
    crate_files = sorted(locate("agent-source").glob("Cargo.*"))
    files = [*crate_files, _SHIM, Path(__file__), Path(compilers.__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _link(library: Path) -> None:
    built = cargo.build_script_output("oqs-sys")
    compiler = compilers.compilers_for(platform.machine()).c_compiler
    archive = next(built.glob("lib*/liboqs.a"))
    partial = library.with_suffix(".new")
    options = [
        "-shared",
        "-fPIC",
        "-O2",
        "-pthread",
        "-Wl,-Bsymbolic",  # Its calls to itself are then direct, as they are in the agent.
        "-Wl,-z,noexecstack",
        f"-I{built}/include",
    ]
    whole_archive = ["-Wl,--whole-archive", str(archive), "-Wl,--no-whole-archive"]
    linked = subprocess.run([compiler, *options, _SHIM, *whole_archive, "-lm", "-o", partial])
    if linked.returncode != 0:
        raise PqlabError("cannot link liboqs for liboqs-python; the compiler's own message is above.")
    partial.replace(library)  # A notebook may have the old one loaded.


def _write_whole(file: Path, text: str) -> None:
    """Write a file whole or not at all, since every start of Python reads it."""
    if file.exists() and file.read_text() == text:
        return
    partial = file.with_suffix(".new")
    partial.write_text(text)
    partial.replace(file)


if __name__ == "__main__":
    try:
        install(Path(sysconfig.get_path("purelib")))
    except PqlabError as failure:
        sys.exit(f"pqlab: {failure}")
