"""The table of what each TLS option costs or saves."""

import pandas as pd

from pqlab.studies.network.analysis.cells import has_data
from pqlab.studies.network.columns import DATA
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import (
    T_INTERVALS,
    Row,
    link_and_data_text,
    link_texts,
    option_text,
)
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import capitalised, estimate, number, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.options import SAME


@exhibit
def options_table(run: NetworkRun) -> Table:
    """Tabulate the bytes and the milliseconds that each TLS option adds to the plain handshake.

    Args:
        run: A measured run of the network study.
    """
    key = "network-options"
    title = "What each option adds to the plain handshake; a negative figure is a saving"
    effects = run.table("option_effects")
    if effects.empty:
        return captions.NO_OPTIONS.table(key, title)

    effects = effects.sort_values(
        ["plain_bytes", *SUITE, "link", *DATA, "added_bytes"], key=_with_rounded_size
    )
    effects["link"] = link_texts(effects)
    columns = [
        ("", "Suite"),
        ("", "Link"),
        ("", "Option"),
        ("", "Confirmed"),
        ("Plain", "Bytes"),
        ("Plain", "ms"),
        ("Added", "Bytes"),
        ("Added", "ms at the client"),
        ("Added", "ms at the server"),
    ]
    rows = [
        [
            suite_name(effect["kem"], effect["signature"]),
            link_and_data_text(effect),
            capitalised(option_text(effect)),
            _confirmed_text(effect),
            number(effect["plain_bytes"]),
            number(effect["plain_ms"]),
            estimate(effect, "added_bytes", decimals=0),
            estimate(effect, "added_ms"),
            estimate(effect, "added_at_server_ms"),
        ]
        for effect in effects.to_dict("records")
    ]
    proofs = "resumed, compressed or retried" if effects["hello_retry"].any() else "resumed or compressed"
    what = (
        f"{title}. Differences are taken within blocks. The client's time ends when it has verified the server, "
        "and the server's runs from accepting until it has verified the client's last flight. Bytes leave out the "
        f"ticket that follows a handshake. Confirmed counts the completed attempts that really were {proofs}."
    )
    if captions.uses_quic(effects):
        what += (
            " Over QUIC, bytes are the UDP payload of the handshake's datagrams, with padding and ACKs, whereas "
            "TCP's leave out its headers and ACKs."
        )
    if has_data(effects).any():
        what += " Both sides of a difference had the same data, which no byte count or time includes."
    cells = views.cells_behind(run, effects)
    # Another CA is compared with one of the server's own algorithm, so the caption needs that by name.
    ca_names = cells["ca_signature"].mask(cells["ca_signature"] == SAME, cells["signature"])
    caption = captions.caption(run, what, cells, T_INTERVALS, compared=cells.assign(ca_signature=ca_names))
    return Table(key, caption, columns, rows, effects, text_columns=4)


def _with_rounded_size(column: pd.Series) -> pd.Series:
    """A sort key. Signatures vary by a few bytes, which must not part a suite's rows."""
    return column.round(-2) if column.name == "plain_bytes" else column


def _confirmed_text(effect: Row) -> str:
    """Say how many attempts really used each option that the peer may decline."""
    proofs = []
    if effect["resumption"]:
        proofs.append("resumed")
    elif effect["certificate_compression"] != "none":  # A resumed handshake has no certificate to compress.
        proofs.append("compressed")
    if effect["hello_retry"]:
        proofs.append("retried")

    counts = {proof: f"{effect[proof]:,} of {effect['completed']:,}" for proof in proofs}
    if len(counts) == 1:
        return counts[proofs[0]]
    return ", ".join(f"{count} {proof}" for proof, count in counts.items())
