"""The readings that a board's stand-in `vcgencmd` replays."""

import os
import re
import shlex
from pathlib import Path

from support.sensors import pmic_reading

# The project may not redistribute others' captures of a real Pi. To replay some, name a folder in which
# idle.txt and busy.txt each hold the output of one `vcgencmd pmic_read_adc`.
_CAPTURES_VARIABLE = "PQLAB_PMIC_CAPTURES"
_INVENTED_W = {"idle": 2.0, "busy": 5.0}


def reading(state: str) -> str:
    """Return what `vcgencmd pmic_read_adc` prints on a board that is `idle` or `busy`."""
    captures = os.environ.get(_CAPTURES_VARIABLE)
    if captures:
        return Path(captures, f"{state}.txt").read_text()
    return pmic_reading(_INVENTED_W[state])


def write_readings(root: Path) -> None:
    """Put the readings where the stand-in looks for them, each as a shell command that prints it."""
    folder = root / "usr/share/vcgencmd"
    folder.mkdir(parents=True)
    for state in _INVENTED_W:
        (folder / f"{state}.sh").write_text(f"printf %s {shlex.quote(reading(state))}\n")


def watts(state: str) -> float:
    """Add up current times voltage over the rails of a reading."""
    amps = dict(re.findall(r"(\w+)_A current\(\d+\)=([\d.]+)A", reading(state)))
    volts = dict(re.findall(r"(\w+)_V volt\(\d+\)=([\d.]+)V", reading(state)))
    return sum(float(amps[rail]) * float(volts[rail]) for rail in amps)
