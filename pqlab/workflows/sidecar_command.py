"""`pqlab sidecar`: the agent's own command line, with the algorithms' other spellings understood."""

import os
from typing import NoReturn

from pqlab import algorithms
from pqlab.toolchain.cargo import agent_binary

_KINDS: dict[str, algorithms.Kind] = {
    "--kem": "kem",
    "--signature": "signature",
    "--ca-signature": "signature",
}


def become_the_sidecar(words: list[str]) -> NoReturn:
    """Replaces this process, so that signals and the exit status are the sidecar's own."""
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    spelt = [
        algorithms.find(word, _KINDS[before]).name if before in _KINDS else word
        for before, word in zip(["", *parts], parts, strict=False)
    ]
    os.execv(agent := str(agent_binary()), [agent, "sidecar", *(spelt or ["--help"])])
