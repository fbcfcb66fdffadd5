"""Text stays text in CSV and in LaTeX."""

import csv
import io

import pandas as pd
import pytest
from support.paths import ROOT

from pqlab.text import escaping

pytestmark = pytest.mark.fast


def test_text_stays_text_in_csv_and_numbers_stay_numbers():
    frame = pd.DataFrame({"host": pd.Categorical(["=1+1", "@pi", "a_b"]), "=x": [-1.5, 2, 3]})
    assert list(csv.reader(io.StringIO(escaping.csv_text(frame)))) == [
        ["host", "'=x"],
        ["'=1+1", "-1.5"],
        ["'@pi", "2.0"],
        ["a_b", "3.0"],
    ]


def test_text_stays_text_in_latex():
    assert escaping.latex(r"=a_b#$&%{}\input") == r"=a\_b\#\$\&\%\{\}\textbackslash{}input"


def test_every_symbol_in_our_own_words_is_one_that_latex_can_set():
    sources = [*ROOT.glob("pqlab/**/*.py"), *ROOT.glob("pqlab/**/*.yml"), *ROOT.glob("data/published/*.yml")]
    symbols = set("".join(file.read_text() for file in sources))
    escaped = escaping.latex("".join(symbols))
    # LaTeX itself knows Latin-1 and curly quotes.
    assert {symbol for symbol in escaped if ord(symbol) > 255} == set("“”")
