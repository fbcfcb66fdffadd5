"""Finding the exhibits that a user's cells and functions added and that no Typst file prints."""

import json
from importlib.resources import files
from pathlib import Path

import typst

from pqlab import discovery
from pqlab.exhibits.findings import findings_key
from pqlab.exhibits.keys import safe_key
from pqlab.exhibits.paper import AddedExhibit
from pqlab.resources import shipped
from pqlab.workflows.claim_exhibits import claims_key
from pqlab.workflows.paper.documents import documents_in

_PRINTED_BY = {"figures": "picture", "tables": "numbers", "text": "said"}
"""The function of `layout.typ` for each kind of exhibit. Every release has had these."""


def default_section(study: str) -> str:
    """Write the Typst source of a study that has no section of its own."""
    template = (files("pqlab.workflows.paper") / "default_section.typ").read_text(encoding="utf-8")
    # A manifest's study has only letters, digits, "-" and "_", so it is safe in a Typst string and a path.
    return template.replace("STUDY", study)


def keep_own(added: list[AddedExhibit], study: str, folder: Path) -> list[AddedExhibit]:
    """Keep the user's own tables, figures and texts.

    pqlab's are left out, since a user may have taken one out of the paper on purpose. So are single numbers.
    """
    shipped_source = default_section(study)
    for pattern in ("*.typ", "parts/*.typ", f"sections/{study}.typ"):
        for file in shipped("paper").glob(pattern):
            shipped_source += file.read_text(encoding="utf-8")
    claims = [AddedExhibit("tables", claims_key(name)) for name in discovery.study_names()]
    own = []
    for exhibit in added:
        key = safe_key(exhibit.key)
        is_built_in = f'{_PRINTED_BY[exhibit.kind]}("{key}"' in shipped_source or exhibit in claims
        is_built_in |= exhibit == AddedExhibit("text", findings_key(study))
        is_number = (folder / exhibit.kind / f"{key}.typ").exists()
        if not is_built_in and not is_number:
            own.append(AddedExhibit(exhibit.kind, key))
    return own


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
