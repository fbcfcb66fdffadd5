"""The catalogue of algorithms, and finding one by name. Each also has an entry in the agent's `algorithms/`."""

import re
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

from pqlab.errors import PqlabError, nearest_name, unknown_name

Kind = Literal["kem", "signature"]
Family = Literal["classical", "lattice", "code", "hash", "multivariate", "hybrid"]
Implementation = Literal["best", "portable"]
"""Which code the agent runs: the fastest that it has for the host's CPU, or code that uses no extension of it."""

# Who assigned a TLS codepoint. Only IANA's are standard; a peer may use any other for another algorithm.
_IANA = "IANA"
_OQS = "oqs-provider 0.8"
_OQS_0_9 = "oqs-provider 0.9"
_OQS_MAIN = "oqs-provider, after 0.11"
_OWN = "pqlab, private"
_NOBODY = ""


@dataclass(frozen=True)
class Algorithm:
    """A key exchange or a signature scheme, at one security level."""

    name: str
    kind: Kind
    family: Family
    nist_level: int | None
    """NIST's post-quantum security category; a classical algorithm has none."""
    codepoint: int | None
    """The number that stands for it in TLS. Classic McEliece and RSA encryption have none."""
    codepoint_owner: str
    public_key_bytes: int
    output_bytes: int
    """The size of a ciphertext or an ECDH share, or of the longest signature."""
    label: str
    """The name where space is short, as in a table."""
    spellings: tuple[str, ...] = ()
    """Other names for exactly this algorithm. Case and punctuation never matter."""
    caution: str = ""
    """What a reader should know of the version that is measured."""
    parts: tuple[str, ...] = ()
    """The names of a hybrid's classical part and of its post-quantum part."""


_HQC_OF_2023 = "the 2023-04-30 version, which has a known IND-CCA2 flaw"
_ADDITIONAL_SIGNATURE = "a round-2 candidate among NIST's additional signatures"

# By the start of a name. The first that fits counts.
_CAUTIONS = {
    "HQC-128": _HQC_OF_2023,
    "HQC-192": _HQC_OF_2023,
    "HQC-256": _HQC_OF_2023,
    "HQC": "the 2025-08-22 specification, which may change before it is a standard",
    "Classic-McEliece": "a round-4 candidate that NIST did not select",
    "Kyber": "the round-3 submission, not ML-KEM",
    "BIKE": "a round-4 candidate that NIST did not select",
    "NTRU": "a round-3 finalist that NIST did not select",
    "FrodoKEM": "the round-3 submission, which NIST did not select",
    "Falcon": "the round-3 submission, not FN-DSA",
    "Dilithium": "the round-3 submission, not ML-DSA",
    "SPHINCS+": "the round-3.1 submission, not SLH-DSA",
    "MAYO": _ADDITIONAL_SIGNATURE,
    "CROSS": _ADDITIONAL_SIGNATURE,
    "UOV": _ADDITIONAL_SIGNATURE,
}


def _caution_for(name: str) -> str:
    for scheme, caution in _CAUTIONS.items():
        if name.startswith(scheme):
            return caution
    return ""


def _label_for(name: str) -> str:
    """Shorten a name by the parts that go without saying."""
    label = name
    for part in ("-SHA2", "-simple", "-AES", "-HPS", "Classic-", "-RSDP"):
        label = label.replace(part, "")
    return label


def _entry(
    kind: Kind,
    name: str,
    family: Family,
    nist_level: int | None,
    codepoint: int | None,
    codepoint_owner: str,
    public_key_bytes: int,
    output_bytes: int,
    *spellings: str,
) -> Algorithm:
    """Make an algorithm from one line of the catalogue. Its label and its caution follow from its name."""
    label = _label_for(name)
    if label != name:
        spellings = (label, *spellings)
    if name.startswith("SLH-DSA-"):  # liboqs marks the sets that do not hash the message first as "pure".
        spellings = (*spellings, name.replace("SLH-DSA-", "SLH-DSA-PURE-"))
    return Algorithm(
        name=name,
        kind=kind,
        family=family,
        nist_level=nist_level,
        codepoint=codepoint,
        codepoint_owner=codepoint_owner,
        public_key_bytes=public_key_bytes,
        output_bytes=output_bytes,
        label=label,
        spellings=spellings,
        caution=_caution_for(name),
    )


_kem = partial(_entry, "kem")
_signature = partial(_entry, "signature")

# Name, family, NIST level, codepoint and its owner, bytes of a public key and of a ciphertext, other spellings.
_PURE_KEMS = (
    _kem("P-256", "classical", None, 0x0017, _IANA, 65, 65, "secp256r1", "prime256v1", "ECDH-P-256"),
    _kem("X25519", "classical", None, 0x001D, _IANA, 32, 32, "curve25519"),
    _kem("ML-KEM-512", "lattice", 1, 0x0200, _IANA, 800, 768),
    _kem("HQC-128", "code", 1, 0x0244, _OQS, 2249, 4433),
    _kem("P-384", "classical", None, 0x0018, _IANA, 97, 97, "secp384r1", "ECDH-P-384"),
    _kem("ML-KEM-768", "lattice", 3, 0x0201, _IANA, 1184, 1088),
    _kem("ML-KEM-1024", "lattice", 5, 0x0202, _IANA, 1568, 1568),
    _kem("Kyber512", "lattice", 1, 0x023A, _OQS, 800, 768, "CRYSTALS-Kyber512"),
    _kem("Kyber768", "lattice", 3, 0x023C, _OQS, 1184, 1088, "CRYSTALS-Kyber768"),
    _kem("Kyber1024", "lattice", 5, 0x023D, _OQS, 1568, 1568, "CRYSTALS-Kyber1024"),
    _kem("HQC-192", "code", 3, 0x0245, _OQS, 4522, 8978),
    _kem("HQC-256", "code", 5, 0x0246, _OQS, 7245, 14421),
    _kem("BIKE-L1", "code", 1, 0x0241, _OQS, 1541, 1573),
    _kem("BIKE-L3", "code", 3, 0x0242, _OQS, 3083, 3115),
    _kem("BIKE-L5", "code", 5, 0x0243, _OQS, 5122, 5154),
    _kem("NTRU-HPS-2048-509", "lattice", 1, 0xFE80, _OWN, 699, 699),
    _kem("NTRU-HPS-2048-677", "lattice", 3, 0xFE81, _OWN, 930, 930),
    _kem("NTRU-HPS-4096-821", "lattice", 5, 0xFE82, _OWN, 1230, 1230),
    _kem("FrodoKEM-640-AES", "lattice", 1, 0xFE00, _OQS, 9616, 9720, "frodo640aes"),
    _kem("FrodoKEM-976-AES", "lattice", 3, 0xFE02, _OQS, 15632, 15744, "frodo976aes"),
    _kem("FrodoKEM-1344-AES", "lattice", 5, 0x0204, _OQS, 21520, 21632, "frodo1344aes"),
    _kem("HQC-1", "code", 1, 0xFE33, _OQS_MAIN, 2241, 4433),
    _kem("HQC-3", "code", 3, 0xFE36, _OQS_MAIN, 4514, 8978),
    _kem("HQC-5", "code", 5, 0xFE39, _OQS_MAIN, 7237, 14421),
    _kem("Classic-McEliece-348864", "code", 1, None, _NOBODY, 261_120, 96),
    _kem("Classic-McEliece-460896", "code", 3, None, _NOBODY, 524_160, 156),
    _kem("Classic-McEliece-6688128", "code", 5, None, _NOBODY, 1_044_992, 208),
)


def _hybrid(
    post_quantum: str, codepoint: int, codepoint_owner: str, *, classical: str = "P-256", name: str = ""
) -> Algorithm:
    """Combine two of `_PURE_KEMS`. Unless a standard gives it a `name`, it is named like P256-ML-KEM-512."""
    by_name = {kem.name: kem for kem in _PURE_KEMS}
    curve = by_name[classical]
    kem = by_name[post_quantum]
    prefix = classical.replace("-", "") + "-"
    # A hybrid with a standard's name can also be typed like the others, as P256-ML-KEM-768.
    other_names = (kem.name,) if name else kem.spellings
    return replace(
        kem,
        name=name or prefix + kem.name,
        family="hybrid",
        codepoint=codepoint,
        codepoint_owner=codepoint_owner,
        public_key_bytes=curve.public_key_bytes + kem.public_key_bytes,
        output_bytes=curve.output_bytes + kem.output_bytes,
        label=name or prefix + kem.label,
        spellings=tuple(prefix + other_name for other_name in other_names),
        parts=(classical, post_quantum),
    )


CATALOGUE = (
    *_PURE_KEMS,
    _hybrid("ML-KEM-768", 0x11EC, _IANA, classical="X25519", name="X25519MLKEM768"),
    _hybrid("ML-KEM-768", 0x11EB, _IANA, name="SecP256r1MLKEM768"),
    _hybrid("ML-KEM-1024", 0x11ED, _IANA, classical="P-384", name="SecP384r1MLKEM1024"),
    _hybrid("ML-KEM-512", 0x2F4B, _OQS),
    _hybrid("ML-KEM-1024", 0xFE90, _OWN),
    _hybrid("Kyber512", 0x2F3A, _OQS),
    _hybrid("Kyber768", 0x639A, _OQS),
    _hybrid("Kyber1024", 0xFE91, _OWN),
    _hybrid("HQC-128", 0x2F44, _OQS),
    _hybrid("HQC-192", 0xFE92, _OWN),
    _hybrid("HQC-256", 0xFE93, _OWN),
    _hybrid("BIKE-L1", 0x2F41, _OQS),
    _hybrid("BIKE-L3", 0xFE94, _OWN),
    _hybrid("BIKE-L5", 0xFE95, _OWN),
    _hybrid("NTRU-HPS-2048-509", 0xFE96, _OWN),
    _hybrid("NTRU-HPS-2048-677", 0xFE97, _OWN),
    _hybrid("NTRU-HPS-4096-821", 0xFE98, _OWN),
    _hybrid("FrodoKEM-640-AES", 0x2F00, _OQS),
    _hybrid("FrodoKEM-976-AES", 0xFE99, _OWN),
    _hybrid("FrodoKEM-1344-AES", 0xFE9A, _OWN),
    _kem("RSA-OAEP-3072", "classical", None, None, _NOBODY, 398, 384, "RSA-3072-OAEP"),
    # The columns are those of `_PURE_KEMS`, with the bytes of the longest signature for those of a ciphertext.
    _signature(
        "ECDSA-P-256", "classical", None, 0x0403, _IANA, 65, 72,
        "ECDSA", "P-256", "secp256r1", "prime256v1", "ecdsa_secp256r1_sha256",
    ),
    _signature("Falcon-512", "lattice", 1, 0xFED7, _OQS, 897, 752),
    _signature("ML-DSA-44", "lattice", 2, 0x0904, _IANA, 1312, 2420),
    _signature("SPHINCS+-SHA2-128f-simple", "hash", 1, 0xFEB3, _OQS, 32, 17088, "SPHINCS+-SHA2-128f"),
    _signature("ECDSA-P-384", "classical", None, 0x0503, _IANA, 97, 104, "P-384", "secp384r1"),
    _signature("RSA-3072", "classical", None, 0x0804, _IANA, 398, 384),
    _signature("ML-DSA-65", "lattice", 3, 0x0905, _IANA, 1952, 3309),
    _signature("ML-DSA-87", "lattice", 5, 0x0906, _IANA, 2592, 4627),
    _signature("Falcon-1024", "lattice", 5, 0xFEDA, _OQS, 1793, 1462),
    _signature("SLH-DSA-SHA2-128f", "hash", 1, 0x0912, _IANA, 32, 17088),
    _signature("Dilithium2", "lattice", 2, 0xFEA0, _OQS, 1312, 2420, "CRYSTALS-Dilithium2"),
    _signature("Dilithium3", "lattice", 3, 0xFEA3, _OQS, 1952, 3293, "CRYSTALS-Dilithium3"),
    _signature("Dilithium5", "lattice", 5, 0xFEA5, _OQS, 2592, 4595, "CRYSTALS-Dilithium5"),
    _signature("SPHINCS+-SHA2-192f-simple", "hash", 3, 0xFEB9, _OQS, 48, 35664, "SPHINCS+-SHA2-192f"),
    _signature("SPHINCS+-SHA2-256f-simple", "hash", 5, 0xFEBD, _OQS, 64, 49856, "SPHINCS+-SHA2-256f"),
    _signature("Ed25519", "classical", None, 0x0807, _IANA, 32, 64),
    _signature("RSA-2048", "classical", None, 0x0804, _IANA, 270, 256),
    _signature("SLH-DSA-SHA2-128s", "hash", 1, 0x0911, _IANA, 32, 7856),
    _signature("SLH-DSA-SHA2-192s", "hash", 3, 0x0913, _IANA, 48, 16224),
    _signature("SLH-DSA-SHA2-192f", "hash", 3, 0x0914, _IANA, 48, 35664),
    _signature("SLH-DSA-SHA2-256s", "hash", 5, 0x0915, _IANA, 64, 29792),
    _signature("SLH-DSA-SHA2-256f", "hash", 5, 0x0916, _IANA, 64, 49856),
    _signature("SLH-DSA-SHAKE-128s", "hash", 1, 0x0917, _IANA, 32, 7856),
    _signature("SLH-DSA-SHAKE-128f", "hash", 1, 0x0918, _IANA, 32, 17088),
    _signature("SLH-DSA-SHAKE-192s", "hash", 3, 0x0919, _IANA, 48, 16224),
    _signature("SLH-DSA-SHAKE-192f", "hash", 3, 0x091A, _IANA, 48, 35664),
    _signature("SLH-DSA-SHAKE-256s", "hash", 5, 0x091B, _IANA, 64, 29792),
    _signature("SLH-DSA-SHAKE-256f", "hash", 5, 0x091C, _IANA, 64, 49856),
    _signature("MAYO-1", "multivariate", 1, 0xFF32, _OQS_0_9, 1420, 454),
    _signature("MAYO-2", "multivariate", 1, 0xFF33, _OQS_0_9, 4912, 186),
    _signature("MAYO-3", "multivariate", 3, 0xFF34, _OQS_0_9, 2986, 681),
    _signature("MAYO-5", "multivariate", 5, 0xFF35, _OQS_0_9, 5554, 964),
    _signature("CROSS-RSDP-128-balanced", "code", 1, 0xFF22, _OQS_0_9, 77, 13152),
    _signature("CROSS-RSDP-192-balanced", "code", 3, 0xFF25, _OQS_0_9, 115, 29853),
    _signature("CROSS-RSDP-256-small", "code", 5, 0xFF28, _OQS_0_9, 153, 50818),
    _signature("UOV-Ip-pkc", "multivariate", 1, 0xFF0F, _OQS_0_9, 43_576, 128, "OV-Ip-pkc"),
    _signature("UOV-III-pkc", "multivariate", 3, 0xFF10, _OQS_0_9, 189_232, 200, "OV-III-pkc"),
    _signature("UOV-V-pkc", "multivariate", 5, 0xFF11, _OQS_0_9, 446_992, 260, "OV-V-pkc"),
)  # fmt: skip

# Each submission to NIST, and the standard made from it. The two give different bytes and different timings.
_STANDARDS = {"Kyber": "ML-KEM", "Dilithium": "ML-DSA", "SPHINCS+": "SLH-DSA", "Falcon": "FN-DSA"}
_KIND_NAMES: dict[Kind, str] = {"kem": "key exchange", "signature": "signature"}
_MOST_COMPARED_CHARACTERS = 100


@dataclass(frozen=True)
class _Relatives:
    """A scheme that the user typed, and its submission or its standard, which the catalogue has."""

    typed: str
    other: str


def names(kind: Kind) -> list[str]:
    """List the algorithms' names, in the catalogue's order.

    Args:
        kind: `kem` or `signature`.
    """
    return [algorithm.name for algorithm in CATALOGUE if algorithm.kind == kind]


def lookup(name: str, kind: Kind) -> Algorithm | None:
    """Find an algorithm, or return `None` if the catalogue lacks it.

    Args:
        name: Any of its spellings, in any letter case and with any punctuation.
        kind: `kem` or `signature`.
    """
    return _by_spelling(kind).get(_fold(name))


def lookup_either_kind(name: str) -> Algorithm | None:
    """Find a key exchange or a signature, or return `None` if the catalogue lacks it.

    Args:
        name: Any of its spellings.
    """
    return lookup(name, "kem") or lookup(name, "signature")


def find(name: str, kind: Kind) -> Algorithm:
    """Find an algorithm, or raise a `PqlabError` that suggests the nearest name.

    Args:
        name: Any of its spellings, in any letter case and with any punctuation.
        kind: `kem` or `signature`.
    """
    algorithm = lookup(name, kind)
    if algorithm is None:
        raise PqlabError(_describe_unknown(name, kind))
    return algorithm


def _describe_unknown(name: str, kind: Kind) -> str:
    """Word the error for an unknown name, with the nearest name and a remark on any likely confusion."""
    folded = _fold(name[:_MOST_COMPARED_CHARACTERS])
    remark = ""
    relatives = _find_relatives(folded, kind)
    if relatives:
        remark = (
            f" {relatives.typed} and {relatives.other} are different algorithms, not two spellings of one."
        )
        # Suggest the relative with the same parameters, as Falcon-512 for FN-DSA-512.
        parameters = folded.partition(_fold(relatives.typed))[2].removesuffix("simple")
        counterpart = _fold(relatives.other) + parameters
        is_only_a_slip = lookup(_fold(relatives.typed) + parameters, kind) is not None
        if not _has_scheme(relatives.typed, kind) or (lookup(counterpart, kind) and not is_only_a_slip):
            folded = counterpart
    if kind == "kem" and "hqc" in folded:
        remark = (
            " HQC-1, -3 and -5 are the 2025 specification, and HQC-128, -192 and -256 the version of 2023."
        )

    other_kind: Kind = "kem" if kind == "signature" else "signature"
    misplaced = lookup(name, other_kind)
    if misplaced:
        remark = f" {misplaced.name} is a {_KIND_NAMES[other_kind]}."

    spellings = _by_spelling(kind)
    nearest_spelling = nearest_name(folded, spellings)
    nearest = spellings[nearest_spelling].name if nearest_spelling else None
    return unknown_name(_KIND_NAMES[kind], name, names(kind), nearest) + remark


def _find_relatives(folded_name: str, kind: Kind) -> _Relatives | None:
    """Find a submission or a standard in a typed name, if the catalogue has its counterpart."""
    for submission, standard in _STANDARDS.items():
        for relatives in (_Relatives(submission, standard), _Relatives(standard, submission)):
            if _fold(relatives.typed) in folded_name and _has_scheme(relatives.other, kind):
                return relatives
    return None


def _has_scheme(scheme: str, kind: Kind) -> bool:
    return any(spelling.startswith(_fold(scheme)) for spelling in _by_spelling(kind))


@cache
def _by_spelling(kind: Kind) -> dict[str, Algorithm]:
    by_spelling = {}
    for algorithm in CATALOGUE:
        if algorithm.kind == kind:
            for spelling in (algorithm.name, *algorithm.spellings):
                by_spelling[_fold(spelling)] = algorithm
    return by_spelling


def _fold(name: str) -> str:
    """Drop letter case and punctuation, so that all ways to type a name become one."""
    return re.sub(r"[\W_]", "", name.casefold()).replace("sphincsplus", "sphincs")
