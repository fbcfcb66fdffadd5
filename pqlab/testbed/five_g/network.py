"""The programs of a 5G network: listing, starting and stopping them. What a lab already runs is used as it is."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from pqlab.errors import PqlabError, say
from pqlab.records import FiveGRecord
from pqlab.testbed.addresses import address_of
from pqlab.testbed.five_g import configs, logs, subscribers
from pqlab.testbed.five_g.configs import Config, Subscriber
from pqlab.testbed.five_g.parts import NEED_ROOT, Part, find_on, require_sudo, stored_names
from pqlab.testbed.five_g.subscribers import Subscribers
from pqlab.testbed.five_g.survey import Survey, survey
from pqlab.testbed.host import Host
from pqlab.testbed.spec import FiveGSpec

RUNNING = "running"
THE_LABS_OWN = "running, not pqlab's"
STOPPED = "stopped"
UNUSED = "not needed"

_FORWARDERS = ("open5gs-upfd", "nr-gnb", "nr-ue")
_ALL_PROGRAMS = (*(f"open5gs-{function}d" for function in configs.CORE_FUNCTIONS), "nr-gnb", "nr-ue")
# The programs of one stage start together, once those of the stage before are ready.
_STAGES = {"open5gs-nrfd": 0, "open5gs-upfd": 0, "nr-gnb": 2, "nr-ue": 3}
_STAGE_OF_OTHER_FUNCTIONS = 1
_KEY_BYTES = 16

_OPEN5GS_DEFAULT_AMF = "127.0.0.5"
# The columns of /proc/net/sctp/eps, counted from 0.
_SCTP_PORT_COLUMN = 5
_FIRST_SCTP_ADDRESS_COLUMN = 8


@dataclass(frozen=True)
class PartState:
    """One line of `pqlab testbed status`.

    Attributes:
        host: The host's name.
        program: Such as `nr-gnb`. For a UE that is not UERANSIM's, its interface.
        state: `running`, `running, not pqlab's`, `stopped`, `not needed` or `unreachable`.
        detail: A UE's tunnel, or the reason for the state.
    """

    host: str
    program: str
    state: str
    detail: str = ""


class Network:
    """A 5G network on some hosts. Methods that take `surveys` want the result of `survey`.

    Attributes:
        spec: The testbed file's `five_g` section.
        hosts: Every host, in any role.
        core: The core's host, if it is listed.
        gnb: The gNB's host. Without one of its own, it is the core's.
        ues: The hosts that are UEs.
        ueransim_ues: Those that run UERANSIM's UE. pqlab neither starts nor stops any other.
        n6_server: The server, if it stands behind the UPF.
    """

    def __init__(self, spec: FiveGSpec, hosts: list[Host]) -> None:
        self.spec = spec
        self.hosts = hosts
        by_role = {host.spec.role: host for host in hosts}
        self.core = by_role.get("core")
        self.gnb = by_role.get("gnb", self.core)
        self.ues = [host for host in hosts if host.spec.is_ue]
        self.ueransim_ues = [host for host in self.ues if not host.spec.interface]
        self.n6_server = next((host for host in hosts if host.spec.side == "n6"), None)

        self._core_parts = []
        if self.core:
            self._core_parts = [Part(self.core, f"open5gs-{name}d", name) for name in configs.CORE_FUNCTIONS]
        self._gnb_parts = []
        if self.gnb and self._uses_ueransim:
            self._gnb_parts = [Part(self.gnb, "nr-gnb", "gnb")]
        self._ue_parts = [
            Part(host, "nr-ue", f"ue{number}") for number, host in enumerate(self.ueransim_ues, 1)
        ]
        self._parts = self._core_parts + self._gnb_parts + self._ue_parts

    @property
    def forwarders(self) -> list[Part]:
        """The programs that must run for a packet to pass, as far as their hosts are listed.

        Without UERANSIM's UEs there are none, since the gNB and the core may then be any software.
        """
        if not self._uses_ueransim:
            return []
        return [part for part in self._parts if part.program in _FORWARDERS]

    def survey(self) -> dict[str, Survey]:
        """Survey every host, and give the results by host name."""
        return {host.name: survey(host) for host in self.hosts}

    def versions(self, surveys: dict[str, Survey]) -> dict[str, str]:
        """Read the version of each forwarder from its log, under a key such as "nr-gnb on gnb"."""
        versions = {}
        for part in self.forwarders:
            version = logs.version(part.log()) if _runs_own(part, surveys) else "the lab's own"
            versions[f"{part.program} on {part.host.name}"] = version
        return versions

    def record(self) -> FiveGRecord:
        """Describe the kind of 5G path for the manifest."""
        sandbox = self.core.sandbox if self.core else None
        return FiveGRecord(
            ran=self.spec.ran,
            server_side="n6" if self.n6_server else "ue",
            interfaces={host.name: host.spec.interface for host in self.ues if host.spec.interface},
            one_machine=sandbox is not None,
            n2_over_tcp=sandbox is not None and sandbox.n2_over_tcp,
            libcurl_replaced=sandbox is not None and sandbox.libcurl_replaced,
        )

    def is_pqlabs_to_keep_up(self, surveys: dict[str, Survey]) -> bool:
        """Whether a run may call `up` without being asked to.

        If the lab runs part of the network itself, the user must first have run `pqlab testbed up` once.
        """
        if not (self.core and self.ueransim_ues):
            return False
        if not any(_runs_foreign(part, surveys) for part in self._parts):
            return True
        # `up` leaves a config for each UE, and `down` removes it.
        return any(part.stored_config() for part in self._ue_parts)

    def status(self) -> list[PartState]:
        """List the state of each program, and of each UE that is not UERANSIM's."""
        surveys = self.survey()
        states = []
        for part in self._parts:
            detail = _describe_tunnel(surveys[part.host.name]) if part in self._ue_parts else ""
            states.append(PartState(part.host.name, part.program, self._state_of(part, surveys), detail))
        for host in self.ues:
            if host.spec.interface:
                found = surveys[host.name]
                state = THE_LABS_OWN if found.tunnel else STOPPED
                states.append(PartState(host.name, host.spec.interface, state, _describe_tunnel(found)))
        return states

    def up(self) -> None:
        """Start each program that is missing or has another config, and restart those that depend on it."""
        surveys = self.survey()
        own_ues = [part for part in self._ue_parts if not _runs_foreign(part, surveys)]
        if not own_ues:
            return
        if self.core is None or self.gnb is None:
            raise PqlabError(
                f"{own_ues[0].host.name} runs no nr-ue. Start your own, or add a host with `role: core` so that "
                "pqlab can."
            )
        core_configs = self._core_configs(self.core, self.gnb, surveys)
        radio_address = _ipv4_address(self.gnb, self.ueransim_ues)
        gnb_configs = self._gnb_configs(self.core, self.gnb, radio_address, surveys)
        subscriber_by_ue = {part: self._subscriber(part) for part in own_ues}

        stale = self._stale_layers(core_configs, gnb_configs, surveys)
        network_restarts = bool(stale)
        with subscribers.open_subscribers(self.core, self.spec) as collection:
            for part, subscriber in subscriber_by_ue.items():
                config = configs.ue_config(self.spec, subscriber, radio_address)
                can_stay = (
                    not network_restarts
                    and self._is_current(part, config, surveys)
                    and subscribers.has(collection, subscriber)
                )
                if not can_stay:
                    stale[part] = config
            self._prepare_restart(list(stale), subscriber_by_ue, collection)
            for part in reversed(stale):
                if _runs_own(part, surveys):
                    part.stop()
            self._start(stale, subscriber_by_ue, collection)

    def down(self) -> None:
        """Stop pqlab's programs, and remove its configs and subscribers.

        This goes by what is on the hosts, since the testbed file may have changed since `up`.
        """
        self._stop_own_programs()
        subscriber_by_ue = {}
        for host in self.hosts:
            for name in stored_names(host):
                part = Part(host, program="", name=name)
                subscriber = _stored_subscriber(part)
                if subscriber:
                    subscriber_by_ue[part] = subscriber
                else:
                    part.forget_config()
        if subscriber_by_ue:
            self._remove_subscribers(subscriber_by_ue)

    @property
    def _uses_ueransim(self) -> bool:
        # If no UE could be reached, UERANSIM is assumed, so that `status` and `down` still find its gNB.
        return bool(self.ueransim_ues) or not self.ues

    def _state_of(self, part: Part, surveys: dict[str, Survey]) -> str:
        if _runs_own(part, surveys):
            return RUNNING
        if _runs_foreign(part, surveys):
            return THE_LABS_OWN
        if part in self._core_parts and self._has_foreign_core(surveys):
            return UNUSED
        return STOPPED

    def _has_foreign_core(self, surveys: dict[str, Survey]) -> bool:
        return any(_runs_foreign(part, surveys) for part in self._core_parts)

    def _is_current(self, part: Part, config: Config, surveys: dict[str, Survey]) -> bool:
        """Whether pqlab's own `part` is running on `config`, and still works."""
        if not _runs_own(part, surveys):
            return False
        if part in self._ue_parts and surveys[part.host.name].tunnel is None:
            return False
        return part.stored_config() == config and logs.is_still_ready(part.program, part.log())

    def _stale_layers(
        self, core_configs: dict[Part, Config], gnb_configs: dict[Part, Config], surveys: dict[str, Survey]
    ) -> dict[Part, Config]:
        """The programs of the core and the gNB that must be started anew, each with its config."""
        # Open5GS's functions keep state about each other, and the gNB never reconnects by itself.
        # So one stale function restarts them all.
        if not self._are_current(core_configs, surveys):
            return core_configs | gnb_configs
        if not self._are_current(gnb_configs, surveys):
            return dict(gnb_configs)
        return {}

    def _are_current(self, config_by_part: dict[Part, Config], surveys: dict[str, Survey]) -> bool:
        return all(self._is_current(part, config, surveys) for part, config in config_by_part.items())

    def _core_configs(self, core: Host, gnb: Host, surveys: dict[str, Survey]) -> dict[Part, Config]:
        """The config of each of the core's functions. Empty if the lab runs its own core."""
        if self._has_foreign_core(surveys):
            return {}
        outside_address = None if gnb is core else _ipv4_address(core, [gnb])
        return {part: configs.core_config(part.name, self.spec, outside_address) for part in self._core_parts}

    def _gnb_configs(
        self, core: Host, gnb: Host, radio_address: str, surveys: dict[str, Survey]
    ) -> dict[Part, Config]:
        """The gNB's config. Empty if the lab runs its own gNB."""
        (part,) = self._gnb_parts
        if _runs_foreign(part, surveys):
            return {}
        if gnb is core:
            core_side_address = configs.own_address("gnb")
            amf_address = configs.own_address("amf")
            if self._has_foreign_core(surveys):
                amf_address = _foreign_amf(core)
        else:
            core_side_address = radio_address
            amf_address = _ipv4_address(core, [gnb])
        return {part: configs.gnb_config(self.spec, radio_address, core_side_address, amf_address)}

    def _subscriber(self, ue: Part) -> Subscriber:
        """A UE's subscriber. Its keys are random, and are kept only in the UE's config and the core's database."""
        imsi = configs.imsi_of(self.spec, self._ue_parts.index(ue))
        stored = _stored_subscriber(ue)
        if stored and stored.imsi == imsi:
            return stored
        return Subscriber(imsi, key=secrets.token_hex(_KEY_BYTES), opc=secrets.token_hex(_KEY_BYTES))

    def _prepare_restart(
        self, stale: list[Part], subscriber_by_ue: dict[Part, Subscriber], collection: Subscribers
    ) -> None:
        """Check all that can be checked before anything is stopped, and remove outdated subscribers."""
        for part in stale:
            part.locate()
        self._require_sudo(stale)
        for part in stale:
            earlier = _stored_subscriber(part)
            if earlier and earlier != subscriber_by_ue[part]:
                subscribers.remove(collection, earlier)
        for subscriber in subscriber_by_ue.values():
            subscribers.require_free(collection, subscriber)

    def _start(
        self,
        config_by_part: dict[Part, Config],
        subscriber_by_ue: dict[Part, Subscriber],
        collection: Subscribers,
    ) -> None:
        for stage in _in_stages(config_by_part):
            for part in stage:
                if part in subscriber_by_ue:
                    subscribers.add(collection, subscriber_by_ue[part], self.spec)
                _announce_start(part)
                part.start(config_by_part[part])
            for part in stage:
                part.await_ready(self.spec.patience_s)

    def _stop_own_programs(self) -> None:
        surveys = self.survey()
        running = []
        for program in _ALL_PROGRAMS:
            parts = [Part(host, program, name="") for host in self.hosts]
            running += [part for part in parts if _runs_own(part, surveys)]
        self._require_sudo(running)
        for part in reversed(running):
            say(f"stopping {part.program} on {part.host.name}")
            part.stop()

    def _remove_subscribers(self, subscriber_by_ue: dict[Part, Subscriber]) -> None:
        what_is_left = (
            "The programs are stopped, but pqlab's subscribers are still in the core: "
            "repeat `down` to remove them."
        )
        if self.core is None:
            raise PqlabError(f"there is no core host to reach. {what_is_left}")
        try:
            with subscribers.open_subscribers(self.core, self.spec) as collection:
                for part, subscriber in subscriber_by_ue.items():
                    subscribers.remove(collection, subscriber)
                    part.forget_config()  # It is the only record of the subscriber, so it goes last.
        except PqlabError as error:
            raise PqlabError(f"{error} {what_is_left}") from None

    def _require_sudo(self, parts: list[Part]) -> None:
        for host in self.hosts:
            privileged = [part.locate() for part in parts if part.host is host and part.program in NEED_ROOT]
            if privileged:
                require_sudo(host, [*privileged, find_on(host, "kill") or "/bin/kill"])


def _runs_own(part: Part, surveys: dict[str, Survey]) -> bool:
    return bool(surveys[part.host.name].own_pids(part.program))


def _runs_foreign(part: Part, surveys: dict[str, Survey]) -> bool:
    return surveys[part.host.name].runs_foreign(part.program)


def _ipv4_address(host: Host, callers: list[Host]) -> str:
    address = address_of(host, callers)
    if address.version != 4 or address.is_loopback:
        raise PqlabError(
            f"{host.name}: {callers[0].name} needs its IPv4 address, not {address}. Set its `address`."
        )
    return str(address)


def _in_stages(parts: Iterable[Part]) -> list[list[Part]]:
    stages: dict[int, list[Part]] = {}
    for part in parts:
        number = _STAGES.get(part.program, _STAGE_OF_OTHER_FUNCTIONS)
        stages.setdefault(number, []).append(part)
    return [stages[number] for number in sorted(stages)]


def _announce_start(part: Part) -> None:
    if part.host.sandbox:
        return  # Nothing of it outlasts the command, so the user need not know of each program.
    how = " with sudo" if part.program in NEED_ROOT and part.host.needs_sudo else ""
    say(f"starting {part.program} on {part.host.name}{how}")


def _describe_tunnel(found: Survey) -> str:
    return f"{found.tunnel.name}, {found.tunnel.address}" if found.tunnel else "no tunnel"


def _stored_subscriber(part: Part) -> Subscriber | None:
    """The subscriber in the config that `part` was last started on. `None` unless that is a UE's."""
    if not part.name.startswith("ue"):
        return None
    stored = part.stored_config()
    if not isinstance(stored, dict) or not {"supi", "key", "op"} <= stored.keys():
        return None
    return Subscriber(imsi=stored["supi"].removeprefix("imsi-"), key=stored["key"], opc=stored["op"])


def _foreign_amf(core: Host) -> str:
    """Where the lab's own AMF listens, by the kernel's list of SCTP endpoints."""
    for line in core.run("cat", "/proc/net/sctp/eps").output.splitlines():
        columns = line.split()
        addresses = columns[_FIRST_SCTP_ADDRESS_COLUMN:]
        if not addresses or columns[_SCTP_PORT_COLUMN] != str(configs.NGAP_PORT):
            continue
        for address in addresses:
            if "." in address and address != "0.0.0.0":
                return address
    return _OPEN5GS_DEFAULT_AMF
