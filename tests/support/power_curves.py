"""Invented windows of a host, and logs of the power that it would draw in them."""

import numpy as np
import pandas as pd

START_NS = 1_800_000_000 * 10**9


def energy_pass(rng, cells=48, window_s=2.0):
    """Lay out windows as an energy pass does: a lead-in before each busy one, and an idle one after every fourth."""
    rows = []
    now_s = 0.0
    for place in range(cells + cells // 4 + 1):
        is_idle = place % 5 == 0
        lead_in_s = 0 if is_idle else min(window_s / 4, 1)
        start_s = now_s + lead_in_s + rng.uniform(0.02, 0.1)
        now_s = start_s + window_s
        times_s = {"work_from_ns": start_s - lead_in_s, "start_ns": start_s, "end_ns": now_s}
        rows.append(
            {name: START_NS + round(1e9 * value) for name, value in times_s.items()} | {"idle": is_idle}
        )
    return pd.DataFrame(rows)


def meter_trace(rng, windows, rate_hz=10, noise_w=0.1, busy_w=(0.5, 3), margin_s=30):
    """Read a host that idles at 3 W, and draws a random amount more in each busy window."""
    first_ns = windows["start_ns"].min() - round(1e9 * margin_s * rng.uniform(0.5, 1))
    times_ns = np.arange(first_ns, windows["end_ns"].max() + round(1e9 * margin_s), round(1e9 / rate_hz))
    watts = 3 + rng.normal(0, noise_w, len(times_ns))
    for window in windows[~windows["idle"]].itertuples():
        first, end = times_ns.searchsorted([window.work_from_ns, window.end_ns])
        watts[first:end] += rng.uniform(*busy_w)
    return pd.DataFrame({"utc_ns": times_ns, "power_mw": 1e3 * watts})


def with_clock_error(trace, error_s):
    return trace.assign(utc_ns=trace["utc_ns"] + round(1e9 * error_s))
