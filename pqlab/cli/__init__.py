"""The command line. Results go to standard output; progress and warnings to standard error.

Each command imports what it needs, so that `--help` does not wait for pandas.
"""

import io
import sys
from typing import Annotated

import typer

from pqlab import project_code, release
from pqlab.cli import importing, judging, keeping, measuring, project, showing
from pqlab.errors import PqlabError
from pqlab.workflows.system_errors import system_errors_explained

app = typer.Typer(
    help="Measure what post-quantum cryptography costs, and build the paper.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(release.describe_release(release.VERSION, release.own_commit()))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print pqlab's version and commit."
        ),
    ] = False,
) -> None:
    """Declare the options that come before a command."""


# `--help` lists the commands in this order.
app.command()(measuring.run)
app.command()(measuring.extend)
app.command()(keeping.pool)
app.command("list")(keeping.list_runs)
app.command()(showing.show)
# A note may begin with a dash, as "-3 dB of attenuation" does.
app.command(context_settings={"ignore_unknown_options": True})(keeping.note)
app.command()(keeping.pack)
app.command()(project.paper)
app.command()(measuring.doctor)
app.command("testbed")(measuring.control_testbed)
app.command("import")(importing.import_file)
app.command()(judging.compare)
app.command()(judging.contrast)
app.command()(judging.claims)
app.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True}, add_help_option=False
)(project.sidecar)
app.command()(project.algorithms)
app.command()(project.new)
app.command()(project.core)
app.command()(project.build)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Print UTF-8 in any locale, since `import` expects it. A folder's name that is not UTF-8 keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        with system_errors_explained(), project_code.errors_located():
            app()
    except PqlabError as error:
        sys.exit(f"pqlab: {error}")
