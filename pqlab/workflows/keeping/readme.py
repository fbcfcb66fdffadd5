"""The README of an archive: what it holds, and how to open it with pqlab or without."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab import discovery
from pqlab.printable import one_line
from pqlab.release import VERSION
from pqlab.results.link_words import describe_wifi
from pqlab.store import trial_folders
from pqlab.store.archive.contents import CHECKSUMS, MANUAL
from pqlab.store.manifest import ImportedManifest, Manifest, MeasuredManifest
from pqlab.store.releases import releases_of

_MARKDOWN_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in "\\`*_[]<>&|$~!#"})
# The data dictionary itself has the handshake study's tables.
_DICTIONARY = "reference/data.md"
_MAIN_STUDY = "handshakes"


@dataclass(frozen=True)
class PackedRun:
    """A run that is in the archive."""

    name: str
    manifest: Manifest
    is_whole: bool


def readme_text(runs: Sequence[PackedRun]) -> str:
    """Write the README. It has no date and not the archive's name, so the same runs give the same text."""
    place = f"ARCHIVE.zip/{runs[0].name}"
    sections = "\n".join(map(_section, runs))
    return f"""\
# Runs of pqlab

pqlab measures what post-quantum cryptography costs. This archive was packed by pqlab {VERSION}. Each folder but
`{MANUAL}/` is a run: its set-up is in `manifest.json`, and any notes of its author are in `notes/`.

With pqlab, open the zip file as it is. In place of ARCHIVE.zip, write its name.

    pqlab list ARCHIVE.zip
    pqlab show {shlex.quote(place)}

In Python, `pqlab.load` takes the same name.

Without pqlab, unzip it and check it. The raw rows are Parquet files, which pandas, R and DuckDB read.

    unzip ARCHIVE.zip -d runs && cd runs && sha256sum -c {CHECKSUMS}

On macOS, write `shasum -a 256` for `sha256sum`.

[The data dictionary]({MANUAL}/{_DICTIONARY}) explains the files and their columns. `{MANUAL}/` has the rest of pqlab's
manual, which explains the method.

{sections}"""


def _section(run: PackedRun) -> str:
    manifest = run.manifest
    releases = ", then ".join(map(str, releases_of(manifest)))
    facts = [_origin(manifest), _as_text(f"Made by {releases}.")]
    if not run.is_whole:
        facts.append("It is unfinished or damaged. `pqlab show` says what it lacks.")
    lines = [f"## {_as_text(run.name)}", ""]
    lines += [f"- {fact}" for fact in facts]
    if manifest.format_version <= trial_folders.LAST_FORMAT:
        lines.append("- Its rows are in `trials/NUMBER/TABLE.parquet`.")
    else:
        lines.append("- Its rows are in `tables/TABLE/`, and until a run is finished in `journal`.")
    return "\n".join([*lines, *_columns(manifest)]) + "\n"


def _origin(manifest: Manifest) -> str:
    day = manifest.started_utc[:10]
    if isinstance(manifest, ImportedManifest):
        return _as_text(f"Imported on {day} from {manifest.imported.format}, and not measured by pqlab.")
    path = f"5g, {manifest.five_g.ran} RAN" if manifest.path == "5g" else manifest.path
    wifi = describe_wifi(manifest.link_checks)
    if wifi:
        path += f", with {wifi}"
    return _as_text(f"A run of the {manifest.study} study, begun on {day}. Its path is: {path}.")


def _columns(manifest: Manifest) -> list[str]:
    """Point to the page that explains a run's columns, or list them if the study is the user's own."""
    if isinstance(manifest, ImportedManifest):
        page = "how-to/importing.md"
    elif manifest.study == _MAIN_STUDY:
        page = _DICTIONARY
    elif manifest.study in discovery.built_in_names():
        page = f"reference/{manifest.study}.md"
    else:
        return _own_columns(manifest)
    return [f"- Its columns are explained in [{page}]({MANUAL}/{page})."]


def _own_columns(manifest: MeasuredManifest) -> list[str]:
    description = manifest.description
    lines = [
        f"- The study is its author's own, and opens without its code. {_as_text(description.about)}".rstrip()
    ]
    for table, types in description.schemas.items():
        columns = ", ".join(f"{column} ({kind})" for column, kind in types.items())
        lines.append(_as_text(f"- Its table {table} has the columns {columns}."))
    page = "how-to/your-own-study.md"
    return [*lines, f"- [{page}]({MANUAL}/{page}#the-results) explains the tables that pqlab makes of them."]


def _as_text(words: str) -> str:
    """Keep a name from being read as Markdown or HTML."""
    return one_line(words).translate(_MARKDOWN_ESCAPES)
