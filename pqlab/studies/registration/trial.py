"""One trial of the registration study: a new network, its waves of UEs, and the proof."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from pqlab.errors import HostError, PqlabError
from pqlab.store.format import Measurement, labelled
from pqlab.studies.registration import traces, ue_log
from pqlab.studies.registration.addresses import UES
from pqlab.studies.registration.jobs import NotReady, PodsJob
from pqlab.studies.registration.plan import Plan
from pqlab.studies.registration.proof import require_proof
from pqlab.studies.registration.schema import FROM_THE_AGENT, TABLES
from pqlab.studies.registration.traces import Row
from pqlab.study.recording import collect
from pqlab.testbed.five_g import logs
from pqlab.testbed.jobs import Crew, Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Done, Left, Ready

_WARM_UP = 0
_NO_CELL = "no cells in coverage"
# A wave waits for its UEs to find the cell, for the network to rest, for the outcomes, and for rest again.
_WAITS_IN_A_WAVE = 4


def measure_registrations(lab: Lab, plan: Plan) -> Measurement:
    """Start the network, release each wave of UEs, end the network, and prove that it ran as planned."""
    host = plan.core.host
    fetched = run_pods(lab, plan.core.launcher, plan.job(lab.recording(host, telemetry=False)))

    rows = {name: fetched.tables[name].to_pylist() for name in FROM_THE_AGENT}
    clock = traces.WaveClock(rows["waves"])
    requests = traces.requests_in(rows["requests"], clock)
    n2 = traces.n2_trace_in(rows["n2_messages"], clock)
    require_proof(plan.scenario, rows["traffic"], requests, n2)

    made = {
        "registrations": _registrations(rows["ue_lines"], plan),
        "requests": _timed(map(asdict, requests)),
        "n2_messages": _timed(map(asdict, n2.messages)),
    }
    tables = {name: fetched.tables[name] for name in ("traffic", "processes", "pods")}
    for name, made_rows in made.items():
        tables[name] = labelled(pa.Table.from_pylist(made_rows, TABLES[name]), {"host": host.name})
    return Measurement(fetched.windows, tables)


def run_pods(lab: Lab, launcher: Sequence[str], spec: PodsJob) -> Measurement:
    """Run a job on the lab's server, through the `launcher` that gives it its rights, and fetch its tables."""
    longest_wave_s = _WAITS_IN_A_WAVE * spec.patience_s
    with Crew() as crew:
        job = crew.start_through(launcher, lab.server, spec)
        try:
            job.expect(Ready, len(spec.stages) * spec.patience_s + longest_wave_s)
            job.send("start")
            window = job.expect(Done, len(spec.waves) * longest_wave_s)
        except HostError:
            raise
        except PqlabError as error:
            raise _explained(job) from error
        fetched = collect(lab, {job: window}, FROM_THE_AGENT)
        job.send("leave")
        job.expect(Left)
    return fetched


def _explained(job: Job) -> PqlabError:
    """Explain the failure of a job by the log that it sent. If it sent none, this raises the job's own error."""
    failed = job.expect(NotReady)
    if failed.part == UES and _NO_CELL in failed.log:
        # No firewall or wrong address can lie between two pods.
        return PqlabError(
            f"{job.host.name}: some UEs of a burst did not find the gNB, which has ended or answers too slowly. "
            "Choose smaller `bursts`, or a faster host."
        )
    name = failed.pod if failed.part == failed.pod else f"{failed.pod} ({failed.part})"
    return PqlabError(f"{job.host.name}: the {name} could not start: {logs.why_not_ready(failed.log)}")


def _registrations(ue_lines: Sequence[Row], plan: Plan) -> list[dict[str, Any]]:
    lines_by_wave: dict[int, list[str]] = defaultdict(list)
    for row in ue_lines:
        lines_by_wave[row["wave"]].append(row["line"] or "")
    rows = []
    for wave in range(1, plan.waves + 1):
        attempts = ue_log.attempts_in(lines_by_wave[wave], plan.scenario.burst)
        for ue, attempt in enumerate(attempts, 1):
            rows.append({"wave": wave, "ue": ue, **asdict(attempt)})
    return rows


def _timed(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row for row in rows if row["wave"] != _WARM_UP]
