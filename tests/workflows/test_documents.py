"""The paper and its supplement, set from the real Typst files and a frozen run, without running any notebook."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pypdf
import pytest
from support.paths import DATA, ROOT
from support.pdfs import text_of
from support.projects import make_project

import pqlab
from pqlab import report
from pqlab.exhibits.findings import Finding, findings_as_text, findings_in
from pqlab.exhibits.paper import BUILD_LOG, added_so_far
from pqlab.exhibits.table import Table
from pqlab.exhibits.text import Numbers, Text
from pqlab.workflows.paper import additions, contents
from pqlab.workflows.paper.framing import add_framing
from pqlab.workflows.paper.reliability import add_reliability
from pqlab.workflows.paper.typesetting import typeset

pytestmark = pytest.mark.fast

SECTION = """
#import "../layout.typ": numbers, picture
#let abstract = [My own abstract.]
#let body = [The body refers to @tab-ssh_login-summary. #picture("ssh_login-means")]
#let appendix = [The appendix refers to @fig-ssh_login-means and @sec-ssh_login. #numbers("ssh_login-summary")]
"""


@pytest.fixture
def project():
    """A project with pqlab's Typst files, whose only run is of a study of its own."""
    make_project()
    shutil.copytree(ROOT / "paper", "paper", ignore=shutil.ignore_patterns("build"), dirs_exist_ok=True)
    Path("paper/sections/ssh_login.typ").write_text(SECTION)


def build(own_exhibits=()):
    out = Path("out")
    out.mkdir()
    (out / BUILD_LOG).touch()
    run = pqlab.load(DATA / "own-study")
    runs = {"ssh_login": run}
    verdicts = pqlab.claims(runs)
    paper = report.Paper(out)
    for exhibit in (
        report.summary_table(run),
        report.summary_figure(run),
        *report.claims_tables(verdicts, runs),
        report.claims_text(verdicts),
        report.claims_overview_table(verdicts, runs),
        report.claims_overview_text(verdicts, runs),
    ):
        paper.add(exhibit)
    count_before = len(added_so_far(out))
    for exhibit in own_exhibits:
        paper.add(exhibit)
    own = additions.keep_own(added_so_far(out)[count_before:], "ssh_login", out)
    add_framing(runs, out)
    sections = contents.sections(runs, {"sidecar": "it has no core."}, add_reliability(runs, out))
    typeset(out, sections, {"ssh_login": own})
    return text_of(out / "paper.pdf"), text_of(out / "supplement.pdf")


@pytest.mark.slow
def test_each_document_names_the_others_exhibits_and_a_study_that_was_not_run_takes_one_line(project):
    paper, supplement = build()
    assert "The body refers to Table S2." in paper
    assert "The appendix refers to Figure 2 and Section 4." in supplement
    assert "The appendix" not in paper
    assert "The body" not in supplement
    assert "My own abstract." in paper
    assert (
        "The handshakes, network, primitives, registration, harness and load studies were not run. " in paper
    )
    assert "The sidecar study was not run, because it has no core." in paper
    assert "Section 0" not in paper + supplement


def test_a_users_exhibits_reach_the_paper_under_keys_that_are_plain_words(project):
    keys = ("runs", "validation", "guidance", "studies")
    tables = [Table(key, f"My own {key}.", [("", "A")], [["1"]], pd.DataFrame({"a": [1]})) for key in keys]
    texts = [
        Text("threats", {"only": "My own threats."}),
        Text("ssh_login-findings", {"a headline": "My own findings."}),
    ]
    paper, _ = build([*tables, *texts])
    for name in (*keys, "threats", "findings"):
        assert paper.count(f"My own {name}.") == 1


def test_a_reference_to_nothing_stops_the_build(project):
    Path("paper/sections/ssh_login.typ").write_text(SECTION.replace("@sec-ssh_login", "@sec-mistyped"))
    with pytest.raises(pqlab.PqlabError, match="sec-mistyped"):
        build()


@pytest.mark.slow
def test_a_missing_exhibit_is_named_in_a_plain_error(project):
    Path("paper/sections/ssh_login.typ").write_text(
        SECTION.replace('picture("ssh_login-means")', 'picture("absent")')
    )
    with pytest.raises(pqlab.PqlabError, match=r"absent\.json.*must be added by a notebook"):
        build()


def test_title_authors_and_own_sections_come_from_the_project(project):
    title = "#1 $cost$ *of* @it"
    about = {
        "title": title,
        "authors": [{"name": "An_Author", "affiliation": "A <Lab>"}, "#Another"],
        "sections": [{"file": "why.typ", "after": "introduction"}, "more.typ"],
    }
    Path("paper/about.yml").write_text(json.dumps(about))
    Path("paper/why.typ").write_text('= My reasons\n#image("mine.svg")')
    Path("paper/mine.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    Path("paper/more.typ").write_text("= My further results")
    paper, supplement = build()
    for text in (paper, supplement):
        assert all(words in text for words in (title, "An_Author", "A <Lab>", "#Another"))
    headings = ["1 Introduction", "2 My reasons", "3 Background", "5 SSH logins", "6 My further results"]
    places = [paper.index(heading) for heading in headings]
    assert places == sorted(places)
    assert pypdf.PdfReader("out/paper.pdf").metadata.title == title


def finding(name):
    return Finding(f"{name} headline", f"{name} summary", f"{name} meaning", f"{name} evidence")


def test_findings_survive_being_saved_and_an_absent_one_is_left_out():
    text = findings_as_text(
        "mine", {"a": None, "b": finding("b"), "c": finding("c")}, Numbers(), {"note": "x"}
    )
    assert findings_in(text.paragraphs) == [finding("b"), finding("c")]
    assert text.paragraphs["a"] == ""


@pytest.mark.parametrize(
    ("estimate", "in_abstract"),
    [
        ("3.01 [3.00, 3.02]", "3.01"),
        ("1,200 [1,150, 1,250]", "1,200"),
        ("2.00 [1.95, 2.21]", "2.00 [1.95, 2.21]"),
        ("1.04 [0.97, 1.11]", "1.04 [0.97, 1.11]"),
        ("0.02 [−0.01, 0.05]", "0.02 [−0.01, 0.05]"),
        ("0 [0, 0]", "0 [0, 0]"),
    ],
)
def test_the_abstract_keeps_every_interval_that_is_not_narrow(estimate, in_abstract):
    assert contents.without_narrow_intervals(f"It took {estimate} ms.") == f"It took {in_abstract} ms."


def leaders(counts):
    findings = {
        study: [finding(f"{study} {rank}") for rank in range(count)] for study, count in counts.items()
    }
    return [it.headline.removesuffix(" headline") for _, it in contents.leading_findings(findings)]


def test_the_abstract_takes_each_studys_first_finding_before_any_second():
    every_study = dict.fromkeys(
        ("handshakes", "network", "primitives", "sidecar", "registration", "harness"), 2
    )
    assert leaders(every_study) == [
        "handshakes 0",
        "network 0",
        "primitives 0",
        "registration 0",
        "harness 0",
    ]
    assert leaders({"handshakes": 6, "load": 0}) == [f"handshakes {rank}" for rank in range(5)]
    assert leaders({"handshakes": 3, "network": 1}) == [
        "handshakes 0",
        "handshakes 1",
        "handshakes 2",
        "network 0",
    ]
