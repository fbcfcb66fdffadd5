"""Timing an algorithm through liboqs-python, as a script that calls it would."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pqlab.liboqs import open_mechanism

_MESSAGE_BYTES = 130  # The length that the agent signs.
_MOST_TO_VERIFY = 32
_SHARE_OF_CAP_FOR_PREPARING = 0.25


@dataclass(frozen=True)
class _Operation:
    """A method of liboqs-python, and the arguments of its calls, which are used in rotation."""

    name: str
    call: Callable[..., Any]
    inputs: Sequence[tuple[bytes, ...]]


def time_operations(algorithm: str, count: int, time_cap_s: float) -> list[dict[str, Any]]:
    """Time `count` calls of each operation, or as many as fit in `time_cap_s`. Return `python_timings` rows."""
    # Generating a key replaces the mechanism's secret key, so that is timed on a spare one.
    with open_mechanism(algorithm) as mechanism, open_mechanism(algorithm) as spare:
        public_key = mechanism.generate_keypair()
        operations = [_Operation("keygen", spare.generate_keypair, [()])]
        if hasattr(mechanism, "encap_secret"):
            operations += _kem_operations(mechanism, public_key)
        else:
            operations += _signature_operations(mechanism, public_key, count, time_cap_s)

        rows = []
        for operation in operations:
            for duration_ns in _durations_ns(operation, count, time_cap_s):
                rows.append({"operation": operation.name, "duration_ns": duration_ns})
        return rows


def _kem_operations(kem: Any, public_key: bytes) -> list[_Operation]:
    ciphertext, _ = kem.encap_secret(public_key)
    return [
        _Operation("encaps", kem.encap_secret, [(public_key,)]),
        _Operation("decaps", kem.decap_secret, [(ciphertext,)]),
    ]


def _signature_operations(signer: Any, public_key: bytes, count: int, time_cap_s: float) -> list[_Operation]:
    messages = [number.to_bytes(_MESSAGE_BYTES) for number in range(count)]
    deadline = time.perf_counter() + _SHARE_OF_CAP_FOR_PREPARING * time_cap_s
    signed = []
    for message in messages[:_MOST_TO_VERIFY]:
        signed.append((message, signer.sign(message), public_key))
        if time.perf_counter() >= deadline:
            break
    return [
        _Operation("sign", signer.sign, [(message,) for message in messages]),
        _Operation("verify", signer.verify, signed),
    ]


def _durations_ns(operation: _Operation, count: int, time_cap_s: float) -> list[int]:
    call = operation.call  # Looked up here, outside the timed window.
    deadline_ns = time.perf_counter_ns() + time_cap_s * 1e9
    durations_ns = []
    for number in range(count):
        arguments = operation.inputs[number % len(operation.inputs)]
        start_ns = time.perf_counter_ns()
        call(*arguments)
        end_ns = time.perf_counter_ns()
        durations_ns.append(end_ns - start_ns)
        if end_ns > deadline_ns:
            break
    return durations_ns
