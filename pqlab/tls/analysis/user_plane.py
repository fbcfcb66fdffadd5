"""The load on the programs through which every 5G packet passes, and the packets that they dropped."""

from collections.abc import Mapping, Sequence

import pandas as pd

SATURATED_PERCENT = 90
SHORTEST_WINDOW_S = 0.2
"""CPU time comes in ticks of 10 ms, so a shorter window says nothing about saturation."""

_MODEM = "modem"
_QUEUES = {"udp_drops": "UDP socket", "tunnel_drops": "tunnel"}
_COLUMNS = (
    "trials",
    "cpu_percent",
    "peak_cpu_percent",
    "peak_thread_percent",
    "saturated_trials",
    "udp_drops",
)


def forwarder_load(rows: pd.DataFrame, durations_s: pd.Series, cores: Mapping[str, int]) -> pd.DataFrame:
    """A row for each program on each host. `durations_s` is indexed by trial.

    A program is saturated if one of its threads fills a core, or if the host's forwarders fill all of them.
    """
    if rows.empty:
        return pd.DataFrame(columns=["host", "program", *_COLUMNS, "tunnel_drops"])
    rows = rows[rows["trial"].isin(durations_s.index)].astype({"host": str, "program": str})
    # A host may run several nr-ue. Their CPU use adds up; the counters are the host's, and count once.
    processes = rows.groupby(["trial", "host", "program"])
    rows = processes[["busiest_thread_percent", "udp_drops", "tunnel_drops"]].max()
    rows["cpu_percent"] = processes["cpu_percent"].sum(min_count=1)
    rows = rows.reset_index()
    is_long = rows["trial"].map(durations_s) >= SHORTEST_WINDOW_S
    rows = rows.assign(
        **{name: rows[name].where(is_long) for name in ("cpu_percent", "busiest_thread_percent")}
    )
    host_percent = rows.groupby(["trial", "host"])["cpu_percent"].transform("sum") / rows["host"].map(cores)
    rows["saturated"] = (rows["busiest_thread_percent"] >= SATURATED_PERCENT) | (
        host_percent >= SATURATED_PERCENT
    )
    groups = rows.groupby(["host", "program"])
    values = (
        groups.size(),
        groups["cpu_percent"].mean(),
        groups["cpu_percent"].max(),
        groups["busiest_thread_percent"].max(),
        groups["saturated"].sum(),
        groups["udp_drops"].sum(min_count=1),
    )
    table = pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)))
    return table.assign(tunnel_drops=groups["tunnel_drops"].sum(min_count=1)).reset_index()


def forwarder_warnings(load: pd.DataFrame) -> list[str]:
    warnings = [
        f"{row.program} on {row.host} was saturated in {row.saturated_trials} of {row.trials} trials, so it limited "
        "them, and not the handshake. Give it a faster host or one of its own, or lower `concurrency`."
        for row in load.itertuples()
        if row.saturated_trials
    ]
    drops = load.groupby("host")[["udp_drops", "tunnel_drops"]].max().sum(axis=1)
    return warnings + [
        f"{host} dropped {count:,.0f} packets at its tunnel or a UDP socket; if the user plane's, TCP saw loss. "
        "Lower `concurrency`, or raise `net.core.rmem_default` there before the programs start."
        for host, count in drops.items()
        if count
    ]


def drops(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Where packets were dropped: a row for each value of `keys` and each queue that overflowed.

    `rows` are those of `user_plane`. The counters are a host's, so two programs on one host are named together.
    """
    columns = [*keys, "host", "program", "queue", "packets"]
    found = []
    window = [name for name in ("trial", "step") if name in rows]
    for _, of_host in rows.groupby([*window, "host"]):
        first = of_host.iloc[0]
        programs = " or ".join(sorted(set(of_host["program"])))
        for counter, queue in _QUEUES.items():
            if programs == _MODEM and counter == "udp_drops":
                continue  # No packet of a modem's passes a UDP socket of its host.
            if first[counter] > 0:
                place = first[[*keys, "host"]].to_dict()
                found.append(place | {"program": programs, "queue": queue, "packets": int(first[counter])})
    by_window = pd.DataFrame(found, columns=columns)
    return by_window.groupby(columns[:-1], as_index=False)["packets"].sum()


def with_drops(table: pd.DataFrame, dropped: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """`table` with `dropped_packets` and `dropped_at`, from what `drops` gave for the same `keys`."""
    by_key = dict(list(dropped.groupby(list(keys))))
    nothing = dropped.iloc[:0]
    of_rows = [by_key.get(key, nothing) for key in table[list(keys)].itertuples(index=False, name=None)]
    return table.assign(
        dropped_packets=[int(rows["packets"].sum()) for rows in of_rows],
        dropped_at=[describe_places(rows) for rows in of_rows],
    )


def describe_places(dropped: pd.DataFrame) -> str:
    """Such as `nr-gnb on gnb (UDP socket): 12`, the place with the most packets first."""
    totals = dropped.groupby(["host", "program", "queue"], as_index=False)["packets"].sum()
    places = totals.sort_values("packets", ascending=False, kind="stable").itertuples()
    return "; ".join(f"{it.program} on {it.host} ({it.queue}): {it.packets:,}" for it in places)
