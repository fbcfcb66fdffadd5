"""One trial of the load study: a step of looping clients, and then a step for each rate that is tried."""

import random
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pqlab.errors import PqlabError
from pqlab.records import Window
from pqlab.store.format import Measurement, labelled
from pqlab.studies.load import rate_search
from pqlab.studies.load.parameters import LoadParameters
from pqlab.studies.load.schema import TABLES
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial import Arrivals, Credentials, Load, measure_alive

_SEED_BITS = 63


@dataclass(frozen=True)
class _Step:
    """One timed window of a search."""

    offered_per_s: float | None
    """`None` for the looping clients."""
    measurement: Measurement


def measure_search(
    lab: Lab, looping: Load, credentials: Credentials, parameters: LoadParameters, seeds: random.Random
) -> Measurement:
    """Search for one suite's highest rate that keeps the limit, and join the steps' rows into one trial.

    Args:
        lab: The hosts.
        looping: The load of the first step, whose rate the search starts from.
        credentials: The suite's certificates.
        parameters: The study's parameters.
        seeds: Gives each step the seed of its arrivals.
    """
    first = measure_alive(lab, looping, credentials)
    steps = [_Step(None, first)]
    completed = first.tables["attempts"].filter(pc.field("outcome") == "ok").num_rows
    if not completed:
        raise PqlabError(
            f"no {looping.kem} + {looping.signature} handshake completed with {looping.concurrency} clients. "
            "Lower `in_flight`, or raise `timeout_s`."
        )

    def try_rate(rate_per_s: float) -> bool:
        is_poisson = parameters.arrivals == "poisson"
        arrivals = Arrivals(rate_per_s, is_poisson, seed=seeds.getrandbits(_SEED_BITS))
        load = replace(looping, arrivals=arrivals, attempts=parameters.step_arrivals)
        measurement = measure_alive(lab, load, credentials)
        steps.append(_Step(rate_per_s, measurement))
        return keeps_limit(measurement.tables["attempts"], parameters.p99_limit_ms)

    looping_per_s = completed / _duration_s(lab, first)
    rate_search.search(try_rate, looping_per_s, parameters.rates, parameters.refinements)
    # The first step's windows tie each host's clock to UTC.
    return Measurement(first.windows, _join_tables(lab, steps))


def keeps_limit(attempts: pa.Table, limit_ms: float) -> bool:
    """Whether the 99th percentile keeps a limit, which it does if at most 1% of the attempts were slower.

    Args:
        attempts: One step's attempts. One that failed has no latency, and counts as slower.
        limit_ms: The limit, in milliseconds.
    """
    latencies_ms = attempts["latency_ms"].to_numpy()
    slower = len(latencies_ms) - np.count_nonzero(latencies_ms <= limit_ms)
    return bool(100 * slower <= len(latencies_ms))


def _join_tables(lab: Lab, steps: list[_Step]) -> dict[str, pa.Table]:
    """Join each raw table's rows from all the steps, and add the table `steps`."""
    tables = {}
    for name in steps[0].measurement.tables:
        parts = [
            labelled(step.measurement.tables[name], {"step": number}) for number, step in enumerate(steps)
        ]
        tables[name] = pa.concat_tables(parts)
    rows = [_step_row(lab, number, step) for number, step in enumerate(steps)]
    tables["steps"] = labelled(pa.Table.from_pylist(rows, TABLES["steps"]), {"host": lab.clients[0].name})
    return tables


def _step_row(lab: Lab, number: int, step: _Step) -> dict[str, Any]:
    server = step.measurement.windows.get(lab.server.name)  # The user's own server has no window.
    clients = _client_windows(lab, step.measurement)
    return {
        "step": number,
        "offered_per_s": step.offered_per_s,
        "duration_s": _duration_s(lab, step.measurement),
        "server_cpu_s": server.work_cpu_ns / 1e9 if server else None,
        "client_cpu_s": sum(window.work_cpu_ns for window in clients) / 1e9,
        "listen_overflows": server.listen_overflows if server else None,
    }


def _duration_s(lab: Lab, measurement: Measurement) -> float:
    return max(window.length_ns for window in _client_windows(lab, measurement)) / 1e9


def _client_windows(lab: Lab, measurement: Measurement) -> list[Window]:
    """List the client hosts' windows. With fewer clients than client hosts, some hosts have none."""
    return [measurement.windows[host.name] for host in lab.clients if host.name in measurement.windows]
