"""Tables of handshakes over a link with delay."""

from dataclasses import replace

import pandas as pd

from pqlab.exhibits.unlike_code import NO_SUITES
from pqlab.studies.network.analysis.effects import kind_of
from pqlab.studies.network.columns import INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import (
    T_INTERVALS,
    Row,
    explain_marks,
    handshake_text,
    latency_text,
    unrounded,
)
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import estimate, number, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits.suites import suites_of

_Entries = dict[tuple[str, str], str]
"""A row's texts, by their column's group and heading."""

_ON_QUIC = (
    "QUIC needs only one, but its window holds less: its packets have 1,200 bytes, and it sends one fewer than "
    "the window before it waits. Until the client has answered, the amplification limit also holds a QUIC server "
    "to three times what it received. A round trip that either would cost counts for slow start. QUIC's bytes are "
    "those of the TLS messages."
)


@exhibit
def delay_table(run: NetworkRun) -> Table:
    """Tabulate each suite's mean latency (ms) against the round trip.

    Args:
        run: A measured run of the network study.
    """
    key = "network-delay"
    title = "Mean latency (ms) against the round trip"
    cells = views.by_delay(run)
    if cells.empty:
        return captions.NO_DELAYS.table(key, title)

    rtt_by_delay = cells.groupby("delay_ms")["achieved_rtt_ms"].mean()
    columns = [("", "Suite"), ("", "Kind")]
    columns += [("Round trip achieved (ms)", number(rtt_ms)) for rtt_ms in rtt_by_delay]

    by_cell = cells.set_index([*SUITE, "delay_ms"]).to_dict("index")
    rows = []
    for kem, signature in suites_of(cells):
        latencies = [latency_text(by_cell.get((kem, signature, delay_ms))) for delay_ms in rtt_by_delay.index]
        rows.append([suite_name(kem, signature), kind_of(kem, signature), *latencies])

    what = explain_marks(f"{title}. {captions.held_constant(cells, 'delay_ms')}", rows)
    caption = captions.caption(run, what, cells, T_INTERVALS)
    data = unrounded(cells, "achieved_rtt_ms", "latency_ms")
    return Table(key, caption, columns, rows, data, text_columns=2)


@exhibit
def round_trips_table(run: NetworkRun) -> Table:
    """Tabulate the round trips that each handshake took, beside those that the size of its flights predicts.

    Args:
        run: A measured run of the network study.
    """
    key = "network-round-trips"
    title = "Round trips until the client has verified the server, TCP's included"
    handshakes = views.round_trips(run)
    if handshakes.empty:
        return captions.NO_ROUND_TRIPS.table(key, title)

    has_quic = captions.uses_quic(handshakes)
    if has_quic:
        title = "Round trips until the client has verified the server, with TCP's opening where there is one"
    has_usual_windows = (handshakes["initial_window_packets"] == INITIAL_WINDOW_SEGMENTS).all()
    # Otherwise a flight of over ten segments is the only cause of a further round trip.
    has_several_causes = has_quic or not has_usual_windows or handshakes["hello_retry"].any()

    entries = []
    for handshake in handshakes.to_dict("records"):
        entry = {("", "Handshake"): handshake_text(handshake), ("", "Link"): handshake["link"]}
        if not has_several_causes:
            entry["", "Why more than two"] = _oversized_flights(handshake)
        entry |= _flight_entries(handshake, "Packets" if has_quic else "Segments")
        if has_several_causes:
            entry |= _cause_entries(handshake, handshakes)
        entry["Round trips", "Predicted"] = str(handshake["predicted_round_trips"])
        entry["Round trips", "Measured"] = estimate(handshake, "round_trips", decimals=2)
        entries.append(entry)

    window = "the server's initial window, in packets"
    if not has_several_causes:
        window = f"a window of {INITIAL_WINDOW_SEGMENTS} segments"
    what = (
        f"{title}: the median latency, less both sides' CPU time, over the round trip achieved. The prediction "
        f"is slow start from {window}; pacing adds a fraction to a flight that outgrows it."
    )
    if has_several_causes:
        what += f" The client's window is always {INITIAL_WINDOW_SEGMENTS}."
        what += " TCP with TLS needs two round trips at least."
    if has_quic:
        what += f" {_ON_QUIC}"
    if handshakes["hello_retry"].any():
        what += " The flights are those after any retry."
    caption = captions.caption(
        run, what, views.cells_behind(run, handshakes), T_INTERVALS, compared=NO_SUITES
    )
    rows = [list(entry.values()) for entry in entries]
    text_columns = 2 if has_several_causes else 3
    return Table(key, caption, list(entries[0]), rows, run.table("round_trips"), text_columns=text_columns)


@exhibit
def quic_table(run: NetworkRun) -> Table:
    """Tabulate the round trips of a run with QUIC. It is `round_trips_table` under a key of its own.

    A paper can then print it beside the table of another run.

    Args:
        run: A measured run of the network study.
    """
    key = "network-quic"
    if not captions.uses_quic(views.round_trips(run)):
        return captions.NO_QUIC.table(key, "Round trips over TCP and over QUIC")
    return replace(round_trips_table(run), key=key)


def _flight_entries(handshake: Row, packets_heading: str) -> _Entries:
    entries = {}
    for side, group in (("client", "Client's flight"), ("server", "Server's flight")):
        entries[group, "Bytes"] = f"{handshake[f'{side}_flight_bytes']:,.0f}"
        entries[group, packets_heading] = f"{handshake[f'{side}_flight_segments']:,.0f}"
    return entries


def _cause_entries(handshake: Row, handshakes: pd.DataFrame) -> _Entries:
    """Give the server's window, and the round trips that each cause should add, if any row can have that cause."""
    added = {}
    if handshakes["hello_retry"].any():
        added["Retry"] = int(handshake["hello_retry"])
    added["Slow start"] = handshake["window_round_trips"]
    if captions.uses_quic(handshakes):
        added["Amplification limit"] = handshake["amplification_round_trips"]

    entries = {("Server's flight", "Initial window"): f"{handshake['initial_window_packets']:,}"}
    for cause, count in added.items():
        entries["Round trips added by", cause] = f"+{count}" if count else ""
    return entries


def _oversized_flights(handshake: Row) -> str:
    """Name the flights that do not fit TCP's usual initial window."""
    clients_is_oversized = handshake["client_flight_segments"] > INITIAL_WINDOW_SEGMENTS
    servers_is_oversized = handshake["server_flight_segments"] > INITIAL_WINDOW_SEGMENTS
    if clients_is_oversized and servers_is_oversized:
        return "both flights"
    if clients_is_oversized:
        return "the client's flight"
    if servers_is_oversized:
        return "the server's flight"
    return ""
