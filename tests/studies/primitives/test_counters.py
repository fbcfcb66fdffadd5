"""The performance counters. A host without hardware counters runs the same code for the task clock."""

from pathlib import Path

import pandas as pd
import pytest
from support.primitives import measure

from pqlab.analysis.estimates import mean_of
from pqlab.report import primitives
from pqlab.studies.primitives.analysis.counters import HARDWARE_EVENTS, per_operation


@pytest.fixture
def counted():
    return measure(experiments=["timing", "counters"], kems="P-384", iterations=40)


def test_every_event_has_a_total_or_a_reason(counted):
    counts = counted.table("counts")
    assert set(counts["event"]) == {*HARDWARE_EVENTS, "cpu_time_ns"}
    assert set(counts["operations"]) == {40}
    assert (counts["total"].isna() == counts["missing_because"].notna()).all()
    assert len(counted.table("timings")) == 3 * 40, "the counted calls are not among the timed ones"

    devices = [device.name for device in Path("/sys/bus/event_source/devices").glob("*")]
    if not any(name.startswith(("cpu", "arm")) for name in devices):
        cells = counted.table("counters")
        assert cells[list(HARDWARE_EVENTS)].isna().all(axis=None)
        assert (cells["missing_because"] != "").all()
        assert cells["missing_because"].iloc[0] in primitives.counters_table(counted).rows[0][0]


def test_only_the_operation_is_counted(counted):
    cells = counted.table("counters").set_index("operation")
    if cells["cpu_time_us"].isna().any():
        pytest.skip(f"this kernel counts nothing: {cells['missing_because'].iloc[0]}")
    # With their preparation and their check, all three operations would do the same work.
    assert cells.loc["encaps", "cpu_time_us"] > 1.5 * cells.loc["keygen", "cpu_time_us"] > 0


@pytest.mark.fast
def test_totals_become_events_per_operation():
    totals = {"instructions": 6000, "cycles": 2000, "cache_references": 50, "cache_misses": None}
    counts = pd.DataFrame({"event": list(totals), "total": list(totals.values())}).assign(
        host="pi",
        algorithm="Kyber768",
        operation="encaps",
        replicate=1,
        repetition=1,
        trial=1,
        operations=10,
        missing_because=[None, None, None, "no such counter"],
    )
    (cell,) = per_operation(counts, mean_of).to_dict("records")
    assert (cell["instructions"], cell["instructions_per_cycle"], cell["cache_references"]) == (600, 3, 5)
    assert pd.isna(cell["cache_miss_percent"])
    assert cell["missing_because"] == "no such counter"


def test_a_host_with_counters_gets_a_row_for_each_operation(counted):
    cells = counted.table("counters")
    counted._made["counters"] = cells.assign(instructions=123456.0, missing_because="")
    rows = primitives.counters_table(counted).rows
    assert [row[2] for row in rows] == ["keygen", "encaps", "decaps"]
    assert rows[0][4].startswith("123,456")
