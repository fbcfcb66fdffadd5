"""`paper/about.yml`, as users type it."""

from pathlib import Path

import pytest
from support.projects import make_project

from pqlab import PqlabError
from pqlab.workflows.paper.about import About, Author, OwnSection, read_about
from pqlab.workflows.paper.request import check_request

pytestmark = pytest.mark.fast


def about_of(text):
    make_project()
    Path("paper/about.yml").write_text(text)
    Path("paper/mine.typ").touch()
    return read_about()


def test_pqlabs_own_paper_names_no_author():
    assert read_about() == About()
    assert About().authors == []


@pytest.mark.parametrize("text", ["", "# Nothing yet.\n", "title:\nauthors:\nsections:\n"])
def test_a_file_without_entries_gives_the_defaults(text):
    assert about_of(text) == About()


@pytest.mark.parametrize(
    "text", ["authors: First Author", "Authors: [First Author]", "authors:\n  - Name: First Author\n  -\n"]
)
def test_an_author_may_be_a_plain_name(text):
    assert about_of(text).authors == [Author(name="First Author")]


def test_a_section_follows_the_results_unless_it_names_a_part():
    about = about_of("sections:\n  - mine.typ\n  - {file: mine.typ, after: Introduction}")
    assert about.sections == [OwnSection(file="mine.typ"), OwnSection(file="mine.typ", after="introduction")]
    assert about.sections[0].after == "results"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel: Mine", "Did you mean 'title'"),
        ("title: Costs: a study", "paper/about.yml, line 1"),
        ("authors:\n  - affiliation: Somewhere", "authors.name: this is required"),
        ("sections: missing.typ", "paper/ has no Typst file 'missing.typ'"),
        ("sections: ../mine.typ", "paper/ has no Typst file '../mine.typ'"),
        ("sections: paper.typ", "'paper.typ' is one of pqlab's own files"),
        ("sections: {file: mine.typ, after: intro}", "introduction"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_measured(text, message):
    about_of("")
    Path("paper/about.yml").write_text(text)
    with pytest.raises(PqlabError) as refusal:
        check_request(testbed=None, profile=None, studies=None, settings={}, source=None)
    assert message in str(refusal.value)
