"""`pqlab sidecar`: the agent's own command line, which here also understands other spellings of algorithms."""

import itertools
import os
import subprocess
import sys
from typing import NoReturn

from pqlab import algorithms
from pqlab.testbed import controller
from pqlab.tls.fit import Chain, require_key_share
from pqlab.toolchain.cargo import agent_binary

_ALGORITHM_OPTIONS: dict[str, algorithms.Kind] = {
    "--kem": "kem",
    "--signature": "signature",
    "--ca-signature": "signature",
}
_DEFAULT_SIGNATURE = "ML-DSA-65"
"""As in agent/src/sidecar/arguments.rs."""
_MONITORING_HELP = """
pqlab sidecar monitoring --out <FOLDER> [NAME=HOST:PORT]...
Write a Prometheus configuration and a Grafana dashboard for the sidecars at these --metrics addresses"""
"""The agent does not have this command, so its help leaves it out."""


def become_the_sidecar(words: list[str]) -> NoReturn:
    """Replace this process with the agent's sidecar, so that signals and the exit status are the sidecar's own.

    Args:
        words: The command line after `pqlab sidecar`. Without any, the sidecar prints its help.
    """
    controller.require_linux(
        "`pqlab sidecar`",
        "Install pqlab on the network function's host, and run it there. "
        "Only `pqlab sidecar monitoring` works here too.",
    )
    arguments = _with_catalogue_names(words) or ["--help"]
    _require_fit(arguments)
    agent = str(agent_binary())
    if arguments[0] in ("-h", "--help"):
        subprocess.run([agent, "sidecar", "--help"], check=False)
        print(_MONITORING_HELP)
        sys.exit()
    os.execv(agent, [agent, "sidecar", *arguments])


def _with_catalogue_names(words: list[str]) -> list[str]:
    """Spell each algorithm as the catalogue does, which is the only spelling that the agent knows."""
    arguments = []
    previous = ""
    for word in _split_options(words):
        if previous in _ALGORITHM_OPTIONS:
            arguments.append(algorithms.find(word, _ALGORITHM_OPTIONS[previous]).name)
        else:
            arguments.append(word)
        previous = word
    return arguments


def _require_fit(arguments: list[str]) -> None:
    """Refuse algorithms with which no handshake could complete, before a file is written or a port opened."""
    options = dict(itertools.pairwise(arguments))
    if "--kem" in options:
        require_key_share(options["--kem"])
    signature = options.get("--signature", _DEFAULT_SIGNATURE)
    chain = Chain(signature, options.get("--ca-signature", signature), mutual_tls=True)
    chain.require_fit("--ca-signature ")


def _split_options(words: list[str]) -> list[str]:
    """Turn each `--option=value` into two words."""
    split = []
    for word in words:
        if word.startswith("--"):
            split.extend(word.split("=", 1))
        else:
            split.append(word)
    return split
