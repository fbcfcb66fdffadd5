"""Whatever a user or a file calls something, every output shows that name and nothing else happens."""

import csv
import io
import json
import re
import shutil
import subprocess
import unicodedata
from html.parser import HTMLParser
from pathlib import Path

import matplotlib.figure
import pandas as pd
import pypdf
import pytest
import typst
import yaml
from hypothesis import example, given, strategies
from support.imports import LIBOQS_PREAMBLE, speed_run
from support.paths import ROOT
from support.pdfs import needs_latex
from support.projects import make_project

import pqlab
from pqlab import report
from pqlab.exhibits.keys import macro_names, safe_key
from pqlab.exhibits.macros import joined_macros
from pqlab.report import primitives
from pqlab.study import Figure, Table, Text
from pqlab.text.plain import render

# Each name, and how it is shown if that is not as it was typed.
NAMES = {
    r"x}\input{evil}": None,
    "_first & 50% #1 ~^": None,
    r"$\bad{$ ^^5cinput": None,
    '=cmd|"a",b': None,
    "<b>a</b><script>&amp;": None,
    '#panic("no") *a* @b `c`': None,
    "[1em] a--b ''c'' ,,d": None,
    "Müller Łęcka þ": None,
    "two\nlines\r\nor\rthree": "two lines or three",
    "\x1b[2Jred\x07\u202e": r"\x1b[2Jred\x07\u202e",
}
SHOWN = [shown or name for name, shown in NAMES.items()]
# One name with something for each language, for the tests that make whole runs.
AWKWARD = "_x}\\input{evil} $\\bad$ <b>#a&50%"


def without_spaces(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def text_of_pdf(content):
    pages = pypdf.PdfReader(io.BytesIO(content)).pages
    return without_spaces("".join(page.extract_text() for page in pages))


class Page(HTMLParser):
    """The text and the tags of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.tags = set()
        self.feed(html)

    def handle_starttag(self, tag, _attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def exhibits_of(name):
    """Make a table and a text that hold the name six times between them, and in their keys."""
    data = pd.DataFrame({name: [name]})
    return [Table(name, name, [(name, name)], [[name]], data), Text(name, {"a": name, "b": name})]


def set_with_typst(exhibits):
    folder = Path("typst")
    lines = [
        '#import "layout.typ": generated',
        "#set page(width: 60cm, height: 80cm)",
        "#set text(hyphenate: false)",
    ]
    for exhibit in exhibits:
        exhibit.save(folder)
        key = json.dumps(exhibit.file(folder, "json").stem, ensure_ascii=False)
        lines.append(f'#generated("{exhibit.kind}", {key})\n#pagebreak()')
    shutil.copy(ROOT / "paper/layout.typ", folder)
    (folder / "names.typ").write_text("\n".join(lines))
    return text_of_pdf(typst.compile(str(folder / "names.typ"), root=str(folder), ignore_system_fonts=True))


def set_with_latex(source):
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}\listoftables"
    Path("names.tex").write_text(f"{preamble}\n{source}\n\\end{{document}}")
    for _ in range(2):  # The second pass reads the labels and the captions back.
        done = subprocess.run(["pdflatex", "-halt-on-error", "names.tex"], capture_output=True, input=b"")
        assert done.returncode == 0, done.stdout[-2000:]
    assert b"multiply" not in done.stdout
    return text_of_pdf(Path("names.pdf").read_bytes())


@pytest.mark.fast
@pytest.mark.parametrize(("name", "shown"), list(zip(NAMES, SHOWN, strict=True)))
def test_a_name_is_text_in_html_csv_and_a_terminal(name, shown):
    table, text = exhibits_of(name)
    page = Page(table._repr_html_() + text._repr_html_())
    assert without_spaces(page.text) == 6 * without_spaces(shown)
    assert page.tags == {"p", "div", "table", "thead", "tbody", "tr", "th", "td"}

    guarded = f"'{name}" if name.startswith("=") else name
    rows = csv.reader(io.StringIO(table.files()["csv"].decode(), newline=""))
    assert list(rows) == [[guarded], [guarded]]

    with_a_note = pd.DataFrame({name: [name, name], "source": name})
    assert "".join(render(with_a_note, "text")).splitlines() == [shown, shown, shown, "", f"source: {shown}"]
    assert "".join(render(with_a_note, "latex")).splitlines()[0] == f"% source: {shown}"
    assert "\x1b" not in f"{table!r} {text!r} {pqlab.PqlabError(name)}"


@pytest.mark.fast
def test_a_name_is_text_in_typst():
    printed = set_with_typst([exhibit for name in NAMES for exhibit in exhibits_of(name)])
    assert [printed.count(without_spaces(shown)) for shown in SHOWN] == [6] * len(NAMES)


@pytest.mark.extra
@needs_latex
def test_a_name_is_text_in_latex():
    pairs = [exhibits_of(name) for name in [*NAMES, "東京 Яр 😀", "kex1", "kex2"]]
    macros = joined_macros({text.key: text.files()["tex"].decode() for _, text in pairs})
    uses = [rf"{name}\par" for name in re.findall(r"\\newcommand\{(\\\w+)\}", macros)]
    tables = [table.to_latex() + r"\clearpage" for table, _ in pairs]
    printed = set_with_latex("\n".join([macros, *uses, *tables]))
    # The list of tables repeats each caption. LaTeX draws `_` and accents, so they cannot be read back.
    for part in (r"x}\input{evil}", "&50%#1", '=cmd|"a",b', "<script>", "[1em]a--b", "[U+6771]", r"\x1b[2J"):
        assert printed.count(part) == 7, part


@pytest.mark.fast
@given(strategies.lists(strategies.text(), unique=True))
@example(["a/b", "a\\b", "a%b", "a-b", "a b", "a  b", "a_b", "../a", "é" * 300, "é" * 301, "\udcfc"])
def test_different_names_give_different_keys_and_macros(names):
    keys = [safe_key(name) for name in names]
    assert len(set(keys)) == len(names)
    for key in keys:
        assert safe_key(key) == key
        assert len(key.encode()) < 250
        assert not re.search(r"^\.|[/\\{}%#~^$&\n]", key)
    macros = macro_names(names + names)
    assert len(set(macros)) == 2 * len(names)
    assert re.fullmatch("[A-Za-z]*", "".join(macros))


@pytest.mark.fast
def test_ordinary_names_keep_their_keys_and_macros():
    for key in ("end-to-end-hoque2026", "ratios-pi_5.old", "ratios-my run (2)", "ratios-Müller"):
        assert safe_key(key) == key
    phrases = ["tls13-about cells", "a p95", "a p99"]
    assert macro_names(phrases) == ["TlsAboutCells", "APNineFive", "APNineNine"]


@pytest.mark.fast
def test_a_users_own_figure_keeps_the_formulas_of_its_ticks():
    drawn = matplotlib.figure.Figure()
    drawn.subplots().semilogy([1, 1000])
    assert text_of_pdf(Figure("own", "", drawn).render("pdf")).endswith("100101102103")


def assert_name_is_shown(exhibits):
    """Each exhibit holds `AWKWARD`. Check that it gets through Typst, matplotlib and HTML, and not into LaTeX."""
    for exhibit in exhibits:
        assert exhibit.key == safe_key(exhibit.key)
        assert without_spaces(AWKWARD) in set_with_typst([exhibit]), exhibit.key
        if exhibit.kind != "figures":
            assert r"\input" not in exhibit.file(Path("typst"), "tex").read_text()
            assert "b" not in Page(exhibit._repr_html_()).tags


@pytest.mark.fast
def test_the_names_of_an_import_are_text():
    file = Path(AWKWARD + ".csv")
    rows = [f"{kem},ML-DSA-44,{clients},{clients + 1}" for kem in (AWKWARD, "X25519") for clients in (1, 4)]
    file.write_text("\n".join(["kem,signature,concurrency,latency_ms", *rows]))
    handshakes = pqlab.import_results(file, out=AWKWARD, host=AWKWARD, origin=AWKWARD)
    figure = report.against_concurrency(handshakes, "latency_ms")
    assert without_spaces(AWKWARD) in text_of_pdf(figure.render("pdf"))  # In the legend.
    assert_name_is_shown([report.end_to_end_table(handshakes), figure])

    times_us = {"keygen": 1, "encaps": 2, "decaps": 3}
    file.write_text(LIBOQS_PREAMBLE + speed_run(AWKWARD, times_us))
    speeds = pqlab.import_results(file, out="speeds", host=AWKWARD)
    assert_name_is_shown([primitives.comparison_table(pqlab.compare(speeds, speeds))])


def test_the_names_of_a_users_study_and_testbed_are_text():
    make_project(
        odd=f"""
        from pqlab.study import Grid, Study

        class Odd(Study):
            class Parameters(Study.Parameters):
                variant: Grid[str] = [{AWKWARD!r}]
                remark: str = {AWKWARD!r}

            def measure(self, lab, trial):
                yield {{{AWKWARD + " kB/s"!r}: trial.number}}
        """
    )
    model = {"idle_w": 2, "busy_core_w": 1, "source": AWKWARD}
    host = {"ssh": "local", "power": "none", "power_model": model}
    hosts = {AWKWARD: host | {"role": "server"}, "=client": host | {"role": "client"}}
    Path("lab.yml").write_text(yaml.safe_dump({"hosts": hosts}))
    run = pqlab.run("odd", testbed="lab.yml", repetitions=2)
    figure = report.summary_figure(run, AWKWARD + " kB/s")
    assert text_of_pdf(figure.render("pdf")).count(without_spaces(AWKWARD)) == 2  # A tick and an axis.
    assert_name_is_shown([report.study_text(run), report.summary_table(run), figure])
    page = Page(pqlab.load_testbed("lab.yml")._repr_html_())
    assert AWKWARD in page.text
