"""The claims about primitives."""

import pandas as pd
import pytest
from support.claims import PI, as_if, verdicts_of, with_rows

import pqlab
from pqlab.analysis.claims import claims_for
from pqlab.analysis.verdicts import judge
from pqlab.studies.primitives.results import PrimitiveResults

CLAIMS = {claim.name: claim for claim in claims_for("primitives")}


def judged(claim_id, rows):
    return judge(CLAIMS[claim_id], rows, PrimitiveResults.cell_columns)


def test_the_claims_on_the_published_tables_are_what_arithmetic_gives():
    rows = pqlab.load("abbasi2025").claim_rows()
    values = {claim_id: judged(claim_id, rows).number.value for claim_id in CLAIMS}
    expected = {
        "kyber-is-fastest": 1.12 / 1.40,
        "server-under-a-millisecond": 220,
        "falcon-verifies-faster": 0.70 / 1.35,
        "kyber-keygen-beats-rsa": 240.25 / 0.07,
        "falcon-signatures-are-small": 1280 / 3366,
        "bike-needs-more-memory": 680 / 980,
        "batches-gain-little": 1.07,
        "twelvefold-spread": 0.14 / 0.04,
    }
    assert {claim_id: values[claim_id] for claim_id in expected} == pytest.approx(expected)


def test_the_published_falcon_counts_at_level_3():
    published_values = pqlab.claims().set_index("id")["published_value"]
    assert published_values["server-under-a-millisecond"] == pytest.approx(220)


@pytest.mark.fast
@pytest.mark.parametrize(("speed_up", "verdict"), [(3.8, "supported"), (2, "contradicted")])
def test_threads_are_judged_only_up_to_the_physical_cores(speed_up, verdict):
    rows = []
    for block in (1, 2, 3):
        noise = 1 + block / 1000
        for threads, gain in {1: 1, 4: speed_up, 16: speed_up}.items():
            rows.append({"repetition": block, "threads": threads, "relative_throughput": gain * noise})
    trials = pd.DataFrame(rows).assign(
        host="pi", algorithm="Kyber768", operation="encaps", physical_cores=4, source="measured"
    )
    assert judged("threads-scale", trials).verdict == verdict


def test_a_claim_about_all_schemes_is_not_decided_by_a_few(reference_primitives):
    rows = reference_primitives.claim_rows()
    few = rows[rows["algorithm"].isin(["Kyber768", "BIKE-L3", "Dilithium3", "ML-KEM-768", "X25519"])]
    for claim_id in ("kyber-is-fastest", "twelvefold-spread", "sizes-expand"):
        assert judged(claim_id, few).verdict == "not measured"
        assert judged(claim_id, rows).verdict != "not measured"


@pytest.fixture(scope="module")
def verdicts(reference_primitives):
    return verdicts_of(reference_primitives)


@pytest.fixture(scope="module")
def on_like_hosts(reference_primitives):
    return verdicts_of(as_if(reference_primitives, libraries={"liboqs": "0.7.2"}, **PI))


def test_up_to_twelve_means_near_twelve_on_a_small_device(verdicts, on_like_hosts):
    verdict = verdicts.loc["twelvefold-spread"]
    assert list(verdict[["published_verdict", "run_verdict"]]) == ["contradicted", "not comparable"]
    assert verdict["run_why"] == "needs a small host"
    assert on_like_hosts.loc["twelvefold-spread", "run_verdict"] != "not comparable"


@pytest.mark.parametrize("name", ["falcon-verifies-faster", "level-5-costs-little"])
def test_another_library_contradicts_nothing(verdicts, on_like_hosts, name):
    verdict = verdicts.loc[name]
    assert list(verdict[["run_verdict", "run_why"]]) == ["not comparable", "needs liboqs 0.7"]
    assert list(verdict[["here_verdict", "here_why"]]) == ["differs here", "differs in liboqs 0.13.0"]
    assert on_like_hosts.loc[name, "run_verdict"] == "contradicted"


def test_only_a_small_host_decides_whether_computation_is_acceptable(reference_primitives, verdicts):
    assert verdicts.loc["computation-is-acceptable", "run_why"] == "needs a small host"

    # The server is too slow for the claim, and the Pi beside it is not.
    rows = reference_primitives.claim_rows()
    time_us = rows["mean_us"] * 0 + 1000 + rows["repetition"]
    expected_us = 1000 + reference_primitives.trials()["repetition"].mean()
    hosts = [rows.assign(host="client", mean_us=time_us), rows.assign(mean_us=100 * time_us)]
    run = with_rows(reference_primitives, pd.concat(hosts, ignore_index=True))
    pi = run.record.hosts["server"].model_copy(update=PI)
    run.record = run.record.model_copy(update={"hosts": run.record.hosts | {"client": pi}})
    verdict = verdicts_of(run).loc["computation-is-acceptable"]
    assert (verdict["run_verdict"], verdict["run_value"]) == ("supported", pytest.approx(expected_us))


def test_rsa_needs_thirty_keys(reference_primitives):
    rows = reference_primitives.claim_rows()
    rows = rows[rows["replicate"] <= 3]
    one_a_trial = rows.assign(samples=rows["samples"].clip(upper=1))
    verdict = verdicts_of(with_rows(reference_primitives, one_a_trial)).loc["kyber-keygen-beats-rsa"]
    assert list(verdict[["published_verdict", "run_verdict"]]) == ["supported", "inconclusive"]
    assert verdict["run_why"] == "it takes 30 RSA keys, and the run made 3"
    ten_a_trial = reference_primitives.claim_rows().assign(samples=10)
    assert judged("kyber-keygen-beats-rsa", ten_a_trial).verdict == "supported"


def test_sizes_transfer_anywhere(verdicts):
    of_sizes = verdicts.loc[["falcon-signatures-are-small", "sizes-expand"]]
    assert set(of_sizes["run_verdict"]) == {"supported"}
    assert not of_sizes["provisional"].any()


def test_a_claim_between_schemes_names_those_that_ran_portable_code(reference_primitives):
    on_a_pc = dict.fromkeys(reference_primitives.record.hosts["server"].implementations, "liboqs AVX2")
    on_a_pi = {name: "liboqs portable" if name.startswith("BIKE") else "liboqs NEON" for name in on_a_pc}
    said = "it rests on unlike code, since BIKE-L1, BIKE-L3 and BIKE-L5 ran portable code"

    def reasons(implementations):
        verdicts = verdicts_of(as_if(reference_primitives, implementations=implementations, **PI))
        return " ".join(map(str, verdicts.loc["kyber-is-fastest"]))

    assert said in reasons(on_a_pi)
    assert "unlike code" not in reasons(on_a_pc)


def thread_rows(bike_speed_up, physical_cores=8, threads=16):
    rows = []
    for block in (1, 2, 3):
        for algorithm in ("Kyber768", "NTRU-HPS-2048-677", "BIKE-L3", "Dilithium3", "Falcon-1024"):
            speed_up = bike_speed_up + block / 1000 if algorithm == "BIKE-L3" else 10
            operation = "verify" if algorithm.startswith(("Dilithium", "Falcon")) else "encaps"
            rows.append((block, algorithm, operation, speed_up, 1000 * speed_up))
    columns = ["repetition", "algorithm", "operation", "relative_throughput", "operations_per_s"]
    return pd.DataFrame(rows, columns=columns).assign(
        host="server", threads=threads, physical_cores=physical_cores, source="measured"
    )


@pytest.mark.fast
@pytest.mark.parametrize("claim_id", ["bike-scales-worst", "bike-throughput-trails-kyber"])
def test_bikes_scaling_is_judged_with_many_threads(claim_id):
    assert judged(claim_id, thread_rows(7)).number.value == pytest.approx(0.7002)
    assert judged(claim_id, thread_rows(7)).verdict == "supported"
    assert judged(claim_id, thread_rows(12)).verdict == "contradicted"
    assert judged(claim_id, thread_rows(7, threads=2)).verdict == "not measured"


@pytest.mark.fast
def test_a_host_with_few_cores_does_not_decide_which_scheme_scales_worst():
    assert judged("bike-scales-worst", thread_rows(12, physical_cores=1)).verdict == "inconclusive"
