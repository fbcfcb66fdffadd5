"""Reading a size that a user typed with a unit."""

import math
import re
from fractions import Fraction

_NUMBER_AND_UNIT = re.compile(r"(?P<number>[0-9]*\.?[0-9]+)\s*(?P<unit>[a-z]+)")
_UNIT_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def read_size(typed: str) -> int:
    """Convert a size such as `50kB` or `1.5 MiB` to bytes, or raise a `ValueError` that says how to write one."""
    parts = _NUMBER_AND_UNIT.fullmatch(typed.strip().lower())
    if parts is None or parts["unit"] not in _UNIT_BYTES:
        raise ValueError("write a number of bytes, or a size such as 50kB, 64KiB or 1.5MB.")
    # With floats, 4.1MB would fall one byte short.
    size_bytes = Fraction(parts["number"]) * _UNIT_BYTES[parts["unit"]]
    if size_bytes.denominator != 1:
        raise ValueError(
            f"{typed} is not a whole number of bytes. Write {math.ceil(size_bytes)}, for example."
        )
    return int(size_bytes)
