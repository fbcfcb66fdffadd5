"""`pqlab sidecar monitoring`. tests/studies/sidecar/test_with_prometheus.py runs what it writes."""

import platform
import re
from pathlib import Path

import pytest
import yaml
from support.commands import pqlab_command
from support.paths import BIN, ROOT
from support.small_disk import on_small_disk
from typer.testing import CliRunner

from pqlab import PqlabError, cli


def monitoring(*words):
    return CliRunner().invoke(cli.app, ["sidecar", "monitoring", *words])


def scraped(folder):
    (job,) = yaml.safe_load(Path(folder, "prometheus.yml").read_text())["scrape_configs"]
    return [(group["labels"]["function"], *group["targets"]) for group in job["static_configs"]]


@pytest.mark.fast
def test_the_bare_command_scrapes_the_sidecars_of_the_manual_even_on_a_mac(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    result = monitoring("--out", "new/monitoring")
    assert result.exit_code == 0
    assert result.stdout.split() == ["new/monitoring/prometheus.yml", "new/monitoring/dashboard.json"]
    manual = (ROOT / "docs/how-to/monitoring.md").read_text()
    assert scraped("new/monitoring") == re.findall(r"--name (\w+) .*--metrics (\S+)", manual)


@pytest.mark.fast
def test_the_repository_has_the_dashboard_that_is_written_for_any_sidecars():
    assert monitoring("--out", "out", "udm=core:1").exit_code == 0
    copy = (ROOT / "docs/how-to/sidecar-dashboard.json").read_text()
    assert Path("out/dashboard.json").read_text() == copy, "write it again, and copy it to docs/"


@pytest.mark.fast
def test_sidecars_may_be_named_as_users_type_them():
    words = ["NRF=127.0.0.1:1, nrf=Core-VM:2", "no=[0::1]:03", "--out=out", "5=http://10.0.0.1:4/metrics"]
    assert monitoring(*words).exit_code == 0
    expected = [("nrf", "127.0.0.1:1"), ("nrf", "core-vm:2"), ("no", "[::1]:3"), ("5", "10.0.0.1:4")]
    assert scraped("out") == expected


@pytest.mark.fast
@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("nrf", "does not name a sidecar"),
        ("127.0.0.1:1", "does not name a sidecar"),
        ("=127.0.0.1:1", "does not name a sidecar"),
        ("nrf=127.0.0.1", "does not name a sidecar"),
        ("nrf=https://127.0.0.1:1", "does not name a sidecar"),
        ('n"rf=127.0.0.1:1', "does not name a sidecar"),
        ("nrf=::1:1", r"nrf=\[::1\]:9444"),
        ("nrf=127.0.0.1:0", "from 1 to 65535"),
        ("nrf=127.0.0.1:65536", "from 1 to 65535"),
        ("nrf=127.0.0.256:1", "no valid IP address"),
        ("nrf=[:::]:1", "no valid IP address"),
        ("nrf=[::1]:1,amf=[0::1]:01", r"\[::1\]:1 is named twice"),
        (" ", "is empty"),
        pytest.param("nrf=core:1," * 1001, "limit is 1000", id="too many"),
    ],
)
def test_a_bad_sidecar_is_refused_before_anything_is_written(typed, cause):
    error = monitoring("--out", "out", typed).exception
    assert isinstance(error, PqlabError)
    assert re.search(cause, str(error))
    assert not Path("out").exists()


@pytest.mark.fast
@pytest.mark.parametrize("out", ["mine", "mine/prometheus.yml"])
def test_nothing_is_overwritten(out):
    own_file = Path("mine/prometheus.yml")
    own_file.parent.mkdir()
    own_file.write_text("my own")
    assert "overwrites nothing" in str(monitoring("--out", out).exception)
    assert list(Path("mine").iterdir()) == [own_file]
    assert own_file.read_text() == "my own"


@pytest.mark.fast
def test_an_empty_folder_is_filled_unless_the_shell_is_in_it(monkeypatch):
    Path("empty").mkdir()
    with monkeypatch.context() as inside:
        inside.chdir("empty")
        assert "current folder" in str(monitoring("--out", ".").exception)
    assert monitoring("--out", "empty").exit_code == 0
    assert sorted(file.name for file in Path("empty").iterdir()) == ["dashboard.json", "prometheus.yml"]


def test_a_disk_with_room_for_one_file_is_left_with_neither(tmp_path):
    script = '"$1" sidecar monitoring --out "$0/out"; ls -A "$0"'
    result = on_small_disk(tmp_path / "disk", "8k", script, BIN / "pqlab")
    assert "No space left" in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("words", ["--help", "sidecar", "sidecar --help", "sidecar monitoring --help"])
def test_the_help_mentions_it(words):
    result = pqlab_command(*words.split())
    assert result.returncode == 0
    assert "monitoring" in result.stdout
