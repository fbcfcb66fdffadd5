"""What liboqs's `speed_kem` and `speed_sig` print, and the CSV files that PQC-LEO makes of it."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from pqlab.algorithms import Kind, lookup
from pqlab.errors import PqlabError
from pqlab.store.imports import NOT_STATED, Reading, catalogue_name, fold_heading
from pqlab.store.spreadsheet import SEPARATORS, Sheet, find_sheet, split_fields

_OPERATIONS = {
    **dict.fromkeys(("keygen", "keypair"), "keygen"),
    **dict.fromkeys(("fullcycle", "fullcycletest"), "fullcycle"),
    **{name: name for name in ("encaps", "decaps", "sign", "verify")},
}
_PLAIN_COLUMNS = {"iterations": "iterations", "totaltimes": "total_s"}
# Each is followed by its own "pop. stdev".
_MEAN_UNITS = {"timeusmean": "us", "highprectimensmean": "ns", "cpucyclesmean": "cycles"}
_NUMBERS = [
    "iterations",
    "total_s",
    *(f"{it}_{unit}" for unit in _MEAN_UNITS.values() for it in ("mean", "sd")),
]
_SETTING = re.compile(
    r"\W*(target platform|oqs version|cpu exts active|cpu exts compile-time):[\s;,\"]*([^;,\"(]*)",
    re.IGNORECASE,
)
_SIZE = re.compile(r"(?<!shared )(public key|secret key|ciphertext|signature) bytes:\W{0,9}(\d{1,9})")
_RUN_NUMBER = re.compile(r"\d+\. *")


def read_leo(file: Path, text: str) -> Reading | None:
    sheet = find_sheet(
        file, text, lambda fields: "algorithm" in map(fold_heading, fields) and _is_header(fields)
    )
    if sheet is None:
        return None
    headings = list(map(fold_heading, sheet.header))
    rows = _numbers(sheet).assign(host=NOT_STATED, implementation="liboqs")
    for name in ("algorithm", "operation"):
        rows[name] = sheet.cells[headings.index(name)]
        if (blank := rows[name] == "").any():
            raise PqlabError(
                f"{file}, line {blank.idxmax()}: the {name} is empty. Fill it in, or delete the line."
            )
    return Reading("primitives", "a PQC-LEO speed table", {"imported_timings": _tidy(rows)})


def read_liboqs(file: Path, text: str) -> Reading | None:
    output = _Output(file)
    for number, line in enumerate(text.split("\n"), 1):
        output.read_line(number, line[:1000])
    if not output.header:
        return None
    sheets = (
        Sheet(file, list(header), pd.DataFrame.from_dict(cells, orient="index"), separator)
        for (header, separator), cells in output.cells.items()
    )
    numbers = [_numbers(sheet) for sheet in sheets]
    if not numbers:
        raise PqlabError(
            f"{file} has liboqs's headings, but no timing beneath them. Run the speed test to its end."
        )
    rows = pd.DataFrame.from_dict(output.labels, orient="index").join(pd.concat(numbers))
    # People append a digest of their runs, with the lines numbered. Those are no further runs.
    is_repeat = rows.sort_values("is_numbered", kind="stable").duplicated(
        ["algorithm", "operation", *_NUMBERS]
    )
    timings = _tidy(rows[~(rows["is_numbered"] & is_repeat.reindex(rows.index))])
    sizes = pd.DataFrame([{"algorithm": name, **found} for name, found in output.sizes.items()])
    tables = {"imported_timings": timings} | ({"imported_sizes": sizes} if len(sizes) else {})
    return Reading("primitives", "liboqs's speed test", tables)


class _Output:
    """One or more runs, in each of which an algorithm's name stands on a line above its operations."""

    def __init__(self, file: Path) -> None:
        self.file, self.algorithm, self.separator = file, "", ""
        self.header: tuple[str, ...] = ()
        self.settings: dict[str, str] = {}
        self.cells: dict[tuple[tuple[str, ...], str], dict[int, list[str]]] = defaultdict(dict)
        self.labels: dict[int, dict[str, Any]] = {}
        self.sizes: dict[str, dict[str, int]] = {}

    def read_line(self, number: int, line: str) -> None:
        if "|" in line:
            line = line.strip('\t ;,"')  # A spreadsheet holds such a line in one cell.
        if re.match(r"\W*configuration info", line, re.IGNORECASE):
            self.settings = {}
        elif setting := _SETTING.match(line):
            self.settings[setting[1].casefold()] = setting[2].strip()
        elif sizes := dict(_SIZE.findall(line.casefold())):
            self._note_sizes(sizes)
        elif "iterations" in line.casefold():
            for separator in SEPARATORS:
                if _is_header(fields := split_fields(line, separator)):
                    self.header, self.separator, self.algorithm = tuple(fields), separator, ""
                    break
        elif self.header and any(fields := split_fields(line, self.separator)):
            self._read_row(number, fields)

    def _read_row(self, number: int, fields: list[str]) -> None:
        position = list(map(fold_heading, self.header)).index("operation")
        name, *values = fields[position:] or [""]
        operation = _RUN_NUMBER.sub("", name, count=1) if _RUN_NUMBER.match(name) else name
        if operation.casefold() not in _OPERATIONS and not (values and values[0][:1].isdigit()):
            if not any(values) and (
                values or self.separator != "|" or lookup(name, "kem") or lookup(name, "signature")
            ):
                self.algorithm = name
            return
        if len(fields) < len(self.header) or any(fields[len(self.header) :]):
            raise PqlabError(
                f"{self.file}, line {number}: {len(fields)} values under {len(self.header)} headings. "
                "If the line was cut off, delete it."
            )
        if not self.algorithm:
            raise PqlabError(
                f"{self.file}, line {number}: no algorithm is named above it. Restore that line."
            )
        version, extensions, built_for = (
            self.settings.get(it) for it in ("oqs version", "cpu exts active", "cpu exts compile-time")
        )
        self.cells[self.header, self.separator][number] = fields[: len(self.header)]
        self.labels[number] = {
            "host": self.settings.get("target platform") or NOT_STATED,
            # The output lists what the CPU has, and not which algorithms used it.
            "implementation": f"liboqs {version or ''}".strip()
            + (f" on a CPU with {extensions}" if extensions else "")
            + (f" built for {built_for}" if built_for else ""),
            "algorithm": self.algorithm,
            "operation": operation,
            "is_numbered": operation != name,
        }

    def _note_sizes(self, sizes: dict[str, str]) -> None:
        kind: Kind = "signature" if "signature" in sizes else "kem"
        columns = {"public key": "public_key_bytes", "secret key": "secret_key_bytes"}
        if self.algorithm:
            self.sizes[catalogue_name(self.algorithm, kind)] = {
                columns.get(part, "ciphertext_or_signature_bytes"): int(size) for part, size in sizes.items()
            }


def _is_header(fields: list[str]) -> bool:
    headings = set(map(fold_heading, fields))
    return "operation" in headings and not headings.isdisjoint(_MEAN_UNITS)


def _numbers(sheet: Sheet) -> pd.DataFrame:
    headings, columns = list(map(fold_heading, sheet.header)), {}
    for position, heading in enumerate(headings):
        if heading in _PLAIN_COLUMNS:
            columns[_PLAIN_COLUMNS[heading]] = position
        elif heading in _MEAN_UNITS:
            columns[f"mean_{_MEAN_UNITS[heading]}"] = position
            if "".join(headings[position + 1 : position + 2]).startswith("popstdev"):
                columns[f"sd_{_MEAN_UNITS[heading]}"] = position + 1
    if sum(heading.startswith("popstdev") for heading in headings) > sum(
        name.startswith("sd_") for name in columns
    ):
        raise PqlabError(
            f"{sheet.file}: a column 'pop. stdev' does not follow a mean. Put each back behind its own."
        )
    # liboqs prints its times with three decimals, so where nothing else tells, their mark is the decimal one.
    times = "".join("".join(sheet.cells[columns[it]]) for it in ("total_s", "mean_us") if it in columns)
    decimal = sheet.decimal_mark(columns.values()) or next(iter(re.findall("[.,]", times)), None)
    numbers = pd.DataFrame(
        {
            name: sheet.numbers(position, may_pass_1000=True, decimal=decimal)
            for name, position in columns.items()
        }
    ).reindex(columns=_NUMBERS)
    for name, position in columns.items():
        if (negative := numbers[name] < 0).any():
            raise sheet.complain(position, negative, "is below zero. Correct or delete that line.")
    # A spreadsheet that took 37.713 for a whole number leaves times a thousand times too long.
    expected_us = 1e6 * numbers["total_s"].where(numbers["total_s"] > 0) / numbers["iterations"]
    for other_us in (numbers["mean_ns"] / 1e3, expected_us):
        if (is_off := (numbers["mean_us"] > 30 * other_us) | (30 * numbers["mean_us"] < other_us)).any():
            raise sheet.complain(
                columns["mean_us"], is_off, "does not fit the line's other figures. Check its decimal mark."
            )
    return numbers


def _tidy(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.assign(operation=[_OPERATIONS.get(name.casefold(), name) for name in rows["operation"]])
    signing, sealing = (
        set(rows.loc[rows["operation"].isin(it), "algorithm"])
        for it in (("sign", "verify"), ("encaps", "decaps"))
    )

    def kind_of(name: str) -> Kind:
        return (
            "signature" if name in signing or (name not in sealing and lookup(name, "signature")) else "kem"
        )

    kinds = {name: kind_of(name) for name in set(rows["algorithm"])}
    return rows.assign(
        kind=rows["algorithm"].map(kinds),
        algorithm=rows["algorithm"].map({name: catalogue_name(name, kind) for name, kind in kinds.items()}),
        mean_us=rows["mean_us"].fillna(rows["mean_ns"] / 1e3),
        sd_us=rows["sd_us"].fillna(rows["sd_ns"] / 1e3),
    )
