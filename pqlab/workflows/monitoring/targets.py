"""Reading the sidecars that a user names as `NAME=HOST:PORT`."""

import ipaddress
import re
from dataclasses import dataclass

from pqlab.errors import PqlabError

MOST_TARGETS = 1000
_HIGHEST_PORT = 65535
_MOST_QUOTED_CHARACTERS = 100
_DNS_NAME = r"[a-z0-9_][a-z0-9_.-]{0,252}"
_ADDRESS = re.compile(rf"(?P<host>{_DNS_NAME}|\[[0-9a-f:.]+\]):(?P<port>[0-9]{{1,5}})")
_EXAMPLE = "nrf=127.0.0.1:9444"


@dataclass(frozen=True)
class Target:
    """A sidecar that Prometheus scrapes."""

    function: str
    """The network function that it stands beside. Several sidecars may share one."""
    address: str
    """Where it serves its metrics, as `HOST:PORT`."""


def parse_targets(texts: list[str]) -> list[Target]:
    """Parse the sidecars, and refuse an address that is named twice, since it would be counted twice.

    Args:
        texts: Each holds one `NAME=HOST:PORT`, or several with commas or spaces between them.
    """
    words = " ".join(texts).replace(",", " ").split()
    if not words:
        raise PqlabError(f"the list of sidecars is empty. Name one, such as {_EXAMPLE}.")
    if len(words) > MOST_TARGETS:
        raise PqlabError(f"the limit is {MOST_TARGETS} sidecars. Name fewer.")
    by_address: dict[str, Target] = {}
    for word in words:
        target = _parse_target(word)
        if target.address in by_address:
            raise PqlabError(
                f"{target.address} is named twice. Give each sidecar a --metrics address of its own."
            )
        by_address[target.address] = target
    return list(by_address.values())


def _parse_target(word: str) -> Target:
    quoted = f"'{word[:_MOST_QUOTED_CHARACTERS]}'"
    function, _, location = word.lower().partition("=")
    # A sidecar's log gives its address as a URL, which a user may paste.
    address = _ADDRESS.fullmatch(location.removeprefix("http://").removesuffix("/metrics"))
    if not address or not re.fullmatch(_DNS_NAME, function):
        raise PqlabError(
            f"{quoted} does not name a sidecar. Write its function and its --metrics address "
            f"without spaces, such as {_EXAMPLE} or nrf=[::1]:9444."
        )
    port = int(address["port"])
    if not 1 <= port <= _HIGHEST_PORT:
        raise PqlabError(f"the port of {quoted} must be from 1 to {_HIGHEST_PORT}. Use that of --metrics.")
    try:
        host = _canonical_host(address["host"])
    except ipaddress.AddressValueError:
        raise PqlabError(f"{quoted} has no valid IP address. Write one like {_EXAMPLE}.") from None
    return Target(function, f"{host}:{port}")


def _canonical_host(host: str) -> str:
    """Check an IP address and give its usual spelling. A host's name is not looked up."""
    if host.startswith("["):
        return f"[{ipaddress.IPv6Address(host.strip('[]'))}]"
    if host.replace(".", "").isdigit():
        return str(ipaddress.IPv4Address(host))
    return host
