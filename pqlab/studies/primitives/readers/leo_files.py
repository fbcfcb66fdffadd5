"""The names of PQC-LEO's speed files. Only its name shows whether a file holds one run or an average."""

import re
from collections.abc import Collection
from pathlib import Path

# PQC-LEO keeps the runs of one machine and one build in one folder, and their average beside them.
_NAME = re.compile(
    r"(test_)?(?P<table>(kem|sig)_speed|tls_speed(_hybrid)?_(kem|sig))_(?P<run>\d+|avg)\.csv", re.IGNORECASE
)


def is_numbered_run(file: Path) -> bool:
    """Whether a file is named like `test_kem_speed_1.csv` or `tls_speed_sig_2.csv`."""
    return bool(_NAME.fullmatch(file.name)) and not is_average(file)


def is_average(file: Path) -> bool:
    """Whether a file is named like `kem_speed_avg.csv`."""
    name = _NAME.fullmatch(file.name)
    return name is not None and name["run"].casefold() == "avg"


def averages_of_runs_among(files: Collection[Path]) -> list[Path]:
    """List the files of averages whose runs are among `files` too."""
    tables_with_runs = {_table_of(file) for file in files if is_numbered_run(file)}
    return [file for file in files if is_average(file) and _table_of(file) in tables_with_runs]


def _table_of(file: Path) -> Path:
    """Reduce a path to what a table's runs and its average share, such as `folder/kem_speed`."""
    return file.with_name(_NAME.sub(r"\g<table>", file.name).casefold())
