"""One trial of the sidecar study: a fresh deployment, the driver's requests, and what each process used."""

import time
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pqlab.errors import HostError, PqlabError
from pqlab.store.format import Measurement
from pqlab.studies.sidecar import workload
from pqlab.studies.sidecar.cores import Core
from pqlab.studies.sidecar.credentials import Credentials
from pqlab.studies.sidecar.deployment import Deployment, deployed
from pqlab.studies.sidecar.schema import TABLES
from pqlab.studies.sidecar.sd_core import SdCore
from pqlab.study.recording import collect
from pqlab.testbed.jobs import Fields, Job
from pqlab.testbed.lab import Lab

_POLL_S = 0.1
_SHORTEST_HEARTBEAT_S = 1


@dataclass(frozen=True)
class Load:
    native: bool
    fresh: bool
    requests: int
    timeout_s: float


def measure_requests(lab: Lab, core: Core, credentials: Credentials, load: Load) -> Measurement:
    requests, queries = workload.against_the_nrf(), workload.between_functions(core.callees, core.software)
    pairs = list(dict.fromkeys((it.caller, it.callee) for it in requests + queries))
    # Everything is sent once untimed, which also opens the pooled connections.
    lists = {
        "setup": core.preparations(requests + queries) + queries + requests,
        "queries": queries,
        "requests": requests,
        "holds": workload.holds(pairs, core.software),
        "farewells": core.farewells(),
    }

    longest_s = min((load.requests + len(lists["setup"])) * 2 * load.timeout_s + core.patience_s, 1e8)
    token, client = core.token(), lab.clients[0]
    with deployed(lab, core, credentials, pairs, native=load.native) as deployment:
        driver = deployment.crew.start(
            client,
            "drive",
            **{name: [request.as_json() for request in its] for name, its in lists.items()},
            routes=deployment.routes,
            tokens={request.token: token for request in requests + queries if token},
            count=load.requests,
            fresh=load.fresh,
            timeout_s=load.timeout_s,
            patience_s=core.patience_s,
            recording=lab.recording(client, telemetry=False),
        )
        try:
            driver.expect("ready", longest_s)
        except PqlabError as error:
            raise type(error)(
                f"{error} {'' if isinstance(error, HostError) else core.remedy}".strip()
            ) from error
        bystanders = [job for job in deployment.crew.jobs if job is not driver]
        _command(bystanders, "start", "started")
        window = _command([driver], "start", "done", longest_s)[driver]
        used = _command(bystanders, "stop", "done")
        measurement = collect(lab, {driver: window}, TABLES)
        for job in filter(None, (driver, deployment.programs)):
            _command([job], "leave", "left", len(lists["farewells"]) * 2 * load.timeout_s)
    processes = _processes(deployment, driver, window, used)
    return Measurement(measurement.windows, measurement.tables | {"processes": processes})


def require_real_heartbeats(lab: Lab, credentials: Credentials) -> None:
    """Each real function must register and send a heartbeat, with its sidecar as its only way to the NRF."""
    core = SdCore(lab, _SHORTEST_HEARTBEAT_S)
    wanted = [(name, kind) for name in core.registering for kind in ("register", "update")]
    with deployed(lab, core, credentials, [], native=False) as deployment:
        deadline = time.monotonic() + core.patience_s
        while missing := sorted(set(wanted) - set(core.heard_by_the_nrf())):
            if time.monotonic() > deadline:
                name, kind = missing[0]
                raise PqlabError(
                    f"the NRF got no `{kind}` from the {name} through the sidecars. {core.remedy}"
                )
            time.sleep(_POLL_S)
        assert deployment.programs
        for command, answer in (("start", "started"), ("stop", "done"), ("leave", "left")):
            _command([deployment.programs], command, answer)


def _command(jobs: list[Job], command: str, answer: str, within_s: float = 0) -> dict[Job, Fields]:
    for job in jobs:
        job.send(command)
    return {job: job.expect(answer, within_s) for job in jobs}


def _processes(deployment: Deployment, driver: Job, window: Fields, used: dict[Job, Fields]) -> pa.Table:
    own = {"cpu_ms": window["work_cpu_ns"] / 1e6, "peak_memory_kb": window["peak_memory_kb"]}
    rows: list[dict[str, Any]] = [{"host": driver.host.name, "part": "driver", "function": "all", **own}]
    for part, jobs in (
        ("client_sidecar", deployment.client_sidecars),
        ("server_sidecar", deployment.server_sidecars),
    ):
        rows += [
            {"host": job.host.name, "part": part, "function": name, **used[job]} for name, job in jobs.items()
        ]
    if job := deployment.programs:
        rows += [{"host": job.host.name, "part": "core", **program} for program in used[job]["programs"]]
    schema = TABLES["processes"]
    return pa.Table.from_pylist(rows, schema.insert(0, schema.field("part").with_name("host")))
