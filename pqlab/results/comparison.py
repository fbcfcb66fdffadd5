"""Two sets of results side by side, with how their set-ups differ."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from pqlab.display import ShownAsTable
from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.results.imported import Imported
from pqlab.store.imports import NOT_STATED

# The entries of `Results.setup` that could change a result, in the order in which they are shown.
_ASPECTS = (
    "hosts",
    "libraries",
    "server",
    "client",
    "core host",
    "gNB host",
    "path",
    "congestion control",
    "TLS stack",
    "harness",
    "handshake",
    "implementations",
    "power",
    "parameters",
    "repetitions",
    "trial",
    "assumptions",
)


@dataclass(frozen=True, repr=False)
class Comparison(ShownAsTable):
    """Two sets of results of one study. `pqlab.compare` returns one."""

    described_as: ClassVar[str] = "a comparison"

    a: Results
    b: Results
    ratios: pd.DataFrame
    """A row for each cell and metric that both have; `ratio` is `a` ÷ `b`."""
    differences: pd.DataFrame
    """The aspects in which the set-ups differ, with what each side had."""

    def overview(self) -> pd.DataFrame:
        return self.differences.set_axis(["differs in", f"a: {self.a.name}", f"b: {self.b.name}"], axis=1)


def compare(a: Results, b: Results) -> Comparison:
    if a.study != b.study:
        raise PqlabError(f"{a.name} holds {a.study} and {b.name} holds {b.study}. Compare two of one study.")
    return Comparison(a, b, a.ratios_to(b), _differences(a, b))


def _differences(a: Results, b: Results) -> pd.DataFrame:
    setup_of_a = a.setup()
    setup_of_b = b.setup()
    rows = []
    for aspect in _ASPECTS:
        if aspect in setup_of_a or aspect in setup_of_b:
            rows.append(
                (aspect, setup_of_a.get(aspect, _if_absent(a)), setup_of_b.get(aspect, _if_absent(b)))
            )
    if isinstance(a, Imported) or isinstance(b, Imported):
        rows.append(("origin", a.provenance(), b.provenance()))
    differing = [(aspect, of_a, of_b) for aspect, of_a, of_b in rows if of_a != of_b]
    return pd.DataFrame(differing, columns=["aspect", "a", "b"])


def _if_absent(results: Results) -> str:
    """What a run or a paper leaves out of its set-up, it did not have. What an import leaves out is unknown."""
    return NOT_STATED if isinstance(results, Imported) else "none"
