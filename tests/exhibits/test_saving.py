"""`exhibit.save`, to one file or to a folder."""

from pathlib import Path

import pandas as pd
import pytest
from support.paths import REFERENCE
from support.pdfs import font_types, text_of

import pqlab
from pqlab import PqlabError, report
from pqlab.study import Figure, Table, Text

pytestmark = pytest.mark.fast

TABLE = Table.from_frame("costs", "The costs.", pd.DataFrame({"name": ["#a$"], "ms": [1.23456]}))
TEXT = Text("remark", {"only": "It took #1.23$."}, {"wait": "1.23"})
FIGURE = Figure.absent("plot", "A plot.", "Nothing.")


@pytest.mark.parametrize("exhibit", [TABLE, TEXT, FIGURE], ids=["table", "text", "figure"])
@pytest.mark.parametrize(
    ("name", "mark"), [("x.PDF", b"%PDF"), (Path("a/x.png"), b"PNG"), ("x.Svg", b"<svg")]
)
def test_any_exhibit_is_saved_as_a_picture(exhibit, name, mark):
    exhibit.save(name)
    assert mark in Path(name).read_bytes()[:400]


def test_a_tables_and_a_texts_files_hold_their_words():
    for name in ("table.pdf", "table.csv", "table.tex"):
        TABLE.save(name)
    for name in ("text.pdf", "text.csv", "text.tex"):
        TEXT.save(name)
    assert text_of("table.pdf") == "The costs. name ms #a$ 1.23"
    assert Path("table.csv").read_text() == "name,ms\n#a$,1.23456\n"
    assert Path("table.tex").read_text() == TABLE.to_latex()
    assert text_of("text.pdf") == "It took #1.23$."
    assert Path("text.csv").read_text() == "name,text\nwait,1.23\nonly,It took #1.23$.\n"
    assert Path("text.tex").read_text().startswith(r"\newcommand{\pqRemarkWait}{1.23}")


def test_a_figures_float_has_its_pdf_beside_it():
    FIGURE.save("figs/mine.tex")
    assert "/mine.pdf}" in Path("figs/mine.tex").read_text()
    assert text_of("figs/mine.pdf") == "Nothing."


def test_savefig_works_as_matplotlibs_without_type_3_fonts():
    FIGURE.savefig("x.pdf", transparent=True)
    assert font_types("x.pdf") == {"/Type0"}


@pytest.mark.parametrize("folder", ["figs", "draft.v2", "new.pdf/", "there.pdf"])
def test_a_folder_gets_every_file(folder):
    Path("there.pdf").mkdir()
    TABLE.save(folder=folder)
    assert sorted(file.name for file in Path(folder, "tables").iterdir()) == [
        "costs.csv",
        "costs.json",
        "costs.tex",
    ]


@pytest.mark.parametrize(
    ("name", "says"), [("x.jpg", "End the name in .pdf"), ("x.csv", "Save the DataFrame")]
)
def test_what_cannot_be_written_is_refused(name, says):
    with pytest.raises(PqlabError, match=says):
        FIGURE.save(name)
    assert not Path(name).exists()


def test_a_built_in_figure_names_the_table_that_holds_its_numbers():
    figure = report.latency_distributions(pqlab.load(REFERENCE), kems="x25519", concurrency=1)
    with pytest.raises(PqlabError, match=r'run\.table\("latency_quantiles"\)\.to_csv'):
        figure.save("x.csv")
