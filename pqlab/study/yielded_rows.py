"""The rows that a study's own `measure` yields, checked and made into the raw table `attempts`."""

import numbers
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pqlab.project_code import ProjectCodeError
from pqlab.store.format import Cell, labelled
from pqlab.store.schemas import TEXT, Schemas

MOST_ROWS = 1_000_000

TABLES: Schemas = {"attempts": pa.schema({"outcome": TEXT, "detail": TEXT})}
"""The columns that every row gets. The study's own columns follow them in the file."""

_TIMED_ON = "controller"
# The columns that the default tables add.
_RESERVED = re.compile(
    r"trials?|repetition|replicates?|purpose|replaces|interval_scope|disturbed(_trials)?|(steal|other_cpu)_percent"
    r"|host|baseline|attempted|completed|duration_s|outlier|source|path|(start|time)_(ns|utc)"
    r"|completion_rate|(idle_)?throttled(_trials)?|latency_(median_ms|p95_ms|p99_ms|iqr_ms|cv_percent)|.*_ci_(low|high)"
    r"|(client_)?energy_(source|method|covers|note|trials|(above_idle_)?[mu]j_per_(conn|op|attempt))"
    r"|(client_|server_)?(mean|peak|idle)_power_mw|(client|server)_(peak_temp_c|cpu_percent)"
)


def is_reserved_column(name: str) -> bool:
    """Whether the default tables have a column of this name, which a study's own would collide with."""
    return _RESERVED.fullmatch(name) is not None


def as_attempts(rows: object, cell: Cell, study: str) -> pa.Table:
    """Check the rows that `measure` yields, and make them the table `attempts`."""
    if isinstance(rows, Mapping):  # A trial of one attempt may return it.
        rows = [rows]
    if not isinstance(rows, Iterable):
        raise _misuse(study, f"returned {rows!r}. Yield a dict for each attempt.")
    collected: list[dict[str, Any]] = []
    for row in rows:
        if not isinstance(row, Mapping):
            raise _misuse(
                study,
                f"gave a {type(row).__name__}. Yield a dict for each attempt, such as {{'latency_ms': 1.2}}.",
            )
        if len(collected) == MOST_ROWS:
            raise _misuse(
                study, f"gave more than {MOST_ROWS:,} rows in one trial. Use more repetitions instead."
            )
        collected.append({"outcome": "ok", "detail": None, **row})
    if not collected:
        raise _misuse(study, "gave no row. Yield a dict for each attempt, also for one that fails.")

    columns = {}
    for name in dict.fromkeys(key for row in collected for key in row):
        if name in cell:
            raise _misuse(study, f"gave the key `{name}`, which pqlab adds from the cell. Leave it out.")
        if not isinstance(name, str) or is_reserved_column(name):
            raise _misuse(study, f"gave the key `{name}`, which pqlab's tables already have. Rename it.")
        columns[name] = _as_column(name, [row.get(name) for row in collected], study)
    return labelled(pa.table(columns), {"host": _TIMED_ON})


def _as_column(name: str, values: list[Any], study: str) -> pa.Array:
    present = [value for value in values if value is not None]
    are_text = all(isinstance(value, str) for value in present)
    are_numbers = all(isinstance(value, numbers.Real | np.bool_) for value in present)
    if name in TABLES["attempts"].names:
        if not are_text:
            raise _misuse(study, f'gave `{name}` a value that is not text. A successful `outcome` is "ok".')
        return pa.array(values, pa.string()).dictionary_encode()
    if are_numbers:
        return pa.array([None if value is None else float(value) for value in values], pa.float64())
    if are_text and name != "latency_ms":
        return pa.array(values, pa.string())
    raise _misuse(study, f"gave `{name}` values that are not all numbers. Convert them with `float`.")


def _misuse(study: str, problem: str) -> ProjectCodeError:
    return ProjectCodeError(f"studies/{study}: `measure` {problem}")
