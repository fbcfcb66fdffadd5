"""Sentences, and parts of them, that the studies of handshakes share."""

from collections.abc import Mapping

from pqlab.exhibits.text import Numbers


def testbed_sentences(numbers: Numbers, setup: Mapping[str, str]) -> str:
    """Describe the machines, the path and the code from a run's `setup()`, and note its path and start."""
    path = numbers.note("path", setup["path"])
    started = numbers.note("started", setup["started"])
    return (
        f"The server ran on {setup['server']}, and the clients on {setup['client']}. "
        f"The handshakes crossed {path}. The TLS stack was {setup['TLS stack']}. "
        f"The code in use was {setup['implementations']}. The run started at {started}."
    )


def value_range(least: str, most: str) -> str:
    """Write two formatted numbers as "1 to 3", or as one number if they read the same."""
    return least if least == most else f"{least} to {most}"
