"""Finding a project's study, and refusing one that could not make a sound run."""

import shutil
from pathlib import Path

import pytest
from support.paths import DATA, ROOT
from support.projects import EXAMPLE, SLEEPING, make_project, write_study

import pqlab
from pqlab import PqlabError, discovery
from pqlab.store.format import IDLE
from pqlab.study.finding import make_study

pytestmark = pytest.mark.fast


def test_the_cells_are_the_product_of_the_grids_with_a_baseline():
    make_project(sleeping=SLEEPING.replace("[0.05, 0.01]", '[2, 1]\n            mode: Grid[str] = ["a"]'))
    study = make_study("Sleeping", "full", {"MODE": "b,a"})
    assert study.cells() == [
        {"seconds": 1, "mode": "a"},
        {"seconds": 1, "mode": "b"},
        {"seconds": 2, "mode": "a"},
        {"seconds": 2, "mode": "b"},
        IDLE,
    ]
    assert study.parameters.repetitions == 5


def test_an_oversized_grid_is_refused_without_listing_it():
    grids = "".join(f"\n            axis{number}: Grid[int] = list(range(1000))" for number in range(4))
    make_project(sleeping=SLEEPING.replace("[0.05, 0.01]", f"[1]{grids}"))
    with pytest.raises(PqlabError, match="3,000,000,000,000 trials"):
        make_study("sleeping", "quick", {})


@pytest.mark.parametrize(
    ("before", "after", "says"),
    [
        ("class Sleeping(CommandStudy):", "class Sleeping(CommandStudy)", "line 6: SyntaxError"),
        ("import CommandStudy, Grid", "import CommandStudy, Grd", "line 3: ImportError"),
        ("def command", "def comand", "line 6: Sleeping has no method `command`. Is `comand` a misspelling"),
        ("class Parameters(", "class Parameter(", "no attribute `Parameter`. Did you mean `Parameters`?"),
        ("        def command", '        titel = "x"\n        def command', "Did you mean `title`?"),
        ("Parameters(CommandStudy.Parameters)", "Parameters", "`Parameters` must build on pqlab's"),
        (
            "        def command",
            "        size: Grid[int] = [1]\n        def command",
            "Move it into the nested",
        ),
        ("seconds:", "host:", "already have a column `host`"),
        ("seconds:", "latency_ms:", "already have a column `latency_ms`"),
        ("seconds:", "path:", "`path` is an option of `pqlab run`"),
        ("seconds:", "attempts:", "`attempts` is one of pqlab's own parameters"),
        ("seconds:", "Seconds:", "write `Seconds` in lower case"),
        ("Grid[float] = [0.05, 0.01]", "Grid[list] = [[1], [2]]", "all text or all numbers"),
        (
            "        def command",
            '        profiles = {"full": {"atempts": 1}}\n        def command',
            "'attempts'?",
        ),
        (
            "        def command",
            '        profiles = {"ful": {}}\n        def command',
            "Did you mean 'full'?",
        ),
        (
            "        def command",
            "        def cells(self): return [{}, {}]\n        def command",
            "appears twice",
        ),
    ],
)
def test_a_mistake_in_the_class_is_named(before, after, says):
    assert before in SLEEPING
    make_project(sleeping=SLEEPING.replace(before, after))
    with pytest.raises(PqlabError) as refusal:
        make_study("sleeping", "quick", {})
    assert says in str(refusal.value)


def test_a_second_study_of_a_built_in_name_is_refused():
    make_project(handshakes=SLEEPING)
    with pytest.raises(PqlabError, match="'handshakes' has more than one Study"):
        make_study("handshakes", "quick", {})


def test_a_file_without_a_study_is_told_how_to_extend_one():
    make_project(handshake="")
    with pytest.raises(PqlabError, match=r"name the file after it, such as handshakes\.py"):
        make_study("handshake", "quick", {})


def test_a_file_and_a_folder_of_one_name_are_refused():
    make_project(sleeping=SLEEPING, **{"sleeping/study": SLEEPING})
    with pytest.raises(PqlabError, match="two files or folders in studies/ are named 'sleeping'"):
        discovery.study_names()


def test_a_study_may_be_a_folder_and_use_a_helper_file():
    source = SLEEPING.replace("[0.05, 0.01]", "SECONDS").replace(
        "    from pqlab", "    from studies._shared import SECONDS\n    from pqlab"
    )
    make_project(_shared="SECONDS = [7]", **{"sleeping/study": source})
    assert discovery.study_names()[-1] == "sleeping"
    assert make_study("sleeping", "quick", {}).cells()[0] == {"seconds": 7}


def test_a_notebook_finds_the_project_and_sees_an_edit(monkeypatch, tmp_path):
    make_project(sleeping=SLEEPING)
    assert make_study("sleeping", "quick", {}).requested["seconds"] == [0.01, 0.05]
    write_study("sleeping", SLEEPING.replace("0.05", "0.075"))
    monkeypatch.chdir("notebooks")
    assert make_study("sleeping", "quick", {}).requested["seconds"] == [0.01, 0.075]
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_folder_that_is_no_project_says_so():
    write_study("sleeping", SLEEPING)
    with pytest.raises(PqlabError, match="only in a checkout, or in a folder that `pqlab new` made"):
        make_study("sleeping", "quick", {})


def test_code_in_a_run_folder_is_never_loaded(monkeypatch, tmp_path):
    monkeypatch.chdir(shutil.copytree(DATA / "own-study", tmp_path / "run"))
    make_project(ssh_login="raise SystemExit('loaded')")
    assert len(pqlab.load(".").table("summary")) == 2
    monkeypatch.chdir(tmp_path)
    assert len(pqlab.load(Path("run")).table("summary")) == 2


def test_the_manual_shows_the_example_as_it_is_shipped():
    assert EXAMPLE in (ROOT / "docs/how-to/your-own-study.md").read_text()
    assert len(EXAMPLE.splitlines()) < 30
