"""The words that the network study's exhibits share: where their cells came from, or why there are none."""

from dataclasses import dataclass

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.studies.network.analysis.cells import has_data
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.link import UNIMPAIRED, describe_link, link_of
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Figure, Table
from pqlab.text.formatting import paragraph
from pqlab.tls.exhibits import labels
from pqlab.tls.options import QUIC

CLUSTERED_BARS = "Bars are 95% clustered intervals"


@dataclass(frozen=True)
class Gap:
    """Cells that an exhibit needs and a run lacks."""

    lack: str
    remedy: str

    def table(self, key: str, title: str) -> Table:
        """Make the table that stands in for the one that cannot be made."""
        return Table.absent(key, f"{title}.", f"{self.lack} {self.remedy}")

    def figure(self, key: str, title: str) -> Figure:
        """Make the figure that stands in for the one that cannot be drawn."""
        return Figure.absent(key, f"{title}.", f"{self.lack} {self.remedy}")


NO_DELAYS = Gap("This run has no lossless cells at two delays.", "sweeps=delay measures them.")
NO_ROUND_TRIPS = Gap(
    "This run completed no handshake without mutual TLS over a link of delay alone, 10 ms or more, "
    "with 100 kB of data at most.",
    "sweeps=round_trips measures some.",
)
NO_QUIC = Gap("This run counted no round trips over QUIC.", "sweeps=connections measures some.")
NO_MTUS = Gap("This run has no lossless cells at two MTUs.", "sweeps=mtu measures them.")
NO_MTUS_OVER_TCP = Gap(
    "This run varied the MTU over QUIC, whose datagrams keep their size.", "sweeps=mtu varies it over TCP."
)
NO_KEMS = Gap(
    "This run has no plain handshake with one of Abbasi's key exchanges on the unimpaired link.",
    "sweeps=abbasi measures them.",
)
NO_LOSS = Gap("This run has no cell with loss.", "sweeps=loss measures some.")
NO_OPTIONS = Gap("This run has no option beside the plain handshake.", "sweeps=options measures them.")
NO_LINKS = Gap("This run has no named link.", "sweeps=links or the full profile measures them.")


def caption(
    run: NetworkRun,
    what: str,
    cells: pd.DataFrame | None = None,
    intervals: str = "",
    *,
    compared: pd.DataFrame | None = None,
) -> str:
    """Make a whole caption: what is shown, where it came from, and what its intervals are.

    Args:
        run: The run.
        what: The caption's own sentences.
        cells: The rows of the summary that the exhibit shows. By default, all of them.
        intervals: The kind of its intervals, such as "Bars are 95% t intervals". Empty if it shows none.
        compared: The rows whose times it compares, if not `cells`. Counts of packets or round trips have `NO_SUITES`.
    """
    if cells is None:
        cells = views.cells_of(run)
    sentences = [what, run.provenance(), unlike_code_note(run, cells if compared is None else compared)]
    if intervals:
        sentences.append(Basis.of(run, cells["trials"]).sentence(intervals))
    sentences.append(labels.drops_note(cells))
    return paragraph(*sentences)


def held_constant(sweep: pd.DataFrame, factor: str) -> str:
    """Say in a sentence what the cells of a sweep of `factor` had in common."""
    first = sweep.iloc[0].to_dict()
    link = describe_link(link_of(first), without=factor)
    clauses = [f"The link was otherwise {link}" if link == UNIMPAIRED else f"The link had {link}"]
    if first["handshake"] != "plain":
        clauses.append(f"the handshakes used {first['handshake']}")
    clients = "one client ran" if first["concurrency"] == 1 else f"{first['concurrency']} clients ran at once"
    sentence = f"{', '.join(clauses)}, and {clients}."
    if factor == "mtu":  # Its exhibits count packets, and show no time.
        return sentence
    return paragraph(sentence, data_note(sweep))


def options_note(sweep: pd.DataFrame) -> str:
    """Name the options and the data of a sweep's cells in a sentence, unless they are plain."""
    options = sweep["handshake"].iloc[0]
    return "" if options == "plain" else f"These handshakes used {options}."


def data_note(cells: pd.DataFrame) -> str:
    """Say what the times of these cells cover, if data followed any of their handshakes."""
    if not has_data(cells).any():
        return ""
    return "Times end with the handshake, but an attempt whose data did not arrive counts as failed."


def mtu_gap(sweep: pd.DataFrame) -> Gap | None:
    """Say why a sweep of the MTU has no packets to count, or give `None` if it has."""
    if sweep.empty:
        return NO_MTUS
    return NO_MTUS_OVER_TCP if uses_quic(sweep) else None


def uses_quic(cells: pd.DataFrame) -> bool:
    """Whether any of these cells is over QUIC, so that TCP's words would be false."""
    return bool((cells["transport"] == QUIC).any())
