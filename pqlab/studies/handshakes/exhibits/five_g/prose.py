"""The paragraphs on the 5G user plane."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits.text import Numbers
from pqlab.results import host_words
from pqlab.results.comparison import compare
from pqlab.results.five_g_path import FiveGPath
from pqlab.studies.handshakes.exhibits.five_g import common
from pqlab.studies.handshakes.run import HandshakeRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, number, paragraph, suite_name
from pqlab.tls.analysis import user_plane
from pqlab.tls.analysis.summary import is_of_suite
from pqlab.tls.exhibits.five_g import NOT_5G

_PLACES = {
    "round_trips_ms": "in round trips",
    "ue_ms": "in nr-ue",
    "gnb_ms": "in nr-gnb",
    "upf_ms": "in the UPF",
    "loss_ms": "from loss",
    "rest_ms": "in the rest",
}


@exhibit
def five_g_text(run: HandshakeRun, lan: HandshakeRun | None) -> Text:
    """Describe how the 5G path was built and proved, what time (ms) it added, and where it dropped packets.

    Args:
        run: A measured run of the handshake study. Off a 5G path, the text says so.
        lan: The same hosts without the tunnels, as from `run.lan_twin()`. With `None`, the text says so.
    """
    if run.five_g is None:
        return Text("five-g", {"absent": NOT_5G})
    numbers = Numbers()
    paragraphs = {
        "absent": "",
        "proof": " ".join([_ends(run.five_g), _proof(numbers, run), *_network(run, run.five_g)]),
        "added": _ratios(numbers, run, lan),
        "parts": _parts(numbers, run, lan),
        "drops": _drops(numbers, run),
    }
    if lan is not None:
        paragraphs = common.basis_of_difference(run, lan).added_to_each(paragraphs)
    return Text("five-g", paragraphs, numbers)


def _ends(path: FiveGPath) -> str:
    """Say what the client and the server were in the 5G network."""
    if path.interfaces:
        declared = listed(f"{interface} on {host}" for host, interface in path.interfaces.items())
        ends = (
            f"The testbed file named {declared} as the way into the network, and declared the RAN {path.ran}."
        )
    elif path.has_n6_server:
        ends = "Each client was a UERANSIM UE."
    else:
        ends = "Client and server were UERANSIM UEs."
    if path.has_n6_server:
        ends += " The server stood behind the UPF."
    return ends


def _proof(numbers: Numbers, run: HandshakeRun) -> str:
    by_host = run.table("user_plane").drop_duplicates(["trial", "host"])
    megabytes = numbers.note("tunnel megabytes", number(by_host["tunnel_bytes_sent"].sum() / 1e6))
    counted_bytes = "the TLS bytes"
    if run.table("summary")["bytes_sent"].isna().all():
        counted_bytes = "the keys and a signature"
    return (
        f"In every trial, each tunnel's byte counters accounted for {counted_bytes} of its completed handshakes; "
        f"the UEs sent {megabytes} MB through them in all."
    )


def _network(run: HandshakeRun, path: FiveGPath) -> list[str]:
    sentences = []
    if path.one_machine:
        sentences.append(
            "The core, the gNB and each end had a network stack of their own on one machine, and shared its cores."
        )
    else:
        sentences.append(path.power_note())
        for name, host in run.record.network_hosts.items():
            role = host.role.replace("gnb", "gNB")
            sentences.append(f"The {role} ran on {name} ({host_words.describe_machine(host)}).")
    if run.record.forwarders:
        programs = listed(f"{name} ({version})" for name, version in run.record.forwarders.items())
        sentences.append(f"The programs were {programs}.")
    if path.n2_over_tcp:
        sentences.append(
            "The kernel had no SCTP, so a preloaded library carried the gNB's signalling (N2) over TCP; no packet "
            "of a handshake passes through it."
        )
    if path.libcurl_replaced:
        sentences.append(
            "The core's other functions used conda-forge's libcurl in place of the system's faulty one."
        )
    return sentences


def _ratios(numbers: Numbers, run: HandshakeRun, lan: HandshakeRun | None) -> str:
    if lan is None:
        return common.NO_LAN_RUN
    ratios = compare(run, lan).ratios.query("metric == 'latency_ms'")
    if ratios.empty:
        return common.NO_SHARED_CELL
    level = ratios["concurrency"].min()
    cells = ratios[ratios["concurrency"] == level].sort_values("ratio").to_dict("records")
    span = _ratio_and_suite(numbers, "least ratio", cells[0])
    if len(cells) > 1:
        most = _ratio_and_suite(numbers, "most ratio", cells[-1])
        span = f"from {span} to {most}"
    return (
        f"The same hosts were also measured without the tunnels, over {host_words.describe_path(lan.record)}. "
        f"With {counted(level, 'client')}, the ratio of the latency with the user plane to that without was "
        f"{span}. The two were separate runs, so any drift between them is part of that ratio."
    )


def _ratio_and_suite(numbers: Numbers, name: str, cell: Mapping[str, Any]) -> str:
    ratio = numbers.note(name, estimate(cell, "ratio"))
    return f"{ratio} ({suite_name(cell['kem'], cell['signature'])})"


def _parts(numbers: Numbers, run: HandshakeRun, lan: HandshakeRun | None) -> str:
    """Describe the split for the fastest suite, whose own work hides the path the least."""
    if lan is None or common.why_no_added_time(run, lan):
        return ""
    cells = run.added_time(lan)
    lightest = cells[cells["concurrency"] == cells["concurrency"].min()]
    fastest = lightest.loc[lightest["lan_latency_ms"].idxmin()]
    suite = (fastest["kem"], fastest["signature"])
    of_suite = cells[is_of_suite(cells, suite)]
    by_load = of_suite.sort_values("concurrency").to_dict("records")
    sentences = [
        f"{suite_name(*suite)} had the lowest mean without the tunnels.",
        _split(numbers, "light", by_load[0]),
    ]
    loaded = common.heaviest_steady_cell(run, lan, by_load[1:])
    if loaded:
        sentences.append(_split(numbers, "heavy", loaded))
    return paragraph(*sentences, common.missing_parts_note(of_suite))


def _split(numbers: Numbers, load: str, cell: Mapping[str, Any]) -> str:
    parts = []
    for part, place in _PLACES.items():
        if pd.notna(cell[part]):
            size_ms = numbers.note(f"{load} {common.PART_NAMES[part]}", estimate(cell, part, decimals=2))
            parts.append(f"{size_ms} ms {place}")
    added = numbers.note(f"{load} added", estimate(cell, "added_ms", decimals=2))
    return f"With {counted(cell['concurrency'], 'client')}, the user plane added {added} ms to it: {listed(parts)}."


def _drops(numbers: Numbers, run: HandshakeRun) -> str:
    dropped = run.table("drops")
    if dropped.empty:
        return common.NO_DROPS
    summary = run.table("summary")
    affected = summary[summary["dropped_packets"] > 0]
    packets = numbers.note("dropped packets", counted(dropped["packets"].sum(), "packet"))
    return (
        f"The user plane dropped {packets}, in {len(affected)} of {counted(len(summary), 'cell')}. Drops began at "
        f"{counted(affected['concurrency'].min(), 'client')}. The queues that overflowed were those of "
        f"{user_plane.describe_places(dropped)}."
    )
