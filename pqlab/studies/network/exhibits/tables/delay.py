"""Tables of handshakes over a link with delay."""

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
    """Tabulate the round trips that each handshake took, beside those that TCP's slow start predicts.

    Args:
        run: A measured run of the network study.
    """
    key = "network-round-trips"
    title = "Round trips until the client has verified the server, TCP's included"
    handshakes = views.round_trips(run)
    if handshakes.empty:
        return captions.NO_ROUND_TRIPS.table(key, title)

    columns = [
        ("", "Handshake"),
        ("", "Link"),
        ("", "Why more than two"),
        ("Client's flight", "Bytes"),
        ("Client's flight", "Segments"),
        ("Server's flight", "Bytes"),
        ("Server's flight", "Segments"),
        ("Round trips", "Predicted"),
        ("Round trips", "Measured"),
    ]
    rows = [
        [
            handshake_text(handshake),
            handshake["link"],
            _oversized_flights(handshake),
            f"{handshake['client_flight_bytes']:,.0f}",
            f"{handshake['client_flight_segments']:,.0f}",
            f"{handshake['server_flight_bytes']:,.0f}",
            f"{handshake['server_flight_segments']:,.0f}",
            str(handshake["predicted_round_trips"]),
            estimate(handshake, "round_trips", decimals=2),
        ]
        for handshake in handshakes.to_dict("records")
    ]
    what = (
        f"{title}: the median latency, less both sides' CPU time, over the round trip achieved. The prediction "
        f"is slow start from a window of {INITIAL_WINDOW_SEGMENTS} segments; pacing adds a fraction to a flight "
        "that outgrows it."
    )
    caption = captions.caption(
        run, what, views.cells_behind(run, handshakes), T_INTERVALS, compared=NO_SUITES
    )
    return Table(key, caption, columns, rows, run.table("round_trips"), text_columns=3)


def _oversized_flights(handshake: Row) -> str:
    """Name the flights that do not fit TCP's initial window."""
    clients_is_oversized = handshake["client_flight_segments"] > INITIAL_WINDOW_SEGMENTS
    servers_is_oversized = handshake["server_flight_segments"] > INITIAL_WINDOW_SEGMENTS
    if clients_is_oversized and servers_is_oversized:
        return "both flights"
    if clients_is_oversized:
        return "the client's flight"
    if servers_is_oversized:
        return "the server's flight"
    return ""
