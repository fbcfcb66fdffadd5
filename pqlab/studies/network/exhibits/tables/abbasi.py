"""Tables that set a run beside those of Abbasi et al."""

import pandas as pd

from pqlab.exhibits.unlike_code import NO_SUITES
from pqlab.studies.network.analysis.cells import has_data
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import T_INTERVALS, latency_text, unrounded
from pqlab.studies.network.link import UNIMPAIRED
from pqlab.studies.network.published import HYBRID_PREFIX, PublishedNetwork
from pqlab.studies.network.run import NetworkRun
from pqlab.studies.network.sweeps import CLASSICAL_SIGNATURE
from pqlab.study import Table, exhibit
from pqlab.text.formatting import as_printed, number, suite_name
from pqlab.tls.analysis.summary import SUITE


@exhibit
def packets_table(run: NetworkRun, published: PublishedNetwork) -> Table:
    """Tabulate the packets in one handshake at each MTU, beside Abbasi et al.'s Table 12.

    Args:
        run: A measured run of the network study.
        published: The paper's figures, from `pqlab.load("abbasi2025-tls")`.
    """
    key = "network-packets"
    title = "Packets in one handshake, both ways together"
    cells = views.by_mtu(run)
    gap = captions.mtu_gap(cells)
    if gap:
        return gap.table(key, title)
    size_heading = "Bytes"
    if has_data(cells).any():
        title = "Packets in one connection, its handshake and its data, both ways together"
        size_heading = "Handshake's bytes"

    their_packets = published.trials().set_index(["kem", "mtu"])["data_packets"].dropna()
    their_mtus = set(their_packets.index.get_level_values("mtu"))
    beside_ours = [their_packets.get((cell.kem, cell.mtu)) for cell in cells.itertuples()]
    cells["published_packets"] = pd.Series(beside_ours, cells.index, dtype=float).where(_is_comparable(cells))

    mtus = sorted(set(cells["mtu"]), reverse=True)
    columns = [("", "Suite"), ("", size_heading)]
    for mtu in mtus:
        columns += [(f"MTU {mtu}", "Data"), (f"MTU {mtu}", "All")]
        if mtu in their_mtus:
            columns.append((f"MTU {mtu}", "Abbasi"))

    rows = []
    for (kem, signature), of_suite in cells.groupby(SUITE, sort=False):
        by_mtu = of_suite.set_index("mtu").to_dict("index")
        row = [suite_name(kem, signature), number(of_suite["handshake_bytes"].mean())]
        for mtu in mtus:
            cell = by_mtu.get(mtu, {})
            row += [_packets_text(cell.get("data_packets")), _packets_text(cell.get("all_packets"))]
            if mtu in their_mtus:
                row.append(as_printed(cell.get("published_packets")))
        rows.append(row)

    what = (
        f"{title}, as the mean of the trials' medians. Data packets carry TLS bytes; all packets include TCP's "
        "opening, acknowledgements and closing, as far as the client had seen them. "
        f"{captions.held_constant(cells, 'mtu')}"
    )
    of_ours = captions.caption(run, what, compared=NO_SUITES)
    caption = (
        f"{of_ours} The Abbasi columns are published figures, whose signature and whose way "
        "of counting are not stated; we take their level-3 sets to be those named here."
    )
    data = unrounded(
        cells, "handshake_bytes", "data_packets", "all_packets", "mss_bytes", "published_packets"
    )
    return Table(key, caption, columns, rows, data)


@exhibit
def kems_table(run: NetworkRun, published: PublishedNetwork) -> Table:
    """Tabulate each key exchange's mean latency (ms) without impairment, beside Abbasi et al.'s Table 11.

    Args:
        run: A measured run of the network study.
        published: The paper's figures, from `pqlab.load("abbasi2025-tls")`.
    """
    key = "network-kems"
    title = "Mean latency (ms) of each key exchange over the unimpaired link, with one client"
    their_ms = published.trials().set_index("kem")["latency_ms"].dropna()
    cells = views.cells_of(run)
    cells = cells[
        _is_comparable(cells)
        & cells["kem"].isin(their_ms.index)
        & (cells["link"] == UNIMPAIRED)
        & (cells["concurrency"] == 1)
    ]
    if cells.empty:
        return captions.NO_KEMS.table(key, title)
    # Two sweeps may have measured the same KEM. The one with more attempts counts.
    cells = cells.sort_values("attempted").drop_duplicates("kem", keep="last")

    columns = [
        ("", "KEM"),
        ("Pure", "Measured"),
        ("Pure", "Abbasi"),
        ("With P-256", "Measured"),
        ("With P-256", "Abbasi"),
    ]
    ours = cells.set_index("kem").to_dict("index")
    pure_kems = [kem for kem in their_ms.index if not kem.startswith(HYBRID_PREFIX)]
    rows = []
    for kem in pure_kems:
        row = [kem]
        for variant in (kem, HYBRID_PREFIX + kem):
            row += [latency_text(ours.get(variant)), as_printed(their_ms.get(variant))]
        rows.append(row)

    of_ours = captions.caption(run, f"{title} and {CLASSICAL_SIGNATURE}.", cells, T_INTERVALS)
    caption = (
        f"{of_ours} The Abbasi columns are published figures, from other hardware and another stack, so part of the "
        "gap to them may be the implementation. We take their level-3 sets to be those named here."
    )
    if not set(their_ms.index) <= set(ours):
        caption += " This run lacks some of their key exchanges; sweeps=abbasi measures them all."
    data = unrounded(cells.assign(published_ms=cells["kem"].map(their_ms)), "latency_ms", "published_ms")
    return Table(key, caption, columns, rows, data)


def _is_comparable(cells: pd.DataFrame) -> pd.Series:
    """Mark the plain handshakes with a classical signature. The paper states none, so we assume that one."""
    return (cells["signature"] == CLASSICAL_SIGNATURE) & (cells["handshake"] == "plain")


def _packets_text(packets: float | None) -> str:
    return number(packets, 2).removesuffix(".0")
