"""One trial of the sidecar study: a fresh deployment, the driver's requests, and what each process used."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pqlab.algorithms import Implementation
from pqlab.errors import HostError, PqlabError
from pqlab.records import Window
from pqlab.store.format import Measurement
from pqlab.store.schemas import TEXT
from pqlab.studies.sidecar import workload
from pqlab.studies.sidecar.core import Core
from pqlab.studies.sidecar.deployment import Deployment, deployed
from pqlab.studies.sidecar.jobs import DriveJob, DriveReady, LaunchDone, Request, WrapperDone
from pqlab.studies.sidecar.schema import TABLES
from pqlab.studies.sidecar.wrappers import require_needed_calls
from pqlab.study.recording import collect
from pqlab.testbed.jobs import Job
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Done, Left, Started
from pqlab.tls.handshake_trial import signs_slowly
from pqlab.tls.sidecars.credentials import Credentials, Suite
from pqlab.tls.sidecars.jobs import SidecarDone

_LONGEST_WAIT_S = 1e8
"""Python's threads refuse a timeout that is much longer."""


@dataclass(frozen=True, kw_only=True)
class Load:
    """How the driver sends a trial's requests."""

    native: bool
    """Whether it calls the functions' own HTTPS, without sidecars."""
    wrapped: bool = False
    """Whether REST wrappers do the sidecars' post-quantum operations."""
    fresh: bool
    """Whether each request opens a connection of its own."""
    requests: int
    timeout_s: float
    implementation: Implementation = "best"
    """Which code the driver, the sidecars and their wrappers run."""

    def longest_s(self, requests: int) -> float:
        """Say how long some requests can take. Each may time out, and so may the closing of its connection."""
        return requests * 2 * self.timeout_s


def measure_requests(lab: Lab, core: Core, credentials: Credentials, load: Load) -> Measurement:
    """Start a deployment, time the driver's requests through it, and end it."""
    requests = workload.against_the_nrf(core.software)
    queries = workload.between_functions(core.callees, core.software)
    all_timed = requests + queries
    pairs = workload.pairs_of(all_timed)
    # Everything is sent once untimed, which also opens the pooled connections.
    setup = core.preparations(all_timed) + queries + requests
    tokens = _known_tokens(core, all_timed)
    longest_s = min(load.longest_s(load.requests + len(setup)) + core.patience_s, _LONGEST_WAIT_S)
    client = lab.clients[0]

    with deployed(
        lab,
        core,
        credentials,
        pairs,
        native=load.native,
        wrapped=load.wrapped,
        implementation=load.implementation,
    ) as deployment:
        job = DriveJob(
            implementation=load.implementation,
            routes=deployment.routes,
            setup=setup,
            patience_s=core.patience_s,
            queries=queries,
            requests=requests,
            count=load.requests,
            farewells=core.farewells(),
            holds=workload.holds(pairs, core.software),
            fresh=load.fresh,
            timeout_s=load.timeout_s,
            tokens=tokens,
            recording=lab.recording(client, telemetry=False),
        )
        deployed_jobs = list(deployment.crew.jobs)
        driver = deployment.crew.start(client, job)
        ready = _await_setup(driver, longest_s, core, credentials)

        _start_counting(deployed_jobs)
        driver.send("start")
        window = driver.expect(Done, longest_s)
        rows = [_driver_row(driver, window), *_stop_counting(deployment, credentials.suite)]
        processes = pa.Table.from_pylist(rows, TABLES["processes"].insert(0, pa.field("host", TEXT)))
        measurement = collect(lab, {driver: window}, TABLES)

        leaving_s = load.longest_s(len(job.farewells))
        _leave(driver, leaving_s)
        if deployment.programs:
            _leave(deployment.programs, leaving_s)
    if load.native:
        core.note_mutual(ready.mutual_with)
    return Measurement(measurement.windows, measurement.tables | {"processes": processes})


def _known_tokens(core: Core, requests: Sequence[Request]) -> dict[str, str]:
    """List the user's token for each callee under every name by which a request to that callee asks for one."""
    by_callee = core.tokens()
    if not by_callee:
        return {}
    return {request.token: by_callee[request.callee] for request in requests if request.token}


def _remedy(core: Core, credentials: Credentials, failure: str) -> str:
    remedy = core.remedy_for(failure)
    signature = credentials.suite.signature
    if not signs_slowly(signature):
        return remedy
    return (
        f"{signature} can take seconds to sign, and a handshake has two signatures, so first raise `timeout_s`. "
        f"Otherwise: {remedy}"
    )


def _await_setup(driver: Job, within_s: float, core: Core, credentials: Credentials) -> DriveReady:
    """Wait until the driver has had a good reply to every request, and add a remedy if it gives up."""
    try:
        return driver.expect(DriveReady, within_s)
    except HostError:
        raise  # A lost host is no fault of the core's.
    except PqlabError as error:
        failure = str(error).removesuffix(".")
        raise PqlabError(f"{failure}. {_remedy(core, credentials, failure)}") from error


def _start_counting(jobs: Sequence[Job]) -> None:
    """Tell the sidecars and the core's job to start counting what they use, and wait until all have."""
    for job in jobs:
        job.send("start")
    for job in jobs:
        job.expect(Started)


def _leave(job: Job, within_s: float) -> None:
    job.send("leave")
    job.expect(Left, within_s)


def _driver_row(driver: Job, window: Window) -> dict[str, Any]:
    used = {"cpu_ms": window.work_cpu_ns / 1e6, "peak_memory_kb": window.peak_memory_kb}
    return {"host": driver.host.name, "part": "driver", "function": "all", **used}


def _stop_counting(deployment: Deployment, suite: Suite) -> list[dict[str, Any]]:
    """Tell the deployment's jobs to stop, and make a row of `processes` from what each process used."""
    for sidecar in [*deployment.client_sidecars.values(), *deployment.server_sidecars.values()]:
        sidecar.send("stop")
    if deployment.programs:
        deployment.programs.send("stop")

    rows = []
    sidecars_by_host: dict[str, list[SidecarDone]] = defaultdict(list)
    by_part = {"client_sidecar": deployment.client_sidecars, "server_sidecar": deployment.server_sidecars}
    for part, sidecars in by_part.items():
        for function, sidecar in sidecars.items():
            used = sidecar.expect(SidecarDone)
            sidecars_by_host[sidecar.host.name].append(used)
            rows.append({"host": sidecar.host.name, "part": part, "function": function, **used.model_dump()})
    # The wrappers report only now, so that they have counted the calls of every handshake reported above.
    for host, wrappers in deployment.wrappers.items():
        reports = []
        for part, wrapper in {"wrapper_kem": wrappers.kem, "wrapper_sign": wrappers.sign}.items():
            wrapper.send("stop")
            report = wrapper.expect(WrapperDone)
            reports.append(report)
            rows.append({"host": host, "part": part, "function": "all", **report.model_dump()})
        require_needed_calls(suite, sidecars_by_host[host], reports)
    if deployment.programs:
        for program in deployment.programs.expect(LaunchDone).programs:
            rows.append({"host": deployment.programs.host.name, "part": "core", **program.model_dump()})
    return rows
