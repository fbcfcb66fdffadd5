"""How much of a latency is the handshake's own public-key cryptography, for a few suites."""

from typing import Any

import pandas as pd

from pqlab.exhibits.basis import Basis
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.studies.harness.harnesses import BASELINE
from pqlab.studies.harness.run import HarnessRun
from pqlab.study import Table, exhibit
from pqlab.text.formatting import counted, estimate, paragraph, suite_name
from pqlab.tls.analysis.summary import SUITE, extreme_levels
from pqlab.tls.grid import DEPLOYED_KEM

SHARE = "cryptography_percent"
DELAYED = "round_trip"
LATTICE_SUITES = ((DEPLOYED_KEM, "ML-DSA-44"), ("ML-KEM-512", "ML-DSA-44"))
"""In order of preference."""

_KEY = "harness-cryptography"
_COSTLY_SUITES = (("HQC-128", "ML-DSA-44"), ("ML-KEM-512", "SPHINCS+-SHA2-128f-simple"))


def shown_shares(run: HarnessRun) -> pd.DataFrame:
    """Get the rows of `breakdown` that the main text shows, at the lightest and the heaviest load.

    Those are a fixed choice of suites under the baseline, and the switched suite across a longer round trip.
    """
    cells = run.table("breakdown").dropna(subset=SHARE)
    wanted = [(BASELINE, *suite) for suite in (run.switched, *LATTICE_SUITES, *_COSTLY_SUITES)]
    wanted.append((DELAYED, *run.switched))
    in_order = pd.DataFrame(wanted, columns=["harness", *SUITE]).drop_duplicates()
    shown = in_order.merge(cells)
    if shown.empty:
        return shown
    return shown[shown["concurrency"].isin(extreme_levels(shown))]


@exhibit
def cryptography_table(run: HarnessRun) -> Table:
    """Tabulate the share of the latency that key exchange, signing and verifying take, for a few suites.

    Args:
        run: A run of the harness study.
    """
    cells = shown_shares(run)
    caption = (
        "The share of a handshake's latency that its own key exchange, signing and verifying take. "
        f"{run.provenance()}"
    )
    if cells.empty:
        return Table.absent(_KEY, caption, "No handshake of these suites completed.")

    levels = sorted(set(cells["concurrency"]))
    columns = [("", "Suite")]
    columns += [("Share of latency (%)", counted(level, "client")) for level in levels]
    rows = []
    for _, of_suite in cells.groupby(["harness", *SUITE], sort=False):
        by_level = of_suite.set_index("concurrency").to_dict("index")
        shares = [estimate(by_level.get(level, {}), SHARE, decimals=1) for level in levels]
        rows.append([_row_name(run, of_suite.iloc[0].to_dict()), *shares])
    intervals = Basis.of(run, cells["trials"]).sentence("Brackets are 95% intervals")
    caption = paragraph(caption, unlike_code_note(run, cells), intervals)
    return Table(_KEY, caption, columns, rows, cells, one_column=True)


def _row_name(run: HarnessRun, cell: dict[Any, Any]) -> str:
    name = suite_name(cell["kem"], cell["signature"])
    if cell["harness"] == DELAYED:
        return f"{name}, +{run.added_ms(DELAYED):g} ms RTT"
    return name
