"""The controller: the machine on which pqlab itself runs. Unlike a host, it need not be Linux."""

import functools
import platform
from pathlib import Path

from pqlab.errors import PqlabError

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_USUAL_NAMES = {"Darwin": "macOS"}


def system_name() -> str:
    """Name the controller's operating system, such as "Linux" or "macOS"."""
    return _USUAL_NAMES.get(platform.system(), platform.system())


def require_linux(what: str, remedy: str) -> None:
    """Refuse something that would run on the controller, unless that is Linux.

    Args:
        what: The subject of the message, such as "the testbed `local`".
        remedy: What the user can do instead.
    """
    if system_name() != "Linux":
        raise PqlabError(f"{what} runs on this machine, and needs Linux, not {system_name()}. {remedy}")


def has_boot_id(boot_id: str | None) -> bool:
    """Whether a host that reports this boot id is the controller's own machine."""
    return boot_id is not None and boot_id == _own_boot_id()


@functools.cache
def _own_boot_id() -> str | None:
    if system_name() != "Linux":
        return None
    try:
        return _BOOT_ID.read_text().strip()
    except OSError:
        return None
