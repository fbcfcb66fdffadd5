"""Faval's two REST wrappers: starting them, and proving that they did the handshakes' post-quantum work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.studies.sidecar.jobs import WrapperDone, WrapperJob, WrapperReady
from pqlab.testbed.host import Host
from pqlab.testbed.jobs import Crew, Job
from pqlab.tls.sidecars.credentials import Suite
from pqlab.tls.sidecars.jobs import SidecarDone, WrapperAddresses

_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Wrappers:
    """The pair of wrappers that all the sidecars of one host call."""

    kem: Job
    sign: Job
    addresses: WrapperAddresses


def start_wrappers(crew: Crew, host: Host, implementation: algorithms.Implementation) -> Wrappers:
    """Start wrapper-kem and wrapper-sign on `host`, and wait until both listen."""
    listen = f"{_LOOPBACK}:0"
    kem = crew.start(host, WrapperJob(service="kem", listen=listen, implementation=implementation))
    sign = crew.start(host, WrapperJob(service="sign", listen=listen, implementation=implementation))
    addresses = WrapperAddresses(
        kem=f"{_LOOPBACK}:{kem.expect(WrapperReady).port}",
        sign=f"{_LOOPBACK}:{sign.expect(WrapperReady).port}",
    )
    return Wrappers(kem, sign, addresses)


def calls_needed(suite: Suite, *, as_client: int, as_server: int) -> Counter[str]:
    """Count the calls of each operation that so many handshakes need. A classical algorithm needs none."""
    calls: Counter[str] = Counter()
    handshakes = as_client + as_server
    if algorithms.find(suite.kem, "kem").family != "classical":
        calls["keygen"] = as_client
        calls["encapsulate"] = as_server
        calls["decapsulate"] = as_client
    if algorithms.find(suite.signature, "signature").family != "classical":
        calls["sign"] = handshakes
        calls["verify"] += handshakes
    if algorithms.find(suite.ca, "signature").family != "classical":
        calls["verify"] += handshakes
    return calls


def require_needed_calls(
    suite: Suite, sidecars: Sequence[SidecarDone], wrappers: Sequence[WrapperDone]
) -> None:
    """Refuse a trial in which one host's wrappers did not serve the calls that its sidecars' handshakes need.

    The counts cover the whole trial, so also the handshakes that opened its pooled connections. They must agree
    exactly, except that a handshake which broke off may have made any part of its calls.
    """
    as_client = [sidecar.lifetime_handshakes.client for sidecar in sidecars]
    as_server = [sidecar.lifetime_handshakes.server for sidecar in sidecars]
    fewest = calls_needed(
        suite,
        as_client=sum(count.completed for count in as_client),
        as_server=sum(count.completed for count in as_server),
    )
    most = calls_needed(
        suite,
        as_client=sum(count.begun for count in as_client),
        as_server=sum(count.begun for count in as_server),
    )
    served: Counter[str] = Counter()
    for wrapper in wrappers:
        served.update(wrapper.lifetime_calls)
    for operation in sorted({*served, *most}):
        if not fewest[operation] <= served[operation] <= most[operation]:
            raise PqlabError(
                f"the wrappers served {served[operation]:,} calls of `{operation}`, and the sidecars' handshakes "
                f"need {fewest[operation]:,}, so the trial is not saved. Make sure that no other program calls "
                "the wrappers, and repeat the command."
            )
