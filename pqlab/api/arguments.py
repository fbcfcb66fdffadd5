"""The forms in which the public functions take runs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.results.run import Run
from pqlab.typed_input import user_path

Place = str | Path
"""A file or a folder."""
Runs = Place | Results | Iterable[Place | Results]
"""One run or several, each open already or given by its place."""


def each_of(runs: Runs) -> Iterable[Place | Results]:
    """Treat one run as a list of one, and a dictionary as its values."""
    if isinstance(runs, str | Path | Results):
        return [runs]
    return runs.values() if isinstance(runs, Mapping) else runs


def folder_of(run: Place | Results) -> Path:
    """Find the folder of a measured or imported run. Refuse a published set."""
    if isinstance(run, Run | Imported):
        return run.folder
    if isinstance(run, Results):
        raise PqlabError(f"{run.name} is a published set, which has no run folder. Give a run.")
    return user_path(run)
