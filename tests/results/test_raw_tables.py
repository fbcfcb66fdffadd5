"""A run's raw table has each trial's rows, as that trial gives them by itself."""

import pandas as pd
import pytest
from support.paths import DATA, FORMAT_2

import pqlab

pytestmark = pytest.mark.fast

ONE_RUN_OF_EACH_FORMAT = [DATA / "stand-in-pis", FORMAT_2 / "handshakes", DATA / "two-replicates"]


def values_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("folder", ONE_RUN_OF_EACH_FORMAT, ids=lambda folder: folder.name)
@pytest.mark.parametrize(
    ("table", "monotonic", "utc"), [("attempts", "start_ns", "start_utc"), ("samples", "time_ns", "time_utc")]
)
def test_each_trial_keeps_its_values_and_gets_its_own_hosts_utc(folder, table, monotonic, utc):
    run = pqlab.load(folder)
    joined = run.raw_rows(table)
    assert len(joined) > 0
    for trial in run.stored.trials:
        alone = trial.read(table)
        in_joined = joined[joined["trial"] == trial.number]
        assert len(in_joined) == len(alone)
        if alone.empty:
            continue
        assert values_of(in_joined[alone.columns]) == values_of(alone)
        for host, time_ns, time_utc in zip(alone["host"], alone[monotonic], in_joined[utc], strict=True):
            assert time_utc == pd.Timestamp(time_ns + trial.windows[host].utc_shift_ns, tz="UTC")


def test_text_is_categorical_only_if_every_trial_has_the_same_categories():
    attempts = pqlab.load(DATA / "two-replicates").raw_rows("attempts")
    assert attempts["outcome"].dtype == "category"
    assert attempts["kem"].nunique() > 1
    assert attempts["kem"].dtype == "str"
