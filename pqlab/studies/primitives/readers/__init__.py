"""Readers of other tools' benchmark output."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pqlab.store.imports import Reading
from pqlab.studies.primitives.readers.liboqs_speed import read_leo, read_liboqs
from pqlab.studies.primitives.readers.openssl_speed import read_openssl


def read_speeds(file: Path, text: str) -> Reading | None:
    """Read timings of primitives. The result is `None` if `text`, the content of `file`, has no known format."""
    return read_leo(file, text) or read_liboqs(file, text) or read_openssl(file, text)


def join_readings(readings: Sequence[Reading]) -> Reading:
    """Make one import of the readings of one or more files."""
    tables = {}
    for name in ("imported_timings", "imported_sizes"):
        parts = [reading.tables[name] for reading in readings if name in reading.tables]
        if parts:
            tables[name] = pd.concat(parts, ignore_index=True)
    formats = dict.fromkeys(reading.format for reading in readings)
    notes: list[str] = []
    for reading in readings:
        notes += reading.notes
    return Reading("primitives", " and ".join(formats), tables, tuple(dict.fromkeys(notes)))
