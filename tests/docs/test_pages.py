"""The manual is whole: its generated pages are current, and its index and pqlab's messages lead to real pages."""

import re

import pytest
from support import reference_pages
from support.paths import ROOT

pytestmark = pytest.mark.fast

DOCS = ROOT / "docs"
PAGES = sorted(str(page.relative_to(DOCS)) for page in DOCS.rglob("*.md"))
WALK_THROUGHS = {"tutorial.md", "how-to/two-pis.md"}
"""Each of these is one long example, in numbered steps."""


def test_the_generated_pages_are_current():
    for name, text in reference_pages.pages().items():
        assert (reference_pages.FOLDER / name).read_text() == text, "run `make docs`"


def test_the_index_links_to_every_page():
    linked = set(re.findall(r"\]\(([\w./-]+\.md)", (DOCS / "README.md").read_text()))
    assert linked == set(PAGES) - {"README.md"}


@pytest.mark.parametrize("page", sorted(set(PAGES) - WALK_THROUGHS))
def test_a_page_opens_with_its_purpose_and_an_example(page):
    opening = re.split(r"\n## ", (DOCS / page).read_text())[0]
    _title, _, purpose, *_ = opening.splitlines()
    assert purpose[0].isalpha() or purpose[0] in "`["
    assert "```" in opening


def test_each_page_that_the_source_names_exists():
    files = [*ROOT.glob("pqlab/**/*.py"), *ROOT.glob("pqlab/template/*.*"), *ROOT.glob("paper/*.yml")]
    named = set()
    for file in [*files, *ROOT.glob("scripts/*.*"), ROOT / "Makefile"]:
        named.update(re.findall(r"\bdocs/([\w./-]+\.md)", file.read_text()))
    assert named
    assert named <= set(PAGES)
