"""The pods of the network, and their addresses.

Under sidecars, each function listens at an address of its own on its pod's loopback, and registers that with the
NRF. In every other pod, the same address belongs to the sidecar there. So whatever a function discovers, or is
told to call back, leads to its own sidecar, and nothing has to be rewritten.
"""

from ipaddress import IPv4Network

from pqlab.studies.registration.jobs import Pod
from pqlab.testbed.five_g.configs import WHOLE_CORE, own_address

SBI_FUNCTIONS = tuple(function for function in WHOLE_CORE if function != "upf")
"""The functions that have a service-based interface. The NRF comes first."""
GNB = "gnb"
UES = "ues"

_PODS = (*WHOLE_CORE, GNB, UES)
_BETWEEN_PODS = IPv4Network("203.0.113.0/24")
"""Set aside for documentation (RFC 5737), so nobody's real hosts."""


def pod_address(pod: str) -> str:
    """Give the address at which the other pods reach `pod`."""
    return str(_BETWEEN_PODS[_PODS.index(pod) + 1])


def listening_address(function: str, *, has_sidecar: bool) -> str:
    """Give the address at which a function listens, and which its callers dial."""
    return own_address(function) if has_sidecar else pod_address(function)


def domain_name(function: str) -> str:
    """Name a function as Open5GS's own TLS needs it named. RFC 2606 sets this domain aside."""
    return f"{function}.pqlab.test"


def host_lines() -> str:
    """Write the lines of /etc/hosts that give each domain name its pod's address."""
    return "".join(f"{pod_address(function)} {domain_name(function)}\n" for function in SBI_FUNCTIONS)


def functions_by_address() -> dict[str, str]:
    """Name the function behind each address or domain name that a request can be sent to."""
    functions = {}
    for function in SBI_FUNCTIONS:
        functions[own_address(function)] = function
        functions[pod_address(function)] = function
        functions[domain_name(function)] = function
    return functions


def pods() -> list[Pod]:
    return [Pod(name=name, address=pod_address(name), is_in_core=name in WHOLE_CORE) for name in _PODS]
