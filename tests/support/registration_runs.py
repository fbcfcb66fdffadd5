"""The registration study's reference run with altered raw rows, since a new run takes minutes and needs a core."""

import pandas as pd

import pqlab
from pqlab.studies.registration.run import RegistrationRun
from support.paths import REFERENCE

REFERENCE_REGISTRATION = REFERENCE.with_name("registration")
ONE_DELAY = "delay_ms == delay_ms.min()"
LARGEST_BURST = "burst == burst.max()"


def altered(monkeypatch, *alterations):
    """Open the reference run. Until the test ends, every registration run's raw tables pass through these."""
    raw_rows = RegistrationRun.raw_rows

    def altered_rows(run, table):
        rows = raw_rows(run, table)
        for alter in alterations:
            rows = alter(rows)
        return rows

    monkeypatch.setattr(RegistrationRun, "raw_rows", altered_rows)
    return pqlab.load(REFERENCE_REGISTRATION)


def only(condition):
    """Keep the rows that meet a pandas condition on their cell or block, and those of the control trials."""
    return lambda rows: rows[rows.eval(condition, engine="python") | (rows["purpose"] == "control")]


def failing(condition):
    """Let T3510 expire for the UEs that meet a pandas condition."""

    def alter(rows):
        if "outcome" not in rows:
            return rows
        fails = rows.eval(condition, engine="python")
        times = {name: rows[name].mask(fails) for name in ("registration_ms", "session_ms", "latency_ms")}
        outcomes = rows["outcome"].astype(object).mask(fails, "registration_timeout")
        return rows.assign(
            **times, outcome=outcomes, detail=rows["detail"].astype(object).mask(fails, "expired")
        )

    return alter


def waiting(wait_ms):
    """Let every UE succeed, after the wait that a pandas expression gives."""

    def alter(rows):
        if "outcome" not in rows:
            return rows
        waits_ms = rows.eval(wait_ms, engine="python").astype(float)
        times = {"registration_ms": 0.75 * waits_ms, "session_ms": 0.25 * waits_ms, "latency_ms": waits_ms}
        return rows.assign(**times, start_ms=0.0, outcome="ok", detail=None)

    return alter


def overflowing(condition):
    """Let each pod's queue overflow once in the trials that meet a pandas condition, and in no other."""

    def alter(rows):
        if "listen_overflows" not in rows:
            return rows
        return rows.assign(listen_overflows=rows.eval(condition, engine="python").astype(int))

    return alter


def with_another_suite(rows):
    """Copy the PQC sidecars' trials under another key exchange."""
    copies = rows[rows["deployment"] == "pqc_sidecar"]
    copies = copies.assign(kem="ML-KEM-1024", trial=copies["trial"] + 10_000)
    return pd.concat([rows, copies], ignore_index=True)
