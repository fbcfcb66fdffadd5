"""A diagram of the hosts and the path of a run, drawn from its manifest."""

import string
import textwrap
from dataclasses import dataclass

import matplotlib.figure
from matplotlib.axes import Axes

from pqlab.exhibits import plots
from pqlab.exhibits.built_in_figure import drawing
from pqlab.exhibits.figure import Figure
from pqlab.exhibits.style import COLUMN_IN, Style
from pqlab.printable import one_line
from pqlab.records import HostIdentity
from pqlab.results import host_words
from pqlab.results.run import Run
from pqlab.text.formatting import abridged, capitalised, counted, paragraph

_MACHINE_FILLS = ("#dbe9f6", "#fde6cc", "#dff0d8", "#ece0f2", "#f6dcdc", "#eeeeee")
_LINE_CHARACTERS = 20
_MOST_NAMED_HOSTS = 2
_FONT_PT = 6.5
_LINE_HEIGHT_IN = 0.115
_LINKS = {"loopback": "loopback", "emulated": "emulated\nlink", "lan": "LAN", "external": "unexamined\npath"}

# A place is a fraction of the diagram's width and of its height.
Place = tuple[float, float]


@dataclass(frozen=True)
class _Box:
    """One party to the traffic, and the hosts on which it ran."""

    title: str
    details: list[str]
    hosts: dict[str, HostIdentity]
    place: Place


@dataclass(frozen=True)
class _Link:
    start: _Box
    end: _Box
    label: str


@dataclass(frozen=True)
class _Layout:
    boxes: list[_Box]
    links: list[_Link]


def draw_testbed(run: Run) -> Figure:
    """Draw a run's clients, its server and what lay between them. Each box says on which machine it ran."""
    layout = _five_g_layout(run) if run.five_g else _direct_layout(run)
    machines = _machines_of(layout.boxes)
    texts = [_text_of(box, list(machines)) for box in layout.boxes]
    row_count = 2 if run.five_g else 1
    tallest_lines = max(text.count("\n") + 1 for text in texts)

    with drawing(Style(COLUMN_IN)):
        figure = matplotlib.figure.Figure()
        axes = figure.subplots()
        axes.set(xlim=(0, 1), ylim=(0, 1))
        axes.set_axis_off()
        for link in layout.links:
            _draw_link(axes, link)
        for box, text in zip(layout.boxes, texts, strict=True):
            _draw_box(axes, box, text, list(machines))
        finished = plots.finish(figure, panel_height_in=row_count * (tallest_lines + 2.5) * _LINE_HEIGHT_IN)
    return Figure("paper-testbed", _caption(run, machines), finished)


def _direct_layout(run: Run) -> _Layout:
    if not run.clients:
        return _Layout([_end(run, "server", (0.5, 0.5))], [])
    client = _end(run, "client", (0.17, 0.5))
    server = _end(run, "server", (0.83, 0.5))
    if run.record.path == "none":
        return _Layout([client, server], [])
    label = "\nand ".join(_LINKS.get(path, path) for path in run.record.path.split("+"))
    return _Layout([client, server], [_Link(client, server, label)])


def _five_g_layout(run: Run) -> _Layout:
    assert run.five_g is not None
    access = f"{run.five_g.ran} RAN"
    client = _end(run, "client", (0.15, 0.75))
    base_station = _network_part(run, "gnb", "Base station", "nr-gnb", (0.85, 0.75))
    core = _network_part(run, "core", "5G core (UPF)", "open5gs-upfd", (0.85, 0.25))
    server = _end(run, "server", (0.15, 0.25))
    links = [_Link(client, base_station, access), _Link(base_station, core, "")]
    if run.five_g.has_n6_server:
        links.append(_Link(core, server, "data network (N6)"))
    else:
        links.append(_Link(server, base_station, access))
    return _Layout([client, base_station, core, server], links)


def _end(run: Run, role: str, place: Place) -> _Box:
    """Make the box of the clients or of the server."""
    names = run.record.hosts_in_role(role)
    title = capitalised(role if len(names) == 1 else counted(len(names), role))
    if run.five_g and (role == "client" or not run.five_g.has_n6_server):
        title += " (UE)"
    details = []
    if names != [role]:
        details.append(abridged([one_line(name) for name in names], _MOST_NAMED_HOSTS))
    if any(run.power_sources[name].has_readings for name in names):
        details.append("with power readings")
    return _Box(title, details, {name: run.record.hosts[name] for name in names}, place)


def _network_part(run: Run, role: str, title: str, program: str, place: Place) -> _Box:
    """Make the box of a part of the 5G network. A lab's own network may have no host that the run knows."""
    hosts = {name: host for name, host in run.record.network_hosts.items() if host.role == role}
    versions = [version for key, version in run.record.forwarders.items() if key.startswith(f"{program} on ")]
    return _Box(title, list(dict.fromkeys(versions)), dict(hosts), place)


def _machine_key(name: str, host: HostIdentity) -> str:
    """Tell machines apart. A host that gave no identifier counts as a machine of its own."""
    return host.machine_id or f"host {name}"


def _machines_of(boxes: list[_Box]) -> dict[str, HostIdentity]:
    machines: dict[str, HostIdentity] = {}
    for box in boxes:
        for name, host in box.hosts.items():
            machines.setdefault(_machine_key(name, host), host)
    return machines


def _machine_numbers(box: _Box, machines: list[str]) -> list[int]:
    return sorted({machines.index(_machine_key(name, host)) for name, host in box.hosts.items()})


def _letter(machine_number: int) -> str:
    letters = string.ascii_uppercase
    return letters[machine_number] if machine_number < len(letters) else str(machine_number + 1)


def _text_of(box: _Box, machines: list[str]) -> str:
    letters = [_letter(number) for number in _machine_numbers(box, machines)]
    if not letters:
        machine = "host not recorded"
    else:
        machine = f"{'machine' if len(letters) == 1 else 'machines'} {abridged(letters, 3)}"
    lines = [box.title]
    for detail in [*box.details, machine]:
        lines += textwrap.wrap(detail, _LINE_CHARACTERS, max_lines=2, placeholder="…")
    return "\n".join(lines)


def _draw_box(axes: Axes, box: _Box, text: str, machines: list[str]) -> None:
    numbers = _machine_numbers(box, machines)
    fill = _MACHINE_FILLS[numbers[0] % len(_MACHINE_FILLS)] if len(numbers) == 1 else "white"
    frame = {"boxstyle": "round,pad=0.5", "facecolor": fill, "edgecolor": "0.3", "linewidth": 0.6}
    axes.text(*box.place, text, ha="center", va="center", size=_FONT_PT, bbox=frame, in_layout=False)


def _draw_link(axes: Axes, link: _Link) -> None:
    across = [link.start.place[0], link.end.place[0]]
    up = [link.start.place[1], link.end.place[1]]
    axes.plot(across, up, color="0.3", linewidth=0.9)
    if link.label:
        behind = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        middle = (sum(across) / 2, sum(up) / 2)
        axes.text(*middle, link.label, ha="center", va="center", size=_FONT_PT, bbox=behind, in_layout=False)


def _caption(run: Run, machines: dict[str, HostIdentity]) -> str:
    letters_by_kind: dict[str, list[str]] = {}
    for machine_number, host in enumerate(machines.values()):
        letters_by_kind.setdefault(host_words.describe_machine(host), []).append(_letter(machine_number))
    sentences = [
        f"The testbed of the {run.study} study, drawn from the run's record.",
        f"Its path was {host_words.describe_path(run.record)}." if run.record.path != "none" else "",
    ]
    if run.five_g and not run.five_g.has_n6_server:
        sentences.append(
            "Every packet goes through the base station to the core, and back out to the other UE."
        )
    for kind, letters in letters_by_kind.items():
        sentences.append(f"{'Machine' if len(letters) == 1 else 'Machines'} {abridged(letters, 6)}: {kind}.")
    return paragraph(*sentences)
