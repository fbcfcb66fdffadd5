"""`paper/about.yml`: the title, the authors and the user's own sections of a project's paper."""

from typing import Annotated, Any

import pydantic

from pqlab.errors import PqlabError
from pqlab.resources import locate
from pqlab.typed_input import TypedModel, one_of, read_yaml_file

_PARTS = ("introduction", "background", "method", "results", "claims", "discussion", "conclusion")
_OWN_FILES = ("contents.typ", "layout.typ", "paper.typ", "supplement.typ")


class Author(TypedModel):
    """An author. A plain name may stand for one."""

    name: str = pydantic.Field(min_length=1)
    affiliation: str = ""
    email: str = ""


class OwnSection(TypedModel):
    """A Typst file in the paper's folder, and the part of the paper that it follows."""

    file: str
    after: Annotated[str, one_of("part of the paper", *_PARTS)] = "results"


class About(TypedModel):
    """The content of `about.yml`. A project without that file has these defaults."""

    title: str = pydantic.Field(default="What Post-Quantum Cryptography Costs in 5G", min_length=1)
    authors: list[Author] = []
    sections: list[OwnSection] = []

    @pydantic.field_validator("authors", mode="before")
    @classmethod
    def _from_plain_names(cls, typed: Any) -> Any:
        return _as_records(typed, "name")

    @pydantic.field_validator("sections", mode="before")
    @classmethod
    def _from_plain_files(cls, typed: Any) -> Any:
        return _as_records(typed, "file")


def read_about() -> About:
    """Read and check the project's `about.yml`."""
    folder = locate("paper")
    file = folder / "about.yml"
    if not file.exists():
        return About()
    origin = "paper/about.yml"
    about = About.check(read_yaml_file(file) or {}, origin)
    typst_files = [it.name for it in folder.glob("*.typ")]
    for section in about.sections:
        if section.file in _OWN_FILES:
            raise PqlabError(
                f"{origin}: sections: '{section.file}' is one of pqlab's own files. Put your section into a new one."
            )
        if section.file not in typst_files:
            raise PqlabError(
                f"{origin}: sections: paper/ has no Typst file '{section.file}'. Put your section directly in "
                "that folder, and give its name with the ending .typ."
            )
    return about


def _as_records(typed: Any, key: str) -> list[Any]:
    """Take one entry or a list of them, each a mapping or only the value of `key`."""
    entries = typed if isinstance(typed, list) else [typed]
    return [{key: entry} if isinstance(entry, str) else entry for entry in entries if entry is not None]
