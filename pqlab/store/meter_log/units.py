"""The quantities in a meter's log, and the spellings of their units."""

from dataclasses import dataclass
from enum import StrEnum

from pqlab.errors import PqlabError, unknown_name

SECOND_NS = 10**9
MINUTE_NS = 60 * SECOND_NS
DAY_NS = 86_400 * SECOND_NS


class Quantity(StrEnum):
    """What a column measures."""

    TIME = "time"
    POWER = "power"
    CURRENT = "current"
    VOLTAGE = "voltage"


@dataclass(frozen=True)
class Unit:
    """A unit, and its size in seconds, watts, amps or volts."""

    symbol: str
    quantity: Quantity
    to_si: float


_PREFIXES = (
    ("", 1.0, [""]),
    ("m", 1e-3, ["m", "milli"]),
    ("µ", 1e-6, ["u", "μ", "micro"]),
    ("n", 1e-9, ["n", "nano"]),
    ("k", 1e3, ["k", "kilo"]),
)
_SI_UNITS = (
    ("s", Quantity.TIME, ["s", "sec", "secs", "second", "seconds"]),
    ("W", Quantity.POWER, ["w", "watt", "watts"]),
    ("A", Quantity.CURRENT, ["a", "amp", "amps", "ampere", "amperes"]),
    ("V", Quantity.VOLTAGE, ["v", "volt", "volts", "vdc"]),
)
_LONG_TIMES = (
    ("min", 60, ["min", "mins", "minute", "minutes"]),
    ("h", 3600, ["h", "hr", "hrs", "hour", "hours"]),
    ("days", 86_400, ["days"]),
)


def _units_by_spelling() -> dict[str, Unit]:
    units = {}
    for symbol, quantity, names in _SI_UNITS:
        for prefix_symbol, to_si, prefixes in _PREFIXES:
            for prefix in prefixes:
                unit = Unit(prefix_symbol + symbol, quantity, to_si)
                units.update({prefix + name: unit for name in names})
    for symbol, seconds, names in _LONG_TIMES:
        units.update(dict.fromkeys(names, Unit(symbol, Quantity.TIME, seconds)))
    return units | {"millis": units["ms"], "micros": units["us"], "nanos": units["ns"]}


UNITS = _units_by_spelling()
"""By case-folded spelling. No host draws megawatts, so `MW` is a milliwatt in capitals."""


def units_of(quantity: Quantity) -> list[Unit]:
    """List a quantity's units, the SI unit first."""
    return list(dict.fromkeys(unit for unit in UNITS.values() if unit.quantity == quantity))


def typed_unit(option: str, typed: str | None, *quantities: Quantity) -> Unit | None:
    """Read the unit that the user gave with an option, and refuse one of another quantity."""
    if typed is None:
        return None
    unit = UNITS.get(typed.strip().casefold())
    if unit is None or unit.quantity not in quantities:
        symbols = [known.symbol for known in UNITS.values() if known.quantity in quantities]
        raise PqlabError(unknown_name(option, typed, symbols))
    return unit
