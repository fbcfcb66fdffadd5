"""One line of the benchmark's report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """A measured value, and the target that it has to meet, if it has one."""

    measure: str
    value: float
    unit: str
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_missed(self) -> bool:
        """Whether the value misses its target. NaN misses any."""
        meets_lower = self.at_least is None or self.value >= self.at_least
        meets_upper = self.at_most is None or self.value <= self.at_most
        return not (meets_lower and meets_upper)

    def __str__(self) -> str:
        return (
            f"{self.measure:62} {self.value:8.3g} {self.unit:3} {self._verdict()}\n    {self.detail}".rstrip()
        )

    def _verdict(self) -> str:
        bounds = []
        if self.at_least is not None:
            bounds.append(f"≥ {self.at_least:g}")
        if self.at_most is not None:
            bounds.append(f"≤ {self.at_most:g}")
        if not bounds:
            return ""
        outcome = "MISSED" if self.is_missed else "met"
        return f"{outcome} (target {' and '.join(bounds)})"
