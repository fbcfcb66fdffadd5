"""The commands that keep stored runs in order."""

from pathlib import Path
from typing import Annotated

import typer

import pqlab
from pqlab.cli.options import Format, checked_format
from pqlab.cli.printing import print_table, warn_about
from pqlab.errors import say


def pool(
    runs: Annotated[list[str], typer.Argument(help="The folders of two or more finished runs.")],
    out: Annotated[Path, typer.Option(help="The new run's folder.")],
) -> None:
    """Join runs of one set-up into a new run, of which they are the replicates."""
    pooled = pqlab.pool(runs, out=out)
    warn_about(pooled)
    print(pooled.folder)


def list_runs(
    runs: Annotated[
        list[Path] | None, typer.Argument(help="Folders of runs, archives or runs. [default: data/runs]")
    ] = None,
    output_format: Format = "text",
) -> None:
    """List stored runs and archives, oldest first. CSV and JSON have every note, and the pqlab that made each run."""
    from pqlab.typed_input import user_path
    from pqlab.workflows.keeping import listing

    output_format = checked_format(output_format)
    places = list(map(user_path, runs)) if runs else listing.default_places()
    listed = listing.list_places(places)
    if not listed:
        where = ", ".join(map(str, places)) or "data/runs"
        say(f"there is no run in {where}. `pqlab run` measures one; or give another folder of runs.")
    if output_format in ("csv", "json"):
        print_table(listing.as_frame(listed), output_format)
    elif listed and output_format == "latex":
        print_table(listing.for_reading(listed), output_format)
    elif listed:
        print(listing.as_text(listed))


def note(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    text: Annotated[str, typer.Argument(help="The note, in quotes.")],
) -> None:
    """Add a dated note to a run, which `show` and `list` then print."""
    from pqlab.typed_input import user_path
    from pqlab.workflows.keeping.noting import note_run

    note_run(user_path(run), text)
    say(f"added the note to {run}")


def pack(
    runs: Annotated[list[Path], typer.Argument(help="Runs, or folders of runs.")],
    out: Annotated[Path, typer.Option(help="The new zip file.")],
) -> None:
    """Put runs into one zip file, with checksums and the data dictionary. `show` opens it as it is."""
    print(pqlab.pack(runs, out=out))
