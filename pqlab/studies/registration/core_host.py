"""The host that runs the whole network: its programs, its right to make namespaces, and its database."""

import re
import secrets
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from pqlab.errors import PqlabError
from pqlab.studies.registration.manifest import NetworkRecord
from pqlab.studies.registration.parameters import LARGEST_BURST, MOST_REGISTRATIONS
from pqlab.testbed.five_g import configs, subscribers
from pqlab.testbed.five_g.configs import Subscriber
from pqlab.testbed.five_g.parts import Part, find_on
from pqlab.testbed.host import Host
from pqlab.testbed.spec import FiveGSpec
from pqlab.toolchain.compilers import BUILDING_ARCHITECTURE

MOST_UES = MOST_REGISTRATIONS + LARGEST_BURST
"""No trial has more UEs, even with a last burst that overshoots and the UE that warms the core up."""

# A database of its own, so that a lab's subscribers are neither read nor changed.
_DATABASE = "pqlab_registration"
_UNAUTHORIZED = 13
"""MongoDB's code for a command that the user has no right to."""
_KEY_BYTES = 16
# A new UE refuses a sequence number below 32, and the resynchronisation would add SBI requests.
_FIRST_SEQUENCE_NUMBER = 64
_AS_ROOT_OF_NEW_NAMESPACES = ("--user", "--map-root-user", "--mount")


def program_of(function: str) -> str:
    """Name the program of one of Open5GS's functions."""
    return f"open5gs-{function}d"


@dataclass(frozen=True, kw_only=True)
class CoreHost:
    """A host on which the study can run."""

    host: Host
    network: FiveGSpec
    paths: dict[str, str]
    """Where each program is on the host, by its name."""
    launcher: list[str]
    """The command that gives the agent the rights to make network stacks."""
    first_subscriber: Subscriber
    """The others have the IMSIs that follow, and the same keys, which is what `nr-ue -n` expects."""

    @classmethod
    def examine(cls, host: Host, network: FiveGSpec) -> Self:
        """Find the programs on `host`, and refuse a host that lacks anything."""
        if host.architecture != BUILDING_ARCHITECTURE:
            raise PqlabError(
                f"{host.name}: the registration study preloads a library that pqlab builds only for x86-64, and "
                f"this host is {host.architecture}. Give `role: core` to an x86-64 host."
            )
        programs = [*map(program_of, configs.WHOLE_CORE), "nr-gnb", "nr-ue"]
        key = secrets.token_hex(_KEY_BYTES)
        opc = secrets.token_hex(_KEY_BYTES)
        return cls(
            host=host,
            network=network,
            paths={program: Part(host, program, name="").locate() for program in programs},
            launcher=find_launcher(host),
            first_subscriber=Subscriber(configs.imsi_of(network, 0), key=key, opc=opc),
        )

    @property
    def n2_over_tcp(self) -> bool:
        return self.host.sandbox is not None and self.host.sandbox.n2_over_tcp

    @property
    def database_address(self) -> str:
        """`HOST:PORT` of the database, as the host reaches it."""
        uri = urlsplit(self.network.mongodb)
        _, _, place = uri.netloc.rpartition("@")
        return place if uri.port else f"{place}:{subscribers.MONGODB_PORT}"

    def database_uri_in_a_pod(self) -> str:
        """Write the URI of the study's database, with the login of the testbed file's."""
        uri = urlsplit(self.network.mongodb)
        login, at_sign, _ = uri.netloc.rpartition("@")
        options = {"directConnection": "true"}
        if login:
            options["authSource"] = uri.path.removeprefix("/") or "admin"
        options |= dict(parse_qsl(uri.query))
        netloc = f"{login}{at_sign}127.0.0.1:{subscribers.MONGODB_PORT}"
        return uri._replace(netloc=netloc, path=f"/{_DATABASE}", query=urlencode(options)).geturl()

    def preloads_of(self, program: str) -> list[str]:
        """List the libraries that the testbed `5g` loads into a program. A lab's host needs none."""
        if self.host.sandbox is None:
            return []
        return list(self.host.sandbox.preloads.get(program, ()))

    def record(self) -> NetworkRecord:
        """Describe the programs for the manifest."""
        return NetworkRecord(
            core=f"Open5GS {self._version_of(program_of('amf'))}",
            ran=f"UERANSIM {self._version_of('nr-ue')}",
            n2_over_tcp=self.n2_over_tcp,
            libcurl_replaced=self.host.sandbox is not None and self.host.sandbox.libcurl_replaced,
        )

    def add_subscribers(self) -> None:
        """Fill the study's database anew."""
        from bson import Int64  # Slow to import. Open5GS ignores a shorter integer.
        from pymongo.errors import OperationFailure

        documents = []
        for index in range(MOST_UES):
            subscriber = replace(self.first_subscriber, imsi=configs.imsi_of(self.network, index))
            document = subscribers.document_of(subscriber, self.network)
            document["security"]["sqn"] = Int64(_FIRST_SEQUENCE_NUMBER)
            documents.append(document)
        with subscribers.open_subscribers(self.host, self.network, database=_DATABASE) as collection:
            try:
                collection.drop()
            except OperationFailure as error:
                if error.code != _UNAUTHORIZED:
                    raise
                raise PqlabError(
                    f"{self.host.name}: MongoDB at {self.database_address} does not let pqlab write to the study's "
                    f"own database. In `mongodb` under `five_g`, name a user with the role readWrite on {_DATABASE}."
                ) from None
            collection.create_index("imsi", unique=True)  # As Open5GS's own tools make it.
            collection.insert_many(documents)

    def remove_subscribers(self) -> None:
        with subscribers.open_subscribers(self.host, self.network, database=_DATABASE) as collection:
            collection.drop()

    def _version_of(self, program: str) -> str:
        printed = self.host.run(self.paths[program], "-v").output
        found = re.search(r"\bv(\d[\w.+-]*)", printed)
        return found[1] if found else "of an unknown version"


def find_launcher(host: Host) -> list[str]:
    """Find the command that lets the agent make network stacks on `host`, and check that it may."""
    unshare = find_on(host, "unshare")
    if unshare is None:
        raise PqlabError(f"{host.name}: the registration study needs `unshare` there. Install util-linux.")
    launcher = [unshare, *_AS_ROOT_OF_NEW_NAMESPACES]
    # Making a stack uses the namespace's rights. Ubuntu 24.04 allows the namespace, but not those.
    tried = host.run(*launcher, unshare, "--net", "true")
    if tried.status != 0:
        raise PqlabError(
            f"{host.name}: the registration study gives each function a network stack of its own, and this host "
            f"forbids user namespaces ({tried.stderr}). On Ubuntu, run "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` there."
        )
    return launcher
