"""Abbasi's handshake times and packet counts, under the network study's column names."""

import pandas as pd

from pqlab.results.base import TableMakers
from pqlab.studies.network.analysis.trials import CELL, PLAIN
from pqlab.study import Published

_PACKETS = "packets_mtu"


class PublishedNetwork(Published):
    cell_columns = CELL

    def trials(self) -> pd.DataFrame:
        """A row for each KEM and MTU, and one for each hybrid. The times are taken to be of an unimpaired link."""
        printed = self.published.read().replace({"kem": self.published.assumed_names})
        packets = pd.wide_to_long(printed, _PACKETS, i="kem", j="mtu").reset_index()
        pure = packets.assign(
            data_packets=packets[_PACKETS], latency_ms=packets["handshake_ms"].where(packets["mtu"] == 1500)
        )
        hybrids = printed.assign(kem="P256-" + printed["kem"], mtu=1500, latency_ms=printed["hybrid_ms"])
        rows = pd.concat([pure, hybrids.dropna(subset="latency_ms")], ignore_index=True)
        return rows[["kem", "mtu", "latency_ms", "data_packets"]].assign(
            signature=self.published.setup["signature"],
            delay_ms=0.0,
            loss_percent=0.0,
            **PLAIN,
            repetition=1,
            source="published",
        )

    def setup(self) -> dict[str, str]:
        assumed = [
            f"its {theirs} is taken to be {ours}" for theirs, ours in self.published.assumed_names.items()
        ]
        return self.published.setup | {"assumptions": "; ".join(assumed), "source": self.published.citation}

    def provenance(self) -> str:
        return f"Published by {self.published.authors}, without intervals."

    def _makers(self) -> TableMakers:
        return {"summary": lambda: self.published.read().assign(source="published")}
