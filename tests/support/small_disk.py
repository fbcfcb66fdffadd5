"""A disk that really fills up: a small tmpfs, in a mount namespace that only one command sees."""

import subprocess

import pytest

from support.labs import UNSHARE

_NOT_MOUNTED = 99


def on_small_disk(folder, size, script, *arguments, **options):
    """Run a shell script while the new `folder` holds no more than `size`, such as "8k".

    The script finds `arguments` in "$@". The disk goes when it ends, so it must print what the test needs.
    """
    folder.mkdir()
    mount = f'mount -t tmpfs -o size={size} small "$0" || exit {_NOT_MOUNTED}'
    command = [UNSHARE[0], "--map-root-user", "--mount", "sh", "-c", f"{mount}\n{script}", folder, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    if result.returncode == _NOT_MOUNTED or result.stderr.startswith("unshare:"):
        pytest.skip(f"this machine forbids a tmpfs in a user namespace: {result.stderr.strip()}")
    return result
