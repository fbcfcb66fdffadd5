"""Loggers whose header leaves out a unit, or gives a wrong one. pqlab knows each by its exact header."""

import re
from dataclasses import dataclass, field

from pqlab.store.spreadsheet import Sheet


@dataclass(frozen=True)
class Logger:
    """A program that writes meter logs."""

    name: str
    header: str
    """A regular expression for the whole header, in lower case and with commas between the headings."""
    units: dict[str, str] = field(default_factory=dict)
    """By heading, in lower case."""
    sends_packets: bool = False
    """Whether several readings of one supply arrive together, and may share a time."""
    always_has_fractions: bool = False
    """Whether its times have decimals. That tells it from a user's script with the same header and whole ms."""


LOGGERS = (
    # jetperch/pyjoulescope_ui, statistics_record.py
    Logger(
        "Joulescope",
        r"#time,current,voltage,power,charge,energy",
        {"#time": "s", "current": "a", "voltage": "v", "power": "w"},
    ),
    # msoon/PyMonsoon, sampleEngine.py. It writes differences of `time.time()` under `Time(ms)`.
    Logger(
        "Monsoon's library",
        r"time\(ms\)(,(main|usb|aux)\(ma\))+(,(main|usb) voltage\(v\))*",
        {"time(ms)": "s"},
        always_has_fractions=True,
        sends_packets=True,
    ),
    # A collector for post-quantum benchmarks, which scales the meter's integers as TheHWcave/TC66 does.
    Logger(
        "a TC66C collector",
        r"timestamp,iterations,algorithm,experiment_id,sample_period,joules,volt,current,power,"
        r"resistance,g0_mah,g1_mah,temp,d_plus,d_minus",
        {"volt": "v", "current": "a", "power": "w"},
    ),
    # baryluk/fnirsi-usb-power-data-logger, fnirsi_logger.py
    Logger("FNIRSI's logger", r"timestamp,sample_in_packet,voltage_v,current_a(,.*)?", sends_packets=True),
)


def known_logger(sheet: Sheet) -> Logger | None:
    """Find the logger that wrote a log, from its first block."""
    header = ",".join(sheet.header).casefold().strip(",")
    has_fractions = sheet.cells[0].str.contains(r"[.,]\d*[1-9]").any()
    for logger in LOGGERS:
        if re.fullmatch(logger.header, header) and (has_fractions or not logger.always_has_fractions):
            return logger
    return None
