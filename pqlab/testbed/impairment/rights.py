"""The right to change a host's network. A built-in testbed's hosts have it without root."""

from pqlab.errors import PqlabError
from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab


def as_root(lab: Lab, host: Host) -> list[str]:
    """Give the prefix of a command that changes the network of `host`."""
    return [] if host.is_root or lab.testbed.has_own_stacks else ["sudo", "-n"]


def require_root(lab: Lab, host: Host, purpose: str) -> None:
    """Refuse a host whose network pqlab may not change. `purpose` is such as "impairing its link"."""
    sudo = as_root(lab, host)
    if not sudo:
        return
    tried = host.run(*sudo, "bash", "-c", "true")
    if tried.status != 0:
        raise PqlabError(
            f"{host.name}: {purpose} needs root ({tried.stderr}). Let this user run "
            "`sudo bash` without a password, or log in as root."
        )
