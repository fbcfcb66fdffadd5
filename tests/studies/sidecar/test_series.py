"""The counterparts of Faval's Figures 5 and 10 to 12, and their proxies' times in a comparison."""

from statistics import median

import pytest
from support.sidecar_runs import BEFORE_WRAPPERS

import pqlab
from pqlab.report import sidecar

CELL = "deployment == 'pqc_sidecar' and ca == 'ML-DSA-65' and connection == 'fresh'"


def rows_of(run, table, condition=None):
    rows = run.table(table).query(CELL)
    return rows.query(condition) if condition else rows


def test_a_callers_time_is_its_own_sidecars_for_its_own_requests(sidecar_run):
    clock_ms = rows_of(sidecar_run, "processes", "part == 'client_sidecar' and function == 'amf'")["clock_ms"]
    requests = rows_of(sidecar_run, "requests", "caller == 'amf'")
    (cell,) = rows_of(sidecar_run, "summary").to_dict("records")
    (amf,) = rows_of(sidecar_run, "callers", "caller == 'amf'").to_dict("records")
    assert amf["client_clock_ms"] == pytest.approx(clock_ms.sum() / len(requests))
    assert amf["proxies_clock_ms"] == pytest.approx(amf["client_clock_ms"] + cell["server_clock_ms"])
    assert amf["request_ms"] == pytest.approx(cell["amf_nrf_ms"])


def test_the_overall_series_has_the_requests_to_every_function(sidecar_run):
    series_ms = rows_of(sidecar_run, "series").set_index("series")["median_ms"]
    latencies_ms = {}
    for table in ("requests", "queries"):
        for row in rows_of(sidecar_run, table).itertuples():
            latencies_ms.setdefault(row.trial, []).append(row.latency_ms)
    assert series_ms["overall"] == pytest.approx(median(map(median, latencies_ms.values())))
    assert series_ms["request"] == rows_of(sidecar_run, "summary")["median_ms"].item()
    trials = rows_of(sidecar_run, "trials")
    assert series_ms["proxies"] == pytest.approx(
        median(trials["client_clock_ms"] + trials["server_clock_ms"])
    )


def test_the_published_rows_are_as_printed(sidecar_run):
    published = pqlab.load("faval2026")
    series = [row[2::2] for row in sidecar.series_table(sidecar_run, published).rows if row[0] == "Published"]
    assert series == [["15.07", "15.07", "5.04"], ["10.20", "10.20", "–"], ["54.05", "9.46", "–"]]
    assert [row[-1] for row in sidecar.ca_table(sidecar_run, published).rows[-3:]] == ["–", "0.33", "1.40"]


def test_their_proxies_are_compared_with_ours_by_the_clock(sidecar_run):
    ours_ms = sidecar_run.table("summary").query("deployment == 'tls_sidecar' and connection == 'pooled'")
    for sides, theirs, ours in (
        (("faval2026", sidecar_run), "a", "b"),
        ((sidecar_run, "faval2026"), "b", "a"),
    ):
        ratios = pqlab.compare(*sides).ratios.query("deployment == 'tls_sidecar'").set_index("metric")
        assert not {"client_proxy_ms", "server_proxy_ms"} & set(ratios.index)
        assert ratios.loc["server_clock_ms", theirs] == 3.99
        assert ratios.loc["server_clock_ms", ours] == pytest.approx(ours_ms["server_clock_ms"].item())


def test_a_run_with_only_cpu_time_compares_no_proxy_with_theirs():
    assert set(pqlab.compare("faval2026", BEFORE_WRAPPERS).ratios["metric"]) == {"median_ms", "amf_nrf_ms"}
    assert "server_proxy_ms" in set(pqlab.compare(BEFORE_WRAPPERS, BEFORE_WRAPPERS).ratios["metric"])
