import inspect
import json
import shutil

import pytest
from support.sidecar_runs import BEFORE_WRAPPERS, REFERENCE_SIDECAR

import pqlab
from pqlab.report import sidecar as exhibits
from pqlab.toolchain import core


@pytest.fixture(scope="session")
def sidecar_run():
    return pqlab.load(REFERENCE_SIDECAR).with_implementation("best")


@pytest.fixture
def sidecar_copy(tmp_path):
    """A run to damage. Its format has a folder for each trial."""
    return shutil.copytree(BEFORE_WRAPPERS, tmp_path / "run")


@pytest.fixture(scope="session")
def core_folder():
    """Where `make core` installs. A session's fixture is made before any test gets a home of its own."""
    if not core.is_installed():
        pytest.skip("the core is not installed; run `make core`")
    return core.folder()


@pytest.fixture
def installed_core(core_folder, monkeypatch):
    monkeypatch.setenv("PQLAB_CORE_DIR", str(core_folder))


@pytest.fixture
def core_file(tmp_path):
    """A function that writes a testbed file for a stand-in NRF. Its keywords go under `sbi`."""

    def write(nrf, ssh="local", **sbi):
        content = {
            "hosts": {"vm": {"role": "core", "ssh": ssh, "workdir": str(tmp_path / "work")}},
            "sbi": {"software": "free5GC", "functions": {"NRF": f"http://127.0.0.1:{nrf.port}/"}, **sbi},
        }
        file = tmp_path / "core.yml"
        file.write_text(json.dumps(content))
        return file

    return write


@pytest.fixture
def check_every_exhibit():
    """A function that makes each exhibit of a run, and checks that it has no NaN and admits to the driver."""

    def check(run):
        for name in exhibits.__all__:
            function = getattr(exhibits, name)
            if "published" in inspect.signature(function).parameters:
                exhibit = function(run, pqlab.load("faval2026"))
            else:
                exhibit = function(run)
            assert "nan" not in repr(exhibit).split(), name
            if not name.endswith("_text"):
                assert "driver" in exhibit.caption, name

    return check
