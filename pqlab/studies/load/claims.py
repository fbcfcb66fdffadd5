"""The load study's claim, on the two key exchanges of Kudaloor and Aijaz's Figure 4.

Their drop between unlike hosts is no claim here. A claim is judged on one run, and a run has one pair of hosts.
"""

import pandas as pd

from pqlab.analysis.claims import MissingCellsError
from pqlab.study import Needs, claim
from pqlab.tls.grid import DEPLOYED_KEM, KUDALOORS_KEMS, KUDALOORS_PURE_KEM


# It names no paper, because we do not know what Kudaloor and Aijaz conclude from this comparison.
@claim(
    "X25519MLKEM768 makes nearly as many connections a second as ML-KEM-768 alone",
    metric="handshakes_per_s",
    scale="ratio",
    at_least=0.75,
    needs=Needs(separate_hosts=True, algorithms=KUDALOORS_KEMS),
    compares=KUDALOORS_KEMS,
    section="after Kudaloor and Aijaz's Figure 4",
    remark=(
        "Kudaloor and Aijaz's Figure 4 compares the rates of ML-KEM-768 and X25519MLKEM768. The machine-written "
        "summary from which we know that paper breaks off before the result, so the claim on those two is our own."
    ),
)
def hybrid_keeps_the_rate(cells: pd.DataFrame, metric: str) -> float:
    """The ratio of the hybrid's rate to ML-KEM-768's, with looping clients."""
    rates = cells.pivot(index="signature", columns="kem", values=metric)
    of_both = rates.reindex(columns=KUDALOORS_KEMS).dropna()
    if of_both.empty:
        raise MissingCellsError(f"{KUDALOORS_PURE_KEM} and {DEPLOYED_KEM} with one signature")
    # With a slow signature the key exchange hardly matters, so the fastest signatures get the most weight.
    return float(of_both[DEPLOYED_KEM].sum() / of_both[KUDALOORS_PURE_KEM].sum())
