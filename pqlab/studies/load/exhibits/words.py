"""What the load study's exhibits share: phrases, and the suites that the paper's main text shows."""

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.results.host_words import describe_machine
from pqlab.studies.load.run import LoadRun
from pqlab.text.formatting import counted

_PREFERRED_SIGNATURE = "ECDSA-P-256"


def featured_suites(run: LoadRun) -> pd.DataFrame:
    """Get the summary's rows of one signature: ECDSA, which servers use today, or else the run's first.

    Args:
        run: A run of the load study.
    """
    summary = run.table("summary")
    signatures = list(summary["signature"])
    signature = _PREFERRED_SIGNATURE if _PREFERRED_SIGNATURE in signatures else signatures[0]
    return summary[summary["signature"] == signature]


def basis_of(run: LoadRun, count_column: str) -> Basis:
    """Count the searches behind a run's intervals.

    Args:
        run: A run of the load study.
        count_column: The summary's `trials`, or its `trials_with_a_rate` for the highest rate.
    """
    return Basis.of(run, run.table("summary")[count_column], "search")


def describe_arrivals(run: LoadRun) -> str:
    """Name the kind of arrivals, such as "Poisson arrivals".

    Args:
        run: A run of the load study.
    """
    is_poisson = run.record.parameters["arrivals"] == "poisson"
    return "Poisson arrivals" if is_poisson else "evenly spaced arrivals"


def describe_looping_clients(run: LoadRun) -> str:
    """Count the clients of each search's first step, such as "16 looping clients".

    Args:
        run: A run of the load study.
    """
    return counted(run.record.parameters["in_flight"], "looping client")


def describe_machines(run: LoadRun, role: str) -> list[str]:
    """Describe each different kind of machine in a role.

    Args:
        run: A run of the load study.
        role: `client` or `server`.
    """
    machines = [describe_machine(run.record.hosts[name]) for name in run.record.hosts_in_role(role)]
    return list(dict.fromkeys(machines))


def describe_pair(run: LoadRun) -> str:
    """Name the machines at the two ends, as "CLIENT → SERVER".

    Args:
        run: A run of the load study.
    """
    clients = " and ".join(describe_machines(run, "client"))
    if run.record.ends_share_a_machine:
        return f"{clients} → the same machine"
    return f"{clients} → {describe_machines(run, 'server')[0]}"
