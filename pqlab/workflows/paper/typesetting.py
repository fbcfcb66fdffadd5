"""The folder that a paper is built in, and the steps from its exhibits to the PDFs."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.exhibits import macros
from pqlab.exhibits.paper import BUILD_LOG, AddedExhibit
from pqlab.exhibits.reliability import CAUTIONS
from pqlab.folders import disk_errors, exclusive
from pqlab.resources import locate
from pqlab.workflows.paper import additions
from pqlab.workflows.paper.contents import Section, write_contents
from pqlab.workflows.paper.documents import compile_pdfs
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
    "supplement.pdf",
)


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


def typeset(folder: Path, sections: list[Section], own_exhibits: Mapping[str, list[AddedExhibit]]) -> None:
    """Write the PDFs and the files of macros, from the exhibits that the notebooks saved in `folder`.

    Args:
        folder: The folder of the build.
        sections: The paper's sections.
        own_exhibits: By study, the user's own exhibits. Those that no Typst file prints end that study's section.
    """
    source = folder / "source"
    _copy_sources(source)
    for section in sections:
        if section.measured and not additions.has_section(section.name):
            _write_default_section(source, section.name)
    if not any(f'"{CAUTIONS}"' in file.read_text(encoding="utf-8") for file in source.rglob("*.typ")):
        _add_cautions_to_abstract(folder / "text")
    macros.gather(folder)

    write_contents(folder, sections)  # The paper cannot be read without it, and `unprinted` reads the paper.
    left_over = {study: additions.unprinted(folder, added) for study, added in own_exhibits.items()}
    write_contents(
        folder, [replace(section, own_exhibits=left_over.get(section.name, [])) for section in sections]
    )
    for study, added in left_over.items():
        # The `paper.typ` of an early project does not print a section's list of exhibits.
        additions.append_to_section(source, study, additions.unprinted(folder, added))
    compile_pdfs(folder)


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
    if new.exists():  # A project may have no supplement.
        new.rename(old)


def _copy_sources(destination: Path) -> None:
    source = locate("paper")
    for subfolder in ("parts", "sections"):
        (destination / subfolder).mkdir(parents=True)
    for pattern in PAPER_SOURCES:
        for file in source.glob(pattern):
            shutil.copyfile(file, destination / file.relative_to(source))


def _write_default_section(source: Path, study: str) -> None:
    (source / "sections" / f"{study}.typ").write_text(additions.default_section(study), encoding="utf-8")
