"""A column's name in words, for the heading of a printed table."""

from pqlab.text.formatting import capitalised, metric_words

# The endings of pqlab's own columns that `metric_words` leaves alone.
_UNITS = {
    "_mj_per_conn": "mJ per connection",
    "_ms_per_conn": "ms per connection",
    "_ms_per_request": "ms per request",
    "_uj_per_op": "μJ per operation",
    "_per_s": "per second",
    "_mhz": "MHz",
    "_mb": "MB",
    "_dbm": "dBm",
    "_db": "dB",
}
# A bare `_c` or `_s` may mean something else in a user's table, such as the end of a rate.
_CELSIUS = ("temp_c", "temperature_c")
_SECONDS = ("duration_s", "timeout_s", "idle_s")
_ACRONYMS = "amf ca cpu cv iqr kem mss mtu nist nrf ran rsrp rsrq rss rtt sd snr tls ttfb ttlb udp utc"
_SPELLINGS = {word: word.upper() for word in _ACRONYMS.split()} | {"temp": "temperature"}
_WHOLE_NAMES = {"df": "df", "f": "F", "p_value": "p", "p_holm": "p (Holm)"}


def heading_of(column: str, remark: str = "") -> str:
    """Write a column's name as a heading, such as "Server CPU (%)" for `server_cpu_percent`.

    Args:
        column: The column's name.
        remark: What to add after the unit, such as "estimated".
    """
    if column in _WHOLE_NAMES:
        return _WHOLE_NAMES[column]
    name, unit = _name_and_unit(column)
    words = [_SPELLINGS.get(word.casefold(), word) for word in name.replace("_", " ").split()]
    heading = capitalised(" ".join(words))
    in_brackets = ", ".join(filter(None, (unit, remark)))
    return f"{heading} ({in_brackets})" if in_brackets else heading


def _name_and_unit(column: str) -> tuple[str, str]:
    if column.endswith(_CELSIUS):
        return column.removesuffix("_c"), "°C"
    if column.endswith(_SECONDS):
        return column.removesuffix("_s"), "s"
    words = metric_words(column)
    if words.unit:
        return words.name, words.unit
    for ending, unit in _UNITS.items():
        if column.endswith(ending):
            return column.removesuffix(ending), unit
    return column, ""
