"""An endless or oversized input is refused with its limit, wherever a user can give one."""

import itertools
import os
import subprocess
from pathlib import Path

import pytest
from support.projects import make_project

import pqlab
from pqlab.study.finding import make_study
from pqlab.testbed.ssh.config import resolve
from pqlab.tls.users_server import _read_ca
from pqlab.typed_input import parse_settings
from pqlab.user_files import SizeLimit, read_user_file
from pqlab.workflows.paper.request import check_request

DESCRIPTION = "{study: handshakes, table: doe.csv, authors: Doe, citation: A test}"
# Nine times as many values at each of 12 levels.
ALIAS_BOMB = "[&a0 [x], " + ", ".join(f"&a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12)) + "]"


def make_sparse(file):
    with file.open("wb") as stream:
        stream.truncate(600_000_000)


def link_to_zeros(file):
    file.symlink_to("/dev/zero")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def published_table():
    write("data/published/doe.yml", DESCRIPTION)
    return pqlab.load("doe").table("summary")


def resolve_with(line):
    write("config", line.replace("FOLDER", str(Path.cwd())))
    return resolve("pi", "config")


def ask_for_paper():
    check_request(testbed=None, profile=None, studies=None, settings={}, source=Path("runs"))


READERS = {
    "log.csv": lambda: read_user_file(Path("log.csv"), SizeLimit(1_000_000, "Cut it.")),
    "lab.yml": lambda: pqlab.load_testbed("lab.yml"),
    "ca.pem": lambda: _read_ca(Path("ca.pem")),
    "data/published/doe.yml": lambda: pqlab.load("doe"),
    "data/published/doe.csv": published_table,
    "studies/mine.py": lambda: make_study("mine", "quick", {}),
    "paper/references.bib": ask_for_paper,
    "notebooks/80-claims.ipynb": ask_for_paper,
    "home/.ssh/config": lambda: resolve("pi"),
    "home/.ssh/more hosts": lambda: resolve_with('Host other\n  include = none "more h*"  # a remark'),
}


@pytest.mark.fast
@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("make", "says"),
    [(make_sparse, "larger than"), (link_to_zeros, "larger than|a device"), (os.mkfifo, "a pipe")],
)
def test_an_endless_or_huge_file_is_refused(name, make, says):
    make_project()
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    make(Path(name))
    with pytest.raises(pqlab.PqlabError, match=f"{Path(name).name} is .*({says})"):
        READERS[name]()


@pytest.mark.fast
def test_a_pipe_is_read_however_late_its_writer_writes():
    with subprocess.Popen(["sh", "-c", "sleep 0.5; echo late"], stdout=subprocess.PIPE) as writer:
        pipe = Path(f"/dev/fd/{writer.stdout.fileno()}")
        assert read_user_file(pipe, SizeLimit(100, "")).text == "late\n"


@pytest.mark.parametrize("setting", ["UserKnownHostsFile", "IdentityFile"])
def test_a_huge_key_file_is_refused_before_anything_is_dialled(setting):
    make_sparse(Path("keys"))
    with pytest.raises(pqlab.PqlabError, match="keys is larger than"):
        resolve_with(f"{setting} FOLDER/keys")


def test_an_ssh_config_may_include_other_files_but_not_itself():
    write("more", "Port 2222")
    assert resolve_with("Include FOLDER/missing FOLDER/more # FOLDER/config").port == 2222
    with pytest.raises(pqlab.PqlabError, match="circle"):
        resolve_with("Include FOLDER/config")


@pytest.mark.fast
@pytest.mark.parametrize(
    ("setting", "says"),
    [
        pytest.param(f"a={ALIAS_BOMB}", "10,000 values", id="aliases"),
        pytest.param(f"a={{{ALIAS_BOMB[:-1]}]: 1}}", "a key must be a name", id="aliases in a key"),
        pytest.param(f"a=[&a {'x' * 30_000}, {'*a,' * 1000}]", "10,000 values", id="aliases of a long text"),
        pytest.param("a=" + "[" * 60_000, "20 levels", id="nesting"),
        pytest.param(" ".join(f"a{n}=1" for n in range(101)), "100 settings", id="settings"),
    ],
)
def test_an_oversized_setting_is_refused(setting, says):
    with pytest.raises(pqlab.PqlabError, match=says):
        parse_settings([setting])


@pytest.mark.fast
@pytest.mark.parametrize("values", [range(10**30), itertools.count(1)])
def test_an_endless_list_is_refused(values):
    with pytest.raises(pqlab.PqlabError, match="more than 100,000 values"):
        pqlab.run("handshakes", concurrency=values)


@pytest.mark.fast
@pytest.mark.parametrize("cells", ["({'n': n} for n in itertools.count())", "super().cells()[:1]"])
def test_a_study_with_endless_cells_is_refused(cells):
    make_project(
        mine=f"""
        import itertools
        from pqlab.study import Grid, Study

        class Mine(Study):
            class Parameters(Study.Parameters):
                a: Grid[int] = range(10_000)
                b: Grid[int] = range(10_000)

            def cells(self):
                return {cells}

            def measure(self, lab, trial): ...
        """
    )
    with pytest.raises(pqlab.PqlabError, match=r"000.* Split"):
        make_study("mine", "quick", {})


@pytest.mark.fast
@pytest.mark.parametrize(
    ("table", "says"),
    [("a,b\n" * 10_001, "10,000 lines"), ("a," * 201 + "\n1,2", "200 columns")],
    ids=["long", "wide"],
)
def test_an_oversized_published_table_is_refused(table, says):
    make_project()
    write("data/published/doe.csv", table)
    with pytest.raises(pqlab.PqlabError, match=says):
        published_table()


@pytest.mark.fast
@pytest.mark.parametrize("limits", [{"clients": 10**400}, {"link": {"mtu": 10**400}}])
def test_a_huge_number_in_a_budget_is_refused(reference, limits):
    with pytest.raises(pqlab.PqlabError, match="less than or equal to"):
        pqlab.choose_suites(reference, **limits)
