"""What a run says of its own making: the releases and environments that worked on it, and its user's notes."""

from collections.abc import Sequence

from pqlab.store.manifest import Environment, MeasuredManifest, Release
from pqlab.store.notes import read_notes
from pqlab.store.reader import StoredRun


def history_rows(stored: StoredRun) -> list[tuple[str, str]]:
    """Make a labelled row for each release and environment that the run recorded, and for each note."""
    record = stored.manifest.record
    rows = _succession(record.pqlab_releases, "made by", "continued by")
    if isinstance(record, MeasuredManifest):
        rows += _succession(record.pqlab_environments, "environment", "continued in")
    return rows + [("note", str(note)) for note in read_notes(stored.location)]


def _succession(
    entries: Sequence[Release | Environment], first_label: str, later_label: str
) -> list[tuple[str, str]]:
    rows = [(first_label, str(entry)) for entry in entries[:1]]
    for entry in entries[1:]:
        minute = entry.since_utc[:16].replace("T", " ")
        rows.append((later_label, f"{entry}, from {minute} UTC"))
    return rows
