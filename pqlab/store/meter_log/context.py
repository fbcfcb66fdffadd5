"""What is known of a log from outside it, and what the user is told about how it was read."""

from dataclasses import dataclass, field
from pathlib import Path

from pqlab.errors import PqlabError


@dataclass(frozen=True)
class LogOptions:
    """What the user says of a log, where the log itself does not."""

    timezone: str | None = None
    start: str | None = None
    volts: float | None = None
    time_column: str | None = None
    time_unit: str | None = None
    power_column: str | None = None
    power_unit: str | None = None
    channel: str | None = None


@dataclass(frozen=True)
class Context:
    """What each step of reading a log needs to know, and the remarks that the steps have made so far."""

    file: Path
    options: LogOptions
    run_span_ns: tuple[int, int]
    """The run's first and last instant, in UTC."""
    time_notes: list[str] = field(default_factory=list)
    power_notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def refusal(self, problem: str, line: int | None = None) -> PqlabError:
        """Make an error that names the file, and the line if there is one."""
        place = self.file if line is None else f"{self.file}, line {line}"
        return PqlabError(f"{place}: {problem}")

    def distance_to_run_ns(self, first_ns: int, last_ns: int) -> int:
        """Find how long before or after the run a span of time lies. It is 0 if the two overlap."""
        run_first_ns, run_last_ns = self.run_span_ns
        return max(0, run_first_ns - int(last_ns), int(first_ns) - run_last_ns)
