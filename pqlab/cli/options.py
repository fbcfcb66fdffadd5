"""The arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from pqlab.errors import choose

if TYPE_CHECKING:
    from pqlab.testbed.testbeds import Testbed as LoadedTestbed

_TESTBED_HELP = "loopback, local, namespaces, 5g, 5g-n6, or a testbed file."
_SETTINGS = typer.Option(
    "--set", metavar="KEY=VALUE", help="A study parameter; the value is YAML. Repeatable."
)

Testbed = Annotated[str, typer.Option(help=_TESTBED_HELP)]
OptionalTestbed = Annotated[
    str | None, typer.Option(help=f"{_TESTBED_HELP} [default: a built-in one that suits]")
]
Settings = Annotated[list[str] | None, _SETTINGS]
Format = Annotated[str, typer.Option("--format", help="text, csv, json or latex.")]
RunName = Annotated[
    str, typer.Argument(help="A run's folder, an archive, or a published set such as hoque2026.")
]


def given_testbed(name_or_file: str | None) -> "LoadedTestbed | None":
    from pqlab.testbed.testbeds import load_testbed

    return load_testbed(name_or_file) if name_or_file else None


def checked_format(output_format: str) -> str:
    from pqlab.text.plain import FORMATS

    return choose("format", output_format, FORMATS)
