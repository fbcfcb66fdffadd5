"""Which cells each exhibit shows, and the words that say what they had in common."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.studies.network.analysis.trials import CELL, along, is_plain, loss_sweep
from pqlab.studies.network.run import describe_link
from pqlab.text.formatting import counted, number
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits import labels

HOW_TO_MEASURE = {
    "delay": "This run has no lossless cells at two delays. `sweeps=delay` measures them.",
    "round_trips": "This run completed no handshake without mutual TLS over a link of delay alone, 10 ms or more. "
    "`sweeps=round_trips` measures some.",
    "mtu": "This run has no lossless cells at two MTUs. `sweeps=mtu` measures them.",
    "kems": "This run has none of Abbasi's key exchanges on the unimpaired link. `sweeps=mtu` measures them.",
    "loss": "This run has no cell with loss. `sweeps=loss` measures some.",
    "options": "This run has no option beside the plain handshake. `sweeps=options` measures them.",
    "links": "This run has no named link. `sweeps=links` or the full profile measures them.",
}


def cells_of(run: Results) -> pd.DataFrame:
    """With the smallest handshake first."""
    if run.study != "network" or run.is_published:
        raise PqlabError(f"{run.name} is no run of the network study. Measure one with `pqlab run network`.")
    cells = run.table("summary")
    size = (
        cells["handshake_bytes"]
        .where(is_plain(cells))
        .groupby([cells[key] for key in SUITE])
        .transform("median")
    )
    return cells.assign(size=size).sort_values(["size", *CELL], ignore_index=True)


def by_delay(run: Results) -> pd.DataFrame:
    return along(cells_of(run).query("loss_percent == 0"), ["delay_ms"])


def by_mtu(run: Results) -> pd.DataFrame:
    return along(cells_of(run).query("loss_percent == 0"), ["mtu"])


def by_loss(run: Results) -> pd.DataFrame:
    return loss_sweep(cells_of(run))


def shares(run: Results) -> pd.DataFrame:
    """Of the cells of `by_delay`, in their order."""
    swept = by_delay(run)[[*CELL, "achieved_rtt_ms"]]
    swept["achieved_rtt_ms"] = swept.groupby("delay_ms")["achieved_rtt_ms"].transform("mean")
    return swept.merge(table, on=CELL) if len(table := run.table("post_quantum_share")) else swept.iloc[:0]


def round_trips(run: Results) -> pd.DataFrame:
    """Each handshake once, at the longest delay at which it was measured."""
    table = run.table("round_trips").sort_values(["delay_ms", "attempts"])
    longest = table.drop_duplicates([*SUITE, "handshake", "mtu"], keep="last")
    size = longest["client_flight_bytes"] + longest["server_flight_bytes"]
    return longest.assign(size=size).sort_values(["predicted_round_trips", "size"])


def held(cells: pd.DataFrame, factor: str) -> str:
    """What else held in a sweep of `factor`, as a sentence."""
    first = cells.iloc[0].to_dict() | {"preset": "none"}
    link = describe_link(first, without=(factor,))
    parts = [f"The link was otherwise {link}" if link == "unimpaired" else f"The link had {link}"]
    parts += [] if first["handshake"] == "plain" else [f"the handshakes used {first['handshake']}"]
    clients = "one client ran" if first["concurrency"] == 1 else f"{first['concurrency']} clients ran at once"
    return f"{', '.join(parts)}, and {clients}."


def links_of(cells: pd.DataFrame) -> list[str]:
    """Each row's link, and its clients where those differ from row to row."""
    varies = cells["concurrency"].nunique() > 1
    return [
        link + f", {counted(clients, 'client')}" * varies
        for link, clients in cells[["link", "concurrency"]].to_numpy()
    ]


def trials_behind(cells: pd.DataFrame) -> str:
    fewest, most = cells["trials"].min(), cells["trials"].max()
    return counted(most, "trial") if fewest == most else f"{fewest} to {most} trials"


def caption(run: Results, what: str, cells: pd.DataFrame | None = None, intervals: str = "") -> str:
    """`intervals` names them, such as "Bars are 95% t intervals"."""
    note = ""
    if intervals and cells is not None:
        has_some = cells["trials"].max() > 1
        note = (
            f"{intervals} over {trials_behind(cells)}."
            if has_some
            else "No cell has a second trial, so there are no intervals."
        )
    drops = labels.drops_note(cells_of(run) if cells is None else cells)
    return " ".join(filter(None, (what, run.provenance(), note, drops)))


def censored(row: Mapping[str, Any], name: str, *, with_interval: bool = True) -> str:
    """A quantile of all attempts. One that lies among the failures is only known to exceed the timeout."""
    limit = f">{number(1e3 * row['timeout_s'])}"
    value, low, high = (row[name + end] for end in ("", "_ci_low", "_ci_high"))
    if math.isinf(value):
        return limit
    if math.isnan(low) or not with_interval:
        return number(value)
    return f"{number(value)} [{number(low)}, {'∞' if math.isinf(high) else number(high)}]"
