"""Writing numbers, names and lists as text for tables and sentences."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import MAX_PREC, ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import TYPE_CHECKING, Any

from pqlab import algorithms
from pqlab.printable import one_line

if TYPE_CHECKING:  # Refusals use this module's words, and must not wait for pandas to load.
    import pandas as pd

MISSING = "–"

_SIGNIFICANT_DIGITS = 3
_MOST_DECIMALS = 6
_EXPONENT_BELOW = 1e-4
_SMALLEST_P_VALUE = 0.001
_DIGITS_BEFORE_RESIDUE = 12  # Later digits of a float may be the error of its arithmetic.
# An upper end over this many times the value gets fewer decimals than the value, or else an exponent.
_FAR_ABOVE = 10
_FAR_EXPONENT_FROM = 1e6
# What a difference and a ratio are when there is no effect.
_NO_EFFECT = (0, 1)

_SIZE_UNITS = {"MB": 10**6, "MiB": 2**20, "kB": 1000, "KiB": 1024}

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


def number(value: Any, digits: int = _SIGNIFICANT_DIGITS) -> str:
    """Round a number. Every digit before the point is kept, and only a tiny number gets an exponent.

    Args:
        value: The number, which may be missing.
        digits: How many significant digits to write, at least.
    """
    if _is_missing(value):
        return MISSING
    if 0 < abs(value) < _EXPONENT_BELOW:
        return f"{value:.{digits - 1}e}"
    return _fixed(value, _decimals(value, digits))


def coefficient(value: float) -> str:
    """Write a coefficient with three decimals.

    Args:
        value: A number such as a correlation.
    """
    return _fixed(value, 3)


def as_printed(value: Any) -> str:
    """Write a published figure without adding digits to it.

    Args:
        value: The figure, which may be missing.
    """
    return MISSING if _is_missing(value) else f"{value:,g}"


def estimate(row: Mapping[str, Any], name: str, *, ends: bool = False, decimals: int | None = None) -> str:
    """Write a value with its interval, as `1.23 [1.20, 1.31]`.

    The ends are rounded outwards, so an interval never looks narrower than it is. An end gets more digits if
    it would otherwise reach 0 or 1, since those decide whether a difference or a ratio shows an effect.

    Args:
        row: A table's row. The interval is in `NAME_ci_low` and `NAME_ci_high`, if there is one.
        name: The column of the value.
        ends: Has no effect, since both ends are always written.
        decimals: The digits after the point. By default the value has three significant digits.
    """
    value = row.get(name, math.nan)
    low = row.get(f"{name}_ci_low", math.nan)
    high = row.get(f"{name}_ci_high", math.nan)
    if _is_missing(value):
        return MISSING
    if _is_missing(low) or _is_missing(high):
        return number(value) if decimals is None else _fixed(value, decimals)

    if decimals is None:
        # A difference that is far smaller than its interval gets no digits that mean nothing.
        has_sign = low < 0 and math.isfinite(high - low)
        magnitude = max(abs(value), (high - low) / 20) if has_sign else abs(value)
        if 0 < magnitude < _EXPONENT_BELOW:
            low_text = _with_exponent(low, ROUND_FLOOR)
            return f"{number(value)} [{low_text}, {_with_exponent(high, ROUND_CEILING)}]"
        decimals = _decimals(magnitude, _SIGNIFICANT_DIGITS)

    low_text = _interval_end(low, decimals, ROUND_FLOOR)
    reaches_far_above = low >= 0 and value > 0 and high > _FAR_ABOVE * value
    if not reaches_far_above:
        high_text = _interval_end(high, decimals, ROUND_CEILING)
    elif high < _FAR_EXPONENT_FROM:
        high_text = _interval_end(high, min(decimals, _decimals(high, _SIGNIFICANT_DIGITS)), ROUND_CEILING)
    else:
        high_text = _with_exponent(high, ROUND_CEILING)
    return f"{_value_within(value, low, high, decimals)} [{low_text}, {high_text}]"


def rounded_outwards(low: float, high: float) -> tuple[str, str]:
    """Write an interval's two ends with two significant digits, so that it never looks narrower than it is."""
    low_text = _interval_end(low, _decimals(low, 2), ROUND_FLOOR)
    high_text = _interval_end(high, _decimals(high, 2), ROUND_CEILING)
    return low_text, high_text


def p_value(value: float) -> str:
    """Write a p value with three decimals, or as `<0.001`.

    Args:
        value: The p value, which may be missing.
    """
    if _is_missing(value):
        return MISSING
    if value < _SMALLEST_P_VALUE:
        return f"<{_SMALLEST_P_VALUE}"
    return f"{value:.3f}"


def as_typed(value: Any) -> str:
    """Write a parameter's value unrounded, as a user would type it."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, list):
        return f"[{', '.join(map(as_typed, value))}]"
    return str(value)


def exact_size(size_bytes: int) -> str:
    """Write a size unrounded, in the largest unit that divides it: `16 kB`, `50 KiB` or `1,500 bytes`."""
    for unit, unit_bytes in _SIZE_UNITS.items():
        if size_bytes and size_bytes % unit_bytes == 0:
            return f"{size_bytes // unit_bytes:,} {unit}"
    return counted(size_bytes, "byte")


def is_p_value(column: str) -> bool:
    """Whether a column holds p values, with or without Holm's correction."""
    return f"_{column}".endswith(("_p_value", "_p_holm"))


def is_interval_end(column: str) -> bool:
    """Whether a column holds one end of another column's interval.

    Args:
        column: The column's name.
    """
    return column.endswith(("_ci_low", "_ci_high"))


def formatted_column(frame: "pd.DataFrame", name: str, *, exact: bool = False) -> list[str]:
    """Write a column's cells, each with its interval if it has one.

    Args:
        frame: The table.
        name: The column.
        exact: Whether to leave numbers that have no interval unrounded.
    """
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
    """Read a name and a unit from a column's name, such as "Latency" and "ms" from `latency_ms`.

    Args:
        column: The column's name. If it ends in no known unit, it is kept as it is, and the unit is empty.
    """
    for suffix, unit in _UNITS.items():
        name = column.removesuffix(suffix)
        if name != column and not name.endswith("_per"):  # `bytes_per_ms` is no number of milliseconds.
            return MetricWords(capitalised(name.replace("_", " ")), unit)
    return MetricWords(column, "")


def short_name(name: str, kind: algorithms.Kind) -> str:
    """Give an algorithm's label, such as SPHINCS+-128f.

    Args:
        name: The algorithm. One that the catalogue lacks keeps this name.
        kind: `kem` or `signature`.
    """
    algorithm = algorithms.lookup(name, kind)
    return algorithm.label if algorithm else one_line(name)


def suite_name(kem: str, signature: str) -> str:
    """Name a suite, such as "X25519 + ML-DSA-44".

    Args:
        kem: Its key exchange.
        signature: Its signature.
    """
    return f"{short_name(kem, 'kem')} + {short_name(signature, 'signature')}"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 search" or "3 searches".

    Args:
        count: How many there are.
        noun: The singular of a noun with a regular plural.
    """
    if count == 1:
        return f"{count:,} {noun}"
    ending = "es" if noun.endswith(("ss", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def listed(items: Iterable[object]) -> str:
    """Join items as "a, b and c".

    Args:
        items: At least one item.
    """
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def abridged(items: Sequence[str], most: int) -> str:
    """Join items as "a, b and 7 more".

    Args:
        items: At least one item.
        most: How many of them to name.
    """
    named = ", ".join(items[:most])
    return named if len(items) <= most else f"{named} and {len(items) - most:,} more"


def capitalised(sentence: str) -> str:
    """Make the first letter a capital. Unlike `str.capitalize`, this keeps the capitals in the rest.

    Args:
        sentence: Any text.
    """
    return sentence[:1].upper() + sentence[1:]


def paragraph(*sentences: str) -> str:
    """Join sentences, leaving out the empty ones."""
    return " ".join(sentence for sentence in sentences if sentence)


def _is_missing(value: Any) -> bool:
    import pandas as pd

    return bool(pd.api.types.is_scalar(value) and pd.isna(value))


def _cell(value: Any, exact: bool) -> str:
    if _is_missing(value):
        return MISSING
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():
        return f"{value:,.0f}"
    return str(value) if exact else number(value)


def _decimals(value: float, digits: int) -> int:
    """Count the digits after the point that give `value` this many significant digits."""
    if value == 0 or not math.isfinite(value):
        return 0
    rounded = float(f"{value:.{digits}g}")  # Rounding may add a digit before the point, as it does to 9.996.
    exponent = math.floor(math.log10(abs(rounded)))
    decimals = max(digits - 1 - exponent, 0)
    return min(decimals, _MOST_DECIMALS)


def _interval_end(end: float, fewest_decimals: int, rounding: str) -> str:
    """Round one end of an interval outwards, with as many digits as keep it on its side of 0 and of 1."""
    if math.isinf(end):
        return _with_exponent(end, rounding)
    exact = _without_residue(end)
    decimals = fewest_decimals
    rounded = _rounded(exact, decimals, rounding)
    while rounded in _NO_EFFECT and rounded != exact:
        if abs(end) < _EXPONENT_BELOW:
            return _with_exponent(end, rounding)
        decimals += 1
        rounded = _rounded(exact, decimals, rounding)
    return _fixed(float(rounded), decimals)


def _value_within(value: float, low: float, high: float, fewest_decimals: int) -> str:
    """Round a value, but not to a 0 or a 1 that its interval excludes."""
    for decimals in range(fewest_decimals, _DIGITS_BEFORE_RESIDUE):
        rounded = round(value, decimals)
        if rounded not in _NO_EFFECT or _without_residue(low) <= rounded <= _without_residue(high):
            return _fixed(value, decimals)
        if abs(value) < _EXPONENT_BELOW:
            break
    return number(value)


def _with_exponent(end: float, rounding: str) -> str:
    if math.isinf(end):
        return "∞" if end > 0 else "−∞"
    if end == 0:
        return "0"
    rounded = Context(prec=_SIGNIFICANT_DIGITS, rounding=rounding).plus(_without_residue(end))
    return f"{float(rounded):.{_SIGNIFICANT_DIGITS - 1}e}"


def _without_residue(value: float) -> Decimal:
    """Drop the error of floating-point arithmetic, which would round 0.1 + 0.2 up to 0.4."""
    return Decimal(f"{value:.{_DIGITS_BEFORE_RESIDUE}g}")


def _rounded(value: Decimal, decimals: int, rounding: str) -> Decimal:
    return value.quantize(Decimal(1).scaleb(-decimals), rounding, Context(prec=MAX_PREC))


def _fixed(value: float, decimals: int) -> str:
    """Write a number with thousands separators and a true minus sign, which a zero never gets."""
    return f"{value:z,.{decimals}f}".replace("-", "−")
