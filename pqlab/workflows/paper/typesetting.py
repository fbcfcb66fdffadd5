"""The folder that a paper is built in, and setting the PDF there with Typst."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import typst

from pqlab.errors import PqlabError
from pqlab.exhibits import macros
from pqlab.exhibits.paper import BUILD_LOG, AddedExhibit
from pqlab.exhibits.reliability import CAUTIONS
from pqlab.folders import disk_errors, exclusive
from pqlab.resources import locate
from pqlab.workflows.paper import additions
from pqlab.workflows.paper.contents import Section
from pqlab.workflows.paper.request import PAPER_SOURCES

_MARKER = ".pqlab-build"
_STAGING = ".pqlab-unfinished"
_GENERATED = (
    "tables",
    "figures",
    "text",
    "notebooks",
    "source",
    macros.FOR_LATEX,
    macros.FOR_TYPST,
    "paper.pdf",
)
_WITH_REFERENCES_LAST = b'#show bibliography: it => place.flush() + it\n#include "/source/paper.typ"'


@contextlib.contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to build in, and then move the result into `folder`.

    The earlier paper stays until the new one is whole, and none of its files can stand in for a missing input.
    """
    if not (folder / _MARKER).exists():
        for name in _GENERATED:
            if (folder / name).exists():
                raise PqlabError(
                    f"{folder} already holds '{name}', which pqlab did not make. Choose another --out."
                )
    with disk_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARKER).touch()
    with exclusive(folder):
        staging = folder / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        (staging / BUILD_LOG).touch()
        try:
            yield staging
        finally:
            # After a failure, the user may run the executed notebooks again by hand.
            (staging / BUILD_LOG).unlink(missing_ok=True)
        for name in _GENERATED:
            _replace(folder / name, staging / name)
        shutil.rmtree(staging)


def has_section(study: str) -> bool:
    """Whether the paper's source has a section for the study. If not, it gets the default one."""
    return (locate("paper") / "sections" / f"{study}.typ").is_file()


def typeset(folder: Path, sections: list[Section], own_exhibits: Mapping[str, list[AddedExhibit]]) -> None:
    """Write `paper.pdf` and the files of macros, from the exhibits that the notebooks saved in `folder`.

    Args:
        folder: The folder of the build.
        sections: The paper's sections.
        own_exhibits: By study, the user's own exhibits. Those that no Typst file prints end that study's section.
    """
    source = folder / "source"
    _copy_sources(source)
    for section in sections:
        if section.measured and not has_section(section.name):
            _write_default_section(source, section.name)
    if not any(f'"{CAUTIONS}"' in file.read_text(encoding="utf-8") for file in source.rglob("*.typ")):
        _add_cautions_to_abstract(folder / "text")
    macros.gather(folder)

    _write_contents(folder, sections)  # The paper cannot be read without it, and `unprinted` reads the paper.
    left_over = {study: additions.unprinted(folder, added) for study, added in own_exhibits.items()}
    extended = []
    for section in sections:
        exhibits = section.exhibits + left_over.get(section.name, [])
        extended.append(replace(section, exhibits=exhibits))
    _write_contents(folder, extended)
    for study, added in left_over.items():
        # The `paper.typ` of an early project does not print a section's list of exhibits.
        additions.append_to_section(source, study, additions.unprinted(folder, added))
    compile_pdf(folder)


def _write_contents(folder: Path, sections: list[Section]) -> None:
    source = folder / "source"
    references = sorted(str(file.relative_to(source)) for file in source.rglob("*.bib"))
    contents = {"studies": [asdict(section) for section in sections], "references": references}
    (folder / "text" / "contents.json").write_text(json.dumps(contents, ensure_ascii=False), encoding="utf-8")


def compile_pdf(folder: Path) -> None:
    """Run Typst on the copy of the paper's source in `folder`."""
    try:
        pdf = _compiled(folder)
    except typst.TypstError as error:
        raise PqlabError(
            f"the paper could not be set: {error}. Each table, figure and text that the Typst files name must be "
            "added by a notebook."
        ) from error
    (folder / "paper.pdf").write_bytes(pdf)


def _compiled(folder: Path) -> bytes:
    """Typst can fail to tag a PDF whose references run between floats (typst/typst#8776). They then go last."""
    options: dict[str, Any] = {"root": str(folder), "ignore_system_fonts": True}
    try:
        pdf = typst.compile(str(folder / "source" / "paper.typ"), **options)
    except typst.TypstError as error:
        if "internal error" not in str(error):
            raise
        pdf = typst.compile(_WITH_REFERENCES_LAST, **options)
    assert isinstance(pdf, bytes)
    return pdf


def _add_cautions_to_abstract(texts: Path) -> None:
    """Append the cautions to the claims' abstract, for a project whose older `paper.typ` does not print them."""
    cautions = json.loads((texts / f"{CAUTIONS}.json").read_text(encoding="utf-8"))
    claims_file = texts / "claims.json"
    if not claims_file.exists():
        return
    claims = json.loads(claims_file.read_text(encoding="utf-8"))
    claims["abstract"] = " ".join([claims["abstract"], *cautions.values()])
    claims_file.write_text(json.dumps(claims, ensure_ascii=False, indent=1), encoding="utf-8")


def _replace(old: Path, new: Path) -> None:
    if old.is_dir():
        shutil.rmtree(old)
    else:
        old.unlink(missing_ok=True)
    new.rename(old)


def _copy_sources(destination: Path) -> None:
    source = locate("paper")
    (destination / "sections").mkdir(parents=True)
    for pattern in PAPER_SOURCES:
        for file in source.glob(pattern):
            shutil.copyfile(file, destination / file.relative_to(source))


def _write_default_section(source: Path, study: str) -> None:
    (source / "sections" / f"{study}.typ").write_text(additions.default_section(study), encoding="utf-8")
