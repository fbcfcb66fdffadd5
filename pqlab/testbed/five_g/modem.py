"""A modem's signal, as ModemManager's `mmcli` reports it. pqlab only reads, and changes no setting."""

import json
from dataclasses import dataclass
from typing import Any

from pqlab.testbed.health import Finding
from pqlab.testbed.host import Host

_TECHNOLOGIES = ("5g", "lte")
# mmcli prints "--" for a missing value, and passes on the -32768 with which some modems say the same.
_LOWEST_REAL_READING = -200


@dataclass(frozen=True)
class Signal:
    """One radio technology's reading. If there is none at all, `signal_error` says why."""

    technology: str | None = None
    rsrp_dbm: float | None = None
    rsrq_db: float | None = None
    snr_db: float | None = None
    signal_error: str | None = None


class _NoAnswerError(Exception):
    """mmcli is not installed, or it failed."""


@dataclass(frozen=True)
class Modem:
    """A modem that ModemManager knows."""

    host: Host
    path: str
    """ModemManager's name for it."""

    def read_signal(self) -> list[Signal]:
        """Read the signal of each technology, 5G first. A modem in non-standalone mode has LTE too."""
        try:
            reported = _ask(self.host, "--modem", self.path, "--signal-get")["modem"]["signal"]
        except _NoAnswerError as error:
            return [Signal(signal_error=str(error))]
        readings = []
        for technology in _TECHNOLOGIES:
            values = reported.get(technology, {})
            reading = Signal(
                technology,
                rsrp_dbm=_number(values.get("rsrp")),
                rsrq_db=_number(values.get("rsrq")),
                snr_db=_number(values.get("snr")),
            )
            is_empty = reading == Signal(technology)
            if not is_empty:
                readings.append(reading)
        return readings or [Signal(signal_error="ModemManager has no reading")]


def find_modem(host: Host) -> Modem | None:
    """Find the modem behind the `interface` of `host`, if ModemManager knows of one."""
    try:
        for path in _ask(host, "--list-modems")["modem-list"]:
            if host.spec.interface in _interfaces_of(host, path):
                return Modem(host, path)
    except _NoAnswerError:
        pass
    return None


def check_signal(host: Host) -> Finding:
    """Check that the modem of `host` reports a 5G signal."""
    modem = find_modem(host)
    if modem is None:
        detail = f"mmcli shows no modem connected through {host.spec.interface}, so no signal will be stored"
        return Finding(host.name, "signal", "note", detail)
    signal = modem.read_signal()[0]
    if signal.signal_error:
        fix = f"Have the modem report it each second: `sudo mmcli --modem {modem.path} --signal-setup=1`."
        return Finding(
            host.name, "signal", "warning", f"the signal is not known ({signal.signal_error})", fix
        )
    if signal.technology != "5g":
        fix = "Check the modem's allowed modes and the cell. A run would still be labelled 5G."
        return Finding(host.name, "signal", "warning", "the modem reports an LTE signal and no 5G one", fix)
    return Finding(host.name, "signal", "ok", f"the 5G signal's RSRP is {signal.rsrp_dbm} dBm")


def _interfaces_of(host: Host, modem_path: str) -> list[str]:
    """The interfaces of a modem's connections. Its list of ports would miss a multiplexed one, such as qmapmux0.0."""
    bearers = _ask(host, "--modem", modem_path)["modem"]["generic"]["bearers"]
    return [_ask(host, "--bearer", bearer)["bearer"]["status"]["interface"] for bearer in bearers]


def _ask(host: Host, *arguments: str) -> dict[str, Any]:
    result = host.run("mmcli", *arguments, "--output-json")
    if result.status != 0:
        raise _NoAnswerError(result.stderr or "mmcli failed")
    _login_shells_output, _, last_line = result.output.strip().rpartition("\n")
    try:
        answer: dict[str, Any] = json.loads(last_line)
    except ValueError:
        raise _NoAnswerError("mmcli's answer is not JSON") from None
    return answer


def _number(text: str | None) -> float | None:
    try:
        # mmcli writes the decimal mark of the host's locale.
        value = float(str(text).replace(",", "."))
    except ValueError:
        return None
    return value if value > _LOWEST_REAL_READING else None
