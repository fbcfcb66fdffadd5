"""What a run records of the controller's platform and packages."""

import json
import platform
import sys
from importlib import metadata
from pathlib import Path

import pytest
from support.commands import ONE_CELL
from support.paths import FORMAT_2
from support.run_folders import edit_manifest, unfinish
from support.sensors import write_tree
from typer.testing import CliRunner

import pqlab
from pqlab import cli
from pqlab.store import environments

SMALL = ONE_CELL | {
    "testbed": "local",
    "attempts": 2,
    "telemetry": False,
    "replacement_blocks": 0,
    "replicates": 1,
}


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """An empty environment, in place of the real one."""
    folder = tmp_path / "prefix"
    folder.mkdir()
    monkeypatch.setattr(environments, "sys", type("Sys", (), {"prefix": str(folder)}))
    search_path = [str(folder / "first"), str(folder / "site")]
    monkeypatch.setattr(metadata, "distributions", lambda: metadata.Distribution.discover(path=search_path))
    return folder


def install(prefix, name, version, place="site", **files):
    files["METADATA"] = f"Name: {name}\nVersion: {version}"
    write_tree(prefix / place / f"{name}-{version}.dist-info", files)


def use_numpy(prefix, version):
    for earlier in prefix.glob("conda-meta/numpy-*"):
        earlier.unlink()
    write_tree(prefix / "conda-meta", {f"numpy-{version}-py313_0.json": "{}"})


def numpy_versions(run):
    packages = run.table("environment").query("name == 'numpy'")
    return dict(zip(packages["environment"], packages["version"], strict=True))


def show(*arguments):
    return CliRunner().invoke(cli.app, ["show", *map(str, arguments)])


@pytest.mark.fast
def test_each_package_is_recorded_once_and_without_its_origin(prefix):
    records = (
        "typst-py-0.15.1-py313_0.json",
        "munkres-1.1.4-pyh_1.json",
        "._munkres-1.1.4-pyh_1.json",
        "history",
    )
    write_tree(prefix / "conda-meta", dict.fromkeys(records, '{"url": "https://example.org/a.conda"}'))
    install(prefix, "typst", "0.15.1", INSTALLER="conda")
    install(prefix, "munkres", "1.1.4")
    install(prefix, "Liboqs_Python", "0.16", INSTALLER="pip")
    install(prefix, "grimp", "3.21", place="first", INSTALLER="uv")
    install(prefix, "grimp", "3.0", INSTALLER="pip")
    install(prefix, "pqlab", "0.1.0", INSTALLER="pip")
    install(prefix, "mine", "1.0", **{"direct_url.json": '{"url": "file:///home/ada/mine"}'})
    (prefix / "site" / "half_removed-1.0.dist-info").mkdir()

    found = environments.this_environment()
    assert found.conda == ("munkres=1.1.4=pyh_1", "typst-py=0.15.1=py313_0")
    assert found.pip == ("grimp==3.21", "liboqs-python==0.16")
    assert found.direct == ("mine==1.0", "pqlab==0.1.0")
    assert found.platform.split()[::2] == [platform.system(), platform.machine()]


@pytest.mark.fast
def test_without_conda_every_distribution_is_pips(prefix):
    install(prefix, "numpy", "2.5.4", INSTALLER="conda")  # A venv may see the packages of a conda Python.
    found = environments.this_environment()
    assert (found.conda, found.pip) == ((), ("numpy==2.5.4",))


def test_a_packed_run_gives_back_the_real_environment_as_a_lock():
    run = pqlab.run("handshakes", out="run", **SMALL)
    pqlab.pack(["run"], out="run.zip")
    lines = show("run.zip", "--lock").stdout.splitlines()

    records = [json.loads(file.read_bytes()) for file in Path(sys.prefix).glob("conda-meta/*.json")]
    in_conda = {f"{record['name']}={record['version']}={record['build']}" for record in records}
    assert {line for line in lines if "==" not in line and not line.startswith("#")} == in_conda
    assert f"pyroute2=={metadata.version('pyroute2')}" in lines
    assert not any("/" in line or line.startswith("pqlab") for line in lines)
    assert len(run.table("environment")) == len(lines) - 1


@pytest.mark.slow
def test_a_run_records_each_other_environment_that_resumes_extends_or_is_pooled_with_it(prefix):
    use_numpy(prefix, "1")
    before = pqlab.run("handshakes", out="run", **SMALL).manifest["pqlab_environments"]
    unfinish("run", trials_kept=0)
    assert pqlab.run("handshakes", out="run", **SMALL).manifest["pqlab_environments"] == before

    use_numpy(prefix, "2")
    unfinish("run", trials_kept=0)
    assert numpy_versions(pqlab.run("handshakes", out="run", **SMALL)) == {1: "1", 2: "2"}
    shown = show("run", "--lock")
    assert "numpy=1=py313_0" in shown.stdout
    assert "several environments" in shown.stderr

    pqlab.run("handshakes", out="older", **SMALL)
    edit_manifest("older", lambda manifest: manifest.pop("pqlab_environments"))
    assert numpy_versions(pqlab.pool(["older", "run"], out="both")) == {1: "1", 2: "2"}
    assert "not recorded, from 20" in repr(pqlab.load("both"))
    use_numpy(prefix, "3")
    extended = pqlab.extend("older", repetitions=2)
    assert numpy_versions(extended) == {2: "3"}, "the first trials' environment stays unknown"
    assert extended.integrity_warnings() == []


@pytest.mark.fast
def test_an_older_run_and_a_published_set_say_that_they_have_no_environment():
    assert "environment" not in pqlab.load(FORMAT_2 / "handshakes").tables
    assert "recorded no environment" in str(show(FORMAT_2 / "handshakes", "--lock").exception)
    assert "did not measure hoque2026" in str(show("hoque2026", "--lock").exception)
