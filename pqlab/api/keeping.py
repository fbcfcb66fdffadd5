"""The public functions that keep stored runs in order."""

from pathlib import Path

import pandas as pd

from pqlab.api.arguments import Place, Runs, each_of, folder_of
from pqlab.api.loading import load
from pqlab.errors import PqlabError
from pqlab.public_calls import public
from pqlab.results import catalogue
from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.results.run import Run
from pqlab.typed_input import user_path
from pqlab.workflows.keeping import listing
from pqlab.workflows.keeping.noting import note_run
from pqlab.workflows.keeping.packing import pack_runs
from pqlab.workflows.pooling.joining import pool_runs


@public
def pool(runs: Runs, *, out: Place) -> Run:
    """Join runs of one set-up into a new run, of which they are the replicates. They stay as they are.

    Args:
        runs: Two or more finished runs, or their folders.
        out: The new run's folder.
    """
    measured = []
    for place in each_of(runs):
        # From its folder, since a loaded run may be out of date, or leave out some trials.
        results = load(place.folder if isinstance(place, Run) else place)
        if not isinstance(results, Run):
            what = "imported" if isinstance(results, Imported) else "a published set"
            raise PqlabError(
                f"{results.name} is {what}, and has no trials to pool. Give runs that pqlab measured."
            )
        measured.append(results)
    pool_runs(measured, user_path(out))
    return catalogue.load_run(user_path(out))


@public
def list_runs(runs: Runs | None = None) -> pd.DataFrame:
    """List stored runs, oldest first, with a row for each. `docs/how-to/keeping-runs.md` explains the columns.

    A damaged run has a row too, whose `problem` says what is wrong. No raw rows are read.

    Args:
        runs: A folder of runs and archives, an archive or a run, or several of those. By default it is `data/runs`.
    """
    if runs is None:
        runs = listing.default_places()
    places = [folder_of(place) for place in each_of(runs)]
    return listing.as_frame(listing.list_places(places))


@public
def note(run: Place | Results, text: str) -> None:
    """Add a dated note to a run, which then shows it. Its data stays as it is.

    Args:
        run: A measured or imported run, or its folder. It may still be measuring.
        text: The note.
    """
    note_run(folder_of(run), text)


@public
def pack(runs: Runs, *, out: Place) -> Path:
    """Put runs into one zip file, with checksums and the data dictionary, and return its path.

    `pqlab.load` opens the file as it is. The same runs give the same bytes.

    Args:
        runs: A run or a folder of runs, or several of those. Each is packed as it is stored.
        out: The new file, whose name ends in `.zip`.
    """
    archive = user_path(out)
    pack_runs([folder_of(place) for place in each_of(runs)], archive)
    return archive
