"""The load on the programs through which every 5G packet passes, and the packets that they dropped."""

from collections.abc import Mapping, Sequence

import pandas as pd

SATURATED_PERCENT = 90
SHORTEST_WINDOW_S = 0.2
"""CPU time comes in ticks of 10 ms, so a shorter window says nothing about saturation."""

_MODEM = "modem"
_QUEUE_OF_COUNTER = {"udp_drops": "UDP socket", "tunnel_drops": "tunnel"}
_LOAD_COLUMNS = [
    "host",
    "program",
    "trials",
    "cpu_percent",
    "peak_cpu_percent",
    "peak_thread_percent",
    "saturated_trials",
    "udp_drops",
    "tunnel_drops",
]


def forwarder_load(rows: pd.DataFrame, durations_s: pd.Series, cores: Mapping[str, int]) -> pd.DataFrame:
    """Make a row for each program on each host, with its CPU use in percent of a core and its host's drops.

    A program is saturated if one of its threads fills a core, or if the host's forwarders fill all of them.

    Args:
        rows: The raw table `user_plane`.
        durations_s: The length in seconds of each trial to include, indexed by `trial`.
        cores: Each host's number of usable cores.
    """
    if rows.empty:
        return pd.DataFrame(columns=_LOAD_COLUMNS)
    programs = _load_in_each_trial(rows, durations_s, cores).groupby(["host", "program"])
    load = pd.DataFrame(
        {
            "trials": programs.size(),
            "cpu_percent": programs["cpu_percent"].mean(),
            "peak_cpu_percent": programs["cpu_percent"].max(),
            "peak_thread_percent": programs["busiest_thread_percent"].max(),
            "saturated_trials": programs["saturated"].sum(),
            "udp_drops": programs["udp_drops"].sum(min_count=1),
            "tunnel_drops": programs["tunnel_drops"].sum(min_count=1),
        }
    )
    return load.reset_index()


def forwarder_warnings(load: pd.DataFrame) -> list[str]:
    """Warn of each saturated program and each host that dropped packets. `load` is from `forwarder_load`."""
    # No warning starts with a name, since the paper capitalises the first word.
    warnings = []
    for row in load.itertuples():
        if row.saturated_trials:
            warnings.append(
                f"the program {row.program} on {row.host} was saturated in {row.saturated_trials} of "
                f"{row.trials} trials, so it limited them, and not the handshake. "
                "Give it a faster host or one of its own, or lower `concurrency`."
            )
    # Each of a host's programs repeats the host's counters.
    counters = load.groupby("host")[list(_QUEUE_OF_COUNTER)].max()
    for host, packets in counters.sum(axis=1).items():
        if packets:
            warnings.append(
                f"the host {host} dropped {packets:,.0f} packets at its tunnel or a UDP socket; if they were the "
                "user plane's, TCP saw them as loss. "
                "Lower `concurrency`, or raise `net.core.rmem_default` there before the programs start."
            )
    return warnings


def drops(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Count the dropped packets, in a row for each value of `keys` and each queue that overflowed.

    `rows` are those of `user_plane`. The counters are a host's, so two programs on one host are named together.
    """
    window_keys = [name for name in ("trial", "step") if name in rows]
    overflows = []
    for _, of_host in rows.groupby([*window_keys, "host"]):
        counters = of_host.iloc[0]
        programs = " or ".join(sorted(set(of_host["program"])))
        for counter, queue in _QUEUE_OF_COUNTER.items():
            if programs == _MODEM and counter == "udp_drops":
                continue  # A modem's packets pass through no UDP socket of its host.
            if counters[counter] > 0:
                place = counters[[*keys, "host"]].to_dict() | {"program": programs, "queue": queue}
                overflows.append(place | {"packets": int(counters[counter])})
    place_columns = [*keys, "host", "program", "queue"]
    by_window = pd.DataFrame(overflows, columns=[*place_columns, "packets"])
    return by_window.groupby(place_columns, as_index=False)["packets"].sum()


def with_drops(table: pd.DataFrame, dropped: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Add `dropped_packets` and `dropped_at` to a table, from what `drops` gave for the same `keys`."""
    drops_by_key = dict(list(dropped.groupby(list(keys))))
    no_drops = dropped.iloc[:0]
    packets = []
    places = []
    for key in table[list(keys)].itertuples(index=False, name=None):
        of_row = drops_by_key.get(key, no_drops)
        packets.append(int(of_row["packets"].sum()))
        places.append(describe_places(of_row))
    return table.assign(dropped_packets=packets, dropped_at=places)


def describe_places(dropped: pd.DataFrame) -> str:
    """Say where packets were dropped, such as `nr-gnb on gnb (UDP socket): 12`. The worst place comes first."""
    totals = dropped.groupby(["host", "program", "queue"], as_index=False)["packets"].sum()
    worst_first = totals.sort_values("packets", ascending=False, kind="stable")
    return "; ".join(
        f"{place.program} on {place.host} ({place.queue}): {place.packets:,}"
        for place in worst_first.itertuples()
    )


def _load_in_each_trial(rows: pd.DataFrame, durations_s: pd.Series, cores: Mapping[str, int]) -> pd.DataFrame:
    rows = rows[rows["trial"].isin(durations_s.index)].astype({"host": str, "program": str})
    # A host may run several nr-ue. Their CPU use adds up; the counters are the host's, and count once.
    processes = rows.groupby(["trial", "host", "program"])
    load = processes[["busiest_thread_percent", "udp_drops", "tunnel_drops"]].max()
    load["cpu_percent"] = processes["cpu_percent"].sum(min_count=1)
    load = load.reset_index()

    is_long_enough = load["trial"].map(durations_s) >= SHORTEST_WINDOW_S
    for column in ("cpu_percent", "busiest_thread_percent"):
        load[column] = load[column].where(is_long_enough)

    host_percent = load.groupby(["trial", "host"])["cpu_percent"].transform("sum") / load["host"].map(cores)
    fills_a_core = load["busiest_thread_percent"] >= SATURATED_PERCENT
    fills_the_host = host_percent >= SATURATED_PERCENT
    return load.assign(saturated=fills_a_core | fills_the_host)
