"""Where the bytes of a handshake go: the size of each message, as a table and as stacked bars."""

import textwrap

import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.transforms import blended_transform_factory

from pqlab.exhibits import plots, style
from pqlab.exhibits.built_in_figure import figure_exhibit
from pqlab.exhibits.selection import Selection
from pqlab.study import Figure, Table, exhibit
from pqlab.text.formatting import capitalised, counted, listed, paragraph, suite_name
from pqlab.tls.analysis.message_sizes import (
    DECLINED_HELLO,
    FRAMING,
    MESSAGES,
    RETRY_REQUEST,
    sizes_by_handshake,
)
from pqlab.tls.options import QUIC, TlsOptions
from pqlab.tls.run import LoopingRun
from pqlab.tls.run_setup import options_label

_WHAT = "Where the bytes of a handshake go."
_WHY_ABSENT = (
    "This run has no sizes of messages. pqlab's own client records them for completed handshakes, and did not "
    "in earlier releases. Measure again, with that client."
)
_SAME_MESSAGES = ("initcwnd", "request_bytes", "response_bytes")
"""The options that change no handshake message."""
_ABBREVIATIONS = {
    DECLINED_HELLO: "CH1",
    RETRY_REQUEST: "HRR",
    "ClientHello": "CH",
    "ServerHello": "SH",
    "ChangeCipherSpec": "CCS",
    "EncryptedExtensions": "EE",
    "CertificateRequest": "CR",
    "Certificate": "Cert",
    "CompressedCertificate": "CC",
    "CertificateVerify": "CV",
    "Finished": "Fin",
}
# The key exchange is blue, authentication is orange to yellow, and the rest is neither.
_COLOURS = {
    DECLINED_HELLO: "#332288",
    RETRY_REQUEST: "#CC79A7",
    "ClientHello": "#0072B2",
    "ServerHello": "#56B4E9",
    "ChangeCipherSpec": "#777777",
    "EncryptedExtensions": "#009E73",
    "CertificateRequest": "#F0E442",
    "Certificate": "#D55E00",
    "CompressedCertificate": "#882255",
    "CertificateVerify": "#E69F00",
    "Finished": "#000000",
    FRAMING: "#BBBBBB",
}
_TOTALS = {"client_bytes": "Client", "server_bytes": "Server", "total_bytes": "Total"}

_FRAME_HEIGHT_IN = 0.5
_ROW_HEIGHT_IN = 0.15
_HEADING_CHARACTERS_AN_INCH = 15


@exhibit
def messages_table(run: LoopingRun) -> Table:
    """Tabulate the bytes of each handshake message, in a row for each suite and set of options.

    Args:
        run: A measured run of the handshakes or the network study.
    """
    handshakes = _handshakes(run)
    if handshakes.empty:
        return Table.absent(_key(run), _WHAT, _WHY_ABSENT)

    messages = _messages_sent(handshakes)
    names_options = _names_options(run, handshakes)
    names = ["Suite", "Handshake"] if names_options else ["Suite"]
    columns = [("", name) for name in names]
    columns += [("Message (bytes)", _ABBREVIATIONS.get(message, message)) for message in messages]
    columns += [("On the wire (bytes)", heading) for heading in _TOTALS.values()]
    rows = []
    for handshake in handshakes.to_dict("records"):
        row = [suite_name(handshake["kem"], handshake["signature"])]
        if names_options:
            row.append(handshake["options"])
        row += [_bytes_text(handshake[column]) for column in (*messages, *_TOTALS)]
        rows.append(row)

    meanings = [f"{short} is {message}" for message, short in _ABBREVIATIONS.items() if message in messages]
    caption = _caption(run, handshakes, f"{listed(meanings)}. Client and Server are what each end sent.")
    numbers = run.labelled(handshakes, "source", "path")
    return Table(_key(run), caption, columns, rows, numbers, text_columns=len(names))


@figure_exhibit(table="report.messages_table")
def messages_figure(run: LoopingRun, *, chosen: Selection) -> Figure:
    """Draw the bytes of each handshake message, in a stacked bar for each suite and set of options.

    Args:
        run: A measured run of the handshakes or the network study.
    """
    handshakes = _handshakes(run)
    if handshakes.empty:
        chosen.suites_of(run.table("summary"))  # A suite that the run lacks is refused all the same.
        return Figure.absent(_key(run), _WHAT, _WHY_ABSENT)

    handshakes = plots.with_labels(chosen.suites_of(handshakes))
    figure, axes = pyplot.subplots()
    positions: list[float] = list(range(len(handshakes)))
    if _names_options(run, handshakes):
        positions = _rows_under_headings(axes, handshakes)
    start_bytes = pd.Series(0.0, index=handshakes.index)
    for message in _messages_sent(handshakes):
        bars = axes.barh(
            positions, handshakes[message], 0.72, start_bytes, color=_COLOURS[message], label=message
        )
        start_bytes = start_bytes + handshakes[message]
    axes.bar_label(bars, [_bytes_text(total) for total in handshakes["total_bytes"]], padding=3)

    axes.legend()
    axes.set_yticks(positions, handshakes["suite"])
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=3 if plots.is_narrow() else 8)
    axes.set(xlabel="Bytes on the wire", ylim=(positions[-1] + 0.6, -0.6))
    axes.set_xlim(0, handshakes["total_bytes"].max())
    axes.spines["left"].set_visible(False)
    axes.grid(False)

    caption = _caption(run, handshakes, "The total is written beside each bar.")
    height_in = _FRAME_HEIGHT_IN + _ROW_HEIGHT_IN * (positions[-1] + 1)
    return Figure(_key(run), caption, plots.finish(figure, height_in))


def _key(run: LoopingRun) -> str:
    return f"{run.study}-messages"


def _handshakes(run: LoopingRun) -> pd.DataFrame:
    """Make a row for each suite and set of `options`, with its `transport` and the bytes of each message."""
    sizes = run.table("message_sizes")
    if sizes.empty:
        return sizes
    names = [name for name in TlsOptions.model_fields if name not in _SAME_MESSAGES]
    # An option that is no column of the cells is the same in the whole run.
    of_run = {name: run.record.parameters[name] for name in names if name not in sizes}
    cells = sizes.assign(**of_run)
    cells["options"] = [options_label(options) for options in cells[names].to_dict("records")]
    handshakes = sizes_by_handshake(cells, run.cell_columns, ["kem", "signature", "options", "transport"])
    # The plain handshake comes first, and each set of options keeps its suites together.
    return handshakes.sort_values("options", key=lambda options: options.replace("plain", ""), kind="stable")


def _messages_sent(handshakes: pd.DataFrame) -> list[str]:
    return [message for message in MESSAGES if handshakes[message].any()]


def _names_options(run: LoopingRun, handshakes: pd.DataFrame) -> bool:
    """Whether rows must name their options. Where those are the whole run's, its provenance names them."""
    return "transport" in run.cell_columns and bool((handshakes["options"] != "plain").any())


def _bytes_text(mean_bytes: float) -> str:
    return f"{mean_bytes:,.0f}"


def _rows_under_headings(axes: Axes, handshakes: pd.DataFrame) -> list[float]:
    """Give each bar its row, and write each set of options above its bars, across the whole figure."""
    from_left_edge = blended_transform_factory(axes.figure.transFigure, axes.transData)
    line_length = int(_HEADING_CHARACTERS_AN_INCH * style.width_in() / style.font_scale())
    positions = []
    row = 0.0
    for options, alike in handshakes.groupby("options", sort=False):
        for line in textwrap.wrap(capitalised(str(options)), line_length):
            axes.text(0.01, row, line, transform=from_left_edge, va="center", weight="bold", in_layout=False)
            row += 1
        positions += [row + offset for offset in range(len(alike))]
        row += len(alike) + 0.4
    return positions


def _caption(run: LoopingRun, handshakes: pd.DataFrame, reading_aid: str) -> str:
    """Say what the bytes are, over each transport that is shown."""
    is_quic = handshakes["transport"] == QUIC
    sentences = [
        f"{_WHAT} Sizes are means over completed handshakes. What both ends send is added together.",
        reading_aid,
    ]
    if not is_quic.all():
        sentences.append(
            "Over TCP, the bytes on the wire are the handshake's TCP payload, without IP and TCP headers or "
            "retransmissions, and Framing is the TLS records' headers and tags."
        )
    if is_quic.any():
        sentences.append(
            "Over QUIC, the bytes on the wire are the UDP payload of the handshake's datagrams, without IP and UDP "
            "headers, and Framing is QUIC's headers, tags, padding and ACKs, with anything that it sent again."
        )
    if handshakes["lossy"].any():
        only_lossy = counted(handshakes["lossy"].sum(), "handshake")
        sentences.append(f"Lossy links are left out, except for {only_lossy} measured over no other.")
    return paragraph(*sentences, run.provenance())
