"""The network study's sentences. Each is generated, and so stays true on anyone's run."""

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.design import describe_blocks
from pqlab.exhibits.limits import without_remedy
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.columns import ETHERNET_MTU, INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.exhibits import captions, views
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Text, exhibit
from pqlab.text.formatting import counted, estimate, listed, number, suite_name
from pqlab.tls.analysis.summary import SUITE
from pqlab.tls.exhibits.prose import value_range

# TCP and TLS need two round trips. A measured count above this is nearer to three.
_EXTRA_ROUND_TRIP_FROM = 2.5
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
    return (
        f"The server ran on {setup['server']}, and the client on {setup['client']}. The handshakes crossed "
        f"{setup['path']}, impaired by {setup['impairment']}, and TCP used {congestion_control}. "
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
    return " ".join(sentences)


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

    took_extra = handshakes["round_trips"] > _EXTRA_ROUND_TRIP_FROM
    larger_flight = handshakes[["client_flight_segments", "server_flight_segments"]].max(axis=1)
    exceeds_window = larger_flight > INITIAL_WINDOW_SEGMENTS
    extra_count = numbers.note("extra round trip", took_extra.sum())
    predicted_count = numbers.note("predicted", (took_extra == exceeds_window).sum())

    names = [_handshake_name(row) for _, row in handshakes[took_extra].iterrows()]
    which = ""
    if 0 < len(names) <= _MOST_HANDSHAKES_NAMED:
        which = f": {listed(dict.fromkeys(names))}"
    return (
        f"Of {counted(len(handshakes), 'handshake')}, {extra_count} took at least one round trip more than the "
        f"two that TCP and TLS need{which}. Whether a flight exceeds {INITIAL_WINDOW_SEGMENTS} segments predicts "
        f"that for {predicted_count} of the {len(handshakes)}."
    )


def _mtu(numbers: Numbers, run: NetworkRun) -> str:
    cells = views.by_mtu(run).dropna(subset="data_packets")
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
    return f"The packets that carried a handshake's TLS bytes numbered {listed(counts)}."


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
    return f"At {highest_loss:g}% loss each way, the percentage done within {deadline_ms:g} ms was {listed(shares)}."


def _size(numbers: Numbers, run: NetworkRun) -> str:
    fits = run.table("size_fit")
    if fits.empty:
        return ""
    over_all_losses = fits.iloc[-1]
    if pd.isna(over_all_losses["odds_ratio"]):
        return ""
    ratio = numbers.note("odds ratio", estimate(over_all_losses, "odds_ratio", decimals=2))
    return f"Under loss, doubling a handshake's size multiplied its odds of finishing on time by {ratio}."


def _options(run: NetworkRun) -> str:
    effects = run.table("option_effects").dropna(subset="added_bytes")
    if effects.empty:
        return captions.NO_OPTIONS.lack

    # One suite and link, so that the sentence compares like with like: the most options, then the longest delay.
    groups = [group for _, group in effects.groupby([*SUITE, "delay_ms", "link", "concurrency"])]
    chosen = max(groups, key=lambda group: (len(group), group["delay_ms"].iloc[0]))
    changes = []
    for _, effect in chosen.sort_values("added_bytes").iterrows():
        verb = "saved" if effect["added_bytes"] < 0 else "added"
        size = f"{abs(effect['added_bytes']):,.0f} bytes"
        changes.append(f"{effect['handshake']} {verb} {size} ({estimate(effect, 'added_ms')} ms)")
    first = chosen.iloc[0]
    return (
        f"For {_suite_of(first)} ({first['link']}), with the change in the client's latency in parentheses, "
        f"{listed(changes)}."
    )


def _suite_of(row: pd.Series) -> str:
    return suite_name(row["kem"], row["signature"])


def _handshake_name(row: pd.Series) -> str:
    name = _suite_of(row)
    if row["handshake"] != "plain":
        name += f" with {row['handshake']}"
    if row["mtu"] != ETHERNET_MTU:
        name += f" at MTU {row['mtu']}"
    return name
