"""Reading an external power meter's log as power against UTC.

A unit, a clock or a column is taken only from what the file or the user says. Where two readings are possible,
the log is refused, and the message names the option that decides.

`reading.py` has the steps in their order, and is the place to start.
"""

from pqlab.store.meter_log.context import LogOptions
from pqlab.store.meter_log.reading import MeterLog, read_meter_log

__all__ = ["LogOptions", "MeterLog", "read_meter_log"]
