"""The sidecar study without a real core: the testbed file, the driver's checks, the statistics and the exhibits."""

import json
import math
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import assert_refused, pqlab_command
from support.nrf import StandInNrf
from support.paths import ROOT

import pqlab
from pqlab.errors import PqlabError
from pqlab.report import sidecar as exhibits
from pqlab.studies.sidecar import analysis as sidecar
from pqlab.studies.sidecar import workload
from pqlab.study.finding import find_study

ONE_TRIAL = {"deployments": "pqc_sidecar", "cas": "ML-DSA-65", "connections": "pooled", "repetitions": 1}


@pytest.fixture
def core_file(tmp_path):
    def write(nrf, ssh="local", **sbi):
        sbi = {"software": "free5GC", "functions": {"NRF": f"http://127.0.0.1:{nrf.port}/"}} | sbi
        hosts = {"vm": {"role": "core", "ssh": ssh, "workdir": str(tmp_path / "work")}}
        (tmp_path / "core.yml").write_text(json.dumps({"hosts": hosts, "sbi": sbi}))
        return tmp_path / "core.yml"

    return write


def show_everything(run):
    published = pqlab.load("faval2026")
    for name in exhibits.__all__:
        needs_both = name in ("ca_table", "published_table", "findings_text")
        exhibit = getattr(exhibits, name)(*[run, published][: 1 + needs_both])
        assert "nan" not in repr(exhibit).split()
        if name.endswith("_text"):
            continue
        assert "driver" in exhibit.caption


def test_without_a_core_the_study_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PQLAB_CORE_DIR", str(tmp_path / "nothing"))
    assert_refused(pqlab_command("run", "sidecar", "--out", "run"), "make core")
    with pytest.raises(PqlabError, match=r"make core.*`sbi`"):
        pqlab.run("sidecar", testbed="local", out="run")
    assert not (tmp_path / "run").exists()


def test_the_users_core_gets_tokens_and_is_left_as_it_was(core_file, bench, tmp_path):
    bench.host("core-vm")
    with StandInNrf(wants_tokens=True) as nrf:
        testbed = core_file(
            nrf, "core-vm", oauth=True, version="4.2", restart=f"echo >> '{tmp_path}/restarts'"
        )
        run = pqlab.run("sidecar", testbed=testbed, out="run", cas="ML-DSA-44", repetitions=1, requests=21)
    assert nrf.profiles == {}
    summary, requests = run.table("summary"), run.table("requests")
    assert list(summary["deployment"]) == ["tls_sidecar"] * 2 + ["pqc_sidecar"] * 2  # It has no HTTPS.
    assert list(summary["completed"]) == [21] * 4
    assert list(summary["handshakes_per_request"]) == [0, 1] * 2
    assert set(requests.groupby(["trial", "caller", "operation"], observed=True).size()) == {1}
    assert set(run.table("pairs")["callee"]) == {"nrf"}
    negotiated = run.table("processes").dropna(subset="negotiated_kem")
    assert list(negotiated["negotiated_kem"]) == list(negotiated["kem"]) and len(negotiated) == 4 * 8
    assert (tmp_path / "restarts").read_text().count("\n") == 4 + 2  # The rehearsals too.
    assert "free5GC 4.2" in run.provenance() and set(summary["path"]) == {"loopback"}
    stored = b"".join(file.read_bytes() for file in run.folder.rglob("*.json"))
    assert b"for-nnrf" not in stored and b"PRIVATE" not in stored and str(tmp_path).encode() not in stored
    show_everything(run)


def test_a_core_that_wants_tokens_says_so_and_a_token_file_is_sent(core_file, tmp_path):
    with StandInNrf(wants_tokens=True) as nrf, pytest.raises(PqlabError, match=r"status 401.*`oauth: true`"):
        pqlab.run("sidecar", testbed=core_file(nrf, patience_s=1), out="run", **ONE_TRIAL)
    (tmp_path / "token").write_text("\ufeffBearer mine\r\n")
    with StandInNrf() as nrf:
        testbed = core_file(nrf, token_file=str(tmp_path / "token"))
        with pytest.raises(PqlabError, match="`native` needs an https URL"):
            pqlab.run("sidecar", testbed=testbed, out="run", deployments="native")
        run = pqlab.run("sidecar", testbed=testbed, out="run", requests=3, **ONE_TRIAL)
    assert {token for _, token in nrf.heard} == {"Bearer mine"}
    assert any("kept running" in warning for warning in run.warnings())


def test_a_wrong_reply_has_no_latency_and_a_closed_connection_is_counted(core_file):
    with StandInNrf(forgets=lambda count: count % 4 == 0, requests_a_connection=2) as nrf:
        run = pqlab.run("sidecar", testbed=core_file(nrf), out="run", requests=84, **ONE_TRIAL)
    requests, (cell,) = run.table("requests"), run.table("summary").to_dict("records")
    wrong = requests[requests["outcome"] != "ok"]
    assert list(wrong["outcome"]) == ["wrong_reply"] * 7 and wrong["latency_ms"].isna().all()
    assert (cell["attempted"], cell["completed"], cell["reconnected"]) == (84, 77, 42)
    assert "7 of the requests failed" in run.warnings()[0] and "connect again" in run.warnings()[1]
    show_everything(run)


@pytest.mark.parametrize(
    ("sbi", "phrase"),
    [
        ({"functions": {"ausf": "http://h:1"}}, "must name the nrf"),
        ({"functions": {"nrf": "h:1"}}, "write a URL"),
        ({"functions": {"nrf": "http://user:secret@h:1"}}, "write a URL"),
        ({"functions": {"nrf": "http://h:1", "nfr": "http://h:2"}}, "Did you mean 'nrf'"),
        ({"functions": {"nrf": "https://h:1"}}, "needs `ca`"),
        ({"functions": {"nrf": "http://h:1, https://h:2", "udm": "http://h:3"}, "ca": "x"}, "udm differs"),
        ({"functions": {"nrf": "http://h:1"}, "software": "oai"}, "free5gc, open5gs"),
    ],
)
def test_a_mistake_in_the_sbi_section_is_named(tmp_path, sbi, phrase):
    content = {"hosts": {"vm": {"role": "core", "ssh": "local"}}, "sbi": {"software": "open5gs"} | sbi}
    (tmp_path / "core.yml").write_text(json.dumps(content))
    with pytest.raises(PqlabError, match=phrase) as raised:
        pqlab.load_testbed("core.yml")
    assert "secret" not in str(raised.value)


def test_full_is_the_papers_design_and_a_classical_suite_is_never_called_pqc():
    full = find_study("sidecar")("full", {})
    assert (full.parameters.repetitions, full.parameters.requests, full.cell_count()) == (30, 100, 10)
    settings = {
        "deployments": "PQC sidecar",
        "kems": "X25519, mlkem512",
        "signatures": "ECDSA",
        "cas": "ECDSA",
    }
    assert {cell["kem"] for cell in find_study("sidecar")("quick", settings).cells()} == {"ML-KEM-512"}


@given(st.integers(1, 300))
def test_any_number_of_requests_is_shared_evenly(count):
    sent = pd.DataFrame((workload.against_the_nrf() * 15)[:count])
    for key in ("caller", "operation"):
        assert sent[key].value_counts().max() - sent[key].value_counts().min() <= 1


def rows_of(medians_ms, deployment, ca="ML-DSA-65"):
    """Three requests a repetition, whose median is as given and whose mean is not."""
    cell = {"deployment": deployment, **sidecar.PAPERS_SUITE, "ca": ca, "connection": "pooled"}
    request = cell | {"caller": "amf", "callee": "nrf", "operation": "register", "connects": 0}
    return [
        request
        | {"repetition": number, "trial": f"{deployment}{ca}{number}", "latency_ms": median_ms * factor}
        for number, median_ms in enumerate(medians_ms)
        for factor in (0.5, 1, 40)
    ]


def test_the_statistics_are_over_the_repetitions_medians():
    requests = pd.DataFrame(rows_of([1, 2, 3, 4, 10], "native") + rows_of([2, 3, 4, 5, 11.5], "pqc_sidecar"))
    used = {"trial": "pqc_sidecarML-DSA-650", "handshakes": 0, "tls_bytes": 0}
    processes = pd.DataFrame(
        used | {"part": part, "function": function, "processing_ms": processing_ms}
        for part, function, processing_ms in [
            ("client_sidecar", "amf", 1),
            ("client_sidecar", "smf", 2),
            ("server_sidecar", "nrf", 6),
            ("server_sidecar", "udm", 99),
        ]
    )
    trials = sidecar.trial_rows(requests, processes)
    native, pqc = sidecar.summarise(trials).to_dict("records")
    assert (native["median_ms"], native["iqr_ms"], native["mean_of_medians_ms"]) == (3, 2, 4)
    assert native["cv_percent"] == pytest.approx(100 * math.sqrt(12.5) / 4)
    assert native["mean_of_medians_ms_ci_high"] == pytest.approx(4 + 2.776445 * math.sqrt(2.5))
    assert math.isnan(native["client_proxy_ms"]) and (pqc["client_proxy_ms"], pqc["server_proxy_ms"]) == (
        1,
        2,
    )
    # Paired, the differences are 1, 1, 1, 1 and 1.5.
    (added,) = sidecar.overheads(trials).to_dict("records")
    assert (added["added_ms"], added["added_ms_ci_high"]) == pytest.approx((1.1, 1.1 + 0.2776445))


def test_the_claims_on_the_papers_own_figures():
    verdicts = pqlab.claims().query("paper == 'faval2026'").set_index("id")
    expected = {
        "sidecar-overhead": ("contradicted", 54.05 - 10.20),
        "sidecar-overhead-amf-nrf": ("supported", 53.04 - 5.24),
        "tls-sidecar-beats-native": ("supported", 10.20 / 15.07),
        "ca-level-costs-time": ("supported", 8.21 - 6.48),
        "proxies-are-symmetric": ("supported", 7.03 / 6.56),
        "pairs-are-alike": ("supported", 54.4 / 53.0),
    }
    for name, (verdict, value) in expected.items():
        assert tuple(verdicts.loc[name, ["published_verdict", "published_value"]]) == (
            verdict,
            pytest.approx(value),
        )


def test_a_damaged_table_leaves_gaps_and_no_zeros(tmp_path):
    folder = shutil.copytree(ROOT / "data/reference/sidecar", tmp_path / "run")
    for file in folder.glob("trials/*/processes.parquet"):
        file.write_bytes(b"")
    run = pqlab.load(folder)
    assert (
        run.table("summary")["server_proxy_ms"].isna().all()
        and run.table("summary")["median_ms"].notna().all()
    )
    show_everything(run)
