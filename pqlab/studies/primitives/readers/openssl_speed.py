"""Reading the public-key tables that `openssl speed` prints. Ciphers and digests are passed over.

A table's heading names each operation twice: first over its time, and then over its rate.

                   keygen    encaps    decaps keygens/s  encaps/s  decaps/s
    ML-KEM-768  0.000080s 0.000025s 0.000040s   12500.0   40000.0   25000.0
"""

import math
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab.algorithms import Kind
from pqlab.errors import PqlabError
from pqlab.store.imports import Reading
from pqlab.studies.primitives.readers.openssl_figures import CPU_TIME_NOTE, are_consistent, mean_us
from pqlab.studies.primitives.readers.openssl_names import subject_of
from pqlab.studies.primitives.readers.origin import Origin, describe_build, plain_words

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
_SETTING = re.compile(r"\W*(?P<name>built on|options|compiler|cpuinfo):(?P<value>.*)", re.IGNORECASE)
_ELAPSED = re.compile("measure elapsed time", re.IGNORECASE)
_PROGRESS = re.compile(r"Doing .* for \d+s")
_ENDS_A_TABLE = re.compile(r"\W*(doing|the 'numbers'|type)\b", re.IGNORECASE)
_FROM_MULTI = re.compile(r"\W*(forked child|got: \+)", re.IGNORECASE)
_FROM_MR = re.compile(r"\+(F\d*|R\d*|DTP):", re.IGNORECASE)

_TIME = re.compile(r"(\d+[.,]\d+|inf)s", re.IGNORECASE)
_ANY_TIME = re.compile(r"([\d.,]+|inf)s", re.IGNORECASE)  # With or without decimals.
_WITHOUT_UNIT = re.compile(r"[\d.,]+")
_FIGURE = re.compile(r"(?P<digits>\d{1,12}(?:[.,](?P<decimals>\d{1,12}))?)s?", re.IGNORECASE)
_NO_FIGURE = re.compile(r"(-?(inf|nan)s?)?", re.IGNORECASE)

# OpenSSL prints a time with four decimals or more.
_FEWEST_TIME_DECIMALS = 4
_TOLERANCE = 0.02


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


@dataclass
class _Run:
    """One start of the program: what it says of itself above its tables, and the rows of those."""

    library: str = "OpenSSL"
    settings: dict[str, str] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)


def has_openssl_table(text: str) -> bool:
    """Whether any line is the heading of one of the tables that `read_openssl` reads."""
    return any(_as_heading(line) for line in _lines(text))


def read_openssl(file: Path, text: str) -> Reading | None:
    """Read the output of `openssl speed`. The result is `None` if `text`, the content of `file`, is not that."""
    lines = _lines(text)
    _refuse_unusable_options(file, lines)
    runs = [run for run in _read_runs(file, lines) if run.rows]
    if runs:
        notes = () if all("clock" in run.settings for run in runs) else (CPU_TIME_NOTE,)
        return Reading("primitives", "`openssl speed`", {"imported_timings": _as_timings(runs)}, notes)
    # A version alone may be the title of some other table.
    has_preamble = any(map(_VERSION.match, lines)) and any(map(_SETTING.match, lines))
    if has_preamble or any(map(_PROGRESS.match, lines)):
        raise PqlabError(
            f"{file} has none of the public-key tables with which `openssl speed` ends. Save its standard "
            "output, as in `openssl speed ML-KEM-768 ML-DSA-65 > speed.txt`."
        )
    return None


def _lines(text: str) -> list[str]:
    return [line[:_LONGEST_LINE] for line in text.split("\n")]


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


def _read_runs(file: Path, lines: list[str]) -> list[_Run]:
    runs = [_Run()]
    heading = None
    settings_of_next_run: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        version = _VERSION.match(line)
        setting = _SETTING.match(line)
        new_heading = _as_heading(line)
        if _ELAPSED.search(line):  # OpenSSL says this before it measures, and gives its version afterwards.
            settings_of_next_run = {"clock": "elapsed"}
        elif version:
            runs.append(_Run(f"OpenSSL {version[1]}", settings_of_next_run))
            settings_of_next_run = {}
            heading = None
        elif setting:
            if runs[-1].rows:  # Another run's settings have begun without its version.
                runs.append(_Run())
            runs[-1].settings[setting["name"].casefold()] = setting["value"]
        elif new_heading:
            heading = new_heading
        elif _ENDS_A_TABLE.match(line):
            heading = None
        elif heading:
            runs[-1].rows += _read_row(f"{file}, line {number}", line, heading, runs[-1])
    return runs


def _as_timings(runs: list[_Run]) -> pd.DataFrame:
    """Make one table of the runs' rows, with the `block` by which copies are found."""
    rows = []
    for number, run in enumerate(runs):
        rows += [{**row, "run": number} for row in run.rows]
    timings = pd.DataFrame(rows)
    # A run times an operation once. So where it seems to do so again, a line or a table was pasted in.
    occurrence = timings.groupby(["run", "implementation", "algorithm", "kind", "operation"]).cumcount()
    return timings.assign(block=timings.groupby(["run", occurrence]).ngroup())


def _as_heading(line: str) -> _Heading | None:
    """Read a line as a table's heading. The result is `None` for any other line."""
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


def _read_row(place: str, line: str, heading: _Heading, run: _Run) -> list[dict[str, Any]]:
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

    kind: Kind = "signature" if "sign" in heading.operations else "kem"
    subject = subject_of(label, kind)
    origin = Origin(
        implementation=subject.timed_by(run.library),
        platform=plain_words(run.settings.get("cpuinfo", "")),
        build=describe_build(run.settings),
    )
    labels = {**asdict(origin), "algorithm": subject.algorithm, "kind": kind}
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
    # A spreadsheet drops trailing zeros, so a time may be more precise than it looks.
    time_step_s = 10.0 ** -max(time.decimals, _FEWEST_TIME_DECIMALS)
    if not are_consistent(time.value, rate.value, time_step_s, _TOLERANCE):
        raise PqlabError(
            f"{place}: '{time.text}' and '{rate.text}' a second disagree. Check their decimal marks."
        )
    return mean_us(time.value, rate.value, time_step_s)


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
