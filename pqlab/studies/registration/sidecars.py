"""The sidecars of a deployment: one beside each function, and a pair on N2."""

from collections.abc import Sequence

from pqlab.studies.registration.addresses import GNB, SBI_FUNCTIONS, pod_address
from pqlab.studies.registration.jobs import Program
from pqlab.testbed.five_g.configs import NGAP_PORT, SBI_PORT, own_address
from pqlab.tls.sidecars.credentials import Credentials
from pqlab.tls.sidecars.jobs import ClientRoute, Sctp, ServerRoute, SidecarJob

# The agent starts another copy of itself, and gives it its job as the controller would.
_THE_AGENT = "/proc/self/exe"
_READY = '"event":"ready"'
# The agent sends that copy no signs of life, so it must bear a long silence. It ends when the agent does.
_SILENCE_S = 86_400


def sbi_sidecars(credentials: Credentials) -> list[Program]:
    """Give each function a sidecar with one route to it, and one from it to every other function."""
    sidecars = []
    for function in SBI_FUNCTIONS:
        others = [other for other in SBI_FUNCTIONS if other != function]
        inward = _inward_route(function, SBI_PORT, callers=others)
        outward = [_outward_route(other, SBI_PORT) for other in others]
        sidecars.append(_sidecar("sidecar", function, credentials, [inward, *outward]))
    return sidecars


def n2_sidecars(credentials: Credentials, *, n2_over_tcp: bool) -> list[Program]:
    """Put one sidecar beside the gNB, and one beside the AMF.

    Args:
        credentials: They include an identity for the gNB.
        n2_over_tcp: Whether a preloaded library frames the messages for TCP. It does so exactly as the sidecar's
            SCTP side would, so the sidecars then only pass its bytes on.
    """
    sctp = None if n2_over_tcp else Sctp()
    outward = _outward_route("amf", NGAP_PORT, sctp)
    inward = _inward_route("amf", NGAP_PORT, [GNB], sctp)
    return [
        _sidecar("n2_sidecar", GNB, credentials, [outward]),
        _sidecar("n2_sidecar", "amf", credentials, [inward]),
    ]


def _inward_route(function: str, port: int, callers: Sequence[str], sctp: Sctp | None = None) -> ServerRoute:
    listen = f"{pod_address(function)}:{port}"
    return ServerRoute(
        listen=listen, connect=f"{own_address(function)}:{port}", allow=tuple(callers), sctp=sctp
    )


def _outward_route(callee: str, port: int, sctp: Sctp | None = None) -> ClientRoute:
    listen = f"{own_address(callee)}:{port}"
    return ClientRoute(listen=listen, connect=f"{pod_address(callee)}:{port}", peer=callee, sctp=sctp)


def _sidecar(
    part: str, pod: str, credentials: Credentials, routes: Sequence[ClientRoute | ServerRoute]
) -> Program:
    job = SidecarJob(settings=credentials.sidecar_settings(pod, routes))
    return Program(
        part=part, pod=pod, file=_THE_AGENT, input=job.as_line(_SILENCE_S) + "\n", ready_words=[_READY]
    )
