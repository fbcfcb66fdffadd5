"""Noticing that the controller was paused. Only signals and clocks count, never a trial's result."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType

STOPPED = "the run was stopped for a while"
SLEPT = "this computer slept or its clock was set"
FROZEN = "the run stood still for over a second"

LEAST_CLOCK_JUMP_S = 0.02
"""A smaller change of UTC against the monotonic clock may be an error of reading them."""

_LOOK_EVERY_S = 0.25
# A busy machine keeps a program waiting for a few hundred milliseconds, and that is no pause.
_LONGEST_GAP_S = _LOOK_EVERY_S + 1
# A process that used more CPU time than this in a gap was not frozen: a long call only held Python's GIL.
_MOST_CPU_IN_GAP_S = 2 * _LOOK_EVERY_S
_RECENT_S = 60


@dataclass(frozen=True)
class _Clocks:
    """One reading of the controller's clocks. UTC is read between two readings of the monotonic clock."""

    before_s: float
    utc_s: float
    after_s: float
    cpu_s: float

    @classmethod
    def now(cls) -> "_Clocks":
        return cls(time.monotonic(), time.time(), time.monotonic(), time.process_time())

    def pause_since(self, earlier: "_Clocks") -> str | None:
        """Describe the pause between an earlier reading and this one. `None` if there was none."""
        # On Linux and on macOS the monotonic clock stands still during sleep, while UTC goes on.
        longest_awake_s = self.after_s - earlier.before_s
        if self.utc_s - earlier.utc_s > longest_awake_s + LEAST_CLOCK_JUMP_S:
            return SLEPT
        used_cpu_s = self.cpu_s - earlier.cpu_s
        if longest_awake_s > _LONGEST_GAP_S and used_cpu_s < _MOST_CPU_IN_GAP_S:
            return FROZEN
        return None


class PauseWatch:
    """The controller's pauses so far. `watching_for_pauses` makes one."""

    def __init__(self) -> None:
        self._pauses: list[str] = []
        self._latest_at_s: float | None = None
        self._clocks = _Clocks.now()
        self._looking = threading.Lock()

    def mark(self) -> int:
        """Mark this moment, for `pause_since`."""
        self.look()
        return len(self._pauses)

    def pause_since(self, mark: int) -> str | None:
        """Describe the pause that there was since `mark`. `None` if there was none."""
        self.look()
        pauses = self._pauses[mark:]
        # A long stop is noted as both STOPPED and FROZEN, so the most specific cause is chosen.
        return next((pause for pause in (STOPPED, SLEPT, FROZEN) if pause in pauses), None)

    def has_just_resumed(self) -> bool:
        """Whether a pause ended within the last minute, so that the network may not be back yet."""
        self.look()
        return self._latest_at_s is not None and time.monotonic() - self._latest_at_s < _RECENT_S

    def look(self) -> None:
        """Compare the clocks with their last reading."""
        with self._looking:
            clocks = _Clocks.now()
            pause = clocks.pause_since(self._clocks)
            self._clocks = clocks
            if pause:
                self.note(pause)

    def note(self, pause: str) -> None:
        """Record a pause that has just ended. It takes no lock, so a signal's handler may call it."""
        self._pauses.append(pause)
        self._latest_at_s = time.monotonic()


@contextlib.contextmanager
def watching_for_pauses() -> Iterator[PauseWatch]:
    """Watch the controller for the length of a `with` block."""
    watch = PauseWatch()
    has_ended = threading.Event()

    def keep_looking() -> None:
        while not has_ended.wait(_LOOK_EVERY_S):
            watch.look()

    threading.Thread(target=keep_looking, daemon=True).start()
    try:
        with _noting_stops(watch):
            yield watch
    finally:
        has_ended.set()


@contextlib.contextmanager
def _noting_stops(watch: PauseWatch) -> Iterator[None]:
    """Note each SIGCONT as a pause. Unlike a gap in time, it shows even the shortest stop, and never a busy machine."""
    if threading.current_thread() is not threading.main_thread():  # No other thread may set a handler.
        yield
        return
    earlier_handler = signal.getsignal(signal.SIGCONT)

    def note_stop(number: int, frame: FrameType | None) -> None:
        watch.note(STOPPED)
        if callable(earlier_handler):
            earlier_handler(number, frame)

    signal.signal(signal.SIGCONT, note_stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGCONT, earlier_handler or signal.SIG_DFL)
