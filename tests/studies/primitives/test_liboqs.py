"""`import oqs`, which must load the liboqs that the agent is built with, and never download one."""

import json
import subprocess
import sys

import pytest

from pqlab.toolchain import liboqs

# Starting any program raises ZeroDivisionError.
GUARD = "import sys; sys.addaudithook(lambda event, _: 1 / (event not in ('subprocess.Popen', 'os.system')))"
IMPORT_AND_REPORT = "import oqs, json; print(json.dumps([oqs.native()._name, oqs.oqs_version()]))"
NOT_YET_BUILT = """
import pathlib
from pqlab.toolchain import binaries
binaries.locate = lambda _: pathlib.Path('bin').resolve()
"""


def import_oqs(*beforehand):
    """Import it in a fresh Python, after some lines of code."""
    code = "\n".join([GUARD, *beforehand, IMPORT_AND_REPORT])
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_import_oqs_is_silent_and_loads_the_agents_liboqs(catalogue):
    result = import_oqs()
    assert result.stderr == ""
    library, version = json.loads(result.stdout)
    assert library == str(liboqs.shared_library().find())
    assert version == catalogue.manifest["hosts"]["server"]["libraries"]["liboqs"]


def test_import_oqs_builds_the_library_if_it_is_missing(tmp_path):
    built = liboqs.shared_library().find()
    copy_in_place_of_compiling = f"""
import shutil
from pqlab.toolchain import liboqs
binaries.pinned_compilers = lambda _: None
liboqs._link = lambda _, file: shutil.copy({str(built)!r}, file)
"""
    library, _ = json.loads(import_oqs(NOT_YET_BUILT, copy_in_place_of_compiling).stdout)
    assert library == str(tmp_path / "bin" / built.name)


@pytest.mark.parametrize(
    ("circumstance", "says"),
    [
        ("binaries.is_checkout = lambda: False", "Run `pqlab build` once"),
        ("import platform; platform.machine = lambda: 'aarch64'", "built only for x86-64 Linux"),
        ("binaries.Binary.find = lambda _: pathlib.Path('/dev/null')", "cannot be loaded"),
    ],
)
def test_without_the_library_import_oqs_names_the_cause_and_fetches_nothing(circumstance, says):
    result = import_oqs(NOT_YET_BUILT, circumstance)
    assert says in result.stderr
    assert "ZeroDivisionError" not in result.stderr


def test_pqlab_itself_prevents_the_download_where_python_has_not_read_its_pth_file():
    without_hook = "sys.meta_path[:] = [f for f in sys.meta_path if f.__module__ != '_pqlab_oqs_import']"
    result = import_oqs(without_hook, "from pqlab.liboqs import liboqs_python; liboqs_python()")
    assert json.loads(result.stdout)[0] == str(liboqs.shared_library().find())
