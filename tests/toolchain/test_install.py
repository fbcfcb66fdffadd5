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
from support.paths import BIN, REFERENCE, ROOT

import pqlab
from pqlab.release import own_commit
from pqlab.resources import locate
from pqlab.toolchain import compilers
from pqlab.toolchain.cargo import agent, agent_binary

# pip and cargo need the user's own settings and caches.
PLAIN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "CARGO_TARGET_DIR")}
PLAIN["HOME"] = pwd.getpwuid(os.getuid()).pw_dir
PLAIN["PATH"] = os.pathsep.join(
    folder for folder in os.environ["PATH"].split(os.pathsep) if Path(folder).resolve() != BIN
)
# What pqlab asks of a host, which with the testbed `local` is this machine.
HOST_PROGRAMS = ("sh", "mkdir", "uname", "id", "sha256sum", "chmod", "mv", "find", "rm")
# A test of packaging can skip the optimisation, which takes much of a build's time.
UNOPTIMISED = {"CARGO_PROFILE_RELEASE_OPT_LEVEL": "0", "CARGO_PROFILE_RELEASE_LTO": "off"}
MEASURE_ONE_CELL = ("run", "handshakes", "--testbed", "local", "--out", "run", *as_options(ONE_CELL))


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


def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("installing from git needs a git checkout")
    return f"git+{ROOT.as_uri()}"


def folder_of_programs(folder, *programs):
    """Make a folder that has only these of the system's programs, and return it as a PATH."""
    folder.mkdir()
    for program in programs:
        (folder / program).symlink_to(shutil.which(program))
    return str(folder)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """What `make wheel` builds."""
    folder = tmp_path_factory.mktemp("dist")
    succeed(BIN / "python", "-m", "pqlab.toolchain.build", "--all", cwd=ROOT, env=os.environ)
    succeed(BIN / "python", "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT, env=os.environ)
    (file,) = folder.iterdir()
    return file


@pytest.mark.extra
def test_the_wheel_suits_any_platform_and_carries_both_agents(wheel):
    assert wheel.name.endswith("-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as contents:
        for architecture in compilers.ARCHITECTURES:
            packed = contents.read(f"pqlab/bin/pqlab-agent-{architecture}")
            assert packed == agent_binary(architecture).read_bytes()
        # Without its sources, an installed pqlab could neither build an agent nor tell that these are current.
        for source in agent(architecture).sources:
            assert source.relative_to(ROOT).as_posix() in contents.namelist()


@pytest.mark.extra
@pytest.mark.parametrize(
    "platforms", [["macosx_14_0_arm64"], ["manylinux_2_28_aarch64", "manylinux2014_aarch64"]]
)
def test_a_mac_and_an_arm_laptop_need_no_compiler_for_what_the_wheel_depends_on(wheel, platforms, tmp_path):
    options = ["--dry-run", "--only-binary=:all:", "--ignore-installed", "--target", tmp_path / "unused"]
    options += [f"--platform={name}" for name in platforms]
    planned = succeed(BIN / "python", "-m", "pip", "install", *options, wheel)
    assert f"pqlab-{pqlab.__version__}" in planned.stdout.partition("Would install")[2]


@pytest.mark.extra
def test_from_git_without_rust_the_analysis_works_and_measuring_names_the_missing_step(tmp_path):
    venv = new_venv(tmp_path / "venv")
    no_compilers = PLAIN | {"PATH": folder_of_programs(tmp_path / "only", "git", *HOST_PROGRAMS)}
    succeed(venv / "python", "-m", "pip", "install", "--no-compile", git_url(), env=no_compilers)
    assert "ML-KEM-512" in succeed(venv / "pqlab", "show", REFERENCE, env=no_compilers).stdout

    measure = [venv / "pqlab", *MEASURE_ONE_CELL]
    assert_refused(subprocess.run(measure, capture_output=True, text=True, env=no_compilers), "`pqlab build`")
    imported = subprocess.run(
        [venv / "python", "-c", "import oqs"], capture_output=True, text=True, env=no_compilers
    )
    assert "`pqlab build`" in imported.stderr

    assert "compiling the agent" in succeed(venv / "pqlab", "build", env=no_compilers).stderr
    succeed(*measure, env=no_compilers)
    assert pqlab.load("run").table("summary")["completed"].sum() > 0
    succeed(venv / "python", "-c", "import oqs", env=no_compilers)


@pytest.mark.extra
def test_from_git_with_rust_pip_builds_the_agent_and_liboqs(tmp_path):
    if not shutil.which("cargo", path=PLAIN["PATH"]):
        pytest.skip("this machine has no Rust of its own")
    venv = new_venv(tmp_path / "venv")
    succeed(venv / "python", "-m", "pip", "install", "--no-compile", git_url(), env=PLAIN | UNOPTIMISED)

    bare = {"PATH": folder_of_programs(tmp_path / "only", *HOST_PROGRAMS), "HOME": str(tmp_path / "home")}
    succeed(venv / "pqlab", *MEASURE_ONE_CELL, env=bare)
    run = pqlab.load("run")
    assert run.table("summary")["completed"].sum() > 0
    assert run.record.pqlab_releases[0].commit.hash == own_commit().hash
    succeed(venv / "python", "-c", "import oqs", env=bare)


@pytest.mark.extra
def test_the_installed_wheel_measures_and_builds_the_paper(wheel, tmp_path):
    venv = new_venv(tmp_path / "a venv")
    succeed(venv / "python", "-m", "pip", "install", "--no-compile", wheel)

    # No compiler, and no home to keep anything in.
    bare = {"PATH": folder_of_programs(tmp_path / "only", *HOST_PROGRAMS), "HOME": str(tmp_path / "home")}
    settings = ONE_CELL | {"kems": "mlkem512", "experiments": "[timing,cross_check]"}
    measure = [venv / "pqlab", "paper", "--studies", "handshakes,network,primitives", *as_options(settings)]
    pdf = tmp_path / succeed(*measure, env=bare).stdout.strip()
    assert " handshakes" in pypdf.PdfReader(pdf).pages[0].extract_text()
    runs = pqlab.load_runs(tmp_path / "data/runs")
    assert runs["handshakes"].table("summary")["completed"].sum() > 0
    assert runs["handshakes"].manifest["testbed"] == "local" or Path("/usr/sbin/sshd").exists()
    assert runs["primitives"].table("cross_checks")["agrees"].all()

    succeed(venv / "pqlab", "pack", "data/runs", "--out", "runs.zip", env=bare)
    assert "manual/reference/data.md" in zipfile.ZipFile(tmp_path / "runs.zip").namelist()
    (made_by,) = pqlab.load_runs(tmp_path / "runs.zip")["handshakes"].record.pqlab_releases
    assert made_by.version == pqlab.__version__
    if own_commit():
        assert made_by.commit.hash == own_commit().hash

    study = tmp_path / "my study"
    succeed(venv / "pqlab", "new", study, env=bare)
    (study / "paper/about.yml").write_text("title: My Own Title")
    succeed(venv / "pqlab", "paper", "--from", "data/reference", "--studies", "network", cwd=study, env=bare)
    assert "My Own Title" in pypdf.PdfReader(study / "paper/build/paper.pdf").pages[0].extract_text()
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
