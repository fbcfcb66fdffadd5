"""The network study's sentences. Each is generated, and so stays true on anyone's run."""

import pandas as pd

from pqlab.exhibits.text import Numbers, Text
from pqlab.results.base import Results
from pqlab.studies.network.analysis.effects import INITIAL_WINDOW_SEGMENTS
from pqlab.studies.network.exhibits import views
from pqlab.study import exhibit
from pqlab.text.formatting import capitalised, counted, estimate, listed, number, suite_name
from pqlab.tls.analysis.summary import SUITE

_NEAR_ROUND_TRIPS = 0.5


@exhibit
def network_text(run: Results) -> Text:
    n, cells, setup = Numbers(), views.cells_of(run), run.setup()
    attempted, completed = (n(name, f"{cells[name].sum():,}") for name in ("attempted", "completed"))
    size = _size(n, run)
    paragraphs = {
        "abstract": f"In the network study, {completed} of {attempted} handshakes completed. {size}".strip(),
        "setup": f"The server ran on {setup['server']}, and the client on {setup['client']}. The handshakes crossed "
        f"{setup['path']}, impaired by {setup['impairment']}, and TCP used "
        f"{n('congestion control', setup['congestion control'])}. "
        f"The code in use was {setup['implementations']}. In {counted(int(cells['trials'].sum()), 'trial')} of "
        f"{counted(len(cells), 'cell')}, {completed} of {attempted} attempts completed.",
        "delay": _delay(n, run),
        "round trips": _round_trips(n, run),
        "mtu": _mtu(n, run),
        "loss": f"{_loss(n, run)} {size}".strip(),
        "options": _options(run),
        "limits": " ".join(
            capitalised(it.replace("`", "")).split(". ")[0].removesuffix(".") + "." for it in run.warnings()
        ),
    }
    return Text("network", paragraphs, n, paper_only=["abstract"])


def _name(row: pd.Series) -> str:
    return suite_name(row["kem"], row["signature"])


def _missing(sweep: str) -> str:
    return views.HOW_TO_MEASURE[sweep].split(". ")[0] + "."


def _delay(n: Numbers, run: Results) -> str:
    if views.by_delay(run).empty:
        return _missing("delay")
    if (shares := views.shares(run)).empty or (shares := shares.dropna(subset="share_percent")).empty:
        return "No classical suite completed beside a post-quantum one, so there is no post-quantum share."
    sentences = []
    extremes = {shares["delay_ms"].min(): "shortest"} | {shares["delay_ms"].max(): "longest"}
    for delay_ms, end in extremes.items():
        at_delay = shares[shares["delay_ms"] == delay_ms].sort_values("share_percent")
        least, most = at_delay.iloc[0], at_delay.iloc[-1]
        ends = [
            f"{n(f'{end} share {which}', estimate(row, 'share_percent', decimals=1))}% ({_name(row)})"
            for which, row in (("least", least), ("most", most))
        ]
        span = f"was {ends[0]}" if len(at_delay) == 1 else f"ran from {ends[0]} to {ends[1]}"
        rtt_ms = n(f"{end} rtt", number(at_delay["achieved_rtt_ms"].mean()))
        sentences.append(f"At a round trip of {rtt_ms} ms, the post-quantum share of latency {span}.")
    return " ".join(sentences)


def _round_trips(n: Numbers, run: Results) -> str:
    if (cells := views.round_trips(run)).empty:
        return _missing("round_trips")
    paying = cells[cells["round_trips"] > 2 + _NEAR_ROUND_TRIPS]
    fits = cells[["client_flight_segments", "server_flight_segments"]].max(axis=1) <= INITIAL_WINDOW_SEGMENTS
    as_predicted = ((cells["round_trips"] > 2 + _NEAR_ROUND_TRIPS) != fits).sum()
    names = [
        _name(row)
        + ("" if row["handshake"] == "plain" else f" with {row['handshake']}")
        + f" at MTU {row['mtu']}" * (row["mtu"] != 1500)
        for _, row in paying.iterrows()
    ]
    which = f": {listed(dict.fromkeys(names))}" if 0 < len(names) <= 4 else ""
    return (
        f"Of {counted(len(cells), 'handshake')}, {n('extra round trip', len(paying))} took at least one round "
        f"trip more than the two that TCP and TLS need{which}. Whether a flight exceeds "
        f"{INITIAL_WINDOW_SEGMENTS} segments predicts that for {n('predicted', as_predicted)} of the {len(cells)}."
    )


def _mtu(n: Numbers, run: Results) -> str:
    if (cells := views.by_mtu(run).dropna(subset="data_packets")).empty:
        return _missing("mtu")
    spans = []
    for end, mtu in (("largest", cells["mtu"].max()), ("smallest", cells["mtu"].min())):
        least, most = (
            f"{it:.0f}" for it in cells.loc[cells["mtu"] == mtu, "data_packets"].agg(["min", "max"])
        )
        spans.append(
            f"{n(f'packets at {end} mtu', least if least == most else f'{least} to {most}')} at an MTU of {mtu}"
        )
    return f"The packets that carried a handshake's TLS bytes numbered {listed(spans)}."


def _loss(n: Numbers, run: Results) -> str:
    if (cells := views.by_loss(run)).empty:
        return _missing("loss")
    worst = cells[cells["loss_percent"] == cells["loss_percent"].max()]
    ends = worst.iloc[[0, -1]].drop_duplicates(SUITE)
    shares = [
        f"{n(f'on time {end}', estimate(row, 'on_time_percent', ends=True, decimals=0))} for {_name(row)}"
        for end, (_, row) in zip(("smallest", "largest"), ends.iterrows(), strict=False)
    ]
    return (
        f"At {worst['loss_percent'].iloc[0]:g}% loss each way, the percentage done within "
        f"{worst['deadline_ms'].iloc[0]:g} ms was {listed(shares)}."
    )


def _size(n: Numbers, run: Results) -> str:
    fits = run.table("size_fit")
    if fits.empty or pd.isna(fits["odds_ratio"].iloc[-1]):
        return ""
    ratio = n("odds ratio", estimate(fits.iloc[-1], "odds_ratio", ends=True, decimals=2))
    return f"Under loss, doubling a handshake's size multiplied its odds of finishing on time by {ratio}."


def _options(run: Results) -> str:
    if (effects := run.table("option_effects").dropna(subset="added_bytes")).empty:
        return _missing("options")
    # One suite and link, so that the sentence compares like with like.
    _, rows = max(
        effects.groupby([*SUITE, "delay_ms", "link", "concurrency"]), key=lambda it: (len(it[1]), it[0][2])
    )
    changes = [
        f"{row['handshake']} {'saved' if row['added_bytes'] < 0 else 'added'} {abs(row['added_bytes']):,.0f} bytes "
        f"({estimate(row, 'added_ms')} ms)"
        for _, row in rows.sort_values("added_bytes").iterrows()
    ]
    first = rows.iloc[0]
    lead = f"For {_name(first)} ({first['link']}), with the change in the client's latency in brackets"
    return f"{lead}, {listed(changes)}."
