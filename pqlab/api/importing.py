"""The public functions that bring in other tools' results and meters' logs."""

import os
from collections.abc import Iterable
from itertools import islice

from pqlab.api.arguments import Place
from pqlab.api.loading import load
from pqlab.errors import PqlabError
from pqlab.public_calls import public
from pqlab.results import catalogue, meter_import
from pqlab.results.base import Results
from pqlab.results.run import Run
from pqlab.store.meter_log import LogOptions
from pqlab.typed_input import user_path
from pqlab.workflows import importing


@public
def import_results(
    file: Place | Iterable[Place], *, out: Place, host: str | None = None, origin: str | None = None
) -> Results:
    """Keep another tool's results, or a paper's handshake table, as a run whose figures are labelled `imported`.

    Args:
        file: The tool's output or the table, or several such files of one study.
        out: The new run's folder.
        host: The machine that the figures came from.
        origin: Their source, such as a citation.
    """
    names = [file] if isinstance(file, str | os.PathLike) else file
    # One name past the limit is enough for a refusal, so a huge or endless iterable is not read to its end.
    paths = [user_path(name) for name in islice(names, importing.MOST_FILES + 1)]
    importing.import_files(paths, user_path(out), host, origin)
    return load(user_path(out))


@public
def import_trace(
    file: Place,
    *,
    into: Place,
    host: str,
    offset_s: float = 0,
    timezone: str | None = None,
    start: str | None = None,
    volts: float | None = None,
    time_column: str | None = None,
    time_unit: str | None = None,
    power_column: str | None = None,
    power_unit: str | None = None,
    channel: str | int | None = None,
    align: bool = False,
) -> Run:
    """Attach an external power meter's log to one host of a run, which then takes its energy from it.

    It prints how it understood the log, and checks the log's clock against the run's busy and idle windows.

    Args:
        file: The log.
        into: The run during which it was taken.
        host: The host whose supply the meter measured.
        offset_s: Seconds to add to the log's times.
        timezone: The zone of times that name none. By default it is this machine's.
        start: The moment of the first reading, for times that count from a start.
        volts: The supply's voltage, for a log that has only current.
        time_column: The heading of the times, if several columns could hold them.
        time_unit: Their unit, such as "ms", if the log does not give it.
        power_column: The heading of the power, or of the current, if several columns could hold it.
        power_unit: Its unit, such as "mW" or "mA", if the log does not give it.
        channel: The channel that supplied the host, if the log has several.
        align: Whether to move the log to where it best fits the run's busy and idle windows.
    """
    if not isinstance(file, str | os.PathLike):
        raise PqlabError("import_trace takes one log, since each has its own clock. Call it once for each.")
    folder = user_path(into)
    options = LogOptions(
        timezone=timezone,
        start=start,
        volts=volts,
        time_column=time_column,
        time_unit=time_unit,
        power_column=power_column,
        power_unit=power_unit,
        channel=None if channel is None else str(channel),
    )
    meter_import.attach(user_path(file), folder, host, options, offset_s=offset_s, align=align)
    return catalogue.load_run(folder)
