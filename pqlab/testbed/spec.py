"""The testbed file: which hosts there are, what each does, and how to reach it."""

import re
import shlex
from collections.abc import Mapping
from ipaddress import IPv4Interface, IPv4Network
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from pqlab.errors import PqlabError
from pqlab.testbed.sbi_spec import SbiSpec
from pqlab.testbed.sections import SSH_EXAMPLE, Section
from pqlab.typed_input import as_list, one_of, read_yaml_file, user_path

MOST_HOSTS = 64
MEASURING_ROLES = ("server", "client")
RANS = ("emulated", "simulated", "real")

# The usual names of loopback, VPN, Wi-Fi and container interfaces, none of which leads to a UPF.
_NO_MODEMS = r"lo|(wg|tun|tap|br|virbr|docker)\d+|(tailscale|zt|wl|veth|br-).*"
_NO_SLICE_DIFFERENTIATOR = "ffffff"
_LONGEST_SUBNET_PREFIX = 24
_MOST_DESTINATION_CHARACTERS = 1000
_DNN = r"[A-Za-z0-9][A-Za-z0-9.-]{0,62}"
_MONGODB_URI = r"mongodb://([^@/?#\[\]\s]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w-]*(\?[^@#\s]*)?)?"

_SHELL_OPERATORS = ("|", "||", "&&", ";", "<", ">", "2>&1")
_POWER_COMMAND_EXAMPLE = "`power: {name: USB meter, command: [read-watts, /dev/ttyUSB0]}`"


def _matching(pattern: str, in_words: str) -> AfterValidator:
    """Make a validator for a text that must match `pattern`. Its message gives the rule `in_words`."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"write {in_words}.")
        return text

    return AfterValidator(check)


def _subnet(typed: object) -> IPv4Network:
    try:
        written = IPv4Interface(str(typed).strip())
    except ValueError:
        raise ValueError("write an IPv4 subnet, such as 10.45.0.0/16.") from None
    if written.network.prefixlen > _LONGEST_SUBNET_PREFIX:
        raise ValueError(f"the subnet {written.network} is too small. Write one like 10.45.0.0/16.")
    if written.ip != written.network.network_address:
        raise ValueError(f"{written} is one address in a subnet. Write the subnet itself, {written.network}.")
    return written.network


def _checked_tunnel(name: str) -> str:
    if not re.fullmatch(r"uesimtun\d+", name):
        raise ValueError(
            "this names one of UERANSIM's interfaces, such as uesimtun0. For a modem, srsUE or OAI, "
            "use `interface` instead."
        )
    return name


def _checked_interface(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,15}", name, flags=re.ASCII):
        raise ValueError("write the name of one network interface as `ip link` shows it, such as wwan0.")
    if name.startswith("uesimtun"):
        raise ValueError("UERANSIM's interfaces go under `tunnel`, or are found without being named.")
    if re.fullmatch(_NO_MODEMS, name):
        raise ValueError(
            f"{name} is the usual name of a loopback, VPN, Wi-Fi or container interface, whose counters would "
            "prove nothing. Name the UE's own, such as wwan0, tun_srsue or oaitun_ue1."
        )
    return name


def _slice_differentiator(typed: object) -> str | None:
    """Read `sd` as six hexadecimal digits. `10` is refused: Open5GS reads it as sixteen, and UERANSIM as ten."""
    text = str(typed).strip().casefold()
    if text in ("none", "null", ""):
        return None
    if not re.fullmatch(r"0x[0-9a-f]{1,6}|[0-9a-f]{6}|[0-9]", text):
        raise ValueError("write six hexadecimal digits, such as 000001 or 0x010203.")
    digits = f"{int(text, 16):06x}"
    return None if digits == _NO_SLICE_DIFFERENTIATOR else digits


def _command_words(typed: object) -> list[str]:
    """Read a command from a list, or split one text as a shell would. No message quotes it: it may hold a password."""
    words = typed
    if isinstance(typed, str):
        try:
            words = shlex.split(typed)
        except ValueError:
            raise ValueError("a quotation mark is not closed. Close it, or write a list of words.") from None
    if not isinstance(words, list) or not words or not all(isinstance(word, str) for word in words):
        raise ValueError(f"write the program and each of its arguments, as in {_POWER_COMMAND_EXAMPLE}.")
    if any(word in _SHELL_OPERATORS for word in words):
        raise ValueError("no shell reads this command. For a pipe or a redirection, write [sh, -c, 'a | b'].")
    return words


class PowerCommand(Section):
    """A power sensor that is a program on the host. It keeps running, and prints watts, one number to a line."""

    place = "under a host's `power`"

    name: str = Field(min_length=1, max_length=60)
    """As captions call the sensor."""
    command: Annotated[
        list[Annotated[str, StringConstraints(strip_whitespace=False)]], BeforeValidator(_command_words)
    ] = Field(repr=False)

    def __str__(self) -> str:
        return self.name


def _power_source(typed: object) -> str | PowerCommand:
    """Read a command, or a word. Only the agent knows the sensors' words, so `power.py` checks those."""
    if isinstance(typed, str):
        return typed.strip().casefold()
    if not isinstance(typed, Mapping | PowerCommand):
        raise ValueError(f"write one word, such as auto, or a command, as in {_POWER_COMMAND_EXAMPLE}.")
    try:
        return PowerCommand.check(typed, origin="")
    except PqlabError as error:
        raise ValueError(str(error)) from None  # pydantic adds the place to a ValueError.


class PowerModel(Section):
    """Watts = `idle_w` + `busy_core_w` × busy cores, for a host that has no sensor."""

    place = "under a host's `power_model`"

    idle_w: float = Field(ge=0)
    busy_core_w: float = Field(gt=0)
    source: str = "declared in the testbed file"


class HostSpec(Section):
    """One entry under `hosts`. docs/reference/testbeds.md explains each key."""

    place = "under a host"

    role: Annotated[str, one_of("role", "client", "server", "core", "gnb")]
    ssh: str = Field(min_length=1, max_length=_MOST_DESTINATION_CHARACTERS)
    address: str | None = None
    port: int = Field(default=0, ge=0, le=65535)
    workdir: str | None = None
    power: Annotated[str | PowerCommand, BeforeValidator(_power_source)] = "auto"
    rails: Annotated[list[str], BeforeValidator(as_list)] = []
    calibrate: bool = False
    power_model: PowerModel | None = None
    programs: Annotated[list[str], BeforeValidator(as_list)] = []
    tunnel: Annotated[str, AfterValidator(_checked_tunnel)] | None = None
    interface: Annotated[str, AfterValidator(_checked_interface)] | None = None
    """The network interface of a UE that is not UERANSIM's: a modem, srsUE or OAI's."""
    side: Annotated[str, one_of("side", "ue", "n6")] = "ue"
    """Where the server is on a 5G path: on a UE, or behind the UPF."""

    @property
    def is_ue(self) -> bool:
        """Whether the host is a UE when the path is 5G."""
        return self.role in MEASURING_ROLES and self.side == "ue"

    @property
    def tunnel_name(self) -> str | None:
        """The host's interface into the 5G network. `None` stands for the newest of UERANSIM's."""
        return self.interface or self.tunnel

    @property
    def is_local(self) -> bool:
        """Whether the host is the controller's own machine, reached without SSH."""
        return self.ssh.casefold() == "local"

    @model_validator(mode="after")
    def _only_a_server_listens(self) -> Self:
        if self.role == "client" and (self.address or self.port):
            key = "address" if self.address else "port"
            raise ValueError(
                f"a client has no `{key}`. If that is how pqlab logs in, write it under `ssh`, as in {SSH_EXAMPLE}. "
                "If it is where the server listens, move it to the server."
            )
        return self

    @model_validator(mode="after")
    def _rails_have_a_sensor(self) -> Self:
        if not (self.rails or self.calibrate):
            return self
        if self.power == "none":
            raise ValueError("`rails` and `calibrate` need a sensor, but `power` is none. Remove them.")
        if isinstance(self.power, PowerCommand):
            raise ValueError(
                "`rails` and `calibrate` need a sensor with rails, but a command gives one figure. Remove them."
            )
        return self

    @model_validator(mode="after")
    def _five_g_keys_fit_together(self) -> Self:
        if self.side == "n6" and self.role != "server":
            raise ValueError("only the server can be behind the UPF. Move `side: n6` to it.")
        if self.interface and self.tunnel:
            raise ValueError("`tunnel` is for UERANSIM, and `interface` for any other UE. Keep one.")
        if self.interface and not self.is_ue:
            raise ValueError(
                "`interface` names a UE's way into the network, and this host is no UE. Remove it."
            )
        return self


class FiveGSpec(Section):
    """The network that `pqlab testbed up` builds, or that its UEs join. docs/how-to/five-g-lab.md explains each key."""

    place = "under `five_g`"

    mcc: Annotated[str, _matching(r"[0-9]{3}", "three digits with any leading zeros, such as 001")] = "999"
    mnc: Annotated[
        str, _matching(r"[0-9]{2,3}", "two or three digits with any leading zeros, such as 01")
    ] = "70"
    tac: int = Field(default=1, ge=1, lt=2**24 - 2)
    sst: int = Field(default=1, ge=1, le=255)
    sd: Annotated[str | None, BeforeValidator(_slice_differentiator)] = None
    dnn: Annotated[str, _matching(_DNN, "up to 63 letters, digits, dots and hyphens, such as internet")] = (
        "internet"
    )
    subnet: Annotated[IPv4Network, BeforeValidator(_subnet)] = IPv4Network("10.45.0.0/16")
    first_msin: int = Field(default=7701, ge=1, lt=10**9 - MOST_HOSTS)
    mongodb: str = Field(default="mongodb://localhost/open5gs", repr=False)
    patience_s: float = Field(default=60, ge=1, le=600)
    compare_with_lan: bool = True
    ran: Annotated[str, one_of("kind of RAN", *RANS)] = "emulated"

    @model_validator(mode="after")
    def _database_address_is_usable(self) -> Self:
        if not re.fullmatch(_MONGODB_URI, self.mongodb):
            # The message does not quote the URI, which may hold a password.
            raise ValueError(
                "`mongodb` must read mongodb://[USER:PASSWORD@]HOST[:PORT]/DATABASE, "
                "with punctuation in the password percent-encoded."
            )
        return self


class TestbedSpec(Section):
    """A whole testbed file. docs/reference/testbeds.md explains each key."""

    place = "at the top level of the file"

    path: Annotated[str, one_of("path", "lan", "5g", "loopback")] = "lan"
    hosts: dict[str, HostSpec] = Field(max_length=MOST_HOSTS)
    five_g: FiveGSpec = FiveGSpec()
    sbi: SbiSpec | None = None
    ssh_config: str | None = None
    silence_s: float = Field(default=15, ge=1, le=600)

    @property
    def is_only_a_core(self) -> bool:
        """Whether the only host is the core. That is enough for the registration study, and for `sbi`."""
        return [host.role for host in self.hosts.values()] == ["core"]

    def on_the_core_host(self) -> Self:
        """Put the client and the server on the core's host, each with an SSH connection of its own."""
        name = next(name for name, host in self.hosts.items() if host.role == "core")
        core = self.hosts[name]
        client = HostSpec(role="client", ssh=core.ssh, workdir=core.workdir, power=core.power)
        server = client.model_copy(update={"role": "server", "address": "127.0.0.1"})
        hosts = {f"{name}-callers": client, f"{name}-functions": server, name: core}
        return self.model_copy(update={"path": "loopback", "hosts": hosts})

    @model_validator(mode="after")
    def _one_server_and_a_client(self) -> Self:
        roles = [host.role for host in self.hosts.values()]
        if self.sbi and "core" not in roles:
            raise ValueError("hosts: `sbi` names the functions of a host with `role: core`. Add that host.")
        has_both_ends = roles.count("server") == 1 and "client" in roles
        if not (has_both_ends or self.is_only_a_core):
            raise ValueError(
                "hosts: there must be one host with `role: server` and at least one with `role: client`; "
                f"found {roles.count('server')} and {roles.count('client')}."
            )
        if roles.count("core") > 1 or roles.count("gnb") > 1:
            raise ValueError("hosts: there can be one host with `role: core`, and one with `role: gnb`.")
        return self

    @model_validator(mode="after")
    def _the_ran_is_declared_truly(self) -> Self:
        with_interface = [name for name, host in self.hosts.items() if host.interface]
        if with_interface and "ran" not in self.five_g.model_fields_set:
            raise ValueError(
                f"{with_interface[0]} has an `interface`, and pqlab cannot tell what is behind it. Under `five_g`, "
                "set `ran` to real (a radio), simulated (software in place of the radio channel) or emulated (no "
                "radio layers at all)."
            )
        if not with_interface and self.five_g.ran != "emulated":
            raise ValueError(
                f"five_g: `ran` is {self.five_g.ran}, but every UE is UERANSIM's, whose RAN is emulated. "
                "Give each other UE its `interface`, or remove `ran`."
            )
        return self

    @model_validator(mode="after")
    def _five_g_keys_have_their_path(self) -> Self:
        if self.path == "5g":
            return self
        for name, host in self.hosts.items():
            if host.interface or host.side == "n6":
                key = "interface" if host.interface else "side"
                raise ValueError(f"{name} has `{key}`, which applies only on a 5G path. Add `path: 5g`.")
        return self


def read_testbed_file(file: Path) -> TestbedSpec:
    """Read and check a testbed `file`."""
    typed = read_yaml_file(file) or {}
    spec = TestbedSpec.check(typed, str(file))
    if spec.ssh_config is None:
        return spec
    ssh_config = file.parent / user_path(spec.ssh_config)
    if not ssh_config.is_file():
        raise PqlabError(f"{file}: ssh_config: there is no file {ssh_config}. Correct or remove that key.")
    return spec.model_copy(update={"ssh_config": str(ssh_config.resolve())})
