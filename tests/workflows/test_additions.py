"""How the Typst paper prints what a user has added, without running any notebook."""

import shutil
from pathlib import Path

import pandas as pd
import pypdf
import pytest
import typst
from matplotlib.figure import Figure as Plot
from support.paths import ROOT
from support.pdfs import text_of
from support.projects import make_project

from pqlab import report
from pqlab.exhibits.paper import AddedExhibit
from pqlab.exhibits.reliability import CAUTIONS
from pqlab.study import Figure, Text
from pqlab.workflows.paper import additions
from pqlab.workflows.paper.contents import Section
from pqlab.workflows.paper.pipeline import _analysis_steps
from pqlab.workflows.paper.typesetting import typeset

pytestmark = pytest.mark.fast

PAPER = """
#import "layout.typ": article, generated
#import "sections/mine.typ": body
#show: article.with(title: [Title], abstract: [])
#body
"""
LIST = '#for it in json("/text/contents.json").studies.first().exhibits { generated(it.kind, it.key) }'


def plot():
    figure = Plot(figsize=(5, 2))
    figure.subplots().plot([1, 2])
    return figure


def build(exhibits, source):
    make_project()
    Path("paper/sections").mkdir()
    Path("paper/sections/mine.typ").write_text("#let body = [The section.]")
    Path("paper/paper.typ").write_text(source)
    shutil.copy(ROOT / "paper/layout.typ", "paper")
    report.Paper("out").add(Text(CAUTIONS, {}))
    section = Section("mine", "Mine", measured=True, gaps="", obstacle="", claims=None)
    typeset(Path("out"), [section], {"mine": [AddedExhibit(it.kind, it.key) for it in exhibits]})
    return "out/paper.pdf"


@pytest.mark.parametrize(
    "source", [PAPER + LIST, PAPER], ids=["with a list of exhibits", "as the first release"]
)
def test_each_kind_is_printed_once(source):
    paper = report.Paper("out")
    exhibits = [
        paper.add(plot(), key="a.1", caption="My plot."),
        paper.add(pd.Series([1.5]), key="a.1", caption="My table."),
        paper.add(Text("a", {"only": "My remark."})),
    ]
    text = text_of(build(exhibits, source))
    assert [text.count(words) for words in ("The section.", "My plot.", "My table.", "My remark.")] == [1] * 4


@pytest.mark.parametrize(
    ("width", "printed_in"), [("column", 3.4), (5, 5), ("page", 18 / 2.54), (None, 18 / 2.54)]
)
def test_a_figure_has_its_true_size_unless_it_was_made_as_in_earlier_releases(width, printed_in):
    figure = report.Paper("out").add(Figure("mine", "", plot()), width=width)
    page = pypdf.PdfReader(build([figure], PAPER + LIST)).pages[0]
    scales = []

    def note_scale(operator, _operands, matrix, _text_matrix):
        if operator == b"Do":
            scales.append(matrix[0])

    page.extract_text(visitor_operand_before=note_scale)
    assert scales[0] * figure.figure.get_figwidth() == pytest.approx(printed_in, abs=0.01)


def test_a_built_in_study_that_is_newer_than_the_project_gets_its_exhibits_printed():
    make_project()
    Path("paper/paper.typ").write_text(PAPER.replace("mine", "registration"))
    shutil.copy(ROOT / "paper/layout.typ", "paper")
    assert [step.notebook for step in _analysis_steps("registration", Path("run"), {})] == [
        "46-analyse-registration"
    ]

    paper = report.Paper("out")
    paper.add(Text(CAUTIONS, {}))
    paper.add(Text("registration", {"only": "What the notebook shows."}))
    kept = additions.keep_own([AddedExhibit("text", "registration")], "registration", Path("out"))
    section = Section("registration", "Registration", measured=True, gaps="", obstacle="", claims=None)
    typeset(Path("out"), [section], {"registration": kept})
    assert "What the notebook shows." in text_of("out/paper.pdf")


def test_a_table_that_a_section_prints_through_its_own_function_is_not_taken_for_the_users():
    added = [AddedExhibit("tables", "primitives-sizes"), AddedExhibit("tables", "primitives-mine")]
    assert additions.keep_own(added, "primitives", Path("out")) == added[1:]


def test_the_paper_is_set_again_after_an_internal_error_of_typst(monkeypatch):
    compile_source = typst.compile

    def fail_on_the_plain_paper(source, **options):
        if isinstance(source, str):
            raise typst.TypstError("internal error: parent group", "")
        return compile_source(source, **options)

    monkeypatch.setattr(typst, "compile", fail_on_the_plain_paper)
    assert "The section." in text_of(build([], PAPER))
