"""pqlab's own subscribers in the core's MongoDB, reached through the SSH connection."""

import contextlib
import select
import socket
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote, urlsplit

import paramiko

from pqlab.errors import PqlabError
from pqlab.temporary import temporary_folder, temporary_folder_in
from pqlab.testbed.five_g.configs import Subscriber, open5gs_slice
from pqlab.testbed.host import Host
from pqlab.testbed.link import LINK_FAILURES, READ_BYTES
from pqlab.testbed.spec import FiveGSpec

if TYPE_CHECKING:
    from pymongo.collection import Collection

Document = dict[str, Any]
Subscribers: TypeAlias = "Collection[Document]"

OURS: Document = {"added_by": "pqlab"}
MONGODB_PORT = 27017
_LONGEST_QUOTED_ERROR = 200
# In the codes of Open5GS's database.
_GIGABIT = {"value": 1, "unit": 3}
_IPV4_SESSION = 1


@contextlib.contextmanager
def open_subscribers(core: Host, network: FiveGSpec, database: str | None = None) -> Iterator[Subscribers]:
    """Open the subscribers of the `network`, as its `core` host reaches them, or those of another `database` there."""
    import pymongo  # Slow to import, and only a 5G testbed needs it.

    uri = urlsplit(network.mongodb)
    _, _, place = uri.netloc.rpartition("@")  # The host and port, without any password.
    try:
        target = (uri.hostname or "localhost", uri.port or MONGODB_PORT)
        core.link.connect_to(*target).close()  # This fails at once, where pymongo would go on trying.
        with _forwarded(core, target) as socket_path:
            credentials = uri.netloc.removesuffix(place)
            forwarded = uri._replace(netloc=credentials + quote(socket_path, safe=""))
            options: Document = {"directConnection": True, "timeoutMS": int(core.silence_s * 1000)}
            with pymongo.MongoClient[Document](forwarded.geturl(), **options) as client:
                opened = client[database] if database else client.get_default_database("open5gs")
                yield opened["subscribers"]
    except (OSError, ValueError, pymongo.errors.PyMongoError) as error:
        cause = str(error).partition(", full error")[0][:_LONGEST_QUOTED_ERROR]
        raise PqlabError(
            f"{core.name}: cannot use MongoDB at {place} ({cause}). Start it "
            "(`sudo systemctl start mongod`), or correct `mongodb` under `five_g`; sshd must allow TCP forwarding."
        ) from None


def has(subscribers: Subscribers, subscriber: Subscriber) -> bool:
    """Whether the collection holds this very `subscriber`, with the same key."""
    return subscribers.find_one(_identity(subscriber)) is not None


def require_free(subscribers: Subscribers, subscriber: Subscriber) -> None:
    """Raise if someone else has the IMSI of `subscriber`."""
    if subscribers.find_one({"imsi": subscriber.imsi}) and not has(subscribers, subscriber):
        raise PqlabError(
            f"the core already has a subscriber {subscriber.imsi}, which this testbed did not add and will not "
            "change. Set another `first_msin` under `five_g`."
        )


def add(subscribers: Subscribers, subscriber: Subscriber, network: FiveGSpec) -> None:
    """Let `subscriber` join the slice and the data network of the `network`. It is safe to repeat."""
    require_free(subscribers, subscriber)
    subscribers.replace_one(_identity(subscriber), document_of(subscriber, network), upsert=True)


def document_of(subscriber: Subscriber, network: FiveGSpec) -> Document:
    """Write `subscriber` as Open5GS stores one."""
    rates = {"downlink": _GIGABIT, "uplink": _GIGABIT}
    priority = {"priority_level": 8, "pre_emption_capability": 1, "pre_emption_vulnerability": 1}
    session = {
        "name": network.dnn,
        "type": _IPV4_SESSION,
        "ambr": rates,
        "qos": {"index": 9, "arp": priority},
    }
    return OURS | {
        "imsi": subscriber.imsi,
        "schema_version": 1,
        "security": {"k": subscriber.key, "opc": subscriber.opc, "op": None, "amf": "8000"},
        "ambr": rates,
        "slice": [{**open5gs_slice(network), "default_indicator": True, "session": [session]}],
    }


def remove(subscribers: Subscribers, subscriber: Subscriber) -> None:
    """Remove `subscriber`, if it is there and is pqlab's."""
    subscribers.delete_one(_identity(subscriber))


def _identity(subscriber: Subscriber) -> Document:
    """The query that finds `subscriber`. Its random key tells it from another pqlab user's on the same core."""
    return {"imsi": subscriber.imsi, "security.k": subscriber.key, **OURS}


@contextlib.contextmanager
def _forwarded(core: Host, target: tuple[str, int]) -> Iterator[str]:
    """Forward a Unix socket to `target`, and give its path. Unlike a local port, no other user can reach it."""
    place = temporary_folder_in(core.sandbox.private_folder, "db") if core.sandbox else temporary_folder("db")
    with place as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/db.sock")
        listener.listen()

        def accept() -> None:
            with contextlib.suppress(*LINK_FAILURES):
                while True:
                    near, _ = listener.accept()
                    far = core.link.connect_to(*target)
                    threading.Thread(target=_relay, args=(near, far), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        try:
            yield f"{folder}/db.sock"
        finally:
            # Linux needs this to end `accept`. macOS refuses it, and ends `accept` when the socket closes.
            with contextlib.suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _relay(near: socket.socket, far: socket.socket | paramiko.Channel) -> None:
    """Copy bytes both ways until either end closes."""
    ends: list[Any] = [near, far]
    with contextlib.suppress(*LINK_FAILURES), near, contextlib.closing(far):
        while True:
            readable, _, _ = select.select(ends, [], [])
            for source in readable:
                data = source.recv(READ_BYTES)
                if not data:
                    return
                sink = far if source is near else near
                sink.sendall(data)
