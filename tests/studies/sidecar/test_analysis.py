"""The sidecar study's statistics, on numbers that can be checked by hand."""

import math

import pandas as pd
import pytest

from pqlab.studies.sidecar.analysis import contrasts, latency
from pqlab.studies.sidecar.analysis.cells import PAPERS_SUITE

pytestmark = pytest.mark.fast

T_WITH_4_DEGREES = 2.776445


def requests_with_medians(deployment, medians_ms):
    """Make three requests for each repetition, whose median is as given and whose mean is not."""
    cell = {"deployment": deployment, **PAPERS_SUITE, "connection": "pooled"}
    request = {"caller": "amf", "callee": "nrf", "operation": "register", "connects": 0}
    rows = []
    for repetition, median_ms in enumerate(medians_ms):
        trial = {"replicate": 1, "repetition": repetition, "trial": f"{deployment} {repetition}"}
        rows += [{**cell, **trial, **request, "latency_ms": median_ms * factor} for factor in (0.5, 1, 40)]
    return pd.DataFrame(rows)


@pytest.fixture
def trials():
    native = requests_with_medians("native", [1, 2, 3, 4, 10])
    post_quantum = requests_with_medians("pqc_sidecar", [2, 3, 4, 5, 11.5])
    processes = pd.DataFrame(
        [
            ("client_sidecar", "amf", 1),
            ("client_sidecar", "smf", 2),
            ("server_sidecar", "nrf", 6),
            ("server_sidecar", "udm", 99),
        ],
        columns=["part", "function", "processing_ms"],
    )
    processes = processes.assign(trial="pqc_sidecar 0", handshakes=0, tls_bytes=0, wrapper_calls=0)
    processes["clock_ms"] = 3 * processes["processing_ms"]
    processes["cryptography_ms"] = 1
    processes["wrapper_calls_ms"] = 2
    return latency.trial_rows(pd.concat([native, post_quantum], ignore_index=True), processes)


def test_the_statistics_are_over_the_repetitions_medians(trials):
    native, _ = latency.summarise(trials).to_dict("records")
    assert (native["median_ms"], native["iqr_ms"], native["mean_of_medians_ms"]) == (3, 2, 4)
    assert native["cv_percent"] == pytest.approx(100 * math.sqrt(12.5) / 4)
    assert native["mean_of_medians_ms_ci_high"] == pytest.approx(
        4 * math.exp(T_WITH_4_DEGREES * math.sqrt(2.5) / 4)
    )


def test_proxy_time_is_that_of_every_callers_sidecar_and_of_the_nrfs(trials):
    native, post_quantum = latency.summarise(trials).to_dict("records")
    assert math.isnan(native["client_proxy_ms"])
    assert post_quantum["client_proxy_ms"] == (1 + 2) / 3
    assert post_quantum["server_proxy_ms"] == 6 / 3


def test_the_parts_of_the_time_by_the_clock_add_up(trials):
    _, cell = latency.summarise(trials).to_dict("records")
    assert (cell["client_clock_ms"], cell["server_clock_ms"]) == (3, 6)
    assert (cell["cryptography_ms"], cell["wrapper_calls_ms"], cell["proxying_ms"]) == pytest.approx(
        (1, 2, 6)
    )


def test_the_overhead_is_paired_within_repetitions(trials):
    # The differences are 1, 1, 1, 1 and 1.5, whose mean has a standard error of 0.1.
    (added,) = contrasts.overheads(trials).to_dict("records")
    assert added["added_ms"] == pytest.approx(1.1)
    assert added["added_ms_ci_high"] == pytest.approx(1.1 + T_WITH_4_DEGREES * 0.1)
