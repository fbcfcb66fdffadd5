"""Which compilers build the agent, and the environment in which cargo finds them."""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.toolchain import conda

# conda-forge's name for each architecture that the agent is built for.
CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}

_RUST = "1.94"
_GET_RUST = f"Install Rust {_RUST} or later with rustup (https://rustup.rs)"
_GET_C = "On Debian or Ubuntu, run `sudo apt install build-essential`"
_OR_CONDA = "Or clone pqlab and run `make env` there, which brings its own compilers and needs no sudo."

# The user's own compiler settings would change the code that is measured.
_IGNORED_VARIABLES = (
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "RUSTFLAGS",
    "RUSTC",
    "CARGO_ENCODED_RUSTFLAGS",
)
_MOST_QUOTED_CHARACTERS = 200


@dataclass(frozen=True)
class Compilers:
    """The Rust and C compilers for one architecture."""

    cargo_folder: Path
    c_compiler: str
    output_folder: Path
    variables: dict[str, str]
    """The environment variables that tell cargo and bindgen where the C tools are."""

    @property
    def environment(self) -> dict[str, str]:
        """The whole environment in which to run cargo."""
        inherited = {name: value for name, value in os.environ.items() if name not in _IGNORED_VARIABLES}
        return {
            **inherited,
            **self.variables,
            "PATH": _search_path_from(self.cargo_folder),
            "CARGO_TARGET_DIR": str(self.output_folder),
            # Not position-independent: conda's gcc adds an RPATH, on which a static PIE crashes at start.
            "RUSTFLAGS": "-C target-feature=+crt-static -C relocation-model=static",
            # Otherwise aws-lc spends 39 ms of CPU on its first random number.
            "AWS_LC_SYS_NO_JITTER_ENTROPY": "1",
        }


def rust_triple(architecture: str) -> str:
    """Name Rust's target for Linux on an architecture.

    Args:
        architecture: As `uname -m` prints it.
    """
    return f"{architecture}-unknown-linux-gnu"


def compilers_for(architecture: str) -> Compilers:
    """Find the compilers that build for an architecture.

    This machine's are beside this Python or on the PATH. Another's are fetched from conda-forge, once.

    Args:
        architecture: As `uname -m` prints it.
    """
    if architecture != platform.machine():
        return _conda_compilers(_install_cross_compilers(architecture), architecture)
    cargo = shutil.which("cargo", path=_search_path_from(Path(sys.prefix) / "bin"))
    if cargo is None:
        raise PqlabError(
            f"pqlab's agent is written in Rust, and `cargo` is not installed. {_GET_RUST}. {_OR_CONDA}"
        )
    prefix = Path(cargo).parent.parent.resolve()
    if (prefix / "bin" / f"{_conda_triple(architecture)}-gcc").exists():
        return _conda_compilers(prefix, architecture)
    return _system_compilers(Path(cargo))


def _search_path_from(first_folder: Path) -> str:
    return f"{first_folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"


def _conda_triple(architecture: str) -> str:
    return f"{architecture}-conda-linux-gnu"


def _install_cross_compilers(architecture: str) -> Path:
    """Returns the prefix of their conda environment."""
    target = CONDA_PLATFORMS[architecture]
    host = CONDA_PLATFORMS[platform.machine()]
    specs = [
        f"rust={_RUST}.0",
        f"rust-std-{rust_triple(architecture)}={_RUST}.0",
        "cmake=4.4.4",
        "libclang=21.1.8",
        f"gcc_{target}=14",
        f"gxx_{target}=14",
        f"sysroot_{target}=2.28",
        f"sysroot_{host}=2.28",
    ]
    try:
        prefix = conda.cache_folder() / f"cross-{architecture}"
        conda.ensure_environment(prefix, specs)
    except conda.InstallError as error:
        raise PqlabError(f"cannot get the {architecture} compilers: {error}") from error
    return prefix


def _conda_compilers(prefix: Path, architecture: str) -> Compilers:
    variables: dict[str, str] = {}
    for machine in (platform.machine(), architecture):  # Build scripts are compiled for this machine.
        tools = f"{prefix}/bin/{_conda_triple(machine)}"
        target = rust_triple(machine).replace("-", "_")
        variables[f"CC_{target}"] = f"{tools}-gcc"
        variables[f"CXX_{target}"] = f"{tools}-g++"
        variables[f"AR_{target}"] = f"{tools}-ar"
        variables[f"CARGO_TARGET_{target.upper()}_LINKER"] = f"{tools}-gcc"
    triple = _conda_triple(architecture)
    gcc_headers = next(prefix.glob(f"lib/gcc/{triple}/*/include"))
    variables["LIBCLANG_PATH"] = f"{prefix}/lib"
    variables["BINDGEN_EXTRA_CLANG_ARGS"] = f"--sysroot={prefix}/{triple}/sysroot -I{gcc_headers}"
    return Compilers(
        cargo_folder=prefix / "bin",
        c_compiler=f"{prefix}/bin/{triple}-gcc",
        # Beside the compilers that made it: the path has no space, and both are deleted together.
        output_folder=_output_folder(prefix / "var"),
        variables=variables,
    )


def _system_compilers(cargo: Path) -> Compilers:
    """Use the system's Rust and C compilers, with the cmake and libclang that pip installs for the build."""
    _require_recent(cargo)
    missing = [f"`{name}`" for name in ("cc", "c++", "make") if not shutil.which(name)]
    if missing:
        raise PqlabError(
            f"building liboqs needs a C compiler and make, and this machine lacks {', '.join(missing)}. "
            f"{_GET_C}. {_OR_CONDA}"
        )
    clang = importlib.util.find_spec("clang")
    if not (clang and clang.origin and shutil.which("cmake")):
        raise PqlabError("building liboqs needs cmake and libclang. Run `pip install cmake libclang`.")
    headers = subprocess.run(["cc", "-print-file-name=include"], capture_output=True, text=True)
    return Compilers(
        cargo_folder=cargo.parent,
        c_compiler="cc",
        output_folder=_output_folder(conda.cache_folder()),
        variables={
            "LIBCLANG_PATH": str(Path(clang.origin).with_name("native")),
            "BINDGEN_EXTRA_CLANG_ARGS": f"-I{headers.stdout.strip()}",
        },
    )


def _require_recent(cargo: Path) -> None:
    answer = subprocess.run([cargo, "--version"], capture_output=True, text=True)
    version = re.search(r"cargo (\d+\.\d+)", answer.stdout)
    if version and _version_numbers(version[1]) >= _version_numbers(_RUST):
        return
    quoted = " ".join((answer.stdout or answer.stderr).split())[:_MOST_QUOTED_CHARACTERS]
    raise PqlabError(f"this `cargo` cannot build pqlab's agent ({quoted}). {_GET_RUST}. {_OR_CONDA}")


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def _output_folder(otherwise_in: Path) -> Path:
    return Path(os.environ.get("CARGO_TARGET_DIR") or otherwise_in / "cargo-target").absolute()
