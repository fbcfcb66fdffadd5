"""Sentences, and parts of them, that the studies of handshakes share."""

from collections.abc import Mapping

import pandas as pd

from pqlab.exhibits.text import Numbers
from pqlab.results.run import Run


def testbed_sentences(numbers: Numbers, setup: Mapping[str, str]) -> str:
    """Describe the machines, the path and the code from a run's `setup()`, and note its path and start."""
    path = numbers.note("path", setup["path"])
    started = numbers.note("started", setup["started"])
    return (
        f"The server ran on {setup['server']}, and the clients on {setup['client']}. "
        f"The handshakes crossed {path}. The TLS stack was {setup['TLS stack']}. "
        f"The code in use was {setup['implementations']}. The run started at {started}."
    )


def portable_code_remark(run: Run) -> str:
    """Make the words that follow a suite's name if the run used only portable code. Otherwise they are empty."""
    return " in portable code" if list(run.implementations) == ["portable"] else ""


def failed_attempts_note(cells: pd.DataFrame) -> str:
    """Say how many attempts these rows of `summary` leave out of their times, if any."""
    attempted = cells["attempted"].sum()
    failed = attempted - cells["completed"].sum()
    return f"These times leave out the {failed:,} of {attempted:,} attempts that failed." if failed else ""


def completed_only_remark(*, has_failures: bool) -> str:
    """Make the clause with which a one-sentence summary admits failed attempts. It is empty without any."""
    return ", counting only the attempts that completed" if has_failures else ""


def value_range(least: str, most: str) -> str:
    """Write two formatted numbers as "1 to 3", or as one number if they read the same."""
    return least if least == most else f"{least} to {most}"
