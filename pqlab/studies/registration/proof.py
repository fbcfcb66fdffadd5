"""Each trial's proof that the network ran as its cell says. A trial that fails it is not saved."""

from collections.abc import Sequence

from pqlab.errors import PqlabError
from pqlab.studies.registration.scenario import Scenario
from pqlab.studies.registration.traces import N2Trace, Request, Row

_REMEDY = "The trial was not saved. Check that the host has Open5GS 2.7.7 and UERANSIM 3.3.0."


def require_proof(
    scenario: Scenario, traffic: Sequence[Row], requests: Sequence[Request], n2: N2Trace
) -> None:
    """Check all that the switch saw, from the core's start on, against the cell and the functions' own requests."""
    sbi = [row for row in traffic if row["interface"] == "sbi"]
    answered = [request for request in requests if request.status is not None]
    _require_seen(sbi, answered)
    if scenario.deployment == "plain":
        _require_no_tls(sbi)
    else:
        _require_tls(sbi, scenario.suite.kem)
    if scenario.connection == "fresh":
        _require_fresh(sbi, answered)

    _require_intact(n2)
    if scenario.has_n2_sidecars:
        _require_tls([row for row in traffic if row["interface"] == "n2"], scenario.suite.kem)


def _require_seen(sbi: Sequence[Row], answered: Sequence[Request]) -> None:
    """Check that no request went round the switch, which would then prove nothing about it."""
    if not answered:
        raise _failure("no function noted an SBI request, so pqlab's library was not loaded into them")
    crossed = {(row["caller"], row["callee"]) for row in sbi if row["payload_bytes"] > 0}
    for request in answered:
        if (request.caller, request.callee) not in crossed:
            raise _failure(f"the {request.caller} reached the {request.callee} without passing the switch")


def _require_no_tls(sbi: Sequence[Row]) -> None:
    for row in sbi:
        if row["handshakes"] > 0:
            raise _failure(f"{_link_of(row)} had TLS in the deployment `plain`")


def _require_tls(rows: Sequence[Row], kem: str) -> None:
    for row in rows:
        if row["plain_bytes"] > 0:
            raise _failure(f"{row['plain_bytes']:,} bytes crossed {_link_of(row)} outside TLS")
        if row["handshakes"] > 0 and row["negotiated_kem"] != kem:
            negotiated = row["negotiated_kem"] or "an unknown key exchange or several"
            raise _failure(f"{_link_of(row)} negotiated {negotiated}, and not {kem}")
    if not any(row["handshakes"] for row in rows):
        raise _failure(f"no handshake with {kem} passed the switch")


def _require_fresh(sbi: Sequence[Row], answered: Sequence[Request]) -> None:
    connections = sum(row["connections"] for row in sbi)
    if connections < len(answered):
        raise _failure(
            f"{len(answered):,} requests shared {connections:,} connections, although each must be fresh"
        )
    if any(row["resumed"] for row in sbi):
        raise _failure("a fresh connection resumed an earlier session")


def _require_intact(n2: N2Trace) -> None:
    if n2.altered:
        raise _failure(f"{n2.altered:,} of N2's messages arrived merged, cut, or on another stream")
    if all(message.transit_ms is None for message in n2.messages):
        raise _failure(
            "the gNB and the AMF noted no message at both ends, so pqlab's library was not loaded into them"
        )


def _link_of(row: Row) -> str:
    return f"{row['interface'].upper()} from the {row['caller']} to the {row['callee']}"


def _failure(cause: str) -> PqlabError:
    return PqlabError(f"{cause}. {_REMEDY}")
