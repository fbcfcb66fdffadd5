"""The primitives study, on the real agent, liboqs-python and OpenSSL."""

import itertools
import json
import math
import subprocess
import sys
import sysconfig

import pandas as pd
import pytest
import yaml
from support.paths import ROOT
from support.sensors import stand_in_pi

import pqlab
from pqlab import PqlabError, algorithms
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge
from pqlab.liboqs import liboqs_details
from pqlab.report import primitives
from pqlab.studies.primitives import peers
from pqlab.studies.primitives.analysis import trials as primitive_trials
from pqlab.studies.primitives.analysis.standard_sizes import SIZES, check_sizes
from pqlab.studies.primitives.study import Primitives

SMALL = {"kems": "ML-KEM-512", "signatures": "none", "repetitions": 1, "iterations": 5, "time_cap_s": 60}


def measure(testbed="local", **settings):
    return pqlab.run("primitives", testbed=testbed, out="run", **SMALL | settings)


def every_exhibit(results):
    makers = [name for name in primitives.__all__ if name not in ("details_table", "parameter_sets_table")]
    special = {"operations_table": (results, 1), "comparison_table": (pqlab.compare(results, "abbasi2025"),)}
    return {name: getattr(primitives, name)(*special.get(name, (results,))) for name in makers}


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    settings = {
        "repetitions": 1,
        "iterations": 1,
        "experiments": ["timing", "cross_check"],
        "load_algorithms": "none",
    }
    out = tmp_path_factory.mktemp("catalogue") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUST_BACKTRACE", "1")  # A backtrace's memory must not count as an algorithm's.
        return pqlab.run("primitives", testbed="local", profile="full", out=out, **settings)


def test_every_algorithm_has_its_three_operations_and_names_its_code(catalogue):
    summary = catalogue.table("summary")
    operations = {"kem": ["keygen", "encaps", "decaps"], "signature": ["keygen", "sign", "verify"]}
    found = summary.groupby("algorithm")["operation"].agg(list).to_dict()
    assert found == {it.name: operations[it.kind] for it in algorithms.CATALOGUE}
    assert (summary["mean_us"] > 0).all() and summary["implementation"].str.len().min() > 0
    assert set(summary["host"]) == {"server"}, "a built-in testbed's two hosts are one machine"


def test_the_sizes_are_the_standards_the_catalogues_and_liboqs_pythons(catalogue):
    standards, sizes = catalogue.table("standards"), catalogue.table("sizes").set_index("algorithm")
    assert set(standards["standard"]) == {"FIPS 203", "FIPS 204", "FIPS 205"} and standards["agrees"].all()
    for entry in algorithms.CATALOGUE:
        public_key, _, output = sizes.loc[entry.name, SIZES]
        varies = entry.name.startswith(("Falcon", "ECDSA"))
        assert public_key == entry.public_key_bytes
        assert (
            0.8 * entry.output_bytes < output <= entry.output_bytes
            if varies
            else output == entry.output_bytes
        )
    for stated in liboqs_details():
        entry = next(it for it in algorithms.CATALOGUE if it.name == stated["algorithm"])
        expected = (entry.public_key_bytes, sizes.loc[entry.name, "secret_key_bytes"], entry.output_bytes)
        assert tuple(stated[size] for size in SIZES) == expected
        assert stated["nist_level"] == entry.nist_level


def test_a_size_that_is_not_the_standards_is_noticed(catalogue):
    sizes = catalogue.table("sizes")
    sizes.loc[sizes["algorithm"] == "ML-DSA-65", SIZES[-1]] = 3293  # Dilithium3's
    assert list(check_sizes(sizes).query("not agrees")["algorithm"]) == ["ML-DSA-65"]


def test_liboqs_python_and_openssl_agree_with_the_agent_both_ways(catalogue):
    checks = catalogue.table("cross_checks")
    by_peer = checks.groupby("peer")["algorithm"].agg(set)
    assert by_peer["OpenSSL"] == set(catalogue.table("standards")["algorithm"])
    implementations = catalogue.manifest["hosts"]["server"]["implementations"]
    from_liboqs = {
        it.name for it in algorithms.CATALOGUE if not it.parts and "liboqs" in implementations[it.name]
    }
    assert by_peer["liboqs-python"] == from_liboqs
    assert checks["peer_accepts_agent"].all() and checks["agent_accepts_peer"].all()
    assert set(catalogue.table("liboqs_python")["algorithm"]) == {"ML-KEM-768", "ML-DSA-65"}


def test_a_peer_that_runs_the_submission_in_place_of_the_standard_is_caught(monkeypatch):
    submissions, real = {"ML-KEM-512": "Kyber512", "ML-DSA-44": "Dilithium2"}, peers.open_mechanism
    monkeypatch.setattr(peers, "open_mechanism", lambda name: real(submissions[name]))
    run = measure(signatures="ML-DSA-44", experiments="cross_check")
    outcomes = run.table("cross_checks").groupby("peer")[["peer_accepts_agent", "agent_accepts_peer"]]
    assert not outcomes.any().loc["liboqs-python"].any() and outcomes.all().loc["OpenSSL"].all()
    assert "ML-KEM-512 on server DISAGREES with liboqs-python" in run.warnings()[0]
    assert "disagreed on ML-KEM-512 and ML-DSA-44" in str(primitives.findings_text(run))
    assert "Not measured" in str(every_exhibit(run)["memory_table"])


def test_memory_is_the_algorithms_own(catalogue):
    memory = catalogue.table("memory").set_index("algorithm")
    assert memory.loc["BIKE-L5", "working_memory_kb"] > 4 * memory.loc["ML-KEM-512", "working_memory_kb"] > 0
    assert memory.loc["ECDSA-P-256", "working_memory_kb"] < 100
    assert (memory["peak_rss_kb"] > memory["working_memory_kb"]).all()


def test_each_sample_is_kept_and_the_summary_is_their_mean():
    run = measure(iterations=70, experiments="timing", repetitions=2)
    timings, summary = run.table("timings"), run.table("summary").set_index("operation")
    assert (
        list(summary["samples"]) == [140] * 3 and len(timings) == 420 and not summary["capped_trials"].any()
    )
    encaps = timings[timings["operation"] == "encaps"]
    assert summary.loc["encaps", "mean_us"] == pytest.approx(encaps["duration_ns"].mean() / 1e3)
    assert set(encaps["output_bytes"]) == {768}


def test_the_time_cap_ends_a_slow_operation_and_is_reported():
    run = measure(kems="HQC-128", iterations=1000, time_cap_s=0.001, experiments="timing")
    assert list(run.table("summary")["samples"]) == [1] * 3 and run.table("summary")["capped_trials"].all()
    assert any("time cap" in warning for warning in run.warnings())


def test_threads_and_batches_count_what_they_did():
    run = measure(experiments=["threads", "batches"], threads=[1, 16], batch_sizes=[1, 300], loop_s=0.01)
    loops = run.table("loops")
    assert list(run.table("threads")["threads"]) == [1, 16] and list(run.table("batches")["batch_size"]) == [
        1,
        300,
    ]
    assert (loops["operations"] >= loops["threads"]).all() and not (
        loops["operations"] % loops["batch_size"]
    ).any()
    largest = loops[loops["batch_size"] == 300].iloc[0]
    assert run.table("batches")["operations_per_s"][1] == pytest.approx(
        1e9 * largest.operations / largest.elapsed_ns
    )


def test_a_labs_hosts_take_turns_in_one_table_with_their_own_power(bench, tmp_path):
    bench.host("ue1", stand_in_pi(tmp_path / "pi", idle_w=2, busy_w=5, throttled="0x4"))
    bench.host("ue2")
    testbed = bench.testbed({"ue1": {}, "ue2": {"power": "none"}})
    run = measure(testbed, kems="X25519", experiments=["timing", "energy"], min_duration_s=1.5)
    assert (
        set(run.table("summary")["machine"]) == {"ue1 = ue2"} and run.table("slowdown")["same_machine"].all()
    )
    windows = run.table("hosts").query("not idle").sort_values("start_utc")
    assert all(first.end_utc < second.start_utc for first, second in itertools.pairwise(windows.itertuples()))

    energy = run.table("energy").set_index(["host", "operation"])
    loop = run.table("loops").query("host == 'ue1' and operation == 'encaps'").iloc[0]
    each_us = loop.elapsed_ns / loop.operations / 1e3
    assert energy.loc[("ue1", "encaps"), "energy_uj_per_op"] == pytest.approx(5 * each_us, rel=0.1)
    assert energy.loc[("ue1", "encaps"), "energy_above_idle_uj_per_op"] == pytest.approx(
        3 * each_us, rel=0.15
    )
    assert dict(energy["energy_source"].groupby("host").first()) == {"ue1": "measured", "ue2": "not measured"}
    assert energy.loc["ue2", "energy_uj_per_op"].isna().all()

    exhibits = every_exhibit(run)
    assert "one machine and took turns" in exhibits["classical_table"].caption
    assert "†: a trial was throttled" in exhibits["energy_table"].caption
    assert "no comparison of hardware" in str(exhibits["findings_text"])


def test_a_5g_testbed_is_timed_without_its_network(tmp_path):
    hosts = {
        role: {"role": role, "ssh": "local", "workdir": str(tmp_path / role)}
        for role in ("server", "client", "core")
    }
    (tmp_path / "lab.yml").write_text(yaml.safe_dump({"path": "5g", "hosts": hosts}))
    run = pqlab.run("primitives", testbed="lab.yml", hosts="Core", experiments="timing", **SMALL)
    assert set(run.table("summary")["host"]) == {"core"}
    assert run.manifest["path"] == "none" and "5g" not in run.name


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"kems": "none", "signatures": []}, "nothing to measure"),
        ({"experiments": "timng"}, "Did you mean 'timing'"),
        ({"kems": "X25519", "load_algorithms": "Kyber768"}, "must also be among"),
        ({"batch_algorithms": "FrodoKEM-1344-AES"}, "Lower `batch_sizes`"),
        ({"threads": [1, 1000]}, "less than or equal to 256"),
        ({"iterations": 0}, "iterations"),
    ],
)
def test_a_mistake_is_refused_before_any_host_is_touched(settings, says):
    with pytest.raises(PqlabError, match=says):
        Primitives("quick", settings)


def test_the_full_profile_is_abbasis_method():
    parameters = Primitives("full", {}).parameters
    assert parameters.iterations == 1000 and len(parameters.kems + parameters.signatures) == len(
        algorithms.CATALOGUE
    )
    assert (parameters.threads[-1], parameters.batch_sizes[-1]) == (16, 10_000)


def test_the_slowdown_is_paired_by_block_against_the_fastest_host():
    rows = [("pi", 1, 40), ("pi", 2, 90), ("server", 1, 10), ("server", 2, 10)]
    trials = pd.DataFrame(rows, columns=["host", "repetition", "mean_us"]).assign(
        algorithm="A", operation="sign"
    )
    (row,) = primitive_trials.slowdown(trials).itertuples()
    assert (row.host, row.against, row.slowdown) == ("pi", "server", pytest.approx(6))
    assert row.slowdown_ci_high == pytest.approx(6 * math.exp(12.706 * math.log(1.5)), rel=1e-3)


def test_the_published_figures_stand_beside_the_right_rows(catalogue):
    def row(table, name, below=0):
        return table.rows[[row[0] for row in table.rows].index(name) + below]

    level_3 = primitives.operations_table(catalogue, 3)
    assert row(level_3, "Kyber768", 1)[-4:] == ["0.05", "0.22", "0.90", "0.03"]
    assert row(level_3, "ML-KEM-768")[-4:] == ["–"] * 4, "ML-KEM is not Kyber"
    assert row(level_3, "Falcon (level 3)")[3:] == ["–", "–", "0.18", "0.70", "2.85", "0.09"]
    assert row(primitives.sizes_table(catalogue, 1), "Dilithium2")[2:] == [
        "1,312",
        "2,528",
        "2,420",
        "1,184",
        "2,800",
        "2,044",
    ]
    assert row(primitives.classical_table(catalogue), "RSA-3072")[3::2] == ["240.25", "0.32", "0.01"]
    gone = [row[:2] for row in primitives.parameter_sets_table().rows if row[2] == "no"]
    assert gone == [*(["CRYSTALS-Dilithium", level] for level in "135"), ["Falcon", "3"]]


def test_the_claims_on_the_published_tables_are_what_arithmetic_gives():
    rows = pqlab.load("abbasi2025").claim_rows()
    values = {claim.id: judge(claim, rows).number.value for claim in claims_for("primitives")}
    expected = {
        "kyber-is-fastest": 1.12 / 1.40,
        "server-under-a-millisecond": 220,
        "falcon-verifies-faster": 0.70 / 1.35,
    }
    expected |= {"kyber-keygen-beats-rsa": 240.25 / 0.07, "falcon-signatures-are-small": 1280 / 3366}
    expected |= {
        "bike-needs-more-memory": 680 / 980,
        "batches-gain-little": 1.07,
        "twelvefold-spread": 0.14 / 0.04,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("speed_up", "verdict"), [(3.8, "supported"), (2, "contradicted")])
def test_threads_are_judged_only_up_to_the_physical_cores(speed_up, verdict):
    rows = pd.DataFrame(
        {"threads": threads, "relative_throughput": gain * (1 + block / 1000), "repetition": block}
        for threads, gain in ((1, 1), (4, speed_up), (16, speed_up))
        for block in (1, 2, 3)
    ).assign(host="pi", algorithm="Kyber768", operation="encaps", physical_cores=4, source="measured")
    (claim,) = (claim for claim in claims_for("primitives") if claim.id == "threads-scale")
    assert judge(claim, rows).verdict == verdict


def import_oqs(first=""):
    """In a fresh Python that knows nothing of pqlab, and in which starting any program is an error."""
    guard = (
        "import sys; sys.addaudithook(lambda event, _: 1 / (event not in ('subprocess.Popen', 'os.system')))"
    )
    code = f"{guard}\n{first}\nimport oqs, json; print(json.dumps([oqs.native()._name, oqs.oqs_version()]))"
    return subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True)


def test_import_oqs_is_silent_and_loads_the_agents_liboqs(catalogue):
    result = import_oqs()
    assert result.stderr == ""
    assert json.loads(result.stdout) == [
        f"{sysconfig.get_path('purelib')}/_pqlab_liboqs.so",
        catalogue.manifest["hosts"]["server"]["libraries"]["liboqs"],
    ]


def test_without_the_library_import_oqs_names_the_remedy_and_fetches_nothing():
    result = import_oqs("import _pqlab_oqs_import as hook; hook.LIBRARY += '.gone'")
    assert "`make env` builds it" in result.stderr and "ZeroDivisionError" not in result.stderr


def test_the_reference_run_has_every_experiment():
    reference = pqlab.load(ROOT / "data/reference/primitives")
    assert not reference.integrity_warnings()
    assert all(
        len(reference.table(name)) for name in ("summary", "threads", "batches", "energy", "cross_checks")
    )


def test_a_claim_about_all_schemes_is_not_decided_by_a_few():
    assert pqlab.claims().set_index("id").loc[
        "server-under-a-millisecond", "published_value"
    ] == pytest.approx(220)
    rows = pqlab.load(ROOT / "data/reference/primitives").claim_rows()
    few = rows[rows["algorithm"].isin(["Kyber768", "BIKE-L3", "Dilithium3", "ML-KEM-768", "X25519"])]
    universal = [
        it
        for it in claims_for("primitives")
        if it.id in ("kyber-is-fastest", "twelvefold-spread", "sizes-expand")
    ]
    assert [judge(claim, few).verdict for claim in universal] == ["not measured"] * 3
    assert "not measured" not in [judge(claim, rows).verdict for claim in universal]
