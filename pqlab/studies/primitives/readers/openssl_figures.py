"""The figures of `openssl speed`, which gives each operation a time and a rate. A missing one is NaN."""

import math

CPU_TIME_NOTE = (
    "OpenSSL's times are the process's user CPU time, not elapsed time, unless it ran with -elapsed."
)

_RATE_STEP = 0.1  # OpenSSL prints a rate with one decimal.


def are_consistent(time_s: float, rate: float, time_step_s: float, tolerance: float) -> bool:
    """Whether a time is 1 ÷ its rate, to within their rounding and the fraction `tolerance`."""
    if time_s < 0 or rate < 0:
        return False
    if math.isnan(time_s) or math.isnan(rate) or rate == 0:
        return True
    allowed_gap_s = time_step_s + _rate_step_s(rate) + tolerance / rate
    return abs(time_s - 1 / rate) <= allowed_gap_s


def mean_us(time_s: float, rate: float, time_step_s: float) -> float:
    """Take the time of a call from whichever of the two figures was printed more precisely."""
    # The rate is `inf` if no CPU time passed, and 0 if a call took so long that its rate was rounded away.
    if math.isnan(rate) or rate == 0:
        return 1e6 * time_s if time_s > 0 else math.nan
    if time_step_s < _rate_step_s(rate) and time_s > 0:
        return 1e6 * time_s
    return 1e6 / rate


def _rate_step_s(rate: float) -> float:
    """The time is 1 ÷ rate, so the rate's last printed digit changes it by this much."""
    return _RATE_STEP / rate / rate
