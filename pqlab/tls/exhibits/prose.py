"""Sentences that every study of handshakes says about its run."""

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
