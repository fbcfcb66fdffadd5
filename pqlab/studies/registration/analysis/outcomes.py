"""How the UEs' attempts ended, and how near they came to the NAS timers."""

import numpy as np
import pandas as pd

from pqlab.studies.registration.analysis.cells import CELL, groups, in_order

# 3GPP TS 24.501, tables 10.2.1 and 10.3.1. UERANSIM has the same values.
T3510_MS = 15_000
"""How long a UE waits for the answer to its request for registration."""
T3580_MS = 16_000
"""How long a UE waits for the answer to its request for a PDU session."""


def timer_margins(registrations: pd.DataFrame) -> pd.DataFrame:
    """For each cell, give the slowest answer in all its trials, and the time that the UE's timer then had left.

    If a timer ran out for any UE, the margin is zero. Otherwise it is missing if no UE's request was accepted.
    """
    rows = []
    for labels, cell in groups(registrations, CELL):
        row = labels | {"attempted": len(cell), "completed": int((cell["outcome"] == "ok").sum())}
        for procedure, timer, limit_ms in (
            ("registration", "t3510", T3510_MS),
            ("session", "t3580", T3580_MS),
        ):
            slowest_ms = cell[f"{procedure}_ms"].astype(float).max()
            expiries = int((cell["outcome"] == f"{procedure}_timeout").sum())
            row[f"slowest_{procedure}_ms"] = slowest_ms
            row[f"{timer}_expiries"] = expiries
            # UERANSIM looks at its timers once a second, so an answer can still count after its time.
            row[f"{timer}_margin_ms"] = 0.0 if expiries else np.maximum(limit_ms - slowest_ms, 0)
        rows.append(row)
    return pd.DataFrame(rows)


def failures(registrations: pd.DataFrame) -> pd.DataFrame:
    """Count each cell's failed UEs, by outcome and by what the UE logged."""
    keys = [*CELL, "outcome", "detail"]
    failed = registrations[registrations["outcome"] != "ok"]
    counts = failed.groupby(keys, observed=True, dropna=False).size().reset_index(name="ues")
    return in_order(counts, keys)
