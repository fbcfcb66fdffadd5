"""A simulated Mac as the controller. `sitecustomize.py` says what is simulated."""

import contextlib
import os
import tempfile
from pathlib import Path

from support.commands import pqlab_command

# As long as /var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T, since a socket's whole path has a limit.
_TMPDIR_CHARACTERS = 48


class Mac:
    """The processes that get its `variables` run as if on a Mac, which keeps its files in `folder`."""

    def __init__(self, folder):
        self._log = folder / "missed"
        self._log.touch()
        # It has a version above that of the oldest OpenSSL that would do.
        (folder / "openssl").write_text("#!/bin/sh\necho LibreSSL 4.1.0\n")
        (folder / "openssl").chmod(0o755)
        temporary = Path(f"{folder}/".ljust(_TMPDIR_CHARACTERS, "T"))
        temporary.mkdir()
        search_path = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.variables = os.environ | {
            "SIMULATED_MAC": str(folder),
            "TMPDIR": str(temporary),
            "PYTHONPATH": os.pathsep.join(search_path),
        }

    def pqlab(self, *arguments):
        return pqlab_command(*arguments, env=self.variables)

    def missed(self):
        """The files, programs and packages that pqlab has asked for in vain, since this was last called."""
        lines = set(self._log.read_text().splitlines())
        self._log.write_text("")
        return lines


@contextlib.contextmanager
def simulated_mac():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Mac(Path(folder))
