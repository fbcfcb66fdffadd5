"""The names and the captions that the sidecar study's exhibits share."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pqlab.exhibits.basis import Basis, method_of_means
from pqlab.exhibits.unlike_code import unlike_code_note
from pqlab.results.base import Results
from pqlab.studies.sidecar.analysis.cells import SUITE, VARIANT, main_variants
from pqlab.studies.sidecar.deployment_names import POST_QUANTUM_DEPLOYMENTS
from pqlab.studies.sidecar.run import SidecarRun
from pqlab.text.formatting import listed, paragraph

Row = Mapping[str, Any]

DEPLOYMENTS = {
    "native": "Native HTTPS",
    "tls_sidecar": "TLS sidecar",
    "pqc_sidecar": "PQC sidecar",
    "pqc_wrappers": "PQC wrappers",
}
IN_A_SENTENCE = {
    "native": "native HTTPS",
    "tls_sidecar": "the TLS sidecar",
    "pqc_sidecar": "the PQC sidecar",
    "pqc_wrappers": "the PQC sidecar with wrappers",
}
CONNECTIONS = {"pooled": "Pooled connections", "fresh": "A fresh handshake per request"}
WHEN = {"pooled": "on a pooled connection", "fresh": "with a fresh handshake"}

_PROXY_TIME = "Proxy time is the CPU time that a sidecar spends on handshakes and relaying, per request."
_ROLES = {"kem": "key exchange", "signature": "signature", "ca": "CA"}


def printed(published_ms: float) -> str:
    """Write a published figure with two decimals, as the paper does."""
    return f"{published_ms:.2f}"


def variant_names(cells: pd.DataFrame) -> list[str]:
    """Name each row's deployment. A PQC sidecar also gets the algorithms in which it differs from the others."""
    post_quantum = cells[cells["deployment"].isin(POST_QUANTUM_DEPLOYMENTS)]
    varying = [column for column in SUITE if post_quantum[column].nunique() > 1]
    names = []
    for cell in cells.to_dict("records"):
        parts = [DEPLOYMENTS[cell["deployment"]]]
        if cell["deployment"] in POST_QUANTUM_DEPLOYMENTS:
            parts += [f"CA {cell['ca']}" if column == "ca" else cell[column] for column in varying]
        names.append(", ".join(parts))
    return names


def proxy_time(cells: pd.DataFrame) -> str:
    """Define the proxy time of an exhibit's cells."""
    if (cells["deployment"] == "pqc_wrappers").any():
        return f"{_PROXY_TIME} The wrappers' own CPU time is no part of it."
    return _PROXY_TIME


def of_main_variants(results: Results, table: str) -> pd.DataFrame:
    """Get a table's rows for one variant of each deployment, which `main_variants` chooses."""
    return results.table(table).merge(main_variants(results.table("summary")), on=VARIANT)


def caption(run: SidecarRun, what: str, cells: pd.DataFrame, *, intervals: str | None) -> str:
    """Complete a caption with the PQC suite, where the numbers came from, and the number of repetitions.

    Args:
        run: The run that the exhibit shows.
        what: The caption's first sentences.
        cells: The exhibit's rows. The caption names the algorithms that all their PQC sidecars share.
        intervals: What the exhibit's intervals are called, such as "Bars". `None` if it shows none.
    """
    unlike_code = unlike_code_note(run, cells.assign(host=run.server))
    return paragraph(
        what,
        _shared_algorithms(cells),
        run.provenance(),
        unlike_code,
        _native_code(run, cells),
        _repetitions(run, intervals),
    )


def basis_of(run: SidecarRun) -> Basis:
    """Count the trials behind a run's intervals. Faval et al. call them repetitions."""
    return Basis.of(run, run.table("summary")["repetitions"], "repetition")


def _shared_algorithms(cells: pd.DataFrame) -> str:
    if "deployment" in cells:  # A table without that column has only PQC sidecars.
        cells = cells[cells["deployment"].isin(POST_QUANTUM_DEPLOYMENTS)]
    shared = []
    for column, role in _ROLES.items():
        if cells[column].nunique() == 1:
            shared.append(f"{cells[column].iloc[0]} as its {role}")
    return f"The PQC sidecar uses {listed(shared)}." if shared else ""


def _native_code(run: SidecarRun, cells: pd.DataFrame) -> str:
    """`implementation` reaches only pqlab's own programs, so a portable sidecar meets a core that is not."""
    if run.implementations != ["portable"] or "native" not in set(cells.get("deployment", ())):
        return ""
    return "Under native HTTPS the core's own TLS kept its usual code, so part of the gap to it is the implementation."


def beside_published(run: SidecarRun) -> str:
    """Say how the code of a run compares with that of Faval et al."""
    theirs = "The published figures were measured without hardware acceleration"
    if run.implementations == ["portable"]:
        return f"{theirs}, and ours on portable code."
    return f"{theirs} and ours on the best code for the CPU, so part of the gap may be the implementation."


def _repetitions(run: SidecarRun, intervals: str | None) -> str:
    basis = basis_of(run)
    if intervals is None:
        return f"Each cell has {basis.trials}."
    return basis.sentence(f"{intervals} are {method_of_means(run)}")
