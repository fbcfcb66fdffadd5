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
    for name, urls in _by_function(typed).items():
        listed = urls if isinstance(urls, list) else str(urls).split(",")
        functions[name] = _addresses_by_scheme(name, listed)
    return functions


def _by_function(typed: dict[Any, Any]) -> dict[str, Any]:
    """Key a mapping by the functions' names in lower case."""
    by_function = {}
    for key, value in typed.items():
        name = str(key).strip().casefold()
        if name not in CALLEES:
            raise ValueError(f"{unknown_name('function', key, CALLEES)} The study calls no others.")
        if name in by_function:
            raise ValueError(f"'{key}' appears twice. Keep one.")
        by_function[name] = value
    return by_function


def _token_files(typed: Any) -> Any:
    """Accept one file, or a file for each function."""
    if typed is None or isinstance(typed, str):
        return typed
    if not isinstance(typed, dict) or not all(isinstance(file, str) and file for file in typed.values()):
        raise ValueError("name one file, or a file for each function, as in `{nrf: nrf.jwt, udm: udm.jwt}`.")
    return _by_function(typed)


def _not_pem(typed: Any) -> Any:
    """Refuse a pasted key, which a later error would quote as the name of a missing file."""
    if isinstance(typed, str) and ("-----" in typed or "\n" in typed.strip()):
        raise ValueError("name the file on the core's host, and do not paste its content.")
    return typed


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
    """The `sbi` section, whose addresses and files are as the core's host sees them. See docs/reference/sidecar.md."""

    place = "under `sbi`"

    software: Annotated[str, one_of("core", *SOFTWARE)]
    version: str = Field(default="", max_length=40)
    functions: Annotated[dict[str, dict[str, str]], BeforeValidator(_addresses)]
    ca: str | None = None
    """The PEM file under which the functions' own HTTPS certificates were issued."""
    certified_as: str = "{host}"
    """A subjectAltName of those certificates. `{host}` is the URL's, and `{function}` is `nrf` and so on."""
    client_certificate: Annotated[str | None, BeforeValidator(_not_pem)] = None
    """The PEM file that the driver shows to a function whose HTTPS asks for a certificate."""
    client_key: Annotated[str | None, BeforeValidator(_not_pem)] = None
    oauth: bool = False
    token_file: Annotated[str | dict[str, str] | None, BeforeValidator(_token_files)] = None
    """One file for all functions, or a file for each."""
    restart: str | None = None
    patience_s: float = Field(default=30, ge=1, le=600)

    @property
    def schemes(self) -> set[str]:
        """Those of `http` and `https` that the functions speak."""
        return set(self.functions["nrf"])

    @property
    def token_files(self) -> dict[str, str]:
        """By function, the file of the token for requests to it. It is empty without a `token_file`."""
        if not self.token_file:
            return {}
        if isinstance(self.token_file, str):
            return dict.fromkeys(self.functions, self.token_file)
        return self.token_file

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
        if bool(self.client_certificate) != bool(self.client_key):
            raise ValueError("`client_certificate` and `client_key` go together. Give both, or neither.")
        return self

    @model_validator(mode="after")
    def _tokens_fit_the_functions(self) -> Self:
        if not self.token_file:
            return self
        if self.oauth:
            raise ValueError("`oauth` fetches tokens from the NRF, and `token_file` gives one. Keep one.")
        names = ", ".join(self.functions)
        if self.token_files.keys() != self.functions.keys():
            raise ValueError(f"`token_file` must name a file for each of `functions`, and no other: {names}.")
        if self.software == "free5gc" and isinstance(self.token_file, str) and len(self.functions) > 1:
            raise ValueError(
                f"a token of free5GC serves one function. Under `token_file`, name a file for each of {names}, "
                "as in `nrf: nrf.jwt`, or use `oauth: true`."
            )
        return self
