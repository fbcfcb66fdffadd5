"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all. It fails if a target is missed."""

import os
import sys

from benchmarks import (
    engine,
    first_command,
    five_g,
    floor,
    harness,
    keeping,
    meter_log,
    primitives,
    repeatability,
    scale,
    sidecar,
    versus_nginx,
    versus_openssl,
)
from pqlab.errors import PqlabError, choose
from pqlab.temporary import temporary_folder

BENCHMARKS = {
    "repeat": repeatability.first_results,
    "quick": repeatability.quick_study,
    "openssl": versus_openssl.handshake_rates,
    "floor": floor.cpu_over_floor,
    "clients": engine.many_clients,
    "million": engine.long_trial,
    "sampling": harness.sampling_cost,
    "first": first_command.lab_and_paper,
    "paper": harness.paper,
    "5g": five_g.start_and_capture,
    "scale": scale.summarising,
    "meter": meter_log.importing,
    "keeping": keeping.listing_and_packing,
    "primitives": primitives.accuracy,
    "sidecar": sidecar.added_latency,
    "nginx": versus_nginx.pooled_requests,
    "connections": sidecar.many_connections,
    "again": repeatability.second_results,
}
"""`again` needs the runs of `repeat` and waits until they are an hour old, so the others lie between the two."""


def main(typed_names: list[str]) -> None:
    """Run benchmarks, each in a temporary folder of its own, and print their results.

    Args:
        typed_names: Keys of `BENCHMARKS`. If there are none, all are run.
    """
    try:
        names = [choose("benchmark", name, BENCHMARKS) for name in typed_names]
    except PqlabError as error:
        sys.exit(f"pqlab: {error}")
    if "again" in names:
        names = ["repeat", *(name for name in names if name != "repeat")]
    print(f"{os.process_cpu_count()} cores; keep the machine otherwise idle.\n")
    missed = 0
    with temporary_folder("bench") as kept_folder:
        for name in names or BENCHMARKS:
            with temporary_folder("bench") as own_folder:
                folder = kept_folder if name in ("repeat", "again") else own_folder
                for result in BENCHMARKS[name](folder):
                    print(result, flush=True)
                    if result.is_missed:
                        missed += 1
    if missed:
        sys.exit(f"{missed} missed")


if __name__ == "__main__":
    main(sys.argv[1:])
