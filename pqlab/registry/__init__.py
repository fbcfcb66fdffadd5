"""The list of studies. Each has one file here, whose `ENTRY` names its parts.

The parts are named and not imported, so that reading a run loads no SSH, and measuring no statistics.
"""

import pkgutil
from dataclasses import dataclass
from functools import cache

from pqlab.errors import choose


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    """The heading of its section, `paper/sections/<name>.typ`."""
    study: str
    """Its `Study`, as "module:Class"."""
    run: str
    """Its `MeasuredRun`."""
    measuring: str
    """The notebook that measures. Its number fixes the study's place in the paper."""
    analysing: tuple[str, ...]
    """The notebooks that add the section's exhibits. Each takes `run_folder` and `paper_folder`."""
    published: str = ""
    """The `Results` class of the study's published sets, which takes a `PublishedSet`."""
    unasked_on_own_testbed: bool = False
    """Whether `make paper` runs it on the user's own hosts without `STUDIES` naming it."""
    unasked_on_5g: bool = False
    """The same, for the testbeds `5g` and `5g-n6`."""


@cache
def entries() -> dict[str, Entry]:
    found = [pkgutil.resolve_name(f"{__name__}.{it.name}:ENTRY") for it in pkgutil.iter_modules(__path__)]
    return {entry.name: entry for entry in sorted(found, key=lambda entry: entry.measuring)}


def find_entry(name: str) -> Entry:
    return entries()[choose("study", name, entries())]
