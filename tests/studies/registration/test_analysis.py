"""The registration study's statistics, on rows whose answers are known."""

import math

import pandas as pd
import pytest

from pqlab.studies.registration.analysis import checks, contrasts, costs, outcomes
from pqlab.studies.registration.analysis.trials import RawTables, covered_ms, summarise, trial_rows

pytestmark = pytest.mark.fast

CELL = {
    "deployment": "pqc_sidecar",
    "kem": "ML-KEM-768",
    "signature": "ML-DSA-65",
    "ca": "ML-DSA-65",
    "connection": "fresh",
    "n2": "direct",
    "delay_ms": 0.0,
    "burst": 2,
}
PLAIN = {"deployment": "plain", "kem": "none", "signature": "none", "ca": "none"}
T_WITH_ONE_DEGREE = 12.7062


def ue(registration_ms, session_ms, start_ms=0.0, wave=1, outcome="ok"):
    return {
        "wave": wave,
        "start_ms": start_ms,
        "registration_ms": registration_ms,
        "session_ms": session_ms,
        "latency_ms": registration_ms + session_ms,
        "was_barred": False,
        "outcome": outcome,
        "detail": None if outcome == "ok" else "its last words",
    }


def trial(ues, repetition=1, transit_ms=1.0, **cell):
    """Make one trial's raw rows. Only the UEs and N2's transit differ between trials."""
    link = {"interface": "sbi", "connections": 6, "handshakes": 4, "payload_bytes": 1000, "plain_bytes": 0}
    request = {"caller": "amf", "callee": "udm", "operation": "get"}
    rows = {
        "registrations": ues,
        "requests": [request | {"latency_ms": latency_ms} for latency_ms in (1.0, 2.0, 3.0, 4.0, 5.0, 9.0)],
        "traffic": [
            link | {"wave": 0, "plain_bytes": 7},
            link | {"wave": 1},
            link | {"wave": 1, "interface": "n4", "plain_bytes": 1000},
        ],
        "n2_messages": [{"transit_ms": factor * transit_ms} for factor in (0.5, 1, 50)],
        "processes": [
            {"part": "function", "function": "amf", "cpu_ms": 8.0, "peak_memory_kb": 1000},
            {"part": "sidecar", "function": "amf", "cpu_ms": 2.0, "peak_memory_kb": 1000},
            {"part": "n2_sidecar", "function": "gnb", "cpu_ms": 1.0, "peak_memory_kb": 1000},
            {"part": "ues", "function": "ues", "cpu_ms": 30.0, "peak_memory_kb": 1000},
            {"part": "ues", "function": "ues", "cpu_ms": 10.0, "peak_memory_kb": 3000},
        ],
        "pods": [{"listen_overflows": 1, "udp_drops": 0}, {"listen_overflows": 2, "udp_drops": 0}],
    }
    labels = CELL | cell | {"replicate": 1, "repetition": repetition}
    return {name: pd.DataFrame(table).assign(**labels) for name, table in rows.items()}


def raw_of(*trials):
    tables = {}
    for name in trials[0]:
        numbered = [rows[name].assign(trial=number) for number, rows in enumerate(trials, 1)]
        tables[name] = pd.concat(numbered, ignore_index=True)
    return RawTables(**tables)


def two_ues(wait_ms):
    return [ue(wait_ms - 5.0, 5.0)] * 2


ONE_OF_TWO = [ue(10.0, 5.0), ue(900.0, math.nan, outcome="session_timeout")]


def test_a_trials_times_are_means_and_its_costs_leave_out_the_warm_up():
    (row,) = trial_rows(raw_of(trial([ue(10.0, 10.0), ue(30.0, 20.0)]))).to_dict("records")
    expected = {
        "registration_ms": 20,
        "session_ms": 15,
        "latency_ms": 35,
        "slowest_ms": 50,
        "registrations_per_s": 2 / 0.05,
        "n2_transit_ms": 1,
        "requests_per_registration": 3,
        "connections_per_registration": 3,
        "handshakes_per_registration": 2,
        "sbi_bytes_per_registration": 500,
        "function_cpu_ms_per_registration": 4,
        "sidecar_cpu_ms_per_registration": 1.5,
        "plain_sbi_bytes": 7,  # The proof covers the warm-up too.
        "listen_overflows": 3,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("starts_ms", "lengths_ms", "expected_ms"),
    [([0], [7], 7), ([0, 5], [10, 10], 15), ([2000, 0], [10, 10], 20), ([0, 1, 50], [100, 2, 10], 100)],
)
def test_only_the_time_in_which_a_ue_waited_is_covered(starts_ms, lengths_ms, expected_ms):
    assert covered_ms(pd.Series(starts_ms), pd.Series(lengths_ms)) == expected_ms


def test_the_rate_adds_up_the_waves_and_one_ue_at_a_time_has_none():
    ues = [ue(5.0, 5.0), ue(5.0, 5.0), ue(20.0, 10.0, wave=2), ue(5.0, 5.0, wave=2)]
    trials = trial_rows(raw_of(trial(ues), trial([ue(5.0, 5.0)], burst=1))).set_index("burst")
    assert trials.loc[2, "registrations_per_s"] == pytest.approx(4 / 0.04)
    assert math.isnan(trials.loc[1, "registrations_per_s"])


def test_a_ue_without_a_session_counts_in_no_time():
    (row,) = trial_rows(raw_of(trial(ONE_OF_TWO))).to_dict("records")
    assert (row["attempted"], row["completed"], row["registration_ms"], row["latency_ms"]) == (2, 1, 10, 15)


def test_one_failed_ue_takes_the_costs_and_the_rate_from_its_whole_cell():
    raw = raw_of(trial(two_ues(25.0)), trial(ONE_OF_TWO, 2), trial(two_ues(10.0), **PLAIN))
    trials = trial_rows(raw)
    summary = summarise(trials).set_index("deployment")
    assert summary.loc["pqc_sidecar", "latency_ms"] == 20
    assert summary.loc["pqc_sidecar"].filter(regex="_per_").isna().all()
    assert summary.loc["plain", "requests_per_registration"] == 3
    assert contrasts.overheads(trials).empty
    assert set(costs.by_operation(raw.requests, trials)["deployment"]) == {"plain"}
    with_cpu = costs.by_process(raw.processes, trials).dropna(subset="cpu_ms_per_registration")
    assert set(with_cpu["deployment"]) == {"plain"}
    (warning,) = checks.failure_warnings(summary.reset_index())
    assert warning.startswith("1 UE got no session, in pqc_sidecar with fresh connections.")


def test_an_overhead_is_paired_within_blocks_so_that_drift_cancels():
    plain = [trial(two_ues(10.0), 1, **PLAIN), trial(two_ues(100.0), 2, **PLAIN)]
    other_burst = trial(two_ues(999.0), 1, **PLAIN, burst=3)
    trials = trial_rows(raw_of(*plain, other_burst, trial(two_ues(13.0), 1), trial(two_ues(105.0), 2)))
    (row,) = contrasts.overheads(trials).to_dict("records")
    assert (row["deployment"], row["over"], row["repetitions"]) == ("pqc_sidecar", "plain", 2)
    assert (row["added_ms"], row["added_ms_ci_high"]) == pytest.approx((4, 4 + T_WITH_ONE_DEGREE), abs=1e-3)


def test_n2_through_sidecars_is_set_against_the_same_cell_without():
    direct = trial(two_ues(20.0), transit_ms=1.0)
    through_sidecars = trial(two_ues(23.0), transit_ms=1.5, n2="sidecar")
    trials = trial_rows(raw_of(direct, through_sidecars, trial(two_ues(10.0), **PLAIN)))
    (row,) = contrasts.n2_costs(trials).to_dict("records")
    times = [
        row[name] for name in ("direct_transit_ms", "sidecar_transit_ms", "added_transit_ms", "added_ms")
    ]
    assert times == [1, 1.5, 0.5, 3]


def test_a_margin_is_left_by_the_slowest_answer_and_an_expiry_leaves_none():
    raw = raw_of(trial(two_ues(25.0)), trial(ONE_OF_TWO, 2))
    (row,) = outcomes.timer_margins(raw.registrations).to_dict("records")
    assert (row["t3510_margin_ms"], row["t3510_expiries"]) == (15_000 - 900, 0)
    assert (row["t3580_margin_ms"], row["t3580_expiries"]) == (0, 1)
    (failure,) = outcomes.failures(raw.registrations).to_dict("records")
    assert (failure["outcome"], failure["detail"], failure["ues"]) == ("session_timeout", "its last words", 1)


def test_there_is_no_margin_if_every_ue_was_rejected():
    raw = raw_of(trial([ue(math.nan, math.nan, outcome="registration_rejected")]))
    assert outcomes.timer_margins(raw.registrations).filter(like="margin").isna().all(axis=None)


def test_the_ues_processes_count_as_one_and_a_megabyte_is_a_million_bytes():
    raw = raw_of(trial(two_ues(20.0)))
    by_part = costs.by_process(raw.processes, trial_rows(raw)).set_index("part")
    assert by_part["cpu_ms_per_registration"].to_dict() == {
        "function": 4,
        "sidecar": 1,
        "n2_sidecar": 0.5,
        "ues": 20,
    }
    assert by_part.loc["ues", "peak_memory_mb"] == pytest.approx(3.072)


def test_an_operation_is_counted_for_each_registration():
    raw = raw_of(trial(two_ues(20.0)), trial(two_ues(20.0), 2))
    (row,) = costs.by_operation(raw.requests, trial_rows(raw)).to_dict("records")
    assert (row["per_registration"], row["latency_ms"]) == (3, 4)


def test_only_the_same_suite_and_connection_stand_beside_a_published_count():
    cells = [trial(two_ues(20.0), **cell) for cell in ({}, {"connection": "pooled"}, {"ca": "ML-DSA-87"})]
    summary = summarise(trial_rows(raw_of(*cells, trial(two_ues(20.0), delay_ms=5.0))))
    published = pd.DataFrame([CELL | dict.fromkeys(costs.COUNTED, 2000)])
    both = costs.beside_published(summary, published)
    assert len(both) == 3
    (matched,) = both.dropna(subset="bytes_ratio").to_dict("records")
    assert {name: matched[name] for name in CELL} == CELL
    assert matched["bytes_ratio"] == 0.25
