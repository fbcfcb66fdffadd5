"""A run that a search has found, and that is not open yet."""

from dataclasses import dataclass
from pathlib import Path

from pqlab.store.manifest import MeasuredManifest


@dataclass(frozen=True)
class FoundRun:
    """A measured run of which only the manifest has been read."""

    folder: Path
    manifest: MeasuredManifest
    is_finished: bool
