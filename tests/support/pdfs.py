"""Reading a PDF file's words, size and fonts."""

import shutil
from pathlib import Path

import pypdf
import pytest

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def text_of(pdf):
    pages = pypdf.PdfReader(pdf).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split())


def supplement_of(paper):
    return Path(paper).with_name("supplement.pdf")


def width_in(pdf):
    return round(float(pypdf.PdfReader(pdf).pages[0].mediabox.width) / 72, 2)


def font_types(pdf):
    """The kinds of font, such as "/Type3", on its pages and in the figures that they include."""
    types = set()
    holders = list(pypdf.PdfReader(pdf).pages)
    while holders:
        resources = holders.pop().get("/Resources", pypdf.generic.DictionaryObject()).get_object()
        types.update(font.get_object()["/Subtype"] for font in _entries(resources, "/Font"))
        holders += [included.get_object() for included in _entries(resources, "/XObject")]
    return types


def _entries(resources, kind):
    return resources[kind].values() if kind in resources else []
