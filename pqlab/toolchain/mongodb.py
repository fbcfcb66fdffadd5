"""MongoDB from conda-forge, for the testbed `5g`. It is installed on first use, and every checkout shares it."""

import fcntl
from pathlib import Path

from pqlab.errors import PqlabError
from pqlab.toolchain import conda

VERSION = "8.3.7"

SMALL_SERVER_OPTIONS = (
    "--nounixsocket",
    "--wiredTigerCacheSizeGB", "0.25",
    "--setParameter", "diagnosticDataCollectionEnabled=false",
    # Or each start would reserve 200 MB of disk.
    "--wiredTigerEngineConfigString", "log=(prealloc=false,file_max=10MB)",
)  # fmt: skip


def installed_prefix() -> Path:
    """Install MongoDB if need be, and return the folder that holds `bin/mongod` and `lib/libcurl.so.4`."""
    try:
        prefix = conda.cache_folder() / "mongodb"
        with prefix.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            conda.ensure_environment(prefix, [f"mongodb={VERSION}", "libcurl>=8"])
    except (conda.InstallError, OSError) as error:
        raise PqlabError(f"cannot install MongoDB, which the 5G core needs: {error}") from error
    return prefix
