"""Reading PQC-LEO's tables of `openssl s_time`, in their post-quantum and their classical layout."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.store.imports import Reading, catalogue_name, fold_heading
from pqlab.store.spreadsheet import Sheet, find_sheet
from pqlab.studies.handshakes.readers.columns import algorithm_names, find_columns, non_negative_numbers
from pqlab.studies.handshakes.readers.setups import refuse_cells_in_two_files
from pqlab.studies.handshakes.schema import UNKNOWN_KEM
from pqlab.text.formatting import counted
from pqlab.tls.analysis.summary import SUITE

FORMAT = "PQC-LEO's table of `openssl s_time`"

_SIGNATURE = "Signing Algorithm"
_KEM = "KEM Algorithm"
_CIPHER = "Ciphersuite"
_CLASSICAL = "Classic Algorithm"
_RESUMED = "Reused Session ID"
_CONNECTIONS = "Connections in Real Time"
_REAL_TIME = "Real Time (s)"
_USER_TIME = "User Time (s)"
_AVERAGED_RUNS = "Total Runs"
_NUMBERS = (_CONNECTIONS, _REAL_TIME, _USER_TIME)
_LAYOUTS = ((_SIGNATURE, _KEM), (_CIPHER, _CLASSICAL))

# OpenSSL's first choice, and so the cipher of the post-quantum tables, whose tests set none.
_DEFAULT_CIPHER = "TLS_AES_256_GCM_SHA384"
# PQC-LEO starts its server with `-named_curve`, so a certificate's curve is also that of the key exchange.
_CURVES = {"prime256v1": "P-256", "secp384r1": "P-384", "secp521r1": "P-521"}

_RUN_IN_FILE_NAME = re.compile(r"_run_(\d+)\.csv$")
_MACHINE_FOLDER = re.compile(r"machine[_-]\d+")
_MEASUREMENT = [*SUITE, "cipher", "connections", "real_time_s", "user_time_s"]

_RATE_NOTE = (
    "A rate is one client's connections ÷ real time. `s_time` counts up to a second too many, so a 30 s test's "
    "rate may be 3% low."
)
_RESUMED_NOTE = "The rows of resumed sessions (*) were left out."
_RSA_NOTE = f"The RSA rows do not name their key exchange, which is called '{UNKNOWN_KEM}'."


def read(file: Path, text: str) -> Reading | None:
    """Read the rows of full handshakes. The result is `None` if `text` has neither layout."""
    sheet = find_sheet(file, text, _is_header)
    if sheet is None:
        return None
    positions = find_columns(
        sheet, [_SIGNATURE, _KEM, _CIPHER, _CLASSICAL, _RESUMED, _AVERAGED_RUNS, *_NUMBERS]
    )
    for needed in (_RESUMED, _CONNECTIONS, _REAL_TIME):
        if needed not in positions:
            raise PqlabError(f"{file} is headed like {FORMAT}, but lacks '{needed}'. Import the whole table.")

    has_kems = _SIGNATURE in positions and _KEM in positions
    rows = _post_quantum_suites(sheet, positions) if has_kems else _classical_suites(sheet, positions)
    rows = rows.join(_measurements(sheet, positions)).assign(file=str(file))
    rows["is_average"] = _AVERAGED_RUNS in positions or file.name.endswith("_avg.csv")
    is_resumed = _is_resumed(sheet, positions[_RESUMED])

    notes = [_RATE_NOTE]
    if is_resumed.any():
        notes.append(_RESUMED_NOTE)
    if (rows["kem"] == UNKNOWN_KEM).any():
        notes.append(_RSA_NOTE)
    return Reading("handshakes", FORMAT, {"imported_handshakes": rows[~is_resumed]}, tuple(notes))


def join(readings: Sequence[Reading]) -> Reading:
    """Join the tables of one machine. Its numbered runs are repetitions, and copies and averages of them are not."""
    tables = [reading.tables["imported_handshakes"] for reading in readings]
    _refuse_several_machines([table["file"].iloc[0] for table in tables])
    found = pd.concat(tables, ignore_index=True)

    notes = []
    ciphers = list(found["cipher"].unique())
    cipher = _DEFAULT_CIPHER if _DEFAULT_CIPHER in ciphers else ciphers[0]
    if ciphers != [_DEFAULT_CIPHER]:
        notes.append(f"Only the rows of the cipher suite {cipher} were read.")
    found = found[found["cipher"] == cipher]

    runs = _without_copies(_without_averages_of_runs(found))
    if len(runs) < len(found):
        notes.append(f"Left out as copies or averages of others: {counted(len(found) - len(runs), 'row')}.")
    _refuse_unrelated_runs(runs)
    figures = runs.assign(concurrency=1, metric="handshakes_per_s")
    return Reading("handshakes", FORMAT, {"imported_handshakes": figures}, tuple(notes))


def _is_header(fields: list[str]) -> bool:
    headings = {fold_heading(field) for field in fields}
    return any(headings.issuperset(map(fold_heading, layout)) for layout in _LAYOUTS)


def _post_quantum_suites(sheet: Sheet, positions: dict[str, int]) -> pd.DataFrame:
    kems = algorithm_names(sheet, positions[_KEM], "kem")
    signatures = algorithm_names(sheet, positions[_SIGNATURE], "signature")
    return pd.DataFrame({"kem": kems, "signature": signatures, "cipher": _DEFAULT_CIPHER})


def _classical_suites(sheet: Sheet, positions: dict[str, int]) -> pd.DataFrame:
    ciphers = sheet.cells[positions[_CIPHER]].str.upper()
    is_blank = ciphers == ""
    if is_blank.any():
        raise sheet.complain(positions[_CIPHER], is_blank, "is no cipher suite. Name it on every line.")
    signatures = algorithm_names(sheet, positions[_CLASSICAL], "signature")
    kems = pd.Series(UNKNOWN_KEM, index=signatures.index)
    for openssl_name, curve in _CURVES.items():
        is_of_curve = signatures.str.casefold() == catalogue_name(openssl_name, "signature").casefold()
        kems[is_of_curve] = curve
        signatures[is_of_curve] = f"ECDSA-{curve}"
    signatures = signatures.str.replace(r"(?i)^rsa_", "RSA-", regex=True)
    return pd.DataFrame({"kem": kems, "signature": signatures, "cipher": ciphers})


def _measurements(sheet: Sheet, positions: dict[str, int]) -> pd.DataFrame:
    """Work out each line's rate. The table's own is per second of the client's CPU time, which is far higher."""
    decimal = sheet.decimal_mark(positions[name] for name in _NUMBERS if name in positions)
    connections = non_negative_numbers(sheet, positions[_CONNECTIONS], decimal)
    real_time_s = non_negative_numbers(sheet, positions[_REAL_TIME], decimal)
    is_too_short = real_time_s < 1
    if is_too_short.any():
        problem = "is less than the one second that a test takes at least. Correct or delete that line."
        raise sheet.complain(positions[_REAL_TIME], is_too_short, problem)
    user_time_s = pd.Series(math.nan, index=connections.index)
    if _USER_TIME in positions:
        user_time_s = non_negative_numbers(sheet, positions[_USER_TIME], decimal)
    return pd.DataFrame(
        {
            "connections": connections,
            "real_time_s": real_time_s,
            "user_time_s": user_time_s,
            "value": connections / real_time_s,
        }
    )


def _is_resumed(sheet: Sheet, column: int) -> pd.Series:
    marks = sheet.cells[column]
    is_unknown = ~marks.isin(["", "*"])
    if is_unknown.any():
        raise sheet.complain(
            column, is_unknown, "is neither empty nor *, which marks a resumed session. Correct it."
        )
    return marks == "*"


def _refuse_several_machines(files: Sequence[str]) -> None:
    """Refuse files from two of PQC-LEO's folders `machine_1`, `machine_2` and so on."""
    file_of_machine = {}
    for file in files:
        for folder in Path(file).resolve().parents:
            if _MACHINE_FOLDER.fullmatch(folder.name):
                file_of_machine[folder] = file
                break
    if len(file_of_machine) > 1:
        first, second, *_ = file_of_machine.values()
        raise PqlabError(
            f"{first} and {second} are of different machines. Import each machine's files into a folder of their "
            "own, and use `pqlab compare`."
        )


def _without_averages_of_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out a suite's average if its single runs are among the rows too."""
    has_runs = ~rows.groupby(SUITE)["is_average"].transform("all")
    return rows[~(rows["is_average"] & has_runs)]


def _without_copies(rows: pd.DataFrame) -> pd.DataFrame:
    """Leave out a row that two tables of one run share, and a file whose every row is in an earlier one.

    A single row that recurs in another run is kept, since a slow suite may well give the same figures twice.
    """
    run_numbers = rows["file"].str.extract(_RUN_IN_FILE_NAME.pattern, expand=False)
    is_repeated_in_run = rows.assign(run=run_numbers).duplicated([*_MEASUREMENT, "run"])
    rows = rows[~is_repeated_in_run]
    is_in_copied_file = rows.duplicated(_MEASUREMENT).groupby(rows["file"]).transform("all")
    return rows[~is_in_copied_file]


def _refuse_unrelated_runs(rows: pd.DataFrame) -> None:
    """Refuse a suite that is in two series of repetitions. A series is one file, or a folder's numbered files."""
    series_of_file = {}
    for file in rows["file"].unique():
        series_of_file[file] = Path(file).resolve().parent if _RUN_IN_FILE_NAME.search(file) else file
    firsts = rows.assign(series=rows["file"].map(series_of_file)).drop_duplicates([*SUITE, "series"])
    refuse_cells_in_two_files(
        firsts,
        SUITE,
        "If they are repetitions, put them in one folder, under names that end in _run_1.csv, _run_2.csv and so on.",
    )
