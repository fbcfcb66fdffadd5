"""The commands that lay out a project, build its paper, or offer what pqlab ships."""

from pathlib import Path
from typing import Annotated

import typer

from pqlab.cli import monitoring
from pqlab.cli.options import Format, OptionalTestbed, Settings, checked_format
from pqlab.cli.printing import print_table
from pqlab.errors import say


def paper(
    testbed: OptionalTestbed = None,
    profile: Annotated[str | None, typer.Option(help="quick or full. [default: quick]")] = None,
    studies: Annotated[
        str | None, typer.Option(help="Which studies to measure. [default: those that suit the testbed]")
    ] = None,
    settings: Settings = None,
    source: Annotated[
        Path | None, typer.Option("--from", help="Use these runs, and measure nothing.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the PDF, tables and figures go.")] = Path("paper/build"),
) -> None:
    """Run the notebooks in order and build the PDF."""
    from pqlab.typed_input import parse_settings, user_path
    from pqlab.workflows.paper.request import check_request

    parameters = parse_settings(settings or [])
    request = check_request(
        testbed=testbed, profile=profile, studies=studies, settings=parameters, source=source
    )

    from pqlab.workflows.paper.pipeline import build_paper

    print(build_paper(user_path(out), request))


def new(folder: Annotated[Path, typer.Argument(help="A folder that is empty, or not yet there.")]) -> None:
    """Lay out a project of your own: notebooks, the paper's source, a testbed file and an example study."""
    from pqlab.typed_input import user_path
    from pqlab.workflows.scaffold import lay_out

    lay_out(user_path(folder))
    say(f"run `pqlab paper` in {folder}; its README.md has the next steps")
    print(folder)


def algorithms(output_format: Format = "text") -> None:
    """List the algorithms that can be measured."""
    from pqlab import report

    output_format = checked_format(output_format)
    table = report.algorithms_table()
    if output_format == "text":
        print(table)
    else:
        print_table(table.data, output_format)


def core() -> None:
    """Install a real 5G core for the sidecar study, as `make core` does."""
    from pqlab.testbed import controller
    from pqlab.toolchain import core

    remedy = (
        "Name the functions of a core of your own under `sbi` in a testbed file, "
        "as docs/reference/sidecar.md says."
    )
    controller.require_linux("the core that `pqlab core` installs", remedy)
    core.install()


def build() -> None:
    """Fetch compilers and build the agent, which a pqlab installed from git without Rust lacks."""
    from pqlab.toolchain.build import build_for_this_machine

    build_for_this_machine()
    say("the agent is built. If a Pi needs another, pqlab builds that when it first reaches one.")


def sidecar(context: typer.Context) -> None:
    """Post-quantum proxies, their certificates and monitoring."""
    if context.args[:1] == ["monitoring"]:
        monitoring.app(context.args[1:], prog_name="pqlab sidecar monitoring")
        return

    from pqlab.workflows.sidecar_command import become_the_sidecar

    become_the_sidecar(context.args)
