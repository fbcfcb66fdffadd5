"""The limits on the files of a user's SSH set-up. OpenSSH and paramiko would read an endless one for ever."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.typed_input import user_path
from pqlab.user_files import SizeLimit, refuse_oversized, require_bounded_file

MOST_CONFIG_BYTES = 1_000_000
MOST_CONFIG_FILES = 1000

_KEY_LIMIT = SizeLimit(1_000_000, "It is no key, so correct IdentityFile or remove the file.")
_KNOWN_HOSTS_LIMIT = SizeLimit(20_000_000, "Remove the hosts that you no longer use.")
_REVOKED_KEYS_LIMIT = SizeLimit(20_000_000, "Correct RevokedHostKeys in your SSH config.")

_INCLUDE = re.compile(r"^[ \t]*include[ \t=](.*)", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"""#.*|"([^"]*)"|'([^']*)'|([^\s=]\S*)""")


def check_config(config: Path) -> None:
    """Refuse an SSH config that is endless or too large, counting the files that it includes."""
    waiting = [config]
    file_count = 1
    total_bytes = 0
    while waiting:
        file = waiting.pop()
        require_bounded_file(file, SizeLimit(MOST_CONFIG_BYTES, "Is it an SSH config?"))
        try:
            content = file.read_bytes()
        except OSError:
            continue  # ssh says so, if it matters.
        total_bytes += len(content)
        for pattern in _include_patterns(os.fsdecode(content)):
            included = [Path(name) for name in glob.glob(pattern)]  # noqa: PTH207 (the pattern is absolute)
            waiting += included
            file_count += max(len(included), 1)
            if file_count > MOST_CONFIG_FILES:
                break
        if file_count > MOST_CONFIG_FILES or total_bytes > MOST_CONFIG_BYTES:
            raise PqlabError(
                f"{config} and what it includes come to more than {MOST_CONFIG_BYTES // 10**6} MB or "
                f"{MOST_CONFIG_FILES:,} files. Check its Include lines, which may go round in a circle."
            )


def _include_patterns(config: str) -> Iterator[str]:
    """List what a config's Include lines name. As for ssh, a relative name is under ~/.ssh."""
    for line in _INCLUDE.findall(config):
        for groups in _WORD.findall(line):
            word = "".join(groups)
            if word and "\0" not in word:
                yield str(Path.home() / ".ssh" / user_path(os.path.expandvars(word)))


def check_key_files(known_hosts_files: Iterable[Path], identity_files: Iterable[Path]) -> None:
    """Refuse a known_hosts file or a key that is too large. Pipes and devices among them are never read."""
    for file in known_hosts_files:
        refuse_oversized(file, _KNOWN_HOSTS_LIMIT)
    for file in identity_files:
        for half in (file, Path(f"{file}.pub"), Path(f"{file}-cert.pub")):
            refuse_oversized(half, _KEY_LIMIT)


def check_revocation_lists(files: Iterable[Path]) -> None:
    """Refuse a file of RevokedHostKeys that is endless or too large."""
    for file in files:
        require_bounded_file(file, _REVOKED_KEYS_LIMIT)
