"""Tables of the network study."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits import footnotes
from pqlab.exhibits.table import Table
from pqlab.results.base import Results
from pqlab.studies.network.analysis.effects import INITIAL_WINDOW_SEGMENTS, kind_of
from pqlab.studies.network.analysis.trials import CELL, QUANTILES
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.run import describe_link
from pqlab.study import exhibit
from pqlab.text.formatting import MISSING, as_printed, capitalised, estimate, number, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits.suites import suites_of

_T_INTERVALS = "Intervals are 95% t intervals"
_CLUSTERED = (
    "Intervals are 95% intervals (Korn and Graubard's for shares, Woodruff's for quantiles), clustered"
)
_LABELS = ["source", "path", "shaper", "congestion_control"]


@exhibit
def delay_table(run: Results) -> Table:
    key, what = "network-delay", "Mean latency (ms) against the round trip"
    if (cells := views.by_delay(run)).empty:
        return _absent(key, what, "delay")
    delays = sorted(set(cells["delay_ms"]))
    achieved = cells.groupby("delay_ms")["achieved_rtt_ms"].mean()
    columns = [
        ("", "Suite"),
        ("", "Kind"),
        *(("Round trip achieved (ms)", number(achieved[it])) for it in delays),
    ]
    by_cell = cells.set_index([*SUITE, "delay_ms"]).to_dict("index")
    rows = [
        [suite_name(*suite), kind_of(*suite), *(_latency(by_cell.get((*suite, it))) for it in delays)]
        for suite in suites_of(cells)
    ]
    what += f". {views.held(cells, 'delay_ms')}"
    what = footnotes.with_footnotes(what, map("".join, rows))
    caption = views.caption(run, what, cells, _T_INTERVALS)
    return Table(key, caption, columns, rows, _data(cells, "achieved_rtt_ms", "latency_ms"), text_columns=2)


@exhibit
def round_trips_table(run: Results) -> Table:
    key, what = "network-round-trips", "Round trips until the client has verified the server, TCP's included"
    if (cells := views.round_trips(run)).empty:
        return _absent(key, what, "round_trips")
    columns = [("", "Handshake"), ("", "Link"), ("", "Why more than two")]
    columns += [(f"{side}'s flight", unit) for side in ("Client", "Server") for unit in ("Bytes", "Segments")]
    columns += [("Round trips", "Predicted"), ("Round trips", "Measured")]
    rows = [
        [_handshake(row), row["link"], _why(row)]
        + [
            f"{row[f'{side}_flight_{unit}']:,.0f}"
            for side in ("client", "server")
            for unit in ("bytes", "segments")
        ]
        + [str(row["predicted_round_trips"]), estimate(row, "round_trips", decimals=2)]
        for row in cells.to_dict("records")
    ]
    what += (
        ": the median latency, less both sides' CPU time, over the round trip achieved. The prediction is slow start "
        f"from a window of {INITIAL_WINDOW_SEGMENTS} segments; pacing adds a fraction to a flight that outgrows it."
    )
    caption = views.caption(run, what, views.cells_of(run).merge(cells[CELL]), _T_INTERVALS)
    return Table(key, caption, columns, rows, run.table("round_trips"), text_columns=3)


@exhibit
def packets_table(run: Results, published: Results) -> Table:
    """Abbasi's Table 12, with ours beside it."""
    key, what = "network-packets", "Packets in one handshake, both ways together"
    if (cells := views.by_mtu(run)).empty:
        return _absent(key, what, "mtu")
    theirs = published.trials().dropna(subset="data_packets").set_index(["kem", "mtu"])["data_packets"]
    cells = cells.assign(published_packets=[
        theirs.get((kem, mtu)) if (signature, handshake) == ("ECDSA-P-256", "plain") else None
        for kem, signature, mtu, handshake in cells[[*SUITE, "mtu", "handshake"]].itertuples(index=False)
    ])  # fmt: skip
    mtus, by_cell = sorted(set(cells["mtu"]), reverse=True), cells.set_index([*SUITE, "mtu"]).to_dict("index")
    printed = set(theirs.index.get_level_values("mtu"))
    columns, rows = [("", "Suite"), ("", "Bytes")], []
    columns += [
        (f"MTU {mtu}", it) for mtu in mtus for it in ("Data", "All", "Abbasi")[: 2 + (mtu in printed)]
    ]
    for suite, of_suite in cells.groupby(SUITE, sort=False):
        row = [suite_name(*suite), number(of_suite["handshake_bytes"].mean())]
        for mtu in mtus:
            cell = by_cell.get((*suite, mtu), {})
            row += [number(cell.get(name), 2).removesuffix(".0") for name in ("data_packets", "all_packets")]
            row += [as_printed(cell.get("published_packets"))] * (mtu in printed)
        rows.append(row)
    what += (
        ", as the mean of the trials' medians. Data packets carry TLS bytes; all packets include TCP's opening, "
        f"acknowledgements and closing, as far as the client had seen them. {views.held(cells, 'mtu')}"
    )
    caption = (
        f"{views.caption(run, what)} The Abbasi columns are published figures, whose signature and whose way of "
        "counting are not stated; we take their level-3 sets to be those named here."
    )
    data = _data(cells, "handshake_bytes", "data_packets", "all_packets", "mss_bytes", "published_packets")
    return Table(key, caption, columns, rows, data)


@exhibit
def kems_table(run: Results, published: Results) -> Table:
    """Abbasi's Table 11, with ours beside it."""
    key, what = (
        "network-kems",
        "Mean latency (ms) of each key exchange over the unimpaired link, with one client",
    )
    theirs = published.trials().dropna(subset="latency_ms").set_index("kem")["latency_ms"]
    cells = views.cells_of(run).query("link == 'unimpaired' and handshake == 'plain' and concurrency == 1")
    cells = cells[cells["kem"].isin(theirs.index) & (cells["signature"] == "ECDSA-P-256")]
    if (cells := cells.sort_values("attempted").drop_duplicates("kem", keep="last")).empty:
        return _absent(key, what, "kems")
    ours = cells.set_index("kem").to_dict("index")
    columns = [("", "KEM"), *((kind, it) for kind in ("Pure", "With P-256") for it in ("Measured", "Abbasi"))]
    rows = [
        [
            kem,
            *(
                text
                for name in (kem, f"P256-{kem}")
                for text in (_latency(ours.get(name)), as_printed(theirs.get(name)))
            ),
        ]
        for kem in theirs.index
        if not kem.startswith("P256-")
    ]
    caption = (
        f"{views.caption(run, f'{what} and ECDSA-P-256.', cells, _T_INTERVALS)} The Abbasi columns are published "
        "figures, from other hardware and another stack; we take their level-3 sets to be those named here."
    )
    data = _data(cells.assign(published_ms=cells["kem"].map(theirs)), "latency_ms", "published_ms")
    return Table(key, caption, columns, rows, data)


@exhibit
def loss_table(run: Results) -> Table:
    key, what = "network-loss", "Handshakes under loss"
    if (cells := views.by_loss(run)).empty:
        return _absent(key, what, "loss")
    cells = cells.sort_values("loss_percent", kind="stable")
    leads = [f"{loss:g}%" for loss in cells["loss_percent"]]
    return _outcomes(run, key, f"{what}. {views.held(cells, 'loss_percent')}", cells, "Loss asked", leads)


@exhibit
def links_table(run: Results) -> Table:
    key, what = "network-links", "Handshakes over the named links"
    if (cells := views.cells_of(run).query("preset != 'none'").sort_values("delay_ms", kind="stable")).empty:
        return _absent(key, what, "links")
    links = cells.drop_duplicates("preset").to_dict("records")
    settings = "; ".join(f"{it['preset']} has {describe_link(it | {'preset': 'none'})}" for it in links)
    what += f", which are emulated settings and no radio: {settings}."
    return _outcomes(run, key, what, cells, "Link", views.links_of(cells))


@exhibit
def size_fit_table(run: Results) -> Table:
    key, what = "network-size-fit", "Logistic fits of finishing on time against the handshake's size"
    if (fits := run.table("size_fit")).empty:
        return _absent(key, what, "loss")
    columns = [
        ("", it) for it in ("Loss (%)", "Trials", "Attempts", "Odds ratio for twice the size", "Dispersion")
    ]
    rows = [
        [row["loss_percent"], str(row["trials"]), f"{row['attempted']:,}"]
        + [estimate(row, "odds_ratio", ends=True, decimals=2), number(row["dispersion"], 2)]
        for row in fits.to_dict("records")
    ]
    what += (
        f", with a deadline of {views.by_loss(run)['deadline_ms'].iloc[0]:g} ms. Under 1, larger handshakes are late "
        "more often. The 95% intervals are quasi-binomial over trials, and the last row has an intercept "
        "for each loss at which some attempts were on time and some not. There is no fit where the outcomes do not "
        "overlap in size. Suites also differ in computation, which size then stands in for."
    )
    return Table(key, views.caption(run, what), columns, rows, fits)


@exhibit
def options_table(run: Results) -> Table:
    key, what = (
        "network-options",
        "What each option adds to the plain handshake; a negative figure is a saving",
    )
    if (effects := run.table("option_effects")).empty:
        return _absent(key, what, "options")
    effects = effects.sort_values(["plain_bytes", *SUITE, "link", "added_bytes"], key=_coarse)
    effects = effects.assign(link=views.links_of(effects))
    columns = [
        ("", "Suite"),
        ("", "Link"),
        ("", "Option"),
        ("", "Confirmed"),
        ("Plain", "Bytes"),
        ("Plain", "ms"),
    ]
    columns += [("Added", "Bytes"), ("Added", "ms at the client"), ("Added", "ms at the server")]
    rows = [
        [
            suite_name(row["kem"], row["signature"]),
            row["link"],
            capitalised(row["handshake"]),
            _confirmed(row),
        ]
        + [number(row["plain_bytes"]), number(row["plain_ms"]), estimate(row, "added_bytes", decimals=0)]
        + [estimate(row, name) for name in ("added_ms", "added_at_server_ms")]
        for row in effects.to_dict("records")
    ]
    what += (
        ". Differences are taken within blocks. The client's time ends when it has verified the server, and the "
        "server's runs from accepting until it has verified the client's last flight. Bytes leave out the ticket that "
        "follows a handshake. Confirmed counts the completed attempts that really were resumed or compressed."
    )
    caption = views.caption(run, what, views.cells_of(run).merge(effects[CELL]), _T_INTERVALS)
    return Table(key, caption, columns, rows, effects, text_columns=4)


def _outcomes(run: Results, key: str, what: str, cells: pd.DataFrame, lead: str, leads: list[str]) -> Table:
    columns = [
        ("", lead),
        ("", "Handshake"),
        ("Achieved", "RTT (ms)"),
        ("Achieved", "Loss (%)"),
        ("", "Attempts"),
    ]
    columns += [("", "Failed"), ("On time", "Deadline (ms)"), ("On time", "Share (%)")]
    columns += [("Time to complete (ms)", "Median"), ("Time to complete (ms)", "p95")]
    rows = [
        [
            first,
            _handshake(row) + _drops_mark(row),
            number(row["achieved_rtt_ms"]),
            estimate(row, "achieved_loss_percent", decimals=1),
        ]
        + [f"{row['attempted']:,}", f"{row['attempted'] - row['completed']:,}", f"{row['deadline_ms']:,g}"]
        + [
            estimate(row, "on_time_percent", ends=True, decimals=1),
            *(views.censored(row, it) for it in QUANTILES),
        ]
        for first, row in zip(leads, cells.to_dict("records"), strict=True)
    ]
    what += (
        " Loss is each way. The quantiles are of all attempts, a failed one counting as longer than the timeout; "
        "∞ means that the data sets no upper limit."
    )
    what = footnotes.with_footnotes(what, map("".join, rows))
    data = _data(
        cells, "achieved_rtt_ms", "achieved_loss_percent", "deadline_ms", "on_time_percent", *QUANTILES
    )
    return Table(key, views.caption(run, what, cells, _CLUSTERED), columns, rows, data, text_columns=2)


def _absent(key: str, what: str, sweep: str) -> Table:
    return Table.absent(key, f"{what}.", views.HOW_TO_MEASURE[sweep].replace("`", ""))


def _data(cells: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    named = [it for name in metrics for it in (name, f"{name}_ci_low", f"{name}_ci_high") if it in cells]
    return cells[[*CELL, "trials", "attempted", "completed", *named, *_LABELS]]


def _latency(cell: Mapping[str, Any] | None) -> str:
    if cell is None:
        return MISSING
    failed = footnotes.FAILED if cell["completed"] < cell["attempted"] else ""
    return estimate(cell, "latency_ms") + failed + _drops_mark(cell)


def _drops_mark(cell: Mapping[str, Any]) -> str:
    return footnotes.DROPPED if cell.get("dropped_packets") else ""


def _handshake(row: Mapping[str, Any]) -> str:
    return suite_name(row["kem"], row["signature"]) + (
        "" if row["handshake"] == "plain" else f", {row['handshake']}"
    )


def _why(row: Mapping[str, Any]) -> str:
    sides = [it for it in ("client", "server") if row[f"{it}_flight_segments"] > INITIAL_WINDOW_SEGMENTS]
    return {0: "", 1: f"the {''.join(sides)}'s flight", 2: "both flights"}[len(sides)]


def _confirmed(row: Mapping[str, Any]) -> str:
    if not row["resumption"] and row["certificate_compression"] == "none":
        return ""
    return f"{row['resumed' if row['resumption'] else 'compressed']:,} of {row['completed']:,}"


def _coarse(column: pd.Series) -> pd.Series:
    """Signatures that vary by a few bytes must not part a suite's rows."""
    return column.round(-2) if column.name == "plain_bytes" else column
