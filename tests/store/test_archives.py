"""Archives that were zipped again, damaged, or made to do harm."""

import hashlib
import shutil
import stat
import unicodedata
import warnings
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import synthetic_runs
from support.paths import DATA
from support.run_folders import contents, flip_a_bit

import pqlab
from pqlab import PqlabError
from pqlab.store.archive import contents as archive_contents
from pqlab.store.archive.reading import unpack
from pqlab.store.format import Measurement, PlannedTrial
from pqlab.store.writer import open_writer

pytestmark = pytest.mark.fast

RUN = "Müller"
ROWS = f"{RUN}/tables/attempts/001.parquet"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    return pqlab.pack(shutil.copytree(DATA / "two-replicates", folder / RUN), out=folder / "x.zip")


@pytest.fixture
def files(original):
    with zipfile.ZipFile(original) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def write_zip(entries, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile("x.zip", "w", compression, compresslevel=1) as zipped, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of a name that is there twice.
        for name, content in entries:
            zipped.writestr(name, content)


def with_checksums(files):
    listed = {name: content for name, content in files.items() if name != "SHA256SUMS"}
    lines = [f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in listed.items()]
    return listed | {"SHA256SUMS": "".join(lines).encode()}


def assert_refused(says):
    Path("box/inner").mkdir(parents=True)
    with pytest.raises(PqlabError, match=says) as refusal:
        unpack(Path("x.zip"), Path("box/inner"), with_rows=True)
    assert str(refusal.value).startswith("x.zip ")
    assert all(name == "x.zip" or name.startswith("box/inner/") for name in contents("."))
    with pytest.raises(PqlabError, match=says):
        pqlab.load("x.zip")


@pytest.mark.parametrize(
    ("renamed", "clutter"),
    [
        (lambda name: f"sent/x/{name}", ["sent/", "sent/x/", "sent/.DS_Store"]),
        (
            lambda name: unicodedata.normalize("NFD", f"x/{name}"),
            ["__MACOSX/x/._SHA256SUMS", "x/._README.md"],
        ),
        (lambda name: name.replace("/", "\\"), ["manual\\", "manual\\Thumbs.db"]),
        (lambda name: f"./{name}", ["./", ".ipynb_checkpoints/README-checkpoint.md"]),
    ],
    ids=["top folders", "Mac", "Windows", "dot"],
)
def test_an_archive_that_was_zipped_again_opens(files, renamed, clutter):
    files["SHA256SUMS"] = files["SHA256SUMS"].replace(b"\n", b" \r\n")
    write_zip(
        [(renamed(name), content) for name, content in files.items()] + [(name, b"") for name in clutter]
    )
    run = pqlab.load(f"x.zip/{RUN}")
    assert contents(run.stored.location) == contents(DATA / "two-replicates")


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda files: files.pop(ROWS), f"it lacks {ROWS}"),
        (lambda files: files.pop("SHA256SUMS"), "has no SHA256SUMS"),
        (lambda files: files.update({f"{RUN}/traces/001.json": b"{}"}), "001.json, which SHA256SUMS lacks"),
        (lambda files: files.update({ROWS: files[ROWS] + b"x"}), f"{ROWS} does not match its checksum"),
        (lambda files: files.update({"README.md": b"Ours."}), "README.md does not match its checksum"),
        (lambda files: files.update({"SHA256SUMS": b"x" + files["SHA256SUMS"]}), "line 1 of SHA256SUMS"),
    ],
)
def test_a_missing_added_or_changed_file_is_refused(files, change, says):
    change(files)
    write_zip(files.items())
    assert_refused(says)


@pytest.mark.parametrize(
    "name", ["../manifest.json", "a/tables/../../../001.parquet", "..\\journal", "C:/journal"]
)
def test_a_name_that_leads_out_of_the_folder_is_refused(files, name):
    write_zip(with_checksums(files | {name: b"x"}).items())
    assert_refused("leads out of its folder")


def test_an_absolute_name_is_refused(files, tmp_path):
    write_zip(with_checksums(files | {f"{tmp_path}/journal": b"x"}).items())
    assert_refused("leads out of its folder")


def test_an_endlessly_deep_name_is_refused(files):
    write_zip(with_checksums(files | {f"{RUN}/tables/{'a/' * 3000}001.parquet": b"x"}).items())
    assert_refused("is no file's name")


def test_a_link_is_refused(files):
    link = zipfile.ZipInfo(f"{RUN}/traces")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    write_zip([(link, b"../.."), *files.items()])
    assert_refused("is a link")


@pytest.mark.parametrize(("name", "says"), [(ROWS, "is there twice"), (f"{RUN}/tables", "within a file")])
def test_two_files_for_one_place_are_refused(files, name, says):
    write_zip([*files.items(), (name, b"x")])
    assert_refused(says)


def test_an_unusual_compression_is_refused(files):
    write_zip(files.items(), zipfile.ZIP_BZIP2)
    assert_refused("other than Deflate")


def test_a_huge_expansion_is_refused_before_anything_is_written(files):
    write_zip([*files.items(), (f"{RUN}/journal", bytes(101 * 10**6))])
    assert_refused("over 50 times its size")
    assert contents("box") == {}


@pytest.mark.parametrize(
    ("limit", "most"),
    [("MOST_FILES", 20), ("MOST_BYTES", 10**5), ("MOST_RECORD_BYTES", 100), ("MOST_INDEX_BYTES", 100)],
)
def test_an_archive_past_a_limit_is_refused_before_anything_is_written(original, limit, most, monkeypatch):
    shutil.copy(original, "x.zip")
    monkeypatch.setattr(archive_contents, limit, most)
    assert_refused("is oversized")
    assert contents("box") == {}


def test_code_in_an_archive_is_not_even_unpacked(files):
    code = b"open('ran', 'w')"
    names = [
        "studies/handshakes.py",
        f"{RUN}/studies/handshakes.py",
        "notebooks/00-start.ipynb",
        "paper/paper.typ",
    ]
    write_zip(with_checksums(files | dict.fromkeys(names, code)).items())
    run = pqlab.load("x.zip")
    run.table()
    assert code not in contents(run.stored.location.parent).values()
    assert not Path("ran").exists()


def test_a_tables_name_from_anothers_log_cannot_lead_out_of_a_run():
    with open_writer(Path("runs/run")) as writer:
        writer.write_manifest(synthetic_runs.manifest(1))
        with writer.attempt(PlannedTrial(1, 1, {})) as staged:
            staged.save(Measurement({}, {"../../out": synthetic_runs.measurement(1).tables["sizes"]}))
        with pytest.raises(PqlabError, match="leads out of the run"):
            writer.finish()
    assert not Path("runs/out").exists()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_flipped_bit_or_cut_is_refused_or_changes_no_file(original, data):
    archive = Path(shutil.copy(original, "x.zip"))
    size = archive.stat().st_size
    # The list of files lies at the end, and is a small part of the whole.
    offset = data.draw(st.integers(0, size - 1) | st.integers(size - 3000, size - 1))
    if data.draw(st.booleans()):
        flip_a_bit(archive, offset)
    else:
        archive.write_bytes(archive.read_bytes()[:offset])
    shutil.rmtree("box", ignore_errors=True)
    Path("box").mkdir()
    try:
        unpack(archive, Path("box"), with_rows=True)
    except PqlabError as refusal:
        assert str(refusal).startswith("x.zip ")
    else:
        assert contents(f"box/{RUN}") == contents(DATA / "two-replicates")
