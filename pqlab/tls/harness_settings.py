"""Which programs shake hands, and how they are run. A stack is never asked for what it cannot do."""

from ipaddress import ip_address
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, model_validator

from pqlab.study.parameters import StudyParameters
from pqlab.tls.harness import USERS_OWN
from pqlab.tls.harness import Harness as Harness
from pqlab.typed_input import fold_key, one_of, user_path

STACKS = ("agent", "openssl", "bssl")

_HTTPS_PORT = 443
_KEEPS_NAGLE = {"openssl": False, "bssl": True}

Stack = Annotated[str, one_of("stack", *STACKS)]
ClientProcess = Annotated[
    str, one_of("client process", "persistent", "per_handshake"), BeforeValidator(fold_key)
]
ServerWorkers = Annotated[
    str,
    one_of("number of workers", "one", "many"),
    BeforeValidator(lambda typed: "one" if str(typed).strip() == "1" else typed),
]


def split_address(typed: str) -> tuple[str, int]:
    try:
        return str(ip_address(typed)), _HTTPS_PORT
    except ValueError:
        pass
    try:
        parts = urlsplit(typed if "//" in typed else f"//{typed}")
        return str(ip_address(parts.hostname or "")), _HTTPS_PORT if parts.port is None else parts.port
    except ValueError:
        raise ValueError(
            "write an IP address and a port, such as 192.0.2.7:4433. "
            "The name in the server's certificate goes under `server_name`."
        ) from None


def _in_one_form(typed: Any) -> str:
    address, port = split_address(str(typed).strip())
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


class HarnessParameters(StudyParameters):
    """What is left open takes the stack's own way; for the agent, that is the fastest."""

    stack: Stack = "agent"
    client_stack: Stack | None = None
    server_stack: Stack | None = None
    client_process: ClientProcess | None = None
    server_workers: ServerWorkers | None = None
    nagle: bool | None = None
    write_per_record: bool = False
    server_address: Annotated[str, BeforeValidator(_in_one_form)] | None = None
    # Absolute, since the notebooks run in another folder.
    server_ca: (
        Annotated[str, BeforeValidator(str), AfterValidator(lambda it: str(user_path(it).absolute()))] | None
    ) = None
    server_name: str | None = None

    def harness(self) -> Harness:
        client = self.client_stack or self.stack
        server = USERS_OWN if self.server_address else self.server_stack or self.stack
        return Harness(
            client_stack=client,
            server_stack=server,
            client_process=self.client_process or ("persistent" if client == "agent" else "per_handshake"),
            server_workers=self.server_workers or {"agent": "many", USERS_OWN: None}.get(server, "one"),
            nagle=bool(self.nagle),
            write_per_record=self.write_per_record,
        )

    @model_validator(mode="after")
    def _stacks_can_do_it(self) -> Self:
        harness = self.harness()
        stacks = (harness.client_stack, harness.server_stack)
        if harness.client_stack == "bssl" and harness.client_process == "persistent":
            raise ValueError("`bssl client` makes one handshake and ends. Leave out `client_process`.")
        if harness.server_stack in _KEEPS_NAGLE and harness.server_workers == "many":
            raise ValueError(
                f"the server of {harness.server_stack} takes one connection at a time. "
                "Leave out `server_workers`, or set server_stack=agent."
            )
        for stack in set(stacks) & set(_KEEPS_NAGLE):
            if self.nagle is not None and self.nagle != _KEEPS_NAGLE[stack]:
                state = "on" if _KEEPS_NAGLE[stack] else "off"
                raise ValueError(f"{stack} always has Nagle's algorithm {state}. Leave out `nagle`.")
        if self.write_per_record and "agent" not in stacks:
            raise ValueError("only the agent can change how it writes. Leave out `write_per_record`.")
        return self

    @model_validator(mode="after")
    def _a_server_of_your_own_is_whole(self) -> Self:
        if not self.server_address:
            if self.server_ca or self.server_name:
                raise ValueError(
                    "`server_ca` and `server_name` describe a server of your own. Add `server_address`."
                )
        elif not self.server_ca:
            raise ValueError("pqlab verifies every server. Add `server_ca`, the PEM file of its CA.")
        elif self.server_stack or self.server_workers or self.harness().client_stack != "agent":
            raise ValueError(
                "with `server_address`, the server is yours and the client is the agent. "
                "Leave out the stacks and `server_workers`."
            )
        return self
