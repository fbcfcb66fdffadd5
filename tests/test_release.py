"""pqlab's version and commit, and what a run records of them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.commands import ONE_CELL
from support.paths import DATA, ROOT
from support.run_folders import edit_manifest, unfinish
from typer.testing import CliRunner

import pqlab
from pqlab import cli, release
from pqlab.release import Commit, commit_of

SMALL = ONE_CELL | {"testbed": "local", "attempts": 2, "telemetry": False, "replacement_blocks": 0}


def commit_all(root):
    """Make `root` a repository with one commit, and return its hash."""
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
        subprocess.run([*git, *arguments], cwd=root, check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], cwd=root, text=True).strip()


def lay_out(root, *files):
    for file in (*files, "pqlab/errors.py"):
        Path(root, file).parent.mkdir(parents=True, exist_ok=True)
        Path(root, file).write_text("first")
    return Path(root, "pqlab")


def commits_of(run):
    return [entry["commit"] and entry["commit"]["hash"] for entry in run.manifest["pqlab_releases"]]


@pytest.mark.fast
def test_the_command_the_package_and_the_citation_give_one_version():
    assert CliRunner().invoke(cli.app, ["--version"]).stdout.startswith(f"pqlab {pqlab.__version__} (commit ")
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == pqlab.__version__


@pytest.mark.fast
def test_a_checkout_gives_its_commit_and_whether_its_code_was_changed(monkeypatch):
    package = lay_out("checkout", "hatch_build.py", "notebooks/00-start.ipynb")
    head = commit_all("checkout")
    lay_out("mine", "paper.tex")
    commit_all("mine")
    monkeypatch.setenv("GIT_DIR", str(Path("mine/.git").resolve()))
    Path("checkout/notebooks/00-start.ipynb").write_text("ran")
    assert commit_of(package) == Commit(head, is_modified=False)
    (package / "new.py").touch()
    assert commit_of(package) == Commit(head, is_modified=True)
    monkeypatch.setenv("PATH", "")
    assert commit_of(package) is None


@pytest.mark.fast
def test_the_users_own_repository_is_never_taken_for_pqlabs():
    copied_package = lay_out("mine")
    copied_source = lay_out("mine/vendor", "hatch_build.py")
    installed = lay_out("mine/venv")
    (installed / release.STAMP).write_text(json.dumps({"hash": "abc", "is_modified": True}))
    commit_all("mine")
    assert commit_of(copied_package) is None
    assert commit_of(copied_source) is None
    assert commit_of(installed) == Commit("abc", is_modified=True)


@pytest.mark.fast
def test_an_import_records_its_release_and_an_older_run_has_only_its_version(monkeypatch):
    monkeypatch.setattr(release, "own_commit", lambda: Commit("a" * 40, is_modified=True))
    shutil.copytree(DATA / "stand-in-pis", "runs/old")
    imported = pqlab.import_results(DATA / "speed-files/liboqs-slh-dsa.txt", out="runs/new")
    made_by = f"pqlab {pqlab.__version__} (commit aaaaaaaaaaaa, modified)"
    assert made_by in repr(imported)
    listed = pqlab.list_runs("runs").set_index("name")
    assert listed["made_by"].to_dict() == {"old": "pqlab 0.1.0 (commit unknown)", "new": made_by}


@pytest.mark.slow
def test_a_run_records_each_other_release_that_resumes_extends_or_is_pooled_with_it(monkeypatch):
    def use_commit(name):
        monkeypatch.setattr(release, "own_commit", lambda: Commit(name, is_modified=False))

    use_commit("a")
    first = pqlab.run("handshakes", out="run", **SMALL)
    assert first.manifest["pqlab_releases"][0]["version"] == pqlab.__version__
    before = first.manifest["pqlab_releases"]
    unfinish("run", trials_kept=0)
    assert pqlab.run("handshakes", out="run", **SMALL).manifest["pqlab_releases"] == before

    use_commit("b")
    unfinish("run", trials_kept=0)
    assert commits_of(pqlab.run("handshakes", out="run", **SMALL)) == ["a", "b"]
    use_commit("c")
    extended = pqlab.extend("run", replicates=3)
    assert commits_of(extended) == ["a", "b", "c"]
    assert extended.integrity_warnings() == []
    assert "(commit c), from 20" in repr(extended)

    pqlab.run("handshakes", out="older", **SMALL)
    edit_manifest("older", lambda manifest: manifest.pop("pqlab_releases"))
    use_commit("d")
    assert commits_of(pqlab.extend("older", repetitions=2)) == [None, "d"]
    use_commit("e")
    assert commits_of(pqlab.pool(["older", "run"], out="both")) == ["a", "b", "c", None, "d"]
