"""The counts from Pantani's packet captures, in the shape of a registration run's summary."""

import pandas as pd

from pqlab.studies.registration.analysis.cells import SUITE
from pqlab.study import Published, table

PANTANI = "pantani2026"
_COUNTS = ("requests", "connections", "sbi_bytes")


class PublishedRegistration(Published):
    """What one registration sent between the functions of someone else's core."""

    described_as = "a published set of the registration study"
    cell_columns = (*SUITE, "connection")

    def provenance(self) -> str:
        core = self.published.setup["core"]
        return f"Counted in the packet captures that {self.published.authors} published ({core})."


@table
def summary(results: PublishedRegistration) -> pd.DataFrame:
    """A row for each capture, under the column names of a measured summary."""
    captures = results.published.read().rename(columns={name: f"{name}_per_registration" for name in _COUNTS})
    return captures.assign(source="published", path=results.published.setup["path"])
