"""The requests that the driver sends, as TS 29.510 and the other functions' specifications define them."""

import json
import uuid
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlencode

from pqlab.studies.sidecar.jobs import Request

CALLERS = ("amf", "ausf", "nssf", "pcf", "smf", "udm", "udr")
"""The functions whose identities the driver takes."""
SERVICES = {
    "ausf": "nausf-auth",
    "nssf": "nnssf-nssaiavailability",
    "pcf": "npcf-am-policy-control",
    "udm": "nudm-ee",
    "udr": "nudr-dr",
}
"""The service that the driver calls on each function other than the NRF."""
CLOSES_WHEN_IDLE = ("sd-core", "free5gc")
"""The cores that close an idle connection, and so need `holds`."""


class Pair(NamedTuple):
    """A function, and a function that it calls."""

    caller: str
    callee: str


@dataclass(frozen=True)
class _Call:
    """A method on a resource of a function's service, and a JSON body if it takes one."""

    method: str
    resource: str
    body: str = ""


# The kind of function that each caller asks the NRF to find.
_DISCOVERS = {
    "amf": "smf",
    "ausf": "udm",
    "nssf": "amf",
    "pcf": "udr",
    "smf": "pcf",
    "udm": "udr",
    "udr": "udm",
}
# The pairs of Faval's Figure 9, except those that end at the NRF or the SMF.
_QUERIED_PAIRS = (
    Pair("amf", "ausf"),
    Pair("amf", "nssf"),
    Pair("amf", "pcf"),
    Pair("amf", "udm"),
    Pair("amf", "udr"),
    Pair("ausf", "udm"),
    Pair("pcf", "udr"),
    Pair("smf", "pcf"),
    Pair("smf", "udm"),
    Pair("udm", "udr"),
)
_UDM_RESOURCE = "msisdn-00000/ee-subscriptions/pqlab"
_UDR_RESOURCE = "subscription-data/imsi-999700000000000/authentication-data/authentication-subscription"
# Each names something that does not exist, so the function answers by itself and changes nothing.
_QUERIES = {
    "ausf": _Call("PUT", "ue-authentications/pqlab/5g-aka-confirmation", json.dumps({"resStar": "0" * 32})),
    "nssf": _Call("DELETE", "nssai-availability/subscriptions/pqlab"),
    "pcf": _Call("GET", "policies/pqlab"),
    "udm": _Call("PATCH", _UDM_RESOURCE, "[]"),
    "udr": _Call("GET", _UDR_RESOURCE),
}
# The handlers of these wait for a body. The driver never sends it, so the request stays open.
_HOLDS = {
    "ausf": _Call("POST", "ue-authentications"),
    "nssf": _Call("PUT", "nssai-availability/pqlab"),
    "pcf": _Call("POST", "policies"),
    "udm": _Call("PATCH", _UDM_RESOURCE),
    "udr": _Call("PATCH", _UDR_RESOURCE),
}
# The services of each function in free5GC 4.2.3's sample configuration.
_FREE5GC_SERVICES = {
    "amf": ("comm", "evts", "mt", "loc", "oam", "callback"),
    "ausf": ("auth",),
    "nssf": ("nsselection", "nssaiavailability"),
    "pcf": (
        "am-policy-control",
        "smpolicycontrol",
        "bdtpolicycontrol",
        "policyauthorization",
        "eventexposure",
        "ue-policy-control",
        "callback",
    ),
    "smf": ("pdusession", "event-exposure", "oam", "callback"),
    "udm": ("sdm", "uecm", "ueau", "ee", "pp"),
    "udr": ("dr",),
}
_NO_SUCH_THING = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_JSON = "application/json"
_LOWEST_PRIORITY = 65535
_HEARTBEAT_S = 600


def against_the_nrf(software: str) -> list[Request]:
    """List every operation as every caller.

    Neighbours differ in both, so any stretch of the list is balanced. That works because the number of
    operations and the number of callers have no common factor.
    """
    operations = (partial(register, software=software), discover, heartbeat)
    requests = []
    for turn in range(len(operations) * len(CALLERS)):
        operation = operations[turn % len(operations)]
        requests.append(operation(CALLERS[turn % len(CALLERS)]))
    return requests


def between_functions(callees: Collection[str], software: str) -> list[Request]:
    """List a query for each pair that ends at one of `callees`, other than the NRF."""
    return [_query(pair, software) for pair in _QUERIED_PAIRS if pair.callee in callees]


def holds(pairs: Iterable[Pair], software: str) -> list[Request]:
    """List a request for each pair that the driver begins and never finishes, if this core needs them.

    SD-Core and free5GC close a plain connection that has been idle for 1 ms. Without an open request,
    a pooled connection through the sidecars would be opened again for every request.
    """
    if software not in CLOSES_WHEN_IDLE:
        return []
    return [_hold(pair, software) for pair in pairs]


def pairs_of(requests: Iterable[Request]) -> list[Pair]:
    """List the pairs of functions that `requests` pass between, each once, in order."""
    return list(dict.fromkeys(Pair(request.caller, request.callee) for request in requests))


def register(caller: str, software: str) -> Request:
    """Register the caller's profile with the NRF."""
    # It offers no working service and has the lowest priority, so that a real function has no reason to choose it.
    profile = {
        "nfInstanceId": _instance_id(caller),
        "nfType": caller.upper(),
        "nfStatus": "REGISTERED",
        "ipv4Addresses": ["127.0.0.1"],
        "priority": _LOWEST_PRIORITY,
        "heartBeatTimer": _HEARTBEAT_S,
    }
    if software == "free5gc":
        profile["nfServices"] = _suspended_services(caller)
    statuses = (HTTPStatus.OK, HTTPStatus.CREATED)
    return _about_own_profile(caller, "register", "PUT", statuses, json.dumps(profile), _JSON)


def heartbeat(caller: str) -> Request:
    """Tell the NRF that the caller is still there."""
    patch = json.dumps([{"op": "replace", "path": "/nfStatus", "value": "REGISTERED"}])
    statuses = (HTTPStatus.OK, HTTPStatus.NO_CONTENT)
    return _about_own_profile(caller, "heartbeat", "PATCH", statuses, patch, "application/json-patch+json")


def deregister(caller: str) -> Request:
    """Remove the caller's profile from the NRF."""
    return _about_own_profile(caller, "deregister", "DELETE", (HTTPStatus.NO_CONTENT,))


def discover(caller: str) -> Request:
    """Ask the NRF for another function. A good reply holds the profile that the driver registered for it."""
    target = _DISCOVERS[caller]
    return _discovery(caller, target, mentions=_instance_id(target))


def find_real(function: str) -> Request:
    """Ask the NRF for a real function. Only the real one offers a service, so this fails until it registers."""
    return _discovery("amf", function, mentions=SERVICES[function])


def fetch_token(request: Request) -> Request:
    """Ask the NRF for the OAuth token that `request` needs. Its caller must have registered."""
    assert request.token
    _caller, service = request.token.split()  # As `_token_name` joined them.
    form = {
        "grant_type": "client_credentials",
        "nfInstanceId": _instance_id(request.caller),
        "nfType": request.caller.upper(),
        "targetNfType": request.callee.upper(),
        "scope": service,
    }
    return Request(
        caller=request.caller,
        callee="nrf",
        operation="token",
        method="POST",
        path="/oauth2/token",
        body=urlencode(form),
        content_type="application/x-www-form-urlencoded",
        fetches_token=request.token,
        statuses=(HTTPStatus.OK,),
    )


def _instance_id(function: str) -> str:
    """Make a function's id. It is always the same, so a trial replaces what an interrupted one left in an NRF."""
    from_name = uuid.uuid5(uuid.NAMESPACE_DNS, f"{function}.pqlab.test")
    return str(uuid.UUID(bytes=from_name.bytes, version=4))


def _suspended_services(function: str) -> list[dict[str, Any]]:
    """List the services of free5GC's real function, each marked as out of use.

    free5GC's NRF grants a token only for the services in the first profile of the target's type, whatever their
    status. That profile may be the driver's, and without these every caller would get `invalid_scope`.
    """
    return [
        {
            "serviceInstanceId": service,
            "serviceName": f"n{function}-{service}",
            "versions": [{"apiVersionInUri": "v1", "apiFullVersion": "1.0.0"}],
            "scheme": "http",
            "nfServiceStatus": "SUSPENDED",
        }
        for service in _FREE5GC_SERVICES[function]
    ]


def _token_name(caller: str, service: str) -> str:
    return f"{caller} {service}"


def _about_own_profile(
    caller: str,
    operation: str,
    method: str,
    statuses: tuple[int, ...],
    body: str = "",
    content_type: str | None = None,
) -> Request:
    return Request(
        caller=caller,
        callee="nrf",
        operation=operation,
        method=method,
        path=f"/nnrf-nfm/v1/nf-instances/{_instance_id(caller)}",
        body=body,
        content_type=content_type,
        token=_token_name(caller, "nnrf-nfm"),
        statuses=statuses,
        mentions=_instance_id(caller),
    )


def _discovery(caller: str, target: str, mentions: str) -> Request:
    query = urlencode({"target-nf-type": target.upper(), "requester-nf-type": caller.upper()})
    return Request(
        caller=caller,
        callee="nrf",
        operation="discover",
        method="GET",
        path=f"/nnrf-disc/v1/nf-instances?{query}",
        token=_token_name(caller, "nnrf-disc"),
        statuses=(HTTPStatus.OK,),
        mentions=mentions,
    )


def _query(pair: Pair, software: str) -> Request:
    call = _QUERIES[pair.callee]
    return Request(
        caller=pair.caller,
        callee=pair.callee,
        operation="query",
        method=call.method,
        path=_path(pair.callee, software, call.resource),
        body=call.body,
        content_type=_JSON if call.body else None,
        token=_token_name(pair.caller, SERVICES[pair.callee]),
        statuses=_NO_SUCH_THING,
    )


def _hold(pair: Pair, software: str) -> Request:
    if pair.callee == "nrf":
        return register(pair.caller, software).model_copy(update={"body": ""})
    call = _HOLDS[pair.callee]
    return Request(
        caller=pair.caller,
        callee=pair.callee,
        operation="hold",
        method=call.method,
        path=_path(pair.callee, software, call.resource),
        content_type=_JSON,
        token=_token_name(pair.caller, SERVICES[pair.callee]),
        statuses=(),
    )


def _path(callee: str, software: str, resource: str) -> str:
    version = 2 if software == "free5gc" and callee == "udr" else 1
    return f"/{SERVICES[callee]}/v{version}/{resource}"
