"""Hoque and Aydeger's handshake tables."""

import math

import pandas as pd

from pqlab.errors import PqlabError
from pqlab.results import catalogue
from pqlab.results.base import Results
from pqlab.studies.handshakes.results import HandshakeResults
from pqlab.studies.handshakes.shared_tables import anova, correlation, ratios, saturation
from pqlab.study import Published, table
from pqlab.tls.analysis.summary import CELL, PUBLISHED_METRICS

ADOPTED = (anova, correlation, ratios, saturation)
"""Tables that are defined elsewhere. Importing them here gives them to the published set."""

HOQUES_SET = "hoque2026"

_SOURCES = dict.fromkeys(("source", "energy_source", "client_energy_source"), "published")


class PublishedHandshakes(HandshakeResults, Published):
    """A paper's handshake tables."""

    described_as = "a published set of the handshakes study"

    def trials(self) -> pd.DataFrame:
        cells = self.table("summary")
        return cells.assign(kem=cells["kem"].replace(self.published.assumed_names), repetition=1)

    def provenance(self) -> str:
        setup = self.published.setup
        return (
            f"Published by {self.published.authors} ({setup['server']}; {setup['path']}), without intervals."
        )


@table
def summary(results: PublishedHandshakes) -> pd.DataFrame:
    """The paper's table, with the columns that a measured summary has and the paper lacks left empty."""
    published = results.published
    cells = published.read()
    cells.insert(len(CELL), "attempted", published.attempts * cells["concurrency"])
    cells.insert(len(CELL) + 1, "completed", math.nan)
    return cells.assign(handshakes_per_s=math.nan, **_SOURCES, path=published.setup["path"])


def require_hoques_figures(results: HandshakeResults, exhibit_name: str) -> None:
    """Refuse any other paper's figures, for an exhibit whose words are about Hoque and Aydeger's."""
    if not _figures(results).equals(_figures(catalogue.open_published(HOQUES_SET))):
        raise PqlabError(
            f"{exhibit_name}: this exhibit is about Hoque and Aydeger's tables, and {results.name} has other "
            f"figures. Give it `pqlab.load('{HOQUES_SET}')`."
        )


def _figures(results: Results) -> pd.DataFrame:
    """The summary's numbers, whatever the order of its rows and however it names its algorithms."""
    columns = ["concurrency", *PUBLISHED_METRICS]
    return results.table("summary")[columns].astype(float).sort_values(columns, ignore_index=True)
