"""The public-key tables that `openssl speed` prints. Ciphers and digests are passed over."""

import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.errors import PqlabError
from pqlab.store.imports import NOT_STATED, Reading, catalogue_name

_OPERATIONS = {
    **{name: name for name in ("keygen", "encaps", "decaps", "sign", "verify", "encrypt", "decrypt")},
    **{"signs": "sign", "op": "derive"},
}
_VERSION = re.compile(r"\W*(?:version:|openssl)\W+(\d+\.\d+[\w.+-]*)", re.IGNORECASE)
_NUMBER = re.compile(r"(\d{1,12}(?:[.,](\d{1,12}))?)s?|-?(?:inf|nan)s?|", re.IGNORECASE)
_CURVE = re.compile(r"\d+ bits? (ecdsa|ecdh|eddsa) \((.+)\)", re.IGNORECASE)
_MODULUS = re.compile(r"(rsa|dsa) (\d+) bits", re.IGNORECASE)
_UNUSABLE = {
    r"^\W*(forked child|got: \+)": "comes from `openssl speed -multi`, which adds up the rates of several "
    "processes, so it holds no time per operation. Run it without -multi.",
    r"^\+(F\d*|R\d*|DTP):": "comes from `openssl speed -mr`, whose totals name no algorithm. Run it without -mr.",
}
_CPU_TIME = "OpenSSL's times are the process's user CPU time, not elapsed time, unless it ran with -elapsed."


def read_openssl(file: Path, text: str) -> Reading | None:
    lines = [line[:1000] for line in text.split("\n")]
    for pattern, problem in _UNUSABLE.items():
        if any(re.match(pattern, line, re.IGNORECASE) for line in lines):
            raise PqlabError(f"{file} {problem}")
    rows: list[dict[str, Any]] = []
    operations: list[str] = []
    library, heading_line = "OpenSSL", ""
    for number, line in enumerate(lines, 1):
        if version := _VERSION.match(line):
            library, operations = f"OpenSSL {version[1]}", []
        elif heading := _operations_in(line):
            operations, heading_line = heading, line
        elif re.match(r"\W*(doing|the 'numbers'|type)\b", line, re.IGNORECASE):
            operations = []
        elif operations:
            rows += _read_row(f"{file}, line {number}", line, heading_line, library)
    if not rows:
        if any(re.match(r"Doing .* for \d+s", line) for line in lines) or library != "OpenSSL":
            raise PqlabError(
                f"{file} has none of the public-key tables with which `openssl speed` ends. Save its standard "
                "output, as in `openssl speed ML-KEM-768 ML-DSA-65 > speed.txt`."
            )
        return None
    notes = () if "measure elapsed time" in text.casefold() else (_CPU_TIME,)
    return Reading("primitives", "`openssl speed`", {"imported_timings": pd.DataFrame(rows)}, notes)


def _columns(line: str) -> list[str]:
    """OpenSSL parts its columns with spaces; a spreadsheet may have put its own separator there."""
    line = line.replace('"', "")
    separator = (
        "[;\t]" if re.search("[;\t]", line) else "," if "." in line or not re.search(r"\d,\d", line) else "\n"
    )
    return [cell.strip() for cell in re.split(separator, line)]


def _cells(line: str) -> list[str]:
    return [word for cell in _columns(line) for word in cell.split() or [""]]


def _operations_in(line: str) -> list[str]:
    """A heading names each operation twice: over its time, and over its rate."""
    words = [word.casefold() for word in _cells(line) if word]
    times, rates = words[: len(words) // 2], words[len(words) // 2 :]
    is_heading = len(times) == len(rates) and all(it in _OPERATIONS for it in times)
    return [_OPERATIONS[it] for it in times] if is_heading and all(it.endswith("/s") for it in rates) else []


def _read_row(place: str, line: str, heading_line: str, library: str) -> list[dict[str, Any]]:
    cells, operations = _cells(line), _operations_in(heading_line)
    count = len(operations)
    if not any(re.fullmatch(r"(\d+[.,]\d+|inf)s", cell, re.IGNORECASE) for cell in cells):
        if sum(bool(re.fullmatch(r"[\d.,]+", cell)) for cell in cells) >= 2 * count:
            raise PqlabError(f"{place}: its times lack their unit, `s`. Import OpenSSL's own output.")
        return []
    first = next(
        index for index, cell in enumerate(cells) if re.fullmatch(r"([\d.,]+|inf)s", cell, re.IGNORECASE)
    )
    label, values = " ".join(filter(None, cells[:first])), cells[first:]
    if len(filled := list(filter(None, values))) == 2 * count:
        values = filled
    elif len(headings := _columns(heading_line)) > 1:
        # A cell is empty, so only the heading's own columns say which.
        values = _columns(line)[next(index for index, name in enumerate(headings) if name) :]
    numbers = [_NUMBER.fullmatch(value) for value in values[: 2 * count]]
    if not label or len(numbers) < 2 * count or not all(numbers) or any(values[2 * count :]):
        raise PqlabError(
            f"{place}: expected a name, {count} times and {count} rates. Correct or delete that line."
        )
    matches = [number for number in numbers if number]
    algorithm, kind, test = _identify(label, operations)
    return [
        {"host": NOT_STATED, "implementation": library + test, "algorithm": algorithm, "kind": kind}
        | {"operation": operation, "mean_us": _mean_us(place, time, rate)}
        for operation, time, rate in zip(operations, matches[:count], matches[count:], strict=True)
    ]


def _mean_us(place: str, time: re.Match[str], rate: re.Match[str]) -> float:
    """From whichever of the two was printed with more digits. OpenSSL prints `inf` if no CPU time passed."""
    time_s, per_s = (float(it[1].replace(",", ".")) if it[1] else math.nan for it in (time, rate))
    if not per_s > 0 and not (time_s > 0 and per_s == 0):
        return math.nan
    if per_s == 0:
        return 1e6 * time_s
    # OpenSSL's own digits, unless the file has more: a spreadsheet drops trailing zeros.
    time_step_s, rate_step_s = 10.0 ** -max(len(time[2] or ""), 4), 0.1 / per_s**2
    if abs(time_s - 1 / per_s) > time_step_s + rate_step_s + 0.02 / per_s:
        raise PqlabError(
            f"{place}: '{time[0]}' and '{rate[0]}' a second disagree. Check their decimal marks."
        )
    return 1e6 * time_s if time_step_s < rate_step_s and time_s > 0 else 1e6 / per_s


def _identify(label: str, operations: list[str]) -> tuple[str, Kind, str]:
    """The algorithm, its kind, and which test this is where OpenSSL has two of the same operation."""
    kind: Kind = "signature" if "sign" in operations else "kem"
    if modulus := _MODULUS.fullmatch(label):
        return f"{modulus[1].upper()}-{modulus[2]}", kind, f", {modulus[1].upper()} test"
    if modulus := re.fullmatch(r"rsa(\d+)", label, re.IGNORECASE):
        return f"RSA-{modulus[1]}{'-KEM' * (kind == 'kem')}", kind, ""
    if curve := _CURVE.fullmatch(label):
        name = re.sub(r"^nist([pbk])", lambda it: f"{it[1].upper()}-", curve[2], flags=re.IGNORECASE)
        label = f"ECDSA-{name}" if curve[1].casefold() == "ecdsa" else name
    return catalogue_name(label, kind), kind, ""
