"""Running Typst on the paper and on its supplement, each of which may refer to the other."""

import json
from pathlib import Path
from typing import Any

import typst

from pqlab.errors import PqlabError

PAPER = "paper"
SUPPLEMENT = "supplement"


def documents_in(source: Path) -> list[str]:
    """Name the documents that a folder of Typst files makes. A project from an earlier release has no supplement."""
    return [name for name in (PAPER, SUPPLEMENT) if (source / f"{name}.typ").is_file()]


def compile_pdfs(folder: Path) -> None:
    """Write each document's PDF, from the copy of the paper's source in `folder`."""
    documents = documents_in(folder / "source")
    try:
        places: dict[str, str] = {}
        if SUPPLEMENT in documents:
            for document in documents:
                places |= _labelled_places(folder, document)
        for document in documents:
            (folder / f"{document}.pdf").write_bytes(_compiled(folder, document, places))
    except RuntimeError as error:  # A query raises this, and a compilation its subclass TypstError.
        raise PqlabError(
            f"the paper could not be set: {error}. Each table, figure and text that the Typst files name must be "
            "added by a notebook."
        ) from error


def _labelled_places(folder: Path, document: str) -> dict[str, str]:
    """Find what each label of a document is called, such as "Table S3". `layout.typ` lists them under `<places>`."""
    compiler = typst.Compiler(
        str(folder / "source" / f"{document}.typ"), root=str(folder), ignore_system_fonts=True
    )
    places: dict[str, str] = {}
    for listed in json.loads(compiler.query("<places>", field="value")):
        places |= listed
    return places


def _compiled(folder: Path, document: str, places: dict[str, str]) -> bytes:
    """Typst can fail to tag a PDF whose references run between floats (typst/typst#8776). They then go last."""
    options: dict[str, Any] = {
        "root": str(folder),
        "ignore_system_fonts": True,
        "sys_inputs": {"places": json.dumps(places)},
    }
    try:
        pdf = typst.compile(str(folder / "source" / f"{document}.typ"), **options)
    except typst.TypstError as error:
        if "internal error" not in str(error):
            raise
        with_references_last = (
            f'#show bibliography: it => place.flush() + it\n#include "/source/{document}.typ"'
        )
        pdf = typst.compile(with_references_last.encode(), **options)
    assert isinstance(pdf, bytes)
    return pdf
