"""How large a file `pqlab import` takes. The command checks that before it loads pandas, so it refuses at once."""

import os
from pathlib import Path

from pqlab.user_files import SizeLimit, read_ahead, refuse_oversized

RESULTS_LIMIT = SizeLimit(1_000_000, "A benchmark's summary is far smaller; for a meter's log, give --into.")
METER_LOG_LIMIT = SizeLimit(500_000_000, "Cut it to the time of the run.")
PIPED_LOG_LIMIT = SizeLimit(100_000_000, "Save the log as an ordinary file, which may have 500 MB.")
"""A pipe shows its size only by being read, and this much is read in a moment."""


def check_size(file: Path, of_a_file: SizeLimit, of_a_pipe: SizeLimit) -> None:
    """Refuse an endless or oversized input. A pipe has to be read for that, so its content is kept."""
    if os.path.isfile(file):  # noqa: PTH113 (`Path`'s may raise)
        refuse_oversized(file, of_a_file)
    elif os.path.exists(file):  # noqa: PTH110 (likewise)
        read_ahead(file, of_a_pipe)
