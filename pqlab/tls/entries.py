"""The entry that the studies of looping clients add to a run's manifest."""

from collections.abc import Mapping
from typing import Any

from pqlab.records import Record
from pqlab.store.manifest import MeasuredManifest


class AttemptEntries(Record):
    """What a trial's count of retransmissions is scaled to."""

    nominal_attempts: int | None = None
    """For each client: the user's `attempts`, or else those of the profile's long trials. Hoque's are 50."""


def attempt_entries(
    attempts: int, chosen: Mapping[str, Any], long_trials: Mapping[str, Any]
) -> dict[str, Any]:
    """Make the manifest's entry from the parameter `attempts`, the user's settings and the long trials' defaults."""
    nominal = attempts if "attempts" in chosen else long_trials["attempts"]
    return AttemptEntries(nominal_attempts=nominal).model_dump()


def nominal_attempts(manifest: MeasuredManifest) -> int:
    """Get the attempts of each client that retransmissions are counted over, however short the trials were."""
    return manifest.entries(AttemptEntries).nominal_attempts or int(manifest.parameters["attempts"])
