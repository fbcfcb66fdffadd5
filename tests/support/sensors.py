"""Stand-ins for a Pi's firmware, for sysfs and for a power meter. No number from them is a measurement."""

import os

RAILS = (
    *("3V7_WL_SW", "3V3_SYS", "1V8_SYS", "DDR_VDD2", "DDR_VDDQ", "1V1_SYS"),
    *("0V8_SW", "VDD_CORE", "3V3_DAC", "3V3_ADC", "0V8_AON", "HDMI"),
)

# It is busy if the agent that asks has more threads than an idle one's four.
_VCGENCMD = """#!/bin/sh
here=${0%/*}
set -- "$1" /proc/$PPID/task/*
state=idle; [ $# -gt 5 ] && state=busy
[ -f "$here/$1.$state" ] && exec cat "$here/$1.$state"
[ -f "$here/$1" ] && exec cat "$here/$1"
echo 'error=1 error_msg="Command not registered"'
"""


def pmic_reading(watts):
    """Eleven rails draw 0.05 A at 2 V, 1.1 W in all. The core draws the rest at 0.8 V."""
    amps = dict.fromkeys(RAILS, 0.05) | {"VDD_CORE": (watts - 1.1) / 0.8}
    volts = dict.fromkeys(RAILS, 2.0) | {"VDD_CORE": 0.8, "EXT5V": 5.1, "BATT": 0.0}
    lines = []
    for rail, value in amps.items():
        lines.append(f"{rail:>10}_A current({len(lines)})={value:.8f}A\n")
    for rail, value in volts.items():
        lines.append(f"{rail:>10}_V volt({len(lines)})={value:.8f}V\n")
    return "".join(lines)


def printing_watts(lines, period_s=0.05):
    """A power command that prints `lines`, in printf's notation, every `period_s` for 1,000 periods."""
    return ["sh", "-c", f"for _ in $(seq 1000); do printf '{lines}'; sleep {period_s}; done"]


def write_tree(root, files):
    """Write each file under `root`, with a final newline, and return `root`."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{content}\n")
    return root


def stand_in_pi(folder, idle_w, busy_w, celsius=55.0, throttled="0x0", governor="performance"):
    """Return the environment of a host with this firmware and sysfs."""
    firmware = {"vcgencmd": _VCGENCMD, "get_throttled": f"throttled={throttled}"}
    firmware |= {"pmic_read_adc.idle": pmic_reading(idle_w), "pmic_read_adc.busy": pmic_reading(busy_w)}
    write_tree(folder / "bin", firmware)
    (folder / "bin/vcgencmd").chmod(0o755)
    sysfs = {
        "class/thermal/thermal_zone0/type": "cpu-thermal",
        "class/thermal/thermal_zone0/temp": round(celsius * 1000),
        "devices/system/cpu/cpufreq/policy0/scaling_governor": governor,
        "devices/system/cpu/cpufreq/policy0/scaling_cur_freq": 2_400_000,
    }
    return {"PATH": f"{folder}/bin:{os.defpath}", "PQLAB_SYSFS": str(write_tree(folder / "sys", sysfs))}
