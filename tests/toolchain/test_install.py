"""pqlab as a stranger gets it: installed into a plain venv, and used outside the checkout."""

import os
import pwd
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pypdf
import pytest
from support.commands import ONE_CELL, as_options, assert_refused, pqlab_command
from support.paths import BIN, ROOT

import pqlab
from pqlab.release import own_commit
from pqlab.resources import locate
from pqlab.toolchain import compilers

# pip and cargo need the user's own settings and caches.
PLAIN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "CARGO_TARGET_DIR")}
PLAIN["HOME"] = pwd.getpwuid(os.getuid()).pw_dir
PLAIN["PATH"] = os.pathsep.join(
    folder for folder in os.environ["PATH"].split(os.pathsep) if Path(folder).resolve() != BIN
)


def succeed(*command, env=PLAIN, cwd=None):
    result = subprocess.run(command, capture_output=True, text=True, env=env, cwd=cwd)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-3000:]
    return result


def is_new_enough(python):
    return succeed(python, "-c", "import sys; print(sys.version_info >= (3, 11))").stdout == "True\n"


def new_venv(folder):
    """Make a venv of the system's Python, which is what a stranger has, or else of this one."""
    python = shutil.which("python3", path=PLAIN["PATH"])
    if python is None or not is_new_enough(python):
        python = sys.executable
    succeed(python, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.extra
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_pqlab_measures_and_builds_the_paper(source, tmp_path):
    if source == "wheel":
        build = [BIN / "python", "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
        succeed(*build, cwd=ROOT, env=os.environ | {"HOME": PLAIN["HOME"]})
        (requirement,) = tmp_path.glob("pqlab-*-linux_x86_64.whl")
    elif not (ROOT / ".git").exists() or not shutil.which("cargo", path=PLAIN["PATH"]):
        pytest.skip("installing from git needs a git checkout, and the system's own cargo")
    else:
        requirement = f"git+{ROOT.as_uri()}"
    venv = new_venv(tmp_path / "a venv")
    succeed(venv / "python", "-m", "pip", "install", "--no-compile", requirement)

    # No compiler, and no home to keep anything in.
    bare = {"PATH": str(tmp_path / "only"), "HOME": str(tmp_path / "home")}
    (tmp_path / "only").mkdir()
    for program in ("sh", "mkdir", "uname", "id", "sha256sum", "chmod", "mv", "find", "rm"):
        (tmp_path / "only" / program).symlink_to(shutil.which(program))
    settings = ONE_CELL | {"kems": "mlkem512", "experiments": "[timing,cross_check]"}
    measure = [venv / "pqlab", "paper", "--studies", "handshakes,network,primitives", *as_options(settings)]
    pdf = tmp_path / succeed(*measure, env=bare).stdout.strip()
    assert " handshakes" in pypdf.PdfReader(pdf).pages[0].extract_text()
    runs = pqlab.load_runs(tmp_path / "data/runs")
    assert runs["handshakes"].table("summary")["completed"].sum() > 0
    assert runs["handshakes"].manifest["testbed"] == "local" or Path("/usr/sbin/sshd").exists()
    assert runs["primitives"].table("cross_checks")["agrees"].all()

    succeed(venv / "pqlab", "pack", "data/runs", "--out", "runs.zip", env=bare)
    assert "manual/data.md" in zipfile.ZipFile(tmp_path / "runs.zip").namelist()
    (made_by,) = pqlab.load_runs(tmp_path / "runs.zip")["handshakes"].record.pqlab_releases
    assert made_by.version == pqlab.__version__
    if own_commit():
        assert made_by.commit.hash == own_commit().hash

    study = tmp_path / "my study"
    succeed(venv / "pqlab", "new", study, env=bare)
    source_file = study / "paper/paper.typ"
    source_file.write_text(source_file.read_text().replace("A Replication Study", "My Own Subtitle"))
    succeed(venv / "pqlab", "paper", "--from", "data/reference", "--studies", "network", cwd=study, env=bare)
    assert "My Own Subtitle" in pypdf.PdfReader(study / "paper/build/paper.pdf").pages[0].extract_text()
    assert "pqlab" in succeed(venv / "jupyter-kernelspec", "list", env=bare).stdout
    (lab_defaults,) = venv.parent.glob("etc/jupyter/labconfig/default_setting_overrides.d/*.json")
    assert "Markdown Preview" in lab_defaults.read_text()


def test_a_new_study_has_its_own_notebooks_paper_and_a_testbed_file_that_loads(tmp_path, monkeypatch):
    assert pqlab_command("new", "my study").returncode == 0
    assert_refused(pqlab_command("new", "my study"), "overwrites nothing")
    monkeypatch.chdir("my study")
    assert sorted(entry.name for entry in Path().iterdir()) == [
        ".gitignore", "README.md", "data", "docs", "lab.yml", "latex", "notebooks", "paper", "studies"
    ]  # fmt: skip
    assert locate("notebooks") == Path("notebooks").resolve()
    assert locate("paper") == Path("paper").resolve()
    assert not Path("paper/build").exists()
    assert all(host.is_local for host in pqlab.load_testbed("lab.yml").spec.hosts.values())
    assert pqlab.load("data/reference/handshakes").integrity_warnings() == []


@pytest.mark.parametrize(
    ("programs", "says"),
    [
        ({}, "`cargo` is not installed. Install Rust 1.94 or later with rustup"),
        ({"cargo": "cargo 1.63.0"}, r"cannot build pqlab's agent \(cargo 1.63.0\). Install Rust"),
        (
            {"cargo": "cargo 1.100.0", "make": ""},
            r"lacks `cc`, `c\+\+`. On Debian or Ubuntu, run `sudo apt install",
        ),
    ],
)
def test_a_missing_compiler_is_named_with_the_remedy(programs, says, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name, answer in programs.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\necho {answer}")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with pytest.raises(pqlab.PqlabError, match=says):
        compilers.compilers_for("x86_64")
