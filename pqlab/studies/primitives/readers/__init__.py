"""Readers of other tools' benchmark output."""

from dataclasses import replace
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.store.imports import Reading
from pqlab.studies.primitives.readers.joining import join_speeds
from pqlab.studies.primitives.readers.leo_openssl import read_leo_openssl
from pqlab.studies.primitives.readers.liboqs_speed import read_leo, read_liboqs
from pqlab.studies.primitives.readers.openssl_speed import has_openssl_table, read_openssl
from pqlab.studies.primitives.readers.own_summary import read_own_summary

__all__ = ["join_speeds", "read_speeds"]


def read_speeds(file: Path, text: str) -> Reading | None:
    """Read timings of primitives. The result is `None` if `text`, the content of `file`, has no known format."""
    of_liboqs = read_leo(file, text) or read_liboqs(file, text)
    if of_liboqs and has_openssl_table(text):
        raise PqlabError(
            f"{file} holds the output of both liboqs and `openssl speed`. Save each in a file of its own, and "
            "import the two together."
        )
    reading = (
        of_liboqs or read_own_summary(file, text) or read_leo_openssl(file, text) or read_openssl(file, text)
    )
    if reading is None:
        return None
    timings = reading.tables["imported_timings"].assign(file=file.parent.resolve() / file.name)
    return replace(reading, tables={"imported_timings": timings})
