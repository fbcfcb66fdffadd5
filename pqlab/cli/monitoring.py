"""`pqlab sidecar monitoring`, the one command under `pqlab sidecar` that does not run the agent."""

from pathlib import Path
from typing import Annotated

import typer

from pqlab.errors import say

_EXAMPLE_SIDECARS = ["nrf=127.0.0.1:9444", "ausf=127.0.0.1:9445"]
"""Those of the example in docs/how-to/monitoring.md."""

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command(context_settings={"help_option_names": ["-h", "--help"]})
def monitoring(
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A folder that is empty, or not yet there.")],
    sidecars: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=HOST:PORT]...",
            help="Each sidecar's function and its --metrics address. A name may be repeated. "
            f"[default: {' '.join(_EXAMPLE_SIDECARS)}]",
        ),
    ] = None,
) -> None:
    """Write a Prometheus configuration and a Grafana dashboard for a set of sidecars."""
    from pqlab.typed_input import user_path
    from pqlab.workflows.monitoring.files import write_files
    from pqlab.workflows.monitoring.targets import parse_targets

    targets = parse_targets(sidecars or _EXAMPLE_SIDECARS)
    files = write_files(user_path(out), targets)
    if not sidecars:
        say(f"no sidecar was named, so Prometheus will scrape {' and '.join(_EXAMPLE_SIDECARS)}")
    say("start Prometheus with the first file as its --config.file, and import the second into Grafana")
    for file in files:
        print(file)
