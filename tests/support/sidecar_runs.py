"""The sidecar study's stored runs, and the same with altered raw rows, since a new run takes minutes."""

import pqlab
from pqlab.studies.sidecar.run import SidecarRun
from support.paths import DATA, ROOT

REFERENCE_SIDECAR = ROOT / "data" / "reference" / "sidecar"
BEFORE_WRAPPERS = DATA / "before-wrappers"
"""A run whose numbers never change. It has three blocks, no wrappers and no times by the clock."""


def with_altered_rows(monkeypatch, alter, folder=REFERENCE_SIDECAR):
    """Open a stored run's best code. Until the test ends, every sidecar run's raw tables pass through `alter`."""
    raw_rows = SidecarRun.raw_rows
    monkeypatch.setattr(SidecarRun, "raw_rows", lambda run, table: alter(raw_rows(run, table)))
    return pqlab.load(folder).with_implementation("best")


def with_failures(monkeypatch, condition):
    """Open the reference run as if every request that meets a pandas condition had failed."""

    def fail(rows):
        if "latency_ms" not in rows:
            return rows
        return rows.assign(latency_ms=rows["latency_ms"].mask(rows.eval(condition)))

    return with_altered_rows(monkeypatch, fail)


def with_latencies(latency_ms, *, wrapped=False):
    """Make an alteration that gives each request the latency of a pandas expression.

    The expression may use `pqc` and `fresh`, which are 1 or 0. With `wrapped`, the PQC sidecar's fresh cells are
    called wrappers.
    """

    def alter(rows):
        rows = rows.astype({"deployment": str})
        is_pqc = rows["deployment"] == "pqc_sidecar"
        is_fresh = rows["connection"] == "fresh"
        if "latency_ms" in rows:
            terms = rows.assign(pqc=is_pqc.astype(int), fresh=is_fresh.astype(int))
            rows["latency_ms"] = terms.eval(latency_ms, engine="python").astype(float)
        if wrapped:
            rows.loc[is_pqc & is_fresh, "deployment"] = "pqc_wrappers"
        return rows

    return alter
