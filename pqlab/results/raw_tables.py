"""A raw table of a whole run: the rows of all its trials, one after another.

The trials are joined in Arrow, since making a DataFrame of each would take several times as long.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pqlab.analysis.spread import flag_outliers
from pqlab.records import Window
from pqlab.store.reader import StoredRun
from pqlab.store.stored_trial import as_frame

_UTC_COLUMNS = {"start_ns": "start_utc", "time_ns": "time_utc"}


def raw_rows(stored: StoredRun, table: str) -> pd.DataFrame:
    """Join a raw table's rows from all trials, adding UTC times. Damaged files are left out."""
    readable = list(_rows_of_each_trial(stored, table))
    if not readable:
        return pd.DataFrame()
    # If no trial has a row, the first one still gives the columns.
    with_rows = [rows for rows in readable if len(rows)] or readable[:1]
    # Trials may differ in their columns, as an idle one does. Arrow joins consecutive trials of one schema, and
    # pandas joins those groups.
    schema_groups = itertools.groupby(with_rows, key=lambda rows: rows.schema)
    frames = [as_frame(_joined(list(trials))) for _, trials in schema_groups]
    return pd.concat(frames, ignore_index=True)


def without_rows(schema: pa.Schema, label_columns: Sequence[str]) -> pd.DataFrame:
    """Make an empty raw table, with the columns of `schema` and those that label a trial."""
    no_rows: pd.DataFrame = schema.empty_table().to_pandas()
    return no_rows.assign(**dict.fromkeys(label_columns))


def _rows_of_each_trial(stored: StoredRun, table: str) -> Iterator[pa.Table]:
    for trial in stored.trials:
        rows = trial.read_arrow(table)
        if rows is None:
            continue
        for monotonic, utc in _UTC_COLUMNS.items():
            if monotonic in rows.column_names:
                rows = rows.append_column(utc, _as_utc(rows[monotonic], rows["host"], trial.windows))
        if table == "attempts" and "latency_ms" in rows.column_names:
            rows = rows.append_column("outlier", [flag_outliers(rows["latency_ms"])])
        yield rows.unify_dictionaries()  # One set of categories for each trial, which `_joined` compares.


def _as_utc(
    monotonic_ns: pa.ChunkedArray, hosts: pa.ChunkedArray, windows: Mapping[str, Window]
) -> pa.ChunkedArray:
    """Convert each row's time from its host's monotonic clock to UTC."""
    shifts_ns = pa.array([window.utc_shift_ns for window in windows.values()], pa.int64())
    host_numbers = pc.index_in(hosts.cast(pa.string()), pa.array(list(windows), pa.string()))
    utc_ns = pc.add(monotonic_ns, pc.take(shifts_ns, host_numbers))
    return utc_ns.cast(pa.timestamp("ns", "UTC"))


def _joined(trials: Sequence[pa.Table]) -> pa.Table:
    """Join tables of one schema. As in `pd.concat`, text stays categorical only if all have the same categories."""
    joined = pa.concat_tables(trials)
    for position, column in enumerate(joined.columns):
        if pa.types.is_dictionary(column.type) and not _has_one_set_of_categories(column):
            joined = joined.set_column(
                position, joined.column_names[position], column.cast(pa.large_string())
            )
    return joined


def _has_one_set_of_categories(column: pa.ChunkedArray) -> bool:
    sets_of_categories = {frozenset(chunk.dictionary.to_pylist()) for chunk in column.chunks}
    return len(sets_of_categories) <= 1
