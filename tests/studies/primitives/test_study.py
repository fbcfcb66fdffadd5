"""Measuring the primitives, with the real agent, liboqs-python and OpenSSL."""

import itertools

import pytest
import yaml
from support.primitives import ALL_BUT_THE_SLOWEST, SLOWEST, SMALL, every_exhibit, measure
from support.sensors import stand_in_pi

import pqlab
from pqlab import algorithms
from pqlab.liboqs import liboqs_details
from pqlab.report import primitives
from pqlab.studies.primitives import peers
from pqlab.studies.primitives.analysis.standard_sizes import SIZES

OPERATIONS = {"kem": ["keygen", "encaps", "decaps"], "signature": ["keygen", "sign", "verify"]}


def test_every_algorithm_has_its_three_operations_and_names_its_code(catalogue):
    summary = catalogue.table("summary")
    found = summary.groupby("algorithm")["operation"].agg(list).to_dict()
    assert found == {entry.name: OPERATIONS[entry.kind] for entry in ALL_BUT_THE_SLOWEST}
    assert (summary["mean_us"] > 0).all()
    assert summary["implementation"].str.len().min() > 0
    assert set(summary["host"]) == {"server"}, "a built-in testbed's two hosts are one machine"


def test_the_sizes_are_the_standards(catalogue):
    standards = catalogue.table("standards")
    assert {"ML-KEM-768", "HQC-1", "UOV-V-pkc", "Ed25519", "SecP384r1MLKEM1024"} < set(standards["algorithm"])
    assert standards["agrees"].all()


def test_the_sizes_are_the_catalogues(catalogue):
    sizes = catalogue.table("sizes").set_index("algorithm")
    for entry in ALL_BUT_THE_SLOWEST:
        assert sizes.loc[entry.name, "public_key_bytes"] == entry.public_key_bytes
        output_bytes = sizes.loc[entry.name, "ciphertext_or_signature_bytes"]
        if entry.name.startswith(("Falcon", "ECDSA")):  # Their signatures vary in length.
            assert 0.8 * entry.output_bytes < output_bytes <= entry.output_bytes
        else:
            assert output_bytes == entry.output_bytes


def test_the_sizes_and_levels_are_those_that_liboqs_states(catalogue):
    secret_key_bytes = catalogue.table("sizes").set_index("algorithm")["secret_key_bytes"]
    entries = {entry.name: entry for entry in ALL_BUT_THE_SLOWEST}
    for stated in liboqs_details():
        if stated["algorithm"] in SLOWEST:
            continue
        entry = entries[stated["algorithm"]]
        expected = [entry.public_key_bytes, secret_key_bytes[entry.name], entry.output_bytes]
        assert [stated[size] for size in SIZES] == expected
        assert stated["nist_level"] == entry.nist_level


def test_liboqs_python_and_openssl_agree_with_the_agent_both_ways(catalogue):
    checks = catalogue.table("cross_checks")
    assert checks["peer_accepts_agent"].all()
    assert checks["agent_accepts_peer"].all()

    checked_by = checks.groupby("peer")["algorithm"].agg(set)
    implementations = catalogue.manifest["hosts"]["server"]["implementations"]
    not_hybrid = [entry.name for entry in ALL_BUT_THE_SLOWEST if not entry.parts]
    assert checked_by["liboqs-python"] >= {name for name in not_hybrid if "liboqs" in implementations[name]}
    assert not checked_by["liboqs-python"] & {"HQC-1", "HQC-3", "HQC-5"}
    assert checked_by["OpenSSL"] > {
        "SLH-DSA-SHAKE-128f",
        "Ed25519",
        "RSA-2048",
        "SecP384r1MLKEM1024",
        "X25519",
    }
    assert set(catalogue.table("liboqs_python")["algorithm"]) == {"ML-KEM-768", "ML-DSA-65"}


@pytest.mark.extra
def test_the_slowest_algorithms_agree_with_their_peers_too():
    kems = [name for name in SLOWEST if algorithms.lookup(name, "kem")]
    signatures = [name for name in SLOWEST if name not in kems]
    run = measure(kems=kems, signatures=signatures, experiments="cross_check", replacement_blocks=0)
    checks = run.table("cross_checks")
    assert sorted(checks.loc[checks["agrees"], "algorithm"]) == sorted(SLOWEST)


def test_the_agents_own_library_is_no_second_program(catalogue):
    checks = catalogue.table("cross_checks").set_index(["algorithm", "peer"])["independent"]
    assert not checks["MAYO-1", "liboqs-python"]
    assert not checks["ML-KEM-768", "liboqs-python"], "aws-lc and liboqs both have mlkem-native"
    assert checks["ML-KEM-768", "OpenSSL"]
    said = "no second, independent program for Kyber, HQC (2025), HQC (2023), BIKE, NTRU, FrodoKEM, McEliece-348864"
    assert said in primitives.cross_check_table(catalogue).caption
    assert said in primitives.findings_text(catalogue).paragraphs["checks"]
    assert "Ed25519" not in catalogue.without_second_program()


def test_a_hybrid_whose_parts_are_joined_the_other_way_round_is_caught(monkeypatch):
    monkeypatch.setitem(peers.openssl._HYBRIDS, "X25519MLKEM768", ("X25519", "ML-KEM-768"))
    checks = measure(kems="X25519MLKEM768", experiments="cross_check").table("cross_checks")
    assert not checks[["peer_accepts_agent", "agent_accepts_peer"]].any(axis=None)


def test_a_classical_algorithm_is_checked_in_the_first_block_only():
    run = measure(signatures="Ed25519", experiments="cross_check", repetitions=2, replacement_blocks=0)
    trials = run.table("cross_checks").query("peer == 'OpenSSL'").set_index("algorithm")["trials"]
    assert trials.to_dict() == {"ML-KEM-512": 2, "Ed25519": 1}


def test_both_implementations_are_measured_and_each_row_names_the_code_that_ran():
    run = measure(
        kems=["NTRU-HPS-2048-509", "Kyber512"],
        implementation=["best", "portable"],
        experiments=["timing", "cross_check"],
        load_algorithms="Kyber512",
        iterations=30,
    )
    host = run.manifest["hosts"]["server"]
    keygens = run.table("summary").query("operation == 'keygen'")
    assert len(keygens) == 4
    code_names = {"best": host["implementations"], "portable": host["portable_implementations"]}
    for row in keygens.itertuples():
        assert row.implementation == code_names[row.requested_implementation][row.algorithm]
    if "AVX2" in host["implementations"]["NTRU-HPS-2048-509"]:
        median_us = keygens.set_index(["algorithm", "requested_implementation"])["median_us"]
        assert median_us["NTRU-HPS-2048-509", "portable"] > 3 * median_us["NTRU-HPS-2048-509", "best"]
    assert list(run.table("cross_checks").query("agrees")["requested_implementation"]) == ["best", "portable"]

    portable = run.with_implementation("portable")
    assert not portable.table("liboqs_python")["same_code"].any()
    assert "For Kyber512 the agent ran other code" in primitives.liboqs_python_table(portable).caption
    assert "ran on portable code" in primitives.operations_table(portable, 1).caption
    assert "portable code, which these results leave out" in primitives.operations_table(run, 1).caption


def test_a_peer_that_runs_the_submission_in_place_of_the_standard_is_caught(monkeypatch):
    submissions = {"ML-KEM-512": "Kyber512", "ML-DSA-44": "Dilithium2"}
    open_mechanism = peers.liboqs.open_mechanism
    monkeypatch.setattr(peers.liboqs, "open_mechanism", lambda name: open_mechanism(submissions[name]))
    run = measure(signatures="ML-DSA-44", experiments="cross_check")

    outcomes = run.table("cross_checks").set_index("peer")[["peer_accepts_agent", "agent_accepts_peer"]]
    assert not outcomes.loc["liboqs-python"].any(axis=None)
    assert outcomes.loc["OpenSSL"].all(axis=None)
    assert "ML-KEM-512 on server DISAGREES with liboqs-python" in run.warnings()[0]
    assert "disagreed on ML-KEM-512 and ML-DSA-44" in str(primitives.findings_text(run))
    assert "Not measured" in str(every_exhibit(run)["memory_table"])


def test_memory_is_the_algorithms_own(catalogue):
    memory = catalogue.table("memory").set_index("algorithm")
    working_kb = memory["working_memory_kb"]
    assert working_kb["BIKE-L5"] > 4 * working_kb["ML-KEM-512"] > 0
    assert working_kb["ECDSA-P-256"] < 100
    assert (memory["peak_rss_kb"] > working_kb).all()


def test_each_sample_is_kept_and_the_summary_is_their_mean():
    run = measure(iterations=70, experiments="timing", repetitions=2)
    timings = run.table("timings")
    summary = run.table("summary").set_index("operation")
    assert len(timings) == 420
    assert list(summary["samples"]) == [140, 140, 140]
    assert not summary["capped_trials"].any()
    encaps = timings[timings["operation"] == "encaps"]
    assert summary.loc["encaps", "mean_us"] == pytest.approx(encaps["duration_ns"].mean() / 1e3)
    assert set(encaps["output_bytes"]) == {768}


def test_the_time_cap_ends_a_slow_operation_and_is_reported():
    run = measure(kems="HQC-128", iterations=1000, time_cap_s=0.001, experiments="timing")
    summary = run.table("summary")
    assert list(summary["samples"]) == [1, 1, 1]
    assert summary["capped_trials"].all()
    assert any("time cap" in warning for warning in run.warnings())


def test_threads_and_batches_count_what_they_did():
    run = measure(experiments=["threads", "batches"], threads=[1, 16], batch_sizes=[1, 300], loop_s=0.01)
    assert list(run.table("threads")["threads"]) == [1, 16]
    assert list(run.table("batches")["batch_size"]) == [1, 300]

    loops = run.table("loops")
    assert (loops["operations"] >= loops["threads"]).all()
    assert not (loops["operations"] % loops["batch_size"]).any()
    largest = loops[loops["batch_size"] == 300].iloc[0]
    expected_per_s = 1e9 * largest.operations / largest.elapsed_ns
    assert run.table("batches")["operations_per_s"][1] == pytest.approx(expected_per_s)


@pytest.mark.slow
def test_a_labs_hosts_take_turns_in_one_table_with_their_own_power(bench, tmp_path):
    bench.host("ue1", stand_in_pi(tmp_path / "pi", idle_w=2, busy_w=5, throttled="0x4"))
    bench.host("ue2")
    testbed = bench.testbed({"ue1": {}, "ue2": {"power": "none"}})
    run = measure(testbed, kems="X25519", experiments=["timing", "energy"], min_duration_s=1.5)

    assert set(run.table("summary")["machine"]) == {"ue1 = ue2"}
    assert run.table("slowdown")["same_machine"].all()
    windows = run.table("hosts").query("not idle").sort_values("start_utc")
    assert all(first.end_utc < second.start_utc for first, second in itertools.pairwise(windows.itertuples()))

    energy = run.table("energy").set_index(["host", "operation"])
    loop = run.table("loops").query("host == 'ue1' and operation == 'encaps'").iloc[0]
    call_us = loop.elapsed_ns / loop.operations / 1e3
    encaps = energy.loc[("ue1", "encaps")]
    assert encaps["energy_uj_per_op"] == pytest.approx(5 * call_us, rel=0.1)
    assert encaps["energy_above_idle_uj_per_op"] == pytest.approx(3 * call_us, rel=0.15)
    assert dict(energy["energy_source"].groupby("host").first()) == {"ue1": "measured", "ue2": "not measured"}
    assert energy.loc["ue2", "energy_uj_per_op"].isna().all()

    exhibits = every_exhibit(run)
    assert "one machine and took turns" in exhibits["classical_table"].caption
    assert "†: a trial was throttled" in exhibits["energy_table"].caption
    assert exhibits["energy_table"].headings[3:5] == ["ue1, measured", "ue2, not measured"]
    assert "no comparison of hardware" in str(exhibits["findings_text"])


def test_a_5g_testbed_is_timed_without_its_network(tmp_path):
    hosts = {
        role: {"role": role, "ssh": "local", "workdir": str(tmp_path / role)}
        for role in ("server", "client", "core")
    }
    (tmp_path / "lab.yml").write_text(yaml.safe_dump({"path": "5g", "hosts": hosts}))
    run = pqlab.run("primitives", testbed="lab.yml", hosts="Core", experiments="timing", **SMALL)
    assert set(run.table("summary")["host"]) == {"core"}
    assert run.manifest["path"] == "none"
    assert "5g" not in run.name


@pytest.mark.slow
def test_rsa_encryption_agrees_with_openssl_and_keeps_its_key_in_a_loop():
    experiments = ["timing", "threads", "cross_check"]
    run = measure(
        kems="rsa_oaep_3072", experiments=experiments, iterations=1, load_operations="decaps", threads=2
    )
    assert list(run.table("summary")["operation"]) == ["keygen", "encaps", "decaps"]
    assert list(run.table("threads")["operation"]) == ["decaps"]
    assert run.table("cross_checks")[["peer", "agrees"]].values.tolist() == [["OpenSSL", True]]
    assert run.table("standards")["agrees"].tolist() == [True]
