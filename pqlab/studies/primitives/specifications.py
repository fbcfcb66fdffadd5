"""The sizes that the algorithms' specifications lay down."""

from dataclasses import dataclass
from typing import NamedTuple


class _Set(NamedTuple):
    """A parameter set's sizes. Classical and hybrid sets have no secret key here, since the agent cannot read it."""

    algorithm: str
    public_key_bytes: int
    secret_key_bytes: int | None
    output_bytes: int


@dataclass(frozen=True)
class _Specification:
    name: str
    sets: tuple[_Set, ...]
    sizes_from: str = ""
    """Where the figures come from, unless that is a table in the specification."""


def _slh_dsa_sets(hash_name: str) -> tuple[_Set, ...]:
    return (
        _Set(f"SLH-DSA-{hash_name}-128s", 32, 64, 7856),
        _Set(f"SLH-DSA-{hash_name}-128f", 32, 64, 17088),
        _Set(f"SLH-DSA-{hash_name}-192s", 48, 96, 16224),
        _Set(f"SLH-DSA-{hash_name}-192f", 48, 96, 35664),
        _Set(f"SLH-DSA-{hash_name}-256s", 64, 128, 29792),
        _Set(f"SLH-DSA-{hash_name}-256f", 64, 128, 49856),
    )


SPECIFICATIONS = (
    _Specification(
        "FIPS 203",
        (
            _Set("ML-KEM-512", 800, 1632, 768),
            _Set("ML-KEM-768", 1184, 2400, 1088),
            _Set("ML-KEM-1024", 1568, 3168, 1568),
        ),
    ),
    _Specification(
        "FIPS 204",
        (
            _Set("ML-DSA-44", 1312, 2560, 2420),
            _Set("ML-DSA-65", 1952, 4032, 3309),
            _Set("ML-DSA-87", 2592, 4896, 4627),
        ),
    ),
    _Specification(
        "FIPS 205", (*_slh_dsa_sets("SHA2"), *_slh_dsa_sets("SHAKE")), sizes_from="reprints of its Table 2"
    ),
    _Specification(
        "HQC, 2025-08-22",
        (_Set("HQC-1", 2241, 2321, 4433), _Set("HQC-3", 4514, 4602, 8978), _Set("HQC-5", 7237, 7333, 14421)),
        sizes_from="the submitters' reference code, as liboqs 0.16 carries it",
    ),
    _Specification(
        "Classic McEliece, round 4",
        (
            _Set("Classic-McEliece-348864", 261_120, 6492, 96),
            _Set("Classic-McEliece-460896", 524_160, 13608, 156),
            _Set("Classic-McEliece-6688128", 1_044_992, 13932, 208),
        ),
        sizes_from="the submitters' page classic.mceliece.org/impl.html",
    ),
    _Specification(
        "MAYO, round 2",
        (
            _Set("MAYO-1", 1420, 24, 454),
            _Set("MAYO-2", 4912, 24, 186),
            _Set("MAYO-3", 2986, 32, 681),
            _Set("MAYO-5", 5554, 40, 964),
        ),
        sizes_from="the README of the submitters' MAYO-C",
    ),
    _Specification(
        "CROSS, round 2",
        (
            _Set("CROSS-RSDP-128-balanced", 77, 32, 13152),
            _Set("CROSS-RSDP-192-balanced", 115, 48, 29853),
            _Set("CROSS-RSDP-256-small", 153, 64, 50818),
        ),
        sizes_from="the parameter list of the submitters' CROSS-lib-oqs",
    ),
    _Specification(
        "UOV, round 2",
        (
            _Set("UOV-Ip-pkc", 43_576, 237_896, 128),
            _Set("UOV-III-pkc", 189_232, 1_044_320, 200),
            _Set("UOV-V-pkc", 446_992, 2_436_704, 260),
        ),
        sizes_from="the README of the submitters' pqov of round 1, with which liboqs's round-2 table agrees",
    ),
    _Specification(
        "draft-ietf-tls-ecdhe-mlkem",
        (
            _Set("X25519MLKEM768", 1184 + 32, None, 1088 + 32),
            _Set("SecP256r1MLKEM768", 65 + 1184, None, 65 + 1088),
            _Set("SecP384r1MLKEM1024", 97 + 1568, None, 97 + 1568),
        ),
        sizes_from="the sum of the two parts",
    ),
    _Specification("RFC 8032", (_Set("Ed25519", 32, None, 64),), sizes_from="quotations of its section 1"),
    _Specification(
        "RFC 8017",
        (
            _Set("RSA-2048", 256 + 14, None, 256),
            _Set("RSA-3072", 384 + 14, None, 384),
            _Set("RSA-OAEP-3072", 384 + 14, None, 384),
        ),
        sizes_from="the length of the modulus, to which a key adds 14 bytes of exponent and DER",
    ),
)


def secret_key_bytes(algorithm: str) -> int | None:
    """Give the size of an algorithm's secret key, if it is listed here."""
    for specification in SPECIFICATIONS:
        for sizes in specification.sets:
            if sizes.algorithm == algorithm:
                return sizes.secret_key_bytes
    return None
