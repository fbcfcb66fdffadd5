"""The paper's short table of round trips on both sides of TCP's initial window."""

import numpy as np
import pandas as pd

from pqlab.exhibits.unlike_code import NO_SUITES
from pqlab.studies.network.columns import INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import Row, option_text
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import estimate, paragraph, suite_name

_EVENLY_SPACED_ROWS = 5
_COLUMNS = [
    ("", "Handshake"),
    ("Server's reply", "kB"),
    ("Server's reply", "Segments"),
    ("", "Round trips"),
]
_NO_HANDSHAKES = captions.Gap(
    "This run counted no round trips of one TCP client with the usual initial window and no retry.",
    "sweeps=round_trips measures some.",
)


@exhibit
def window_table(run: NetworkRun) -> Table:
    """Tabulate the round trips of a few TCP handshakes, from the smallest server reply to the largest.

    It fits one column of a paper. `round_trips_table` has every handshake.

    Args:
        run: A measured run of the network study.
    """
    key = "network-window"
    title = "Round trips until the client has verified the server, TCP's included"
    handshakes = views.with_usual_window(run)
    if handshakes.empty:
        return _NO_HANDSHAKES.table(key, title)

    shown = _spread_over_sizes(handshakes)
    rows = []
    for handshake in shown.to_dict("records"):
        row = [
            _name(handshake),
            f"{handshake['server_flight_bytes'] / 1e3:.1f}",
            f"{handshake['server_flight_segments']:,.0f}",
            estimate(handshake, "round_trips", decimals=2),
        ]
        rows.append(row)
    what = paragraph(
        f"{title}. Each side's initial window is {INITIAL_WINDOW_SEGMENTS} segments.",
        "The rows are a selection by size." if len(shown) < len(handshakes) else "",
    )
    cells = views.cells_behind(run, shown)
    caption = captions.caption(run, what, cells, "Brackets are 95% intervals", compared=NO_SUITES)
    return Table(key, caption, _COLUMNS, rows, shown, one_column=True)


def _spread_over_sizes(handshakes: pd.DataFrame) -> pd.DataFrame:
    """Keep a few from small to large, and the two that the finding compares.

    Plain handshakes are preferred, since an option beside a row would seem to explain its round trips.
    """
    is_plain = [option_text(handshake) == "plain" for handshake in handshakes.to_dict("records")]
    candidates = handshakes[is_plain] if sum(is_plain) >= _EVENLY_SPACED_ROWS else handshakes
    positions = np.linspace(0, len(candidates) - 1, _EVENLY_SPACED_ROWS).round().astype(int)
    fitting, oversized = views.split_at_window(handshakes)
    kept = [*candidates.index[positions], *fitting.index[-1:], *oversized.index[:1]]
    return handshakes[handshakes.index.isin(kept)]


def _name(handshake: Row) -> str:
    """Name the suite, and on further lines its options and a client's flight that outgrows the window."""
    lines = [suite_name(handshake["kem"], handshake["signature"])]
    options = option_text(handshake)
    if options != "plain":
        lines.append(f"with {options}")
    if handshake["client_flight_segments"] > INITIAL_WINDOW_SEGMENTS:
        lines.append(f"(the client sends {handshake['client_flight_segments']:,.0f} segments)")
    return "\n".join(lines)
