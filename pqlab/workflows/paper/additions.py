"""Finding the exhibits that a user's cells and functions added and that no Typst file prints."""

import json
from importlib.resources import files
from pathlib import Path

import typst

from pqlab import discovery
from pqlab.exhibits.findings import findings_key
from pqlab.exhibits.keys import safe_key
from pqlab.exhibits.paper import AddedExhibit
from pqlab.resources import locate, shipped
from pqlab.workflows.claim_exhibits import claims_key
from pqlab.workflows.paper.documents import documents_in

_PRINTED_BY = {"figures": "picture", "tables": "numbers", "text": "said"}
"""The function of `layout.typ` for each kind of exhibit. Every release has had these."""
_EMPTY_SECTION = "#let abstract = []\n#let body = []\n#let appendix = []\n"


def has_section(study: str) -> bool:
    """Whether the paper's source has a section for the study. If not, it gets the default one."""
    return (locate("paper") / "sections" / f"{study}.typ").is_file()


def default_section(study: str) -> str:
    """Write the Typst source of a study that has no section of its own."""
    if study in discovery.built_in_names():
        # The project is older than the study, so its layout cannot set pqlab's section. The exhibits are appended.
        return _EMPTY_SECTION
    template = (files("pqlab.workflows.paper") / "default_section.typ").read_text(encoding="utf-8")
    # A manifest's study has only letters, digits, "-" and "_", so it is safe in a Typst string and a path.
    return template.replace("STUDY", study)


def keep_own(added: list[AddedExhibit], study: str, folder: Path) -> list[AddedExhibit]:
    """Keep the user's own tables, figures and texts, and those of a built-in study that has no section.

    pqlab's others are left out, since a user may have taken one out of the paper on purpose. So are single numbers.
    """
    shipped_source = _shipped_source(study)
    # No Typst file spells these keys out.
    computed = [AddedExhibit("tables", claims_key(name)) for name in discovery.study_names()]
    computed += [AddedExhibit("text", findings_key(name)) for name in discovery.built_in_names()]
    own = []
    for exhibit in added:
        key = safe_key(exhibit.key)
        is_built_in = exhibit in computed or _is_named_in(shipped_source, exhibit, study)
        is_number = (folder / exhibit.kind / f"{key}.typ").exists()
        if not is_built_in and not is_number:
            own.append(AddedExhibit(exhibit.kind, key))
    return own


def _shipped_source(study: str) -> str:
    """Join pqlab's own Typst files that may print an exhibit of the study."""
    patterns = ["*.typ", "parts/*.typ"]
    if has_section(study):
        patterns.append(f"sections/{study}.typ")
    source = default_section(study)
    for pattern in patterns:
        for file in shipped("paper").glob(pattern):
            source += file.read_text(encoding="utf-8")
    return source


def _is_named_in(source: str, exhibit: AddedExhibit, study: str) -> bool:
    key = safe_key(exhibit.key)
    if exhibit.kind == "tables" and key.startswith(f"{study}-"):
        return f'"{key}"' in source  # A section may print its tables through a function of its own.
    return f'{_PRINTED_BY[exhibit.kind]}("{key}"' in source


def unprinted(folder: Path, added: list[AddedExhibit]) -> list[AddedExhibit]:
    """Keep the exhibits without whose files the paper in `folder` can still be read.

    Searching its source for their keys would be misled by a comment, and by a key that is computed.
    """
    return [exhibit for exhibit in added if _reads_without(folder, exhibit)]


def _reads_without(folder: Path, exhibit: AddedExhibit) -> bool:
    # Importing a document reads every file that it needs, but sets no page and resolves no reference.
    imports = [f'#import "/source/{name}.typ"' for name in documents_in(folder / "source")]
    own_files = [file for file in (folder / exhibit.kind).iterdir() if file.stem == exhibit.key]
    hidden = [file.rename(f"{file}.hidden") for file in own_files]
    try:
        typst.compile("\n".join(imports).encode(), root=folder, ignore_system_fonts=True)  # type: ignore[type-var]
    except typst.TypstError:  # Any other mistake in the source is reported when the paper is set.
        return False
    finally:
        for file in hidden:
            file.rename(file.with_suffix(""))
    return True


def append_to_section(source: Path, study: str, exhibits: list[AddedExhibit]) -> None:
    """Make the build's copy of a section print these exhibits at its end."""
    if not exhibits:
        return
    lines = ["", "#let body = {", '  import "../layout.typ": numbers, picture, said', "  body"]
    for exhibit in exhibits:
        key = json.dumps(exhibit.key, ensure_ascii=False)
        if exhibit.kind == "text":
            lines.append(
                f'  for name in json("/text/" + {key} + ".json").keys() {{ parbreak() + said({key}, name) }}'
            )
        else:
            lines.append(f"  {_PRINTED_BY[exhibit.kind]}({key})")
    with (source / "sections" / f"{study}.typ").open("a", encoding="utf-8") as section:
        section.write("\n".join([*lines, "}", ""]))
