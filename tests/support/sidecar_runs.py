"""The sidecar study's stored runs, and the same with altered raw rows, since a new run takes minutes."""

import pqlab
from pqlab.studies.sidecar.run import SidecarRun
from support.paths import DATA, ROOT

REFERENCE_SIDECAR = ROOT / "data" / "reference" / "sidecar"
BEFORE_WRAPPERS = DATA / "before-wrappers"
"""A run whose numbers never change. It has three blocks, no wrappers and no times by the clock."""


def with_altered_rows(monkeypatch, alter, folder=REFERENCE_SIDECAR):
    """Open a stored run. Until the test ends, every sidecar run's raw tables pass through `alter`."""
    raw_rows = SidecarRun.raw_rows
    monkeypatch.setattr(SidecarRun, "raw_rows", lambda run, table: alter(raw_rows(run, table)))
    return pqlab.load(folder)


def with_failures(monkeypatch, condition):
    """Open the reference run as if every request that meets a pandas condition had failed."""

    def fail(rows):
        if "latency_ms" not in rows:
            return rows
        return rows.assign(latency_ms=rows["latency_ms"].mask(rows.eval(condition)))

    return with_altered_rows(monkeypatch, fail)
