"""The text of a new testbed file, and saving it without losing the user's own."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import yaml

from pqlab.errors import PqlabError, say
from pqlab.folders import disk_errors
from pqlab.resources import shipped
from pqlab.workflows.new_testbed.inspection import FoundHost

_HEADING = (
    "# Written by `pqlab testbed init`, and yours to edit. docs/reference/testbeds.md explains every key."
)
_LAN = "path: lan  # the clients dial the server over your ordinary network"
_FIVE_G = """\
# pqlab starts Open5GS and UERANSIM, which you install, so the RAN is emulated: there is no radio.
# For a modem, a gNB on its own host or a core that runs already, see docs/how-to/five-g-lab.md.
path: 5g  # a trial is saved only if its traffic crossed the 5G tunnels"""
_ROLES = {
    "client": "starts the handshakes",
    "server": "answers the handshakes",
    "core": "runs the 5G core and the gNB",
}


def testbed_text(hosts: Sequence[FoundHost]) -> str:
    """Write the file for `hosts`, which are named ue1, ue2 and so on, and `core`."""
    has_core = any(host.role == "core" for host in hosts)
    lines = [_HEADING, "", _FIVE_G if has_core else _LAN, "", "hosts:"]
    for number, host in enumerate(hosts, 1):
        name = "core" if host.role == "core" else f"ue{number}"
        lines.append(f"  {name}:  # {_as_comment(host.machine)}")
        lines += [f"    {line}" for line in _host_lines(host)]
    return "\n".join(lines) + "\n"


def _host_lines(host: FoundHost) -> list[str]:
    lines = [f"role: {host.role}  # {_ROLES[host.role]}", _pair("ssh", host.ssh)]
    if host.wired_address:
        lines.append(
            f"{_pair('address', host.wired_address)}  # its wired address; SSH reached it another way"
        )
    if host.sensor:
        remark = "the sensor that measures its energy"
        if host.sensor.power_mw is None:
            remark = "unreadable when this file was written; `pqlab doctor` gives the remedy"
        lines.append(f"power: {host.sensor.sensor}  # {remark}")
    elif host.role != "core":
        lines.append("# No power sensor could be read. To measure energy here, see docs/method/energy.md.")
    return lines


def _as_comment(text: str) -> str:
    """Leave out whatever would end a comment, or is not allowed in YAML."""
    return "".join(character for character in text if character.isprintable())


def _pair(key: str, text: str) -> str:
    """Write `key: text`, in quotes where YAML would read the text as something else."""
    style = None if text.isprintable() else '"'  # Only double quotes keep a line break on one line.
    return yaml.safe_dump({key: text}, default_style=style, allow_unicode=True, width=math.inf).strip()


def require_free(file: Path) -> None:
    """Refuse a `file` that cannot become a new testbed file."""
    if file.suffix.casefold() not in (".yml", ".yaml"):
        raise PqlabError(f"{file} is no name for a testbed file. Give `--out` one that ends in .yml.")
    if not file.parent.is_dir():
        raise PqlabError(f"there is no folder {file.parent}. Make it, or give `--out` another place.")
    if os.path.lexists(file) and not _is_unedited_example(file):
        raise PqlabError(
            f"{file} exists, and pqlab overwrites nothing. Remove it, or name another file with `--out FILE.yml`."
        )


def _is_unedited_example(file: Path) -> bool:
    """Whether `file` is, byte for byte, the example of `pqlab new`. It then holds nothing of the user's."""
    example = (shipped("template") / "lab.yml").read_bytes()
    if file.is_symlink() or not file.is_file() or file.stat().st_size != len(example):
        return False
    return file.read_bytes() == example


def save(file: Path, text: str) -> None:
    """Write a new `file`. After a failed write, no part of it is left."""
    require_free(file)  # Again, since looking at the hosts may have taken minutes.
    with disk_errors(file.parent):
        replaces_example = _is_unedited_example(file)
        if replaces_example:
            file.unlink()
        file.touch(exist_ok=False)
        try:
            file.write_text(text, encoding="utf-8")
        except OSError:
            file.unlink()
            raise
    say(f"wrote {file}, in place of the unedited example" if replaces_example else f"wrote {file}")
