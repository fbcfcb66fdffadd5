"""Sentences that every study of handshakes says about its run."""

from collections.abc import Mapping

from pqlab.exhibits.text import Numbers


def testbed_sentences(n: Numbers, setup: Mapping[str, str]) -> str:
    return (
        f"The server ran on {setup['server']}, and the clients on {setup['client']}. The handshakes crossed "
        f"{n('path', setup['path'])}. The TLS stack was {setup['TLS stack']}. The code in use was "
        f"{setup['implementations']}. The run started at {n('started', setup['started'])}."
    )
