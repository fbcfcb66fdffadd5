"""Files for `pqlab import`, in the tools' formats but with figures of our own, and ways to disfigure them."""

import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import strategies

import pqlab
from support.paths import ROOT

SPEED_FILES = ROOT / "tests/data/speed-files"
LIBOQS_PREAMBLE = """Configuration info
==================
Target platform:  x86_64-Linux-6.1
OQS version:      0.13.0 (major: 0, minor: 13, patch: 0)
CPU exts active:  AES AVX2
"""


def speed_run(algorithm, means_us, last_mean="CPU cycles: mean", sizes=""):
    """Write one run of liboqs's speed test. `means_us` has the time of each operation."""
    lines = [
        "Speed test",
        "==========",
        "Started at 2026-01-02 03:04:05",
        f"Operation | Iterations | Total time (s) | Time (us): mean | pop. stdev | {last_mean} | pop. stdev",
        "--------- | ---:| ---:| ---:| ---:| ---:| ---:",
        f"{algorithm} | | | | | | ",
    ]
    for operation, mean_us in means_us.items():
        iterations = 3e6 / mean_us
        cycles = 2000 * mean_us
        lines.append(f"{operation} | {iterations:.0f} | 3.000 | {mean_us:.3f} | 1.250 | {cycles:.0f} | 77")
    return "\n".join([*lines, sizes, "Ended at 2026-01-02 03:04:14", ""])


SPEED_KEM = LIBOQS_PREAMBLE + speed_run(
    "ML-KEM-512",
    {"keygen": 12.125, "encaps": 14.375, "decaps": 16.625},
    sizes="public key bytes: 800, ciphertext bytes: 768, secret key bytes: 1632, shared secret key bytes: 32",
)
LEO_TABLE = """\
Algorithm,Operation,Iterations,Total time (s),Time (us): mean,pop. stdev,High-prec time (ns): mean,pop. stdev
Kyber512,keygen,24000,3.000,125.125,2.125,125100,2100
Kyber512,encaps,20000,3.000,150.375,3.125,150300,3100
sntrup761,keygen,20000,3.001,150.125,4.125,150100,4100
"""
OPENSSL_SPEED = """Doing ML-KEM-768 keygen ops for 1s: 12500 ML-KEM-768 KEM keygen ops in 1.00s
version: 3.6.5
type             16 bytes     64 bytes
sha256          100000.00k   300000.00k
                   sign    verify    encrypt   decrypt   sign/s verify/s  encr./s  decr./s
rsa  3072 bits 0.002000s 0.000050s 0.000050s 0.002500s    500.0  20000.0  20000.0    400.0
                              sign    verify    sign/s verify/s
 384 bits ecdsa (nistp384)   0.0001s   0.0003s   8000.0   3200.0
                              op      op/s
 253 bits ecdh (X25519)   0.0000s  25000.0
                               keygen    encaps    decaps keygens/s  encaps/s  decaps/s
                 ML-KEM-768 0.000080s 0.000025s 0.000000s   12500.0   40000.0       inf
                               keygen     signs    verify keygens/s    sign/s  verify/s
                    rsa3072 1.430000s 0.002000s 0.000050s       0.7     500.0   20000.0
"""
HANDSHAKE_TABLE = (
    "kem,signature,concurrency,latency_ms,rtt_ms\nx25519,ECDSA,1,1245,4.7\nmlkem512,MySig,4,2.5,\n"
)


def imported(text, **options):
    """Import `text` from a new file in the current folder: 0.txt into "run 0", and so on."""
    number = len(list(Path.cwd().glob("*.txt")))
    file = Path.cwd() / f"{number}.txt"
    file.write_bytes(text.encode())
    return pqlab.import_results(file, out=Path.cwd() / f"run {number}", **options)


def imported_together(texts, **options):
    """Write each text to the file that is its key, and import them all into the folder `together`."""
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return pqlab.import_results(list(texts), out="together", **options)


def assert_import_refused(text, says):
    """The error must match `says`, and no run may be left behind."""
    with pytest.raises(pqlab.PqlabError, match=says):
        imported(text)
    assert not list(Path.cwd().glob("run *"))


def assert_same_figures(clean, saved):
    """A file that a spreadsheet has saved must give the summary of the clean one."""
    assert saved != clean
    labels = ["origin_note", "host", "implementation"]
    expected = imported(clean).table("summary").drop(columns=labels, errors="ignore")
    found = imported(saved).table("summary").drop(columns=labels, errors="ignore")
    pd.testing.assert_frame_equal(found, expected)


@strategies.composite
def damaged(draw, text):
    """`text` with up to 30 characters replaced by up to three that mean something to a reader."""
    start = int(draw(strategies.floats(0, 1)) * len(text))
    end = start + draw(strategies.integers(0, 30))
    return text[:start] + draw(strategies.text('|,;" \n.1s', max_size=3)) + text[end:]


def _with_decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def _with_grouped_digits(text):
    return _with_decimal_commas(text).replace(";1245;", ";1.245;").replace(";24000;", ";24.000;")


def _split_into_cells(text):
    # The look-behinds spare the points in version numbers.
    with_commas = re.sub(r"(?<=\d)\.(?=\d+(s|\s))(?<!\d\.\d\.)(?<!-6\.)", ",", text)
    return re.sub(r" *\| *| {2,}", ";", with_commas)


_WAYS_TO_SAVE_ANY_FILE = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title and blank rows": lambda text: "Results, by kem\n\n" + text.replace("\n", "\n\n"),
    "lower case": lambda text: text.lower().replace("mysig", "MySig"),
}
WAYS_TO_SAVE_A_TABLE = {
    **_WAYS_TO_SAVE_ANY_FILE,
    "semicolons and decimal commas": _with_decimal_commas,
    "grouped digits": _with_grouped_digits,
    "tabs": lambda text: text.replace(",", "\t"),
    "empty cells at the ends": lambda text: text.replace("\n", ",,\n") + ",,,\n",
}
WAYS_TO_SAVE_OUTPUT = {
    **_WAYS_TO_SAVE_ANY_FILE,
    "a line in a cell": lambda text: "".join(f'"{line}";;\n' for line in text.splitlines()),
    "split into cells": _split_into_cells,
}
