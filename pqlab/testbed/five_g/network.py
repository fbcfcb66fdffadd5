"""`pqlab testbed up`, `status` and `down`. What a lab already runs is used as it is."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pqlab.errors import PqlabError, say
from pqlab.records import FiveGRecord
from pqlab.testbed.addresses import address_of
from pqlab.testbed.five_g import configs, logs, subscribers
from pqlab.testbed.five_g.configs import Config, Subscriber
from pqlab.testbed.five_g.parts import NEED_ROOT, Part, find_on, require_sudo, stored_names
from pqlab.testbed.five_g.survey import Survey, survey
from pqlab.testbed.host import Host
from pqlab.testbed.spec import FiveGSpec

RUNNING, THE_LABS_OWN, STOPPED, UNUSED = "running", "running, not pqlab's", "stopped", "not needed"

_FORWARDERS = ("open5gs-upfd", "nr-gnb", "nr-ue")
# The programs of one stage start together, once those of the stage before are ready.
_STAGES = {"open5gs-nrfd": 0, "open5gs-upfd": 0, "nr-gnb": 2, "nr-ue": 3}
_STAGE_OF_OTHER_FUNCTIONS = 1


@dataclass(frozen=True)
class PartState:
    host: str
    program: str
    state: str
    detail: str = ""


class Network:
    def __init__(self, spec: FiveGSpec, hosts: list[Host]) -> None:
        self.spec, self.hosts = spec, hosts
        by_role = {host.spec.role: host for host in hosts}
        self.core, self.gnb = by_role.get("core"), by_role.get("gnb", by_role.get("core"))
        self.ues = [host for host in hosts if host.spec.is_ue]
        self.ueransim_ues = [host for host in self.ues if not host.spec.interface]
        """The others have a modem, srsUE or OAI's UE, which pqlab neither starts nor stops."""
        self.n6_server = next((host for host in hosts if host.spec.side == "n6"), None)
        functions = configs.CORE_FUNCTIONS if self.core else ()
        self._core_parts = [Part(self.core, f"open5gs-{name}d", name) for name in functions if self.core]
        self._gnb_parts = [Part(self.gnb, "nr-gnb", "gnb")] if self.gnb and self._uses_ueransim else []
        self._ue_parts = [
            Part(host, "nr-ue", f"ue{number}") for number, host in enumerate(self.ueransim_ues, 1)
        ]
        self._parts = self._core_parts + self._gnb_parts + self._ue_parts

    @property
    def _uses_ueransim(self) -> bool:
        # If no UE could be reached, UERANSIM is assumed, so that `status` and `down` still find its gNB.
        return bool(self.ueransim_ues) or not self.ues

    @property
    def forwarders(self) -> list[tuple[Host, str]]:
        """The programs that must run for a packet to pass, as far as their hosts are listed.

        Behind other UEs than UERANSIM's, the gNB and the core may be any software.
        """
        if not self._uses_ueransim:
            return []
        return [(part.host, part.program) for part in self._parts if part.program in _FORWARDERS]

    def versions(self, found: dict[str, Survey]) -> dict[str, str]:
        return {
            f"{part.program} on {part.host.name}": logs.version(part.log())
            if found[part.host.name].own_pids(part.program)
            else "the lab's own"
            for part in self._parts
            if (part.host, part.program) in self.forwarders
        }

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
        """Whether a run may call `up` unasked. If part of the network is the lab's own, only after `up` did."""
        if not (self.core and self.ueransim_ues):
            return False
        if not self.has_foreign_part(surveys):
            return True
        return any(part.stored_config() for part in self._ue_parts)

    def survey(self) -> dict[str, Survey]:
        return {host.name: survey(host) for host in self.hosts}

    def status(self) -> list[PartState]:
        found, states = self.survey(), []
        for part in self._parts:
            here, state = found[part.host.name], STOPPED
            if here.runs(part.program):
                state = RUNNING if here.own_pids(part.program) else THE_LABS_OWN
            elif part in self._core_parts and self._has_foreign_core(found):
                state = UNUSED
            detail = _describe_tunnel(here) if part in self._ue_parts else ""
            states.append(PartState(part.host.name, part.program, state, detail))
        for host in self.ues:
            if host.spec.interface:
                here = found[host.name]
                state = THE_LABS_OWN if here.tunnel else STOPPED
                states.append(PartState(host.name, host.spec.interface, state, _describe_tunnel(here)))
        return states

    def has_foreign_part(self, found: dict[str, Survey]) -> bool:
        return any(found[part.host.name].runs_foreign(part.program) for part in self._parts)

    def up(self) -> None:
        """Starts what is missing or configured otherwise, and restarts what depends on that."""
        found = self.survey()
        ues = [part for part in self._ue_parts if not found[part.host.name].runs_foreign("nr-ue")]
        if not ues:
            return
        if self.core is None or self.gnb is None:
            raise PqlabError(
                f"{ues[0].host.name} runs no nr-ue. Start your own, or add a host with `role: core` so that pqlab can."
            )
        foreign_core = self._has_foreign_core(found)
        core = {} if foreign_core else self._core_configs(self.core, self.gnb)
        gnb_address = self._ipv4(self.gnb, self.ueransim_ues)
        gnb = (
            {}
            if found[self.gnb.name].runs_foreign("nr-gnb")
            else self._gnb_config(self.core, self.gnb, gnb_address, foreign_core)
        )
        people = {part: self._subscriber(part) for part in ues}
        phones = {part: configs.ue_config(self.spec, people[part], gnb_address) for part in ues}

        stale: dict[Part, Config] = {}
        for stage in (core, gnb):
            # UERANSIM never reconnects by itself, and Open5GS's functions keep state about each other.
            if stale or not all(self._is_current(part, config, found) for part, config in stage.items()):
                stale |= stage
        with subscribers.open_subscribers(self.core, self.spec) as collection:
            below_changed = bool(stale)
            for part, config in phones.items():
                if below_changed or not (
                    self._is_current(part, config, found) and subscribers.has(collection, people[part])
                ):
                    stale[part] = config
            self._restart(stale, people, found, collection)

    def down(self) -> None:
        """Goes by what is on the hosts, not by the testbed file, which may have changed since `up`."""
        found, order = (
            self.survey(),
            [f"open5gs-{name}d" for name in configs.CORE_FUNCTIONS] + ["nr-gnb", "nr-ue"],
        )
        running = [Part(host, it, "") for it in order for host in self.hosts if found[host.name].own_pids(it)]
        self._require_sudo(running)
        for part in reversed(running):
            say(f"stopping {part.program} on {part.host.name}")
            part.stop()
        stored = {Part(host, "", name) for host in self.hosts for name in stored_names(host)}
        people = {part: person for part in stored if (person := _stored_subscriber(part))}
        for part in stored - people.keys():
            part.forget_config()
        if not people:
            return
        # A UE's config is the only record of its subscriber, so it goes last.
        left = "The programs are stopped, but pqlab's subscribers are still in the core: repeat `down` to remove them."
        if self.core is None:
            raise PqlabError(f"there is no core host to reach. {left}")
        try:
            with subscribers.open_subscribers(self.core, self.spec) as collection:
                for part, person in people.items():
                    subscribers.remove(collection, person)
                    part.forget_config()
        except PqlabError as error:
            raise PqlabError(f"{error} {left}") from None

    def _restart(
        self,
        stale: dict[Part, Config],
        people: dict[Part, Subscriber],
        found: dict[str, Survey],
        collection: Any,
    ) -> None:
        # Everything that can be checked is, before anything is stopped or started.
        for part in stale:
            part.locate()
        self._require_sudo(list(stale))
        for part in (part for part in stale if part in people):
            if (earlier := _stored_subscriber(part)) and earlier != people[part]:
                subscribers.remove(collection, earlier)
        for person in people.values():
            subscribers.require_free(collection, person)
        for part in reversed(stale):
            if found[part.host.name].own_pids(part.program):
                part.stop()
        for stage in _in_stages(stale):
            for part in stage:
                if part in people:
                    subscribers.add(collection, people[part], self.spec)
                _announce_start(part)
                part.start(stale[part])
            for part in stage:
                part.await_ready(self.spec.patience_s)

    def _has_foreign_core(self, found: dict[str, Survey]) -> bool:
        return any(found[part.host.name].runs_foreign(part.program) for part in self._core_parts)

    def _is_current(self, part: Part, config: Config, found: dict[str, Survey]) -> bool:
        here = found[part.host.name]
        is_attached = part not in self._ue_parts or here.tunnel is not None
        is_running = here.own_pids(part.program) and is_attached and part.stored_config() == config
        return bool(is_running) and logs.is_still_ready(part.program, part.log())

    def _core_configs(self, core: Host, gnb: Host) -> dict[Part, Config]:
        outside = None if gnb is core else self._ipv4(core, [gnb])
        return {part: configs.core_config(part.name, self.spec, outside) for part in self._core_parts}

    def _gnb_config(
        self, core: Host, gnb: Host, radio_address: str, foreign_core: bool
    ) -> dict[Part, Config]:
        if gnb is not core:
            core_side, amf = radio_address, self._ipv4(core, [gnb])
        else:
            core_side, amf = (
                configs.own_address("gnb"),
                _foreign_amf(core) if foreign_core else configs.own_address("amf"),
            )
        return {self._gnb_parts[0]: configs.gnb_config(self.spec, radio_address, core_side, amf)}

    def _subscriber(self, part: Part) -> Subscriber:
        """Its keys are random, and are kept only in the UE's config and the core's database."""
        imsi, stored = configs.imsi_of(self.spec, self._ue_parts.index(part)), _stored_subscriber(part)
        return (
            stored
            if stored and stored.imsi == imsi
            else Subscriber(imsi, secrets.token_hex(16), secrets.token_hex(16))
        )

    @staticmethod
    def _ipv4(host: Host, callers: list[Host]) -> str:
        address = address_of(host, callers)
        if address.version != 4 or address.is_loopback:
            raise PqlabError(
                f"{host.name}: {callers[0].name} needs its IPv4 address, not {address}. Set its `address`."
            )
        return str(address)

    def _require_sudo(self, parts: list[Part]) -> None:
        for host in self.hosts:
            if privileged := [
                part.locate() for part in parts if part.host is host and part.program in NEED_ROOT
            ]:
                require_sudo(host, [*privileged, find_on(host, "kill") or "/bin/kill"])


def _in_stages(parts: Iterable[Part]) -> list[list[Part]]:
    stages: dict[int, list[Part]] = {}
    for part in parts:
        stages.setdefault(_STAGES.get(part.program, _STAGE_OF_OTHER_FUNCTIONS), []).append(part)
    return [stages[number] for number in sorted(stages)]


def _announce_start(part: Part) -> None:
    if part.host.sandbox:
        return  # Nothing of it outlasts the command, so the user need not know of each program.
    how = " with sudo" if part.program in NEED_ROOT and part.host.needs_sudo else ""
    say(f"starting {part.program} on {part.host.name}{how}")


def _describe_tunnel(found: Survey) -> str:
    return f"{found.tunnel['name']}, {found.tunnel['address']}" if found.tunnel else "no tunnel"


def _stored_subscriber(part: Part) -> Subscriber | None:
    stored = part.stored_config() if part.name.startswith("ue") else None
    if isinstance(stored, dict) and {"supi", "key", "op"} <= stored.keys():
        return Subscriber(stored["supi"].removeprefix("imsi-"), stored["key"], stored["op"])
    return None


def _foreign_amf(core: Host) -> str:
    """Where the lab's own AMF listens, by the kernel's list of SCTP endpoints; else Open5GS's default."""
    endpoints = (line.split() for line in core.run("cat", "/proc/net/sctp/eps").output.splitlines())
    addresses = (word for words in endpoints if words[5:6] == [str(configs.NGAP_PORT)] for word in words[8:])
    return next((address for address in addresses if "." in address and address != "0.0.0.0"), "127.0.0.5")
