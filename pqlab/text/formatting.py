"""Numbers, names and lists as the reader sees them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pqlab import algorithms

MISSING = "–"

# Only endings that can mean one thing. A bare `_s` could be seconds or the end of a rate, so it stays in the name.
_UNITS = {
    "_mj_per_attempt": "mJ",
    "_kb_s": "kB/s",
    "_mb_s": "MB/s",
    "_kbit_s": "kbit/s",
    "_mbit_s": "Mbit/s",
    "_bytes": "bytes",
    "_percent": "%",
    "_mw": "mW",
    "_kb": "kB",
    "_ns": "ns",
    "_us": "μs",
    "_ms": "ms",
}


def number(value: Any, digits: int = 3) -> str:
    """`digits` significant digits, but every digit before the point; an exponent only for the tiny."""
    if pd.isna(value):
        return MISSING
    return f"{value:.{digits - 1}e}" if 0 < abs(value) < 1e-4 else _fixed(value, _decimals(value, digits))


def coefficient(value: float) -> str:
    return _fixed(value, 3)


def as_printed(value: Any) -> str:
    """A published figure gains no digits."""
    return MISSING if pd.isna(value) else f"{value:,g}"


def estimate(row: Mapping[str, Any], name: str, *, ends: bool = False, decimals: int | None = None) -> str:
    """`1.23 ± 0.04`, or with `ends` or a lopsided interval, `1.23 [1.20, 1.31]`."""
    value, low, high = (row.get(name + suffix, math.nan) for suffix in ("", "_ci_low", "_ci_high"))
    if pd.isna(value):
        return MISSING
    if pd.isna(low):
        return number(value) if decimals is None else _fixed(value, decimals)
    if decimals is None:
        decimals = _decimals(max(abs(value), (high - low) / 20), 3)
    if ends or not math.isclose(high - value, value - low, rel_tol=1e-6, abs_tol=1e-9):
        return f"{_fixed(value, decimals)} [{_fixed(low, decimals)}, {_fixed(high, decimals)}]"
    # Rounded up, so that an interval never looks narrower than it is.
    margin = math.ceil(round((high - value) * 10**decimals, 6)) / 10**decimals
    return f"{_fixed(value, decimals)} ± {_fixed(margin, decimals)}"


def p_value(value: float) -> str:
    if pd.isna(value):
        return MISSING
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def is_interval_end(column: str) -> bool:
    return column.endswith(("_ci_low", "_ci_high"))


def formatted_column(frame: pd.DataFrame, name: str, *, exact: bool = False) -> list[str]:
    """Write a column's cells, each with its interval if it has one. With `exact`, no number is rounded."""
    if f"{name}_ci_low" in frame:
        with_ends = frame[[name, f"{name}_ci_low", f"{name}_ci_high"]]
        return [estimate(row, name) for row in with_ends.to_dict("records")]
    return [_cell(value, exact) for value in frame[name].tolist()]


@dataclass(frozen=True)
class MetricWords:
    """A metric as a heading names it."""

    name: str
    unit: str


def metric_words(column: str) -> MetricWords:
    """Read a name and a unit from a column's name, such as "Latency" and "ms" from `latency_ms`."""
    for suffix, unit in _UNITS.items():
        if column.endswith(suffix):
            return MetricWords(capitalised(column.removesuffix(suffix).replace("_", " ")), unit)
    return MetricWords(capitalised(column.replace("_", " ")), "")


def short_name(name: str, kind: algorithms.Kind) -> str:
    return algorithm.label if (algorithm := algorithms.lookup(name, kind)) else name


def suite_name(kem: str, signature: str) -> str:
    return f"{short_name(kem, 'kem')} + {short_name(signature, 'signature')}"


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith(("ss", "ch")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def _cell(value: Any, exact: bool) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return MISSING
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():
        return f"{value:,.0f}"
    return str(value) if exact else number(value)


def _decimals(value: float, digits: int) -> int:
    if value == 0 or not math.isfinite(value):
        return 0
    return min(max(digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits}g}")))), 0), 6)


def _fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−")
