"""Finding programs on the controller."""

import os
import shutil
import sys

from pqlab.errors import PqlabError


def find_program(name: str, remedy: str) -> str:
    """Give the path of a program. pqlab's environment comes first, whether or not it is activated.

    Args:
        name: The program.
        remedy: What the error tells the user to do if it is not installed.
    """
    folders = [f"{os.path.realpath(sys.prefix)}/bin", os.environ.get("PATH", os.defpath), "/usr/sbin"]
    program = shutil.which(name, path=os.pathsep.join(folders))
    if program is None:
        raise PqlabError(f"`{name}` is not installed on this machine. {remedy}")
    return program
