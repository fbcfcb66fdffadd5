"""Reading what liboqs's `speed_kem` and `speed_sig` print, and the CSV files that PQC-LEO makes of it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab.algorithms import Kind, lookup
from pqlab.errors import PqlabError
from pqlab.store.imports import NOT_STATED, Reading, catalogue_name, fold_heading
from pqlab.store.spreadsheet import SEPARATORS, Sheet, find_sheet, split_fields
from pqlab.studies.primitives.readers.liboqs_columns import (
    NUMBERS,
    OUR_OPERATIONS,
    as_timings,
    is_header,
    position_of,
    read_numbers,
)

_LONGEST_LINE = 1000
_NEW_RUN = re.compile(r"\W*configuration info", re.IGNORECASE)
_SETTING = re.compile(
    r"\W*(?P<name>target platform|oqs version|cpu exts active|cpu exts compile-time):"
    r"[\s;,\"]*(?P<value>[^;,\"(]*)",
    re.IGNORECASE,
)
_SIZE = re.compile(r"(?<!shared )(public key|secret key|ciphertext|signature) bytes:\W{0,9}(\d{1,9})")
_SIZE_COLUMNS = {
    "public key": "public_key_bytes",
    "secret key": "secret_key_bytes",
    "ciphertext": "ciphertext_or_signature_bytes",
    "signature": "ciphertext_or_signature_bytes",
}
_LINE_NUMBERING = re.compile(r"^\d+\. *")


def read_leo(file: Path, text: str) -> Reading | None:
    """Read a PQC-LEO speed table. The result is `None` if `text`, the content of `file`, is no such table."""
    sheet = find_sheet(file, text, _is_leo_header)
    if sheet is None:
        return None
    rows = read_numbers(sheet).assign(host=NOT_STATED, implementation="liboqs")
    for name in ("algorithm", "operation"):
        rows[name] = sheet.cells[position_of(name, sheet.header)]
        is_blank = rows[name] == ""
        if is_blank.any():
            raise PqlabError(
                f"{file}, line {is_blank.idxmax()}: the {name} is empty. Fill it in, or delete the line."
            )
    return Reading("primitives", "a PQC-LEO speed table", {"imported_timings": as_timings(rows)})


def read_liboqs(file: Path, text: str) -> Reading | None:
    """Read one or more runs of liboqs's speed test. The result is `None` if `text` has none of its headings."""
    parser = _Parser(file)
    for number, line in enumerate(text.split("\n"), 1):
        parser.read_line(number, line[:_LONGEST_LINE])
    if parser.layout is None:
        return None
    tables = {"imported_timings": as_timings(_without_digest(parser.timings()))}
    if parser.sizes:
        rows = [{"algorithm": algorithm, **sizes} for algorithm, sizes in parser.sizes.items()]
        tables["imported_sizes"] = pd.DataFrame(rows)
    return Reading("primitives", "liboqs's speed test", tables)


@dataclass(frozen=True)
class _Layout:
    """The headings of a speed table, and what separates its fields. Runs in one file may differ in both."""

    header: tuple[str, ...]
    separator: str


class _Parser:
    """Reads the speed test's output line by line. An algorithm's name stands on a line above its operations."""

    def __init__(self, file: Path) -> None:
        self._file = file
        # What the lines so far say about the next timing.
        self.layout: _Layout | None = None
        self._settings: dict[str, str] = {}
        self._algorithm = ""
        # What has been found. A timing's fields and labels are kept under the number of its line.
        self._fields: dict[_Layout, dict[int, list[str]]] = defaultdict(dict)
        self._labels: dict[int, dict[str, Any]] = {}
        self.sizes: dict[str, dict[str, int]] = {}

    def read_line(self, number: int, line: str) -> None:
        if "|" in line:
            line = line.strip('\t ;,"')  # A spreadsheet holds such a line in one cell.
        setting = _SETTING.match(line)
        sizes = dict(_SIZE.findall(line.casefold()))
        if _NEW_RUN.match(line):
            self._settings = {}
        elif setting:
            self._settings[setting["name"].casefold()] = setting["value"].strip()
        elif sizes:
            self._note_sizes(sizes)
        elif "iterations" in line.casefold():
            self._note_header(line)
        elif self.layout:
            self._read_row(number, line, self.layout)

    def timings(self) -> pd.DataFrame:
        """Make a row of labels and numbers for each timing that was found."""
        if not self._fields:
            raise PqlabError(
                f"{self._file} has liboqs's headings, but no timing beneath them. Run the speed test to its end."
            )
        numbers = []
        for layout, fields in self._fields.items():
            cells = pd.DataFrame.from_dict(fields, orient="index")
            numbers.append(read_numbers(Sheet(self._file, list(layout.header), cells, layout.separator)))
        return pd.DataFrame.from_dict(self._labels, orient="index").join(pd.concat(numbers))

    def _note_header(self, line: str) -> None:
        for separator in SEPARATORS:
            fields = split_fields(line, separator)
            if is_header(fields):
                self.layout = _Layout(tuple(fields), separator)
                self._algorithm = ""
                return

    def _note_sizes(self, sizes: dict[str, str]) -> None:
        if not self._algorithm:
            return
        kind: Kind = "signature" if "signature" in sizes else "kem"
        algorithm = catalogue_name(self._algorithm, kind)
        self.sizes[algorithm] = {_SIZE_COLUMNS[part]: int(size) for part, size in sizes.items()}

    def _read_row(self, number: int, line: str, layout: _Layout) -> None:
        fields = split_fields(line, layout.separator)
        if not any(fields):
            return
        position = position_of("operation", list(layout.header))
        name = fields[position] if position < len(fields) else ""
        values = fields[position + 1 :]
        operation = _LINE_NUMBERING.sub("", name)

        starts_with_a_number = bool(values) and values[0][:1].isdigit()
        if operation.casefold() in OUR_OPERATIONS or starts_with_a_number:
            self._check_timing(number, fields, layout)
            self._fields[layout][number] = fields[: len(layout.header)]
            self._labels[number] = {
                "host": self._settings.get("target platform") or NOT_STATED,
                "implementation": self._implementation(),
                "algorithm": self._algorithm,
                "operation": operation,
                "is_numbered": operation != name,
            }
        elif _names_an_algorithm(name, values, layout):
            self._algorithm = name

    def _check_timing(self, number: int, fields: list[str], layout: _Layout) -> None:
        place = f"{self._file}, line {number}"
        width = len(layout.header)
        if len(fields) < width or any(fields[width:]):
            raise PqlabError(
                f"{place}: {len(fields)} values under {width} headings. If the line was cut off, delete it."
            )
        if not self._algorithm:
            raise PqlabError(f"{place}: no algorithm is named above it. Restore that line.")

    def _implementation(self) -> str:
        words = ["liboqs"]
        if self._settings.get("oqs version"):
            words.append(self._settings["oqs version"])
        # The output lists the extensions that the CPU has, and not which algorithms used them.
        if self._settings.get("cpu exts active"):
            words.append(f"on a CPU with {self._settings['cpu exts active']}")
        if self._settings.get("cpu exts compile-time"):
            words.append(f"built for {self._settings['cpu exts compile-time']}")
        return " ".join(words)


def _is_leo_header(fields: list[str]) -> bool:
    return "algorithm" in map(fold_heading, fields) and is_header(fields)


def _names_an_algorithm(name: str, values: list[str], layout: _Layout) -> bool:
    """Whether a line names an algorithm. Such a line has the name, and then only empty fields."""
    if any(values):
        return False
    # In a table drawn with `|`, a line without one may be prose, such as "Ended at ...", so the catalogue decides.
    if layout.separator == "|" and not values:
        return bool(lookup(name, "kem") or lookup(name, "signature"))
    return True


def _without_digest(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop each numbered line that repeats a timing. People append such a digest of their runs to the output."""
    originals_first = rows.sort_values("is_numbered", kind="stable")
    is_repeat = originals_first.duplicated(["algorithm", "operation", *NUMBERS]).reindex(rows.index)
    return rows[~(rows["is_numbered"] & is_repeat)]
