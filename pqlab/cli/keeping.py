"""The commands that keep stored runs in order."""

from pathlib import Path
from typing import Annotated

import typer

import pqlab
from pqlab.cli.printing import warn_about


def pool(
    runs: Annotated[list[str], typer.Argument(help="The folders of two or more finished runs.")],
    out: Annotated[Path, typer.Option(help="The new run's folder.")],
) -> None:
    """Join runs of one set-up into a new run, of which they are the replicates."""
    pooled = pqlab.pool(runs, out=out)
    warn_about(pooled)
    print(pooled.folder)
