"""Reading the public-key tables that `openssl speed` prints. Ciphers and digests are passed over.

A table's heading names each operation twice: first over its time, and then over its rate.

                   keygen    encaps    decaps keygens/s  encaps/s  decaps/s
    ML-KEM-768  0.000080s 0.000025s 0.000040s   12500.0   40000.0   25000.0
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.errors import PqlabError
from pqlab.store.imports import NOT_STATED, Reading, catalogue_name

_OUR_OPERATIONS = {
    "keygen": "keygen",
    "encaps": "encaps",
    "decaps": "decaps",
    "sign": "sign",
    "signs": "sign",
    "verify": "verify",
    "encrypt": "encrypt",
    "decrypt": "decrypt",
    "op": "derive",
}
_LONGEST_LINE = 1000

_VERSION = re.compile(r"\W*(?:version:|openssl)\W+(\d+\.\d+[\w.+-]*)", re.IGNORECASE)
_PROGRESS = re.compile(r"Doing .* for \d+s")
_ENDS_A_TABLE = re.compile(r"\W*(doing|the 'numbers'|type)\b", re.IGNORECASE)
_FROM_MULTI = re.compile(r"\W*(forked child|got: \+)", re.IGNORECASE)
_FROM_MR = re.compile(r"\+(F\d*|R\d*|DTP):", re.IGNORECASE)

_TIME = re.compile(r"(\d+[.,]\d+|inf)s", re.IGNORECASE)
_ANY_TIME = re.compile(r"([\d.,]+|inf)s", re.IGNORECASE)  # With or without decimals.
_WITHOUT_UNIT = re.compile(r"[\d.,]+")
_FIGURE = re.compile(r"(?P<digits>\d{1,12}(?:[.,](?P<decimals>\d{1,12}))?)s?", re.IGNORECASE)
_NO_FIGURE = re.compile(r"(-?(inf|nan)s?)?", re.IGNORECASE)

_MODULUS_TEST = re.compile(r"(?P<scheme>rsa|dsa) (?P<bits>\d+) bits", re.IGNORECASE)
_RSA = re.compile(r"rsa(?P<bits>\d+)", re.IGNORECASE)
_CURVE = re.compile(r"\d+ bits? (?P<scheme>ecdsa|ecdh|eddsa) \((?P<curve>.+)\)", re.IGNORECASE)
_NIST_CURVE = re.compile(r"nist(?P<letter>[pbk])(?P<bits>.*)", re.IGNORECASE)

# OpenSSL prints a time with four decimals or more, and a rate with one.
_FEWEST_TIME_DECIMALS = 4
_RATE_STEP = 0.1
_TOLERANCE = 0.02

_CPU_TIME = "OpenSSL's times are the process's user CPU time, not elapsed time, unless it ran with -elapsed."


@dataclass(frozen=True)
class _Heading:
    """A table's first line, and the operations that it names."""

    line: str
    operations: list[str]

    @property
    def figure_count(self) -> int:
        """A time and a rate for each operation."""
        return 2 * len(self.operations)


@dataclass(frozen=True)
class _Figure:
    """A time or a rate as it was printed. Its value is NaN if the cell is empty or holds `inf`."""

    text: str
    value: float
    decimals: int


@dataclass(frozen=True)
class _Subject:
    """What a row timed."""

    algorithm: str
    kind: Kind
    test: str = ""
    """Which test this is, where OpenSSL has two of the same operation."""


def read_openssl(file: Path, text: str) -> Reading | None:
    """Read the output of `openssl speed`. The result is `None` if `text`, the content of `file`, is not that."""
    lines = [line[:_LONGEST_LINE] for line in text.split("\n")]
    _refuse_unusable_options(file, lines)
    rows = _read_tables(file, lines)
    if rows:
        notes = () if "measure elapsed time" in text.casefold() else (_CPU_TIME,)
        return Reading("primitives", "`openssl speed`", {"imported_timings": pd.DataFrame(rows)}, notes)
    if any(_PROGRESS.match(line) or _VERSION.match(line) for line in lines):
        raise PqlabError(
            f"{file} has none of the public-key tables with which `openssl speed` ends. Save its standard "
            "output, as in `openssl speed ML-KEM-768 ML-DSA-65 > speed.txt`."
        )
    return None


def _refuse_unusable_options(file: Path, lines: list[str]) -> None:
    if any(_FROM_MULTI.match(line) for line in lines):
        raise PqlabError(
            f"{file} comes from `openssl speed -multi`, which adds up the rates of several processes, so it "
            "holds no time per operation. Run it without -multi."
        )
    if any(_FROM_MR.match(line) for line in lines):
        raise PqlabError(
            f"{file} comes from `openssl speed -mr`, whose totals name no algorithm. Run it without -mr."
        )


def _read_tables(file: Path, lines: list[str]) -> list[dict[str, Any]]:
    rows = []
    library = "OpenSSL"
    heading = None
    for number, line in enumerate(lines, 1):
        version = _VERSION.match(line)
        new_heading = _as_heading(line)
        if version:
            library = f"OpenSSL {version[1]}"
            heading = None
        elif new_heading:
            heading = new_heading
        elif _ENDS_A_TABLE.match(line):
            heading = None
        elif heading:
            rows += _read_row(f"{file}, line {number}", line, heading, library)
    return rows


def _as_heading(line: str) -> _Heading | None:
    """Read a line as a table's heading. The result is `None` if it is none."""
    words = [word.casefold() for word in _words(line) if word]
    if not words or len(words) % 2:
        return None
    half = len(words) // 2
    over_times = words[:half]
    over_rates = words[half:]
    names_operations = all(word in _OUR_OPERATIONS for word in over_times)
    names_rates = all(word.endswith("/s") for word in over_rates)
    if names_operations and names_rates:
        return _Heading(line, [_OUR_OPERATIONS[word] for word in over_times])
    return None


def _read_row(place: str, line: str, heading: _Heading, library: str) -> list[dict[str, Any]]:
    """Make a row for each operation of one line. A line without times is passed over."""
    words = _words(line)
    if not any(_TIME.fullmatch(word) for word in words):
        bare_numbers = [word for word in words if _WITHOUT_UNIT.fullmatch(word)]
        if len(bare_numbers) >= heading.figure_count:
            raise PqlabError(f"{place}: its times lack their unit, `s`. Import OpenSSL's own output.")
        return []

    first_time = next(position for position, word in enumerate(words) if _ANY_TIME.fullmatch(word))
    label = " ".join(word for word in words[:first_time] if word)
    cells = _figure_cells(words[first_time:], line, heading)
    figures = _read_figures(cells, heading.figure_count)
    count = len(heading.operations)
    if not label or figures is None:
        raise PqlabError(
            f"{place}: expected a name, {count} times and {count} rates. Correct or delete that line."
        )

    subject = _identify(label, heading.operations)
    labels = {
        "host": NOT_STATED,
        "implementation": f"{library}, {subject.test}" if subject.test else library,
        "algorithm": subject.algorithm,
        "kind": subject.kind,
    }
    times = figures[:count]
    rates = figures[count:]
    rows = []
    for operation, time, rate in zip(heading.operations, times, rates, strict=True):
        rows.append({**labels, "operation": operation, "mean_us": _mean_us(place, time, rate)})
    return rows


def _figure_cells(words: list[str], line: str, heading: _Heading) -> list[str]:
    """Find the cells under a heading's names. `words` are those of `line` from its first time on."""
    filled = [word for word in words if word]
    if len(filled) == heading.figure_count:
        return filled
    heading_cells = _cells(heading.line)
    if len(heading_cells) == 1:  # No spreadsheet has split it into columns.
        return words
    # A cell of the spreadsheet is empty, and only the heading's own columns say which.
    first_named = next(position for position, name in enumerate(heading_cells) if name)
    return _cells(line)[first_named:]


def _read_figures(cells: list[str], count: int) -> list[_Figure] | None:
    """Read exactly `count` figures. The result is `None` if the cells hold anything else."""
    if len(cells) < count or any(cells[count:]):
        return None
    figures = []
    for cell in cells[:count]:
        match = _FIGURE.fullmatch(cell)
        if match:
            value = float(match["digits"].replace(",", "."))
            figures.append(_Figure(cell, value, decimals=len(match["decimals"] or "")))
        elif _NO_FIGURE.fullmatch(cell):
            figures.append(_Figure(cell, math.nan, decimals=0))
        else:
            return None
    return figures


def _mean_us(place: str, time: _Figure, rate: _Figure) -> float:
    """Take the time of a call from whichever of the two figures was printed more precisely."""
    if math.isnan(rate.value):  # OpenSSL prints `inf` if no CPU time passed.
        return math.nan
    if rate.value == 0:  # A call took so long that its rate was rounded away.
        return 1e6 * time.value if time.value > 0 else math.nan

    # A spreadsheet drops trailing zeros, so a time may be more precise than it looks.
    time_step_s = 10.0 ** -max(time.decimals, _FEWEST_TIME_DECIMALS)
    # The time is 1 ÷ rate, so the rate's last printed digit changes it by this much.
    rate_step_s = _RATE_STEP / rate.value**2
    allowed_gap_s = time_step_s + rate_step_s + _TOLERANCE / rate.value
    if abs(time.value - 1 / rate.value) > allowed_gap_s:
        raise PqlabError(
            f"{place}: '{time.text}' and '{rate.text}' a second disagree. Check their decimal marks."
        )
    if time_step_s < rate_step_s and time.value > 0:
        return 1e6 * time.value
    return 1e6 / rate.value


def _identify(label: str, operations: list[str]) -> _Subject:
    """Read a row's label, such as "rsa 3072 bits", "rsa3072", "384 bits ecdsa (nistp384)" or "ML-KEM-768"."""
    kind: Kind = "signature" if "sign" in operations else "kem"
    modulus_test = _MODULUS_TEST.fullmatch(label)
    if modulus_test:
        scheme = modulus_test["scheme"].upper()
        return _Subject(f"{scheme}-{modulus_test['bits']}", kind, test=f"{scheme} test")
    rsa = _RSA.fullmatch(label)
    if rsa:
        suffix = "-KEM" if kind == "kem" else ""
        return _Subject(f"RSA-{rsa['bits']}{suffix}", kind)
    on_curve = _CURVE.fullmatch(label)
    if on_curve:
        prefix = "ECDSA-" if on_curve["scheme"].casefold() == "ecdsa" else ""
        label = prefix + _curve_name(on_curve["curve"])
    return _Subject(catalogue_name(label, kind), kind)


def _curve_name(printed: str) -> str:
    """Give a curve NIST's name, such as P-384 for OpenSSL's nistp384."""
    nist = _NIST_CURVE.fullmatch(printed)
    return f"{nist['letter'].upper()}-{nist['bits']}" if nist else printed


def _cells(line: str) -> list[str]:
    """Split a line at a spreadsheet's separator. As OpenSSL printed it, the whole line is one cell."""
    line = line.replace('"', "")
    has_decimal_commas = "." not in line and re.search(r"\d,\d", line)
    if re.search("[;\t]", line):
        cells = re.split("[;\t]", line)
    elif has_decimal_commas:
        cells = [line]
    else:
        cells = line.split(",")
    return [cell.strip() for cell in cells]


def _words(line: str) -> list[str]:
    """Split a line at separators and at spaces. An empty cell gives an empty word."""
    words = []
    for cell in _cells(line):
        words += cell.split() or [""]
    return words
