"""The network study's sentences. Each is generated, and so stays true on anyone's run."""

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.limits import without_remedy
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.analysis.cells import has_data
from pqlab.studies.network.columns import DATA, ETHERNET_MTU, INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.exhibits.tables.parts import link_and_data_text, option_text
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, number, paragraph, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits.prose import value_range
from pqlab.tls.options import QUIC

# A measured count that is this far above a whole number is nearer to the next.
_HALF_ROUND_TRIP = 0.5
_MOST_HANDSHAKES_NAMED = 4


@exhibit
def network_text(run: NetworkRun) -> Text:
    """Write the paragraphs of the paper's section on delay, loss and small packets.

    Args:
        run: A measured run of the network study.
    """
    numbers = Numbers()
    cells = views.cells_of(run)
    attempted = numbers.note("attempted", f"{cells['attempted'].sum():,}")
    completed = numbers.note("completed", f"{cells['completed'].sum():,}")
    trials = counted(int(cells["trials"].sum()), "trial")
    totals = f"In {trials} of {counted(len(cells), 'cell')}, {completed} of {attempted} attempts completed."
    size = _size(numbers, run)
    paragraphs = {
        "abstract": f"In the network study, {completed} of {attempted} handshakes completed. {size}".strip(),
        "setup": f"{_setup(numbers, run)} The plan had {describe_blocks(run)}. {totals}",
        "delay": _delay(numbers, run),
        "round trips": _round_trips(numbers, run),
        "mtu": _mtu(numbers, run),
        "loss": f"{_loss(numbers, run)} {size}".strip(),
        "options": _options(run),
        "limits": " ".join(without_remedy(warning) for warning in run.warnings()),
    }
    paragraphs = Basis.of(run, cells["trials"]).added_to_each(paragraphs)
    return Text("network", paragraphs, numbers, paper_only=["abstract"])


def _setup(numbers: Numbers, run: NetworkRun) -> str:
    setup = run.setup()
    congestion_control = numbers.note("congestion control", setup["congestion control"])
    transports = {"TCP" if transport != QUIC else "QUIC" for transport in run.table("summary")["transport"]}
    control = f"the congestion control was {congestion_control}"
    if len(transports) == 1:
        control = f"{transports.pop()} used {congestion_control}"
    return (
        f"The server ran on {setup['server']}, and the client on {setup['client']}. The handshakes crossed "
        f"{setup['path']}, impaired by {setup['impairment']}, and {control}. "
        f"The code in use was {setup['implementations']}."
    )


def _delay(numbers: Numbers, run: NetworkRun) -> str:
    if views.by_delay(run).empty:
        return captions.NO_DELAYS.lack
    shares = views.shares(run).dropna(subset="share_percent")
    what = "the post-quantum share of latency"
    if run.chosen_baseline:
        baseline = suite_name(**run.chosen_baseline)
        what = f"the share of latency that a suite adds to {baseline}"
        if shares.empty:
            return f"No other suite completed beside {baseline} in the sweep of delay, so nothing is set against it."
    if shares.empty:
        return "No classical suite completed beside a post-quantum one, so there is no post-quantum share."

    delays_ms = shares["delay_ms"]
    sentences = []
    if delays_ms.nunique() > 1:
        sentences.append(_shares_at_delay(numbers, shares[delays_ms == delays_ms.min()], "shortest", what))
    sentences.append(_shares_at_delay(numbers, shares[delays_ms == delays_ms.max()], "longest", what))
    return paragraph(*sentences, captions.options_note(shares))


def _shares_at_delay(numbers: Numbers, shares: pd.DataFrame, delay_name: str, what: str) -> str:
    def share_text(row: pd.Series, rank: str) -> str:
        percent = numbers.note(f"{delay_name} share {rank}", estimate(row, "share_percent", decimals=1))
        return f"{percent}% ({_suite_of(row)})"

    shares = shares.sort_values("share_percent")
    least = share_text(shares.iloc[0], "least")
    most = share_text(shares.iloc[-1], "most")
    span = f"was {least}" if len(shares) == 1 else f"ran from {least} to {most}"
    rtt_ms = numbers.note(f"{delay_name} rtt", number(shares["achieved_rtt_ms"].mean()))
    return f"At a round trip of {rtt_ms} ms, {what} {span}."


def _round_trips(numbers: Numbers, run: NetworkRun) -> str:
    handshakes = views.round_trips(run)
    if handshakes.empty:
        return captions.NO_ROUND_TRIPS.lack

    is_quic = handshakes["transport"] == QUIC
    sentences = []
    if not is_quic.all():
        noun = "TCP handshake" if is_quic.any() else "handshake"
        sentences.append(_round_trips_over_tcp(numbers, handshakes[~is_quic], noun))
    if is_quic.any():
        sentences.append(_round_trips_over_quic(numbers, handshakes[is_quic]))
    return " ".join(sentences)


def _round_trips_over_tcp(numbers: Numbers, handshakes: pd.DataFrame, noun: str) -> str:
    took_extra = _took_extra(handshakes)
    exceeds_window = handshakes["window_round_trips"] > 0
    extra_count = numbers.note("extra round trip", took_extra.sum())
    predicted_count = numbers.note("predicted", (took_extra == exceeds_window).sum())

    needed = "the two that TCP and TLS need"
    if handshakes["hello_retry"].any():
        needed += ", or the three with a retry"
    window = f"{INITIAL_WINDOW_SEGMENTS} segments"
    if (handshakes["initial_window_packets"] != INITIAL_WINDOW_SEGMENTS).any():
        window = "its sender's initial window"
    return (
        f"Of {counted(len(handshakes), noun)}, {extra_count} took at least one round trip more than "
        f"{needed}{_which(handshakes[took_extra])}. Whether a flight exceeds {window} predicts "
        f"that for {predicted_count} of the {len(handshakes)}."
    )


def _round_trips_over_quic(numbers: Numbers, handshakes: pd.DataFrame) -> str:
    took_extra = _took_extra(handshakes)
    error = (handshakes["round_trips"] - handshakes["predicted_round_trips"]).abs()
    extra_count = numbers.note("quic extra round trip", took_extra.sum())
    window_count = numbers.note("quic window", (handshakes["window_round_trips"] > 0).sum())
    limit_count = numbers.note("quic amplification", (handshakes["amplification_round_trips"] > 0).sum())
    predicted_count = numbers.note("quic predicted", (error <= _HALF_ROUND_TRIP).sum())

    needed = "the one that QUIC needs"
    if handshakes["hello_retry"].any():
        needed += ", or the two with a retry"
    return (
        f"Of {counted(len(handshakes), 'QUIC handshake')}, {extra_count} took at least one round trip more than "
        f"{needed}{_which(handshakes[took_extra])}. By the size of their flights, {window_count} should wait for "
        f"the initial window, and {limit_count} should lose a round trip to the threefold amplification limit "
        f"apart from that. The predicted count is within half a round trip for {predicted_count} of the "
        f"{len(handshakes)}."
    )


def _took_extra(handshakes: pd.DataFrame) -> pd.Series:
    """Tell for each handshake whether it took a round trip more than one with small flights would."""
    for_size = handshakes["window_round_trips"] + handshakes["amplification_round_trips"]
    least = handshakes["predicted_round_trips"] - for_size
    return handshakes["round_trips"] > least + _HALF_ROUND_TRIP


def _which(handshakes: pd.DataFrame) -> str:
    """Name the handshakes after a colon, if they are few."""
    if not 0 < len(handshakes) <= _MOST_HANDSHAKES_NAMED:
        return ""
    names = [_handshake_name(row) for _, row in handshakes.iterrows()]
    return f": {listed(dict.fromkeys(names))}"


def _mtu(numbers: Numbers, run: NetworkRun) -> str:
    sweep = views.by_mtu(run)
    gap = captions.mtu_gap(sweep)
    if gap:
        return gap.lack
    cells = sweep.dropna(subset="data_packets")
    if cells.empty:
        return captions.NO_MTUS.lack

    extremes = {"largest": cells["mtu"].max(), "smallest": cells["mtu"].min()}
    counts = []
    for mtu_name, mtu in extremes.items():
        packets = cells.loc[cells["mtu"] == mtu, "data_packets"]
        fewest = f"{packets.min():.0f}"
        most = f"{packets.max():.0f}"
        span = numbers.note(f"packets at {mtu_name} mtu", value_range(fewest, most))
        counts.append(f"{span} at an MTU of {mtu}")
    load = "a connection's handshake and data" if has_data(cells).any() else "a handshake's TLS bytes"
    return paragraph(
        f"The packets that carried {load} numbered {listed(counts)}.", captions.options_note(cells)
    )


def _loss(numbers: Numbers, run: NetworkRun) -> str:
    cells = views.by_loss(run)
    if cells.empty:
        return captions.NO_LOSS.lack

    highest_loss = cells["loss_percent"].max()
    by_size = cells[cells["loss_percent"] == highest_loss]
    extremes = {"smallest": by_size.iloc[0]}
    if len(by_size) > 1:
        extremes["largest"] = by_size.iloc[-1]
    shares = []
    for size_name, cell in extremes.items():
        percent = numbers.note(f"on time {size_name}", estimate(cell, "on_time_percent", decimals=0))
        shares.append(f"{percent} for {_suite_of(cell)}")
    deadline_ms = by_size["deadline_ms"].iloc[0]
    return paragraph(
        f"At {highest_loss:g}% loss each way, the percentage done within {deadline_ms:g} ms was {listed(shares)}.",
        captions.options_note(cells),
        captions.data_note(cells),
    )


def _size(numbers: Numbers, run: NetworkRun) -> str:
    fits = run.table("size_fit")
    if fits.empty:
        return ""
    over_all_losses = fits.iloc[-1]
    if pd.isna(over_all_losses["odds_ratio"]):
        return ""
    ratio = numbers.note("odds ratio", estimate(over_all_losses, "odds_ratio", decimals=2))
    options = views.by_loss(run)["handshake"].iloc[0]
    conditions = "Under loss" if options == "plain" else f"Under loss and with {options}"
    return f"{conditions}, doubling a handshake's size multiplied its odds of finishing on time by {ratio}."


def _options(run: NetworkRun) -> str:
    effects = run.table("option_effects").dropna(subset="added_bytes")
    if effects.empty:
        return captions.NO_OPTIONS.lack

    # One suite, link and reply, so that the sentence compares like with like: the most options, then the longest delay.
    groups = [group for _, group in effects.groupby([*SUITE, "delay_ms", "link", *DATA, "concurrency"])]
    chosen = max(groups, key=lambda group: (len(group), group["delay_ms"].iloc[0]))
    changes = []
    for _, effect in chosen.sort_values("added_bytes").iterrows():
        verb = "saved" if effect["added_bytes"] < 0 else "added"
        size = f"{abs(effect['added_bytes']):,.0f} bytes"
        if effect["transport"] == QUIC:
            size += ", counting its padding and ACKs"
        changes.append(f"{option_text(effect.to_dict())} {verb} {size} ({estimate(effect, 'added_ms')} ms)")
    first = chosen.iloc[0]
    return (
        f"For {_suite_of(first)} ({link_and_data_text(first.to_dict())}), with the change in the client's latency "
        f"in parentheses, {listed(changes)}."
    )


def _suite_of(row: pd.Series) -> str:
    return suite_name(row["kem"], row["signature"])


def _handshake_name(row: pd.Series) -> str:
    name = _suite_of(row)
    options = option_text(row.to_dict())
    if options != "plain":
        name += f" with {options}"
    if row["mtu"] != ETHERNET_MTU:
        name += f" at MTU {row['mtu']}"
    return name
