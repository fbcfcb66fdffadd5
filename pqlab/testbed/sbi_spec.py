"""The testbed file's `sbi` section: the functions of the user's own core, for the sidecar study."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from pqlab.errors import unknown_name
from pqlab.testbed.sections import Section
from pqlab.typed_input import one_of

CALLEES = ("nrf", "ausf", "nssf", "pcf", "udm", "udr")
SOFTWARE = {"free5gc": "free5GC", "open5gs": "Open5GS", "sd-core": "SD-Core"}

_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(?::(?P<port>\d{1,5}))?/?"
)
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HIGHEST_PORT = 65535


def _addresses(typed: Any) -> Any:
    """Turn each function's URLs into `HOST:PORT` by scheme. Anything but a mapping is left for pydantic to refuse."""
    if not isinstance(typed, dict):
        return typed
    functions: dict[str, dict[str, str]] = {}
    for key, urls in typed.items():
        name = str(key).strip().casefold()
        if name not in CALLEES:
            raise ValueError(f"{unknown_name('function', key, CALLEES)} The study calls no others.")
        if name in functions:
            raise ValueError(f"'{key}' appears twice. Keep one.")
        listed = urls if isinstance(urls, list) else str(urls).split(",")
        functions[name] = _addresses_by_scheme(name, listed)
    return functions


def _addresses_by_scheme(function: str, urls: list[Any]) -> dict[str, str]:
    addresses = {}
    for url in urls:
        parts = _URL.fullmatch(str(url).strip().casefold())
        if not parts or int(parts["port"] or 0) > _HIGHEST_PORT:
            # The message does not quote the URL, which may hold a password.
            raise ValueError(f"{function}: write a URL with no path, such as http://127.0.0.10:8000.")
        scheme = parts["scheme"]
        if scheme in addresses:
            raise ValueError(f"{function}: give at most one http and one https URL.")
        addresses[scheme] = f"{parts['host']}:{parts['port'] or _DEFAULT_PORTS[scheme]}"
    return addresses


class SbiSpec(Section):
    """The `sbi` section, whose addresses and files are as the core's host sees them. See docs/sidecar.md."""

    place = "under `sbi`"

    software: Annotated[str, one_of("core", *SOFTWARE)]
    version: str = Field(default="", max_length=40)
    functions: Annotated[dict[str, dict[str, str]], BeforeValidator(_addresses)]
    ca: str | None = None
    """The PEM file under which the functions' own HTTPS certificates were issued."""
    certified_as: str = "{host}"
    """The name in those certificates. `{host}` is the URL's, and `{function}` is `nrf` and so on."""
    oauth: bool = False
    token_file: str | None = None
    restart: str | None = None
    patience_s: float = Field(default=30, ge=1, le=600)

    @property
    def schemes(self) -> set[str]:
        """Those of `http` and `https` that the functions speak."""
        return set(self.functions["nrf"])

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if not self.functions.get("nrf"):
            raise ValueError("`functions` must name the nrf, as in `nrf: http://127.0.0.10:8000`.")
        for name, addresses in self.functions.items():
            if set(addresses) != self.schemes:
                schemes = " and ".join(sorted(self.schemes))
                raise ValueError(f"the nrf has {schemes}, and {name} differs. Give every function the same.")
        if "https" in self.schemes and not self.ca:
            raise ValueError("an https URL needs `ca`: the file of the CA's certificate, on the core's host.")
        if self.oauth and self.token_file:
            raise ValueError("`oauth` fetches tokens from the NRF, and `token_file` gives one. Keep one.")
        return self
