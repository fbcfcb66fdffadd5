"""The commands of docs/how-to/two-pis.md, as its reader would type them."""

import re
from dataclasses import dataclass

from support.paths import ROOT

PAGE = ROOT / "docs/how-to/two-pis.md"

_SHELL_BLOCK = re.compile(r"^```sh\n(.*?)\n```$", re.DOTALL | re.MULTILINE)
_END_OF_COMMAND = re.compile(r"(?<!\\)\n")
_ON_BOARDS = "# On each Pi"


@dataclass(frozen=True)
class Step:
    """One command, with any comment that follows it, and whether it is for the boards or the laptop."""

    command: str
    is_for_boards: bool


def steps_of(markdown: str) -> list[Step]:
    """List the commands of every `sh` block, in order."""
    steps = []
    for block in _SHELL_BLOCK.findall(markdown):
        commands = _END_OF_COMMAND.split(block)
        is_for_boards = commands[0] == _ON_BOARDS
        if is_for_boards:
            del commands[0]
        steps += [Step(command, is_for_boards) for command in commands]
    return steps
