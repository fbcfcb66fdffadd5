"""Abbasi et al.'s handshake times and packet counts, under the network study's column names."""

import pandas as pd

from pqlab.studies.network.analysis.cells import CELL
from pqlab.studies.network.columns import ETHERNET_MTU, PLAIN
from pqlab.study import Published, table

HYBRID_PREFIX = "P256-"
"""The paper combines each post-quantum KEM with P-256. This and the KEM's name make the hybrid's name."""

_PACKETS_PREFIX = "packets_mtu"


class PublishedNetwork(Published):
    """A paper's table with a row for each KEM: its time, its hybrid's time, and its packets at each MTU."""

    described_as = "a published set of the network study"
    cell_columns = CELL

    def trials(self) -> pd.DataFrame:
        """Get a row for each KEM and MTU, and one for each hybrid.

        The times are taken to be those of an unimpaired link.
        """
        printed = self.published.read().replace({"kem": self.published.assumed_names})

        pure = pd.wide_to_long(printed, _PACKETS_PREFIX, i="kem", j="mtu").reset_index()
        pure["data_packets"] = pure[_PACKETS_PREFIX]
        pure["latency_ms"] = pure["handshake_ms"].where(pure["mtu"] == ETHERNET_MTU)

        hybrids = printed.assign(
            kem=HYBRID_PREFIX + printed["kem"], mtu=ETHERNET_MTU, latency_ms=printed["hybrid_ms"]
        )
        rows = pd.concat([pure, hybrids.dropna(subset="latency_ms")], ignore_index=True)
        return rows[["kem", "mtu", "latency_ms", "data_packets"]].assign(
            signature=self.published.setup["signature"],
            delay_ms=0.0,
            loss_percent=0.0,
            **PLAIN,
            repetition=1,
            source="published",
        )


@table
def summary(results: PublishedNetwork) -> pd.DataFrame:
    """The paper's table, as printed."""
    return results.published.read().assign(source="published")
