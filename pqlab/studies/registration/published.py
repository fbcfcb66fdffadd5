"""The counts from Pantani's packet captures, in the shape of a registration run's summary."""

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.studies.registration.analysis.cells import SUITE
from pqlab.study import Published, Run, table

PANTANI = "pantani2026"
ML_DSA_65_CHAIN_BYTES = 11_252
"""In Pantani's capture with ML-DSA-65, what each end of a handshake sends as its own certificate and the CA's."""

_COUNTS = ("requests", "connections", "sbi_bytes")


class PublishedRegistration(Published):
    """What one registration sent between the functions of someone else's core."""

    described_as = "a published set of the registration study"
    cell_columns = (*SUITE, "connection")

    def provenance(self) -> str:
        core = self.published.setup["core"]
        return f"Counted in the packet captures that {self.published.authors} published ({core})."

    def ratios_to(self, other: Results) -> pd.DataFrame:
        if isinstance(other, Run):
            raise no_times_to_compare(self)
        return super().ratios_to(other)


def no_times_to_compare(published: PublishedRegistration) -> PqlabError:
    """Make the error for `pqlab compare` between a run and the captures."""
    return PqlabError(
        f"{published.name} has counts of requests and bytes, and no times to compare. "
        "`pqlab show RUN --table against_pantani` sets a run's counts beside them."
    )


@table
def summary(results: PublishedRegistration) -> pd.DataFrame:
    """A row for each capture, under the column names of a measured summary."""
    captures = results.published.read().rename(columns={name: f"{name}_per_registration" for name in _COUNTS})
    return captures.assign(source="published", path=results.published.setup["path"])
