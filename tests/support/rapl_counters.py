"""A stand-in for RAPL's counters: `python rapl_counters.py WRAP_UJ FOLDER=WATTS...` counts for five minutes.

It is a program of its own, since a thread of the test would stall whenever Python collects garbage.
"""

import sys
import time
from pathlib import Path

_LIFETIME_S = 300


def count(wrap_uj, watts_by_zone):
    end = time.monotonic() + _LIFETIME_S
    while time.monotonic() < end:
        for zone, watts in watts_by_zone.items():
            (zone / "next").write_text(f"{int(time.monotonic() * watts * 1e6) % wrap_uj}\n")
            (zone / "next").replace(zone / "energy_uj")
        time.sleep(0.003)


if __name__ == "__main__":
    pairs = [argument.rsplit("=", 1) for argument in sys.argv[2:]]
    count(int(sys.argv[1]), {Path(zone): float(watts) for zone, watts in pairs})
