"""An imported algorithm is known by its name, its tool's version and its sizes together."""

import pytest
from support.imports import LEO_TABLE, LIBOQS_PREAMBLE, SPEED_FILES, SPEED_KEM, imported, speed_run
from support.paths import FORMAT_2, ROOT

import pqlab
from pqlab.algorithm_identity import Listed, Sizes, identify
from pqlab.cli import judging
from pqlab.report import primitives

pytestmark = pytest.mark.fast

SNOVA_SIZES = "public key bytes: {}, secret key bytes: 24, signature bytes: {}"
OLDER_SNOVA = speed_run("SNOVA_24_5_4", {"keypair": 100}, sizes=SNOVA_SIZES.format(1168, 321))
NEWER_SNOVA = speed_run("SNOVA_24_5_4", {"keypair": 200}, sizes=SNOVA_SIZES.format(1420, 454))


@pytest.fixture(scope="module")
def measured():
    return pqlab.load(ROOT / "data/reference/primitives")


def imported_file(name):
    return imported((SPEED_FILES / name).read_text())


def keygen_us(results):
    return results.table().query("operation == 'keygen'").set_index("algorithm")["mean_us"].to_dict()


def compared_us(measured, results):
    ratios = pqlab.compare(measured, results).ratios
    return list(zip(ratios["algorithm"], ratios["b"], strict=True))


def test_the_catalogues_frodo_is_the_ephemeral_one_and_the_salted_stays_apart():
    measured = pqlab.load(FORMAT_2 / "primitives")  # The reference run has no FrodoKEM.
    results = imported_file("liboqs-salted-frodo.txt")
    assert compared_us(measured, results) == [("FrodoKEM-640-AES", mean_us) for mean_us in (1000, 1250, 1200)]
    assert keygen_us(results) == {"FrodoKEM-640-AES": 1000, "FrodoKEM-640-AES (salted)": 1200}
    assert results.trials()["listed_as"].iloc[0] == "eFrodoKEM-640-AES"
    [warning] = results.warnings()
    assert "9752" in warning


def test_an_older_hqc_is_not_compared_and_both_sets_of_sizes_are_kept(measured):
    results = imported_file("liboqs-older-hqc.txt")
    assert compared_us(measured, results) == [("HQC-128", mean_us) for mean_us in (1500, 3000, 5000)]
    sizes = results.table("sizes").set_index("algorithm")["ciphertext_or_signature_bytes"]
    assert sizes.to_dict() == {"HQC-128": 4433, "HQC-128 (round 3)": 4481}
    [warning] = results.warnings()
    assert "HQC-128 of liboqs 0.9.2" in warning
    assert "4481" in warning
    printed = primitives.sizes_table(results).to_latex()
    assert "HQC-128 (round 3)" in printed
    assert "4,481" in printed


def test_pure_slh_dsa_is_the_catalogues_and_a_pre_hash_variant_is_not(measured):
    text = (SPEED_FILES / "liboqs-slh-dsa.txt").read_text()
    results = imported(text + text.replace("PURE", "SHA2_256_PREHASH"))
    assert compared_us(measured, results) == [
        ("SLH-DSA-SHA2-128f", mean_us) for mean_us in (2000, 50_000, 3000)
    ]
    assert set(keygen_us(results)) == {"SLH-DSA-SHA2-128f", "SLH_DSA_SHA2_256_PREHASH_SHA2_128F"}
    assert list(results.table("standards")["agrees"]) == [True]


def test_sizes_tell_versions_apart_within_one_build():
    sizes = "public key bytes: 2249, ciphertext bytes: {}, secret key bytes: 2305"
    older = speed_run("HQC-128", {"keygen": 60}, sizes=sizes.format(4481))
    newer = speed_run("HQC-128", {"keygen": 1500}, sizes=sizes.format(4433))
    assert keygen_us(imported(LIBOQS_PREAMBLE + older + newer)) == {"HQC-128": 1500, "HQC-128 (round 3)": 60}


def test_a_name_that_the_catalogue_lacks_is_also_told_apart_by_its_sizes():
    assert keygen_us(imported(OLDER_SNOVA + NEWER_SNOVA)) == {
        "SNOVA_24_5_4 (1168 and 321 bytes)": 100,
        "SNOVA_24_5_4 (1420 and 454 bytes)": 200,
    }


def test_two_imports_are_compared_only_where_their_sizes_agree():
    older = imported(OLDER_SNOVA)
    assert list(pqlab.compare(older, imported(OLDER_SNOVA)).ratios["ratio"]) == [1]
    with pytest.raises(pqlab.PqlabError, match="share only SNOVA_24_5_4, whose sizes"):
        pqlab.compare(older, imported(NEWER_SNOVA))
    comparison = pqlab.compare(imported(OLDER_SNOVA + SPEED_KEM), imported(NEWER_SNOVA + SPEED_KEM))
    assert set(comparison.ratios["algorithm"]) == {"ML-KEM-512"}
    assert "1420 and 454 bytes" in list(comparison.differences["b"])


def test_a_comparison_with_nothing_in_common_says_why(capsys):
    older = imported(LIBOQS_PREAMBLE.replace("0.13.0", "0.9.2") + speed_run("HQC-128", {"keygen": 60}))
    newer = imported(LIBOQS_PREAMBLE + speed_run("HQC-128", {"keygen": 1500}))
    capsys.readouterr()
    with pytest.raises(pqlab.PqlabError, match="no algorithm in common"):
        judging.compare(str(older.folder), str(newer.folder))
    assert "kept apart as 'HQC-128 (round 3)'" in capsys.readouterr().err


def test_a_table_of_handshakes_tells_the_two_frodos_apart_too():
    table = "kem,signature,concurrency,latency_ms\nfrodo640aes,mldsa44,1,5.5\nefrodo640aes,mldsa44,1,4.5\n"
    latencies_ms = imported(table).table().set_index("kem")["latency_ms"]
    assert latencies_ms.to_dict() == {"FrodoKEM-640-AES": 4.5, "FrodoKEM-640-AES (salted)": 5.5}


def test_a_table_that_states_no_version_says_so():
    assert "which version of Kyber512 was timed" in imported(LEO_TABLE).warnings()[-1]


def test_an_earlier_releases_import_opens_and_its_algorithms_are_told_apart():
    results = pqlab.load(ROOT / "tests/data/earlier-import")
    assert keygen_us(results) == {
        "HQC-128": 1500,
        "HQC-128 (round 3)": 60,
        "FrodoKEM-640-AES": 1000,
        "FrodoKEM-640-AES (salted)": 1200,
        "SLH-DSA-SHA2-128f": 2000,
    }
    assert sorted(results.table("sizes")["ciphertext_or_signature_bytes"]) == [4433, 9720, 9752, 17088]


@pytest.mark.parametrize(
    ("listed", "tool", "name", "verdict"),
    [
        (Listed("HQC-128", "kem"), "liboqs 0.9.2", "HQC-128 (round 3)", "different"),
        (Listed("HQC-128", "kem"), "liboqs 0.10.0", "HQC-128", "same"),
        (Listed("HQC-128", "kem"), "liboqs 0.10.0-dev", "HQC-128", "unsure"),
        (Listed("HQC-128", "kem", Sizes(2249, 4433)), "liboqs 0.10.0-dev", "HQC-128", "same"),
        (Listed("HQC-128", "kem", Sizes(2241, 4433)), "liboqs", "HQC-1", "same"),
        (Listed("HQC-128", "kem", Sizes(2240, 4433)), "liboqs", "HQC-128 (2240 and 4433 bytes)", "different"),
        (Listed("HQC-256", "kem"), "liboqs 0.15.0", "HQC-256", "same"),
        (Listed("HQC-256", "kem"), "liboqs 0.16.0", "HQC-5", "same"),
        (Listed("hqc3", "kem"), "OpenSSL 3.6.0", "HQC-3", "same"),
        (Listed("MAYO-1", "signature", Sizes(1168, 321)), "liboqs", "MAYO-1 (round 1)", "different"),
        (Listed("MAYO-1", "signature", Sizes(1420, 454)), "liboqs", "MAYO-1", "same"),
        (Listed("MAYO-2", "signature"), "liboqs 0.12.0", "MAYO-2 (round 1)", "different"),
        (Listed("mayo3", "signature"), "OpenSSL 3.5.0", "MAYO-3", "unsure"),
        (
            Listed("cross-rsdp-256-small", "signature"),
            "liboqs 0.11.0",
            "CROSS-RSDP-256-small (round 1)",
            "different",
        ),
        (Listed("cross-rsdp-256-small", "signature"), "liboqs 0.15.0", "CROSS-RSDP-256-small", "same"),
        (
            Listed("cross-rsdpg-128-balanced", "signature"),
            "liboqs 0.15.0",
            "cross-rsdpg-128-balanced",
            "unknown",
        ),
        (Listed("OV_Ip_pkc", "signature"), "OpenSSL 3.5.0", "UOV-Ip-pkc", "same"),
        (Listed("OV-Ip-pkc-skc", "signature"), "liboqs 0.13.0", "OV-Ip-pkc-skc", "unknown"),
        (
            Listed("Classic-McEliece-348864", "kem"),
            "liboqs 0.8.0",
            "Classic-McEliece-348864 (round 3)",
            "different",
        ),
        (Listed("Classic-McEliece-348864f", "kem"), "liboqs 0.13.0", "Classic-McEliece-348864f", "unknown"),
        (Listed("SLH_DSA_PURE_SHAKE_256S", "signature"), "liboqs 0.15.0", "SLH-DSA-SHAKE-256s", "same"),
        (Listed("SecP384r1MLKEM1024", "kem"), "OpenSSL 3.4.0", "SecP384r1MLKEM1024", "same"),
        (Listed("ED25519", "signature"), "OpenSSL 3.6.0", "Ed25519", "same"),
        (Listed("HQC-1", "kem"), "liboqs 0.16.0", "HQC-1", "same"),
        (Listed("FrodoKEM-976-AES", "kem"), "liboqs 0.15.0", "FrodoKEM-976-AES", "same"),
        (Listed("FrodoKEM-976-AES", "kem"), "liboqs 0.16.0", "FrodoKEM-976-AES (salted)", "different"),
        (Listed("ML-KEM-512", "kem", Sizes(800, 768)), "liboqs 0.10.1", "ML-KEM-512 (draft)", "different"),
        (Listed("ML-KEM-512-ipd", "kem"), "liboqs 0.10.1", "ML-KEM-512-ipd", "unknown"),
        (Listed("ML-DSA-44", "signature"), "liboqs 0.11.0", "ML-DSA-44 (draft)", "different"),
        (Listed("DILITHIUM_2", "signature"), "liboqs 0.4.0", "Dilithium2 (round 2)", "different"),
        (Listed("Falcon-512", "signature", Sizes(897, 666)), "liboqs 0.9.2", "Falcon-512", "same"),
        (Listed("Falcon-padded-512", "signature"), "liboqs 0.13.0", "Falcon-padded-512", "unknown"),
        (Listed("ML-DSA-65", "signature"), "OpenSSL 3.5.1", "ML-DSA-65", "same"),
        (Listed("ECP-256", "kem"), "OpenSSL 3.5.1", "P-256", "same"),
        (Listed("X25519MLKEM768", "kem"), "OpenSSL 3.2.1", "X25519MLKEM768", "same"),
        (Listed("x25519_mlkem768", "kem"), "OpenSSL 3.2.1", "X25519MLKEM768", "unsure"),
        (Listed("mldsa65", "signature"), "OpenSSL 3.2.1, oqs-provider", "ML-DSA-65", "unsure"),
        (Listed("slhdsasha2128f", "signature"), "OpenSSL 3.4.0, oqs-provider", "SLH-DSA-SHA2-128f", "same"),
        (Listed("p256_efrodo640aes", "kem"), "OpenSSL 3.6.0", "P256-FrodoKEM-640-AES", "same"),
    ],
)
def test_the_names_that_the_tools_print(listed, tool, name, verdict):
    [identity] = identify([listed], tool)
    assert (identity.name, identity.verdict) == (name, verdict)


def test_a_list_with_kyber_90s_is_from_before_round_4():
    names = ["Kyber512-90s", "BIKE-L5", "Classic-McEliece-348864", "HQC-128"]
    identities = identify([Listed(name, "kem") for name in names], "liboqs")
    expected = ["Kyber512-90s", "BIKE-L5", "Classic-McEliece-348864 (round 3)", "HQC-128 (round 3)"]
    assert [identity.name for identity in identities] == expected


def test_frodo_beside_an_ephemeral_one_is_salted_whatever_the_tool():
    identities = identify([Listed("frodo640aes", "kem"), Listed("efrodo640aes", "kem")], "OpenSSL")
    assert [identity.name for identity in identities] == ["FrodoKEM-640-AES (salted)", "FrodoKEM-640-AES"]
