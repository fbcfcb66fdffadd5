"""Warnings about the quality of a registration run's numbers."""

import pandas as pd

from pqlab.text.formatting import counted, listed


def failure_warnings(summary: pd.DataFrame) -> list[str]:
    """Warn if any UE failed."""
    failing = summary[summary["completed"] < summary["attempted"]]
    if failing.empty:
        return []
    failed = int((failing["attempted"] - failing["completed"]).sum())
    places = listed(dict.fromkeys(failing["deployment"] + " with " + failing["connection"] + " connections"))
    return [
        f"{counted(failed, 'UE')} got no session, in {places}. The times there are those of the other UEs only. "
        "The table `failures` gives the causes."
    ]


def overflow_warnings(summary: pd.DataFrame) -> list[str]:
    """Warn if callers had to wait for a place in a function's queue of new connections."""
    overflowing = summary[summary["listen_overflows"] > 0]
    if overflowing.empty:
        return []
    return [
        f"in {counted(len(overflowing), 'cell')} a queue of new connections overflowed, so the times and rates there "
        "include waits of a second or more that are no cost of cryptography. The column `listen_overflows` of "
        "`summary` says which. To rank the deployments, use smaller `bursts` or `pooled` connections."
    ]


def crash_warnings(processes: pd.DataFrame) -> list[str]:
    """Warn if a program ended during a trial."""
    ended = processes[processes["ended"].notna()]
    if ended.empty:
        return []
    names = listed(sorted({f"{row.function} ({row.part})" for row in ended.itertuples()}))
    trials = counted(ended["trial"].nunique(), "trial")
    return [
        f"in {trials}, a program ended by itself: {names}. The table `processes` says how, under `ended`."
    ]


def harness_warnings(summary: pd.DataFrame) -> list[str]:
    """Warn of delays and failures that may be the emulated RAN's doing, and not the core's."""
    warnings = []
    dropped = int(summary["udp_drops"].sum())
    if dropped:
        warnings.append(
            f"{counted(dropped, 'UDP packet')} overflowed a socket; the table `pods` says whose. UERANSIM does not "
            "repeat a lost message, so a UE may have failed through no fault of the core's. Use smaller `bursts`."
        )
    barred = int(summary["barred"].sum())
    if barred:
        warnings.append(
            f"UERANSIM paused {counted(barred, 'UE')} in mid-attempt for lack of a free core, and their times "
            "include that pause of a second or so. Stop other programs on the host, or use smaller `bursts`."
        )
    return warnings
