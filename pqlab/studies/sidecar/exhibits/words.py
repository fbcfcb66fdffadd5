"""The names of deployments, and the captions, that all the sidecar study's exhibits share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.studies.sidecar.analysis import VARIANT, main_variants
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.text.formatting import counted, listed

DEPLOYMENTS = {"native": "Native HTTPS", "tls_sidecar": "TLS sidecar", "pqc_sidecar": "PQC sidecar"}
IN_A_SENTENCE = {"native": "native HTTPS", "tls_sidecar": "the TLS sidecar", "pqc_sidecar": "the PQC sidecar"}
CONNECTIONS = {"pooled": "Pooled connections", "fresh": "A fresh handshake per request"}
PROXY_TIME = "Proxy time is the CPU time that a sidecar spends on handshakes and relaying, per request."

_ROLES = {"kem": "key exchange", "signature": "signature", "ca": "CA"}


def as_run(results: Results) -> SidecarRun:
    if not isinstance(results, SidecarRun):
        raise PqlabError(
            f"{results.name} is no run of the sidecar study. Give one, such as data/reference/sidecar."
        )
    return results


def printed(published_ms: float) -> str:
    """The paper gives two decimals throughout."""
    return f"{published_ms:.2f}"


def suite(cell: Mapping[str, Any]) -> str:
    under = "" if cell["ca"] == cell["signature"] else f" under a CA of {cell['ca']}"
    return f"{cell['kem']} and {cell['signature']}{under}".replace("core's own", "core's own certificates")


def variant_names(cells: pd.DataFrame, separator: str = ", ") -> list[str]:
    """Each row's deployment, with whatever tells its PQC variants apart."""
    pqc = cells[cells["deployment"] == "pqc_sidecar"]
    varying = [key for key in VARIANT[1:] if pqc[key].nunique() > 1]

    def name(cell: Mapping[str, Any]) -> str:
        details = [f"CA {cell[key]}" if key == "ca" else cell[key] for key in varying]
        return separator.join(
            [DEPLOYMENTS[cell["deployment"]], *details * (cell["deployment"] == "pqc_sidecar")]
        )

    return list(map(name, cells.to_dict("records")))


def of_main_variants(run: Results, table: str) -> pd.DataFrame:
    return run.table(table).merge(main_variants(run.table("summary")), on=VARIANT)


def caption(run: Results, what: str, cells: pd.DataFrame, marks: str = "Intervals are") -> str:
    """Names the PQC suite, as far as all the rows in `cells` share it."""
    pqc = cells[cells["deployment"] == "pqc_sidecar"] if "deployment" in cells else cells
    shared = [f"{pqc[key].iloc[0]} as its {role}" for key, role in _ROLES.items() if pqc[key].nunique() == 1]
    counts = as_run(run).table("summary")["repetitions"]
    span = (
        counted(counts.max(), "repetition")
        if counts.nunique() == 1
        else f"{counts.min()} to {counts.max()} repetitions"
    )
    parts = (
        what,
        f"The PQC sidecar uses {listed(shared)}." if shared else "",
        run.provenance(),
        (f"{marks} 95% t intervals over {span}." if marks else f"There are {span}.")
        if counts.max() > 1
        else "No cell has a second repetition, so there are no intervals.",
    )
    return " ".join(filter(None, parts))
