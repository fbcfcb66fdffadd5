"""The lock files: complete, true to their environment files, and free of download addresses."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.paths import ROOT

from pqlab.toolchain import conda, environments

RUNTIME = ROOT / "environment.lock"
CHECKS = ROOT / "tests/environment.lock"
LOCK_FILES = [RUNTIME, CHECKS, *sorted(environments.LOCKS.glob("*.lock"))]
# The installers need the user's own settings, and each test gets an empty home.
USERS_HOME = str(Path.home())


def by_name(lock_file):
    return str(lock_file.relative_to(ROOT))


@pytest.mark.fast
@pytest.mark.parametrize("lock_file", LOCK_FILES, ids=by_name)
def test_a_lock_file_has_only_names_versions_and_builds(lock_file):
    heading, *lines = lock_file.read_text().splitlines()
    assert "/" not in heading
    for line in lines:
        assert re.fullmatch(r"[\w.-]+=([\w.!+]+=\w[\w.]*|=[\w.]+)", line)


@pytest.mark.fast
@pytest.mark.parametrize("lock_file", LOCK_FILES, ids=by_name)
def test_a_lock_file_has_what_its_environment_file_pins(lock_file):
    """If this fails, run `make lock`."""
    lock = conda.read_lock(RUNTIME, CHECKS) if lock_file == CHECKS else conda.read_lock(lock_file)
    versions = {package.name: package.version for package in lock.packages}
    for dependency in yaml.safe_load(lock_file.with_suffix(".yml").read_text())["dependencies"]:
        if isinstance(dependency, dict):
            assert set(dependency["pip"]) <= set(lock.pip_requirements)
            continue
        name, operator, version = re.fullmatch(r"([\w.-]+)(>?=)?(.*)", dependency).groups()
        assert name in versions
        if operator == "=":
            assert versions[name] == version


@pytest.mark.fast
@pytest.mark.parametrize("lock_files", [[RUNTIME], [RUNTIME, CHECKS]], ids=["runtime", "checks"])
def test_this_environment_is_the_locked_one_and_no_indirect_package_is_left_to_the_solver(lock_files):
    records = Path(sys.prefix) / "conda-meta"
    if not records.is_dir():
        pytest.skip("this Python is not of the environment that make installs")
    packages = conda.read_lock(*lock_files).packages
    locked_names = {package.name for package in packages}
    for package in packages:
        record = json.loads((records / f"{package.name}-{package.version}-{package.build}.json").read_bytes())
        needed_names = {re.match(r"[\w.-]+", spec)[0] for spec in record["depends"]}
        # Names such as `__glibc` stand for the machine.
        assert {name for name in needed_names if not name.startswith("__")} <= locked_names


def test_the_packages_that_pip_installs_lack_no_dependency():
    checked = subprocess.run([sys.executable, "-I", "-m", "pip", "check"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.fast
def test_no_compiler_comes_with_the_notebooks_or_the_checks():
    names = [package.name for package in conda.read_lock(RUNTIME, CHECKS).packages]
    compiler = re.compile(r"rust|gcc_|gxx_|binutils|sysroot|cmake|clang|libclang|go-")
    assert [name for name in names if compiler.match(name)] == []
    assert any(compiler.match(package.name) for package in environments.lock_of("compilers-x86_64").packages)


@pytest.mark.fast
def test_a_folder_of_other_files_is_neither_installed_into_nor_offered_for_deleting(tmp_path):
    prefix = tmp_path / "mine"
    prefix.mkdir()
    (prefix / "thesis.txt").touch()
    with pytest.raises(conda.InstallError, match="is not a conda environment") as refusal:
        conda.ensure_environment(prefix, [conda.Package("tzdata", "1999z", "0")])
    assert "delete " not in str(refusal.value)
    assert [file.name for file in prefix.iterdir()] == ["thesis.txt"]


@pytest.mark.extra
@pytest.mark.parametrize("installer", ["the user's", "py-rattler"])
def test_each_installer_installs_the_very_builds_of_a_lock_and_mends_a_missing_one(
    installer, tmp_path, monkeypatch
):
    if installer == "py-rattler":
        monkeypatch.setattr(conda, "find_installer", lambda: None)
    elif conda.find_installer() is None:
        pytest.skip("there is no micromamba, mamba or conda")
    monkeypatch.setenv("HOME", USERS_HOME)
    wanted = {"tzdata", "font-ttf-inconsolata"}
    packages = [package for package in conda.read_lock(RUNTIME).packages if package.name in wanted]
    prefix = tmp_path / "env"
    conda.ensure_environment(prefix, packages[:1])
    assert not conda.has_environment(prefix, packages)
    conda.ensure_environment(prefix, packages)
    assert conda.has_environment(prefix, packages)
    assert len(list(prefix.glob("conda-meta/*.json"))) == len(wanted)

    with pytest.raises(conda.InstallError, match=r"tzdata.*Check the network"):
        conda.ensure_environment(prefix, [conda.Package("tzdata", "1999z", "0")])
