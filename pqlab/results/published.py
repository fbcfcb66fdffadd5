"""A paper's own figures, opened like a run."""

import pandas as pd

from pqlab.analysis.claims import claims_for
from pqlab.results.base import Results, TableMakers
from pqlab.results.tables import TableDefinition
from pqlab.store.imports import NOT_STATED
from pqlab.store.published import PublishedSet


class Published(Results):
    """A paper's own figures, which `pqlab.load(NAME)` reads as `data/published/NAME.yml` describes.

    They have no samples, so they get no intervals. By default the paper's table is the summary, and has a row
    for each cell under the study's column names. A study whose paper is laid out otherwise has a subclass,
    which overrides `trials`.

    Args:
        published: What the paper says of its figures, and the way to read its tables.
    """

    is_published = True
    described_as = "a published set"
    tables_file = "published"

    def __init__(self, published: PublishedSet) -> None:
        super().__init__()
        self.name = published.name
        self.study = published.study
        self.published = published

    def trials(self) -> pd.DataFrame:
        return self.table("summary").assign(repetition=1)

    def setup(self) -> dict[str, str]:
        setup = dict(self.published.setup)
        assumed = self.published.assumed_names
        if assumed:
            setup["assumptions"] = "; ".join(
                f"its {theirs} is taken to be {ours}" for theirs, ours in assumed.items()
            )
        return setup | {"source": self.published.citation}

    def provenance(self) -> str:
        return f"Published by {self.published.authors}, without intervals."

    def _definitions(self) -> list[TableDefinition]:
        # A built-in study's tables expect the layout of a shipped paper's files, so a project's own set gets none.
        return super()._definitions() if self.published.is_shipped else []

    def _standard_tables(self) -> TableMakers:
        return {"summary": self._as_printed}

    def _as_printed(self) -> pd.DataFrame:
        sources = dict.fromkeys(("source", "energy_source", "client_energy_source"), "published")
        claims = [claim for claim in claims_for(self.study) if claim.published == self.name]
        cells = self.published.read_as_typed({claim.metric for claim in claims})
        return cells.assign(**sources, path=self.published.setup.get("path", NOT_STATED))
