"""Tables that several TLS studies offer. A study adopts one by importing it into its own `tables.py`."""

import pandas as pd

from pqlab.analysis.energy_pass import timing_rows
from pqlab.study import table
from pqlab.tls import five_g_tables
from pqlab.tls.analysis import user_plane
from pqlab.tls.run import NEEDS_5G, LoopingRun, TlsRun


def is_over_5g(run: TlsRun) -> bool:
    """Whether a run crossed a 5G user plane, and so has the tables that only such a path records."""
    return run.five_g is not None


@table(if_empty=NEEDS_5G)
def forwarders(run: LoopingRun) -> pd.DataFrame:
    """The CPU use of each 5G program, and the packets that its host dropped. Empty off a 5G path."""
    rows = run.table("user_plane") if run.five_g else pd.DataFrame()
    durations_s = timing_rows(run.trials()).set_index("trial")["duration_s"]
    return run.labelled(five_g_tables.forwarders(rows, durations_s, run.record), "source", "path")


@table(when=is_over_5g, if_empty="The user plane dropped no packet.")
def drops(run: LoopingRun) -> pd.DataFrame:
    """Where the user plane dropped packets, in each cell."""
    rows = run.table("user_plane")
    of_timed_trials = rows[rows["trial"].isin(timing_rows(run.trials())["trial"])]
    dropped = user_plane.drops(of_timed_trials, list(run.cell_columns))
    return run.labelled(run.in_grid_order(dropped, run.cell_columns), "source", "path")


@table(when=is_over_5g)
def forwarding(run: TlsRun) -> pd.DataFrame:
    """The time that each handshake's packets spent in each 5G program."""
    return run.raw_rows("forwarding")


@table(
    when=is_over_5g, if_empty="It needs a UE with an `interface`, such as a modem, whose radio may fall idle."
)
def first_attempts(run: TlsRun) -> pd.DataFrame:
    """The attempts that woke an idle radio, with how long it had been idle."""
    # A control trial keeps the radio awake like any other.
    every_attempt = run.restricted_to(run.stored.all_trials).raw_rows("attempts")
    return five_g_tables.with_idle_time(run.raw_rows("first_attempts"), every_attempt)


@table(when=is_over_5g, if_empty="It needs a UE whose `interface` is a modem's.")
def signal(run: TlsRun) -> pd.DataFrame:
    """Each modem's signal after each trial."""
    return run.raw_rows("signal")
