"""Readers of handshake figures that were measured elsewhere."""

from collections.abc import Sequence
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.store.imports import Reading
from pqlab.studies.handshakes.readers import figure_table, leo_table

_ONE_MACHINE = "The files do not show that they come from one machine and one build, which is assumed."


def read_handshakes(file: Path, text: str) -> Reading | None:
    """Read handshake figures. The result is `None` if `text`, the content of `file`, has no known format."""
    return leo_table.read(file, text) or figure_table.read(file, text)


def join_handshakes(readings: Sequence[Reading]) -> Reading:
    """Make one import of what `read_handshakes` found in one or more files."""
    first = readings[0]
    for reading in readings:
        if reading.format != first.format:
            raise PqlabError(
                f"{_file_of(first)} is {first.format} and {_file_of(reading)} is {reading.format}, so they were "
                "not measured alike. Import each into a folder of its own, and use `pqlab compare`."
            )
    joined = leo_table.join(readings) if first.format == leo_table.FORMAT else figure_table.join(readings)

    notes: list[str] = []
    for reading in (*readings, joined):
        notes += reading.notes
    if joined.tables["imported_handshakes"]["file"].nunique() > 1:
        notes.append(_ONE_MACHINE)
    return Reading("handshakes", first.format, joined.tables, tuple(dict.fromkeys(notes)))


def _file_of(reading: Reading) -> str:
    return str(reading.tables["imported_handshakes"]["file"].iloc[0])
