"""Packing runs, and using the archive as it is."""

import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from support import synthetic_runs
from support.commands import pqlab_command
from support.paths import DATA, REFERENCE
from support.run_folders import contents, flip_a_bit

import pqlab
from pqlab import PqlabError, discovery
from pqlab.store.archive import contents as archive_contents
from pqlab.store.writer import open_writer


def names_in(archive):
    with zipfile.ZipFile(archive) as zipped:
        return zipped.namelist()


def files_of(archive, run):
    return {name.removeprefix(f"{run}/") for name in names_in(archive) if name.startswith(f"{run}/")}


@pytest.fixture
def run():
    return shutil.copytree(DATA / "two-replicates", Path("run"))


@pytest.mark.fast
@pytest.mark.parametrize("fixture", ["stand-in-pis", "own-study", "two-replicates", "earlier-import"])
def test_a_packed_run_of_any_format_has_the_same_numbers_and_files(fixture):
    packed = pqlab.load(pqlab.pack(DATA / fixture, out="x.zip"))
    assert (packed.name, packed.folder) == (fixture, Path("x.zip", fixture))
    assert packed.integrity_warnings() == []
    pd.testing.assert_frame_equal(packed.table(), pqlab.load(DATA / fixture).table())

    shutil.unpack_archive("x.zip", "unzipped")
    assert contents(f"unzipped/{fixture}") == contents(DATA / fixture)
    checked = subprocess.run(
        ["sha256sum", "-c", "SHA256SUMS"], cwd="unzipped", capture_output=True, check=True
    )
    assert len(checked.stdout.splitlines()) == len(names_in("x.zip")) - 1


@pytest.mark.fast
def test_the_readme_leads_to_the_page_on_each_studys_columns():
    for study in discovery.built_in_names():
        Path("runs", study).mkdir(parents=True)
        for manifest in REFERENCE.with_name(study).glob("manifest*"):
            shutil.copy(manifest, Path("runs", study))
    shutil.copytree(DATA / "own-study", "runs/<b>[mine](x)")
    shutil.unpack_archive(pqlab.pack(["runs", DATA / "imported-table"], out="x.zip"), "unzipped")
    readme = Path("unzipped/README.md").read_text()
    pages = set(re.findall(r"\]\((manual/[\w./-]+)", readme))
    assert {"manual/reference/data.md", "manual/reference/sidecar.md", "manual/how-to/importing.md"} < pages
    assert all(Path("unzipped", page).is_file() for page in pages)
    assert r"## \<b\>\[mine\](x)" in readme
    assert r"latency\_ms (" in readme.partition("its author's own")[2]


@pytest.mark.fast
def test_the_same_runs_give_the_same_bytes(run):
    first = pqlab.pack([run, DATA / "own-study"], out="a.zip")
    for file in run.rglob("*.json"):
        os.utime(file, (10**9, 10**9))
        file.chmod(0o600)
    second = pqlab.pack([DATA / "own-study", run.resolve(), run], out="elsewhere/b.zip")
    assert first.read_bytes() == second.read_bytes() == pqlab.pack(first, out="c.zip").read_bytes()


@pytest.mark.fast
def test_a_meters_log_and_notes_come_along():
    run = pqlab.load(shutil.copytree(DATA / "stand-in-pis", Path("run")))
    first_s = run.table("hosts")["start_utc"].min().timestamp() - 1
    count = int(20 * (run.table("hosts")["end_utc"].max().timestamp() + 1 - first_s))
    lines = [f"{first_s + step / 20:.3f},7\n" for step in range(count)]
    Path("meter.csv").write_text("unix time,power (W)\n" + "".join(lines))
    pqlab.import_trace("meter.csv", into="run", host=run.server)
    pqlab.note(run, "fan off")
    packed = pqlab.load(pqlab.pack(run, out="x.zip"))
    assert list(packed.trials()["server_mean_power_mw"]) == pytest.approx([7000] * len(run.trials()))
    assert "fan off" in repr(packed)


@pytest.mark.fast
def test_a_5g_run_finds_its_lan_twin_in_the_archive(capsys):
    five_g = REFERENCE.with_name("handshakes-5g-bssl")
    pqlab.pack(five_g, out="alone.zip")
    assert "handshakes-lan-bssl is the LAN twin" in capsys.readouterr().err
    assert pqlab.load("alone.zip").lan_twin() is None
    pqlab.pack([five_g, five_g.with_name("handshakes-lan-bssl")], out="both.zip")
    assert pqlab.load_runs("both.zip")["handshakes"].lan_twin().name == "handshakes-lan-bssl"


@pytest.mark.fast
def test_of_several_runs_one_is_chosen_by_its_name(run):
    pqlab.pack([run, DATA / "own-study"], out="x.zip")
    with pytest.raises(PqlabError, match=r"holds 2 runs. Choose one of them: x.zip/own-study, x.zip/run\."):
        pqlab.load("x.zip")
    with pytest.raises(PqlabError, match=r"Did you mean 'x.zip/run'"):
        pqlab.load("x.zip/rnu")
    with pytest.raises(PqlabError, match=r"there is no archive y\.zip"):
        pqlab.load("y.zip/run")
    assert list(pqlab.load_runs("x.zip")) == ["handshakes", "ssh_login"]
    assert pqlab.load(pqlab.load("x.zip/run"), intervals="bootstrap").intervals == "bootstrap"
    assert not any("extend" in warning for warning in pqlab.load("x.zip/run").warnings())


@pytest.mark.fast
def test_an_archive_that_was_replaced_is_read_again(run):
    pqlab.load(pqlab.pack(run, out="x.zip"))
    Path("x.zip").unlink()
    assert pqlab.load(pqlab.pack(DATA / "own-study", out="x.zip")).study == "ssh_login"


@pytest.mark.fast
@pytest.mark.parametrize("fixture", ["stand-in-pis", "two-replicates"])
def test_only_a_runs_own_files_are_packed(fixture, capsys):
    run = shutil.copytree(DATA / fixture, Path("run"))
    strays = [
        "id_ed25519",
        ".git/config",
        "studies/x.py",
        "notes/todo.txt",
        "tables/attempts/001 copy.parquet",
    ]
    for name in [*strays, "trials/00001/patients.parquet", "tables/patients/001.parquet"]:
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        (run / name).write_text("private")
    if fixture == "two-replicates":
        shutil.rmtree(run / "trials")
    (run / "home").symlink_to(Path.home())
    assert files_of(pqlab.pack(run, out="x.zip"), "run") == set(contents(DATA / fixture))
    assert "are not packed: .git, home, id_ed25519" in capsys.readouterr().err


@pytest.mark.fast
@pytest.mark.parametrize("name", ["manifest.copy.json", "tables/samples", "tables"])
def test_a_link_in_the_place_of_a_runs_file_is_refused(run, name):
    (run / name).rename("outside")
    (run / name).symlink_to(Path("outside").resolve())
    with pytest.raises(PqlabError, match=f"run/{name} is a link"):
        pqlab.pack(run, out="x.zip")
    assert not Path("x.zip").exists()


@pytest.mark.fast
def test_an_unfinished_or_damaged_run_is_packed_as_it_is_with_a_warning(run, capsys):
    synthetic_runs.measure(Path("half"), planned_trials=4, stop_after=2)
    flip_a_bit(run / "tables/attempts/001.parquet")
    pqlab.pack(["half", run], out="x.zip")
    assert re.search(
        r"half has only 2 of its 4.*\n.*attempts/001.parquet.* is damaged", capsys.readouterr().err
    )
    assert synthetic_runs.whole_trials(synthetic_runs.opened(Path("x.zip/half"))) == [1, 2]
    assert pqlab.load("x.zip/run").damaged == pqlab.load(run).damaged != []


@pytest.mark.fast
@pytest.mark.parametrize(
    ("runs", "out", "says"),
    [
        (["run"], "taken.zip", "overwrites nothing"),
        (["run"], "x.tar", r"Write x\.tar\.zip"),
        (["run"], ".", r"Write runs\.zip"),
        (["run", "nowhere"], "x.zip", "no run in nowhere"),
        ([], "x.zip", "no run to pack"),
        (["run", "old/RUN"], "x.zip", "one name"),
        (["old/manual"], "x.zip", "cannot be named 'manual'"),
    ],
)
def test_a_refused_pack_leaves_everything_as_it_was(run, runs, out, says):
    shutil.copytree(run, "old/RUN")
    shutil.copytree(run, "old/manual")
    Path("taken.zip").write_text("mine")
    before = contents(".")
    with pytest.raises(PqlabError, match=says):
        pqlab.pack(runs, out=out)
    assert contents(".") == before


@pytest.mark.fast
def test_a_run_is_not_packed_while_it_is_measured_or_past_the_limits(run, monkeypatch):
    with open_writer(run), pytest.raises(PqlabError, match="another pqlab is writing"):
        pqlab.pack(run, out="x.zip")
    monkeypatch.setattr(archive_contents, "MOST_BYTES", 1000)
    with pytest.raises(PqlabError, match="Pack fewer runs"):
        pqlab.pack(run, out="x.zip")
    assert sorted(entry.name for entry in Path().iterdir()) == ["home", "run"]


@pytest.mark.fast
@pytest.mark.parametrize("place", ["x.zip", "x.zip/run"])
@pytest.mark.parametrize(
    "write",
    [
        lambda place: pqlab.note(place, "late"),
        lambda place: pqlab.extend(place, replicates=3),
        lambda place: pqlab.import_trace("log.csv", into=place, host="server"),
        lambda place: pqlab.import_results(DATA / "speed-files/liboqs-slh-dsa.txt", out=place),
        lambda place: pqlab.pool(["run", "run"], out=place),
        lambda place: pqlab.run("handshakes", testbed="local", out=place),
    ],
    ids=["note", "extend", "meter", "import", "pool", "run"],
)
def test_nothing_is_written_into_an_archive(run, place, write):
    pqlab.pack(run, out="x.zip")
    with pytest.raises(PqlabError, match=r"x\.zip is an archive.*unzip it first"):
        write(place)


@pytest.mark.slow
def test_a_command_names_the_archive_and_leaves_no_temporary_files(run, tmp_path):
    flip_a_bit(run / "tables/samples/001.parquet")
    pqlab.pack(run, out="x.zip")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    shown = pqlab_command("show", "x.zip", env=os.environ | {"TMPDIR": str(scratch)})
    assert "latency_ms" in shown.stdout
    assert "in run is damaged" in shown.stderr
    assert "scratch" not in shown.stderr
    assert list(scratch.iterdir()) == []
