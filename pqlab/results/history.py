"""What a run says of its own making: the releases of pqlab that worked on it, and its user's notes."""

from pqlab.store.notes import read_notes
from pqlab.store.reader import StoredRun


def history_rows(stored: StoredRun) -> list[tuple[str, str]]:
    """Make a labelled row for each release that the run recorded, and for each note."""
    rows: list[tuple[str, str]] = []
    for release in stored.manifest.record.pqlab_releases:
        if rows:
            minute = release.since_utc[:16].replace("T", " ")
            rows.append(("continued by", f"{release}, from {minute} UTC"))
        else:
            rows.append(("made by", str(release)))
    return rows + [("note", str(note)) for note in read_notes(stored.location)]
