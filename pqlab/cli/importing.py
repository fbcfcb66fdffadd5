"""The command `import`."""

from pathlib import Path
from typing import Annotated

import typer

import pqlab
from pqlab.cli.printing import warn_about
from pqlab.errors import PqlabError
from pqlab.import_limits import METER_LOG_LIMIT, PIPED_LOG_LIMIT, RESULTS_LIMIT, check_size


def import_file(
    file: Annotated[
        list[Path],
        typer.Argument(
            help="One or more files of another tool's results or a paper's tables, or one meter's log."
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="For results or a table: the new run's folder.")] = None,
    into: Annotated[
        Path | None, typer.Option(help="For a meter's log: the run during which it was taken.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The host whose supply a log measured, or that results came from.")
    ] = None,
    origin: Annotated[str | None, typer.Option(help="Where results came from, such as a citation.")] = None,
    offset_s: Annotated[float, typer.Option(help="Seconds to add to the log's times.")] = 0,
    timezone: Annotated[
        str | None, typer.Option(help="For times without a zone. [default: this machine's]")
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="The moment of the first reading, for times that count from a start.")
    ] = None,
    volts: Annotated[
        float | None, typer.Option(help="The supply's voltage, for a log of current only.")
    ] = None,
    time_column: Annotated[str | None, typer.Option(help="The heading of a log's times.")] = None,
    time_unit: Annotated[str | None, typer.Option(help="Their unit, such as s or ms.")] = None,
    power_column: Annotated[
        str | None, typer.Option(help="The heading of a log's power, or of its current.")
    ] = None,
    power_unit: Annotated[str | None, typer.Option(help="Its unit, such as W, mW or mA.")] = None,
    channel: Annotated[str | None, typer.Option(help="The channel that supplied the host.")] = None,
    align: Annotated[
        bool, typer.Option("--align", help="Move the log to where it fits the run's busy and idle windows.")
    ] = False,
) -> None:
    """Keep other results as a new run (--out), or attach a meter's log to a run (--into, --host).

    --out reads liboqs's speed_kem and speed_sig, `openssl speed`, PQC-LEO's speed and handshake tables, a table
    of handshake figures headed kem, signature and concurrency, and what `pqlab show --format csv` prints.
    """
    log_options = (into, timezone, start, volts, time_column, time_unit, power_column, power_unit, channel)
    is_for_log = any(option is not None for option in log_options) or offset_s != 0 or align
    if out and not is_for_log:
        for each in file:
            check_size(each, RESULTS_LIMIT, RESULTS_LIMIT)
        results = pqlab.import_results(file, out=out, host=host, origin=origin)
        warn_about(results)
        print(out)
    elif into and host and out is None and origin is None:
        if len(file) > 1:
            raise PqlabError(
                "--into takes one log at a time, since each has its own clock. Repeat the command for each; a "
                "host's logs are used together."
            )
        check_size(file[0], METER_LOG_LIMIT, PIPED_LOG_LIMIT)
        pqlab.import_trace(
            file[0],
            into=into,
            host=host,
            offset_s=offset_s,
            timezone=timezone,
            start=start,
            volts=volts,
            time_column=time_column,
            time_unit=time_unit,
            power_column=power_column,
            power_unit=power_unit,
            channel=channel,
            align=align,
        )
    else:
        raise PqlabError(
            "give either --out RUN for results (with --host and --origin if you like), or --into RUN and --host NAME "
            "for a meter's log (with the options that say how to read it, if it needs any)."
        )
