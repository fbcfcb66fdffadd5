"""How large a file `pqlab import` takes. The command checks that before it loads pandas, so it refuses at once."""

from dataclasses import dataclass
from pathlib import Path

from pqlab.user_files import refuse_device, refuse_oversized


@dataclass(frozen=True)
class SizeLimit:
    """The largest size of one kind of file, and the remedy for a larger one."""

    most_bytes: int
    if_larger: str

    def check(self, file: Path) -> None:
        """Refuse a device or an oversized file, without reading it."""
        refuse_device(file)
        refuse_oversized(file, self.most_bytes, self.if_larger)


RESULTS_LIMIT = SizeLimit(1_000_000, "A benchmark's summary is far smaller; for a meter's log, give --into.")
METER_LOG_LIMIT = SizeLimit(500_000_000, "Cut it to the time of the run.")
