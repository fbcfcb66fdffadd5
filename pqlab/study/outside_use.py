"""What each host's CPU was used for during a trial, apart from the measurement."""

from pqlab.records import OutsideUse
from pqlab.store.format import Measurement
from pqlab.testbed.lab import Lab


def outside_use(lab: Lab, measurement: Measurement, *, knows_its_programs: bool) -> dict[str, OutsideUse]:
    return {}
