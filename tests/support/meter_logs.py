"""Reading a meter's log from a text, for a run of ten seconds that begins at noon UTC."""

from pathlib import Path

import pandas as pd
import pytest

from pqlab import PqlabError
from pqlab.store.meter_log import LogOptions, read_meter_log

START = pd.Timestamp("2026-03-04T12:00:00Z")
UNIX = START.value // 10**9
RUN_SPAN_NS = (START.value, START.value + 10**10)


def read_log(text, run_span_ns=RUN_SPAN_NS, **options):
    Path("log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_meter_log(Path("log.csv"), LogOptions(**options), run_span_ns)


def refusal_of(text, run_span_ns=RUN_SPAN_NS, **options):
    with pytest.raises(PqlabError) as refusal:
        read_log(text, run_span_ns, **options)
    return str(refusal.value)


def seconds_of(log):
    """List the readings' times, counted from noon."""
    return list((log.trace["utc_ns"] - START.value) / 1e9)


def watts_of(log):
    return list(log.trace["power_mw"] / 1e3)
