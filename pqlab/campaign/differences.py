"""How two manifests' set-ups differ. Trials may join one run only if their set-ups are the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MOST_NAMED_DIFFERENCES = 6

# Free memory moves by a few pages from boot to boot, and a sensor's error text is no setting.
_FREE_TO_CHANGE = {"memory_kb", "why_no_sensor"}
# A key in one of these entries is clear by itself: "attempts was 10", not "parameters's attempts was 10".
_SELF_EXPLAINING = {"requested", "parameters", "design", "hosts", "network_hosts", "forwarders"}


@dataclass(frozen=True)
class Difference:
    """One setting in which two manifests differ, in words."""

    setting: str
    first: str
    second: str


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[Difference]:
    """Compare each entry of `second` with that of `first`. Both are plain JSON."""
    found: list[Difference] = []
    for key, value in second.items():
        found += _differences(key, first.get(key), value)
    return found


def _differences(place: str, first: Any, second: Any) -> Iterator[Difference]:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        if first != second:
            yield Difference(place, _in_words(first), _in_words(second))
        return
    for key in second | first:
        if key not in _FREE_TO_CHANGE:
            inner_place = key if place in _SELF_EXPLAINING else f"{place}'s {key}"
            yield from _differences(inner_place, first.get(key), second.get(key))


def _in_words(value: Any) -> str:
    if value is None:
        return "absent"
    return "present" if isinstance(value, dict) else str(value)
