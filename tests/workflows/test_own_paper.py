"""A user's own work, from `pqlab new` to the PDF."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import pypdf
import pytest
from support.commands import assert_refused, pqlab_command
from support.paths import BIN, DATA
from support.pdfs import font_types, needs_latex, supplement_of, text_of
from support.projects import SLEEPING, write_study

import pqlab
from pqlab.results.disturbance import Disturbance
from pqlab.workflows.paper.pipeline import build_paper
from pqlab.workflows.paper.request import Request, check_request

FIGURE = """

from matplotlib.figure import Figure as Plot
from pqlab.study import Figure, Text, exhibit

@exhibit
def every_login(run):
    plot = Plot(figsize=(7, 1.5))
    plot.subplots().plot(run.table("attempts")["latency_ms"])
    return Figure("every-login", "Every login in turn.", plot)

@exhibit
def remark(run):
    return Text("remark", {"only": f"There were {len(run.trials())} #trials of $logins$."})
"""

CELL = """
from matplotlib import pyplot as plt

for key in ("left-over", "placed"):
    figure, axes = plt.subplots(figsize=(3, 2))
    axes.plot(run.table("trials")["latency_ms"])
    paper.add(axes, key=key, caption=f"The {key} plot.", run=run)
paper.add(run.table("trials").groupby("kex")["latency_ms"].max(), key="slowest", caption="The slowest trials.")
paper.number("first login", run, "latency_ms", kex=run.table()["kex"][0])
"""
SECTION = """
#import "../layout.typ": picture
#import "/numbers.typ": *
#let abstract = []
// #picture("left-over")
#let body = [A login took #pqFirstLogin ms (#pqFirstLoginSource), as in @fig-placed. #picture("pla" + "ced")]
#let appendix = []
"""


def enter_new_project(monkeypatch):
    assert pqlab_command("new", "my lab").returncode == 0
    monkeypatch.chdir("my lab")


def built_text(*arguments):
    result = pqlab_command("paper", *arguments)
    assert result.returncode == 0, result.stderr
    return text_of(result.stdout.strip())


def test_the_example_is_measured_on_loopback_and_gets_a_section(monkeypatch):
    enter_new_project(monkeypatch)
    example = Path("studies/ssh_login.py")
    example.write_text(example.read_text() + FIGURE)
    text = built_text("--studies", "ssh_login", "--set", "attempts=2 repetitions=2 min_duration_s=0")
    for phrase in (
        "SSH logins",
        "What does a post-quantum key exchange add",
        "mlkem768x25519-sha256",
        "4 of 4",
        "Every login in turn. Measured over loopback",
        "There were 4 #trials of $logins$.",
        "ML-KEM adds at most 10% to a login",
    ):
        assert phrase in text

    (run,) = Path("data/runs").iterdir()
    shown = pqlab_command("show", run)
    assert "latency_ms" in shown.stdout
    assert "energy_mj_per_attempt (estimated)" in shown.stdout or "no value" in shown.stdout


@pytest.mark.slow
def test_a_run_gets_a_section_without_its_studys_file_and_an_import_is_passed_over(monkeypatch):
    enter_new_project(monkeypatch)
    shutil.rmtree("studies")
    shutil.copytree(DATA / "own-study", "data/runs/ssh")
    Path("table.csv").write_text("kem,signature,latency_ms\nX25519,ECDSA,1\n")
    assert pqlab_command("import", "table.csv", "--out", "data/runs/theirs").returncode == 0
    text = built_text("--from", "data/runs")
    assert "SSH logins" in text
    assert "Only the exit status was checked" in text


@pytest.mark.slow
@pytest.mark.parametrize("is_of_first_release", [True, False])
def test_the_first_page_says_that_a_users_run_was_disturbed(monkeypatch, is_of_first_release):
    enter_new_project(monkeypatch)
    shutil.copytree(DATA / "own-study", "data/runs/ssh")
    if is_of_first_release:
        shutil.rmtree("paper")
        shutil.copytree(DATA / "released-paper", "paper")
    signs = {1: [], 2: ["steal time"], 3: []}
    monkeypatch.setattr(Disturbance, "of", lambda trials, _limits: Disturbance(trials, signs))
    pdf = build_paper(Path("paper/build"), Request(named=set(), source=Path("data/runs")))
    first_page = "".join(pypdf.PdfReader(pdf).pages[0].extract_text().replace("\xad", "").split())
    assert "The ssh_login run was disturbed by steal time in 1 of its 3 blocks".replace(" ", "") in first_page
    assert supplement_of(pdf).exists() != is_of_first_release
    if not is_of_first_release:
        assert "Undisturbed blocks" in text_of(supplement_of(pdf))


@pytest.mark.slow
def test_a_named_study_whose_rehearsal_fails_stops_the_paper_before_any_other_is_measured(monkeypatch):
    enter_new_project(monkeypatch)
    write_study("sleeping", SLEEPING.replace('"sleep"', '"false"'))
    result = pqlab_command("paper", "--studies", "handshakes,sleeping", "--testbed", "local")
    assert_refused(result, "in the rehearsal, `false 0.01` exited with status 1")
    assert not list(Path().glob("data/runs/*"))


@pytest.mark.slow
def test_an_unnamed_study_whose_rehearsal_fails_is_left_out_of_the_paper(monkeypatch, capsys):
    enter_new_project(monkeypatch)
    write_study("failing", SLEEPING.replace('"sleep"', '"false"'))
    write_study("sleeping", SLEEPING)
    settings = {"attempts": 1, "repetitions": 1, "min_duration_s": 0}
    named = check_request(
        testbed="local", profile=None, studies="failing,sleeping", settings=settings, source=None
    )
    # As if no study had been named, but without measuring the built-in ones.
    pdf = build_paper(Path("paper/build"), Request(named=set(), measuring=named.measuring))
    assert "the failing study is not measured" in capsys.readouterr().err
    assert "because its rehearsal failed" in text_of(pdf)
    assert "Does a longer sleep take longer?" in text_of(pdf)


@pytest.mark.slow
def test_what_a_cell_adds_is_printed_once_whether_or_not_a_typst_file_names_it(monkeypatch):
    enter_new_project(monkeypatch)
    shutil.copytree(DATA / "own-study", "data/runs/ssh")
    notebook = nbformat.read("notebooks/71-analyse-your-study.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CELL))
    nbformat.write(notebook, "notebooks/71-analyse-your-study.ipynb")
    Path("paper/sections/ssh_login.typ").write_text(SECTION)
    text = text_of(build_paper(Path("paper/build"), Request(named=set(), source=Path("data/runs"))))
    for caption in ("The left-over plot. Measured over loopback", "The placed plot.", "The slowest trials."):
        assert text.count(caption) == 1
    assert "The mean of each metric" not in text  # This section leaves pqlab's own table out.
    (latency,) = re.findall(r"A login took (\S+) ms \(measured\)", text)
    assert rf"\newcommand{{\pqFirstLogin}}{{{latency}}}" in Path("paper/build/numbers.tex").read_text()


@pytest.mark.extra
@needs_latex
def test_a_new_projects_latex_paper_compiles_cleanly_by_its_readme(monkeypatch):
    enter_new_project(monkeypatch)
    blocks = re.findall(r"```sh\n(.*?)```", Path("README.md").read_text(), re.DOTALL)
    (commands,) = [block for block in blocks if "pdflatex" in block]
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", commands], env=environment, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr

    log = Path("latex/main.log").read_text(errors="replace")
    assert not re.findall("Overfull|undefined|LaTeX Warning", log)
    assert font_types("latex/main.pdf") == {"/Type0", "/Type1"}
    text = text_of("latex/main.pdf")
    summary = pqlab.load("data/reference/handshakes").table().set_index(["kem", "signature", "concurrency"])
    assert f"took {summary['latency_ms']['ML-KEM-512', 'ML-DSA-44', 1]:.3f} ms" in text
    for phrase in ("Table 1", "Figure 1", "reference run"):
        assert phrase.replace(" ", "") in text.replace(" ", "")
