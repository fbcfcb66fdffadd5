"""`pqc_wrappers` in the study: its cells, the proof of its calls, its tables and its claims."""

import pandas as pd
import pytest
from support.claims import as_if_portable, verdicts_of
from support.sidecar_runs import BEFORE_WRAPPERS, with_altered_rows

import pqlab
from pqlab.errors import PqlabError
from pqlab.report import sidecar as exhibits
from pqlab.studies.sidecar.analysis import contrasts
from pqlab.studies.sidecar.analysis.breakdown import ADDED, split_added_time
from pqlab.studies.sidecar.analysis.cells import PAPERS_SUITE
from pqlab.studies.sidecar.jobs import WrapperDone
from pqlab.studies.sidecar.wrappers import require_needed_calls
from pqlab.study.finding import make_study
from pqlab.tls.sidecars.credentials import Suite
from pqlab.tls.sidecars.jobs import LifetimeHandshakes, SidecarDone


@pytest.mark.fast
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {("ML-DSA-65", "fresh")}),
        ({"cas": "mldsa87", "connections": "pooled"}, {("ML-DSA-87", "pooled")}),
        ({"cas": "mldsa87", "wrapper_cas": "mldsa44"}, {("ML-DSA-44", "fresh")}),
        ({"wrapper_connections": "Pooled, fresh"}, {("ML-DSA-65", "pooled"), ("ML-DSA-65", "fresh")}),
        ({"deployments": "PQC wrappers", "kems": "X25519", "signatures": "ECDSA"}, set()),
    ],
)
def test_the_wrappers_have_one_cell_unless_the_user_chooses(settings, expected):
    cells = make_study("sidecar", "quick", settings).cells()
    assert {
        (cell["ca"], cell["connection"]) for cell in cells if cell["deployment"] == "pqc_wrappers"
    } == expected


@pytest.mark.fast
def test_a_command_without_the_wrappers_requests_nothing_of_them():
    study = make_study("sidecar", "quick", {"deployments": "native, tls_sidecar, pqc_sidecar"})
    assert study.cell_count() == 10
    assert not [name for name in study.requested if "wrapper" in name]


@pytest.mark.fast
def test_a_trial_is_refused_unless_the_wrappers_served_its_handshakes():
    def check(begun, **calls):
        handshakes = LifetimeHandshakes.model_validate(
            {"client": {"completed": 10, "begun": begun}, "server": {"completed": 0, "begun": 0}}
        )
        served = {"keygen": 10, "encapsulate": 0, "decapsulate": 10, "sign": 10, "verify": 20} | calls
        sidecar = SidecarDone.model_construct(lifetime_handshakes=handshakes)
        wrapper = WrapperDone.model_construct(lifetime_calls=served)
        require_needed_calls(Suite(**PAPERS_SUITE), [sidecar], [wrapper])

    check(10)
    check(11, keygen=11)  # One handshake broke off.
    with pytest.raises(PqlabError, match=r"served 10 calls of `verify`.* need 20"):
        check(10, verify=10)
    with pytest.raises(PqlabError, match="served 11 calls of `keygen`"):
        check(10, keygen=11)


def trials_of(deployment, means_ms, parts_ms, **changes):
    """Make a synthetic fresh cell, with a trial for each mean."""
    cell = {"deployment": deployment, **PAPERS_SUITE, "connection": "fresh", "attempted": 9, "completed": 9}
    parts = dict(zip(["cryptography_ms", "wrapper_calls_ms", "proxying_ms"], parts_ms, strict=True))
    blocks = {"replicate": 1, "repetition": range(len(means_ms)), "mean_ms": means_ms, "median_ms": means_ms}
    return pd.DataFrame(cell | parts | blocks | changes)


@pytest.mark.fast
def test_the_parts_add_up_and_leave_out_a_trial_with_a_failure():
    cells = [
        trials_of("native", [2, 3, 4], [float("nan")] * 3),
        trials_of("tls_sidecar", [4, 5, 6], [0.5, 0, 1]),
        trials_of("pqc_wrappers", [10, 12, 99], [2, 3, 1.25], completed=[9, 9, 8]),
    ]
    split = split_added_time(pd.concat(cells, ignore_index=True)).set_index(["deployment", "over"])
    shown = ["repetitions", *ADDED, "added_mean_ms"]
    assert list(split.loc[("tls_sidecar", "native"), shown]) == [3, 0.5, 0, 1, 0.5, 2]
    assert list(split.loc[("pqc_wrappers", "native"), shown]) == [2, 2, 3, 1.25, 2.25, 8.5]
    assert list(split.loc[("pqc_wrappers", "tls_sidecar"), shown]) == [2, 1.5, 3, 0.25, 1.75, 6.5]


@pytest.mark.fast
def test_the_wrappers_are_set_against_the_sidecar_with_their_own_suite():
    cells = [
        trials_of("pqc_sidecar", [5, 6], [0, 0, 0]),
        trials_of("pqc_sidecar", [50, 60], [0, 0, 0], ca="ML-DSA-87"),
        trials_of("pqc_wrappers", [7, 8], [0, 0, 0]),
    ]
    (added,) = contrasts.overheads(pd.concat(cells, ignore_index=True)).to_dict("records")
    assert (added["over"], added["added_ms"]) == ("pqc_sidecar", 2)


@pytest.mark.slow
def test_a_run_from_before_the_wrappers_opens_whole_with_the_clock_missing(check_every_exhibit):
    run = pqlab.load(BEFORE_WRAPPERS)
    assert run.manifest["format_version"] == 2
    assert list(run.table("summary")["completed"]) == [300] * 10
    assert len(run.table("requests")) == len(run.table("queries")) == 3000
    assert not [warning for warning in run.warnings() if "damaged" in warning]
    for name in ("processes", "trials", "overhead", "operations", "pairs", "ca_levels", "resources"):
        assert not run.table(name).empty, name
    assert run.table("summary")[["client_clock_ms", "cryptography_ms", "proxying_ms"]].isna().all(axis=None)
    assert run.table("breakdown").empty
    for table in (exhibits.published_table, exhibits.ca_table):
        assert "ours by their CPU use" in table(run, pqlab.load("faval2026")).caption
    check_every_exhibit(run)


def as_wrappers_that_add_48_ms(rows):
    """Turn the PQC sidecar's fresh cells into synthetic wrappers, whose cryptography takes 12 ms a request."""
    rows = rows.astype({"deployment": str})
    is_wrapped = (rows["deployment"] == "pqc_sidecar") & (rows["connection"] == "fresh")
    rows.loc[is_wrapped, "deployment"] = "pqc_wrappers"
    if "latency_ms" in rows:
        return rows.assign(latency_ms=2 + is_wrapped * (48 + rows["repetition"] / 1000))
    # Only the AMF's sidecar and the NRF's get any time, for the trial's 100 requests.
    is_client = is_wrapped & (rows["part"] == "client_sidecar") & (rows["function"] == "amf")
    is_server = is_wrapped & (rows["part"] == "server_sidecar") & (rows["function"] == "nrf")
    server_ms = rows["ca"].astype(str).map({"ML-DSA-44": 1500, "ML-DSA-65": 2000, "ML-DSA-87": 2200})
    return rows.assign(
        clock_ms=1000 * is_client + server_ms.where(is_server, 0),
        cryptography_ms=600 * (is_client | is_server),
        wrapper_calls_ms=0,
    )


def test_the_claims_are_judged_on_the_fresh_wrappers_and_by_the_clock(monkeypatch):
    run = with_altered_rows(monkeypatch, as_wrappers_that_add_48_ms, BEFORE_WRAPPERS)
    verdicts = verdicts_of(as_if_portable(run))
    expected = {
        "sidecar-overhead": ("supported", 48),
        "sidecar-overhead-amf-nrf": ("supported", 48),
        "sidecar-overhead-is-cryptography": ("contradicted", 25),
        "within-nas-timers": ("supported", 50),
    }
    for name, (verdict, value) in expected.items():
        assert verdicts.loc[name, "run_verdict"] == verdict, name
        assert verdicts.loc[name, "run_value"] == pytest.approx(value, rel=1e-3), name
    assert verdicts.loc["proxies-are-symmetric", "run_value"] == pytest.approx(2)
    assert verdicts.loc["ca-level-costs-time", "run_value"] == pytest.approx(7)


def test_the_table_of_cas_sets_the_wrappers_time_by_the_clock_beside_the_papers(monkeypatch):
    run = with_altered_rows(monkeypatch, as_wrappers_that_add_48_ms, BEFORE_WRAPPERS)
    table = exhibits.ca_table(run, pqlab.load("faval2026"))
    server_ms = {row[1]: float(row[2].split()[0]) for row in table.rows if row[0] == "Fresh"}
    assert server_ms == {
        "PQC wrappers, CA ML-DSA-44": 15,
        "PQC wrappers, CA ML-DSA-65": 20,
        "PQC wrappers, CA ML-DSA-87": 22,
    }
    assert "All proxies here are timed by the clock" in table.caption


def test_wrappers_on_the_best_code_say_whether_the_overhead_holds_here_too(monkeypatch):
    run = with_altered_rows(monkeypatch, as_wrappers_that_add_48_ms, BEFORE_WRAPPERS)
    monkeypatch.setitem(run.record.parameters, "implementation", ["best"])
    verdict = verdicts_of(run).loc["sidecar-overhead"]
    assert (verdict["run_why"], verdict["here_verdict"]) == ("needs portable code", "holds here too")
