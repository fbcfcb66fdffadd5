"""Following the page, word for word."""

import os
from pathlib import Path

from rehearsal.laptop import Laptop
from rehearsal.network import BOARD_ADDRESSES
from rehearsal.page import PAGE, steps_of

QUICK_PAPER = "pqlab paper --testbed lab.yml"

# The commands that are not typed, each with the reason.
LEFT_OUT = {
    QUICK_PAPER: "it is slow under emulation; set PQLAB_REHEARSE_QUICK_PAPER=1 to run it",
    f"{QUICK_PAPER} --profile full": "it takes hours on real boards, and far longer under emulation",
}


def is_left_out(command: str) -> bool:
    if command == QUICK_PAPER and os.environ.get("PQLAB_REHEARSE_QUICK_PAPER") == "1":
        return False
    return command in LEFT_OUT


def follow_page(laptop: Laptop, pip_cache: Path) -> dict[str, str]:
    """Type each command, and stop at one that fails. Return what each printed on the laptop."""
    printed = {}
    for step in steps_of(PAGE.read_text()):
        if is_left_out(step.command):
            continue
        if step.is_for_boards:
            for board in BOARD_ADDRESSES:
                laptop.run_on_board(board, step.command)
        elif step.command.startswith("pip install"):
            # The boards' network has no route out, and pip must reach its index.
            printed[step.command] = laptop.run_online(step.command, pip_cache)
        else:
            printed[step.command] = laptop.run(step.command)
    return printed
