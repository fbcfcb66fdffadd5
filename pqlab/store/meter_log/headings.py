"""What a heading says of its column: the quantity, and the unit."""

import re

from pqlab.store.meter_log.units import UNITS, Quantity, Unit

UNDECODABLE = "\ufffd"

_NAMES = {
    **dict.fromkeys(["time", "timestamp", "ts", "date", "unix", "epoch", "utc", "clock"], Quantity.TIME),
    **dict.fromkeys(["elapsed", "duration", "zeit", "uhrzeit", "datum"], Quantity.TIME),
    **dict.fromkeys(["power", "pwr", "wattage", "leistung"], Quantity.POWER),
    **dict.fromkeys(["current", "amperage", "ibus", "strom"], Quantity.CURRENT),
    **dict.fromkeys(["voltage", "vbus", "spannung"], Quantity.VOLTAGE),
}
_LETTERS = {"t": Quantity.TIME, "p": Quantity.POWER, "i": Quantity.CURRENT, "u": Quantity.VOLTAGE}
# These are words of their own even where nothing sets them apart, as in `busVoltage` or `powermW`.
_JOINED_NAMES = r"(timestamp|timezone|timeout|time|elapsed|epoch|power|current|voltage)"
# A heading with one of these words is of something else, such as a USB data line's voltage.
_NOT_THE_SUPPLY = {
    *("min", "max", "minimum", "maximum", "peak", "std", "limit", "set", "setpoint", "range"),
    *("factor", "apparent", "reactive", "va", "var", "shunt", "dp", "dn", "dm", "d", "cc1", "cc2"),
    *("energy", "charge", "capacity", "wh", "mwh", "kwh", "ah", "mah"),
}
_NOT_A_CLOCK = {"zone", "delta", "interval", "period", "step", "diff"}
_BRACKETED = r"[(\[]([^)\]]*)"


def heading_words(heading: str) -> list[str]:
    """Split a heading into lower-case words, such as `time` and `ms` from `Time(ms)` or `timeMs`."""
    text = re.sub(_JOINED_NAMES, r" \1 ", heading.casefold())
    text = re.sub(r"(milli|micro|nano|kilo)[-_ ](?=watt|amp|volt|sec)", r"\1", text)
    # Join a prefix to its unit, as in `m W`. `U_V` stays apart, since it is a voltage in volts.
    text = re.sub(r"(?<![^\W_])(m|μ|n|k|u(?!.v))[-_ ]([wavs])(?![^\W_])", r"\1\2", text)
    # An undecodable µ stays part of its word, or microamps would be read as amps.
    return re.findall(rf"(?:[^\W_]|{UNDECODABLE})+", text)


def heading_quantity(heading: str) -> Quantity | None:
    """Find the quantity that a heading names, by a word or by a unit."""
    words = heading_words(heading)
    quantity = _by_electrical_unit(heading, words) or _by_name(words)
    other_meanings = _NOT_A_CLOCK if quantity == Quantity.TIME else _NOT_THE_SUPPLY
    return None if other_meanings.intersection(words) else quantity


def gives_power(heading: str) -> bool:
    """Whether a heading is that of a power, or of a current from which one can be worked out."""
    return heading_quantity(heading) in (Quantity.POWER, Quantity.CURRENT)


def names_its_quantity(heading: str) -> bool:
    """Whether a heading has a word for its quantity, as `Voltage (V)` has and `CH2 (V)` has not."""
    return _by_name(heading_words(heading)) is not None


def has_no_unit(heading: str) -> bool:
    """Whether a heading surely has no unit. `Power` has none, but `Power (dBm)` and `power_cW` have unknown ones."""
    words = heading_words(heading)
    ends_in_a_name = bool(words) and words[-1] in {*_NAMES, *_LETTERS, "start"}
    return ends_in_a_name and not re.search(_BRACKETED, heading)


def heading_unit(heading: str, quantity: Quantity) -> Unit | None:
    """Find the one unit of a quantity that a heading gives, wherever it stands."""
    words = heading_words(heading)
    bracketed = " ".join(re.findall(_BRACKETED, heading))
    # A multiple, as in `Power (0.1 W)` or `Current (mA x10)`, is not that unit.
    if re.search(r"(?i)(?<![\w.])[x×*]?[\d.]+ +\w+$|[x×*/] ?\d", bracketed):
        return None
    symbols = [word for word in words if len(word) <= 2]
    # The most explicit place counts: `Volts (mV)` and `volts_mV` are both in millivolts.
    for place in (heading_words(bracketed), symbols, words):
        units = {UNITS[word] for word in place if word in UNITS and UNITS[word].quantity == quantity}
        if units:
            return units.pop() if len(units) == 1 else None
    return None


def qualifiers(heading: str) -> set[str]:
    """Find the words that tell a heading from others of its quantity, such as `usb` or `1`."""
    words = {word for word in heading_words(heading) if word not in UNITS and word not in _NAMES}
    return words | set(re.findall(r"\d+", heading))


def _by_electrical_unit(heading: str, words: list[str]) -> Quantity | None:
    """Find the quantity by its unit, which outranks a name: `Current consumption (W)` is a power."""
    bracketed_words = heading_words(" ".join(re.findall(_BRACKETED, heading)))
    # A bare A may be a channel's letter, as in `Power A`.
    bare_words = [word for word in words if word != "a" or len(words) == 1]
    for word in reversed(bare_words + bracketed_words):
        if word in UNITS and UNITS[word].quantity != Quantity.TIME:
            return UNITS[word].quantity
    return None


def _by_name(words: list[str]) -> Quantity | None:
    """Find the quantity by its name. The last name counts, since `current time` is a time."""
    named = [_NAMES[word] for word in words if word in _NAMES]
    if named:
        return named[-1]
    if not words or not all(word in UNITS for word in words[1:]):
        return None
    if words[0] in _LETTERS:
        return _LETTERS[words[0]]
    return UNITS[words[0]].quantity if words[0] in UNITS else None
