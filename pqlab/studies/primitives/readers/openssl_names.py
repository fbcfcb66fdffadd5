"""The names with which `openssl speed` labels its rows."""

import re
from dataclasses import dataclass

from pqlab.algorithms import Kind

_MODULUS_TEST = re.compile(r"(?P<scheme>rsa|dsa) (?P<bits>\d+) bits", re.IGNORECASE)
_RSA = re.compile(r"rsa(?P<bits>\d+)", re.IGNORECASE)
_CURVE = re.compile(r"\d+ bits? (?P<scheme>ecdsa|ecdh|eddsa) \((?P<curve>.+)\)", re.IGNORECASE)
_NIST_CURVE = re.compile(r"nist(?P<letter>[pbk])(?P<bits>.*)", re.IGNORECASE)
# oqs-provider writes `mlkem768`, while OpenSSL's own code for the same standard is labelled `ML-KEM-768`.
_OQS_PROVIDER_NAME = re.compile(r"(mlkem|mldsa|slhdsa)[a-z0-9]+")


@dataclass(frozen=True)
class Subject:
    """What a row timed."""

    algorithm: str
    test: str = ""
    """Which test or whose code this is, where OpenSSL can time the same operation in two ways."""

    def timed_by(self, library: str) -> str:
        """Name the implementation, so that two ways to time an operation are not taken for two runs."""
        return f"{library}, {self.test}" if self.test else library


def subject_of(label: str, kind: Kind) -> Subject:
    """Read a row's label, such as "rsa 3072 bits", "rsa3072", "384 bits ecdsa (nistp384)" or "ML-KEM-768"."""
    modulus_test = _MODULUS_TEST.fullmatch(label)
    if modulus_test:
        scheme = modulus_test["scheme"].upper()
        return Subject(f"{scheme}-{modulus_test['bits']}", test=f"{scheme} test")
    rsa = _RSA.fullmatch(label)
    if rsa:
        suffix = "-KEM" if kind == "kem" else ""
        return Subject(f"RSA-{rsa['bits']}{suffix}")
    on_curve = _CURVE.fullmatch(label)
    if on_curve:
        prefix = "ECDSA-" if on_curve["scheme"].casefold() == "ecdsa" else ""
        return Subject(prefix + _curve_name(on_curve["curve"]))
    if _OQS_PROVIDER_NAME.fullmatch(label):
        return Subject(label, test="oqs-provider")
    return Subject(label)


def _curve_name(printed: str) -> str:
    """Give a curve NIST's name, such as P-384 for OpenSSL's nistp384."""
    nist = _NIST_CURVE.fullmatch(printed)
    return f"{nist['letter'].upper()}-{nist['bits']}" if nist else printed
