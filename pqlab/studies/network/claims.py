"""The papers' claims about handshakes over a poor link, each with the number that decides it.

Sizes and counts of packets are the same on any host, so those claims need only their algorithms. The primary
claims are those of the papers' abstracts.
"""

import numpy as np
import pandas as pd

from pqlab import algorithms
from pqlab.analysis.claims import MissingCellsError
from pqlab.studies.network.analysis import deadlines
from pqlab.studies.network.analysis.cells import CELL, has_data, has_only_delay, is_plain
from pqlab.studies.network.analysis.deadlines import NOTABLE_GAP_POINTS
from pqlab.studies.network.analysis.remedies import REMEDIES, remedies_in
from pqlab.studies.network.columns import ETHERNET_MTU, PLAIN
from pqlab.study import Needs, claim
from pqlab.text.formatting import listed
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.options import QUIC

_CLASSICAL_KEMS = ["P-256", "X25519"]
_LATTICE_KEMS = ["Kyber768", "NTRU-HPS-2048-677"]
_BIKE = "BIKE-L3"
_ABBASIS_KEMS = [*_LATTICE_KEMS, _BIKE]
_ABBASIS_HYBRIDS = {f"P256-{kem}": kem for kem in _ABBASIS_KEMS}
_TUNNEL_MTU = 1400
_THEIR_STRATEGIES = "the paper's three unnamed optimisations"
_OUR_STRATEGIES = ("compression", "resumption", "mixed chain")


def _a_deadline_disagrees(trials: pd.DataFrame) -> str:
    """A small gap on average does not show that size is harmless, if the gap is large at some deadline."""
    gaps = deadlines.gaps_by_deadline(trials)
    if gaps.empty or gaps.mean() >= NOTABLE_GAP_POINTS or gaps.max() < NOTABLE_GAP_POINTS:
        return ""
    return f"the deadline decides, since the gap is {gaps.max():.0f} points at {gaps.idxmax():g} ms"


@claim(
    "At round trips of 20 to 60 ms, a post-quantum key exchange is under 2.5% of the handshake",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    at_most=2.5,
    section="4.5",
    threshold_from="paper",
    needs=Needs(algorithms=_ABBASIS_KEMS),
    primary=True,
    compares=[*_CLASSICAL_KEMS, *_ABBASIS_KEMS],
    remark=(
        "Abbasi's latencies against delay are printed as a figure only, so no table of theirs decides that claim."
    ),
)
def post_quantum_share_is_small(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The largest share (%), of Kyber, NTRU and BIKE."""
    pairs = _pairs_at_internet_delays(cells, metric)
    return 100 * (1 - pairs[f"{metric}_other"] / pairs[metric])


@claim(
    "On a server, a post-quantum key exchange adds under 5% to the latency",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    at_most=5,
    section="Abstract",
    threshold_from="paper",
    needs=Needs(host="server", algorithms=_ABBASIS_KEMS),
    primary=True,
    compares=[*_CLASSICAL_KEMS, *_ABBASIS_KEMS],
    remark=(
        "Abbasi et al. do not say to which latency their 5% applies. Their Table 11 has 22 to 55% without delay, "
        "so we take the round trips of 20 to 60 ms that they call typical."
    ),
)
def servers_add_little_latency(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The most added (%) by Kyber, NTRU or BIKE, at round trips of 20 to 60 ms."""
    pairs = _pairs_at_internet_delays(cells, metric)
    return 100 * (pairs[metric] / pairs[f"{metric}_other"] - 1)


@claim(
    "Post-quantum cryptography makes a handshake up to 7 times as large",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="handshake_bytes",
    scale="ratio",
    at_least=5.25,
    at_most=8.75,
    section="Abstract",
    needs=Needs(algorithms=["P-256", *_ABBASIS_KEMS]),
    primary=True,
    remark=(
        "No table of Abbasi et al. gives a handshake's bytes. Their TLS experiments vary only the key exchange, so "
        "we test their factor of 7 on those, within a quarter either way. A post-quantum signature adds more."
    ),
)
def handshakes_grow_sevenfold(cells: pd.DataFrame, metric: str) -> float:
    """The largest ratio of the bytes with Kyber, NTRU or BIKE to those with P-256."""
    cells = _key_exchange_cells(cells, metric)
    pairs = _paired(cells[cells["kem"].isin(_ABBASIS_KEMS)], cells[cells["kem"] == "P-256"])
    _require(_ABBASIS_KEMS, pairs, "beside P-256")
    return max(_mean_ratio(pairs.loc[[kem]], metric) for kem in _ABBASIS_KEMS)


@claim(
    "Three unnamed optimisations save 40 to 60% of the bytes; we try three of our own",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="handshake_bytes",
    at_least=40,
    at_most=60,
    each=True,
    section="Abstract",
    threshold_from="paper",
    needs=Needs(implementation=_THEIR_STRATEGIES),
    primary=True,
    remark=(
        "Abbasi et al. neither name nor measure the three optimisations of their abstract, so no run can replicate "
        "or contradict that claim. We try three of our own choice: certificate compression, session resumption, "
        "and a CA with another signature (a mixed chain)."
    ),
)
def optimisations_save_bytes(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The bytes saved (%) by each of our three, with a post-quantum signature."""
    is_wanted = cells["signature"].isin(_post_quantum_signatures()) & (cells["transport"] != QUIC)
    cells = cells[is_wanted & cells[metric].notna()]
    savings = pd.Series({name: _percent_saved(cells, metric, name) for name in _OUR_STRATEGIES})
    if savings.isna().any():
        raise MissingCellsError(
            f"a post-quantum signature with and without {listed(savings.index[savings.isna()])}"
        )
    return savings


@claim(
    "Without delay, handshakes with Kyber, NTRU or BIKE are about 22 to 55% slower than with P-256",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    scale="ratio",
    at_least=1.2,
    at_most=1.6,
    each=True,
    section="4.5",
    threshold_from="paper",
    needs=Needs(algorithms=["P-256", *_ABBASIS_KEMS]),
    compares=["P-256", *_ABBASIS_KEMS],
)
def post_quantum_handshakes_are_slower(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The latency ratio of each KEM."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric)).query("delay_ms == 0")
    pairs = _paired(cells[cells["kem"].isin(_ABBASIS_KEMS)], cells[cells["kem"] == "P-256"])
    _require(_ABBASIS_KEMS, pairs, "beside P-256 without delay")
    return pd.Series({kem: _mean_ratio(pairs.loc[[kem]], metric) for kem in _ABBASIS_KEMS})


@claim(
    "A hybrid key exchange adds little to the pure one",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="latency_ms",
    scale="ratio",
    at_most=1.25,
    section="4.5",
    needs=Needs(algorithms=[*_ABBASIS_KEMS, *_ABBASIS_HYBRIDS]),
    compares=["P-256", *_ABBASIS_KEMS],
)
def hybrids_add_little(cells: pd.DataFrame, metric: str) -> float:
    """The mean latency ratio, without delay."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric)).query("delay_ms == 0")
    pairs = _paired(cells[cells["kem"].isin(_ABBASIS_HYBRIDS)], cells)
    own_parts = pairs.index.get_level_values("kem").map(_ABBASIS_HYBRIDS)
    pairs = pairs[own_parts == pairs.index.get_level_values("kem_other")]
    _require(list(_ABBASIS_HYBRIDS), pairs, "beside the pure key exchange without delay")
    return _mean_ratio(pairs, metric)


@claim(
    "Kyber and NTRU need hardly more packets than P-256",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="data_packets",
    at_most=2,
    section="5.2",
    needs=Needs(algorithms=["P-256", *_LATTICE_KEMS]),
)
def lattice_kems_add_few_packets(cells: pd.DataFrame, metric: str) -> pd.Series:
    """The most packets added at MTU 1500 (1400 in a 5G tunnel)."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric))
    pairs = _paired(cells[cells["kem"].isin(_LATTICE_KEMS)], cells[cells["kem"] == "P-256"])
    return pairs[metric] - pairs[f"{metric}_other"]


@claim(
    "At a small MTU, BIKE needs far more packets than Kyber or NTRU",
    paper="abbasi2025",
    published="abbasi2025-tls",
    metric="data_packets",
    scale="ratio",
    at_least=1.25,
    section="4.5",
    needs=Needs(algorithms=_ABBASIS_KEMS),
)
def bike_needs_many_packets(cells: pd.DataFrame, metric: str) -> float:
    """The ratio to their mean, at the smallest MTU up to 512."""
    cells = _key_exchange_cells(cells, metric).query("mtu <= 512 and mtu == mtu.min()")
    pairs = _paired(cells[cells["kem"] == _BIKE], cells[cells["kem"].isin(_LATTICE_KEMS)])
    return _mean_ratio(pairs, metric)


@claim(
    "Larger handshakes are less reliable on a poor link",
    paper="kudaloor2026",
    metric=deadlines.MEAN_ON_TIME,
    at_least=NOTABLE_GAP_POINTS,
    objection=_a_deadline_disagrees,
    section="Abstract",
    primary=True,
    remark=(
        "We know Kudaloor and Aijaz's paper only from its abstract and a machine-written summary, which says that "
        "they infer the cost in reliability from sizes and report no experiment with loss. "
        "Any one deadline could decide that claim either way, so we judge it on all, from two round trips to "
        "the timeout."
    ),
)
def size_hurts_reliability(cells: pd.DataFrame, metric: str) -> float:
    """The smallest suite's lead over the largest in the share on time, over all deadlines (points)."""
    # The paper is about handshakes over TCP. A reply that times out would count against its handshake.
    swept = cells[cells[metric].notna()]
    if (has_data(swept) | (swept["transport"] == QUIC)).any():
        raise MissingCellsError("handshakes over TCP without data, under loss")
    return float(deadlines.size_gaps(cells, [metric]).iloc[0])


@claim(
    "ML-KEM with ML-DSA takes much more bandwidth than a classical handshake",
    paper="kudaloor2026",
    metric="handshake_bytes",
    scale="ratio",
    at_least=2,
    section="Abstract",
    primary=True,
)
def size_costs_bandwidth(cells: pd.DataFrame, metric: str) -> float:
    """The ratio of their mean sizes."""
    sizes = cells[is_plain(cells)].groupby(SUITE, as_index=False)[metric].mean()
    is_standardised = sizes["kem"].str.startswith("ML-KEM") & sizes["signature"].str.startswith("ML-DSA")
    is_classical = sizes["kem"].isin(_CLASSICAL_KEMS) & (sizes["signature"] == "ECDSA-P-256")
    return float(sizes.loc[is_standardised, metric].mean() / sizes.loc[is_classical, metric].mean())


def _post_quantum_signatures() -> list[str]:
    signatures = [entry for entry in algorithms.CATALOGUE if entry.kind == "signature"]
    return [entry.name for entry in signatures if entry.family != "classical"]


def _pairs_at_internet_delays(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Pair each of Abbasi's KEMs with P-256, as they do, or else with any classical one, at 20 to 60 ms."""
    cells = _at_full_mtu(_key_exchange_cells(cells, metric))
    round_trip_ms = 2 * cells["delay_ms"]
    cells = cells[round_trip_ms.between(20, 60)]
    post_quantum = cells[cells["kem"].isin(_ABBASIS_KEMS)]
    pairs = _paired(post_quantum, cells[cells["kem"] == "P-256"])
    if set(pairs.index.get_level_values("kem")) != set(_ABBASIS_KEMS):
        pairs = _paired(post_quantum, cells[cells["kem"].isin(_CLASSICAL_KEMS)])
    _require(_ABBASIS_KEMS, pairs, "beside a classical key exchange at 20 to 60 ms")
    return pairs


def _percent_saved(cells: pd.DataFrame, metric: str, remedy: str) -> float:
    """Average what one remedy saves, over the cells that have it alone and a counterpart without any."""
    used = pd.Series(
        [" + ".join(remedies_in(cell)) for cell in cells[list(PLAIN)].to_dict("records")], cells.index
    )
    unchanged = [column for column in CELL if column not in REMEDIES[remedy]]
    pairs = cells[used == remedy].merge(cells[used == ""], on=unchanged, suffixes=("", "_other"))
    return float(100 * (1 - pairs[metric] / pairs[f"{metric}_other"]).mean())


def _key_exchange_cells(cells: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Keep the cells that isolate the key exchange: one client, no option, only delay, no post-quantum signature."""
    # A published set's signature may be "not stated", and is kept. So the unwanted ones are listed.
    is_wanted = is_plain(cells) & has_only_delay(cells) & ~cells["signature"].isin(_post_quantum_signatures())
    if "concurrency" in cells:
        is_wanted &= cells["concurrency"] == 1
    cell_columns = [column for column in CELL if column in cells]
    return cells.loc[is_wanted & cells[metric].notna(), [*cell_columns, metric]]


def _at_full_mtu(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the cells at Ethernet's MTU. A 5G tunnel allows only a smaller one, which then stands in for it."""
    candidates = cells[cells["mtu"].between(_TUNNEL_MTU, ETHERNET_MTU)]
    return candidates[candidates["mtu"] == candidates["mtu"].max()]


def _paired(cells: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Join each cell to each of `others` that differs only in its KEM. Their columns end in `_other`."""
    all_but_kem = [column for column in CELL if column in cells and column != "kem"]
    pairs = cells.merge(others, on=all_but_kem, suffixes=("", "_other"))
    return pairs.set_index(["kem", "kem_other", *all_but_kem])


def _require(kems: list[str], pairs: pd.DataFrame, where: str) -> None:
    """Refuse to judge a claim about several KEMs on the `_paired` cells of only some."""
    measured = set(pairs.index.get_level_values("kem"))
    missing = [kem for kem in kems if kem not in measured]
    if missing:
        raise MissingCellsError(f"{listed(missing)} {where}")


def _mean_ratio(pairs: pd.DataFrame, metric: str) -> float:
    """Take the geometric mean of the ratios within the rows of `_paired`."""
    ratios = pairs[metric] / pairs[f"{metric}_other"]
    return float(np.exp(np.log(ratios).mean()))
