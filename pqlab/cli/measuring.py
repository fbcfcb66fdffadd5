"""The commands that reach a testbed's hosts."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import pqlab
from pqlab import discovery
from pqlab.cli.options import Format, OptionalTestbed, Settings, Testbed, checked_format, given_testbed
from pqlab.cli.printing import print_table, warn_about
from pqlab.errors import PqlabError, choose, say

_DEFAULT_TESTBED = "loopback"
_DEFAULT_FILE = Path("lab.yml")


def run(
    study: Annotated[
        str, typer.Argument(help=f"{', '.join(discovery.built_in_names())}, or one in studies/.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. [default: a new one in data/runs]")
    ] = None,
    testbed: OptionalTestbed = None,
    profile: Annotated[str, typer.Option(help="quick or full.")] = "quick",
    path: Annotated[
        str | None, typer.Option(help="lan measures a 5G testbed's hosts without the tunnels.")
    ] = None,
    settings: Settings = None,
    note: Annotated[str | None, typer.Option(help="A note to keep with the run.")] = None,
) -> None:
    """Measure a study. The same command again resumes it if it was interrupted."""
    from pqlab.study.finding import make_study
    from pqlab.typed_input import parse_settings

    # A mistake is refused before the statistics are loaded.
    prepared = make_study(study, profile, parse_settings(settings or []))
    hosts = given_testbed(testbed)

    from pqlab.workflows.measuring import measure

    measured = measure(prepared, out=out, testbed=hosts, path=path, note=note)
    warn_about(measured)
    print(measured.folder)


def extend(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    testbed: Annotated[
        str | None, typer.Option(help="The run's testbed file. [default: its built-in testbed]")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="repetitions=N or replicates=N: the total to reach."),
    ] = None,
) -> None:
    """Add blocks or replicates to a run. The hosts must be as they were."""
    from pqlab.campaign.extending import extend_run
    from pqlab.typed_input import parse_settings, user_path

    folder = user_path(run)
    extend_run(folder, given_testbed(testbed), parse_settings(settings or []))
    warn_about(pqlab.load(folder))
    print(folder)


def doctor(testbed: OptionalTestbed = None, output_format: Format = "text") -> None:
    """Check every host, and say how to put right what is wrong."""
    hosts = given_testbed(testbed)
    output_format = checked_format(output_format)
    checkup = pqlab.doctor(hosts)
    if output_format == "text":
        print(checkup)
    else:
        print_table(checkup.overview(), output_format)
    if not checkup.ok:
        raise PqlabError("this testbed cannot measure until the errors above are put right.")


def control_testbed(
    action: Annotated[str, typer.Argument(help="init, up, status or down.")],
    hosts: Annotated[
        list[str] | None,
        typer.Argument(
            help="For init: SSH aliases or user@host:port. The clients come first, the server last."
        ),
    ] = None,
    core: Annotated[
        str | None, typer.Option(help="For init: the host of the 5G core, which makes the path 5G.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="For init: the file to write. [default: lab.yml]")] = None,
    testbed: Testbed = _DEFAULT_TESTBED,
) -> None:
    """Write a testbed file for your hosts, or start, show or stop a 5G testbed's network."""
    action = choose("action", action, ("init", "up", "status", "down"))
    if action == "init":
        if testbed != _DEFAULT_TESTBED:
            raise PqlabError("`init` reads no testbed. Name the file to write with `--out`, not `--testbed`.")
        _init_testbed(hosts or [], core, out or _DEFAULT_FILE)
        return
    if hosts or core or out:
        raise PqlabError(
            f"only `init` takes hosts, `--core` and `--out`. Write `pqlab testbed {action} --testbed FILE`."
        )
    actions = {"up": pqlab.testbed_up, "status": pqlab.testbed_status, "down": pqlab.testbed_down}
    print(actions[action](testbed))


def _init_testbed(destinations: list[str], core: str | None, out: Path) -> None:
    """Write the file, run `doctor` on it, and name the next command."""
    from pqlab.typed_input import user_path
    from pqlab.workflows.new_testbed import inspection, writing

    file = user_path(out)
    writing.require_free(file)
    writing.save(file, writing.testbed_text(inspection.inspect_hosts(destinations, core)))
    checkup = pqlab.doctor(file)
    print(checkup, flush=True)
    option = shlex.join(["--testbed", str(file)])
    try:
        checkup.require_ok()
    except PqlabError:
        raise PqlabError(
            f"{file} is written, but this testbed cannot measure yet. "
            f"Put the errors above right, then run `pqlab doctor {option}`."
        ) from None
    if checkup.run_starts_network:
        say(
            f"next, install what docs/how-to/five-g-lab.md lists, "
            f"and start the network with `pqlab testbed up {option}`"
        )
    else:
        say(f"next, measure and build the paper with `pqlab paper {option}`")
