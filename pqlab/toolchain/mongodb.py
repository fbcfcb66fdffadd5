"""MongoDB from conda-forge, for the testbed `5g`. It is installed on first use, and every checkout shares it."""

from pathlib import Path

from pqlab.toolchain import environments

SMALL_SERVER_OPTIONS = (
    "--nounixsocket",
    "--wiredTigerCacheSizeGB", "0.25",
    "--setParameter", "diagnosticDataCollectionEnabled=false",
    # Or each start would reserve 200 MB of disk.
    "--wiredTigerEngineConfigString", "log=(prealloc=false,file_max=10MB)",
)  # fmt: skip


def installed_prefix() -> Path:
    """Install MongoDB if need be, and return the folder that holds `bin/mongod` and `lib/libcurl.so.4`."""
    return environments.install("mongodb", "MongoDB, for the 5G core")
