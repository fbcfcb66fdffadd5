"""Reading what the preloaded library noted: the functions' SBI requests, and N2's messages."""

import bisect
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pqlab.studies.registration.addresses import functions_by_address

Row = Mapping[str, Any]

# A subscriber, a PLMN, a function's instance or a resource's number.
_IDENTIFIER = re.compile(r"(?<=/)(?:(?:imsi|suci)-[^/]+|\d+|[0-9a-f]{8}-[0-9a-f-]{27})(?=/|$)")


@dataclass(frozen=True, kw_only=True)
class Request:
    """An SBI request that got a reply or was given up. The fields are columns of `requests`."""

    wave: int
    caller: str
    callee: str
    operation: str
    latency_ms: float | None
    status: int | None


@dataclass(frozen=True, kw_only=True)
class N2Message:
    """A message between the gNB and the AMF. The fields are columns of `n2_messages`."""

    wave: int
    sender: str
    stream: int
    message_bytes: int
    transit_ms: float | None
    """From the sender's call to the return of the receiver's. `None` if it was never read."""


@dataclass(frozen=True)
class N2Trace:
    """N2's messages in one trial."""

    messages: list[N2Message]
    altered: int
    """How many were received with other bytes, another stream or another payload protocol than any that was sent."""


class WaveClock:
    """Tells to which wave a time on the host's monotonic clock belongs."""

    def __init__(self, waves: Sequence[Row]) -> None:
        self._ends_ns = [wave["end_ns"] for wave in waves]

    def wave_at(self, time_ns: int) -> int:
        """Give the first wave that had not ended by then, or else the last one."""
        return min(bisect.bisect_left(self._ends_ns, time_ns), len(self._ends_ns) - 1)


def requests_in(rows: Iterable[Row], clock: WaveClock) -> list[Request]:
    """Name each request's callee and operation."""
    functions = functions_by_address()
    requests = []
    for row in rows:
        url = urlsplit(row["url"] or "")
        has_reply = row["status"] != 0
        request = Request(
            wave=clock.wave_at(row["end_ns"]),
            caller=row["caller"],
            callee=functions.get(url.hostname or "", "unknown"),
            operation=f"{row['method']} {_IDENTIFIER.sub('{id}', url.path)}",
            latency_ms=row["latency_ms"] if has_reply else None,
            status=row["status"] if has_reply else None,
        )
        requests.append(request)
    return requests


def n2_trace_in(rows: Sequence[Row], clock: WaveClock) -> N2Trace:
    """Match each message that was sent with one that the other end received."""
    arrivals_ns: dict[tuple[Any, ...], deque[int]] = defaultdict(deque)
    for row in rows:
        if row["event"] == "received":
            sender = "amf" if row["pod"] == "gnb" else "gnb"
            arrivals_ns[_identity(sender, row)].append(row["time_ns"])

    messages = []
    for row in rows:
        if row["event"] == "sent":
            alike_ns = arrivals_ns[_identity(row["pod"], row)]
            message = N2Message(
                wave=clock.wave_at(row["time_ns"]),
                sender=row["pod"],
                stream=row["stream"],
                message_bytes=row["message_bytes"],
                transit_ms=(alike_ns.popleft() - row["time_ns"]) / 1e6 if alike_ns else None,
            )
            messages.append(message)
    return N2Trace(messages, altered=sum(map(len, arrivals_ns.values())))


def _identity(sender: str, row: Row) -> tuple[Any, ...]:
    return sender, row["stream"], row["payload_protocol"], row["message_bytes"], row["checksum"]
